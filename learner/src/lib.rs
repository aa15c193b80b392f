//! The learner: takes moves from actors, trains the network, and sends weights back.

mod counters;
pub mod dashboard;
mod device;
mod judge;
mod limiter;
mod replay;
mod report;
mod service;
mod storage;
mod trainer;
mod update;

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use device::Hardware;
use report::Row;
use service::Hub;
pub use service::{Intake, Listener, MAX_ACTORS};
use snakepit_common::settings::Settings;
use snakepit_proto::StatusReply;
use storage::RunFolder;
pub use storage::{Summary, settings_for};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;
use tracing::info;
use trainer::Trainer;

/// How long a finished learner goes on telling actors so. It outlasts their longest pause
/// between attempts.
const LINGER: Duration = Duration::from_secs(5);

/// The ways in.
#[derive(Default)]
pub struct Doors {
    pub actors: Option<Listener>,
    pub dashboard: Option<TcpListener>,
}

pub struct Learner {
    hub: Arc<Hub>,
    hardware: Hardware,
    training: JoinHandle<Result<Option<Summary>>>,
    servers: JoinSet<Result<()>>,
    local_actors: mpsc::UnboundedSender<UnixStream>,
    stop: CancellationToken,
    lingering: Option<JoinHandle<()>>,
}

impl Learner {
    /// Starts a run in `folder`, or resumes the one there. `shutdown` makes it checkpoint and stop.
    pub async fn start(
        settings: Settings,
        folder: &Path,
        doors: Doors,
        shutdown: &CancellationToken,
    ) -> Result<Self> {
        let hardware = Hardware::choose(&settings)?;
        let (locked, stop) = (RunFolder::lock(folder)?, shutdown.child_token());
        let (opened, opening) = oneshot::channel::<(Arc<Hub>, watch::Receiver<Vec<Row>>)>();
        let stop_training = stop.clone();
        let training = tokio::task::spawn_blocking(move || {
            let trainer = Trainer::open(&settings, hardware, locked)?;
            let _ = opened.send((trainer.hub.clone(), trainer.reporter.history.rows.subscribe()));
            trainer.run(stop_training)
        });
        let Ok((hub, rows)) = opening.await else {
            return Err(training.await?.err().context("the trainer stopped before it started")?);
        };
        info!("training in {} on {hardware}, for {}", folder.display(), settings.run.budget);

        let mut servers = JoinSet::new();
        if let Some(listener) = doors.dashboard {
            info!("dashboard at http://{}", listener.local_addr()?);
            servers.spawn(dashboard::serve(listener, hub.clone(), rows));
        }
        let mut lingering = None;
        if let Some(listener) = &doors.actors {
            info!("listening for actors on {}", listener.address()?);
            let finished = hub.finished.clone();
            lingering = Some(tokio::spawn(async move {
                finished.cancelled().await;
                tokio::time::sleep(LINGER).await;
            }));
        }
        let (local_actors, sockets) = mpsc::unbounded_channel();
        servers.spawn(service::serve(hub.clone(), doors.actors, sockets));
        Ok(Self { hub, hardware, training, servers, local_actors, stop, lingering })
    }

    pub fn status(&self) -> watch::Receiver<StatusReply> {
        self.hub.status.subscribe()
    }

    /// Takes the sockets of actors that this process started.
    pub fn local_door(&self) -> mpsc::UnboundedSender<UnixStream> {
        self.local_actors.clone()
    }

    /// `actors.count`, or what fits this machine.
    pub fn local_actor_count(&self) -> usize {
        Some(self.hub.settings.actors.count)
            .filter(|&count| count > 0)
            .unwrap_or(self.hardware.fitting_actors())
    }

    /// Waits for the end of training; `None` if it was stopped first. The doors stay open until
    /// the learner is dropped.
    pub async fn outcome(&mut self) -> Result<Option<Summary>> {
        tokio::select! {
            outcome = &mut self.training => outcome?,
            Some(failure) = self.servers.join_next() => {
                self.stop.cancel();
                (&mut self.training).await??;
                failure?.map(|()| None)
            }
        }
    }

    /// After a finished run, gives the network's actors time to hear of it.
    pub async fn linger(&mut self) {
        if let Some(lingering) = self.lingering.take() {
            self.stop.run_until_cancelled(lingering).await;
        }
    }
}

/// Reads a checkpoint and makes one update from it, for the fuzzer and the tests.
#[cfg(any(test, fuzzing))]
pub fn rehearse(checkpoint: &[u8]) -> Result<()> {
    let storage::checkpoint::Checkpoint { state, tensors } =
        storage::checkpoint::Checkpoint::decode(checkpoint)?;
    let mut engine = update::Engine::new(&state.settings, Hardware::choose(&state.settings)?)?;
    engine.restore(tensors, state.counters.steps, state.counters.updates)?;
    engine.update(state.settings.update.learning_rate)?;
    engine.averaged_parameters().map(drop)
}

impl Drop for Learner {
    fn drop(&mut self) {
        self.stop.cancel();
        self.hub.closing.cancel();
    }
}
