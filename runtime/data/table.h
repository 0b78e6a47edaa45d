// Samples as a file gives them, and the step that turns them into a program's inputs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/data/dataset.h"

namespace settle::data {

inline constexpr const char* kImage = "image";
inline constexpr const char* kLabel = "label";

struct Table {
  std::string source;  // what messages call it
  Arrays arrays;       // the first axis of each counts the samples
  // For a text file, the row of each sample as an editor numbers it. Other samples are numbered from 0.
  std::vector<int64_t> text_rows;
};

// Whether a file's `name` means `input`. Case matters only where it tells two inputs apart.
bool names_input(std::string_view name, const InputSpec& input, const std::vector<InputSpec>& inputs);

// Finds each input's array, keeps the chosen classes, fits the shapes and checks every value.
// `every_class` says that a chosen class with no sample is an error.
Split bind_inputs(const Table& table, const std::vector<InputSpec>& inputs, const DatasetOptions& options,
                  bool every_class);

}  // namespace settle::data
