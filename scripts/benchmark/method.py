"""How every system is scored, snakepit included."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
Result = dict[str, float]

# Snapshots are this far apart, or a thirtieth of the time since launch if that is longer.
SNAPSHOT_SECONDS = 0.1
GOAL, GOAL_GAMES, FINAL_GAMES = 26, 200, 2000


def time_to_goal(snapshots: Iterable[tuple[float, T]], mean_score: Callable[[T, int], float]) -> Result:
    """Each snapshot has its seconds since launch. They are scored once training is over."""
    reached = (seconds for seconds, weights in snapshots if mean_score(weights, GOAL_GAMES) >= GOAL)
    return {} if (seconds := next(reached, None)) is None else {"seconds_to_26": seconds}


def rate_after_warm_up(run: Path) -> float:
    """A finished snakepit run's steps a second, from its first row that has an update."""
    rows = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    first, last = next(row for row in rows if row["updates"] > 0), rows[-1]
    return (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])
