"""A Settle network as a PyTorch module."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakValueDictionary

import torch
from numpy.typing import NDArray

from settle._core import Network, Solver
from settle._function import PhaseFunction
from settle.errors import DataError, UsageError

__all__ = ["Layer"]


class _Relaxation(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, function: PhaseFunction, draw: int, names: Sequence[str], *tensors: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        context.function, context.draw, context.names = function, draw, names
        context.save_for_backward(*tensors)
        # An output that is not used then costs nothing on the way back.
        context.set_materialize_grads(False)
        return tuple(map(torch.from_numpy, function.forward(_by_name(names, tensors), draw)))

    @staticmethod
    def backward(context: Any, *cotangents: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise UsageError(
                "a layer has no second derivative, so its backward pass cannot take create_graph"
            )
        function, names = context.function, context.names
        wanted = [name for name, needed in zip(names, context.needs_input_grad[3:], strict=True) if needed]
        # A GradScaler overflows on purpose, and looks for the result in the gradients.
        if not all(cotangent is None or cotangent.isfinite().all() for cotangent in cotangents):
            return None, None, None, *(torch.full_like(tensor, torch.nan) for tensor in context.saved_tensors)
        gradients = function.backward(
            _by_name(names, context.saved_tensors),
            _by_name(function.outputs, cotangents),
            wanted,
            context.draw,
        )
        return None, None, None, *(torch.from_numpy(gradients[n]) if n in gradients else None for n in names)


def _by_name(names: Sequence[str], tensors: Sequence[torch.Tensor | None]) -> dict[str, Any]:
    pairs = zip(names, tensors, strict=True)
    return {name: tensor.numpy(force=True) for name, tensor in pairs if tensor is not None}


_parameters_at: WeakValueDictionary[int, torch.nn.Parameter] = WeakValueDictionary()


def _parameter_over(values: NDArray[Any], *, trainable: bool) -> torch.nn.Parameter:
    """One for all the layers of a network: an optimiser would take two for different weights."""
    address = values.ctypes.data
    parameter = _parameters_at.get(address)
    if parameter is None or parameter.data_ptr() != address:
        parameter = _parameters_at[address] = torch.nn.Parameter(torch.from_numpy(values), trainable)
    return parameter


class Layer(torch.nn.Module):
    """Relaxes a phase, and returns `outputs`: units, lets, the phase's reports, or "objective".

    One name gives one tensor, and a sequence of names gives a tuple. The parameters are in `weights`. They
    share the network's memory until the module is copied, or moved to another dtype or device.
    """

    def __init__(
        self, network: Network, outputs: str | Sequence[str], *, phase: str = "", solver: Solver | None = None
    ) -> None:
        super().__init__()
        self._function = PhaseFunction(network, outputs, phase, solver)
        self.weights = torch.nn.ParameterDict()
        self._keys: dict[str, str] = {}
        for name, values in network.parameters.items():
            if name in network.tables:
                continue
            key = name
            while hasattr(self.weights, key):
                key += "_"
            self._keys[name] = key
            self.weights[key] = _parameter_over(values, trainable=name in network.trainable)

    def forward(self, /, *inputs: torch.Tensor, **named: torch.Tensor) -> Any:
        """Takes inputs in the order of their declarations or by name, and starting values by name."""
        network = self._function.network
        if len(inputs) > len(network.inputs):
            raise UsageError(f"{len(inputs)} inputs were given, and the program has {len(network.inputs)}")
        arguments = dict(zip(network.inputs, inputs, strict=False))
        if twice := arguments.keys() & named.keys():
            raise UsageError(f"'{min(twice)}' was given twice")
        weights = {name: self.weights[key] for name, key in self._keys.items()}
        if torch.is_grad_enabled():
            # The backward pass reads them again, and PyTorch would not see a write through the network.
            weights = {name: tensor.clone() for name, tensor in weights.items()}
        tensors = {**weights, **arguments, **named}
        for name, tensor in tensors.items():
            if not isinstance(tensor, torch.Tensor) or tensor.is_complex():
                raise DataError(f"'{name}' is not a tensor of real numbers")
        device = next((tensor.device for tensor in reversed(tensors.values())), "cpu")
        on_cpu = [tensor.to("cpu", getattr(torch, network.dtype)) for tensor in tensors.values()]
        # torch.manual_seed then decides what is sampled, and a recomputed pass samples the same.
        draw = int(torch.randint(2**62, (), device="cpu"))
        outputs = _Relaxation.apply(self._function, draw, list(tensors), *on_cpu)
        return self._function.as_asked([output.to(device) for output in outputs])

    def constrain(self) -> None:
        """Makes the weights `nonnegative` and `spectral` as declared. Call it after an optimiser's step."""
        network = self._function.network
        weights = {name: self.weights[self._keys[name]] for name in network.trainable}
        values = {name: tensor.double().numpy(force=True) for name, tensor in weights.items()}
        with torch.no_grad():
            for name, constrained in network.constrained(values).items():
                weights[name].copy_(torch.from_numpy(constrained))

    def get_extra_state(self) -> dict[str, torch.Tensor]:
        """What the network holds beside `weights`: index tables, and frozen parameters assigned later."""
        parameters = self._function.network.parameters
        return {name: torch.tensor(values) for name, values in parameters.items() if name not in self._keys}

    def set_extra_state(self, state: dict[str, torch.Tensor]) -> None:
        self._function.network.assign({name: values.numpy(force=True) for name, values in state.items()})

    def extra_repr(self) -> str:
        return f"{self._function.network!r}, outputs={self._function.outputs}"
