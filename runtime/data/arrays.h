#pragma once

#include <filesystem>

#include "runtime/data/tensor.h"

namespace settle::data {

// Reads named arrays from a .json, .npz, .npy or .safetensors file. The array of NAME.npy is called NAME.
// Elements come as F32 where that holds them exactly (f32, f16, bf16, bool, 8- and 16-bit integers), else as
// F64. Infinities and NaNs pass through. Throws DataError.
Arrays load_arrays(const std::filesystem::path& path);

}  // namespace settle::data
