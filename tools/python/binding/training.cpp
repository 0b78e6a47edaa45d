// A network's methods on whole data sets.
#include <fmt/format.h>

#include "tools/python/binding/convert.h"

namespace settle::python {
namespace {

using namespace nb::literals;
using Path = std::filesystem::path;
using Source = std::variant<Path, ArrayMapping>;
using EpochCallback = nb::typed<nb::callable, nb::object(EpochResult)>;

Split split_of(const Network& network, const ArrayMapping& mapping) {
  const Arrays arrays = to_arrays(mapping);
  return without_gil([&] { return network.make_split(arrays); });
}

// No source stands for the data that the program names.
Dataset dataset_of(const Network& network, const std::optional<Source>& data,
                   const std::optional<Source>& test, const std::vector<int>& classes) {
  const auto is_arrays = [](const auto& source) {
    return source && std::holds_alternative<ArrayMapping>(*source);
  };
  DataOptions options{.classes = classes, .keep_pixels = true};
  if (test && !is_arrays(test)) options.test = std::get<Path>(*test);
  Dataset dataset;
  if (is_arrays(data)) {
    if (options.test || !classes.empty())
      throw UsageError("`classes` and a path for `test` need `data` to be a path too");
    dataset.train = split_of(network, std::get<ArrayMapping>(*data));
  } else {
    const Path path = data ? std::get<Path>(*data) : Path();
    dataset = without_gil([&] { return network.read_data(path, options); });
  }
  if (is_arrays(test)) dataset.test = split_of(network, std::get<ArrayMapping>(*test));
  return dataset;
}

std::pair<Arrays, std::optional<Arrays>> read_data(const Network& network, const std::optional<Path>& path,
                                                   const std::optional<Path>& test,
                                                   const std::vector<int>& classes) {
  const auto real_arrays = [&](Split split) {
    for (auto& [name, values] : split.arrays) values = values.as(network.real_type());
    return split.arrays;
  };
  const Dataset dataset =
      network.read_data(path.value_or(""), {.test = test, .classes = classes, .for_scoring = true});
  return {real_arrays(dataset.train),
          dataset.test ? std::optional(real_arrays(*dataset.test)) : std::nullopt};
}

void warn_of_failures(const Network& network, const Tally& tally) {
  if (tally.failed == 0) return;
  warn(fmt::format("{} of {} samples did not converge: {}", tally.failed, tally.samples,
                   network.describe_failure(tally)));
}

// Python sees a signal only when it is asked to look. The run then stops as the command line's does, after a
// batch and with its checkpoint saved, before the exception goes on.
FitResult fit_until_interrupted(Network& network, const Dataset& dataset, FitOptions options,
                                nb::handle bar) {
  std::atomic<bool> stop = false;
  std::exception_ptr interruption;
  options.stop = &stop;
  options.on_progress = [&](const Progress& progress) {
    const nb::gil_scoped_acquire acquire;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (!bar.is_none()) bar.attr("show")(Progress(progress));
    } catch (const nb::python_error&) {
      interruption = std::current_exception();
      stop = true;
    }
  };
  FitResult result = without_gil([&] { return network.fit(dataset, options); });
  if (interruption) std::rethrow_exception(interruption);
  return result;
}

FitResult fit_with_bar(Network& network, const Dataset& dataset, const FitOptions& options) {
  const nb::object bar = nb::module_::import_("settle._progress").attr("ProgressBar")();
  try {
    FitResult result = fit_until_interrupted(network, dataset, options, bar);
    bar.attr("finish")(result.epochs, result.updates);
    return result;
  } catch (...) {
    bar.attr("close")();
    throw;
  }
}

FitResult fit(Network& network, const std::optional<Source>& data, const std::optional<Source>& test,
              const std::vector<int>& classes, std::optional<int64_t> epochs, std::optional<int64_t> batch,
              std::optional<double> lr, std::optional<int64_t> validation, std::optional<int> shift,
              std::optional<bool> shuffle, const std::optional<SolverOptions>& solver, double max_failed,
              const std::optional<Path>& save, const std::optional<Path>& resume, bool overwrite,
              bool progress, const std::optional<EpochCallback>& on_epoch) {
  FitOptions options{.epochs = epochs,
                     .batch = batch,
                     .lr = lr,
                     .validation = validation,
                     .shift = shift,
                     .shuffle = shuffle,
                     .solver = solver.value_or(SolverOptions{}),
                     .max_failed = max_failed,
                     .resume = resume.value_or(""),
                     .save = save.value_or(""),
                     .overwrite = overwrite};
  if (on_epoch) {
    options.on_epoch = [&](const EpochResult& epoch) {
      const nb::gil_scoped_acquire acquire;
      (*on_epoch)(EpochResult(epoch));
    };
  }
  const Dataset dataset = dataset_of(network, data, test, classes);
  FitResult result = progress ? fit_with_bar(network, dataset, options)
                              : fit_until_interrupted(network, dataset, options, nb::none());
  if (result.unconverged > 0)
    warn(fmt::format("{} training samples did not converge, and added nothing to the gradient",
                     result.unconverged));
  if (result.evaluation) warn_of_failures(network, result.evaluation->tally);
  return result;
}

Evaluation evaluate(Network& network, const ArrayMapping& inputs, const std::string& phase,
                    const std::optional<SolverOptions>& solver, int64_t batch) {
  const Split split = split_of(network, inputs);
  Evaluation evaluation =
      without_gil([&] { return network.evaluate(split, {phase, solver.value_or(SolverOptions{}), batch}); });
  warn_of_failures(network, evaluation.tally);
  return evaluation;
}

Arrays predict(Network& network, const ArrayMapping& inputs, const std::vector<std::string>& names,
               const std::string& phase, const std::optional<SolverOptions>& solver, int64_t batch,
               bool keep_going) {
  const Arrays arrays = to_arrays(inputs);
  return without_gil([&] {
    return network.predict(arrays, {{phase, solver.value_or(SolverOptions{}), batch}, names, keep_going});
  });
}

}  // namespace

void bind_training(nb::class_<Network>& network) {
  const int64_t batch = EvaluateOptions{}.batch;
  network
      .def("read_data", read_data, "path"_a = nb::none(), nb::kw_only(), "test"_a = nb::none(),
           "classes"_a = nb::tuple(), nb::call_guard<nb::gil_scoped_release>(),
           "The training and test inputs in a folder of IDX files, or in a .csv or .npz file.")
      .def("fit", fit, "data"_a = nb::none(), nb::kw_only(), "test"_a = nb::none(), "classes"_a = nb::tuple(),
           "epochs"_a = nb::none(), "batch"_a = nb::none(), "lr"_a = nb::none(), "validation"_a = nb::none(),
           "shift"_a = nb::none(), "shuffle"_a = nb::none(), "solver"_a = nb::none(),
           "max_failed"_a = kDefaultMaxFailed, "save"_a = nb::none(), "resume"_a = nb::none(),
           "overwrite"_a = false, "progress"_a = true, "on_epoch"_a = nb::none(),
           "Train on a path, or on arrays by the names of the inputs, with the options of `settle train`.\n\n"
           "Ctrl-C ends the run after a batch, saves the checkpoint and raises KeyboardInterrupt.")
      .def("evaluate", evaluate, "inputs"_a, nb::kw_only(), "phase"_a = "", "solver"_a = nb::none(),
           "batch"_a = batch, "The mean of each report. Samples that fail are counted, with a warning.")
      .def("predict", predict, "inputs"_a, "names"_a = nb::tuple(), nb::kw_only(), "phase"_a = "",
           "solver"_a = nb::none(), "batch"_a = batch, "keep_going"_a = false,
           "Units, lets or reports for each sample; by default, the scores of each accuracy and the other "
           "reports.");
}

}  // namespace settle::python
