// A counting sort. It keeps the order of points that have one key, so a run is summed as a scatter would be.
#include "compiler/expr/build.h"
#include "compiler/schedule/routine.h"

namespace settle::schedule {

Routine emit_sort(const Sort& sort) {
  using L = loops::Op;
  RoutineBuilder routine("sort");
  loops::Builder& b = routine.b;
  const int64_t points = sort.array->domain[0];
  const int64_t keys = ir::key_count(sort.array);
  const Value out = routine.environment.pointer(sort.to);
  const auto each = [&](int64_t count, const char* name, const std::function<void(Value)>& body) {
    b.loop(b.integer(0), b.integer(count), 1, name, body);
  };
  const auto key_of = [&](Value point) {
    LoadCache loads;
    const auto source = [&](ir::Expr read) { return sort.sources.at(read->array); };
    return Evaluator(b, routine.environment, source, {1, {point}}, 0, 1, loads)
        .clamped(sort.array->body->indices[0], keys);
  };
  const auto add_at = [&](Value key, Value amount) {
    const Value total = b.add(b.load(out, key, 1), amount);
    b.store(total, out, key);
    return total;
  };

  each(keys + 1, "key", [&](Value key) { b.store(b.real(0), out, key); });
  each(points, "point", [&](Value point) { add_at(key_of(point), b.real(1)); });
  // Each count becomes the end of its run. Filling the run from the back then leaves its start.
  const Value end = b.variable(b.real(0), "end");
  each(keys + 1, "key", [&](Value key) { b.set(end, add_at(key, b.get(end))); });
  each(points, "placed", [&](Value placed) {
    const Value point = b.subtract(b.integer(points - 1), placed);
    const Value position = b.emit(L::ToInteger, {add_at(key_of(point), b.real(-1))});
    b.store(b.emit(L::ToReal, {point}), out, b.add(position, keys + 1));
  });
  return routine.finish("sorts points by their targets", 1, 0);
}

}  // namespace settle::schedule
