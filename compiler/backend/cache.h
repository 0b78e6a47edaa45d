// Object code on disk, so that a kernel is compiled once.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace settle::backend {

// A cache never fails: what cannot be read or trusted is a miss, and what cannot be written is dropped.
// Its entries are run as code, so it ignores a folder or a file that another user could have changed.
// Processes and threads may share a folder.
struct Cache {
  std::string folder;              // empty to switch the cache off
  uint64_t max_bytes = 256 << 20;  // past this, the entries that were used longest ago go

  // $SETTLE_CACHE_DIR, or else `settle` in the user's cache folder. Off if $SETTLE_CACHE is "off" or "0".
  static Cache from_environment();

  // A key is any bytes.
  std::optional<std::vector<std::string>> load(std::string_view key) const;
  void store(std::string_view key, const std::vector<std::string>& objects) const;
};

}  // namespace settle::backend
