"""Stable-Baselines3's DQN or PPO, on a vectorised game and snakepit's hidden layers."""

import sys
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv

from games import Array, compact, make_games
from shared import Convolutional, Dense, Job, Stopwatch

FOR_EVER = 10**12
TUNED: dict[str, dict[str, Any]] = {
    "ppo": {
        "games": 512,
        "death": -10,
        "rate": 4e-3,
        "horizon": 32,
        "batch": 2048,
        "epochs": 1,
        "gamma": 0.99,
        "entropy": 0.01,
    },
    "dqn": {"death": -4, "epsilon": 0.001, "gamma": 0.99, "n_step": 8},
}


class Env(VecEnv):
    def __init__(self, job: Job, count: int) -> None:
        self.games, self.first_seed = make_games(job.settings, count), job.seed
        example = self.reset()[0]
        super().__init__(
            count, spaces.Box(0, 255, example.shape, example.dtype), self.games.single_action_space
        )

    def reset(self) -> Array:
        return compact(self.games.reset(seed=self.first_seed)[0])

    def step_async(self, actions: Array) -> None:
        self.actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        seen, rewards, ended, *_ = self.games.step(self.actions)
        return compact(seen), rewards, ended, [{}] * self.num_envs

    def get_attr(self, *_: Any, **__: Any) -> list[Any]:
        return [None] * self.num_envs

    # The rest of the interface is for wrappers, of which there are none.
    set_attr = env_method = env_is_wrapped = close = get_attr


class Hidden(BaseFeaturesExtractor):
    def __init__(self, space: spaces.Box, job: Job) -> None:
        super().__init__(space, job.settings["network"]["width"])
        is_picture = len(space.shape) > 1
        self.layers = Convolutional(job.bf16) if is_picture else Dense(job.settings)

    def forward(self, observations: torch.Tensor) -> Any:
        return self.layers(observations)


class Timed(BaseCallback):
    def __init__(self, stopwatch: Stopwatch) -> None:
        super().__init__()
        self.stopwatch = stopwatch

    def _on_step(self) -> bool:
        return self.stopwatch.keep_going(self.num_timesteps)


def build(algorithm: str, job: Job) -> BaseAlgorithm:
    update, replay = job.settings["update"], job.settings["replay"]
    policy = {
        "features_extractor_class": Hidden,
        "features_extractor_kwargs": {"job": job},
        "net_arch": [],
        "normalize_images": False,
        "optimizer_kwargs": {"fused": True},
    }
    if algorithm == "ppo":
        own = job.tune(TUNED["ppo"])
        shape = own["rate"], own["horizon"], own["batch"], own["epochs"], own["gamma"]
        return PPO(
            "MlpPolicy",
            Env(job, own["games"]),
            *shape,
            gae_lambda=0.9,
            ent_coef=own["entropy"],
            policy_kwargs=policy,
        )
    classic = update | {"epsilon": job.settings["explore"]["epsilon_high"]}
    own = classic if job.settings["view"]["kind"] == "grey" else job.tune(TUNED["dqn"])
    return DQN(
        "MlpPolicy",
        Env(job, update["steps_per_update"]),
        learning_rate=update["learning_rate"],
        buffer_size=replay["capacity"],
        learning_starts=replay["warmup_steps"],
        batch_size=update["batch_size"],
        gamma=own["gamma"],
        train_freq=1,
        n_steps=own["n_step"],
        target_update_interval=update["target_sync_steps"],
        exploration_fraction=job.settings["explore"]["fall_steps"] / FOR_EVER,
        exploration_final_eps=own["epsilon"],
        policy_kwargs=policy,
    )


def rate_actions(policy: Any, seen: torch.Tensor) -> Any:
    return (
        policy.q_net(seen) if hasattr(policy, "q_net") else policy.get_distribution(seen).distribution.logits
    )


def main() -> None:
    algorithm = sys.argv.pop(1)
    job = Job.from_arguments()
    model, stopwatch = build(algorithm, job), Stopwatch(job)
    if job.settings["view"]["kind"] != "grey":
        stopwatch = Stopwatch(job, model.policy, rate_actions)
        model.lr_schedule = lambda _: model.learning_rate * stopwatch.rate_share()
    model.learn(FOR_EVER, Timed(stopwatch))
    stopwatch.report()


if __name__ == "__main__":
    main()
