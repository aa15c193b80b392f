//! The code generated from `snakepit.proto`, which is also the protocol's manual.

tonic::include_proto!("snakepit.v1");

/// Raised whenever an actor and a learner from either side of a change cannot work together.
pub const PROTOCOL_VERSION: u32 = 1;

/// The encoded descriptors, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

pub const MAX_NAME_BYTES: usize = 128;

/// The parts of a byte of [`Tick::moves`].
pub mod move_bits {
    pub const ACTION: u8 = 3;
    pub const ENDED: u8 = 4;
    pub const WON: u8 = 8;
    pub const PRACTICE: u8 = 16;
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
