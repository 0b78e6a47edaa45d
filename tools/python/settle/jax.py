"""A Settle network as a JAX function, with a custom VJP that works under jit and vmap."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from settle._core import Network, Solver
from settle._function import PhaseFunction
from settle.errors import DataError

__all__ = ["Layer"]

Arrays = dict[str, jax.Array]


def _on_host(function: Callable[..., Any], shapes: Any, *arguments: Any) -> Any:
    """Calls a function of NumPy arrays, whose results are like `shapes`."""

    def call(*values: Any) -> Any:
        results = function(*jax.tree.map(np.asarray, values))
        return jax.tree.map(lambda result, like: np.asarray(result, like.dtype), results, shapes)

    if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(arguments)):
        return jax.pure_callback(call, shapes, *arguments, vmap_method="sequential")
    # Outside a trace, an exception keeps its class.
    return jax.tree.map(jnp.asarray, call(*arguments))


class Layer:
    """Relaxes a phase, and returns `outputs`: units, lets, the phase's reports, or "objective".

    One name gives one array, and a sequence of names gives a tuple. Call it as `layer(parameters, inputs)`.
    """

    def __init__(
        self, network: Network, outputs: str | Sequence[str], *, phase: str = "", solver: Solver | None = None
    ) -> None:
        self._function = PhaseFunction(network, outputs, phase, solver)
        self._differentiable = jax.custom_vjp(self._relax)
        # Symbolic zeros spare the gradients that nothing needs.
        self._differentiable.defvjp(self._forward, self._backward, symbolic_zeros=True)

    def parameters(self) -> Arrays:
        """Copies of the network's parameters that are not `frozen`."""
        network = self._function.network
        return {name: jnp.array(network.parameters[name]) for name in network.trainable}

    def __call__(self, parameters: Mapping[str, Any], inputs: Mapping[str, Any], draw: Any = 0) -> Any:
        """`inputs` may hold starting values too. `draw`, a whole number, decides what is sampled."""
        arrays = {}
        for name, values in {**parameters, **inputs}.items():
            array = jnp.asarray(values)
            if jnp.iscomplexobj(array):
                raise DataError(f"'{name}' is not an array of real numbers")
            arrays[name] = array.astype(self._dtype())
        return self._function.as_asked(self._differentiable(arrays, jnp.asarray(draw, jnp.uint32)))

    def constrained(self, parameters: Mapping[str, jax.Array]) -> Arrays:
        """The parameters, made `nonnegative` and `spectral` as declared. Use it after an optimiser's step."""
        shapes = {
            name: jax.ShapeDtypeStruct(values.shape, values.dtype) for name, values in parameters.items()
        }
        results: Arrays = _on_host(self._function.network.constrained, shapes, dict(parameters))
        return results

    def _dtype(self) -> Any:
        return jax.dtypes.canonicalize_dtype(self._function.network.dtype)

    def _relax(self, arrays: Arrays, draw: jax.Array) -> Any:
        shapes = self._function.shapes({name: values.shape for name, values in arrays.items()})
        return _on_host(
            lambda arrays, draw: self._function.forward(arrays, int(draw)),
            [jax.ShapeDtypeStruct(shape, self._dtype()) for shape in shapes],
            arrays,
            draw,
        )

    def _forward(self, primals: dict[str, Any], draw: Any) -> Any:
        arrays = {name: primal.value for name, primal in primals.items()}
        # As keys, the names pass through JAX as static structure.
        wanted = dict.fromkeys(name for name, primal in primals.items() if primal.perturbed)
        return self._relax(arrays, draw.value), (arrays, draw.value, wanted)

    def _backward(self, saved: Any, cotangents: Sequence[Any]) -> Any:
        arrays, draw, wanted = saved
        given = {
            name: cotangent
            for name, cotangent in zip(self._function.outputs, cotangents, strict=True)
            if not isinstance(cotangent, jax.custom_derivatives.SymbolicZero)
        }
        by = list(wanted) if given else []
        gradients = _on_host(
            lambda arrays, given, draw: self._function.backward(arrays, given, by, int(draw)),
            {name: jax.ShapeDtypeStruct(arrays[name].shape, self._dtype()) for name in by},
            arrays,
            given,
            draw,
        )
        return {name: gradients.get(name) for name in arrays}, None
