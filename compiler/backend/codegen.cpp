#include "compiler/backend/codegen.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils.h>

#include <algorithm>
#include <future>
#include <stdexcept>

#include "compiler/backend/lower_module.h"
#include "compiler/loops/print.h"
#include "compiler/loops/verify.h"

namespace settle::backend {
namespace {

enum class Output { Ir, Assembly, Object };

// The scheduler has already tiled, unrolled and vectorised, so LLVM's usual pipeline would only cost time.
void add_clean_up_passes(llvm::legacy::PassManager& passes, const llvm::TargetMachine& machine) {
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));
  passes.add(llvm::createPromoteMemoryToRegisterPass());
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createCFGSimplificationPass());
}

// As TargetMachine::addPassesToEmitFile, but it keeps the order of our instructions. The two passes that
// would change it take a sixth of the time, and make a full register tile spill.
void add_code_generator(llvm::legacy::PassManager& passes, llvm::LLVMTargetMachine& machine, Output output,
                        llvm::raw_pwrite_stream& stream) {
  llvm::TargetPassConfig* config = machine.createPassConfig(passes);
  auto* machine_code = new llvm::MachineModuleInfoWrapperPass(&machine);
  passes.add(config);
  passes.add(machine_code);
  config->setDisableVerify(true);
  config->disablePass(&llvm::MachineSchedulerID);
  config->disablePass(&llvm::MachineCombinerID);
  const bool lacks_selector = config->addISelPasses();
  config->addMachinePasses();
  config->setInitialized();
  const auto type =
      output == Output::Object ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile;
  if (lacks_selector ||
      machine.addAsmPrinter(passes, stream, nullptr, type, machine_code->getMMI().getContext())) {
    throw std::logic_error("back end: LLVM cannot write code for " + machine.getTargetTriple().str());
  }
  passes.add(llvm::createFreeMachineFunctionPass());
}

void require_valid(const llvm::Module& module) {
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(module, &stream)) throw std::logic_error("back end: invalid LLVM IR: " + faults);
}

void define_constants(const Constants& constants, llvm::Module& module) {
  for (const auto& [symbol, bytes] : constants) {
    llvm::Constant* contents =
        llvm::ConstantDataArray::getString(module.getContext(), bytes, /*AddNull=*/false);
    auto* global = new llvm::GlobalVariable(contents->getType(), /*isConstant=*/true,
                                            llvm::GlobalValue::ExternalLinkage, contents, symbol);
    global->setAlignment(llvm::Align(64));
    module.insertGlobalVariable(global);
  }
}

std::string generate(const std::vector<Export>& exports, const Share* share, const Target& target,
                     Output output, const Constants& constants = {}) {
  const std::unique_ptr<llvm::TargetMachine> machine = make_target_machine(target);
  machine->Options.MCOptions.AsmVerbose = true;
  llvm::LLVMContext context;
  context.setDiscardValueNames(output == Output::Object);
  llvm::Module module("settle", context);
  module.setTargetTriple(target.triple);
  module.setDataLayout(machine->createDataLayout());
  for (const Export& source : exports) lower_module(source, share, target, features_of(*machine), module);
  define_constants(constants, module);
  require_valid(module);

  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  add_clean_up_passes(passes, *machine);
  if (output != Output::Ir)
    add_code_generator(passes, static_cast<llvm::LLVMTargetMachine&>(*machine), output, stream);
  passes.run(module);
  if (output == Output::Ir) module.print(stream, nullptr);
  return std::string(bytes);
}

std::string generate_whole(const std::vector<Export>& exports, const Target& target, Output output,
                           const Constants& constants = {}) {
  for (const Export& source : exports) loops::verify(*source.module);
  return generate(exports, nullptr, target, output, constants);
}

// Gives the largest function that is left to the share with the least work.
std::vector<Share> divide_functions(const loops::Module& module) {
  constexpr int64_t kWorthAThread = 500;  // instructions
  std::vector<std::pair<int64_t, int>> sizes;
  int64_t total = 0;
  for (int place = 0; place < std::ssize(module.functions); ++place) {
    total += sizes.emplace_back(loops::instruction_count(module.functions[place]), place).first;
  }
  std::sort(sizes.rbegin(), sizes.rend());
  const int64_t count =
      std::min<int64_t>({total / kWorthAThread, settle_default_threads(), std::ssize(sizes)});
  std::vector<Share> shares(std::max<int64_t>(count, 1));
  std::vector<int64_t> work(shares.size());
  for (const auto& [size, place] : sizes) {
    const auto lightest = std::min_element(work.begin(), work.end()) - work.begin();
    work[lightest] += size;
    shares[lightest].functions.push_back(place);
  }
  shares.back().has_descriptor = true;
  return shares;
}

}  // namespace

std::string emit_llvm(const std::vector<Export>& exports, const Target& target) {
  return generate_whole(exports, target, Output::Ir);
}

std::string emit_assembly(const std::vector<Export>& exports, const Target& target) {
  return generate_whole(exports, target, Output::Assembly);
}

std::string emit_object(const std::vector<Export>& exports, const Target& target,
                        const Constants& constants) {
  return generate_whole(exports, target, Output::Object, constants);
}

std::vector<std::string> emit_objects_in_parallel(const Export& source, const Target& target) {
  loops::verify(*source.module);
  const std::vector<Share> shares = divide_functions(*source.module);
  std::vector<std::future<std::string>> jobs;
  jobs.reserve(shares.size());
  for (const Share& share : shares) {
    const auto policy = jobs.empty() ? std::launch::deferred : std::launch::async;
    jobs.push_back(std::async(policy, [&] { return generate({source}, &share, target, Output::Object); }));
  }
  std::vector<std::string> objects;
  objects.reserve(jobs.size());
  for (std::future<std::string>& job : jobs) objects.push_back(job.get());
  return objects;
}

}  // namespace settle::backend
