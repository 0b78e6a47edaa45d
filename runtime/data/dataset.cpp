#include "runtime/data/dataset.h"

#include <algorithm>
#include <set>
#include <system_error>

#include "runtime/data/file.h"
#include "runtime/data/formats/csv.h"
#include "runtime/data/formats/idx.h"
#include "runtime/data/formats/named_arrays.h"
#include "runtime/data/messages.h"
#include "runtime/data/stripes.h"
#include "runtime/data/table.h"

namespace settle::data {
namespace {

namespace fs = std::filesystem;

bool is_stripes(const fs::path& path) { return path.native() == "stripes"; }

bool is_folder(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) fail("cannot read {}: {}", path.string(), error.message());
  return fs::is_directory(status);
}

// Choosing classes needs the labels, even for a program that does not read them.
std::vector<InputSpec> needed_arrays(std::vector<InputSpec> inputs, const DatasetOptions& options) {
  const auto is_label = [](const InputSpec& input) { return names_input(kLabel, input, {}); };
  if (!options.classes.empty() && std::none_of(inputs.begin(), inputs.end(), is_label)) {
    inputs.push_back({kLabel, {}, true});
  }
  return inputs;
}

Table read_table(const fs::path& path, const std::vector<InputSpec>& inputs, const DatasetOptions& options) {
  const std::vector<InputSpec> needed = needed_arrays(inputs, options);
  const std::string extension = extension_of(path);
  if (extension == ".csv" || extension == ".tsv" || extension == ".txt") {
    return parse_csv(read_file(path), path.string(), needed);
  }
  std::optional<Arrays> arrays = read_named_arrays(path, [&](std::string_view name) {
    return std::any_of(needed.begin(), needed.end(),
                       [&](const InputSpec& input) { return names_input(name, input, needed); });
  });
  if (!arrays) {
    fail("{}: expected a folder of IDX files, or a .csv, .tsv, .npz, .npy, .safetensors or .json file",
         path.string());
  }
  // The one array of a .npy file has no name of its own.
  if (extension == ".npy" && inputs.size() == 1)
    return {path.string(), {{inputs[0].name, arrays->begin()->second}}};
  return {path.string(), std::move(*arrays)};
}

Table read_train(const fs::path& path, const std::vector<InputSpec>& inputs, const DatasetOptions& options) {
  if (is_stripes(path)) return stripes_table();
  if (!is_folder(path)) return read_table(path, inputs, options);
  std::optional<Table> table = read_idx_split(path, IdxSplit::Train, options.type);
  if (!table && options.for_scoring) table = read_idx_split(path, IdxSplit::Test, options.type);
  if (!table) fail("{}: the folder has test images, but no train-images-idx3-ubyte", path.string());
  return std::move(*table);
}

// The test split that a source comes with.
std::optional<Table> read_own_test(const fs::path& path, RealType type) {
  if (is_stripes(path)) return stripes_table();
  return is_folder(path) ? read_idx_split(path, IdxSplit::Test, type) : std::nullopt;
}

// The test split must give just the inputs that the training split does.
std::vector<InputSpec> inputs_given(std::vector<InputSpec> inputs, const Split& train) {
  std::erase_if(inputs, [&](const InputSpec& input) { return !train.arrays.contains(input.name); });
  for (InputSpec& input : inputs) input.optional = false;
  return inputs;
}

void check_classes(const std::vector<int>& classes) {
  std::set<int> seen;
  for (const int label : classes) {
    if (!seen.insert(label).second) fail("class {} is chosen twice", label);
  }
}

}  // namespace

Dataset load_dataset(const fs::path& path, const std::vector<InputSpec>& inputs,
                     const DatasetOptions& options) {
  if (inputs.empty()) fail("{}: the program has no input for the data to go into", path.string());
  check_classes(options.classes);
  Dataset dataset{bind_inputs(read_train(path, inputs, options), inputs, options, /*every_class=*/true),
                  {},
                  options.classes};

  const std::vector<InputSpec> given = inputs_given(inputs, dataset.train);
  std::optional<Table> test = read_own_test(options.test.value_or(path), options.type);
  if (!test && options.test) test = read_train(*options.test, given, options);
  if (test) dataset.test = bind_inputs(*test, given, options, /*every_class=*/false);
  return dataset;
}

}  // namespace settle::data
