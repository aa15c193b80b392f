"""Runs snakepit and the alternatives one after another, on the same game, and prints a table."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import Any

from method import FINAL_GAMES, SNAPSHOT_SECONDS, Result, rate_after_warm_up, time_to_goal

HERE = Path(__file__).parent
SNAKEPIT = HERE.parents[1] / "target/release/snakepit"
# PufferLib pins another version of PyTorch, so it has an environment of its own.
PUFFERLIB_PYTHON = Path(sys.prefix).with_name("python-pufferlib") / "bin/python"
# Ray gets a network namespace of its own, with nothing in it but loopback.
LOOPBACK_ONLY = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
ALTERNATIVES: dict[str, list[Any]] = {
    "pufferlib-ppo": [PUFFERLIB_PYTHON, HERE / "puffer.py"],
    "sb3-dqn": [sys.executable, HERE / "sb3.py", "dqn"],
    "sb3-ppo": [sys.executable, HERE / "sb3.py", "ppo"],
    "rllib-dqn": [*LOOPBACK_ONLY, sys.executable, HERE / "rllib.py"],
    "plain-pytorch": [sys.executable, HERE / "plain_pytorch.py"],
}
CONTESTS = {
    "quick": ["pufferlib-ppo", "sb3-ppo", "sb3-dqn", "rllib-dqn"],
    "classic-ddqn": ["plain-pytorch", "sb3-dqn"],
}
# Without these, PyTorch hands its buffers back to the kernel after every batch.
MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(512 << 20)}


def output(command: list[Any], environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[:-1]} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def run_snakepit(binary: Path, options: list[str], seconds: float, is_scored: bool) -> Result:
    """Its snapshots are the versions of its best model, each from the moment when it is on disk."""
    with tempfile.TemporaryDirectory() as name:
        folder, snapshots = Path(name), list[tuple[float, bytes]]()
        options = [*options, f"--time={seconds}s", f"--run-dir={folder}", "--set=evaluation.final_games=1"]
        if is_scored:
            options += [
                f"--set=evaluation.interval={SNAPSHOT_SECONDS}s",
                f"--set=evaluation.final_games={FINAL_GAMES}",
            ]
        launched, best = time.time(), folder / "best.safetensors"
        with subprocess.Popen(
            [binary, "train", *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as train:
            while train.poll() is None:
                time.sleep(0.05)
                if best.exists() and is_scored:
                    model = best.read_bytes()
                    snapshots += [(time.time() - launched, model)] * (
                        not snapshots or snapshots[-1][1] != model
                    )
        summary = json.loads((folder / "summary.json").read_text())
        result = {"steps_per_second": rate_after_warm_up(folder)}

        def mean_score(model: bytes, games: int) -> float:
            best.write_bytes(model)
            return json.loads(output([binary, "eval", best, f"--games={games}", "--json"]))["mean_score"]

        return result | summary["result"] | time_to_goal(snapshots, mean_score) if is_scored else result


def run_alternative(name: str, options: list[str], seconds: float, tune: list[str]) -> Result:
    job = {
        "settings": tomllib.loads(output([SNAKEPIT, "config", *options])),
        "seconds": seconds,
        "threads": 1 if name == "rllib-dqn" else len(os.sched_getaffinity(0)),
        "bf16": "avx512_bf16" in Path("/proc/cpuinfo").read_text(),
        "changes": {key: json.loads(value) for key, value in (pair.split("=") for pair in tune)},
        "launched": time.time(),
    }
    environment = os.environ | MALLOC | {"PYTHONPATH": str(HERE), "PYTHONDONTWRITEBYTECODE": ""}
    result: Result = json.loads(output([*ALTERNATIVES[name], json.dumps(job)], environment).splitlines()[-1])
    return result


def row(preset: str, name: str, result: Result, ours: Result | None) -> str:
    result = result | ({"ratio": ours["steps_per_second"] / result["steps_per_second"]} if ours else {})
    forms = {"steps_per_second": "{:,.0f}", "ratio": "{:.1f}x", "seconds_to_26": "{:.1f} s"}
    forms |= {"mean_score": "{:.1f}", "win_rate": "{:.2%}"}
    cells = [form.format(result[key]) if key in result else "-" for key, form in forms.items()]
    return f"| `{preset}` | {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="training time for each row")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--presets", nargs="+", choices=CONTESTS, default=list(CONTESTS))
    parser.add_argument("--against", nargs="*", choices=ALTERNATIVES, default=list(ALTERNATIVES))
    parser.add_argument("--release", type=Path, help="another snakepit binary, for a row of its own")
    parser.add_argument(
        "--tune",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="changes the alternatives' TUNED settings, and leaves snakepit out",
    )
    arguments = parser.parse_args()

    print(
        "| Preset | System | Steps/s | snakepit is faster by | Launch to a mean of 26 | Mean score | Wins |"
    )
    print("|---|---|--:|--:|--:|--:|--:|", flush=True)
    for preset in arguments.presets:
        options = [f"--preset={preset}", f"--set=run.seed={arguments.seed}", "--set=run.device=cpu"]
        ours = None
        for binary in [] if arguments.tune else filter(None, [SNAKEPIT, arguments.release]):
            result = run_snakepit(binary, options, arguments.seconds, preset == "quick")
            print(row(preset, output([binary, "--version"]).strip(), result, ours), flush=True)
            ours = ours or result
        for name in (name for name in CONTESTS[preset] if name in arguments.against):
            if preset == "quick" and not arguments.tune:
                # A first launch compiles Python's byte code and fills the disk cache.
                run_alternative(name, options, 0.1, [])
            theirs = run_alternative(name, options, arguments.seconds, arguments.tune)
            print(row(preset, name, theirs, ours), flush=True)


if __name__ == "__main__":
    main()
