#include "compiler/graph/optimizer.h"

namespace settle::graph {
namespace {

using ir::Array;
using ir::Expr;
using ir::Op;

Expr square_root(Expr e) { return ir::power(e, {1, 2}); }

class Stepper {
 public:
  Stepper(const derive::Model& model, Settings& settings)
      : model_(model), context_(*model.context), learn_(*model.program->learn), settings_(settings) {}

  std::vector<ir::Output> run(const std::vector<Array>& gradients) {
    const dsl::Optimizer& options = learn_.optimizer;
    if (options.kind == dsl::OptimizerKind::Normalized) usual_norm_ = filtered_norm(gradients);
    for (size_t p = 0; p < gradients.size(); ++p) {
      if (!gradients[p]) continue;
      const dsl::Param& param = model_.program->params[p];
      const Expr rate = param.lr_scale * setting("lr", options.lr);
      Expr value = ir::read(model_.parameters[p]);
      if (options.decay != 0) value = value * (1 - rate * setting("decay", options.decay));
      value = value - rate * direction(param, (learn_.maximize ? -1.0 : 1.0) * ir::read(gradients[p]));
      if (param.nonnegative) value = ir::apply(Op::Relu, {value});
      const Array updated = ir::map(param.shape, value);
      context_.set_origin(updated, {"new_" + param.name});
      outputs_.push_back({param.name, param.spectral ? bound_spectrum(param, updated) : updated, false});
    }
    return std::move(outputs_);
  }

 private:
  Expr setting(const std::string& name, double value) { return settings_.scalar("learn/" + name, value); }

  // Replaces a state array, which starts at zero, by `update` of it, and reads the new value.
  Expr advance(const std::string& name, const ir::Shape& shape, auto update) {
    const Array state = ir::variable(context_, "optimizer/" + name, ir::Role::State, shape, false);
    const Array next = ir::map(shape, update(state));
    context_.set_origin(next, {"new_" + name});
    outputs_.push_back({state->name, next, false});
    return ir::read(next);
  }

  // A moving average, corrected for having started at zero.
  Expr average(const std::string& name, const ir::Shape& shape, Expr value, Expr memory) {
    if (!updates_) updates_ = advance("updates", {}, [](Array count) { return ir::read(count) + 1; });
    const Expr mean =
        advance(name, shape, [&](Array old) { return memory * ir::read(old) + (1 - memory) * value; });
    return mean * ir::enclose(ir::power(1 - ir::apply(Op::Pow, {memory, updates_}), -1));
  }

  Expr filtered_norm(const std::vector<Array>& gradients) {
    Expr squares = ir::constant(context_, 0);
    for (Array g : gradients) {
      if (g) squares = squares + ir::sum(ir::axes(context_, g->shape), ir::power(ir::read(g), 2));
    }
    return average("norm", {}, square_root(squares), setting("beta1", learn_.optimizer.beta1));
  }

  Expr direction(const dsl::Param& param, Expr gradient) {
    const dsl::Optimizer& options = learn_.optimizer;
    switch (options.kind) {
      case dsl::OptimizerKind::Sgd:
        if (options.momentum == 0) return gradient;
        return advance("velocity/" + param.name, param.shape, [&](Array old) {
          return setting("momentum", options.momentum) * ir::read(old) + gradient;
        });
      case dsl::OptimizerKind::Normalized: return gradient / (usual_norm_ + setting("eps", options.eps));
      case dsl::OptimizerKind::Adam:
      case dsl::OptimizerKind::AdamW: break;
    }
    const Expr mean = average("mean/" + param.name, param.shape, gradient, setting("beta1", options.beta1));
    const Expr square =
        average("square/" + param.name, param.shape, ir::power(gradient, 2), setting("beta2", options.beta2));
    return mean / (square_root(square) + setting("eps", options.eps));
  }

  // Scales each matrix down to the bound, by one step of a power iteration that goes on from update to
  // update.
  Array bound_spectrum(const dsl::Param& param, Array matrices) {
    const std::vector<ir::Index> all = ir::axes(context_, param.shape);
    const std::span<const ir::Index> row(all.end() - 2, 1);
    const std::span<const ir::Index> column(all.end() - 1, 1);
    std::vector<ir::Index> kept(all.begin(), all.end() - 2);
    kept.push_back(column[0]);
    ir::Shape shape = param.shape;
    shape.erase(shape.end() - 2);
    const auto norm = [&](std::span<const ir::Index> over, Expr v) {
      return square_root(ir::sum(over, ir::power(v, 2)));
    };

    Expr largest;
    advance("singular/" + param.name, shape, [&](Array state) {
      constexpr double kTiny = 1e-30;
      const Expr old = ir::read(state, kept);
      // Any vector will do at first, provided that it has no pattern for the matrix to share.
      const Expr guess = ir::apply(Op::Tanh, {0.1 * ir::value_of(ir::remainder(7 * column[0], 13)) + -0.3});
      const Expr right =
          ir::where(ir::apply(Op::Less, {ir::constant(context_, 0), norm(column, old)}), old, guess);
      const Expr left = ir::sum(column, ir::read(matrices) * right);
      const Expr back = ir::sum(row, ir::read(matrices) * left);
      largest = norm(column, back) / (norm(row, left) + kTiny);
      return ir::scatter(shape, kept, kept, back / (norm(column, back) + kTiny));
    });
    const Expr scale =
        ir::apply(Op::Min, {ir::constant(context_, 1), *param.spectral * ir::power(largest, -1)});
    return ir::map(param.shape, ir::read(matrices) * scale);
  }

  const derive::Model& model_;
  ir::Context& context_;
  const dsl::Learn& learn_;
  Settings& settings_;
  std::vector<ir::Output> outputs_;
  Expr updates_;
  Expr usual_norm_;
};

}  // namespace

Array project(const dsl::Param& param, Array gradient) {
  if (!param.symmetric && !param.hollow) return gradient;
  ir::Context& context = *gradient->context;
  std::vector<ir::Index> mirrored = ir::axes(context, param.shape);
  ir::Index& row = mirrored[mirrored.size() - 2];
  ir::Index& column = mirrored.back();
  std::swap(row, column);
  Expr value = ir::read(gradient);
  if (param.symmetric) value = 0.5 * (value + ir::read(gradient, mirrored));
  if (param.hollow) {
    value = ir::where(ir::apply(Op::Equal, {ir::value_of(row), ir::value_of(column)}),
                      ir::constant(context, 0), value);
  }
  return ir::map(param.shape, value);
}

std::vector<ir::Output> optimizer_step(const derive::Model& model, const std::vector<Array>& gradients,
                                       Settings& settings) {
  return Stepper(model, settings).run(gradients);
}

}  // namespace settle::graph
