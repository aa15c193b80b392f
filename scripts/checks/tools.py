"""Checks snakepit against the real tools that read it. Screenshots go to target/screenshots.

Needs chromium, promtool and grpcurl, and the packages in requirements.txt.
"""

import json
import math
import re
import shutil
import subprocess
import sys
import urllib.request

import torch
from playwright.sync_api import expect, sync_playwright
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from harness import ROOT, Pit, eventually, free_address, metrics, run, run_named, settings

sys.path.append(str(ROOT / "examples"))
from play import play

HOSTILE_NAME = '<img src=x onerror="document.title=1"><b>&amp;</b>'


def dashboard(pit: Pit) -> str:
    address, pictures = free_address(), ROOT / "target/screenshots"
    learner = pit.learner(f"--dashboard={address}", "--time=10m")
    pit.actor(f"--name={HOSTILE_NAME}")
    pit.actor("--name=cpu-node-1")
    pit.status(lambda status: status["seconds"] > 10, 120)
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        errors: list[object] = []
        requests: list[str] = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(f"http://{address}")
        expect(page.locator("#actors")).to_contain_text(HOSTILE_NAME)
        expect(page.locator("#actors img, #actors b")).to_have_count(0)
        expect(page.locator("#agent .values .chosen")).to_have_count(1)
        expect(page.locator("#lost output")).to_contain_text(re.compile("at step .*: (hit|starved)"))
        expect(page.locator("#charts .second").first).to_contain_text("greedy")
        expect(page.locator("#settings")).to_contain_text("capacity300000")
        first = page.locator("#agent .values").inner_text()
        expect(page.locator("#agent .values")).not_to_have_text(first, use_inner_text=True)
        for name, width in [("desktop", 1280), ("phone", 375)]:
            page.set_viewport_size({"width": width, "height": 800})
            page.wait_for_timeout(3000)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            page.screenshot(path=pictures / f"{name}.png", full_page=True)

        learner.terminate()
        learner.wait()
        expect(page.locator("#phase")).to_contain_text("no learner")
        pit.learner(f"--dashboard={address}")
        expect(page.locator("#phase")).to_have_text("training")
        assert not errors and page.title() == "snakepit", errors
        assert all(url.startswith(f"http://{address}/") for url in requests)
    return "shows the run and a hostile name as text, fits a phone, and outlives a restart"


def a_day_of_curves(pit: Pit) -> str:
    run("train", f"--run-dir={pit.run}", "--steps=100000", *settings("evaluation.final_games=1"))
    row = metrics(pit.run)[-1]
    rows = (json.dumps(row | {"steps": second, "seconds": second}) for second in range(86_400))
    (pit.run / "metrics.jsonl").write_text("\n".join(rows))
    url = pit.learner().wait_for(r"dashboard at (\S+)")
    reply = urllib.request.urlopen(f"{url}/api/curves").read()
    assert json.loads(reply)[-1]["steps"] == 86_399 and len(reply) < 250_000
    return f"86,400 rows are served as {len(reply) // 1000} kB"


def prometheus(pit: Pit) -> str:
    url = pit.learner().wait_for(r"dashboard at (\S+)")
    pit.actor(f"--name={HOSTILE_NAME}")
    pit.status(lambda status: status["eval_mean_score"] is not None)
    text = urllib.request.urlopen(f"{url}/metrics").read()
    subprocess.run(["promtool", "check", "metrics"], input=text, check=True)
    assert b"snakepit_steps_total " in text and b'snakepit_actor_games{actor="1"} 512' in text
    scrapes = [urllib.request.urlopen(f"{url}/metrics").read() for _ in range(2000)]
    counters = [[float(it) for it in re.findall(rb"(?m)^\w+_total (.+)", text)] for text in scrapes]
    assert len(counters[0]) == 4 and all(list(it) == sorted(it) for it in zip(*counters, strict=True))
    return "promtool accepts /metrics, and its counters only grow"


def tensorboard(pit: Pit) -> str:
    """One reader stays open while a run is killed, and resumes from before its latest rows."""
    pit.actor()
    learner = pit.learner("--time=6s", *settings("checkpoint.interval=1m"))
    learner.wait_for("joined")
    eventually("rows", lambda: len(metrics(pit.run)) >= 3)
    learner.kill()
    learner.wait()
    events = EventAccumulator(str(pit.run)).Reload()
    assert events.Scalars("episodes")
    assert pit.learner().wait(60) == 0
    events.Reload()
    for name in ("episodes", "eval_mean_score", "result_mean_score"):
        rows = [row for row in metrics(pit.run) if name in row]
        for event, row in zip(events.Scalars(name), rows, strict=True):
            assert event.step == row["steps"] and math.isclose(event.value, row[name], rel_tol=1e-6), name
    return f"{len(events.Tags()['scalars'])} curves, the same as metrics.jsonl across a resume"


def grpcurl(pit: Pit) -> str:
    pit.learner().wait_for("listening")
    keys = pit.folder / "keys/actor"
    command = ["grpcurl", f"-cacert={keys}/ca.crt", f"-cert={keys}/tls.crt", f"-key={keys}/tls.key"]
    command += ["-authority=snakepit-learner", pit.address]
    calls = {"list": "snakepit.v1.Learner", "grpc.health.v1.Health/Check": '"SERVING"'}
    calls["snakepit.v1.Learner/Status"] = "waiting for actors"
    for call, expected in calls.items():
        assert expected in subprocess.check_output([*command, call], text=True)
    return "health and reflection answer over mutual TLS"


def follows_its_input(policy: torch.jit.ScriptModule, state: tuple[int, int]) -> bool:
    """PyTorch's "meta" device stands in for a GPU: it too refuses tensors that stay on the CPU."""
    return policy.to("meta")(torch.zeros(2, *state, dtype=torch.int16, device="meta")).is_meta


def export(pit: Pit) -> str:
    file, transcripts = pit.folder / "policy.pt", pit.folder / "games.jsonl"
    model = ROOT / "models/quick.safetensors"
    run("export", model, f"--out={file}")
    run("eval", model, "--games=3", f"--transcripts={transcripts}")
    policy, moves = torch.jit.load(file), 0
    for game in map(json.loads, transcripts.read_text().splitlines()):
        apples = (tuple(apple) for apple in game["apples"])
        assert play(policy, next_apple=lambda _: next(apples)) == (game["score"], game["moves"])  # noqa: B023
        moves += len(game["moves"])
    assert policy(torch.zeros(7, 1, 105, dtype=torch.int16)).shape == (7, 3)
    assert follows_its_input(policy, (1, 105))
    run("export", ROOT / "fixtures/format-1", f"--out={file}")
    assert follows_its_input(torch.jit.load(file), (1, 20))

    for preset, frame in [("classic-ddqn", 104), ("classic-dqn", 112)]:
        folder = pit.folder / preset
        run(
            "train",
            f"--preset={preset}",
            f"--run-dir={folder}",
            "--steps=1",
            *settings("evaluation.final_games=1"),
        )
        run("export", folder, f"--out={file}")
        assert torch.jit.load(file)(torch.zeros(3, 4, frame, dtype=torch.int16)).shape == (3, 4)
        # The meta device has no traced convolution.
        assert "device" not in torch.jit.load(file).code
    return f"examples/play.py makes the same {moves} moves as eval"


if __name__ == "__main__":
    run_named([dashboard, a_day_of_curves, prometheus, tensorboard, grpcurl, export], sys.argv[1:])
