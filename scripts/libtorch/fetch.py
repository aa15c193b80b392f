"""Prints the folder of a pinned libtorch, unpacking it from the PyPI wheels first if need be."""

# Ubuntu 20.04, which many K80 hosts run, has Python 3.8.
from __future__ import annotations

import argparse
import fcntl
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from fnmatch import fnmatch
from pathlib import Path

HERE = Path(__file__).parent
HEADERS = ["torch/include/*"]
LICENCES = ["*.dist-info/LICENSE*", "*.dist-info/NOTICE", "*.dist-info/[Ll]icense*"]
CPU_LIBRARIES = [
    "torch/lib/libtorch_cpu.so",
    "torch/lib/libc10.so",
    "torch/lib/libgomp*",
    "nvidia/*/lib/libcudart.so*",
    "nvidia/*/lib/libcupti.so*",
]
CUDA_LIBRARIES = ["torch/lib/*.so*", "nvidia/*/lib/*.so*", "nvidia/*/include/*"]
WANTED = {"cpu": CPU_LIBRARIES, "cuda": CUDA_LIBRARIES, "legacy": CUDA_LIBRARIES}
PLATFORMS = [
    "manylinux1_x86_64",
    "manylinux2014_x86_64",
    *(f"manylinux_2_{glibc}_x86_64" for glibc in range(17, 29)),
]


def download(pins: Path, wheels: Path) -> None:
    """pip checks every wheel against its pinned hash, and fetches a damaged one again."""
    if importlib.util.find_spec("pip") is None:
        sys.exit("error: pip is missing (Debian and Ubuntu: apt install python3-pip)")
    run_pip(["-m", "pip"], HERE / "pip.txt", wheels / "pip", [])
    # Only the C++ libraries are used, so one Python version's wheel serves every machine.
    target = ["--python-version=3.11", *(f"--platform={platform}" for platform in PLATFORMS)]
    run_pip([str(next(wheels.glob("pip/*.whl")) / "pip")], pins, wheels, target)


def run_pip(pip: list[str], pins: Path, into: Path, options: list[str]) -> None:
    command = [sys.executable, *pip, "download", "--no-deps", "--require-hashes", "--only-binary=:all:"]
    command += ["--no-cache-dir", "--disable-pip-version-check", f"--requirement={pins}", f"--dest={into}"]
    if subprocess.run(command + options, stdout=sys.stderr, check=False).returncode != 0:
        sys.exit("error: could not download libtorch; check the network and run this again")


def unpack(wheels: Path, flavour: str, into: Path) -> None:
    patterns = WANTED[flavour] + HEADERS + LICENCES
    for wheel in wheels.glob("*.whl"):
        with zipfile.ZipFile(wheel) as archive:
            names = [n for n in archive.namelist() if any(fnmatch(n, p) for p in patterns)]
            archive.extractall(into, names)
    if flavour == "cpu":
        # tch asks the linker for libtorch.so, an empty shell that would pull in CUDA.
        (into / "torch/lib/libtorch.so").write_text("INPUT(-ltorch_cpu)\n")


def add_unversioned_names(cudnn: Path) -> None:
    """cuDNN 8.5 aborts without libcuda.so and libnvrtc.so, which containers and wheels lack."""
    if (cudnn / "libcuda.so").exists():
        return
    with tempfile.TemporaryDirectory(dir=cudnn) as scratch:
        # Only the loader knows where the driver is, so this is an empty library that needs it.
        link = [os.environ.get("CXX", "c++"), "-shared", "-Wl,--no-as-needed", "-xc", "/dev/null", "-xnone"]
        subprocess.run([*link, "-Wl,-soname,libcuda.so.1", "-o", "driver.so"], cwd=scratch, check=True)
        subprocess.run([*link, "driver.so", "-o", "libcuda.so"], cwd=scratch, check=True)
        Path(scratch, "libnvrtc.so").symlink_to("../../cuda_nvrtc/lib/libnvrtc.so.11.2")
        for name in ("libnvrtc.so", "libcuda.so"):
            Path(scratch, name).replace(cudnn / name)


def ensure(flavour: str, home: Path) -> Path:
    pins = HERE / f"{flavour}.txt"
    folder = home / f"libtorch-{flavour}-{hashlib.sha256(pins.read_bytes()).hexdigest()[:8]}"
    if not folder.exists():
        home.mkdir(parents=True, exist_ok=True)
        with (home / f"{flavour}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                install(pins, flavour, folder)
    if flavour == "legacy":
        add_unversioned_names(folder / "nvidia/cudnn/lib")
    return folder / "torch"


def install(pins: Path, flavour: str, folder: Path) -> None:
    """The folder gets its name last, so an interrupted run never looks finished."""
    print(f"Fetching the {flavour} flavour of libtorch into {folder}", file=sys.stderr)
    wheels, partial = folder.with_suffix(".wheels"), folder.with_suffix(".partial")
    download(pins, wheels)
    shutil.rmtree(partial, ignore_errors=True)
    unpack(wheels, flavour, partial)
    partial.rename(folder)
    shutil.rmtree(wheels)


def main() -> None:
    data_home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flavour", choices=WANTED)
    print(ensure(parser.parse_args().flavour, data_home.resolve() / "snakepit"))


if __name__ == "__main__":
    main()
