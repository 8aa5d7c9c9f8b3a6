// Keeps values in memory across the edges of regions.
//
// Values that those edges join, and that could share a register, form a web. A web gets one slot,
// which behaves just as that register would: each member is stored where it is defined, under the
// same EXEC, and stays there for all its life. So an edge within a web costs nothing.

#include "Internal.h"

#include "llvm/ADT/BitVector.h"

using namespace mlir;

namespace waveasm {

/// Views stand just before their first users. Those that cross an edge go back to their sources,
/// so that they are stored at once, and the sources need no slots of their own.
static void hoistViews(const Liveness &liveness, RegisterFile file, const SpillCode &code) {
  auto crossesEdge = [](InstOp user) { return user.isEdge(); };
  for (InstOp op : liveness.ops) {
    if (!op || !(op.is(Opcode::extract) || op.is(Opcode::pack)) ||
        typeOf(op.result()).isPhysical() || fileOf(typeOf(op.result())) != file ||
        llvm::none_of(op->getUsers(), crossesEdge) || code.hasHome(op.result()))
      continue;
    const Liveness::Variable *last = nullptr;
    for (Value part : op->getOperands())
      if (const Liveness::Variable &source = liveness.variable(part);
          !last || source.start > last->start)
        last = &source;
    InstOp source = definingInst(last->value);
    bool hasOnlyFreeParts = llvm::all_of(op->getOperands(), [](Value part) {
      return typeOf(part).isAllocatable() && !typeOf(part).isPhysical();
    });
    if (hasOnlyFreeParts && source && source->getBlock() == op->getBlock() &&
        source.row().format != Format::Structural)
      op->moveAfter(source);
  }
}

/// An edge reads all its operands at once. Where too many of them go from `file` to another, they
/// are copied there one by one beforehand. Returns whether any were.
static bool copyAcrossFiles(const Liveness &liveness, RegisterFile file, unsigned limit,
                            InstBuilder &b) {
  bool hasCopied = false;
  for (InstOp edge : liveness.ops) {
    if (!edge || !edge.isEdge())
      continue;
    SmallVector<std::pair<OpOperand *, RegType>> crossing;
    unsigned total = 0;
    for (auto [result, use] :
         llvm::zip(edge.regionOfEdge()->getResults(), edge.forwardedOperands()))
      if (const Liveness::Variable &source = liveness.variable(use.get());
          source.file == file && source.width && !isUndef(use.get())) {
        total += source.width;
        if (RegType type = typeOf(result); fileOf(type) != file)
          crossing.emplace_back(&use, b.type(type.bank(), type.declaredWidth()));
      }
    if (total <= limit / 2)
      continue;
    b.setBefore(edge);
    b.reason = "to free a register";
    for (auto [use, type] : crossing)
      use->set(b.pack(type, use->get()));
    hasCopied |= !crossing.empty();
  }
  return hasCopied;
}

class SpillCode::Demoter {
public:
  Demoter(SpillCode &code, const Liveness &liveness, Groups &webs)
      : code(code), b(code.b), liveness(liveness), webs(webs) {}

  /// Chooses webs until the results that the region keeps in registers are at most `room` dwords.
  void choose(InstOp region, RegisterFile file, unsigned room) {
    for (Value result : region->getResults()) {
      const Liveness::Variable &variable = liveness.variable(result);
      if (variable.file != file || slotOf(result))
        continue;
      if (variable.width <= room || typeOf(result).isPhysical())
        room -= std::min<unsigned>(room, variable.width);
      else
        slots[webs.find(liveness.numberOf(result)).root] = code.newSlot(typeOf(result));
    }
  }

  bool run() {
    // Liveness goes by the regions' results, so everything is looked up before they change.
    SmallVector<std::pair<InstOp, llvm::BitVector>> regions;
    SmallVector<std::pair<Value, unsigned>, 0> members;
    for (const Liveness::Variable &variable : liveness.variables)
      if (std::optional<unsigned> slot = slotOf(variable.value))
        members.emplace_back(variable.value, *slot);
    for (InstOp op : liveness.ops) {
      if (!op || !op.isEdge())
        continue;
      storeOnEdge(op);
      llvm::BitVector isDemoted;
      for (Value result : op->getResults())
        isDemoted.push_back(slotOf(result).has_value());
      if (isDemoted.any())
        regions.emplace_back(op, isDemoted);
    }
    for (auto &[region, isDemoted] : regions)
      dropOperands(region, isDemoted);
    for (auto [value, slot] : members)
      settle(value, slot);
    for (auto &[region, isDemoted] : regions)
      dropResults(region, isDemoted);
    return !slots.empty();
  }

private:
  std::optional<unsigned> slotOf(Value value) {
    auto found = slots.find(webs.find(liveness.numberOf(value)).root);
    return found == slots.end() ? std::nullopt : std::optional(found->second);
  }

  /// Stores what the edge brings from outside the web.
  void storeOnEdge(InstOp edge) {
    llvm::SmallDenseSet<unsigned> written;
    b.setBefore(edge);
    for (auto [result, use] :
         llvm::zip(edge.regionOfEdge()->getResults(), edge.forwardedOperands())) {
      std::optional<unsigned> slot = slotOf(result);
      if (!slot || slotOf(use.get()) == slot)
        continue;
      // It is the store before a loop that keeps the slot live round the back edge.
      bool needsValue = edge.is(Opcode::loop) && isUndef(use.get()) &&
                        !edge.body().getArgument(result.getResultNumber()).use_empty();
      code.store(needsValue ? b.constant(0) : use.get(), typeOf(result), *slot);
      written.insert(*slot);
    }
    // The edge reads all its values at once, but the stores come one by one and before it.
    for (Value operand : edge->getOperands())
      if (std::optional<unsigned> slot = slotOf(operand); slot && written.contains(*slot))
        overwritten.insert(operand);
  }

  /// A member that a region defines becomes a reload, and any other is stored.
  void settle(Value value, unsigned slot) {
    InstOp source = definingInst(value);
    code.setAfterDefinition(value);
    if (source && !source.isRegion()) {
      code.store(value, typeOf(value), slot);
      if (!overwritten.contains(value))
        code.homes[value] = slot;
    } else if (!value.use_empty()) {
      Value reloaded = code.load(typeOf(value), slot);
      value.replaceAllUsesWith(reloaded);
      if (overwritten.contains(value))
        code.fleeting.insert(reloaded.getDefiningOp());
    }
  }

  static void dropOperands(InstOp region, const llvm::BitVector &isDemoted) {
    auto drop = [&](InstOp edge) {
      SmallVector<Value> operands(edge->getOperands().drop_back(edge.forwardedOperands().size()));
      for (auto [index, use] : llvm::enumerate(edge.forwardedOperands()))
        if (!isDemoted[index])
          operands.push_back(use.get());
      edge->setOperands(operands);
    };
    drop(region);
    for (unsigned arm = 0; arm < region->getNumRegions(); ++arm)
      drop(region.yield(arm));
  }

  void dropResults(InstOp region, const llvm::BitVector &isDemoted) {
    SmallVector<Value> kept;
    for (OpResult result : region->getResults())
      if (!isDemoted[result.getResultNumber()])
        kept.push_back(result);
    b.setBefore(region);
    InstOp narrower = b.create(region.opcode(), llvm::to_vector(ValueRange(kept).getTypes()),
                               llvm::to_vector(region->getOperands()), region->getNumRegions());
    narrower.properties() = region.properties();
    if (region.is(Opcode::loop))
      region.body().eraseArguments(isDemoted);
    for (unsigned arm = 0; arm < region->getNumRegions(); ++arm)
      narrower->getRegion(arm).takeBody(region->getRegion(arm));
    for (auto [old, result] : llvm::zip(kept, narrower->getResults()))
      old.replaceAllUsesWith(result);
    region->erase();
  }

  SpillCode &code;
  InstBuilder &b;
  const Liveness &liveness;
  Groups &webs;
  /// By the root of a web.
  DenseMap<uint32_t, unsigned> slots;
  /// Members that are still read after an edge has stored the next value in their slot.
  DenseSet<Value> overwritten;
};

void SpillCode::demoteResults(std::optional<Liveness> &liveness, RegisterFile file,
                              unsigned limit) {
  if (copyAcrossFiles(*liveness, file, limit, b))
    liveness.emplace(kernel);
  SmallVector<std::pair<InstOp, unsigned>> crowded;
  for (InstOp op : liveness->ops) {
    if (!op || !op.isRegion())
      continue;
    // A mask as the condition is read at the same moment.
    unsigned condition = file == RegisterFile::Scalar ? kernel.target().maskWidth() : 0;
    unsigned total = condition, widest = 0;
    for (Value result : op->getResults())
      if (const Liveness::Variable &variable = liveness->variable(result); variable.file == file) {
        total += variable.width;
        widest = std::max<unsigned>(widest, variable.width);
      }
    // If some must go, those that stay should leave the body room to work in.
    unsigned workspace = condition + std::max(limit / 8, 3 * widest);
    if (total > limit && widest)
      crowded.emplace_back(op, limit - std::min(limit, workspace));
  }
  if (crowded.empty())
    return;

  hoistViews(*liveness, file, *this);
  liveness.emplace(kernel);
  Groups webs;
  // The pins have been checked before.
  (void)webs.build(*liveness, kernel.target(), {}, Groups::Joins::RegionEdges);
  Demoter demoter(*this, *liveness, webs);
  for (auto [region, room] : crowded)
    demoter.choose(region, file, room);
  if (demoter.run())
    liveness.emplace(kernel);
}

} // namespace waveasm
