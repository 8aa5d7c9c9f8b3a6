#ifndef WAVEASM_IMPORT_MLIR_POSITIONS_H
#define WAVEASM_IMPORT_MLIR_POSITIONS_H

#include "mlir/Support/StorageUniquer.h"

namespace waveasm::source {

/// While this lives, the file locations that this thread makes are not uniqued. Each op of a text
/// has a place of its own, so the search never finds one, and in a long text it misses the cache.
/// Such locations must be compared by value. All must be of one context.
struct DistinctPositions {
  DistinctPositions();
  DistinctPositions(const DistinctPositions &) = delete;
  DistinctPositions &operator=(const DistinctPositions &) = delete;
  ~DistinctPositions();

  /// The context's, once it has been seen.
  mlir::StorageUniquer::StorageAllocator *allocator = nullptr;
};

} // namespace waveasm::source

#endif
