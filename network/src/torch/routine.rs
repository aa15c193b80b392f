//! GPU work that is the same every time, and so can be recorded once and replayed with one launch.

use anyhow::Result;

use super::cuda_graph::Graph;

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

    /// `work` must read and write the same tensors each time, in place.
    pub fn run(&mut self, work: impl FnOnce()) -> Result<()> {
        match self {
            Self::Recorded(graph) => graph.replay()?,
            Self::WarmingUp { runs: WARM_UP_RUNS } => {
                let graph = Graph::capture(work)?;
                graph.replay()?;
                *self = Self::Recorded(graph);
            }
            Self::WarmingUp { runs } => {
                *runs += 1;
                work();
            }
            Self::Eager => work(),
        }
        Ok(())
    }
}
