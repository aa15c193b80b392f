"""Snake as a Gymnasium environment, and a player for snakepit's models."""

import gymnasium

from snakepit.envs import SnakeEnv, SnakeVectorEnv
from snakepit.model import Model

__all__ = ["Model", "SnakeEnv", "SnakeVectorEnv"]

gymnasium.register("snakepit/Snake-v0", "snakepit:SnakeEnv", vector_entry_point="snakepit:SnakeVectorEnv")
