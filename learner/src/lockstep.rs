//! The games of a deterministic run.
//!
//! They play on threads of this process, a fixed number of moves ahead of the trainer, and each move is
//! made with the weights that were newest when it was ordered. So nothing depends on timing, or on the
//! number of threads. Play goes in legs. Between two legs lies a waypoint, where all that is left of
//! the games is their positions; a checkpoint there holds everything that the next leg depends on.

use std::sync::{Arc, mpsc};

use anyhow::{Context, Result};
use rayon::prelude::*;
use snakepit_common::settings::Brief;
use snakepit_game::derive_seed;
use snakepit_proto::{Grant, Player, Tick, Weights};

use crate::background::Background;
use crate::replay::StreamId;
use crate::service::{Checked, Hub, Intake};

/// The moves that each game makes in a leg.
const LEG: u64 = 1024;
const GAMES_A_SEAT: usize = 64;
const MAX_SEATS: usize = 16;

/// Makes a player from a seed.
pub type NewPlayer = fn(Brief, u64) -> Box<dyn Player>;

/// One move in every game, seat by seat.
pub type Round = Vec<Checked>;

pub struct Lockstep {
    hub: Arc<Hub>,
    new_player: NewPlayer,
    pool: Arc<rayon::ThreadPool>,
    /// The threads, as the status lists them.
    listed: Vec<StreamId>,
    /// As of the latest waypoint.
    pub positions: Vec<u8>,
    leg: Option<Leg>,
}

struct Leg {
    // Declared before the thread, which ends when this is dropped.
    orders: mpsc::Sender<Order>,
    rounds: mpsc::Receiver<Result<Round>>,
    playing: Background<Vec<Seat>>,
    ordered: u64,
    taken: u64,
}

struct Order {
    grant: Grant,
    weights: Weights,
}

struct Seat {
    player: Box<dyn Player>,
    intake: Intake,
    number: u32,
    listed_as: StreamId,
}

impl Lockstep {
    pub fn new(hub: Arc<Hub>, new_player: NewPlayer, threads: usize, positions: Vec<u8>) -> Result<Self> {
        let threads = threads.min(seat_count(&hub));
        let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(threads).build()?);
        let listed =
            (1..=threads).map(|i| hub.roster.join(format!("thread-{i}"), "local".into()).0).collect();
        Ok(Self { hub, new_player, pool, listed, positions, leg: None })
    }

    pub fn is_at_waypoint(&self) -> bool {
        self.leg.is_none()
    }

    pub fn is_leg_over(&self) -> bool {
        self.leg.as_ref().is_some_and(|leg| leg.taken == LEG)
    }

    /// `steps` and `progress` are where the run stands.
    pub fn next_round(&mut self, steps: u64, progress: f64) -> Result<Round> {
        let lead = self.hub.settings.actors.lead;
        let burst = self.hub.settings.actors.burst();
        let grant = Grant { steps, progress, seats: seat_count(&self.hub) as u32, ..Grant::default() };
        let leg = match self.leg {
            Some(ref mut leg) => leg,
            None => self.leg.insert(self.start_leg(&grant)?),
        };
        while leg.ordered < LEG && leg.ordered + burst <= leg.taken + lead {
            let burst = burst.min(LEG - leg.ordered);
            let weights = self.hub.weights.borrow().clone();
            let _ = leg.orders.send(Order { grant: Grant { burst: burst as u32, ..grant }, weights });
            leg.ordered += burst;
        }
        leg.taken += 1;
        leg.rounds.recv().context("the games have stopped")?
    }

    /// Returns the streams that this ends.
    pub fn end_leg(&mut self) -> std::ops::Range<StreamId> {
        if let Some(Leg { orders, rounds: _rounds, mut playing, .. }) = self.leg.take() {
            drop(orders);
            self.positions.clear();
            playing.wait().iter().flatten().for_each(|seat| seat.player.save(&mut self.positions));
        }
        0..seat_count(&self.hub) as StreamId
    }

    fn start_leg(&self, grant: &Grant) -> Result<Leg> {
        let (settings, mut positions) = (&self.hub.settings, self.positions.as_slice());
        let seat = |(number, &listed_as)| {
            let seed = derive_seed(derive_seed(settings.run.seed, grant.steps), u64::from(number));
            let mut player = (self.new_player)(settings.brief(), seed);
            player.restore(&Grant { seat: number, ..*grant }, &mut positions)?;
            Ok(Seat { player, intake: Intake::new(settings), number, listed_as })
        };
        let mut seats =
            (0..grant.seats).zip(self.listed.iter().cycle()).map(seat).collect::<Result<Vec<_>>>()?;
        let ((orders, incoming), (outgoing, rounds)) = (mpsc::channel(), mpsc::channel());
        let (hub, pool) = (self.hub.clone(), self.pool.clone());
        let playing = Background::start(move || {
            pool.install(|| play(&mut seats, incoming, outgoing, &hub));
            seats
        });
        Ok(Leg { orders, rounds, playing, ordered: 0, taken: 0 })
    }
}

/// It goes by the settings alone, since a seat's games share a random stream and a batch.
fn seat_count(hub: &Hub) -> usize {
    (hub.settings.actors.games / GAMES_A_SEAT).clamp(1, MAX_SEATS)
}

fn play(seats: &mut [Seat], orders: mpsc::Receiver<Order>, rounds: mpsc::Sender<Result<Round>>, hub: &Hub) {
    let mut held = None;
    for Order { grant, weights } in orders {
        let parameters = (held.replace(weights.version) != held).then(|| weights.decode());
        let play_seat = |seat: &mut Seat| {
            parameters.iter().for_each(|parameters| seat.player.set_parameters(parameters));
            let grant = Grant { seat: seat.number, ..grant };
            let play_tick = |_| {
                let tick = Tick { weights_version: weights.version, ..seat.player.tick(&grant) };
                hub.roster.received(seat.listed_as, &tick);
                seat.intake.check(&tick, &grant)
            };
            (0..grant.burst).map(play_tick).collect::<Vec<_>>().into_iter()
        };
        let mut ticks: Vec<_> = seats.par_iter_mut().map(play_seat).collect();
        for _ in 0..grant.burst {
            let _ = rounds.send(ticks.iter_mut().filter_map(Iterator::next).collect());
        }
    }
}
