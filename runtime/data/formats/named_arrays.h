// The formats that hold named arrays, told apart by a file's extension.
#pragma once

#include <filesystem>
#include <optional>

#include "runtime/data/formats/numpy.h"

namespace settle::data {

// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

// Nothing for another extension. Arrays that are not `wanted` may be left without elements.
std::optional<Arrays> read_named_arrays(const std::filesystem::path& path, const NameFilter& wanted);

}  // namespace settle::data
