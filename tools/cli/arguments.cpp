#include "tools/cli/arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>

#include "tools/cli/commands.h"
#include "tools/cli/report.h"

namespace settle::cli {
namespace {

using CLI::App;

// CLI11's own conversion reads 010 as eight and lets -1 wrap round.
template <class Number>
Number to_number(const std::string& option, const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && *end == '\0') return number;
  throw CLI::ValidationError(
      option,
      fmt::format("'{}' is not a {}", text, std::is_integral_v<Number> ? "whole number in range" : "number"));
}

template <class Number, class Target>
CLI::Option* add_number(App& app, const std::string& name, Target& target, const std::string& help) {
  const auto store = [name, &target](const std::string& text) { target = to_number<Number>(name, text); };
  return app.add_option_function<std::string>(name, store, help)
      ->type_name(std::is_integral_v<Number> ? "N" : "X");
}

template <class Target>
CLI::Option* add_text(App& app, const std::string& name, Target& target, const std::string& type,
                      const std::string& help) {
  // As from a shell variable that is not set. It would pass for no option at all.
  const auto store = [name, &target](const std::string& text) {
    if (text.empty()) throw CLI::ValidationError(name, "the value is empty");
    target = text;
  };
  return app.add_option_function<std::string>(name, store, help)->type_name(type);
}

template <class Value, class Target>
CLI::Option* add_choice(App& app, const std::string& name, Target& target,
                        const std::map<std::string, Value>& choices, const std::string& help) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  const auto store = [&target, choices](const std::string& text) { target = choices.at(text); };
  return app.add_option_function<std::string>(name, store, help)->type_name("")->check(CLI::IsMember(names));
}

// It may be given many times, with one value each time.
CLI::Option* add_repeated(App& app, const std::string& name, const std::string& type, const std::string& help,
                          const std::function<void(const std::string&)>& store) {
  const auto store_all = [store](const std::vector<std::string>& values) {
    std::ranges::for_each(values, store);
  };
  return app.add_option_function<std::vector<std::string>>(name, store_all, help)
      ->type_name(type)
      ->allow_extra_args(false);
}

App& add_command(App& app, Arguments& a, const std::string& name, Command command, const std::string& help) {
  App& sub = *app.add_subcommand(name, help);
  sub.callback([&a, command] { a.command = command; });
  add_text(sub, "FILE", a.file, "", "The program")->required();
  sub.option_defaults()->group("Shared options");
  add_repeated(sub, "-D", "NAME=VALUE", "Overrides a const", [&a](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos)
      throw CLI::ValidationError("-D", fmt::format("'{}' is not NAME=VALUE", text));
    a.network.constants[text.substr(0, equals)] = text.substr(equals + 1);
  });
  add_text(sub, "--phase", a.phase, "NAME", "A phase of the program");
  add_repeated(sub, "--load", "FILE", "Arrays by name, from .json, .npz, .npy or .safetensors",
               [&a](const std::string& path) { a.loads.emplace_back(path); });
  add_choice<Precision>(sub, "--precision", a.network.precision,
                        {{"f32", Precision::F32}, {"f64", Precision::F64}, {"bf16", Precision::BF16}},
                        "f32 by default; bf16 is for matrix products alone");
  add_number<uint64_t>(sub, "--seed", a.network.seed, "For weights, shuffling and sampling; 0 by default");
  add_number<int>(sub, "--threads", a.network.threads, "One for each core by default");
  sub.add_flag("--json", a.json, "Prints only JSON lines; the last is the result");
  sub.option_defaults()->group("Options");
  return sub;
}

void add_kernel_options(App& sub, Arguments& a) {
  sub.option_defaults()->group("Solver options, which replace those of every phase");
  add_text(sub, "--solver", a.solver.method, "NAME", "damped, sweep, anderson, newton or default");
  add_number<double>(sub, "--rate", a.solver.rate, "The share of F(x) - x that a step takes");
  add_number<double>(sub, "--tol", a.solver.tol, "Runs to this relative residual");
  add_number<int64_t>(sub, "--max-steps", a.solver.max_steps,
                      "Runs to a tolerance, in at most this many steps");
  add_number<int64_t>(sub, "--steps", a.solver.steps, "Takes exactly this many steps");
  sub.option_defaults()->group("Compiler options");
  add_repeated(sub, "--disable", "PASS", "Switches an optimisation off", [&a](const std::string& pass) {
    a.network.disabled_passes.insert(pass);
  })->delimiter(',');
  sub.add_flag("--rewrites", a.rewrites, "Lists the rewrites that fired, and the work that each saved");
  add_text(sub, "--cpu", a.network.cpu, "NAME", "LLVM's name for the CPU; this machine's by default");
  add_text(sub, "--target", a.network.target, "TRIPLE", "Such as aarch64-linux-gnu");
  sub.add_flag_callback(
      "--no-cache", [&a] { a.network.cache = false; }, "Neither reads nor writes compiled kernels");
  sub.option_defaults()->group("Options");
}

void add_data_options(App& sub, Arguments& a) {
  add_text(sub, "--data", a.data, "PATH", "A folder of IDX files, a .csv or .npz file, or 'stripes'");
  add_text(sub, "--test", a.data_options.test, "FILE", "The test samples");
  add_repeated(
      sub, "--classes", "A,B,...", "Keeps the samples with these labels",
      [&a](const std::string& text) { a.data_options.classes.push_back(to_number<int>("--classes", text)); })
      ->delimiter(',');
}

void add_batch(App& sub, Arguments& a) { add_number<int64_t>(sub, "--batch", a.batch, "Samples in a batch"); }

void add_max_failed(App& sub, Arguments& a) {
  add_number<double>(sub, "--max-failed", a.max_failed,
                     "The share of samples that may fail to converge; 0.5 by default")
      ->each([](const std::string& text) {
        const auto share = to_number<double>("--max-failed", text);
        if (std::isnan(share) || share < 0 || share > 1)
          throw CLI::ValidationError(fmt::format("it must be from 0 to 1, not {}", text));
      });
}

void add_report(App& sub, Arguments& a) {
  add_text(sub, "--report", a.report, "FILE", "Writes one HTML page of graphs, equations, plots and code")
      ->each([](const std::string& path) { require_report_path(path); });
}

void add_derive(App& app, Arguments& a) {
  App& sub =
      add_command(app, a, "derive", derive_command, "Prints T, D, each degree, each F and each gradient");
  add_choice<bool>(sub, "--format", a.latex, {{"text", false}, {"latex", true}}, "text by default");
  add_report(sub, a);
}

void add_check(App& app, Arguments& a) {
  App& sub = add_command(app, a, "check", check_command,
                         "Verifies the equations, the compiled kernels and each gradient");
  add_data_options(sub, a);
  add_number<int64_t>(sub, "--samples", a.check.samples, "How many samples to take or to draw; 4 by default");
  add_number<int64_t>(sub, "--entries", a.check.entries,
                      "A parameter of more entries than this is only sampled; 32 by default");
  add_report(sub, a);
  add_kernel_options(sub, a);
}

void add_run(App& app, Arguments& a) {
  App& sub = add_command(app, a, "run", run_command, "Relaxes a phase, by default the first");
  sub.add_flag("--apply", a.apply, "Prints F at the loaded values, before any clamp");
  add_data_options(sub, a);
  add_number<int64_t>(sub, "--samples", a.samples, "How many test samples of --data to relax; 1 by default")
      ->needs("--data");
  add_report(sub, a);
  add_kernel_options(sub, a);
}

void add_train(App& app, Arguments& a) {
  App& sub = add_command(app, a, "train", train_command, "Trains, and reports on the test samples");
  FitOptions& fit = a.fit;
  add_data_options(sub, a);
  add_number<int64_t>(sub, "--epochs", fit.epochs, "Passes over the data");
  add_batch(sub, a);
  add_number<double>(sub, "--lr", fit.lr, "The learning rate, before its schedule");
  add_number<int64_t>(sub, "--validation", fit.validation, "Holds out this many training samples");
  add_number<int>(sub, "--shift", fit.shift, "Moves each image at random by up to this many pixels");
  sub.add_flag_callback("--no-shuffle", [&fit] { fit.shuffle = false; }, "Takes the samples in order");
  add_max_failed(sub, a);
  add_text(sub, "--save", fit.save, "FILE", "Writes a checkpoint after each epoch, and on Ctrl-C");
  const auto resume = [&a](const std::string& path) {
    a.fit.resume = path;
    a.resume_if_saved = path.empty();
  };
  sub.add_option_function<std::string>("--resume", resume,
                                       "Goes on from FILE; alone, from --save's file if it exists")
      ->type_name("[FILE]")
      ->expected(0, 1);
  sub.add_flag("--overwrite", fit.overwrite, "Lets --save replace another run's checkpoint");
  add_text(sub, "--metrics", a.metrics, "FILE", "Writes a row of CSV for each epoch");
  add_report(sub, a);
  add_kernel_options(sub, a);
}

void add_eval(App& app, Arguments& a) {
  App& sub = add_command(app, a, "eval", eval_command, "Reports on a trained network");
  add_data_options(sub, a);
  add_batch(sub, a);
  add_max_failed(sub, a);
  add_kernel_options(sub, a);
}

void add_compile(App& app, Arguments& a) {
  App& sub = add_command(app, a, "compile", compile_command,
                         "Writes native code with a C header, or prints a stage");
  add_choice<Stage>(sub, "--emit", a.stage,
                    {{"ir", Stage::Graph},
                     {"loops", Stage::Loops},
                     {"llvm", Stage::Llvm},
                     {"asm", Stage::Assembly},
                     {"c", Stage::C}},
                    "The stage to print");
  add_text(sub, "-o,--output", a.output, "FILE", "A .so, .a or .o file; or where --emit writes");
  add_text(sub, "--name", a.name, "NAME", "Starts every C name; that of the file by default");
  add_choice<Task>(sub, "--kernel", a.task,
                   {{"apply", Task::Apply},
                    {"relax", Task::Relax},
                    {"eval", Task::Evaluate},
                    {"gradient", Task::Gradient},
                    {"update", Task::Update},
                    {"train", Task::Train}},
                   "Only this kernel");
  add_repeated(sub, "--start", "UNIT,...", "The kernels take these units' starting values",
               [&a](const std::string& unit) { a.starts.push_back(unit); })
      ->delimiter(',');
  add_batch(sub, a);
  add_data_options(sub, a);
  add_kernel_options(sub, a);
}

void add_bench(App& app, Arguments& a) {
  App& sub =
      add_command(app, a, "bench", bench_command, "Times a training step, or the relaxation of --phase");
  sub.add_flag_callback("--eval", [&a] { a.task = Task::Evaluate; }, "Times evaluation");
  add_batch(sub, a);
  add_data_options(sub, a);
  add_kernel_options(sub, a);
}

// CLI11 would say only that something was not expected.
void refuse_extras(const App& app) {
  const std::vector<std::string> extras = app.remaining(true);
  const std::vector<App*> chosen = app.get_subcommands();
  if (extras.empty() && !chosen.empty()) return;
  if (extras.empty()) throw UsageError("there is no command\n\n" + app.help());
  std::vector<std::string> names;
  if (chosen.empty()) {
    for (const App* command : app.get_subcommands({})) names.push_back(command->get_name());
  } else {
    for (const CLI::Option* option : std::as_const(*chosen[0]).get_options())
      names.push_back(option->get_name());
  }
  const std::string command = chosen.empty() ? "settle" : "settle " + chosen[0]->get_name();
  const std::string hint = dsl::did_you_mean(extras[0].substr(0, extras[0].find('=')), names);
  throw UsageError(fmt::format("{} does not take '{}'\n  hint: {}", command, extras[0],
                               hint.empty() ? fmt::format("see {} --help", command) : hint));
}

}  // namespace

std::optional<Arguments> parse_arguments(int argc, char** argv) {
  Arguments arguments;
  App app("A compiler for networks that settle to a fixed point.", "settle");
  app.set_version_flag("--version", "settle " SETTLE_VERSION);
  app.require_subcommand(0, 1);
  app.allow_extras();
  for (const auto add : {add_derive, add_check, add_run, add_train, add_eval, add_compile, add_bench})
    add(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  refuse_extras(app);
  return arguments;
}

}  // namespace settle::cli
