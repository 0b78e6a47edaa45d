#include "runtime/data/safetensors.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <tuple>

#include "runtime/data/file.h"
#include "runtime/data/formats/elements.h"
#include "runtime/data/formats/json.h"
#include "runtime/data/limits.h"
#include "runtime/data/messages.h"

namespace settle::data {
namespace {

using Json = nlohmann::json;

constexpr size_t kLengthBytes = 8;
constexpr const char* kMetadataKey = "__metadata__";

constexpr auto kElementNames = std::to_array<std::pair<std::string_view, Element>>({
    {"BOOL", Element::Bool},
    {"U8", Element::U8},
    {"I8", Element::I8},
    {"U16", Element::U16},
    {"I16", Element::I16},
    {"U32", Element::U32},
    {"I32", Element::I32},
    {"U64", Element::U64},
    {"I64", Element::I64},
    {"F16", Element::F16},
    {"BF16", Element::BF16},
    {"F32", Element::F32},
    {"F64", Element::F64},
});

struct Entry {
  std::string name;
  Element element;
  Shape shape;
  size_t begin;
  size_t end;
};

Element parse_element(const Json& description) {
  const auto dtype = description.find("dtype");
  if (dtype == description.end() || !dtype->is_string()) fail("the header gives no dtype");
  const auto& name = dtype->get_ref<const std::string&>();
  for (const auto& [known, element] : kElementNames) {
    if (name == known) return element;
  }
  fail("the dtype {} is not supported; save the array as F32", excerpt(name));
}

Shape parse_sizes(const Json& description, const char* key) {
  const auto list = description.find(key);
  const auto is_size = [](const Json& size) { return size.is_number_unsigned() && size.get<int64_t>() >= 0; };
  if (list == description.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_size)) {
    fail("the header's \"{}\" is not a list of sizes", key);
  }
  return list->get<Shape>();
}

Entry parse_entry(const std::string& name, const Json& description) {
  const Shape offsets = parse_sizes(description, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) fail("the header's offsets are not a start and an end");
  Entry entry{name, parse_element(description), parse_sizes(description, "shape"),
              static_cast<size_t>(offsets[0]), static_cast<size_t>(offsets[1])};
  const size_t needed = stored_bytes(entry.element, entry.shape);
  if (entry.end - entry.begin != needed) {
    fail("the shape {} needs {} bytes, but the header gives it {}", format_shape(entry.shape), needed,
         entry.end - entry.begin);
  }
  return entry;
}

Metadata parse_metadata(const Json& metadata) {
  if (metadata.is_null()) return {};
  const auto is_string = [](const Json& value) { return value.is_string(); };
  if (!metadata.is_object() || !std::all_of(metadata.begin(), metadata.end(), is_string)) {
    fail("the metadata are not all strings");
  }
  return metadata.get<Metadata>();
}

// The arrays must tile the data exactly, so a small file cannot claim the same bytes many times over.
void check_layout(std::vector<Entry>& entries, size_t data_bytes) {
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.begin, a.end) < std::tie(b.begin, b.end);
  });
  size_t next = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != next) fail("{} overlaps another array, or follows a gap", excerpt(entry.name));
    if (entry.end > data_bytes) {
      fail("the file is cut short: {} ends at byte {} of the data, and there are {}", excerpt(entry.name),
           entry.end, data_bytes);
    }
    next = entry.end;
  }
  if (next != data_bytes) fail("{} bytes follow the last array", data_bytes - next);
}

Safetensors parse_safetensors(std::string_view bytes) {
  if (bytes.size() <= kLengthBytes) fail("the file is cut short: it has only {} bytes", bytes.size());
  if (bytes[kLengthBytes] != '{') fail("this is not a safetensors file");
  const uint64_t header_bytes = decode_unsigned(bytes.substr(0, kLengthBytes), false);
  bytes.remove_prefix(kLengthBytes);
  if (header_bytes > bytes.size()) {
    fail("the file is cut short: the header needs {} bytes, and has {}", header_bytes, bytes.size());
  }
  const Json header = parse_json_object(bytes.substr(0, header_bytes));
  bytes.remove_prefix(header_bytes);

  Safetensors result;
  std::vector<Entry> entries;
  for (const auto& item : header.items()) {
    if (item.key() == kMetadataKey) {
      result.metadata = parse_metadata(item.value());
    } else {
      entries.push_back(within(excerpt(item.key()), [&] { return parse_entry(item.key(), item.value()); }));
    }
  }
  check_layout(entries, bytes.size());
  for (const Entry& entry : entries) {
    result.arrays[entry.name] =
        decode_elements(bytes.substr(entry.begin), {entry.element}, entry.shape, exact_type(entry.element));
  }
  return result;
}

// The header with its length before it, padded so that the data are aligned.
std::string serialize_header(const Json& header) {
  std::string text;
  try {
    text = header.dump();
  } catch (const Json::type_error&) {
    fail("a name or the metadata are not UTF-8 text");
  }
  text.append(-text.size() % kLengthBytes, ' ');
  const uint64_t length = text.size();
  if (length > kMaxJsonBytes) fail("the header has {} bytes, and the limit is {}", length, kMaxJsonBytes);
  return std::string(reinterpret_cast<const char*>(&length), kLengthBytes) + text;
}

// Appends the arrays' bytes to `pieces`, and returns the header that describes them.
std::string lay_out(const Arrays& arrays, const Metadata& metadata, std::vector<std::string_view>& pieces) {
  if (arrays.size() > kMaxArrays) fail("there are more than {} arrays", kMaxArrays);
  if (arrays.contains(kMetadataKey)) fail("an array may not be called {}", kMetadataKey);
  Json header = Json::object();
  if (!metadata.empty()) header[kMetadataKey] = metadata;
  size_t offset = 0;
  // Wider elements come first, so that every array is aligned for readers that map the file.
  for (const RealType type : {RealType::F64, RealType::F32}) {
    for (const auto& [name, tensor] : arrays) {
      if (tensor.type() != type) continue;
      header[name] = {{"dtype", type == RealType::F64 ? "F64" : "F32"},
                      {"shape", tensor.shape()},
                      {"data_offsets", {offset, offset + tensor.bytes()}}};
      pieces.emplace_back(static_cast<const char*>(tensor.data()), tensor.bytes());
      offset += tensor.bytes();
    }
  }
  return serialize_header(header);
}

}  // namespace

Safetensors read_safetensors(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  return within(path.string(), [&] { return parse_safetensors(bytes); });
}

void write_safetensors(const std::filesystem::path& path, const Arrays& arrays, const Metadata& metadata,
                       Existing existing) {
  std::vector<std::string_view> pieces;
  const std::string header =
      within("cannot write " + path.string(), [&] { return lay_out(arrays, metadata, pieces); });
  pieces.insert(pieces.begin(), header);
  write_file_atomically(path, pieces, existing);
}

}  // namespace settle::data
