#include "dsl/check/names.h"

#include <fmt/format.h>

#include <algorithm>

namespace settle::dsl {

Names::Names(const syntax::Tree& tree, const Program& program, Faults& faults)
    : tree_(tree), program_(program), faults_(faults) {
  for (const syntax::Declaration& declaration : tree.declarations) {
    add(declaration.target.name);
    if (const auto* pair = std::get_if<syntax::Pair>(&declaration.detail)) add(pair->second.name);
  }
}

bool Names::in_library(Span span) const { return std::ranges::count(tree_.library_files, span.file) > 0; }

void Names::add(const syntax::Word& name) {
  const auto [place, added] =
      (in_library(name.span) ? library_ : user_).emplace(name.text, Symbol{.span = name.span});
  if (!added) faults_.add_repeat(name.span, place->second.span, fmt::format("the name '{}'", name.text));
}

void Names::define(const syntax::Word& name, Symbol symbol) {
  Symbol& known = (in_library(name.span) ? library_ : user_).at(name.text);
  symbol.span = known.span;
  // There is no telling which of two declarations a use means.
  if (known.span != name.span) symbol.kind = Symbol::Kind::Broken;
  known = symbol;
}

const Symbol* Names::find(const syntax::Word& name) const {
  const Scope& scope = !in_library(name.span) && user_.contains(name.text) ? user_ : library_;
  const auto found = scope.find(name.text);
  if (found == scope.end()) return nullptr;
  if (found->second.kind == Symbol::Kind::Pending) {
    faults_.add(name.span, fmt::format("'{}' is used before its declaration is complete", name.text),
                fmt::format("it is declared at {}, and a declaration sees only those above it",
                            location(program_.sources, found->second.span)));
  }
  return &found->second;
}

std::vector<std::string> Names::all() const {
  std::vector<std::string> result;
  for (const Scope* scope : {&user_, &library_}) {
    for (const auto& [name, symbol] : *scope) result.push_back(name);
  }
  return result;
}

std::optional<ArrayRef> Names::array_of(const syntax::Word& name, bool only_unit) const {
  const Symbol* symbol = find(name);
  if (!symbol) {
    faults_.add(name.span, fmt::format("unknown name '{}'", name.text), did_you_mean(name.text, all()));
    return {};
  }
  if (symbol->kind == Symbol::Kind::Pending || symbol->kind == Symbol::Kind::Broken) return {};
  if (symbol->kind == Symbol::Kind::Array && (!only_unit || symbol->array.kind == ArrayKind::Unit))
    return symbol->array;
  faults_.add(name.span, fmt::format("'{}' is {}, not {}", name.text, describe(*symbol),
                                     only_unit ? "a unit array" : "an array"));
  return {};
}

std::optional<ArrayRef> Names::array(const syntax::Word& name) const { return array_of(name, false); }

std::optional<int> Names::unit(const syntax::Word& name) const {
  const std::optional<ArrayRef> found = array_of(name, true);
  return found ? std::optional(found->id) : std::nullopt;
}

std::string_view Names::describe(const Symbol& symbol) {
  if (symbol.kind == Symbol::Kind::Constant) return "a const";
  if (symbol.kind == Symbol::Kind::Function) return "a fn";
  switch (symbol.array.kind) {
    case ArrayKind::Input: return "an input";
    case ArrayKind::Param: return "a param";
    case ArrayKind::Table: return "an index table";
    case ArrayKind::Unit: return "a unit array";
    case ArrayKind::Let: break;
  }
  return "a let";
}

std::string with_shape(const Declaration& array) {
  return array.shape.empty() ? array.name : fmt::format("{}[{}]", array.name, fmt::join(array.shape, ", "));
}

}  // namespace settle::dsl
