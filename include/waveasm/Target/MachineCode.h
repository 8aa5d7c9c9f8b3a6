// A kernel after `flatten`: blocks of instructions on physical registers, in layout order.
// The passes that follow read registers, never use-def chains, so this form has none.

#ifndef WAVEASM_TARGET_MACHINECODE_H
#define WAVEASM_TARGET_MACHINECODE_H

#include "waveasm/Target/Instructions.h"
#include "waveasm/Target/KernelInfo.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Allocator.h"

namespace waveasm {

/// Its slabs soon grow long, so that a walk over what it holds reads memory in one stream.
using Arena = llvm::BumpPtrAllocatorImpl<llvm::MallocAllocator, 16368, 16368, 8>;

/// A register range, a constant or `off`. Lane masks are plain SGPRs here, so `Bank::Mask` does
/// not occur. `Bank::Exec` starts at its low (0) or high (1) half.
struct MachineOperand {
  Bank bank = Bank::Off;
  uint8_t width = 0;
  uint16_t reg = 0;
  /// A constant's bits, as `isInlineConstant` reads them.
  uint64_t bits = 0;

  static MachineOperand range(Bank bank, unsigned reg, unsigned width = 1) {
    return {bank, uint8_t(width), uint16_t(reg)};
  }
  static MachineOperand vgpr(unsigned reg, unsigned width = 1) {
    return range(Bank::Vgpr, reg, width);
  }
  static MachineOperand sgpr(unsigned reg, unsigned width = 1) {
    return range(Bank::Sgpr, reg, width);
  }
  static MachineOperand exec(const Target &target) {
    return range(Bank::Exec, 0, target.maskWidth());
  }
  static MachineOperand scc() { return range(Bank::Scc, 0); }
  static MachineOperand m0() { return range(Bank::M0, 0); }
  static MachineOperand constant(uint64_t bits) { return {Bank::Imm, 0, 0, bits}; }
  static MachineOperand off() { return {}; }

  bool isRegister() const { return bank < Bank::Imm; }
  bool isVector() const { return bank == Bank::Vgpr || bank == Bank::Agpr; }
  bool overlaps(const MachineOperand &other) const {
    return isRegister() && bank == other.bank && reg < other.reg + other.width &&
           other.reg < reg + width;
  }
  bool operator==(const MachineOperand &) const = default;
};

/// Stands for an `mlir::Location`, which this library cannot name. May be null.
using SourceLocation = const void *;

enum class Encoding : uint8_t {
  /// The form that the row's signature describes: VOP3 for a VALU row.
  Full,
  /// The 32-bit VOP1, VOP2 or VOPC form.
  Short,
  /// The first half of a VOPD instruction. The next instruction is its `DualSecond`.
  DualFirst,
  DualSecond,
};

struct MachineInst {
  Opcode opcode;
  Encoding encoding = Encoding::Full;
  Modifiers modifiers;
  /// One for each entry of the row's signature, hidden ones too: results, then sources.
  llvm::MutableArrayRef<MachineOperand> operands;
  SourceLocation location = nullptr;
  /// Why the compiler added this instruction; null for one that the kernel asked for.
  const char *reason = nullptr;

  const InstInfo &row() const { return info(opcode); }
  llvm::MutableArrayRef<MachineOperand> results() const {
    return operands.take_front(row().numResults);
  }
  llvm::MutableArrayRef<MachineOperand> sources() const {
    return operands.drop_front(row().numResults);
  }
};

/// Only a block's last instruction may branch. It falls into the next block unless that
/// instruction has `flag::NoFallThrough`. A block may be empty.
struct MachineBlock {
  std::vector<MachineInst *> insts;
};

struct MachineCode {
  KernelInfo kernel;
  /// Where arguments are preloaded on CDNA, block 0 loads them for firmware that does not and
  /// branches to block 1, which is the other entry, 256 bytes into the kernel.
  std::vector<MachineBlock> blocks;
  /// Two aligned SGPRs from here up hold nothing between instructions. Using them is what
  /// makes them count toward the kernel's registers.
  unsigned spareSgprs = 0;
  Arena arena;

  bool hasPreloadEntry() const { return kernel.preloadedDwords && kernel.target.is(chips::Cdna); }

  /// Makes an instruction with the row's default modifiers. The caller puts it in a block.
  /// `operands` are all those of the signature, or only the ones that are not hidden.
  MachineInst *create(Opcode opcode, llvm::ArrayRef<MachineOperand> operands = {},
                      SourceLocation location = nullptr, const char *reason = nullptr);
  llvm::SmallVector<unsigned, 2> successors(unsigned block) const;
  /// For a walk over the blocks in order: starts to fetch those that soon follow this one. A long
  /// block needs no help, since the processor follows its list by itself.
  void prefetchAfter(const MachineBlock &block) const;
};

/// The SCC, M0, EXEC or VCC that a hidden operand is, unless it is tied.
MachineOperand impliedOperand(const OperandSpec &spec, const Target &target);

/// Whether the instruction, with its operands in this order, can take `Encoding::Short`.
bool fitsShortForm(const MachineInst &inst, const Target &target);
/// Whether operand `index` is a constant that takes the instruction's literal.
bool isLiteral(const MachineInst &inst, unsigned index, const Target &target);
/// Whether the instruction is written in 32 bits: by its `encoding`, for want of another form, or
/// because only that form has room for its literal.
bool isWrittenShort(const MachineInst &inst, const Target &target);
/// Exact, except that the halves of a VOPD instruction may add up to more than it takes: each
/// counts a shared literal, and on gfx1250 they allow for VOPD3.
unsigned sizeInBytes(const MachineInst &inst, const Target &target);

} // namespace waveasm

#endif
