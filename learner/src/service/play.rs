//! One actor's `Play` stream: the greeting, then ticks in and grants out.

use std::sync::Arc;

use snakepit_common::net::HANDSHAKE_TIMEOUT;
use snakepit_game::derive_seed;
use snakepit_proto::learner_message::Kind as Reply;
use snakepit_proto::{ActorMessage, Finished, Grant, LearnerMessage, Welcome, actor_message::Kind};
use snakepit_proto::{MAX_NAME_BYTES, PROTOCOL_VERSION};
use tokio::sync::{OwnedSemaphorePermit, mpsc, watch};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};
use tracing::{info, warn};

use super::{Delivery, Hub, Intake};
use crate::replay::StreamId;

type Replies = mpsc::Sender<Result<LearnerMessage, Status>>;

pub fn start(
    hub: Arc<Hub>,
    mut incoming: Streaming<ActorMessage>,
    address: String,
    place: OwnedSemaphorePermit,
) -> ReceiverStream<Result<LearnerMessage, Status>> {
    let (replies, outgoing) = mpsc::channel(4);
    tokio::spawn(async move {
        let last_word = match greet(&mut incoming).await {
            Ok(name) => attend(&hub, &mut incoming, &replies, (name, address), place).await,
            Err(status) => {
                warn!("refused an actor at {address}: {}", status.message());
                Err(status)
            }
        };
        let _ = replies.send_timeout(last_word, HANDSHAKE_TIMEOUT).await;
    });
    ReceiverStream::new(outgoing)
}

/// Returns the actor's name.
async fn greet(incoming: &mut Streaming<ActorMessage>) -> Result<String, Status> {
    let first = tokio::time::timeout(HANDSHAKE_TIMEOUT, next(incoming)).await;
    let Kind::Hello(hello) = first.map_err(|_| Status::deadline_exceeded("no hello"))?? else {
        return Err(Status::invalid_argument("the first message must be a hello"));
    };
    if hello.protocol_version != PROTOCOL_VERSION {
        return Err(Status::failed_precondition(format!(
            "the actor speaks protocol version {} and the learner {PROTOCOL_VERSION}; run one release on both",
            hello.protocol_version
        )));
    }
    if hello.name.len() > MAX_NAME_BYTES || hello.name.contains(char::is_control) {
        let rule = format!("a name has at most {MAX_NAME_BYTES} bytes, and no control characters");
        return Err(Status::invalid_argument(rule));
    }
    Ok(hello.name)
}

/// Returns the stream's last message.
async fn attend(
    hub: &Hub,
    incoming: &mut Streaming<ActorMessage>,
    replies: &Replies,
    (name, address): (String, String),
    place: OwnedSemaphorePermit,
) -> Result<LearnerMessage, Status> {
    let actor = format!("actor {name:?} ({address})");
    let (id, grants) = hub.roster.join(name, address);
    info!("{actor} joined");
    let result = tokio::select! {
        biased;
        () = hub.finished.cancelled() => Ok(Reply::Finished(Finished {}).into()),
        () = hub.closing.cancelled() => Err(stopping()),
        status = take_ticks(hub, id, incoming, grants.clone()) => {
            warn!("{actor} left: {}", snakepit_common::net::failure::root_cause(&status));
            Err(status)
        }
        () = send_grants(hub, id, replies, grants) => {
            warn!("{actor} left: it stopped listening");
            Err(Status::cancelled("the actor stopped listening"))
        }
    };
    hub.roster.leave(id);
    let _ = hub.deliveries.send(Delivery::Closed(id, place));
    result
}

/// Returns why the stream is over.
async fn take_ticks(
    hub: &Hub,
    id: StreamId,
    incoming: &mut Streaming<ActorMessage>,
    grants: watch::Receiver<Grant>,
) -> Status {
    let (mut intake, mut received) = (Intake::new(&hub.settings), 0);
    loop {
        let tick = match next(incoming).await {
            Ok(Kind::Tick(tick)) => tick,
            Ok(Kind::Hello(_)) => return Status::invalid_argument("a second hello"),
            Err(status) => return status,
        };
        received += 1;
        let grant = *grants.borrow();
        if received > grant.ticks_allowed {
            return Status::resource_exhausted("more ticks than the grant allows");
        }
        match intake.check(&tick, &grant) {
            Ok(checked) => drop(hub.deliveries.send(Delivery::Tick(id, checked))),
            Err(error) => return Status::invalid_argument(format!("{error:#}")),
        }
        hub.roster.received(id, &tick);
    }
}

async fn send_grants(hub: &Hub, id: StreamId, replies: &Replies, mut grants: watch::Receiver<Grant>) {
    let mut reply = Reply::Welcome(Welcome {
        incarnation: hub.incarnation,
        brief: serde_json::json!(hub.settings.brief()).to_string(),
        seed: derive_seed(derive_seed(hub.settings.run.seed, hub.first_step), id),
    });
    grants.mark_changed();
    while replies.send(Ok(reply.into())).await.is_ok() && grants.changed().await.is_ok() {
        reply = Reply::Grant(Grant { clock: hub.roster.clock(), ..*grants.borrow_and_update() });
    }
}

async fn next(incoming: &mut Streaming<ActorMessage>) -> Result<Kind, Status> {
    let message = incoming.message().await?.ok_or_else(|| Status::cancelled("it closed the stream"))?;
    message.kind.ok_or_else(|| Status::invalid_argument("an empty message"))
}

pub fn stopping() -> Status {
    Status::unavailable("the learner is stopping")
}
