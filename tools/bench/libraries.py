#!/usr/bin/env python3
"""Time Settle beside FabricPC, TorchDEQ and JAX, after checking that each finds what Settle does.

    libraries.py --mnist FOLDER [--settle PATH] [WORKLOAD...]

Needs fabricpc, torchdeq, jax and torch. Both sides get the same weights, and dense random data or MNIST's
images, in float32. Where a peer can be set up in several ways, all are checked and timed, and the fastest
counts. Prints a Markdown table.
"""

import argparse
import gzip
import json
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import library_peers as peers
import numpy as np
from library_peers import EDGES, NODES, NUDGE, STEPS, Array, Arrays, Variant, batch_of
from tables import table

ROOT = Path(__file__).resolve().parents[2]


def normal(rng: np.random.Generator, gain: float, rows: int, columns: int) -> Array:
    return rng.normal(0, gain / rows**0.5, (rows, columns)).astype(np.float32)


def images(rng: np.random.Generator, batch: int) -> Arrays:
    return {"image": rng.random((STEPS, batch, 784), np.float32)}


def labelled(rng: np.random.Generator, batch: int) -> Arrays:
    return images(rng, batch) | {"label": np.eye(10, dtype=np.float32)[rng.integers(10, size=(STEPS, batch))]}


def predictive_problem(rng: np.random.Generator) -> tuple[Arrays, Arrays]:
    shapes = {"W1": (784, 256), "W2": (256, 64), "W3": (64, 10)}
    return {name: normal(rng, 0.3, *shape) for name, shape in shapes.items()}, labelled(rng, 200)


def equilibrium_problem(rng: np.random.Generator) -> tuple[Arrays, Arrays]:
    weights = {"U": normal(rng, 1, 784, 128), "W": normal(rng, 0.45, 128, 128), "V": normal(rng, 1, 128, 10)}
    return weights, labelled(rng, 128)


def rbm_problem(rng: np.random.Generator) -> tuple[Arrays, Arrays]:
    biases = {"a": np.zeros(784, np.float32), "b": np.zeros(500, np.float32)}
    return {"W": normal(rng, 0.28, 784, 500)} | biases, images(rng, 100)


def saturated(weights: Arrays, batch: Arrays) -> tuple[Arrays, Arrays]:
    """An RBM whose logits are exact and far from 0, so that every generator draws the same samples."""
    offsets = {name: weights[name] + 50 for name in "ab"}
    return {"W": 100 * np.sign(weights["W"])} | offsets, {"image": batch["image"].round()}


def ctrnn_problem(rng: np.random.Generator) -> tuple[Arrays, Arrays]:
    theta, tau = rng.random((2, 32), np.float32)
    drive = rng.random((STEPS, 64, 32), np.float32)
    return {"W": normal(rng, 2, 32, 32), "theta": theta, "tau": 1 + tau}, {"drive": drive}


def sparse_problem(rng: np.random.Generator) -> tuple[Arrays, Arrays]:
    src, dst = rng.integers(NODES, size=(2, EDGES))
    graph = {"src": src, "dst": dst, "sensor": np.arange(784), "motor": np.arange(NODES - 10, NODES)}
    return graph | {"w": rng.normal(0, 0.05, EDGES).astype(np.float32)}, labelled(rng, 64)


@dataclass(frozen=True)
class Workload:
    peer: str
    variants: Callable[[Arrays, Arrays], Iterator[Variant]]
    problem: Callable[[np.random.Generator], tuple[Arrays, Arrays]]  # the weights, and STEPS batches
    program: str  # with its options
    phases: dict[str, float]  # their weights in what is compared
    compared: str = "gradient"
    tolerance: float = 1e-3
    for_check: Callable[[Arrays, Arrays], tuple[Arrays, Arrays]] = lambda weights, batch: (weights, batch)
    on_mnist: bool = False


RBM = Workload(
    "JAX",
    peers.jax_rbm,
    rbm_problem,
    "examples/sampling/rbm.ign",
    {"data": 1, "model": -1},
    for_check=saturated,
)
WORKLOADS = {
    "predictive-200": Workload(
        "FabricPC", peers.fabricpc, predictive_problem, "tools/bench/programs/predictive.ign", {"taught": 1}
    ),
    "equilibrium-128": Workload(
        "TorchDEQ", peers.torchdeq, equilibrium_problem, "tools/bench/programs/equilibrium.ign", {"main": 1}
    ),
    "rbm-100": RBM,
    "rbm-mnist-100": replace(RBM, on_mnist=True),
    "ctrnn-64": Workload(
        "JAX",
        peers.jax_ctrnn,
        ctrnn_problem,
        "examples/control/ctrnn_rk4.ign -D n=32",
        {"main": 1},
        "reports",
    ),
    "sparse-64": Workload(
        "JAX",
        peers.jax_sparse,
        sparse_problem,
        f"examples/graph/sparse.ign -D nodes={NODES} -D edges={EDGES} -D pixels=784 -D classes=10",
        {"toward": 0.25 / NUDGE, "away": -0.25 / NUDGE},
    ),
}


def call(settle: Path, command: str, work: Workload, arrays: Arrays, *options: str) -> dict[str, Any]:
    program, *constants = work.program.split()
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, **arrays)
        line = [
            str(settle),
            command,
            str(ROOT / program),
            *constants,
            "--load",
            file.name,
            "--json",
            *options,
        ]
        output = subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True).stdout
    return dict(json.loads(output.splitlines()[-1]))


def settle_answer(settle: Path, work: Workload, arrays: Arrays) -> Arrays:
    total: Arrays = {}
    for phase, weight in work.phases.items():
        for name, values in call(settle, "run", work, arrays, "--phase", phase)[work.compared].items():
            total[name] = total.get(name, 0) + weight * np.array(values)
    return total


def relative_difference(ours: Arrays, theirs: Arrays) -> float:
    """In the Euclidean norm, for the array that differs most."""
    return float(
        np.max([np.linalg.norm(a - np.asarray(theirs[name])) / np.linalg.norm(a) for name, a in ours.items()])
    )


def seconds_per_step(run: Callable[[], object]) -> float:
    run()
    return statistics.median(timeit.repeat(run, number=1, repeat=7)) / STEPS


def mnist_images(folder: Path, like: Array) -> Array:
    header = 16
    with gzip.open(folder / "train-images-idx3-ubyte.gz") as file:
        pixels = np.frombuffer(file.read(header + like.size), np.uint8, offset=header)
    return (pixels / 255).astype(np.float32).reshape(like.shape)


def measure(settle: Path, mnist: Path, name: str) -> list[str]:
    """A row of the table. Exits if the peer disagrees with Settle."""
    work = WORKLOADS[name]
    weights, data = work.problem(np.random.default_rng(0))
    if work.on_mnist:
        data["image"] = mnist_images(mnist, data["image"])
    probe, batch = work.for_check(weights, batch_of(data, 0))
    answer = settle_answer(settle, work, probe | batch)
    tried = []
    for variant in work.variants(weights, data):
        difference = relative_difference(answer, variant.answer(probe, batch))
        if not difference <= work.tolerance:
            sys.exit(f"{name}: {work.peer} ({variant.name}) differs from Settle by {difference:.2g}")
        tried.append((seconds_per_step(variant.run), variant.name, difference))
    theirs, fastest, difference = min(tried)
    options = ["--batch", str(len(next(iter(batch.values())))), *(["--data", str(mnist)] * work.on_mnist)]
    ours = call(settle, "bench", work, weights, *options)["seconds_per_step"]
    times = [f"{1000 * seconds:.3g} ms" for seconds in (theirs, ours)]
    return [f"`{name}`", f"{work.peer}, {fastest}", *times, f"{theirs / ours:.2f}×", f"{difference:.0e}"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--mnist", type=Path, required=True)
    parser.add_argument("--settle", type=Path, default=ROOT / "build/bin/settle")
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"unknown workload: {', '.join(sorted(unknown))}")
    table(
        "Other libraries",
        ["workload", "peer", "its step", "Settle's", "speed-up", "difference"],
        (measure(options.settle, options.mnist, name) for name in options.workloads or WORKLOADS),
    )


if __name__ == "__main__":
    main()
