"""NumPy arrays on their way to and from a network."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from settle.errors import DataError

if TYPE_CHECKING:
    from settle._core import Network


def as_real(name: str, values: ArrayLike) -> NDArray[np.floating]:
    """`values` as a dense, aligned array of native floats that are wide enough to hold them."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise DataError(f"'{name}' has masked elements: fill them first")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise DataError(f"'{name}' is not an array: {error}") from error
    # Unlike a test of the kind, this admits the narrow floats that other packages add.
    if not np.can_cast(array.dtype, np.float64, "same_kind"):
        raise DataError(f"'{name}' has elements of type {array.dtype}, which are not real numbers")
    return np.require(array, np.float32 if np.can_cast(array.dtype, np.float32) else np.float64, ["C", "A"])


class Parameters(Mapping[str, NDArray[np.floating]]):
    """A network's own arrays. Setting an item checks the values and copies them in."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def __getitem__(self, name: str) -> NDArray[np.floating]:
        array = self._network._parameters()[name]
        # Kernels trust an index to be in range, so a table changes only by assignment.
        array.flags.writeable = name not in self._network.tables
        return array

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        self._network.assign({name: values})

    def __iter__(self) -> Iterator[str]:
        return iter(self._network._parameters())

    def __len__(self) -> int:
        return len(self._network._parameters())

    def __repr__(self) -> str:
        return repr(dict(self))
