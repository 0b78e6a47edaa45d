// Gathers what the page shows, as the JSON that page/sections.js reads.
#include "tools/report/report.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "compiler/derive/describe.h"
#include "tools/report/bundle.h"
#include "tools/report/settling.h"
#include "tools/report/verdicts.h"
#include "tools/report/wiring.h"

namespace settle::derive {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Equation, left, right, relation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Section, title, notes, equations)
}  // namespace settle::derive

namespace settle::report {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fact, label, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, outcome, name, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scatter, name, decided, undecided)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdicts, rows, scatters)
NLOHMANN_JSON_SERIALIZE_ENUM(Curve::Kind, {{Curve::Kind::Main, "main"},
                                           {Curve::Kind::Sample, "sample"},
                                           {Curve::Kind::Health, "health"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Curve, chart, name, kind, points)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Node, name, kind, shape, parameters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Link, forward, backward, parameters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Wiring, nodes, links)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gallery, name, height, width, total, tiles, is_image)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trace, name, size, residuals, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settling, outcome, steps, traces, activities, reconstructions)

namespace {

using Json = nlohmann::json;

constexpr size_t kPhasesRelaxed = 8;
constexpr size_t kParametersShown = 24;
constexpr size_t kMostCodeBytes = 200'000;

// A part that the compiler refuses, such as a kernel whose tolerance is too fine, costs only that part.
template <class Make>
Json attempt(const Make& make) {
  try {
    return make();
  } catch (const CompileError& error) {
    return {{"error", error.what()}};
  } catch (const DataError& error) {
    return {{"error", error.what()}};
  }
}

Json phases_of(Network& network, const Findings& findings) {
  const derive::Model& model = network.model();
  const std::vector<derive::PhaseDescription> descriptions = network.explain();
  Json phases = Json::array();
  for (size_t p = 0; p < model.phases.size(); ++p) {
    const std::string& name = model.phases[p].name;
    if (!findings.phase.empty() && name != findings.phase) continue;
    Json phase{{"name", name},
               {"wiring", wiring_of(model, model.phases[p])},
               {"sections", descriptions[p].sections}};
    if (findings.samples && phases.size() < kPhasesRelaxed)
      phase["settling"] = attempt([&] { return observe(network, *findings.samples, name, findings.solver); });
    phases.push_back(std::move(phase));
  }
  return phases;
}

std::vector<Gallery> weights_of(Network& network) {
  const std::optional<Retina> retina = find_retina(network.model());
  const Arrays values = network.parameters();
  std::vector<Gallery> galleries;
  for (const ir::Array parameter : network.model().parameters) {
    if (parameter->shape.empty() || !values.contains(parameter->name)) continue;
    if (galleries.size() < kParametersShown)
      galleries.push_back(weights_of(parameter->name, values.at(parameter->name), retina));
  }
  return galleries;
}

Json listing(const std::string& text) {
  const size_t end = text.size() <= kMostCodeBytes ? text.size() : text.rfind('\n', kMostCodeBytes) + 1;
  return {{"text", text.substr(0, end)}, {"omitted", text.size() - end}};
}

Json code_of(const Network& network, const Findings& findings) {
  const KernelOptions options{.phase = findings.phase, .solver = findings.solver};
  const auto stage = [&](Stage wanted) {
    return attempt([&] { return listing(network.emit(wanted, options)); });
  };
  return {{"program", listing(network.model().program->sources[0].text)},
          {"graph", stage(Stage::Graph)},
          {"c", stage(Stage::C)}};
}

std::vector<Fact> facts_of(const derive::Model& model, std::vector<Fact> facts) {
  int64_t weights = 0;
  for (const ir::Array parameter : model.parameters) weights += ir::element_count(parameter->shape);
  int64_t units = 0;
  for (const derive::Unit& unit : model.units)
    units += unit.added ? 0 : ir::element_count(unit.variable->shape);
  facts.push_back({"weights", fmt::to_string(fmt::group_digits(weights))});
  facts.push_back({"units", fmt::to_string(fmt::group_digits(units))});
  return facts;
}

}  // namespace

std::string render(Network& network, const Findings& findings) {
  const derive::Model& model = network.model();
  const Json data{{"file", std::filesystem::path(model.program->sources[0].name).filename().string()},
                  {"command", findings.command},
                  {"constants", network.options().constants},
                  {"facts", facts_of(model, findings.facts)},
                  {"failure", findings.failure},
                  {"phases", phases_of(network, findings)},
                  {"learning", findings.learning},
                  {"verdicts", verdicts_of(findings.check)},
                  {"weights", findings.samples ? weights_of(network) : std::vector<Gallery>{}},
                  {"full_level", kFullLevel},
                  {"code", code_of(network, findings)}};
  return page_showing(data.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace settle::report
