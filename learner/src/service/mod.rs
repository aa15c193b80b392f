//! The gRPC service. Its handlers check what arrives and pass it on; one stream's fault stays there.

mod intake;
mod play;
mod roster;
mod server;

use std::pin::Pin;
use std::sync::{Arc, mpsc};

pub use intake::{Checked, Intake};
use prost::bytes::Bytes;
pub use roster::Roster;
pub use server::Listener;
pub(crate) use server::serve;
use snakepit_common::settings::Settings;
use snakepit_proto::learner_server::Learner;
use snakepit_proto::{
    ActorMessage, LearnerMessage, StatusReply, StatusRequest, WeightsChunk, WeightsRequest,
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_stream::{Stream, wrappers::ReceiverStream};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status, Streaming};

use crate::replay::StreamId;

pub const MAX_ACTORS: usize = 512;

/// Small enough that a grant never waits long behind one.
const CHUNK_BYTES: usize = 256 << 10;

/// What the handlers send to the trainer. The queue is bounded by each actor's lead.
pub enum Delivery {
    Tick(StreamId, Checked),
    /// The actor keeps its place among the `MAX_ACTORS` until the last of its ticks is taken.
    Closed(StreamId, OwnedSemaphorePermit),
}

#[derive(Clone, Default)]
pub struct Published {
    pub version: u64,
    pub bytes: Bytes,
}

/// Where the trainer, the handlers and the dashboard meet.
pub struct Hub {
    pub settings: Settings,
    pub roster: Roster,
    pub weights: watch::Sender<Published>,
    pub status: watch::Sender<StatusReply>,
    /// The budget is spent.
    pub finished: CancellationToken,
    /// The learner is going away.
    pub closing: CancellationToken,
    incarnation: u64,
    /// The step count at the start, which keeps a resumed run from replaying the same games.
    first_step: u64,
    places: Arc<Semaphore>,
    deliveries: mpsc::Sender<Delivery>,
}

impl Hub {
    pub fn new(settings: &Settings, steps: u64) -> (Arc<Self>, mpsc::Receiver<Delivery>) {
        let (deliveries, inbox) = mpsc::channel();
        let hub = Self {
            settings: *settings,
            roster: Roster::new(settings.actors, steps),
            weights: watch::Sender::default(),
            status: watch::Sender::default(),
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

#[derive(Clone)]
struct Service(Arc<Hub>);

#[tonic::async_trait]
impl Learner for Service {
    type PlayStream = ReceiverStream<Result<LearnerMessage, Status>>;
    type WeightsStream = Pin<Box<dyn Stream<Item = Result<WeightsChunk, Status>> + Send>>;

    async fn play(
        &self,
        request: Request<Streaming<ActorMessage>>,
    ) -> Result<Response<Self::PlayStream>, Status> {
        let place = self.0.places.clone().try_acquire_owned();
        let place =
            place.map_err(|_| Status::resource_exhausted(format!("{MAX_ACTORS} actors are connected")))?;
        let address = server::peer_address(&request);
        Ok(Response::new(play::start(self.0.clone(), request.into_inner(), address, place)))
    }

    async fn weights(
        &self,
        request: Request<WeightsRequest>,
    ) -> Result<Response<Self::WeightsStream>, Status> {
        let WeightsRequest { incarnation, newer_than } = request.into_inner();
        if incarnation != self.0.incarnation {
            return Err(Status::not_found("the learner has restarted"));
        }
        let mut weights = self.0.weights.subscribe();
        let newer = weights.wait_for(|published| Some(published.version) > newer_than);
        let Published { version, bytes } = newer.await.map_err(|_| stopping())?.clone();
        let chunks = (0..bytes.len()).step_by(CHUNK_BYTES).map(move |start| {
            Ok(WeightsChunk { version, data: bytes.slice(start..bytes.len().min(start + CHUNK_BYTES)) })
        });
        Ok(Response::new(Box::pin(tokio_stream::iter(chunks))))
    }

    async fn status(&self, _: Request<StatusRequest>) -> Result<Response<StatusReply>, Status> {
        Ok(Response::new(self.0.status.borrow().clone()))
    }
}

fn stopping() -> Status {
    Status::unavailable("the learner is stopping")
}
