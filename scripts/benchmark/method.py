"""How every system is scored, snakepit included."""

from collections.abc import Callable, Iterable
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
