"""Small programs that the tests share."""

import numpy as np

import settle

LINEAR = """
const n = 3
input x[n]
param W[n, n] ~ normal(0, 0.2)
unit z[n]
rule z[i] = x[i] + sum(j: W[i, j] * z[j])
solve damped(tol = 1e-6)
"""

CLASSIFIER = """
input x[2]
input label[2]
param W[2, 2] ~ normal(0, 0.1)
unit z[2]
energy sum(k: (z[k] - sum(i: x[i] * W[i, k]))^2) / 2
phase guess { solve damped(steps = 1) }
phase taught {
  clamp z[k] = label[k]
  solve damped(steps = 0)
}
learn minimize taught with adam(lr = 0.05)
report accuracy(z, label) in guess
"""

RECURRENT = """
input x[2]
param U[3, 2] ~ normal(0, 1)
param W[3, 3] ~ normal(0, 0.3) symmetric hollow
param V[3] ~ normal(0, 1)
unit z[3]
let score = sum(j: V[j] * z[j]^2)
report twice = 2 * score in main
rule z[i] = tanh(sum(j: W[i, j] * z[j]) + sum(j: U[i, j] * x[j]))
"""

INTRINSIC = """
input x[2]
input target[3]
param W[2, 3] ~ normal(0, 0.3)
pair a[2] <-> b
pair p[3] <-> o
potential 2 * sum(i, k: W[i, k] * a[i] * p[k]) + sum(k: relu(p[k] + o[k])^2) / 4
error sum(i: x[i] * b[i])
"""

ENERGY = """
input x[2]
input target[2]
param W[2, 3] ~ normal(0, 0.5)
param V[3, 2] ~ normal(0, 0.5)
unit z[3]
unit top[2]
energy sum(j: (z[j] - sum(i: x[i] * W[i, j]))^2) / 2
energy sum(k: (top[k] - sum(j: tanh(z[j]) * V[j, k]))^2) / 2
"""

# The second phase leaves z undriven, so that its gradient passes through the first.
STAGES = """
input x[2]
param W[2, 2] ~ normal(0, 0.3)
unit z[2]
unit y[2]
phase first {
  rule z[i] = tanh(x[i] + sum(j: W[i, j] * z[j]))
  solve damped(tol = 1e-13)
}
phase second from first {
  rule y[i] = z[i] * x[i] + tanh(sum(j: W[j, i] * y[j]))
  solve damped(tol = 1e-13)
}
phase third from second {
  rule z[i] = z[i] * y[i]
  solve damped(steps = 2)
}
"""

TO_TOLERANCE = "solve damped(rate = 0.5, tol = 1e-13, max_steps = 5000)\n"
NUDGED = ENERGY + "phase free {}\nphase taught from free { clamp top[k] = target[k] }\n" + TO_TOLERANCE
LINEAR_ERROR = "error sum(k: target[k] * o[k])\n"
HELD_ERROR = "error held -sum(k: (tanh(o[k]) - target[k])^2) / 8\n"
PATH = "solve damped(rate = 0.5, steps = 3)\nreport path[i] = z[i] in main each step\n"

# A program, a phase, its outputs, and the units that are given starting values.
LAYERS = {
    "rule": (RECURRENT + TO_TOLERANCE, "", ["z", "score", "twice"], []),
    "default solver": (RECURRENT, "", ["z"], []),
    "newton": (RECURRENT + "solve newton(tol = 1e-13)", "", ["z"], []),
    "elementwise sweep": (RECURRENT + "solve sweep(tol = 1e-13, order = [shuffled(z)])", "", ["z"], []),
    "fixed steps": (RECURRENT + PATH, "", ["z", "path"], ["z"]),
    "rule and error": (RECURRENT + "error score\n" + TO_TOLERANCE, "", ["objective"], []),
    "intrinsic objective": (INTRINSIC + LINEAR_ERROR + TO_TOLERANCE, "", ["objective"], []),
    "intrinsic units": (
        INTRINSIC + LINEAR_ERROR + "solve sweep(tol = 1e-13)",
        "",
        ["o", "b", "objective"],
        [],
    ),
    "fixed sweeps": (INTRINSIC + LINEAR_ERROR + "solve sweep(steps = 2)", "", ["b", "objective"], []),
    "held error": (INTRINSIC + HELD_ERROR + TO_TOLERANCE, "", ["objective"], []),
    "clamped energy": (NUDGED, "taught", ["objective"], []),
    "three phases": (STAGES, "third", ["z"], []),
}


def layer_case(name):
    """An f64 network, the options of its layer, and arguments for two samples."""
    text, phase, outputs, started = LAYERS[name]
    network = settle.Network.from_text(text, precision="f64", threads=1)
    shapes = network.inputs | {unit: network.units[unit] for unit in started}
    random = np.random.default_rng(0)
    arguments = {name: random.normal(size=(2, *shape)) for name, shape in shapes.items()}
    return network, {"outputs": outputs, "phase": phase}, arguments


def unstable_backward():
    """At x = 0 it starts at its fixed point, which repels, so only the backward solve fails."""
    return settle.Network.from_text("input x\nunit z\nrule z = 2 * z + x\nsolve damped(tol = 1e-6)")


def samples(count=200):
    x = np.random.default_rng(0).normal(size=(count, 2))
    return {"x": x, "label": np.eye(2)[(x[:, 0] > x[:, 1]).astype(int)]}
