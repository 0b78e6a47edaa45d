#include "compiler/schedule/fusion.h"

#include <algorithm>
#include <set>

#include "compiler/expr/cost.h"
#include "compiler/expr/rewrite.h"

namespace settle::schedule {
namespace {

using ir::Array;
using ir::ArrayKind;
using ir::Expr;

// Past these, a group runs out of registers for its pointers.
constexpr size_t kMostMaps = 40;
constexpr size_t kMostReductions = 4;

// A read of the array itself, where the simplifier would look through a map.
Expr literal_read(Array array) {
  ir::ExprNode read;
  read.op = ir::Op::Read;
  read.array = array;
  read.indices = ir::axes(*array->context, array->shape);
  return array->context->intern(std::move(read));
}

// Reads an array for a store. One that another store may overwrite is copied first.
Expr safely_read(Array array) {
  const Expr value = ir::read(array);
  const auto may_change = [](Array a) {
    return a->kind == ArrayKind::Carried || (a->kind == ArrayKind::Variable && !a->per_sample);
  };
  if (std::ranges::none_of(ir::arrays_read(value), may_change)) return value;
  ir::ArrayNode copy;
  copy.kind = ArrayKind::Map;
  copy.shape = copy.domain = array->shape;
  copy.body = value;
  return literal_read(array->context->intern(std::move(copy)));
}

// Whether an expression reads those arrays that match only at the element in hand.
bool reads_in_place(Expr root, const ir::Shape& shape, auto matches) {
  return std::ranges::all_of(ir::subexpressions(root), [&](Expr e) {
    return !e->array || !matches(e->array) ||
           (e->array->shape == shape && ir::is_identity(e->indices, shape));
  });
}

// A carry's initial value is stored straight into the carry, which can leave a map that nothing reads.
bool is_idle(const Step& step) {
  const auto* group = std::get_if<Group>(&step);
  return group && group->stores.empty();
}

// The steps of a task, or of the body of one of its loops.
class Scope {
 public:
  Scope(Plan& plan, const Assignment& assignment, Scope* outer = nullptr, ir::Loop loop = {})
      : plan_(plan),
        assignment_(assignment),
        outer_(outer),
        depth_(loop ? loop->depth : -1),
        executions_(loop ? outer->executions_ * ir::expected_trips(loop) : 1) {}

  std::vector<Step> run(const std::vector<Delivery>& deliveries) {
    std::vector<Store> stores;
    std::vector<Delivery> relaid;
    std::vector<Copy> copies;
    std::vector<Array> roots;
    for (auto [value, buffer] : deliveries) {
      const Layout& layout = buffer->layout;
      const bool is_own_layout = layout == plan_.policy.layout(layout.shape, layout.per_sample);
      const bool is_alike = value->per_sample == layout.per_sample;
      // The caller's batch has no spare rows, and another layout may need a transpose.
      const bool needs_copy = !is_own_layout && (layout.per_sample || buffer->storage != Storage::External);
      if (needs_copy && is_alike) {
        relaid.push_back({value, buffer});
        roots.push_back(value);
      } else if (is_own_layout && is_alike && value->body && homes_.try_emplace(value, buffer).second) {
        roots.push_back(value);
      } else {
        if (needs_copy)
          buffer = copies.emplace_back(Copy{add_buffer(buffer->name, layout.shape, true), buffer}).from;
        stores.push_back({safely_read(value), buffer, ir::axes(*value->context, value->shape)});
        std::ranges::copy(ir::arrays_read(stores.back().value), std::back_inserter(roots));
      }
    }
    place_all(roots, false);
    for (const auto& [array, home] : homes_) buffer_of(array);
    for (const Store& store : stores) place_store(store, store.buffer->layout.shape);
    for (const auto& [value, buffer] : relaid) copies.push_back({buffer_of(value), buffer});
    steps_.insert(steps_.end(), copies.begin(), copies.end());
    std::erase_if(steps_, is_idle);
    return std::move(steps_);
  }

 private:
  struct Placed {
    int step = -1;
    Buffer* buffer = nullptr;  // null while only its own group reads it
  };

  const Options& options() const { return plan_.policy.options; }
  bool varies_here(Array array) const { return depth_ < 0 || (array->loops >> depth_ & 1U) != 0; }
  Group* group_at(int step) { return step < 0 ? nullptr : std::get_if<Group>(&steps_[step]); }

  Buffer* add_buffer(const std::string& name, const ir::Shape& shape, bool per_sample) {
    return plan_.add_buffer(name, assignment_.temporaries, plan_.policy.layout(shape, per_sample));
  }

  Buffer* home_of(Array array) {
    return homes_.contains(array) ? homes_[array]
                                  : add_buffer(name_of(array), array->shape, array->per_sample);
  }

  // The buffer of an array that is placed already. Asking is what makes its group store it.
  Buffer* buffer_of(Array array) {
    if (!varies_here(array)) return outer_->buffer_of(array);
    if (!placed_.contains(array)) return assignment_.supply(array, nullptr);
    Placed& placed = placed_.at(array);
    if (!placed.buffer) {
      placed.buffer = home_of(array);
      const Expr value = literal_read(array);
      group_at(placed.step)->stores.push_back({value, placed.buffer, value->indices});
    }
    return placed.buffer;
  }

  // Places the roots and what they need of this scope. Outer scopes are placed already.
  void place_all(const std::vector<Array>& roots, bool is_late) {
    // An array of an inner loop is not ours to place, but it may need some that are.
    const auto is_inner = [&](Array array) { return array->loops >> (depth_ + 1) != 0; };
    const auto enters = [&](Array array) {
      if (is_inner(array)) return true;
      const bool is_input = array->kind == ArrayKind::Variable && array->per_sample &&
                            assignment_.temporaries == Storage::Scratch;
      return varies_here(array) && !placed_.contains(array) && (is_input || !assignment_.is_supplied(array));
    };
    for (Array array : ir::reachable(roots, enters)) {
      if (!is_inner(array) && !placed_.contains(array)) place(array, is_late);
    }
  }

  void place_input(Array array) {
    Buffer* own = add_buffer(array->name, array->shape, true);
    placed_[array] = {int(steps_.size()), own};
    add_step({Copy{assignment_.supply(array, nullptr), own}});
  }

  void place(Array array, bool is_late) {
    switch (array->kind) {
      case ArrayKind::Variable: return place_input(array);
      case ArrayKind::Map: return place_map(array, is_late);
      case ArrayKind::Reduce: return place_reduction(array);
      case ArrayKind::Scatter: return place_scatter(array);
      case ArrayKind::Sort: return place_sort(array);
      default: return place_loop(array->loop);
    }
  }

  int last_producer(const std::vector<Array>& arrays) const {
    int last = -1;
    for (Array array : arrays) {
      if (const auto found = placed_.find(array); found != placed_.end())
        last = std::max(last, found->second.step);
    }
    return last;
  }

  bool is_member(Array array, int step) const {
    const auto found = placed_.find(array);
    return found != placed_.end() && found->second.step == step;
  }

  // Finds buffers for what a step reads from other steps.
  void bind(int step, const std::vector<Array>& arrays) {
    for (Array array : arrays) {
      if (is_member(array, step)) continue;
      Buffer* buffer = buffer_of(array);
      group_at(step)->sources[array] = buffer;
      last_readers_[buffer] = std::max(last_readers_[buffer], step);
    }
  }

  void add_step(Step step) {
    for (const Buffer* buffer : footprint(step).read) last_readers_[buffer] = int(steps_.size());
    steps_.push_back(std::move(step));
  }

  int add_group(const ir::Shape& shape, bool per_sample) {
    steps_.emplace_back(Group{shape, per_sample});
    return int(steps_.size()) - 1;
  }

  bool has_room(int step, const ir::Shape& shape, bool per_sample) {
    const Group* group = group_at(step);
    return group && group->shape == shape && group->per_sample == per_sample &&
           std::max(group->maps.size(), group->stores.size()) < kMostMaps && !group->cleared;
  }

  // The group for element-wise work, no earlier than step `first`: that of its last operand, or else a later
  // one without reductions, or else a new one.
  int group_for(Expr value, const ir::Shape& shape, bool per_sample, int first, auto suits) {
    const int producer = last_producer(ir::arrays_read(value));
    const auto can_join = [&](int step) {
      return has_room(step, shape, per_sample) && suits(step) &&
             reads_in_place(value, shape, [&](Array a) { return is_member(a, step); });
    };
    if (options().fuse) {
      if (producer >= first && can_join(producer)) return producer;
      for (int step = int(steps_.size()) - 1; step >= std::max({first, producer, 0}); --step) {
        if (group_at(step) && group_at(step)->reductions.empty() && can_join(step)) return step;
      }
    }
    return add_group(shape, per_sample);
  }

  void place_map(Array array, bool is_late) {
    const int step = group_for(array->body, array->shape, array->per_sample, is_late ? late_start_ : 0,
                               [](int) { return true; });
    group_at(step)->maps.push_back(array);
    placed_[array] = {step};
    bind(step, ir::arrays_read(array));
  }

  // Small reductions, sums of runs and those over the batch share a group with their neighbours, as the parts
  // of one gradient do. The smaller of two blocks must fill the larger.
  bool can_share(int step, Array array, const Tiling& tiling) {
    if (!options().fuse || !has_room(step, array->shape, array->per_sample)) return false;
    const Group& group = *group_at(step);
    if (group.reductions.empty() || group.reductions.size() >= kMostReductions || !group.maps.empty())
      return false;
    const auto fits = [&](const Reduction& other) {
      bool is_alike =
          other.tiling.sums_lanes == tiling.sums_lanes && other.array->run.size() == array->run.size();
      for (int d = kRow; d < std::ssize(array->shape); ++d) {
        const auto [less, more] = std::minmax({other.tiling.reach(d), tiling.reach(d)});
        is_alike &= more % less == 0;
      }
      return is_alike;
    };
    return (array->over_batch || array->shape.empty() || !array->run.empty()) &&
           std::ranges::all_of(group.reductions, fits) && last_producer(ir::arrays_read(array)) < step;
  }

  void place_reduction(Array array) {
    Reduction reduction{array, choose_tiling(array, plan_.policy, executions_)};
    std::vector<Array> direct = ir::arrays_read(array);
    for (const auto& [read, layout] : reduction.tiling.copies) {
      reduction.copies[read] = assignment_.supply(read->array, &layout);
      const auto reads_directly = [&, source = read->array](Expr e) {
        return e->array == source && !reduction.tiling.copies.contains(e);
      };
      if (std::ranges::none_of(ir::subexpressions(array->body), reads_directly))
        std::erase(direct, read->array);
    }
    const int last = int(steps_.size()) - 1;
    const int step =
        can_share(last, array, reduction.tiling) ? last : add_group(array->shape, array->per_sample);
    group_at(step)->reductions.push_back(std::move(reduction));
    placed_[array] = {step};
    bind(step, direct);
  }

  // The sum is whole only once its step is over, so nothing joins that step afterwards.
  void place_scatter(Array array) {
    Buffer* buffer = home_of(array);
    const int step = group_for(array->body, array->domain, array->per_sample, 0, [](int) { return true; });
    group_at(step)->cleared = buffer;
    group_at(step)->stores.push_back({array->body, buffer, array->target, true});
    bind(step, ir::arrays_read(array));
    placed_[array] = {step, buffer};
  }

  void place_sort(Array array) {
    Sort sort{array, home_of(array)};
    for (Array source : ir::arrays_read(array)) sort.sources[source] = buffer_of(source);
    placed_[array] = {int(steps_.size()), sort.to};
    add_step({std::move(sort)});
  }

  void place_loop(ir::Loop loop) {
    Scope body(plan_, assignment_, this, loop);
    std::vector<Store> updates;
    std::vector<Array> nexts;
    for (int slot = 0; slot < std::ssize(loop->carries); ++slot) {
      const ir::Carry& carry = loop->carries[slot];
      const ir::Shape& shape = carry.initial->shape;
      Buffer* buffer = add_buffer(name_of(carry.next), shape, true);
      place_store({ir::read(carry.initial), buffer, ir::axes(*loop->context, shape)}, shape);
      body.placed_[ir::carried(loop, slot)] = {-1, buffer};
      Store& update = updates.emplace_back(Store{safely_read(carry.next), buffer, carry.position});
      std::ranges::copy(ir::axes(*loop->context, carry.next->shape), std::back_inserter(update.subscripts));
      std::ranges::copy(ir::arrays_read(update.value), std::back_inserter(nexts));
    }
    // Reductions go first, so that the element-wise work that is left can update the carries in place.
    std::vector<Array> early = ir::loop_body(loop);
    std::erase_if(early,
                  [&](Array a) { return a->kind == ArrayKind::Map || a->loops >> (loop->depth + 1) != 0; });
    body.place_all(early, false);
    body.late_start_ = int(body.steps_.size());
    body.place_all(nexts, true);
    for (size_t slot = 0; slot < updates.size(); ++slot)
      body.place_store(updates[slot], loop->carries[slot].next->shape);

    std::erase_if(body.steps_, is_idle);
    Repeat repeat{loop, std::move(body.steps_)};
    for (Array array : ir::arrays_read(loop->trips)) repeat.sources[array] = buffer_of(array);
    for (const Store& update : updates) repeat.carries.push_back(update.buffer);
    if (loop->active >= 0) repeat.active = updates[loop->active].buffer;
    for (int slot = 0; slot < std::ssize(updates); ++slot)
      placed_[ir::result(loop, slot)] = {int(steps_.size()), updates[slot].buffer};
    add_step({std::move(repeat)});
  }

  // Whether a group may overwrite a buffer element by element, although it reads the buffer.
  bool may_overwrite(const Group& group, const Store& store) {
    const auto is_old_value = [&](Array a) {
      return group.sources.contains(a) && group.sources.at(a) == store.buffer;
    };
    const auto reads_it = [&](Expr e) { return std::ranges::any_of(ir::arrays_read(e), is_old_value); };
    const auto is_safe = [&](Expr e) {
      return ir::is_identity(store.subscripts, group.shape) ? reads_in_place(e, group.shape, is_old_value)
                                                            : !reads_it(e);
    };
    return std::ranges::none_of(group.reductions,
                                [&](const Reduction& r) { return reads_it(r.array->body); }) &&
           std::ranges::all_of(group.maps, [&](Array map) { return is_safe(map->body); }) &&
           std::ranges::all_of(group.stores, [&](const Store& other) { return is_safe(other.value); });
  }

  // A store waits for the last step that reads what it overwrites.
  void place_store(const Store& store, const ir::Shape& shape) {
    const int step =
        group_for(store.value, shape, store.buffer->layout.per_sample, last_readers_[store.buffer],
                  [&](int candidate) { return may_overwrite(*group_at(candidate), store); });
    group_at(step)->stores.push_back(store);
    std::vector<Array> needed = ir::arrays_read(store.value);
    for (ir::Index subscript : store.subscripts)
      std::ranges::copy(ir::arrays_read(ir::value_of(subscript)), std::back_inserter(needed));
    bind(step, needed);
  }

  Plan& plan_;
  const Assignment& assignment_;
  Scope* outer_;
  int depth_;
  double executions_;
  int late_start_ = 0;
  std::vector<Step> steps_;
  std::unordered_map<Array, Placed> placed_;
  std::unordered_map<const Buffer*, int>
      last_readers_;                // but for the copies that reductions read, which never change
  std::map<Array, Buffer*> homes_;  // arrays that are worked out straight into a delivery's buffer
};

}  // namespace

std::vector<Step> fuse(Plan& plan, const Assignment& assignment) {
  return Scope(plan, assignment).run(assignment.deliveries);
}

}  // namespace settle::schedule
