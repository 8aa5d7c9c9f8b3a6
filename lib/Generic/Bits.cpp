// Slices, concatenations, extensions and selects.
//
// Canonical forms: a vector of i1 is always a Concat of its elements. A Concat of more than a
// dword has parts of whole dwords, but for its last. ZExt and SExt go from i32 to i64 only.

#include "waveasm/Generic/Builder.h"

#include "llvm/ADT/STLExtras.h"

namespace waveasm::gen {

using llvm::ArrayRef;

static uint64_t lowBits(unsigned count) { return llvm::maskTrailingOnes<uint64_t>(count); }
static bool isPredicates(Type type) { return type.elementBits == 1; }

/// Takes the low or the high half of 64-bit arithmetic without computing the other, if it can.
Node *Builder::sliceArithmetic(Node *value, unsigned firstBit, Type type) {
  constexpr unsigned kMaxDepth = 8;
  if (value->type != kI64 || type != kI32 || firstBit % 32 || sliceDepth >= kMaxDepth)
    return nullptr;
  Op op = value->op;
  bool isBitwise = op == Op::And || op == Op::Or || op == Op::Xor;
  bool carriesUpOnly = op == Op::Add || op == Op::Sub || op == Op::Mul;
  auto half = [&](unsigned index) {
    ++sliceDepth;
    Node *part = slice(value->operand(index), firstBit, kI32);
    --sliceDepth;
    return part;
  };
  if (isBitwise || (carriesUpOnly && !firstBit)) {
    Node *lhs = half(0);
    return binary(op, lhs, half(1));
  }
  if (op == Op::Shl && !firstBit && value->operand(1)->facts.fitsUnsigned(5))
    return binary(op, half(0), value->operand(1));
  if (op == Op::Select) {
    Node *ifTrue = half(1);
    return select(value->operand(0), ifTrue, half(2));
  }
  if (op == Op::SExt && firstBit)
    return ashr(value->operand(0), 31);
  return nullptr;
}

Node *Builder::slice(Node *value, unsigned firstBit, Type type) {
  unsigned bits = type.bits(), end = firstBit + bits;
  if (type == value->type)
    return value;
  if (end > value->type.bits())
    return fail("cannot take " + llvm::Twine(bits) + " bits from bit " + llvm::Twine(firstBit) +
                    " of a value of " + llvm::Twine(value->type.bits()),
                type);
  if (value->is(Op::Undef))
    return undef(type);

  if (isPredicates(type) && type.isVector()) {
    Nodes elements;
    for (unsigned i = 0; i < bits; ++i)
      elements.push_back(slice(value, firstBit + i, kI1));
    return concat(type, elements);
  }
  if (value->isConstant())
    return pure(Op::Constant, type, {}, value->imm >> firstBit & lowBits(bits));
  if (value->type.isScalarInteger() && !(~value->facts.zeros >> firstBit & lowBits(bits)))
    return pure(Op::Constant, type, {}, 0);

  switch (value->op) {
  case Op::Slice:
    return slice(value->operand(0), value->imm + firstBit, type);
  case Op::Descriptor:
    if (bits < value->type.bits())
      return slice(value->operand(0), firstBit, type);
    return pure(Op::Descriptor, type, value->operands());
  case Op::Concat: {
    Nodes parts;
    unsigned start = 0;
    for (Node *part : value->operands()) {
      unsigned stop = start + part->type.bits();
      if (start <= firstBit && end <= stop)
        return slice(part, firstBit - start, type);
      unsigned from = std::max(start, firstBit), to = std::min(stop, end);
      if (from < to)
        parts.push_back(to - from == part->type.bits()
                            ? part
                            : slice(part, from - start, Type::ofBits(to - from)));
      if ((start = stop) >= end)
        break;
    }
    return concat(type, parts);
  }
  case Op::ZExt:
  case Op::SExt:
  case Op::AnyExt:
    if (end <= value->operand(0)->type.bits())
      return slice(value->operand(0), firstBit, type);
    break;
  case Op::FNeg:
    if (type == value->type.element() && firstBit % bits == 0)
      return fneg(slice(value->operand(0), firstBit, type));
    break;
  case Op::LShr:
  case Op::AShr:
    if (Node *amount = value->operand(1);
        amount->isConstant() && bits < 32 && bits > 1 && amount->imm + end <= value->type.bits())
      return slice(value->operand(0), amount->imm + firstBit, type);
    break;
  default:
    break;
  }

  if (type == kI1) {
    unsigned start = firstBit & ~31u;
    Type wordType = Type::integer(std::min(32u, value->type.bits() - start));
    if (wordType == kI1) {
      --start;
      wordType = Type::integer(2);
    }
    Node *word = anyext(slice(value, start, wordType), kI32);
    return compare(Predicate::Ne, bitAnd(word, i32(1u << (firstBit - start))), i32(0));
  }
  if (value->type == kI64 && firstBit / 32 == (end - 1) / 32)
    if (Node *half = sliceArithmetic(value, firstBit & ~31u, kI32))
      return slice(half, firstBit % 32, type);
  return pure(Op::Slice, type, {value}, firstBit);
}

/// Appends `part`, joining it with the last one if they are neighbours in one value.
static void appendPart(Builder &b, Nodes &parts, Node *part) {
  if (!parts.empty()) {
    Node *last = parts.back();
    unsigned lastBits = last->type.bits(), bits = lastBits + part->type.bits();
    if (last->is(Op::Slice) && part->is(Op::Slice) && last->operand(0) == part->operand(0) &&
        last->imm + lastBits == part->imm) {
      // A whole value is kept as a slice, so that it stays joinable.
      parts.back() = b.pure(Op::Slice, Type::ofBits(bits), last->operands(), last->imm);
      return;
    }
    if (last->is(Op::Undef) && part->is(Op::Undef)) {
      parts.back() = b.pure(Op::Undef, Type::ofBits(bits), {});
      return;
    }
  }
  parts.push_back(part);
}

/// Joins parts that need no regrouping.
static Node *join(Builder &b, Type type, ArrayRef<Node *> parts) {
  if (parts.size() == 1)
    return b.slice(parts[0]->is(Op::Slice) ? parts[0]->operand(0) : parts[0],
                   parts[0]->is(Op::Slice) ? parts[0]->imm : 0, type);
  auto isKnown = [](Node *part) { return part->isConstant() || part->is(Op::Undef); };
  if (type.bits() <= 64 && llvm::all_of(parts, isKnown)) {
    uint64_t bits = 0;
    for (Node *part : llvm::reverse(parts))
      bits = bits << part->type.bits() | part->imm;
    return b.pure(Op::Constant, type, {}, bits);
  }
  if (type.bits() == 64 && parts.size() == 2 && parts[1]->isConstant(0) && parts[0]->type == kI32)
    return b.bitcast(b.zext(parts[0], kI64), type);
  if (llvm::none_of(parts, [](Node *part) { return part->type == kI1; }))
    return b.pure(Op::Concat, type, parts);

  // An i1 is a lane mask, so it joins other bits by arithmetic.
  Node *word = b.i32(0);
  unsigned position = 0;
  for (Node *part : parts) {
    Node *bits = b.zext(b.bitcast(part, Type::integer(part->type.bits())), kI32);
    word = b.bitOr(word, b.shl(bits, position));
    position += part->type.bits();
  }
  return b.slice(word, 0, type);
}

static void flattenSmallParts(Builder &b, Nodes &flat, ArrayRef<Node *> parts) {
  for (Node *part : parts) {
    if (part->is(Op::Concat) && (part->type.bits() % 32 || isPredicates(part->type)))
      flattenSmallParts(b, flat, part->operands());
    else
      appendPart(b, flat, part);
  }
}

Node *Builder::concat(Type type, ArrayRef<Node *> parts) {
  if (isPredicates(type)) {
    Nodes elements;
    for (Node *part : parts)
      for (unsigned i = 0; i < part->type.bits(); ++i)
        elements.push_back(slice(part, i, kI1));
    return elements.size() == 1 ? elements[0] : pure(Op::Concat, type, elements);
  }

  Nodes flat;
  flattenSmallParts(*this, flat, parts);
  if (type.bits() <= 32 || flat.size() == 1)
    return join(*this, type, flat);

  Nodes words, pending;
  unsigned pendingBits = 0;
  auto flush = [&] {
    Type wordType = Type::integer(std::max(pendingBits, 2u));
    appendPart(*this, words,
               pendingBits == 1 ? zext(pending[0], wordType) : join(*this, wordType, pending));
    pending.clear();
    pendingBits = 0;
  };
  for (Node *part : flat) {
    unsigned bits = part->type.bits();
    for (unsigned taken = 0; taken < bits;) {
      bool wholeWords = !pendingBits && bits - taken >= 32;
      unsigned count =
          wholeWords ? (bits - taken) & ~31u : std::min(bits - taken, 32 - pendingBits);
      Node *piece = count == bits ? part : slice(part, taken, Type::ofBits(count));
      taken += count;
      if (wholeWords) {
        appendPart(*this, words, piece);
        continue;
      }
      pending.push_back(piece);
      if ((pendingBits += count) == 32)
        flush();
    }
  }
  if (pendingBits)
    flush();
  return join(*this, type, words);
}

Node *Builder::element(Node *vector, unsigned index, unsigned count) {
  return slice(vector, index * vector->type.elementBits, vector->type.vector(count));
}

Node *Builder::vector(ArrayRef<Node *> parts) {
  if (parts.size() == 1)
    return parts[0];
  unsigned lanes = 0;
  for (Node *part : parts)
    lanes += part->type.lanes;
  return concat(parts[0]->type.vector(lanes), parts);
}

Node *Builder::splat(Node *scalar, unsigned lanes) { return vector(Nodes(lanes, scalar)); }

Node *Builder::insert(Node *value, Node *part, unsigned firstBit) {
  Nodes parts;
  auto keep = [&](unsigned from, unsigned to) {
    if (from < to)
      parts.push_back(
          slice(value, from,
                isPredicates(value->type) ? kI1.vector(to - from) : Type::ofBits(to - from)));
  };
  keep(0, firstBit);
  parts.push_back(part);
  keep(firstBit + part->type.bits(), value->type.bits());
  return concat(value->type, parts);
}

Node *Builder::map(ArrayRef<Node *> operands, PieceFn fn, unsigned lanes) {
  unsigned total = 1;
  for (Node *operand : operands)
    total = std::max<unsigned>(total, operand->type.lanes);
  if (total <= lanes)
    return fn(operands);
  Nodes results, pieces;
  for (unsigned index = 0; index < total; index += lanes) {
    pieces.clear();
    for (Node *operand : operands)
      pieces.push_back(operand->type.isVector()
                           ? element(operand, index, std::min(lanes, total - index))
                           : operand);
    results.push_back(fn(pieces));
  }
  return vector(results);
}

Node *Builder::mapDwords(ArrayRef<Node *> operands, PieceFn fn) {
  Type type = operands[0]->type;
  Nodes results, words;
  for (unsigned bit = 0; bit < type.bits(); bit += 32) {
    Type wordType = Type::integer(std::min(32u, type.bits() - bit));
    words.clear();
    for (Node *operand : operands)
      words.push_back(anyext(slice(operand, bit, wordType), kI32));
    results.push_back(slice(fn(words), 0, wordType));
  }
  return concat(type, results);
}

Node *Builder::extend(Op op, Node *value, Type type) {
  if (value->type.isVector())
    return map({value}, [&](ArrayRef<Node *> piece) { return extend(op, piece[0], type); });
  unsigned from = value->type.bits(), to = type.bits();
  if (from == to)
    return bitcast(value, type);
  if (value->isConstant())
    return constant(type, op == Op::SExt ? value->signedValue() : value->imm);
  if (from == 1)
    return select(value, constant(type, op == Op::SExt ? -1 : 1), constant(type, 0));
  if (to != 32 && to != 64)
    return slice(extend(op, value, to < 32 ? kI32 : kI64), 0, type);

  if (to == 64 && from <= 32) {
    value = extend(op, value, kI32);
    if (op == Op::SExt && !value->facts.isNonNegative())
      return pure(Op::SExt, kI64, {value});
    // The low half of a value that has no other.
    if (value->is(Op::Slice) && !value->imm && value->operand(0)->type == kI64 &&
        value->operand(0)->facts.fitsUnsigned(32))
      return value->operand(0);
    return value->isConstant() ? i64(value->imm) : pure(Op::ZExt, kI64, {value});
  }
  if (op == Op::ZExt)
    return bitAnd(anyext(value, type), constant(type, lowBits(from)));
  if (op == Op::SExt) {
    Node *word = anyext(value, type);
    unsigned unused = to - from;
    if (word->is(Op::LShr) && word->operand(1)->isConstant() && word->operand(1)->imm <= unused)
      return ashr(shl(word->operand(0), unused - word->operand(1)->imm), unused);
    return ashr(shl(word, unused), unused);
  }

  if (value->is(Op::Undef))
    return undef(type);
  if (value->is(Op::Slice)) {
    Node *source = value->operand(0);
    unsigned start = value->imm & ~31u, shift = value->imm - start;
    if (start + to <= source->type.bits() && shift + from <= to)
      return lshr(slice(source, start, type), shift);
  }
  return pure(Op::AnyExt, type, {value});
}

Node *Builder::zext(Node *value, Type element) {
  return extend(Op::ZExt, value, element.element());
}
Node *Builder::sext(Node *value, Type element) {
  return extend(Op::SExt, value, element.element());
}
Node *Builder::anyext(Node *value, Type element) {
  return extend(Op::AnyExt, value, element.element());
}

Node *Builder::trunc(Node *value, Type element) {
  return map({value},
             [&](ArrayRef<Node *> piece) { return slice(piece[0], 0, element.element()); });
}

Node *Builder::resize(Node *value, Type element, bool isSigned) {
  if (element.elementBits <= value->type.elementBits)
    return trunc(value, element);
  return isSigned ? sext(value, element) : zext(value, element);
}

Node *Builder::select(Node *condition, Node *ifTrue, Node *ifFalse) {
  Type type = ifTrue->type;
  if (ifTrue == ifFalse || ifFalse->is(Op::Undef) || condition->isConstant(1))
    return ifTrue;
  if (ifTrue->is(Op::Undef) || condition->isConstant(0) || condition->is(Op::Undef))
    return ifFalse;
  auto piecewise = [&](ArrayRef<Node *> piece) { return select(piece[0], piece[1], piece[2]); };
  if (condition->type.isVector() && llvm::all_equal(condition->operands()))
    return select(condition->operand(0), ifTrue, ifFalse);
  if (condition->type.isVector() ||
      (type.isVector() && (type.elementBits == 1 || type.elementBits >= 32)))
    return map({condition, ifTrue, ifFalse}, piecewise);
  if (type.isVector())
    return mapDwords({ifTrue, ifFalse},
                     [&](ArrayRef<Node *> word) { return select(condition, word[0], word[1]); });

  if (condition->is(Op::Xor) && condition->operand(1)->isConstant(1))
    return select(condition->operand(0), ifFalse, ifTrue);
  if (ifTrue->is(Op::Select) && ifTrue->operand(0) == condition)
    return select(condition, ifTrue->operand(1), ifFalse);
  if (ifFalse->is(Op::Select) && ifFalse->operand(0) == condition)
    return select(condition, ifTrue, ifFalse->operand(2));
  if (type == kI1) {
    if (ifTrue->isConstant(1))
      return bitOr(condition, ifFalse);
    if (ifFalse->isConstant(1))
      return bitOr(bitNot(condition), ifTrue);
    Node *taken = bitAnd(condition, ifTrue);
    return ifFalse->isConstant(0) ? taken : bitOr(taken, bitAnd(bitNot(condition), ifFalse));
  }
  // A constant where one bit is set needs no lane mask: the bit is spread over the dword.
  if (type == kI32 && ifTrue->isConstant() && ifFalse->isConstant() && condition->is(Op::Cmp) &&
      Predicate(condition->imm) <= Predicate::Ne && condition->operand(1)->isConstant(0) &&
      condition->operand(0)->type == kI32) {
    auto [ifClear, ifSet] = Predicate(condition->imm) == Predicate::Eq ? std::pair(ifTrue, ifFalse)
                                                                       : std::pair(ifFalse, ifTrue);
    Node *test = condition->operand(0);
    if (ifClear->isConstant(0) && ifSet->imm > 1 && test->isWithConstant(Op::And) &&
        llvm::isPowerOf2_64(test->operand(1)->imm))
      return bitAnd(ashr(shl(test->operand(0), 31 - llvm::Log2_64(test->operand(1)->imm)), 31),
                    ifSet);
  }
  if (type == kI64) {
    bool isSigned = ifTrue->facts.fitsSigned(32) && ifFalse->facts.fitsSigned(32);
    if (isSigned || (ifTrue->facts.fitsUnsigned(32) && ifFalse->facts.fitsUnsigned(32))) {
      Node *low = trunc(ifTrue, kI32);
      return resize(select(condition, low, trunc(ifFalse, kI32)), kI64, isSigned);
    }
  }
  return pure(Op::Select, type, {condition, ifTrue, ifFalse});
}

} // namespace waveasm::gen
