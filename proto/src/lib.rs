//! The code generated from `snakepit.proto`, which is also the protocol's manual, and the codecs
//! for its fields of bytes.

pub mod codec;
pub mod metrics;
mod player;
mod weights;

pub use player::Player;
pub use weights::Weights;

tonic::include_proto!("snakepit.v1");

/// Raised whenever an actor and a learner from either side of a change cannot work together.
pub const PROTOCOL_VERSION: u32 = 2;

/// The encoded descriptors, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

pub const MAX_NAME_BYTES: usize = 128;

impl Grant {
    /// The numbers of this actor's games, out of `games`. Dealing them in turn gives every actor the
    /// whole spread of epsilons.
    pub fn games(&self, games: usize) -> impl ExactSizeIterator<Item = usize> + use<> {
        (self.seat as usize..games).step_by(self.seats.max(1) as usize)
    }
}

impl From<actor_message::Kind> for ActorMessage {
    fn from(kind: actor_message::Kind) -> Self {
        Self { kind: Some(kind) }
    }
}

impl From<learner_message::Kind> for LearnerMessage {
    fn from(kind: learner_message::Kind) -> Self {
        Self { kind: Some(kind) }
    }
}
