// Writes the tasks of a plan: the functions that the runtime calls, which run the solvers' loops and call the
// routines that do the work.
#include "compiler/schedule/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "compiler/expr/build.h"
#include "compiler/loops/print.h"
#include "compiler/schedule/routine.h"

namespace settle::schedule {
namespace {

using L = loops::Op;
using loops::Kind;

// Less work than this is done sooner by one thread than shared out.
constexpr double kCyclesWorthDividing = 8000;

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
    const auto* group = std::get_if<Group>(&step);
    return group ? group->sources : Sources{};
  }

  Routine routine_of(const Step& step) const {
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

  void emit(const std::vector<Step>& steps, Value rows) {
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
    Tile tile{b_.variable(all_rows, "rows")};
    const bool compacts = repeat.active && plan_.compacts && plan_.module.tile_rows > plan_.policy.row_block;
    if (compacts) start_compacting(repeat, tile);
    const auto outer_indices = indices_;
    b_.loop(b_.integer(0), trips, 1, "step", [&](Value step) {
      indices_[ir::counter(*loop->context, loop->depth)] = step;
      emit(repeat.body, b_.get(tile.rows));
      if (!repeat.active) return;
      const Value active = count_active(*repeat.active, b_.get(tile.rows));
      b_.when(b_.emit(L::Equal, {active, b_.integer(0)}), [&] { b_.leave(); });
      if (compacts) compact(*repeat.active, active, tile);
    });
    indices_ = outer_indices;
    if (compacts) restore_order(tile);
  }

  // The samples of a tile that a loop still works on, and the exchanges that have brought them to the front.
  struct Tile {
    Value rows = -1;
    std::vector<Buffer*> buffers;
    Value exchanges = -1;
    Value log = -1;
  };

  Value is_active(const Buffer& flags, Value row) {
    return b_.emit(L::NotEqual, {b_.load(pointer(flags), row, 1), b_.real(0)});
  }

  Value count_active(const Buffer& flags, Value rows) {
    const Value count = b_.variable(b_.integer(0), "active");
    b_.loop(b_.integer(0), rows, 1, "sample", [&](Value row) {
      b_.set(count, b_.add(b_.get(count),
                           b_.emit(L::Select, {is_active(flags, row), b_.integer(1), b_.integer(0)})));
    });
    return b_.get(count);
  }

  // Only what outlives a trip has to move: the carries, and what the loop reads but never writes.
  void start_compacting(const Repeat& repeat, Tile& tile) {
    std::set<const Buffer*> carried(repeat.carries.begin(), repeat.carries.end());
    const Footprint touched = footprint(repeat);
    for (Buffer* buffer : touched.all()) {
      const bool outlives = carried.contains(buffer) || std::ranges::count(touched.written, buffer) == 0;
      if (buffer->layout.per_sample && outlives) tile.buffers.push_back(buffer);
    }
    tile.exchanges = b_.variable(b_.integer(0), "exchanges");
    tile.log = b_.allocate(2 * plan_.module.tile_rows);
  }

  void exchange(const Tile& tile, Value one, Value other) {
    for (const Buffer* buffer : tile.buffers) call(emit_swap(*buffer, plan_.policy), one, other);
  }

  // Once a whole block can be dropped, moves the active samples to the front. Each exchange drops one for
  // good.
  void compact(const Buffer& flags, Value active, const Tile& tile) {
    const Value rows = b_.get(tile.rows);
    b_.when(b_.emit(L::Less, {rounded_up(b_, active, plan_.policy.row_block), rows}), [&] {
      const Value donor = b_.variable(active, "donor");
      b_.loop(b_.integer(0), active, 1, "sample", [&](Value hole) {
        b_.when(b_.emit(L::Not, {is_active(flags, hole)}), [&] {
          b_.loop(b_.get(donor), rows, 1, "later", [&](Value row) {
            b_.set(donor, row);
            b_.when(is_active(flags, row), [&] { b_.leave(); });
          });
          const Value entry = b_.get(tile.exchanges);
          exchange(tile, hole, b_.get(donor));
          b_.store(b_.emit(L::ToReal, {hole}), tile.log, entry);
          b_.store(b_.emit(L::ToReal, {b_.get(donor)}), tile.log, b_.add(entry, int64_t{1}));
          b_.set(tile.exchanges, b_.add(entry, int64_t{2}));
        });
      });
      b_.set(tile.rows, active);
    });
  }

  void restore_order(const Tile& tile) {
    const Value end = b_.get(tile.exchanges);
    b_.loop(b_.integer(0), end, 2, "undone", [&](Value undone) {
      const auto entry = [&](int64_t back) {
        return b_.emit(L::ToInteger, {b_.load(tile.log, b_.add(b_.subtract(end, undone), -back), 1)});
      };
      exchange(tile, entry(2), entry(1));
    });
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
  std::unordered_map<ir::Index, Value> indices_;  // counters, and what has been worked out from them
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
