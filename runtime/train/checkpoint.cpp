#include "runtime/train/checkpoint.h"

#include <fmt/format.h>

#include <array>

namespace settle::train {
namespace {

constexpr const char* kVersionKey = "settle_checkpoint";

constexpr std::array<std::pair<const char*, int64_t Place::*>, 6> kPlaceKeys = {{
    {"place/epoch", &Place::epoch},
    {"place/sample", &Place::sample},
    {"place/update", &Place::update},
    {"place/failed", &Place::failed},
    {"place/recent", &Place::recent},
    {"place/recent_failed", &Place::recent_failed},
}};

}  // namespace

void write_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint,
                      data::Existing existing) {
  data::Arrays arrays = checkpoint.parameters;
  arrays.insert(checkpoint.state.begin(), checkpoint.state.end());
  data::Metadata metadata = checkpoint.run;
  metadata[kVersionKey] = std::to_string(kCheckpointVersion);
  if (checkpoint.place) {
    for (const auto& [key, member] : kPlaceKeys) metadata[key] = std::to_string(*checkpoint.place.*member);
  }
  data::write_safetensors(path, arrays, metadata, existing);
}

std::optional<Checkpoint> read_checkpoint(const std::filesystem::path& path) {
  data::Safetensors file = data::read_safetensors(path);
  if (!file.metadata.contains(kVersionKey)) return std::nullopt;
  if (const auto version = read_number<int64_t>(file.metadata, kVersionKey, path);
      version != kCheckpointVersion) {
    throw data::DataError(
        fmt::format("{}: the checkpoint has format version {}, and this Settle reads version {}",
                    path.string(), version, kCheckpointVersion));
  }
  file.metadata.erase(kVersionKey);
  Checkpoint checkpoint;
  if (file.metadata.contains(kPlaceKeys[0].first)) {
    checkpoint.place.emplace();
    for (const auto& [key, member] : kPlaceKeys) {
      *checkpoint.place.*member = read_number<int64_t>(file.metadata, key, path);
      file.metadata.erase(key);
    }
  }
  for (const auto& [name, values] : file.arrays) {
    (name.find('/') == std::string::npos ? checkpoint.parameters : checkpoint.state)[name] = values;
  }
  checkpoint.run = std::move(file.metadata);
  return checkpoint;
}

}  // namespace settle::train
