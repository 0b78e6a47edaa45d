"""A compiler for neural networks that settle to a fixed point.

The modules `settle.torch` and `settle.jax` need those frameworks, and are imported on their own.
"""

import os
from pathlib import Path

# OpenMP reads this as it loads. Its long default wait makes steps many times slower on a busy machine.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")

from settle._core import (
    VERSION,
    CheckResult,
    EpochResult,
    Evaluation,
    FitResult,
    Network,
    Result,
    Solver,
    Tally,
)
from settle.errors import CompileError, ConvergenceError, DataError, SettleError, SettleWarning, UsageError

__version__ = VERSION

EXAMPLES = Path(__file__).parent / "examples"
"""The folder of example programs."""

STANDARD_LIBRARY = Path(__file__).parent / "std"
"""A copy to read of the files that `use` finds. The compiler has them built in."""

__all__ = [
    "EXAMPLES",
    "STANDARD_LIBRARY",
    "CheckResult",
    "CompileError",
    "ConvergenceError",
    "DataError",
    "EpochResult",
    "Evaluation",
    "FitResult",
    "Network",
    "Result",
    "SettleError",
    "SettleWarning",
    "Solver",
    "Tally",
    "UsageError",
]
