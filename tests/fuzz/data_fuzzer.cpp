// Gives each input to every data reader. A reader may refuse it with a DataError, and may do nothing else
// wrong.
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "runtime/data/arrays.h"
#include "runtime/data/dataset.h"

namespace {

namespace fs = std::filesystem;
using namespace settle::data;

struct ScratchFolder {
  ScratchFolder() { fs::create_directory(path); }
  ~ScratchFolder() { fs::remove_all(path); }
  fs::path path = fs::temp_directory_path() / ("settle-data-fuzzer-" + std::to_string(getpid()));
};

// What load_dataset promises of a split.
void check_split(const Split& split, const std::vector<InputSpec>& inputs) {
  for (const InputSpec& input : inputs) {
    const auto found = split.arrays.find(input.name);
    if (found == split.arrays.end()) continue;
    Shape shape = input.shape;
    shape.insert(shape.begin(), split.samples);
    if (split.samples < 1 || found->second.shape() != shape) std::abort();
    for (const double value : found->second.values()) {
      if (!std::isfinite(value)) std::abort();
    }
  }
}

void try_dataset(const fs::path& path, const DatasetOptions& options) {
  const std::vector<InputSpec> inputs{
      {"x", {2}, true}, {"y", {3}, true}, {"m", {2, 2}, true}, {"image", {2}, true}};
  try {
    check_split(load_dataset(path, inputs, options).train, inputs);
  } catch (const DataError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
}

void try_arrays(const fs::path& path) {
  try {
    for (const auto& [name, array] : load_arrays(path)) array.clone();
  } catch (const DataError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
}

// One file under every name, so that an input is written only once.
struct Files {
  static constexpr std::string_view kNamed[] = {"x.json", "x.npy", "x.npz", "x.safetensors"};

  Files() {
    for (const std::string_view name : kNamed) fs::create_symlink(csv, folder.path / name);
    fs::create_symlink(csv, folder.path / "train-images-idx3-ubyte");
  }

  ScratchFolder folder;
  fs::path csv = folder.path / "x.csv";
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  static const Files files;
  fs::remove(files.csv);  // some file systems flush a file that is truncated and written again
  std::ofstream(files.csv, std::ios::binary) << std::string_view(reinterpret_cast<const char*>(bytes), size);

  DatasetOptions options;
  if (size % 2 == 0) options.classes = {2, 0};
  try_dataset(files.folder.path, options);
  try_dataset(files.csv, options);
  for (const std::string_view name : Files::kNamed) {
    try_arrays(files.folder.path / name);
    try_dataset(files.folder.path / name, options);
  }
  return 0;
}
