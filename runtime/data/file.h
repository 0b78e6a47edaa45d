// Whole files in and out.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "runtime/data/error.h"

namespace settle::data {

// Throws DataError.
std::string read_file(const std::filesystem::path& path);

// What a write does if there is a file at its path, even one that came while it was writing.
enum class Existing { Replace, Refuse };

// Writes a temporary file beside `path`, flushes it to the disk and renames it. Whatever happens, `path`
// holds either all of its old contents or all of the new. Throws DataError.
void write_file_atomically(const std::filesystem::path& path, std::string_view contents);

// The same, for contents that lie in several pieces.
void write_file_atomically(const std::filesystem::path& path, std::span<const std::string_view> pieces,
                           Existing existing = Existing::Replace);

}  // namespace settle::data
