#include "runtime/data/formats/numpy.h"

#include <zip.h>

#include <array>
#include <memory>

#include "runtime/data/formats/elements.h"
#include "runtime/data/limits.h"
#include "runtime/data/messages.h"
#include "runtime/data/text.h"

namespace settle::data {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::string_view kSuffix = ".npy";

constexpr auto kElementCodes = std::to_array<std::pair<std::string_view, Element>>({
    {"b1", Element::Bool},
    {"u1", Element::U8},
    {"i1", Element::I8},
    {"u2", Element::U16},
    {"i2", Element::I16},
    {"u4", Element::U32},
    {"i4", Element::I32},
    {"u8", Element::U64},
    {"i8", Element::I64},
    {"f2", Element::F16},
    {"f4", Element::F32},
    {"f8", Element::F64},
});

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
// This gives its text from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail("the header gives no {}", key);
  return trim(header.substr(colon + 1));
}

std::string_view enclosed(std::string_view value, char open, char close) {
  const size_t end = value.find(close, 1);
  if (!value.starts_with(open) || end == std::string_view::npos)
    fail("the header is damaged at {}", excerpt(value));
  return value.substr(1, end - 1);
}

Encoding parse_encoding(std::string_view header) {
  const std::string_view value = value_of(header, "descr");
  if (value.starts_with('['))
    fail("a structured array cannot be read; save each field as an array of its own");
  const std::string_view dtype = enclosed(value, '\'', '\'');
  if (dtype.starts_with("|O")) {
    fail("the array holds pickled Python objects, which are never loaded; save it with a numeric dtype");
  }
  for (const auto& [code, element] : kElementCodes) {
    if (dtype.find_first_of("<>|=") == 0 && dtype.substr(1) == code) return {element, dtype[0] == '>'};
  }
  fail("the dtype {} is not supported; save the array as floats, integers or booleans", excerpt(dtype));
}

Shape parse_shape(std::string_view header) {
  const std::string_view tuple = enclosed(value_of(header, "shape"), '(', ')');
  const std::optional<Shape> shape = parse_whole_numbers(tuple, ", L");  // Python 2 wrote (2L, 3L)
  if (!shape) fail("the header's shape, {}, is not a list of sizes", excerpt(tuple));
  return *shape;
}

bool parse_fortran_order(std::string_view header) {
  const std::string_view value = value_of(header, "fortran_order");
  if (!value.starts_with("True") && !value.starts_with("False"))
    fail("the header is damaged at {}", excerpt(value));
  return value.starts_with("True");
}

std::string read_header(const ByteSource& source) {
  const std::string start = read_exactly(source, kMagic.size() + 2, "the header");
  if (!start.starts_with(kMagic)) fail("this is not a .npy array");
  const int version = static_cast<uint8_t>(start[kMagic.size()]);
  if (version < 1 || version > 3) fail("version {} of the .npy format is not supported", version);
  const uint64_t size = decode_unsigned(read_exactly(source, version == 1 ? 2 : 4, "the header"), false);
  if (size > kMaxNpyHeaderBytes)
    fail("the header claims {} bytes, and the limit is {}", size, kMaxNpyHeaderBytes);
  return read_exactly(source, size, "the header");
}

// `stored` has the right shape, but its first axis varies fastest.
Tensor from_fortran_order(const Tensor& stored) {
  const Shape& shape = stored.shape();
  Tensor result(shape, stored.type());
  for (int64_t from = 0; from < stored.size(); ++from) {
    int64_t rest = from;
    int64_t to = 0;
    for (const int64_t size : shape) {
      to = to * size + rest % size;
      rest /= size;
    }
    result.set(to, stored.get(from));
  }
  return result;
}

Tensor read_npy(const ByteSource& source) {
  const std::string header = read_header(source);
  const Encoding encoding = parse_encoding(header);
  const Shape shape = parse_shape(header);
  const bool fortran_order = parse_fortran_order(header);
  const Tensor stored = decode_elements(read_last_array(source, encoding.element, shape), encoding, shape,
                                        exact_type(encoding.element));
  return fortran_order ? from_fortran_order(stored) : stored;
}

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Archive open_archive(std::string_view bytes) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> error_guard(&error, zip_error_fini);
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  Archive archive(zip_open_from_source(source, ZIP_RDONLY, &error), zip_discard);
  if (!archive) {
    zip_source_free(source);
    fail("this is not a .npz file, or it is cut short ({})", zip_error_strerror(&error));
  }
  return archive;
}

Tensor read_member(zip_t* archive, zip_int64_t index) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive, index, 0),
                                                                zip_fclose);
  if (!file) fail("the array cannot be opened ({})", zip_strerror(archive));
  return read_npy([&](char* buffer, size_t size) {
    const zip_int64_t count = zip_fread(file.get(), buffer, size);
    if (count < 0) fail("the array is damaged ({})", zip_file_strerror(file.get()));
    return static_cast<size_t>(count);
  });
}

}  // namespace

Tensor parse_npy(std::string_view bytes) {
  return read_npy([&](char* buffer, size_t size) {
    const size_t count = bytes.copy(buffer, size);
    bytes.remove_prefix(count);
    return count;
  });
}

Arrays parse_npz(std::string_view bytes, const NameFilter& wanted) {
  if (bytes.empty()) fail("the file is empty");
  const Archive archive = open_archive(bytes);
  const zip_int64_t members = zip_get_num_entries(archive.get(), 0);
  if (members > static_cast<zip_int64_t>(kMaxArrays)) fail("there are more than {} arrays", kMaxArrays);
  Arrays arrays;
  for (zip_int64_t index = 0; index < members; ++index) {
    const char* member = zip_get_name(archive.get(), index, ZIP_FL_ENC_RAW);
    if (member == nullptr) fail("the archive is damaged ({})", zip_strerror(archive.get()));
    std::string name = member;
    if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
    const auto [place, added] = arrays.try_emplace(name);
    if (!added) fail("the name {} is given twice", excerpt(name));
    if (wanted(name))
      place->second = within(excerpt(name), [&] { return read_member(archive.get(), index); });
  }
  return arrays;
}

}  // namespace settle::data
