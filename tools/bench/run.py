#!/usr/bin/env python3
"""Time Settle beside its peers in one run, and print the tables of docs/performance.md.

Needs numpy, jax and torch in this Python, and a folder of MNIST's IDX files.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from tables import table

HERE = Path(__file__).resolve().parent
Figures = dict[str, float]


@dataclass(frozen=True)
class Row:
    name: str
    program: str
    options: str
    peer_workload: str = ""  # if it is not `name`
    on_mnist: bool = False


def rectifier(name: str, width: int, batch: int, options: str = "") -> Row:
    return Row(name, "rectifier", f"-D hidden={width} --batch {batch} {options}")


HEADLINE = [
    Row("stripes-1", "thesis", "-D pixels=16 -D classes=4 --batch 1"),
    Row("thesis-1", "thesis", "--batch 1"),
    Row("thesis-64", "thesis", "--batch 64"),
    Row("predictive-200", "predictive", "--batch 200", on_mnist=True),
    Row("rectifier-128", "rectifier", "--batch 128", on_mnist=True),
    Row("rectifier-128, bf16", "rectifier", "--batch 128 --precision bf16", "rectifier-128", on_mnist=True),
]

BREADTH = [
    *(rectifier(f"width-{width}", width, 128) for width in (7, 100, 1000, 4096)),
    *(rectifier(f"batch-{batch}", 512, batch) for batch in (1, 10, 1024)),
    rectifier("width-4096-batch-1", 4096, 1),
    Row("deep-20", "deep", "--batch 64"),
    Row("convolution", "convolution", "--batch 64"),
    rectifier("f64", 512, 128, "--precision f64"),
    rectifier("eval-rectifier", 512, 128, "--eval"),
    Row("eval-predictive", "predictive", "--batch 200 --eval"),
    rectifier("eval-batch-1", 512, 1, "--eval"),
]


def output_of(command: Sequence[str | Path], **environment: str) -> Figures:
    """The command's last JSON line, and the peak memory of its process."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        assert process.stdout
        lines = process.stdout.readlines()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return {**json.loads(lines[-1]), "megabytes": usage.ru_maxrss / 1024}


@cache
def peer(name: str, workload: str) -> Figures:
    return output_of([sys.executable, HERE / "peers.py", name, workload])


def milliseconds(figures: Figures, key: str = "seconds_per_step") -> str:
    value = 1000 * figures[key]
    return f"{value:.3g} ms" if value < 1000 else f"{value:.0f} ms"


def speedup(ours: Figures, theirs: Iterable[Figures]) -> str:
    return f"{min(t['seconds_per_step'] for t in theirs) / ours['seconds_per_step']:.2f}×"


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options

    def chosen(self, rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if not self.options.only or row.name in self.options.only]

    def settle(self, row: Row, *extra: str, **environment: str) -> Figures:
        data = ["--data", self.options.mnist] if row.on_mnist else []
        program = HERE / "programs" / f"{row.program}.ign"
        command = [self.options.settle, "bench", program, "--json", *row.options.split(), *data, *extra]
        return output_of(command, **environment)

    def peak_operations(self) -> float:
        return output_of([self.options.settle.with_name("settle-peak")])["operations_per_second"]

    def headline(self) -> None:
        peak = self.peak_operations()
        costs = []

        def cells(row: Row) -> list[str]:
            with tempfile.TemporaryDirectory() as folder:
                cold, ours = (self.settle(row, SETTLE_CACHE_DIR=folder) for _ in range(2))
            theirs = [peer(name, row.peer_workload or row.name) for name in self.options.peers]
            compiles = [milliseconds(figures, "compile_seconds") for figures in (cold, ours, theirs[0])]
            # The peers hold a few batches of made-up data, and not all of MNIST.
            alike = self.settle(replace(row, on_mnist=False), "--no-cache") if row.on_mnist else cold
            memory = [f"{figures['megabytes']:.0f} MB" for figures in (alike, theirs[0])]
            costs.append(
                [row.name, *compiles, *memory, f"{cold['megabytes']:.0f} MB" if row.on_mnist else ""]
            )
            share = ours["operations"] / ours["seconds_per_step"] / peak
            return [row.name, *map(milliseconds, [ours, *theirs]), speedup(ours, theirs), f"{share:.0%}"]

        columns = ["workload", "Settle", *self.options.peers, "over the best", f"of {peak / 1e9:.0f} GFLOP/s"]
        table("A training step", columns, map(cells, self.chosen(HEADLINE)))
        columns = [
            "workload",
            "cold compile",
            "from the cache",
            "JAX's compile",
            "memory",
            "JAX's",
            "with MNIST",
        ]
        table("Compile time and memory", columns, costs)

    def against_jax(
        self, title: str, rows: Iterable[Row], measure: Callable[[Row], tuple[Figures, Figures]]
    ) -> None:
        def cells(row: Row) -> list[str]:
            ours, theirs = measure(row)
            return [row.name, milliseconds(ours), milliseconds(theirs), speedup(ours, [theirs])]

        table(title, ["workload", "Settle", "JAX", "over JAX"], map(cells, self.chosen(rows)))

    def breadth(self) -> None:
        script = HERE / "breadth.py"
        self.against_jax(
            "Breadth", BREADTH, lambda r: (self.settle(r), output_of([sys.executable, script, r.name]))
        )

    def avx2(self) -> None:
        """Our AVX2 code, against JAX with all that the machine has."""
        self.against_jax(
            "AVX2", HEADLINE[:5], lambda r: (self.settle(r, "--cpu", "haswell"), peer("jax", r.name))
        )

    def tolerance(self) -> None:
        """Whether a run to a tolerance costs the mean number of steps, or the most."""

        def cells(label: str, *options: str) -> list[str]:
            ours = self.settle(Row("tolerance", "tolerance", "--batch 1024 --phase main"), *options)
            return [label, f"{ours['mean_steps']:.0f}", milliseconds(ours)]

        rows = [cells("by default"), cells("`--disable compact`", "--disable", "compact")]
        rows.append(cells("the mean as fixed steps", "--steps", rows[0][1]))
        table("Running to a tolerance", ["run", "mean steps", "time"], rows)

    def python(self) -> None:
        command: list[str | Path] = [
            sys.executable,
            HERE / "python_overhead.py",
            "--settle",
            self.options.settle,
        ]
        package = str(self.options.settle.parents[1] / "python")
        print("\n### Python\n", flush=True)
        subprocess.run(
            [*command, "--data", self.options.mnist], check=True, env=os.environ | {"PYTHONPATH": package}
        )

    def libraries(self) -> None:
        paths = ["--settle", self.options.settle, "--mnist", self.options.mnist]
        subprocess.run([sys.executable, HERE / "libraries.py", *paths], check=True)

    def scaling(self) -> None:
        """Compile time against width and depth, and memory against steps."""

        def cells(label: str, program: Path, *options: str) -> list[str]:
            ours = output_of(
                [self.options.settle, "bench", program, "--json", "--no-cache", "--batch", "64", *options]
            )
            return [label, milliseconds(ours, "compile_seconds"), f"{ours['megabytes']:.0f} MB"]

        programs = HERE / "programs"
        rows = [
            cells(f"rectifier, {n} wide", programs / "rectifier.ign", "-D", f"hidden={n}")
            for n in (64, 512, 4096)
        ]
        with tempfile.TemporaryDirectory() as folder:
            for depth in (5, 20, 80):
                path = Path(folder) / "stack.ign"
                path.write_text(stack_of(depth))
                rows.append(cells(f"{depth} named layers", path))
        rows += [cells(f"thesis, {n} steps", programs / "thesis.ign", "--steps", str(n)) for n in (10, 10000)]
        table("Scaling", ["program", "cold compile", "peak memory"], rows)


def stack_of(depth: int) -> str:
    """Predictive coding with an array and a matrix of its own for each layer."""
    lines = ["input z0[64]", "input target[64]"]
    for layer in range(1, depth + 1):
        lines += [
            f"param W{layer}[64, 64] ~ normal(0, 0.1)",
            f"unit z{layer}[64]",
            f"energy sum(j: (z{layer}[j] - sum(i: tanh(z{layer - 1}[i]) * W{layer}[i, j]))^2) / 2",
        ]
    lines += [f"clamp z{depth}[j] = target[j]", "solve damped(rate = 0.1, steps = 20)"]
    return "\n".join([*lines, "learn minimize main with adam(lr = 0.001)", ""])


def main() -> None:
    suites = ["headline", "breadth", "avx2", "scaling", "tolerance", "python", "libraries"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, required=True)
    parser.add_argument("--settle", type=Path, default=HERE.parents[1] / "build/bin/settle")
    parser.add_argument("--suites", nargs="+", choices=suites, default=suites)
    parser.add_argument(
        "--peers", nargs="+", default=["jax", "torch", "torch-compile"], help="JAX must be first"
    )
    parser.add_argument("--only", nargs="+", metavar="WORKLOAD")
    bench = Bench(parser.parse_args())
    for suite in bench.options.suites:
        getattr(bench, suite)()


if __name__ == "__main__":
    main()
