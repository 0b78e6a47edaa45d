// Deals the graph into tasks. Each part of a call is planned before the parts that feed it, which thereby
// learn what to deliver, and in which layouts.
#include "compiler/schedule/plan.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/expr/rewrite.h"
#include "compiler/schedule/fusion.h"

namespace settle::schedule {
namespace {

using ir::Array;
using ir::ArrayKind;

settle_role role_of(ir::Role role) {
  switch (role) {
    case ir::Role::Parameter: return SETTLE_PARAMETER;
    case ir::Role::Table: return SETTLE_TABLE;
    case ir::Role::Setting: return SETTLE_SETTING;
    case ir::Role::State: return SETTLE_STATE;
    default: return SETTLE_INPUT;
  }
}

bool is_given(Array array) {
  return array->kind == ArrayKind::Variable || array->kind == ArrayKind::Constant;
}

bool overlap(const std::vector<Buffer*>& a, const std::vector<Buffer*>& b) {
  return std::ranges::find_first_of(a, b) != a.end();
}

// Arrays that one task works out for later ones.
struct Handover {
  Storage storage;
  std::vector<Delivery> deliveries;
  std::map<std::pair<Array, Layout>, Buffer*> buffers;
};

class Planner {
 public:
  Planner(const ir::Graph& graph, const Options& options) : graph_(graph), arrays_(ir::reachable(graph)) {
    plan_.policy = choose_policy(graph, options);
    plan_.module.real_bytes = options.real_bytes;
  }

  Plan run() {
    declare_externals();
    find_strands();
    std::vector<Task> reduce = shared_tasks(SETTLE_REDUCE, shared_outputs_);
    std::vector<Task> relax = tile_tasks();
    append(shared_tasks(SETTLE_PREPARE, prepared_.deliveries));
    append(std::move(relax));
    append(std::move(reduce));
    return std::move(plan_);
  }

 private:
  Buffer* external(const std::string& name, const ir::Shape& shape, settle_role role, bool per_sample) {
    Buffer*& buffer = externals_[name];
    if (!buffer) {
      buffer = plan_.add_buffer(name, Storage::External, Layout::dense(shape, per_sample),
                                std::ssize(plan_.module.arrays));
      plan_.module.arrays.push_back({name, shape, role, per_sample});
    }
    return buffer;
  }

  void declare_externals() {
    for (Array array : arrays_) {
      if (array->kind == ArrayKind::Variable) {
        given_[array] = external(array->name, array->shape, role_of(array->role), array->per_sample);
      } else if (array->kind == ArrayKind::Constant) {
        given_[array] = plan_.add_buffer("table", Storage::Constant, Layout::dense(array->shape, false),
                                         std::ssize(plan_.module.constants));
        plan_.module.constants.push_back(array->data);
      }
    }
    for (const ir::Output& output : graph_.outputs) {
      Buffer* buffer = external(output.name, output.value->shape, SETTLE_OUTPUT, output.per_sample);
      plan_.module.arrays[buffer->place].written = true;
      (output.per_sample ? rows_.deliveries : shared_outputs_).push_back({output.value, buffer});
    }
  }

  // One tile keeps one core busy, so at a small batch, loops that do not need each other get a task each.
  void find_strands() {
    const Policy& policy = plan_.policy;
    std::unordered_map<Array, int> loops_before;
    std::unordered_map<ir::Loop, Array> first_results;
    std::map<int, int> at_level;
    for (Array array : arrays_) {
      int& level = loops_before[array];
      if (array->loop && !first_results.try_emplace(array->loop, array).second) {
        level = loops_before[first_results[array->loop]];
        continue;
      }
      for (Array operand : ir::arrays_read(array)) level = std::max(level, loops_before[operand]);
      if (!array->loop || array->loops) continue;
      strands_.try_emplace(array->loop, level, Handover{Storage::Rows});
      ++at_level[level++];
    }
    const bool has_twins = std::ranges::any_of(at_level, [](const auto& level) { return level.second > 1; });
    const bool is_one_tile = policy.options.expected_batch <= policy.row_block;
    if (!policy.options.split_phases || !has_twins || !is_one_tile) strands_.clear();
    plan_.compacts = policy.options.compact && strands_.empty();
  }

  Buffer* hand_over(Handover& handover, Array array, const Layout* wanted) {
    const Layout layout = wanted ? *wanted : plan_.policy.layout(array->shape, array->per_sample);
    Buffer*& buffer = handover.buffers[{array, layout}];
    if (!buffer) {
      buffer = plan_.add_buffer(name_of(array), handover.storage, layout);
      handover.deliveries.push_back({array, buffer});
    }
    return buffer;
  }

  std::vector<Task> shared_tasks(settle_part part, std::vector<Delivery> deliveries) {
    const auto is_supplied = [](Array array) { return is_given(array) || array->per_sample; };
    const auto supply = [&](Array array, const Layout* layout) {
      return array->per_sample ? hand_over(rows_, array, layout) : given_.at(array);
    };
    std::vector<Task> tasks;
    std::vector<Footprint> footprints;
    for (Step& step : fuse(plan_, {std::move(deliveries), is_supplied, supply, Storage::Shared})) {
      const Footprint own = footprint(step);
      int stage = 0;
      for (size_t k = 0; k < tasks.size(); ++k) {
        const bool must_wait =
            overlap(own.all(), footprints[k].written) || overlap(own.written, footprints[k].read);
        if (must_wait) stage = std::max(stage, tasks[k].stage + 1);
      }
      footprints.push_back(own);
      tasks.push_back({{std::move(step)}, part, stage});
    }
    return tasks;
  }

  Task tile_task(const Handover& handover, ir::Loop own, int stage) {
    const auto is_other_strand = [&](Array array) {
      return array->loop != own && strands_.contains(array->loop);
    };
    const auto is_supplied = [&](Array array) {
      return is_given(array) || (!array->per_sample && !array->loops) || is_other_strand(array);
    };
    const auto supply = [&](Array array, const Layout* layout) {
      if (is_given(array) && !layout) return given_.at(array);
      return hand_over(array->per_sample ? strands_.at(array->loop).second : prepared_, array, layout);
    };
    return {fuse(plan_, {handover.deliveries, is_supplied, supply, Storage::Scratch}), SETTLE_RELAX, stage};
  }

  std::vector<Task> tile_tasks() {
    std::vector<Task> tasks;
    if (!rows_.deliveries.empty()) tasks.push_back(tile_task(rows_, {}, int(strands_.size())));
    // A loop is younger than any that it needs.
    for (const auto& [loop, strand] : std::views::reverse(strands_)) {
      tasks.push_back(tile_task(strand.second, loop, strand.first));
    }
    return tasks;
  }

  void append(std::vector<Task> tasks) {
    const int first_stage = plan_.tasks.empty() ? 0 : plan_.tasks.back().stage + 1;
    std::multimap<int, Task*> by_stage;
    for (Task& task : tasks) by_stage.emplace(task.stage += first_stage, &task);
    for (const auto& [stage, task] : by_stage) plan_.tasks.push_back(std::move(*task));
  }

  const ir::Graph& graph_;
  std::vector<Array> arrays_;
  Plan plan_;
  std::map<std::string, Buffer*> externals_;
  std::unordered_map<Array, Buffer*> given_;
  std::vector<Delivery> shared_outputs_;
  Handover rows_{Storage::Rows};
  Handover prepared_{Storage::Shared};
  std::map<ir::Loop, std::pair<int, Handover>> strands_;  // each with its stage
};

void add_footprint(const Step& step, Footprint& total) {
  if (const auto* copy = std::get_if<Copy>(&step)) {
    total.read.push_back(copy->from);
    total.written.push_back(copy->to);
  } else if (const auto* sort = std::get_if<Sort>(&step)) {
    for (const auto& [array, buffer] : sort->sources) total.read.push_back(buffer);
    total.written.push_back(sort->to);
  } else if (const auto* repeat = std::get_if<Repeat>(&step)) {
    for (const Step& inner : repeat->body) add_footprint(inner, total);
    for (const auto& [array, buffer] : repeat->sources) total.read.push_back(buffer);
  } else {
    const auto& group = std::get<Group>(step);
    for (const auto& [array, buffer] : group.sources) total.read.push_back(buffer);
    for (const Reduction& reduction : group.reductions) {
      for (const auto& [read, buffer] : reduction.copies) total.read.push_back(buffer);
    }
    for (const Store& store : group.stores) total.written.push_back(store.buffer);
  }
}

}  // namespace

std::vector<Buffer*> Footprint::all() const {
  std::vector<Buffer*> buffers = read;
  buffers.insert(buffers.end(), written.begin(), written.end());
  std::set<const Buffer*> seen;
  std::erase_if(buffers, [&](const Buffer* buffer) { return !seen.insert(buffer).second; });
  return buffers;
}

Footprint footprint(const Step& step) {
  Footprint total;
  add_footprint(step, total);
  return total;
}

std::string name_of(Array array) {
  if (array->kind == ArrayKind::Variable) return array->name;
  const ir::Origin* origin =
      array->context->origin(array->loop ? array->loop->carries[array->slot].next : array);
  return origin ? origin->name : array->kind == ArrayKind::Reduce ? "reduced" : "t";
}

Plan make_plan(const ir::Graph& graph, const Options& options) { return Planner(graph, options).run(); }

}  // namespace settle::schedule
