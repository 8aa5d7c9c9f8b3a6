// Makes divergence explicit enough for the allocator, which then sees only wave-level control flow.
//
// A vector needs nothing: lanes that EXEC leaves out keep what they had. A mask is written whole,
// so it is merged by lane. The saved EXEC is an ordinary value, which can be spilled.

#include "waveasm/Transforms/Passes.h"

using namespace mlir;

namespace waveasm {
namespace {

using enum Opcode;

class ExecLowering {
public:
  explicit ExecLowering(Kernel &kernel) : b(kernel) { b.reason = "lane mask"; }

  void visit(Block &block) {
    for (Operation &raw : llvm::make_early_inc_range(block)) {
      InstOp op = &raw;
      op.prefetch();
      for (Region &region : op->getRegions())
        visit(region.front());
      if (!op.isRegion() || !op.isDivergent())
        continue;
      if (op.is(loop))
        saveAndRestore(accumulateMasks(copyCarriedCondition(op)));
      else if (op->getNumRegions() == 2)
        splitArms(op);
      else
        lowerIf(op);
    }
  }

private:
  static bool isConstant(Value value, int64_t bits) {
    InstOp source = definingInst(value);
    return source && source.is(constant) && source.properties().value == bits;
  }

  /// `active` in the active lanes, and `others` in the rest.
  Value mergeLanes(Value active, Value others) {
    if (active == others)
      return active;
    Value exec = b.exec();
    if (isConstant(active, -1))
      return b.maskOp(s_or_b32, s_or_b64, {others, exec}).result();
    if (isConstant(others, -1))
      return b.maskOp(s_orn2_b32, s_orn2_b64, {active, exec}).result();
    Value kept = isConstant(others, 0)
                     ? others
                     : b.maskOp(s_andn2_b32, s_andn2_b64, {others, exec}).result();
    if (isConstant(active, 0))
      return kept;
    Value added = b.maskOp(s_and_b32, s_and_b64, {active, exec}).result();
    return isConstant(others, 0) ? added : b.maskOp(s_or_b32, s_or_b64, {kept, added}).result();
  }

  void saveAndRestore(InstOp op) {
    op.modifiers().imm |= control::LeavesExec;
    b.setBefore(op);
    Value exec = b.exec(), saved = b.maskOp(s_mov_b32, s_mov_b64, exec).result();
    b.setAfter(op);
    b.create(restore_exec, {}, saved);
  }

  void lowerIf(InstOp op) {
    b.setBefore(op.yield());
    for (auto [result, yielded, otherwise] :
         llvm::zip(op->getResults(), op.yield().forwardedOperands(), op.forwardedOperands()))
      if (typeOf(result).is(Bank::Mask))
        yielded.set(mergeLanes(yielded.get(), otherwise.get()));
    saveAndRestore(op);
  }

  static bool isOutside(Value value, InstOp region) {
    return value.getParentBlock()->getParentOp() != region;
  }

  /// The vector from outside that the `else` arm computes `yielded` from, as in `x += y`.
  static Value updatedValue(Value yielded, InstOp region, unsigned budget = 3) {
    InstOp source = definingInst(yielded);
    if (isOutside(yielded, region))
      return typeOf(yielded).isVector() ? yielded : Value();
    if (!budget || !source || source.isRegion() || !source->getNumOperands())
      return {};
    Value operand = source.operand(source.row().matrix() ? 2 : 0);
    Value found = updatedValue(operand, region, budget - 1);
    return found || source->getNumOperands() < 2
               ? found
               : updatedValue(source.operand(1), region, budget - 1);
  }

  /// The second arm becomes an `if` of its own, which fills in the lanes that the first left.
  void splitArms(InstOp op) {
    b.setBefore(op);
    SmallVector<Type> types(op->getResultTypes());
    SmallVector<Value> operands{op.condition()};
    SmallVector<bool> needsSecond;
    llvm::SmallDenseSet<Value> passed;
    for (auto [result, taken, yielded] :
         llvm::zip(op->getResults(), op.yield(0)->getOperands(), op.yield(1)->getOperands())) {
      needsSecond.push_back(!isOutside(yielded, op));
      Value old = !needsSecond.back()    ? yielded
                  : isOutside(taken, op) ? taken
                                         : updatedValue(yielded, op);
      if (needsSecond.back() && (!old || old.getType() != result.getType() ||
                                 !typeOf(old).isVector() || !passed.insert(old).second))
        old = typeOf(result).is(Bank::Mask) ? b.constant(0) : b.undef(typeOf(result));
      operands.push_back(old);
    }
    InstOp first = b.create(if_, types, operands, 1);
    llvm::copy(first->getResults(), operands.begin() + 1);
    InstOp second = b.create(if_, types, operands, 1);
    first->getRegion(0).takeBody(op->getRegion(0));
    second->getRegion(0).takeBody(op->getRegion(1));
    // In the second arm's lanes the first `if` returns what it was given. Reading that in place of
    // the original lets the original die, so that both arms update one register.
    bool readsOtherLanes = second.body()
                               .walk([](Operation *inner) {
                                 return InstOp(inner).row().has(flag::ReadsInactiveLanes)
                                            ? WalkResult::interrupt()
                                            : WalkResult::advance();
                               })
                               .wasInterrupted();
    for (auto [given, result] : llvm::zip(first.forwardedOperands(), first->getResults()))
      if (Value old = given.get();
          !readsOtherLanes && typeOf(old).isVector() && old.getType() == result.getType())
        old.replaceUsesWithIf(
            result, [&](OpOperand &use) { return second->isProperAncestor(use.getOwner()); });
    for (auto [index, yielded] : llvm::enumerate(second.yield().forwardedOperands()))
      if (!needsSecond[index])
        yielded.set(first.result(index));
    first.modifiers().imm = op.modifiers().imm;
    second.modifiers().imm = op.modifiers().imm ^ control::Inverted;
    op->replaceAllUsesWith(second);
    op->erase();
    lowerIf(first);
    lowerIf(second);
  }

  /// The next trip's values overwrite the arguments before the branch reads its condition.
  InstOp copyCarriedCondition(InstOp op) {
    Value condition = op.condition();
    if (llvm::is_contained(op.body().getArguments(), condition)) {
      b.setBefore(op.yield());
      op.yield()->setOperand(0, b.pack(b.type(Bank::Mask), condition));
    }
    return op;
  }

  /// A mask that leaves the loop gathers each lane's last value in a carried mask of its own.
  InstOp accumulateMasks(InstOp op) {
    SmallVector<OpResult> masks;
    for (OpResult result : op->getResults())
      if (typeOf(result).is(Bank::Mask) && !result.use_empty())
        masks.push_back(result);
    if (masks.empty())
      return op;

    b.setBefore(op);
    SmallVector<Type> types(op->getResultTypes());
    SmallVector<Value> initial(op->getOperands());
    types.append(masks.size(), b.type(Bank::Mask));
    initial.append(masks.size(), b.constant(0));
    InstOp wider = b.create(loop, types, initial, 1);
    wider.modifiers() = op.modifiers();
    wider->getRegion(0).takeBody(op->getRegion(0));
    InstOp yield = wider.yield();
    b.setBefore(yield);
    for (OpResult result : masks) {
      BlockArgument gathered = wider.body().addArgument(result.getType(), op->getLoc());
      Value merged = mergeLanes(yield.operand(result.getResultNumber() + 1), gathered);
      yield->insertOperands(yield->getNumOperands(), merged);
      result.replaceAllUsesWith(wider.result(gathered.getArgNumber()));
    }
    op->replaceAllUsesWith(wider->getResults().take_front(op->getNumResults()));
    op->erase();
    return wider;
  }

  InstBuilder b;
};

} // namespace

void lowerExec(Kernel &kernel) { ExecLowering(kernel).visit(kernel.body()); }

} // namespace waveasm
