// Reads one kernel of an llvm::Module into a builder. Callees are read in place at each call.
//
// An LLVM value is a list of nodes, its parts: one for a scalar or a vector, the members' parts for
// an aggregate, 64-bit limbs for a wide integer, and offset and descriptor for a buffer pointer.

#ifndef WAVEASM_LIB_IMPORT_LLVM_IMPORTER_H
#define WAVEASM_LIB_IMPORT_LLVM_IMPORTER_H

#include "waveasm/Generic/Intrinsics.h"
#include "waveasm/Import/Options.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/AMDGPUAddrSpace.h"

namespace waveasm::llvmir {

using gen::Node;
using gen::Nodes;
using gen::Op;
using gen::Pointer;
using gen::Space;
using gen::Type;
using llvm::ArrayRef;
using Types = llvm::SmallVector<Type, 4>;
namespace spaces = llvm::AMDGPUAS;

/// One element of a vector, as some bits of another node.
struct Lane {
  Node *source;
  unsigned firstBit;
};

struct Imported {
  /// The only part. Null if there are several, or for a vector that has not been needed whole.
  Node *node = nullptr;
  Node **parts = nullptr;
  /// Front ends move elements about far more often than they compute, so that costs no node.
  Lane *lanes = nullptr;
  uint16_t count = 0;
  /// For a flat pointer: where it is known to point. `node` is then an address in that space.
  Space space = Space::Flat;
  bool isConstantMemory = false;
};

/// One call's worth of a function.
struct Frame {
  const llvm::Function &function;
  Frame *caller;
  llvm::DenseMap<const llvm::Value *, Imported> values{0u};
  std::optional<llvm::DominatorTree> dominators;
  const llvm::BasicBlock *block = nullptr;
  /// The outermost call that has a debug location, which inlined code is attributed to.
  const llvm::Instruction *callSite = nullptr;

  SourceLocation locationOf(const llvm::Instruction &inst) const {
    return callSite ? callSite : &inst;
  }
};

inline bool isWideInteger(const llvm::Type *type) {
  return type->isIntegerTy() && type->getIntegerBitWidth() > 64;
}
inline bool isWideVector(const llvm::Type *type) {
  return llvm::isa<llvm::FixedVectorType>(type) && isWideInteger(type->getScalarType());
}
std::optional<Space> spaceNumbered(unsigned addressSpace);
gen::Predicate predicateOf(llvm::CmpInst::Predicate predicate);
/// Ends the messages about what LLVM 22 does not know.
inline constexpr llvm::StringLiteral kNewerLlvm =
    "this IR is from a newer LLVM, and waveasm reads that of LLVM 22";

/// Turns the allocas that are only loaded and stored, at constant offsets, into values.
void promoteAllocas(llvm::Function &function);
/// Whether this is the address of a load or a store that is neither volatile nor atomic.
bool isPlainAccessTo(const llvm::Use &use);
/// Gives the allocas that are better off in LDS that address space.
void moveArraysToLds(llvm::Function &kernel, const KernelInfo &info);
uint64_t bytesPerLaneInLds(const llvm::AllocaInst &alloca);
/// Whether `kernel`, or any function that is not a kernel, uses `value`.
bool mayBeUsedBy(const llvm::Value &value, const llvm::Function &kernel);

class Importer {
public:
  /// Reads the kernel's attributes. The message is set if they are wrong.
  static KernelInfo describe(const llvm::Function &kernel, const ImportOptions &options,
                             std::string &message);

  Importer(gen::Graph &graph, const llvm::Function &kernel, const ImportOptions &options);
  void importKernel();

  gen::Builder b;

  // Values.cpp

  /// For a type with one part.
  Type typeOf(llvm::Type *type);
  Types partTypes(llvm::Type *type);
  Imported lookUp(const llvm::Value *value);
  Node *node(const llvm::Value *value);
  Nodes parts(const llvm::Value *value);
  Pointer pointer(const llvm::Value *value);
  Pointer pointerOf(const Imported &value, llvm::Type *type);
  Imported fromParts(ArrayRef<Node *> parts);
  Imported fromLanes(Type type, llvm::function_ref<Node *(unsigned)> element);
  Imported fromPointer(const Pointer &pointer, llvm::Type *type, bool isConstantMemory = false);
  Imported undefined(llvm::Type *type);
  /// The parts with flat pointers made really flat.
  Nodes partsOf(const Imported &value, llvm::Type *type);
  /// Only for types without padding.
  Node *bitsOf(const llvm::Value *value);
  Imported fromBits(Node *bits, llvm::Type *type);
  Node *castAddress(Node *address, Space from, Space to, bool mayBeNull = true);
  Imported unsupported(const llvm::Twine &what, llvm::Type *type);
  Imported moveLanes(const llvm::Instruction &inst);

  // Control.cpp

  /// Returns what the function does. `values` holds the arguments.
  Imported importFunction(Frame &callee);
  Imported inlineCall(const llvm::CallInst &call, const llvm::Function &callee);
  void importInstructions(const llvm::BasicBlock &block);
  Space spaceOfPhi(const llvm::PHINode &phi);

  // Instructions.cpp

  /// For an instruction, or for a constant expression.
  Imported importOperator(const llvm::Operator &op);
  gen::Flags floatFlags(const llvm::Value &value) const;

  // Memory.cpp

  Imported importMemoryInstruction(const llvm::Instruction &inst);
  gen::AccessOptions accessOptions(const llvm::Instruction &inst, Space space,
                                   llvm::Align alignment, bool isStore);
  using ReadFn = llvm::function_ref<Node *(uint64_t offset, Type)>;
  /// Assembles a value from its bytes in memory.
  Imported readValue(llvm::Type *type, ReadFn read);
  void copyMemory(const llvm::CallInst &call);
  void copyBytes(const Pointer &to, const Pointer &from, uint64_t bytes, unsigned alignment);
  Imported maskedAccess(const llvm::CallInst &call);

  // Calls.cpp

  Imported importCall(const llvm::CallInst &call);

  // InlineAssembly.cpp

  Imported importInlineAssembly(const llvm::CallInst &call);

  // Kernel.cpp

  Imported addressOf(const llvm::GlobalVariable &global);
  /// The offset of the hidden arguments, once those that `call` leads to are declared.
  unsigned declareHiddenArguments(const llvm::CallInst &call);
  /// Adds a range to what is known of a leaf or a load.
  void assumeRange(Node *node, const llvm::ConstantRange &range);

  const llvm::Function &kernel;
  const llvm::DataLayout &layout;
  const ImportOptions &options;
  Frame *frame = nullptr;
  /// The launch may form clusters of a size that the kernel does not state.
  bool mayHaveClusters = false;
  std::array<uint64_t, 3> maxWorkgroups{};

private:
  Imported importConstant(const llvm::Constant &constant);
  Node *joinLanes(ArrayRef<Lane> lanes, Type type);
  Lane *lanesOf(const llvm::Value *vector);

  /// For an op with a wide vector. Empty if it only moves the parts, as it does any others.
  std::optional<Imported> importByElement(const llvm::Operator &op);
  Nodes wideBinary(unsigned opcode, ArrayRef<Node *> lhs, ArrayRef<Node *> rhs);
  Imported importBinary(const llvm::Operator &op);
  Imported importCast(const llvm::Operator &op);
  Imported importComparison(const llvm::CmpInst &compare);
  Imported importSelect(const llvm::SelectInst &select);
  Imported importElementPointer(const llvm::GEPOperator &gep);
  Imported importAggregateAccess(const llvm::Instruction &inst);

  Imported importLoad(const llvm::LoadInst &load);
  void importStore(const llvm::StoreInst &store);
  Node *readKnownMemory(const Pointer &pointer, Type type);
  bool isOrderedByAuthor(const llvm::Instruction &inst);

  Imported importTargetIntrinsic(const llvm::CallInst &call, const gen::Intrinsic *intrinsic);
  Imported importArithmeticIntrinsic(const llvm::CallInst &call);
  Imported importGenericIntrinsic(const llvm::CallInst &call);
  Imported importLibraryCall(const llvm::CallInst &call, llvm::StringRef name);
  void importAssumption(const llvm::Value *condition);

  void importArguments();
  Node *allocate(const llvm::GlobalVariable &global);
  Node *allocateDynamicLds();
  void writeConstant(const llvm::Constant &constant, uint64_t offset);

  llvm::BumpPtrAllocator arena;
  gen::Flags kernelFloatFlags = 0;
  bool writesMode = false;
  uint32_t peakScratchBytes = 0;
  /// Bounds how far calls may multiply the size of the input.
  uint64_t inlinedInstructions = 0;
  Node *dynamicLds = nullptr;
  llvm::DenseMap<const llvm::GlobalVariable *, Node *> globals;
  /// Has an entry for each intrinsic whose declaration has been checked.
  llvm::DenseMap<const llvm::Function *, std::optional<gen::Intrinsic>> intrinsics;
  llvm::DenseMap<const llvm::MDNode *, bool> excludesTransfers;
};

} // namespace waveasm::llvmir

#endif
