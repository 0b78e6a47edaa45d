#!/usr/bin/env python3
"""Measure what Python adds to a call and to training, and print a JSON line for each.

Needs the package `settle` in this Python.
"""

import argparse
import json
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import settle

TINY = """
input x[4]
param W[4, 4] ~ normal(0, 0.2)
unit z[4]
rule z[i] = tanh(x[i] + sum(j: W[i, j] * z[j]))
solve damped(steps = 1)
"""
PROGRAMS = Path(__file__).resolve().parent / "programs"


def last_line_of(*command: str | Path) -> dict[str, float]:
    output = subprocess.run([*command, "--json"], stdout=subprocess.PIPE, text=True, check=True).stdout
    figures: dict[str, float] = json.loads(output.splitlines()[-1])
    return figures


def call_overhead(command: Path, program: Path) -> dict[str, float]:
    """A relaxation of one sample, with its units read as NumPy arrays, beside the kernel alone."""
    network = settle.Network.from_file(program, threads=1)
    arguments = {name: np.ones(shape, np.float32) for name, shape in network.inputs.items()}
    calls = 10_000
    call = min(timeit.repeat(lambda: network.relax(arguments).units, number=calls, repeat=20)) / calls
    kernel = last_line_of(command, "bench", program, "--batch=1", "--threads=1")["fastest_seconds_per_step"]
    return {"call_seconds": call, "kernel_seconds": kernel, "overhead_seconds": call - kernel}


def fit_overhead(command: Path, program: Path, data: Path, epochs: int, rounds: int) -> dict[str, float]:
    """The least wall time from the program's file to a trained network, in turns, with a warm cache."""

    def in_python() -> None:
        settle.Network.from_file(program).fit(data, epochs=epochs, on_epoch=lambda epoch: None)

    runs: dict[str, Callable[[], object]] = {
        "python_seconds": in_python,
        "command_seconds": partial(
            last_line_of, command, "train", program, "--data", data, f"--epochs={epochs}"
        ),
    }
    best = dict.fromkeys(runs, float("inf"))
    for _ in range(rounds):
        for name, run in runs.items():
            start = time.perf_counter()
            run()
            best[name] = min(best[name], time.perf_counter() - start)
    return best | {"ratio": best["python_seconds"] / best["command_seconds"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--settle", type=Path, default="settle", help="the command")
    parser.add_argument(
        "--data", type=Path, help="a folder of MNIST's IDX files; without it, fit is not timed"
    )
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        tiny = Path(folder, "tiny.ign")
        tiny.write_text(TINY)
        print(json.dumps({"name": "python-call", **call_overhead(options.settle, tiny)}), flush=True)
    if options.data:
        figures = fit_overhead(
            options.settle, PROGRAMS / "rectifier.ign", options.data, options.epochs, options.rounds
        )
        print(json.dumps({"name": "python-fit", **figures}))


if __name__ == "__main__":
    main()
