"""What the alternatives share: their arguments, snakepit's network, and the stopwatch."""

import argparse
import copy
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from games import Array, Settings, greedy_scores
from method import FINAL_GAMES, SNAPSHOT_SECONDS, time_to_goal

# The local view's inputs, and then the rows that its lookups can pick.
INPUTS, LOOKUP_ROWS = 192, 136


@dataclass
class Job:
    settings: Settings
    seconds: float
    launched: float
    threads: int
    bf16: bool
    changes: dict[str, Any]

    @property
    def seed(self) -> int:
        return self.settings["run"]["seed"]

    def tune(self, tuned: dict[str, Any]) -> dict[str, Any]:
        """An alternative's own settings, after --tune. Its reward for a death is among them."""
        tuned = tuned | self.changes
        self.settings["rewards"]["death"] = tuned["death"]
        return tuned

    @classmethod
    def from_arguments(cls) -> "Job":
        parser = argparse.ArgumentParser()
        parser.add_argument("job", type=json.loads)
        job = cls(**parser.parse_args().job)
        torch.set_num_threads(job.threads)
        torch.manual_seed(job.seed)
        return job


class Dense(nn.Module):
    """The hidden layers of `quick`. They are too small to gain from bf16."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width, depth = settings["network"]["width"], settings["network"]["depth"]
        sizes = [INPUTS + LOOKUP_ROWS] + [width] * (depth - 1)
        layers = [nn.Linear(size, width) for size in sizes]
        nn.init.uniform_(layers[0].weight[:, INPUTS:], -(3**-0.5), 3**-0.5)
        self.layers = nn.ModuleList(layers)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(depth))

    def forward(self, seen: torch.Tensor) -> torch.Tensor:
        x = self.norms[0](self.layers[0](seen)).relu_()
        for layer, norm in zip(self.layers[1:], self.norms[1:], strict=True):
            x = x + norm(layer(x)).relu_()
        return x


class Convolutional(nn.Module):
    """The hidden layers of `classic-ddqn`, from bytes."""

    def __init__(self, bf16: bool) -> None:
        super().__init__()
        self.bf16 = bf16
        layers: list[nn.Module] = []
        for shape in [(4, 32, 8, 4), (32, 64, 4, 2), (64, 64, 3, 1)]:
            layers += [nn.Conv2d(*shape), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Flatten(), nn.Linear(3136, 512), nn.ReLU())

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        x = pictures.contiguous(memory_format=torch.channels_last).float().sub_(128).div_(127)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bf16):
            hidden: torch.Tensor = self.layers(x)
        return hidden.float()


class Stopwatch:
    """Times training from the end of the warm-up. With a `module`, it takes snapshots of that, and
    scores them by the actions that `rate` puts first."""

    def __init__(
        self,
        job: Job,
        module: Any = None,
        rate: Callable[[Any, torch.Tensor], torch.Tensor] = lambda module, seen: module(seen),
    ) -> None:
        self.job, self.module, self.rate = job, module, rate
        self.start: tuple[float, int] | None = None
        self.steps, self.seconds = 0, 0.0
        self.snapshots: list[tuple[float, Any]] = []

    def keep_going(self, steps: int) -> bool:
        if steps < self.job.settings["replay"]["warmup_steps"]:
            return True
        now = time.time() - self.job.launched
        self.start = self.start or (now, steps)
        self.seconds, self.steps = now - self.start[0], steps - self.start[1]
        if self.module and (
            not self.snapshots or now >= self.snapshots[-1][0] + max(SNAPSHOT_SECONDS, now / 30)
        ):
            self.snapshots.append((now, copy.deepcopy(self.module.state_dict())))
        return self.seconds < self.job.seconds

    def rate_share(self) -> float:
        """The learning rate falls over the second half, as snakepit's does."""
        return min(1, max(0.01, 2 - 2 * self.seconds / self.job.seconds))

    def scores(self, weights: Any, games: int) -> Array:
        self.module.load_state_dict(weights)
        return greedy_scores(
            self.job.settings,
            lambda seen: self.rate(self.module, torch.from_numpy(seen)).argmax(1).numpy(),
            games,
        )

    def report(self) -> None:
        result = {"steps_per_second": self.steps / self.seconds}
        if self.module:
            torch.set_grad_enabled(False)
            scores, game = self.scores(self.module.state_dict(), FINAL_GAMES), self.job.settings["game"]
            full = game["width"] * game["height"] - game["start_length"]
            result |= {"mean_score": scores.mean(), "win_rate": (scores == full).mean()}
            result |= time_to_goal(self.snapshots, lambda weights, games: self.scores(weights, games).mean())
        print(json.dumps(result))
