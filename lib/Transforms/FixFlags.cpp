// SCC and M0 are values, and earlier passes overlap their lives freely (known-faults R8). Where a
// use no longer finds its value in the register, the producer is repeated or the value is parked.

#include "waveasm/Transforms/Passes.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace waveasm {
namespace {

using enum Opcode;

class FlagFixer {
public:
  explicit FlagFixer(Kernel &kernel) : kernel(kernel), b(kernel) {}

  void run() {
    visit(kernel.body());
    if (kernel.optimize)
      for (Operation *op : repeated)
        if (op->use_empty())
          op->erase();
  }

private:
  void visit(Block &block) {
    scc = m0 = {};
    for (Operation &raw : llvm::make_early_inc_range(block)) {
      InstOp op = &raw;
      op.prefetch();
      // M0 first: its producer may overwrite SCC.
      for (Bank bank : {Bank::M0, Bank::Scc})
        for (OpOperand &use : op->getOpOperands())
          if (typeOf(use.get()).is(bank))
            use.set(makeCurrent(use.get(), op));
      noteResults(op);
      constrainToVcc(op);
      for (Region &region : op->getRegions()) {
        visit(region.front());
        scc = m0 = {};
      }
    }
  }

  /// What a flag register holds: a value of the input, and the value that now stands for it.
  struct Holder {
    Value original, current;
  };
  Holder &holderOf(Value flag) { return typeOf(flag).is(Bank::Scc) ? scc : m0; }

  void noteResults(InstOp op) {
    for (Value result : op->getResults())
      if (typeOf(result).isFlag())
        holderOf(result) = {result, result};
  }

  static bool isRepeatable(InstOp producer, InstOp user) {
    auto isFlag = [](Value value) { return typeOf(value).isFlag(); };
    auto isPinned = [](Value value) { return typeOf(value).isPhysical(); };
    bool isSameThere =
        producer.motion() == Motion::LaneWise ||
        (producer.motion() == Motion::Convergent && producer->getBlock() == user->getBlock());
    return isSameThere && llvm::none_of(producer->getOperands(), isFlag) &&
           llvm::none_of(producer->getResults(), isPinned);
  }

  Value makeCurrent(Value flag, InstOp user) {
    if (holderOf(flag).original == flag)
      return holderOf(flag).current;
    bool isScc = typeOf(flag).is(Bank::Scc);
    b.reason = isScc ? "SCC was overwritten" : "M0 was overwritten";
    InstOp producer = definingInst(flag), again;
    unsigned index = 0;
    if (isRepeatable(producer, user)) {
      b.setBefore(user);
      again = b.clone(producer);
      index = cast<OpResult>(flag).getResultNumber();
      repeated.insert(producer);
    } else {
      Value &copy = parked[flag];
      if (!copy) {
        b.setAfter(producer);
        copy =
            (isScc ? b.salu(s_cselect_b32, b.type(Bank::Sgpr), {b.constant(1), b.constant(0), flag})
                   : b.salu(s_mov_b32, b.type(Bank::Sgpr), flag))
                .result();
      }
      b.setBefore(user);
      again = isScc ? b.create(s_cmp_lg_u32, b.type(Bank::Scc), {copy, b.constant(0)})
                    : b.salu(s_mov_b32, b.type(Bank::M0), copy);
    }
    noteResults(again);
    holderOf(flag) = {flag, again.result(index)};
    return again.result(index);
  }

  /// Pins a copy that lives only beside the instruction. The allocator removes it where it can.
  void constrainToVcc(InstOp op) {
    for (auto [index, spec] : llvm::enumerate(op.row().operands())) {
      if (!spec.inVcc)
        continue;
      unsigned numResults = op.row().numResults;
      Value value = index < numResults ? op.result(index) : op.operand(index - numResults);
      if (typeOf(value).isPhysical())
        continue;
      RegType vcc = RegType::get(op->getContext(), Bank::Mask, 1, kVcc);
      b.reason = "operand must be in VCC";
      if (index >= numResults) {
        b.setBefore(op);
        op->setOperand(index - numResults, b.pack(vcc, value));
        continue;
      }
      b.setAfter(op);
      Value copy = b.pack(typeOf(value), value);
      value.replaceAllUsesExcept(copy, copy.getDefiningOp());
      value.setType(vcc);
    }
  }

  Kernel &kernel;
  InstBuilder b;
  Holder scc, m0;
  DenseMap<Value, Value> parked;
  llvm::SetVector<Operation *> repeated;
};

} // namespace

void fixFlags(Kernel &kernel) { FlagFixer(kernel).run(); }

} // namespace waveasm
