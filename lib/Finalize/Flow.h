// The flat control-flow graph, and the forward solver that the wait and hazard passes share.

#ifndef WAVEASM_LIB_FINALIZE_FLOW_H
#define WAVEASM_LIB_FINALIZE_FLOW_H

#include "waveasm/Target/MachineCode.h"

#include <optional>
#include <vector>

namespace waveasm::finalize {

using InstList = std::vector<MachineInst *>;

/// What issues as one: an instruction, or both halves of a VOPD.
using Group = llvm::ArrayRef<MachineInst *>;

inline Group groupAt(llvm::ArrayRef<MachineInst *> insts, size_t index) {
  return insts.slice(index, insts[index]->encoding == Encoding::DualFirst ? 2 : 1);
}

inline void append(InstList &out, Group group) {
  for (MachineInst *inst : group)
    out.push_back(inst);
}

/// Makes an instruction whose only field is its immediate.
inline MachineInst *createWithImm(MachineCode &code, Opcode opcode, unsigned imm,
                                  SourceLocation location, const char *reason) {
  MachineInst *inst = code.create(opcode, {}, location, reason);
  inst->modifiers.imm = int32_t(imm);
  return inst;
}

/// The immediate of s_getreg_b32 and s_setreg_b32 names a field of a hardware register.
namespace hwreg {
inline constexpr unsigned Mode = 1;
constexpr unsigned field(unsigned id, unsigned offset, unsigned size) {
  return id | offset << 6 | (size - 1) << 11;
}
inline unsigned idOf(const MachineInst &inst) { return inst.modifiers.imm & 63; }
inline bool isSet(Opcode opcode) {
  return opcode == Opcode::s_setreg_b32 || opcode == Opcode::s_setreg_imm32_b32;
}
inline bool setsMode(const MachineInst &inst) { return isSet(inst.opcode) && idOf(inst) == Mode; }
} // namespace hwreg

/// The block's last instruction if that is a branch, or else null.
inline MachineInst *branchOf(const MachineBlock &block) {
  return !block.insts.empty() && block.insts.back()->row().has(flag::Branch) ? block.insts.back()
                                                                             : nullptr;
}

inline bool fallsThrough(const MachineBlock &block) {
  return block.insts.empty() || !block.insts.back()->row().has(flag::NoFallThrough);
}

inline size_t countInstructions(const MachineCode &code) {
  size_t count = 0;
  for (const MachineBlock &block : code.blocks)
    count += block.insts.size();
  return count;
}

class FlowGraph {
public:
  explicit FlowGraph(const MachineCode &code);

  /// In rising order.
  llvm::ArrayRef<unsigned> predecessors(unsigned block) const {
    return llvm::ArrayRef(edges).slice(starts[block], starts[block + 1] - starts[block]);
  }
  /// The last block that branches back to `block`. Every cycle has a block with a latch.
  std::optional<unsigned> latch(unsigned block) const {
    llvm::ArrayRef<unsigned> from = predecessors(block);
    return !from.empty() && from.back() >= block ? std::optional(from.back()) : std::nullopt;
  }

private:
  std::vector<unsigned> starts, edges;
};

/// Replaces the instructions of each block with those that `rewrite(block, state, out)` appends
/// to `out`, given the join of the states of all paths to the block. `rewrite` leaves the state at
/// the block's end in `state`. It is called again whenever its input changes, and the last call
/// counts, so it must not change the block's own instructions.
///
/// `State()` holds at the kernel's entries, and `State::join` only adds. An added wait takes
/// something out of the state, so `rewrite` is not monotone; the iteration ends all the same,
/// because the state at the head of a loop never shrinks.
template <typename State, typename Rewrite>
void rewriteForward(MachineCode &code, const FlowGraph &graph, Rewrite rewrite) {
  struct Solution {
    State in, out;
    InstList insts;
    bool visited = false, stale = true;
    /// A loop starts again only from its last back edge, however many it has.
    unsigned restartAt = ~0u;
  };
  std::vector<Solution> solutions(code.blocks.size());
  State state;
  auto after = [&](unsigned block) {
    return std::min(block + 1, std::exchange(solutions[block].restartAt, ~0u));
  };
  for (unsigned block = 0; block < solutions.size(); block = after(block)) {
    code.prefetchAfter(code.blocks[block]);
    Solution &solution = solutions[block];
    if (!std::exchange(solution.stale, false))
      continue;

    bool seeded = block == 0 || (block == 1 && code.hasPreloadEntry());
    state = State();
    auto add = [&](const State &other) {
      if (std::exchange(seeded, true))
        state.join(other);
      else
        state = other;
    };
    if (solution.visited && graph.latch(block))
      add(solution.in);
    for (unsigned from : graph.predecessors(block))
      if (solutions[from].visited)
        add(solutions[from].out);
    if (solution.visited && state == solution.in)
      continue;

    solution.in = state;
    solution.insts.clear();
    solution.insts.reserve(code.blocks[block].insts.size() * 5 / 4 + 2);
    rewrite(block, state, solution.insts);
    if (std::exchange(solution.visited, true) && state == solution.out)
      continue;
    std::swap(solution.out, state);
    for (unsigned to : code.successors(block)) {
      solutions[to].stale = true;
      if (to <= block) {
        unsigned &restartAt = solutions[*graph.latch(to)].restartAt;
        restartAt = std::min(restartAt, to);
      }
    }
  }
  for (unsigned block = 0; block < solutions.size(); ++block)
    code.blocks[block].insts = std::move(solutions[block].insts);
}

} // namespace waveasm::finalize

#endif
