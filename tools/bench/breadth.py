#!/usr/bin/env python3
"""Time JAX on workloads that the compiler was not tuned for.

    breadth.py WORKLOAD

As in peers.py, invariants are hoisted by hand, and a run of steps is under one jit. Prints one JSON line.
"""

import json
import statistics
import sys
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import peers
from peers import Array, Function, Params


def rectifier_guess(k: Any, w: Params, image: Array, label: Array) -> Array:
    """The accuracy of the rectifier network's free phase."""
    w1, w2, w3 = w
    drive = image @ w1
    h2 = k.repeat(4, lambda h2: k.relu(k.relu(drive + h2 @ w2.T) @ w2), k.relu(k.relu(drive) @ w2))
    return ((h2 @ w3).argmax(-1) == label.argmax(-1)).mean()


def predictive_guess(k: Any, w: Params, image: Array, label: Array) -> Array:
    w1, w2, w3 = w
    return ((k.sigmoid(k.sigmoid(image @ w1) @ w2) @ w3).argmax(-1) == label.argmax(-1)).mean()


def cross_entropy(k: Any, logits: Array, label: Array) -> Array:
    return -(k.jax.nn.log_softmax(logits) * label).sum()


def descend(k: Any, steps: int, rate: float, energy: Function, start: Params) -> Any:
    slope = k.jax.grad(energy)
    return k.repeat(steps, lambda z: [a - rate * b for a, b in zip(z, slope(z), strict=True)], start)


def deep(k: Any, w: Params, image: Array, label: Array) -> Any:
    """programs/deep.ign. The layers are one array, so that each step is one batched product."""
    jnp = k.jax.numpy

    def energy(w: Params, first: Array, z: Array) -> Array:
        means = z[:-1] + k.relu(z[:-1]) @ w[1]
        return (((z[0] - first) ** 2).sum() + ((z[1:] - means) ** 2).sum()) / 2 + cross_entropy(
            k, z[-1] @ w[2], label
        )

    first = image @ w[0]
    later = k.jax.lax.scan(lambda z, layer: (z + k.relu(z) @ layer,) * 2, first, w[1])[1]
    (z,) = descend(k, 60, 0.1, lambda z: energy(w, first, z[0]), [jnp.concatenate([first[None], later])])
    return k.jax.grad(lambda w: energy(w, image @ w[0], z))(w)


def convolution(k: Any, w: Params, image: Array, label: Array) -> Any:
    """programs/convolution.ign, with channels last, which is the faster layout on a CPU."""

    def windows(x: Array, kernel: Array) -> Array:
        y = k.relu(
            k.jax.lax.conv_general_dilated(
                x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
            )
        )
        batch, rows, columns, channels = y.shape
        return y.reshape(batch, rows // 2, 2, columns // 2, 2, channels)

    def bottom(w: Params) -> Array:
        return windows(image.reshape(-1, 28, 28, 1), w[0]).max((2, 4))

    def energy(w: Params, first: Array, z: Params) -> Array:
        second = windows(z[0], w[1]).mean((2, 4))
        logits = z[1].reshape(len(image), -1) @ w[2]
        return (((z[0] - first) ** 2).sum() + ((z[1] - second) ** 2).sum()) / 2 + cross_entropy(
            k, logits, label
        )

    first = bottom(w)
    z = descend(k, 20, 0.05, lambda z: energy(w, first, z), [first, windows(first, w[1]).mean((2, 4))])
    return k.jax.grad(lambda w: energy(w, bottom(w), z))(w)


@dataclass(frozen=True)
class Shaped(peers.Workload):
    """A workload whose weights are not one matrix for each layer."""

    shapes: tuple[tuple[int, ...], ...]

    def start(self, rng: np.random.Generator) -> list[np.ndarray]:
        return [rng.normal(0, 0.02, shape) for shape in self.shapes]


def rectifier(width: int, batch: int, steps: int) -> peers.Workload:
    return peers.Workload(peers.rectifier, (784, width, width, 10), batch, steps)


TRAINING = {
    "width-7": rectifier(7, 128, 100),
    "width-100": rectifier(100, 128, 40),
    "width-1000": rectifier(1000, 128, 4),
    "width-4096": rectifier(4096, 128, 1),
    "batch-1": rectifier(512, 1, 40),
    "batch-10": rectifier(512, 10, 40),
    "batch-1024": rectifier(512, 1024, 3),
    "width-4096-batch-1": rectifier(4096, 1, 1),
    "deep-20": Shaped(deep, (784, 10), 64, 2, ((784, 128), (19, 128, 128), (128, 10))),
    "convolution": Shaped(convolution, (784, 10), 64, 2, ((3, 3, 1, 8), (3, 3, 8, 16), (784, 10))),
    "f64": rectifier(512, 128, 10),
}

EVALUATION = {
    "eval-rectifier": peers.Workload(rectifier_guess, (784, 512, 512, 10), 128, 20),
    "eval-predictive": peers.Workload(predictive_guess, (784, 256, 64, 10), 200, 40),
    "eval-batch-1": peers.Workload(rectifier_guess, (784, 512, 512, 10), 1, 200),
}


def measure_evaluation(k: Any, work: peers.Workload) -> dict[str, float]:
    rng = np.random.default_rng(0)
    w = [k.array(a.astype(np.float32)) for a in work.start(rng)]
    images = k.array(rng.random((work.steps, work.batch, 784), np.float32))
    labels = k.array(np.eye(10, dtype=np.float32)[rng.integers(10, size=(work.steps, work.batch))])
    run = k.jax.jit(lambda w, *data: k.jax.lax.map(lambda batch: work.gradient(k, w, *batch), data))
    seconds = []
    for _ in range(8):
        began = time.perf_counter()
        run(w, images, labels).block_until_ready()
        seconds.append(time.perf_counter() - began)
    return {"seconds_per_step": statistics.median(seconds[1:]) / work.steps}


def measure(name: str) -> dict[str, float]:
    k: Any = peers.Jax()
    if name == "f64":
        k.jax.config.update("jax_enable_x64", True)
        k.array = lambda a: k.jax.numpy.asarray(a, np.float64)
    return measure_evaluation(k, EVALUATION[name]) if name in EVALUATION else peers.measure(k, TRAINING[name])


if __name__ == "__main__":
    print(json.dumps({"peer": "jax", "workload": sys.argv[1], **measure(sys.argv[1])}))
