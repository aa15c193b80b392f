"""Measures what a run costs, and how its speed holds up away from the tuned case.

Usage: python3 scripts/checks/costs.py [traffic] [actor_rate] [limits] [replay] [checkpoints] [latency]
    [dashboard] [boards]
A shared machine's speed drifts, so each comparison alternates between its two sides.
"""

import asyncio
import json
import os
import re
import shutil
import statistics
import sys
import threading
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from unittest import mock

from harness import Pit, eventually, free_address, metrics, resident_mb, run, run_named, settings


class Link:
    """A TCP relay that delays each direction, and counts its bytes."""

    def __init__(self, target: str, round_trip: float) -> None:
        self.address, self.target, self.delay = free_address(), target, round_trip / 2
        self.bytes = {"up": 0, "down": 0}
        threading.Thread(target=asyncio.run, args=[self.serve()], daemon=True).start()

    async def serve(self) -> None:
        host, port = self.address.split(":")
        await (await asyncio.start_server(self.relay, host, port)).serve_forever()

    async def relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection(*self.target.split(":"))
        ways = self.carry(reader, far_writer, "up"), self.carry(far_reader, writer, "down")
        await asyncio.gather(*ways, return_exceptions=True)

    async def carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, way: str) -> None:
        def deliver(data: bytes) -> None:
            if not writer.is_closing():
                writer.write(data)

        while data := await reader.read(1 << 20):
            self.bytes[way] += len(data)
            asyncio.get_running_loop().call_later(self.delay, deliver, data)


def measure(pit: Pit, *options: str, round_trip: float | None = None, seconds: float = 5) -> dict[str, float]:
    """Runs a new learner and one actor, and measures them once updates have begun."""
    shutil.rmtree(pit.run, ignore_errors=True)
    learner = pit.learner("--time=1h", *options)
    learner.wait_for("listening")
    link = None if round_trip is None else Link(pit.address, round_trip)
    actor = pit.actor(address=link.address if link else None)
    eventually("updates", lambda: any(row["updates"] for row in metrics(pit.run)))
    time.sleep(seconds)
    rows, last = [row for row in metrics(pit.run) if row["updates"]], pit.status()
    result = {"rate": (rows[-1]["steps"] - rows[0]["steps"]) / (rows[-1]["seconds"] - rows[0]["seconds"])}
    result |= {"learner": resident_mb(learner.pid), "actor": resident_mb(actor.pid, "VmHWM")}
    if link:
        result |= {
            "up": link.bytes["up"] / last["actors"][0]["steps"],
            "down": link.bytes["down"] / last["seconds"],
        }
    for process in (actor, learner):
        process.kill()
        process.wait()
    return result


def compare(usual: Callable[[], dict[str, float]], other: Callable[[], dict[str, float]]) -> str:
    ratios = [other()["rate"] / usual()["rate"] for _ in range(3)]
    return f"{statistics.median(ratios):.0%} of the rate (from {min(ratios):.0%} to {max(ratios):.0%})"


def traffic(pit: Pit) -> str:
    """Bytes are counted on the socket, TLS and HTTP/2 included."""
    greedy = settings("replay.warmup_steps=3000", "explore.fall_steps=1")
    lines = []
    for preset, options in [("quick", []), ("perfect", []), ("pixels", greedy), ("classic-ddqn", greedy)]:
        cost = measure(pit, f"--preset={preset}", *options, round_trip=0, seconds=4)
        lines.append(
            f"\n  {preset}: {cost['up']:.1f} bytes a step up, {cost['down'] / 1e6:.1f} MB/s down; "
            f"actor {cost['actor']:.0f} MB at its peak, learner {cost['learner']:.0f} MB"
        )
    return "".join(lines)


def replay(pit: Pit) -> str:
    def with_capacity(capacity: int) -> dict[str, float]:
        changes = settings(f"replay.capacity={capacity}", f"replay.warmup_steps={capacity}")
        results[capacity] = measure(pit, *changes)
        return results[capacity]

    results: dict[int, dict[str, float]] = {}
    speed = compare(lambda: with_capacity(300_000), lambda: with_capacity(3_000_000))
    memory = [results[capacity]["learner"] for capacity in (300_000, 3_000_000)]
    return f"3,000,000 steps keep {speed}; the learner holds {memory[1]:.0f} MB, against {memory[0]:.0f} MB"


def checkpoints(pit: Pit) -> str:
    """With hardly any updates, so that the replay is soon full."""
    lines = []
    for preset in ("quick", "perfect"):
        shutil.rmtree(pit.run, ignore_errors=True)
        changes = settings("update.steps_per_update=1000000", "checkpoint.interval=2s")
        with mock.patch.dict(os.environ, RUST_LOG="info,snakepit_learner=debug"):
            learner, actor = pit.learner(f"--preset={preset}", "--time=1h", *changes), pit.actor()
        pit.status(lambda status: status["seconds"] > 15)
        stalls = [int(ms) for ms in re.findall(r"held up training for (\d+) ms", learner.log())[1:]]
        lines.append(f"{preset} {statistics.median(stalls):.0f} ms (at most {max(stalls)})")
        for process in (actor, learner):
            process.kill()
            process.wait()
    return f"a checkpoint holds up {', '.join(lines)}"


def latency(pit: Pit) -> str:
    return "a 50 ms round trip keeps " + compare(
        lambda: measure(pit, round_trip=0), lambda: measure(pit, round_trip=0.05)
    )


def actor_rate(pit: Pit) -> str:
    """During an endless warm-up the learner never holds the actor back."""
    lines = []
    for preset in ("quick", "perfect", "pixels"):
        shutil.rmtree(pit.run, ignore_errors=True)
        changes = settings("replay.warmup_steps=1e12", "explore.fall_steps=1")
        processes = [pit.learner(f"--preset={preset}", *changes), pit.actor()]
        lines.append(f"{preset} {pit.status(lambda status: status['seconds'] > 4)['steps_per_second']:,.0f}")
        for process in processes:
            process.kill()
            process.wait()
    return f"steps/s on one core: {', '.join(lines)}"


def limits(pit: Pit) -> str:
    """Steps for each second that a thread works, which is its rate when it never waits for actors."""
    lines = []
    rarely = settings("update.steps_per_update=1000000")
    for name, options in [("quick", []), ("quick with hardly any updates", rarely)]:
        shutil.rmtree(pit.run, ignore_errors=True)
        learner, actor = pit.learner("--time=1h", *settings("evaluation.interval=1h"), *options), pit.actor()
        steps = pit.status(lambda status: status["seconds"] > 8)["steps"]
        threads = Path(f"/proc/{learner.pid}/task").glob("*/schedstat")
        # The network's thread starts before the trainer's, and the others do next to nothing.
        busy = [(int(path.parent.name), int(path.read_text().split()[0]) / 1e9) for path in threads]
        intake, trainer = (seconds for _, seconds in sorted(sorted(busy, key=lambda it: it[1])[-2:]))
        lines.append(
            f"\n  {name}: trainer {steps / trainer:,.0f} steps/s, intake {steps / intake:,.0f} a thread"
        )
        for process in (actor, learner):
            process.kill()
            process.wait()
    return "".join(lines)


def dashboard(pit: Pit) -> str:
    """Too small a cost to see in the rate, so this times the requests that an open page makes."""
    learner = pit.learner()
    url, _ = learner.wait_for(r"dashboard at (\S+)"), pit.actor()
    pit.status(lambda status: status["seconds"] > 8)
    pit.processes[-1].kill()
    time.sleep(2)

    def busy() -> float:
        with open(f"/proc/{learner.pid}/stat") as stat:
            return sum(map(int, stat.read().split()[13:15])) / 100

    before = busy()
    for second in range(15):
        for path in ["status", "moves", "moves"] + ["curves", "lost"] * (second % 3 == 0):
            urllib.request.urlopen(f"{url}/api/{path}").read()
        time.sleep(1)
    return f"an open page takes {(busy() - before) / 15:.1%} of one core"


def boards(pit: Pit) -> str:
    lines = []
    for width, height, seconds in [(6, 6, 20), (8, 12, 40), (14, 14, 120)]:
        folder, board = pit.folder / str(width), settings(f"game.width={width}", f"game.height={height}")
        run("train", f"--run-dir={folder}", f"--time={seconds}s", *board)
        summary = json.loads((folder / "summary.json").read_text())
        lines.append(
            f"\n  {width}x{height}, {seconds} s: {summary['steps_per_second']:,.0f} steps/s, mean "
            f"{summary['result']['mean_score']:.1f} of {width * height - 2}, {summary['result']['win_rate']:.1%} wins"
        )
    return "".join(lines)


if __name__ == "__main__":
    run_named([traffic, actor_rate, limits, replay, checkpoints, latency, dashboard, boards], sys.argv[1:])
