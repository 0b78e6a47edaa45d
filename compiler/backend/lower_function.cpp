#include "compiler/backend/lower_function.h"

#include <numeric>
#include <vector>

#include "compiler/backend/operations.h"

namespace settle::backend {
namespace {

using loops::Instruction;
using loops::Kind;
using loops::Op;

class FunctionLowering {
 public:
  FunctionLowering(const loops::Function& source, llvm::Function& target, const Surroundings& surroundings)
      : source_(source),
        target_(target),
        surroundings_(surroundings),
        emitter_(target.getContext(), surroundings.features),
        values_(source.value_count),
        definitions_(source.value_count) {}

  void run() {
    for (llvm::Argument& argument : target_.args()) {
      argument.setName(source_.parameters[argument.getArgNo()].name);
      values_[argument.getArgNo()] = &argument;
    }
    emitter_.SetInsertPoint(new_block("entry"));
    lower_block(source_.body);
    emitter_.CreateRetVoid();
  }

 private:
  Term term(loops::Value value) { return {emitter_, values_[value]}; }
  llvm::Type* type_of(const Instruction& instruction) const {
    return lower_type(instruction.type, surroundings_.real);
  }
  llvm::Align real_alignment() const { return llvm::Align(surroundings_.real->getScalarSizeInBits() / 8); }

  llvm::BasicBlock* new_block(const llvm::Twine& name) {
    return llvm::BasicBlock::Create(target_.getContext(), name, &target_);
  }

  // Blocks are laid out in the order in which they are filled.
  void continue_in(llvm::BasicBlock* block) {
    block->moveAfter(emitter_.GetInsertBlock());
    emitter_.SetInsertPoint(block);
  }

  void lower_block(const std::vector<Instruction>& block) {
    for (const Instruction& instruction : block) {
      llvm::Value* result = lower(instruction);
      if (instruction.type.kind == Kind::None) continue;
      values_[instruction.result] = result;
      definitions_[instruction.result] = &instruction;
    }
  }

  llvm::Value* lower(const Instruction& instruction) {
    const std::vector<loops::Value>& operands = instruction.operands;
    switch (instruction.op) {
      case Op::Constant:
        if (instruction.type.kind == Kind::Real)
          return llvm::ConstantFP::get(type_of(instruction), instruction.real);
        return llvm::ConstantInt::getSigned(type_of(instruction), instruction.integer);
      case Op::Lanes:
        return instruction.type.lanes == 1 ? emitter_.getInt64(0) : lane_numbers(instruction.type.lanes);
      case Op::ArrayAddress: return array_address(instruction);
      case Op::ConstantAddress: return surroundings_.constant(instruction.integer);
      case Op::Allocate: return allocate(instruction);
      case Op::Advance: return address(operands[0], operands[1]);
      case Op::Load: return load(instruction);
      case Op::Gather: return gather(instruction);
      case Op::Store: return store(instruction);
      case Op::Prefetch: return prefetch(address(operands[0], operands[1]));
      case Op::Variable: return variable(instruction);
      case Op::Get: return emitter_.CreateLoad(type_of(instruction), term(operands[0]));
      case Op::Set: return emitter_.CreateStore(term(operands[1]), term(operands[0]));
      case Op::For: return loop(instruction);
      case Op::If: return branch(instruction);
      case Op::Break: return leave();
      case Op::Call: return call(instruction);
      default: {
        llvm::SmallVector<Term, 5> terms;
        for (const loops::Value operand : operands) terms.push_back(term(operand));
        return lower_operation(instruction, terms, type_of(instruction));
      }
    }
  }

  llvm::Constant* lane_numbers(int lanes) {
    llvm::SmallVector<uint32_t, 16> numbers(lanes);
    std::iota(numbers.begin(), numbers.end(), 0);
    return llvm::ConstantDataVector::get(target_.getContext(), numbers);
  }

  llvm::AllocaInst* stack_slot(llvm::Type* type, const std::string& name) {
    llvm::BasicBlock& entry = target_.getEntryBlock();
    return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type, nullptr, name);
  }

  llvm::Value* allocate(const Instruction& instruction) {
    llvm::AllocaInst* slot =
        stack_slot(llvm::ArrayType::get(surroundings_.real, instruction.integer), instruction.note);
    slot->setAlignment(llvm::Align(64));
    return slot;
  }

  llvm::Value* variable(const Instruction& instruction) {
    llvm::AllocaInst* slot = stack_slot(type_of(instruction), instruction.note);
    emitter_.CreateStore(term(instruction.operands[0]), slot);
    return slot;
  }

  llvm::Value* array_address(const Instruction& instruction) {
    llvm::Type* pointer = emitter_.getPtrTy();
    llvm::Value* entry =
        emitter_.CreateConstGEP1_64(pointer, term(instruction.operands[0]), instruction.integer);
    llvm::LoadInst* array = emitter_.CreateLoad(pointer, entry, instruction.note);
    array->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(target_.getContext(), {}));
    return array;
  }

  // A constant term of the offset is added last, so that neighbouring accesses share one register.
  // No address is marked in bounds: that of a masked access or a prefetch need not be.
  llvm::Value* address(loops::Value pointer, loops::Value offset) {
    const Instruction* sum = definitions_[offset];
    if (sum != nullptr && sum->op == Op::Add && llvm::isa<llvm::Constant>(values_[sum->operands[1]])) {
      return emitter_.CreateGEP(surroundings_.real, address(pointer, sum->operands[0]),
                                values_[sum->operands[1]]);
    }
    return emitter_.CreateGEP(surroundings_.real, values_[pointer], values_[offset]);
  }

  llvm::Value* lanes_below(loops::Value count, int lanes) {
    const Term wide = term(count);
    const auto* known = llvm::dyn_cast<llvm::ConstantInt>(values_[count]);
    const Term clamped = known != nullptr ? wide.like(std::clamp<int64_t>(known->getSExtValue(), 0, lanes))
                                          : at_most(at_least(wide, wide.like(0)), wide.like(lanes));
    return emitter_.CreateICmpSLT(lane_numbers(lanes),
                                  emitter_.CreateVectorSplat(lanes, clamped.resized(32)));
  }

  llvm::Value* load(const Instruction& instruction) {
    llvm::Value* from = address(instruction.operands[0], instruction.operands[1]);
    if (instruction.operands.size() == 2)
      return emitter_.CreateAlignedLoad(type_of(instruction), from, real_alignment());
    const int lanes = instruction.type.lanes;
    llvm::Type* vector = llvm::FixedVectorType::get(surroundings_.real, lanes);
    llvm::Value* loaded =
        emitter_.CreateMaskedLoad(vector, from, real_alignment(), lanes_below(instruction.operands[2], lanes),
                                  llvm::Constant::getNullValue(vector));
    return emitter_.CreateBitCast(loaded, type_of(instruction));
  }

  llvm::Value* store(const Instruction& instruction) {
    const Term value = term(instruction.operands[0]);
    llvm::Value* to = address(instruction.operands[1], instruction.operands[2]);
    if (instruction.operands.size() == 3) return emitter_.CreateAlignedStore(value, to, real_alignment());
    llvm::Value* vector =
        emitter_.CreateBitCast(value, llvm::FixedVectorType::get(surroundings_.real, value.lanes()));
    return emitter_.CreateMaskedStore(vector, to, real_alignment(),
                                      lanes_below(instruction.operands[3], value.lanes()));
  }

  llvm::Value* gather(const Instruction& instruction) {
    if (instruction.type.lanes == 1) return load(instruction);
    llvm::Value* from = emitter_.CreateGEP(surroundings_.real, values_[instruction.operands[0]],
                                           values_[instruction.operands[1]]);
    return emitter_.CreateMaskedGather(type_of(instruction), from, real_alignment());
  }

  llvm::Value* prefetch(llvm::Value* place) {
    enum { kRead = 0, kSecondLevel = 2, kData = 1 };
    return emitter_.CreateIntrinsic(
        llvm::Intrinsic::prefetch, {place->getType()},
        {place, emitter_.getInt32(kRead), emitter_.getInt32(kSecondLevel), emitter_.getInt32(kData)});
  }

  // The test is at the bottom, so that no pass has to move it there.
  llvm::Value* loop(const Instruction& instruction) {
    const Term begin = term(instruction.operands[0]);
    const Term end = term(instruction.operands[1]);
    llvm::BasicBlock* before = emitter_.GetInsertBlock();
    llvm::BasicBlock* body = new_block(instruction.note + ".loop");
    llvm::BasicBlock* after = new_block(instruction.note + ".done");
    emitter_.CreateCondBr(begin < end, body, after);

    continue_in(body);
    llvm::PHINode* index = emitter_.CreatePHI(begin.type(), 2, instruction.note);
    index->addIncoming(begin, before);
    values_[instruction.result] = index;
    loop_exits_.push_back(after);
    lower_block(instruction.body);
    loop_exits_.pop_back();
    const Term next = begin.with(emitter_.CreateNSWAdd(index, begin.like(instruction.integer)));
    index->addIncoming(next, emitter_.GetInsertBlock());
    emitter_.CreateCondBr(next < end, body, after);

    continue_in(after);
    return index;
  }

  llvm::Value* branch(const Instruction& instruction) {
    llvm::BasicBlock* body = new_block("then");
    llvm::BasicBlock* after = new_block("endif");
    emitter_.CreateCondBr(term(instruction.operands[0]), body, after);
    continue_in(body);
    lower_block(instruction.body);
    emitter_.CreateBr(after);
    continue_in(after);
    return nullptr;
  }

  // The enclosing block's own ending goes into a block that nothing reaches.
  llvm::Value* leave() {
    emitter_.CreateBr(loop_exits_.back());
    continue_in(new_block("unreached"));
    return nullptr;
  }

  llvm::Value* call(const Instruction& instruction) {
    llvm::SmallVector<llvm::Value*> arguments;
    for (const loops::Value operand : instruction.operands) arguments.push_back(values_[operand]);
    return emitter_.CreateCall(surroundings_.function(instruction.integer), arguments);
  }

  const loops::Function& source_;
  llvm::Function& target_;
  const Surroundings& surroundings_;
  Emitter emitter_;
  std::vector<llvm::Value*> values_;
  std::vector<const Instruction*> definitions_;
  std::vector<llvm::BasicBlock*> loop_exits_;
};

llvm::Type* lower_lane_type(loops::Type type, llvm::Type* real) {
  llvm::LLVMContext& context = real->getContext();
  switch (type.kind) {
    case Kind::Bool: return llvm::Type::getInt1Ty(context);
    case Kind::Integer: return llvm::Type::getIntNTy(context, type.lanes == 1 ? 64 : 32);
    case Kind::Real: return real;
    default: return llvm::PointerType::getUnqual(context);
  }
}

}  // namespace

llvm::Type* lower_type(loops::Type type, llvm::Type* real) {
  llvm::Type* lane = lower_lane_type(type, real);
  return type.lanes == 1 ? lane : llvm::FixedVectorType::get(lane, type.lanes);
}

void lower_function(const loops::Function& source, llvm::Function& target, const Surroundings& surroundings) {
  FunctionLowering(source, target, surroundings).run();
}

}  // namespace settle::backend
