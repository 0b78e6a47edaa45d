#include "runtime/train/parameters.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "runtime/data/limits.h"
#include "runtime/data/messages.h"
#include "runtime/train/random.h"
#include "runtime/train/spectral.h"

namespace settle::train {
namespace {

using data::DataError;

// "W[2, 3]"
std::string element_name(const std::string& name, const Shape& shape, int64_t element) {
  Shape place(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) place[axis] = element % shape[axis];
  return shape.empty() ? name : name + data::format_shape(place);
}

// Across the diagonal of the last two axes.
int64_t mirror(const Shape& shape, int64_t element) {
  const int64_t n = shape.back();
  return element + (element % n - element / n % n) * (n - 1);
}

double draw_element(const ParameterSpec& spec, Key key, int64_t element) {
  const double u = random_uniform(key, 0, element);
  const std::vector<double>& a = spec.arguments;
  if (spec.draw == Draw::Uniform) return a[0] + (a[1] - a[0]) * u;
  if (spec.draw == Draw::Bernoulli) return u < a[0] ? 1 : 0;
  const double angle = 2 * std::numbers::pi * random_uniform(key, 1, element);
  return a[0] + a[1] * std::sqrt(-2 * std::log(u)) * std::cos(angle);
}

Tensor draw(const ParameterSpec& spec, RealType type, Key key) {
  Tensor values(spec.shape, type);
  if (spec.draw == Draw::Zero) return values;
  for (int64_t i = 0; i < values.size(); ++i) {
    if (spec.hollow && mirror(spec.shape, i) == i) continue;
    const double value = draw_element(spec, key, spec.symmetric ? std::min(i, mirror(spec.shape, i)) : i);
    values.set(i, spec.nonnegative ? std::max(value, 0.0) : value);
  }
  values = finite_as(spec.name, values, type);
  if (spec.spectral) bound_spectral_norm(values, *spec.spectral);
  return values;
}

// What is wrong with an element, if anything.
std::optional<std::string> fault_at(const ParameterSpec& spec, const Tensor& values, int64_t i) {
  constexpr double kRounding = 1e-6;
  const double value = values.get(i);
  if (spec.bound && (value < 0 || value >= static_cast<double>(*spec.bound) || value != std::floor(value))) {
    return fmt::format("an index in it must be a whole number from 0 to {}", *spec.bound - 1);
  }
  if (spec.nonnegative && value < 0) return "it is declared nonnegative";
  if (spec.hollow && value != 0 && mirror(spec.shape, i) == i) return "it is declared hollow";
  if (!spec.symmetric) return std::nullopt;
  const int64_t across = mirror(spec.shape, i);
  if (std::abs(value - values.get(across)) <= kRounding * std::max(1.0, std::abs(value))) return std::nullopt;
  return fmt::format("it is declared symmetric and {} is {:g}", element_name(spec.name, spec.shape, across),
                     values.get(across));
}

Tensor checked(const ParameterSpec& spec, const Tensor& given, RealType type) {
  require_shape(spec, given);
  constexpr int64_t kWholeInF32 = int64_t{1} << 24;
  if (spec.bound > kWholeInF32 && type == RealType::F32) {
    throw DataError(fmt::format("f32 cannot hold indices over {}, which '{}' may have; use the precision f64",
                                kWholeInF32, spec.name));
  }
  Tensor values = finite_as(spec.name, given, type);
  for (int64_t i = 0; i < given.size(); ++i) {
    if (const auto fault = fault_at(spec, given, i)) {
      throw DataError(
          fmt::format("{} is {:g}, but {}", element_name(spec.name, spec.shape, i), given.get(i), *fault));
    }
  }
  return values;
}

}  // namespace

Tensor finite_as(const std::string& name, const Tensor& values, RealType type) {
  Tensor converted = values.as(type);
  if (const auto element = find_not_finite(converted)) {
    const double value = values.get(*element);
    throw DataError(fmt::format("{} is {}, which is {}", element_name(name, values.shape(), *element), value,
                                std::isfinite(value) ? "too large for f32" : "not finite"));
  }
  return converted;
}

void require_shape(const ParameterSpec& spec, const Tensor& values) {
  if (values.shape() == spec.shape) return;
  throw DataError(fmt::format("'{}' has the shape {}, but the program declares {}", spec.name,
                              data::format_shape(values.shape()), data::format_shape(spec.shape)));
}

Tensor constrained(const ParameterSpec& spec, const Tensor& values) {
  require_shape(spec, values);
  Tensor result(spec.shape, values.type());
  for (int64_t i = 0; i < result.size(); ++i) {
    if (spec.hollow && mirror(spec.shape, i) == i) continue;
    const double value =
        spec.symmetric ? (values.get(i) + values.get(mirror(spec.shape, i))) / 2 : values.get(i);
    result.set(i, spec.nonnegative ? std::max(value, 0.0) : value);
  }
  if (spec.spectral) bound_spectral_norm(result, *spec.spectral);
  return result;
}

Parameters::Parameters(std::vector<ParameterSpec> specs, RealType type, uint64_t seed)
    : specs_(std::move(specs)), type_(type), seed_(seed) {}

const ParameterSpec* Parameters::find(const std::string& name) const {
  const auto found = std::ranges::find(specs_, name, &ParameterSpec::name);
  return found == specs_.end() ? nullptr : &*found;
}

double Parameters::elements() const {
  double total = 0;
  for (const ParameterSpec& spec : specs_) total += static_cast<double>(data::element_count(spec.shape));
  return total;
}

const Tensor& Parameters::get(const std::string& name) {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  const ParameterSpec* spec = find(name);
  if (spec == nullptr) throw DataError(fmt::format("the program has no parameter '{}'", name));
  if (spec->draw == Draw::Loaded) {
    throw DataError(fmt::format("the {} '{}' has no values: load an array of that name, of shape {}",
                                spec->bound ? "index table" : "frozen parameter", name,
                                data::format_shape(spec->shape)));
  }
  data::within("the parameters",
               [&] { data::require_memory(elements() * static_cast<double>(element_bytes(type_))); });
  return values_[name] = draw(*spec, type_, random_key(seed_, kInitialisation, spec - specs_.data()));
}

Arrays Parameters::all() {
  for (const ParameterSpec& spec : specs_) {
    if (spec.draw != Draw::Loaded) get(spec.name);
  }
  return values_;
}

Parameters Parameters::clone() {
  Parameters copy(specs_, type_, seed_);
  for (const auto& [name, values] : all()) copy.values_[name] = values.clone();
  return copy;
}

void Parameters::assign(const Arrays& arrays) {
  Arrays accepted;
  for (const auto& [name, values] : arrays) {
    const ParameterSpec* spec = find(name);
    if (spec == nullptr) throw DataError(fmt::format("the program has no parameter '{}'", name));
    accepted[name] = checked(*spec, values, type_);
  }
  for (const auto& [name, values] : accepted) {
    Tensor& ours = values_.try_emplace(name, values.shape(), type_).first->second;
    std::memmove(ours.data(), values.data(), values.bytes());
  }
}

void Parameters::bind_to(Runner& runner) {
  for (const ParameterSpec& spec : specs_) {
    if (const int slot = runner.find(spec.name); slot != Runner::kAbsent) runner.bind(slot, get(spec.name));
  }
}

void Parameters::enforce_spectral_bounds() {
  for (const ParameterSpec& spec : specs_) {
    if (!spec.spectral || spec.frozen) continue;
    Tensor values = get(spec.name);
    bound_spectral_norm(values, *spec.spectral);
  }
}

}  // namespace settle::train
