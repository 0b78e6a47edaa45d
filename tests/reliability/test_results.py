"""A result is right, or else it is flagged."""

import csv
import json
import math
import re

from support import SOURCE, UserTest

# With one weight on both sides, so that its gradient has two parts.
TIED = """
const hidden = 40
input image[16]
param W[16, hidden] ~ normal(0, 0.1)
unit z[hidden]
unit y[16]
rule z[j] = tanh(sum(i: (image[i] + 0.2 * y[i]) * W[i, j]))
rule y[i] = sum(j: W[i, j] * z[j])
error sum(i: (y[i] - image[i])^2)
solve damped(rate = 0.5)
learn minimize main with adam(lr = 0.002)
report loss = sum(i: (y[i] - image[i])^2)
"""

# Each sample chooses its own dynamics. With gain = 0.5 and hole = 1, z = 2 w and the gradient is 4 w.
CHOSEN = """
input gain
input hole
param w
unit z
rule z = gain * z + w + log(hole)
error z^2 / 2
solve damped(rate = 1, tol = 1e-6, max_steps = 200)
learn minimize main with sgd(lr = 0.1)
"""
GOOD = (0.5, 1)
FAILURES = [
    ("step_limit", (0.999, 1)),
    ("step_limit", (-1, 1)),
    ("diverged", (3, 1)),
    ("not_finite", (0.5, -1)),
]

# The slope at 0, 1e-30, 1e30 and -1e30. None where it or the value is not finite in f32.
SLOPES = {
    "abs(@)": (0, 1, 1, -1),
    "relu(@)": (0, 1, 1, 0),
    "sqrt(@)": (None, 5e14, 5e-16, None),
    "@^(2/3)": (None, 2e10 / 3, 2e-10 / 3, None),
    "@^1.5": (0, 1.5e-15, None, None),
    "@^two": (0, 2e-30, None, None),
    "two^@": (math.log(2), math.log(2), None, 0),
    "exp(@)": (1, 1, None, 0),
    "log(@)": (None, 1e30, 1e-30, None),
    "1 / @": (None, None, 0, 0),
    "tanh(@)": (1, 1, 0, 0),
    "sigmoid(@)": (0.25, 0.25, 0, 0),
    "softplus(@)": (0.5, 0.5, 1, 0),
    "logsumexp(k < 2: k * @)": (0.5, 0.5, 1, 0),
}

# Each means something to C, to its library or to the generated code.
AWKWARD_NAMES = ["double", "main", "exp", "int", "NULL", "errno", "__FILE__", "θ", "theta"]
AWKWARD_NAMES += ["batch", "arrays", "scratch", "i0", "settle_run"]

# The examples' sizes, cut down to suit the interpreter.
SMALL = {"pixels": 16, "hidden": 5, "wide": 6, "narrow": 5, "middle": 6, "side": 8, "first": 2, "second": 2}
SMALL |= {"depth": 3, "n": 4, "seen": 3, "classes": 3}


class Results(UserTest):
    def result(self, *words, status=0):
        return json.loads(self.settle(*words, "--json", status=status).stdout.splitlines()[-1])

    def arrays(self, name, **arrays):
        return self.write(name, json.dumps(arrays))

    def assert_near(self, got, wanted, tolerance):
        for one, other in zip(got, wanted, strict=True):
            self.assertAlmostEqual(one, other, delta=tolerance * max(map(abs, wanted)))

    def gradient(self, program, *options):
        result = self.result("run", self.write("net.ign", program), "--data", "stripes", *options)
        return [entry for row in result["gradient"]["W"] for entry in row]

    def test_there_is_no_gradient_if_the_units_settle_but_their_feedback_does_not(self):
        # z starts on an unstable fixed point, and stays there.
        self.write(
            "net.ign", "param w ~ uniform(2, 3)\nunit z\nrule z = w * z\nerror (z - 1)^2\nsolve damped()"
        )
        done = self.settle("run", "net.ign", "--json", status=2)
        result = json.loads(done.stdout)
        self.assertEqual((result["units"], result["gradient"]), ({"z": 0}, None))
        self.assertIn("in the array 'z''", done.stderr)

    def test_each_kind_of_failed_sample_is_counted_and_adds_nothing(self):
        statuses, samples = zip(("converged", GOOD), *FAILURES, strict=True)
        gain, hole = zip(*samples * 8, strict=True)
        given = [self.write("net.ign", CHOSEN), "--load", self.arrays("w.json", w=1)]
        data = self.arrays("data.json", gain=gain, hole=hole)
        run = self.result("run", *given, "--load", data, status=2)
        self.assertEqual(run["status"], list(statuses) * 8)
        self.assert_near([run["gradient"]["w"]], [4 / 5], 1e-4)

        train = ["train", *given, "--data", data, "--epochs", 1, "--batch", 40]
        self.assertEqual(self.result(*train, "--max-failed", 1, "--save", "went")["unconverged"], 32)
        self.assertIn("32 of the last 40", self.result(*train, "--save", "stopped", status=2)["error"])
        good = self.arrays("good.json", gain=GOOD[0], hole=GOOD[1])
        for checkpoint, w in [("went", 1 - 0.1 * 4 / 5), ("stopped", 1)]:
            z = self.result("run", "net.ign", "--load", checkpoint, "--load", good)["units"]["z"]
            self.assert_near([z], [2 * w], 1e-4)

    def test_a_slope_at_zero_or_at_an_extreme_is_right_or_flagged(self):
        points = [0, 1e-30, 1e30, -1e30]
        for function, slopes in SLOPES.items():
            energy = function.replace("@", "(x[i] + w[i])")
            # Each sample is at one point, and reaches only that point's weight.
            self.write(
                "net.ign",
                "input x[4]\ninput point\ninput two\nparam w[4]\nunit z\nrule z = 0\n"
                f"energy sum(i: where(i == point, {energy}, 0))",
            )
            given = self.arrays("x.json", x=points, point=[0, 1, 2, 3], two=2)
            result = self.result("run", "net.ign", "--load", given, status=2 if None in slopes else 0)
            for point, slope, status, got in zip(points, slopes, result["status"], result["gradient"]["w"]):
                with self.subTest(function=function, point=point):
                    self.assertEqual(status, "not_finite" if slope is None else "converged")
                    self.assert_near([4 * got], [slope or 0], 1e-5)

    def test_the_gradient_scales_with_a_tiny_or_a_huge_error(self):
        usual = self.gradient(TIED)
        for scale in [1e-13, 1e-25, 1e13]:
            scaled = self.gradient(TIED.replace("error ", f"error {scale} * "))
            self.assert_near([entry / scale for entry in scaled], usual, 1e-4)

    def test_the_precisions_agree(self):
        self.assert_near(self.gradient(TIED), self.gradient(TIED, "--precision", "f64"), 1e-4)
        refused = self.settle("run", "net.ign", "--data", "stripes", "--tol", 1e-10, status=1)
        self.assertIn("f32 cannot reach", refused.stderr)

    def test_a_tied_weight_has_its_whole_gradient_and_comes_back_from_a_checkpoint(self):
        given = [self.write("net.ign", TIED), "--data", "stripes"]
        trained = self.result("train", *given, "--save", "run")
        self.assertEqual(self.result("eval", *given, "--load", "run")["loss"], trained["loss"])
        checked = self.result("check", *given, "--load", "run")
        self.assertEqual(checked["phases"]["main"]["parameters"]["W"]["finding"], "passed")

    def test_every_example_passes_its_check_in_f64(self):
        examples = [path for path in (SOURCE / "examples").rglob("*.ign") if path.parent.name != "parts"]
        self.assertTrue(examples)
        for path in examples:
            text = path.read_text()
            text += "".join((path.parent / used).read_text() for used in re.findall(r'use "(.*)"', text))
            sizes = [f"-D{name}={size}" for name, size in SMALL.items() if f"const {name} " in text]
            values = path.with_suffix(".json")
            options = [f"--load={values}"] if values.exists() else sizes
            with self.subTest(path.name):
                self.settle("check", path, *options, "--precision=f64", "--samples=1", "--entries=4")

    def test_a_seed_gives_the_same_checkpoint_on_any_number_of_threads(self):
        images = [[(row * column) % 7 / 7 for column in range(16)] for row in range(150)]
        data = self.arrays("data.json", image=images)
        for program in [self.write("net.ign", TIED), SOURCE / "examples/sampling/rbm_persistent.ign"]:
            sizes = ["-Dhidden=200"] + ([] if program == "net.ign" else ["-Dpixels=16"])
            saved = []
            for seed, threads in [(0, 1), (0, 2), (0, 4), (1, 4)]:
                self.settle(
                    *[
                        "train",
                        program,
                        *sizes,
                        "--data",
                        data,
                        "--batch=100",
                        "--epochs=2",
                        "--max-failed=1",
                    ],
                    *["--seed", seed, "--threads", threads, "--save=run", "--overwrite"],
                )
                saved.append((self.folder / "run").read_bytes())
            self.assertEqual([weights == saved[0] for weights in saved], [True, True, True, False])

    def test_names_and_comments_stay_text_in_c_latex_and_csv(self):
        lines = [r"# */ #error escaped ??/ \input{absent} \end{align*}", "input x"]
        for name in AWKWARD_NAMES:
            lines += [
                f"param {name}_ ~ uniform(0, 1)",
                f"unit {name}",
                rf"rule {name} = {name}_ * x  # */ ! \ ",
            ]
            lines += [f"error {name}^2  # $ }} %", f"report _{name} = {name}"]
        lines += ["solve damped(steps = 3)", "learn minimize main with sgd(lr = 0.01)"]
        (self.folder / "a*").mkdir()
        program = self.write('a*/#error "%s\\\n??.ign', "\n".join(lines))

        strict = [
            "gcc",
            "-std=c11",
            "-Wall",
            "-Wextra",
            "-Werror",
            "-fsyntax-only",
            f"-I{SOURCE}/runtime/core",
        ]
        self.settle("compile", program, "--emit", "c", "-o", "net.c")
        self.settle("compile", program, "-o", "net.o")
        self.shell(*strict, "net.c")
        self.shell(*strict, "-include", "errno.h", "-include", "math.h", "-xc", "net.h")

        latex = self.settle("derive", program, "--format", "latex").stdout
        self.assertIn(r"\_\_FILE\_\_", latex)
        self.assertNotRegex(latex, r"(?<!\\)[#%$]|\\input")
        self.assertEqual(latex.count(r"\begin{align*}"), latex.count(r"\end{align*}"))

        self.settle("train", program, "--data", self.arrays("x.json", x=[1, 2]), "--metrics", "log.csv")
        header = next(csv.reader((self.folder / "log.csv").read_text().splitlines()))
        self.assertLessEqual({f"train__{name}" for name in AWKWARD_NAMES}, set(header))
