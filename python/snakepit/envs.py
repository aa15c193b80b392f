"""The game as Gymnasium environments: one game, or many in step."""

import secrets
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from snakepit._native import Games

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]
Info = dict[str, Any]

REWARDS = {"apple": 1.0, "death": -1.0, "step": 0.0, "win": 0.0}
METADATA = {"render_modes": ["ansi", "rgb_array"], "render_fps": 15}
MAX_GAMES = 1_000_000


class SnakeVectorEnv(VectorEnv[Floats, ArrayLike, NDArray[Any]]):
    """Many games in step, on one core. `info["score"]` is the apples that each has eaten.

    Args:
        view: What an observation shows; a `view.kind`.
        stack: How many of the latest frames it holds.
        rewards: Any of "apple", "death", "step" and "win", in place of 1, -1, 0 and 0.
        hunger_limit: Above 0, a game starves after this many times its area of moves without an apple.
        autoreset_mode: Whether a game that ends starts again on the next step, or on the same one.
        rules: Any of the settings of `game`, such as `width=12`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        *,
        view: str = "local",
        stack: int = 1,
        rewards: Mapping[str, float] | None = None,
        hunger_limit: int = 0,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **rules: int | str | bool,
    ) -> None:
        autoreset_mode = AutoresetMode(autoreset_mode)
        if not 1 <= num_envs <= MAX_GAMES:
            raise ValueError(f"num_envs must be from 1 to {MAX_GAMES}")
        if render_mode not in (None, "ansi", "rgb_array"):
            raise ValueError('render_mode must be "ansi" or "rgb_array"')
        if autoreset_mode is AutoresetMode.DISABLED:
            raise ValueError("autoreset_mode must be NEXT_STEP or SAME_STEP")
        settings: dict[str, object] = {
            "view.kind": view,
            "view.stack": stack,
            "explore.hunger_limit": hunger_limit,
        }
        settings |= {f"rewards.{name}": reward for name, reward in {**REWARDS, **(rewards or {})}.items()}
        settings |= {f"game.{name}": rule for name, rule in rules.items()}
        self._games = games = Games(
            num_envs, [f"{key}={str(value).lower()}" for key, value in settings.items()]
        )
        self._shape = (num_envs, *games.shape)
        self._restarts_at_once = autoreset_mode is AutoresetMode.SAME_STEP
        games.seed(secrets.randbits(64))

        self.num_envs, self.render_mode, self.action_names = num_envs, render_mode, games.actions
        self.metadata = METADATA | {"autoreset_mode": autoreset_mode}
        self.single_observation_space = Box(games.bounds[0], games.bounds[1], games.shape, np.float32)
        self.single_action_space = Discrete(len(games.actions))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        """With a seed, the games that follow are those of `snakepit eval --seed`, in order."""
        super().reset(seed=seed)
        if seed is not None:
            self._games.seed(seed)
        self._games.restart(all=True)
        return self._observe(), self._info(np.zeros(self.num_envs, np.int64))

    def step(self, actions: ArrayLike) -> tuple[Floats, Floats, Flags, Flags, Info]:
        """Starving is one of the rules, so a game is never truncated."""
        rewards, ended, scores = self._games.step(
            np.asarray(actions).astype(np.int64, casting="same_kind").ravel()
        )
        observations, info = self._observe(), self._info(scores)
        if self._restarts_at_once and ended.any():
            last = np.full(self.num_envs, None)
            last[ended] = np.fromiter(observations[ended], object)
            info = self._info(scores * ~ended) | {"final_obs": last, "_final_obs": ended}
            info |= {"final_info": {"score": scores, "_score": ended}, "_final_info": ended}
            self._games.restart(all=False)
            self._games.observe(observations, ended)
        return observations, rewards, ended, np.zeros_like(ended), info

    def render(self) -> tuple[Any, ...] | None:
        draw = self._games.text if self.render_mode == "ansi" else self._games.picture
        return tuple(map(draw, range(self.num_envs))) if self.render_mode else None

    def _observe(self) -> Floats:
        observations = np.empty(self._shape, np.float32)
        self._games.observe(observations)
        return observations

    def _info(self, scores: NDArray[np.int64]) -> Info:
        return {"score": scores, "_score": np.ones(self.num_envs, np.bool_)}


class SnakeEnv(gymnasium.Env[Floats, int]):
    """One game. It takes the options of `SnakeVectorEnv`."""

    metadata = METADATA

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        self._games = games = SnakeVectorEnv(1, render_mode=render_mode, **options)
        self.render_mode, self.action_names = render_mode, games.action_names
        self.observation_space, self.action_space = games.single_observation_space, games.single_action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        return self._games.reset(seed=seed)[0][0], {"score": 0}

    def step(self, action: int) -> tuple[Floats, float, bool, bool, Info]:
        observations, rewards, ended, _, info = self._games.step(action)
        return observations[0], float(rewards[0]), bool(ended[0]), False, {"score": int(info["score"][0])}

    def render(self) -> Any:
        frames = self._games.render()
        return frames and frames[0]
