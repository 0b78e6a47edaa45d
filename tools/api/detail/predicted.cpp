#include "tools/api/detail/predicted.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "tools/api/detail/engine.h"

namespace settle::detail {
namespace {

dsl::Report report_of(dsl::Program& program, dsl::ArrayRef array, int phase) {
  const dsl::Declaration& declared = program.declaration(array);
  dsl::Report report{.name = declared.name, .phase = phase, .shape = declared.shape, .span = declared.span};
  dsl::Expr read{.op = dsl::Op::Read, .span = declared.span, .array = array};
  for (const int64_t extent : declared.shape) {
    const auto index = static_cast<int>(program.indices.size());
    program.indices.push_back({fmt::format("i{}", report.indices.size()), extent, declared.span});
    report.indices.push_back(index);
    read.subscripts.push_back({.terms = {{.id = index}}, .span = declared.span});
  }
  report.value = std::make_shared<const dsl::Expr>(std::move(read));
  return report;
}

std::map<std::string, dsl::ArrayRef> readable_arrays(const dsl::Program& program) {
  std::map<std::string, dsl::ArrayRef> arrays;
  for (int id = 0; id < std::ssize(program.units); ++id)
    arrays[program.units[id].name] = {dsl::ArrayKind::Unit, id};
  for (int id = 0; id < std::ssize(program.lets); ++id)
    arrays[program.lets[id].name] = {dsl::ArrayKind::Let, id};
  return arrays;
}

const dsl::Report* find_report(const dsl::Program& program, int phase, const std::string& name) {
  const auto found = std::ranges::find(program.reports, name, &dsl::Report::name);
  return found != program.reports.end() && found->phase == phase ? &*found : nullptr;
}

}  // namespace

void report_also(dsl::Program& program, const std::vector<std::string>& outputs, int phase) {
  const auto arrays = readable_arrays(program);
  std::erase_if(program.reports, [&](const dsl::Report& report) { return report.phase != phase; });
  for (const std::string& name : outputs) {
    if (arrays.contains(name) && find_report(program, phase, name) == nullptr)
      program.reports.push_back(report_of(program, arrays.at(name), phase));
  }
}

Shape output_shape(const derive::Model& model, int phase, const SolverOptions& solver,
                   const std::string& name) {
  const dsl::Program& program = *model.program;
  if (const dsl::Report* report = find_report(program, phase, name)) {
    Shape shape = report->shape;
    if (!report->each_step) return shape;
    check_solver_options(solver);
    const int64_t steps = shape_of(program.phases[phase].solver, solver).steps.value_or(0);
    if (steps == 0)
      throw UsageError(
          fmt::format("'{}' is reported at each step, so as an output it needs fixed steps", name));
    shape.insert(shape.begin(), steps);
    return shape;
  }
  const auto arrays = readable_arrays(program);
  if (arrays.contains(name)) return program.declaration(arrays.at(name)).shape;
  std::vector<std::string> candidates = keys_of(arrays);
  for (const derive::Report& report : model.phases[phase].reports) candidates.push_back(report.name);
  if (model.phases[phase].objective) {
    if (name == "objective") return {};
    candidates.emplace_back("objective");
  }
  throw UsageError(fmt::format("phase '{}' has no output '{}'{}", program.phases[phase].name, name,
                               suggestion(name, candidates)));
}

void report_only(dsl::Program& program, const std::vector<std::string>& names, int phase) {
  auto arrays = readable_arrays(program);
  std::map<std::string, dsl::Report> reports;
  for (dsl::Report& report : std::exchange(program.reports, {})) {
    if (!report.each_step) reports[report.name] = std::move(report);
  }
  for (const std::string& name : std::set(names.begin(), names.end())) {
    if (!reports.contains(name) && !arrays.contains(name)) {
      std::vector<std::string> candidates = keys_of(arrays);
      std::ranges::copy(keys_of(reports), std::back_inserter(candidates));
      throw UsageError(fmt::format("the program has no unit, let or final report '{}'{}", name,
                                   suggestion(name, candidates)));
    }
    program.reports.push_back(reports.contains(name) ? reports[name]
                                                     : report_of(program, arrays[name], phase));
  }
}

}  // namespace settle::detail
