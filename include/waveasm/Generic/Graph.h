// The generic form of a kernel: what every front end is imported to, and the selector reads.
//
// Nodes with effects, convergent nodes and regions are anchored: their body lists them in order.
// The rest are pure, shared by value, and get a place only in `simplify`.

#ifndef WAVEASM_GENERIC_GRAPH_H
#define WAVEASM_GENERIC_GRAPH_H

#include "waveasm/Target/MachineCode.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Allocator.h"
#include "llvm/Support/MathExtras.h"

#include <deque>

namespace waveasm::gen {

/// Pointers and floats narrower than 16 bits are integers. A vector of one element is a scalar.
struct Type {
  enum Kind : uint8_t { Void, Int, F16, BF16, F32, F64 };
  Kind kind = Void;
  /// At most 64. Wider integers are vectors, and their arithmetic is the importer's job.
  uint8_t elementBits = 0;
  uint16_t lanes = 1;

  static constexpr Type integer(unsigned bits) { return {Int, uint8_t(bits), 1}; }
  /// The plainest type with this many bits.
  static constexpr Type ofBits(unsigned bits) {
    unsigned element = bits <= 64 ? bits : std::min(32u, bits & -bits);
    return {Int, uint8_t(element), uint16_t(bits / element)};
  }
  constexpr Type vector(unsigned count) const { return {kind, elementBits, uint16_t(count)}; }
  constexpr Type element() const { return vector(1); }
  constexpr Type asInteger() const { return {Int, elementBits, lanes}; }
  constexpr unsigned bits() const { return elementBits * lanes; }
  constexpr unsigned dwords() const { return (bits() + 31) / 32; }
  constexpr bool isVector() const { return lanes > 1; }
  constexpr bool isFloat() const { return kind > Int; }
  constexpr bool isScalarInteger() const { return kind == Int && lanes == 1; }
  constexpr bool operator==(const Type &) const = default;
};

inline constexpr Type kVoid{}, kI1 = Type::integer(1), kI8 = Type::integer(8),
                               kI16 = Type::integer(16), kI32 = Type::integer(32),
                               kI64 = Type::integer(64), kF16{Type::F16, 16}, kBF16{Type::BF16, 16},
                               kF32{Type::F32, 32}, kF64{Type::F64, 64};

/// The private memory that one lane can have on every target.
inline constexpr unsigned kMaxScratchBytes = 131056;

enum class Op : uint8_t {
#define WAVEASM_GENERIC_OP(name, spelling) name,
#include "waveasm/Generic/Ops.def"
};

enum class Predicate : uint8_t { Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge };

/// Bit 0 is "equal", 1 "greater", 2 "less" and 3 "unordered", as in LLVM IR.
enum class FloatPredicate : uint8_t {
  False,
  Oeq,
  Ogt,
  Oge,
  Olt,
  Ole,
  One,
  Ord,
  Uno,
  Ueq,
  Ugt,
  Uge,
  Ult,
  Ule,
  Une,
  True,
};

using Flags = uint16_t;
enum : Flags {
  NoSignedWrap = 1 << 0,
  NoUnsignedWrap = 1 << 1,
  /// May fuse with a neighbour that has the flag too.
  Contract = 1 << 2,
  NoNaNs = 1 << 3,
  NoInfinities = 1 << 4,
  NoSignedZeros = 1 << 5,
  AllowReciprocal = 1 << 6,
  ApproximateFunctions = 1 << 7,
  Reassociate = 1 << 8,
  /// On a pointer argument: no other argument reaches the memory that it does.
  NoAlias = 1 << 9,
  /// On an Inst: it stays, in its place among the other anchored nodes, even if nothing uses it.
  HasEffects = 1 << 10,
  /// On a Loop: the author forbids unrolling.
  KeepRolled = 1 << 11,
};

/// What is known of a scalar integer. The range is of its signed value, both ends included.
struct Facts {
  int64_t min = INT64_MIN, max = INT64_MAX;
  /// Bits that are certainly zero. Those above the type's width are always set.
  uint64_t zeros = 0;

  bool isNonNegative() const { return min >= 0; }
  bool fitsUnsigned(unsigned bits) const { return min >= 0 && llvm::isUIntN(bits, max); }
  bool fitsSigned(unsigned bits) const {
    return llvm::isIntN(bits, min) && llvm::isIntN(bits, max);
  }
  unsigned trailingZeros() const { return llvm::countr_one(zeros); }
  bool operator==(const Facts &) const = default;
};

struct Body;

struct Node {
  Op op;
  /// For Inst and Access.
  Opcode opcode{};
  Type type;
  /// The index in `Graph::nodes`. A pure node's operands have lower ones.
  uint32_t id = 0;
  Flags flags = 0;
  /// Set by `analyzeUniformity`: every active lane holds the same value. For a region, that its
  /// condition does.
  bool uniform = false;
  uint32_t numOperands = 0;
  Node **operandList = nullptr;
  /// See Ops.def.
  uint64_t imm = 0;
  /// For Inst and Access.
  Modifiers *modifiers = nullptr;
  /// For If, Loop and Cfg.
  llvm::MutableArrayRef<Body *> bodies;
  /// Where it was made, and after `simplify` where it runs.
  Body *body = nullptr;
  Facts facts;
  SourceLocation location = nullptr;

  /// An operand of an Inst or an Access may be null, which stands for `off`.
  llvm::MutableArrayRef<Node *> operands() const { return {operandList, numOperands}; }
  Node *operand(unsigned index) const { return operandList[index]; }
  bool is(Op other) const { return op == other; }
  bool isConstant() const { return op == Op::Constant; }
  bool isConstant(uint64_t bits) const { return isConstant() && imm == bits; }
  /// Whether it is `other` with a constant right operand.
  bool isWithConstant(Op other) const { return is(other) && operand(1)->isConstant(); }
  int64_t signedValue() const { return llvm::SignExtend64(imm, type.bits()); }
  bool isRegion() const { return !bodies.empty(); }
  bool isAnchored() const {
    if (op == Op::Inst)
      return (flags & HasEffects) || info(opcode).motion != Motion::LaneWise;
    return op == Op::Ballot || op >= Op::Access;
  }
};

/// Starts to fetch a node that a walk will soon reach, and the operand list that follows it.
inline void prefetch(const Node *node) {
  for (unsigned line = 0; line < 3; ++line)
    __builtin_prefetch(reinterpret_cast<const char *>(node) + 64 * line);
}

struct Body { /// The region node that holds it; null for the kernel's own body.
  Node *parent = nullptr;
  uint32_t depth = 0;
  /// Whether the builder is inside it. Only the pure nodes of open bodies are shared.
  bool isOpen = false;
  llvm::SmallVector<Node *, 2> params;
  /// The anchored nodes, ending in a terminator except in the kernel's own body. After `simplify`,
  /// every node that runs here.
  llvm::SmallVector<Node *, 4> nodes;

  Body *outer() const { return parent ? parent->body : nullptr; }
  Node *terminator() const { return nodes.back(); }
};

/// The operands of an Access. Its row's other sources follow from `kFirstData`, in their order.
enum AccessOperand : unsigned { kVectorAddress, kScalarBase, kScalarOffset, kFirstData };

class Graph {
public:
  explicit Graph(KernelInfo kernel);

  /// The importer fills in arguments, sizes and modes; the selector adds `inputs` and preloading.
  KernelInfo kernel;
  SourceLocation location = nullptr;
  /// Every node, dead ones too, in the order of creation. After `simplify`, those that run, in the
  /// order in which they do.
  std::vector<Node *> nodes;

  /// Whether any node is a Cfg.
  bool hasCfg = false;

  Body *entry() { return &bodyStorage.front(); }
  const Body *entry() const { return &bodyStorage.front(); }
  const Target &target() const { return kernel.target; }

  /// Makes a node as given, with no folding, sharing or anchoring. Use `Builder` instead.
  Node *create(Op op, Type type, llvm::ArrayRef<Node *> operands, Body *body);
  /// Gives `region` this many empty bodies.
  void addBodies(Node *region, unsigned count);
  void setOperands(Node *node, llvm::ArrayRef<Node *> operands);
  Modifiers *copy(const Modifiers &modifiers);

  /// Each after the one that holds it. Those of dead regions are among them.
  std::deque<Body> &allBodies() { return bodyStorage; }
  const std::deque<Body> &allBodies() const { return bodyStorage; }

  /// Does nothing if there is no such node.
  void prefetch(uint32_t id) const {
    if (id < nodes.size())
      gen::prefetch(nodes[id]);
  }
  void prefetch(uint32_t id, const std::vector<bool> &live) const {
    if (id < live.size() && live[id])
      gen::prefetch(nodes[id]);
  }
  /// How many ids ahead of a walk hides the latency of memory.
  static constexpr uint32_t kPrefetchDistance = 48;

private:
  Arena arena;
  std::deque<Body> bodyStorage;
};

/// For a walk in program order that skips nodes, which the processor cannot foresee. It matters
/// only where the graph is larger than the caches.
class Lookahead {
public:
  explicit Lookahead(const Graph &graph)
      : graph(graph), next(graph.nodes.size() < kFitsInCache ? UINT32_MAX : 0) {}
  void reach(const Node &node) {
    for (; next < node.id + Graph::kPrefetchDistance; ++next)
      graph.prefetch(next);
  }

private:
  static constexpr size_t kFitsInCache = 4096;
  const Graph &graph;
  uint32_t next;
};

/// For each node, by id, whether the kernel's effects depend on it. A region's result or a loop's
/// parameter keeps only its own incoming values alive. The graph must hold no Cfg.
std::vector<bool> findLiveNodes(const Graph &graph);

} // namespace waveasm::gen

#endif
