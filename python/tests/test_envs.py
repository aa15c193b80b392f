import gymnasium as gym
import numpy as np
import pytest
import snakepit
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from conftest import DESIGNS

ID = "snakepit/Snake-v0"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("view", DESIGNS)
def test_every_view_passes_gymnasiums_check_and_stays_in_its_space(view):
    env = gym.make(ID, view=view, stack=2, width=5, render_mode="rgb_array").unwrapped
    check_env(env)
    games = gym.make_vec(ID, 8, view=view, width=4, height=4)
    games.reset(seed=0)
    games.action_space.seed(0)
    assert all(games.step(games.action_space.sample())[0] in games.observation_space for _ in range(100))


def test_a_game_renders_and_pays_its_rewards():
    env = gym.make(
        ID, width=4, height=4, render_mode="ansi", rewards={"death": -7, "step": -0.5, "apple": -0.5}
    )
    env.reset(seed=1)
    assert env.render().splitlines()[2].replace("*", ".") == ". > @ ."
    assert [env.step(1)[1:4] for _ in range(2)] == [(-0.5, False, False), (-7, True, False)]
    picture = gym.make(ID, width=20, render_mode="rgb_array")
    picture.reset()
    assert picture.render().shape == (176, 336, 3)


def test_the_hunger_limit_ends_a_circling_game():
    def moves(**options):
        env = gym.make(ID, **options)
        env.reset(seed=0)
        return next(move for move in range(1, 999) if env.step(0)[2])

    assert (moves(hunger_limit=1), moves()) == (101, 301)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_vector_environment_does_what_gymnasiums_own_does(mode):
    ours = gym.make_vec(ID, 1, autoreset_mode=mode, width=4, height=4)
    twin = gym.vector.SyncVectorEnv([lambda: snakepit.SnakeEnv(width=4, height=4)], autoreset_mode=mode)
    np.testing.assert_equal(ours.reset(seed=5), twin.reset(seed=5))
    for actions in np.random.default_rng(0).integers(3, size=(500, 1)):
        stepped = [games.step(actions) for games in (ours, twin)]
        finals = [list(info.pop("final_obs", [])) for *_, info in stepped]
        np.testing.assert_equal(*stepped)
        np.testing.assert_equal(*finals)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"width": 99}, "from 4 to 32"),
        ({"widht": 5}, "did you mean game.width"),
        ({"view": "x"}, "local"),
        ({"num_envs": 0}, "num_envs"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        snakepit.SnakeVectorEnv(**options)


@pytest.mark.parametrize("actions", [[0, 3], [-1, 0], [0]])
def test_a_bad_action_is_refused(actions):
    games = snakepit.SnakeVectorEnv(2)
    games.reset()
    with pytest.raises(ValueError, match="from 0 to 2 for each of 2"):
        games.step(actions)


def test_stable_baselines_learns_to_eat():
    agent = PPO(
        "MlpPolicy",
        make_vec_env(ID, 16, seed=0),
        3e-3,
        n_steps=64,
        batch_size=256,
        n_epochs=4,
        gamma=0.95,
        seed=0,
    )
    agent.learn(50_000)
    # Random play averages -0.8.
    assert evaluate_policy(agent, make_vec_env(ID, 10, seed=1), 50)[0] > 5
