#include "compiler/expr/verify.h"

#include <fmt/format.h>

#include <set>
#include <stdexcept>

#include "compiler/expr/print.h"
#include "compiler/expr/rewrite.h"

namespace settle::ir {
namespace {

void require(bool holds, const char* fault, Array array) {
  if (!holds) throw std::logic_error(fmt::format("bad graph: {} in\n{}", fault, print(array)));
}

void verify_definition(Array array) {
  const std::vector<Index> own = axes(*array->context, array->domain);
  for (Index used : free_axes(array->body)) {
    require(used->value < std::ssize(own) && own[used->value] == used, "an axis that the array lacks", array);
  }
  for (Expr e : subexpressions(array->body)) {
    require(!e->array || e->indices.size() == e->array->shape.size(), "a read of the wrong rank", array);
  }
  require(!(array->per_sample && array->after_batch), "a sample that needs the whole batch", array);
  require(!array->over_batch || !array->loops, "a sum over the batch within a loop", array);
  require(array->kind != ArrayKind::Scatter || array->target.size() == array->shape.size(),
          "a target of the wrong rank", array);
}

void verify_loop(Array array) {
  const LoopNode& loop = *array->loop;
  require(!loop.trips->per_sample && !loop.trips->loops, "a count of trips that varies", array);
  require(loop.loops >> loop.depth == 0, "a loop within a deeper one", array);
  require(loop.active < 0 || loop.carries.at(loop.active).initial->shape.empty(), "a flag that is no scalar",
          array);
  for (const Carry& carry : loop.carries) {
    const Shape& shape = carry.initial->shape;
    require(carry.position.size() <= shape.size() &&
                Shape(shape.begin() + std::ssize(carry.position), shape.end()) == carry.next->shape,
            "a carry that changes shape", array);
  }
}

}  // namespace

void verify(const Graph& graph) {
  std::set<std::string> names;
  for (const Output& output : graph.outputs) {
    require(names.insert(output.name).second, "two outputs of one name", output.value);
    require(!output.value->has_units, "a unit that has no value", output.value);
    require(!output.value->loops, "a carry or a counter outside its loop", output.value);
  }
  std::set<Loop> loops;
  for (Array array : reachable(graph)) {
    if (array->body) verify_definition(array);
    if (array->loop && array->slot >= std::ssize(array->loop->carries))
      require(false, "a missing carry", array);
    if (array->loop && loops.insert(array->loop).second) verify_loop(array);
  }
}

}  // namespace settle::ir
