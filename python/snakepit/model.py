"""Plays the models that snakepit trains."""

import json
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from snakepit._native import Policy


class Model:
    """Opens a model file, a checkpoint, or a run folder for its best model.

    Attributes:
        env_options: What `gymnasium.make` needs for the game and view that it was trained on.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self._policy = Policy(path)
        self._shape, self.action_names = tuple(self._policy.shape), self._policy.actions
        design = json.loads(self._policy.design)
        self.env_options: dict[str, Any] = design["game"] | {
            "view": design["view"]["kind"],
            "stack": design["view"]["stack"],
        }

    def q_values(self, observations: ArrayLike) -> NDArray[np.float32]:
        """Each action's value, for one observation or a batch of them."""
        given = np.ascontiguousarray(observations, np.float32)
        batch, each = given.shape[: -len(self._shape)], given.shape[-len(self._shape) :]
        if each != self._shape:
            raise ValueError(
                f"this model sees {self._shape}, not {given.shape}; make the game with its env_options"
            )
        return self._policy.values(given.ravel()).reshape(*batch, len(self.action_names))

    def act(self, observations: ArrayLike) -> Any:
        """The best action for one observation, or an array of them for a batch."""
        return self.q_values(observations).argmax(-1)
