// Writes spills and reloads, and lays out their slots.
//
// A value is stored once, where it is defined, so under an EXEC that covers every lane in which it
// has a meaning. A reload serves only its own block and those inside it (known-faults R7).

#include "Internal.h"

#include <map>
#include <queue>

using namespace mlir;

namespace waveasm {

SpillCode::SpillCode(Kernel &kernel) : kernel(kernel), b(kernel) {}

unsigned SpillCode::newSlot(RegType type) {
  unsigned start = slotStarts.back();
  slotStarts.push_back(start + type.width(kernel.target()));
  return start;
}

void SpillCode::store(Value value, RegType type, unsigned slot, bool wholeWave) {
  if (isUndef(value))
    return;
  b.reason = "spill";
  if (typeOf(value).is(Bank::Imm))
    value = b.pack(type, SmallVector<Value>(type.width(kernel.target()), value));
  else if (!typeOf(value).isAllocatable() || typeOf(value).isVector() != type.isVector())
    value = b.pack(type, value);
  Modifiers &modifiers = b.create(Opcode::spill, {}, value).modifiers();
  modifiers.offset = slot;
  modifiers.imm = wholeWave ? spills::WholeWave : 0;
}

Value SpillCode::load(RegType type, unsigned slot, bool wholeWave) {
  b.reason = "reload";
  InstOp op = b.create(Opcode::reload, b.type(type.bank(), type.declaredWidth()), {});
  op.modifiers().offset = slot;
  op.modifiers().imm = wholeWave ? spills::WholeWave : 0;
  return op.result();
}

Operation *endOfRegion(InstOp region) {
  Operation *end = region;
  if (region.isRegion() && region.isDivergent())
    while (!InstOp(end).is(Opcode::restore_exec))
      end = end->getNextNode();
  return end;
}

void SpillCode::setAfterDefinition(Value value) {
  InstOp source = definingInst(value);
  if (source && !source.is(Opcode::precolored))
    return b.setAfter(endOfRegion(source));
  b.setToStart(*value.getParentBlock());
  b.location = value.getLoc();
  // What the launch left is live from the very start, so it is stored before anything else.
  if (source) {
    source->moveBefore(&source->getBlock()->front());
    b.setAfter(source);
  }
}

bool SpillCode::isRematerializable(Value value) const {
  InstOp source = definingInst(value);
  if (!source || source->getNumResults() != 1 || typeOf(value).isPhysical())
    return false;
  if (source.is(Opcode::reload))
    return !fleeting.contains(source);
  // A comparison clears the bits of inactive lanes, and the merging of masks reads those.
  if (source.row().isValu() && !typeOf(value).isVector())
    return false;
  auto isAlwaysThere = [](Value operand) {
    return typeOf(operand).is(Bank::Imm) || isUndef(operand);
  };
  return source.motion() == Motion::LaneWise && llvm::all_of(source->getOperands(), isAlwaysThere);
}

void SpillCode::rewrite(const Liveness &liveness, Value value, ArrayRef<Use> uses) {
  if (llvm::none_of(uses, [](const Use &use) { return use.reloadAt; }))
    return;
  RegType type = typeOf(value);
  InstOp source = definingInst(value);
  bool needsAllLanes = type.isVector() && isReadInInactiveLanes(value);
  auto isDivergentAt = [&](uint32_t position) {
    return liveness.scopes[liveness.scopeAt[position]].isUnderDivergence;
  };
  bool isReload = source && source.is(Opcode::reload) && isRematerializable(value);
  bool isRecomputed = !isReload && isRematerializable(value) &&
                      !(needsAllLanes && llvm::any_of(uses, [&](const Use &use) {
                          return isDivergentAt(use.position);
                        }));
  unsigned slot = isReload ? source.modifiers().offset : 0;
  if (isReload || isRecomputed) {
    replaced.push_back(source);
  } else if (hasHome(value)) {
    slot = homes.lookup(value);
  } else {
    slot = newSlot(type);
    setAfterDefinition(value);
    store(value, type, slot,
          needsAllLanes && source && source.row().has(flag::WritesInactiveLanes) &&
              isDivergentAt(liveness.variable(value).start));
  }

  Value current = value;
  uint32_t currentAt = 0;
  for (const Use &use : uses) {
    InstOp user = use.operand->getOwner();
    bool isInScope =
        current == value ||
        (current && liveness.scopes[liveness.scopeAt[currentAt]].contains(use.position));
    uint32_t at = use.reloadAt ? use.reloadAt : isInScope ? 0 : use.position;
    if (at && (at != currentAt || !current)) {
      b.setBefore(liveness.ops[at]);
      bool wholeWave = needsAllLanes && isDivergentAt(at);
      currentAt = at;
      if (use.takesOnlyItsPart && at == use.position && !isRecomputed) {
        RegType part = typeOf(user.result());
        bool takesItDirectly = part.isVector() == type.isVector();
        use.operand->set(
            load(takesItDirectly ? part : b.type(type.bank(), part.width(kernel.target())),
                 slot + std::exchange(user.modifiers().offset, 0), wholeWave));
        current = {};
        continue;
      }
      b.reason = "made again to free a register";
      current = isRecomputed ? b.clone(source).result() : load(type, slot, wholeWave);
    }
    use.operand->set(current);
  }
}

void SpillCode::finishRewriting() {
  for (Operation *op : std::exchange(replaced, {}))
    if (op->use_empty()) {
      homes.erase(op->getResult(0));
      op->erase();
    }
}

// Slots.

std::pair<unsigned, unsigned> SpillCode::layOut(const Liveness &liveness, bool commit) {
  struct Life {
    uint32_t start = UINT32_MAX, end = 0;
    bool isVector = false;
    unsigned place = 0;
  };
  std::vector<Life> lives(slotStarts.size() - 1);
  if (lives.empty())
    return {0, 0};
  auto slotOf = [&](InstOp op) {
    return llvm::upper_bound(slotStarts, unsigned(op.modifiers().offset)) - slotStarts.begin() - 1;
  };
  auto isAccess = [](InstOp op) { return op && (op.is(Opcode::spill) || op.is(Opcode::reload)); };
  for (uint32_t position = 0; position < liveness.ops.size(); ++position) {
    InstOp op = liveness.ops[position];
    if (!isAccess(op))
      continue;
    Life &life = lives[slotOf(op)];
    life.start = std::min(life.start, position);
    life.end = position;
    life.isVector = typeOf(op.is(Opcode::spill) ? op.operand(0) : op.result()).isVector();
  }
  // A slot that is live into or out of a region is live all through it: a loop comes round again,
  // and the lanes that have left a divergent one keep their part.
  SmallVector<unsigned> order;
  for (auto [slot, life] : llvm::enumerate(lives)) {
    if (life.start > life.end)
      continue;
    Life own = life;
    for (uint32_t index = liveness.scopeAt[own.end]; !liveness.scopes[index].contains(own.start);
         index = liveness.scopes[index].parent)
      life.end = liveness.scopes[index].isLoop ? liveness.scopes[index].yield : life.end;
    for (uint32_t index = liveness.scopeAt[own.start]; !liveness.scopes[index].contains(own.end);
         index = liveness.scopes[index].parent)
      life.start = liveness.scopes[index].entry;
    order.push_back(slot);
  }
  llvm::stable_sort(order, [&](unsigned x, unsigned y) { return lives[x].start < lives[y].start; });

  unsigned sizes[2] = {};
  std::map<std::pair<bool, unsigned>, SmallVector<unsigned>> freePlaces;
  std::priority_queue<std::pair<uint32_t, unsigned>, std::vector<std::pair<uint32_t, unsigned>>,
                      std::greater<>>
      ending;
  auto kindOf = [&](unsigned slot) {
    return std::pair(lives[slot].isVector, slotStarts[slot + 1] - slotStarts[slot]);
  };
  for (unsigned slot : order) {
    for (; !ending.empty() && ending.top().first < lives[slot].start; ending.pop())
      freePlaces[kindOf(ending.top().second)].push_back(lives[ending.top().second].place);
    auto [isVector, width] = kindOf(slot);
    SmallVector<unsigned> &places = freePlaces[kindOf(slot)];
    lives[slot].place = places.empty() ? std::exchange(sizes[isVector], sizes[isVector] + width)
                                       : places.pop_back_val();
    ending.emplace(lives[slot].end, slot);
  }
  for (InstOp op : liveness.ops)
    if (commit && isAccess(op)) {
      unsigned slot = slotOf(op);
      op.modifiers().offset += lives[slot].place - slotStarts[slot];
    }
  return {sizes[0], sizes[1]};
}

} // namespace waveasm
