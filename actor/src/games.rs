//! An actor's games: choosing moves epsilon-greedily, and writing them down as ticks.

use anyhow::Result;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use snakepit_common::settings::Brief;
use snakepit_game::Game;
use snakepit_network::cpu::CpuNetwork;
use snakepit_network::{Network, best_action};
use snakepit_proto::{Grant, Player, Tick, codec};

use crate::lane::Lane;

pub struct Games {
    brief: Brief,
    network: CpuNetwork,
    lanes: Vec<Lane>,
    /// Each lane's state, one after another.
    states: Vec<i16>,
    /// The seat and the number of seats that `lanes` was dealt for.
    dealt: Option<(u32, u32)>,
    rng: Pcg64Mcg,
    // Kept between ticks only to spare the allocator.
    random_actions: Vec<Option<usize>>,
    asking: Vec<i16>,
    values: Vec<f32>,
}

impl Games {
    pub fn new(brief: Brief, seed: u64) -> Self {
        Self {
            brief,
            network: CpuNetwork::new(&brief.design, 1),
            lanes: Vec::new(),
            states: Vec::new(),
            dealt: None,
            rng: Pcg64Mcg::seed_from_u64(seed),
            random_actions: Vec::new(),
            asking: Vec::new(),
            values: Vec::new(),
        }
    }

    fn deal(&mut self, grant: &Grant) {
        if self.dealt.replace((grant.seat, grant.seats)) == self.dealt {
            return;
        }
        let Self { brief, lanes, rng, .. } = self;
        let numbers = grant.games(brief.games);
        let mut kept = std::mem::take(lanes).into_iter();
        lanes.extend(numbers.map(|number| {
            let rules = brief.design.game.on(brief.boards.grid_of(number, brief.design.game.grid()));
            let kept = kept.next().filter(|lane| lane.board().grid() == rules.grid());
            let mut lane = kept.unwrap_or_else(|| Lane::new(Game::new(rules, rng.random())));
            lane.assign(number, brief);
            lane
        }));
        self.states.resize(lanes.len() * brief.design.sizes().state, 0);
    }
}

impl Player for Games {
    fn set_parameters(&mut self, parameters: &[f32]) {
        self.network.set_parameters(parameters);
    }

    fn tick(&mut self, grant: &Grant) -> Tick {
        self.deal(grant);
        let Self { brief, network, lanes, states, rng, random_actions, asking, values, .. } = self;
        let (design, explore, count) = (&brief.design, &brief.explore, lanes.len());
        let state_size = design.sizes().state;
        let mut tick = Tick {
            frames: Vec::with_capacity(2 * count),
            moves: Vec::with_capacity(count),
            ..Tick::default()
        };

        let epsilon = explore.epsilon_at(grant.steps);
        random_actions.clear();
        asking.clear();
        for (lane, state) in lanes.iter().zip(states.chunks_exact_mut(state_size)) {
            design.view.observe(lane.board(), lane.is_new(), state);
            if lane.is_new() {
                codec::encode_whole(lane.board(), &mut tick.frames);
            } else {
                codec::encode_change(lane.board(), &mut tick.frames);
            }
            let is_random = rng.random::<f64>() < epsilon(lane.final_epsilon);
            random_actions.push(is_random.then(|| lane.random_action(explore, rng)));
            // A random move needs the network only to give the transition a priority.
            if !is_random && !brief.sends_values {
                asking.extend_from_slice(state);
            }
        }
        network.compute(if brief.sends_values { states } else { asking }, values);

        let mut values = values.chunks_exact(design.game.actions.count());
        if brief.sends_values {
            tick.taken_values.reserve_exact(count);
            tick.best_values.reserve_exact(count);
        }
        for (lane, random) in lanes.iter_mut().zip(&*random_actions) {
            let values =
                (brief.sends_values || random.is_none()).then(|| values.next()).flatten().unwrap_or_default();
            let best = best_action(values);
            let action = random.unwrap_or(best);
            if brief.sends_values {
                tick.taken_values.push(values[action]);
                tick.best_values.push(values[best]);
            }
            tick.moves.push(lane.play(action, explore, grant.progress, rng).encode());
        }
        tick
    }

    fn save(&self, positions: &mut Vec<u8>) {
        self.lanes.iter().for_each(|lane| lane.save(positions));
    }

    fn restore(&mut self, grant: &Grant, positions: &mut &[u8]) -> Result<()> {
        self.deal(grant);
        for lane in &mut self.lanes {
            if !positions.is_empty() {
                lane.restore(positions, self.rng.random())?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
