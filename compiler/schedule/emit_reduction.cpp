#include "compiler/schedule/emit_reduction.h"

#include <limits>

#include "compiler/expr/build.h"

namespace settle::schedule {
namespace {

using L = loops::Op;

class ReductionEmitter {
 public:
  ReductionEmitter(RoutineBuilder& routine, const Group& group, const Reduction& reduction,
                   const PerDimension<Coordinate>& corner)
      : routine_(routine),
        b_(routine.b),
        source_([&](ir::Expr read) {
          return reduction.copies.contains(read) ? reduction.copies.at(read) : group.sources.at(read->array);
        }),
        array_(reduction.array),
        tiling_(reduction.tiling),
        point_(array_->domain.size(), {b_.integer(0)}) {
    const int rank = int(array_->shape.size());
    places_.emplace_back(rank, 0);
    for (int d = kRow; d < rank; ++d) {
      point_[d] = corner[d];
      add_places(d);
    }
    if (array_->over_batch) reduced_.push_back(kRow);
    for (int axis = rank; axis < std::ssize(array_->domain); ++axis) reduced_.push_back(axis);
  }

  void run(const Results& results, Value stretch) {
    const bool is_sum = array_->reducer == ir::Reducer::Sum;
    const double start = is_sum || is_magnitude() ? 0 : -std::numeric_limits<double>::infinity();
    for (size_t k = 0; k < places_.size() * tiling_.chains; ++k) {
      const Value initial = tiling_.skipping
                                ? b_.load(results.pointer, results.offset(places_[k]), tiling_.lanes)
                                : b_.real(start, tiling_.lanes);
      totals_.push_back(b_.variable(initial, "total"));
    }
    if (tiling_.skipping) {
      walk_non_zeros(stretch);
    } else if (!array_->run.empty()) {
      walk_run();
    } else {
      walk(0);
    }
    for (size_t k = 0; k < places_.size(); ++k) {
      Value total = b_.get(totals_[k]);
      for (int64_t chain = 1; chain < tiling_.chains; ++chain) {
        total = b_.emit(is_sum ? L::Add : L::Max, {total, b_.get(totals_[chain * places_.size() + k])});
      }
      if (tiling_.sums_lanes && tiling_.lanes > 1)
        total = b_.emit(is_sum ? L::SumLanes : L::MaxLanes, {total});
      b_.store(total, results.pointer, results.offset(places_[k]));
    }
  }

 private:
  bool is_magnitude() const { return array_->body->op == ir::Op::Abs; }

  // The dimension with the longer unroll goes round slower, so that the other's operands stay in registers.
  void add_places(int d) {
    const int64_t count = tiling_.unroll[d];
    const bool is_slower = count > std::ssize(places_);
    std::vector<PerDimension<int64_t>> grown(places_.size() * count);
    for (size_t old = 0; old < places_.size(); ++old) {
      for (int64_t k = 0; k < count; ++k) {
        auto& place = grown[is_slower ? k * places_.size() + old : old * count + k] = places_[old];
        place[d] = k * tiling_.span(d) / count;
      }
    }
    places_ = std::move(grown);
  }

  Value extent(int d) { return d == kRow ? routine_.batch : b_.integer(array_->domain[d]); }
  static const char* name(int d) { return d == kRow ? "sample" : "k"; }

  Evaluator evaluator_at(const PerDimension<int64_t>& place, LoadCache& loads) {
    PerDimension<Coordinate> point = point_;
    for (int d = kRow; d < place.rank(); ++d) point[d].offset += place[d];
    Evaluator evaluator(b_, routine_.environment, source_, std::move(point), tiling_.vector, tiling_.lanes,
                        loads);
    const int d = tiling_.vector;
    const bool overruns =
        tiling_.sums_lanes ? in_tail_ : d != kRow && array_->domain[d] % tiling_.span(d) != 0;
    if (overruns) evaluator.set_extent(extent(d));
    return evaluator;
  }

  void accumulate(int64_t chain) {
    LoadCache loads;
    for (size_t k = 0; k < places_.size(); ++k) {
      Evaluator evaluator = evaluator_at(places_[k], loads);

      const Value variable = totals_[chain * places_.size() + k];
      const Value old = b_.get(variable);
      Value total = array_->reducer == ir::Reducer::Sum ? evaluator.add_to(old, array_->body)
                                                        : b_.emit(is_magnitude() ? L::MaxMagnitude : L::Max,
                                                                  {old, evaluator.real(array_->body)});
      if (in_tail_) {
        const Value left = b_.subtract(extent(tiling_.vector), point_[tiling_.vector].base);
        total = b_.emit(L::Select, {b_.emit(L::Less, {b_.lane_numbers(tiling_.lanes), left}), total, old});
      }
      b_.set(variable, total);
    }
  }

  void walk(size_t level, int64_t chain = 0) {
    if (level == reduced_.size()) return accumulate(chain);
    const int d = reduced_[level];
    const int64_t lanes = d == tiling_.vector ? tiling_.lanes : 1;
    const int64_t chains = level + 1 == reduced_.size() ? tiling_.chains : 1;
    const Value rest = b_.emit(L::Remainder, {extent(d), b_.integer(lanes)});
    const Value whole = b_.subtract(extent(d), rest);
    b_.loop(b_.integer(0), whole, lanes * chains, name(d), [&](Value k) {
      for (int64_t c = 0; c < chains; ++c) {
        point_[d] = {k, c * lanes};
        walk(level + 1, c);
      }
    });
    if (b_.known(rest) == 0) return;
    b_.when(b_.emit(L::Less, {b_.integer(0), rest}), [&] {
      point_[d] = {whole};
      in_tail_ = true;
      walk(level + 1);
      in_tail_ = false;
    });
  }

  void walk_run() {
    LoadCache loads;
    Evaluator evaluator = evaluator_at(places_[0], loads);
    const Value first = evaluator.index(array_->run[0]);
    b_.loop(first, evaluator.index(array_->run[1]), 1, "k", [&](Value k) {
      point_[reduced_[0]] = {k};
      accumulate(0);
    });
  }

  // The steps from `start` at which the sparse factor is not 0, as the bits of a word.
  Value non_zero_bits(int d, Value start, int64_t stretch) {
    const int lanes = tiling_.skipping->scan_lanes;
    const Value bits = b_.variable(b_.integer(0), "non_zeros");
    const Value weight = b_.variable(b_.integer(1), "weight");
    b_.loop(start, b_.min(b_.add(start, stretch), extent(d)), lanes, name(d), [&](Value k) {
      point_[d] = {k};
      LoadCache loads;
      Evaluator scan(b_, routine_.environment, source_, point_, d, lanes, loads);
      const Value exists = b_.emit(L::Less, {b_.lane_numbers(lanes), b_.subtract(extent(d), k)});
      const Value matters =
          b_.emit(L::And, {exists, b_.emit(L::NotEqual, {scan.real(tiling_.skipping->factor), b_.real(0)})});
      b_.set(bits, b_.add(b_.get(bits), b_.multiply(b_.emit(L::LaneBits, {matters}), b_.get(weight))));
      b_.set(weight, b_.multiply(b_.get(weight), int64_t{1} << lanes));
    });
    return bits;
  }

  // Steps are taken in no order that the hardware can foresee. So each block fetches its share of the other
  // factor, and what it will scan.
  void prefetch_share_of(Value next_stretch) {
    const Skipping& skipping = *tiling_.skipping;
    const int64_t share = divide_up(skipping.stretch, skipping.blocks);
    const Value turn = b_.emit(L::Remainder, {point_[skipping.across].base, b_.integer(skipping.blocks)});
    const Value first = b_.add(next_stretch, b_.multiply(turn, share));
    LoadCache loads;
    b_.loop(first, b_.min(b_.add(first, share), b_.add(next_stretch, skipping.stretch)), 1, "ahead",
            [&](Value k) {
              point_[reduced_[0]] = {k};
              for (const PerDimension<int64_t>& place : places_)
                evaluator_at(place, loads).prefetch(skipping.ahead);
            });
    for (int64_t k = 0; k < skipping.stretch; k += skipping.scan_lanes) {
      point_[reduced_[0]] = {b_.add(next_stretch, k)};
      evaluator_at(places_[0], loads).prefetch(skipping.factor);
    }
  }

  // A branch for each step could not be predicted, so the steps are found a word at a time.
  void walk_non_zeros(Value start) {
    const int d = reduced_[0];
    const int64_t stretch = tiling_.skipping->stretch;
    const Value bits = non_zero_bits(d, start, stretch);
    if (tiling_.skipping->ahead) prefetch_share_of(b_.add(start, stretch));
    b_.loop(b_.integer(0), b_.integer(stretch), 1, "found", [&](Value) {
      const Value left = b_.get(bits);
      b_.when(b_.emit(L::Equal, {left, b_.integer(0)}), [&] { b_.leave(); });
      b_.set(bits, b_.emit(L::DropLowestBit, {left}));
      point_[d] = {b_.add(start, b_.emit(L::LowestBit, {left}))};
      accumulate(0);
    });
  }

  RoutineBuilder& routine_;
  loops::Builder& b_;
  std::function<const Buffer*(ir::Expr)> source_;
  ir::Array array_;
  const Tiling& tiling_;
  PerDimension<Coordinate> point_;
  std::vector<PerDimension<int64_t>> places_;
  std::vector<int> reduced_;
  std::vector<Value> totals_;  // for each chain, one for each place
  bool in_tail_ = false;       // the vector reaches past the end of the reduced dimension
};

}  // namespace

void emit_reduction(RoutineBuilder& routine, const Group& group, const Reduction& reduction,
                    const PerDimension<Coordinate>& corner, const Results& results, Value stretch) {
  ReductionEmitter(routine, group, reduction, corner).run(results, stretch);
}

Value count_of_steps(RoutineBuilder& routine, ir::Array array) {
  return array->over_batch ? routine.batch : routine.b.integer(array->domain.back());
}

}  // namespace settle::schedule
