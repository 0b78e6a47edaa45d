#include "tools/report/wiring.h"

#include <algorithm>

#include "compiler/expr/rewrite.h"

namespace settle::report {
namespace {

using ir::Array;

bool is_sum(Array array) {
  return array->kind == ir::ArrayKind::Reduce || array->kind == ir::ArrayKind::Scatter;
}

std::set<std::string> parameters_among(const std::vector<Array>& arrays) {
  std::set<std::string> names;
  for (const Array array : arrays) {
    if (array->kind == ir::ArrayKind::Variable && array->role == ir::Role::Parameter)
      names.insert(array->name);
  }
  return names;
}

class Tracer {
 public:
  Tracer(const derive::Model& model, const derive::Phase& phase) : model_(model), phase_(phase) {}

  Wiring run() {
    add_nodes();
    for (size_t unit = 0; unit < model_.units.size(); ++unit) {
      const derive::UnitRule& rule = phase_.rules[unit];
      const int node = nodes_.at(model_.units[unit].variable);
      if (rule.clamp) wiring_.nodes[node].kind = "clamped";
      if (rule.clamp || rule.next) trace(node, rule.clamp ? rule.clamp : rule.next);
    }
    for (const auto& [ends, link] : wiring_.links) {
      for (Node& node : wiring_.nodes) {
        std::erase_if(node.parameters,
                      [&](const std::string& name) { return link.parameters.contains(name); });
      }
    }
    return std::move(wiring_);
  }

 private:
  void add_node(Array variable, const char* kind) {
    nodes_[variable] = static_cast<int>(wiring_.nodes.size());
    wiring_.nodes.push_back({variable->name, kind, variable->shape, {}});
  }

  void add_nodes() {
    for (const Array input : model_.inputs) add_node(input, "input");
    for (const derive::Unit& unit : model_.units) {
      const auto partner = unit.partner < 0 ? nodes_.end() : nodes_.find(model_.units[unit.partner].variable);
      if (partner == nodes_.end()) {
        add_node(unit.variable, "unit");
      } else {
        wiring_.nodes[partner->second].name += " ⇄ " + unit.variable->name;
        nodes_[unit.variable] = partner->second;
      }
    }
  }

  void link(const std::vector<Array>& sources, int to, const std::set<std::string>& parameters) {
    for (const Array source : sources) {
      const auto from = nodes_.find(source);
      if (from == nodes_.end() || from->second == to) continue;
      Link& link = wiring_.links[std::minmax(from->second, to)];
      (from->second < to ? link.forward : link.backward) = true;
      link.parameters.insert(parameters.begin(), parameters.end());
    }
  }

  // A parameter goes on the links from whatever it is summed with.
  void trace(int node, Array value) {
    const std::vector<Array> all = ir::reachable(std::span(&value, 1));
    link(all, node, {});
    wiring_.nodes[node].parameters.merge(parameters_among(all));
    for (const Array array : all) {
      const auto held = std::ranges::find(phase_.held, array, &derive::HeldInput::variable);
      if (held != phase_.held.end()) trace(node, held->value);
      if (!is_sum(array)) continue;
      const std::vector<Array> terms =
          ir::reachable(std::span(&array, 1), [&](Array inner) { return inner == array || !is_sum(inner); });
      link(terms, node, parameters_among(terms));
    }
  }

  const derive::Model& model_;
  const derive::Phase& phase_;
  std::map<Array, int> nodes_;
  Wiring wiring_;
};

}  // namespace

Wiring wiring_of(const derive::Model& model, const derive::Phase& phase) {
  return Tracer(model, phase).run();
}

}  // namespace settle::report
