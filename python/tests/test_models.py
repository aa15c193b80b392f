import gymnasium as gym
import numpy as np
import onnx
import onnxruntime
import pytest
from snakepit import Model

from conftest import QUICK, ROOT, snakepit, transcripts

ID = "snakepit/Snake-v0"


def play(env, act):
    """Returns the score, and the count of moves."""
    (observation, _), moves, is_over = env.reset(), 0, False
    while not is_over:
        observation, _, is_over, _, info = env.step(act(observation))
        moves += 1
    return info["score"], moves


def plays_evals_games(path, env, act):
    env.reset(seed=9)
    return [play(env, act) for _ in range(3)] == [
        (game["score"], len(game["moves"])) for game in transcripts(path, 4, 9)[1:]
    ]


def exported(model, folder):
    snakepit("export", model, f"--out={folder}/policy.onnx")
    onnx.checker.check_model(folder / "policy.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "policy.onnx")
    return lambda observations: session.run(["q_values"], {"observations": observations})[0]


@pytest.mark.parametrize("path", [QUICK, ROOT / "fixtures/format-1", ROOT / "fixtures/format-2"])
def test_a_model_plays_the_games_of_eval(path):
    model = Model(path)
    assert plays_evals_games(path, gym.make(ID, **model.env_options), model.act)


def test_the_default_models_export_plays_the_default_game(tmp_path):
    q_values = exported(QUICK, tmp_path)
    assert plays_evals_games(QUICK, gym.make(ID), lambda observation: q_values(observation[None]).argmax())


def test_onnx_agrees_with_our_own_values(trained, tmp_path):
    model, q_values = Model(trained), exported(trained, tmp_path)
    games = gym.make_vec(ID, 70, **model.env_options)
    games.reset(seed=0)
    games.action_space.seed(0)
    observations = [games.step(games.action_space.sample())[0] for _ in range(8)][-1]
    ours = model.q_values(observations)
    assert ours.std(0).min() > 1e-5
    np.testing.assert_allclose(q_values(observations), ours, atol=1e-6 + ours.std(0).min() / 50)
    assert plays_evals_games(trained, gym.make(ID, **model.env_options), model.act)


def test_mistakes_are_named():
    with pytest.raises(FileNotFoundError, match="missing"):
        Model("missing")
    with pytest.raises(ValueError, match="not a snakepit-model"):
        Model(__file__)
    with pytest.raises(ValueError, match="env_options"):
        Model(QUICK).act(np.zeros(5))
