//! An actor's games: choosing moves epsilon-greedily, and writing them down as ticks.

use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use snakepit_common::game::{End, Frame, Game, Outcome, codec};
use snakepit_common::policy::{Player, Policy, best_action};
use snakepit_common::settings::Settings;
use snakepit_proto::{Grant, Tick, move_bits};

pub struct Games {
    settings: Settings,
    lanes: Vec<Lane>,
    /// The seat and the number of seats that `lanes` was dealt for.
    dealt: Option<(u32, u32)>,
    rng: Pcg64Mcg,
}

/// One position in a tick: a game, and then the games that follow it.
struct Lane {
    player: Player,
    /// `None` before a game's first move.
    last_move: Option<Outcome>,
    final_epsilon: f64,
    only_openings: bool,
    /// Not a whole game from the start, so its score says nothing.
    practice: bool,
    /// The board at the last two multiples of `retry_moves`, older first.
    earlier: [Option<Frame>; 2],
}

impl Games {
    pub fn new(settings: Settings, seed: u64) -> Self {
        Self { settings, lanes: Vec::new(), dealt: None, rng: Pcg64Mcg::seed_from_u64(seed) }
    }

    /// Makes one move in every game that `grant` gives this actor.
    pub fn tick(&mut self, policy: &Policy, grant: &Grant) -> Tick {
        self.deal(grant);
        let Self { settings, lanes, rng, .. } = self;
        let epsilon = settings.explore.epsilon_at(grant.steps);
        let random_actions: Vec<Option<usize>> = lanes
            .iter()
            .map(|lane| {
                rng.random_bool(epsilon(lane.final_epsilon).min(1.0)).then(|| lane.explore(settings, rng))
            })
            .collect();

        // A random move needs the network only to give the transition a priority.
        let prioritised = settings.replay.is_prioritised();
        let asks = |random: &Option<usize>| prioritised || random.is_none();
        let asking = lanes.iter().zip(&random_actions).filter(|(_, random)| asks(random));
        let values = policy.values(asking.map(|(lane, _)| &lane.player));
        let mut values = values.chunks(settings.game.actions.count());

        let mut tick = Tick::default();
        for (lane, random) in lanes.iter_mut().zip(&random_actions) {
            let values = asks(random).then(|| values.next()).flatten().unwrap_or_default();
            let best = best_action(values);
            let action = random.unwrap_or(best);
            if prioritised {
                tick.taken_values.push(values[action]);
                tick.best_values.push(values[best]);
            }
            lane.play(action, settings, rng, &mut tick);
        }
        tick
    }

    fn deal(&mut self, grant: &Grant) {
        if self.dealt.replace((grant.seat, grant.seats)) == self.dealt {
            return;
        }
        let Self { settings, lanes, rng, .. } = self;
        let numbers = settings.actors.games_of(grant.seat, grant.seats);
        lanes.resize_with(numbers.len(), || Lane::new(Player::start(&settings.design(), rng.random())));
        for (lane, number) in lanes.iter_mut().zip(numbers) {
            let openings_before = |number| (number as f64 * settings.explore.opening_share) as usize;
            lane.only_openings = openings_before(number + 1) > openings_before(number);
            lane.practice |= lane.only_openings;
            lane.final_epsilon = settings.explore.final_epsilon(number, settings.actors.games);
        }
    }
}

impl Lane {
    fn new(player: Player) -> Self {
        Self {
            player,
            last_move: None,
            final_epsilon: 1.0,
            only_openings: false,
            practice: false,
            earlier: [None, None],
        }
    }

    fn explore(&self, settings: &Settings, rng: &mut Pcg64Mcg) -> usize {
        let actions = 0..settings.game.actions.count();
        let allowed =
            |&action: &usize| !(settings.explore.avoid_collisions && self.player.game().collides(action));
        actions.filter(allowed).choose(rng).unwrap_or(0)
    }

    fn play(&mut self, action: usize, settings: &Settings, rng: &mut Pcg64Mcg, tick: &mut Tick) {
        let game = self.player.game();
        match self.last_move {
            None => codec::encode_whole(game.frame(), &mut tick.frames),
            Some(outcome) => codec::encode_change(game.frame(), outcome == Outcome::Ate, &mut tick.frames),
        }
        if settings.explore.retry_chance > 0.0 && game.moves().is_multiple_of(settings.explore.retry_moves) {
            self.earlier = [self.earlier[1].take(), Some(game.frame().clone())];
        }

        let outcome = self.player.step(action);
        let ending = match outcome {
            Outcome::Moved | Outcome::Ate => 0,
            Outcome::Ended(End::Won) => move_bits::ENDED | move_bits::WON,
            Outcome::Ended(_) => move_bits::ENDED,
        };
        tick.moves.push(action as u8 | ending | if self.practice { move_bits::PRACTICE } else { 0 });
        tick.rewards.push(settings.rewards.of(outcome));
        self.last_move = Some(outcome);

        let opening_is_over =
            self.only_openings && self.player.game().moves() >= settings.explore.opening_moves;
        if ending != 0 || opening_is_over {
            self.restart(outcome, settings, rng);
        }
    }

    fn restart(&mut self, outcome: Outcome, settings: &Settings, rng: &mut Pcg64Mcg) {
        let crashed = matches!(outcome, Outcome::Ended(End::Wall | End::Body));
        let [earlier, _] = std::mem::take(&mut self.earlier);
        let retry = earlier.filter(|_| crashed && rng.random_bool(settings.explore.retry_chance));
        self.practice = self.only_openings || retry.is_some();
        self.player = match retry {
            Some(frame) => {
                Player::new(Game::from_frame(settings.game, frame, rng.random()), settings.view.stack)
            }
            None => Player::start(&settings.design(), rng.random()),
        };
        self.last_move = None;
    }
}
