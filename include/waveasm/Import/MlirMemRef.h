// Memrefs as nodes, and the loads and stores of their elements.

#ifndef WAVEASM_IMPORT_MLIRMEMREF_H
#define WAVEASM_IMPORT_MLIRMEMREF_H

#include "waveasm/Import/MlirImporter.h"

namespace waveasm::source {

/// Every field of a memref, static or not. The offset, sizes and strides are i64.
struct MemRef {
  gen::Pointer base;
  Node *offset;
  Nodes sizes, strides;
};

MemRef getMemRef(Importer &im, mlir::Value value);
/// Keeps only the fields that the value's type leaves dynamic.
void setMemRef(Importer &im, mlir::Value value, const MemRef &memref);
const MemRefLayout &layoutOf(Importer &im, mlir::Value memref);
/// A static list whose dynamic entries are taken from `dynamic` in order.
Nodes mixedList(Importer &im, llvm::ArrayRef<int64_t> entries, llvm::ArrayRef<Node *> dynamic);
/// Row-major, with no gaps.
Nodes contiguousStrides(gen::Builder &b, llvm::ArrayRef<Node *> sizes);
/// A memref at `base` with the offset and strides of the value's type, contiguous where dynamic.
void setMemRefAt(Importer &im, mlir::Value value, const gen::Pointer &base,
                 llvm::ArrayRef<Node *> dynamicSizes);
/// Reserves LDS or scratch for a memref of static shape.
gen::Pointer allocate(Importer &im, mlir::Type type, gen::Space space, uint64_t alignment);

/// An element of a memref.
struct Place {
  const MemRefLayout *layout;
  gen::Pointer base;
  /// Elements from the base, as wide as an address.
  Node *index;
  /// Further elements. Kept apart, so that the accesses of an unrolled tile share the rest.
  uint64_t constant = 0;

  /// `indices` are signed integers of any width.
  static Place of(Importer &im, mlir::Value memref, llvm::ArrayRef<Node *> indices);
  static Place of(Importer &im, mlir::Value memref, mlir::ValueRange indices) {
    return of(im, memref, im.getAll(indices));
  }
  Place advanced(gen::Builder &b, Node *elements) const;
  Place advanced(gen::Builder &b, int64_t elements) const;
  /// Fails for four-bit elements unless this one is known to start a byte.
  gen::Pointer pointer(Importer &im) const;
};

/// For an op with MLIR's usual `alignment` and `nontemporal` attributes.
gen::AccessOptions accessOptions(Importer &im, std::optional<uint64_t> alignment, bool nontemporal,
                                 bool isStore);

/// A scalar or a vector, of consecutive elements. Their own alignment is always assumed.
Node *load(Importer &im, const Place &place, gen::Type type, gen::AccessOptions options = {});
void store(Importer &im, const Place &place, Node *value, gen::AccessOptions options = {});

/// The places of a vector's elements in order, with the masks that guard them.
class MaskedRuns {
public:
  /// Adds as many consecutive elements as `mask` has.
  void add(gen::Builder &b, const Place &first, Node *mask);
  Node *load(Importer &im, Node *passThrough, const gen::AccessOptions &options) const;
  void store(Importer &im, Node *value, const gen::AccessOptions &options) const;

private:
  struct Run {
    Place place;
    Node *mask;
    unsigned firstElement, count;
  };
  using GroupFn = llvm::function_ref<void(llvm::ArrayRef<Run>, Node *)>;
  void forEachGroup(Importer &im, GroupFn visit) const;

  llvm::SmallVector<Run, 8> runs;
  unsigned elements = 0;
};

} // namespace waveasm::source

#endif
