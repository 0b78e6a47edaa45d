#include "compiler/emit_c/function.h"

#include <fmt/format.h>

#include <map>
#include <stdexcept>

#include "compiler/emit_c/expression.h"
#include "compiler/loops/ops.h"

namespace settle::emit_c {
namespace {

using loops::Instruction;
using loops::Kind;
using loops::Op;
using loops::Value;

std::string_view c_type(loops::Type type) {
  if (type.lanes != 1)
    throw std::logic_error("C output: the module must be scheduled for a machine without vectors");
  switch (type.kind) {
    case Kind::Bool: return "bool";
    case Kind::Integer: return "int64_t";
    case Kind::Real: return "real";
    case Kind::Pointer: return "real*";
    default: return "void* const*";
  }
}

// A value with one use waits to be written in place there. It gets a name first if anything with an effect
// comes in between, or if the line would grow too long.
class FunctionWriter {
 public:
  FunctionWriter(const loops::Function& function, FileScope& file)
      : function_(function), file_(file), names_(file.names), values_(function.value_count) {
    count_uses(function.body);
  }

  std::string run(const std::string& name, bool is_task) {
    std::vector<std::string> parameters;
    parameters.reserve(function_.parameters.size());
    for (const loops::Parameter& parameter : function_.parameters) {
      parameters.push_back(declare_parameter(parameter, static_cast<Value>(parameters.size()), is_task));
    }
    write_block(function_.body);
    return fmt::format("{}static void {}({}) {{\n{}}}\n",
                       function_.comment.empty() ? "" : comment(function_.comment), name,
                       parameters.empty() ? "void" : fmt::to_string(fmt::join(parameters, ", ")), text_);
  }

 private:
  static constexpr size_t kLongestInPlace = 60;

  struct Facts {
    int uses = 0;
    int writes = 0;  // the uses that only assign to it, or through it
    Expression expression;
  };

  void count_uses(const std::vector<Instruction>& block) {
    for (const Instruction& instruction : block) {
      if (instruction.op == Op::Prefetch) continue;
      for (const Value operand : instruction.operands) ++values_[operand].uses;
      if (instruction.op == Op::Set) ++values_[instruction.operands[0]].writes;
      if (instruction.op == Op::Store) ++values_[instruction.operands[1]].writes;
      count_uses(instruction.body);
    }
  }

  void line(const std::string& text) { text_ += fmt::format("{:{}}{}\n", "", indent_, text); }

  const std::string& give_name(Value value, const std::string& wish) {
    values_[value].expression = {names_.claim(wish.empty() ? fmt::format("t{}", ++temporaries_) : wish)};
    return values_[value].expression.text;
  }

  void excuse_if_unused(Value value, bool writes_count) {
    const Facts& facts = values_[value];
    if (facts.uses == (writes_count ? 0 : facts.writes))
      line(fmt::format("(void){};", facts.expression.text));
  }

  std::string declare_parameter(const loops::Parameter& parameter, Value value, bool is_task) {
    const std::string name = give_name(value, parameter.name);
    excuse_if_unused(value, true);
    if (!is_task || parameter.type.kind != Kind::Pointer)
      return fmt::format("{} {}", c_type(parameter.type), name);
    if (values_[value].uses > 0)
      line(fmt::format("real* const {} = (real*){};", give_name(value, name + "_reals"), name));
    return "void* " + name;
  }

  std::vector<Expression> take_operands(const Instruction& instruction) {
    std::vector<Expression> operands;
    for (const Value operand : instruction.operands) {
      operands.push_back(values_[operand].expression);
      waiting_.erase(operand);
    }
    return operands;
  }

  void declare(const Instruction& instruction) {
    const std::string formula = values_[instruction.result].expression.text;
    const bool is_array = instruction.op == Op::ArrayAddress && instruction.note.empty();
    const std::string& name = give_name(
        instruction.result, is_array ? file_.module.arrays[instruction.integer].name : instruction.note);
    const std::string_view type = c_type(instruction.type);
    line(instruction.type.kind < Kind::Pointer ? fmt::format("const {} {} = {};", type, name, formula)
                                               : fmt::format("{} const {} = {};", type, name, formula));
    excuse_if_unused(instruction.result, true);
  }

  void declare_waiting(bool only_if_changeable) {
    std::erase_if(waiting_, [&](const auto& entry) {
      if (only_if_changeable && !values_[entry.first].expression.can_change) return false;
      declare(*entry.second);
      return true;
    });
  }

  void write_value(const Instruction& instruction) {
    c_type(instruction.type);
    Facts& facts = values_[instruction.result];
    facts.expression =
        instruction.op == Op::ConstantAddress
            ? Expression{file_.constants[instruction.integer]}
            : express(instruction, take_operands(instruction), file_.module.real_bytes, file_.helpers);
    if (instruction.operands.empty()) return;
    const bool deserves_name = instruction.op == Op::ArrayAddress || !instruction.note.empty();
    if (facts.uses != 1 || deserves_name || facts.expression.text.size() > kLongestInPlace)
      return declare(instruction);
    waiting_.emplace(instruction.result, &instruction);
  }

  void write_nested(const std::string& opening, const std::vector<Instruction>& block) {
    declare_waiting(false);
    line(opening + " {");
    indent_ += 2;
    write_block(block);
    indent_ -= 2;
    line("}");
  }

  // C evaluates the bound again in each round.
  void write_loop(const Instruction& loop) {
    declare_waiting(true);
    const std::vector<Expression> bounds = take_operands(loop);
    const std::string index = give_name(loop.result, loop.note);
    const std::string step = loop.integer == 1 ? "++" + index : fmt::format("{} += {}", index, loop.integer);
    write_nested(fmt::format("for (int64_t {} = {}; {}; {})", index, bounds[0].text,
                             less_than({index}, bounds[1]).text, step),
                 loop.body);
  }

  void write_effect(const Instruction& instruction) {
    const std::vector<Expression> in = take_operands(instruction);
    declare_waiting(true);
    switch (instruction.op) {
      case Op::Set: return line(fmt::format("{} = {};", in[0].text, in[1].text));
      case Op::Store: {
        const std::string guard = in.size() > 3 ? fmt::format("if ({}) ", less_than({"0"}, in[3]).text) : "";
        return line(fmt::format("{}{} = {};", guard, element(in[1], in[2]).text, in[0].text));
      }
      case Op::If: return write_nested(fmt::format("if ({})", in[0].text), instruction.body);
      case Op::Break: return line("break;");
      default: {
        std::string arguments;
        for (const Expression& argument : in) arguments += (arguments.empty() ? "" : ", ") + argument.text;
        if (!instruction.note.empty()) text_ += comment(instruction.note, indent_);
        return line(fmt::format("{}({});", file_.functions[instruction.integer], arguments));
      }
    }
  }

  void write_storage(const Instruction& instruction) {
    const std::vector<Expression> initial = take_operands(instruction);
    const std::string& name = give_name(instruction.result, instruction.note);
    line(instruction.op == Op::Allocate
             ? fmt::format("real {}[{}] = {{0}};", name, instruction.integer)
             : fmt::format("{} {} = {};", c_type(instruction.type), name, initial[0].text));
    excuse_if_unused(instruction.result, false);
  }

  void write_block(const std::vector<Instruction>& block) {
    for (const Instruction& instruction : block) {
      switch (instruction.op) {
        case Op::Prefetch: break;
        case Op::For: write_loop(instruction); break;
        case Op::Allocate:
        case Op::Variable: write_storage(instruction); break;
        default: has_effect(instruction.op) ? write_effect(instruction) : write_value(instruction);
      }
    }
  }

  const loops::Function& function_;
  FileScope& file_;
  Names names_;
  std::vector<Facts> values_;
  std::map<Value, const Instruction*> waiting_;
  std::string text_;
  int indent_ = 2;
  int temporaries_ = 0;
};

}  // namespace

std::string define_function(int place, bool is_task, FileScope& file) {
  return FunctionWriter(file.module.functions[place], file).run(file.functions[place], is_task);
}

}  // namespace settle::emit_c
