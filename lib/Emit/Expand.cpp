// The walk from a kernel's instructions to the statements that are printed or encoded.

#include "Module.h"

using namespace waveasm;
using namespace waveasm::emit;

namespace {
struct Walker {
  llvm::Error walk();
  llvm::Error add(Statement statement, const MachineInst &origin,
                  const DataReference *reference = nullptr);
  llvm::Error addDataAddress(const MachineInst &origin);
  llvm::Error refuse(Statement statement, const MachineInst &origin, const char *problem);

  const MachineCode &code;
  const EmitOptions &options;
  StatementSink &sink;
  const Target &target = code.kernel.target;
};
} // namespace

llvm::Error Walker::refuse(Statement statement, const MachineInst &origin, const char *problem) {
  if (options.faultLocation)
    *options.faultLocation = origin.location;
  std::string text;
  printInstruction(*statement.first, target, text);
  if (statement.second)
    printInstruction(*statement.second, target, text += " :: ");
  return kernelError(code.kernel,
                     "cannot have '" + text + "' on " + target.chipName() + ": " + problem);
}

llvm::Error Walker::add(Statement statement, const MachineInst &origin,
                        const DataReference *reference) {
  Checked checked = check(statement, target);
  if (checked.problem)
    return refuse(statement, origin, checked.problem);
  if (origin.row().has(flag::Branch) && origin.modifiers.target >= code.blocks.size())
    return refuse(statement, origin, "there is no such block");
  sink.add(checked, origin, reference);
  return llvm::Error::success();
}

/// `sizeInBytes` knows the length of this sequence.
llvm::Error Walker::addDataAddress(const MachineInst &origin) {
  if (origin.operands.empty() || code.kernel.constantData.empty())
    return refuse({&origin}, origin, "it needs a result, and constant data to point at");
  MachineCode scratch;
  scratch.kernel.target = target;
  llvm::SmallVector<MachineInst *, 8> sequence;
  auto append = [&](Opcode opcode, llvm::ArrayRef<MachineOperand> operands) {
    return sequence.emplace_back(scratch.create(opcode, operands));
  };
  // On RDNA a scalar write may need to land before its SGPR is read again. The hazard pass does
  // not see inside this sequence, so it always waits.
  auto settle = [&](ChipSet chips) {
    if (target.is(chips))
      append(Opcode::s_waitcnt_depctr, {})->modifiers.imm = 0xfffe;
  };
  MachineOperand pair = origin.operands[0], literal = MachineOperand::constant(INT32_MAX);
  MachineOperand low = MachineOperand::sgpr(pair.reg), high = MachineOperand::sgpr(pair.reg + 1);
  append(Opcode::s_getpc_b64, {pair});
  settle(chips::Rdna);
  // gfx1201 pads the 48-bit program counter with zeros.
  if (target.is(chips::Gfx1201))
    append(Opcode::s_sext_i32_i16, {high, high});
  MachineInst *addLow = append(Opcode::s_add_u32, {low, low, literal});
  settle(chips::Gfx1201);
  MachineInst *addHigh = append(Opcode::s_addc_u32, {high, high, literal});
  settle(chips::Rdna);

  // s_getpc_b64 gives the address of the instruction after it.
  int64_t fromCounter = -4;
  for (const MachineInst *inst : sequence) {
    DataReference reference = {inst == addHigh, origin.modifiers.offset + fromCounter + 4};
    if (llvm::Error error =
            add({inst}, origin, inst == addLow || inst == addHigh ? &reference : nullptr))
      return error;
    fromCounter += sizeInBytes(*inst, target);
  }
  return llvm::Error::success();
}

llvm::Error Walker::walk() {
  if (code.hasPreloadEntry()) {
    unsigned bytes = 0;
    if (code.blocks.size() > 1)
      for (const MachineInst *inst : code.blocks[0].insts)
        bytes += sizeInBytes(*inst, target);
    if (!bytes || bytes > kKernelAlignment)
      return kernelError(code.kernel, "preloads arguments, so its first block must load them in "
                                      "at most 256 bytes of code");
  }
  for (auto [index, block] : llvm::enumerate(code.blocks)) {
    code.prefetchAfter(block);
    sink.startBlock(index, index == 1 && code.hasPreloadEntry() ? kKernelAlignment : 4);
    for (auto next = block.insts.begin(), end = block.insts.end(); next != end;) {
      const MachineInst &inst = **next++;
      if (inst.row().has(flag::NonEmitting))
        continue;
      Statement statement = {&inst};
      if (inst.encoding == Encoding::DualFirst && next != end &&
          (*next)->encoding == Encoding::DualSecond)
        statement.second = *next++;
      if (llvm::Error error = inst.opcode == Opcode::load_data_address ? addDataAddress(inst)
                                                                       : add(statement, inst))
        return error;
    }
  }
  return llvm::Error::success();
}

llvm::Error emit::walkStatements(const MachineCode &code, const EmitOptions &options,
                                 StatementSink &sink) {
  return Walker{code, options, sink}.walk();
}
