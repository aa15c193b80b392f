"""Plays the standard game with an exported policy.

    snakepit export runs/quick --out policy.pt
    python examples/play.py policy.pt

It is written for the rules of `quick` and `perfect`: three actions, and a stack of one frame.
"""

import random
import sys
from collections.abc import Callable

import torch

Cell = tuple[int, int]
STEPS = [(0, -1), (1, 0), (0, 1), (-1, 0)]  # up, right, down, left


def frame(width: int, height: int, snake: list[Cell], apple: Cell, heading: int, hunger: int) -> torch.Tensor:
    """Each cell's moves until the snake leaves it; then head, apple, heading, length and hunger."""
    cells = [0] * (width * height)
    for moves_left, (x, y) in enumerate(reversed(snake), start=1):
        cells[y * width + x] = moves_left
    fields = [y * width + x for x, y in (snake[0], apple)] + [heading, len(snake), hunger]
    return torch.tensor([[cells + fields]], dtype=torch.int16)


def play(
    policy: Callable[[torch.Tensor], torch.Tensor],
    width: int = 10,
    height: int = 10,
    next_apple: Callable[[list[Cell]], Cell] = random.choice,
) -> tuple[int, str]:
    """Returns the score and the moves. `next_apple` picks from the free cells."""
    board = [(x, y) for y in range(height) for x in range(width)]
    snake, heading, moves = [(width // 2, height // 2), (width // 2 - 1, height // 2)], 1, ""
    while free := [cell for cell in board if cell not in snake]:
        apple, fed = next_apple(free), len(moves)
        while snake[0] != apple:
            action = int(policy(frame(width, height, snake, apple, heading, len(moves) - fed)).argmax())
            heading = (heading + action - 1) % 4  # left, straight, right
            moves += "URDL"[heading]
            head = (snake[0][0] + STEPS[heading][0], snake[0][1] + STEPS[heading][1])
            if head not in board or head in snake or len(moves) > 100 * (len(snake) + 1):
                return len(snake) - 2, moves
            snake = [head, *snake] if head == apple else [head, *snake[:-1]]
    return len(snake) - 2, moves


if __name__ == "__main__":
    score, moves = play(torch.jit.load(sys.argv[1]))
    print(f"score {score} in {len(moves)} moves")
