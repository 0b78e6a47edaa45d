// Writes the tasks of a plan: the functions that the runtime calls, which run the solvers' loops and call the
// routines that do the work.
#include "compiler/schedule/schedule.h"

#include <fmt/format.h>

#include <optional>

#include "compiler/expr/build.h"
#include "compiler/loops/print.h"
#include "compiler/schedule/compaction.h"
#include "compiler/schedule/routine.h"

namespace settle::schedule {
namespace {

using L = loops::Op;
using loops::Kind;

// Less work than this is done sooner by one thread than shared out.
constexpr double kCyclesWorthDividing = 8000;

// LLVM's time grows faster than the length of a function.
constexpr size_t kMostStepsInFunction = 64;

// Adds functions to a module, each distinct one once.
class Library {
 public:
  explicit Library(loops::Module& module) : module_(module) {}

  int add(loops::Function function) {
    const auto [place, is_new] =
        places_.try_emplace(loops::structure_key(function), int(module_.functions.size()));
    if (is_new) {
      function.name += fmt::format("_{}", place->second);
      module_.functions.push_back(std::move(function));
    }
    return place->second;
  }

 private:
  loops::Module& module_;
  std::unordered_map<std::string, int> places_;
};

class TaskEmitter {
 public:
  TaskEmitter(const Plan& plan, const Task& task, Library& library)
      : plan_(plan),
        task_(task),
        library_(library),
        b_(task.part == SETTLE_PREPARE ? "prepare"
           : task.part == SETTLE_RELAX ? "relax"
                                       : "finish"),
        arrays_(b_.parameter({Kind::ArrayTable}, "arrays")),
        shared_(b_.parameter({Kind::Pointer}, "shared")),
        scratch_(b_.parameter({Kind::Pointer}, "scratch")),
        batch_(b_.parameter({Kind::Integer}, "batch")),
        first_(b_.parameter({Kind::Integer}, "first")),
        count_(b_.parameter({Kind::Integer}, "count")),
        environment_{[this](const Buffer* buffer) { return pointer(*buffer); },
                     [this](ir::Index i) { return indices_.contains(i) ? indices_[i] : -1; }} {}

  loops::Task run() {
    int64_t items = 0;
    if (task_.part == SETTLE_RELAX) {
      emit(task_.steps, count_);
    } else {
      Routine routine = routine_of(task_.steps[0]);
      const bool is_divided = routine.cycles >= kCyclesWorthDividing;
      items = is_divided ? routine.items : 1;
      const Value end = is_divided ? b_.add(first_, count_) : b_.integer(routine.items);
      call(std::move(routine), first_, end, sources_of(task_.steps[0]));
    }
    const char* comment = task_.part == SETTLE_RELAX ? "takes a tile of samples through all their steps" : "";
    return {library_.add(b_.finish(comment)), items, task_.part, task_.stage};
  }

 private:
  using Sources = std::map<ir::Array, Buffer*>;

  Value pointer(const Buffer& buffer) {
    const auto advance = [&](Value base, Value offset) { return b_.emit(L::Advance, {base, offset}); };
    const Value first = task_.part == SETTLE_RELAX && buffer.layout.per_sample ? first_ : b_.integer(0);
    const Value tile = b_.multiply(first, buffer.layout.size);
    switch (buffer.storage) {
      case Storage::External: return advance(b_.emit(L::ArrayAddress, {arrays_}, buffer.place), tile);
      case Storage::Constant: return b_.emit(L::ConstantAddress, {}, buffer.place);
      case Storage::Shared: return advance(shared_, b_.integer(buffer.place));
      case Storage::Scratch: return advance(scratch_, b_.integer(buffer.place));
      case Storage::Rows: break;
    }
    const Value start = b_.add(b_.multiply(rounded_up(b_, batch_, SETTLE_ROW_PADDING), buffer.place), tile);
    return advance(shared_, b_.add(start, plan_.module.shared_bytes / plan_.module.real_bytes));
  }

  template <class Use>
  Value evaluate(const Sources& sources, Use use) {
    LoadCache loads;
    Evaluator evaluator(
        b_, environment_, [&](ir::Expr read) { return sources.at(read->array); }, {0, {b_.integer(0)}}, kRow,
        1, loads);
    return use(evaluator);
  }

  static Sources sources_of(const Step& step) {
    if (const auto* sort = std::get_if<Sort>(&step)) return sort->sources;
    const auto* group = std::get_if<Group>(&step);
    return group ? group->sources : Sources{};
  }

  Routine routine_of(const Step& step) const {
    if (const auto* sort = std::get_if<Sort>(&step)) return emit_sort(*sort);
    const auto* copy = std::get_if<Copy>(&step);
    return copy ? emit_copy(*copy, plan_.policy) : emit_group(std::get<Group>(step), plan_.policy);
  }

  void call(Routine routine, Value first, Value end, const Sources& sources = {}) {
    std::vector<Value> operands{first, end, batch_};
    for (const auto& argument : routine.arguments) {
      if (const auto* buffer = std::get_if<const Buffer*>(&argument)) {
        operands.push_back(pointer(**buffer));
        b_.note(operands.back(), (*buffer)->name);
      } else {
        const ir::Index index = std::get<ir::Index>(argument);
        const Value value = evaluate(sources, [&](Evaluator& evaluator) { return evaluator.index(index); });
        operands.push_back(indices_[index] = value);
      }
    }
    std::string note = routine.function.comment;
    b_.call(library_.add(std::move(routine.function)), std::move(operands), std::move(note));
  }

  // The function has a task's parameters, with these rows as its count, and then the loops' counters.
  void emit_as_function(std::span<const Step> steps, Value rows) {
    TaskEmitter inner(plan_, task_, library_);
    std::vector<Value> operands{arrays_, shared_, scratch_, batch_, first_, rows};
    for (const auto& [index, value] : indices_) {
      if (index->op != ir::IndexOp::Counter) continue;
      operands.push_back(value);
      inner.indices_[index] = inner.b_.parameter({Kind::Integer}, "step");
    }
    inner.emit(steps, inner.count_);
    b_.call(library_.add(inner.b_.finish("some of a task's steps")), std::move(operands), "");
  }

  void emit(std::span<const Step> steps, Value rows) {
    if (steps.size() > kMostStepsInFunction) {
      for (size_t first = 0; first < steps.size(); first += kMostStepsInFunction)
        emit_as_function(steps.subspan(first, std::min(kMostStepsInFunction, steps.size() - first)), rows);
      return;
    }
    for (const Step& step : steps) {
      if (const auto* repeat = std::get_if<Repeat>(&step)) {
        emit(*repeat, rows);
        continue;
      }
      Routine routine = routine_of(step);
      const auto* group = std::get_if<Group>(&step);
      const Value end = !group || group->per_sample ? rows : b_.integer(routine.items);
      call(std::move(routine), b_.integer(0), end, sources_of(step));
    }
  }

  void emit(const Repeat& repeat, Value all_rows) {
    const ir::Loop loop = repeat.loop;
    const Value trips = evaluate(repeat.sources, [&](Evaluator& evaluator) {
      const bool is_fixed = loop->trips->op == ir::Op::Constant;
      return is_fixed ? b_.integer(int64_t(loop->trips->value))
                      : b_.emit(L::ToInteger, {evaluator.real(loop->trips)});
    });
    const Value rows = b_.variable(all_rows, "rows");
    std::optional<Compaction> compaction;
    if (repeat.active && plan_.compacts && plan_.module.tile_rows > plan_.policy.row_block) {
      compaction.emplace(b_, plan_, repeat, rows, [this](const Buffer& buffer, Value one, Value other) {
        call(emit_swap(buffer, plan_.policy), one, other);
      });
    }
    const auto outer_indices = indices_;
    b_.loop(b_.integer(0), trips, 1, "step", [&](Value step) {
      indices_[ir::counter(*loop->context, loop->depth)] = step;
      emit(repeat.body, b_.get(rows));
      if (!repeat.active) return;
      const Value flags = pointer(*repeat.active);
      const Value active = count_active(b_, flags, b_.get(rows));
      b_.when(b_.emit(L::Equal, {active, b_.integer(0)}), [&] { b_.leave(); });
      if (compaction) compaction->compact(flags, active);
    });
    indices_ = outer_indices;
    if (compaction) compaction->restore_order();
  }

  const Plan& plan_;
  const Task& task_;
  Library& library_;
  loops::Builder b_;
  Value arrays_;
  Value shared_;
  Value scratch_;
  Value batch_;
  Value first_;
  Value count_;
  Environment environment_;
  std::map<ir::Index, Value> indices_;  // counters, and what has been worked out from them
};

}  // namespace

loops::Module schedule(const ir::Graph& graph, const Options& options) {
  Plan plan = make_plan(graph, options);
  allocate(plan);
  loops::Module module = plan.module;
  Library library(module);
  for (const Task& task : plan.tasks) module.tasks.push_back(TaskEmitter(plan, task, library).run());
  return module;
}

}  // namespace settle::schedule
