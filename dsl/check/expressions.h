// From written expressions to checked ones: finds names, folds constants, inlines fns and infers extents.
//
// A null ExprPtr or an empty optional stands for a fault that is already reported. It spreads upwards in
// silence.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dsl/check/names.h"
#include "dsl/check/ranges.h"

namespace settle::dsl {

// The right of a statement, with the indices that its left binds.
struct Indexed {
  std::vector<int> indices;
  Shape shape;
  std::vector<ExprPtr> values;
};

class Expressions {
 public:
  Expressions(Program& program, Faults& faults, const Names& names, Ranges& ranges)
      : program_(program), faults_(faults), names_(names), ranges_(ranges) {}

  // With every index bound within it.
  ExprPtr scalar(const syntax::Node& node);

  // `binders` are of the form `i` or `i < n`. If `array` is given they follow its axes, and bare ones span
  // them.
  std::optional<Indexed> indexed(const std::vector<syntax::Node>& binders,
                                 const std::vector<const syntax::Node*>& values,
                                 const Declaration* array = nullptr);

  // A value that is known at compile time. `what` names it in a message.
  std::optional<Number> constant(const syntax::Node& node, std::string_view what);
  std::optional<int64_t> whole(const syntax::Node& node, std::string_view what, int64_t low, int64_t high);

  // Whether the body is sound, so far as can be told without arguments.
  bool check_function(const syntax::Function& function);

  // Indices that span an array, for a statement that writes none.
  std::vector<int> indices_over(const Shape& shape, Span span);

  // Counts towards the limit on the program's size.
  void spend(int64_t operations, Span span);

 private:
  // An index, or an argument of the fn being inlined.
  struct Local {
    syntax::Word name;
    ExprPtr value;
    bool is_index = false;
  };

  // Where an index got its extent.
  struct Origin {
    bool bounded = false;
    std::string array;
  };

  // expressions.cpp
  ExprPtr lower(const syntax::Node& node);
  ExprPtr lower_kind(const syntax::Node& node);
  std::optional<std::vector<ExprPtr>> lower_all(const std::vector<syntax::Node>& nodes);
  ExprPtr name(const syntax::Node& node);
  ExprPtr element(const syntax::Node& node, ArrayRef array, Op op);
  ExprPtr operation(Op op, std::vector<ExprPtr> operands, Span span);
  ExprPtr make(Expr expr);
  const Local* find_local(const std::string& name) const;
  void unknown(const syntax::Node& node);
  void fault(Span span, std::string message, std::string hint = {});
  void check_depth(int depth, Span span);
  std::string quote(Span span) const;

  // calls.cpp
  ExprPtr call(const syntax::Node& node);
  ExprPtr inline_call(const syntax::Node& node, const syntax::Function& function);
  ExprPtr builtin_call(const syntax::Node& node);
  ExprPtr grad(const syntax::Node& node);
  ExprPtr reduction(const syntax::Node& node);
  bool has_arity(const syntax::Node& node, size_t least, size_t most);
  static std::vector<std::string> builtin_names();

  // indices.cpp
  int new_index(const syntax::Word& name, int64_t extent);
  std::optional<int> bind(const syntax::Node& binder);
  std::optional<Indexed> lower_under(std::span<const syntax::Node> binders,
                                     const std::vector<const syntax::Node*>& values,
                                     const Declaration* array);
  bool stand_bare(int index, const Declaration& array, size_t axis, Span span);

  Program& program_;
  Faults& faults_;
  const Names& names_;
  Ranges& ranges_;
  std::vector<Local> locals_;
  std::vector<Origin> origins_;         // follows Program::indices
  std::optional<Span> outermost_call_;  // of a fn, while its body is inlined
  int nesting_ = 0;
  int subscript_nesting_ = 0;
  int64_t operations_ = 0;
};

}  // namespace settle::dsl
