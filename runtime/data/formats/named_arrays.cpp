#include "runtime/data/formats/named_arrays.h"

#include "runtime/data/file.h"
#include "runtime/data/formats/json.h"
#include "runtime/data/messages.h"
#include "runtime/data/safetensors.h"
#include "runtime/data/text.h"

namespace settle::data {

std::string extension_of(const std::filesystem::path& path) { return lower_case(path.extension().string()); }

std::optional<Arrays> read_named_arrays(const std::filesystem::path& path, const NameFilter& wanted) {
  const auto parse_with = [&](const auto& parser) {
    const std::string bytes = read_file(path);
    return within(path.string(), [&] { return parser(bytes); });
  };
  const std::string extension = extension_of(path);
  if (extension == ".safetensors") return read_safetensors(path).arrays;
  if (extension == ".json") return parse_with(parse_json_arrays);
  if (extension == ".npy") return Arrays{{path.stem().string(), parse_with(parse_npy)}};
  if (extension == ".npz")
    return parse_with([&](std::string_view bytes) { return parse_npz(bytes, wanted); });
  return std::nullopt;
}

}  // namespace settle::data
