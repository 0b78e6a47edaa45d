import os
import subprocess
import sys

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SETTLE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def python():
    """Runs a new Python, and gives what it printed."""
    return lambda *arguments: subprocess.check_output([sys.executable, *arguments], text=True, timeout=300)


@pytest.fixture
def command():
    """Runs the `settle` on the PATH."""
    return lambda *arguments: subprocess.run(
        ["settle", *arguments], capture_output=True, errors="replace", check=False
    )
