"""What the alternatives share: their arguments, snakepit's network, and the stopwatch."""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import NDArray
from torch import nn

Array = NDArray[Any]
Settings = dict[str, dict[str, Any]]


@dataclass
class Job:
    settings: Settings
    seconds: float
    launched: float
    threads: int
    bf16: bool

    @classmethod
    def from_arguments(cls) -> "Job":
        parser = argparse.ArgumentParser()
        parser.add_argument("job", type=json.loads)
        job = cls(**parser.parse_args().job)
        torch.set_num_threads(job.threads)
        torch.manual_seed(job.settings["run"]["seed"])
        return job


class Dense(nn.Module):
    """The hidden layers of `quick`."""

    def __init__(self, inputs: int, settings: Settings, bf16: bool) -> None:
        super().__init__()
        width, depth = settings["network"]["width"], settings["network"]["depth"]
        self.bf16 = bf16
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Linear(size, width), nn.LayerNorm(width), nn.ReLU())
            for size in [inputs] + [width] * (depth - 1)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bf16):
            for i, layer in enumerate(self.layers):
                x = x + layer(x) if i else layer(x)
        return x.float()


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
    """Times training from the end of the warm-up, and leaves evaluations out of it."""

    def __init__(self, job: Job, evaluate: Callable[[int], Array] | None = None) -> None:
        self.job, self.evaluate = job, evaluate
        self.start: tuple[float, int] | None = None
        self.paused, self.next_check, self.steps, self.seconds = 0.0, 0.0, 0, 0.0
        self.result: dict[str, float] = {}

    def keep_going(self, steps: int) -> bool:
        if steps < self.job.settings["replay"]["warmup_steps"]:
            return True
        now = time.time() - self.paused
        self.start = self.start or (now, steps)
        self.seconds, self.steps = now - self.start[0], steps - self.start[1]
        if self.evaluate and "seconds_to_26" not in self.result and now >= self.next_check:
            if self.evaluate(100).mean() >= 26:
                self.result["seconds_to_26"] = now - self.job.launched
            self.next_check = now + max(1, self.seconds / 10)
            self.paused = time.time() - now
        return self.seconds < self.job.seconds

    def report(self) -> None:
        self.result["steps_per_second"] = self.steps / self.seconds
        if self.evaluate:
            scores, game = self.evaluate(500), self.job.settings["game"]
            full = game["width"] * game["height"] - game["start_length"]
            self.result |= {"mean_score": scores.mean(), "win_rate": (scores == full).mean()}
        print(json.dumps(self.result))
