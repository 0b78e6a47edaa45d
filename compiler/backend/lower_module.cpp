#include "compiler/backend/lower_module.h"

#include <llvm/IR/Module.h>

#include <string>

#include "compiler/backend/lower_function.h"

namespace settle::backend {
namespace {

class ModuleLowering {
 public:
  ModuleLowering(const Export& source, const Share* share, const Target& target, llvm::Module& into)
      : symbol_(source.symbol),
        module_(*source.module),
        share_(share),
        target_(target),
        into_(into),
        builder_(into.getContext()),
        real_(module_.real_bytes == 4 ? builder_.getFloatTy() : builder_.getDoubleTy()),
        functions_(module_.functions.size()),
        constants_(module_.constants.size()) {}

  void run(Features features) {
    const Surroundings surroundings{real_, features, [this](int64_t place) { return function(place); },
                                    [this](int64_t place) { return constant(place); }};
    for (int place = 0; place < std::ssize(module_.functions); ++place) {
      if (share_ != nullptr && !llvm::is_contained(share_->functions, place)) continue;
      lower_function(module_.functions[place], *function(place), surroundings);
    }
    if (share_ == nullptr || share_->has_descriptor) define_descriptor();
  }

 private:
  llvm::Function* function(int64_t place) {
    if (functions_[place] == nullptr) functions_[place] = declare_function(place);
    return functions_[place];
  }

  llvm::Function* declare_function(int64_t place) {
    const loops::Function& source = module_.functions[place];
    llvm::SmallVector<llvm::Type*> parameters;
    for (const loops::Parameter& parameter : source.parameters)
      parameters.push_back(lower_type(parameter.type, real_));
    // The number makes the name unique, and the dots keep it from any C name.
    auto* declared = llvm::Function::Create(
        llvm::FunctionType::get(builder_.getVoidTy(), parameters, false),
        share_ != nullptr ? llvm::Function::ExternalLinkage : llvm::Function::InternalLinkage,
        symbol_ + "." + std::to_string(place) + "." + source.name, into_);
    if (share_ != nullptr) declared->setVisibility(llvm::Function::HiddenVisibility);
    declared->addFnAttr(llvm::Attribute::NoUnwind);
    declared->addFnAttr("no-builtins");
    // Without these, LLVM splits 512-bit vectors on CPUs that it tunes for 256.
    const std::string vector_bits = std::to_string(std::max(target_.machine.vector_bytes, 16) * 8);
    declared->addFnAttr("prefer-vector-width", vector_bits);
    declared->addFnAttr("min-legal-vector-width", vector_bits);
    return declared;
  }

  llvm::Constant* constant(int64_t place) {
    if (constants_[place] != nullptr) return constants_[place];
    std::vector<llvm::Constant*> numbers;
    for (const double number : module_.constants[place])
      numbers.push_back(llvm::ConstantFP::get(real_, number));
    llvm::GlobalVariable* table = private_data(
        llvm::ConstantArray::get(llvm::ArrayType::get(real_, numbers.size()), numbers), "constant");
    table->setAlignment(llvm::Align(64));
    return constants_[place] = table;
  }

  llvm::GlobalVariable* private_data(llvm::Constant* contents, const char* name) {
    return new llvm::GlobalVariable(into_, contents->getType(), /*isConstant=*/true,
                                    llvm::GlobalValue::PrivateLinkage, contents, symbol_ + "." + name);
  }

  static llvm::Constant* record(llvm::ArrayRef<llvm::Constant*> fields) {
    return llvm::ConstantStruct::getAnon(fields);
  }

  llvm::Constant* list(llvm::ArrayRef<llvm::Constant*> items, const char* name) {
    if (items.empty()) return llvm::ConstantPointerNull::get(builder_.getPtrTy());
    return private_data(
        llvm::ConstantArray::get(llvm::ArrayType::get(items[0]->getType(), items.size()), items), name);
  }

  // These three follow the structures in settle_runtime.h, field by field.
  llvm::Constant* describe_array(const loops::ExternalArray& array) {
    std::vector<llvm::Constant*> shape;
    shape.reserve(array.shape.size());
    for (const int64_t size : array.shape) shape.push_back(builder_.getInt64(size));
    return record({private_data(llvm::ConstantDataArray::getString(into_.getContext(), array.name), "name"),
                   list(shape, "shape"), builder_.getInt32(shape.size()), builder_.getInt32(array.role),
                   builder_.getInt32(array.per_sample), builder_.getInt32(array.written)});
  }

  llvm::Constant* describe_task(const loops::Task& task) {
    return record({function(task.function), builder_.getInt64(task.items), builder_.getInt32(task.part),
                   builder_.getInt32(task.stage)});
  }

  void define_descriptor() {
    llvm::SmallVector<llvm::Constant*> arrays;
    for (const loops::ExternalArray& array : module_.arrays) arrays.push_back(describe_array(array));
    llvm::SmallVector<llvm::Constant*> tasks;
    for (const loops::Task& task : module_.tasks) tasks.push_back(describe_task(task));
    llvm::Constant* kernel =
        record({builder_.getInt32(SETTLE_ABI_VERSION), builder_.getInt32(module_.real_bytes),
                builder_.getInt32(arrays.size()), builder_.getInt32(tasks.size()), list(arrays, "arrays"),
                list(tasks, "tasks"), builder_.getInt64(module_.row_multiple),
                builder_.getInt64(module_.tile_rows), builder_.getInt64(module_.shared_bytes),
                builder_.getInt64(module_.row_bytes), builder_.getInt64(module_.scratch_bytes)});
    into_.insertGlobalVariable(new llvm::GlobalVariable(kernel->getType(), /*isConstant=*/true,
                                                        llvm::GlobalValue::ExternalLinkage, kernel, symbol_));
  }

  const std::string& symbol_;
  const loops::Module& module_;
  const Share* share_;
  const Target& target_;
  llvm::Module& into_;
  llvm::IRBuilder<> builder_;
  llvm::Type* real_;
  std::vector<llvm::Function*> functions_;
  std::vector<llvm::Constant*> constants_;
};

}  // namespace

void lower_module(const Export& source, const Share* share, const Target& target, Features features,
                  llvm::Module& into) {
  ModuleLowering(source, share, target, into).run(features);
}

}  // namespace settle::backend
