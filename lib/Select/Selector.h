// One forward walk over the placed graph. Most nodes are selected where they stand. A node that a
// user may absorb waits until its value is asked for, so that an absorbed one leaves nothing
// behind.
//
// A value narrower than a dword is in the low bits of its register, and the rest are undefined.
// An i1 is a mask, or the constant 0 or -1.

#ifndef WAVEASM_LIB_SELECT_SELECTOR_H
#define WAVEASM_LIB_SELECT_SELECTOR_H

#include "waveasm/Select/Select.h"

namespace waveasm {

using gen::Node;
using gen::Op;
using llvm::ArrayRef;
using mlir::Value;

inline bool isWidenedHalf(const Node &node) {
  return node.is(Op::Inst) && node.opcode == Opcode::v_cvt_f32_f16 &&
         *node.modifiers == Modifiers();
}

class Selector {
public:
  Selector(gen::Graph &graph, Kernel &kernel, const SelectOptions &options);
  mlir::LogicalResult run();

private:
  /// The machine value of a node. 64-bit work done in halves stays so until someone needs the pair.
  struct Selected {
    Selected(Value whole = {}) : whole(whole) {}
    Selected(Value low, Value high) : low(low), high(high) {}
    Value whole, low, high;
  };
  struct Slot : Selected {
    Node *lastUser = nullptr;
    uint32_t uses = 0;
    /// Something needs it in an SGPR, so it is worth reading the first lane of its operands.
    bool wantsScalar = false;
    bool isWaiting = false;
    /// Some user is not f32 arithmetic, which can widen an f16 source by itself.
    bool needsConverting = false;
    /// Some user is not a per-lane add.
    bool isMoreThanAdded = false;
    /// For a region or an Inst: the first of its Result nodes, which are chained through this.
    Node *nextResult = nullptr;
  };
  /// An open body, by depth.
  struct Scope {
    mlir::Block *block;
    InstOp region;
  };
  /// Builds at the end of an enclosing body for as long as it lives.
  class Outside {
  public:
    Outside(Selector &selector, unsigned depth);
    ~Outside();

  private:
    Selector &selector;
    unsigned savedDepth;
    mlir::Location savedLocation;
  };
  struct Condition {
    Value value;
    bool inverted;
  };
  using Values = llvm::SmallVector<Value, 8>;

  // Selector.cpp
  void survey(gen::Body &body);
  void markScalarOperands(Node &node);
  void selectBody(gen::Body &body);
  bool staysLazy(Node &node);
  bool mayBeAbsorbed(Node &node);
  Selected select(Node &node);
  Slot &slot(const Node *node) { return slots[node->id]; }
  Slot &selected(Node *node);
  Value value(Node *node);
  Value dword(Node *node, unsigned index) { return dwords(node, index, 1); }
  Value dwords(Node *node, unsigned first, unsigned count);
  Value part(Value tuple, unsigned first, unsigned count);
  Value tuple(ArrayRef<Value> parts);
  bool isTooWide(unsigned width, bool isScalar) const {
    return width >
           std::max(widestInOnePiece(isScalar ? options.budget.sgprs : options.budget.vgprs), 2u);
  }
  Value imm(int64_t value);
  Value newImm(int64_t value);
  /// `node`, if it is still waiting for its only user and is of this kind.
  Node *absorb(Node *node, Op op) { return node->is(op) && slot(node).isWaiting ? node : nullptr; }
  /// Whether the scalar unit should compute `node`, which would read these.
  bool runsOnScalarUnit(Node &node, ArrayRef<Value> operands);
  void moveTo(unsigned newDepth);
  void fail(const llvm::Twine &message);

  // Legalize.cpp
  static bool isVector(Value value) { return typeOf(value).isVector(); }
  static std::optional<int64_t> immOf(Value value);
  unsigned widthOf(Value value) { return typeOf(value).width(target); }
  /// Moves each source to where the row can read it.
  InstOp emit(Opcode opcode, ArrayRef<Value> sources, const Modifiers &modifiers);
  Value emit(Opcode opcode, ArrayRef<Value> sources) {
    return emit(opcode, sources, info(opcode).defaultModifiers()).result();
  }
  Value scalarOrVector(Node &node, Opcode scalar, Opcode vector, ArrayRef<Value> sources);
  void legalize(const InstInfo &row, Values &sources, const Modifiers &modifiers);
  Value copyTo(Bank bank, Value value, unsigned width, bool forAllLanes = false);
  Value firstLane(Value value);
  Value uniformScalar(Value value);
  unsigned invariantDepth(Value value, bool asFarAsPossible);

  // Integer.cpp
  Selected selectInteger(Node &node);
  Value selectNarrow(Node &node);
  Value fuseVector(Node &node);
  Value fuseScalar(Node &node);
  Value multiply(Node &node, Node *lhs, Node *rhs);
  Selected selectWide(Node &node);
  bool joinsEachAdd(Node &shift);
  Selected addWide(Node &node);
  Selected multiplyWide(Node &node, Node *addend, Node &user);
  Selected shiftWide(Node &node);

  // ByteDots.cpp
  static bool isByteProduct(const Node &node);
  /// Null unless `root` is the last add of a sum that holds all four products of two dwords' bytes.
  Value selectByteDots(Node &root);

  // Control.cpp
  Value selectBoolean(Node &node);
  Value selectCompare(Node &node);
  Value scalarCompare(Node &node);
  Condition scc(Node *node);
  Condition branchCondition(Node *node, bool isUniform);
  Selected selectSelect(Node &node);
  void selectIf(Node &node);
  void selectLoop(Node &node);
  void enter(InstOp region, unsigned index);
  void leave();
  Value edgeValue(Node *node, RegType type);
  void appendEdgeTypes(const Node &model, llvm::SmallVectorImpl<mlir::Type> &types);
  void appendEdgeValues(const Node &model, Node *node, Values &values);
  Values takeEdgeValues(const Node &model, mlir::ValueRange &values);
  RegType typeFor(gen::Type type, bool isScalar);

  // Float.cpp
  Value selectFloat(Node &node);
  Opcode fmaWithLiteral(Values &sources);
  InstOp emitNodes(Node &node, Opcode opcode, ArrayRef<Node *> sources, Modifiers modifiers);
  Value packedSource(Node *source, const InstInfo &row, unsigned index, Modifiers &modifiers);
  Value selectInst(Node &node);
  Value selectMixed(Node &node, ArrayRef<Node *> sources, uint8_t negated);
  bool isAbsorbableDpp(Node &node);
  Node *waitingDpp(Node *operand);
  Value foldDpp(Node &node, Opcode opcode);

  // Bits.cpp
  Selected selectSlice(Node &node);
  Selected selectConcat(Node &node);
  Value packDword(Node &node);

  // Memory.cpp
  Value selectAccess(Node &node);
  Value loadIntoHighHalf(Node &node, Values &sources);
  Value repeatForEachDescriptor(Opcode opcode, Values &sources, ArrayRef<unsigned> divergent,
                                const Modifiers &modifiers);

  // Launch.cpp
  Value precolor(Bank bank, unsigned reg, unsigned width);
  void setUpLaunch();
  Value workgroupId(unsigned dimension);
  Selected selectLeaf(Node &node);

  gen::Graph &graph;
  Kernel &kernel;
  const Target &target;
  const SelectOptions &options;
  InstBuilder b;
  std::vector<Slot> slots;
  llvm::SmallVector<Scope> scopes;
  unsigned depth = 0;
  bool hasFailed = false, hasByteProducts = false;
  llvm::DenseMap<std::pair<int64_t, char>, Value> constants;
  /// Pairs of SGPRs whose first holds a constant, for packed f32.
  llvm::DenseMap<uint64_t, Value> splats;
  /// For a pair of equal f32: registers that hold one of them.
  llvm::DenseMap<const Node *, Value> broadcasts;
  Value off;
  /// Leaves that the launch provides.
  llvm::SmallVector<Node *> launchNodes;
  /// For each dword of the arguments, the tuple that holds it and its index there.
  std::vector<std::pair<Value, unsigned>> argumentWords;
  Value inputs[unsigned(LaunchInput::WorkitemIdY)], workitemIds, trapTemporaries[16];
};

} // namespace waveasm

#endif
