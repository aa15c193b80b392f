//! GPU work that is the same every time, and so can be recorded once and replayed with one launch.

use std::sync::Once;

use anyhow::Result;
use tracing::warn;

use super::cuda_graph::Graph;
use super::guard::guarded;

/// Eager runs before a capture, in which cuBLAS and cuDNN make the allocations that a graph cannot.
const WARM_UP_RUNS: usize = 3;

pub enum Routine {
    Eager,
    WarmingUp { runs: usize },
    Recorded(Graph),
}

impl Routine {
    pub fn new(has_graphs: bool) -> Self {
        if has_graphs { Self::WarmingUp { runs: 0 } } else { Self::Eager }
    }

    /// `work` must read and write the same tensors each time, in place. Returns false if it could not
    /// be recorded: then nothing has run, and the routine is eager from now on.
    pub fn run(&mut self, work: impl FnOnce()) -> Result<bool> {
        match self {
            Self::Recorded(graph) => graph.replay()?,
            Self::WarmingUp { runs: WARM_UP_RUNS } => match Graph::capture(|| {
                guarded(|| {
                    work();
                    Ok(())
                })
            }) {
                Ok(graph) => {
                    graph.replay()?;
                    *self = Self::Recorded(graph);
                }
                Err(error) => {
                    static SAID: Once = Once::new();
                    SAID.call_once(|| warn!("cannot record a CUDA graph, so updates run eagerly: {error}"));
                    *self = Self::Eager;
                    return Ok(false);
                }
            },
            Self::WarmingUp { runs } => {
                *runs += 1;
                work();
            }
            Self::Eager => work(),
        }
        Ok(true)
    }
}
