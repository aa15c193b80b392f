"""Runs a GPU flavour's own code with no GPU, on the runtime in null-cuda.c.

Usage: python3 scripts/checks/gpu.py cuda|legacy PACKAGE, where scripts/package has laid out PACKAGE.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT, settings

PRESETS = ["quick", "any-board", "swift", "perfect", "pixels", "classic-ddqn", "classic-dqn"]
CAPABILITIES = {"cuda": (9, 0), "legacy": (3, 7)}
DEVICES = {"cuda": "cuda:0, bf16, CUDA graphs", "legacy": "cuda:0, fp32, eager"}
# Three forward passes, each up and down; the loss's slopes; and Adam's numbers.
COPIES, GRAPH_LAUNCHES = 8, {"cuda": 4, "legacy": 0}
SMALL = settings(
    *[
        "replay.warmup_steps=400",
        "replay.capacity=2000",
        "actors.games=8",
        "actors.count=1",
        "game.patience=1",
    ],
    *[
        "update.batch_size=16",
        "update.steps_per_update=40",
        "evaluation.final_games=1",
        "evaluation.interval=1h",
    ],
    "actors.sync_interval=1000",
    # Priorities would sometimes fill a batch with games' ends, which need no next values.
    "replay.priority_exponent=0",
    "update.n_step=1",
    # The target network then remembers no values, and so is asked in every update.
    "update.mirror=true",
)


def libtorch(flavour: str) -> Path:
    fetch = [sys.executable, str(ROOT / "scripts/libtorch/fetch.py"), flavour]
    return Path(subprocess.check_output(fetch, text=True).strip())


def stubs(names: set[str], folder: Path) -> Path:
    (folder / "stubs.c").write_text(
        "".join(f"__attribute__((weak)) long {name}() {{ return 0; }}\n" for name in names)
    )
    return folder / "stubs.c"


def build_runtime(flavour: str, folder: Path) -> Path:
    home, runtime = libtorch(flavour), folder / "libcuda.so.1"
    libraries = [home / "lib/libtorch_cuda.so", home / "lib/libc10_cuda.so"]
    needed = subprocess.check_output(["nm", "--dynamic", "--undefined-only", *libraries], text=True)
    names = set(re.findall(r" (_*cu(?:da|blas|dnn)\w+)", needed)) - {"cudnnGetVersion", "cublasLtGetVersion"}
    # The legacy wheels lack one folder of headers.
    headers = [*home.glob("../nvidia/cuda_runtime/include"), libtorch("cuda") / "../nvidia/cu13/include"]
    major, minor = CAPABILITIES[flavour]
    options = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", f"-DMAJOR={major}", f"-DMINOR={minor}"]
    sources = [Path(__file__).with_name("null-cuda.c"), stubs(names, folder)]
    subprocess.run(["cc", *options, *(f"-I{it}" for it in headers), *sources, "-o", runtime], check=True)
    return runtime


def check(flavour: str, package: Path, folder: Path) -> None:
    runtime = build_runtime(flavour, folder)

    def run(*arguments: str, status: int = 0, **variables: str) -> str:
        # The newer interface of cuDNN wants far more answers.
        environment = {"LD_PRELOAD": str(runtime), "TORCH_CUDNN_V8_API_DISABLED": "1"} | variables
        command = [str(package / "bin/snakepit"), *arguments]
        done = subprocess.run(
            command, env=environment, cwd=folder, capture_output=True, text=True, check=False
        )
        assert done.returncode == status and "panicked" not in done.stderr, (arguments, done.stderr[:3000])
        return done.stdout + done.stderr

    def train(name: str, steps: int, *options: str, status: int = 0, **variables: str) -> str:
        common = [f"--run-dir={name}", f"--steps={steps}", "--dashboard=off", *SMALL]
        device = [] if any("--device" in option for option in options) else ["--device=cuda"]
        return run("train", *common, *device, *options, status=status, **variables)

    def counts(log: str) -> list[int]:
        return [
            int(count)
            for count in re.findall(r"null CUDA: (\d+) copies, (\d+) graph launches, (\d+)", log)[0]
        ]

    for preset in PRESETS:
        assert DEVICES[flavour] in train(preset, 800, f"--preset={preset}")
    for steps, device in [(1200, "cuda"), (1600, "cpu"), (2000, "cuda")]:
        log = train("quick", steps, f"--device={device}")
        assert "resuming" in log and f" on {device}" in log, log
    print("every preset trains, and a run resumes and moves between the CPU and the GPU")

    short, long = (counts(train(f"counted-{steps}", steps)) for steps in (800, 4800))
    copies, launches, kernels = ((more - fewer) / 100 for fewer, more in zip(short, long, strict=True))
    print(
        f"an update makes {copies:g} blocking copies, {launches:g} graph launches and {kernels:g} other launches"
    )
    assert copies == COPIES and launches == GRAPH_LAUNCHES[flavour] and (kernels == 0) == (flavour == "cuda")

    assert "so the device is the" in train("timed", 800, "--device=auto")
    assert counts(train("eager", 800, *settings("run.cuda_graphs=false")))[1] == 0
    log = train("fallen", 800, NULL_CUDA_NO_CAPTURE="1")
    assert log.count("updates run eagerly") == (flavour == "cuda") and counts(log)[1] == 0, log
    large = settings("update.batch_size=65536", "replay.capacity=70000")
    assert "stopped and saved: the GPU is out of memory" in train(
        "full", 800, *large, status=1, NULL_CUDA_MEMORY="150000000"
    )
    assert "at step 440" in train("full", 480, *large, "--device=cpu")
    print("a failed capture falls back to eager updates, and a full card leaves a saved run")

    found = json.loads(run("doctor", "--device=cuda", "--json", status=1).splitlines()[0])
    assert len(found["problems"]) == sum("cuda" in row["device"] for row in found["updates"]) > 0, found
    print("doctor notices that this card computes nothing")

    # A container has libcuda.so.1, and no libcuda.so.
    for library in package.glob("libtorch/nvidia/cudnn/lib/libcudnn.so.8"):
        names = set(
            re.findall(rb"\0(cu[A-Z]\w+)(?=\0)", library.with_name("libcudnn_cnn_infer.so.8").read_bytes())
        )
        subprocess.run(
            ["cc", "-shared", "-o", runtime, stubs({name.decode() for name in names}, folder)], check=True
        )
        load = f"import ctypes; ctypes.CDLL('{library}').cudnnCnnInferVersionCheck()"
        subprocess.run(
            [sys.executable, "-c", load], env=os.environ | {"LD_LIBRARY_PATH": str(folder)}, check=True
        )
        print("cuDNN loads with only libcuda.so.1")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(sys.argv[1], Path(sys.argv[2]).resolve(), Path(scratch))
