"""Write tests/data/fixtures with NumPy and the safetensors package, so the readers meet what those really write."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

FOLDER = Path(__file__).parent / "fixtures"


def write_numpy() -> None:
    counts = np.arange(24).reshape(2, 3, 4)
    arrays = {code: counts.astype(code) for code in ("u1", "u2", "u4", "u8")}
    for code in ("i1", "i2", "i4", "i8", "f2", "f4", "f8"):
        arrays[code] = (counts - 12).astype(code)
        arrays[f"{code} big-endian fortran"] = np.asfortranarray((counts - 12).astype(f">{code}"))
    np.savez_compressed(FOLDER / "types.npz", allow_pickle=False, **arrays)
    np.savez(
        FOLDER / "corners.npz",
        flags=np.array([True, False, True]),
        scalar=np.float64(0.1),
        empty=np.zeros((0, 3)),
        halves=np.array([2.0**-24, 65504, -np.inf, np.nan], dtype="f2"),
    )
    np.savez(
        FOLDER / "samples.npz",
        X=np.array([[0.5, 1], [2, 3], [4, 5]]),
        y=np.array([2, 0, 1]),
        notes=np.array([{}, None, "c"], dtype=object),
    )
    np.save(FOLDER / "x.npy", np.array([[0.5, 1], [2, 3], [4, 5]], dtype="f4"))
    with (FOLDER / "version3.npy").open("wb") as file:
        np.lib.format.write_array(file, np.array([1.0, 2.0]), version=(3, 0))
    np.save(FOLDER / "complex.npy", np.array([1j]))
    np.save(FOLDER / "structured.npy", np.zeros(1, dtype=[("shape", "f4")]))


def write_safetensors() -> None:
    names = ("float16", "bfloat16", "float32", "float64", "int8", "int16", "int32", "int64")
    tensors = {name: (torch.arange(24).reshape(2, 3, 4) - 12).to(getattr(torch, name)) for name in names}
    save_file(tensors, FOLDER / "types.safetensors", metadata={"from": "python"})


if __name__ == "__main__":
    write_numpy()
    write_safetensors()
