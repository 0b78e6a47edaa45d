#include "compiler/backend/files.h"

#include <fmt/core.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>

#include <random>
#include <tuple>

namespace settle::backend {

// LLVM's own writeToOutput would install signal handlers, and take a % in the path for a pattern.
std::error_code write_atomically(const std::string& path, std::string_view bytes, Readers readers) {
  namespace fs = llvm::sys::fs;
  const std::string draft = fmt::format("{}.{:08x}", path, std::random_device()());
  const unsigned mode =
      readers == Readers::Owner ? fs::owner_read | fs::owner_write : fs::all_read | fs::all_write;
  int descriptor = -1;
  std::error_code error = fs::openFileForWrite(draft, descriptor, fs::CD_CreateNew, fs::OF_None, mode);
  if (error) return error;
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  stream << bytes;
  stream.close();
  error = stream.has_error() ? stream.error() : fs::rename(draft, path);
  stream.clear_error();
  if (error) std::ignore = fs::remove(draft);
  return error;
}

}  // namespace settle::backend
