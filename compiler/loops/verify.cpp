#include "compiler/loops/verify.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "compiler/loops/ops.h"

namespace settle::loops {
namespace {

constexpr Type kInteger{Kind::Integer};
constexpr Type kPointer{Kind::Pointer};

void require_of_module(bool condition, std::string_view rule) {
  if (!condition) throw std::logic_error(fmt::format("loop IR: {}", rule));
}

template <class Items>
bool is_place_in(int64_t place, const Items& items) {
  return place >= 0 && place < std::ssize(items);
}

std::vector<Type> parameter_types(const Function& function) {
  std::vector<Type> types;
  types.reserve(function.parameters.size());
  for (const Parameter& parameter : function.parameters) types.push_back(parameter.type);
  return types;
}

class FunctionVerifier {
 public:
  FunctionVerifier(const Module& module, int place)
      : module_(module), place_(place), function_(module.functions[place]), values_(function_.value_count) {}

  void run() {
    Value next = 0;
    for (const Parameter& parameter : function_.parameters) define(next++, parameter.type, false);
    check_block(function_.body, false);
  }

 private:
  struct Facts {
    Type type;
    bool is_visible = false;
    bool is_variable = false;
  };

  void require(bool condition, std::string_view rule) const {
    if (condition) return;
    const std::string where =
        current_ ? fmt::format(", {} %{}", name_of(current_->op), current_->result) : "";
    throw std::logic_error(fmt::format("loop IR: in {}{}: {}", function_.name, where, rule));
  }

  void define(Value value, Type type, bool is_variable) {
    require(is_place_in(value, values_) && values_[value].type.kind == Kind::None,
            "a value needs a number of its own");
    require(type.kind != Kind::None, "a value needs a type");
    require(std::has_single_bit(static_cast<unsigned>(type.lanes)), "lanes must be a power of two");
    require(type.lanes == 1 || type.kind < Kind::Pointer, "an address must be a scalar");
    values_[value] = {type, true, is_variable};
  }

  void check_block(const std::vector<Instruction>& block, bool in_loop) {
    for (const Instruction& instruction : block) {
      current_ = &instruction;
      const Op op = instruction.op;
      require(instruction.type == expected_type(instruction, operand_types(instruction)),
              "wrong result type");
      require(op != Op::Break || (in_loop && &instruction == &block.back()), "must end a block of a loop");
      require(op == Op::For || op == Op::If || instruction.body.empty(), "cannot have a body");
      if (instruction.type.kind != Kind::None)
        define(instruction.result, instruction.type, op == Op::Variable);
      check_block(instruction.body, in_loop || op == Op::For);
      if (op == Op::For) values_[instruction.result].is_visible = false;
    }
    for (const Instruction& instruction : block) {
      if (instruction.type.kind != Kind::None) values_[instruction.result].is_visible = false;
    }
  }

  std::vector<Type> operand_types(const Instruction& instruction) const {
    std::vector<Type> types;
    for (const Value operand : instruction.operands) {
      require(is_place_in(operand, values_) && values_[operand].is_visible, "an operand is not visible here");
      const bool wants_variable = types.empty() && (instruction.op == Op::Get || instruction.op == Op::Set);
      require(values_[operand].is_variable == wants_variable,
              "a variable is for get and set, and nothing else is");
      types.push_back(values_[operand].type);
    }
    return types;
  }

  Type expected_type(const Instruction& instruction, const std::vector<Type>& operands) const {
    const auto takes = [&](const std::vector<Type>& wanted) {
      require(operands == wanted, "wrong operand types");
    };
    const auto takes_counted = [&](std::vector<Type> wanted) {
      if (operands.size() > wanted.size()) wanted.push_back(kInteger);
      takes(wanted);
    };
    const Type type = instruction.type;
    const Type first = operands.empty() ? Type{} : operands[0];
    check_integer(instruction);
    switch (instruction.op) {
      case Op::Constant: return takes({}), type.kind < Kind::Pointer ? type : Type{};
      case Op::Lanes: return takes({}), Type{Kind::Integer, type.lanes};
      case Op::Splat: return takes({{type.kind}}), type;
      case Op::Allocate: return takes({}), kPointer;
      case Op::Load: return takes_counted({kPointer, kInteger}), Type{Kind::Real, type.lanes};
      case Op::Gather: return takes({kPointer, {Kind::Integer, type.lanes}}), Type{Kind::Real, type.lanes};
      case Op::Store: return takes_counted({{Kind::Real, first.lanes}, kPointer, kInteger}), Type{};
      case Op::Prefetch: return takes({kPointer, kInteger}), Type{};
      case Op::Variable:
      case Op::Get: return takes({first}), first;
      case Op::Set: return takes({first, first}), Type{};
      case Op::For: return takes({kInteger, kInteger}), kInteger;
      case Op::If: return takes({{Kind::Bool}}), Type{};
      case Op::Break: return takes({}), Type{};
      case Op::Call: return takes(parameter_types(module_.functions[instruction.integer])), Type{};
      case Op::PackPair:
      case Op::DotPairAdd: require(module_.real_bytes == 4, "pairs need f32"); [[fallthrough]];
      default: return result_type(instruction.op, operands);
    }
  }

  void check_integer(const Instruction& instruction) const {
    const int64_t integer = instruction.integer;
    switch (instruction.op) {
      case Op::ArrayAddress: return require(is_place_in(integer, module_.arrays), "no such array");
      case Op::ConstantAddress: return require(is_place_in(integer, module_.constants), "no such constant");
      case Op::Call: return require(integer >= 0 && integer < place_, "the callee must come earlier");
      case Op::InverseRoot:
      case Op::Allocate:
      case Op::For: return require(integer > 0, "its integer must be positive");
      default: return;
    }
  }

  const Module& module_;
  int place_;
  const Function& function_;
  std::vector<Facts> values_;
  const Instruction* current_ = nullptr;
};

void verify_tasks(const Module& module) {
  const std::vector<Type> signature = {{Kind::ArrayTable}, kPointer, kPointer, kInteger, kInteger, kInteger};
  const Task* previous = nullptr;
  for (const Task& task : module.tasks) {
    require_of_module(is_place_in(task.function, module.functions) &&
                          parameter_types(module.functions[task.function]) == signature,
                      "a task needs a function with the parameters of settle_task_function");
    require_of_module(task.items >= 0, "a task cannot have a negative number of items");
    require_of_module(!previous || previous->stage < task.stage ||
                          (previous->stage == task.stage && previous->part == task.part),
                      "tasks must be sorted by stage, with one part to a stage");
    previous = &task;
  }
}

}  // namespace

void verify(const Module& module) {
  require_of_module(module.real_bytes == 4 || module.real_bytes == 8, "a real has 4 or 8 bytes");
  require_of_module(
      module.row_multiple > 0 && module.tile_rows > 0 && module.tile_rows % module.row_multiple == 0,
      "tile_rows must be a positive multiple of row_multiple");
  require_of_module(std::min({module.shared_bytes, module.row_bytes, module.scratch_bytes}) >= 0,
                    "a workspace cannot have a negative size");
  for (int place = 0; place < std::ssize(module.functions); ++place) FunctionVerifier(module, place).run();
  verify_tasks(module);
}

}  // namespace settle::loops
