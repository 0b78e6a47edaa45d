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

}  // namespace

void report_only(dsl::Program& program, const std::vector<std::string>& names, int phase) {
  std::map<std::string, dsl::ArrayRef> arrays;
  for (int id = 0; id < std::ssize(program.units); ++id)
    arrays[program.units[id].name] = {dsl::ArrayKind::Unit, id};
  for (int id = 0; id < std::ssize(program.lets); ++id)
    arrays[program.lets[id].name] = {dsl::ArrayKind::Let, id};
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
