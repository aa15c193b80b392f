//! One stream to the learner, from its hello until it finishes or breaks.

use std::sync::{Arc, Mutex};

use snakepit_common::{hardware, policy::Policy, settings::Settings};
use snakepit_proto::learner_client::LearnerClient;
use snakepit_proto::{ActorMessage, Grant, Hello, LearnerMessage, PROTOCOL_VERSION, Welcome};
use snakepit_proto::{actor_message, learner_message::Kind};
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Status, Streaming, transport::Channel};

use crate::games::Games;
use crate::weights::{Follower, Versioned};

pub struct Session {
    client: LearnerClient<Channel>,
    /// Bounded by the learner's grants.
    outgoing: mpsc::UnboundedSender<ActorMessage>,
    incoming: Streaming<LearnerMessage>,
    welcome: Welcome,
    settings: Settings,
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
        let settings = Settings::from_json(&welcome.settings).map_err(|error| {
            Status::failed_precondition(format!(
                "run the learner's release: its settings do not fit ({error:#})"
            ))
        })?;
        Ok(Some(Self { client, outgoing, incoming, welcome, settings }))
    }

    /// Plays until the run finishes.
    pub async fn play(self) -> Result<(), Status> {
        let Self { client, outgoing, mut incoming, welcome, settings } = self;
        let mut follower = Follower::new(client, welcome.incarnation, settings);
        let first = follower.fetch().await?;
        let mailbox = Arc::new(Mutex::new(None));
        let no_games = Grant { seat: u32::MAX, ..Grant::default() };
        let (grant_sender, grants) = watch::channel(no_games);
        let player = PlayLoop { settings, grants, mailbox: mailbox.clone(), outgoing: outgoing.clone() };
        let playing = tokio::task::spawn_blocking(move || player.run(welcome.seed, first));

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
            Err(status) = follower.follow(&mailbox) => Err(status),
            Err(panic) = playing => std::panic::resume_unwind(panic.into_panic()),
        }
    }
}

async fn next(incoming: &mut Streaming<LearnerMessage>) -> Result<Kind, Status> {
    let kind = incoming.message().await?.and_then(|message| message.kind);
    kind.ok_or_else(|| Status::unavailable("the learner closed the stream"))
}

struct PlayLoop {
    settings: Settings,
    grants: watch::Receiver<Grant>,
    mailbox: Arc<Mutex<Option<Versioned>>>,
    outgoing: mpsc::UnboundedSender<ActorMessage>,
}

impl PlayLoop {
    /// Ends with the session.
    fn run(mut self, seed: u64, first: Versioned) -> Option<()> {
        hardware::use_threads(1);
        let mut policy = Policy::with_weights(&self.settings.design(), first.weights);
        let mut weights_version = first.version;
        let mut games = Games::new(self.settings, seed);
        for sent in 0.. {
            let grant = self.wait_for_room(sent)?;
            if let Some(newer) = self.mailbox.lock().ok()?.take() {
                policy.set_weights(newer.weights);
                weights_version = newer.version;
            }
            let tick = snakepit_proto::Tick { weights_version, ..games.tick(&policy, &grant) };
            self.outgoing.send(actor_message::Kind::Tick(tick).into()).ok()?;
        }
        None
    }

    fn wait_for_room(&mut self, sent: u64) -> Option<Grant> {
        let actors = self.settings.actors;
        let has_room = |grant: &Grant| {
            sent < grant.ticks_taken + actors.lead && actors.games_of(grant.seat, grant.seats).len() > 0
        };
        tokio::runtime::Handle::current().block_on(self.grants.wait_for(has_room)).ok().map(|grant| *grant)
    }
}
