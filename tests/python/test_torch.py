import copy

import pytest
import torch
from programs import LAYERS, RECURRENT, layer_case, unstable_backward

import settle
from settle.torch import Layer


@pytest.mark.parametrize("case", LAYERS)
def test_gradcheck(case):
    network, options, arguments = layer_case(case)
    layer = Layer(network, **options)
    weights = dict(layer.named_parameters())

    def outputs(*tensors):
        torch.manual_seed(0)
        given = dict(zip(arguments, tensors[len(weights) :]))
        # As one output, so that every cotangent goes to one kernel.
        results = torch.func.functional_call(layer, dict(zip(weights, tensors)), (), given)
        return torch.cat([result.flatten() for result in results])

    inputs = [torch.tensor(values, requires_grad=True) for values in arguments.values()]
    assert torch.autograd.gradcheck(outputs, [*weights.values(), *inputs])


def test_an_unused_output_adds_nothing():
    network, _, arguments = layer_case("rule")
    x = torch.tensor(arguments["x"], requires_grad=True)
    assert torch.autograd.gradcheck(Layer(network, ["z", "score"]), [x])


def test_it_trains_inside_a_larger_model():
    torch.manual_seed(0)
    network = settle.Network.from_text(RECURRENT.replace("hollow", "hollow spectral(0.5)"), threads=1)
    layer = Layer(network, "z")
    model = torch.nn.Sequential(torch.nn.Linear(4, 2), layer, torch.nn.Linear(3, 1))
    untrained = copy.deepcopy(model)
    x = torch.randn(64, 4)
    y = torch.tanh(3 * (x[:, :1] - x[:, 3:]))
    optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
    for _ in range(200):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(model(x), y).backward()
        optimiser.step()
        layer.constrain()

    assert torch.nn.functional.mse_loss(model(x), y) < 0.1 * y.var()
    weights = layer.weights["W"].detach()
    assert torch.equal(weights, weights.T) and torch.linalg.matrix_norm(weights, 2) < 0.501
    assert (network.parameters["W"] == weights.numpy()).all()
    assert not torch.equal(untrained[1].weights["W"], weights)
    untrained.load_state_dict(model.state_dict())
    assert torch.equal(untrained(x), model(x))


def test_a_failed_backward_solve_raises():
    output = Layer(unstable_backward(), "z")(torch.zeros(2, requires_grad=True))
    with pytest.raises(settle.ConvergenceError, match="in the backward pass, sample 1 ended as diverged"):
        output[1].backward()


def test_sampling_follows_the_seed_of_torch():
    network = settle.Network.from_text(
        "input scale\nunit z\nrule z ~ normal(0, scale)\nsolve damped(steps = 1)"
    )
    layer, scale = Layer(network, "z"), torch.ones(8, requires_grad=True)
    torch.manual_seed(0)
    first, second = layer(scale), layer(scale)
    torch.manual_seed(0)
    assert torch.equal(layer(scale), first) and not torch.equal(first, second)
    first.sum().backward()
    assert torch.allclose(scale.grad, first)


LOOKUP = """
input x[3]
index at[3] < 3
param keys[3] ~ uniform(1, 2)
unit z[3]
rule z[i] = keys[i]^2 * x[at[i]]
"""


def lookup_network(table=(0, 1, 2)):
    network = settle.Network.from_text(LOOKUP)
    network.assign({"at": table})
    return network


def test_layers_of_one_network_share_their_weights():
    network = lookup_network()
    layers = torch.nn.ModuleList([Layer(network, "z"), Layer(network, "z"), Layer(lookup_network(), "z")])
    assert len(list(layers.parameters())) == 2
    assert layers[0].weights["keys_"] is layers[1].weights["keys_"]


def test_a_state_dict_holds_the_tables():
    saved, other = Layer(lookup_network((2, 0, 1)), "z"), Layer(lookup_network(), "z")
    other.load_state_dict(saved.state_dict())
    x = torch.tensor([1.0, 2, 3])
    assert torch.equal(other(x), saved(x))


def test_the_gradient_is_at_the_weights_of_the_forward_pass():
    network = lookup_network()
    layer = Layer(network, "z")
    before = torch.tensor(network.parameters["keys"])
    output = layer(torch.ones(3))
    network.parameters["keys"] = [9, 9, 9]
    output.sum().backward()
    assert torch.allclose(layer.weights["keys_"].grad, 2 * before)


def test_a_second_derivative_is_refused_and_an_overflow_is_passed_on():
    layer, x = Layer(lookup_network(), "z"), torch.ones(3, requires_grad=True)
    with pytest.raises(settle.UsageError, match="no second derivative"):
        torch.autograd.grad(layer(x).sum(), x, create_graph=True)
    (layer(x).sum() * torch.inf).backward()
    assert x.grad.isnan().all()
