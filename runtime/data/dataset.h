// Samples from files, bound by name to a program's inputs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runtime/data/tensor.h"

namespace settle::data {

struct InputSpec {
  std::string name;
  Shape shape;            // of one sample
  bool optional = false;  // if the data lack it, it is left out of the result and is not an error
};

struct DatasetOptions {
  std::optional<std::filesystem::path> test;  // replaces any test split that the data come with
  std::vector<int>
      classes;  // keeps the samples with these labels, which are renumbered 0, 1, ... in this order
  RealType type = RealType::F32;
  bool keep_pixels = false;  // images that are stored as bytes stay so, as RealType::Pixel
  bool for_scoring = false;  // a folder needs no training split: its test split then serves as both
};

struct Split {
  int64_t samples = 0;  // at least 1
  Arrays arrays;        // for each input: finite values of shape [samples, the input's shape...]
};

struct Dataset {
  Split train;
  std::optional<Split> test;
  std::vector<int> classes;  // those that were chosen, if any were
};

// `path` is a folder of IDX files; a .csv, .tsv, .npz, .npy, .safetensors or .json file; or the word
// "stripes". Throws DataError.
Dataset load_dataset(const std::filesystem::path& path, const std::vector<InputSpec>& inputs,
                     const DatasetOptions& options = {});

}  // namespace settle::data
