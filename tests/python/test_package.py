"""The package among others in one process, its stubs and its examples."""

import re
import subprocess
from pathlib import Path

import nbclient
import nbformat
import pytest

import settle

# Each compiles or runs something with its own LLVM or its own threads.
USES = {
    "settle": """
import settle
network = settle.Network.from_text("input x[9]\\nunit z[9]\\nrule z[i] = x[i]", cache=False, threads=2)
assert numpy.allclose(network.relax({"x": numpy.ones((500, 9))}).units["z"], 1)
""",
    "torch": "import torch\nassert torch.ones(99999).exp().sum() > 0",
    "jax": "import jax\nassert jax.jit(lambda x: x * x)(3.0) == 9",
    "numba": "import numba\nassert numba.njit(lambda x: x * x)(3.0) == 9",
}
DENORMALS_SURVIVE = "assert (numpy.full(64, 1e-30, 'f4') * numpy.float32(1e-10) * numpy.float32(1e10)).all()"


@pytest.mark.parametrize("order", ["settle torch jax numba settle", "torch jax numba settle numba jax torch"])
def test_import_order(python, order):
    steps = [f"{USES[name]}\n{DENORMALS_SURVIVE}" for name in order.split()]
    assert python("-c", "\n".join(["import numpy", *steps, "print('done')"])) == "done\n"


def test_the_frameworks_are_optional(python):
    assert python("-c", "import sys, settle; print({'torch', 'jax'} & set(sys.modules))") == "set()\n"


def test_the_module_hides_its_llvm():
    module = settle._core.__file__
    exported = subprocess.check_output(["nm", "-D", "--defined-only", "-j", module], text=True)
    assert exported.split() == ["PyInit__core"]
    assert "LLVM" not in subprocess.check_output(["readelf", "--dynamic", module], text=True)


def test_the_stub_is_current(python, tmp_path):
    """To refresh it, run the same command with the stub as its output."""
    python("-m", "nanobind.stubgen", "-P", "-m", "settle._core", "-o", tmp_path / "_core.pyi")
    assert (tmp_path / "_core.pyi").read_text() == Path(settle.__file__).with_name("_core.pyi").read_text()


def test_the_library_and_the_examples_come_with_it():
    assert (settle.STANDARD_LIBRARY / "nodes.ign").is_file()
    assert "image" in settle.Network.from_file(settle.EXAMPLES / "rectifier.ign").inputs


def test_the_notebook():
    notebook = nbformat.read(settle.EXAMPLES / "python/tour.ipynb", as_version=4)
    nbclient.execute(notebook, timeout=300)
    shown = [output.data for cell in notebook.cells for output in cell.get("outputs", []) if "data" in output]
    assert re.search(r"\$\$\n\\begin\{aligned\}.*tanh", shown[0]["text/markdown"], re.DOTALL)
    assert float(shown[-1]["text/plain"]) > 0.95


def test_the_manuals_layers_run(python):
    manual = Path(__file__).parents[2].joinpath("docs/python.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", manual.partition("\n## Layers")[2], re.DOTALL)
    moved = "print(gradients['W'].any(), model[0].weight.grad.any().item())"
    assert python("-c", "\n".join(["import settle", *blocks, moved])) == "True True\n"


def test_the_agent_evolves(python):
    output = python(settle.EXAMPLES / "python/evolve_catcher.py")
    evolved, still = map(int, re.findall(r"(\d+)%", output))
    assert evolved > 2 * still
