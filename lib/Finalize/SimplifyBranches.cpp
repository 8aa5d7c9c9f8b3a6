// Shortens and removes branches, then drops the blocks that nothing reaches and joins those that
// only follow one another.

#include "Steps.h"

using namespace waveasm;
using namespace waveasm::finalize;
using enum Opcode;

namespace {

std::optional<Opcode> oppositeOf(Opcode branch) {
  constexpr std::pair<Opcode, Opcode> kOpposites[] = {{s_cbranch_scc0, s_cbranch_scc1},
                                                      {s_cbranch_vccz, s_cbranch_vccnz},
                                                      {s_cbranch_execz, s_cbranch_execnz}};
  for (auto [one, other] : kOpposites)
    if (branch == one || branch == other)
      return branch == one ? other : one;
  return std::nullopt;
}

class BranchSimplifier {
public:
  explicit BranchSimplifier(MachineCode &code)
      : code(code), blocks(code.blocks), entries(code.hasPreloadEntry() ? 2 : 1),
        nextFilled(blocks.size() + 1), entrances(blocks.size()) {}

  void run() {
    shortenBranches();
    clearUnreachable();
    removeBranches();
    joinBlocks();
  }

private:
  unsigned destinationOf(Opcode branch, unsigned target) const;
  void shortenBranches();
  void clearUnreachable();
  void removeBranches();
  void joinBlocks();
  void noteFilling(unsigned block) {
    bool skipped = blocks[block].insts.empty() && block + 1 < blocks.size();
    nextFilled[block] = skipped ? nextFilled[block + 1] : block;
  }

  MachineCode &code;
  std::vector<MachineBlock> &blocks;
  /// The first blocks, which keep their places.
  unsigned entries;
  /// For each block, the first from it on that is not empty.
  std::vector<unsigned> nextFilled;
  /// For each block, the branches to it.
  std::vector<unsigned> entrances;
};

/// Follows a taken branch through blocks that hold only a branch whose outcome is then known.
unsigned BranchSimplifier::destinationOf(Opcode branch, unsigned target) const {
  constexpr unsigned kMostHops = 8;
  for (unsigned hops = 0; hops < kMostHops; ++hops) {
    target = nextFilled[target];
    if (blocks[target].insts.size() != 1)
      break;
    const MachineInst &only = *blocks[target].insts.front();
    if (only.opcode == s_branch || only.opcode == branch)
      target = only.modifiers.target;
    else if (only.opcode == oppositeOf(branch) && target + 1 < blocks.size())
      ++target;
    else
      break;
  }
  return nextFilled[target];
}

void BranchSimplifier::shortenBranches() {
  for (unsigned block = blocks.size(); block--;)
    noteFilling(block);
  for (unsigned block = blocks.size(); block-- > entries - 1;) {
    MachineInst *branch = branchOf(blocks[block]);
    if (!branch)
      continue;
    branch->modifiers.target = destinationOf(branch->opcode, branch->modifiers.target);
    const InstList &there = blocks[branch->modifiers.target].insts;
    if (branch->opcode == s_branch && there.size() == 1 && there.front()->opcode == s_endpgm)
      blocks[block].insts.back() = code.create(s_endpgm, {}, there.front()->location);
  }
}

void BranchSimplifier::clearUnreachable() {
  std::vector<bool> reached(blocks.size());
  llvm::SmallVector<unsigned> work = {0, entries - 1};
  while (!work.empty()) {
    unsigned block = work.pop_back_val();
    if (reached[block])
      continue;
    reached[block] = true;
    code.prefetchAfter(blocks[block]);
    work.append(code.successors(block));
    if (MachineInst *branch = branchOf(blocks[block]))
      ++entrances[branch->modifiers.target];
  }
  for (unsigned block = 0; block < blocks.size(); ++block)
    if (!reached[block])
      blocks[block].insts.clear();
}

void BranchSimplifier::removeBranches() {
  for (unsigned block = blocks.size(); block-- > entries - 1; noteFilling(block)) {
    MachineInst *branch = branchOf(blocks[block]);
    if (!branch || block + 1 == blocks.size() || branch->modifiers.target <= block)
      continue;
    unsigned next = nextFilled[block + 1], destination = nextFilled[branch->modifiers.target];
    if (destination == next) {
      --entrances[branch->modifiers.target];
      blocks[block].insts.pop_back();
      continue;
    }
    // A conditional branch over a lone s_branch becomes the opposite branch to the same place.
    InstList &over = blocks[next].insts;
    std::optional<Opcode> opposite = oppositeOf(branch->opcode);
    if (opposite && next == block + 1 && !entrances[next] && over.size() == 1 &&
        over.front()->opcode == s_branch && destination == nextFilled[next + 1]) {
      --entrances[branch->modifiers.target];
      branch->opcode = *opposite;
      branch->modifiers.target = over.front()->modifiers.target;
      over.clear();
      noteFilling(next);
    }
  }
}

void BranchSimplifier::joinBlocks() {
  std::vector<unsigned> renumbered(blocks.size());
  unsigned count = 0;
  for (unsigned block = 0; block < blocks.size(); ++block) {
    InstList insts = std::exchange(blocks[block].insts, {});
    bool isOwnBlock = block < entries;
    if (!isOwnBlock) {
      MachineBlock &last = blocks[count - 1];
      if (insts.empty() && !entrances[block])
        continue;
      isOwnBlock =
          !last.insts.empty() && (entrances[block] || branchOf(last) || !fallsThrough(last));
    }
    count += isOwnBlock;
    renumbered[block] = count - 1;
    InstList &joined = blocks[count - 1].insts;
    if (joined.empty())
      joined = std::move(insts);
    else
      llvm::append_range(joined, insts);
  }
  blocks.resize(count);
  for (MachineBlock &block : blocks)
    if (MachineInst *branch = branchOf(block))
      branch->modifiers.target = renumbered[branch->modifiers.target];
}

} // namespace

void finalize::simplifyBranches(MachineCode &code) {
  if (code.blocks.size() > 1)
    BranchSimplifier(code).run();
}
