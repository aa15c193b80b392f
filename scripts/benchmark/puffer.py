"""PufferLib's PPO, on a vectorised game and snakepit's hidden layers."""

import tempfile
from typing import Any

import pufferlib
import torch
from pufferlib import pufferl
from torch import nn

from games import Array, make_games
from shared import Dense, Job, Stopwatch

TUNED: dict[str, Any] = {
    "games": 1024,
    "death": -10,
    "bptt_horizon": 32,
    "minibatch_size": 2048,
    "update_epochs": 1,
    "learning_rate": 4e-3,
    "gamma": 0.997,
    "gae_lambda": 0.9,
    "ent_coef": 0.001,
    "vf_coef": 2.0,
    "prio_alpha": 0.8,
    "prio_beta0": 0.2,
}
FIXED: dict[str, Any] = {
    **dict.fromkeys(["torch_deterministic", "cpu_offload", "use_rnn", "compile", "anneal_lr"], False),
    "device": "cpu",
    "precision": "float32",
    "batch_size": "auto",
    "max_minibatch_size": 32768,
    "optimizer": "adam",
    "adam_beta1": 0.9,
    "adam_beta2": 0.999,
    "adam_eps": 1e-8,
    "max_grad_norm": 1.5,
    "clip_coef": 0.2,
    "vf_clip_coef": 0.2,
    "vtrace_rho_clip": 1.0,
    "vtrace_c_clip": 1.0,
    "total_timesteps": 10**12,
    "checkpoint_interval": 10**9,
    "env": "snake",
}


class Env(pufferlib.PufferEnv):
    def __init__(self, job: Job, count: int) -> None:
        self.games, self.num_agents, self.job = make_games(job.settings, count), count, job
        self.single_observation_space = self.games.single_observation_space
        self.single_action_space = self.games.single_action_space
        super().__init__()

    def reset(self, seed: int | None = None) -> tuple[Array, list[Any]]:
        self.observations, _ = self.games.reset(seed=self.job.seed)
        return self.observations, []

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, list[Any]]:
        self.observations, rewards, self.terminals, self.truncations, _ = self.games.step(actions)
        # The trainer clips rewards to 1.
        self.rewards = rewards / -self.job.settings["rewards"]["death"]
        return self.observations, self.rewards, self.terminals, self.truncations, []


class Policy(nn.Module):
    def __init__(self, job: Job) -> None:
        super().__init__()
        self.layers = nn.Sequential(Dense(job.settings), nn.Linear(job.settings["network"]["width"], 4))

    def forward(self, seen: torch.Tensor, state: object = None) -> tuple[torch.Tensor, torch.Tensor]:
        outputs = self.layers(seen)
        return outputs[:, :3], outputs[:, 3:]

    forward_eval = forward


def main() -> None:
    job = Job.from_arguments()
    tuned = job.tune(TUNED)
    pufferl.PuffeRL.print_dashboard = lambda *_, **__: None
    with tempfile.TemporaryDirectory() as folder:
        policy, config = Policy(job), FIXED | tuned | {"seed": job.seed, "data_dir": folder}
        trainer = pufferl.PuffeRL(config, Env(job, tuned["games"]), policy)
        stopwatch = Stopwatch(job, policy, lambda policy, seen: policy(seen)[0])
        while stopwatch.keep_going(trainer.global_step):
            trainer.optimizer.param_groups[0]["lr"] = tuned["learning_rate"] * stopwatch.rate_share()
            trainer.evaluate()
            trainer.train()
        trainer.utilization.stop()
        stopwatch.report()


if __name__ == "__main__":
    main()
