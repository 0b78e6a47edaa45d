"""A slip on the command line, or a run that goes wrong, gives no false figure and loses no good weights."""

import json
import re
import struct

from support import UserTest

# z = x / (1 - w), and the target draws w past 1, where z diverges.
RUNAWAY = """
input x
param w ~ uniform(0.1, 0.1)
unit z
rule z = x + w * z
error (z - 100)^2 / 2
solve damped(tol = 1e-5, max_steps = 300)
learn minimize main with sgd(lr = 0.001)
"""

CLASSIFIER = """
input image[16]
input label[2]
param W[16, 2] ~ normal(0, 0.1)
param b[2]
unit y[2]
rule y[k] = b[k] + sum(i: W[i, k] * image[i])
error sum(k: (y[k] - label[k])^2)
learn minimize main with sgd(lr = 0.02)
report accuracy(y, label)
report loss = sum(k: (y[k] - label[k])^2)
"""
TRAIN = ["train", "net.ign", "--data=stripes", "--classes=3,1"]


class Slips(UserTest):
    def setUp(self):
        super().setUp()
        self.write("net.ign", CLASSIFIER)

    def result(self, *words):
        return json.loads(self.settle(*words, "--json").stdout.splitlines()[-1])

    def test_a_run_that_stops_converging_keeps_weights_that_converge(self):
        self.write("runaway.ign", RUNAWAY)
        self.write("x.csv", "x\n" + "1\n" * 64)
        train = ["train", "runaway.ign", "--data=x.csv", "--batch=64", "--save=run", "--overwrite"]
        stopped = self.settle(*train, "--epochs=20", status=2).stderr
        epoch = int(stopped.split("in epoch ")[1].split(",")[0])
        self.assertGreater(epoch, 2)
        # The second run ends with the very update that breaks the weights.
        for epochs in [20, epoch - 1]:
            message = self.settle(*train, f"--epochs={epochs}", status=2).stderr
            self.assertIn(f"those of update {epoch - 2};", message)
            self.assertEqual(
                self.result("eval", "runaway.ign", "--data=x.csv", "--load=run")["unconverged"], 0
            )

    def test_one_bad_sample_costs_no_good_epoch(self):
        self.write("gain.ign", RUNAWAY.replace("x + w * z", "1 + x * w * z"))
        self.write("x.csv", "x\n50\n" + "1\n" * 127)
        train = ["train", "gain.ign", "--data=x.csv", "--batch=1", "--no-shuffle", "--lr=5e-6", "--epochs=40"]
        message = self.settle(*train, status=2).stderr
        stopped, kept = (
            int(re.search(rf"{words} (\d+)", message)[1]) for words in ["before update", "those of update"]
        )
        self.assertGreater(stopped, 3 * 128)
        self.assertLess(stopped - kept, 2 * 128)

    def test_weights_are_scored_on_the_classes_that_they_learned(self):
        trained = self.result(*TRAIN, "--epochs=30", "--save=run")
        score = ["eval", "net.ign", "--data=stripes", "--load=run"]
        self.assertEqual(self.result(*score)["loss"], trained["loss"])
        self.assertIn("trained on the classes 3,1, not 1,3", self.settle(*score, "--classes=1,3").stderr)

    def test_parameters_that_no_file_gives_are_named(self):
        self.write("part.json", '{"b": [0, 1]}')
        for words in [["eval", *TRAIN[1:]], ["compile", "net.ign", "-o", "net.o"]]:
            self.assertIn("untrained: W\n", self.settle(*words, "--load=part.json").stderr)

    def test_metrics_hold_each_epoch_once_under_the_right_header(self):
        self.settle(*TRAIN, "--epochs=2", "--save=early", "--metrics=log.csv")
        resume = [*TRAIN, "--epochs=4", "--resume=early", "--overwrite", "--metrics=log.csv"]
        for _ in range(2):
            self.settle(*resume, "--save=late")
        rows = self.read("log.csv").decode().splitlines()
        self.assertEqual([row.split(",")[0] for row in rows[1:]], ["1", "2", "3", "4"])
        self.write("log.csv", "epoch,other\n1,2\n")
        self.assertIn("other columns", self.settle(*resume, "--save=late", status=1).stderr)
        self.assertEqual(self.read("log.csv"), b"epoch,other\n1,2\n")

    def test_options_that_would_do_nothing_or_harm_are_refused_at_once(self):
        self.write("uses.ign", 'use "net.ign"')
        self.write("train-labels-idx1-ubyte", "")
        for words, cause in [
            ([*TRAIN, "--save", ""], "empty"),
            ([*TRAIN, "--save=run.npz"], "cannot end in .npz"),
            ([*TRAIN, "--metrics=absent/log.csv"], "cannot write the metrics"),
            ([*TRAIN, "--metrics=train-labels-idx1-ubyte"], "would overwrite"),
            (["compile", "uses.ign", "--emit=ir", "-o", "net.ign"], "would overwrite"),
            (["bench", "net.ign", "--classes=1"], "need --data"),
            (["eval", *TRAIN[1:], "--max-failed=nan"], "from 0 to 1"),
        ]:
            refused = self.settle(*words, status=1)
            self.assertIn(cause, refused.stderr)
            self.assertEqual(refused.stdout, "")

    def test_scoring_needs_no_training_split(self):
        (self.folder / "t10k-images-idx3-ubyte").write_bytes(struct.pack(">IIII", 0x803, 3, 4, 4) + bytes(48))
        (self.folder / "t10k-labels-idx1-ubyte").write_bytes(struct.pack(">II", 0x801, 3) + bytes([0, 1, 1]))
        self.assertEqual(self.result("eval", "net.ign", "--data=.")["samples"], 3)
        self.assertIn("no train-images", self.settle("train", "net.ign", "--data=.", status=1).stderr)

    def test_bench_fits_its_default_batch_to_the_data(self):
        self.assertEqual(self.result("bench", *TRAIN[1:])["batch"], 6)
