"""What cannot fit is refused before it is allocated, and what fits costs no more than its size asks."""

import os
import re
import subprocess

from support import SOURCE, UserTest

MEBIBYTE = 1 << 20
LIMIT = 2048 * MEBIBYTE

LAYER = """
const layers = 1
const n = 8
const spread = 1
input image[16]
param U[layers, 16, n] ~ normal(0, 0.1)
param V[layers, 16, n] ~ normal(0, 0.1)
unit z[spread, n]
rule z[s, j] = tanh(z[s, j] / 2 + sum(l, i: image[i] * U[l, i, j] * V[l, i, j]))
error sum(s, j: z[s, j]^2)
solve damped(steps = 20)
learn minimize main with adam(lr = 0.001)
report size = z[0, 0]
"""


def stack(depth, width):
    """Layers that are each declared on their own."""
    lines = ["input z0[16]"]
    for k in range(1, depth + 1):
        lines += [f"param W{k}[{16 if k == 1 else width}, {width}]", f"unit z{k}[{width}]"]
        lines += [f"energy sum(j: (z{k}[j] - tanh(sum(i: z{k - 1}[i] * W{k}[i, j])))^2) / 2"]
    return "\n".join(
        [*lines, "solve damped(rate = 0.1, steps = 30)", "learn minimize main with sgd(lr = 0.1)"]
    )


class Sizes(UserTest):
    def within_limit(self, *words, status=0):
        """Runs settle in 2 GiB, so that every machine refuses the same. Gives its peak MiB and its messages."""
        with subprocess.Popen(
            ["prlimit", f"--as={LIMIT}", "settle", *map(str, words)],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            messages = process.stderr.read()
            _, ending, usage = os.wait4(process.pid, 0)
        self.assertEqual(os.waitstatus_to_exitcode(ending), status, messages)
        return usage.ru_maxrss * 1024 / MEBIBYTE, messages

    def test_what_cannot_fit_is_refused_with_its_size_before_memory_is_filled(self):
        self.write("net.ign", LAYER)
        data = "--data=stripes"
        # Each array of weights would fit alone.
        weights = ["-Dlayers=200", "-Dn=100000"]
        units = ["-Dspread=20000", "-Dn=100000"]
        commands = [["run", data], ["train", data], ["eval", data], ["bench"], ["check"]]
        calls = [[*command, *sizes] for command in commands for sizes in [weights, units]]
        # The weights fit, but not with the optimiser's state. The network fits, but not this batch.
        calls += [["train", data, "-Dlayers=50", "-Dn=100000"], ["bench", "--batch=1000000000"]]
        for command, *options in calls:
            with self.subTest(command=command, options=options):
                peak, messages = self.within_limit(command, "net.ign", *options, status=1)
                needed = re.search(r"(\d+) MiB are needed, and this process can have \d+ MiB", messages)
                self.assertGreater(int(needed[1]) * MEBIBYTE, LIMIT)
                self.assertLess(peak, 200)
        # It may be meant for a larger machine.
        self.within_limit("compile", "net.ign", *weights, "-o", "net.o")

    def test_sizes_that_would_overflow_are_refused(self):
        self.write("net.ign", "input x[2^24]\nunit z[2^24]\nrule z[i] = sum(j: exp(x[i] * x[j]) * z[j])")
        self.assertIn(
            "the limit is 2^42", self.within_limit("compile", "net.ign", "-o", "net.o", status=1)[1]
        )

    def test_one_large_sample_does_not_need_the_room_of_many(self):
        self.write("net.ign", LAYER)
        self.within_limit("run", "net.ign", "--data=stripes", "-Dspread=200", "-Dn=20000", "--steps=2")

    def test_evaluation_takes_a_smaller_batch_where_its_own_would_not_fit(self):
        self.write("net.ign", "input x\nunit z\nrule z = x\nreport wide[i < 1500000] = z + i")
        self.write("data.csv", "x\n" + "1\n" * 512)
        self.within_limit("eval", "net.ign", "--data=data.csv")

    def test_memory_is_flat_from_10_updates_to_10_000(self):
        train = ["train", self.write("net.ign", LAYER), "--data=stripes", "--batch=6", "--metrics=log.csv"]
        self.settle(*train)  # fills the cache, as compiling would hide a leak
        few, many = (self.within_limit(*train, "--epochs", epochs)[0] for epochs in [5, 5000])
        self.assertLess(many, few + 1)

    def test_code_is_flat_in_width_and_no_more_than_linear_in_depth(self):
        def instructions(*words):
            listing = self.settle("compile", *words, "--emit=loops").stdout
            return int(re.search(r"(\d+) instructions", listing)[1])

        def of_stack(depth, width):
            return instructions(self.write("net.ign", stack(depth, width)))

        usual = of_stack(6, 256)
        self.assertLess(of_stack(6, 2560), 2 * usual)
        self.assertLess(of_stack(60, 256), 11 * usual)
        deep = SOURCE / "examples/predictive/deep.ign"
        self.assertLess(instructions(deep, "-Ddepth=200"), 2 * instructions(deep))
