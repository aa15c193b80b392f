//! The gRPC service. Its handlers check what arrives and pass it on; one stream's fault stays there.

mod handlers;
mod hub;
mod intake;
mod play;
mod roster;
mod server;

pub use hub::{Delivery, Hub, MAX_ACTORS};
pub use intake::{Checked, Intake};
pub use server::Listener;
pub(crate) use server::serve;
