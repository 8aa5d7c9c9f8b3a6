// Removes the scalar work that only becomes needless once regions are flattened.

#include "Steps.h"
#include "Units.h"

using namespace waveasm;
using namespace waveasm::finalize;
using enum Opcode;

namespace {

/// Whether, after the instruction, SCC says that its first result is not zero.
bool leavesSccAsNonZero(const MachineInst &inst) {
  switch (inst.opcode) {
#define BOTH(stem)                                                                                 \
  case stem##32:                                                                                   \
  case stem##64:
    // clang-format off
  BOTH(s_and_b) BOTH(s_or_b) BOTH(s_xor_b) BOTH(s_nand_b) BOTH(s_nor_b) BOTH(s_xnor_b)
  BOTH(s_andn2_b) BOTH(s_orn2_b) BOTH(s_not_b) BOTH(s_lshl_b) BOTH(s_lshr_b) BOTH(s_ashr_i)
  BOTH(s_bfe_u) BOTH(s_bfe_i) BOTH(s_bcnt0_i32_b) BOTH(s_bcnt1_i32_b)
  case s_abs_i32:
    return true;
  BOTH(s_cselect_b)
    return inst.sources()[0].bank == Bank::Imm && uint32_t(inst.sources()[0].bits) &&
           inst.sources()[1] == MachineOperand::constant(0);
    // clang-format on
#undef BOTH
  default:
    return false;
  }
}

bool testsNonZero(const MachineInst &inst, const MachineOperand &value) {
  return llvm::is_contained({s_cmp_lg_u32, s_cmp_lg_i32, s_cmp_lg_u64}, inst.opcode) &&
         inst.sources()[0] == value && inst.sources()[1] == MachineOperand::constant(0);
}

bool isMove(const MachineInst &inst) {
  return inst.opcode == s_mov_b32 || inst.opcode == s_mov_b64;
}

/// The instruction that narrows EXEC, given as its first source, as a saveexec does.
std::optional<Opcode> withoutSave(Opcode opcode) {
  switch (opcode) {
  case s_and_saveexec_b32:
    return s_and_b32;
  case s_and_saveexec_b64:
    return s_and_b64;
  case s_andn1_saveexec_b32:
    return s_andn2_b32;
  case s_andn1_saveexec_b64:
    return s_andn2_b64;
  default:
    return std::nullopt;
  }
}

/// One walk down a block that remembers what SCC means and which SGPRs hold a copy of EXEC. Reading
/// the copy instead of EXEC lets `removeDeadWrites` drop the restore that made it.
void forwardKnownValues(MachineCode &code, InstList &insts) {
  const MachineOperand exec = MachineOperand::exec(code.kernel.target), none;
  MachineOperand nonZeroIfScc, execCopy;
  for (MachineInst *&inst : insts) {
    if (inst->row().isSalu()) {
      if (testsNonZero(*inst, nonZeroIfScc) ||
          (isMove(*inst) && inst->results()[0] == execCopy && inst->sources()[0] == exec)) {
        inst = nullptr;
        continue;
      }
      if (std::optional<Opcode> plain = withoutSave(inst->opcode);
          plain && inst->results()[0] == execCopy && inst->results()[1] == exec)
        inst =
            code.create(*plain, {exec, execCopy, inst->sources()[0]}, inst->location, inst->reason);
      if (execCopy != none && inst->row().format == Format::Sop2 && inst->results()[0] == exec)
        std::replace(inst->sources().begin(), inst->sources().end(), exec, execCopy);
    }
    for (const MachineOperand &result : inst->results()) {
      if (result.bank == Bank::Scc || result.overlaps(nonZeroIfScc))
        nonZeroIfScc = none;
      if (result.bank == Bank::Exec || result.overlaps(execCopy))
        execCopy = none;
    }
    if (leavesSccAsNonZero(*inst))
      nonZeroIfScc = inst->results()[0];
    if (isMove(*inst) && inst->results()[0] == exec && inst->sources()[0].bank == Bank::Sgpr)
      execCopy = inst->sources()[0];
  }
  llvm::erase(insts, nullptr);
}

/// The scalar registers that an instruction reads and writes, named or not.
struct Effect {
  SgprSet reads = 0, writes = 0;

  Effect() = default;
  Effect(const MachineInst &inst, const Target &target) {
    const InstInfo &row = inst.row();
    for (const MachineOperand &result : inst.results())
      writes |= scalarsOf(result);
    for (const MachineOperand &source : inst.sources())
      reads |= scalarsOf(source);
    if (row.format >= Format::Vop1)
      reads |= scalarsOf(MachineOperand::exec(target));
    // A trap, a message or a call may look at any register.
    else if (row.isSalu() && row.has(flag::NeedsActiveLane) && !row.has(flag::Barrier) &&
             inst.opcode != s_endpgm)
      reads = ~SgprSet(0);
  }

  SgprSet liveBefore(SgprSet after) const { return (after & ~writes) | reads; }
};

SgprSet liveAtEnd(const MachineCode &code, unsigned block, llvm::ArrayRef<SgprSet> liveAtStart) {
  SgprSet live = 0;
  for (unsigned to : code.successors(block))
    live |= liveAtStart[to];
  return live;
}

/// What is live at the start of each block, as far as back edges need it. Each walk crosses one
/// more of them; after a few, everything counts as live.
std::vector<SgprSet> solveLiveness(const MachineCode &code) {
  std::vector<SgprSet> live(code.blocks.size());
  if (llvm::none_of(llvm::enumerate(code.blocks), [](auto block) {
        return branchOf(block.value()) &&
               branchOf(block.value())->modifiers.target <= block.index();
      }))
    return live;
  std::vector<Effect> effects(code.blocks.size());
  for (auto [block, whole] : llvm::zip(code.blocks, effects))
    for (const MachineInst *inst : block.insts) {
      Effect effect(*inst, code.kernel.target);
      whole.reads |= effect.reads & ~whole.writes;
      whole.writes |= effect.writes;
    }
  constexpr unsigned kMostWalks = 16;
  for (unsigned walk = 0; walk < kMostWalks; ++walk) {
    bool changed = false;
    for (unsigned block = code.blocks.size(); block--;) {
      SgprSet atStart = effects[block].liveBefore(liveAtEnd(code, block, live));
      changed |= std::exchange(live[block], atStart) != atStart;
    }
    if (!changed)
      return live;
  }
  return std::vector<SgprSet>(code.blocks.size(), ~SgprSet(0));
}

/// A compare writes zero for the inactive lanes, so it can do the work of a later `s_and` of its
/// mask with EXEC. `insts` ends with that, and `live` is what is live after it.
bool foldIntoCompare(llvm::ArrayRef<MachineInst *> insts, SgprSet live, const Target &target) {
  const MachineInst &masking = *insts.back();
  const MachineOperand exec = MachineOperand::exec(target);
  if (masking.opcode != (exec.width == 1 ? s_and_b32 : s_and_b64) || live & kSccBit ||
      !llvm::is_contained(masking.sources(), exec))
    return false;
  MachineOperand result = masking.results()[0];
  MachineOperand mask = masking.sources()[masking.sources()[0] == exec];
  bool moves = result != mask;
  if (result.bank != Bank::Sgpr || (moves && live & scalarsOf(mask)))
    return false;

  constexpr size_t kLookBack = 16;
  SgprSet both = scalarsOf(mask) | scalarsOf(result);
  for (MachineInst *inst : llvm::reverse(insts.drop_back().take_back(kLookBack))) {
    const InstInfo &row = inst->row();
    if (row.format == Format::Vopc && inst->results()[0] == mask && mask.bank == Bank::Sgpr) {
      // Only the full form can name its result, and CDNA's has no room for a literal.
      if (moves && isWrittenShort(*inst, target))
        return false;
      inst->results()[0] = result;
      return true;
    }
    Effect effect(*inst, target);
    if (effect.writes & (both | kExecBits) || (moves && effect.reads & both))
      return false;
  }
  return false;
}

void removeDeadWrites(MachineCode &code) {
  const Target &target = code.kernel.target;
  std::vector<SgprSet> liveAtStart = solveLiveness(code);
  InstList kept;
  for (unsigned block = code.blocks.size(); block--;) {
    SgprSet live = liveAtEnd(code, block, liveAtStart);
    kept.clear();
    for (llvm::ArrayRef insts(code.blocks[block].insts); !insts.empty();
         insts = insts.drop_back()) {
      const InstInfo &row = insts.back()->row();
      Effect effect(*insts.back(), target);
      if (row.isSalu() && row.motion == Motion::LaneWise &&
          (!(effect.writes & live) || foldIntoCompare(insts, live, target)))
        continue;
      live = effect.liveBefore(live);
      kept.push_back(insts.back());
    }
    code.blocks[block].insts.assign(kept.rbegin(), kept.rend());
    liveAtStart[block] = live;
  }
}

} // namespace

bool finalize::simplifyScalarCode(MachineCode &code) {
  size_t before = countInstructions(code);
  for (MachineBlock &block : code.blocks) {
    code.prefetchAfter(block);
    forwardKnownValues(code, block.insts);
  }
  removeDeadWrites(code);
  return countInstructions(code) != before;
}
