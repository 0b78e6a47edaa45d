#include "runtime/data/formats/idx.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>

#include "runtime/data/formats/elements.h"
#include "runtime/data/messages.h"

namespace settle::data {
namespace {

namespace fs = std::filesystem;

struct SplitFiles {
  std::optional<fs::path> images;
  std::optional<fs::path> labels;
};

std::optional<fs::path> find_file(const fs::path& folder, IdxSplit split, const char* contents, int rank) {
  const char* prefix = split == IdxSplit::Train ? "train" : "t10k";
  for (const char* suffix : {"", ".gz"}) {
    for (const char separator : {'-', '.'}) {
      fs::path path = folder / fmt::format("{}-{}{}idx{}-ubyte{}", prefix, contents, separator, rank, suffix);
      std::error_code error;
      if (fs::is_regular_file(path, error)) return path;
    }
  }
  return std::nullopt;
}

SplitFiles find_files(const fs::path& folder, IdxSplit split) {
  return {find_file(folder, split, "images", 3), find_file(folder, split, "labels", 1)};
}

bool has_images(const fs::path& folder) {
  return find_files(folder, IdxSplit::Train).images || find_files(folder, IdxSplit::Test).images;
}

// torchvision keeps a data set in ROOT/NAME/raw, and users give any of the three folders.
fs::path locate(const fs::path& folder) {
  for (const fs::path& candidate : {folder, folder / "raw"}) {
    if (has_images(candidate)) return candidate;
  }
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (has_images(entry->path() / "raw")) found.push_back(entry->path());
  }
  if (error) fail("cannot read {}: {}", folder.string(), error.message());
  if (found.empty())
    fail("{}: the folder has no train-images-idx3-ubyte, with or without .gz", folder.string());
  if (found.size() > 1) {
    std::sort(found.begin(), found.end());
    fail("{}: the folder has several data sets; name one, such as {} or {}", folder.string(),
         found[0].string(), found[1].string());
  }
  return found.front() / "raw";
}

Element parse_element(std::string_view magic) {
  switch (decode_unsigned(magic.substr(0, 3), true)) {
    case 0x08: return Element::U8;
    case 0x09: return Element::I8;
    case 0x0b: return Element::I16;
    case 0x0c: return Element::I32;
    case 0x0d: return Element::F32;
    case 0x0e: return Element::F64;
    default: fail("this is not an IDX file: it starts with {}", excerpt(magic));
  }
}

// zlib passes a file that is not compressed straight through.
size_t read_gzip(gzFile file, char* buffer, size_t size) {
  const size_t count = gzfread(buffer, 1, size, file);
  int status = Z_OK;
  gzerror(file, &status);
  if (status == Z_BUF_ERROR) fail("the file is cut short: the compressed stream does not end");
  if (status != Z_OK) fail("the file is damaged ({})", zError(status));
  return count;
}

Tensor read_idx(const fs::path& path, RealType type, bool bytes_are_pixels) {
  return within(path.string(), [&] {
    const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rbe"), gzclose);
    if (!file) throw DataError(std::generic_category().message(errno));
    gzbuffer(file.get(), 1U << 18);
    const ByteSource source = [&](char* buffer, size_t size) { return read_gzip(file.get(), buffer, size); };
    const std::string magic = read_exactly(source, 4, "the header");
    const Element element = parse_element(magic);
    Shape shape(static_cast<uint8_t>(magic[3]));
    for (int64_t& size : shape) size = decode_unsigned(read_exactly(source, 4, "the header"), true);
    const auto bytes = std::make_shared<std::string>(read_last_array(source, element, shape));
    if (bytes_are_pixels && element == Element::U8)
      return Tensor::wrap(shape, RealType::Pixel, bytes->data(), bytes);
    return decode_elements(*bytes, {element, true}, shape, type);
  });
}

}  // namespace

std::optional<Table> read_idx_split(const fs::path& folder, IdxSplit split, RealType type) {
  const SplitFiles files = find_files(locate(folder), split);
  if (!files.images) {
    if (files.labels) fail("{}: the images for these labels are missing", files.labels->string());
    return std::nullopt;
  }
  Table table{files.images->string(), {{kImage, read_idx(*files.images, type, true)}}};
  if (files.labels) {
    table.source += " and " + files.labels->filename().string();
    table.arrays[kLabel] = read_idx(*files.labels, RealType::F64, false);
  } else {
    table.source += " (with no file of labels beside it)";
  }
  return table;
}

}  // namespace settle::data
