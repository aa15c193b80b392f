//! The connected actors, and what each may play.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use snakepit_common::settings::ActorSettings;
use snakepit_proto::{ActorStatus, Grant};
use tokio::sync::watch;

use crate::replay::StreamId;
use crate::report::Rate;

pub struct Roster {
    settings: ActorSettings,
    state: Mutex<State>,
}

struct State {
    seats: BTreeMap<StreamId, Seat>,
    last_id: StreamId,
    /// The run's step count.
    steps: u64,
}

struct Seat {
    grant: watch::Sender<Grant>,
    status: ActorStatus,
    weights_version: Option<u64>,
    last_seen: Instant,
    rate: Rate,
}

impl Roster {
    pub fn new(settings: ActorSettings, steps: u64) -> Self {
        Self { settings, state: Mutex::new(State { seats: BTreeMap::new(), last_id: 0, steps }) }
    }

    pub fn join(&self, name: String, address: String) -> (StreamId, watch::Receiver<Grant>) {
        let mut state = self.state();
        state.last_id += 1;
        let id = state.last_id;
        let (grant, grants) = watch::channel(Grant { steps: state.steps, ..Grant::default() });
        let status = ActorStatus { id, name, address, ..ActorStatus::default() };
        let seat =
            Seat { grant, status, weights_version: None, last_seen: Instant::now(), rate: Rate::default() };
        state.seats.insert(id, seat);
        state.deal();
        (id, grants)
    }

    pub fn leave(&self, id: StreamId) {
        let mut state = self.state();
        state.seats.remove(&id);
        state.deal();
    }

    pub fn is_empty(&self) -> bool {
        self.state().seats.is_empty()
    }

    pub fn received(&self, id: StreamId, bytes: usize, steps: usize, weights_version: u64) {
        if let Some(seat) = self.state().seats.get_mut(&id) {
            seat.status.bytes_received += bytes as u64;
            seat.status.steps += steps as u64;
            seat.weights_version = Some(weights_version);
            seat.last_seen = Instant::now();
        }
    }

    /// One of the actor's ticks is in the replay, which brings the run to `steps`.
    pub fn taken(&self, id: StreamId, steps: u64) {
        let mut state = self.state();
        state.steps = steps;
        if let Some(seat) = state.seats.get(&id) {
            seat.grant
                .send_modify(|grant| *grant = Grant { ticks_taken: grant.ticks_taken + 1, steps, ..*grant });
        }
    }

    pub fn statuses(&self, updates: u64) -> Vec<ActorStatus> {
        let status = |seat: &mut Seat| {
            let grant = *seat.grant.borrow();
            ActorStatus {
                games: self.settings.games_of(grant.seat, grant.seats).len() as u32,
                steps_per_second: seat.rate.measure(seat.status.steps),
                weight_lag: seat.weights_version.map_or(0, |version| updates.saturating_sub(version)),
                last_seen_seconds: seat.last_seen.elapsed().as_secs_f64(),
                ..seat.status.clone()
            }
        };
        self.state().seats.values_mut().map(status).collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics under this lock")
    }
}

impl State {
    fn deal(&self) {
        let seats = self.seats.len() as u32;
        for (seat, holder) in (0..).zip(self.seats.values()) {
            holder.grant.send_modify(|grant| *grant = Grant { seat, seats, ..*grant });
        }
    }
}
