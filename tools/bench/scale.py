#!/usr/bin/env python3
"""Measure how time and memory grow at ten times the usual width, depth and data.

    scale.py SETTLE

Each row is a whole `settle train` of one epoch on one thread, with no kernel cache. Prints a Markdown table.
"""

import os
import random
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from tables import table

PIXELS = 784
CLASSES = 10
REPEATS = 3
# Width, depth and samples.
JOBS = [(128, 3, 6_000), (1280, 3, 6_000), (128, 30, 6_000), (128, 300, 6_000), (128, 3, 60_000)]


def write_program(path: Path, width: int, depth: int) -> int:
    """Predictive coding, with each layer declared on its own. Gives the number of weights."""
    lines = [f"input image[{PIXELS}]", f"input label[{CLASSES}]"]
    below, size, weights = "image", PIXELS, width * CLASSES
    for k in range(depth):
        lines += [
            f"param W{k}[{size}, {width}] ~ normal(0, 1 / sqrt({size}))",
            f"unit z{k}[{width}]",
            f"let mean{k}[j] = tanh(sum(i: {below}[i] * W{k}[i, j]))",
            f"start z{k}[j] = mean{k}[j]",
            f"energy sum(j: (z{k}[j] - mean{k}[j])^2) / 2",
        ]
        below, size, weights = f"z{k}", width, weights + size * width
    lines += [
        f"param V[{width}, {CLASSES}] ~ normal(0, 1 / {width})",
        f"energy sum(k: (label[k] - sum(j: {below}[j] * V[j, k]))^2) / 2",
        "solve damped(rate = 0.05, steps = 10)",
        "learn minimize main with adam(lr = 0.0001)",
    ]
    path.write_text("\n".join(lines))
    return weights


def write_data(folder: Path, samples: int) -> None:
    # A row at a time, because a child's peak memory counts that of the process that started it.
    dice = random.Random(0)
    with (folder / "train-images-idx3-ubyte").open("wb") as images:
        images.write(struct.pack(">IIII", 0x803, samples, 28, 28))
        images.writelines(dice.randbytes(PIXELS) for _ in range(samples))
    labels = bytes(dice.randrange(CLASSES) for _ in range(samples))
    (folder / "train-labels-idx1-ubyte").write_bytes(struct.pack(">II", 0x801, samples) + labels)


def measure(command: list[str]) -> tuple[float, float]:
    """The CPU seconds and peak MiB of a command."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def row(settle: str, width: int, depth: int, samples: int) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program = folder / "net.ign"
        weights = write_program(program, width, depth)
        write_data(folder, samples)
        shared = [str(program), "--batch=128", "--threads=1", "--no-cache"]
        compile_only = [settle, "compile", *shared, "--kernel=train", "-o", str(folder / "net.o")]
        train = [settle, "train", *shared, "--data", name, "--epochs=1"]
        compiling, _ = min(measure(compile_only) for _ in range(REPEATS))
        seconds, peak = min(measure(train) for _ in range(REPEATS))
    sizes = [f"{size:,}" for size in (width, depth, samples, weights)]
    return [*sizes, f"{compiling:.2f}", f"{seconds:.2f}", f"{peak:.0f}"]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    columns = ["Width", "Depth", "Samples", "Weights", "Compile, CPU s", "Whole run, CPU s", "Peak MiB"]
    table("Growth", columns, (row(sys.argv[1], *job) for job in JOBS))


if __name__ == "__main__":
    main()
