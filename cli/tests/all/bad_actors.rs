//! Hand-written streams against a real learner.

use snakepit_proto::actor_message::Kind;
use snakepit_proto::learner_client::LearnerClient;
use snakepit_proto::{ActorMessage, Hello, PROTOCOL_VERSION, Tick};
use tokio_stream::StreamExt;
use tonic::transport::Channel;
use tonic::{Code, Status, Streaming};
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use crate::harness::{Scratch, actor_count, number};

fn hello(protocol_version: u32, name: &str) -> Kind {
    Kind::Hello(Hello { protocol_version, name: name.into() })
}

/// A sound first move on the 4x4 board, after `change`.
fn tick(change: impl Fn(&mut Tick)) -> Kind {
    let (frames, values) = (vec![8, 4, 4, 10, 0, 0, 0, 2, 0, 0, 0, 3], vec![0.0]);
    let mut tick =
        Tick { frames, moves: vec![1], taken_values: values.clone(), best_values: values, ..Tick::default() };
    change(&mut tick);
    Kind::Tick(tick)
}

async fn connect(address: &str) -> Channel {
    Channel::from_shared(format!("http://{address}")).unwrap().connect().await.unwrap()
}

async fn open(
    channel: Channel,
    messages: Vec<Kind>,
) -> Result<Streaming<snakepit_proto::LearnerMessage>, Status> {
    let held_open = tokio_stream::iter(messages).map(ActorMessage::from).chain(tokio_stream::pending());
    Ok(LearnerClient::new(channel).play(held_open).await?.into_inner())
}

async fn refusal(address: &str, messages: Vec<Kind>) -> Status {
    let replies = open(connect(address).await, messages).await.unwrap();
    replies.filter_map(Result::err).next().await.unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn each_bad_stream_is_closed_with_its_own_status_and_training_goes_on() {
    let scratch = Scratch::new();
    let (_learner, address) = scratch.learner("");
    let greeting = hello(PROTOCOL_VERSION, "test");
    let greetings = [
        (hello(PROTOCOL_VERSION + 1, "test"), Code::FailedPrecondition),
        (hello(1, "test"), Code::FailedPrecondition),
        (hello(PROTOCOL_VERSION, "\u{1b}[2J"), Code::InvalidArgument),
        (hello(PROTOCOL_VERSION, &"x".repeat(129)), Code::InvalidArgument),
        (tick(|_| {}), Code::InvalidArgument),
        (tick(|tick| tick.frames = vec![0; 10_000]), Code::OutOfRange),
    ];
    for (first, code) in greetings {
        assert_eq!(refusal(&address, vec![first]).await.code(), code);
    }
    let ticks = [
        (greeting.clone(), "a second hello"),
        (tick(|tick| tick.moves = vec![1; 65]), "must have 1 to 64"),
        (tick(|tick| tick.moves[0] = 3), "no action 3"),
        (tick(|tick| tick.moves[0] = 1 | 4 | 8), "flags"),
        (tick(|tick| tick.moves[0] = 32), "flags"),
        (tick(|tick| tick.best_values[0] = f32::INFINITY), "not finite"),
        (tick(|tick| tick.taken_values.clear()), "0 values"),
        (tick(|tick| tick.frames = vec![1]), "must start with a whole board"),
        (tick(|tick| tick.frames[2] = 5), "does not play on 4x5"),
        (tick(|tick| tick.frames[1] = 0), "no board is 0x4"),
        (tick(|tick| tick.frames[3] = 16), "game 0"),
        (tick(|tick| tick.frames[5] = 9), "not on a free cell"),
        (tick(|tick| tick.frames[8] = 255), "does not fit"),
        (tick(|tick| tick.frames.truncate(11)), "end early"),
        (tick(|tick| tick.frames.push(1)), "more frames than moves"),
    ];
    for (bad, because) in ticks {
        let status = refusal(&address, vec![greeting.clone(), bad]).await;
        assert!(
            status.code() == Code::InvalidArgument && status.message().contains(because),
            "{because}: {status}"
        );
    }

    let _held_open = open(connect(&address).await, vec![greeting, tick(|_| {})]).await.unwrap();
    assert_eq!(scratch.status(&address, |status| number(&status["steps"]) > 0.0)["steps"], 1);
    let _actor = scratch.start(&format!("actor --learner {address}"));
    scratch.status(&address, |status| number(&status["updates"]) > 0.0);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_actor_that_ignores_its_grant_is_closed() {
    let scratch = Scratch::new();
    let (_learner, address) =
        scratch.learner("--set actors.lead=1 --set replay.warmup_steps=0 --set update.steps_per_update=1");
    let flood =
        [vec![hello(PROTOCOL_VERSION, "flood")], vec![tick(|tick| tick.moves[0] = 1 | 4); 5000]].concat();
    assert_eq!(refusal(&address, flood).await.code(), Code::ResourceExhausted);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_learner_seats_its_limit_of_actors_and_stays_healthy() {
    let scratch = Scratch::new();
    let (_learner, address) = scratch.learner("");
    let join = async || open(connect(&address).await, vec![hello(PROTOCOL_VERSION, "idle")]).await;
    let mut seated = Vec::new();
    for _ in 0..snakepit_learner::MAX_ACTORS {
        seated.push(join().await.unwrap());
    }
    assert_eq!(join().await.unwrap_err().code(), Code::ResourceExhausted);
    scratch.status(&address, |status| actor_count(status) == seated.len());
    let request = HealthCheckRequest { service: "snakepit.v1.Learner".into() };
    let health = HealthClient::new(connect(&address).await).check(request).await.unwrap();
    assert_eq!(health.into_inner().status(), ServingStatus::Serving);
}
