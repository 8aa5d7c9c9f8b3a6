// Making machine instructions, and the form and size in which each is written.

#include "waveasm/Target/MachineCode.h"

using namespace waveasm;

MachineOperand waveasm::impliedOperand(const OperandSpec &spec, const Target &target) {
  if (spec.inVcc)
    return MachineOperand::sgpr(kVcc, target.maskWidth());
  return MachineOperand::range(Bank(llvm::countr_zero(spec.accepts)), 0,
                               spec.width ? spec.width : target.maskWidth());
}

MachineInst *MachineCode::create(Opcode opcode, llvm::ArrayRef<MachineOperand> operands,
                                 SourceLocation location, const char *reason) {
  const InstInfo &row = info(opcode);
  llvm::ArrayRef<OperandSpec> specs = row.operands();
  size_t count = std::max(specs.size(), operands.size());
  auto *stored = arena.Allocate<MachineOperand>(count);
  if (operands.size() == count) {
    std::uninitialized_copy(operands.begin(), operands.end(), stored);
  } else {
    const MachineOperand *next = operands.begin();
    for (size_t i = 0; i < count; ++i) {
      assert((specs[i].hidden || next != operands.end()) && "too few operands");
      int tied = specs[i].tiedResult;
      if (specs[i].hidden)
        stored[i] = tied >= 0 ? stored[tied] : impliedOperand(specs[i], kernel.target);
      else
        stored[i] = next != operands.end() ? *next++ : MachineOperand::off();
      // A buffer atomic names its source and hides the result.
      if (tied >= 0)
        stored[tied] = stored[i];
    }
    assert(next == operands.end() && "give every hidden operand or none");
  }
  return new (arena) MachineInst{opcode,          Encoding::Full, row.defaultModifiers(),
                                 {stored, count}, location,       reason};
}

llvm::SmallVector<unsigned, 2> MachineCode::successors(unsigned block) const {
  llvm::SmallVector<unsigned, 2> result;
  const MachineInst *last = blocks[block].insts.empty() ? nullptr : blocks[block].insts.back();
  if (!(last && last->row().has(flag::NoFallThrough)) && block + 1 < blocks.size())
    result.push_back(block + 1);
  if (last && last->row().has(flag::Branch) && !llvm::is_contained(result, last->modifiers.target))
    result.push_back(last->modifiers.target);
  return result;
}

void MachineCode::prefetchAfter(const MachineBlock &block) const {
  constexpr size_t kAhead = 8, kShortBlock = 8;
  size_t index = &block - blocks.data();
  if (index + 2 * kAhead >= blocks.size())
    return;
  __builtin_prefetch(blocks[index + 2 * kAhead].insts.data());
  for (const MachineInst *inst :
       llvm::ArrayRef(blocks[index + kAhead].insts).take_back(kShortBlock)) {
    __builtin_prefetch(inst);
    __builtin_prefetch(inst + 1);
  }
}

bool waveasm::fitsShortForm(const MachineInst &inst, const Target &target) {
  const InstInfo &row = inst.row();
  if (!hasShortForm(row, target) || inst.modifiers != Modifiers())
    return false;
  for (unsigned i = 0; i < inst.operands.size(); ++i) {
    const OperandSpec &spec = row.specs[i];
    const MachineOperand &operand = inst.operands[i];
    if (spec.accepts & accepts::Mask) {
      if (operand.bank != Bank::Sgpr || operand.reg != kVcc)
        return false;
    } else if (i == row.numResults + 1u && operand.bank != Bank::Vgpr) {
      return false;
    }
    // From gfx11 on, bit 7 of a 16-bit operand's register number picks the half.
    bool isHalf = spec.is16Bit() || (row.byteSelect == ByteSelect::SourceHalf && i == 1);
    if (isHalf && operand.bank == Bank::Vgpr && operand.reg & 128 && target.is(chips::Gfx11Up))
      return false;
  }
  return true;
}

bool waveasm::isLiteral(const MachineInst &inst, unsigned index, const Target &target) {
  const MachineOperand &operand = inst.operands[index];
  const OperandSpec &spec = inst.row().specs[index];
  return operand.bank == Bank::Imm &&
         (spec.isAlwaysLiteral() || !isInlineConstant(operand.bits, spec.type, target));
}

static bool hasLiteral(const MachineInst &inst, const Target &target) {
  for (unsigned i = inst.row().numResults; i < inst.operands.size(); ++i)
    if (isLiteral(inst, i, target))
      return true;
  return false;
}

bool waveasm::isWrittenShort(const MachineInst &inst, const Target &target) {
  if (inst.encoding != Encoding::Full || inst.row().has(flag::ShortOnly))
    return true;
  return !target.hasVop3Literal() && hasShortForm(inst.row(), target) && hasLiteral(inst, target) &&
         fitsShortForm(inst, target);
}

unsigned waveasm::sizeInBytes(const MachineInst &inst, const Target &target) {
  const InstInfo &row = inst.row();
  // This matches the sequence in lib/Emit/Expand.cpp.
  unsigned aroundGetPc = target.is(chips::Gfx1201) ? 16 : target.is(chips::Gfx1100) ? 8 : 0;
  if (inst.opcode == Opcode::load_data_address)
    return 20 + aroundGetPc;
  if (row.format <= Format::Pseudo)
    return 0;
  if (inst.encoding == Encoding::DualSecond && target.is(chips::Gfx1250))
    return 8;
  if (row.isVmem())
    return target.is(chips::Gfx12) ? 12 : 8;
  if (row.matrix() && row.shape.scaleBlock)
    return 16;
  return (row.isSalu() || isWrittenShort(inst, target) ? 4 : 8) + 4 * hasLiteral(inst, target);
}
