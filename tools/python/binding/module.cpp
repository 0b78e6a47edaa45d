// settle._core: the class Network, and its single calls.
#include <fmt/format.h>

#include "compiler/derive/describe.h"
#include "tools/python/binding/convert.h"

namespace settle::python {
namespace {

using namespace nb::literals;
using Path = std::filesystem::path;
using Names = std::vector<std::string>;
using Solver = std::optional<SolverOptions>;
using Constants = std::optional<nb::typed<nb::mapping, nb::str, nb::object>>;
using ReleasesGil = nb::call_guard<nb::gil_scoped_release>;

Precision find_precision(const std::string& name) {
  const std::map<std::string, Precision> known = {
      {"f32", Precision::F32}, {"f64", Precision::F64}, {"bf16", Precision::BF16}};
  if (!known.contains(name))
    throw UsageError(fmt::format("the precision must be f32, f64 or bf16, not '{}'", name));
  return known.at(name);
}

Options options_of(const Constants& constants, const std::string& precision, std::optional<uint64_t> seed,
                   int threads, bool cache) {
  Options options{
      .precision = find_precision(precision), .seed = seed, .threads = threads, .cache = cache, .warn = warn};
  for (const auto [name, value] : constants ? to_dict(*constants) : nb::dict())
    options.constants[nb::str(name).c_str()] = nb::str(value).c_str();
  return options;
}

// In the order of the declarations.
template <class Declaration>
nb::typed<nb::dict, nb::str, nb::typed<nb::tuple, int, nb::ellipsis>> declared(
    const std::vector<Declaration>& declarations) {
  nb::dict shapes;
  for (const Declaration& one : declarations) shapes[one.name.c_str()] = nb::tuple(nb::cast(one.shape));
  return shapes;
}

const dsl::Program& program_of(const Network& network) { return *network.model().program; }

void bind_solver(nb::module_& module) {
  nb::class_<SolverOptions>(module, "Solver", "Replaces parts of every phase's `solve` line.")
      .def(nb::init<std::optional<std::string>, std::optional<double>, std::optional<double>,
                    std::optional<int64_t>, std::optional<int64_t>>(),
           "method"_a = nb::none(), nb::kw_only(), "rate"_a = nb::none(), "tol"_a = nb::none(),
           "max_steps"_a = nb::none(), "steps"_a = nb::none())
      .def_ro("method", &SolverOptions::method)
      .def_ro("rate", &SolverOptions::rate)
      .def_ro("tol", &SolverOptions::tol)
      .def_ro("max_steps", &SolverOptions::max_steps)
      .def_ro("steps", &SolverOptions::steps);
}

void bind_making(nb::class_<Network>& network) {
  const auto define = [&](const char* name, const char* first, const char* description, auto make) {
    network.def_static(name, make, nb::arg(first), nb::kw_only(), "constants"_a = nb::none(),
                       "precision"_a = "f32", "seed"_a = nb::none(), "threads"_a = 0, "cache"_a = true,
                       description);
  };
  define("from_file", "path", "Compile a .ign file. `constants` replace its `const` values.",
         [](const Path& path, const Constants& constants, const std::string& precision,
            std::optional<uint64_t> seed, int threads, bool cache) {
           const Options options = options_of(constants, precision, seed, threads, cache);
           return without_gil([&] { return Network::from_file(path, options); });
         });
  define("from_text", "text", "Compile a program in a string. `constants` replace its `const` values.",
         [](const std::string& text, const Constants& constants, const std::string& precision,
            std::optional<uint64_t> seed, int threads, bool cache) {
           const Options options = options_of(constants, precision, seed, threads, cache);
           return without_gil([&] { return Network::from_text(text, options); });
         });
}

nb::str markdown(const Network& network) {
  nb::list phases;
  for (const derive::PhaseDescription& phase : without_gil([&] { return network.explain(); })) {
    nb::list sections;
    for (const derive::Section& section : phase.sections) {
      nb::list equations;
      for (const derive::Equation& one : section.equations)
        equations.append(nb::make_tuple(one.left, one.relation, one.right));
      sections.append(nb::make_tuple(section.title, section.notes, equations));
    }
    phases.append(nb::make_tuple(phase.name, sections));
  }
  return nb::str(nb::module_::import_("settle._display").attr("markdown")(phases));
}

void bind_declarations(nb::class_<Network>& network) {
  const auto trainable = [](const Network& self) {
    Names names;
    for (const dsl::Param& param : program_of(self).params) {
      if (!param.frozen) names.push_back(param.name);
    }
    return names;
  };
  network
      .def_prop_ro(
          "inputs", [](const Network& self) { return declared(program_of(self).inputs); },
          "The shape of one sample of each input.")
      .def_prop_ro(
          "units", [](const Network& self) { return declared(program_of(self).units); },
          "The shape of each unit array.")
      .def_prop_ro(
          "tables", [](const Network& self) { return declared(program_of(self).tables); },
          "The shape of each index table.")
      .def_prop_ro("trainable", trainable, "The parameters that are not `frozen`.")
      .def_prop_ro("phases", [](const Network& self) { return self.names().phases; })
      .def_prop_ro(
          "dtype",
          [](const Network& self) { return self.real_type() == RealType::F32 ? "float32" : "float64"; },
          "The type of the arrays that it gives, and of those that it takes without a copy.")
      .def("equations", &Network::equations, nb::kw_only(), "latex"_a = false, "phase"_a = "", ReleasesGil(),
           "What `settle derive` prints.")
      .def("_repr_markdown_", markdown)
      .def("__repr__", [](const Network& self) {
        return fmt::format("<settle.Network of {}>", program_of(self).sources[0].name);
      });
}

void bind_parameters(nb::class_<Network>& network) {
  network
      .def_prop_ro(
          "parameters",
          [](nb::handle self) { return nb::module_::import_("settle._arrays").attr("Parameters")(self); },
          nb::for_getter(nb::sig("def parameters(self, /) -> settle._arrays.Parameters")),
          "The parameters and index tables by name, as arrays that share the network's memory.")
      .def("_parameters", &Network::parameters, ReleasesGil())
      .def(
          "assign",
          [](Network& self, const ArrayMapping& values) {
            const Arrays arrays = to_arrays(values);
            without_gil([&] { self.assign(arrays); });
          },
          "values"_a, "Copy values into parameters or index tables, after checking them.")
      .def(
          "constrained",
          [](const Network& self, const ArrayMapping& parameters) {
            const Arrays arrays = to_arrays(parameters);
            return without_gil([&] { return self.constrained(arrays); });
          },
          "parameters"_a, "Copies that are `symmetric`, `hollow`, `nonnegative` and `spectral` as declared.")
      .def("load", &Network::load, "path"_a, ReleasesGil(),
           "Assign the parameters in a checkpoint, or in a .npz or .json file, and return its other arrays.")
      .def("save", &Network::save, "path"_a, nb::kw_only(), "overwrite"_a = false, ReleasesGil(),
           "Write the parameters as a safetensors checkpoint.");
}

Arrays apply(Network& network, const ArrayMapping& arguments, const std::string& phase) {
  const Arrays arrays = to_arrays(arguments);
  return without_gil([&] { return network.apply(arrays, {.phase = phase}); });
}

Result relax(Network& network, const ArrayMapping& arguments, const std::string& phase, const Solver& solver,
             bool gradients, bool input_gradients, int trace_steps, bool keep_going, uint64_t draw) {
  const Arrays arrays = to_arrays(arguments);
  const CallOptions options{.phase = phase,
                            .solver = solver.value_or(SolverOptions{}),
                            .parameter_gradients = gradients,
                            .input_gradients = input_gradients,
                            .trace_steps = trace_steps,
                            .keep_going = keep_going,
                            .draw = draw};
  return without_gil([&] { return network.relax(arrays, options); });
}

Result gradient(Network& network, const ArrayMapping& arguments, const Solver& solver, bool input_gradients,
                bool keep_going, uint64_t draw) {
  const Arrays arrays = to_arrays(arguments);
  const CallOptions options{.solver = solver.value_or(SolverOptions{}),
                            .input_gradients = input_gradients,
                            .keep_going = keep_going,
                            .draw = draw};
  return without_gil([&] { return network.gradient(arrays, options); });
}

CheckResult check(Network& network, const ArrayMapping& arguments, const std::string& phase,
                  const Solver& solver, int64_t samples, int64_t entries) {
  const Arrays arrays = to_arrays(arguments);
  return without_gil(
      [&] { return network.check(arrays, {phase, solver.value_or(SolverOptions{}), samples, entries}); });
}

void bind_calls(nb::class_<Network>& network) {
  const CheckOptions checking;
  network
      .def("apply", apply, "arguments"_a = nb::dict(), nb::kw_only(), "phase"_a = "",
           "F at the starting values, before any clamp.")
      .def("relax", relax, "arguments"_a = nb::dict(), nb::kw_only(), "phase"_a = "", "solver"_a = nb::none(),
           "gradients"_a = false, "input_gradients"_a = false, "trace_steps"_a = 0, "keep_going"_a = false,
           "draw"_a = 0,
           "Relax a phase, the first by default, from inputs and starting values.\n\n"
           "A sample that fails raises ConvergenceError, unless `keep_going` is set. `draw`, with the seed,\n"
           "decides what is sampled.")
      .def("gradient", gradient, "arguments"_a = nb::dict(), nb::kw_only(), "solver"_a = nb::none(),
           "input_gradients"_a = false, "keep_going"_a = false, "draw"_a = 0,
           "The objective of the `learn` line and its gradient, which is not negated to maximise.")
      .def("check", check, "arguments"_a = nb::dict(), nb::kw_only(), "phase"_a = "", "solver"_a = nb::none(),
           "samples"_a = checking.samples, "entries"_a = checking.entries,
           "Verify the equations, the kernels and the gradients, as `settle check` does.");
}

Arrays forward(Network& network, const ArrayMapping& arrays, const Names& outputs, const std::string& phase,
               const Solver& solver, uint64_t draw) {
  const Arrays given = to_arrays(arrays);
  return without_gil(
      [&] { return network.forward(given, outputs, {phase, solver.value_or(SolverOptions{}), draw}); });
}

Arrays backward(Network& network, const ArrayMapping& arrays, const ArrayMapping& cotangents, const Names& by,
                const std::string& phase, const Solver& solver, uint64_t draw) {
  const Arrays given = to_arrays(arrays);
  const Arrays weights = to_arrays(cotangents);
  return without_gil(
      [&] { return network.backward(given, weights, by, {phase, solver.value_or(SolverOptions{}), draw}); });
}

std::map<std::string, Shape> output_shapes(const Network& network, const std::map<std::string, Shape>& shapes,
                                           const Names& outputs, const std::string& phase,
                                           const Solver& solver) {
  return network.output_shapes(shapes, outputs, {phase, solver.value_or(SolverOptions{})});
}

void bind_layer(nb::class_<Network>& network) {
  network
      .def("forward", forward, "arrays"_a, "outputs"_a, nb::kw_only(), "phase"_a = "",
           "solver"_a = nb::none(), "draw"_a = 0,
           "Units, lets, reports or 'objective', as a function of inputs, starting values and parameters.")
      .def("backward", backward, "arrays"_a, "cotangents"_a, "by"_a, nb::kw_only(), "phase"_a = "",
           "solver"_a = nb::none(), "draw"_a = 0,
           "The vector-Jacobian product of `forward`, for the arrays that `by` names.")
      .def("output_shapes", output_shapes, "shapes"_a, "outputs"_a, nb::kw_only(), "phase"_a = "",
           "solver"_a = nb::none(), ReleasesGil(),
           "The shapes that `forward` gives for arrays of these shapes.");
}

}  // namespace
}  // namespace settle::python

NB_MODULE(_core, module) {
  using namespace settle::python;
  module.attr("VERSION") = SETTLE_VERSION;
  translate_errors();
  bind_solver(module);
  bind_results(module);
  bind_check_results(module);
  nb::class_<settle::Network> network(module, "Network",
                                      "A program and its parameters. Kernels are compiled as calls need "
                                      "them, and calls from several threads\n"
                                      "take turns.");
  bind_making(network);
  bind_declarations(network);
  bind_parameters(network);
  bind_calls(network);
  bind_training(network);
  bind_layer(network);
}
