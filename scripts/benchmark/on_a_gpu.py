"""Measures a GPU learner, in under ten minutes, and prints a table. It needs only Python and the binary."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from method import rate_after_warm_up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parents[2] / "target/release/snakepit")
    parser.add_argument("--device", default="cuda")
    parser.add_argument(
        "--share", type=float, default=1, help="of the usual times and games, for a rehearsal"
    )
    arguments = parser.parse_args()

    def snakepit(*options: str) -> str:
        return subprocess.check_output([arguments.binary, *options], text=True)

    print(snakepit("doctor", f"--device={arguments.device}"))
    print(
        "| Preset | Seconds | Steps/s | Fresh games | Mean score | Wins |\n|---|--:|--:|--:|--:|--:|",
        flush=True,
    )
    for preset, seconds, games in [("classic-ddqn", 30, 10), ("perfect", 300, 100_000), ("pixels", 120, 500)]:
        seconds, games = (max(1, round(amount * arguments.share)) for amount in (seconds, games))
        with tempfile.TemporaryDirectory() as folder:
            options = [
                f"--preset={preset}",
                f"--device={arguments.device}",
                f"--time={seconds}s",
                f"--run-dir={folder}",
            ]
            snakepit("train", *options, "--dashboard=off", f"--set=evaluation.final_games={games}")
            result: dict[str, Any] = json.loads(Path(folder, "summary.json").read_text())["result"]
            cells = f"{rate_after_warm_up(Path(folder)):,.0f} | {games:,} | {result['mean_score']:.1f}"
            print(f"| `{preset}` | {seconds} | {cells} | {result['win_rate']:.3%} |", flush=True)


if __name__ == "__main__":
    main()
