// A part of a short tuple that outlives the rest keeps its place, and many such parts leave only
// gaps in which no tuple fits. Here they are taken out at once, so that they can lie side by side.

#include "Internal.h"

using namespace mlir;

namespace waveasm {

void extractLongTails(const Liveness &liveness) {
  SmallVector<Operation *> repeats;
  for (const Liveness::Variable &tuple : liveness.variables) {
    InstOp source = definingInst(tuple.value);
    if (tuple.file != RegisterFile::Vector || tuple.width > Groups::kShortTuple || !source ||
        typeOf(tuple.value).isPhysical())
      continue;
    SmallVector<InstOp, 4> parts;
    for (InstOp user : tuple.value.getUsers()) {
      if (!user.is(Opcode::extract) || typeOf(user.result()).isPhysical() ||
          !typeOf(user.result()).is(Bank::Vgpr) || isReadInInactiveLanes(user.result()) ||
          liveness.variable(user.result()).start < tuple.start + Groups::kLongTail)
        continue;
      InstOp *same = llvm::find_if(parts, [&](InstOp part) {
        return part.modifiers().offset == user.modifiers().offset &&
               part.result().getType() == user.result().getType();
      });
      if (same == parts.end()) {
        parts.push_back(user);
        continue;
      }
      user->replaceAllUsesWith(*same);
      repeats.push_back(user);
    }
    for (InstOp part : parts)
      part->moveAfter(endOfRegion(source));
  }
  for (Operation *op : repeats)
    op->erase();
}

} // namespace waveasm
