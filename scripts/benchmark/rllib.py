"""RLlib's DQN with one env runner, on a vectorised game and layers of snakepit's size."""

import os

# Keeps Ray on loopback, and its usage reports off.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

import ray
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig

from games import make_games
from shared import Job, Stopwatch

GAMES = 128
# With much longer returns it never finishes a batch from a beginner's short games.
TUNED = {"death": -4, "n_step": 16, "capacity": 40_000}


def main() -> None:
    job = Job.from_arguments()
    settings = job.settings
    own = job.tune(TUNED)
    update, network, replay = settings["update"], settings["network"], settings["replay"]
    ray.init(include_dashboard=False, log_to_driver=False, num_cpus=2)
    ray.tune.register_env("snake", lambda context: make_games(settings, GAMES, autoreset_mode="NextStep"))
    layers = [network["width"]] * (network["depth"] - 1)
    algorithm = (
        DQNConfig()
        .environment("snake", disable_env_checking=True)
        .env_runners(
            num_env_runners=1,
            num_envs_per_env_runner=GAMES,
            gym_env_vectorize_mode="vector_entry_point",
            rollout_fragment_length=own["n_step"],
        )
        .rl_module(
            model_config=DefaultModelConfig(
                fcnet_hiddens=layers, fcnet_activation="relu", head_fcnet_hiddens=layers[:1]
            )
        )
        .training(
            lr=update["learning_rate"],
            gamma=update["gamma"],
            n_step=own["n_step"],
            dueling=False,
            # RLlib counts its idle local runner too, so half the ratio gives the ratio.
            training_intensity=update["batch_size"] / update["steps_per_update"] / 2,
            train_batch_size_per_learner=update["batch_size"],
            target_network_update_freq=update["target_sync_steps"],
            num_steps_sampled_before_learning_starts=replay["warmup_steps"],
            epsilon=[[0, 1.0], [settings["explore"]["fall_steps"], 0.01]],
            # Its uniform buffer never finishes a batch of 16-step returns from short games.
            replay_buffer_config={
                "type": "PrioritizedEpisodeReplayBuffer",
                "capacity": own["capacity"],
                "alpha": replay["priority_exponent"],
                "beta": replay["priority_correction"],
            },
        )
        .reporting(min_time_s_per_iteration=1)
        .build_algo()
    )
    stopwatch = Stopwatch(
        job,
        algorithm.get_module(),
        lambda module, seen: module.compute_q_values({"obs": seen})["qf_preds"],
    )
    while stopwatch.keep_going(int(algorithm.train()["num_env_steps_sampled_lifetime"])):
        pass
    stopwatch.report()
    ray.shutdown()


if __name__ == "__main__":
    main()
