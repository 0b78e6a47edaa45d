// Checkpoints: safetensors files whose metadata say which run they come from and how far it had got.
#pragma once

#include <charconv>
#include <filesystem>
#include <optional>

#include "runtime/data/safetensors.h"

namespace settle::train {

inline constexpr int64_t kCheckpointVersion = 1;

struct Place {
  int64_t epoch = 0;   // those that are complete
  int64_t sample = 0;  // those taken in this epoch
  int64_t update = 0;  // batches taken in the run
  int64_t failed = 0;  // samples in the run that did not converge
  // The samples since the share that fail was last judged.
  int64_t recent = 0;
  int64_t recent_failed = 0;
};

struct Checkpoint {
  data::Arrays parameters;
  data::Arrays state;          // optimizer/... and chain/...
  std::optional<Place> place;  // none if only weights were saved
  data::Metadata run;          // the program, its constants, and the other things that decide a run
};

// The write is atomic, and equal runs give equal bytes.
void write_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint,
                      data::Existing existing = data::Existing::Replace);

// Nothing for a safetensors file that is not a checkpoint. Throws DataError for one that is damaged, or is of
// a later version.
std::optional<Checkpoint> read_checkpoint(const std::filesystem::path& path);

// Throws DataError, naming `path`, if there is no such number under the key.
template <class Number>
Number read_number(const data::Metadata& metadata, const std::string& key,
                   const std::filesystem::path& path) {
  const std::string text = metadata.contains(key) ? metadata.at(key) : "";
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && *end == '\0') return number;
  throw data::DataError(path.string() + ": the checkpoint is damaged: '" + key + "' is not a number");
}

}  // namespace settle::train
