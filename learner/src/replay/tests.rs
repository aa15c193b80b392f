//! The replay against a naive twin, which keeps every game whole and for ever.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use snakepit_common::archive::Tensors;

use super::*;

const FRAME: usize = 4 * 4 + 4;

fn settings(capacity: usize, stack: usize, n_step: usize) -> Settings {
    let changes = [
        "game.width=4",
        "game.height=4",
        "update.gamma=0.5",
        "replay.priority_exponent=1",
        "replay.priority_floor=0.5",
    ];
    let mut settings = Settings::preset("quick", &changes).unwrap();
    (settings.replay.capacity, settings.view.stack, settings.update.n_step) = (capacity, stack, n_step);
    settings
}

/// A transition, with each frame known by its number in the order of arrival.
#[derive(Debug, PartialEq)]
struct Row {
    stack: Vec<i16>,
    action: i64,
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
                taken_value: f32::from(seed % 4),
                best_value: f32::from(seed % 13),
            };
            if step.starts_game {
                *lane = Some(self.games.len());
                self.games.push(Vec::new());
            }
            self.games[lane.unwrap()].push((self.written, step));
            lane.take_if(|_| step.ends_game);
            moves.steps.push(step);
            moves.frames.extend([0; FRAME - 1].into_iter().chain([self.written]));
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
                let is_overwritten = stack(at)[0] < self.written - settings.replay.capacity as i16;
                if is_overwritten || until == at || (is_open && until < wanted) {
                    continue;
                }
                let reward: f32 = (at..until).map(|i| game[i].1.reward * 0.5f32.powi((i - at) as i32)).sum();
                let next = game.get(until);
                let discount = next.map_or(0.0, |_| 0.5f32.powi((until - at) as i32));
                let error = reward + discount * next.map_or(0.0, |next| next.1.best_value) - step.taken_value;
                let (action, priority) = (step.action.into(), error.abs() + 0.5);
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

fn drawable_rows(replay: &mut Replay) -> Vec<Row> {
    replay.flush();
    let slots = replay.sampler.priorities().nonzero().view([-1]);
    assert_eq!(slots.numel(), replay.ledger.ring.drawable);
    if !replay.can_sample() {
        return Vec::new();
    }
    let sample = replay.gather(slots);
    let row = |i| {
        let number = |column: &Tensor| column.double_value(&[i]) as f32;
        let stack = |frames: &Tensor| Vec::try_from(frames.get(i).select(1, -1)).unwrap();
        Row {
            stack: stack(&sample.frames.get(0)),
            action: sample.actions.int64_value(&[i]),
            reward: number(&sample.rewards),
            discount: number(&sample.discounts),
            next_stack: (number(&sample.discounts) > 0.0).then(|| stack(&sample.frames.get(1))),
            priority: number(&sample.priorities),
        }
    };
    let mut rows: Vec<Row> = (0..sample.slots.size()[0]).map(row).collect();
    rows.sort_by_key(|row| row.stack.last().copied());
    rows
}

fn feed(replay: &mut Replay, twin: &mut Twin, stream: StreamId, seeds: &[u8]) {
    let moves = twin.play(stream, seeds);
    if seeds.is_empty() { replay.close(stream) } else { replay.insert(stream, &moves) }
}

/// Mostly three games a tick, so that games last; sometimes fewer, or a closed stream.
fn ticks() -> impl Strategy<Value = Vec<(StreamId, Vec<u8>)>> {
    let seeds = prop_oneof![6 => prop::collection::vec(any::<u8>(), 3), 1 => prop::collection::vec(any::<u8>(), 0..3)];
    prop::collection::vec((prop_oneof![8 => 0..2u64, 1 => Just(2)], seeds), 1..70)
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn holds_exactly_the_twins_transitions(capacity in 5..60usize, stack in 1..5usize, n_step in 1..6usize, ticks in ticks()) {
        let settings = settings(capacity, stack, n_step);
        let (mut replay, mut twin) = (Replay::new(&settings, Device::Cpu).unwrap(), Twin::default());
        for (i, (stream, seeds)) in ticks.iter().enumerate() {
            feed(&mut replay, &mut twin, *stream, seeds);
            if i % 7 == 0 || i + 1 == ticks.len() {
                prop_assert_eq!(drawable_rows(&mut replay), twin.rows(&settings));
            }
        }
    }

    #[test]
    fn a_restored_replay_goes_on_as_the_original_does(stack in 1..5usize, before in ticks(), after in ticks()) {
        let settings = settings(50, stack, 3);
        let [mut original, mut restored] = [(); 2].map(|()| Replay::new(&settings, Device::Cpu).unwrap());
        let (mut twin, mut saved) = (Twin::default(), Tensors::default());
        before.iter().for_each(|(stream, seeds)| feed(&mut original, &mut twin, *stream, seeds));
        original.save(&mut saved);
        restored.restore(&mut saved, twin.written as u64).unwrap();
        for (stream, seeds) in after.iter().filter(|(_, seeds)| !seeds.is_empty()).take(12) {
            prop_assert_eq!(drawable_rows(&mut restored), drawable_rows(&mut original));
            let moves = twin.play(stream + 10, seeds);
            original.insert(stream + 10, &moves);
            restored.insert(stream + 10, &moves);
        }
    }
}

#[test]
fn draws_follow_the_priorities_across_blocks_and_after_changes() {
    // The small one adds up every block again, and the large one only those that changed.
    for capacity in [100, 10_000] {
        let mut sampler = Sampler::new(capacity, Device::Cpu);
        sampler
            .set(&Tensor::from_slice(&[0i64, 31, 32, 70, 99]), &Tensor::from_slice(&[9f32, 1., 2., 9., 4.]));
        sampler.set(&Tensor::from_slice(&[0i64, 70, 70]), &Tensor::from_slice(&[0f32, 3., 3.]));
        let shares = sampler.draw(100_000).bincount(None::<Tensor>, 100) / 100_000.0;
        assert_eq!(shares.nonzero().view([-1]), Tensor::from_slice(&[31i64, 32, 70, 99]));
        for (slot, expected) in [(31, 0.1), (32, 0.2), (70, 0.3), (99, 0.4)] {
            assert!((shares.double_value(&[slot]) - expected).abs() < 0.01, "slot {slot}");
        }
    }
}

#[test]
fn errors_become_priorities_but_revive_nothing() {
    for (exponent, expected) in [(0.5, [2f32, 3., 0.]), (0.0, [1., 1., 0.])] {
        let mut settings = settings(20, 1, 1);
        settings.replay.priority_exponent = exponent;
        let (mut replay, mut twin) = (Replay::new(&settings, Device::Cpu).unwrap(), Twin::default());
        (0..3).for_each(|_| feed(&mut replay, &mut twin, 0, &[1]));
        replay.flush();
        replay.reprioritise(&Tensor::from_slice(&[0i64, 1, 2]), &Tensor::from_slice(&[-3.5f32, 8.5, 5.0]));
        assert_eq!(replay.sampler.priorities().narrow(0, 0, 3), Tensor::from_slice(&expected));
    }
}

#[test]
fn the_classic_replay_fits_in_twenty_megabytes() {
    let settings = Settings::preset("classic-ddqn", &[]).unwrap();
    let replay = Replay::new(&settings, Device::Cpu).unwrap();
    let tensors = [
        &replay.frames,
        &replay.stacks,
        &replay.actions,
        &replay.next,
        &replay.returns,
        replay.sampler.priorities(),
    ];
    let on_device: usize =
        tensors.iter().map(|tensor| tensor.numel() * tensor.kind().elt_size_in_bytes()).sum();
    let on_host =
        size_of_val(&*replay.ledger.ring.transitions) + size_of_val(&*replay.ledger.ring.successors);
    assert_eq!((on_device + on_host) as u64, Replay::bytes(&settings));
    assert!(Replay::bytes(&settings) < 20_000_000);
}
