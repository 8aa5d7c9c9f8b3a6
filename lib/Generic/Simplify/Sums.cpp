#include "Sums.h"

#include "llvm/ADT/STLExtras.h"

namespace waveasm::gen {

using Term = Linear::Term;

// Opening an address up.

Linear Sums::open(Node *address) {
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

void Sums::addUnsigned(Linear &sum, Node *index, int64_t scale) {
  uint64_t constant = 0;
  Node *rest = takeConstants(index, constant);
  sum.add(Linear::wrapping(b.zext(rest, kI64)), scale).add(int64_t(constant), scale);
}

/// An unsigned sum that does not wrap still does not without its constants, which go to `total`.
Node *Sums::takeConstants(Node *sum, uint64_t &total, unsigned depth) {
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
bool Sums::distributeProduct(Linear &sum, Node *product, int64_t scale, Type type) {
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
bool Sums::splitXor(Linear &sum, Node *node, int64_t scale) {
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
llvm::SmallVector<Linear, 4> Sums::groupsOf(const Linear &sum) {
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

Node *Sums::plus(Node *sum, Node *addend) { return sum ? b.add(sum, addend) : addend; }

/// Takes a common power of two out, since the scalar unit has no shift-and-add for most.
Node *Sums::buildFactored(Linear group, Type type) {
  unsigned shift = 63;
  for (const Term &term : group.terms)
    shift = std::min<unsigned>(shift, llvm::countr_zero(uint64_t(term.scale)));
  for (Term &term : group.terms)
    term.scale >>= shift;
  return b.shl(group.build(b, type), std::min(shift, type.bits() - 1));
}

Node *Sums::addGroup(Node *sum, const Linear &group, Type type) {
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

Node *Sums::build(const Linear &sum, Type type) {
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

static Node *nextOf(const Node *param) {
  return param->body->terminator()->operand(param->imm + 1);
}

Node *Sums::wrappingStepOf(Node *param) {
  Node *next = nextOf(param);
  if (!next->is(Op::Add) && !next->is(Op::Offset))
    return nullptr;
  Node *step = next->operand(next->operand(0) == param);
  bool addsToItself = next->operand(0) == param || next->operand(1) == param;
  return addsToItself && dependences.depth(step) < param->body->depth ? step : nullptr;
}

Node *Sums::stepOf(Node *node) {
  Node *step = node->is(Op::Param) ? wrappingStepOf(node) : nullptr;
  return step && (node->type == kI64 || addsWithoutWrap(*nextOf(node))) ? step : nullptr;
}

/// `base` plus a multiple of a loop's counter, as a new parameter of that loop.
Node *Sums::asInduction(Node *base, const Linear &group) {
  if (group.terms.size() != 1 || !dependences.isScalar(group.terms[0].node))
    return nullptr;
  auto [counter, scale] = group.terms[0];
  Node *factor = b.i64(scale);
  if (counter->is(Op::Mul) && counter->type == kI64) {
    bool isFirst = dependences.depth(counter->operand(0)) > dependences.depth(counter->operand(1));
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

Node *Sums::buildNear(const Linear &sum, Type type) {
  constexpr unsigned kRemembered = 8;
  const Earlier *nearest = nullptr;
  Linear gap;
  for (const Earlier &other : llvm::reverse(earlier)) {
    if (other.node->type != type || !other.body->isOpen || sum.terms.size() < 2)
      continue;
    Linear difference = Linear(sum).add(other.sum, -1);
    if (difference.terms.empty() && (!difference.constant || type == kI32))
      return b.add(other.node, b.constant(type, difference.constant));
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

unsigned Sums::loopDepth() const {
  const Body *inner = body;
  while (inner->parent && !inner->parent->is(Op::Loop))
    inner = inner->outer();
  return inner->depth;
}

} // namespace waveasm::gen
