// Bit counting, saturating arithmetic, funnel shifts and integer powers.

#include "Value.h"

#include "llvm/ADT/APInt.h"

namespace waveasm::gen {
using namespace arithmetic;

Value arithmetic::raise(Value base, Value exponent) {
  if (exponent.node->isConstant()) {
    std::optional<Value> product;
    for (uint64_t rest = exponent.node->imm; rest; rest >>= 1, base = base * base)
      if (rest & 1)
        product = product ? *product * base : base;
    return product.value_or(base.like(1));
  }
  Nodes last = base.builder().loop(
      {base.like(1).node, base.node, exponent.node}, [&](llvm::ArrayRef<Node *> carried) {
        Value product = base.wrap(carried[0]), square = base.wrap(carried[1]);
        Value rest = base.wrap(carried[2]);
        product = (rest & 1).differs(0).select(product * square, product);
        rest = rest >> 1;
        return Nodes{rest.differs(0).node, product.node, (square * square).node, rest.node};
      });
  return base.wrap(last[0]);
}

namespace {

Type registerType(Value x) { return x.width() <= 32 ? kI32 : kI64; }

Value countOnes(Value x) {
  Value wide = x.resize(registerType(x));
  Value count = wide.low().inst(Opcode::v_bcnt_u32_b32, kI32, x.like(0, kI32));
  if (wide.width() == 64)
    count = wide.high().inst(Opcode::v_bcnt_u32_b32, kI32, count);
  return count.inRange(0, x.width()).resize(x.type());
}

/// Scans `x`, which fills its registers, from one end. The instructions give all ones for zero.
Value scanForOne(Value x, bool fromTop, unsigned limit) {
  Opcode scan = fromTop ? Opcode::v_ffbh_u32 : Opcode::v_ffbl_b32;
  Value first = x, count = x.like(limit, kI32);
  if (x.width() == 64) {
    first = fromTop ? x.high() : x.low();
    count = ((fromTop ? x.low() : x.high()).inst(scan, kI32) | 32).umin(limit);
  }
  return first.inst(scan, kI32).umin(count).inRange(0, limit);
}

Value countZeros(Value x, bool leading) {
  Value wide = x.resize(registerType(x));
  if (leading)
    wide = wide << (wide.width() - x.width());
  return scanForOne(wide, leading, x.width()).resize(x.type());
}

Value reverse(Value x, bool bytes) {
  auto reverseDword = [&](Value dword) {
    return bytes ? dword.inst(Opcode::v_perm_b32, kI32, dword, dword.like(0x00010203))
                 : dword.inst(Opcode::v_bfrev_b32, kI32);
  };
  Value wide = x.wrap(x.builder().anyext(x.node, registerType(x)));
  wide = wide.width() == 32 ? reverseDword(wide)
                            : joinDwords(reverseDword(wide.high()), reverseDword(wide.low()));
  return (wide >> (wide.width() - x.width())).resize(x.type());
}

Value saturating(Value x, Value y, bool isSigned, bool subtracts) {
  unsigned width = x.width();
  if (width == 32 && !(x.node->isConstant() && y.node->isConstant())) {
    Opcode opcode = isSigned ? (subtracts ? Opcode::v_sub_i32 : Opcode::v_add_i32)
                             : (subtracts ? Opcode::v_sub_u32 : Opcode::v_add_u32);
    return x.wrap(x.builder().inst(opcode, kI32, {x.node, y.node}, {.clamp = 1}));
  }
  if (!isSigned)
    return subtracts ? x.umax(y) - y : x.umin(~y) + y;
  if (width < 32) {
    Value a = x.resize(kI32, true), b = y.resize(kI32, true);
    Value exact = subtracts ? a - b : a + b;
    return exact.max(llvm::minIntN(width)).min(llvm::maxIntN(width)).resize(x.type());
  }
  Value wrapped = subtracts ? x - y : x + y;
  Value overflows = (wrapped < x) ^ (subtracts ? y > 0 : y < 0);
  return wrapped.unless(overflows, x.signMask() ^ llvm::maxIntN(width));
}

Value integerPower(Value base, Value exponent) {
  Value power = raise(base, exponent.abs());
  // Only 1 and -1 have a reciprocal that is not rounded to zero, and each is its own.
  return power.unless((exponent < 0) & (base + 1).compare(Predicate::Ugt, 2), 0);
}

Value funnelShift(Value high, Value low, Value amount, bool left) {
  unsigned width = high.width();
  // v_alignbit_b32 reads five bits of the amount, so a rotation left is one right by its negative.
  if (width == 32 && !amount.node->isConstant() && (!left || high.node == low.node))
    return high.inst(Opcode::v_alignbit_b32, kI32, low, left ? -amount : amount);
  amount =
      amount.wrap(divide(amount.builder(), Division::URem, amount.node, amount.like(width).node))
          .resize(kI32);
  if (amount.node->isConstant(0))
    return left ? high : low;
  if (amount.node->isConstant() && left) {
    amount = amount.like(width - amount.node->imm);
    left = false;
  }
  if (width == 32 && !(high.node->isConstant() && low.node->isConstant())) {
    if (!left)
      return high.inst(Opcode::v_alignbit_b32, kI32, low, amount);
    Value halved = high.inst(Opcode::v_alignbit_b32, kI32, low, amount.like(1));
    return (high >> 1).inst(Opcode::v_alignbit_b32, kI32, halved, ~amount);
  }
  if (amount.node->isConstant() && width == 64) {
    Value dwords[] = {low.low(), low.high(), high.low(), high.high()};
    auto shifted = [&](unsigned index) {
      index += amount.node->imm / 32;
      return funnelShift(dwords[index + 1], dwords[index], amount, false);
    };
    Value first = shifted(0);
    return joinDwords(first, shifted(1));
  }
  if (amount.node->isConstant())
    return high << (width - amount.node->imm) | low >> amount;
  // The other shift goes in two steps, since it is by the whole width when the amount is zero.
  Value rest = amount.like(width - 1) - amount;
  return left ? high << amount | low >> 1 >> rest : high << 1 << rest | low >> amount;
}

std::optional<uint64_t> foldBits(IntegerFunction function, const llvm::APInt &x) {
  switch (function) {
  case IntegerFunction::CountOnes:
    return x.popcount();
  case IntegerFunction::CountLeadingZeros:
    return x.countl_zero();
  case IntegerFunction::CountTrailingZeros:
    return x.countr_zero();
  case IntegerFunction::BitReverse:
    return x.reverseBits().getZExtValue();
  case IntegerFunction::ByteSwap:
    return (x.getBitWidth() == 8 ? x : x.byteSwap()).getZExtValue();
  default:
    return std::nullopt;
  }
}

Value expand(Builder &b, IntegerFunction function, llvm::ArrayRef<Node *> operands) {
  Value x(b, operands.front()), last(b, operands.back());
  if (x.node->isConstant())
    if (auto folded = foldBits(function, llvm::APInt(x.width(), x.node->imm)))
      return x.like(*folded);
  switch (function) {
  case IntegerFunction::Abs:
    return x.abs();
  case IntegerFunction::CountOnes:
    return countOnes(x);
  case IntegerFunction::CountLeadingZeros:
  case IntegerFunction::CountTrailingZeros:
    return countZeros(x, function == IntegerFunction::CountLeadingZeros);
  case IntegerFunction::BitReverse:
  case IntegerFunction::ByteSwap:
    return reverse(x, function == IntegerFunction::ByteSwap);
  case IntegerFunction::UAddSat:
  case IntegerFunction::SAddSat:
    return saturating(x, last, function == IntegerFunction::SAddSat, false);
  case IntegerFunction::USubSat:
  case IntegerFunction::SSubSat:
    return saturating(x, last, function == IntegerFunction::SSubSat, true);
  case IntegerFunction::Power:
    return integerPower(x, last);
  case IntegerFunction::FunnelShiftLeft:
  case IntegerFunction::FunnelShiftRight:
    return funnelShift(x, x.wrap(operands[1]), last, function == IntegerFunction::FunnelShiftLeft);
  }
  llvm_unreachable("unknown integer function");
}

/// Null where a pair of i16 has no shorter form than its elements have.
Node *expandPair(Builder &b, IntegerFunction function, llvm::ArrayRef<Node *> x) {
  using enum IntegerFunction;
  constexpr std::pair<IntegerFunction, Opcode> kSaturating[] = {{UAddSat, Opcode::v_pk_add_u16},
                                                                {SAddSat, Opcode::v_pk_add_i16},
                                                                {USubSat, Opcode::v_pk_sub_u16},
                                                                {SSubSat, Opcode::v_pk_sub_i16}};
  Type type = x[0]->type;
  if (type.lanes != 2 || llvm::all_of(x, [](Node *pair) { return pair->isConstant(); }))
    return nullptr;
  if (function == ByteSwap)
    return b.inst(Opcode::v_perm_b32, type, {x[0], x[0], b.i32(0x02030001)});
  for (auto [known, opcode] : kSaturating)
    if (known == function) {
      Modifiers modifiers = info(opcode).defaultModifiers();
      modifiers.clamp = 1;
      return b.inst(opcode, type, x, modifiers);
    }
  if (function != FunnelShiftLeft && function != FunnelShiftRight)
    return nullptr;
  Value high(b, x[0]), low(b, x[1]), amount = Value(b, x[2]) & 15, rest = amount ^ 15;
  return function == FunnelShiftLeft
             ? (high.binary(Op::Shl, amount) | low.binary(Op::LShr, 1).binary(Op::LShr, rest)).node
             : (high.binary(Op::Shl, 1).binary(Op::Shl, rest) | low.binary(Op::LShr, amount)).node;
}

Node *expandEach(Builder &b, IntegerFunction function, llvm::ArrayRef<Node *> operands) {
  return b.map(operands, [&](llvm::ArrayRef<Node *> x) { return expand(b, function, x).node; });
}

} // namespace

Node *integerFunction(Builder &b, IntegerFunction function, llvm::ArrayRef<Node *> operands) {
  if (operands[0]->type.elementBits != 16)
    return expandEach(b, function, operands);
  auto expandTwo = [&](llvm::ArrayRef<Node *> x) {
    Node *pair = expandPair(b, function, x);
    return pair ? pair : expandEach(b, function, x);
  };
  return b.map(operands, expandTwo, 2);
}

} // namespace waveasm::gen
