// The steps of `shrink` and of `mitigateHazards`, each of which has a file.

#ifndef WAVEASM_LIB_FINALIZE_STEPS_H
#define WAVEASM_LIB_FINALIZE_STEPS_H

#include "Flow.h"

namespace waveasm::finalize {

void simplifyBranches(MachineCode &code);
/// Returns whether it removed anything.
bool simplifyScalarCode(MachineCode &code);
void pairDualIssue(MachineCode &code);
void fillStalls(MachineCode &code);

/// A copy of an instruction to try changes on.
struct Draft : MachineInst {
  explicit Draft(const MachineInst &inst) : MachineInst(inst) {
    llvm::copy(inst.operands, storage);
    operands = {storage, inst.operands.size()};
  }
  Draft(const Draft &) = delete;

  /// The draft has no more operands than `inst`.
  void commitTo(MachineInst &inst) const {
    inst.opcode = opcode;
    inst.modifiers = modifiers;
    inst.operands = inst.operands.take_front(operands.size());
    llvm::copy(operands, inst.operands.begin());
  }

  MachineOperand storage[kMaxOperands];
};

/// Exchanges the first two sources, changing to the mirrored opcode if need be. Returns false and
/// changes nothing if there is no such opcode or the instruction has modifiers other than `neg`.
bool swapSources(MachineInst &inst, const Target &target);

void avoidErrata(MachineCode &code);
void insertWaitStates(MachineCode &code, const FlowGraph &graph);
void waitForSgprWrites(MachineCode &code, const FlowGraph &graph);
void breakReplayClauses(MachineCode &code);
void setVgprBanks(MachineCode &code, const FlowGraph &graph);
void insertClauses(MachineCode &code);
void insertAluDelays(MachineCode &code);
void relaxBranches(MachineCode &code);

/// The immediate of s_waitcnt_depctr waits on the fields that it clears.
namespace depctr {
inline constexpr unsigned SaluSgprs = 0x1, ValuVcc = 0x2, VmemSources = 0x1c, ValuSgprs = 0xe00,
                          ValuVgprs = 0xf000, All = 0xff9f;

/// The fields that `inst` waits to be zero.
inline unsigned drainedBy(const MachineInst &inst) {
  unsigned fields = 0;
  if (inst.opcode == Opcode::s_waitcnt_depctr)
    for (unsigned field : {SaluSgprs, ValuVcc, VmemSources, ValuSgprs, ValuVgprs})
      if (!(inst.modifiers.imm & field))
        fields |= field;
  return fields;
}

/// Makes `out` end with a wait on `fields`, tightening a copy of the one that is there.
inline void append(MachineCode &code, InstList &out, unsigned fields, SourceLocation location,
                   const char *reason) {
  unsigned imm = All;
  if (!out.empty() && out.back()->opcode == Opcode::s_waitcnt_depctr) {
    imm = out.back()->modifiers.imm;
    reason = out.back()->reason;
    out.pop_back();
  }
  out.push_back(createWithImm(code, Opcode::s_waitcnt_depctr, imm & ~fields, location, reason));
}
} // namespace depctr

/// Replaces the instructions of each block with those that `rewrite(insts, out)` appends.
template <typename Rewrite>
void rewriteBlocks(MachineCode &code, Rewrite rewrite) {
  InstList out;
  for (MachineBlock &block : code.blocks) {
    code.prefetchAfter(block);
    out.clear();
    rewrite(llvm::ArrayRef(block.insts), out);
    block.insts = out;
  }
}

} // namespace waveasm::finalize

#endif
