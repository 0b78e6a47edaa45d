#include "compiler/interpret/interpret.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "compiler/expr/rewrite.h"
#include "runtime/core/settle_runtime.h"

namespace settle::interpret {
namespace {

using ir::Op;
using Values = std::shared_ptr<const std::vector<double>>;

constexpr int kFewestBitsToConverge = 20;
constexpr int kDeepestRecursion = 200;

Values share(std::vector<double> values) { return std::make_shared<std::vector<double>>(std::move(values)); }

// An expression in the order of evaluation, so that a shared node is worked out once at each point.
struct Tape {
  struct Step {
    const ir::ExprNode* node;
    std::vector<size_t> operands;  // earlier steps
  };
  std::vector<Step> steps;

  explicit Tape(ir::Expr root) {
    std::unordered_map<ir::Expr, size_t> places;
    for (ir::Expr e : ir::subexpressions(root)) {
      Step step{&*e, {}};
      for (ir::Expr operand : e->operands) step.operands.push_back(places.at(operand));
      places[e] = steps.size();
      steps.push_back(std::move(step));
    }
  }
};

// One trip of a loop, with all that has been worked out from it.
struct Frame {
  int64_t counter = 0;
  std::vector<Values> carries;
  std::unordered_map<ir::Array, Values> arrays;
  std::unordered_map<ir::Loop, std::vector<Values>> loops;
};

// Moves to the next point in row-major order.
void advance(std::vector<int64_t>& point, const ir::Shape& extents) {
  for (size_t k = point.size(); k-- > 0;) {
    if (++point[k] < extents[k]) return;
    point[k] = 0;
  }
}

// These are exact at any precision.
bool passes_a_value_on(Op op) {
  return op == Op::Min || op == Op::Max || op == Op::Abs || op == Op::Relu || op == Op::Where ||
         op == Op::PackPair;
}

class Interpreter {
 public:
  Interpreter(const Arrays& variables, int64_t batch, int bits = kDoubleBits)
      : variables_(variables), batch_(batch), dropped_bits_(kDoubleBits - bits) {}

  Values values(ir::Array array) {
    if (array->kind == ir::ArrayKind::Carried) return frames_[array->depth + 1].carries.at(array->slot);
    auto& known = frame_of(*array).arrays;
    if (auto found = known.find(array); found != known.end()) return found->second;
    if (++depth_ >= kDeepestRecursion) compute_from_the_leaves(array);
    Values computed = compute(array);
    --depth_;
    return frame_of(*array).arrays[array] = computed;
  }

 private:
  using Point = std::span<const int64_t>;

  // The innermost frame that a node varies with. Frame 0 is outside all loops.
  Frame& frame_of(const ir::Node& node) { return frames_[std::bit_width(node.loops)]; }
  int64_t samples(const ir::Node& node) const { return node.per_sample ? batch_ : 1; }

  void compute_from_the_leaves(ir::Array root) {
    if (!root->body) return;
    const auto is_pending = [&](ir::Array array) {
      return array->body && !frame_of(*array).arrays.contains(array);
    };
    for (ir::Array array : ir::reachable(ir::arrays_read(root), is_pending)) values(array);
  }

  Values compute(ir::Array array) {
    switch (array->kind) {
      case ir::ArrayKind::Variable: return variable(array);
      case ir::ArrayKind::Constant: return share(array->data);
      case ir::ArrayKind::Result: return result(array);
      case ir::ArrayKind::Sort: return share(sorted(array));
      default: return share(over_domain(array));
    }
  }

  Values variable(ir::Array array) const {
    auto found = variables_.find(array->name);
    if (found == variables_.end()) throw std::invalid_argument(fmt::format("no values for {}", array->name));
    size_t size = samples(*array) * ir::element_count(array->shape);
    if (found->second.size() != size) {
      throw std::invalid_argument(
          fmt::format("{} has {} values, not {}", array->name, found->second.size(), size));
    }
    return share(found->second);
  }

  std::vector<double> sorted(ir::Array array) {
    std::vector<std::vector<double>> runs(ir::key_count(array));
    for (int64_t point = 0; point < array->domain[0]; ++point)
      runs[offset({std::ssize(runs)}, array->body->indices, {&point, 1})].push_back(
          static_cast<double>(point));
    std::vector<double> out{0};
    for (const std::vector<double>& run : runs) out.push_back(out.back() + static_cast<double>(run.size()));
    for (const std::vector<double>& run : runs) out.insert(out.end(), run.begin(), run.end());
    return out;
  }

  bool is_outside_run(ir::Array array, Point point) {
    const std::vector<ir::Index>& run = array->run;
    return !run.empty() && (point.back() < index(run[0], point) || point.back() >= index(run[1], point));
  }

  // A Map, a Reduce or a Scatter.
  std::vector<double> over_domain(ir::Array array) {
    const bool is_map = array->kind == ir::ArrayKind::Map;
    const bool is_max = array->kind == ir::ArrayKind::Reduce && array->reducer == ir::Reducer::Max;
    const ir::Shape& domain = is_map ? array->shape : array->domain;
    const int64_t size = ir::element_count(array->shape);
    const int64_t points = ir::element_count(domain);
    std::vector<double> out(samples(*array) * size, is_max ? -std::numeric_limits<double>::infinity() : 0);

    Body body = bind(array->body);
    std::vector<int64_t> point(domain.size());
    for (int64_t sample = 0; sample < (array->over_batch ? batch_ : samples(*array)); ++sample) {
      for (int64_t k = 0; k < points; ++k, advance(point, domain)) {
        if (is_outside_run(array, point)) continue;
        int64_t place = array->kind == ir::ArrayKind::Scatter ? offset(array->shape, array->target, point)
                                                              : k / (points / size);
        double& element = out[(array->per_sample ? sample * size : 0) + place];
        double value = run(body, sample, point);
        element = is_map   ? value
                  : is_max ? ir::fold(Op::Max, std::array{element, value})
                           : rounded(element + value);
      }
    }
    return out;
  }

  // A tape, with the values of the arrays that it reads.
  struct Body {
    const Tape* tape;
    std::vector<Values> reads;
    std::vector<double> results;
    std::vector<double> operands;
  };

  Body bind(ir::Expr e) {
    Body body{&tapes_.try_emplace(e, e).first->second, {}, {}, {}};
    for (const Tape::Step& step : body.tape->steps) {
      body.reads.push_back(step.node->op == Op::Read ? values(step.node->array) : nullptr);
    }
    body.results.resize(body.reads.size());
    return body;
  }

  double run(Body& body, int64_t sample, Point point) {
    for (size_t k = 0; k < body.results.size(); ++k) {
      const auto& [node, operands] = body.tape->steps[k];
      if (node->op == Op::Read) {
        const ir::Shape& shape = node->array->shape;
        int64_t first = node->array->per_sample ? sample * ir::element_count(shape) : 0;
        body.results[k] = body.reads[k]->at(first + offset(shape, node->indices, point));
        continue;
      }
      body.operands.clear();
      for (size_t operand : operands) body.operands.push_back(body.results[operand]);
      const double value = operate(*node, body.operands, point);
      body.results[k] = passes_a_value_on(node->op) ? value : rounded(value);
    }
    return body.results.back();
  }

  double rounded(double value) const {
    if (dropped_bits_ == 0 || std::isnan(value) || value == std::trunc(value)) return value;
    using Single = std::numeric_limits<float>;
    if (kDoubleBits - dropped_bits_ <= Single::digits && std::abs(value) < Single::min()) return 0;
    const uint64_t unit = uint64_t{1} << dropped_bits_;
    return std::bit_cast<double>((std::bit_cast<uint64_t>(value) + unit / 2) & ~(unit - 1));
  }

  // Terms that cancel exactly here need not do so in a kernel, which may fuse or reorder them.
  double nudged(double term) const {
    if (dropped_bits_ == 0 || term == std::trunc(term)) return term;
    return term + std::ldexp(std::abs(term), dropped_bits_ - kDoubleBits - 3);
  }

  double operate(const ir::ExprNode& node, std::span<const double> operands, Point point) {
    double value = node.value;
    switch (node.op) {
      case Op::Constant: return value;
      case Op::IndexValue: return static_cast<double>(index(node.indices[0], point));
      case Op::Add:
        for (size_t k = 0; k < operands.size(); ++k) value += nudged(node.coefficients[k] * operands[k]);
        return value;
      case Op::Multiply:
        value = 1;
        for (double factor : operands) value *= factor;
        return value;
      case Op::Power: return ir::fold_power(operands[0], node.exponent);
      case Op::Uniform:
        return settle_uniform(word(operands[0]), word(operands[1]), word(value),
                              index(node.indices[0], point), index(node.indices[1], point));
      default: return ir::fold(node.op, operands);
    }
  }

  static uint32_t word(double value) { return static_cast<uint32_t>(value); }

  // The row-major place of an element, or of a slice among the slices if there are fewer subscripts than
  // axes.
  int64_t offset(const ir::Shape& shape, std::span<const ir::Index> subscripts, Point point) {
    int64_t place = 0;
    for (size_t k = 0; k < subscripts.size(); ++k) {
      place = place * shape[k] + std::clamp<int64_t>(index(subscripts[k], point), 0, shape[k] - 1);
    }
    return place;
  }

  int64_t index(ir::Index i, Point point) {
    auto operand = [&](size_t k) { return index(i->operands[k], point); };
    switch (i->op) {
      case ir::IndexOp::Axis: return point[i->value];
      case ir::IndexOp::Counter: return frames_[i->value + 1].counter;
      case ir::IndexOp::Quotient: return operand(0) / i->value;
      case ir::IndexOp::Remainder: return operand(0) % i->value;
      case ir::IndexOp::Lookup:
        return static_cast<int64_t>(values(i->table)->at(offset(i->table->shape, i->operands, point)));
      case ir::IndexOp::Shuffle: {
        Values key = values(i->table);
        return settle_shuffle(word(key->at(0)), word(key->at(1)), i->value, operand(1), operand(0),
                              i->high + 1);
      }
      case ir::IndexOp::Affine: break;
    }
    int64_t total = i->value;
    for (size_t k = 0; k < i->operands.size(); ++k) total += i->coefficients[k] * operand(k);
    return total;
  }

  Values result(ir::Array array) {
    if (!frame_of(*array->loop).loops.contains(array->loop)) {
      std::vector<Values> carries = run_loop(array->loop);
      frame_of(*array->loop).loops[array->loop] = std::move(carries);
    }
    return frame_of(*array->loop).loops.at(array->loop)[array->slot];
  }

  std::vector<Values> run_loop(ir::Loop loop) {
    Body trips = bind(loop->trips);
    const double limit = run(trips, 0, {});
    std::vector<Values> state;
    state.reserve(loop->carries.size());
    for (const ir::Carry& carry : loop->carries) state.push_back(for_each_sample(carry.initial));

    // Another loop of this depth may be under way, whose body has only now asked for this one's result.
    Frame& frame = frames_.at(loop->depth + 1);
    Frame interrupted = std::move(frame);
    const int dropped_outside = dropped_bits_;
    if (loop->active >= 0) dropped_bits_ = std::min(dropped_bits_, kDoubleBits - kFewestBitsToConverge);
    for (int64_t trip = 0; static_cast<double>(trip) < limit && any_active(loop, state); ++trip) {
      frame = Frame{trip, state, {}, {}};
      for (size_t slot = 0; slot < state.size(); ++slot) {
        state[slot] = next_value(loop->carries[slot], *state[slot]);
      }
    }
    frame = std::move(interrupted);
    dropped_bits_ = dropped_outside;
    return state;
  }

  static bool any_active(ir::Loop loop, const std::vector<Values>& state) {
    return loop->active < 0 ||
           std::ranges::any_of(*state[loop->active], [](double flag) { return flag != 0; });
  }

  Values next_value(const ir::Carry& carry, const std::vector<double>& current) {
    Values next = for_each_sample(carry.next);
    if (carry.position.empty()) return next;
    const int64_t slice = ir::element_count(carry.next->shape);
    const int64_t whole = ir::element_count(carry.initial->shape);
    const int64_t first = offset(carry.initial->shape, carry.position, {}) * slice;
    std::vector<double> updated = current;
    for (int64_t sample = 0; sample < batch_; ++sample) {
      std::copy_n(next->begin() + sample * slice, slice, updated.begin() + sample * whole + first);
    }
    return share(std::move(updated));
  }

  Values for_each_sample(ir::Array array) {
    Values own = values(array);
    if (array->per_sample) return own;
    std::vector<double> repeated;
    for (int64_t sample = 0; sample < batch_; ++sample)
      repeated.insert(repeated.end(), own->begin(), own->end());
    return share(std::move(repeated));
  }

  const Arrays& variables_;
  int64_t batch_;
  int dropped_bits_;
  int depth_ = 0;
  std::array<Frame, std::numeric_limits<decltype(ir::Node::loops)>::digits + 1> frames_;
  std::unordered_map<ir::Expr, Tape> tapes_;
};

}  // namespace

Arrays interpret(const ir::Graph& graph, const Arrays& arrays, int64_t batch, int bits) {
  Interpreter interpreter(arrays, batch, bits);
  Arrays outputs;
  for (const ir::Output& output : graph.outputs) outputs[output.name] = *interpreter.values(output.value);
  return outputs;
}

std::vector<double> evaluate(ir::Array array, const Arrays& arrays, int64_t batch) {
  return *Interpreter(arrays, batch).values(array);
}

}  // namespace settle::interpret
