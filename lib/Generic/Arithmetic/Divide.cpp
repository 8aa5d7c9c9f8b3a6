// Integer division, as cheap as what is known of the operands allows.

#include "Float.h"

namespace waveasm::gen {
using namespace arithmetic;

namespace {

using Wide = unsigned __int128;

struct Divided {
  Value quotient, remainder;
};

/// `x * multiplier >> shift` is the quotient.
struct Magic {
  Wide multiplier;
  unsigned shift;
};

uint64_t unsignedMax(Value x) {
  return x.facts().isNonNegative() ? x.facts().max : llvm::maxUIntN(x.width());
}

uint64_t magnitudeOf(int64_t value) { return value < 0 ? -uint64_t(value) : value; }

uint64_t largestMagnitude(Value x) {
  return std::max(magnitudeOf(x.facts().min), magnitudeOf(x.facts().max));
}

/// The least shift, from `shift` on, that is exact up to `limit`. Rounding the multiplier up adds
/// `x * excess / (divisor << shift)` to the quotient, which must stay below `1 / divisor`.
Magic findMagic(uint64_t divisor, uint64_t limit, unsigned shift) {
  for (;; ++shift) {
    Wide power = Wide(1) << shift, multiplier = (power + divisor - 1) / divisor;
    if ((multiplier * divisor - power) * limit < power)
      return {multiplier, shift};
  }
}

Value quotientByConstant(Value x, uint64_t limit, uint64_t divisor) {
  unsigned width = x.width();
  if (limit < divisor)
    return x.like(0);
  if (llvm::isPowerOf2_64(divisor))
    return x >> llvm::Log2_64(divisor);
  if (limit / 2 < divisor)
    return x.compare(Predicate::Uge, divisor).resize(x.type());

  // A 24-bit multiply runs at four times the rate of a full one.
  if (limit < 1 << 24) {
    Magic magic = findMagic(divisor, limit, 0);
    if (magic.multiplier < 1 << 24 && magic.multiplier * limit <= INT32_MAX)
      return (x * uint64_t(magic.multiplier)) >> magic.shift;
  }
  Magic magic = findMagic(divisor, limit, width);
  bool multiplierFits = !(magic.multiplier >> width);
  if (unsigned twos = llvm::countr_zero(divisor); twos && !multiplierFits)
    return quotientByConstant(x >> twos, limit >> twos, divisor >> twos);
  Value high = x.binary(Op::MulHiU, uint64_t(magic.multiplier));
  if (multiplierFits)
    return high >> (magic.shift - width);
  // The multiplier's top bit adds x, whose carry is kept by halving first.
  return (((x - high) >> 1) + high) >> (magic.shift - width - 1);
}

/// For a quotient that may be one too low.
Divided corrected(Divided estimate, Value divisor) {
  auto [quotient, remainder] = estimate;
  Value isLow = remainder.compare(Predicate::Uge, divisor);
  Value reduced = remainder - divisor;
  return {isLow.select(quotient + 1, quotient),
          divisor.width() == 32 ? remainder.umin(reduced) : isLow.select(reduced, remainder)};
}

Divided divideDwords(Value x, uint64_t limit, Value divisor) {
  Value inverse = divisor.inst(Opcode::v_cvt_f32_u32, kF32).inst(Opcode::v_rcp_iflag_f32, kF32);
  // (x + 1/2) / divisor is at least 1 / (2 divisor) from any integer, which for these dividends is
  // more than the reciprocal's and the product's errors together.
  if (limit < 1 << 21) {
    Value quotient =
        ((x.inst(Opcode::v_cvt_f32_u32, kF32) + 0.5) * inverse).inst(Opcode::v_cvt_u32_f32, kI32);
    quotient.inRange(0, int64_t(limit));
    return {quotient, x - quotient * divisor};
  }
  // Starts just below 2^32 / divisor. One Newton step leaves it less than 2 below, so the quotient
  // is low by at most 2, and by at most 1 for dividends up to 2^31.
  Value scaled = (inverse * (0x1p32 - 512)).inst(Opcode::v_cvt_u32_f32, kI32);
  scaled = scaled + scaled.binary(Op::MulHiU, -divisor * scaled);
  Value quotient = x.binary(Op::MulHiU, scaled);
  Divided result = corrected({quotient, x - quotient * divisor}, divisor);
  return limit <= uint64_t(1) << 31 ? result : corrected(result, divisor);
}

/// Two estimates in f64. The reciprocal is made smaller by more than all the rounding errors, so
/// neither is too high; the first is low by less than 2^16, and the second by at most 1.
Divided divideThroughDoubles(Value x, Value divisor) {
  Builder &b = x.builder();
  auto toDouble = [&](Value v) {
    return v.wrap(integerToFloat(b, v.node, FloatFormat::F64, false));
  };
  Value inverse = reciprocal(toDouble(divisor)) * (1 - 0x1p-50);
  Divided result{x.like(0), x};
  for (Type type : {kI64, kI32}) {
    Value estimate = toDouble(result.remainder) * inverse;
    Value part = x.wrap(floatToInteger(b, estimate.node, type, false)).resize(kI64);
    result = {result.quotient + part, result.remainder - part * divisor};
  }
  return corrected(result, divisor);
}

/// For the targets whose f64 is slow. The estimate of 2^64 / divisor is made smaller by more than
/// its rounding errors. Two Newton steps leave it less than 2 below, as in `divideDwords`.
Divided divideThroughIntegers(Value x, Value divisor) {
  auto toFloat = [](Value dword) { return dword.inst(Opcode::v_cvt_f32_u32, kF32); };
  auto toDword = [](Value number) { return number.inst(Opcode::v_cvt_u32_f32, kI32); };
  Value high = toFloat(divisor.high());
  Value estimate =
      fma(high, 0x1p32, toFloat(divisor.low())).inst(Opcode::v_rcp_f32, kF32) * (0x1p64 - 0x1p43);
  Value upper = trunc(estimate * 0x1p-32), lower = toDword(fma(upper, -0x1p32, estimate));
  Value scaled = joinDwords(lower, toDword(upper)), negated = -divisor;
  for (int step = 0; step < 2; ++step)
    scaled = scaled + scaled.binary(Op::MulHiU, negated * scaled);
  Value quotient = x.binary(Op::MulHiU, scaled);
  return corrected(corrected({quotient, x - quotient * divisor}, divisor), divisor);
}

Divided divideUnsigned(Value x, uint64_t limit, Value divisor);

Divided divideLowDwords(Value x, uint64_t limit, Value divisor) {
  auto [quotient, remainder] = divideUnsigned(x.low(), limit, divisor.low());
  return {quotient.resize(kI64), remainder.resize(kI64)};
}

/// A hash or a product with a large constant, whose high dword is hardly ever zero.
bool isLikelyWide(const Node &value) {
  return value.is(Op::Xor) ||
         (value.isWithConstant(Op::Mul) && !llvm::isInt<33>(value.operand(1)->signedValue())) ||
         value.facts.min > int64_t(UINT32_MAX);
}

Divided divideQwords(Value x, Value divisor) {
  Builder &b = x.builder();
  auto divideWide = [&] {
    return b.target().is(chips::Cdna) ? divideThroughDoubles(x, divisor)
                                      : divideThroughIntegers(x, divisor);
  };
  if (isLikelyWide(*x.node) || isLikelyWide(*divisor.node))
    return divideWide();
  // Most 64-bit divisions are of indices that turn out to be small. If one lane needs the long way
  // then all take it, which costs them nothing.
  Node *wideLanes = b.ballot(b.bitNot((x.high() | divisor.high()).equals(0).node));
  auto nodesOf = [](Divided result) { return Nodes{result.quotient.node, result.remainder.node}; };
  Nodes results = b.ifElse(
      x.wrap(wideLanes).equals(0).node,
      [&] { return nodesOf(divideLowDwords(x, UINT32_MAX, divisor)); },
      [&] { return nodesOf(divideWide()); });
  return {x.wrap(results[0]), x.wrap(results[1])};
}

/// `limit` bounds `x`, and must follow from the facts of the nodes that `x` is made of.
Divided divideUnsigned(Value x, uint64_t limit, Value divisor) {
  if (divisor.node->isConstant(0))
    return {x.like(0), x};
  if (x.width() == 64 && limit <= UINT32_MAX && divisor.facts().fitsUnsigned(32))
    return divideLowDwords(x, limit, divisor);

  Divided result{x, x};
  if (!divisor.node->isConstant()) {
    result = x.width() == 32 ? divideDwords(x, limit, divisor) : divideQwords(x, divisor);
  } else if (uint64_t constant = divisor.node->imm; x.node->isConstant()) {
    return {x.like(x.node->imm / constant), x.like(x.node->imm % constant)};
  } else {
    result.quotient = quotientByConstant(x, limit, constant);
    result.remainder =
        llvm::isPowerOf2_64(constant) ? x & (constant - 1) : x - result.quotient * divisor;
  }
  uint64_t signedMax = llvm::maxIntN(x.width());
  uint64_t quotientLimit = limit / std::max<int64_t>(divisor.facts().min, 1);
  uint64_t remainderLimit = std::min(limit, unsignedMax(divisor) - 1);
  if (quotientLimit <= signedMax)
    result.quotient.inRange(0, int64_t(quotientLimit));
  if (remainderLimit <= signedMax)
    result.remainder.inRange(0, int64_t(remainderLimit));
  return result;
}

Divided divideUnsigned(Value x, Value divisor) {
  return divideUnsigned(x, unsignedMax(x), divisor);
}

/// Rounds toward zero.
Value signedQuotientByConstant(Value x, uint64_t divisor) {
  unsigned width = x.width();
  if (llvm::isPowerOf2_64(divisor)) {
    unsigned shift = llvm::Log2_64(divisor);
    if (x.facts().trailingZeros() >= shift)
      return x.ashr(shift);
    return (x + ((shift == 1 ? x : x.signMask()) >> (width - shift))).ashr(shift);
  }
  Magic magic = findMagic(divisor, largestMagnitude(x), width);
  Value high = x.binary(Op::MulHiS, uint64_t(magic.multiplier));
  if (magic.multiplier >> (width - 1))
    high = high + x;
  return high.ashr(magic.shift - width) + (x >> (width - 1));
}

Divided divideSigned(Value x, Value divisor) {
  if (x.facts().isNonNegative() && divisor.facts().isNonNegative())
    return divideUnsigned(x, divisor);
  if (divisor.node->isConstant() && divisor.node->imm) {
    int64_t constant = divisor.node->signedValue();
    uint64_t magnitude = magnitudeOf(constant);
    Value quotient = signedQuotientByConstant(x, magnitude);
    Value remainder = x - quotient * magnitude;
    if (constant > 0)
      quotient.inRange(x.facts().min / constant, x.facts().max / constant);
    remainder.inRange(-int64_t(magnitude - 1), int64_t(magnitude - 1));
    return {constant < 0 ? -quotient : quotient, remainder};
  }
  auto magnitude = [](Value v) {
    uint64_t limit = largestMagnitude(v);
    return limit <= uint64_t(llvm::maxIntN(v.width())) ? v.abs().inRange(0, int64_t(limit))
                                                       : v.abs();
  };
  auto signOf = [](Value v) { return v.facts().isNonNegative() ? v.like(0) : v.signMask(); };
  auto [quotient, remainder] =
      divideUnsigned(magnitude(x), largestMagnitude(x), magnitude(divisor));
  Value sign = signOf(x) ^ signOf(divisor);
  return {(quotient ^ sign) - sign, (remainder ^ signOf(x)) - signOf(x)};
}

/// A quotient rounded toward zero, plus `step` where it is inexact and has the sign of `step`.
Divided divideAwayFromZero(Value x, Value divisor, int step) {
  auto [quotient, remainder] = divideSigned(x, divisor);
  Value signs = remainder ^ divisor;
  Value moves = remainder.differs(0) & (step < 0 ? signs < 0 : signs >= 0);
  return {moves.select(quotient + step, quotient),
          moves.select(step < 0 ? remainder + divisor : remainder - divisor, remainder)};
}

Divided divideFloor(Value x, Value divisor) {
  if (!divisor.facts().isNonNegative())
    return divideAwayFromZero(x, divisor, -1);
  if (x.facts().isNonNegative())
    return divideUnsigned(x, divisor);
  if (divisor.node->isConstant() && llvm::isPowerOf2_64(divisor.node->imm))
    return {x.ashr(llvm::Log2_64(divisor.node->imm)), x & (divisor.node->imm - 1)};
  // For negative x, floor(x / d) is ~(~x / d).
  Value sign = x.signMask();
  int64_t limit = std::max(x.facts().max, ~x.facts().min);
  Value quotient = divideUnsigned((x ^ sign).inRange(0, limit), divisor).quotient ^ sign;
  if (int64_t least = divisor.facts().min; least > 0)
    quotient.inRange(llvm::divideFloorSigned(x.facts().min, least),
                     std::max<int64_t>(x.facts().max, 0) / least);
  return {quotient,
          (x - quotient * divisor).inRange(0, std::max<int64_t>(divisor.facts().max - 1, 0))};
}

Value divideCeiling(Value x, Value divisor, bool isSigned) {
  int64_t room = llvm::maxIntN(x.width()) - std::max<int64_t>(x.facts().max, 0);
  if (divisor.facts().min > 0 && divisor.facts().max - 1 <= room &&
      (isSigned || x.facts().isNonNegative()))
    return divideFloor(x + (divisor - 1), divisor).quotient;
  if (isSigned && !divisor.facts().isNonNegative())
    return divideAwayFromZero(x, divisor, 1).quotient;
  auto [quotient, remainder] = isSigned ? divideFloor(x, divisor) : divideUnsigned(x, divisor);
  return quotient + remainder.differs(0).resize(x.type());
}

Value divideScalars(Division kind, Value x, Value divisor) {
  bool isSigned = kind >= Division::SDiv;
  Type type = x.type(), working = x.width() <= 32 ? kI32 : kI64;
  // One bit is kept spare for the quotient of the most negative value by -1.
  if (isSigned && x.facts().fitsSigned(31) && divisor.facts().fitsSigned(32))
    working = kI32;
  x = x.resize(working, isSigned);
  divisor = divisor.resize(working, isSigned);
  auto compute = [&] {
    switch (kind) {
    case Division::UDiv:
      return divideUnsigned(x, divisor).quotient;
    case Division::URem:
      return divideUnsigned(x, divisor).remainder;
    case Division::SDiv:
      return divideSigned(x, divisor).quotient;
    case Division::SRem:
      return divideSigned(x, divisor).remainder;
    case Division::SFloorDiv:
      return divideFloor(x, divisor).quotient;
    case Division::SFloorMod:
      return divideFloor(x, divisor).remainder;
    case Division::UCeilDiv:
    case Division::SCeilDiv:
      return divideCeiling(x, divisor, isSigned);
    }
    llvm_unreachable("unknown division");
  };
  return compute().resize(type, isSigned);
}

} // namespace

Node *divide(Builder &b, Division kind, Node *lhs, Node *rhs) {
  return b.map({lhs, rhs}, [&](llvm::ArrayRef<Node *> x) {
    return divideScalars(kind, {b, x[0]}, {b, x[1]}).node;
  });
}

} // namespace waveasm::gen
