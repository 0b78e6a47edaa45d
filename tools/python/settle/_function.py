"""What the PyTorch and JAX layers share."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from settle._core import Network, Solver
from settle.errors import UsageError

Array = TypeVar("Array")


class PhaseFunction:
    """Some outputs of one phase, as a function of arrays."""

    def __init__(
        self, network: Network, outputs: str | Sequence[str], phase: str, solver: Solver | None
    ) -> None:
        self.network = network
        self.outputs = [outputs] if isinstance(outputs, str) else list(outputs)
        if len(set(self.outputs)) < len(self.outputs):
            raise UsageError(f"the outputs {self.outputs} repeat a name")
        self._is_single = isinstance(outputs, str)
        self._phase = phase
        self._solver = solver
        self.shapes({})  # refuses a wrong name now, not in the first call

    def __deepcopy__(self, memo: object) -> "PhaseFunction":
        """A copy of a model has its own weights, and shares the kernels."""
        return self

    def shapes(self, shapes: Mapping[str, Sequence[int]]) -> list[list[int]]:
        found = self.network.output_shapes(shapes, self.outputs, phase=self._phase, solver=self._solver)
        return [found[name] for name in self.outputs]

    def forward(self, arrays: Mapping[str, ArrayLike], draw: int) -> list[NDArray[np.floating]]:
        found = self.network.forward(arrays, self.outputs, phase=self._phase, solver=self._solver, draw=draw)
        return [found[name] for name in self.outputs]

    def backward(
        self,
        arrays: Mapping[str, ArrayLike],
        cotangents: Mapping[str, ArrayLike],
        by: Sequence[str],
        draw: int,
    ) -> dict[str, NDArray[np.floating]]:
        """Empty if there is no cotangent, which stands for zeros."""
        if not cotangents:
            return {}
        return self.network.backward(
            arrays, cotangents, by, phase=self._phase, solver=self._solver, draw=draw
        )

    def as_asked(self, values: Sequence[Array]) -> Array | tuple[Array, ...]:
        """One array for one name, and a tuple for a sequence of names."""
        return values[0] if self._is_single else tuple(values)
