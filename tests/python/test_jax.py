import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from numpy.testing import assert_allclose
from programs import RECURRENT, layer_case, unstable_backward

import settle
from settle.jax import Layer


@pytest.mark.parametrize("case", ["rule", "fixed steps", "intrinsic objective", "three phases"])
@pytest.mark.parametrize("transform", [lambda function: function, jax.jit], ids=["eager", "jit"])
def test_check_grads(case, transform):
    network, options, arguments = layer_case(case)
    layer = Layer(network, **options)
    with jax.enable_x64():
        check_grads(transform(layer), (layer.parameters(), arguments), order=1, modes=["rev"])


@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_it_matches_jax_inside_a_larger_model(precision):
    layer = Layer(settle.Network.from_text(RECURRENT, precision=precision), "z")

    def unrolled(parameters, inputs):
        weights = (parameters["W"] + parameters["W"].T) / 2 * (1 - jnp.eye(3))
        drive = inputs["x"] @ parameters["U"].T
        return jax.lax.fori_loop(0, 200, lambda _, z: jnp.tanh(z @ weights + drive), jnp.zeros_like(drive))

    def gradients_by_sample(middle):
        def loss(weights, x):
            return jnp.sum(jnp.sin(middle(weights["middle"], {"x": x @ weights["front"]})))

        weights = {"front": jnp.linspace(-1, 1, 8).reshape(4, 2), "middle": layer.parameters()}
        x = np.random.default_rng(0).normal(size=(5, 4))
        return jax.jit(jax.vmap(jax.grad(loss), (None, 0)))(weights, x)

    found, expected = gradients_by_sample(layer), gradients_by_sample(unrolled)
    jax.tree.map(lambda a, b: assert_allclose(a, b, atol=1e-3), found, expected)


def test_constraints_apply_under_jit():
    layer = Layer(settle.Network.from_text("param w[2] nonnegative\nunit z\nrule z = w[0]"), "z")
    assert jax.jit(layer.constrained)({"w": jnp.array([-1.0, 2.0])})["w"].tolist() == [0, 2]


def test_a_failed_backward_solve_raises():
    layer = Layer(unstable_backward(), "z")
    gradient = jax.grad(lambda x: layer({}, {"x": x}))
    with pytest.raises(settle.ConvergenceError, match="in the backward pass"):
        gradient(0.0)
    with pytest.raises(jax.errors.JaxRuntimeError, match="in the backward pass"):
        jax.jit(gradient)(0.0).block_until_ready()
