// Chooses which matrix operands live in AGPRs. The choice is made for a whole chain of
// accumulators at once, so that a matrix loop has no copies between the files.

#include "Internal.h"

#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;

namespace waveasm {
namespace {

bool isFreeVector(Value value) {
  return typeOf(value).is(Bank::Vgpr) && !typeOf(value).isPhysical();
}

std::optional<unsigned> accumulatorIndex(InstOp op) {
  if (!op || !op.row().matrix())
    return std::nullopt;
  return op.row().sources().back().tiedResult == 0 ? op.row().numSources - 1 : 2;
}

/// Whether the instruction can read an AGPR here whatever its other operands are.
bool readsAgpr(OpOperand &use) {
  InstOp user = use.getOwner();
  const InstInfo &row = user.row();
  if (row.format == Format::Structural)
    return true;
  const OperandSpec &spec = row.sources()[use.getOperandNumber()];
  return (spec.accepts & accepts::Agpr) && !row.has(flag::Atomic) &&
         !(row.modifiers & bit(Modifier::offset1)) && (row.matrix() || spec.tiedResult < 0);
}

bool isPlainLoad(InstOp op) {
  return op && op.row().has(flag::MayLoad) && op.isRemovable() &&
         (op.row().specs[0].accepts & accepts::Agpr) && op.row().sources().back().tiedResult < 0;
}

class AccumulatorMover {
public:
  AccumulatorMover(Kernel &kernel, const Liveness &liveness)
      : liveness(liveness), target(kernel.target()), b(kernel), webs(liveness.variables.size()) {
    b.reason = "between VGPRs and AGPRs";
  }

  bool run(unsigned excess, unsigned room, unsigned limit) {
    findWebs();
    std::vector<uint32_t> pressure = liveness.pressure(RegisterFile::Vector);
    uint32_t peak = llvm::max_element(pressure) - pressure.begin();
    struct Web {
      SmallVector<Value> values;
      uint64_t copies = 0;
      unsigned atPeak = 0;
      bool feedsMatrix = false, isBlocked = false;
    };
    std::vector<Web> all(webs.getNumClasses());
    for (auto [number, variable] : llvm::enumerate(liveness.variables)) {
      if (!variable.width || variable.file != RegisterFile::Vector)
        continue;
      Web &web = all[webs[number]];
      InstOp source = definingInst(variable.value);
      web.values.push_back(variable.value);
      web.isBlocked |=
          !isFreeVector(variable.value) || !canDefineAgpr(source) || variable.width > limit;
      web.feedsMatrix |= accumulatorIndex(source).has_value();
      for (OpOperand &use : variable.value.getUses()) {
        InstOp user = use.getOwner();
        web.feedsMatrix |= user.row().matrix() != nullptr;
        if (user->getNumResults() && !user.isRegion() &&
            (!readsAgpr(use) || (!user.row().matrix() && !inOneWeb(user.result(), variable.value))))
          web.copies += weightAt(liveness.variable(user.result()).scope);
      }
      if (source && source.is(Opcode::pack))
        web.copies += weightAt(variable.scope) * source->getNumOperands();
      liveness.forEachRange(variable, [&](unsigned, uint32_t start, uint32_t end) {
        web.atPeak += start <= peak && peak < end;
      });
    }
    llvm::erase_if(all,
                   [](const Web &web) { return web.isBlocked || !web.feedsMatrix || !web.atPeak; });
    llvm::stable_sort(
        all, [](const Web &x, const Web &y) { return x.copies * y.atPeak < y.copies * x.atPeak; });

    unsigned moved = 0;
    for (const Web &web : all)
      if (moved < excess && moved + web.atPeak <= room) {
        moved += web.atPeak;
        for (Value value : web.values)
          value.setType(b.type(Bank::Agpr, typeOf(value).declaredWidth()));
        llvm::for_each(web.values, [&](Value value) { repair(value); });
      }
    for (InstOp op : liveness.ops)
      if (accumulatorIndex(op))
        keepWithin(op, limit);
    return moved;
  }

private:
  /// No spilling helps a product whose own operands overfill the AGPRs.
  void keepWithin(InstOp product, unsigned limit) {
    auto agprsOf = [](Value value) {
      return typeOf(value).is(Bank::Agpr) ? typeOf(value).declaredWidth() : 0;
    };
    unsigned total = agprsOf(product.result());
    for (OpOperand &use : product->getOpOperands()) {
      unsigned width = use.getOperandNumber() == accumulatorIndex(product) ? 0 : agprsOf(use.get());
      if (width && total + width > limit)
        copyFor(use, Bank::Vgpr);
      else
        total += width;
    }
  }

  static bool canDefineAgpr(InstOp source) {
    return !source || source.row().matrix() || isPlainLoad(source) ||
           source.row().format == Format::Structural;
  }
  bool inOneWeb(Value x, Value y) {
    return webs[liveness.numberOf(x)] == webs[liveness.numberOf(y)];
  }
  uint64_t weightAt(uint32_t scope) {
    return uint64_t(1) << std::min(4 * liveness.scopes[scope].loopDepth, 24);
  }

  void findWebs() {
    auto join = [&](Value x, Value y) {
      if (isFreeVector(x) && isFreeVector(y) && canDefineAgpr(definingInst(y)))
        webs.join(liveness.numberOf(x), liveness.numberOf(y));
    };
    auto isMatrixResult = [](Value value) {
      return accumulatorIndex(definingInst(value)).has_value();
    };
    for (InstOp op : liveness.ops) {
      if (!op)
        continue;
      if (std::optional<unsigned> index = accumulatorIndex(op)) {
        Value sum = op.operand(*index);
        join(op.result(), sum);
        if (InstOp view = definingInst(sum); view && view.is(Opcode::extract))
          join(sum, view.operand(0));
      } else if (op.isEdge() ||
                 (op.is(Opcode::pack) && llvm::all_of(op->getOperands(), isMatrixResult))) {
        forEachCopy(op, target,
                    [&](Value to, unsigned, Value from, unsigned, unsigned) { join(to, from); });
      }
      if (op.is(Opcode::loop))
        for (auto [result, argument] : llvm::zip(op->getResults(), op.body().getArguments()))
          join(result, argument);
    }
    webs.compress();
  }

  void copyFor(OpOperand &use, Bank bank) {
    b.setBefore(use.getOwner());
    use.set(b.pack(b.type(bank, typeOf(use.get()).declaredWidth()), use.get()));
  }

  /// Adds the copies that a value's move to AGPRs calls for.
  void repair(Value value) {
    InstOp source = definingInst(value);
    if (std::optional<unsigned> index = accumulatorIndex(source);
        index && typeOf(source.operand(*index)).is(Bank::Vgpr))
      copyFor(source->getOpOperand(*index), Bank::Agpr);
    for (OpOperand &use : llvm::make_early_inc_range(value.getUses())) {
      InstOp user = use.getOwner();
      bool isAccumulator = accumulatorIndex(user) == use.getOperandNumber();
      if (!readsAgpr(use) || (isAccumulator && !typeOf(user.result()).is(Bank::Agpr))) {
        copyFor(use, Bank::Vgpr);
      } else if (user.is(Opcode::extract) && isFreeVector(user.result()) &&
                 llvm::all_of(user.result().getUses(), [](OpOperand &inner) {
                   return readsAgpr(inner) && InstOp(inner.getOwner()).row().has(flag::MayStore);
                 })) {
        user.result().setType(b.type(Bank::Agpr, typeOf(user.result()).declaredWidth()));
      }
    }
  }

  const Liveness &liveness;
  const Target &target;
  InstBuilder b;
  llvm::IntEqClasses webs;
};

} // namespace

bool moveToAccumulators(Kernel &kernel, const Liveness &liveness, unsigned excess, unsigned room,
                        unsigned limit) {
  return AccumulatorMover(kernel, liveness).run(excess, room, limit);
}

} // namespace waveasm
