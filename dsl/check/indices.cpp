// Binding indices, and finding their extents.
#include <fmt/format.h>

#include <algorithm>

#include "dsl/check/expressions.h"
#include "dsl/limits.h"

namespace settle::dsl {

using syntax::Node;

int Expressions::new_index(const syntax::Word& name, int64_t extent) {
  program_.indices.push_back({name.text, extent, name.span});
  origins_.push_back({.bounded = extent != 0});
  return static_cast<int>(program_.indices.size()) - 1;
}

std::vector<int> Expressions::indices_over(const Shape& shape, Span span) {
  spend(std::ssize(shape) + 1, span);
  std::vector<int> indices;
  for (const int64_t extent : shape)
    indices.push_back(new_index({fmt::format("i{}", indices.size()), span}, extent));
  return indices;
}

std::optional<int> Expressions::bind(const Node& binder) {
  const bool bounded = binder.kind == Node::Kind::Operation && binder.op == Op::Less;
  const Node& variable = bounded ? binder.items[0] : binder;
  if (variable.kind != Node::Kind::Name) {
    fault(binder.span, fmt::format("expected a new index, but found {}", quote(binder.span)),
          "write i, or i < n; to treat some elements apart, use where(i == 0, ..., ...)");
    return {};
  }
  const syntax::Word& name = variable.name;
  if (const Local* outer = find_local(name.text); outer && outer->is_index) {
    fault(name.span, fmt::format("the index '{}' is already bound", name.text), "give this one another name");
    return {};
  }
  if (std::ranges::count(locals_, true, &Local::is_index) >= static_cast<int64_t>(kMaxNestedIndices)) {
    faults_.stop(name.span, fmt::format("more than {} indices are nested here", kMaxNestedIndices));
  }
  const std::optional<int64_t> extent =
      bounded ? whole(binder.items[1], "an index's bound", 1, kMaxExtent) : 0;
  const std::optional<int> index = extent ? std::optional(new_index(name, *extent)) : std::nullopt;
  locals_.push_back({.name = name,
                     .value = index ? make({.op = Op::Index, .indices = {*index}}) : nullptr,
                     .is_index = true});
  return index;
}

bool Expressions::stand_bare(int index, const Declaration& array, size_t axis, Span span) {
  IndexVariable& variable = program_.indices[index];
  Origin& origin = origins_[index];
  if (variable.extent == 0) {
    variable.extent = array.shape[axis];
    origin.array = with_shape(array);
  }
  if (origin.bounded || variable.extent == array.shape[axis]) return true;
  fault(span,
        fmt::format("the index '{}' takes {} values in {}, but {} in {}", variable.name, array.shape[axis],
                    with_shape(array), variable.extent, origin.array),
        fmt::format("if only part of an axis is meant, bind it with a bound: {} < n", variable.name));
  return false;
}

std::optional<Indexed> Expressions::lower_under(std::span<const Node> binders,
                                                const std::vector<const Node*>& values,
                                                const Declaration* array) {
  const size_t outer = locals_.size();
  Indexed result;
  for (size_t axis = 0; axis < binders.size(); ++axis) {
    spend(1, binders[axis].span);
    const std::optional<int> index = bind(binders[axis]);
    if (!index) continue;
    if (array) stand_bare(*index, *array, axis, binders[axis].span);
    result.indices.push_back(*index);
  }
  // If a binder has no name, each use of the index that it was meant to be would be one more fault.
  if (locals_.size() - outer == binders.size()) {
    for (const Node* value : values) result.values.push_back(lower(*value));
  }
  locals_.resize(outer);
  if (result.indices.size() < binders.size() || std::ranges::count(result.values, nullptr) > 0) return {};

  for (const int index : result.indices) {
    const IndexVariable& variable = program_.indices[index];
    result.shape.push_back(variable.extent);
    if (variable.extent > 0) continue;
    fault(variable.span, fmt::format("the index '{}' has no range", variable.name),
          fmt::format("it is never a whole subscript, so give it a bound: {} < n", variable.name));
  }
  if (std::ranges::count(result.shape, 0) > 0) return {};
  return result;
}

std::optional<Indexed> Expressions::indexed(const std::vector<Node>& binders,
                                            const std::vector<const Node*>& values,
                                            const Declaration* array) {
  std::optional<Indexed> result = lower_under(binders, values, array);
  if (!result) return {};
  for (const ExprPtr& value : result->values) ranges_.check(*value, result->indices);
  return result;
}

}  // namespace settle::dsl
