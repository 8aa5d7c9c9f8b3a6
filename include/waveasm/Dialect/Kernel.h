// A kernel in the dialect, and the builder that passes edit it with.

#ifndef WAVEASM_DIALECT_KERNEL_H
#define WAVEASM_DIALECT_KERNEL_H

#include "waveasm/Dialect/Dialect.h"

namespace waveasm {

/// Where the allocator put what it spilled, for `flatten`. Spill offsets count dwords.
struct SpillLayout {
  /// Scalars go to the lanes of VGPRs from this one up.
  uint32_t firstLaneVgpr = 0;
  /// Unless this is not -1: then each is a vector dword, from this one up, and the one before them
  /// keeps a VGPR that is borrowed for the move.
  int32_t firstScalarSlot = -1;
  /// The first `numAgprs` dwords of vectors go to AGPRs, and the rest to scratch.
  uint32_t firstAgpr = 0, numAgprs = 0, scratchOffset = 0;
  /// As `MachineCode::spareSgprs`.
  uint32_t spareSgprs = 0;
  /// A VGPR that holds nothing, for exchanging AGPRs; or -1.
  int32_t spareVgpr = -1;
};

/// A `waveasm.kernel` op with its attributes unpacked. They are written back only for printing.
struct Kernel {
  mlir::Operation *op = nullptr;
  KernelInfo info;
  Stage stage = Stage::Select;
  /// Whether passes may reorder, merge and remove instructions. Off for hand-written kernels.
  bool optimize = false;
  SpillLayout spills;

  static bool isKernelOp(mlir::Operation *op);
  /// Makes an empty kernel op that belongs to no block.
  static Kernel create(mlir::Location location, KernelInfo info);
  static mlir::FailureOr<Kernel> read(mlir::Operation *op);
  void writeAttributes() const;

  mlir::Block &body() const { return op->getRegion(0).front(); }
  const Target &target() const { return info.target; }
  WaveASMDialect &dialect() const { return *static_cast<WaveASMDialect *>(op->getDialect()); }
};

/// Passes recurse over regions. Real kernels nest a dozen deep.
inline constexpr unsigned kMaxRegionDepth = 1000;

/// Checks every op against its row, the target and the kernel's stage.
mlir::LogicalResult verifyKernel(const Kernel &kernel);

/// Whether source `index` may be a literal. Before gfx11 only the 32-bit encodings have room for
/// one, so it depends on the second source being a VGPR and on there being no modifiers.
bool acceptsLiteral(const InstInfo &row, unsigned index, uint64_t bits, bool secondSourceIsVgpr,
                    const Modifiers &modifiers, const Target &target);

/// The multiple that a tuple's first register must be.
inline unsigned registerAlignment(Bank bank, unsigned width, const Target &target) {
  if (bank == Bank::Vgpr || bank == Bank::Agpr)
    return width > 1 && target.alignsVectorTuples() ? 2 : 1;
  return width > 2 ? 4 : width;
}

/// The part of a constant's value that an operand reads.
inline uint64_t constantBits(uint64_t value, const OperandSpec &spec) {
  bool isWide = spec.type == OperandType::B64 || spec.type == OperandType::F64 ||
                spec.type == OperandType::PkF32;
  return isWide ? value : spec.is16Bit() ? uint16_t(value) : uint32_t(value);
}

/// For any type but a virtual register's or a constant's.
inline MachineOperand machineOperandOf(RegType type, const Target &target) {
  if (type.is(Bank::Off))
    return MachineOperand::off();
  bool isHalfOfExec = type.is(Bank::Exec) && type.isPhysical();
  return MachineOperand::range(type.is(Bank::Mask) ? Bank::Sgpr : type.bank(),
                               std::max(type.reg(), 0), isHalfOfExec ? 1 : type.width(target));
}

/// Makes ops at a position. Quicker than OpBuilder, which goes through an OperationState.
class InstBuilder {
public:
  explicit InstBuilder(const Kernel &kernel);

  void setToEnd(mlir::Block &block) { setPosition(block, block.end()); }
  void setToStart(mlir::Block &block) { setPosition(block, block.begin()); }
  void setBefore(mlir::Operation *op);
  void setAfter(mlir::Operation *op);
  mlir::Block &currentBlock() const { return *block; }

  RegType type(Bank bank, unsigned width = 1) { return dialect.virtualType(bank, width); }

  InstOp create(Opcode opcode, llvm::ArrayRef<mlir::Type> results,
                llvm::ArrayRef<mlir::Value> operands, unsigned numRegions = 0);
  InstOp create(Opcode opcode, llvm::ArrayRef<mlir::Type> results,
                llvm::ArrayRef<mlir::Value> operands, const Modifiers &modifiers);
  /// A scalar ALU op with a first result of this type, and SCC if the row writes it.
  InstOp salu(Opcode opcode, RegType result, llvm::ArrayRef<mlir::Value> operands);
  /// The same for an op on masks, given its wave32 and wave64 rows.
  InstOp maskOp(Opcode narrow, Opcode wide, llvm::ArrayRef<mlir::Value> operands);
  /// A copy of `op`, which must have no regions.
  InstOp clone(InstOp op);

  mlir::Value constant(int64_t value);
  mlir::Value exec();
  mlir::Value undef(RegType type);
  mlir::Value pack(RegType type, llvm::ArrayRef<mlir::Value> parts);
  mlir::Value extract(RegType type, mlir::Value tuple, unsigned offset);

  mlir::Location location;
  /// Given to every op made from now on.
  const char *reason = nullptr;

private:
  void setPosition(mlir::Block &newBlock, mlir::Block::iterator newPosition) {
    block = &newBlock;
    position = newPosition;
  }

  WaveASMDialect &dialect;
  const Target &target;
  mlir::DictionaryAttr noAttributes;
  mlir::Block *block;
  mlir::Block::iterator position;
};

} // namespace waveasm

#endif
