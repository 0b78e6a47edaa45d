#include "runtime/data/table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/data/formats/elements.h"
#include "runtime/data/messages.h"
#include "runtime/data/text.h"

namespace settle::data {
namespace {

Shape sample_shape(const Tensor& array) { return {array.shape().begin() + 1, array.shape().end()}; }

Shape with_samples(int64_t samples, Shape shape) {
  shape.insert(shape.begin(), samples);
  return shape;
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

// Flattening and its reverse keep each element's meaning. Going from [3, 2] to [2, 3] would scramble them.
bool reshapes_to(const Shape& given, const Shape& declared) {
  const Shape from = squeezed(given);
  const Shape to = squeezed(declared);
  return element_count(from) == element_count(to) && (from == to || from.size() == 1 || to.size() == 1);
}

// Whether the array has one number where the input has its last axis.
bool holds_labels(const Tensor& array, const InputSpec& input) {
  return !input.shape.empty() && input.shape.back() > 1 &&
         squeezed(sample_shape(array)) == squeezed({input.shape.begin(), input.shape.end() - 1});
}

bool is_class(double value, double classes) {
  return value >= 0 && value < classes && value == std::floor(value);
}

std::string list_names(const Arrays& arrays) {
  constexpr int kMostShown = 8;
  std::string list;
  int shown = 0;
  for (const auto& [name, array] : arrays) {
    if (shown == kMostShown) return list + ", ...";
    list += (shown++ == 0 ? "" : ", ") + excerpt(name);
  }
  return list.empty() ? "none" : list;
}

class Binder {
 public:
  Binder(const Table& table, const std::vector<InputSpec>& inputs) : table_(table), inputs_(inputs) {
    for (const InputSpec& input : inputs) {
      if (const Tensor* array = find_array(input)) {
        add(input.name, *array);
      } else if (!input.optional) {
        fail("no array is named \"{}\", which is an input; the arrays are {}", input.name,
             list_names(table.arrays));
      }
    }
    if (arrays_.empty())
      fail("no array is named after an input; the arrays are {}", list_names(table.arrays));
  }

  // Drops the samples of other classes, and renumbers the labels.
  void keep_classes(const std::vector<int>& classes, bool every_class) {
    const std::string name = find_labels(std::ssize(classes));
    const Tensor& labels = arrays_.at(name);
    std::vector<int64_t> kept;
    std::vector<double> renumbered;
    std::vector<bool> seen(classes.size());
    for (int64_t sample = 0; sample < samples(); ++sample) {
      const auto place = std::find(classes.begin(), classes.end(), class_of(labels, name, sample));
      if (place == classes.end()) continue;
      kept.push_back(sample);
      renumbered.push_back(static_cast<double>(place - classes.begin()));
      seen[place - classes.begin()] = true;
    }
    for (size_t i = 0; i < classes.size(); ++i) {
      if (!seen[i] && (every_class || kept.empty())) fail("no sample has the label {}", classes[i]);
    }
    for (auto& [other, array] : arrays_) array = array.gather(kept);
    arrays_[name] = Tensor::from_values({std::ssize(kept)}, renumbered);
    origins_ = std::move(kept);
  }

  Split split(const DatasetOptions& options) const {
    Split result{samples(), {}};
    for (const InputSpec& input : inputs_) {
      const auto found = arrays_.find(input.name);
      if (found != arrays_.end()) result.arrays[input.name] = fit(found->second, input, options);
    }
    return result;
  }

 private:
  int64_t samples() const { return std::ssize(origins_); }

  std::string row(int64_t origin) const {
    return table_.text_rows.empty() ? fmt::format("row {} (counting from 0)", origin)
                                    : fmt::format("row {}", table_.text_rows[origin]);
  }

  std::string row_of_element(const Tensor& array, int64_t element) const {
    return row(origins_[element / (array.size() / samples())]);
  }

  const Tensor* find_array(const InputSpec& input) const {
    if (const auto exact = table_.arrays.find(input.name); exact != table_.arrays.end())
      return &exact->second;
    const Tensor* found = nullptr;
    for (const auto& [name, array] : table_.arrays) {
      if (!names_input(name, input, inputs_)) continue;
      if (found != nullptr)
        fail("several arrays could be \"{}\": their names differ only in case", input.name);
      found = &array;
    }
    return found;
  }

  void add(const std::string& name, const Tensor& array) {
    if (array.shape().empty())
      fail("\"{}\" is one number, but it needs a first axis that counts the samples", name);
    if (array.size() == 0) fail("\"{}\" has no samples: its shape is {}", name, format_shape(array.shape()));
    const int64_t rows = array.shape()[0];
    if (arrays_.empty()) {
      origins_.resize(rows);
      std::iota(origins_.begin(), origins_.end(), 0);
    } else if (rows != samples()) {
      fail("\"{}\" has {} rows but \"{}\" has {}, so {} is incomplete", name, rows, arrays_.begin()->first,
           samples(), row(std::min(rows, samples())));
    }
    arrays_[name] = array;
  }

  // The array that classes are chosen by: `label`, or else the only one that is to be made one-hot.
  std::string find_labels(int64_t classes) {
    const Tensor* label = find_array({kLabel, {}});
    std::vector<const InputSpec*> candidates;
    for (const InputSpec& input : inputs_) {
      const auto found = arrays_.find(input.name);
      if (found == arrays_.end()) continue;
      const bool is_label = label != nullptr ? find_array(input) == label
                                             : input.shape.size() == 1 && holds_labels(found->second, input);
      if (is_label) candidates.push_back(&input);
    }
    if (candidates.empty() && label != nullptr) {
      add(kLabel, *label);
      return kLabel;
    }
    if (candidates.size() != 1) fail("classes cannot be chosen, as nothing is named \"{}\"", kLabel);
    const InputSpec& input = *candidates.front();
    const int64_t room = element_count(input.shape);
    if (room > 1 && room < classes) {
      fail("{} classes were chosen, but the input {}{} has room for {}", classes, input.name,
           format_shape(input.shape), room);
    }
    return input.name;
  }

  // A label is stored as a number, or one-hot.
  double class_of(const Tensor& labels, const std::string& name, int64_t sample) const {
    const std::vector<double> values = labels.rows(sample, 1).values();
    if (values.size() == 1 && is_class(values[0], HUGE_VAL)) return values[0];
    const auto one = std::find(values.begin(), values.end(), 1);
    if (one == values.end() || std::count(values.begin(), values.end(), 0) != std::ssize(values) - 1) {
      fail("{}: \"{}\" is neither a class number nor one-hot, so classes cannot be chosen", row(sample),
           name);
    }
    return static_cast<double>(one - values.begin());
  }

  Tensor fit(const Tensor& array, const InputSpec& input, const DatasetOptions& options) const {
    if (holds_labels(array, input)) return one_hot(array, input, options.type);
    if (!reshapes_to(sample_shape(array), input.shape)) {
      fail("each sample of \"{}\" has the shape {}, but the input has the shape {}", input.name,
           format_shape(sample_shape(array)), format_shape(input.shape));
    }
    Tensor result = array.reshaped(with_samples(samples(), input.shape));
    if (array.type() == RealType::Pixel && options.keep_pixels) return result;
    result = result.as(options.type);
    if (const std::optional<int64_t> bad = find_not_finite(result)) {
      const double value = array.get(*bad);
      fail("{}: \"{}\" holds {}, which is {}", row_of_element(array, *bad), input.name, value,
           std::isfinite(value) ? "too large for f32" : "not a finite number");
    }
    return result;
  }

  Tensor one_hot(const Tensor& labels, const InputSpec& input, RealType type) const {
    const int64_t classes = input.shape.back();
    Tensor result(with_samples(samples(), input.shape), type);
    for (int64_t i = 0; i < labels.size(); ++i) {
      const double label = labels.get(i);
      if (!is_class(label, static_cast<double>(classes))) {
        fail("{}: \"{}\" is {}, but a class label for the input {}{} is a whole number from 0 to {}",
             row_of_element(labels, i), input.name, label, input.name, format_shape(input.shape),
             classes - 1);
      }
      result.set(i * classes + static_cast<int64_t>(label), 1);
    }
    return result;
  }

  const Table& table_;
  const std::vector<InputSpec>& inputs_;
  Arrays arrays_;                 // by the inputs' names
  std::vector<int64_t> origins_;  // each sample's place in the table
};

}  // namespace

bool names_input(std::string_view name, const InputSpec& input, const std::vector<InputSpec>& inputs) {
  if (name == input.name) return true;
  const std::string folded = lower_case(name);
  const auto alike = [&](const InputSpec& other) { return lower_case(other.name) == folded; };
  return alike(input) && std::count_if(inputs.begin(), inputs.end(), alike) <= 1;
}

Split bind_inputs(const Table& table, const std::vector<InputSpec>& inputs, const DatasetOptions& options,
                  bool every_class) {
  return within(table.source, [&] {
    Binder binder(table, inputs);
    if (!options.classes.empty()) binder.keep_classes(options.classes, every_class);
    return binder.split(options);
  });
}

}  // namespace settle::data
