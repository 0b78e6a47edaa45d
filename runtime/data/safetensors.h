// The safetensors format: https://github.com/huggingface/safetensors
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "runtime/data/file.h"
#include "runtime/data/tensor.h"

namespace settle::data {

using Metadata = std::map<std::string, std::string>;

struct Safetensors {
  Arrays arrays;
  Metadata metadata;
};

// Throws DataError for a file that is cut short or that contradicts itself.
Safetensors read_safetensors(const std::filesystem::path& path);

// The write is atomic, and equal contents give equal bytes. Throws DataError.
void write_safetensors(const std::filesystem::path& path, const Arrays& arrays, const Metadata& metadata = {},
                       Existing existing = Existing::Replace);

}  // namespace settle::data
