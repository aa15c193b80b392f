//! The settings of training. Doc comments here become `docs/settings.md`.
//!
//! A key that is newer than `presets/base.toml` has a serde default. That is what older files mean
//! by leaving it out, so it must never change.

use std::time::Duration;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use snakepit_game::{End, Outcome};

use super::amounts::read_time;
use super::{Budget, DeviceChoice};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunSettings {
    /// When to stop: a number of steps such as 2e7 or "20M", or a time such as "10m". Time counts only
    /// while an actor is connected, and the learner is not suspended.
    pub budget: Budget,
    /// Above 0, a run that is longer than this many steps goes in cycles of that length. The first takes
    /// the schedules that go by shares of the budget to their end, and each later one repeats them. The
    /// weights from the end of each compete to be the model.
    #[serde(default)]
    pub cycle_steps: u64,
    /// The share of the schedules that the later cycles skip.
    #[schemars(range(min = 0, max = 1))]
    #[serde(default)]
    pub cycles_skip: f64,
    /// Whether a later cycle starts over from new random weights instead, if the budget has room for all
    /// of it. The contest then chooses among separate attempts. A deterministic run never starts over.
    #[serde(default)]
    pub cycles_restart: bool,
    /// Above 0, the run ends early once fresh games confirm this share of wins.
    #[schemars(range(min = 0, max = 1))]
    #[serde(default)]
    pub until_win_rate: f64,
    /// The same for a mean score. With both, it waits for both.
    #[schemars(range(min = 0, max = 1022))]
    #[serde(default)]
    pub until_score: f64,
    /// Seeds the first weights, the sampling and the actors. Timing still varies between runs, unless
    /// they are deterministic.
    pub seed: u64,
    /// Whether the same seed, settings and machine give the same model. It needs a budget in steps.
    #[serde(default)]
    pub deterministic: bool,
    /// The learner's device: "auto", "cpu", "cuda" or "cuda:N". "auto" times both, and takes the GPU
    /// unless it is clearly slower.
    #[schemars(with = "String")]
    pub device: DeviceChoice,
    /// The arithmetic of a GPU's hidden layers; "auto" is bf16 where the card has it. Master
    /// weights, the head and everything on a CPU are fp32.
    pub precision: Precision,
    /// Whether the cuda flavour records each update as CUDA graphs, which saves launching its kernels
    /// one by one.
    #[serde(default = "yes")]
    pub cuda_graphs: bool,
    /// Threads that share each of a CPU learner's updates; 0 fits them to the cores.
    #[schemars(range(max = 256))]
    pub threads: usize,
    /// Whether to write each training game's score to scores.csv.
    #[serde(default)]
    pub log_scores: bool,
}

impl RunSettings {
    /// The mean score and the win rate that end the run early, if any do.
    pub fn goal(&self) -> Option<[f64; 2]> {
        Some([self.until_score, self.until_win_rate]).filter(|goal| *goal != [0.0; 2])
    }

    pub(super) fn check(&self, full_score: usize) -> Result<()> {
        ensure!(
            ![Budget::Steps(0), Budget::Time(Duration::ZERO)].contains(&self.budget),
            "run.budget (--steps or --time) must be above zero"
        );
        ensure!(
            self.until_score <= full_score as f64,
            "run.until_score is above this board's best, {full_score}"
        );
        if self.deterministic {
            ensure!(
                matches!(self.budget, Budget::Steps(_)),
                "a deterministic run cannot go by time; give --steps"
            );
            ensure!(
                self.goal().is_none(),
                "a deterministic run cannot stop at a goal, as evaluations go by time"
            );
            ensure!(!matches!(self.device, DeviceChoice::Cuda(_)), "a deterministic run needs --device cpu");
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Precision {
    Auto,
    Bf16,
    Fp32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rewards {
    /// For eating an apple.
    #[schemars(range(min = -1000, max = 1000))]
    pub apple: f64,
    /// For dying or starving.
    #[schemars(range(min = -1000, max = 1000))]
    pub death: f64,
    /// For any other move.
    #[schemars(range(min = -1000, max = 1000))]
    pub step: f64,
    /// Added to the last apple's reward.
    #[schemars(range(min = -1000, max = 1000))]
    pub win: f64,
    /// A death's reward grows from a sixth to its whole over this many steps. Under a harsh one, a
    /// beginner learns only to stay alive, and is slow to look for apples.
    #[serde(default)]
    pub death_ramp_steps: u64,
    /// Multiplies the step's reward late in a run, so that an agent that has learned to win learns to
    /// win sooner.
    #[schemars(range(min = 1, max = 100))]
    #[serde(default = "one")]
    pub hurry: f64,
    /// The share of the budget after which that sets in, over a further fifth.
    #[schemars(range(min = 0, max = 1))]
    #[serde(default)]
    pub hurry_after: f64,
}

impl Rewards {
    /// `pace` multiplies the step's reward.
    #[inline]
    pub fn of(&self, outcome: Outcome, pace: f64) -> f32 {
        (match outcome {
            Outcome::Moved => self.step * pace,
            Outcome::Ate => self.apple,
            Outcome::Ended(End::Won) => self.apple + self.win,
            Outcome::Ended(_) => self.death,
        }) as f32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReplaySettings {
    /// Steps kept; the oldest go first.
    #[schemars(range(min = 16, max = 1_000_000_000))]
    pub capacity: usize,
    /// Steps played before the first update.
    pub warmup_steps: u64,
    /// A transition is drawn in proportion to (|error| + floor) to this power; 0 is uniform.
    #[schemars(range(min = 0, max = 2))]
    pub priority_exponent: f64,
    /// The floor in that formula.
    #[schemars(range(min = 0.000_001, max = 100))]
    pub priority_floor: f64,
    /// The importance-sampling exponent: 0 leaves the bias of priorities, 1 removes it.
    #[schemars(range(min = 0, max = 1))]
    pub priority_correction: f64,
}

impl ReplaySettings {
    pub fn is_prioritised(&self) -> bool {
        self.priority_exponent > 0.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UpdateSettings {
    /// Transitions in each update.
    #[schemars(range(min = 2, max = 65_536))]
    pub batch_size: usize,
    /// Steps played for each update. The rate limiter holds this by blocking the side that is
    /// ahead, so samples per insert is batch_size / steps_per_update.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub steps_per_update: u64,
    /// The discount for each move.
    #[schemars(range(min = 0, max = 1))]
    pub gamma: f64,
    /// Rewards summed before a return bootstraps.
    #[schemars(range(min = 1, max = 256))]
    pub n_step: usize,
    /// Returns grow from a quarter of that length to the whole over this many steps. Short ones teach
    /// a beginner sooner, and long ones trace a death back to a cause that has left the view.
    #[serde(default)]
    pub n_step_ramp_steps: u64,
    /// Whether the online network picks the next action (Double DQN), or the target network does.
    pub double: bool,
    /// Steps between copies to the target network; 0 uses the online network as the target.
    pub target_sync_steps: u64,
    /// Squared error, or Huber's loss with threshold 1.
    pub loss: Loss,
    /// Whether half of each batch is mirrored left to right.
    pub mirror: bool,
    /// Advantage learning: each target is lowered by this share of how far its action lies behind
    /// the best, which widens the gaps between actions.
    #[schemars(range(min = 0, max = 0.99))]
    pub action_gap: f64,
    /// Adam's rate, until it starts to fall.
    #[schemars(range(min = 0.000_000_001, max = 1))]
    pub learning_rate: f64,
    /// The share of the budget after which that rate falls, in a line.
    #[schemars(range(min = 0, max = 0.99))]
    #[serde(default = "half")]
    pub rate_falls_after: f64,
    /// The share of that rate left at the end.
    pub final_rate_share: f64,
    /// Adam's epsilon.
    #[schemars(range(min = 0.000_000_000_001, max = 1))]
    pub adam_epsilon: f64,
    /// Each update shrinks the hidden layers' weights by this times the rate, as AdamW does.
    #[schemars(range(min = 0, max = 1))]
    #[serde(default)]
    pub weight_decay: f64,
    /// Evaluation and saved models use a moving average of the weights over about this many
    /// updates; 1 uses the latest.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub average_updates: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    Squared,
    Huber,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExploreSettings {
    /// The final epsilon of the most exploring game. The others are log-spaced down to epsilon_low.
    #[schemars(range(min = 0.000_001, max = 1))]
    pub epsilon_high: f64,
    /// The final epsilon of the greediest game.
    #[schemars(range(min = 0.000_001, max = 1))]
    pub epsilon_low: f64,
    /// Steps for which epsilon stays at 1.
    pub hold_steps: u64,
    /// How epsilon then falls: in a line that takes fall_steps, or by 1/fall_steps of itself a step.
    pub fall: Fall,
    /// The length of that fall.
    #[schemars(range(min = 1))]
    pub fall_steps: u64,
    /// Whether a random move avoids those that collide at once. Greedy moves are never masked.
    pub avoid_collisions: bool,
    /// The share of the games that only practise openings, which are otherwise rare in the replay.
    #[schemars(range(min = 0, max = 0.5))]
    pub opening_share: f64,
    /// The moves after which such a game starts again.
    #[schemars(range(min = 2, max = 100_000))]
    pub opening_moves: u64,
    /// The chance that a lost game is practised again from shortly before the loss.
    #[schemars(range(min = 0, max = 0.99))]
    pub retry_chance: f64,
    /// A retry goes back at least this many moves.
    #[schemars(range(min = 1, max = 100_000))]
    pub retry_moves: u64,
    /// It goes back at most this many times as far, and more often a short way than a long one.
    #[schemars(range(min = 1, max = 100))]
    #[serde(default = "twice")]
    pub retry_spread: f64,
    /// The chance that a won game is practised again from when the board was 85% full.
    #[schemars(range(min = 0, max = 0.99))]
    #[serde(default)]
    pub endgame_chance: f64,
    /// The chance that an apple falls next to the head, which is where a snake gets hurt.
    #[schemars(range(min = 0, max = 1))]
    #[serde(default)]
    pub near_apple_chance: f64,
    /// The share of the budget after which apples do that.
    #[schemars(range(min = 0, max = 1))]
    #[serde(default)]
    pub near_apples_after: f64,
    /// They do it only when at most this many cells are free; 0 sets no limit.
    #[serde(default)]
    pub near_apple_room: usize,
    /// A training game starves after this many times the board's area of moves without an apple;
    /// 0 leaves starving to the rules.
    #[schemars(range(max = 32))]
    #[serde(default)]
    pub hunger_limit: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fall {
    Linear,
    Geometric,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ActorSettings {
    /// Actor processes that `train` starts; 0 fits them to the cores that it may use.
    #[schemars(range(max = 256))]
    pub count: usize,
    /// Games in flight, shared out among however many actors are connected.
    #[schemars(range(min = 1, max = 65_536))]
    pub games: usize,
    /// Moves that each game may run ahead of the replay, besides those that cover its actor's round
    /// trip to the learner.
    #[schemars(range(min = 1, max = 1024))]
    pub lead: u64,
    /// Updates between new weights for the actors.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub sync_interval: u64,
    /// The most that an actor downloads over the network, in megabytes a second. It skips versions
    /// to stay below. 0 leaves it to the link.
    #[schemars(range(min = 0, max = 10_000))]
    pub weights_mb_per_second: f64,
}

impl ActorSettings {
    /// The moves that each game makes at one go, as a wake-up costs more than a move.
    pub fn burst(&self) -> u64 {
        (self.lead / 3).max(1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EvaluationSettings {
    /// Greedy games in each periodic evaluation.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub games: usize,
    /// The time between them. They are spaced further to take at most 5% of one core, and one comes
    /// sooner if a checkpoint would otherwise be ahead of the model.
    #[serde(serialize_with = "humantime_serde::serialize", deserialize_with = "read_time")]
    #[schemars(with = "String")]
    pub interval: Duration,
    /// Above 0, there is one at every multiple of this many steps instead, and training waits for a
    /// slow one.
    #[serde(default)]
    pub steps: u64,
    /// Fresh games for the result.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub final_games: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckpointSettings {
    /// The most steps between checkpoints; 0 goes by time alone.
    pub steps: u64,
    /// The most time between checkpoints.
    #[serde(serialize_with = "humantime_serde::serialize", deserialize_with = "read_time")]
    #[schemars(with = "String")]
    pub interval: Duration,
}

fn half() -> f64 {
    0.5
}

fn yes() -> bool {
    true
}

fn one() -> f64 {
    1.0
}

fn twice() -> f64 {
    2.0
}
