// Integer arithmetic on 32 and 64 bits, with the fused forms.

#include "Selector.h"

using namespace mlir;

namespace waveasm {

using enum Opcode;

static bool fitsUnsigned24(const Node *lhs, const Node *rhs) {
  return lhs->facts.fitsUnsigned(24) && rhs->facts.fitsUnsigned(24);
}
static bool fitsSigned24(const Node *lhs, const Node *rhs) {
  return lhs->facts.fitsSigned(24) && rhs->facts.fitsSigned(24);
}
/// What to give `row` for a factor. A 24-bit product extends its factors by itself.
static Node *factorFor(Opcode row, Node *factor) {
  auto is = [](Node *node, Op op, uint64_t constant) {
    return node->is(op) && node->operand(1)->isConstant(constant);
  };
  if ((row == v_mul_u32_u24 || row == v_mad_u32_u24) && is(factor, Op::And, 0xffffff))
    return factor->operand(0);
  if ((row == v_mul_i32_i24 || row == v_mad_i32_i24) && is(factor, Op::AShr, 8) &&
      is(factor->operand(0), Op::Shl, 8))
    return factor->operand(0)->operand(0);
  return factor;
}
static bool isAllOnes(const Node *node) { return node->isConstant() && node->signedValue() == -1; }

Selector::Selected Selector::selectInteger(Node &node) {
  return node.type == gen::kI64 ? selectWide(node) : selectNarrow(node);
}

Value Selector::multiply(Node &node, Node *lhs, Node *rhs) {
  Value x = dword(lhs, 0), y = dword(rhs, 0);
  if (rhs->isConstant() && llvm::isPowerOf2_32(rhs->imm - 1) && !runsOnScalarUnit(node, x) &&
      !fitsSigned24(lhs, rhs))
    return emit(v_lshl_add_u32, {x, imm(llvm::Log2_32(rhs->imm - 1)), x});
  if (runsOnScalarUnit(node, {x, y}))
    return emit(s_mul_i32, {x, y});
  Opcode row = fitsUnsigned24(lhs, rhs) ? v_mul_u32_u24
               : fitsSigned24(lhs, rhs) ? v_mul_i32_i24
                                        : v_mul_lo_u32;
  x = dword(factorFor(row, lhs), 0);
  return emit(row, {x, dword(factorFor(row, rhs), 0)});
}

/// Bit fields, and the scalar unit's absolute value and shift-and-add.
Value Selector::fuseScalar(Node &node) {
  Node *lhs = node.operand(0), *rhs = node.operand(1);
  auto field = [&](Node *source, bool isSigned, unsigned start, unsigned bits) {
    Value x = value(source);
    if (runsOnScalarUnit(node, x))
      return emit(isSigned ? s_bfe_i32 : s_bfe_u32, {x, imm(start | bits << 16)});
    return emit(isSigned ? v_bfe_i32 : v_bfe_u32, {x, imm(start), imm(bits)});
  };
  auto isByConstant = [&](Op op) { return absorb(lhs, op) && lhs->operand(1)->isConstant(); };
  if (node.is(Op::And) && rhs->isConstant() && llvm::isMask_32(rhs->imm) &&
      rhs->imm != UINT32_MAX && isByConstant(Op::LShr))
    return field(lhs->operand(0), false, lhs->operand(1)->imm, llvm::countr_one(rhs->imm));
  if (node.is(Op::AShr) && rhs->isConstant() && isByConstant(Op::Shl) &&
      lhs->operand(1)->imm <= rhs->imm)
    return field(lhs->operand(0), true, rhs->imm - lhs->operand(1)->imm, 32 - rhs->imm);

  if (node.is(Op::SMax) && absorb(rhs, Op::Sub) && rhs->operand(1) == lhs)
    if (Value x = value(lhs); runsOnScalarUnit(node, x))
      return emit(s_abs_i32, x);

  if (node.uniform && (node.is(Op::Add) || node.is(Op::Offset)))
    for (auto [shift, other] : {std::pair(lhs, rhs), std::pair(rhs, lhs)}) {
      if (!absorb(shift, Op::Shl) || !shift->operand(1)->isConstant() ||
          shift->operand(1)->imm - 1 > 3)
        continue;
      Value x = value(shift->operand(0)), y = value(other);
      constexpr Opcode kRows[] = {s_lshl1_add_u32, s_lshl2_add_u32, s_lshl3_add_u32,
                                  s_lshl4_add_u32};
      if (runsOnScalarUnit(node, {x, y}))
        return emit(kRows[shift->operand(1)->imm - 1], {x, y});
    }
  return {};
}

/// The three-source form of `outer(inner(a, b), c)`, if there is one.
static std::optional<Opcode> fusedRow(Op outer, const Node &inner, const Target &target) {
  Op op = inner.is(Op::Offset) ? Op::Add : inner.op;
  switch (outer) {
  case Op::Add:
  case Op::Offset:
    if (op == Op::Mul) {
      const Node *x = inner.operand(0), *y = inner.operand(1);
      return fitsUnsigned24(x, y)        ? v_mad_u32_u24
             : fitsSigned24(x, y)        ? v_mad_i32_i24
             : target.is(chips::Gfx1250) ? v_mad_u32
                                         : v_mad_u64_u32;
    }
    return op == Op::Shl   ? v_lshl_add_u32
           : op == Op::Add ? v_add3_u32
           : op == Op::Xor ? std::optional(v_xad_u32)
                           : std::nullopt;
  case Op::Shl:
    return op == Op::Add ? std::optional(v_add_lshl_u32) : std::nullopt;
  case Op::Or:
    return op == Op::Shl   ? v_lshl_or_b32
           : op == Op::And ? v_and_or_b32
           : op == Op::Or  ? std::optional(v_or3_b32)
                           : std::nullopt;
  case Op::Xor:
    return op == Op::Xor && target.is(chips::Gfx11Up) ? std::optional(v_xor3_b32) : std::nullopt;
  default:
    constexpr Opcode kLimits[] = {v_min3_i32, v_max3_i32, v_min3_u32, v_max3_u32};
    if (outer >= Op::SMin && op == outer)
      return kLimits[unsigned(op) - unsigned(Op::SMin)];
    return std::nullopt;
  }
}

Value Selector::fuseVector(Node &node) {
  for (unsigned side = 0; side < (node.is(Op::Shl) ? 1 : 2); ++side) {
    Node *inner = node.operand(side);
    // A condition that is counted is the carry into an add.
    if (absorb(inner, Op::Select)) {
      Value other = value(node.operand(!side));
      return emit(v_addc_co_u32, {imm(0), other, value(inner->operand(0))});
    }
    std::optional<Opcode> row =
        slot(inner).isWaiting ? fusedRow(node.op, *inner, target) : std::nullopt;
    if (!row)
      continue;
    Value x = value(factorFor(*row, inner->operand(0))),
          y = value(factorFor(*row, inner->operand(1))), z = value(node.operand(!side));
    if (!isVector(x) && !isVector(y))
      continue;
    // Where a literal would need a register of its own, two short instructions are as good.
    auto needsBus = [&](Value source) {
      std::optional<int64_t> bits = immOf(source);
      return !isVector(source) &&
             !(bits && isInlineConstant(uint32_t(*bits), OperandType::B32, target));
    };
    if (runsOnScalarUnit(node, {x, y, z}) ||
        unsigned(needsBus(x) + needsBus(y) + needsBus(z)) > target.constantBusLimit())
      continue;
    if (row != v_mad_u64_u32)
      return emit(*row, {x, y, z});
    // The high halves of the addend and of the result do not matter.
    if (isVector(z) || !needsBus(z))
      return part(emit(*row, {x, y, immOf(z) ? z : tuple({z, b.undef(b.type(Bank::Vgpr))})}), 0, 1);
  }
  return {};
}

Value Selector::selectNarrow(Node &node) {
  // An LDS address is a constant that the builder does not fold.
  if (node.facts.min == node.facts.max)
    return imm(node.facts.min);
  constexpr std::pair<Op, Opcode> kCommutative[] = {
      {Op::Add, v_add_u32},  {Op::And, v_and_b32},  {Op::Or, v_or_b32},    {Op::Xor, v_xor_b32},
      {Op::SMin, v_min_i32}, {Op::SMax, v_max_i32}, {Op::UMin, v_min_u32}, {Op::UMax, v_max_u32}};
  for (auto [op, row] : kCommutative)
    if (Value folded = node.is(op) && !node.uniform ? foldDpp(node, row) : Value())
      return folded;
  if (Value dots = hasByteProducts ? selectByteDots(node) : Value())
    return dots;
  if (Value fused = fuseScalar(node))
    return fused;
  if (Value fused = fuseVector(node))
    return fused;
  Node *lhs = node.operand(0), *rhs = node.operand(1);
  if (node.is(Op::Mul))
    return multiply(node, lhs, rhs);
  Value x = value(lhs), y = value(rhs);
  if (node.op <= Op::Offset && (x == imm(0) || y == imm(0)))
    return x == imm(0) ? y : x;
  auto either = [&](Opcode scalar, Opcode vector) {
    return scalarOrVector(node, scalar, vector, {x, y});
  };
  auto reversed = [&](Opcode scalar, Opcode vector) {
    return runsOnScalarUnit(node, {x, y}) ? emit(scalar, {x, y}) : emit(vector, {y, x});
  };
  switch (node.op) {
  case Op::Sub:
    return isVector(y) ? either(s_sub_i32, v_sub_u32) : reversed(s_sub_i32, v_subrev_u32);
  case Op::MulHiU:
    return either(s_mul_hi_u32, fitsUnsigned24(lhs, rhs) ? v_mul_hi_u32_u24 : v_mul_hi_u32);
  case Op::MulHiS:
    return either(s_mul_hi_i32, v_mul_hi_i32);
  case Op::And:
    return either(s_and_b32, v_and_b32);
  case Op::Or:
    return either(s_or_b32, v_or_b32);
  case Op::Xor:
    return isAllOnes(rhs) ? scalarOrVector(node, s_not_b32, v_not_b32, x)
                          : either(s_xor_b32, v_xor_b32);
  case Op::Shl:
    return reversed(s_lshl_b32, v_lshlrev_b32);
  case Op::LShr:
    return reversed(s_lshr_b32, v_lshrrev_b32);
  case Op::AShr:
    return reversed(s_ashr_i32, v_ashrrev_i32);
  case Op::SMin:
    return either(s_min_i32, v_min_i32);
  case Op::SMax:
    return either(s_max_i32, v_max_i32);
  case Op::UMin:
    return either(s_min_u32, v_min_u32);
  case Op::UMax:
    return either(s_max_u32, v_max_u32);
  default:
    return either(s_add_i32, v_add_u32);
  }
}

// 64 bits.

/// Whether a Mul, or a Shl by a constant, is a product of two 32-bit values of this signedness.
static bool isNarrowProduct(const Node &node, bool isSigned) {
  auto fits = [&](const Node *x) {
    return isSigned ? x->facts.fitsSigned(32) : x->facts.fitsUnsigned(32);
  };
  const Node *rhs = node.operand(1);
  return fits(node.operand(0)) &&
         (node.is(Op::Mul) ? fits(rhs) : rhs->isConstant() && rhs->imm < 31);
}

/// `node`, a Mul or a narrow Shl, plus `addend` if there is one.
Selector::Selected Selector::multiplyWide(Node &node, Node *addend, Node &user) {
  Node *lhs = node.operand(0), *rhs = node.operand(1);
  bool isUnsigned = isNarrowProduct(node, false),
       isSigned = !isUnsigned && isNarrowProduct(node, true);
  Value x = dword(lhs, 0), y = node.is(Op::Shl) ? imm(1 << rhs->imm) : dword(rhs, 0);
  Value xHigh = isUnsigned || isSigned ? imm(0) : dword(lhs, 1);
  Value yHigh = isUnsigned || isSigned ? imm(0) : dword(rhs, 1);
  bool isScalar = !addend && runsOnScalarUnit(user, {x, y, xHigh, yHigh});
  if (!isUnsigned && !isSigned && !addend && target.is(isScalar ? chips::Gfx12 : chips::Gfx1250)) {
    Value first = value(lhs);
    return emit(isScalar ? s_mul_u64 : v_mul_u64, {first, value(rhs)});
  }

  Value low, high, whole;
  if (isScalar) {
    low = emit(s_mul_i32, {x, y});
    high = emit(isSigned ? s_mul_hi_i32 : s_mul_hi_u32, {x, y});
  } else {
    Opcode mad = target.is(chips::Gfx1250) ? (isSigned ? v_mad_nc_i64_i32 : v_mad_nc_u64_u32)
                                           : (isSigned ? v_mad_i64_i32 : v_mad_u64_u32);
    whole = emit(mad, {x, y, addend ? value(addend) : imm(0)});
    if (xHigh == imm(0) && yHigh == imm(0))
      return whole;
    low = part(whole, 0, 1);
    high = part(whole, 1, 1);
  }
  Values cross;
  for (auto [upper, lower] : {std::pair(xHigh, y), std::pair(yHigh, x)})
    if (upper != imm(0) && lower != imm(0))
      cross.push_back(
          emit(isScalar || (!isVector(upper) && !isVector(lower)) ? s_mul_i32 : v_mul_lo_u32,
               {upper, lower}));
  if (!isScalar && cross.size() == 2)
    return {low, emit(v_add3_u32, {high, cross[0], cross[1]})};
  for (Value product : cross)
    high = emit(isScalar ? s_add_i32 : v_add_u32, {high, product});
  return {low, high};
}

/// A scaled 32-bit index of two or three addresses: a multiply-add for each is fewer instructions.
bool Selector::joinsEachAdd(Node &shift) {
  const Slot &own = slot(&shift);
  return shift.type == gen::kI64 && !shift.uniform && own.uses > 1 && own.uses <= 3 &&
         !own.isMoreThanAdded &&
         (shift.operand(0)->is(Op::ZExt) || shift.operand(0)->is(Op::SExt)) &&
         (isNarrowProduct(shift, false) || isNarrowProduct(shift, true));
}

Selector::Selected Selector::addWide(Node &node) {
  Node *lhs = node.operand(0), *rhs = node.operand(1);
  bool isSub = node.is(Op::Sub), hasShiftAdd = info(v_lshl_add_u64).existsOn(target);
  if (!isSub && !node.uniform)
    for (auto [scaled, other] : {std::pair(lhs, rhs), std::pair(rhs, lhs)}) {
      Node *amount = absorb(scaled, Op::Shl) || (scaled->is(Op::Shl) && joinsEachAdd(*scaled))
                         ? scaled->operand(1)
                         : nullptr;
      bool isNarrow = amount && (isNarrowProduct(*scaled, false) || isNarrowProduct(*scaled, true));
      bool isExtended =
          amount && scaled->operand(0)->op >= Op::ZExt && scaled->operand(0)->op <= Op::SExt;
      bool fitsShiftAdd = hasShiftAdd && amount && amount->isConstant() && amount->imm <= 4;
      if (absorb(scaled, Op::Mul) || (isNarrow && (isExtended || !fitsShiftAdd)))
        return multiplyWide(*scaled, other, node);
      if (fitsShiftAdd) {
        Value x = value(scaled->operand(0));
        return emit(v_lshl_add_u64, {x, imm(amount->imm), value(other)});
      }
    }

  Value x = dword(lhs, 0), xHigh = dword(lhs, 1), y = dword(rhs, 0), yHigh = dword(rhs, 1);
  bool isScalar = runsOnScalarUnit(node, {x, xHigh, y, yHigh});
  for (auto [narrow, other] : {std::pair(lhs, rhs), std::pair(rhs, lhs)})
    if (!isScalar && !isSub && narrow->is(Op::ZExt) && !narrow->uniform && !other->is(Op::ZExt) &&
        target.is(chips::Cdna)) {
      Value low = dword(narrow, 0);
      return emit(v_mad_u64_u32, {low, imm(1), value(other)});
    }
  // A half that is a constant would need a move to make up the pair.
  auto isPair = [&](Node *operand, Value high) {
    return operand->isConstant() || !immOf(high) || !isVector(dword(operand, 0));
  };
  if (isScalar ? target.is(chips::Gfx12) && (lhs->isConstant() || !immOf(xHigh)) &&
                     (rhs->isConstant() || !immOf(yHigh))
               : hasShiftAdd && (!isSub || target.is(chips::Gfx1250)) &&
                     (isPair(lhs, xHigh) || isPair(rhs, yHigh))) {
    Value first = value(lhs), second = value(rhs);
    if (isScalar || target.is(chips::Gfx1250))
      return emit(isScalar ? (isSub ? s_sub_u64 : s_add_u64) : (isSub ? v_sub_u64 : v_add_u64),
                  {first, second});
    return emit(v_lshl_add_u64, {first, imm(0), second});
  }
  if (isScalar) {
    xHigh = uniformScalar(xHigh);
    yHigh = uniformScalar(yHigh);
  }
  Value low = emit(
      isScalar ? (isSub ? s_sub_u32 : s_add_u32) : (isSub ? v_sub_co_u32 : v_add_co_u32), {x, y});
  Value carry = definingInst(low).result(1);
  return {low, emit(isScalar ? (isSub ? s_subb_u32 : s_addc_u32)
                             : (isSub ? v_subb_co_u32 : v_addc_co_u32),
                    {xHigh, yHigh, carry})};
}

Selector::Selected Selector::shiftWide(Node &node) {
  Node *lhs = node.operand(0);
  Value amount = value(node.operand(1));
  bool isExtended = lhs->is(Op::ZExt) || lhs->is(Op::SExt);
  if (std::optional<int64_t> bits = immOf(amount);
      bits && *bits && *bits < 32 && node.is(Op::Shl) && isExtended) {
    Value x = dword(lhs, 0);
    bool isScalar = runsOnScalarUnit(node, x), isSigned = lhs->is(Op::SExt);
    auto shift = [&](Opcode scalar, Opcode vector, int64_t by) {
      return isScalar ? emit(scalar, {x, imm(by)}) : emit(vector, {imm(by), x});
    };
    Value low = shift(s_lshl_b32, v_lshlrev_b32, *bits);
    if (node.facts.fitsUnsigned(32))
      return {low, imm(0)};
    return {low, isSigned ? shift(s_ashr_i32, v_ashrrev_i32, 32 - *bits)
                          : shift(s_lshr_b32, v_lshrrev_b32, 32 - *bits)};
  }
  Value x = value(lhs);
  unsigned kind = unsigned(node.op) - unsigned(Op::Shl);
  constexpr Opcode kScalar[] = {s_lshl_b64, s_lshr_b64, s_ashr_i64};
  constexpr Opcode kVector[] = {v_lshlrev_b64, v_lshrrev_b64, v_ashrrev_i64};
  return runsOnScalarUnit(node, {x, amount}) ? emit(kScalar[kind], {x, amount})
                                             : emit(kVector[kind], {amount, x});
}

Selector::Selected Selector::selectWide(Node &node) {
  if (node.op >= Op::Shl && node.op <= Op::AShr)
    return shiftWide(node);
  if (node.op <= Op::Sub)
    return addWide(node);
  if (node.is(Op::Mul))
    return multiplyWide(node, nullptr, node);
  if (node.op < Op::And || node.op > Op::Xor) {
    fail("this 64-bit operation should have been expanded");
    return imm(0);
  }
  unsigned kind = unsigned(node.op) - unsigned(Op::And);
  constexpr Opcode kScalar[] = {s_and_b64, s_or_b64, s_xor_b64},
                   kVector[] = {v_and_b32, v_or_b32, v_xor_b32};
  Value x = value(node.operand(0)), y = value(node.operand(1));
  if (runsOnScalarUnit(node, {x, y}))
    return emit(kScalar[kind], {x, y});
  auto half = [&](unsigned index) {
    Value first = part(x, index, 1), second = part(y, index, 1);
    if (immOf(first) == 0)
      std::swap(first, second);
    if (immOf(second) == 0)
      return node.is(Op::And) ? second : first;
    return emit(kVector[kind], {first, second});
  };
  Value low = half(0);
  return {low, half(1)};
}

} // namespace waveasm
