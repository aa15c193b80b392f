"""`classic-ddqn` as one would write it by hand: one process, and one game."""

import copy
import itertools
import random
from collections import deque

import numpy as np
import torch
from torch import nn

from games import Array, compact, make_games
from shared import Convolutional, Job, Stopwatch


def main() -> None:
    job = Job.from_arguments()
    update, replay_settings = job.settings["update"], job.settings["replay"]
    online = nn.Sequential(Convolutional(job.bf16), nn.Linear(512, 4))
    target = copy.deepcopy(online)
    adam = torch.optim.Adam(online.parameters(), update["learning_rate"], fused=True)
    replay: deque[tuple[Array, ...]] = deque(maxlen=replay_settings["capacity"])
    games, stopwatch = make_games(job.settings, 1), Stopwatch(job)

    state = compact(games.reset(seed=job.seed)[0])
    for step in itertools.takewhile(stopwatch.keep_going, itertools.count(1)):
        if random.random() < max(0.1, 0.99999975**step):
            action = np.array([random.randrange(4)])
        else:
            with torch.no_grad():
                action = online(torch.from_numpy(state)).argmax(1).numpy()
        seen, reward, ended, *_ = games.step(action)
        next_state = compact(seen)
        replay.append((state, action, reward, ended, next_state))
        state = next_state

        if step >= replay_settings["warmup_steps"] and step % update["steps_per_update"] == 0:
            columns = zip(*random.sample(replay, update["batch_size"]), strict=True)
            states, actions, rewards, ends, nexts = (torch.from_numpy(np.concatenate(c)) for c in columns)
            with torch.no_grad():
                later = target(nexts).gather(1, online(nexts).argmax(1, keepdim=True))[:, 0]
            values = online(states).gather(1, actions[:, None])[:, 0]
            adam.zero_grad()
            loss = nn.functional.huber_loss(values, rewards + update["gamma"] * later * ~ends)
            torch.autograd.backward(loss)
            adam.step()
        if step % update["target_sync_steps"] == 0:
            target.load_state_dict(online.state_dict())
    stopwatch.report()


if __name__ == "__main__":
    main()
