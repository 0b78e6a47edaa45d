#include "compiler/backend/cache.h"

#include <fmt/core.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/xxhash.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <tuple>

#include "compiler/backend/files.h"

// An entry is a checksum, then the digest of its key, then each object after a line that gives its size.

namespace settle::backend {
namespace {

namespace fs = llvm::sys::fs;

constexpr llvm::StringLiteral kEntrySuffix = ".settle-kernel";
constexpr size_t kDigestSize = 32;

std::string digest(llvm::StringRef bytes) {
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

bool only_we_can_write(const std::string& path, fs::file_type type) {
  fs::file_status status;
  return !fs::status(path, status) && status.type() == type && status.getUser() == geteuid() &&
         (status.permissions() & (fs::group_write | fs::others_write)) == 0;
}

std::string encode_entry(const std::string& name, const std::vector<std::string>& objects) {
  std::string contents = name;
  for (const std::string& object : objects) contents += fmt::format("{}\n{}", object.size(), object);
  return digest(contents) + contents;
}

std::optional<std::vector<std::string>> decode_entry(const std::string& name, llvm::StringRef entry) {
  if (!entry.consume_front(digest(entry.substr(kDigestSize))) || !entry.consume_front(name))
    return std::nullopt;
  std::vector<std::string> objects;
  while (!entry.empty()) {
    size_t size = 0;
    if (entry.consumeInteger(10, size) || !entry.consume_front("\n") || size > entry.size())
      return std::nullopt;
    objects.emplace_back(entry.take_front(size));
    entry = entry.drop_front(size);
  }
  return objects;
}

// Drafts hold the suffix too, so those of a process that died go in their turn. Other files are left alone.
void remove_oldest_entries(const std::string& folder, uint64_t max_bytes) {
  std::vector<std::tuple<llvm::sys::TimePoint<>, uint64_t, std::string>> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; !error && file != end; file.increment(error)) {
    if (!llvm::StringRef(file->path()).rsplit('/').second.contains(kEntrySuffix)) continue;
    if (const auto status = file->status()) {
      entries.emplace_back(status->getLastModificationTime(), status->getSize(), file->path());
    }
  }
  std::sort(entries.rbegin(), entries.rend());
  uint64_t total = 0;
  for (const auto& [time, size, path] : entries) {
    total += size;
    if (total > max_bytes) std::ignore = fs::remove(path);
  }
}

std::string entry_path(const std::string& folder, const std::string& name) {
  return folder + "/" + name + kEntrySuffix.str();
}

}  // namespace

Cache Cache::from_environment() {
  const llvm::StringRef mode = std::getenv("SETTLE_CACHE");
  if (mode == "off" || mode == "0") return {};
  llvm::SmallString<128> folder(llvm::StringRef(std::getenv("SETTLE_CACHE_DIR")));
  if (folder.empty() && llvm::sys::path::cache_directory(folder)) {
    if (!llvm::sys::path::is_absolute(folder)) return {};  // XDG_CACHE_HOME is set, but not validly
    llvm::sys::path::append(folder, "settle");
  }
  return {std::string(folder)};
}

std::optional<std::vector<std::string>> Cache::load(std::string_view key) const {
  if (!only_we_can_write(folder, fs::file_type::directory_file)) return std::nullopt;
  const std::string name = digest(key);
  const std::string path = entry_path(folder, name);
  int descriptor = -1;
  if (!only_we_can_write(path, fs::file_type::regular_file) || fs::openFileForRead(path, descriptor)) {
    return std::nullopt;
  }
  const auto entry = llvm::MemoryBuffer::getOpenFile(descriptor, path, /*FileSize=*/-1,
                                                     /*RequiresNullTerminator=*/true, /*IsVolatile=*/true);
  std::ignore = fs::setLastAccessAndModificationTime(descriptor, std::chrono::system_clock::now());
  close(descriptor);
  return entry ? decode_entry(name, (*entry)->getBuffer()) : std::nullopt;
}

void Cache::store(std::string_view key, const std::vector<std::string>& objects) const {
  if (folder.empty() || fs::create_directories(folder, /*IgnoreExisting=*/true, fs::owner_all) ||
      !only_we_can_write(folder, fs::file_type::directory_file)) {
    return;
  }
  const std::string name = digest(key);
  std::ignore = write_atomically(entry_path(folder, name), encode_entry(name, objects), Readers::Owner);
  remove_oldest_entries(folder, max_bytes);
}

}  // namespace settle::backend
