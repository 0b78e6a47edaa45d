"""Kills, full disks and slips lose no work. SETTLE_KILLS sets the number of kills."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
import unittest

from support import BUILD, UserTest

KILLS = int(os.environ.get("SETTLE_KILLS", "6"))

# Its epochs are short and its checkpoint is large, so that many kills land in a write. It has chains, sampling
# and an optimiser's state. It has no schedule, so that a run can be cut to any number of epochs.
MACHINE = """
input image[16]
param W[16, 4000] ~ normal(0, 0.01)
unit v[16]
unit h[4000]
energy -sum(i, j: v[i] * W[i, j] * h[j])
rule v[i] ~ bernoulli(sigmoid(-grad(energy, v[i])))
rule h[j] ~ bernoulli(sigmoid(-grad(energy, h[j])))
phase data {
  clamp v[i] = image[i]
  solve sweep(steps = 1, order = [h])
}
phase model from last model {
  solve sweep(steps = 1, order = [v, h])
}
learn minimize data - model with adam(lr = 0.001)
"""
TRAIN = ["train", "machine.ign", "--data=stripes", "--batch=5", "--json"]
ENDLESS = "--epochs=100000"


def can_mount():
    probe = "unshare --user --map-root-user --mount mount -t tmpfs none /tmp"
    return subprocess.run(probe, shell=True, capture_output=True, check=False).returncode == 0


class Accidents(UserTest):
    def setUp(self):
        super().setUp()
        self.write("machine.ign", MACHINE)

    def start(self, *words):
        process = subprocess.Popen(
            [str(word) for word in words],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.enterContext(process)
        self.addCleanup(process.terminate)
        return process

    def epochs_in(self, name):
        saved = self.read(name)
        header = json.loads(saved[8 : 8 + int.from_bytes(saved[:8], "little")])
        return int(header["__metadata__"]["place/epoch"])

    def assert_ends_as_an_unbroken_run(self, name):
        epochs = f"--epochs={self.epochs_in(name) + 2}"
        self.settle(*TRAIN, epochs, "--resume", name)
        self.settle(*TRAIN, epochs, "--save=unbroken")
        self.assertTrue(self.read(name) == self.read("unbroken"))

    def test_a_run_that_is_killed_at_random_moments_gives_the_bytes_of_an_unbroken_one(self):
        dice = random.Random(1)
        for kill in range(KILLS):
            process = self.start("settle", *TRAIN, ENDLESS, "--save=run", "--resume")
            # Some come while it starts, compiles and fills the cache. The rest come after an epoch.
            if kill % 3 == 0:
                shutil.rmtree(self.folder / "cache", ignore_errors=True)
                time.sleep(dice.uniform(0, 0.2))
            else:
                self.assertIn(b"epoch", process.stdout.readline())
                time.sleep(dice.uniform(0, 0.02))
            process.kill()
            self.assertEqual(process.wait(), -signal.SIGKILL)
        self.assert_ends_as_an_unbroken_run("run")
        # A draft has a name only for the instant before it is renamed, when it is already whole.
        drafts = list(self.folder.glob(".settle-*"))
        for draft in drafts:
            self.settle("eval", "machine.ign", "--data=stripes", "--load", draft)
        print(f"{KILLS} kills in {self.epochs_in('run')} epochs left {len(drafts)} temporary files")

    @unittest.skipUnless(can_mount(), "it needs a mount namespace")
    def test_a_full_disk_is_reported_and_leaves_the_last_checkpoint(self):
        self.settle(*TRAIN, "--epochs=2", "--save=run")
        size = len(self.read("run")) * 3 // 2
        # The kernel cache is on the full disk too. The disk vanishes with the shell, so it is copied out.
        script = f"""mkdir disk && mount -t tmpfs -o size={size} none disk && cp run disk || exit 99
            head -c {size} /dev/zero > disk/filler; truncate --size=-4096 disk/filler
            SETTLE_CACHE_DIR=disk/cache "$@"; status=$?; cp -r disk left; exit $status"""
        done = self.shell(
            *["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, "sh"],
            *["settle", *TRAIN, "--epochs=4", "--resume=disk/run"],
            status=1,
        )
        self.assertIn("cannot write disk/run: No space left on device", done.stderr)
        left = {path.name for path in (self.folder / "left").rglob("*")}
        self.assertEqual(left, {"run", "filler", "cache"})
        self.assertTrue(self.read("left/run") == self.read("run"))
        self.assert_ends_as_an_unbroken_run("left/run")

    @unittest.skipUnless((BUILD / "lib/settle/libsettle_mpi.so").exists(), "it needs MPI")
    def test_a_job_fails_if_a_rank_is_killed_and_its_checkpoint_is_whole(self):
        launch = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 2]
        note_pid = ["sh", "-c", 'echo $$ > "rank$OMPI_COMM_WORLD_RANK"; exec "$@"', "sh"]
        for rank in [0, 1]:
            job = self.start(*launch, *note_pid, "settle", *TRAIN, ENDLESS, "--save=run", "--resume")
            reached = json.loads(job.stdout.readline())["epoch"]
            os.kill(int(self.read(f"rank{rank}")), signal.SIGKILL)
            job.communicate()
            self.assertNotEqual(job.returncode, 0)
            self.assertGreaterEqual(self.epochs_in("run"), reached)
        self.settle(*TRAIN, f"--epochs={self.epochs_in('run') + 1}", "--resume=run")

    def test_only_one_of_several_runs_that_start_together_gets_the_checkpoint(self):
        runs = [self.start("settle", *TRAIN, "--epochs=2", "--seed", seed, "--save=run") for seed in range(3)]
        statuses = [run.wait() for run in runs]
        self.assertEqual(sorted(statuses), [0, 1, 1])
        self.settle(*TRAIN, "--epochs=2", "--seed", statuses.index(0), "--save=alone")
        self.assertTrue(self.read("run") == self.read("alone"))

    def test_an_output_never_replaces_an_input_or_another_output(self):
        files = {
            "net.ign": "input x\nparam w\nunit z\nenergy (z - w * x)^2 / 2\nlearn minimize main with sgd(lr = 1)",
            "data.csv": "x\n1\n",
            "w.json": '{"w": 1}',
        }
        for name, text in files.items():
            self.write(name, text)
        (self.folder / "link.csv").symlink_to("data.csv")
        train = ["train", "net.ign", "--data=data.csv", "--load=w.json"]
        for words in [
            ["compile", "net.ign", "--emit=c", "-o", "./net.ign"],
            [*train, "--metrics=link.csv"],
            [*train, "--metrics=w.json"],
            [*train, "--save=data.csv", "--overwrite"],
            [*train, "--save=new", "--metrics=./new"],
        ]:
            self.assertIn("would overwrite", self.settle(*words, status=1).stderr)
        self.assertEqual({name: self.read(name).decode() for name in files}, files)
        self.settle(*train, "--save=run", "--metrics=/dev/null")
        self.settle(*train, "--load=run", "--save=run", "--overwrite")
