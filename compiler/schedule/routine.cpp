#include "compiler/schedule/routine.h"

#include <algorithm>

namespace settle::schedule {

RoutineBuilder::RoutineBuilder(const std::string& name)
    : b(name),
      first(b.parameter({loops::Kind::Integer}, "first")),
      end(b.parameter({loops::Kind::Integer}, "end")),
      batch(b.parameter({loops::Kind::Integer}, "batch")),
      environment{
          [this](const Buffer* buffer) { return argument(buffer, loops::Kind::Pointer, buffer->name); },
          [this](ir::Index index) { return argument(index, loops::Kind::Integer, "position"); }} {}

Value RoutineBuilder::argument(const std::variant<const Buffer*, ir::Index>& wanted, loops::Kind kind,
                               const std::string& name) {
  const auto place = std::ranges::find(arguments_, wanted) - arguments_.begin();
  if (place == std::ssize(arguments_)) {
    arguments_.push_back(wanted);
    values_.push_back(b.parameter({kind}, name));
  }
  return values_[place];
}

Routine RoutineBuilder::finish(std::string comment, int64_t items, double cycles) {
  return {b.finish(std::move(comment)), std::move(arguments_), items, cycles};
}

}  // namespace settle::schedule
