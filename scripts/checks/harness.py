"""Starts snakepit's processes for the checks and benchmarks, and reads what they leave."""

import json
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
SNAKEPIT = ROOT / "target/release/snakepit"
T = TypeVar("T")


def settings(*changes: str) -> list[str]:
    return [f"--set={change}" for change in changes]


def eventually(what: str, check: Callable[[], T | None], seconds: float = 60) -> T:
    deadline = time.monotonic() + seconds
    while not (found := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.05)
    return found


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def run(*arguments: object) -> str:
    return subprocess.check_output([SNAKEPIT, *map(str, arguments)], text=True, stderr=subprocess.DEVNULL)


def metrics(folder: Path) -> list[dict[str, float]]:
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def resident_mb(pid: int, field: str = "VmRSS") -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


class Process(subprocess.Popen[bytes]):
    def __init__(self, log: Path, *arguments: object) -> None:
        self.path = log
        with log.open("w") as file:
            super().__init__([SNAKEPIT, *map(str, arguments)], stdout=file, stderr=file)

    def log(self) -> str:
        return self.path.read_text()

    def wait_for(self, pattern: str, seconds: float = 60) -> str:
        """Returns the pattern's group, if it has one."""
        matches: list[str] = eventually(pattern, lambda: re.findall(pattern, self.log()), seconds)
        return matches[0]


class Pit:
    """A scratch folder, a learner's address, and the processes started there."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.run, self.address = folder, folder / "run", free_address()
        self.processes: list[Process] = []
        run("credentials", folder / "keys")

    def start(self, *arguments: object) -> Process:
        self.processes.append(Process(self.folder / f"{len(self.processes)}.log", *arguments))
        return self.processes[-1]

    def learner(self, *options: object) -> Process:
        keys = f"--credentials={self.folder}/keys/learner"
        return self.start("learner", f"--run-dir={self.run}", f"--listen={self.address}", keys, *options)

    def contact(self, address: str | None = None) -> list[str]:
        return [f"--learner={address or self.address}", f"--credentials={self.folder}/keys/actor"]

    def actor(self, *options: object, address: str | None = None) -> Process:
        return self.start("actor", *self.contact(address), *options)

    def status(self, check: Callable[[Any], object] = lambda _: True, seconds: float = 60) -> Any:
        def passing() -> Any:
            try:
                status = json.loads(run("status", "--json", *self.contact()))
            except subprocess.CalledProcessError:
                return None
            return status if check(status) else None

        return eventually("a status", passing, seconds)


@contextmanager
def pit() -> Iterator[Pit]:
    with tempfile.TemporaryDirectory() as folder:
        opened = Pit(Path(folder))
        try:
            yield opened
        finally:
            for process in opened.processes:
                process.kill()
                process.wait()


def run_named(checks: list[Callable[[Pit], str]], names: list[str]) -> None:
    """Runs the named checks, or all of them, each in a new pit."""
    by_name = {check.__name__: check for check in checks}
    if not set(names) <= set(by_name):
        raise SystemExit(f"name any of: {' '.join(by_name)}")
    for name in names or by_name:
        with pit() as opened:
            print(f"{name}: {by_name[name](opened)}", flush=True)
