import gc
import signal
import threading
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from programs import CLASSIFIER, LINEAR, samples

import settle
from settle import Network


@pytest.fixture(scope="module")
def linear():
    return Network.from_text(LINEAR)


def fixed_point(network, x):
    return np.linalg.solve(np.eye(3) - network.parameters["W"], np.asarray(x, float).T).T


def test_constants_and_declarations():
    network = Network.from_text(
        LINEAR + "const gain = 1\nreport g = gain in main", constants={"n": 5, "gain": Fraction(1, 4)}
    )
    assert network.inputs == {"x": (5,)}
    assert (network.phases, network.trainable, network.dtype) == (["main"], ["W"], "float32")
    assert network.relax({"x": np.ones(5)}).reports["g"] == 0.25


BASE = np.arange(12.0).reshape(4, 3)
LAYOUTS = {
    "list": BASE.tolist(),
    "fortran": np.asfortranarray(BASE),
    "strided": np.arange(24, dtype=np.float32).reshape(4, 6)[::-1, ::2],
    "broadcast": np.broadcast_to(np.float32(2), (4, 3)),
    "unaligned": np.frombuffer(b"x" + BASE.tobytes(), offset=1).reshape(4, 3),
    "one sample": BASE[1],
    **{dtype: BASE.astype(dtype) for dtype in ("f2", "f4", ">f4", ">f8", "g", "u1", ">i4", "i8", "?")},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_real_array_is_read_rightly(linear, layout):
    x = LAYOUTS[layout]
    assert_allclose(linear.relax({"x": x}).units["z"], fixed_point(linear, x), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": BASE + 1j}, "'x' has elements of type complex128"),
        ({"x": ["1", "2", "3"]}, "not real numbers"),
        ({"x": None}, "not real numbers"),
        ({"x": [[1, 2, 3], [1]]}, "'x' is not an array"),
        ({"x": np.ma.masked_less(BASE, 1)}, "masked"),
        ({"x": [1, np.nan, 3]}, r"x\[1\] is nan"),
        ({"x": BASE.T}, r"shape \[3, 4\]"),
        ({"x": BASE[:0]}, "no samples"),
        ({"xx": BASE}, "no parameter, input or unit 'xx'"),
        ({}, "'x' has no values"),
    ],
)
def test_bad_arrays_are_refused(linear, arguments, message):
    with pytest.raises(settle.DataError, match=message):
        linear.relax(arguments)


def test_bad_options_are_refused(linear):
    with pytest.raises(TypeError, match="mapping"):
        linear.relax(BASE)
    with pytest.raises(settle.UsageError, match="no phase 'mian'"):
        linear.relax({"x": BASE}, phase="mian")
    with pytest.raises(settle.UsageError, match="f32, f64 or bf16"):
        Network.from_text(LINEAR, precision="f16")


def test_parameters_are_shared_and_outlive_the_network():
    network = Network.from_text(LINEAR)
    weights = network.parameters["W"]
    weights[...] = np.eye(3) / 4
    network.parameters["W"] *= 2
    first = network.relax({"x": np.ones(3)})
    network.relax({"x": np.zeros(3)})
    assert np.shares_memory(first.units["z"], first.units["z"])
    units = first.units["z"]
    del network, first
    gc.collect()
    assert_allclose(units, 2, rtol=1e-5)
    assert_array_equal(weights, np.eye(3) / 2)


def test_a_table_changes_only_by_checked_assignment():
    network = Network.from_text("input x[2]\nindex at[2] < 2\nunit z[2]\nrule z[i] = x[at[i]]")
    network.parameters["at"] = [1, 0]
    assert_allclose(network.relax({"x": [3, 4]}).units["z"], [4, 3], rtol=1e-4)
    with pytest.raises(ValueError, match="read-only"):
        network.parameters["at"][0] = 9
    with pytest.raises(settle.DataError, match="from 0 to 1"):
        network.parameters["at"] = [9, 0]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (b"unit z\nrule z = zz", settle.CompileError),
        (b"unit z # \xff\nrule z = \xff", settle.CompileError),
        (b"unit z\nrule z = 2 * z + 1\nsolve damped(tol = 1e-6)", settle.ConvergenceError),
    ],
)
def test_errors_have_the_command_lines_text(tmp_path, command, text, error):
    path = tmp_path / "bad.ign"
    path.write_bytes(text)
    with pytest.raises(error) as raised:
        Network.from_file(path).relax()
    assert str(raised.value) in command("run", path).stderr


def test_keep_going_reports_each_sample():
    network = Network.from_text("input a\nunit z\nrule z = a * z + 1\nsolve damped(tol = 1e-6)")
    assert network.relax({"a": [0.5, 2]}, keep_going=True).status == ["converged", "diverged"]
    assert network.relax({"a": 2}, solver=settle.Solver(steps=3)).units["z"] == 7


def test_gradients():
    network, data = Network.from_text(CLASSIFIER, precision="f64"), samples(5)
    weights = network.parameters["W"]
    error = data["x"] @ weights - data["label"]
    for result in (
        network.gradient(data, input_gradients=True),
        network.relax(data, phase="taught", gradients=True, input_gradients=True),
    ):
        assert_allclose(result.objective, (error**2).sum(axis=1) / 2)
        assert_allclose(result.gradients["W"], data["x"].T @ error / 5)
        assert_allclose(result.input_gradients["x"], error @ weights.T)


def test_check():
    result = Network.from_text(CLASSIFIER).check(phase="taught")
    assert result and "parameter='W', finding='passed'" in repr(result)
    drifting = Network.from_text("param w\nunit z\nenergy z + w * z").check()
    assert not drifting and drifting.failures


def test_fit_gives_the_command_lines_weights(tmp_path, command, capsys):
    program, data = tmp_path / "net.ign", tmp_path / "data.npz"
    program.write_text(CLASSIFIER)
    np.savez(data, **samples())
    command("train", program, "--data", data, "--epochs=3", "--save", tmp_path / "net.safetensors")
    expected = Network.from_file(program)
    expected.load(tmp_path / "net.safetensors")
    for source in (data, samples(), expected.read_data(data)[0]):
        network, epochs = Network.from_file(program), []
        result = network.fit(source, test=samples(50), epochs=3, on_epoch=epochs.append)
        assert_array_equal(network.parameters["W"], expected.parameters["W"])
        assert [(epoch.epoch, epoch.split) for epoch in epochs] == [(1, "test"), (2, "test"), (3, "test")]
        assert result.evaluation.reports == network.evaluate(samples(50)).reports
        assert result.evaluation.reports["accuracy"] > 0.9
        assert "epoch 3/3: 100%" in capsys.readouterr().err


def test_save_load_and_predict(tmp_path):
    path, x = tmp_path / "net.safetensors", samples()["x"]
    network, other = Network.from_text(CLASSIFIER, seed=1), Network.from_text(CLASSIFIER, seed=2)
    network.save(path)
    with pytest.raises(settle.DataError, match="already exists"):
        other.save(path)
    other.load(path)
    assert_allclose(other.predict({"x": x}, ["z"])["z"], x @ network.parameters["W"], atol=1e-6)
    with pytest.warns(settle.SettleWarning, match="another text"):
        Network.from_text(CLASSIFIER + "# changed").load(path)
    with pytest.raises(settle.DataError, match="label"):
        network.fit({"x": x})


def test_ctrl_c_stops_a_fit_that_lets_other_threads_run(tmp_path):
    network, path = Network.from_text(CLASSIFIER, threads=1), tmp_path / "net.safetensors"
    weights = network.parameters["W"]
    start = weights.copy()

    # It can see the weights move only if fit has let go of the GIL.
    def interrupt():
        while np.array_equal(weights, start):
            pass
        signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        network.fit(samples(), epochs=10**8, save=path, progress=False)
    signal.signal(signal.SIGINT, previous)
    saved = Network.from_text(CLASSIFIER)
    saved.load(path)
    assert_array_equal(saved.parameters["W"], weights)


def test_a_callback_can_use_the_network_and_end_the_run():
    network, seen = Network.from_text(CLASSIFIER), []
    waiting = threading.Thread(target=lambda: seen.append(network.parameters["W"].copy()))

    def on_epoch(epoch):
        seen.append(network.parameters["W"].copy())
        if epoch.epoch == 2:
            raise StopIteration
        waiting.start()

    with pytest.raises(StopIteration):
        network.fit(samples(), epochs=5, on_epoch=on_epoch, progress=False)
    waiting.join()
    assert len(seen) == 3 and not np.array_equal(seen[0], seen[1])
    assert_array_equal(seen[2], seen[1])


def test_backward_sums_over_the_samples_that_share_an_argument(linear):
    cotangent = BASE / 10
    gradients = linear.backward({"x": np.ones(3), "z": BASE}, {"z": cotangent}, ["x", "z"])
    inverse = np.linalg.inv(np.eye(3) - linear.parameters["W"])
    assert_allclose(gradients["x"], cotangent.sum(axis=0) @ inverse, rtol=1e-4)
    assert_array_equal(gradients["z"], np.zeros((4, 3)))


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"cotangents": {"zz": BASE}}, settle.UsageError, "no output 'zz'"),
        ({"cotangents": {"z": BASE[0]}}, settle.DataError, "cotangent of 'z' has the shape"),
        ({"arrays": {"x": BASE, "W": BASE}}, settle.DataError, "'W' has the shape"),
        ({"by": ["z"]}, settle.UsageError, "not among the arrays"),
        ({"solver": settle.Solver(steps=65)}, settle.CompileError, "65 fixed steps, and the limit is 64"),
        ({"solver": settle.Solver("anderson", steps=3)}, settle.CompileError, "only `damped`"),
        ({"solver": settle.Solver(max_steps=1)}, settle.ConvergenceError, "step_limit"),
    ],
)
def test_backward_refuses_what_it_cannot_do_exactly(linear, changes, error, message):
    with pytest.raises(error, match=message):
        linear.backward(**{"arrays": {"x": BASE}, "cotangents": {"z": BASE}, "by": ["W"]} | changes)
