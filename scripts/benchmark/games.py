"""The standard game for the alternatives: many boards at once in NumPy, and both views."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[Any]
Settings = dict[str, dict[str, Any]]
Policy = Callable[[Array], Array]

UP_LEFT_RIGHT_DOWN = np.array([0, 3, 1, 2])
REACH, FAR = 3, 9
INPUTS = 4 * 48
CHOICES = [4, 19, 19, 19, 19, 17, 16, 23]
WALL = 1


class Games:
    """Boards have a border of wall. A body cell holds 4 x the clock as the head entered it, plus the
    direction in which the head left."""

    def __init__(self, settings: Settings, count: int, seed: int = 0, is_training: bool = True) -> None:
        self.rules, self.rewards = settings["game"], settings["rewards"]
        self.width, self.height = width, height = self.rules["width"], self.rules["height"]
        self.area, self.stride = area, stride = width * height, width + 2 * REACH
        self.hunger_limit = settings["explore"]["hunger_limit"] * area * is_training or np.inf
        self.rng, self.rows = np.random.default_rng(seed), np.arange(count)
        self.empty = np.pad(np.zeros((height, width), np.int32), REACH, constant_values=WALL).ravel()
        self.start = (height // 2 + REACH) * stride + width // 2 + REACH
        self.steps = np.array([-stride, 1, stride, -1])

        ahead, right = np.delete(np.mgrid[REACH : -REACH - 1 : -1, -REACH : REACH + 1].reshape(2, -1), 24, 1)
        self.window = ahead * self.steps[:, None] + right * np.roll(self.steps, -1)[:, None]
        y, x = np.array(np.divmod(np.arange(self.empty.size), stride)) - REACH
        self.room = np.stack([y, width - 1 - x, height - 1 - y, x], 1)
        left, turns = np.divmod(np.arange(4 * area + 4), 4)
        dx, dy = np.array([[0, 1, 0, -1], [-1, 0, 1, 0]])[:, turns] * (left > 0)
        self.planes = np.stack([left + turns > 0, 2 * left / area, dx, dy], 1).astype(np.float32)
        self.free_choices = np.array([free if free < 16 else 11 + free.bit_length() for free in range(area)])

        self.cells = np.zeros((count, self.empty.size), np.int32)
        self.flat, self.origins = self.cells.ravel(), self.rows * self.empty.size
        self.head, self.tail, self.apple, self.heading = np.zeros((4, count), np.int64)
        self.length, self.moves, self.hunger = np.zeros((3, count), np.int32)
        self.reset(self.rows)

    def reset(self, rows: Array) -> None:
        self.cells[rows] = self.empty
        self.cells[rows[:, None], [self.start - 1, self.start]] = [4 + 1, 8 + 1]
        self.head[rows], self.tail[rows], self.heading[rows] = self.start, self.start - 1, 1
        self.length[rows], self.moves[rows], self.hunger[rows] = 2, 0, 0
        self.drop_apples(rows)

    def drop_apples(self, rows: Array) -> None:
        free = self.cells[rows] == 0
        self.apple[rows] = (self.rng.random(free.shape, np.float32) + free).argmax(1)

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        """Returns rewards, ends and scores. A game that ends starts again."""
        relative = self.rules["actions"] == "left-straight-right"
        self.heading = (self.heading + actions - 1) & 3 if relative else UP_LEFT_RIGHT_DOWN[actions]
        self.moves += 1
        self.flat[self.origins + self.head] = 4 * (self.moves + 1) + self.heading
        self.head += self.steps[self.heading]
        starved = (self.moves > max(100, self.area) * (self.length + 1)) | (self.hunger >= self.hunger_limit)
        dead = (self.flat[self.origins + self.head] != 0) | starved
        ate = (self.head == self.apple) & ~dead
        self.flat[self.origins + self.head] = 4 * (self.moves + 2) + self.heading
        last = self.flat[self.origins + self.tail]
        self.flat[self.origins + self.tail] = last * ate
        self.tail += self.steps[last & 3] * ~ate
        self.length += ate
        self.hunger = (self.hunger + 1) * ~ate
        won, scores = self.length == self.area, self.length - 2
        self.drop_apples(np.flatnonzero(ate & ~won))
        self.reset(np.flatnonzero(dead | won))
        alive = np.where(ate, self.rewards["apple"] + won * self.rewards["win"], self.rewards["step"])
        return np.where(dead, self.rewards["death"], alive).astype(np.float32), dead | won, scores

    def local(self) -> Array:
        """The local view: the planes of each cell, and then the rows that the lookups pick."""
        heading, turned = self.heading, (self.heading + 1) & 3
        cells = self.flat.take((self.origins + self.head)[:, None] + self.window[heading])
        since = 4 * (self.moves + 2 - self.length)[:, None]
        codes = np.where(
            cells > WALL, (cells - since) & ~3 | (cells - heading[:, None].astype(np.int32)) & 3, cells
        )
        ahead, right = self.room[self.head, heading], self.room[self.head, turned]
        choices = [(ahead & 1) * 2 + (right & 1)]
        for other in (self.apple, self.tail):
            offsets = [ahead - self.room[other, heading], right - self.room[other, turned]]
            choices += [offset.clip(-FAR, FAR) + FAR for offset in offsets]
        choices += [self.length * 16 // self.area, np.minimum(self.hunger * 8 // self.area, 15)]
        choices += [self.free_choices[self.area - self.length]]
        rows = np.stack(choices, 1) + np.cumsum([0, *CHOICES[:-1]])
        return np.concatenate([self.planes.take(codes, 0).reshape(-1, INPUTS), rows], 1, dtype=np.float32)

    def picture(self, row: int) -> Array:
        """Drawn with PyGame and shrunk with Pillow, as the original does."""
        size = (25 * self.width, 25 * self.height)
        surface = pygame.Surface(size)
        surface.fill("white")
        for cell in [*np.flatnonzero(self.cells[row] > WALL), self.apple[row]]:
            corner = (cell % self.stride - REACH) * 25, (cell // self.stride - REACH) * 25
            surface.fill("red" if cell == self.apple[row] else "blue", (*corner, 25, 25))
        image = Image.frombytes("RGB", size, pygame.image.tobytes(surface, "RGB"))
        return np.asarray(image.convert("L").resize((84, 84), Image.Resampling.BICUBIC))


class Observer:
    """Keeps each game's observation: its local view, or its stack of four pictures."""

    def __init__(self, games: Games, settings: Settings) -> None:
        self.games, self.is_picture = games, settings["view"]["kind"] == "grey"
        self.stacks = np.zeros((len(games.rows), 4, 84, 84), np.uint8)

    def observe(self) -> Array:
        if not self.is_picture:
            return self.games.local()
        newest = np.stack([self.games.picture(row) for row in range(len(self.stacks))])[:, None]
        shifted = np.concatenate([self.stacks[:, 1:], newest], 1)
        self.stacks = np.where((self.games.moves == 0)[:, None, None, None], newest, shifted)
        return self.stacks


def greedy_scores(settings: Settings, choose: Policy, count: int) -> Array:
    games, scores = Games(settings, count, seed=12345, is_training=False), np.full(count, -1)
    while (playing := scores < 0).any():
        actions = np.ones(count, np.int64)
        actions[playing] = choose(games.local()[playing])
        _, ended, latest = games.step(actions)
        scores = np.where(ended & playing, latest, scores)
    return scores
