// Walks one kernel and keeps the nodes that stand for its values. It names no source op.

#ifndef WAVEASM_IMPORT_MLIRIMPORTER_H
#define WAVEASM_IMPORT_MLIRIMPORTER_H

#include "waveasm/Generic/Arithmetic.h"
#include "waveasm/Generic/Memory.h"
#include "waveasm/Import/Options.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"
#include "mlir/IR/SymbolTable.h"

#include <memory>

namespace waveasm::source {

using gen::Node;
using gen::Nodes;
using Graphs = std::vector<std::unique_ptr<gen::Graph>>;
using Dimensions = std::array<uint32_t, 3>;

class Importer;
using Handler = void (*)(Importer &, mlir::Operation *);

/// What the input says about how a kernel is launched and run.
struct KernelSettings {
  std::optional<Target> target;
  std::optional<unsigned> waveSize;
  std::optional<Dimensions> workgroupSize, gridSize, clusterSize;
  uint32_t maxWorkgroupSize = 1024, minWavesPerSimd = 1;
  bool flushF32Denormals = false, flushF16F64Denormals = false;
  /// Wave's argument layout, its promise that arguments do not alias, and its fusing.
  bool isWave = false;
};

/// What a memref's type fixes. Its offset and strides count elements.
struct MemRefLayout {
  mlir::MemRefType type;
  /// `Flat` stands for the default space, whose pointers are global unless a kernel makes others.
  gen::Space space;
  gen::Type element;
  /// The room that an element takes: four bits, or a power of two of whole bytes.
  unsigned storageBits;
  int64_t offset;
  llvm::SmallVector<int64_t, 4> strides;
};

/// How the values of an MLIR type are held.
struct TypeInfo {
  /// One for a scalar, or for a vector of any rank, which is flattened. For a memref: the base, the
  /// descriptor of a buffer, then the offset, sizes and strides that its type leaves dynamic.
  llvm::SmallVector<gen::Type, 1> parts;
  std::optional<MemRefLayout> layout;
  /// Set for a pointer.
  std::optional<gen::Space> pointerSpace;
  /// A pointer that only Wave's kernels take.
  bool isBinding = false;
  bool isSupported = true;
};

/// Of every allocation, so that the widest access suits its start.
inline constexpr unsigned kLdsAlignment = 16;

/// What a walk learns that earlier ops needed to know. If it changes, the walk is repeated.
/// Each field moves one way only.
struct Foresight {
  /// A pointer in the default space may lead to LDS or scratch.
  bool hasFlatPointers = false;
  /// Where dynamic LDS starts.
  uint32_t staticLdsBytes = 0;
  /// Of the base of every memref in LDS, and so of those that pass through regions.
  uint32_t ldsBaseAlignment = kLdsAlignment;
  bool operator==(const Foresight &) const = default;
};

class Importer {
public:
  Importer(gen::Graph &graph, const KernelSettings &settings, FpContract contraction,
           const Foresight &foresight);

  gen::Builder b;
  const KernelSettings &settings;
  mlir::SymbolTableCollection symbols;
  const Target &target() const { return b.target(); }

  /// Stops the import with an error at the present op, whose name goes before the message.
  Node *fail(const llvm::Twine &message, gen::Type type = gen::kI32) {
    return b.fail(message, type);
  }
  /// Fails, and returns false, unless the target is one of `chips`.
  bool require(ChipSet chips);
  /// The innermost op whose handler failed, if one did.
  mlir::Operation *failedOp() const { return firstFailedOp; }

  // Types. One that is not supported fails, and is taken for an i32.

  const TypeInfo &infoOf(mlir::Type type);
  gen::Type typeOf(mlir::Type type) { return infoOf(type).parts.front(); }
  gen::Type resultType(mlir::Operation *op) { return typeOf(op->getResult(0).getType()); }
  /// Of the elements.
  gen::FloatFormat formatOf(mlir::Type type);

  // Values.

  llvm::ArrayRef<Node *> partsOf(mlir::Value value);
  Node *get(mlir::Value value) { return partsOf(value).front(); }
  /// The parts of all of them, in order.
  Nodes getAll(mlir::ValueRange values);
  void set(mlir::Value value, llvm::ArrayRef<Node *> parts);
  /// Shares `parts` out among the values.
  void setAll(mlir::ValueRange values, llvm::ArrayRef<Node *> parts);
  Nodes undefined(mlir::TypeRange types);
  /// An integer, a float, or a dense vector of either.
  Node *constant(mlir::Attribute value, mlir::Type type);

  /// A float of any format; those narrower than 16 bits are converted to `wide`.
  Node *getFloat(mlir::Value value, gen::FloatFormat wide = gen::FloatFormat::F32);
  Node *widen(Node *value, mlir::Type type, gen::FloatFormat wide = gen::FloatFormat::F32);
  /// Undoes `widen`, rounding to nearest.
  Node *narrow(Node *value, mlir::Type type);
  /// Applies the options' rule for fusing to an op's own flags.
  gen::Flags withContraction(gen::Flags flags) const;

  // Regions. They may have any number of blocks.

  /// Returns the parts that the region yields, which are undefined after a failure.
  Nodes importRegion(mlir::Region &region, llvm::ArrayRef<Node *> arguments,
                     mlir::TypeRange resultTypes);
  /// The same for the body of a function, which must not be running already.
  Nodes inlineCall(mlir::Region &body, llvm::ArrayRef<Node *> arguments,
                   mlir::TypeRange resultTypes);
  /// For a terminator that leaves its region.
  void yield(llvm::ArrayRef<Node *> parts);
  /// For a terminator with successors: goes to the first whose condition holds, else to the last.
  void branch(llvm::ArrayRef<Node *> conditions, llvm::ArrayRef<mlir::Block *> successors,
              llvm::ArrayRef<mlir::ValueRange> arguments);
  /// Whether every lane of the workgroup certainly runs the present op, and only once.
  bool isAtTopLevel() const { return !b.currentBody()->parent; }

  // Memory.

  /// The pointer that an address in the default space stands for.
  gen::Pointer resolveFlat(Node *address);
  /// The address in the default space of a pointer outside a buffer.
  Node *makeFlat(const gen::Pointer &pointer);
  Node *dynamicLdsAddress();
  /// Must be told of every new base of a memref in LDS.
  void noteLdsBase(const Node *address);
  /// Makes the storage of a global on its first use.
  Node *storageOf(mlir::Operation *global, llvm::function_ref<Node *()> allocate);
  /// The descriptors that hold no byte from `kOutOfRange` on.
  llvm::DenseSet<Node *> boundedDescriptors;
  static constexpr uint32_t kOutOfRange = 1u << 31;

  /// What a repeat of the walk would have to know.
  Foresight learnedForesight() const;

private:
  struct Frame;

  void importBlock(mlir::Block &block);
  Nodes importBlocks(mlir::Region &region, Frame &blocks);
  Handler handlerFor(mlir::OperationName name);
  bool describe(mlir::Type type, TypeInfo &info);
  bool describeMemRef(mlir::MemRefType type, TypeInfo &info);

  FpContract contraction;
  const Foresight foresight;
  bool madeFlatPointer = false, assumedGlobalPointer = false, usesDynamicLds = false;
  bool assumedLdsAlignment = false;
  uint32_t ldsBaseAlignment = kLdsAlignment;
  mlir::Operation *firstFailedOp = nullptr;
  Frame *frame = nullptr;
  size_t importedOps = 0;

  llvm::BumpPtrAllocator arena;
  /// Values that are made together are used together, so their entries should share cache lines.
  struct NeighbourlyHash : llvm::DenseMapInfo<mlir::Value> {
    static unsigned getHashValue(mlir::Value value) { return uintptr_t(value.getImpl()) >> 6; }
  };
  llvm::DenseMap<mlir::Value, llvm::ArrayRef<Node *>, NeighbourlyHash> values;
  std::deque<TypeInfo> typeStorage;
  llvm::DenseMap<mlir::Type, const TypeInfo *> types;
  llvm::DenseMap<mlir::OperationName, Handler> handlers;
  llvm::DenseMap<Node *, gen::Pointer> narrowPointers;
  llvm::DenseMap<mlir::Operation *, Node *> globals;
  llvm::SmallVector<mlir::Region *> callStack;
};

/// The space of one of LLVM's address space numbers.
std::optional<gen::Space> spaceNumbered(int64_t number);
gen::Type addressType(gen::Space space);
/// Of an element of at most 64 bits.
uint64_t bitsAt(mlir::DenseIntOrFPElementsAttr elements, size_t index);
/// As MLIR prints it, in quotes.
std::string quoted(mlir::Type type);

} // namespace waveasm::source

#endif
