// Float arithmetic, source modifiers, and instructions that the importer named.

#include "Selector.h"

using namespace mlir;

namespace waveasm {

using enum Opcode;

static bool isHighHalf(const Node *node) {
  return node->is(Op::Slice) && node->type.bits() == 16 && node->imm % 32 == 16;
}

/// The scalar row that computes what a vector row does.
static std::optional<Opcode> scalarTwin(Opcode opcode) {
#define TWIN(name)                                                                                 \
  case v_##name:                                                                                   \
    return s_##name;
  // clang-format off
#define FLOAT_TWINS(t) \
  TWIN(add_##t) TWIN(sub_##t) TWIN(mul_##t) TWIN(min_##t) TWIN(max_##t) TWIN(minimum_##t) \
  TWIN(maximum_##t) TWIN(ceil_##t) TWIN(floor_##t) TWIN(trunc_##t) TWIN(rndne_##t)
  switch (opcode) {
    FLOAT_TWINS(f32) FLOAT_TWINS(f16)
    TWIN(cvt_f32_i32) TWIN(cvt_f32_u32) TWIN(cvt_i32_f32) TWIN(cvt_u32_f32) TWIN(cvt_f16_f32)
    TWIN(cvt_f32_f16) TWIN(mul_hi_u32) TWIN(mul_hi_i32) TWIN(bfm_b32)
  case v_bfrev_b32: return s_brev_b32;
  case v_ffbh_u32: return s_flbit_i32_b32;
  case v_ffbl_b32: return s_ff1_i32_b32;
  case v_ffbh_i32: return s_flbit_i32;
  default: return std::nullopt;
    // clang-format on
  }
#undef FLOAT_TWINS
#undef TWIN
}

/// The SDWA form of a row, which the table puts just after it and its DPP or EXEC-writing form.
static std::optional<Opcode> sdwaForm(const InstInfo &row, const Target &target) {
  ArrayRef<InstInfo> rows = allInstructions();
  if (unsigned(row.opcode) + 2 >= rows.size())
    return std::nullopt;
  const InstInfo &form = rows[unsigned(row.opcode) + 2];
  bool matches = form.format == Format::Sdwa && form.name.drop_back(5) == row.name;
  return matches && form.existsOn(target) ? std::optional(form.opcode) : std::nullopt;
}

/// A pair whose elements lie in one register, or one register pair, is read through `op_sel`.
Value Selector::packedSource(Node *source, const InstInfo &row, unsigned index,
                             Modifiers &modifiers) {
  bool isWide = row.sources()[index].type == OperandType::PkF32;
  unsigned bits = isWide ? 32 : 16;
  uint8_t own = 1 << index;
  if ((modifiers.opSel & own) || !(modifiers.opSelHi & own))
    return value(source);
  if (source->isConstant()) {
    uint64_t low = source->imm & llvm::maxUIntN(bits);
    if (source->imm >> bits != low || (isWide && target.is(chips::Gfx1250)))
      return value(source);
    modifiers.opSelHi &= ~own;
    if (!isWide || isInlineConstant(low, OperandType::PkF32, target))
      return imm(low);
    Value &pair = splats[low];
    auto isOpen = [&](const Scope &scope) { return scope.block == pair.getParentBlock(); };
    if (!pair || llvm::none_of(ArrayRef(scopes).take_front(depth + 1), isOpen)) {
      Outside outside(*this, invariantDepth(off, false));
      pair = tuple({imm(int32_t(low)), b.undef(b.type(Bank::Sgpr))});
    }
    return pair;
  }
  if (!source->is(Op::Concat) || source->numOperands != 2 ||
      source->operand(0)->type.bits() != bits)
    return value(source);

  // The node that holds an element, the first bit of the pair there, and which half it is.
  auto locate = [&](Node *element) {
    Node *holder = element;
    uint64_t first = 0;
    // A load that was merged with its neighbours is a slice itself.
    for (; holder->is(Op::Slice); holder = holder->operand(0))
      first += holder->imm;
    if (first % bits == 0 && llvm::alignTo(first + 1, 2 * bits) <= holder->type.bits())
      return std::tuple(holder, first / (2 * bits), bool(first / bits % 2));
    return std::tuple(element, uint64_t(0), false);
  };
  auto [holder, pair, lowIsHigh] = locate(source->operand(0));
  auto [otherHolder, otherPair, highIsHigh] = locate(source->operand(1));
  // known-faults H5: gfx950's v_pk_fma_f32 is unreliable when it broadcasts a high half.
  if (holder != otherHolder || pair != otherPair ||
      (lowIsHigh && row.opcode == v_pk_fma_f32 && target.is(chips::Gfx950)))
    return value(source);
  modifiers.opSel |= lowIsHigh ? own : 0;
  modifiers.opSelHi &= highIsHigh ? 0xff : ~own;
  if (!isWide)
    return dword(holder, pair);
  if (lowIsHigh != highIsHigh)
    return dwords(holder, 2 * pair, 2);
  // The other half is not read, so it need not stay alive.
  if (Value known = broadcasts.lookup(source))
    return known;
  Outside outside(*this, source->body->depth);
  Value element = dword(holder, 2 * pair + lowIsHigh);
  Value unused = b.undef(b.type(Bank::Sgpr));
  Value half = lowIsHigh ? tuple({unused, element}) : tuple({element, unused});
  return broadcasts[source] = half;
}

/// CDNA's v_fma_f32 has no room for a literal, but two short forms have. Orders the sources for the
/// row that it returns.
Opcode Selector::fmaWithLiteral(Values &sources) {
  auto isLiteral = [&](Value source) {
    std::optional<int64_t> bits = immOf(source);
    return bits && !isInlineConstant(uint32_t(*bits), OperandType::F32, target);
  };
  if (llvm::count_if(sources, isVector) != 2 || llvm::none_of(sources, isLiteral))
    return v_fma_f32;
  if (isLiteral(sources[0]))
    std::swap(sources[0], sources[1]);
  return isLiteral(sources[1]) ? v_fmamk_f32 : v_fmaak_f32;
}

InstOp Selector::emitNodes(Node &node, Opcode opcode, ArrayRef<Node *> nodes, Modifiers modifiers) {
  const InstInfo &row = info(opcode);
  ModifierSet allowed = row.matrix() ? 0 : modifiersOn(row, target);
  std::optional<Opcode> sdwa = modifiers.omod ? std::nullopt : sdwaForm(row, target);
  bool usesSdwa = false;
  Modifiers selects = sdwa ? info(*sdwa).defaultModifiers() : Modifiers();
  Values sources;
  for (auto [index, spec] : llvm::enumerate(row.sources())) {
    if (index == nodes.size()) {
      sources.push_back(b.undef(b.type(Bank::Vgpr)));
      break;
    }
    Node *source = nodes[index];
    uint8_t own = 1 << index;
    bool isPacked = spec.type >= OperandType::PkI16;
    while (source && spec.isFloat() && !spec.hidden && source->type.isFloat() &&
           source->type.isVector() == isPacked &&
           source->type.bits() == (spec.is16Bit() ? 16 : 32 * spec.width)) {
      if (source->is(Op::FNeg) && (allowed & bit(isPacked ? Modifier::negHi : Modifier::neg))) {
        modifiers.neg ^= own & ~modifiers.abs;
        modifiers.negHi ^= isPacked ? own : 0;
      } else if (source->is(Op::FAbs) && !isPacked && (allowed & bit(Modifier::abs))) {
        modifiers.abs |= own;
      } else {
        break;
      }
      source = source->operand(0);
    }

    if (!source) {
      sources.push_back(off);
    } else if (spec.accepts == accepts::Scc) {
      auto [flag, inverted] = scc(source);
      sources.push_back(
          inverted ? emit(s_cmp_eq_u32, {emit(s_cselect_b32, {imm(1), imm(0), flag}), imm(0)})
                   : flag);
    } else if (isPacked && row.format == Format::Vop3p && (allowed & bit(Modifier::opSelHi))) {
      sources.push_back(packedSource(source, row, index, modifiers));
    } else if (spec.is16Bit() && isHighHalf(source) && !spec.hidden && !(modifiers.opSel & own) &&
               ((allowed & bit(Modifier::opSel)) || (sdwa && index < 2)) &&
               isVector(dword(source->operand(0), source->imm / 32))) {
      sources.push_back(dword(source->operand(0), source->imm / 32));
      constexpr uint8_t kHighHalf = 5;
      if (allowed & bit(Modifier::opSel))
        modifiers.opSel |= own;
      else
        (index ? selects.src1Sel : selects.src0Sel) = kHighHalf, usesSdwa = true;
    } else {
      Value plain = value(source);
      // Of a value that differs between lanes, a scalar operand is the first active lane's.
      bool isScalarOnly = !(spec.accepts & (accepts::Vgpr | accepts::Agpr));
      sources.push_back(isScalarOnly && !source->uniform ? firstLane(plain) : plain);
    }
  }

  if (usesSdwa) {
    selects.neg = modifiers.neg;
    selects.abs = modifiers.abs;
    selects.clamp = modifiers.clamp;
    return emit(*sdwa, sources, selects);
  }
  if (std::optional<Opcode> twin = node.uniform ? scalarTwin(opcode) : std::nullopt;
      twin && info(*twin).existsOn(target) && modifiers == Modifiers() &&
      runsOnScalarUnit(node, sources))
    opcode = *twin;
  if (opcode == v_fma_f32 && target.is(chips::Cdna) && modifiers == Modifiers())
    opcode = fmaWithLiteral(sources);
  return emit(opcode, sources, modifiers);
}

/// Whether a DPP move's old value shows in no lane, once bound_ctrl is set.
static bool writesEveryLane(const Node &move) {
  const Modifiers &modifiers = *move.modifiers;
  const Node *old = move.operand(1);
  return modifiers.rowMask == 0xf && modifiers.bankMask == 0xf &&
         (modifiers.boundCtrl || old->isConstant(0) || old->is(Op::Undef));
}

static bool isCast(const Node *node) {
  return node->is(Op::Slice) && node->type.bits() == node->operand(0)->type.bits();
}

bool Selector::isAbsorbableDpp(Node &node) {
  if (node.opcode != v_mov_b32_dpp || slot(&node).uses != 1)
    return false;
  Node *user = slot(&node).lastUser;
  if (isCast(user) && slot(user).uses == 1)
    user = slot(user).lastUser;
  return user->body == node.body && user->op >= Op::Add && user->op <= Op::FMaxNum &&
         user->type.bits() == 32;
}

Node *Selector::waitingDpp(Node *operand) {
  Node *move = absorb(isCast(operand) ? operand->operand(0) : operand, Op::Inst);
  return move && move->opcode == v_mov_b32_dpp ? move : nullptr;
}

/// The DPP form of a commutative row, where one operand is a DPP move that can be absorbed.
Value Selector::foldDpp(Node &node, Opcode opcode) {
  const InstInfo &form = info(Opcode(unsigned(opcode) + 1));
  for (unsigned side = 0; side < 2 && form.format == Format::Dpp && form.existsOn(target); ++side) {
    Node *move = waitingDpp(node.operand(side)), *other = node.operand(!side);
    if (!move)
      continue;
    // A lane that the move leaves as the identity is the other operand.
    bool keepsOther = move->operand(1)->isConstant(0) &&
                      llvm::is_contained({v_add_u32, v_or_b32, v_xor_b32, v_max_u32}, opcode);
    if (!writesEveryLane(*move) && !keepsOther)
      continue;
    Modifiers modifiers = *move->modifiers;
    modifiers.boundCtrl |= writesEveryLane(*move);
    Node *sources[] = {move->operand(0), other, other};
    return emitNodes(node, form.opcode, ArrayRef(sources).drop_back(writesEveryLane(*move)),
                     modifiers)
        .result();
  }
  return {};
}

Value Selector::selectInst(Node &node) {
  const InstInfo &row = info(node.opcode);
  SmallVector<Node *> sources(node.operands());
  // A constant accumulator is an inline constant, which fills every register of it.
  Node *sum = row.matrix() && !row.sources()[2].hidden && row.sources()[2].accepts & accepts::Inline
                  ? sources[2]
                  : nullptr;
  if (sum && sum->is(Op::Concat) &&
      llvm::all_of(sum->operands(), [](Node *x) { return x->isConstant(0); }))
    sources[2] = sum->operand(0);
  Modifiers modifiers = *node.modifiers;
  // Lanes with no source get zero from bound_ctrl, which spares the old value its register.
  bool dropsOld = node.opcode == v_mov_b32_dpp && writesEveryLane(node);
  modifiers.boundCtrl |= dropsOld;
  InstOp op =
      emitNodes(node, node.opcode, dropsOld ? ArrayRef(sources).drop_back() : sources, modifiers);

  // An i1 is a mask, whether the row gave a mask or SCC.
  auto resultFor = [&](Node &consumer, unsigned index) {
    Value result = op.result(index);
    if (typeOf(result).is(Bank::Scc))
      return consumer.type == gen::kI1
                 ? b.maskOp(s_cselect_b32, s_cselect_b64, {imm(-1), imm(0), result}).result()
                 : emit(s_cselect_b32, {imm(1), imm(0), result});
    if (typeOf(result).is(Bank::Agpr))
      return b.pack(b.type(Bank::Vgpr, widthOf(result)), result);
    if (typeOf(result).is(Bank::Mask) && consumer.type != gen::kI1)
      return emit(target.waveSize == 32 ? s_and_b32 : s_and_b64, {result, b.exec()});
    return consumer.type == gen::kI1 ? copyTo(Bank::Mask, result, 1) : result;
  };
  for (Node *result = slot(&node).nextResult; result; result = slot(result).nextResult)
    slot(result).whole = resultFor(*result, result->imm);
  return row.numResults && node.type != gen::kVoid ? resultFor(node, 0) : off;
}

/// A multiply-add of which some source is a widened f16, or null. A null source stands for the
/// constant that makes it a plain product or sum.
Value Selector::selectMixed(Node &node, ArrayRef<Node *> sources, uint8_t negated) {
  auto isHalf = [&](Node *source) {
    return source && isWidenedHalf(*source) && !slot(source).whole;
  };
  if (node.type != gen::kF32 || llvm::none_of(sources, isHalf))
    return {};
  Modifiers modifiers = info(v_fma_mix_f32).defaultModifiers();
  modifiers.opSelHi = 0;
  modifiers.neg = negated;
  Values values;
  for (auto [index, given] : llvm::enumerate(sources)) {
    Node *source = given;
    if (!source) {
      // Only -0 leaves every product as it is.
      modifiers.neg |= index == 2 ? 4 : 0;
      values.push_back(imm(index == 2 ? 0 : llvm::bit_cast<int32_t>(1.0f)));
      continue;
    }
    if (source->is(Op::FNeg)) {
      modifiers.neg ^= 1 << index;
      source = source->operand(0);
    }
    if (isHalf(source)) {
      source = source->operand(0);
      modifiers.opSelHi |= 1 << index;
      modifiers.opSel |= isHighHalf(source) << index;
    }
    values.push_back(modifiers.opSel >> index & 1 ? dword(source->operand(0), source->imm / 32)
                                                  : value(source));
  }
  return emit(v_fma_mix_f32, values, modifiers).result();
}

Value Selector::selectFloat(Node &node) {
  gen::Type type = node.type;
  Node *lhs = node.operand(0);
  if (node.op >= Op::FNeg) {
    bool isNegatedAbs = node.is(Op::FNeg) && lhs->is(Op::FAbs);
    uint32_t sign = type.elementBits > 16 ? 0x80000000 : type.isVector() ? 0x80008000 : 0x8000;
    Values words;
    for (unsigned i = 0; i < type.dwords(); ++i) {
      Value word = dword(isNegatedAbs ? lhs->operand(0) : lhs, i);
      if (type != gen::kF64 || i)
        word = isNegatedAbs ? scalarOrVector(node, s_or_b32, v_or_b32, {word, imm(int32_t(sign))})
               : node.is(Op::FNeg)
                   ? scalarOrVector(node, s_xor_b32, v_xor_b32, {word, imm(int32_t(sign))})
                   : scalarOrVector(node, s_and_b32, v_and_b32, {word, imm(int32_t(~sign))});
      words.push_back(word);
    }
    return tuple(words);
  }

  // By op, from FAdd on, and then by type: f16, f32, f64, a pair of f16, a pair of f32.
  static constexpr Opcode kRows[][5] = {
      {v_add_f16, v_add_f32, v_add_f64, v_pk_add_f16, v_pk_add_f32},
      {v_mul_f16, v_mul_f32, v_mul_f64, v_pk_mul_f16, v_pk_mul_f32},
      {v_fma_f16, v_fma_f32, v_fma_f64, v_pk_fma_f16, v_pk_fma_f32},
      {v_min_f16, v_min_f32, v_min_f64, v_pk_min_f16},
      {v_max_f16, v_max_f32, v_max_f64, v_pk_max_f16}};
  unsigned column = llvm::Log2_32(type.elementBits / 16) + 3 * type.isVector();
  auto build = [&](Opcode opcode, ArrayRef<Node *> sources, uint8_t negated = 0) {
    if (Value mixed = opcode == v_fma_f32 ? selectMixed(node, sources, negated) : Value())
      return mixed;
    Modifiers modifiers = info(opcode).defaultModifiers();
    modifiers.neg = negated;
    modifiers.negHi = type.isVector() ? negated : 0;
    return emitNodes(node, opcode, sources, modifiers).result();
  };
  auto rowFor = [&](Op op) { return kRows[unsigned(op) - unsigned(Op::FAdd)][column]; };

  if (Value folded =
          type == gen::kF32 && !node.is(Op::Fma) ? foldDpp(node, rowFor(node.op)) : Value())
    return folded;
  for (unsigned side = 0; side < 2 && !node.is(Op::Fma); ++side) {
    Node *inner = node.operand(side), *other = node.operand(!side);
    bool isNegated = inner->is(Op::FNeg) && slot(inner).uses == 1;
    Node *product = absorb(isNegated ? inner->operand(0) : inner, Op::FMul);
    if (node.is(Op::FAdd) && product && (node.flags & product->flags & gen::Contract))
      return build(rowFor(Op::Fma), {product->operand(0), product->operand(1), other}, isNegated);
    if (node.op >= Op::FMinNum && column < 2 && absorb(inner, node.op)) {
      constexpr Opcode kLimits[2][2] = {{v_min3_f16, v_min3_f32}, {v_max3_f16, v_max3_f32}};
      return build(kLimits[node.is(Op::FMaxNum)][column],
                   {inner->operand(0), inner->operand(1), other});
    }
  }
  if (node.is(Op::FAdd) || node.is(Op::FMul)) {
    Node *rhs = node.operand(1);
    if (Value mixed = selectMixed(
            node, {lhs, node.is(Op::FMul) ? rhs : nullptr, node.is(Op::FAdd) ? rhs : nullptr}, 0))
      return mixed;
  }
  for (unsigned side = 0; side < 2 && node.is(Op::FAdd) && column < 2; ++side)
    if (Node *negated = node.operand(side); negated->is(Op::FNeg)) {
      Node *minuend = node.operand(!side), *subtrahend = negated->operand(0);
      if (subtrahend->uniform && !minuend->uniform)
        return build(column ? v_subrev_f32 : v_subrev_f16, {subtrahend, minuend});
      return build(column ? v_sub_f32 : v_sub_f16, {minuend, subtrahend});
    }
  return build(rowFor(node.op), node.operands());
}

} // namespace waveasm
