// The one routine that fits sources to a row: banks, literals and the constant bus.

#include "Selector.h"

#include <cmath>

using namespace mlir;

namespace waveasm {

std::optional<int64_t> Selector::immOf(Value value) {
  if (!typeOf(value).is(Bank::Imm))
    return std::nullopt;
  return definingInst(value).properties().value;
}

/// The outermost open body worth moving work on `value` to: outside the loops it does not depend
/// on.
unsigned Selector::invariantDepth(Value value, bool asFarAsPossible) {
  Block *home = value.getParentBlock();
  unsigned best = depth;
  for (unsigned inner = depth; inner && scopes[inner].block != home; --inner)
    if (asFarAsPossible || scopes[inner].region.is(Opcode::loop))
      best = inner - 1;
  return best;
}

/// Copies a scalar or a constant. `forAllLanes` does so before EXEC narrows.
Value Selector::copyTo(Bank bank, Value value, unsigned width, bool forAllLanes) {
  if (typeOf(value).is(bank))
    return value;
  if (isUndef(value))
    return b.undef(b.type(bank, width));
  Outside outside(*this, invariantDepth(value, forAllLanes));
  if (bank == Bank::Mask)
    return b.maskOp(Opcode::s_mov_b32, Opcode::s_mov_b64, value).result();
  if (bank == Bank::M0)
    return b.salu(Opcode::s_mov_b32, b.type(Bank::M0), value).result();
  Values parts{value};
  if (immOf(value)) {
    parts.clear();
    for (unsigned i = 0; i < width; ++i)
      parts.push_back(part(value, width == 2 ? i : 0, 1));
  } else if (InstOp source = definingInst(value); source && source.is(Opcode::pack)) {
    parts = source->getOperands();
  }
  return b.pack(b.type(bank, width), parts);
}

Value Selector::firstLane(Value value) {
  if (!isVector(value))
    return value;
  if (isUndef(value))
    return b.undef(b.type(Bank::Sgpr, widthOf(value)));
  Values words;
  for (unsigned i = 0; i < widthOf(value); ++i) {
    Value word = part(value, i, 1);
    words.push_back(isVector(word)
                        ? b.create(Opcode::v_readfirstlane_b32, b.type(Bank::Sgpr), word).result()
                        : word);
  }
  return tuple(words);
}

/// For a value that is the same in every lane, so that any lane will do, under any EXEC.
Value Selector::uniformScalar(Value value) {
  if (!isVector(value))
    return value;
  Outside outside(*this, invariantDepth(value, false));
  return firstLane(value);
}

void Selector::legalize(const InstInfo &row, Values &sources, const Modifiers &modifiers) {
  // The 32-bit encodings take a scalar or a literal only as the first source.
  if (row.has(flag::Commutes) && row.isValu() && isVector(sources[0]) && !isVector(sources[1]) &&
      modifiers == row.defaultModifiers())
    std::swap(sources[0], sources[1]);

  unsigned busLimit = row.isValu() ? constantBusLimit(row, target) : ~0u;
  SmallVector<Value, 3> onBus;
  std::optional<uint64_t> literal;
  bool baseIsOff = llvm::is_contained(sources, off);
  auto fit = [&](unsigned index) {
    Value &source = sources[index];
    unsigned operand = row.numResults + index;
    const OperandSpec &spec = row.specs[operand];
    uint16_t kinds = operandAccepts(row, operand, target);
    unsigned width = operandWidth(row, operand, modifiers, target, baseIsOff);
    bool takesVector = kinds & (accepts::Vgpr | accepts::Agpr);
    if (source == off || typeOf(source).is(Bank::Scc))
      return;
    if (isUndef(source) && (kinds & accepts::Inline) && !row.matrix())
      source = imm(0);
    if (!takesVector)
      source = uniformScalar(source);
    if (std::optional<int64_t> constant = immOf(source)) {
      uint64_t bits = constantBits(*constant, spec);
      if (!spec.isAlwaysLiteral() && isInlineConstant(bits, spec.type, target) &&
          acceptsConstant(row, operand, bits, target))
        return;
      bool secondIsVgpr = sources.size() > 1 && isVector(sources[1]);
      // Under a sign, the assembler reads an f64 literal only in decimal.
      bool hasNoSpelling = spec.type == OperandType::F64 &&
                           (modifiers.neg | modifiers.abs) >> index & 1 &&
                           !std::isfinite(llvm::bit_cast<double>(bits));
      if ((literal ? *literal == bits : onBus.size() < busLimit) && !hasNoSpelling &&
          acceptsLiteral(row, index, bits, secondIsVgpr, modifiers, target)) {
        if (!std::exchange(literal, bits))
          onBus.push_back(source);
        return;
      }
    } else if (widthOf(source) != width) {
      return fail(row.name + " needs " + Twine(width) + " dwords for source " + Twine(index) +
                  ", but was given " + Twine(widthOf(source)));
    }
    if (isVector(source)) {
      if (!(kinds & accepts::Vgpr))
        source = copyTo(Bank::Agpr, source, width);
      return;
    }

    Bank bank = typeOf(source).bank();
    bool isRead = llvm::is_contained(onBus, source) && bank != Bank::Imm;
    if (takesVector && (!(kinds & accepts::Sgpr) || (!isRead && onBus.size() >= busLimit))) {
      source = copyTo(Bank::Vgpr, source, width, row.has(flag::ReadsInactiveLanes));
      return;
    }
    if (!(kinds >> unsigned(bank) & 1) || bank == Bank::Imm) {
      bool needsMask = kinds & accepts::Mask && !row.isSalu();
      if (kinds == accepts::M0)
        source = b.salu(Opcode::s_mov_b32, b.type(Bank::M0), source).result();
      else if (needsMask && bank == Bank::Imm && *immOf(source) + 1 > 1u)
        source = copyTo(Bank::Mask, copyTo(Bank::Sgpr, source, width), width);
      else
        source = copyTo(needsMask ? Bank::Mask : Bank::Sgpr, source, width);
    }
    // v_writelane_b32 may take its lane from M0, which is not on the bus.
    if (!isRead && onBus.size() >= busLimit && (kinds & accepts::M0))
      source = b.salu(Opcode::s_mov_b32, b.type(Bank::M0), source).result();
    else if (!isRead)
      onBus.push_back(source);
  };

  // Sources that have no vector form get the bus first.
  for (bool vectorsToo : {false, true})
    for (auto [index, spec] : llvm::enumerate(row.sources()))
      if (bool(spec.accepts & (accepts::Vgpr | accepts::Agpr)) == vectorsToo)
        fit(index);
}

InstOp Selector::emit(Opcode opcode, ArrayRef<Value> given, const Modifiers &modifiers) {
  const InstInfo &row = info(opcode);
  Values sources(given);
  if (!sources.empty())
    legalize(row, sources, modifiers);
  SmallVector<Type, 3> results;
  for (auto [index, spec] : llvm::enumerate(row.results())) {
    Bank bank = Bank(llvm::countr_zero(spec.accepts));
    unsigned width = bank < Bank::Mask ? operandWidth(row, index, modifiers, target, false) : 1;
    results.push_back(b.type(bank, width));
  }
  return b.create(opcode, results, sources, modifiers);
}

Value Selector::scalarOrVector(Node &node, Opcode scalar, Opcode vector, ArrayRef<Value> sources) {
  return emit(runsOnScalarUnit(node, sources) ? scalar : vector, sources);
}

} // namespace waveasm
