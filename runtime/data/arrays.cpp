#include "runtime/data/arrays.h"

#include "runtime/data/formats/named_arrays.h"
#include "runtime/data/messages.h"

namespace settle::data {

Arrays load_arrays(const std::filesystem::path& path) {
  std::optional<Arrays> arrays = read_named_arrays(path, [](std::string_view) { return true; });
  if (!arrays) fail("{}: expected a .json, .npz, .npy or .safetensors file", path.string());
  return std::move(*arrays);
}

}  // namespace settle::data
