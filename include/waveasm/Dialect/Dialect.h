// The waveasm dialect: machine instructions on SSA values, in regions. Every row of the instruction
// table is an op, and one class serves them all. docs/dialect.md describes the language.

#ifndef WAVEASM_DIALECT_DIALECT_H
#define WAVEASM_DIALECT_DIALECT_H

#include "waveasm/Dialect/Stage.h"
#include "waveasm/Target/MachineCode.h"

#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"

namespace waveasm {

namespace detail {
struct RegTypeStorage : mlir::TypeStorage {
  using KeyTy = std::tuple<Bank, uint8_t, int16_t>;
  explicit RegTypeStorage(const KeyTy &key) { std::tie(bank, width, reg) = key; }
  bool operator==(const KeyTy &key) const { return key == KeyTy(bank, width, reg); }
  static RegTypeStorage *construct(mlir::TypeStorageAllocator &allocator, const KeyTy &key) {
    return new (allocator.allocate<RegTypeStorage>()) RegTypeStorage(key);
  }
  Bank bank;
  uint8_t width;
  int16_t reg;
};
} // namespace detail

/// The type of every value: a bank, a width in dwords, and the register once there is one.
class RegType : public mlir::Type::TypeBase<RegType, mlir::Type, detail::RegTypeStorage> {
public:
  using Base::Base;
  static constexpr llvm::StringLiteral name = "waveasm.reg";
  static constexpr int kVirtual = -1;
  static constexpr unsigned kMaxWidth = 128;

  static RegType get(mlir::MLIRContext *context, Bank bank, unsigned width = 1, int reg = kVirtual);

  Bank bank() const { return getImpl()->bank; }
  bool is(Bank other) const { return bank() == other; }
  /// A mask and EXEC are as wide as the wave, which the type does not know.
  unsigned width(const Target &target) const {
    return is(Bank::Mask) || is(Bank::Exec) ? target.maskWidth() : declaredWidth();
  }
  unsigned declaredWidth() const { return getImpl()->width; }
  int reg() const { return getImpl()->reg; }
  bool isPhysical() const { return reg() != kVirtual; }
  bool isVector() const { return is(Bank::Vgpr) || is(Bank::Agpr); }
  /// Whether the allocator gives it a register.
  bool isAllocatable() const { return bank() <= Bank::Mask; }
  bool isFlag() const { return is(Bank::Scc) || is(Bank::M0); }
};

inline RegType typeOf(mlir::Value value) { return RegType(value.getType().getImpl()); }

} // namespace waveasm

MLIR_DECLARE_EXPLICIT_SELF_OWNING_TYPE_ID(waveasm::RegType)

namespace waveasm {

/// Marks ops that produce no machine code.
template <typename ConcreteType>
struct NonEmitting : mlir::OpTrait::TraitBase<ConcreteType, NonEmitting> {};

struct InstProperties {
  Modifiers modifiers;
  /// Scratch for analyses: the number of the op's first value. Not part of its identity.
  uint32_t firstValue = 0;
  /// The value of a `constant`. A 32-bit operand reads the low half.
  int64_t value = 0;
  /// As `MachineInst::reason`. A static string, and not part of the op's identity.
  const char *reason = nullptr;
};

/// The `imm` of `if` and `loop`.
namespace control {
enum : int32_t {
  /// The body runs, or runs again, where the condition is false.
  Inverted = 1,
  /// The divergent region narrows EXEC and leaves it so; a `restore_exec` follows it. Its scalar
  /// and mask results are plain registers, no longer merged by lane.
  LeavesExec = 2,
};
} // namespace control

/// The `imm` of `spill` and `reload`, whose `offset` is a dword of the spill area for the bank.
namespace spills {
enum : int32_t {
  /// Moves inactive lanes too.
  WholeWave = 1,
};
} // namespace spills

/// Any op that is a row of the instruction table.
///
/// `if %condition, %otherwise...` has one region, and yields `otherwise` where it does not run; or
/// it has two, and no more operands. `loop %initial...` is a do-while whose `yield` takes the
/// condition first. A condition is SCC, for a branch, or a mask, for lanes.
class InstOp : public mlir::OpState {
public:
  InstOp(mlir::Operation *op = nullptr) : OpState(op) {}
  static bool classof(mlir::Operation *op);

  /// The row's address is the op's TypeID.
  const InstInfo &row() {
    return *static_cast<const InstInfo *>(
        getOperation()->getName().getTypeID().getAsOpaquePointer());
  }
  Opcode opcode() { return row().opcode; }
  bool is(Opcode other) { return opcode() == other; }
  InstProperties &properties() {
    return *getOperation()->getPropertiesStorageUnsafe().as<InstProperties *>();
  }
  Modifiers &modifiers() { return properties().modifiers; }

  mlir::Value operand(unsigned index) { return getOperation()->getOperand(index); }
  mlir::Value result(unsigned index = 0) { return getOperation()->getResult(index); }

  bool isRegion() { return getOperation()->getNumRegions(); }
  mlir::Block &body(unsigned index = 0) { return getOperation()->getRegion(index).front(); }
  InstOp yield(unsigned index = 0) { return &body(index).back(); }
  mlir::Value condition() { return is(Opcode::loop) ? yield().operand(0) : operand(0); }
  bool isDivergent() { return typeOf(condition()).is(Bank::Mask); }
  /// A `loop`, an `if` or a `yield`, which passes values to a region's results.
  bool isEdge() { return isRegion() || is(Opcode::yield); }
  /// For an edge: that region, and the operands that become its results.
  InstOp regionOfEdge() { return isRegion() ? getOperation() : getOperation()->getParentOp(); }
  mlir::MutableArrayRef<mlir::OpOperand> forwardedOperands();

  /// The row's, or convergent where an operand is EXEC.
  Motion motion();
  /// Whether it may be erased when nothing uses its results.
  bool isRemovable();

  /// For a walk over every op. Ops lie in memory in about their order, so this starts to fetch
  /// the one that comes a few later, or with a negative direction earlier.
  void prefetch(int direction = 1) {
    constexpr int kBytesAhead = 2048, kLine = 64;
    for (int line = 0; line < 5; ++line)
      __builtin_prefetch(reinterpret_cast<const char *>(getOperation()) + direction * kBytesAhead +
                         kLine * line);
  }
};

/// The op that defines `value`, or null for a loop's argument.
inline InstOp definingInst(mlir::Value value) {
  auto result = llvm::dyn_cast<mlir::OpResult>(value);
  return result ? result.getOwner() : nullptr;
}
inline bool isUndef(mlir::Value value) {
  InstOp source = definingInst(value);
  return source && source.is(Opcode::undef);
}

class WaveASMDialect : public mlir::Dialect {
public:
  explicit WaveASMDialect(mlir::MLIRContext *context);
  static constexpr llvm::StringLiteral getDialectNamespace() { return "waveasm"; }

  /// Registers the op on first use: a kernel needs a few dozen of the thousands of rows.
  mlir::OperationName nameOf(Opcode opcode) {
    const void *name = names[unsigned(opcode)];
    return mlir::OperationName::getFromOpaquePointer(name ? name : registerRow(opcode));
  }
  /// Must come before parsing any of the dialect's ops.
  void registerAllOps();

  RegType virtualType(Bank bank, unsigned width = 1) {
    RegType &type = virtualTypes[unsigned(bank)][width];
    return type ? type : type = RegType::get(getContext(), bank, width);
  }

  mlir::Type parseType(mlir::DialectAsmParser &parser) const override;
  void printType(mlir::Type type, mlir::DialectAsmPrinter &printer) const override;

private:
  const void *registerRow(Opcode opcode);

  std::array<const void *, kNumOpcodes> names{};
  RegType virtualTypes[unsigned(Bank::Off) + 1][RegType::kMaxWidth + 1];
  bool hasAllOps = false;
};

/// For tools that parse the dialect: loading it then registers every op.
void registerWaveASMDialect(mlir::DialectRegistry &registry);

} // namespace waveasm

MLIR_DECLARE_EXPLICIT_SELF_OWNING_TYPE_ID(waveasm::WaveASMDialect)

#endif
