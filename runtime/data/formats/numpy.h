// The files of numpy.save, numpy.savez and numpy.savez_compressed.
#pragma once

#include <functional>
#include <string_view>

#include "runtime/data/tensor.h"

namespace settle::data {

using NameFilter = std::function<bool(std::string_view name)>;

Tensor parse_npy(std::string_view bytes);

// An array that is not `wanted` is listed with no elements, so it may be of a kind that cannot be read.
Arrays parse_npz(std::string_view bytes, const NameFilter& wanted);

}  // namespace settle::data
