"""The game for the alternatives, from the Python package. Run alone, this times it."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from snakepit import SnakeVectorEnv

Array = NDArray[Any]
Settings = dict[str, dict[str, Any]]
Policy = Callable[[Array], Array]


def make_games(
    settings: Settings, count: int, is_training: bool = True, autoreset_mode: str = "SameStep"
) -> SnakeVectorEnv:
    return SnakeVectorEnv(
        count,
        view=settings["view"]["kind"],
        stack=settings["view"]["stack"],
        rewards={name: settings["rewards"][name] for name in ("apple", "death", "step", "win")},
        hunger_limit=settings["explore"]["hunger_limit"] if is_training else 0,
        autoreset_mode=autoreset_mode,
        **settings["game"],
    )


def compact(observations: Array) -> Array:
    """Grey pictures as bytes, which is how a replay holds them."""
    return (observations * 127 + 128.5).astype(np.uint8) if observations.ndim == 4 else observations


def greedy_scores(settings: Settings, choose: Policy, count: int) -> Array:
    games, scores = make_games(settings, count, False, "NextStep"), np.full(count, -1)
    seen, _ = games.reset(seed=12345)
    while (playing := scores < 0).any():
        actions = np.ones(count, np.int64)
        actions[playing] = choose(seen[playing])
        seen, _, ended, _, info = games.step(actions)
        scores = np.where(ended & playing, info["score"], scores)
    return scores


def steps_per_second(view: str, count: int) -> float:
    """Under random actions, so with a new game every twenty moves or so."""
    games, actions = SnakeVectorEnv(count, view=view), np.random.default_rng(0).integers(3, size=(100, count))
    games.reset(seed=0)
    started, steps = time.perf_counter(), 0
    while (seconds := time.perf_counter() - started) < 1:
        steps += sum(len(games.step(row)[1]) for row in actions)
    return steps / seconds


if __name__ == "__main__":
    for view, counts in {"local": [1, 16, 256, 1024, 16384], "wrapped": [256], "grey": [256]}.items():
        for count in counts:
            print(f"{view}, {count} games: {steps_per_second(view, count):,.0f} steps/s")
