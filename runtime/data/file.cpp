#include "runtime/data/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "runtime/data/limits.h"
#include "runtime/data/messages.h"

namespace settle::data {
namespace {

namespace fs = std::filesystem;

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

void require_success(bool succeeded) {
  if (!succeeded) throw DataError(std::generic_category().message(errno));
}

File open_file(const fs::path& path, const char* mode) {
  File file(std::fopen(path.c_str(), mode));
  require_success(file != nullptr);
  return file;
}

void write_pieces(std::FILE* file, std::span<const std::string_view> pieces) {
  for (const std::string_view piece : pieces) {
    require_success(piece.empty() || std::fwrite(piece.data(), piece.size(), 1, file) == 1);
  }
  require_success(std::fflush(file) == 0);
}

// Makes a rename outlast a power cut. Some file systems cannot, and the file is whole either way.
void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

void replace_file(const fs::path& target, std::span<const std::string_view> pieces) {
  struct stat old{};
  const bool existed = stat(target.c_str(), &old) == 0;
  if (existed) require_success(access(target.c_str(), W_OK) == 0);

  std::random_device random;
  const fs::path temporary =
      target.parent_path() / fmt::format(".settle-{:08x}{:08x}.tmp", random(), random());
  const File file = open_file(temporary, "wbxe");
  try {
    if (existed) fchmod(fileno(file.get()), old.st_mode & ACCESSPERMS);  // not every file system has modes
    write_pieces(file.get(), pieces);
    require_success(fsync(fileno(file.get())) == 0);
    require_success(std::rename(temporary.c_str(), target.c_str()) == 0);
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
  sync_folder(target.parent_path());
}

}  // namespace

std::string read_file(const fs::path& path) {
  return within("cannot read " + path.string(), [&] {
    std::error_code error;
    const size_t size = fs::file_size(path, error);
    if (error) throw DataError(error == std::errc::not_supported ? "not a regular file" : error.message());
    require_memory(size);
    const File file = open_file(path, "rbe");
    std::string contents(size, '\0');
    contents.resize(std::fread(contents.data(), 1, size, file.get()));
    require_success(std::ferror(file.get()) == 0);
    return contents;
  });
}

void write_file_atomically(const fs::path& path, std::string_view contents) {
  write_file_atomically(path, std::span(&contents, 1));
}

void write_file_atomically(const fs::path& path, std::span<const std::string_view> pieces) {
  within("cannot write " + path.string(), [&] {
    std::error_code error;
    // A device or a pipe must not be replaced by a file.
    if (fs::is_other(fs::status(path, error))) {
      write_pieces(open_file(path, "wbe").get(), pieces);
      return;
    }
    // A symbolic link stays a link.
    const fs::path target = fs::weakly_canonical(fs::path(".") / path, error);
    if (error) throw DataError(error.message());
    replace_file(target, pieces);
  });
}

}  // namespace settle::data
