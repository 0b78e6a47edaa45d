// The arrays that a call is given, with or without a batch axis.
#include <fmt/format.h>

#include <algorithm>

#include "runtime/train/random.h"
#include "tools/api/detail/engine.h"

namespace settle::detail {

std::optional<int64_t> Argument::batch_of(const std::string& name, const Tensor& values) const {
  const Shape& given = values.shape();
  if (given == shape) return std::nullopt;
  if (given.empty() || !std::ranges::equal(std::span(given).subspan(1), shape)) {
    throw DataError(
        fmt::format("'{}' has the shape {}, but the program declares {}, which a batch axis may precede",
                    name, data::format_shape(given), data::format_shape(shape)));
  }
  if (given[0] == 0) throw DataError(fmt::format("'{}' has no samples", name));
  return given[0];
}

Batch Engine::measure(const Arrays& given) const {
  Batch batch;
  const std::string* measured = nullptr;
  for (const auto& [name, values] : given) {
    const Argument& argument = find_argument(name);
    if (argument.unit >= 0) batch.loaded_units.push_back(argument.unit);
    const std::optional<int64_t> samples = argument.batch_of(name, values);
    if (!samples) continue;
    if (measured != nullptr && *samples != batch.samples) {
      throw DataError(
          fmt::format("'{}' has {} samples, but '{}' has {}", name, *samples, *measured, batch.samples));
    }
    batch.samples = *samples;
    batch.has_axis = true;
    measured = &name;
  }
  std::ranges::sort(batch.loaded_units);
  return batch;
}

Tensor Engine::for_batch(const std::string& name, const Tensor& values, int64_t samples) const {
  Tensor converted = train::finite_as(name, values, type);
  Shape shape = find_argument(name).shape;
  if (values.shape().size() > shape.size()) return converted;
  shape.insert(shape.begin(), 1);
  converted = converted.reshaped(std::move(shape));
  return samples == 1 ? converted : converted.gather(std::vector<int64_t>(samples, 0));
}

Split make_up_data(const Engine& engine, int64_t samples) {
  Split split{.samples = samples};
  for (const dsl::Input& input : engine.program().inputs) {
    Shape shape = input.shape;
    shape.insert(shape.begin(), samples);
    Tensor values(shape, engine.type);
    const int64_t width = values.size() / samples;
    const train::Key key = train::random_key(engine.seed(), train::kMadeUpData, split.arrays.size());
    const bool one_hot = input.name == "label" && width > 1;
    for (int64_t i = 0; i < (one_hot ? samples : values.size()); ++i) {
      const double u = train::random_uniform(key, 0, i);
      values.set(one_hot ? i * width + static_cast<int64_t>(u * static_cast<double>(width)) : i,
                 one_hot ? 1 : u);
    }
    split.arrays[input.name] = values;
  }
  return split;
}

}  // namespace settle::detail
