// Integer arithmetic and comparisons: promotion to i32 or i64, folding, and narrowing by range.

#include "waveasm/Generic/Builder.h"

#include "llvm/ADT/APInt.h"

namespace waveasm::gen {

using llvm::ArrayRef;

static bool isShift(Op op) { return op == Op::Shl || op == Op::LShr || op == Op::AShr; }
static bool isBitwise(Op op) { return op == Op::And || op == Op::Or || op == Op::Xor; }
static bool commutes(Op op) { return !isShift(op) && op != Op::Sub && op != Op::Offset; }
static uint64_t allOnes(Type type) { return llvm::maskTrailingOnes<uint64_t>(type.bits()); }
static bool isNot(const Node *node) {
  return node->is(Op::Xor) && node->operand(1)->isConstant(allOnes(node->type));
}

static uint64_t evaluate(Op op, const Node &lhs, const Node &rhs) {
  uint64_t a = lhs.imm, b = rhs.imm;
  int64_t signedA = lhs.signedValue(), signedB = rhs.signedValue();
  unsigned bits = lhs.type.bits();
  switch (op) {
  case Op::Sub:
    return a - b;
  case Op::Mul:
    return a * b;
  case Op::MulHiU:
    return llvm::APIntOps::mulhu({bits, a}, {bits, b}).getZExtValue();
  case Op::MulHiS:
    return llvm::APIntOps::mulhs({bits, a}, {bits, b}).getZExtValue();
  case Op::And:
    return a & b;
  case Op::Or:
    return a | b;
  case Op::Xor:
    return a ^ b;
  case Op::Shl:
    return a << b;
  case Op::LShr:
    return a >> b;
  case Op::AShr:
    return signedA >> b;
  case Op::SMin:
    return std::min(signedA, signedB);
  case Op::SMax:
    return std::max(signedA, signedB);
  case Op::UMin:
    return std::min(a, b);
  case Op::UMax:
    return std::max(a, b);
  default:
    return a + b;
  }
}

/// The row for a pair of i16, and whether it takes its operands the other way round.
static std::optional<std::pair<Opcode, bool>> packedRow(Op op) {
  using enum Opcode;
  constexpr std::pair<Op, Opcode> kRows[] = {
      {Op::Add, v_pk_add_u16},     {Op::Sub, v_pk_sub_u16},      {Op::Mul, v_pk_mul_lo_u16},
      {Op::Shl, v_pk_lshlrev_b16}, {Op::LShr, v_pk_lshrrev_b16}, {Op::AShr, v_pk_ashrrev_i16},
      {Op::SMin, v_pk_min_i16},    {Op::SMax, v_pk_max_i16},     {Op::UMin, v_pk_min_u16},
      {Op::UMax, v_pk_max_u16}};
  for (auto [known, row] : kRows)
    if (known == op)
      return std::pair(row, isShift(op));
  return std::nullopt;
}

/// Elements that are already apart are cheaper to leave so, unless they meet a pair that is
/// together. Constants are cheaper to fold.
static bool isWorthPacking(const Node *lhs, const Node *rhs) {
  auto isApart = [](const Node *pair) {
    return pair->is(Op::Concat) && pair->operand(0) != pair->operand(1);
  };
  auto isTogether = [](const Node *pair) { return !pair->is(Op::Concat) && !pair->isConstant(); };
  if (lhs->type != kI16.vector(2) || rhs->type != lhs->type)
    return false;
  return isTogether(lhs) || isTogether(rhs) ||
         (!isApart(lhs) && !isApart(rhs) && !(lhs->isConstant() && rhs->isConstant()));
}

Node *Builder::binary(Op op, Node *lhs, Node *rhs, Flags flags) {
  Type type = lhs->type;
  if (type.isVector() || rhs->type.isVector()) {
    if (isBitwise(op) && type == rhs->type && type.elementBits > 1 && type.elementBits < 32)
      return mapDwords({lhs, rhs}, [&](ArrayRef<Node *> x) { return binary(op, x[0], x[1]); });
    if (std::optional row = type.elementBits == 16 ? packedRow(op) : std::nullopt) {
      if (type.lanes > 2)
        return map(
            {lhs, rhs}, [&](ArrayRef<Node *> x) { return binary(op, x[0], x[1], flags); }, 2);
      if (isWorthPacking(lhs, rhs))
        return inst(row->first, type, {row->second ? rhs : lhs, row->second ? lhs : rhs});
    }
    return map({lhs, rhs}, [&](ArrayRef<Node *> x) { return binary(op, x[0], x[1], flags); });
  }
  if (isShift(op))
    rhs = resize(rhs, kI32, false);
  if (type == kI32 || type == kI64)
    return scalarBinary(op, lhs, rhs, flags & (NoSignedWrap | NoUnsignedWrap));
  if (type == kI1 && isBitwise(op))
    return foldBoolean(op, lhs, rhs);

  Type wide = type.bits() <= 32 ? kI32 : kI64;
  Op extension = Op::AnyExt;
  if (op == Op::LShr || op == Op::UMin || op == Op::UMax || op == Op::MulHiU)
    extension = Op::ZExt;
  else if (op == Op::AShr || op == Op::SMin || op == Op::SMax || op == Op::MulHiS)
    extension = Op::SExt;
  lhs = extend(extension, lhs, wide);
  if (!isShift(op))
    rhs = extend(extension, rhs, wide);
  // With one factor at the top of the register, the high half is the narrow product's.
  if (op == Op::MulHiU || op == Op::MulHiS)
    lhs = shl(lhs, wide.bits() - type.bits());
  return slice(scalarBinary(op, lhs, rhs, 0), 0, type);
}

static Node *wideMultiplyHigh(Builder &b, Node *lhs, Node *rhs, bool isSigned) {
  auto half = [&](Node *value, unsigned index) {
    return b.zext(b.slice(value, index * 32, kI32), kI64);
  };
  Node *a0 = half(lhs, 0), *a1 = half(lhs, 1), *b0 = half(rhs, 0), *b1 = half(rhs, 1);
  // Each product plus a 32-bit carry still fits 64 bits.
  Node *carry = half(b.mul(a0, b0), 1);
  Node *first = b.add(b.mul(a1, b0), carry);
  Node *product = b.mul(a0, b1);
  Node *second = b.add(product, half(first, 0));
  product = b.mul(a1, b1);
  Node *high = b.add(product, half(first, 1));
  high = b.add(high, half(second, 1));
  if (!isSigned)
    return high;
  high = b.sub(high, b.bitAnd(b.ashr(lhs, 63), rhs));
  return b.sub(high, b.bitAnd(b.ashr(rhs, 63), lhs));
}

Node *Builder::scalarBinary(Op op, Node *lhs, Node *rhs, Flags flags) {
  Type type = lhs->type;
  if (commutes(op) && (lhs->isConstant() || (!rhs->isConstant() && lhs->id > rhs->id)))
    std::swap(lhs, rhs);
  if (isShift(op) && rhs->isConstant() && rhs->imm >= type.bits())
    rhs = i32(rhs->imm % type.bits());
  if (lhs->isConstant() && rhs->isConstant())
    return constant(type, evaluate(op, *lhs, *rhs));
  if (Node *folded = foldBinary(op, lhs, rhs, flags))
    return folded;
  if (op != Op::Offset)
    if (Node *narrowed = narrowBinary(op, lhs, rhs, flags))
      return narrowed;
  if (type == kI64 && (op == Op::MulHiU || op == Op::MulHiS))
    return wideMultiplyHigh(*this, lhs, rhs, op == Op::MulHiS);
  if (type == kI64 && op >= Op::SMin) {
    using enum Predicate;
    constexpr Predicate kKeepsLeft[] = {Slt, Sgt, Ult, Ugt};
    return select(compare(kKeepsLeft[unsigned(op) - unsigned(Op::SMin)], lhs, rhs), lhs, rhs);
  }
  return pure(op, type, {lhs, rhs}, 0, flags);
}

/// Folds `lhs op constant`.
static Node *foldWithConstant(Builder &b, Op op, Node *lhs, Node *rhs, Flags flags) {
  Type type = lhs->type;
  uint64_t value = rhs->imm, ones = allOnes(type), mayBeSet = ~lhs->facts.zeros;
  if (!value && op != Op::SMin && op != Op::SMax)
    return op == Op::Mul || op == Op::MulHiU || op == Op::MulHiS || op == Op::And || op == Op::UMin
               ? rhs
               : lhs;
  Node *inner = lhs->numOperands == 2 && lhs->operand(1)->isConstant() ? lhs->operand(0) : nullptr;
  uint64_t innerValue = inner ? lhs->operand(1)->imm : 0;

  if (inner && lhs->is(op) && commutes(op) && op != Op::MulHiU && op != Op::MulHiS) {
    Node *merged = b.binary(op, lhs->operand(1), rhs);
    // Adding two constants of one sign cannot pass through a wrap that the whole sum avoids.
    bool keepsFlags = op == Op::Add && (rhs->signedValue() < 0) == (merged->signedValue() < 0) &&
                      (rhs->signedValue() < 0) == (lhs->operand(1)->signedValue() < 0);
    return b.binary(op, inner, merged, keepsFlags ? flags & lhs->flags : 0);
  }
  // A constant in bits of its own passes through shifts and masks, so that it can end up in an
  // immediate while the rest is shared with its neighbours.
  if (inner && (lhs->is(Op::Add) || lhs->is(Op::Or) || lhs->is(Op::Xor)) &&
      !(~inner->facts.zeros & innerValue) && (op == Op::LShr || op == Op::And) && type == kI32) {
    Node *rest = b.binary(op, inner, rhs);
    return b.add(rest, b.binary(op, lhs->operand(1), rhs));
  }
  switch (op) {
  case Op::Sub:
    return b.add(lhs, b.constant(type, -value),
                 value == (ones >> 1) + 1 ? 0 : flags & NoSignedWrap);
  case Op::Mul:
    if (value == ones)
      return b.negate(lhs);
    if (llvm::isPowerOf2_64(value))
      return b.binary(Op::Shl, lhs, b.i32(llvm::Log2_64(value)),
                      rhs->signedValue() > 0 ? flags : 0);
    if (inner && lhs->is(Op::Shl))
      return b.mul(inner, b.constant(type, value << innerValue));
    return nullptr;
  case Op::And:
    if (!(mayBeSet & ~value))
      return lhs;
    if (inner && (lhs->is(Op::Or) || lhs->is(Op::Xor)) && !(innerValue & value))
      return b.bitAnd(inner, rhs);
    return nullptr;
  case Op::Or:
    return mayBeSet & ~value ? nullptr : rhs;
  case Op::Shl:
    if (inner && lhs->is(Op::Shl))
      return innerValue + value >= type.bits()
                 ? b.constant(type, 0)
                 : b.binary(op, inner, b.i32(innerValue + value), flags & lhs->flags);
    if (inner && (lhs->is(Op::LShr) || lhs->is(Op::AShr)) && innerValue == value)
      return b.bitAnd(inner, b.constant(type, ones << value));
    if (inner && lhs->is(Op::And) && !(~innerValue << value & ones))
      return b.binary(op, inner, rhs);
    return nullptr;
  case Op::LShr:
    if (inner && lhs->is(Op::LShr))
      return innerValue + value >= type.bits() ? b.constant(type, 0)
                                               : b.lshr(inner, innerValue + value);
    if (inner && lhs->is(Op::Shl) && innerValue == value)
      return b.bitAnd(inner, b.constant(type, ones >> value));
    if (inner && lhs->is(Op::And) && type == kI32)
      return b.bitAnd(b.lshr(inner, value), b.i32(innerValue >> value));
    return nullptr;
  case Op::AShr:
    if (inner && lhs->is(Op::AShr))
      return b.ashr(inner, std::min<uint64_t>(innerValue + value, type.bits() - 1));
    if (inner && lhs->is(Op::Shl) && innerValue == value &&
        inner->facts.fitsSigned(type.bits() - value))
      return inner;
    return nullptr;
  default:
    return nullptr;
  }
}

Node *Builder::foldBinary(Op op, Node *lhs, Node *rhs, Flags flags) {
  const Facts &a = lhs->facts, &b = rhs->facts;
  if (op == Op::AShr && a.isNonNegative())
    return binary(Op::LShr, lhs, rhs);
  if (lhs == rhs && (op == Op::Sub || op == Op::Xor))
    return constant(lhs->type, 0);
  if (lhs == rhs && (op == Op::And || op == Op::Or || op >= Op::SMin))
    return lhs;
  if (op >= Op::SMin) {
    bool isSigned = op == Op::SMin || op == Op::SMax, isMin = op == Op::SMin || op == Op::UMin;
    if (isSigned || (a.isNonNegative() && b.isNonNegative())) {
      if (a.max <= b.min)
        return isMin ? lhs : rhs;
      if (b.max <= a.min)
        return isMin ? rhs : lhs;
    }
  }
  if (rhs->isConstant())
    return foldWithConstant(*this, op, lhs, rhs, flags);
  // The hardware masks a shift's amount by itself.
  if (isShift(op) && rhs->isWithConstant(Op::And) &&
      !(~rhs->operand(1)->imm & (lhs->type.bits() - 1)))
    return binary(op, lhs, rhs->operand(0), flags);
  if (op == Op::Sub && lhs->is(Op::Add) && (lhs->operand(0) == rhs || lhs->operand(1) == rhs))
    return lhs->operand(lhs->operand(0) == rhs);
  if (op == Op::Add && rhs->is(Op::Sub) && rhs->operand(0)->isConstant(0))
    return sub(lhs, rhs->operand(1));
  if (op == Op::Add && lhs->is(Op::Sub) && lhs->operand(0)->isConstant(0))
    return sub(rhs, lhs->operand(1));
  return nullptr;
}

/// Uses the result's facts: it may be a constant, or 64-bit work may fit in 32 bits.
Node *Builder::narrowBinary(Op op, Node *lhs, Node *rhs, Flags flags) {
  Node *operands[] = {lhs, rhs};
  Node probe{op};
  probe.type = lhs->type;
  probe.flags = flags;
  probe.numOperands = 2;
  probe.operandList = operands;
  Facts facts = deriveFacts(probe);
  if (facts.min == facts.max)
    return constant(lhs->type, facts.min);
  if (lhs->type != kI64 || op == Op::MulHiU || op == Op::MulHiS)
    return nullptr;

  auto halves = [&](unsigned firstBit) {
    Node *first = slice(lhs, firstBit, kI32);
    return binary(op, first, isShift(op) ? rhs : slice(rhs, firstBit, kI32));
  };
  if (isShift(op) && rhs->isConstant() && rhs->imm >= 32) {
    Node *amount = i32(rhs->imm - 32);
    if (op == Op::Shl)
      return concat(kI64, {i32(0), binary(op, trunc(lhs, kI32), amount)});
    return resize(binary(op, slice(lhs, 32, kI32), amount), kI64, op == Op::AShr);
  }
  if (isShift(op) && !rhs->facts.fitsUnsigned(5))
    return nullptr;
  if (op == Op::LShr)
    return lhs->facts.fitsUnsigned(32) ? zext(halves(0), kI64) : nullptr;
  if (op == Op::AShr)
    return lhs->facts.fitsSigned(32) ? sext(halves(0), kI64) : nullptr;
  // Sign extension keeps both the signed and the unsigned order.
  if (op >= Op::SMin)
    return lhs->facts.fitsSigned(32) && rhs->facts.fitsSigned(32) ? sext(halves(0), kI64) : nullptr;
  if (facts.fitsSigned(32))
    return resize(halves(0), kI64, !facts.isNonNegative());
  if (isBitwise(op) &&
      (rhs->isConstant() || facts.fitsUnsigned(32) || lhs->is(Op::Concat) || rhs->is(Op::Concat))) {
    Node *low = halves(0);
    return concat(kI64, {low, halves(32)});
  }
  return nullptr;
}

static Predicate inverse(Predicate predicate) {
  using enum Predicate;
  constexpr Predicate kInverse[] = {Ne, Eq, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
  return kInverse[unsigned(predicate)];
}

Predicate swapped(Predicate predicate) {
  using enum Predicate;
  constexpr Predicate kSwapped[] = {Eq, Ne, Sgt, Sge, Slt, Sle, Ugt, Uge, Ult, Ule};
  return kSwapped[unsigned(predicate)];
}

Node *Builder::foldBoolean(Op op, Node *lhs, Node *rhs) {
  auto isKnown = [](Node *node) { return node->isConstant() || node->is(Op::Undef); };
  if (isKnown(lhs) || (!isKnown(rhs) && lhs->id > rhs->id))
    std::swap(lhs, rhs);
  if (rhs->is(Op::Undef))
    return lhs;
  if (lhs == rhs)
    return op == Op::Xor ? i1(false) : lhs;
  if (rhs->isConstant()) {
    if (op != Op::Xor)
      return (op == Op::And) == bool(rhs->imm) ? lhs : rhs;
    if (!rhs->imm || lhs->is(Op::Undef))
      return lhs;
    if (lhs->isConstant())
      return i1(!lhs->imm);
    if (isNot(lhs))
      return lhs->operand(0);
    if (lhs->is(Op::Cmp))
      return pure(Op::Cmp, kI1, lhs->operands(), unsigned(inverse(Predicate(lhs->imm))));
    if (lhs->is(Op::FCmp))
      return pure(Op::FCmp, kI1, lhs->operands(), lhs->imm ^ 15);
  }
  if (isNot(rhs) && rhs->operand(0) == lhs)
    return i1(op != Op::And);
  if (op != Op::Xor && rhs->is(op) && (rhs->operand(0) == lhs || rhs->operand(1) == lhs))
    return rhs;
  return pure(op, kI1, {lhs, rhs});
}

/// The answer to a signed comparison, if the ranges settle it.
static std::optional<bool> decide(Predicate predicate, const Facts &a, const Facts &b) {
  switch (predicate) {
  case Predicate::Eq:
    if (a.max < b.min || b.max < a.min)
      return false;
    return a.min == a.max && b.min == b.max ? std::optional(true) : std::nullopt;
  case Predicate::Slt:
    if (a.max < b.min)
      return true;
    return a.min >= b.max ? std::optional(false) : std::nullopt;
  case Predicate::Sgt:
    return decide(Predicate::Slt, b, a);
  default:
    std::optional<bool> opposite = decide(inverse(predicate), a, b);
    return opposite ? std::optional(!*opposite) : std::nullopt;
  }
}

Node *Builder::compare(Predicate predicate, Node *lhs, Node *rhs) {
  Type type = lhs->type;
  if (type.isVector() || rhs->type.isVector())
    return map({lhs, rhs}, [&](ArrayRef<Node *> x) { return compare(predicate, x[0], x[1]); });
  bool isEquality = predicate <= Predicate::Ne, isUnsigned = predicate >= Predicate::Ult;
  if (type == kI1 && isEquality)
    return predicate == Predicate::Ne ? bitXor(lhs, rhs) : bitNot(bitXor(lhs, rhs));
  if (type != kI32 && type != kI64) {
    Type wide = type.bits() <= 32 ? kI32 : kI64;
    lhs = resize(lhs, wide, !isEquality && !isUnsigned);
    return compare(predicate, lhs, resize(rhs, wide, !isEquality && !isUnsigned));
  }
  if (lhs->isConstant() && !rhs->isConstant())
    return compare(swapped(predicate), rhs, lhs);

  const Facts &a = lhs->facts, &b = rhs->facts;
  Predicate asSigned = isUnsigned ? Predicate(unsigned(predicate) - 4) : predicate;
  if (lhs == rhs)
    return i1(*decide(asSigned, {0, 0}, {0, 0}));
  if (isUnsigned && rhs->isConstant(0) &&
      (asSigned == Predicate::Slt || asSigned == Predicate::Sge))
    return i1(asSigned == Predicate::Sge);
  if (isEquality && rhs->isConstant() && (rhs->imm & a.zeros))
    return i1(predicate == Predicate::Ne);
  bool sameSign = (a.min >= 0 && b.min >= 0) || (a.max < 0 && b.max < 0);
  bool oppositeSigns = (a.min >= 0 && b.max < 0) || (a.max < 0 && b.min >= 0);
  if (isUnsigned && oppositeSigns)
    return i1(!*decide(asSigned, a, b));
  if (!isUnsigned || sameSign)
    if (std::optional<bool> answer = decide(asSigned, a, b))
      return i1(*answer);

  if (type == kI64) {
    bool bothSigned = a.fitsSigned(32) && b.fitsSigned(32);
    if (bothSigned || (a.fitsUnsigned(32) && b.fitsUnsigned(32))) {
      if (!bothSigned && !isEquality)
        predicate = Predicate(unsigned(asSigned) + 4);
      Node *low = trunc(lhs, kI32);
      return compare(predicate, low, trunc(rhs, kI32));
    }
  }
  if (rhs->isConstant() && lhs->is(Op::Select) && lhs->operand(1)->isConstant() &&
      lhs->operand(2)->isConstant()) {
    Node *ifTrue = compare(predicate, lhs->operand(1), rhs);
    return select(lhs->operand(0), ifTrue, compare(predicate, lhs->operand(2), rhs));
  }
  // x + c < k is x < k - c, unless the add wraps.
  if (rhs->isConstant() && lhs->isWithConstant(Op::Add)) {
    Node *base = lhs->operand(0);
    int64_t limit = 0;
    bool isExact = addsWithoutWrap(*lhs) &&
                   !llvm::SubOverflow(rhs->signedValue(), lhs->operand(1)->signedValue(), limit) &&
                   llvm::isIntN(type.bits(), limit);
    if (isExact && (!isUnsigned || sameSign))
      return compare(asSigned, base, constant(type, limit));
  }
  // Bounds that no multiple lies between are the same test, which lets neighbouring masks merge.
  if (unsigned zeros = a.trailingZeros();
      rhs->isConstant() && zeros && zeros < 16 && b.fitsUnsigned(30) &&
      (asSigned == Predicate::Slt || asSigned == Predicate::Sge))
    rhs = constant(type, llvm::alignTo(rhs->imm, uint64_t(1) << zeros));
  if (!isEquality && a.isNonNegative() && b.isNonNegative())
    predicate = asSigned;
  return pure(Op::Cmp, kI1, {lhs, rhs}, unsigned(predicate));
}

bool addsWithoutWrap(const Node &node) {
  if (node.flags & NoSignedWrap)
    return true;
  const Facts &a = node.operand(0)->facts, &b = node.operand(1)->facts;
  Facts sum;
  return !llvm::AddOverflow(a.min, b.min, sum.min) && !llvm::AddOverflow(a.max, b.max, sum.max) &&
         sum.fitsSigned(node.type.bits());
}

Node *Builder::offset(Node *pointer, Node *bytes) {
  if (pointer->type.isVector() || bytes->type.isVector())
    return map({pointer, bytes}, [&](ArrayRef<Node *> x) { return offset(x[0], x[1]); });
  return scalarBinary(Op::Offset, pointer, resize(bytes, pointer->type, true), 0);
}

} // namespace waveasm::gen
