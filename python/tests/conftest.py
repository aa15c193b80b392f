import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
QUICK = ROOT / "models/quick.safetensors"

# Every view and every kind of layer.
DESIGNS = {
    "local": ["view.stack=2"],
    "head-centred": ["view.kind=head-centred", "network.dueling=false", "game.width=5"],
    "wrapped": ["view.kind=wrapped", "view.stack=3", "network.layer_norm=false"],
    "grey": [
        "view.kind=grey",
        "view.stack=4",
        "network.convolutions=nature",
        "game.actions=up-left-right-down",
    ],
    "centred-grey": ["view.kind=centred-grey", "view.stack=2", "game.height=7"],
    "binary": ["view.kind=binary", "view.stack=2", "network.convolutions=pooled", "game.width=12"],
}


def snakepit(*arguments):
    return subprocess.check_output([ROOT / "target/release/snakepit", *arguments], text=True)


def transcripts(model, games, seed=0):
    printed = snakepit(
        "eval", model, f"--games={games}", f"--seed={seed}", "--json", "--transcripts=/dev/stdout"
    )
    return [json.loads(line) for line in printed.splitlines()[:games]]


@pytest.fixture(scope="session", params=DESIGNS)
def trained(request, tmp_path_factory):
    """A few updates move every parameter from where it starts."""
    folder = tmp_path_factory.mktemp("runs") / request.param
    small = ["replay.warmup_steps=200", "actors.games=8", "update.batch_size=8", "update.steps_per_update=16"]
    changes = [*DESIGNS[request.param], *small, "evaluation.final_games=1", "game.patience=10"]
    options = [f"--run-dir={folder}", "--dashboard=off", "--steps=400", "--deterministic"]
    snakepit("train", *options, *(f"--set={change}" for change in changes))
    return folder
