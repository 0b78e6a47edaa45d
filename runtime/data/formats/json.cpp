#include "runtime/data/formats/json.h"

#include <nlohmann/json.hpp>
#include <set>

#include "runtime/data/limits.h"
#include "runtime/data/messages.h"

namespace settle::data {
namespace {

using Json = nlohmann::json;

// Gathers a nested list, whose first elements set the shape.
class ListReader {
 public:
  explicit ListReader(const Json& root) {
    for (const Json* list = &root; list->is_array(); list = &list->front()) {
      shape_.push_back(std::ssize(*list));
      if (list->empty()) break;
    }
    read(root);
  }

  Tensor tensor() const { return Tensor::from_values(shape_, values_); }

 private:
  void read(const Json& node) {
    if (place_.size() == shape_.size()) {
      read_number(node);
      return;
    }
    const int64_t size = shape_[place_.size()];
    if (!node.is_array() || std::ssize(node) != size) {
      fail("the row at {} should be a list of {}, as the first is", format_shape(place_), size);
    }
    place_.push_back(0);
    for (const Json& item : node) {
      read(item);
      ++place_.back();
    }
    place_.pop_back();
  }

  void read_number(const Json& node) {
    if (node.is_boolean()) {
      values_.push_back(node.get<bool>() ? 1 : 0);
    } else if (node.is_number()) {
      values_.push_back(node.get<double>());
    } else {
      fail("expected a number{}, but found {}{}", place_.empty() ? "" : " at " + format_shape(place_),
           node.is_null() ? "" : "a JSON ", node.type_name());
    }
  }

  Shape shape_;
  Shape place_;
  std::vector<double> values_;
};

// The library's message without its "[json.exception...]" tag, or its echo of the file's raw bytes.
std::string_view reason(const Json::exception& error) {
  std::string_view message = error.what();
  message.remove_prefix(message.find("] ") + 2);
  return message.substr(0, std::min<size_t>(message.find("; last read"), 200));
}

}  // namespace

Json parse_json_object(std::string_view text) {
  if (text.size() > kMaxJsonBytes)
    fail("{} bytes of JSON are past the limit of {}", text.size(), kMaxJsonBytes);
  std::set<std::string> names;
  size_t objects = 0;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > static_cast<int>(kMaxRank) + 1) fail("the JSON is nested more than {} deep", kMaxRank);
    if (event == Json::parse_event_t::key && depth == 1 && !names.insert(parsed.get<std::string>()).second) {
      fail("the name {} is given twice", excerpt(parsed.get<std::string>()));
    }
    if (event == Json::parse_event_t::object_start && depth > 0) ++objects;
    // A safetensors header has its metadata beside the arrays.
    if (std::max(names.size(), objects) > kMaxArrays + 1) fail("there are more than {} arrays", kMaxArrays);
    return true;
  };
  try {
    Json root = Json::parse(text, check);
    if (!root.is_object()) fail("expected a JSON object of named arrays, such as {{\"x\": [1, 2]}}");
    return root;
  } catch (const Json::exception& error) {
    fail("bad JSON: {}", reason(error));
  }
}

Arrays parse_json_arrays(std::string_view text) {
  const Json root = parse_json_object(text);
  Arrays arrays;
  for (const auto& item : root.items()) {
    arrays[item.key()] = within(excerpt(item.key()), [&] { return ListReader(item.value()).tensor(); });
  }
  return arrays;
}

}  // namespace settle::data
