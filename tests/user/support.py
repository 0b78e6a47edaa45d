"""Runs commands as a user would, in a folder that lasts for one test. CTest sets the variables."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["SETTLE_BUILD"])
CASES = SOURCE / "tests/cases"


class UserTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = os.environ | {
            "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
            "SETTLE_CACHE_DIR": str(self.folder / "cache"),
            "OMP_NUM_THREADS": "1",
        }

    def shell(self, *words, status=0):
        words = [str(word) for word in words]
        done = subprocess.run(
            words, cwd=self.folder, env=self.environment, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, status, f"{' '.join(words)}\n{done.stdout}{done.stderr}")
        return done

    def settle(self, *words, status=0):
        return self.shell("settle", *words, status=status)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name
