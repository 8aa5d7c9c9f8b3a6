// Common-subexpression and dead-code elimination over the region tree.

#include "waveasm/Analysis/Liveness.h"
#include "waveasm/Transforms/Passes.h"

using namespace mlir;

namespace waveasm {
namespace {

bool isShareable(InstOp op) {
  if (!op->getNumResults() || op.is(Opcode::undef))
    return false;
  // A pin is the author's choice of register. SCC is cheaper to make again than to keep.
  auto isPinned = [](Value result) { return typeOf(result).isPhysical(); };
  if (typeOf(op.result()).is(Bank::Scc) || llvm::any_of(op->getResults(), isPinned))
    return false;
  if (op.row().motion == Motion::Memory)
    return op.isRemovable() && op.modifiers().invariant && op.row().format == Format::Smem;
  return op.row().motion != Motion::Fence;
}

uint32_t hashOf(InstOp op) {
  constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;
  uint64_t hash = unsigned(op.opcode()) ^ uint64_t(op.properties().value + op.modifiers().offset)
                                              << 16;
  for (OpOperand &use : op->getOpOperands())
    hash = (hash ^ uintptr_t(use.get().getImpl())) * kMultiplier;
  return hash * kMultiplier >> 32;
}

bool isEquivalent(InstOp a, InstOp b) {
  if (a->getName() != b->getName() || a->getNumOperands() != b->getNumOperands())
    return false;
  for (auto [x, y] : llvm::zip(a->getOpOperands(), b->getOpOperands()))
    if (x.get() != y.get())
      return false;
  return a.properties().value == b.properties().value && a.modifiers() == b.modifiers() &&
         llvm::equal(a->getResultTypes(), b->getResultTypes());
}

class Eliminator {
public:
  /// `execDepth` is the depth of the outermost block that runs under this one's EXEC.
  void visit(Block &block, unsigned execDepth) {
    unsigned depth = open.size();
    open.push_back(&block);
    for (Operation &raw : llvm::make_early_inc_range(block)) {
      InstOp op = &raw;
      op.prefetch();
      for (Region &region : op->getRegions())
        visit(region.front(), op.isDivergent() ? depth + 1 : execDepth);
      if (setsHardwareRegister(op))
        ++modeEpoch;
      if (!isShareable(op))
        continue;
      if (2 * numEntries >= table.size())
        grow();
      uint32_t hash = hashOf(op);
      Entry &entry = find(hash, op);
      bool dominates = entry.op && entry.depth <= depth &&
                       open[entry.depth] == entry.op->getBlock() && entry.modeEpoch == modeEpoch;
      if (dominates && (entry.depth >= execDepth || op.motion() != Motion::Convergent)) {
        op->replaceAllUsesWith(entry.op);
        op->erase();
        continue;
      }
      numEntries += !entry.op;
      entry = {op, hash, depth, modeEpoch};
    }
    open.pop_back();
  }

private:
  struct Entry {
    Operation *op = nullptr;
    uint32_t hash = 0, depth = 0, modeEpoch = 0;
  };

  Entry &find(uint32_t hash, InstOp op) {
    size_t mask = table.size() - 1, index = hash & mask;
    while (table[index].op && (table[index].hash != hash || !isEquivalent(table[index].op, op)))
      index = (index + 1) & mask;
    return table[index];
  }

  void grow() {
    std::vector<Entry> old =
        std::exchange(table, std::vector<Entry>(std::max<size_t>(512, table.size() * 4)));
    for (const Entry &entry : old)
      if (entry.op)
        find(entry.hash, entry.op) = entry;
  }

  std::vector<Entry> table;
  size_t numEntries = 0;
  SmallVector<Block *> open;
  unsigned modeEpoch = 0;
};

void removeDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    InstOp(&op).prefetch(-1);
    for (Region &region : op.getRegions())
      removeDeadOps(region.front());
    if (InstOp(&op).isRemovable() && op.use_empty())
      op.erase();
  }
}

} // namespace

void eliminateCommonSubexpressions(Kernel &kernel) {
  Eliminator().visit(kernel.body(), 0);
  removeDeadOps(kernel.body());
}

} // namespace waveasm
