#include "compiler/schedule/tiling.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/expr/cost.h"
#include "compiler/expr/rewrite.h"
#include "compiler/schedule/density.h"

namespace settle::schedule {
namespace {

using ir::Array;
using ir::Expr;
using ir::Op;

// A core that starts two vector operations and two loads in a cycle. Only ratios matter.
constexpr double kIssueCycles = 0.5;
constexpr double kAddLatency = 4;
constexpr double kLineFromL2 = 2.5;
constexpr double kGatherPerLane = 2;
constexpr double kSumOfLanes = 6;
constexpr double kCopyPerVector = 5;
constexpr int kExpectedCores = 2;
constexpr double kMisprediction = 20;
constexpr int64_t kBitsInWord = 62;
// Blocks that take turns at a stretch. Threads divide units by these, so fewer of them share more evenly.
constexpr double kSamplesInTurn = 64;
constexpr double kUnitsInTurn = 24;
constexpr int64_t kFewestToShareFetching = 8;
constexpr double kScanCycles = 4;  // to find the zeros of one vector
constexpr int64_t kLongRun = 8;    // this many lines in a row arrive at the cache's full rate

bool names(Expr e, int dimension) {
  return dimension == kRow ? e->per_sample : (e->axes >> dimension & 1U) != 0;
}

// The place of the one subscript that names an axis, if that subscript is the axis itself.
int place_of_axis(Expr read, int axis) {
  const auto moves = [&](ir::Index i) { return (i->axes >> axis & 1U) != 0; };
  const auto found = std::ranges::find_if(read->indices, moves);
  const bool is_plain = std::ranges::count_if(read->indices, moves) == 1 && (*found)->op == ir::IndexOp::Axis;
  return is_plain ? int(found - read->indices.begin()) : -1;
}

// The samples that one core's loops run over.
double rows_for_a_core(const Policy& policy) {
  const int64_t blocks = divide_up(policy.options.expected_batch, policy.row_block);
  return double(divide_up(blocks, kExpectedCores) * policy.row_block);
}

class TilingSearch {
 public:
  TilingSearch(Array array, const Policy& policy, double executions)
      : array_(array),
        policy_(policy),
        options_(policy.options),
        executions_(executions),
        nodes_(ir::subexpressions(array->body)) {
    if (array->per_sample) kept_.push_back(kRow);
    for (int axis = 0; axis < rank(); ++axis) kept_.push_back(axis);
    for (Expr factor : ir::factors_of(array->body))
      densities_.push_back(expected_density(factor, options_.sparse_inputs));
    best_.cycles = std::numeric_limits<double>::infinity();
  }

  Tiling run() {
    const int lanes = options_.lanes();
    if (array_->per_sample && policy_.sample_lanes) {
      try_vectors(kRow, lanes);
      return best_;
    }
    if (has_runs() && rank() == 1) {
      try_vectors(kRow, 1);
      return best_;
    }
    if (rank() > 0) try_vectors(rank() - 1, lanes_along(array_->shape.back(), lanes));
    if (has_runs()) return best_;
    for (int axis = rank(); axis < std::ssize(array_->domain); ++axis) {
      try_vectors(axis, lanes_along(array_->domain[axis], lanes));
    }
    if (array_->over_batch) try_vectors(kRow, policy_.sample_lanes ? lanes : 1);
    if (array_->shape.empty() && array_->per_sample) try_vectors(kRow, 1);
    return best_;
  }

 private:
  int rank() const { return int(array_->shape.size()); }
  // Each element of the first axis then has steps of its own.
  bool has_runs() const { return !array_->run.empty(); }

  double extent(int dimension) const {
    if (has_runs() && dimension == rank()) return double(array_->domain.back()) / double(array_->shape[0]);
    if (dimension != kRow) return double(array_->domain[dimension]);
    return array_->over_batch ? double(options_.expected_batch) : rows_for_a_core(policy_);
  }

  void try_vectors(int vector, int lanes) {
    Tiling tiling{
        vector, lanes, vector == kRow ? array_->over_batch : vector >= rank(), {array_->domain.size(), 1}};
    consider(tiling);
    for (size_t a = 0; options_.tile && a < kept_.size(); ++a) {
      for (int64_t first : unroll_choices(tiling, kept_[a])) {
        tiling.unroll[kept_[a]] = first;
        consider(tiling);
        for (size_t b = a + 1; b < kept_.size(); ++b) {
          for (int64_t second : unroll_choices(tiling, kept_[b])) {
            tiling.unroll[kept_[b]] = second;
            if (first * second < options_.machine.vector_registers) consider(tiling);
          }
          tiling.unroll[kept_[b]] = 1;
        }
      }
      tiling.unroll[kept_[a]] = 1;
    }
  }

  std::vector<int64_t> unroll_choices(const Tiling& tiling, int dimension) const {
    if (has_runs() && dimension == 0) return {};
    const int64_t lanes = dimension == tiling.vector ? tiling.lanes : 1;
    const int64_t most = divide_up(dimension == kRow ? policy_.row_block : array_->domain[dimension], lanes);
    std::vector<int64_t> choices;
    for (int64_t unroll : {2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16}) {
      // Scalar results are gathered into whole vectors along the last dimension.
      const bool fills_vectors = tiling.sums_lanes && dimension == rank() - 1;
      const bool must_divide = dimension == kRow || fills_vectors;
      if (unroll > most || (must_divide && most % unroll != 0) ||
          (fills_vectors && most > options_.lanes() && options_.lanes() % unroll != 0))
        continue;
      if (unroll < options_.machine.vector_registers) choices.push_back(unroll);
    }
    return choices;
  }

  double instances(const Tiling& tiling, Expr e) const {
    double count = 1;
    for (int dimension : kept_) count *= names(e, dimension) ? double(tiling.unroll[dimension]) : 1;
    return count;
  }

  double bytes(Array array) const { return double(ir::element_count(array->shape) * options_.real_bytes); }

  struct Traffic {
    double loads = 0;
    double lines = 0;    // from beyond the first-level cache
    double stalls = 0;   // cycles
    double copying = 0;  // cycles for each execution
  };

  // Short runs of lines stream badly. A stretch that is to stay in cache must not fall into a few of its
  // sets.
  bool repays_packing(const Tiling& tiling, Array weights) const {
    if (executions_ * extent(kRow) < 16) return false;
    if (!tiling.skipping) return tiling.unroll[tiling.vector] < kLongRun;
    return tiling.skipping->blocks > 1 && tiling.span(tiling.vector) != weights->shape.back();
  }

  // Decides the layout that one read gets, and adds up what it costs for each step of the reduction.
  void plan_read(Tiling& tiling, Expr read, Traffic& traffic) const {
    const Array source = read->array;
    const double count = instances(tiling, read);
    const double vectors = double(ir::element_count(source->shape)) / tiling.lanes;
    const bool is_large = bytes(source) * (source->per_sample ? double(policy_.row_block) : 1) >
                          double(options_.machine.l1_bytes) / 2;
    if (!names(read, tiling.vector) || tiling.lanes == 1) {
      traffic.loads += count;
      // Large weights that are broadcast from where they lie come in many short streams, which prefetch
      // badly.
      if (is_large && !source->per_sample) traffic.stalls += 0.25 * count;
      return;
    }
    Access access = Access::Contiguous;
    if (tiling.vector != kRow) {
      access = access_along(read->indices, source->shape, tiling.vector);
      const int place = place_of_axis(read, tiling.vector);
      const bool can_pack = options_.pack && array_->per_sample && !source->per_sample && !source->loops &&
                            !tiling.sums_lanes && place >= 0 && source->shape.size() > 1;
      if (can_pack && (access == Access::Scattered || repays_packing(tiling, source))) {
        tiling.copies[read] = Layout::panels(source->shape, place, tiling.span(tiling.vector));
        traffic.copying += kCopyPerVector * vectors / executions_ / kExpectedCores;
        access = Access::Contiguous;
      } else if (source->per_sample && policy_.sample_lanes) {
        tiling.copies[read] = Layout::rows(source->shape, true, options_.lanes());
        traffic.copying += kCopyPerVector * vectors * extent(kRow);
      }
    }
    traffic.loads += count * (access == Access::Scattered ? kGatherPerLane * tiling.lanes : 1);
    if (is_large ||
        (array_->over_batch && bytes(source) * extent(kRow) > double(options_.machine.l1_bytes))) {
      const double uses =
          tiling.skipping ? std::max(1.0, tiling.skipping->density * double(tiling.skipping->blocks)) : 1;
      traffic.lines += count * tiling.lanes * options_.real_bytes / 64 / uses;
    }
  }

  // A sparse factor is worth a search for its zeros where one search serves a long row of results.
  std::optional<Skipping> skipping_for(const Tiling& tiling) const {
    const Expr body = array_->body;
    const size_t reduced = array_->domain.size() - rank() + size_t(array_->over_batch);
    if (!options_.skip_zeros || array_->reducer != ir::Reducer::Sum || reduced != 1 || tiling.sums_lanes ||
        policy_.sample_lanes || tiling.lanes == 1 || tiling.unroll[tiling.vector] < kLongRun ||
        body->op != Op::Multiply || body->operands.size() != 2 || has_runs()) {
      return {};
    }
    std::optional<Skipping> best;
    for (const int side : {0, 1}) {
      const Expr factor = body->operands[side];
      if (factor->op != Op::Read || names(factor, tiling.vector) || instances(tiling, factor) != 1) continue;
      const bool can_scan = array_->over_batch ? factor->per_sample
                                               : access_along(factor->indices, factor->array->shape,
                                                              rank()) == Access::Contiguous;
      // 0 times NaN must stay NaN. A sum over the batch meets none, as failed samples are left out of it.
      const bool hides_nothing = array_->over_batch || body->operands[1 - side]->total;
      if (can_scan && hides_nothing && densities_[side] < (best ? best->density : 1))
        best = skipping_zeros_of(side, tiling);
    }
    return best;
  }

  Skipping skipping_zeros_of(int side, const Tiling& tiling) const {
    Skipping skipping{array_->body->operands[side], densities_[side]};
    const int lanes = skipping.scan_lanes =
        array_->over_batch ? policy_.lanes({}, true) : lanes_along(array_->domain.back(), options_.lanes());
    for (int dimension : kept_) {
      if (!names(skipping.factor, dimension) || names(array_->body->operands[1 - side], dimension)) continue;
      skipping.across = dimension;
      skipping.blocks =
          int64_t(std::min(dimension == kRow ? kSamplesInTurn : kUnitsInTurn, extent(dimension)));
    }
    const int64_t in_cache =
        options_.machine.l1_bytes * 2 / 3 / (tiling.span(tiling.vector) * options_.real_bytes);
    const int64_t most =
        skipping.blocks > 1 ? std::clamp<int64_t>(in_cache, lanes, kBitsInWord) : kBitsInWord;
    skipping.stretch = most / lanes * lanes;
    const Expr other = array_->body->operands[1 - side];
    // A subscript that is looked up cannot be taken past the end.
    const bool is_plain = other->op == Op::Read && ir::are_distinct_axes(other->indices) &&
                          ir::are_distinct_axes(skipping.factor->indices);
    if (is_plain && skipping.blocks >= kFewestToShareFetching) skipping.ahead = other;
    return skipping;
  }

  void consider(Tiling tiling) {
    const double results = instances(tiling, array_->body);
    double operations = array_->body->op == Op::Multiply || array_->body->op == Op::DotPair ? 0 : results;
    double held = results;  // the smallest operand stays in registers while the others pass by
    tiling.skipping = skipping_for(tiling);
    Traffic traffic;
    for (Expr e : nodes_) {
      operations += ir::operation_weight(e) * instances(tiling, e);
      if (e->op != Op::Read) continue;
      plan_read(tiling, e, traffic);
      held = std::min(held, instances(tiling, e));
    }
    const bool is_simple = nodes_.size() <= 4;
    if (results > 1 && results + held + (is_simple ? 1 : 8) > options_.machine.vector_registers) return;
    if (results > 1 && operations > 64) return;

    double steps = array_->over_batch ? extent(kRow) : 1;
    if (tiling.sums_lanes && tiling.vector == kRow) steps = std::ceil(steps / tiling.lanes);
    int64_t innermost = 1;
    for (int axis = rank(); axis < std::ssize(array_->domain); ++axis) {
      innermost = axis == tiling.vector ? array_->domain[axis] / tiling.lanes : array_->domain[axis];
      steps *= std::ceil(extent(axis) / (axis == tiling.vector ? tiling.lanes : 1));
    }
    for (int64_t chains : {2, 3, 4}) {
      const bool is_short_of_work = operations * double(chains) * kIssueCycles <= 1.5 * kAddLatency;
      if (options_.tile && is_short_of_work && !has_runs() && !tiling.skipping && innermost >= 2 * chains &&
          innermost % chains == 0)
        tiling.chains = chains;
    }
    const double work = std::max({operations * kIssueCycles, traffic.loads * kIssueCycles,
                                  traffic.lines * kLineFromL2, kAddLatency / double(tiling.chains)});
    double step = work + traffic.stalls + 0.05 * traffic.loads + 0.25;
    if (const std::optional<Skipping>& skipping = tiling.skipping) {
      if (array_->over_batch)
        tiling.copies[skipping->factor] =
            Layout::interleaved(skipping->factor->array->shape, policy_.row_block);
      step = skipping->density * step + kScanCycles / skipping->scan_lanes +
             (kMisprediction + 1.5 * results) / double(skipping->stretch);
    }
    double blocks = 1;
    for (int dimension : kept_) blocks *= std::ceil(extent(dimension) / double(tiling.span(dimension)));
    const double ending = results * (tiling.sums_lanes && tiling.lanes > 1 ? kSumOfLanes : 1.5) + 8;
    tiling.cycles = blocks * (steps * step + ending) + traffic.copying;
    if (tiling.cycles < best_.cycles) best_ = std::move(tiling);
  }

  Array array_;
  const Policy& policy_;
  const Options& options_;
  double executions_;
  std::vector<Expr> nodes_;
  std::vector<int> kept_;
  std::vector<double> densities_;  // of the factors of the body
  Tiling best_;
};

// The cycles of a Map or a Scatter.
double elementwise_cycles(Array array, const Policy& policy) {
  const ir::Shape& domain = array->domain;
  const int last = int(domain.size()) - 1;
  const bool over_rows = policy.sample_lanes || domain.empty();
  int lanes = policy.lanes(domain, true);
  if (!over_rows && !array->target.empty() &&
      access_along(array->target, array->shape, last) != Access::Contiguous)
    lanes = 1;
  double work = array->target.empty() ? 2 : 6;
  for (Expr e : ir::subexpressions(array->body)) {
    work += ir::operation_weight(e);
    if (e->op != Op::Read) continue;
    const bool gathers = over_rows ? !policy.sample_lanes && e->per_sample && !e->indices.empty()
                                   : access_along(e->indices, e->array->shape, last) == Access::Scattered;
    work += gathers ? kGatherPerLane * lanes : 1;
  }
  const double along = over_rows ? rows_for_a_core(policy) : double(domain.back());
  const double elements = double(ir::element_count(domain)) * rows_for_a_core(policy);
  return kIssueCycles * work * elements / along * std::ceil(along / lanes);
}

}  // namespace

Access access_along(std::span<const ir::Index> subscripts, const ir::Shape& shape, int axis) {
  const auto moves = [&](ir::Index i) { return (i->axes >> axis & 1U) != 0; };
  const auto moving = std::ranges::count_if(subscripts, moves);
  if (moving == 0) return Access::Fixed;
  const ir::Index last = subscripts.back();
  if (moving > 1 || !moves(last) || last->low < 0 || last->high >= shape.back()) return Access::Scattered;
  bool steps_by_one = last->op == ir::IndexOp::Axis || last->op == ir::IndexOp::Affine;
  for (size_t k = 0; last->op == ir::IndexOp::Affine && k < last->operands.size(); ++k) {
    if (moves(last->operands[k]))
      steps_by_one &= last->operands[k]->op == ir::IndexOp::Axis && last->coefficients[k] == 1;
  }
  return steps_by_one ? Access::Contiguous : Access::Scattered;
}

Layout Policy::layout(const ir::Shape& shape, bool per_sample) const {
  return per_sample && sample_lanes ? Layout::interleaved(shape, row_block)
                                    : Layout::rows(shape, per_sample, options.lanes());
}

int Policy::lanes(const ir::Shape& shape, bool per_sample) const {
  if (per_sample && (sample_lanes || shape.empty())) return lanes_along(row_block, options.lanes());
  return shape.empty() ? 1 : lanes_along(shape.back(), options.lanes());
}

Tiling choose_tiling(Array reduction, const Policy& policy, double executions) {
  return TilingSearch(reduction, policy, executions).run();
}

Policy choose_policy(const ir::Graph& graph, const Options& options) {
  const int64_t lanes = options.lanes();
  if (lanes == 1) return {options};
  std::vector<Policy> candidates;
  for (int64_t rows : {1, 2, 4, 8}) {
    const bool is_near =
        rows <= options.expected_batch && 8 * rows > std::min<int64_t>(options.expected_batch, 16);
    if ((options.unit_lanes || !options.sample_lanes) && is_near)
      candidates.push_back({options, false, rows});
  }
  for (int64_t vectors : {1, 2, 4}) {
    const bool is_near = vectors == 1 || vectors * lanes <= options.expected_batch;
    if (options.sample_lanes && is_near) candidates.push_back({options, true, vectors * lanes});
  }
  std::vector<double> cycles(candidates.size());
  ir::for_each_execution(graph, [&](Array array, double times) {
    if (!array->per_sample && !array->over_batch) return;
    for (size_t k = 0; k < candidates.size(); ++k) {
      const double once = array->kind == ir::ArrayKind::Reduce
                              ? choose_tiling(array, candidates[k], times).cycles
                              : elementwise_cycles(array, candidates[k]);
      cycles[k] += times * once / (array->over_batch ? kExpectedCores : 1);
    }
  });
  return candidates[std::ranges::min_element(cycles) - cycles.begin()];
}

}  // namespace settle::schedule
