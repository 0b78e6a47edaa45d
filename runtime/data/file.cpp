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

// A file that is being written. It gets a name only when it is whole, so that a kill leaves nothing behind.
// Where the file system cannot do that, as on NFS, it has its temporary name from the start.
class Draft {
 public:
  explicit Draft(const fs::path& folder) {
    std::random_device random;
    name_ = folder / fmt::format(".settle-{:08x}{:08x}.tmp", random(), random());
    const int descriptor = access(kDescriptors, X_OK) == 0
                               ? open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE)
                               : -1;
    is_named_ = descriptor < 0;
    file_ = is_named_ ? open_file(name_, "wbxe") : File(fdopen(descriptor, "wb"));
    require_success(file_ != nullptr);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { unlink(name_.c_str()); }

  std::FILE* file() const { return file_.get(); }

  void publish(const fs::path& target, Existing existing) const {
    require_success(fsync(fileno(file())) == 0);
    const std::string source =
        is_named_ ? name_.string() : fmt::format("{}/{}", kDescriptors, fileno(file()));
    const auto link_as = [&](const fs::path& name) {
      return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    };
    // Unlike a rename, a link never replaces a file. Not every file system has links.
    if (existing == Existing::Refuse) {
      if (link_as(target)) return;
      require_success(errno != EEXIST);
    }
    require_success((is_named_ || link_as(name_)) && std::rename(name_.c_str(), target.c_str()) == 0);
  }

 private:
  static constexpr const char* kDescriptors = "/proc/self/fd";

  fs::path name_;
  bool is_named_ = false;
  File file_;
};

void replace_file(const fs::path& target, std::span<const std::string_view> pieces, Existing existing) {
  struct stat old{};
  const bool existed = stat(target.c_str(), &old) == 0;
  if (existed) require_success(access(target.c_str(), W_OK) == 0);

  const Draft draft(target.parent_path());
  if (existed) fchmod(fileno(draft.file()), old.st_mode & ACCESSPERMS);  // not every file system has modes
  write_pieces(draft.file(), pieces);
  draft.publish(target, existing);
  sync_folder(target.parent_path());
}

}  // namespace

std::string read_file(const fs::path& path) {
  return within("cannot read " + path.string(), [&] {
    std::error_code error;
    const size_t size = fs::file_size(path, error);
    if (error) throw DataError(error == std::errc::not_supported ? "not a regular file" : error.message());
    require_memory(static_cast<double>(size));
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

void write_file_atomically(const fs::path& path, std::span<const std::string_view> pieces,
                           Existing existing) {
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
    replace_file(target, pieces, existing);
  });
}

}  // namespace settle::data
