// Makes generic nodes: folds them, shares equal ones, and works out their facts.
//
// Arithmetic takes scalars or vectors of any element type. A vector operation is split into
// scalars, or into pairs where the target has a packed instruction.

#ifndef WAVEASM_GENERIC_BUILDER_H
#define WAVEASM_GENERIC_BUILDER_H

#include "waveasm/Generic/Graph.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/Twine.h"

namespace llvm {
struct fltSemantics;
} // namespace llvm

namespace waveasm::gen {

using Nodes = llvm::SmallVector<Node *, 8>;

/// Why a kernel cannot be compiled, and where.
struct Failure {
  SourceLocation location;
  std::string message;
};

class Builder {
public:
  explicit Builder(Graph &graph);

  Graph &graph() const { return theGraph; }
  KernelInfo &kernel() const { return theGraph.kernel; }
  const Target &target() const { return theGraph.target(); }

  /// Given to every node made from now on.
  SourceLocation location = nullptr;

  /// Records the first failure, and returns an undefined value so that callers need not check.
  Node *fail(const llvm::Twine &message, Type type = kI32);
  const std::optional<Failure> &failure() const { return firstFailure; }

  // Leaves.

  /// Every element of a vector gets `elementBits`.
  Node *constant(Type type, uint64_t elementBits);
  Node *i1(bool value) { return constant(kI1, value); }
  Node *i32(uint32_t value) { return constant(kI32, value); }
  Node *i64(uint64_t value) { return constant(kI64, value); }
  /// Rounds to the nearest value of the type.
  Node *real(Type type, double value);
  Node *undef(Type type);
  /// Reads the kernel's argument segment at any byte offset. `flags` may be NoAlias.
  Node *argument(Type type, unsigned byteOffset, Flags flags = 0);
  /// One of the 64-bit launch inputs: the dispatch, queue or argument pointer, or the dispatch ID.
  Node *input(LaunchInput input);
  /// These are i32. `bound` is exclusive and adds to what `KernelInfo` says, which must be set.
  Node *workitemId(unsigned dimension, uint64_t bound = 1024);
  Node *workgroupId(unsigned dimension, uint64_t bound = uint64_t(1) << 32);
  Node *laneId();
  /// The value that the launch leaves in a TTMP register.
  Node *trapTemporary(unsigned index);
  /// Reserves LDS and returns its i32 address. Zero bytes at the end stand for dynamic LDS.
  Node *allocateLds(uint64_t bytes, unsigned alignment);
  /// Reserves scratch in each lane and returns its i32 address.
  Node *allocateScratch(uint64_t bytes, unsigned alignment);
  Node *dataAddress(uint64_t byteOffset);
  /// Promises the signed range, and a power-of-two divisor, of a leaf, a parameter or a load.
  void assume(Node *node, int64_t min, int64_t max, uint64_t multipleOf = 1);

  // Moving bits.

  Node *slice(Node *value, unsigned firstBit, Type type);
  Node *concat(Type type, llvm::ArrayRef<Node *> parts);
  Node *bitcast(Node *value, Type type) { return slice(value, 0, type); }
  /// `count` elements from `index` on.
  Node *element(Node *vector, unsigned index, unsigned count = 1);
  /// Joins scalars and vectors of one element type.
  Node *vector(llvm::ArrayRef<Node *> parts);
  Node *splat(Node *scalar, unsigned lanes);
  Node *insert(Node *value, Node *part, unsigned firstBit);
  /// These four work element by element, and take the result's element type.
  Node *zext(Node *value, Type element);
  Node *sext(Node *value, Type element);
  Node *anyext(Node *value, Type element);
  Node *trunc(Node *value, Type element);
  /// Extends or truncates, whichever is needed.
  Node *resize(Node *value, Type element, bool isSigned);
  /// The condition is one i1, or one for each element.
  Node *select(Node *condition, Node *ifTrue, Node *ifFalse);

  using PieceFn = llvm::function_ref<Node *(llvm::ArrayRef<Node *>)>;
  /// Calls `fn` on each run of `lanes` elements of the operands, the last run being perhaps
  /// shorter, and joins the results. Scalar operands go to every call.
  Node *map(llvm::ArrayRef<Node *> operands, PieceFn fn, unsigned lanes = 1);
  /// Calls `fn` on each dword of the operands, as i32, and joins the results in the first
  /// operand's type. A last, partial dword has undefined upper bits.
  Node *mapDwords(llvm::ArrayRef<Node *> operands, PieceFn fn);

  // Integers.

  /// `op` is one of Add to UMax. A shift's amount may have any integer type.
  Node *binary(Op op, Node *lhs, Node *rhs, Flags flags = 0);
  Node *add(Node *lhs, Node *rhs, Flags flags = 0) { return binary(Op::Add, lhs, rhs, flags); }
  Node *sub(Node *lhs, Node *rhs, Flags flags = 0) { return binary(Op::Sub, lhs, rhs, flags); }
  Node *mul(Node *lhs, Node *rhs, Flags flags = 0) { return binary(Op::Mul, lhs, rhs, flags); }
  Node *bitAnd(Node *lhs, Node *rhs) { return binary(Op::And, lhs, rhs); }
  Node *bitOr(Node *lhs, Node *rhs) { return binary(Op::Or, lhs, rhs); }
  Node *bitXor(Node *lhs, Node *rhs) { return binary(Op::Xor, lhs, rhs); }
  Node *bitNot(Node *value) { return bitXor(value, constant(value->type, ~uint64_t(0))); }
  Node *negate(Node *value) { return sub(constant(value->type, 0), value); }
  Node *shl(Node *value, unsigned amount) { return binary(Op::Shl, value, i32(amount)); }
  Node *lshr(Node *value, unsigned amount) { return binary(Op::LShr, value, i32(amount)); }
  Node *ashr(Node *value, unsigned amount) { return binary(Op::AShr, value, i32(amount)); }
  /// Adds a signed byte count to a pointer. The alias analysis follows only this kind of add.
  Node *offset(Node *pointer, Node *bytes);
  Node *compare(Predicate predicate, Node *lhs, Node *rhs);

  // Floats. bf16 is computed in f32 and rounded once for each operation.

  /// `op` is FAdd, FMul, FMinNum or FMaxNum.
  Node *floatBinary(Op op, Node *lhs, Node *rhs, Flags flags = 0);
  Node *fadd(Node *lhs, Node *rhs, Flags flags = 0) {
    return floatBinary(Op::FAdd, lhs, rhs, flags);
  }
  Node *fsub(Node *lhs, Node *rhs, Flags flags = 0) { return fadd(lhs, fneg(rhs), flags); }
  Node *fmul(Node *lhs, Node *rhs, Flags flags = 0) {
    return floatBinary(Op::FMul, lhs, rhs, flags);
  }
  Node *fma(Node *a, Node *b, Node *c, Flags flags = 0);
  Node *fneg(Node *value);
  Node *fabs(Node *value);
  Node *compare(FloatPredicate predicate, Node *lhs, Node *rhs);

  // Lanes.

  Node *firstLane(Node *value);
  /// Returns an integer of the wave's size.
  Node *ballot(Node *condition);
  Node *inverseBallot(Node *bits);

  // Machine instructions.

  /// Any row whose operands are not an address. `sources` has one node for each source in the
  /// signature, hidden ones too: an i1 for a mask or SCC, null for `off`. A source needs only the
  /// right number of dwords; the selector moves it to a class that the row accepts, reading the
  /// first lane where that is scalar, and folds FNeg and FAbs into modifiers. `type` is that of
  /// the first result. Where the target has a scalar twin of a VALU row, uniform nodes use it.
  Node *inst(Opcode opcode, Type type, llvm::ArrayRef<Node *> sources);
  Node *inst(Opcode opcode, Type type, llvm::ArrayRef<Node *> sources, const Modifiers &modifiers,
             Flags flags = 0);
  /// A row with no operands, such as a wait or a barrier.
  void effect(Opcode opcode, int32_t imm = 0);
  /// A result of a region, or a later result of an Inst.
  Node *result(Node *producer, unsigned index, Type type);
  /// A memory row. The address is whole, and `simplify` spreads it over the row's fields: see
  /// Memory.h, which is what importers normally call.
  Node *access(Opcode opcode, Type type, llvm::ArrayRef<Node *> operands, unsigned alignment,
               const Modifiers &modifiers);

  // Control. Values of any type may pass through regions.

  using BodyFn = llvm::function_ref<Nodes()>;
  /// Both callbacks return values of the same types. With a constant condition only one is run.
  Nodes ifElse(Node *condition, BodyFn thenBody, BodyFn elseBody);
  void ifThen(Node *condition, llvm::function_ref<void()> body);

  /// Gets the carried values; returns whether to go on, followed by the next ones.
  using LoopFn = llvm::function_ref<Nodes(llvm::ArrayRef<Node *>)>;
  /// A do-while loop. Returns what each lane yielded on its last trip.
  Nodes loop(llvm::ArrayRef<Node *> initial, LoopFn body, Flags flags = 0);
  /// Gets the counter and the carried values; returns the next ones.
  using CountedFn = llvm::function_ref<Nodes(Node *, llvm::ArrayRef<Node *>)>;
  /// Counts from `lower` by a positive `step` while below `upper`; may run no trip.
  Nodes countedLoop(Node *lower, Node *upper, Node *step, bool isUnsigned,
                    llvm::ArrayRef<Node *> initial, CountedFn body, Flags flags = 0);

  // The parts that regions are made of, for the wave transform and for importing blocks. Here
  // vectors of i1 must already be split into elements.

  /// Anchors an If, a Loop or a Cfg with this many empty bodies.
  Node *createRegion(Op op, llvm::ArrayRef<Node *> operands, unsigned numBodies);
  Node *addParam(Body *body, Type type);
  /// Builds in a body of the last region until the matching `leave`.
  void enter(Body *body);
  /// Ends the current body with a Yield, a Jump or a Branch.
  void leave(Op terminator, llvm::ArrayRef<Node *> operands, uint64_t imm = 0);
  Body *currentBody() const { return current; }

  /// Makes `original`, which may be of another graph, again with these operands. Not for regions,
  /// terminators or parameters.
  Node *rebuild(const Node &original, llvm::ArrayRef<Node *> operands);

  /// A pure node exactly as given: shared, and with its facts, but not folded.
  Node *pure(Op op, Type type, llvm::ArrayRef<Node *> operands, uint64_t imm = 0, Flags flags = 0);
  /// For passes over a whole graph: forgets all nodes, and from then on shares pure nodes across
  /// bodies, since `simplify` places each above all its users.
  void shareEverywhere();
  /// Offers an existing pure node for sharing, and returns the one that stands for it.
  Node *share(Node *node);

private:
  /// The hash is kept so that a probe touches no node but the one that it finds.
  struct Slot {
    uint32_t hash = 0, idPlusOne = 0;
  };
  Slot &slotFor(const Node &node);
  Slot &slotInTable(const Node &node, uint32_t hash);
  Node *nodeIn(Slot slot) const { return theGraph.nodes[slot.idPlusOne - 1]; }
  Node *intern(Node &candidate);
  Node *append(Node &candidate);
  Node *extend(Op op, Node *value, Type element);
  Node *scalarBinary(Op op, Node *lhs, Node *rhs, Flags flags);
  Node *foldBinary(Op op, Node *lhs, Node *rhs, Flags flags);
  Node *foldBoolean(Op op, Node *lhs, Node *rhs);
  Node *narrowBinary(Op op, Node *lhs, Node *rhs, Flags flags);
  Node *sliceArithmetic(Node *value, unsigned firstBit, Type type);
  Node *floatOp(Op op, llvm::ArrayRef<Node *> operands, Flags flags);

  Graph &theGraph;
  Body *current;
  std::optional<Failure> firstFailure;
  /// By id: the first nodes whose newest operand it is. Those lie near the last ones looked at,
  /// which the slots of a hash table do not.
  std::vector<std::array<Slot, 2>> firstUsers;
  /// Leaves, and further users. Open addressing; the size is a power of two.
  std::vector<Slot> table;
  size_t tableEntries = 0;
  bool sharesEverywhere = false;
  unsigned ldsAllocations = 0;
  /// Bounds how far a truncation is pushed into the arithmetic below it.
  unsigned sliceDepth = 0;
};

/// What holds for a node, from its op and the facts of its operands.
Facts deriveFacts(const Node &node);
/// For an Add or an Offset: whether its flags or its operands' ranges rule out a signed wrap.
bool addsWithoutWrap(const Node &node);
/// The predicate that gives the same answer with the operands exchanged.
Predicate swapped(Predicate predicate);
const llvm::fltSemantics &semanticsOf(Type type);

} // namespace waveasm::gen

#endif
