// What calls give back, as read-only classes.
#include "tools/python/binding/convert.h"

namespace settle::python {
namespace {

// A class whose repr lists its fields.
template <class Record>
nb::class_<Record> record(nb::module_& module, const char* name, const char* description) {
  return nb::class_<Record>(module, name, description).def("__repr__", [](nb::handle self) {
    return nb::str(nb::module_::import_("settle._display").attr("fields")(self));
  });
}

std::variant<std::string, std::vector<std::string>> status_names(const Result& result) {
  std::vector<std::string> names;
  for (const double status : result.status.values())
    names.emplace_back(settle_status_name(static_cast<int>(status)));
  if (!result.batched) return names[0];
  return names;
}

std::map<std::string, std::variant<double, Tensor>> mean_reports(const Evaluation& evaluation) {
  std::map<std::string, std::variant<double, Tensor>> reports;
  for (const auto& [name, values] : evaluation.reports) {
    if (values.shape().empty()) {
      reports[name] = values.get(0);
    } else {
      reports[name] = values;
    }
  }
  return reports;
}

template <class Check>
const char* finding_of(const Check& check) {
  return name_of(check.finding);
}

}  // namespace

void bind_results(nb::module_& module) {
  using train::PhaseTally;
  record<PhaseTally>(module, "PhaseTally", "How the samples ended in one phase.")
      .def_ro("samples", &PhaseTally::samples, "0 if the phase was not run.")
      .def_ro("failed", &PhaseTally::failed)
      .def_ro("steps", &PhaseTally::steps, "Of all the samples together.")
      .def_prop_ro("mean_residual", &PhaseTally::mean_residual)
      .def_ro("worst_residual", &PhaseTally::worst_residual);
  record<Tally>(module, "Tally", "How many samples were relaxed, and how many of them did not converge.")
      .def_ro("samples", &Tally::samples)
      .def_ro("failed", &Tally::failed)
      .def_prop_ro("mean_steps", &Tally::mean_steps)
      .def_ro("phases", &Tally::phases, "In the order of Network.phases.");
  record<Result>(module, "Result", "A relaxation. Its arrays have a batch axis if any argument had one.")
      .def_prop_ro("status", status_names,
                   "'converged', 'stepped', 'step_limit', 'diverged' or 'not_finite'.")
      .def_ro("steps", &Result::steps)
      .def_ro("residual", &Result::residual)
      .def_ro("objective", &Result::objective)
      .def_ro("units", &Result::units)
      .def_ro("reports", &Result::reports)
      .def_ro("gradients", &Result::gradients, "By each parameter: the mean over the batch.")
      .def_ro("input_gradients", &Result::input_gradients, "By each input, for each sample.")
      .def_ro("traces", &Result::traces, "The units after each of the first `trace_steps` steps.")
      .def_ro("residuals", &Result::residuals, "Their residuals at those steps.")
      .def_ro("tally", &Result::tally);
  record<Evaluation>(module, "Evaluation", "The program's reports on many samples.")
      .def_prop_ro("reports", mean_reports, "The mean of each; a float for a scalar.")
      .def_ro("tally", &Evaluation::tally);
  record<Progress>(module, "Progress", "How far training has come.")
      .def_ro("epoch", &Progress::epoch, "From 1.")
      .def_ro("epochs", &Progress::epochs)
      .def_ro("update", &Progress::update)
      .def_ro("updates", &Progress::updates)
      .def_ro("unconverged", &Progress::unconverged)
      .def_ro("mean_steps", &Progress::mean_steps)
      .def_ro("reports", &Progress::reports, "On this epoch's training samples, where they come at no cost.");
  record<EpochResult>(module, "EpochResult", "One epoch of training.")
      .def_ro("epoch", &EpochResult::epoch, "From 1.")
      .def_ro("epochs", &EpochResult::epochs)
      .def_ro("seconds", &EpochResult::seconds)
      .def_ro("training", &EpochResult::training)
      .def_ro("split", &EpochResult::split, "What was evaluated: 'validation', else 'test', else 'train'.")
      .def_ro("evaluation", &EpochResult::evaluation, "None if the program has no reports.");
  record<FitResult>(module, "FitResult", "A run of training.")
      .def_ro("seconds", &FitResult::seconds)
      .def_ro("compile_seconds", &FitResult::compile_seconds, "Part of `seconds`.")
      .def_ro("epochs", &FitResult::epochs)
      .def_ro("updates", &FitResult::updates)
      .def_ro("unconverged", &FitResult::unconverged, "Training samples, in the whole run.")
      .def_ro("training", &FitResult::training, "Of the last epoch.")
      .def_ro("split", &FitResult::split, "What was evaluated: 'test', else 'validation', else 'train'.")
      .def_ro("evaluation", &FitResult::evaluation)
      .def_ro("validation", &FitResult::validation)
      .def_ro("probe", &FitResult::probe, "The residuals of phases that learn from fixed steps.");
}

void bind_check_results(nb::module_& module) {
  record<KernelCheck>(module, "KernelCheck", "A compiled kernel, against the interpreter.")
      .def_ro("name", &KernelCheck::name)
      .def_prop_ro("finding", finding_of<KernelCheck>, "'passed', 'undecided' or 'failed'.")
      .def_ro("output", &KernelCheck::output)
      .def_ro("error", &KernelCheck::error);
  record<EquationCheck>(module, "EquationCheck", "The intrinsic gradient equation, at random points.")
      .def_prop_ro("finding", finding_of<EquationCheck>)
      .def_ro("unit", &EquationCheck::unit)
      .def_ro("error", &EquationCheck::error);
  record<FixedPointCheck>(module, "FixedPointCheck", "The search for a fixed point.")
      .def_prop_ro("finding", finding_of<FixedPointCheck>)
      .def_ro("samples", &FixedPointCheck::samples)
      .def_ro("steps", &FixedPointCheck::steps)
      .def_ro("residual", &FixedPointCheck::residual);
  record<GradientCheck>(module, "GradientCheck", "One parameter's gradient, against finite differences.")
      .def_ro("parameter", &GradientCheck::parameter)
      .def_prop_ro("finding", finding_of<GradientCheck>)
      .def_ro("error", &GradientCheck::error)
      .def_ro("is_zero", &GradientCheck::is_zero);
  record<PhaseCheck>(module, "PhaseCheck", "The checks of one phase.")
      .def_ro("name", &PhaseCheck::name)
      .def_prop_ro("kind", [](const PhaseCheck& check) { return name_of(check.kind); })
      .def_ro("equation", &PhaseCheck::equation)
      .def_ro("fixed_point", &PhaseCheck::fixed_point)
      .def_ro("spectral_radius", &PhaseCheck::spectral_radius)
      .def_ro("budget_distance", &PhaseCheck::budget_distance)
      .def_ro("gradients", &PhaseCheck::gradients);
  record<CheckResult>(module, "CheckResult", "What `settle check` finds. It is true if the check passed.")
      .def("__bool__", &CheckResult::passed)
      .def_prop_ro("passed", &CheckResult::passed)
      .def_ro("failures", &CheckResult::failures)
      .def_ro("warnings", &CheckResult::warnings)
      .def_ro("drawn", &CheckResult::drawn, "Arrays that had no values, and were drawn at random.")
      .def_ro("kernels", &CheckResult::kernels)
      .def_ro("phases", &CheckResult::phases)
      .def_ro("budget_distance", &CheckResult::budget_distance)
      .def_ro("no_gradient", &CheckResult::no_gradient);
}

}  // namespace settle::python
