#include "compiler/derive/naming.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/derive/algebra.h"

namespace settle::derive {
namespace {

// Anything shorter, such as relu(a + b), is easier to read in place than under a name.
constexpr int kWorthAName = 5;

}  // namespace

IndexNames::IndexNames(const dsl::Program& program) {
  auto declare = [&](const auto&... lists) {
    (
        [&] {
          for (const auto& declaration : lists) declared_.insert(declaration.name);
        }(),
        ...);
  };
  declare(program.constants, program.inputs, program.params, program.tables, program.units, program.lets);

  std::unordered_set<const dsl::Expr*> seen;
  auto name_axes = [&](const std::string& array, const std::vector<int>& indices) {
    for (size_t k = 0; k < indices.size(); ++k)
      usual_.try_emplace({array, k}, program.indices[indices[k]].name);
  };
  for (const dsl::Let& let : program.lets) name_axes(let.name, let.indices);
  for (const dsl::Phase& phase : program.phases) {
    for (const dsl::Assignment& rule : phase.rules) {
      name_axes(program.units[rule.unit].name, rule.indices);
      collect(program, rule.value.get(), seen);
    }
    for (const auto* terms : {&phase.potentials, &phase.energies, &phase.errors}) {
      for (const dsl::Term& term : *terms) collect(program, term.value.get(), seen);
    }
  }
  for (const dsl::Let& let : program.lets) collect(program, let.body.get(), seen);
}

void IndexNames::collect(const dsl::Program& program, const dsl::Expr* e,
                         std::unordered_set<const dsl::Expr*>& seen) {
  if (e == nullptr || !seen.insert(e).second) return;
  for (const dsl::ExprPtr& operand : e->operands) collect(program, operand.get(), seen);
  for (size_t k = 0; k < e->subscripts.size(); ++k) {
    const auto& [constant, terms, span] = e->subscripts[k];
    if (constant != 0 || terms.size() != 1 || terms[0].coefficient != 1) continue;
    if (terms[0].kind != dsl::SubscriptTerm::Kind::Index) continue;
    usual_.try_emplace({program.declaration(e->array).name, k}, program.indices[terms[0].id].name);
  }
}

std::string IndexNames::usual(std::string array, size_t axis) const {
  if (array.ends_with('\'')) array.pop_back();
  const auto found = usual_.find({array, axis});
  return found == usual_.end() ? "" : found->second;
}

std::string IndexNames::fresh(const std::string& wish, const std::set<std::string>& taken) const {
  constexpr std::string_view kLetters = "ijklmnpqrs";
  if (!wish.empty() && !taken.contains(wish)) return wish;
  for (size_t k = 0;; ++k) {
    std::string name = k < kLetters.size() ? std::string(1, kLetters[k]) : fmt::format("i{}", k);
    if (!taken.contains(name) && !is_declared(name)) return name;
  }
}

SharedNames::SharedNames(std::span<const ir::Expr> formulas, const IndexNames& names,
                         std::unordered_map<ir::Expr, std::string> labels)
    : names_(names), labels_(std::move(labels)) {
  for (ir::Expr formula : formulas) count(formula);
  for (ir::Expr formula : formulas) length(formula);
}

void SharedNames::count(ir::Expr e) {
  if (e->op == ir::Op::Read) {
    if (!has_body(e->array)) return;
    if (arrays_[e->array].uses++ == 0) count(e->array->body);
    // In place, a sum that is read at l + 1 would have subscripts such as (l + 1) - 1.
    const bool is_shifted =
        std::ranges::any_of(e->indices, [](ir::Index i) { return !i->coefficients.empty(); });
    if (is_shifted && e->array->kind != ir::ArrayKind::Map) ++arrays_[e->array].uses;
  } else if (exprs_[e].uses++ == 0 && e->op != ir::Op::Uniform) {
    for (ir::Expr operand : e->operands) count(operand);
  }
}

int SharedNames::length(ir::Expr e) {
  if (e->op == ir::Op::Read) return has_body(e->array) ? length(e->array) : 1;
  Entry& entry = exprs_[e];
  if (entry.length > 0) return entry.length;
  int total = 1;
  for (ir::Expr operand : e->operands) total += length(operand);
  return settle(entry, total, {{}, {}, e});
}

int SharedNames::length(ir::Array array) {
  Entry& entry = arrays_[array];
  if (entry.length > 0) return entry.length;
  const int total = length(array->body) + (array->kind == ir::ArrayKind::Map ? 0 : 2);
  // Other origins hold a slash. A let can be here twice, with and without a clamp applied.
  const ir::Origin* origin = array->context->origin(array);
  const bool is_let =
      origin != nullptr && names_.is_declared(origin->name) && lets_.insert(origin->name).second;
  return settle(entry, total, {is_let ? origin->name : "", array, {}});
}

int SharedNames::settle(Entry& entry, int length, Definition definition) {
  if (definition.name.empty() && (entry.uses < 2 || length < kWorthAName)) return entry.length = length;
  const auto label = labels_.find(definition.expr ? definition.expr : ir::read(definition.array));
  if (definition.name.empty() && label != labels_.end()) {
    entry.name = label->second;
    return entry.length = 1;
  }
  while (definition.name.empty()) {
    const std::string name = fmt::format("t{}", ++invented_);
    if (!names_.is_declared(name)) definition.name = name;
  }
  entry.name = definition.name;
  definitions_.push_back(std::move(definition));
  return entry.length = 1;
}

std::string SharedNames::name(ir::Array array) const {
  if (array->kind == ir::ArrayKind::Variable) return array->name;
  if (array->kind == ir::ArrayKind::Constant) return array->context->origin(array)->name;
  return arrays_.at(array).name;
}

std::string SharedNames::name(ir::Expr e) const {
  const auto found = exprs_.find(e);
  return found == exprs_.end() ? "" : found->second.name;
}

}  // namespace settle::derive
