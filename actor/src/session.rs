//! One stream to the learner, from its hello until it finishes or breaks.

use snakepit_common::settings::Brief;
use snakepit_proto::Player;
use snakepit_proto::learner_client::LearnerClient;
use snakepit_proto::{ActorMessage, Grant, Hello, LearnerMessage, PROTOCOL_VERSION, Tick, Weights, Welcome};
use snakepit_proto::{actor_message, learner_message::Kind};
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Status, Streaming, transport::Channel};

use crate::games::Games;
use crate::weights::Follower;

pub struct Session {
    client: LearnerClient<Channel>,
    /// Bounded by the learner's grants.
    outgoing: mpsc::UnboundedSender<ActorMessage>,
    incoming: Streaming<LearnerMessage>,
    welcome: Welcome,
    brief: Brief,
}

impl Session {
    /// `None` if the run is already finished.
    pub async fn join(channel: Channel, name: &str) -> Result<Option<Self>, Status> {
        let mut client = LearnerClient::new(channel);
        let (outgoing, requests) = mpsc::unbounded_channel();
        let hello = Hello { protocol_version: PROTOCOL_VERSION, name: name.into() };
        let _ = outgoing.send(actor_message::Kind::Hello(hello).into());
        let mut incoming = client.play(UnboundedReceiverStream::new(requests)).await?.into_inner();
        let welcome = match next(&mut incoming).await? {
            Kind::Welcome(welcome) => welcome,
            Kind::Finished(_) => return Ok(None),
            Kind::Grant(_) => return Err(Status::invalid_argument("the learner sent no welcome")),
        };
        let brief = Brief::from_json(&welcome.brief).map_err(|error| {
            Status::failed_precondition(format!(
                "run the learner's release: its settings do not fit ({error:#})"
            ))
        })?;
        Ok(Some(Self { client, outgoing, incoming, welcome, brief }))
    }

    /// Over a link that costs nothing, every version of the weights is worth having.
    pub fn lift_download_limit(&mut self) {
        self.brief.weights_mb_per_second = 0.0;
    }

    /// Plays until the run finishes.
    pub async fn play(self) -> Result<(), Status> {
        let Self { client, outgoing, mut incoming, welcome, brief } = self;
        let mut follower = Follower::new(client, welcome.incarnation, &brief.design);
        let (weights_sender, weights) = watch::channel(follower.fetch().await?);
        let no_games = Grant { seat: u32::MAX, ..Grant::default() };
        let (grant_sender, grants) = watch::channel(no_games);
        let player = PlayLoop { brief, grants, weights, outgoing: outgoing.clone() };
        let playing = tokio::task::spawn_blocking(move || player.run(welcome.seed));

        let listening = async {
            loop {
                match next(&mut incoming).await? {
                    Kind::Grant(grant) => drop(grant_sender.send(grant)),
                    Kind::Finished(_) => return Ok(()),
                    Kind::Welcome(_) => {
                        return Err(Status::invalid_argument("the learner sent two welcomes"));
                    }
                }
            }
        };
        tokio::select! {
            biased;
            result = listening => result,
            Err(status) = follower.follow(weights_sender, brief.weights_mb_per_second) => Err(status),
            Err(panic) = playing => std::panic::resume_unwind(panic.into_panic()),
        }
    }
}

async fn next(incoming: &mut Streaming<LearnerMessage>) -> Result<Kind, Status> {
    let kind = incoming.message().await?.and_then(|message| message.kind);
    kind.ok_or_else(|| Status::unavailable("the learner closed the stream"))
}

struct PlayLoop {
    brief: Brief,
    grants: watch::Receiver<Grant>,
    weights: watch::Receiver<Weights>,
    outgoing: mpsc::UnboundedSender<ActorMessage>,
}

impl PlayLoop {
    /// Ends with the session.
    fn run(mut self, seed: u64) -> Option<()> {
        let (mut games, mut sent, mut weights_version) = (Games::new(self.brief, seed), 0, 0);
        self.weights.mark_changed();
        loop {
            let grant = self.wait_for_room(sent)?;
            if self.weights.has_changed().ok()? {
                let weights = self.weights.borrow_and_update().clone();
                games.set_parameters(&weights.decode());
                weights_version = weights.version;
            }
            let count = (grant.ticks_allowed - sent).min(grant.burst.max(1).into());
            let burst: Vec<Tick> = (0..count)
                .map(|_| Tick { weights_version, grant_clock: grant.clock, ..games.tick(&grant) })
                .collect();
            burst
                .into_iter()
                .try_for_each(|tick| self.outgoing.send(actor_message::Kind::Tick(tick).into()))
                .ok()?;
            sent += count;
        }
    }

    fn wait_for_room(&mut self, sent: u64) -> Option<Grant> {
        let has_room = |grant: &Grant| sent < grant.ticks_allowed && grant.games(self.brief.games).len() > 0;
        tokio::runtime::Handle::current().block_on(self.grants.wait_for(has_room)).ok().map(|grant| *grant)
    }
}
