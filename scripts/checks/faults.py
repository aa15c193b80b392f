"""The faults that are too slow for the tests, with real processes over mutual TLS on loopback.

Usage: python3 scripts/checks/faults.py [kills] [signals] [silence] [full_disk] [plain_mount] [slurm] [crowd] [soak]
"""

import contextlib
import itertools
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

from harness import ROOT, SNAKEPIT, Pit, eventually, metrics, resident_mb, run, run_named, settings

LONG = ["--time=1h", "--dashboard=off"]


def is_whole(file: bytes) -> bool:
    """Whether a safetensors file is as long as its header says."""
    end = 8 + int.from_bytes(file[:8], "little")
    if len(file) <= end:
        return False
    tensors = json.loads(file[8:end]).values()
    return len(file) == end + max(tensor.get("data_offsets", [0])[-1] for tensor in tensors)


def kills(pit: Pit) -> str:
    """Every other kill is aimed at the moment when a checkpoint is being saved."""
    actors, partial = [pit.actor(), pit.actor()], pit.run / "checkpoint.safetensors.partial"
    options = [*LONG, *settings("checkpoint.interval=300ms")]
    resumed, mid_write, half_written = [0], 0, 0
    for turn in range(51):
        partial.unlink(missing_ok=True)
        learner = pit.learner(*options)
        if turn:
            resumed.append(int(learner.wait_for(r"resuming .* at step (\d+)")))
        if turn % 5 != 4:
            learner.wait_for("joined")
        time.sleep(random.random())
        deadline = time.monotonic() + 2
        while turn % 2 and not partial.exists() and time.monotonic() < deadline:
            time.sleep(0.0005)
        assert learner.poll() is None and "damaged" not in learner.log(), learner.log()
        if turn < 50:
            learner.kill()
            learner.wait()
            mid_write += partial.exists()
            half_written += partial.exists() and not is_whole(partial.read_bytes())
    pit.status(lambda status: len(status["actors"]) == 2)
    assert resumed == sorted(resumed) and resumed[-1] > 0 and mid_write > 0
    assert all(actor.poll() is None for actor in actors)
    assert all(a["steps"] < b["steps"] for a, b in itertools.pairwise(metrics(pit.run)))
    eventually("a model", (pit.run / "best.safetensors").exists)
    run("eval", pit.run, "--games=10")
    return f"50 kills, {mid_write} during a save, {half_written} of those half written; every restart resumed, the last at step {resumed[-1]}"


def signals(pit: Pit) -> str:
    pit.actor()
    times, scores = [], []
    for stop in (signal.SIGINT, signal.SIGTERM):
        learner = pit.learner(*LONG)
        scores.append(pit.status(lambda status: status["eval_mean_score"] is not None)["eval_mean_score"])
        time.sleep(15)
        before = pit.status()
        scores.append(before["eval_mean_score"])
        learner.send_signal(stop)
        sent = time.monotonic()
        assert learner.wait(5) == 0
        times.append(time.monotonic() - sent)
    assert int(pit.learner(*LONG).wait_for(r"at step (\d+)")) >= before["steps"]
    assert scores[2] > 0.8 * scores[1]
    return f"exit in {max(times):.2f} s at most; a greedy mean of {scores[1]:.1f} before a stop, {scores[2]:.1f} after"


def silence(pit: Pit) -> str:
    learner, actor = pit.learner(*LONG), pit.actor()
    times = []
    for frozen, other, words in [(actor, learner, ") left: "), (learner, actor, "waiting for the learner")]:
        pit.status(lambda status: status["actors"] and status["steps_per_second"] > 0)
        seen = other.log().count(words)
        frozen.send_signal(signal.SIGSTOP)
        started = time.monotonic()
        while other.log().count(words) == seen:
            assert time.monotonic() - started < 30
            time.sleep(0.1)
        times.append(time.monotonic() - started)
        frozen.send_signal(signal.SIGCONT)
    steps = pit.status()["steps"]
    pit.status(lambda status: status["steps"] > steps + 50_000)
    return f"a frozen actor is noticed in {times[0]:.0f} s, and a frozen learner in {times[1]:.0f} s"


def full_disk(pit: Pit) -> str:
    """Mounts a small tmpfs, so it needs root."""
    pit.run.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", pit.run], check=True)
    try:
        options, filler = [*LONG, *settings("checkpoint.interval=1s")], pit.run / "filler"
        learner, _ = pit.learner(*options), pit.actor()
        for name in ("best", "checkpoint.previous"):
            eventually(name, (pit.run / f"{name}.safetensors").exists)
        while "No space left" not in learner.log():
            subprocess.run(f"cat /dev/zero >>{filler}", shell=True, stderr=subprocess.DEVNULL, check=False)
        steps = pit.status()["steps"]
        pit.status(lambda status: status["steps"] > steps + 100_000)
        subprocess.run(f"cat /dev/zero >>{filler}", shell=True, stderr=subprocess.DEVNULL, check=False)
        learner.terminate()
        assert learner.wait(5) == 1
        run("eval", pit.run, "--games=10")
        filler.unlink()
        step = int(pit.learner(*options).wait_for(r"resuming .* at step (\d+)"))
        assert step > 0
        return f"training went on; the model opens, and the run resumes at step {step}"
    finally:
        subprocess.run(["umount", "--lazy", pit.run], check=True)


def plain_mount(pit: Pit) -> str:
    """Preloads a library that makes locks and folder syncs fail, as some NFS and Lustre mounts do."""
    library = pit.folder / "mount.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("plain-mount.c")], check=True
    )
    for steps in (30_000, 60_000):
        command = [str(SNAKEPIT), "train", f"--run-dir={pit.run}", f"--steps={steps}", "--dashboard=off"]
        log = subprocess.check_output(
            command, env={"LD_PRELOAD": str(library)}, stderr=subprocess.STDOUT, text=True
        )
    assert "cannot lock" in log and "resuming" in log and "fresh games" in log, log
    return "a run finishes and resumes there"


def slurm(pit: Pit) -> str:
    """Runs the batch script with stand-ins for Slurm's own commands."""
    for name, body in [
        ("srun", 'shift 2; exec "$@"'),
        ("scontrol", 'echo "asked to $*"'),
        ("hostname", "echo localhost"),
    ]:
        (pit.folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (pit.folder / name).chmod(0o755)
    environment = {
        "PATH": f"{pit.folder}:{SNAKEPIT.parent}:/usr/bin:/bin",
        "SLURM_JOB_ID": "7",
        "SLURM_NTASKS": "2",
    }
    log = pit.folder / "slurm.out"
    for is_preempted in (True, False):
        with log.open("w") as file:
            command = ["bash", str(ROOT / "deploy/slurm/train.sbatch"), "--time=4s", "--dashboard=off"]
            job = subprocess.Popen(
                command, cwd=pit.folder, env=environment, stdout=file, stderr=file, process_group=0
            )
        eventually("an actor", lambda: ") joined" in log.read_text())
        if is_preempted:
            job.send_signal(signal.SIGUSR1)
        assert job.wait(60) == 0
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
        assert ("asked to requeue 7" in log.read_text()) == is_preempted, log.read_text()
    assert "resuming" in log.read_text() and "fresh games" in log.read_text()
    return "a pre-empted job saves and asks to be queued again, and then finishes"


def crowd(pit: Pit) -> str:
    """Needs about 16 GB of memory, or 2 GB with the lite flavour."""
    # The allocator keeps the buffers of the first few checkpoints, so those come before the samples.
    changes = settings("network.width=32", "actors.weights_mb_per_second=0.05", "checkpoint.interval=1s")
    learner = pit.learner(*LONG, *changes)
    pit.actor("--count=200")
    pit.status(lambda status: sum(actor["steps"] > 0 for actor in status["actors"]) == 200, 300)
    memory = []
    for _ in range(2):
        time.sleep(20)
        memory.append(resident_mb(learner.pid))
    status = pit.status()
    assert len(status["actors"]) == 200 and sum(actor["games"] for actor in status["actors"]) == 512
    assert memory[1] < 1.1 * memory[0]
    return f"200 actors all playing; the learner holds {memory[0]:.0f} MB, then {memory[1]:.0f} MB"


def soak(pit: Pit) -> str:
    """One actor stays for all 20 minutes, while others join, stop, die and freeze around it."""
    learner, steady = pit.learner(*LONG), pit.actor()
    others = [pit.actor(), pit.actor()]
    samples, started = [], time.monotonic()
    while time.monotonic() - started < 20 * 60:
        time.sleep(3)
        samples.append((resident_mb(learner.pid), resident_mb(steady.pid)))
        random.choice(others).send_signal(random.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP]))
        others.append(pit.actor())
        if len(others) > 8:
            others.pop(0).kill()
    fifth, lines = len(samples) // 5, []
    for side, memory in zip(["learner", "actor"], zip(*samples, strict=True), strict=True):
        early, late = statistics.median(memory[fifth : 2 * fifth]), statistics.median(memory[-fifth:])
        lines.append(f"{side} {early:.0f} MB in minutes 4 to 8, {late:.0f} MB in minutes 16 to 20")
        assert late < 1.1 * early, lines
    return f"{learner.log().count('joined')} joins; {'; '.join(lines)}"


if __name__ == "__main__":
    run_named([kills, signals, silence, full_disk, plain_mount, slurm, crowd, soak], sys.argv[1:])
