// A walk over a long block waits for memory at every op, since each link is in the op before it.
// Every step of such a walk, MLIR's own included, calls one function of MLIR, which the linker
// sends here. Heap.cpp puts ops of one size side by side, so the bytes near an op are the ops that
// the walk is about to reach, whichever way it goes.

#include "mlir/IR/Operation.h"

mlir::Operation *
opOfNode(llvm::ilist_node<mlir::Operation> *node) asm("__wrap_" WAVEASM_OP_OF_NODE);

mlir::Operation *opOfNode(llvm::ilist_node<mlir::Operation> *node) {
  constexpr int kBytesAhead = 2048, kLine = 64;
  for (int line = 0; line < 4; ++line)
    for (int ahead : {kBytesAhead, -kBytesAhead})
      __builtin_prefetch(reinterpret_cast<const char *>(node) + ahead + line * kLine);
  return static_cast<mlir::Operation *>(node);
}
