// Folders of IDX files, as MNIST and Fashion-MNIST come.
#pragma once

#include <filesystem>
#include <optional>

#include "runtime/data/table.h"

namespace settle::data {

enum class IdxSplit { Train, Test };

// `image`, with bytes scaled to 0..1, and `label` if the folder has labels. Nothing if it lacks this split.
// Throws DataError if it has no IDX files at all.
std::optional<Table> read_idx_split(const std::filesystem::path& folder, IdxSplit split, RealType type);

}  // namespace settle::data
