//! The learner: takes moves from actors, trains the network, and sends weights back.

mod background;
mod clock;
mod counters;
mod doctor;
mod dqn;
mod evaluator;
mod hardware;
mod limiter;
mod lockstep;
mod rate;
mod replay;
mod report;
mod service;
mod storage;
mod trainer;
mod trial;
mod update;

use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
pub use doctor::Diagnosis;
pub use hardware::Actors;
pub use lockstep::NewPlayer;
use service::Hub;
pub use service::{Intake, Listener, MAX_ACTORS};
use snakepit_network::evaluation::Rematch;
use snakepit_proto::metrics::Row;
use snakepit_proto::{StatusReply, Weights};
pub use storage::{Record, Run, Summary, is_part_of_a_run, read_last_row};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;
use tracing::info;
use trainer::Trainer;

/// How long a finished learner goes on telling actors so. It outlasts their longest pause
/// between attempts.
const LINGER: Duration = Duration::from_secs(5);

pub struct Learner {
    hub: Arc<Hub>,
    rows: watch::Receiver<Vec<Row>>,
    training: JoinHandle<Result<Option<Summary>>>,
    servers: JoinSet<Result<()>>,
    local_actors: mpsc::UnboundedSender<UnixStream>,
    stop: CancellationToken,
    lingering: Option<JoinHandle<()>>,
}

impl Learner {
    /// `shutdown` makes it checkpoint and stop. Only a deterministic run calls `new_player`.
    pub async fn start(
        run: Run,
        listener: Option<Listener>,
        new_player: NewPlayer,
        shutdown: &CancellationToken,
    ) -> Result<Self> {
        let (hardware, stop) = (run.hardware, shutdown.child_token());
        let news = format!(
            "training in {} on {}, for {}",
            run.folder.path().display(),
            hardware.backend,
            run.settings.run.budget
        );
        let (opened, opening) = oneshot::channel::<(Arc<Hub>, watch::Receiver<Vec<Row>>)>();
        let stop_training = stop.clone();
        let train = move || {
            let trainer = Trainer::new(run, new_player)?;
            let _ = opened.send((trainer.hub.clone(), trainer.reporter.history.rows.subscribe()));
            trainer.run(stop_training)
        };
        let training = tokio::task::spawn_blocking(move || hardware.install(train));
        let Ok((hub, rows)) = opening.await else {
            return Err(training.await?.err().context("the trainer stopped before it started")?);
        };
        info!("{news}");

        let mut servers = JoinSet::new();
        let mut lingering = None;
        if let Some(listener) = &listener {
            info!("listening for actors on {}", listener.address()?);
            let finished = hub.finished.clone();
            lingering = Some(tokio::spawn(async move {
                finished.cancelled().await;
                tokio::time::sleep(LINGER).await;
            }));
        }
        let (local_actors, sockets) = mpsc::unbounded_channel();
        servers.spawn(service::serve(hub.clone(), listener, sockets));
        Ok(Self { hub, rows, training, servers, local_actors, stop, lingering })
    }

    pub fn status(&self) -> watch::Receiver<StatusReply> {
        self.hub.status.subscribe()
    }

    pub fn rows(&self) -> watch::Receiver<Vec<Row>> {
        self.rows.clone()
    }

    pub fn weights(&self) -> watch::Receiver<Weights> {
        self.hub.weights.subscribe()
    }

    pub fn losses(&self) -> watch::Receiver<Option<Rematch>> {
        self.hub.losses.subscribe()
    }

    /// Takes the sockets of actors that this process started.
    pub fn local_sockets(&self) -> mpsc::UnboundedSender<UnixStream> {
        self.local_actors.clone()
    }

    /// Waits for the end of training; `None` if it was stopped first. It goes on serving until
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
    use storage::checkpoint::Checkpoint;

    let Checkpoint { state, mut tensors } = Checkpoint::decode(checkpoint)?;
    let (settings, counters) = (&state.settings, &state.counters);
    let mut updater = update::Updater::new(
        settings,
        hardware::Hardware::choose(settings, Actors::Local { cores: 1 })?.backend,
        0,
    )?;
    let mut replay = replay::Replay::new(settings);
    updater.restore(&mut tensors, counters.updates_since_restart())?;
    replay.restore(&mut tensors, counters.steps)?;
    evaluator::Cycles::restore(&mut tensors, snakepit_network::Layout::new(&settings.design()).size())?;
    anyhow::ensure!(replay.can_draw(), "the replay is empty");
    updater.update(&mut replay, settings.update.learning_rate)?;
    updater.average().map(drop)
}

impl Drop for Learner {
    fn drop(&mut self) {
        self.stop.cancel();
        self.hub.closing.cancel();
    }
}
