from collections.abc import Callable, Mapping, Sequence
import os

import numpy
import numpy.typing

import settle._arrays


VERSION: str = '0.1.0'

class Solver:
    """Replaces parts of every phase's `solve` line."""

    def __init__(self, method: str | None = None, *, rate: float | None = None, tol: float | None = None, max_steps: int | None = None, steps: int | None = None) -> None: ...

    @property
    def method(self) -> str | None: ...

    @property
    def rate(self) -> float | None: ...

    @property
    def tol(self) -> float | None: ...

    @property
    def max_steps(self) -> int | None: ...

    @property
    def steps(self) -> int | None: ...

class PhaseTally:
    """How the samples ended in one phase."""

    def __repr__(self) -> str: ...

    @property
    def samples(self) -> int:
        """0 if the phase was not run."""

    @property
    def failed(self) -> int: ...

    @property
    def steps(self) -> float:
        """Of all the samples together."""

    @property
    def mean_residual(self) -> float: ...

    @property
    def worst_residual(self) -> float: ...

class Tally:
    """How many samples were relaxed, and how many of them did not converge."""

    def __repr__(self) -> str: ...

    @property
    def samples(self) -> int: ...

    @property
    def failed(self) -> int: ...

    @property
    def mean_steps(self) -> float: ...

    @property
    def phases(self) -> list[PhaseTally]:
        """In the order of Network.phases."""

class Result:
    """A relaxation. Its arrays have a batch axis if any argument had one."""

    def __repr__(self) -> str: ...

    @property
    def status(self) -> str | list[str]:
        """'converged', 'stepped', 'step_limit', 'diverged' or 'not_finite'."""

    @property
    def steps(self) -> numpy.typing.NDArray[numpy.floating]: ...

    @property
    def residual(self) -> numpy.typing.NDArray[numpy.floating]: ...

    @property
    def objective(self) -> numpy.typing.NDArray[numpy.floating] | None: ...

    @property
    def units(self) -> dict[str, numpy.typing.NDArray[numpy.floating]]: ...

    @property
    def reports(self) -> dict[str, numpy.typing.NDArray[numpy.floating]]: ...

    @property
    def gradients(self) -> dict[str, numpy.typing.NDArray[numpy.floating]]:
        """By each parameter: the mean over the batch."""

    @property
    def input_gradients(self) -> dict[str, numpy.typing.NDArray[numpy.floating]]:
        """By each input, for each sample."""

    @property
    def traces(self) -> dict[str, numpy.typing.NDArray[numpy.floating]]:
        """The units after each of the first `trace_steps` steps."""

    @property
    def residuals(self) -> dict[str, numpy.typing.NDArray[numpy.floating]]:
        """Their residuals at those steps."""

    @property
    def tally(self) -> Tally: ...

class Evaluation:
    """The program's reports on many samples."""

    def __repr__(self) -> str: ...

    @property
    def reports(self) -> dict[str, float | numpy.typing.NDArray[numpy.floating]]:
        """The mean of each; a float for a scalar."""

    @property
    def tally(self) -> Tally: ...

class Progress:
    """How far training has come."""

    def __repr__(self) -> str: ...

    @property
    def epoch(self) -> int:
        """From 1."""

    @property
    def epochs(self) -> int: ...

    @property
    def update(self) -> int: ...

    @property
    def updates(self) -> int: ...

    @property
    def unconverged(self) -> int: ...

    @property
    def mean_steps(self) -> float: ...

    @property
    def reports(self) -> dict[str, float]:
        """On this epoch's training samples, where they come at no cost."""

class EpochResult:
    """One epoch of training."""

    def __repr__(self) -> str: ...

    @property
    def epoch(self) -> int:
        """From 1."""

    @property
    def epochs(self) -> int: ...

    @property
    def seconds(self) -> float: ...

    @property
    def training(self) -> Tally: ...

    @property
    def split(self) -> str:
        """What was evaluated: 'validation', else 'test', else 'train'."""

    @property
    def evaluation(self) -> Evaluation | None:
        """None if the program has no reports."""

class FitResult:
    """A run of training."""

    def __repr__(self) -> str: ...

    @property
    def seconds(self) -> float: ...

    @property
    def compile_seconds(self) -> float:
        """Part of `seconds`."""

    @property
    def epochs(self) -> int: ...

    @property
    def updates(self) -> int: ...

    @property
    def unconverged(self) -> int:
        """Training samples, in the whole run."""

    @property
    def training(self) -> Tally:
        """Of the last epoch."""

    @property
    def split(self) -> str:
        """What was evaluated: 'test', else 'validation', else 'train'."""

    @property
    def evaluation(self) -> Evaluation | None: ...

    @property
    def validation(self) -> Evaluation | None: ...

    @property
    def probe(self) -> Tally | None:
        """The residuals of phases that learn from fixed steps."""

class KernelCheck:
    """A compiled kernel, against the interpreter."""

    def __repr__(self) -> str: ...

    @property
    def name(self) -> str: ...

    @property
    def finding(self) -> str:
        """'passed', 'undecided' or 'failed'."""

    @property
    def output(self) -> str: ...

    @property
    def error(self) -> float: ...

class EquationCheck:
    """The intrinsic gradient equation, at random points."""

    def __repr__(self) -> str: ...

    @property
    def finding(self) -> str: ...

    @property
    def unit(self) -> str: ...

    @property
    def error(self) -> float: ...

class FixedPointCheck:
    """The search for a fixed point."""

    def __repr__(self) -> str: ...

    @property
    def finding(self) -> str: ...

    @property
    def samples(self) -> int: ...

    @property
    def steps(self) -> int: ...

    @property
    def residual(self) -> float: ...

class GradientCheck:
    """One parameter's gradient, against finite differences."""

    def __repr__(self) -> str: ...

    @property
    def parameter(self) -> str: ...

    @property
    def finding(self) -> str: ...

    @property
    def error(self) -> float: ...

    @property
    def is_zero(self) -> bool: ...

class PhaseCheck:
    """The checks of one phase."""

    def __repr__(self) -> str: ...

    @property
    def name(self) -> str: ...

    @property
    def kind(self) -> str: ...

    @property
    def equation(self) -> EquationCheck | None: ...

    @property
    def fixed_point(self) -> FixedPointCheck | None: ...

    @property
    def spectral_radius(self) -> float | None: ...

    @property
    def budget_distance(self) -> float | None: ...

    @property
    def gradients(self) -> list[GradientCheck]: ...

class CheckResult:
    """What `settle check` finds. It is true if the check passed."""

    def __repr__(self) -> str: ...

    def __bool__(self) -> bool: ...

    @property
    def passed(self) -> bool: ...

    @property
    def failures(self) -> list[str]: ...

    @property
    def warnings(self) -> list[str]: ...

    @property
    def drawn(self) -> list[str]:
        """Arrays that had no values, and were drawn at random."""

    @property
    def kernels(self) -> list[KernelCheck]: ...

    @property
    def phases(self) -> list[PhaseCheck]: ...

    @property
    def budget_distance(self) -> float | None: ...

    @property
    def no_gradient(self) -> list[str]: ...

class Network:
    """
    A program and its parameters. Kernels are compiled as calls need them, and calls from several threads
    take turns.
    """

    @staticmethod
    def from_file(path: str | os.PathLike, *, constants: Mapping[str, object] | None = None, precision: str = 'f32', seed: int | None = None, threads: int = 0, cache: bool = True) -> Network:
        """Compile a .ign file. `constants` replace its `const` values."""

    @staticmethod
    def from_text(text: str, *, constants: Mapping[str, object] | None = None, precision: str = 'f32', seed: int | None = None, threads: int = 0, cache: bool = True) -> Network:
        """Compile a program in a string. `constants` replace its `const` values."""

    @property
    def inputs(self) -> dict[str, tuple[int, ...]]:
        """The shape of one sample of each input."""

    @property
    def units(self) -> dict[str, tuple[int, ...]]:
        """The shape of each unit array."""

    @property
    def tables(self) -> dict[str, tuple[int, ...]]:
        """The shape of each index table."""

    @property
    def trainable(self) -> list[str]:
        """The parameters that are not `frozen`."""

    @property
    def phases(self) -> list[str]: ...

    @property
    def dtype(self) -> str:
        """
        The type of the arrays that it gives, and of those that it takes without a copy.
        """

    def equations(self, *, latex: bool = False, phase: str = '') -> str:
        """What `settle derive` prints."""

    def _repr_markdown_(self) -> str: ...

    def __repr__(self) -> str: ...

    @property
    def parameters(self, /) -> settle._arrays.Parameters:
        """
        The parameters and index tables by name, as arrays that share the network's memory.
        """

    def _parameters(self) -> dict[str, numpy.typing.NDArray[numpy.floating]]: ...

    def assign(self, values: Mapping[str, numpy.typing.ArrayLike]) -> None:
        """Copy values into parameters or index tables, after checking them."""

    def constrained(self, parameters: Mapping[str, numpy.typing.ArrayLike]) -> dict[str, numpy.typing.NDArray[numpy.floating]]:
        """
        Copies that are `symmetric`, `hollow`, `nonnegative` and `spectral` as declared.
        """

    def load(self, path: str | os.PathLike) -> dict[str, numpy.typing.NDArray[numpy.floating]]:
        """
        Assign the parameters in a checkpoint, or in a .npz or .json file, and return its other arrays.
        """

    def save(self, path: str | os.PathLike, *, overwrite: bool = False) -> None:
        """Write the parameters as a safetensors checkpoint."""

    def apply(self, arguments: Mapping[str, numpy.typing.ArrayLike] = {}, *, phase: str = '') -> dict[str, numpy.typing.NDArray[numpy.floating]]:
        """F at the starting values, before any clamp."""

    def relax(self, arguments: Mapping[str, numpy.typing.ArrayLike] = {}, *, phase: str = '', solver: Solver | None = None, gradients: bool = False, input_gradients: bool = False, trace_steps: int = 0, keep_going: bool = False, draw: int = 0) -> Result:
        """
        Relax a phase, the first by default, from inputs and starting values.

        A sample that fails raises ConvergenceError, unless `keep_going` is set. `draw`, with the seed,
        decides what is sampled.
        """

    def gradient(self, arguments: Mapping[str, numpy.typing.ArrayLike] = {}, *, solver: Solver | None = None, input_gradients: bool = False, keep_going: bool = False, draw: int = 0) -> Result:
        """
        The objective of the `learn` line and its gradient, which is not negated to maximise.
        """

    def check(self, arguments: Mapping[str, numpy.typing.ArrayLike] = {}, *, phase: str = '', solver: Solver | None = None, samples: int = 4, entries: int = 32) -> CheckResult:
        """
        Verify the equations, the kernels and the gradients, as `settle check` does.
        """

    def read_data(self, path: str | os.PathLike | None = None, *, test: str | os.PathLike | None = None, classes: Sequence[int] = ()) -> tuple[dict[str, numpy.typing.NDArray[numpy.floating]], dict[str, numpy.typing.NDArray[numpy.floating]] | None]:
        """
        The training and test inputs in a folder of IDX files, or in a .csv or .npz file.
        """

    def fit(self, data: str | os.PathLike | Mapping[str, numpy.typing.ArrayLike] | None = None, *, test: str | os.PathLike | Mapping[str, numpy.typing.ArrayLike] | None = None, classes: Sequence[int] = (), epochs: int | None = None, batch: int | None = None, lr: float | None = None, validation: int | None = None, shift: int | None = None, shuffle: bool | None = None, solver: Solver | None = None, max_failed: float = 0.5, save: str | os.PathLike | None = None, resume: str | os.PathLike | None = None, overwrite: bool = False, progress: bool = True, on_epoch: Callable[[EpochResult], object] | None = None) -> FitResult:
        """
        Train on a path, or on arrays by the names of the inputs, with the options of `settle train`.

        Ctrl-C ends the run after a batch, saves the checkpoint and raises KeyboardInterrupt.
        """

    def evaluate(self, inputs: Mapping[str, numpy.typing.ArrayLike], *, phase: str = '', solver: Solver | None = None, batch: int = 512) -> Evaluation:
        """
        The mean of each report. Samples that fail are counted, with a warning.
        """

    def predict(self, inputs: Mapping[str, numpy.typing.ArrayLike], names: Sequence[str] = (), *, phase: str = '', solver: Solver | None = None, batch: int = 512, keep_going: bool = False) -> dict[str, numpy.typing.NDArray[numpy.floating]]:
        """
        Units, lets or reports for each sample; by default, the scores of each accuracy and the other reports.
        """

    def forward(self, arrays: Mapping[str, numpy.typing.ArrayLike], outputs: Sequence[str], *, phase: str = '', solver: Solver | None = None, draw: int = 0) -> dict[str, numpy.typing.NDArray[numpy.floating]]:
        """
        Units, lets, reports or 'objective', as a function of inputs, starting values and parameters.
        """

    def backward(self, arrays: Mapping[str, numpy.typing.ArrayLike], cotangents: Mapping[str, numpy.typing.ArrayLike], by: Sequence[str], *, phase: str = '', solver: Solver | None = None, draw: int = 0) -> dict[str, numpy.typing.NDArray[numpy.floating]]:
        """
        The vector-Jacobian product of `forward`, for the arrays that `by` names.
        """

    def output_shapes(self, shapes: Mapping[str, Sequence[int]], outputs: Sequence[str], *, phase: str = '', solver: Solver | None = None) -> dict[str, list[int]]:
        """The shapes that `forward` gives for arrays of these shapes."""
