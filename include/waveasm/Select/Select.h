// Instruction selection: from the generic graph to the waveasm dialect.

#ifndef WAVEASM_SELECT_SELECT_H
#define WAVEASM_SELECT_SELECT_H

#include "waveasm/Dialect/Kernel.h"
#include "waveasm/Generic/Graph.h"

namespace waveasm {

struct SelectOptions {
  /// Asks the launch to put the first arguments in SGPRs, where the target can.
  bool preloadArguments = true;
  /// Turns a node's source location into MLIR's.
  llvm::function_ref<mlir::Location(SourceLocation)> locate;
  /// Bounds the preloaded arguments, and the tuples that are loaded or carried in one piece.
  RegisterBudget budget;
};

/// Fills the kernel's empty body from a graph that has been through `simplify`.
mlir::LogicalResult selectInstructions(gen::Graph &graph, Kernel &kernel,
                                       const SelectOptions &options);

} // namespace waveasm

#endif
