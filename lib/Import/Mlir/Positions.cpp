// Makes the locations of a parsed text without entering them in MLIR's table of attributes.

#include "Positions.h"
#include "Wrap.h"

#include "mlir/IR/Location.h"

using namespace mlir;

namespace waveasm::source {

using Storage = StorageUniquer::BaseStorage;
using IsEqual = function_ref<bool(const Storage *)>;
using Make = function_ref<Storage *(StorageUniquer::StorageAllocator &)>;

// clang-format off
WRAP(Storage *, Unique, "_ZN4mlir14StorageUniquer28getParametricStorageTypeImplENS_6TypeIDEjN4llvm12function_refIFbPKNS0_11BaseStorageEEEENS3_IFPS4_RNS0_16StorageAllocatorEEEE",
     StorageUniquer *, TypeID, unsigned, IsEqual, Make);
// clang-format on

static thread_local DistinctPositions *active = nullptr;

DistinctPositions::DistinctPositions() { active = this; }
DistinctPositions::~DistinctPositions() { active = nullptr; }

Storage *wrappedUnique(StorageUniquer *self, TypeID id, unsigned hash, IsEqual isEqual, Make make) {
  if (id != TypeID::get<FileLineColRange>() || !active)
    return realUnique(self, id, hash, isEqual, make);
  if (active->allocator)
    return make(*active->allocator);
  return realUnique(self, id, hash, isEqual, [&](StorageUniquer::StorageAllocator &allocator) {
    active->allocator = &allocator;
    return make(allocator);
  });
}

} // namespace waveasm::source
