// A phase as a differentiable function of arrays that the caller owns.
#include <fmt/format.h>

#include <algorithm>

#include "tools/api/detail/engine.h"
#include "tools/api/detail/predicted.h"

namespace settle {
namespace {

using detail::Engine;

// The arguments of a call, apart from the parameters, which fall back on the network's own.
struct Separated {
  Arrays arguments;
  Arrays parameters;
};

Separated separate(Engine& engine, const Arrays& arrays) {
  Separated separated;
  for (const auto& [name, values] : arrays) {
    const train::ParameterSpec* spec = engine.parameters.find(name);
    if (spec != nullptr && !spec->bound) {
      train::require_shape(*spec, values);
      separated.parameters[name] = train::finite_as(name, values, engine.type);
    } else {
      separated.arguments[name] = values;
    }
  }
  for (const train::ParameterSpec& spec : engine.parameters.specs()) {
    if (!separated.parameters.contains(spec.name))
      separated.parameters[spec.name] = engine.parameters.get(spec.name);
  }
  return separated;
}

CallOptions call_options(const LayerOptions& options) {
  return {.phase = options.phase, .solver = options.solver, .draw = options.draw};
}

// An argument without a batch axis went to every sample.
Tensor sum_of_rows(const Tensor& rows, const Shape& shape) {
  Tensor total(shape, RealType::F64);
  for (int64_t i = 0; i < rows.size(); ++i)
    total.set(i % total.size(), total.get(i % total.size()) + rows.get(i));
  return total.as(rows.type());
}

}  // namespace

std::map<std::string, Shape> Network::output_shapes(const std::map<std::string, Shape>& arrays,
                                                    const std::vector<std::string>& outputs,
                                                    const LayerOptions& options) const {
  const std::scoped_lock lock(engine_->mutex);
  if (outputs.empty()) throw UsageError("name at least one output");
  Arrays empty;  // of which only the shapes are read
  for (const auto& [name, shape] : arrays) {
    if (engine_->parameters.find(name) == nullptr) empty[name] = Tensor::wrap(shape, engine_->type, nullptr);
  }
  const detail::Batch batch = engine_->measure(empty);
  const int phase = engine_->find_phase(options.phase);
  std::map<std::string, Shape> shapes;
  for (const std::string& name : outputs) {
    Shape& shape = shapes[name] = detail::output_shape(engine_->model, phase, options.solver, name);
    if (batch.has_axis) shape.insert(shape.begin(), batch.samples);
  }
  return shapes;
}

Arrays Network::forward(const Arrays& arrays, const std::vector<std::string>& outputs,
                        const LayerOptions& options) {
  const std::scoped_lock lock(engine_->mutex);
  output_shapes({}, outputs, options);
  const Separated given = separate(*engine_, arrays);
  const Result result = engine_->call({.goal = graph::Goal::Relax, .outputs = outputs}, given.arguments,
                                      call_options(options), given.parameters);
  Arrays values;
  for (const std::string& name : outputs)
    values[name] = result.reports.contains(name) ? result.reports.at(name) : *result.objective;
  return values;
}

Arrays Network::backward(const Arrays& arrays, const Arrays& cotangents, const std::vector<std::string>& by,
                         const LayerOptions& options) {
  const std::scoped_lock lock(engine_->mutex);
  Separated given = separate(*engine_, arrays);
  detail::Variant variant{.goal = graph::Goal::Pullback, .outputs = detail::keys_of(cotangents)};
  for (const std::string& name : by) {
    if (!arrays.contains(name) && !given.parameters.contains(name))
      throw UsageError(fmt::format("cannot differentiate by '{}', which is not among the arrays", name));
    const train::ParameterSpec* spec = engine_->parameters.find(name);
    if (spec != nullptr && spec->bound)
      throw UsageError(fmt::format("cannot differentiate by '{}', which is an index table", name));
    variant.sources.insert(spec != nullptr ? name : engine_->find_argument(name).array);
  }
  std::map<std::string, Shape> shapes;
  for (const auto& [name, values] : given.arguments) shapes[name] = values.shape();
  for (const auto& [name, shape] : output_shapes(shapes, variant.outputs, options)) {
    const Tensor& values = cotangents.at(name);
    if (values.shape() != shape) {
      throw DataError(fmt::format("the cotangent of '{}' has the shape {}, but that output has {}", name,
                                  data::format_shape(values.shape()), data::format_shape(shape)));
    }
    given.parameters["cotangent/" + name] =
        train::finite_as("the cotangent of " + name, values, engine_->type);
  }
  if (by.empty()) return {};

  CallOptions asked = call_options(options);
  asked.keep_going = true;
  const Result result = engine_->call(variant, given.arguments, asked, given.parameters);
  if (result.tally.failed > 0)
    throw ConvergenceError("in the backward pass, " + describe_failure(result.tally));
  Arrays gradients;
  for (const std::string& name : by) {
    const bool is_shared = given.parameters.contains(name);
    Tensor gradient =
        is_shared ? result.gradients.at(name) : result.input_gradients.at(engine_->find_argument(name).array);
    if (!is_shared && gradient.shape() != shapes[name]) gradient = sum_of_rows(gradient, shapes[name]);
    if (data::find_not_finite(gradient))
      throw ConvergenceError(fmt::format("in the backward pass, the gradient by '{}' is not finite", name));
    gradients[name] = std::move(gradient);
  }
  return gradients;
}

Arrays Network::constrained(const Arrays& parameters) const {
  Arrays results;
  for (const auto& [name, values] : parameters) {
    const train::ParameterSpec* spec = engine_->parameters.find(name);
    if (spec == nullptr) throw DataError(fmt::format("the program has no parameter '{}'", name));
    results[name] = train::constrained(*spec, train::finite_as(name, values, engine_->type));
  }
  return results;
}

}  // namespace settle
