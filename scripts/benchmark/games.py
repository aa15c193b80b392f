"""The standard game for the alternatives: many boards at once in NumPy, and both views."""

from collections.abc import Callable

import numpy as np
import pygame
from PIL import Image

from shared import Array, Settings

STEPS = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])
UP_LEFT_RIGHT_DOWN = np.array([0, 3, 1, 2])


class Games:
    """A board's row holds each cell's moves until free, and then a wall."""

    def __init__(self, settings: Settings, count: int, seed: int = 0) -> None:
        self.rules, self.rewards = settings["game"], settings["rewards"]
        self.width, height = self.rules["width"], self.rules["height"]
        self.area = area = self.width * height
        self.apple_code, self.wall_code = area + 1, area + 2
        self.rng, self.rows = np.random.default_rng(seed), np.arange(count)
        self.start = height // 2 * self.width + self.width // 2

        # The cell at each place of the wrapped window, for each head and heading.
        self.side = side = (max(self.width, height) + 1) | 1
        head, heading, row, column = np.indices((area, 4, side, side))
        offset = (side // 2 - row)[..., None] * STEPS[heading]
        offset += (column - side // 2)[..., None] * STEPS[(heading + 1) % 4]
        x, y = (head % self.width + offset[..., 0]) % side, (head // self.width + offset[..., 1]) % side
        window = np.where((x < self.width) & (y < height), y * self.width + x, area)
        self.ahead = window[:, :, side // 2 - 1, side // 2]
        self.window = window.reshape(area, 4, -1)

        code = np.arange(area + 3)
        body = (code > 0) & (code <= area)
        planes = [body | (code == self.wall_code), body * code * 2 / area]
        planes += [body * np.exp(-(code - 1) / 6), (code == self.apple_code) * 2]
        self.planes = np.stack(planes, 1).astype(np.float32)

        self.cells = np.zeros((count, area + 1), np.int16)
        self.head, self.heading, self.length, self.moves = np.zeros((4, count), np.int64)
        self.reset(self.rows)

    def reset(self, rows: Array) -> None:
        self.cells[rows] = 0
        self.cells[rows[:, None], [self.start, self.start - 1, self.area]] = [2, 1, self.wall_code]
        self.head[rows], self.heading[rows], self.length[rows], self.moves[rows] = self.start, 1, 2, 0
        self.drop_apples(rows)

    def drop_apples(self, rows: Array) -> None:
        free = self.cells[rows] == 0
        self.cells[rows, (self.rng.random(free.shape) * free).argmax(1)] = self.apple_code

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        """Returns rewards, ends and scores. A game that ends starts again."""
        relative = self.rules["actions"] == "left-straight-right"
        self.heading = (self.heading + actions - 1) % 4 if relative else UP_LEFT_RIGHT_DOWN[actions]
        self.head = self.ahead[self.head, self.heading]
        hit = self.cells[self.rows, self.head]
        self.moves += 1
        starved = self.moves > self.rules["patience"] * (self.length + 1)
        dead = ((hit != 0) & (hit != self.apple_code)) | starved
        ate = (hit == self.apple_code) & ~dead
        self.cells -= (self.cells > 0) & (self.cells <= self.area) & ~ate[:, None]
        self.length += ate
        self.cells[self.rows, self.head] = self.length
        won, scores = self.length == self.area, self.length - 2
        self.drop_apples(np.flatnonzero(ate & ~won))
        self.reset(np.flatnonzero(dead | won))
        alive = np.where(ate, self.rewards["apple"] + won * self.rewards["win"], self.rewards["step"])
        return np.where(dead, self.rewards["death"], alive).astype(np.float32), dead | won, scores

    def windows(self) -> Array:
        cells = self.window[self.head, self.heading] + self.rows[:, None] * (self.area + 1)
        return self.planes.take(self.cells.take(cells), axis=0).reshape(len(self.rows), -1)

    def picture(self, row: int) -> Array:
        """Drawn with PyGame and shrunk with Pillow, as the original does."""
        size = (25 * self.width, 25 * self.area // self.width)
        surface = pygame.Surface(size)
        surface.fill("white")
        for cell in np.flatnonzero(self.cells[row, : self.area]):
            colour = "red" if self.cells[row, cell] == self.apple_code else "blue"
            surface.fill(colour, (cell % self.width * 25, cell // self.width * 25, 25, 25))
        image = Image.frombytes("RGB", size, pygame.image.tobytes(surface, "RGB"))
        return np.asarray(image.convert("L").resize((84, 84), Image.Resampling.BICUBIC))


class Observer:
    """Keeps each game's observation: its window, or its stack of four pictures."""

    def __init__(self, games: Games, settings: Settings) -> None:
        self.games, self.is_picture = games, settings["view"]["kind"] == "grey"
        self.stacks = np.zeros((len(games.rows), 4, 84, 84), np.uint8)

    def observe(self) -> Array:
        if not self.is_picture:
            return self.games.windows()
        newest = np.stack([self.games.picture(row) for row in range(len(self.stacks))])[:, None]
        shifted = np.concatenate([self.stacks[:, 1:], newest], 1)
        self.stacks = np.where((self.games.moves == 0)[:, None, None, None], newest, shifted)
        return self.stacks


def greedy_scores(settings: Settings, choose: Callable[[Array], Array], count: int) -> Array:
    games, scores = Games(settings, count, seed=12345), np.full(count, -1)
    while (playing := scores < 0).any():
        actions = np.ones(count, np.int64)
        actions[playing] = choose(games.windows()[playing])
        _, ended, latest = games.step(actions)
        scores = np.where(ended & playing, latest, scores)
    return scores
