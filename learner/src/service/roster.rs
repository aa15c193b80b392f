//! The connected actors, and what each may play.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use prost::Message;
use snakepit_common::settings::ActorSettings;
use snakepit_proto::{ActorStatus, Grant, Tick};
use tokio::sync::watch;

use crate::rate::Rate;
use crate::replay::StreamId;

/// A longer round trip is not made up for, which bounds the ticks that can be waiting.
const MAX_ROUND_TRIP: Duration = Duration::from_secs(1);
/// A round trip is known by its shortest, and most are longer.
const ROUND_TRIP_MARGIN: f64 = 1.25;

pub struct Roster {
    settings: ActorSettings,
    started: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    seats: BTreeMap<StreamId, Seat>,
    last_id: StreamId,
    /// The run's step count, and the share of its budget that is spent.
    position: (u64, f64),
    /// The steps a second that the learner could take in, if it never waited.
    pace: f64,
}

struct Seat {
    grant: watch::Sender<Grant>,
    ticks_taken: u64,
    round_trip: Option<Duration>,
    status: ActorStatus,
    weights_version: Option<u64>,
    last_seen: Instant,
    rate: Rate,
}

impl Roster {
    pub fn new(settings: ActorSettings) -> Self {
        Self { settings, started: Instant::now(), state: Mutex::default() }
    }

    /// In microseconds.
    pub fn clock(&self) -> u64 {
        self.started.elapsed().as_micros() as u64
    }

    pub fn set_position(&self, steps: u64, progress: f64) {
        self.state().position = (steps, progress);
    }

    pub fn set_pace(&self, steps_per_second: f64) {
        self.state().pace = steps_per_second;
    }

    pub fn join(&self, name: String, address: String) -> (StreamId, watch::Receiver<Grant>) {
        let mut state = self.state();
        state.last_id += 1;
        let id = state.last_id;
        let ((steps, progress), lead) = (state.position, self.settings.lead);
        let burst = self.settings.burst() as u32;
        let (grant, grants) =
            watch::channel(Grant { ticks_allowed: lead, steps, progress, burst, ..Grant::default() });
        let status = ActorStatus { id, name, address, ..ActorStatus::default() };
        let seat = Seat {
            grant,
            ticks_taken: 0,
            round_trip: None,
            status,
            weights_version: None,
            last_seen: Instant::now(),
            rate: Rate::default(),
        };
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

    pub fn received(&self, id: StreamId, tick: &Tick) {
        let (bytes, since_grant) =
            (tick.encoded_len(), Duration::from_micros(self.clock().saturating_sub(tick.grant_clock)));
        if let Some(seat) = self.state().seats.get_mut(&id) {
            seat.status.bytes_received += bytes as u64;
            seat.status.steps += tick.moves.len() as u64;
            seat.weights_version = Some(tick.weights_version);
            seat.last_seen = Instant::now();
            seat.round_trip = Some(seat.round_trip.unwrap_or(MAX_ROUND_TRIP).min(since_grant));
        }
    }

    /// One of the actor's ticks is in the replay. It hears of the room once there is a burst's worth.
    pub fn taken(&self, id: StreamId) {
        let mut state = self.state();
        let ((steps, progress), ticks_a_second) = (state.position, state.pace / self.settings.games as f64);
        let Some(seat) = state.seats.get_mut(&id) else { return };
        seat.ticks_taken += 1;
        let travelling =
            ticks_a_second * seat.round_trip.unwrap_or_default().as_secs_f64() * ROUND_TRIP_MARGIN;
        let ticks_allowed = seat.ticks_taken + self.settings.lead + travelling as u64;
        seat.grant.send_if_modified(|grant| {
            let is_due = ticks_allowed >= grant.ticks_allowed + u64::from(grant.burst);
            if is_due {
                *grant = Grant { ticks_allowed, steps, progress, ..*grant };
            }
            is_due
        });
    }

    pub fn statuses(&self, updates: u64) -> Vec<ActorStatus> {
        let status = |seat: &mut Seat| {
            let grant = *seat.grant.borrow();
            ActorStatus {
                games: grant.games(self.settings.games).len() as u32,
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

#[cfg(test)]
mod tests {
    use snakepit_common::settings::Settings;

    use super::*;

    #[test]
    fn a_grant_covers_the_lead_and_the_round_trip() {
        let roster =
            Roster::new(Settings::preset("quick", &["actors.lead=6", "actors.games=100"]).unwrap().actors);
        let (id, grants) = roster.join("far".into(), "away".into());
        let allowed_after_a_tick = || {
            roster.taken(id);
            grants.borrow().ticks_allowed
        };
        assert_eq!([(); 4].map(|()| allowed_after_a_tick()), [6, 8, 8, 10]);
        roster.set_pace(80_000.0);
        roster.state().seats.get_mut(&id).unwrap().round_trip = Some(Duration::from_millis(50));
        assert_eq!(allowed_after_a_tick(), 5 + 6 + 50);
        roster.set_pace(0.0);
        assert_eq!(allowed_after_a_tick(), 5 + 6 + 50);
    }
}
