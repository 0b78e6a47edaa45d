// The C++ interface to Settle: a program, its parameters, and kernels that are compiled as they are needed.
#pragma once

#include <memory>

#include "tools/api/check.h"
#include "tools/api/options.h"

namespace settle {
namespace derive {
struct Model;
struct PhaseDescription;
}  // namespace derive
namespace detail {
struct Engine;
}

// Calls from several threads take turns. See results.h for what they throw.
class Network {
 public:
  static Network from_file(const std::filesystem::path& path, Options options = {});
  // `name` stands for the text in messages.
  static Network from_text(std::string text, Options options = {}, const std::string& name = "<text>");
  Network(Network&&) noexcept;
  Network& operator=(Network&&) noexcept;
  ~Network();

  const derive::Model& model() const;
  const Options& options() const;
  RealType real_type() const;
  const train::Names& names() const;
  std::vector<data::InputSpec> inputs() const;
  // The kernels made so far, from the disk's cache or not.
  int compile_count() const;

  // The network's own arrays: it sees what is written to them, and they see its training. Index tables and
  // frozen parameters that have no distribution appear once they are assigned.
  Arrays parameters();
  // Copies values into parameters or index tables, after checking them against their declarations.
  void assign(const Arrays& arrays);
  // The parameters that have not been assigned, loaded or trained.
  std::set<std::string> untrained() const;
  // Assigns those in a .json, .npz, .npy or .safetensors file, and returns its inputs and starting values.
  Arrays load(const std::filesystem::path& path);
  // The parameters, as a checkpoint that can be loaded but not resumed.
  void save(const std::filesystem::path& path, bool overwrite = false);

  // `arguments` are inputs, and starting values under the names of units. One without a batch axis is one
  // sample, or is given to every sample if another has one.
  //
  // F at the starting values, before any clamp.
  Arrays apply(const Arrays& arguments, const CallOptions& options = {});
  Result relax(const Arrays& arguments, const CallOptions& options = {});
  // Of the weighted phases of `learn`, and not negated to maximise. The steps are those of all the phases.
  Result gradient(const Arrays& arguments, const CallOptions& options = {});

  // A phase as a differentiable function, for use inside a larger model. `arrays` are arguments as above, and
  // parameters that stand in for the network's own in this call; those are made `symmetric` and `hollow` as
  // they are read. `outputs` name units, lets, the phase's reports, or "objective".
  Arrays forward(const Arrays& arrays, const std::vector<std::string>& outputs,
                 const LayerOptions& options = {});
  // The gradient, by each array in `by`, of the sum of the outputs times their cotangents. It relaxes again.
  // Throws ConvergenceError if a solve fails in either direction, or if a gradient is not finite.
  Arrays backward(const Arrays& arrays, const Arrays& cotangents, const std::vector<std::string>& by,
                  const LayerOptions& options = {});
  // The shapes that `forward` gives for arrays of these shapes. It compiles nothing.
  std::map<std::string, Shape> output_shapes(const std::map<std::string, Shape>& arrays,
                                             const std::vector<std::string>& outputs,
                                             const LayerOptions& options = {}) const;
  // Copies of these parameters that are `symmetric`, `hollow`, `nonnegative` and `spectral` as declared.
  Arrays constrained(const Arrays& parameters) const;

  // An empty path stands for the data that the program names.
  Dataset read_data(const std::filesystem::path& path, const DataOptions& options = {}) const;
  // Checks and converts arrays that have a batch axis.
  Split make_split(const Arrays& inputs) const;

  FitResult fit(const Dataset& data, const FitOptions& options = {});
  // The mean of each report. Failed samples are counted, not thrown.
  Evaluation evaluate(const Split& split, const EvaluateOptions& options = {});
  // Values for each sample. It needs only the inputs that they depend on.
  Arrays predict(const Arrays& inputs, const PredictOptions& options = {});

  // Verifies the equations, the kernels and the gradients at the present parameters. A failure is in the
  // result. `arguments` are as for `relax`; inputs that they lack are drawn.
  CheckResult check(const Arrays& arguments = {}, const CheckOptions& options = {});

  // Times steady steps of training, evaluation or relaxation, on a copy of the parameters.
  BenchResult bench(const KernelOptions& options = {});
  // What was derived, for one phase or for all, as text or LaTeX.
  std::string equations(bool latex = false, const std::string& phase = "") const;
  // The same in pieces, with each equation in LaTeX. See compiler/derive/describe.h.
  std::vector<derive::PhaseDescription> explain() const;
  std::string emit(Stage stage, const KernelOptions& options = {}) const;
  // Writes a .o, .a or .so file, and returns the path of its C header. Without a task, it holds the kernels
  // that relax, find the gradient and train, as far as the program has them.
  std::filesystem::path write_native(const std::filesystem::path& path,
                                     const KernelOptions& options = {}) const;

  // "sample 3 ended as diverged in phase 'free' at step 12: ...", for the first failure; empty if none
  // failed.
  std::string describe_failure(const Tally& tally) const;

 private:
  explicit Network(std::unique_ptr<detail::Engine> engine);
  std::unique_ptr<detail::Engine> engine_;
};

}  // namespace settle
