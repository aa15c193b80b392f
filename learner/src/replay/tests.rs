//! The replay against a naive twin, which keeps every game whole and for ever.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rand::SeedableRng;
use snakepit_network::archive::Tensors;

use super::sampler::Sampler;
use super::*;

const FRAME: usize = 4 * 4 + 4;

fn settings(capacity: usize, stack: usize, n_step: usize) -> Settings {
    let changes = [
        "game.width=4",
        "game.height=4",
        "view.kind=wrapped",
        "update.action_gap=0.5",
        "replay.priority_exponent=1",
        "replay.priority_floor=0.5",
    ];
    let mut settings = Settings::preset("quick", &changes).unwrap();
    (settings.replay.capacity, settings.view.stack, settings.update.n_step) = (capacity, stack, n_step);
    (settings.actors.games, settings.update.n_step_ramp_steps) = (3, 0);
    settings
}

/// A transition, with each frame known by its number in the order of arrival.
#[derive(Debug, PartialEq)]
struct Row {
    stack: Vec<i16>,
    action: u8,
    reward: f32,
    discount: f32,
    /// `None` at a game's end.
    next_stack: Option<Vec<i16>>,
    priority: f32,
}

#[derive(Default)]
struct Twin {
    games: Vec<Vec<(i16, Step)>>,
    /// Each stream's lanes, and the game that is still going in each.
    open: BTreeMap<StreamId, Vec<Option<usize>>>,
    written: i16,
}

impl Twin {
    /// Each seed decides one game's step. No seeds close the stream.
    fn play(&mut self, stream: StreamId, seeds: &[u8]) -> Moves {
        let lanes = self.open.entry(stream).or_default();
        lanes.resize(seeds.len(), None);
        let mut moves = Moves::default();
        for (lane, &seed) in lanes.iter_mut().zip(seeds) {
            let step = Step {
                starts_game: lane.is_none() || seed % 11 == 0,
                ends_game: seed % 7 == 0,
                action: seed % 3,
                reward: f32::from(seed % 5) - 2.0,
                gamma: 0.5,
                taken_value: f32::from(seed % 4),
                best_value: f32::from(seed % 4 + seed % 13 / 4),
            };
            if step.starts_game {
                *lane = Some(self.games.len());
                self.games.push(Vec::new());
            }
            self.games[lane.unwrap()].push((self.written, step));
            lane.take_if(|_| step.ends_game);
            moves.steps.push(step);
            moves
                .frames
                .extend((0..FRAME).map(|digit| if digit < 3 { self.written >> (4 * digit) & 15 } else { 0 }));
            self.written += 1;
        }
        moves
    }

    fn rows(&self, settings: &Settings) -> Vec<Row> {
        let mut rows = Vec::new();
        for (index, game) in self.games.iter().enumerate() {
            let is_open = self.open.values().flatten().any(|lane| *lane == Some(index));
            let has_ended = game.last().unwrap().1.ends_game;
            let stack = |at: usize| {
                (0..settings.view.stack).rev().map(|back| game[at.saturating_sub(back)].0).collect::<Vec<_>>()
            };
            for (at, (_, step)) in game.iter().enumerate() {
                let wanted = at + settings.update.n_step;
                let until = wanted.min(game.len() - usize::from(!has_ended));
                if until == at || (is_open && until < wanted) {
                    continue;
                }
                let reward: f32 = (at..until).map(|i| game[i].1.reward * 0.5f32.powi((i - at) as i32)).sum();
                let next = game.get(until);
                let discount = next.map_or(0.0, |_| 0.5f32.powi((until - at) as i32));
                let gap = 0.5 * (step.best_value - step.taken_value).min(2.0);
                let target = reward + discount * next.map_or(0.0, |next| next.1.best_value) - gap;
                let (action, priority) = (step.action, (target - step.taken_value).abs() + 0.5);
                rows.push(Row {
                    stack: stack(at),
                    action,
                    reward,
                    discount,
                    next_stack: next.map(|_| stack(until)),
                    priority,
                });
            }
        }
        rows.sort_by_key(|row| row.stack.last().copied());
        rows
    }
}

fn drawable_rows(replay: &Replay) -> Vec<Row> {
    let stack = |slot| {
        let mut state = Vec::new();
        replay.gather(slot, &mut state);
        state.chunks(FRAME).map(|digits| digits[0] + 16 * digits[1] + 256 * digits[2]).collect()
    };
    let row = |slot| {
        let Transition { next, reward, discount, action } = replay.transition(slot);
        let next_stack = (discount > 0.0).then(|| stack(next as usize));
        Row { stack: stack(slot), action, reward, discount, next_stack, priority: replay.priority(slot) }
    };
    let slots = (0..replay.ring.capacity).filter(|&slot| replay.priority(slot) > 0.0);
    let mut rows: Vec<Row> = slots.map(row).collect();
    assert_eq!(rows.len(), replay.ring.drawable);
    rows.sort_by_key(|row| row.stack.last().copied());
    rows
}

fn feed(replay: &mut Replay, twin: &mut Twin, stream: StreamId, seeds: &[u8]) {
    let moves = twin.play(stream, seeds);
    if seeds.is_empty() { replay.close(stream) } else { replay.insert(stream, moves) }
}

/// Mostly three games a tick, so that games last; sometimes fewer, or a closed stream.
fn ticks() -> impl Strategy<Value = Vec<(StreamId, Vec<u8>)>> {
    let seeds = prop_oneof![6 => prop::collection::vec(any::<u8>(), 3), 1 => prop::collection::vec(any::<u8>(), 0..3)];
    prop::collection::vec((prop_oneof![8 => 0..2u64, 1 => Just(2)], seeds), 1..70)
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Stream 2 is slow enough for the others to lap the ring between its ticks.
    #[test]
    fn every_transition_arrives_and_stays_for_a_lap(spare in 0..40usize, stack in 1..5usize, n_step in 1..6usize, ticks in ticks()) {
        let settings = settings(3 * (n_step + stack) + spare, stack, n_step);
        let (mut replay, mut twin) = (Replay::new(&settings), Twin::default());
        let (mut before, mut arrivals) = (Vec::new(), Vec::new());
        for (stream, seeds) in &ticks {
            arrivals.extend(seeds.iter().map(|_| replay.ring.written));
            feed(&mut replay, &mut twin, *stream, seeds);
            let (held, all) = (drawable_rows(&replay), twin.rows(&settings));
            let is_recent = |row: &Row| arrivals[row.stack[0] as usize] + settings.replay.capacity as u64 >= replay.ring.written;
            let expected = all.iter().filter(|row| held.contains(row) || !before.contains(*row) || is_recent(row));
            prop_assert_eq!(held.iter().collect::<Vec<_>>(), expected.collect::<Vec<_>>());
            before = all;
        }
    }

    #[test]
    fn a_restored_replay_goes_on_as_the_original_does(stack in 1..5usize, before in ticks(), after in ticks()) {
        let settings = settings(50, stack, 3);
        let [mut original, mut restored] = [(); 2].map(|()| Replay::new(&settings));
        let (mut twin, mut saved) = (Twin::default(), Tensors::default());
        before.iter().for_each(|(stream, seeds)| feed(&mut original, &mut twin, *stream, seeds));
        original.save(&mut saved);
        restored.restore(&mut saved, twin.written as u64).unwrap();
        for (stream, seeds) in after.iter().filter(|(_, seeds)| !seeds.is_empty()).take(12) {
            prop_assert_eq!(drawable_rows(&restored), drawable_rows(&original));
            let moves = twin.play(stream + 10, seeds);
            original.insert(stream + 10, moves.clone());
            restored.insert(stream + 10, moves);
        }
    }
}

#[test]
fn returns_lengthen_over_their_ramp() {
    let (mut settings, mut twin) = (settings(1000, 1, 8), Twin::default());
    settings.update.n_step_ramp_steps = 60;
    let mut replay = Replay::new(&settings);
    (0..100).for_each(|_| feed(&mut replay, &mut twin, 0, &[3]));
    let rows = drawable_rows(&replay);
    let length = |row: &Row| i32::from(row.next_stack.as_ref().unwrap()[0] - row.stack[0]);
    assert_eq!([0, 30, 91].map(|row| length(&rows[row])), [3, 6, 8]);
    assert!(
        rows.iter()
            .all(|row| row.discount == 0.5f32.powi(length(row)) && row.reward == 2.0 - 2.0 * row.discount)
    );
}

#[test]
fn draws_follow_the_priorities_after_changes_at_any_capacity() {
    let (mut rng, mut slots) = (rand_pcg::Pcg64Mcg::seed_from_u64(1), vec![0; 100_000]);
    for capacity in [100, 257, 10_001] {
        let (mut sampler, last) = (Sampler::new(capacity), capacity - 1);
        for (slot, priority) in [(0, 9.0), (31, 1.0), (32, 2.0), (70, 1e12), (last, 4.0)] {
            sampler.set(slot, priority);
        }
        sampler.draw(&mut rng, &mut slots);
        sampler.set(0, 0.0);
        sampler.set(70, 3.0);
        sampler.draw(&mut rng, &mut slots);
        let counts = [31, 32, 70, last].map(|slot| slots.iter().filter(|&&drawn| drawn == slot).count());
        assert_eq!(counts.map(|count| (count + 500) / 1000), [10, 20, 30, 40]);
        assert_eq!(counts.iter().sum::<usize>(), slots.len());
    }
}

#[test]
fn the_classic_replay_fits_in_twenty_megabytes() {
    let settings = Settings::preset("classic-ddqn", &[]).unwrap();
    let ring = Replay::new(&settings).ring;
    let slots = size_of_val(&*ring.stacks) + size_of_val(&*ring.successors) + size_of_val(&*ring.transitions);
    let held = size_of_val(&*ring.frames) + slots + ring.capacity * Sampler::BYTES_A_SLOT;
    assert_eq!(held as u64, Replay::bytes(&settings));
    assert!(held < 20_000_000);
}
