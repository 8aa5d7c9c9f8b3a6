// Slices that do not start on a dword, and concatenations.

#include "Selector.h"

using namespace mlir;

namespace waveasm {

using enum Opcode;

Selector::Selected Selector::selectSlice(Node &node) {
  Node *source = node.operand(0);
  Value shift = imm(node.imm % 32);
  Values words;
  for (unsigned bit = node.imm, end = bit + node.type.bits(); bit < end; bit += 32) {
    Value low = dword(source, bit / 32);
    bool straddles = (std::min(bit + 32, end) - 1) / 32 != bit / 32;
    Value high = straddles ? dword(source, bit / 32 + 1) : low;
    if (!runsOnScalarUnit(node, {low, high}))
      words.push_back(straddles ? emit(v_alignbit_b32, {high, low, shift})
                                : emit(v_lshrrev_b32, {shift, low}));
    else
      words.push_back(straddles ? part(emit(s_lshr_b64, {tuple({low, high}), shift}), 0, 1)
                                : emit(s_lshr_b32, {low, shift}));
  }
  return tuple(words);
}

namespace {
/// Some bits of a dword, and where in a new dword they belong.
struct Field {
  Value source;
  unsigned from, to, bits;
  /// The source has nothing but these bits, at its bottom.
  bool isClean;
};
} // namespace

Value Selector::packDword(Node &node) {
  SmallVector<Field> fields;
  uint32_t constant = 0, defined = 0;
  unsigned position = 0;
  for (Node *piece : node.operands()) {
    unsigned bits = piece->type.bits();
    bool isInOneDword = piece->is(Op::Slice) && piece->imm % 32 + bits <= 32;
    if (piece->isConstant()) {
      constant |= piece->imm << position;
      defined |= llvm::maxUIntN(bits) << position;
    } else if (isInOneDword) {
      Node *source = piece->operand(0);
      fields.push_back(
          {dword(source, piece->imm / 32), unsigned(piece->imm % 32), position, bits,
           !piece->imm && source->type == gen::kI32 && source->facts.fitsUnsigned(bits)});
    } else if (!piece->is(Op::Undef)) {
      fields.push_back({value(piece), 0, position, bits, false});
    }
    position += bits;
  }
  if (fields.empty())
    return imm(int32_t(constant));
  if (fields.size() == 1 && !defined && fields[0].from == fields[0].to)
    return fields[0].source;

  bool isScalar =
      runsOnScalarUnit(node, llvm::map_to_vector(fields, [](const Field &x) { return x.source; }));
  bool isWholeBytes =
      llvm::all_of(fields, [](const Field &x) { return (x.from | x.to | x.bits) % 8 == 0; });
  bool isTwoHalves =
      fields.size() == 2 && fields[1].to == 16 && fields[0].bits == 16 && fields[1].bits == 16;
  if (isTwoHalves && isScalar && !fields[0].from && fields[1].from % 16 == 0)
    return emit(fields[1].from ? s_pack_lh_b32_b16 : s_pack_ll_b32_b16,
                {fields[0].source, fields[1].source});

  Value word;
  if (isWholeBytes && !isScalar && !(isTwoHalves && fields[0].isClean && !fields[1].from)) {
    // A selector byte of 0 to 3 takes from the second source, 4 to 7 from the first, and 12 is
    // zero.
    uint32_t selector = 0x0c0c0c0c, kept = selector;
    auto choose = [](uint32_t &bytes, unsigned byte, unsigned choice) {
      bytes = (bytes & ~(0xffu << 8 * byte)) | choice << 8 * byte;
    };
    Value first = fields[0].source, second;
    for (const Field &field : fields) {
      if (second && field.source != first && field.source != second) {
        first = emit(v_perm_b32, {second, first, imm(int32_t(selector))});
        selector = kept;
        second = {};
      }
      if (field.source != first)
        second = field.source;
      for (unsigned byte = 0; byte < field.bits / 8; ++byte) {
        choose(selector, field.to / 8 + byte,
               field.from / 8 + byte + (field.source == first ? 0 : 4));
        choose(kept, field.to / 8 + byte, field.to / 8 + byte);
      }
    }
    word = emit(v_perm_b32, {second ? second : first, first, imm(int32_t(selector))});
  } else {
    for (auto [source, from, to, bits, isClean] : fields) {
      if (from || !(isClean || to + bits == 32))
        source = isScalar ? emit(s_bfe_u32, {source, imm(from | bits << 16)})
                          : emit(v_bfe_u32, {source, imm(from), imm(bits)});
      if (!isScalar && word) {
        word = emit(v_lshl_or_b32, {source, imm(to), word});
        continue;
      }
      if (to)
        source =
            isScalar ? emit(s_lshl_b32, {source, imm(to)}) : emit(v_lshlrev_b32, {imm(to), source});
      word = word ? emit(s_or_b32, {word, source}) : source;
    }
  }
  return constant ? emit(isScalar ? s_or_b32 : v_or_b32, {word, imm(int32_t(constant))}) : word;
}

Selector::Selected Selector::selectConcat(Node &node) {
  if (node.type.dwords() == 1)
    return packDword(node);
  if (node.type.dwords() == 2 && node.numOperands == 2) {
    Value low = value(node.operand(0));
    return {low, value(node.operand(1))};
  }

  // One part changed in a tuple, such as the size in a descriptor, is an `insert`.
  Node *original = nullptr, *changed = nullptr;
  unsigned start = 0, changedAt = 0, numChanged = 0;
  for (Node *piece : node.operands()) {
    bool isInPlace = piece->is(Op::Slice) && piece->imm == start * 32 &&
                     piece->operand(0)->type.bits() == node.type.bits() &&
                     (!original || original == piece->operand(0));
    if (isInPlace)
      original = piece->operand(0);
    else
      changed = piece, changedAt = start, ++numChanged;
    start += piece->type.dwords();
  }
  // In the dialect a constant part is one dword. Any node may turn out to be one when selected.
  auto isWideConstant = [&](Node *piece) {
    return piece->type.dwords() > 1 && immOf(value(piece));
  };
  if (original && numChanged == 1 && !isWideConstant(changed)) {
    Value whole = value(original), piece = value(changed);
    Bank bank = isVector(whole) || isVector(piece) ? Bank::Vgpr : Bank::Sgpr;
    InstOp op = b.create(insert, b.type(bank, start), {whole, piece});
    op.modifiers().offset = changedAt;
    return op.result();
  }

  Values parts;
  for (Node *piece : node.operands()) {
    if ((piece->type.dwords() == 2 && !piece->is(Op::Slice)) || isWideConstant(piece))
      parts.append({dword(piece, 0), dword(piece, 1)});
    else
      parts.push_back(value(piece));
  }
  return tuple(parts);
}

} // namespace waveasm
