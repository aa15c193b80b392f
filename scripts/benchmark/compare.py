"""Runs snakepit and the alternatives one after another, on the same settings, and prints a table."""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
SNAKEPIT = HERE.parents[1] / "target/release/snakepit"
# Ray gets a network namespace of its own, with nothing in it but loopback.
LOOPBACK_ONLY = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
ALTERNATIVES = {
    "sb3-dqn": [sys.executable, str(HERE / "sb3.py"), "dqn"],
    "sb3-ppo": [sys.executable, str(HERE / "sb3.py"), "ppo"],
    "rllib-dqn": [*LOOPBACK_ONLY, sys.executable, str(HERE / "rllib.py")],
    "plain-pytorch": [sys.executable, str(HERE / "plain_pytorch.py")],
}
CONTESTS = {"quick": ["sb3-dqn", "sb3-ppo", "rllib-dqn"], "classic-ddqn": ["plain-pytorch", "sb3-dqn"]}
# Rates are taken after the warm-up, so a short one only saves time.
CHANGES = {"quick": [], "classic-ddqn": ["--set=replay.warmup_steps=1000", "--set=evaluation.final_games=1"]}
# The allocator thresholds that snakepit sets for itself.
MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(512 << 20)}

Result = dict[str, float]


def output(command: list[Any]) -> str:
    environment = os.environ | MALLOC | {"PYTHONPATH": str(HERE)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[:-1]} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def train(options: list[str], seconds: float) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        launched = time.time()
        output([SNAKEPIT, "train", *options, f"--time={seconds}s", f"--run-dir={folder}"])
        # The last checkpoint is written when training ends, before the final games.
        took = Path(folder, "checkpoint.safetensors").stat().st_mtime - launched
        summary = json.loads(Path(folder, "summary.json").read_text())
        rows = [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]
    first = next(row for row in rows if row["updates"] > 0)
    rate = (summary["steps"] - first["steps"]) / max(summary["seconds"] - first["seconds"], 1e-9)
    return {**summary["result"], "steps_per_second": rate, "wall_seconds": took}


def run_snakepit(preset: str, options: list[str], seconds: float) -> Result:
    result = train(options, seconds)
    if preset != "quick":
        return {"steps_per_second": result["steps_per_second"]}
    # The shortest budget whose model scores 26, timed from launch.
    tries = (train([*options, "--set=evaluation.final_games=200"], half / 2) for half in range(5, 40))
    reached = next(itertools.dropwhile(lambda attempt: attempt["mean_score"] < 26, tries), None)
    return result | ({"seconds_to_26": reached["wall_seconds"]} if reached else {})


def run_alternative(name: str, options: list[str], seconds: float, bf16: bool) -> Result:
    settings = tomllib.loads(output([SNAKEPIT, "config", *options]))
    threads = 1 if name == "rllib-dqn" else len(os.sched_getaffinity(0))
    job = {
        "settings": settings,
        "seconds": seconds,
        "launched": time.time(),
        "threads": threads,
        "bf16": bf16,
    }
    result: Result = json.loads(output([*ALTERNATIVES[name], json.dumps(job)]).splitlines()[-1])
    return result


def row(preset: str, name: str, result: Result, ours: Result) -> str:
    result = result | {"ratio": ours["steps_per_second"] / result["steps_per_second"]}
    forms = {"steps_per_second": "{:,.0f}", "ratio": "{:.1f}x", "seconds_to_26": "{:.1f} s"}
    forms |= {"mean_score": "{:.1f}", "win_rate": "{:.1%}"}
    cells = [form.format(result[key]) if key in result else "-" for key, form in forms.items()]
    return f"| `{preset}` | {name} | {' | '.join(cells)} |"


def main() -> None:
    has_bf16 = "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="training time for each row")
    parser.add_argument("--precision", choices=["bf16", "fp32"], default="bf16" if has_bf16 else "fp32")
    parser.add_argument("--presets", nargs="+", choices=CONTESTS, default=list(CONTESTS))
    parser.add_argument("--against", nargs="*", choices=ALTERNATIVES, default=list(ALTERNATIVES))
    arguments = parser.parse_args()

    print(
        "| Preset | System | Steps/s | snakepit is faster by | Launch to a mean of 26 | Mean score | Wins |"
    )
    print("|---|---|--:|--:|--:|--:|--:|", flush=True)
    for preset in arguments.presets:
        options = [f"--preset={preset}", f"--set=run.precision={arguments.precision}", "--set=run.device=cpu"]
        options += CHANGES[preset]
        ours = run_snakepit(preset, options, arguments.seconds)
        print(row(preset, "snakepit", ours, ours), flush=True)
        for name in (name for name in CONTESTS[preset] if name in arguments.against):
            theirs = run_alternative(name, options, arguments.seconds, arguments.precision == "bf16")
            print(row(preset, name, theirs, ours), flush=True)


if __name__ == "__main__":
    main()
