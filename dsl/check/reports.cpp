#include <fmt/format.h>

#include <algorithm>

#include "dsl/check/statements.h"

namespace settle::dsl {
namespace {

using syntax::Node;

// A report stands beside these in the results of training.
constexpr std::string_view kTakenNames[] = {"seconds", "unconverged"};

void check_accuracy(Checker& checker, const syntax::Report& written, Report& report) {
  const Node& call = written.value;
  const auto is_name = [](const Node& node) { return node.kind == Node::Kind::Name; };
  if (call.items.size() != 2 || !std::ranges::all_of(call.items, is_name) || !written.target.items.empty()) {
    return checker.faults.add(call.span, "accuracy is one number, made from two whole arrays",
                              "write accuracy(scores, label)");
  }
  const std::optional<ArrayRef> scores = checker.names.array(call.items[0].name);
  const std::optional<ArrayRef> label = checker.names.array(call.items[1].name);
  if (!scores || !label) return;
  const Declaration& first = checker.program.declaration(*scores);
  const Declaration& second = checker.program.declaration(*label);
  if (first.shape.size() != 1 || first.shape != second.shape) {
    checker.faults.add(call.span,
                       fmt::format("accuracy needs two vectors of one length, but these are {} and {}",
                                   with_shape(first), with_shape(second)));
  }
  report.kind = Report::Kind::Accuracy;
  report.scores = *scores;
  report.label = *label;
}

void check_value(Checker& checker, const syntax::Report& written, Report& report) {
  const std::optional<Indexed> indexed = checker.expressions.indexed(written.target.items, {&written.value});
  if (!indexed || !check_size(checker, {report.name, indexed->shape, written.target.name.span})) return;
  report.shape = indexed->shape;
  report.indices = indexed->indices;
  report.value = indexed->values[0];
}

void check_name(Checker& checker, const Report& report) {
  const std::vector<Report>& earlier = checker.program.reports;
  if (const auto first = std::ranges::find(earlier, report.name, &Report::name); first != earlier.end()) {
    checker.faults.add(report.span, fmt::format("the report '{}' is given twice", report.name),
                       fmt::format("the first is at {}; name this one, as in report other = ...",
                                   location(checker.program.sources, first->span)));
  } else if (std::ranges::count(kTakenNames, report.name) > 0) {
    checker.faults.add(report.span, fmt::format("a report cannot be named '{}'", report.name),
                       "every run reports that already");
  }
}

int phase_of(Checker& checker, const syntax::Report& written) {
  if (written.phase) return find_phase(checker, *written.phase).value_or(0);
  if (checker.program.phases.size() > 1) {
    checker.faults.add(written.span, "this report does not say which phase it measures",
                       fmt::format("add 'in {}', or the name of another", checker.program.phases[0].name));
  }
  return 0;
}

}  // namespace

void check_reports(Checker& checker) {
  for (const syntax::Report& written : checker.tree.reports) {
    Report report{.name = written.target.name.text,
                  .phase = phase_of(checker, written),
                  .each_step = written.each_step,
                  .span = written.span};
    check_name(checker, report);
    const Node& value = written.value;
    if (value.kind == Node::Kind::Call && value.name.text == "accuracy" &&
        (value.name.span == written.target.name.span || !checker.names.find(value.name))) {
      check_accuracy(checker, written, report);
    } else {
      check_value(checker, written, report);
    }
    checker.program.reports.push_back(std::move(report));
  }
}

}  // namespace settle::dsl
