//! The three calls of the gRPC service.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;

use snakepit_proto::learner_server::Learner;
use snakepit_proto::{
    ActorMessage, LearnerMessage, StatusReply, StatusRequest, Weights, WeightsChunk, WeightsRequest,
};
use tokio_stream::{Stream, wrappers::ReceiverStream};
use tonic::{Request, Response, Status, Streaming};

use super::hub::{Hub, MAX_ACTORS};
use super::play::{self, stopping};

/// Small enough that a grant never waits long behind one.
const CHUNK_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub struct Service(pub Arc<Hub>);

#[tonic::async_trait]
impl Learner for Service {
    type PlayStream = ReceiverStream<Result<LearnerMessage, Status>>;
    type WeightsStream = Pin<Box<dyn Stream<Item = Result<WeightsChunk, Status>> + Send>>;

    async fn play(
        &self,
        request: Request<Streaming<ActorMessage>>,
    ) -> Result<Response<Self::PlayStream>, Status> {
        if self.0.settings.run.deterministic {
            return Err(Status::failed_precondition("this run is deterministic, and so plays its own games"));
        }
        let place = self.0.places.clone().try_acquire_owned();
        let place =
            place.map_err(|_| Status::resource_exhausted(format!("{MAX_ACTORS} actors are connected")))?;
        let address = request.remote_addr().map_or("local".into(), |peer| {
            SocketAddr::new(peer.ip().to_canonical(), peer.port()).to_string()
        });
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
        let Weights { version, bytes } = newer.await.map_err(|_| stopping())?.clone();
        let chunks = (0..bytes.len()).step_by(CHUNK_BYTES).map(move |start| {
            Ok(WeightsChunk { version, data: bytes.slice(start..bytes.len().min(start + CHUNK_BYTES)) })
        });
        Ok(Response::new(Box::pin(tokio_stream::iter(chunks))))
    }

    async fn status(&self, _: Request<StatusRequest>) -> Result<Response<StatusReply>, Status> {
        Ok(Response::new(self.0.status.borrow().clone()))
    }
}
