"""The workloads of libraries.py, as they are written in FabricPC, TorchDEQ and JAX."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

STEPS = 10  # in a timed run
NODES, EDGES = 1000, 8000
NUDGE, GAIN = 1e-4, 100  # as in examples/graph/sparse.ign
Array = Any
Arrays = dict[str, Array]


@dataclass(frozen=True)
class Variant:
    name: str
    answer: Callable[[Arrays, Arrays], Arrays]  # the gradient or the reports, for weights and one batch
    run: Callable[[], object]  # takes STEPS steps from the starting weights


def batch_of(data: Arrays, step: int) -> Arrays:
    return {name: values[step] for name, values in data.items()}


def scanned(step: Callable[[Any, Any], tuple[Any, Any]], state: Any, batches: Any) -> Callable[[], object]:
    """The whole run under one jit, with its data already on the device."""
    import jax

    compiled = jax.jit(partial(jax.lax.scan, step))
    arguments = jax.device_put((state, batches))
    return lambda: jax.block_until_ready(compiled(*arguments))


def trained(
    gradient: Callable[[Any, Any], Any], optimizer: Any, weights: Any, batches: Any
) -> Callable[[], object]:
    import optax

    def step(state: Any, batch: Any) -> tuple[Any, None]:
        w, memory = state
        change, memory = optimizer.update(gradient(w, batch), memory, w)
        return (optax.apply_updates(w, change), memory), None

    return scanned(step, (weights, optimizer.init(weights)), batches)


def fabricpc(weights: Arrays, data: Arrays) -> Iterator[Variant]:
    import jax
    import optax
    from fabricpc.core.activations import SigmoidActivation, SoftmaxActivation
    from fabricpc.core.energy import CrossEntropyEnergy
    from fabricpc.core.inference import InferenceSGD
    from fabricpc.core.topology import Edge
    from fabricpc.graph_assembly import TaskMap, graph
    from fabricpc.graph_initialization import initialize_params
    from fabricpc.nodes import Linear
    from fabricpc.training import make_train_step

    layer = partial(Linear, use_bias=False)
    nodes = [
        layer(shape=(784,), name="pixels"),
        layer(shape=(256,), name="W1", activation=SigmoidActivation()),
        layer(shape=(64,), name="W2", activation=SigmoidActivation()),
        layer(shape=(10,), name="W3", activation=SoftmaxActivation(), energy=CrossEntropyEnergy()),
    ]
    edges = [Edge(source=below, target=above.slot("in")) for below, above in pairwise(nodes)]
    inference = InferenceSGD(eta_infer=0.05, infer_steps=20)
    structure = graph(
        nodes=nodes, edges=edges, task_map=TaskMap(x=nodes[0], y=nodes[-1]), inference=inference
    )
    key = jax.random.key(0)
    layout = jax.tree.structure(initialize_params(structure, key))

    def params(w: Arrays) -> Any:
        return jax.device_put(layout.unflatten([w[name] for name in sorted(w)]))

    def gradient(w: Arrays, batch: Arrays) -> Arrays:
        keeper = optax.sgd(1, momentum=0)  # whose state is the last gradient
        task = {"x": batch["image"], "y": batch["label"]}
        _, kept, *_ = make_train_step(structure, keeper)(params(w), keeper.init(params(w)), task, key)
        return dict(zip(sorted(w), jax.tree.leaves(kept), strict=True))

    adam = optax.adam(1e-3)
    train_step = make_train_step(structure, adam)
    start = (params(weights), adam.init(params(weights)))
    tasks = {"x": data["image"], "y": data["label"]}
    yield Variant(
        "one jit", gradient, scanned(lambda s, task: (train_step(*s, task, key)[:2], None), start, tasks)
    )

    listed = [jax.device_put(batch_of(tasks, step)) for step in range(STEPS)]

    def loop() -> object:
        state = start
        for task in listed:
            state = train_step(*state, task, key)[:2]
        return jax.block_until_ready(state)

    yield Variant("a call for each step", gradient, loop)


def torchdeq(weights: Arrays, data: Arrays) -> Iterator[Variant]:
    import torch
    from torchdeq import get_deq
    from torchdeq.solver import get_solver, register_solver

    torch.set_flush_denormal(True)

    def leaves(w: Arrays) -> Arrays:
        return {name: torch.tensor(values, requires_grad=True) for name, values in w.items()}

    def backward(deq: Any, w: Arrays, batch: Arrays, writer: Callable[[Any], None] | None = None) -> Any:
        drive = torch.as_tensor(batch["image"]) @ w["U"]
        states, info = deq(
            lambda z: torch.addmm(drive, z, w["W"]).tanh(), torch.zeros_like(drive), backward_writer=writer
        )
        torch.nn.functional.cross_entropy(states[-1] @ w["V"], torch.as_tensor(batch["label"])).backward()
        return info

    def gradient(deq: Any, values: Arrays, batch: Arrays) -> Arrays:
        backward(deq, w := leaves(values), batch)
        return {name: leaf.grad.numpy() for name, leaf in w.items()}

    def run(deq: Any) -> None:
        w = leaves(weights)
        adam = torch.optim.Adam(w.values(), lr=1e-5, fused=True)
        for step in range(STEPS):
            adam.zero_grad()
            backward(deq, w, batch_of(data, step))
            adam.step()

    stop = {"f_tol": 1e-4, "b_tol": 1e-4, "f_stop_mode": "rel", "b_stop_mode": "rel"}
    solvers = {
        name: get_deq(ift=True, f_solver=name, b_solver=name, **stop)
        for name in ("fixed_point_iter", "anderson")
    }
    # Its fastest solver tests for nothing, so it is told how many steps meet the tolerance.
    back: list[Any] = []
    forth = backward(solvers["fixed_point_iter"], leaves(weights), batch_of(data, 0), back.append)
    counts = {"f_max_iter": int(forth["nstep"].max()), "b_max_iter": int(back[0]["nstep"].max())}
    # It passes a `tau` that the backward function does not take.
    simple = "simple_fixed_point_iter"
    register_solver(
        "no_tau", lambda f, start, **limits: get_solver(simple)(lambda x, tau: f(x), start, **limits)
    )
    solvers[simple] = get_deq(ift=True, f_solver=simple, b_solver="no_tau", **counts)
    for name, deq in solvers.items():
        yield Variant(name, partial(gradient, deq), partial(run, deq))


def jax_rbm(weights: Arrays, data: Arrays) -> Iterator[Variant]:
    import jax
    import optax

    def gradient(w: Arrays, batch: Arrays) -> Arrays:
        keys, v0 = jax.random.split(batch["key"], 3), batch["image"]

        def draw(at: int, logits: Array) -> Array:
            return jax.random.bernoulli(keys[at], jax.nn.sigmoid(logits)).astype(np.float32)

        h0 = draw(0, v0 @ w["W"] + w["b"])
        v1 = draw(1, h0 @ w["W"].T + w["a"])
        h1 = draw(2, v1 @ w["W"] + w["b"])
        return {"W": (v1.T @ h1 - v0.T @ h0) / len(v0), "a": (v1 - v0).mean(0), "b": (h1 - h0).mean(0)}

    def with_key(key: Array, w: Arrays, batch: Arrays) -> Arrays:
        return gradient(w, batch | {"key": key})

    for generator in ("threefry2x32", "unsafe_rbg"):
        keys = jax.random.split(jax.random.key(0, impl=generator), STEPS)
        run = trained(gradient, optax.sgd(0.05), weights, data | {"key": keys})
        yield Variant(generator, partial(with_key, keys[0]), run)


def jax_ctrnn(weights: Arrays, data: Arrays) -> Iterator[Variant]:
    import jax

    def simulate(unroll: int, w: Arrays, batch: Arrays) -> Arrays:
        dt, speed = 0.1, 1 / w["tau"]

        def slope(u: Array) -> Array:
            return (batch["drive"] - u + jax.nn.sigmoid(u - w["theta"]) @ w["W"]) * speed

        def step(u: Array, _: None) -> tuple[Array, Array]:
            k1 = slope(u)
            k2 = slope(u + dt / 2 * k1)
            k3 = slope(u + dt / 2 * k2)
            u += dt / 6 * (k1 + 2 * k2 + 2 * k3 + slope(u + dt * k3))
            return u, u

        return {"path": jax.lax.scan(step, 0 * batch["drive"], length=1000, unroll=unroll)[1]}

    def by_sample(unroll: int, w: Arrays, batch: Arrays) -> Arrays:
        return {"path": simulate(unroll, w, batch)["path"].swapaxes(0, 1)}

    def run(compiled: Callable[[Arrays, Arrays], Arrays], w: Arrays, batches: list[Arrays]) -> None:
        for batch in batches:
            jax.block_until_ready(compiled(w, batch))

    arguments = jax.device_put((weights, [batch_of(data, step) for step in range(STEPS)]))
    for unroll in (1, 4):
        compiled = jax.jit(partial(simulate, unroll))
        yield Variant(f"unroll {unroll}", partial(by_sample, unroll), partial(run, compiled, *arguments))


def jax_sparse(weights: Arrays, data: Arrays) -> Iterator[Variant]:
    """Arrays are [node, sample], so that a gather takes whole rows. Each edge is listed both ways, by its end."""
    import jax
    import jax.numpy as jnp
    import optax
    from jax.experimental.sparse import BCSR

    src, dst, sensor, motor = (weights[name] for name in ("src", "dst", "sensor", "motor"))
    order = np.argsort(np.concatenate([dst, src]), kind="stable")
    ends, starts, edge = (
        np.concatenate([dst, src])[order],
        np.concatenate([src, dst])[order],
        order % len(src),
    )
    first = np.searchsorted(ends, np.arange(NODES + 1))
    slots = first[:-1] + np.arange(np.diff(first).max())[:, None]
    used = slots < first[1:]
    slots = np.where(used, slots, 0)

    def segments(w: Array) -> Callable[[Array], Array]:
        return lambda x: jax.ops.segment_sum(w[:, None] * x[starts], ends, NODES, indices_are_sorted=True)

    def padded(w: Array) -> Callable[[Array], Array]:
        table = w[slots] * used
        return lambda x: sum(row[:, None] * x[at] for row, at in zip(table, starts[slots], strict=True))

    def compressed(w: Array) -> Callable[[Array], Array]:
        matrix = BCSR((w, jnp.asarray(starts), jnp.asarray(first)), shape=(NODES, NODES))
        return lambda x: matrix @ x

    def gradient(product: Callable[[Array], Callable[[Array], Array]], w: Arrays, batch: Arrays) -> Arrays:
        spread, label = product(jnp.asarray(w["w"])[edge]), batch["label"].T
        drive = jnp.zeros((NODES, label.shape[1])).at[sensor].add(batch["image"].T)

        def relax(steps: int, nudge: float, out: Array) -> Array:
            def sweep(_: int, x: Array) -> Array:
                net = drive + spread(x)
                if nudge:
                    net = net.at[motor].add(nudge * GAIN * (label - jax.nn.softmax(GAIN * x[motor], axis=0)))
                return jax.nn.leaky_relu(net, 0.2)

            return jax.lax.fori_loop(0, steps, sweep, out)

        free = relax(19, 0, jax.nn.leaky_relu(drive, 0.2))
        toward, away = relax(10, NUDGE, free), relax(10, -NUDGE, free)
        return {"w": (toward[src] * toward[dst] - away[src] * away[dst]).mean(1) / (2 * NUDGE)}

    ascent = optax.chain(optax.scale(-1), optax.adamw(0.005, weight_decay=4))
    for product in (segments, padded, compressed):
        found = partial(gradient, product)
        yield Variant(product.__name__, jax.jit(found), trained(found, ascent, {"w": weights["w"]}, data))
