// Spreads each address over its instruction's fields: uniform terms to the scalar base, per-lane
// terms to one VGPR, the constant to the immediate. Nothing is narrowed or moved between fields
// without a proof from ranges (known-faults A1 and A4).

#include "TileIndices.h"

#include "llvm/ADT/STLExtras.h"

namespace waveasm::gen {
namespace {

using Term = Linear::Term;

class AddressSplitter {
public:
  AddressSplitter(Builder &b, Dependences &dependences)
      : b(b), target(b.target()), dependences(dependences), sums(b, dependences),
        lookahead(b.graph()) {}

  bool run() {
    visit(*b.graph().entry());
    return hasMergedCounters || sums.hasAddedInductions();
  }

private:
  void visit(Body &body) {
    bool wasOpen = std::exchange(body.isOpen, true), isTiled = isLoopOverTiles(body);
    for (Node *node : body.nodes) {
      lookahead.reach(*node);
      if (isTiled)
        regroupMasked(sums, *node);
      if (node->is(Op::Access))
        split(*node);
      else if (node->is(Op::Loop))
        hasMergedCounters |= mergeCounters(sums, *node);
      for (Body *inner : node->bodies)
        visit(*inner);
    }
    body.isOpen = wasOpen;
  }

  void split(Node &access) {
    Node *address = access.operand(kVectorAddress);
    const InstInfo &row = info(access.opcode);
    if (!address || !address->type.isScalarInteger() || access.modifiers->idxen)
      return;
    b.location = access.location;
    sums.body = access.body;
    // The immediate of a transfer moves its LDS address too, so the author's stays as it is.
    bool isFixed = row.has(flag::LdsDma) || access.modifiers->offset ||
                   (row.modifiers & bit(Modifier::offset1));
    auto range = [&](MemoryFamily family) {
      return isFixed ? OffsetRange{0, 0} : target.offsetRange(family);
    };
    switch (row.format) {
    case Format::Smem:
      return splitScalar(access, sums.open(address));
    case Format::Global:
      return splitGlobal(access, sums.open(address), range(MemoryFamily::Global));
    case Format::Ds:
      return splitLds(access, sums.open(address), range(MemoryFamily::Lds));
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

  static void setAddress(Node &access, Node *vector, int64_t immediate) {
    access.operands()[kVectorAddress] = vector;
    access.modifiers->offset += immediate;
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
      (term.node->facts.fitsUnsigned(31) && term.scale % 4 == 0 && !sums.stepOf(term.node)
           ? small
           : pointer)
          .terms.push_back(term);
    if (!pointer.terms.empty() && !small.terms.empty() && small.facts().fitsUnsigned(31)) {
      access.operands()[kScalarOffset] = sums.build(small, kI32);
      sum.terms = pointer.terms;
    }
    access.operands()[kScalarBase] = sums.build(sum, kI64);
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
    if (!sums.loopDepth() && !lanes.terms.empty())
      moveSmallTermsToLanes(scalars, lanes);
    Facts span = lanes.facts();
    if (scalars.terms.empty() || uint64_t(span.max) - span.min > uint64_t(limit)) {
      // Outside loops, several arguments are likely to have one index, so the pointer comes last.
      auto *pointer = llvm::find_if(sum.terms, [&](const Term &term) {
        return term.node->is(Op::Argument) && term.scale == 1 && term.node->type == kI64;
      });
      Node *base = nullptr;
      if (!sums.loopDepth() && scalars.terms.size() == 2 && lanes.terms.size() == 1 &&
          target.is(chips::Cdna | chips::Gfx1250) && pointer != sum.terms.end()) {
        base = pointer->node;
        sum.terms.erase(pointer);
      }
      Node *rest = sums.buildNear(sum, kI64);
      setAddress(access, base ? b.add(base, rest) : rest, immediate);
      return;
    }
    // The offset is unsigned, so it takes the constant only as far as it stays in range.
    lanes.constant = std::clamp(sum.constant, -span.min, limit - span.max);
    if (lanes.constant != sum.constant && span.min >= 0 && span.max <= limit)
      lanes.constant = 0;
    scalars.constant = uint64_t(sum.constant) - lanes.constant;
    setAddress(access, sums.build(lanes, kI32), immediate);
    access.operands()[kScalarBase] = sums.build(scalars, kI64);
  }

  void splitLds(Node &access, Linear sum, OffsetRange range) {
    int64_t immediate = sum.constant < 0 ? 0 : takeImmediate(sum.constant, range);
    setAddress(access, sums.build(sum, kI32), immediate);
  }

  /// Buffer and scratch addresses are checked as a sum that does not wrap.
  void splitChecked(Node &access, OffsetRange range) {
    Node *address = access.operand(kVectorAddress);
    Linear sum = sums.open(address);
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
    Node *rest = sums.buildNear(sum, kI32);
    bool isScratch = info(access.opcode).format == Format::Scratch;
    if (isScratch && !rest->isConstant(0) && (dependences.update(), rest->uniform))
      access.operands()[kScalarBase] = std::exchange(rest, nullptr);
    setAddress(access, rest && rest->isConstant(0) ? nullptr : rest, immediate);
  }

  Builder &b;
  const Target &target;
  Dependences &dependences;
  Sums sums;
  Lookahead lookahead;
  bool hasMergedCounters = false;
};

} // namespace

bool splitAddresses(Builder &b, Dependences &dependences) {
  return AddressSplitter(b, dependences).run();
}

} // namespace waveasm::gen
