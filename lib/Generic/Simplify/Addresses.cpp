// Spreads each address over its instruction's fields: uniform terms to the scalar base, per-lane
// terms to one VGPR, the constant to the immediate. Nothing is narrowed or moved between fields
// without a proof from ranges (known-faults A1 and A4).

#include "Steps.h"
#include "waveasm/Generic/Linear.h"

#include "llvm/ADT/STLExtras.h"

#include <map>

namespace waveasm::gen {
namespace {

using Term = Linear::Term;

class AddressSplitter {
public:
  AddressSplitter(Builder &b, Dependences &dependences)
      : b(b), target(b.target()), dependences(dependences) {}

  void split(Node &access) {
    Node *address = access.operand(kVectorAddress);
    const InstInfo &row = info(access.opcode);
    if (!address || !address->type.isScalarInteger() || access.modifiers->idxen)
      return;
    b.location = access.location;
    body = access.body;
    // The immediate of a transfer moves its LDS address too, so the author's stays as it is.
    bool isFixed = row.has(flag::LdsDma) || access.modifiers->offset ||
                   (row.modifiers & bit(Modifier::offset1));
    auto range = [&](MemoryFamily family) {
      return isFixed ? OffsetRange{0, 0} : target.offsetRange(family);
    };
    switch (row.format) {
    case Format::Smem:
      return splitScalar(access, open(address));
    case Format::Global:
      return splitGlobal(access, open(address), range(MemoryFamily::Global));
    case Format::Ds:
      return splitLds(access, open(address), range(MemoryFamily::Lds));
    case Format::Buffer:
      return splitChecked(access, range(MemoryFamily::Buffer));
    case Format::Scratch:
      return splitChecked(access, range(MemoryFamily::Scratch));
    case Format::Flat:
      // The aperture is chosen before the immediate is added, so both must be in one object.
      if (address->is(Op::Offset) && address->operand(1)->isConstant() &&
          range(MemoryFamily::Flat).contains(address->operand(1)->signedValue()))
        setAddress(access, address->operand(0), address->operand(1)->imm);
      return;
    default:
      return;
    }
  }

  bool hasAddedInductions() const { return !inductions.empty(); }

private:
  static void setAddress(Node &access, Node *vector, int64_t immediate) {
    access.operands()[kVectorAddress] = vector;
    access.modifiers->offset += immediate;
  }

  // Opening an address up.

  Linear open(Node *address) {
    Linear opened = Linear::wrapping(address), sum(opened.constant);
    for (auto [node, scale] : opened.terms) {
      if (node->is(Op::LdsAddress))
        sum.add(node->facts.min, scale);
      else if (node->is(Op::ZExt))
        addUnsigned(sum, node->operand(0), scale);
      else if (!distributeProduct(sum, node, scale, address->type) && !splitXor(sum, node, scale))
        sum.add(node, scale);
    }
    if (address->type == kI32) {
      sum.constant = int32_t(sum.constant);
      for (Term &term : sum.terms)
        term.scale = int32_t(term.scale);
    }
    return sum.findRemainders(b);
  }

  void addUnsigned(Linear &sum, Node *index, int64_t scale) {
    uint64_t constant = 0;
    Node *rest = takeConstants(index, constant);
    sum.add(Linear::wrapping(b.zext(rest, kI64)), scale).add(int64_t(constant), scale);
  }

  /// An unsigned sum that does not wrap still does not without its constants, which go to `total`.
  Node *takeConstants(Node *sum, uint64_t &total, unsigned depth = 0) {
    constexpr unsigned kDeepest = 3;
    bool isExact = (sum->is(Op::Add) && sum->flags & NoUnsignedWrap) ||
                   ((sum->is(Op::Add) || sum->is(Op::Or)) &&
                    !(~sum->operand(0)->facts.zeros & ~sum->operand(1)->facts.zeros));
    if (!isExact || depth == kDeepest)
      return sum;
    uint64_t before = total;
    Node *lhs = takeConstants(sum->operand(0), total, depth + 1), *rhs = sum->operand(1);
    if (rhs->isConstant()) {
      total += rhs->imm;
      return lhs;
    }
    rhs = takeConstants(rhs, total, depth + 1);
    return total == before ? sum : b.add(lhs, rhs, NoUnsignedWrap);
  }

  /// `(lane + block + 3) * stride` becomes three terms, each shared with other accesses.
  bool distributeProduct(Linear &sum, Node *product, int64_t scale, Type type) {
    if (!product->is(Op::Mul) || product->type != type)
      return false;
    Node *index = product->operand(0), *stride = product->operand(1);
    auto rank = [&](Node *node) {
      return std::tuple(!dependences.isScalar(node), dependences.depth(node), node->numOperands);
    };
    if (rank(index) < rank(stride))
      std::swap(index, stride);
    Linear parts = Linear::wrapping(index);
    if (!dependences.isScalar(stride) || (parts.terms.size() < 2 && !parts.constant))
      return false;
    parts.findRemainders(b);
    sum.add(stride, uint64_t(parts.constant) * scale);
    for (const Linear &group : groupsOf(parts)) {
      bool isSingle = group.terms.size() == 1;
      Node *factor = isSingle ? b.resize(group.terms[0].node, type, true) : group.build(b, type);
      sum.add(b.mul(factor, stride), uint64_t(isSingle ? group.terms[0].scale : 1) * scale);
    }
    return true;
  }

  /// In a swizzled `x ^ c` or an `x | c`, the bits of c that x cannot have are an addition.
  bool splitXor(Linear &sum, Node *node, int64_t scale) {
    if ((!node->is(Op::Xor) && !node->is(Op::Or)) || !node->operand(1)->isConstant() ||
        !node->facts.isNonNegative())
      return false;
    Node *value = node->operand(0);
    uint64_t constant = node->operand(1)->imm, added = constant & value->facts.zeros;
    if (!added || !value->facts.isNonNegative())
      return false;
    sum.add(b.binary(node->op, value, b.constant(node->type, constant - added)), scale);
    sum.add(added, scale);
    return true;
  }

  // Summing terms.

  /// Terms that change together: outermost first, and scalars before lanes at each depth.
  llvm::SmallVector<Linear, 4> groupsOf(const Linear &sum) {
    auto key = [&](const Term &term) {
      return std::pair(dependences.depth(term.node), !dependences.isScalar(term.node));
    };
    auto terms = sum.terms;
    llvm::sort(terms, [&](const Term &x, const Term &y) {
      return std::tuple(key(x), x.scale < 0, x.node->id) <
             std::tuple(key(y), y.scale < 0, y.node->id);
    });
    llvm::SmallVector<Linear, 4> groups;
    for (const Term &term : terms) {
      if (groups.empty() || key(groups.back().terms[0]) != key(term))
        groups.emplace_back();
      groups.back().terms.push_back(term);
    }
    return groups;
  }

  Node *plus(Node *sum, Node *addend) { return sum ? b.add(sum, addend) : addend; }

  /// Takes a common power of two out, since the scalar unit has no shift-and-add for most.
  Node *buildFactored(Linear group, Type type) {
    unsigned shift = 63;
    for (const Term &term : group.terms)
      shift = std::min<unsigned>(shift, llvm::countr_zero(uint64_t(term.scale)));
    for (Term &term : group.terms)
      term.scale >>= shift;
    return b.shl(group.build(b, type), std::min(shift, type.bits() - 1));
  }

  Node *addGroup(Node *sum, const Linear &group, Type type) {
    bool isScalar = dependences.isScalar(group.terms[0].node);
    if (type == kI32 && !isScalar && sum) {
      // Term by term, so that each shift or multiply fuses with its add.
      for (auto [node, scale] : group.terms)
        sum = b.add(sum, b.mul(b.resize(node, kI32, true), b.i32(scale)));
      return sum;
    }
    if (type == kI32)
      return plus(sum, isScalar ? buildFactored(group, type) : group.build(b, type));
    Linear narrow, scaled;
    for (const Term &term : group.terms) {
      narrow.terms.push_back(term);
      if (narrow.facts().fitsSigned(32))
        continue;
      narrow.terms.pop_back();
      if (term.scale == 1)
        sum = plus(sum, b.resize(term.node, type, true));
      else
        scaled.terms.push_back(term);
    }
    if (!narrow.terms.empty())
      sum = plus(sum, narrow.build(b, type));
    return scaled.terms.empty() ? sum : plus(sum, buildFactored(scaled, type));
  }

  Node *build(const Linear &sum, Type type) {
    Node *total = nullptr;
    bool constantIsIn = !sum.constant;
    for (const Linear &group : groupsOf(sum)) {
      // The constant joins the part that no loop changes.
      if (!constantIsIn && total && dependences.depth(group.terms[0].node)) {
        total = b.add(total, b.constant(type, sum.constant));
        constantIsIn = true;
      }
      Node *stepped = total && type == kI64 ? asInduction(total, group) : nullptr;
      total = stepped ? stepped : addGroup(total, group, type);
    }
    return plus(total, b.constant(type, constantIsIn ? 0 : sum.constant));
  }

  // Strength reduction.

  /// What a loop's parameter gains on each trip, if that is the same on all.
  Node *stepOf(Node *param) {
    if (!param->is(Op::Param))
      return nullptr;
    Node *next = param->body->terminator()->operand(param->imm + 1);
    // A narrower counter must not wrap, as the wider one that follows it would not.
    if ((!next->is(Op::Add) && !next->is(Op::Offset)) ||
        (param->type != kI64 && !addsWithoutWrap(*next)))
      return nullptr;
    Node *step = next->operand(next->operand(0) == param);
    bool addsToItself = next->operand(0) == param || next->operand(1) == param;
    return addsToItself && dependences.depth(step) < param->body->depth ? step : nullptr;
  }

  /// `base` plus a multiple of a loop's counter, as a new parameter of that loop.
  Node *asInduction(Node *base, const Linear &group) {
    if (group.terms.size() != 1 || !dependences.isScalar(group.terms[0].node))
      return nullptr;
    auto [counter, scale] = group.terms[0];
    Node *factor = b.i64(scale);
    if (counter->is(Op::Mul) && counter->type == kI64) {
      bool isFirst =
          dependences.depth(counter->operand(0)) > dependences.depth(counter->operand(1));
      factor = b.mul(counter->operand(isFirst), factor);
      Linear inner = Linear::of(counter->operand(!isFirst));
      if (inner.terms.size() != 1 || inner.constant || inner.terms[0].scale != 1)
        return nullptr;
      counter = inner.terms[0].node;
    }
    Node *step = stepOf(counter);
    Body *inside = counter->body;
    if (!step || std::max(dependences.depth(base), dependences.depth(factor)) >= inside->depth)
      return nullptr;

    Node *&param = inductions[{base->id, counter->id, factor->id}];
    if (param)
      return param;
    Node *loop = inside->parent, *yield = inside->terminator();
    auto append = [&](Node *node, Node *operand) {
      Nodes operands(node->operands());
      operands.push_back(operand);
      b.graph().setOperands(node, operands);
    };
    append(loop, b.add(base, b.mul(b.resize(loop->operand(counter->imm), kI64, true), factor)));
    Node *stride = b.mul(b.resize(step, kI64, true), factor);
    param = b.addParam(inside, kI64);
    append(yield, b.add(param, stride));
    return param;
  }

  /// Like `build`, but starts from an earlier address of the body that is one scalar away.
  Node *buildNear(const Linear &sum, Type type) {
    constexpr unsigned kRemembered = 8;
    const Earlier *nearest = nullptr;
    Linear gap;
    for (const Earlier &other : llvm::reverse(earlier)) {
      if (other.node->type != type || !other.body->isOpen || sum.terms.size() < 2)
        continue;
      Linear difference = Linear(sum).add(other.sum, -1);
      if (difference.terms.empty() && !difference.constant)
        return other.node;
      const Term *term = difference.terms.size() == 1 ? &difference.terms[0] : nullptr;
      if (!nearest && term && !difference.constant && dependences.isScalar(term->node) &&
          dependences.depth(term->node) == 0 && dependences.depth(other.node) + 1 > loopDepth()) {
        nearest = &other;
        gap = difference;
      }
    }
    Node *node = nearest ? b.add(nearest->node, gap.build(b, type)) : build(sum, type);
    if (earlier.size() == kRemembered)
      earlier.erase(earlier.begin());
    earlier.push_back({sum, node, body});
    return node;
  }

  /// The depth of the innermost loop round the access, or zero.
  unsigned loopDepth() const {
    const Body *inner = body;
    while (inner->parent && !inner->parent->is(Op::Loop))
      inner = inner->outer();
    return inner->depth;
  }

  // The families.

  /// Moves as much of the constant to the immediate as leaves a round number, which others share.
  static int64_t takeImmediate(int64_t &constant, OffsetRange range) {
    int64_t immediate = range.contains(constant) ? constant : constant & range.max;
    constant -= immediate;
    return immediate;
  }

  void splitScalar(Node &access, Linear sum) {
    // The base's low two bits are ignored, so it must be as aligned as the whole address.
    int64_t immediate = sum.constant % 4
                            ? 0
                            : takeImmediate(sum.constant, target.offsetRange(MemoryFamily::Scalar));
    setAddress(access, nullptr, immediate);
    Linear pointer, small;
    for (const Term &term : sum.terms)
      (term.node->facts.fitsUnsigned(31) && term.scale % 4 == 0 && !stepOf(term.node) ? small
                                                                                      : pointer)
          .terms.push_back(term);
    if (!pointer.terms.empty() && !small.terms.empty() && small.facts().fitsUnsigned(31)) {
      access.operands()[kScalarOffset] = build(small, kI32);
      sum.terms = pointer.terms;
    }
    access.operands()[kScalarBase] = build(sum, kI64);
  }

  /// Outside loops a small scalar joins the lane offset for nothing, in a shift-and-add, while it
  /// would cost the base two adds.
  static void moveSmallTermsToLanes(Linear &scalars, Linear &lanes) {
    Linear pointer, all = lanes;
    for (const Term &term : scalars.terms) {
      if (term.node->facts.fitsSigned(32))
        all.add(term.node, term.scale);
      else
        pointer.terms.push_back(term);
    }
    if (!pointer.terms.empty() && all.facts().fitsUnsigned(30)) {
      scalars = pointer;
      lanes = all;
    }
  }

  void splitGlobal(Node &access, Linear sum, OffsetRange range) {
    Linear scalars, lanes;
    for (const Term &term : sum.terms)
      (dependences.isScalar(term.node) ? scalars : lanes).terms.push_back(term);
    int64_t immediate = takeImmediate(sum.constant, range);

    // gfx1250 extends the sign of the per-lane offset.
    int64_t limit = target.is(chips::Gfx1250) ? INT32_MAX : UINT32_MAX;
    if (!loopDepth() && !lanes.terms.empty())
      moveSmallTermsToLanes(scalars, lanes);
    Facts span = lanes.facts();
    if (scalars.terms.empty() || uint64_t(span.max) - span.min > uint64_t(limit)) {
      setAddress(access, buildNear(sum, kI64), immediate);
      return;
    }
    // The offset is unsigned, so it takes the constant only as far as it stays in range.
    lanes.constant = std::clamp(sum.constant, -span.min, limit - span.max);
    if (lanes.constant != sum.constant && span.min >= 0 && span.max <= limit)
      lanes.constant = 0;
    scalars.constant = uint64_t(sum.constant) - lanes.constant;
    setAddress(access, build(lanes, kI32), immediate);
    access.operands()[kScalarBase] = build(scalars, kI64);
  }

  void splitLds(Node &access, Linear sum, OffsetRange range) {
    int64_t immediate = sum.constant < 0 ? 0 : takeImmediate(sum.constant, range);
    setAddress(access, build(sum, kI32), immediate);
  }

  /// Buffer and scratch addresses are checked as a sum that does not wrap.
  void splitChecked(Node &access, OffsetRange range) {
    Node *address = access.operand(kVectorAddress);
    Linear sum = open(address);
    int64_t constant = sum.constant,
            immediate = constant < 0 ? 0 : takeImmediate(sum.constant, range);
    if (!sum.facts().fitsUnsigned(31)) {
      // Bits below the alignment of the rest cannot carry.
      unsigned zeros = 31;
      for (auto [node, scale] : sum.terms)
        zeros = std::min(zeros, node->facts.trailingZeros() + llvm::countr_zero(uint64_t(scale)));
      immediate = constant & range.max & ((int64_t(1) << zeros) - 1);
      sum.constant = constant - immediate;
    }
    Node *rest = buildNear(sum, kI32);
    bool isScratch = info(access.opcode).format == Format::Scratch;
    if (isScratch && !rest->isConstant(0) && (dependences.update(), rest->uniform))
      access.operands()[kScalarBase] = std::exchange(rest, nullptr);
    setAddress(access, rest && rest->isConstant(0) ? nullptr : rest, immediate);
  }

  struct Earlier {
    Linear sum;
    Node *node;
    Body *body;
  };

  Builder &b;
  const Target &target;
  Dependences &dependences;
  Body *body = nullptr;
  llvm::SmallVector<Earlier, 8> earlier;
  std::map<std::array<uint32_t, 3>, Node *> inductions;
};

void splitBody(Body &body, AddressSplitter &splitter, Lookahead &lookahead) {
  bool wasOpen = std::exchange(body.isOpen, true);
  for (Node *node : body.nodes) {
    lookahead.reach(*node);
    if (node->is(Op::Access))
      splitter.split(*node);
    for (Body *inner : node->bodies)
      splitBody(*inner, splitter, lookahead);
  }
  body.isOpen = wasOpen;
}

} // namespace

bool splitAddresses(Builder &b, Dependences &dependences) {
  AddressSplitter splitter(b, dependences);
  Lookahead lookahead(b.graph());
  splitBody(*b.graph().entry(), splitter, lookahead);
  return splitter.hasAddedInductions();
}

} // namespace waveasm::gen
