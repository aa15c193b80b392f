//! Where the trainer and the handlers meet.

use std::sync::{Arc, mpsc};

use snakepit_common::settings::Settings;
use snakepit_network::evaluation::Rematch;
use snakepit_proto::{StatusReply, Weights};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::sync::CancellationToken;

use super::intake::Checked;
use super::roster::Roster;
use crate::replay::StreamId;

pub const MAX_ACTORS: usize = 512;

/// What the handlers send to the trainer. The queue is bounded by the grants.
pub enum Delivery {
    Tick(StreamId, Checked),
    /// The actor keeps its place among the `MAX_ACTORS` until the last of its ticks is taken.
    Closed(StreamId, OwnedSemaphorePermit),
}

pub struct Hub {
    pub settings: Settings,
    pub roster: Roster,
    pub weights: watch::Sender<Weights>,
    pub status: watch::Sender<StatusReply>,
    /// The latest evaluation game that was lost.
    pub losses: watch::Sender<Option<Rematch>>,
    /// The run's result is stored.
    pub finished: CancellationToken,
    /// The learner is going away.
    pub closing: CancellationToken,
    pub(super) incarnation: u64,
    /// The step count at the start, which keeps a resumed run from replaying the same games.
    pub(super) first_step: u64,
    pub(super) places: Arc<Semaphore>,
    pub(super) deliveries: mpsc::Sender<Delivery>,
}

impl Hub {
    pub fn new(settings: &Settings, steps: u64) -> (Arc<Self>, mpsc::Receiver<Delivery>) {
        let (deliveries, inbox) = mpsc::channel();
        let hub = Self {
            settings: *settings,
            roster: Roster::new(settings.actors),
            weights: watch::Sender::default(),
            status: watch::Sender::default(),
            losses: watch::Sender::default(),
            finished: CancellationToken::new(),
            closing: CancellationToken::new(),
            incarnation: rand::random(),
            first_step: steps,
            places: Arc::new(Semaphore::new(MAX_ACTORS)),
            deliveries,
        };
        (Arc::new(hub), inbox)
    }
}
