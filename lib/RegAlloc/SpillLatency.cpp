// A reload just before its use waits for scratch, and a store just after a load waits for that
// load. This moves reloads up and such stores down, within their blocks, as far as registers last.

#include "Internal.h"

using namespace mlir;

namespace waveasm {

bool comesFromMemory(Value value) {
  auto loads = [](InstOp op) { return op.row().isVmem() && op.row().has(flag::MayLoad); };
  InstOp source = definingInst(value);
  if (source && source.is(Opcode::extract))
    return comesFromMemory(source.operand(0));
  if (!source || !source.is(Opcode::if_))
    return source && loads(source);
  OpOperand &yielded = source.yield().forwardedOperands()[cast<OpResult>(value).getResultNumber()];
  return yielded.get().getParentBlock() == &source.body() && comesFromMemory(yielded.get());
}

namespace {

class SpillMover {
public:
  SpillMover(DenseMap<Value, unsigned> &homes, const Liveness &liveness, unsigned limit,
             unsigned slotDwords)
      : homes(homes), liveness(liveness), limit(limit),
        live(liveness.pressure(RegisterFile::Vector)), isAnchor(live.size()), placeOf(live.size()),
        slotDwords(slotDwords) {}

  void run(bool hoistsReloads) {
    findAnchors();
    sinkStores();
    if (hoistsReloads)
      hoistReloads();
    for (auto [position, place] : llvm::enumerate(placeOf))
      if (place && place != position)
        liveness.ops[position]->moveBefore(liveness.ops[place]);
  }

private:
  /// The ops that spill code may stand before. EXEC is not the block's own between a divergent
  /// region and its `restore_exec`.
  void findAnchors() {
    for (uint32_t position = 0; position < live.size(); ++position)
      if (InstOp op = liveness.ops[position])
        isAnchor[position] = !op.is(Opcode::spill) && !op.is(Opcode::reload) &&
                             !op.is(Opcode::precolored) && !op.is(Opcode::restore_exec);
    for (const Liveness::Scope &scope : llvm::drop_begin(liveness.scopes))
      if (Operation *end = endOfRegion(scope.region); end != scope.region)
        for (uint32_t position = scope.yield + 1; liveness.ops[position] != end; ++position)
          isAnchor[position] = false;
  }

  /// What the vector spill or reload at `position` moves, or null.
  const Liveness::Variable *movedAt(uint32_t position) const {
    InstOp op = liveness.ops[position];
    if (!op || (!op.is(Opcode::spill) && !op.is(Opcode::reload)))
      return nullptr;
    Value value = op.is(Opcode::spill) ? op.operand(0) : op.result();
    return typeOf(value).isVector() ? &liveness.variable(value) : nullptr;
  }

  bool mayStandAt(uint32_t place, uint32_t position) const {
    return isAnchor[place] && liveness.scopeAt[place] == liveness.scopeAt[position];
  }

  void occupy(uint32_t from, uint32_t to, unsigned width) {
    for (; from < to; ++from)
      live[from] += width;
  }

  void sinkStores() {
    std::vector<uint32_t> nextAccess(slotDwords, UINT32_MAX);
    for (uint32_t position = live.size(); position--;) {
      const Liveness::Variable *value = movedAt(position);
      if (!value)
        continue;
      InstOp op = liveness.ops[position];
      auto slot = MutableArrayRef(nextAccess).slice(op.modifiers().offset, value->width);
      uint32_t &place = placeOf[position] = position;
      if (op.is(Opcode::spill) && !op.modifiers().imm && comesFromMemory(value->value) &&
          value->file == RegisterFile::Vector && !typeOf(value->value).isPhysical()) {
        uint32_t end = liveness.endOf(*value);
        uint32_t last = std::min({position + kMemoryDistance, *llvm::min_element(slot),
                                  liveness.scopes[liveness.scopeAt[position]].yield});
        for (uint32_t next = position + 1;
             next < last && (next <= end || live[next - 1] + value->width <= limit); ++next)
          place = mayStandAt(next, position) ? next : place;
        occupy(end, place, value->width);
        // A later round of spilling would take it to be in its slot from the start.
        if (place != position)
          homes.erase(value->value);
      }
      llvm::fill(slot, position);
    }
  }

  void hoistReloads() {
    std::vector<uint32_t> lastStore(slotDwords);
    for (uint32_t position = 0; position < live.size(); ++position) {
      const Liveness::Variable *value = movedAt(position);
      if (!value)
        continue;
      InstOp op = liveness.ops[position];
      auto slot = MutableArrayRef(lastStore).slice(op.modifiers().offset, value->width);
      uint32_t &place = placeOf[position];
      if (op.is(Opcode::spill)) {
        llvm::fill(slot, place);
      } else if (!op.modifiers().imm && value->file == RegisterFile::Vector) {
        uint32_t first = std::max({position - std::min(position, kMemoryDistance),
                                   *llvm::max_element(slot), liveness.scopes[value->scope].start});
        for (uint32_t next = position - 1;
             next > first && std::max(live[next], live[next - 1]) + value->width <= limit; --next)
          place = mayStandAt(next, position) ? next : place;
        if (place != position)
          occupy(place - 1, position, value->width);
      }
    }
  }

  DenseMap<Value, unsigned> &homes;
  const Liveness &liveness;
  unsigned limit;
  /// By position. A spill or a reload goes just before the op at its place.
  std::vector<uint32_t> live;
  std::vector<bool> isAnchor;
  std::vector<uint32_t> placeOf;
  unsigned slotDwords;
};

} // namespace

void SpillCode::hideLatency(const Liveness &liveness, unsigned limit, bool usesScratch) {
  SpillMover(homes, liveness, limit, slotStarts.back()).run(usesScratch);
}

} // namespace waveasm
