// When each dword of each value is live, over the region tree numbered in order.
//
// Position p is the moment after op p. A region op and a yield take two: their copies, then their
// branch. No fixed point is needed: a value used in a loop and defined outside lives to its end.

#ifndef WAVEASM_ANALYSIS_LIVENESS_H
#define WAVEASM_ANALYSIS_LIVENESS_H

#include "waveasm/Dialect/Kernel.h"

namespace waveasm {

/// The three register files. Masks are in the scalar one.
enum class RegisterFile : uint8_t { Vector, Accumulator, Scalar };
inline RegisterFile fileOf(RegType type) { return RegisterFile(std::min(type.bank(), Bank::Sgpr)); }

/// Whether some instruction reads the value, or a view of it, in lanes that EXEC leaves out.
bool isReadInInactiveLanes(mlir::Value value);
/// Whether the op is an s_setreg, which may change what float instructions compute.
inline bool setsHardwareRegister(InstOp op) {
  return op.row().motion == Motion::Fence && op.row().name.starts_with("s_setreg");
}

class Liveness {
public:
  explicit Liveness(const Kernel &kernel);

  /// One block.
  struct Scope {
    InstOp region;
    uint32_t parent;
    /// The position of its region op, of the moment before its first op, and of its yield.
    uint32_t entry, start, yield;
    uint16_t depth, loopDepth;
    bool isLoop, isElse;
    /// Whether it, or one round it, runs under a narrowed EXEC.
    bool isUnderDivergence;
    bool contains(uint32_t position) const { return position > start && position <= yield + 1; }
  };

  struct Variable {
    mlir::Value value;
    uint32_t start, scope;
    /// The index of its first dword in `ends` and `contents`.
    uint32_t firstCell;
    /// Zero for what takes no register: constants, flags, EXEC.
    uint16_t width;
    RegisterFile file;
  };

  /// Two dwords with equal contents hold the same bits, so they may share a register.
  using Content = uint32_t;
  /// The contents of a dword that is undefined, and so never live.
  static constexpr Content kNoContent = ~0u;

  uint32_t numberOf(mlir::Value value) const {
    if (auto result = llvm::dyn_cast<mlir::OpResult>(value))
      return InstOp(result.getOwner()).properties().firstValue + result.getResultNumber();
    auto argument = llvm::cast<mlir::BlockArgument>(value);
    InstOp loop = argument.getOwner()->getParentOp();
    return loop.properties().firstValue + loop->getNumResults() + argument.getArgNumber();
  }
  const Variable &variable(mlir::Value value) const { return variables[numberOf(value)]; }
  /// One past the last position at which any of its dwords is live.
  uint32_t endOf(const Variable &variable) const;

  /// Calls `visit(dword, start, end)` for each stretch in which a dword is live. There are several
  /// where the value is needed in an `else` but not in the rest of the arm before it.
  void forEachRange(const Variable &variable,
                    llvm::function_ref<void(unsigned, uint32_t, uint32_t)> visit) const;

  /// How many dwords of a file are live at each position. Copies of one value count separately.
  std::vector<uint32_t> pressure(RegisterFile file) const;

  /// By position: the op, or null at a branch and at 0, and its block.
  std::vector<InstOp> ops;
  std::vector<uint32_t> scopeAt;
  /// The waits, barriers, hints and whatever else may not move, in order.
  std::vector<InstOp> fences;
  std::vector<Scope> scopes;
  std::vector<Variable> variables;
  std::vector<uint32_t> ends;
  std::vector<Content> contents;

private:
  void visit(mlir::Block &block, uint32_t scope);
  void visitUses(InstOp op, uint32_t position, uint32_t scope);
  void define(mlir::Value value, uint32_t position, uint32_t scope);
  void copyContents(InstOp op);
  void use(mlir::Value value, uint32_t position, uint32_t scope, unsigned first = 0,
           unsigned count = ~0u);

  const Target &target;
  /// For values used in an `else`: a stretch before it in which nothing has used them.
  struct Hole {
    uint32_t variable, start, end, ifEnd;
  };
  std::vector<Hole> holes;
  /// By variable: the furthest that its uses reach so far.
  std::vector<uint32_t> reach;
};

} // namespace waveasm

#endif
