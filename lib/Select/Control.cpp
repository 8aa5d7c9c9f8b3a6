// Conditions, selects and regions.

#include "Selector.h"
#include "waveasm/Generic/Builder.h"

using namespace mlir;

namespace waveasm {

using enum Opcode;

static bool isNot(const Node *node) { return node->is(Op::Xor) && node->operand(1)->isConstant(); }

// Conditions.

// By Predicate, and by FloatPredicate less one.
#define INTEGER_ROWS(unit, ne, bits)                                                               \
  {unit##_eq_u##bits, unit##_##ne##_u##bits, unit##_lt_i##bits, unit##_le_i##bits,                 \
   unit##_gt_i##bits, unit##_ge_i##bits,     unit##_lt_u##bits, unit##_le_u##bits,                 \
   unit##_gt_u##bits, unit##_ge_u##bits}
#define FLOAT_ROWS(unit, t)                                                                        \
  {unit##_eq_##t,  unit##_gt_##t,  unit##_ge_##t,  unit##_lt_##t,  unit##_le_##t,                  \
   unit##_lg_##t,  unit##_o_##t,   unit##_u_##t,   unit##_nlg_##t, unit##_nle_##t,                 \
   unit##_nlt_##t, unit##_nge_##t, unit##_ngt_##t, unit##_neq_##t}
static constexpr Opcode kScalarCompares[] = INTEGER_ROWS(s_cmp, lg, 32);
static constexpr Opcode kVectorCompares[][10] = {INTEGER_ROWS(v_cmp, ne, 32),
                                                 INTEGER_ROWS(v_cmp, ne, 64)};
static constexpr Opcode kScalarFloatCompares[][14] = {FLOAT_ROWS(s_cmp, f16),
                                                      FLOAT_ROWS(s_cmp, f32)};
static constexpr Opcode kVectorFloatCompares[][14] = {
    FLOAT_ROWS(v_cmp, f16), FLOAT_ROWS(v_cmp, f32), FLOAT_ROWS(v_cmp, f64)};
#undef INTEGER_ROWS
#undef FLOAT_ROWS

/// SCC for a comparison that the scalar unit can and should do, or null. It is made anew for each
/// use, since almost any scalar instruction overwrites it.
Value Selector::scalarCompare(Node &node) {
  if (!node.uniform || (!node.is(Op::Cmp) && !node.is(Op::FCmp)))
    return {};
  Node *lhs = node.operand(0), *rhs = node.operand(1);
  unsigned bits = lhs->type.bits();
  if (node.is(Op::FCmp) && (bits == 64 || !target.is(chips::Gfx12)))
    return {};
  auto predicate = gen::Predicate(node.imm);
  bool isOrderOfPairs = bits == 64 && predicate > gen::Predicate::Ne;
  if (isOrderOfPairs && rhs->isConstant(0) &&
      (predicate == gen::Predicate::Slt || predicate == gen::Predicate::Sge)) {
    Value high = dword(lhs, 1);
    return runsOnScalarUnit(node, high) ? emit(kScalarCompares[node.imm], {high, imm(0)}) : Value();
  }
  if (isOrderOfPairs) {
    // The borrow of a subtraction is the unsigned order.
    bool isUnsigned = predicate >= gen::Predicate::Ult;
    bool isLess = predicate == gen::Predicate::Ult || predicate == gen::Predicate::Slt;
    bool isGreater = predicate == gen::Predicate::Ugt || predicate == gen::Predicate::Sgt;
    if ((!isLess && !isGreater) ||
        !(isUnsigned || (lhs->facts.isNonNegative() && rhs->facts.isNonNegative())))
      return {};
    if (isGreater)
      std::swap(lhs, rhs);
    Values words{dword(lhs, 0), dword(rhs, 0), dword(lhs, 1), dword(rhs, 1)};
    if (llvm::any_of(words, isVector))
      return {};
    Value borrow = definingInst(emit(s_sub_u32, {words[0], words[1]})).result(1);
    return definingInst(emit(s_subb_u32, {words[2], words[3], borrow})).result(1);
  }
  Value x = value(lhs), y = value(rhs);
  if (!runsOnScalarUnit(node, {x, y}))
    return {};
  if (node.is(Op::FCmp))
    return emit(kScalarFloatCompares[bits / 32][node.imm - 1], {x, y});
  if (bits == 64)
    return emit(predicate == gen::Predicate::Eq ? s_cmp_eq_u64 : s_cmp_lg_u64, {x, y});
  return emit(kScalarCompares[node.imm], {x, y});
}

Value Selector::selectCompare(Node &node) {
  if (Value flag = scalarCompare(node))
    return b.maskOp(s_cselect_b32, s_cselect_b64, {imm(-1), imm(0), flag}).result();
  Node *lhs = node.operand(0), *rhs = node.operand(1);
  unsigned predicate = node.imm, bits = lhs->type.bits();
  // The short encoding wants its VGPR second.
  if (rhs->uniform && !lhs->uniform) {
    std::swap(lhs, rhs);
    predicate = node.is(Op::Cmp) ? unsigned(gen::swapped(gen::Predicate(predicate)))
                                 : (predicate & 9) | (predicate & 2) << 1 | (predicate & 4) >> 1;
  }
  Opcode opcode = node.is(Op::Cmp) ? kVectorCompares[bits / 64][predicate]
                                   : kVectorFloatCompares[llvm::Log2_32(bits / 16)][predicate - 1];
  return emitNodes(node, opcode, {lhs, rhs}, {}).result();
}

Value Selector::selectBoolean(Node &node) {
  Node *lhs = node.operand(0), *rhs = node.operand(1);
  if (isNot(&node))
    return b.maskOp(s_not_b32, s_not_b64, value(lhs)).result();
  if (isNot(lhs))
    std::swap(lhs, rhs);
  bool inverts = isNot(rhs);
  static constexpr Opcode kRows[][2][2] = {{{s_and_b32, s_and_b64}, {s_andn2_b32, s_andn2_b64}},
                                           {{s_or_b32, s_or_b64}, {s_orn2_b32, s_orn2_b64}},
                                           {{s_xor_b32, s_xor_b64}, {s_xnor_b32, s_xnor_b64}}};
  const Opcode *rows = kRows[unsigned(node.op) - unsigned(Op::And)][inverts];
  Value x = value(lhs), y = value(inverts ? rhs->operand(0) : rhs);
  return b.maskOp(rows[0], rows[1], {x, y}).result();
}

/// Whether a mask is all ones or all zeros, in inactive lanes too.
static bool isWholeMask(Value mask, unsigned budget = 4) {
  InstOp op = definingInst(mask);
  if (!op || op.is(constant) || op.is(s_cselect_b32) || op.is(s_cselect_b64))
    return op && (op.is(constant) ||
                  (typeOf(op.operand(0)).is(Bank::Imm) && typeOf(op.operand(1)).is(Bank::Imm)));
  return budget && op.row().isSalu() && op->getNumResults() == 2 &&
         llvm::all_of(op->getOperands(),
                      [&](Value source) { return isWholeMask(source, budget - 1); });
}

Selector::Condition Selector::scc(Node *node) {
  if (isNot(node)) {
    auto [flag, inverted] = scc(node->operand(0));
    return {flag, !inverted};
  }
  if (Value flag = scalarCompare(*node))
    return {flag, false};
  Value lanes = value(node);
  if (!isWholeMask(lanes))
    return {b.maskOp(s_and_b32, s_and_b64, {lanes, b.exec()}).result(1), false};
  InstOp source = definingInst(lanes);
  if (source->getNumResults() == 2 && source == &b.currentBlock().back())
    return {source.result(1), false};
  return {emit(target.waveSize == 32 ? s_cmp_lg_u32 : s_cmp_lg_u64, {lanes, imm(0)}), false};
}

Selector::Condition Selector::branchCondition(Node *node, bool isUniform) {
  if (isUniform)
    return scc(node);
  return {copyTo(Bank::Mask, value(isNot(node) ? node->operand(0) : node), 1), isNot(node)};
}

Selector::Selected Selector::selectSelect(Node &node) {
  Node *condition = node.operand(0), *ifTrue = node.operand(1), *ifFalse = node.operand(2);
  unsigned width = node.type.dwords();
  auto changesSign = [](const Node *x) { return x->is(Op::FNeg) || x->is(Op::FAbs); };
  if (node.type == gen::kF32 && !node.uniform && (changesSign(ifTrue) || changesSign(ifFalse))) {
    Modifiers modifiers;
    Values sources;
    for (Node *choice : {ifFalse, ifTrue}) {
      if (changesSign(choice))
        (choice->is(Op::FNeg) ? modifiers.neg : modifiers.abs) |= 1 << sources.size();
      sources.push_back(value(changesSign(choice) ? choice->operand(0) : choice));
    }
    sources.push_back(value(condition));
    return emit(v_cndmask_b32, sources, modifiers).result();
  }
  Values words;
  for (Node *choice : {ifTrue, ifFalse})
    for (unsigned i = 0; i < width; ++i)
      words.push_back(dword(choice, i));
  if (runsOnScalarUnit(node, words)) {
    Value x = uniformScalar(value(ifTrue)), y = uniformScalar(value(ifFalse));
    auto [flag, inverted] = scc(condition);
    return emit(width == 1 ? s_cselect_b32 : s_cselect_b64,
                {inverted ? y : x, inverted ? x : y, flag});
  }
  Value lanes = value(condition);
  auto choose = [&](unsigned i) {
    return words[i] == words[width + i] ? words[i]
                                        : emit(v_cndmask_b32, {words[width + i], words[i], lanes});
  };
  Value low = choose(0);
  return width == 1 ? Selected(low) : Selected(low, choose(1));
}

// Regions.

RegType Selector::typeFor(gen::Type type, bool isScalar) {
  if (type.dwords() > RegType::kMaxWidth)
    fail("a value of " + Twine(type.dwords()) + " dwords is too wide to be held in one piece");
  return type == gen::kI1 ? b.type(Bank::Mask)
                          : b.type(isScalar ? Bank::Sgpr : Bank::Vgpr,
                                   std::min(type.dwords(), RegType::kMaxWidth));
}

/// The dword that fills a constant, if it is one dword repeated.
static std::optional<uint32_t> repeatedDword(const Node *node) {
  if (node->isConstant())
    return node->type.dwords() == 1 || node->imm >> 32 == uint32_t(node->imm)
               ? std::optional<uint32_t>(node->signedValue())
               : std::nullopt;
  if (!node->is(Op::Concat) || node->type.dwords() == 1)
    return std::nullopt;
  std::optional<uint32_t> first = repeatedDword(node->operand(0));
  return llvm::all_of(node->operands(), [&](Node *x) { return repeatedDword(x) == first; })
             ? first
             : std::nullopt;
}

/// What to pass for a result or a carried value of this type.
Value Selector::edgeValue(Node *node, RegType type) {
  if (!node || (node->is(Op::Undef) && !type.is(Bank::Mask)))
    return b.undef(type);
  if (std::optional<uint32_t> word = repeatedDword(node))
    return imm(int32_t(*word));
  Value passed = value(node);
  if (type.is(Bank::Sgpr))
    passed = uniformScalar(passed);
  InstOp source = definingInst(passed);
  if (immOf(passed) && type.declaredWidth() > 1)
    return b.pack(type, {part(passed, 0, 1), part(passed, 1, 1)});
  if (source && source.is(pack) && !typeOf(passed).is(type.bank()))
    return b.pack(type, Values(source->getOperands()));
  return passed;
}

static bool isCarriedAsScalar(const Node &model) {
  return model.uniform && model.type.kind == gen::Type::Int;
}

/// A value that is too wide to move in one piece crosses an edge dword by dword.
void Selector::appendEdgeTypes(const Node &model, SmallVectorImpl<Type> &types) {
  bool isScalar = isCarriedAsScalar(model);
  if (isTooWide(model.type.dwords(), isScalar))
    types.append(model.type.dwords(), typeFor(gen::kI32, isScalar));
  else
    types.push_back(typeFor(model.type, isScalar));
}

void Selector::appendEdgeValues(const Node &model, Node *node, Values &values) {
  SmallVector<Type> types;
  appendEdgeTypes(model, types);
  auto type = cast<RegType>(types[0]);
  if (types.size() == 1)
    return values.push_back(edgeValue(node, type));
  for (unsigned i = 0; i < types.size(); ++i) {
    Value word = !node || node->is(Op::Undef) ? b.undef(type) : dword(node, i);
    values.push_back(immOf(word)       ? imm(int32_t(*immOf(word)))
                     : type.isVector() ? word
                                       : uniformScalar(word));
  }
}

/// Takes the pieces of one value off the front of `values`.
Selector::Values Selector::takeEdgeValues(const Node &model, ValueRange &values) {
  SmallVector<Type> types;
  appendEdgeTypes(model, types);
  Values pieces(values.take_front(types.size()));
  values = values.drop_front(types.size());
  return pieces;
}

void Selector::enter(InstOp region, unsigned index) {
  scopes.push_back({&region.body(index), region});
  moveTo(depth + 1);
}

void Selector::leave() {
  scopes.pop_back();
  moveTo(depth - 1);
}

void Selector::selectIf(Node &node) {
  // An arm that only passes values on needs no region: they become the `if`'s operands.
  auto isEmpty = [&](gen::Body *arm) {
    return llvm::all_of(llvm::drop_end(arm->nodes), [&](Node *inner) { return staysLazy(*inner); });
  };
  SmallVector<gen::Body *, 2> arms(node.bodies);
  bool swapsArms = isEmpty(arms[0]) && !isEmpty(arms[1]);
  if (swapsArms)
    std::swap(arms[0], arms[1]);
  gen::Body *passThrough = isEmpty(arms[1]) ? arms.pop_back_val() : nullptr;

  SmallVector<Node *> results;
  SmallVector<Type> types;
  for (Node *result = slot(&node).nextResult; result; result = slot(result).nextResult) {
    results.push_back(result);
    appendEdgeTypes(*result, types);
  }
  auto passOn = [&](gen::Body &arm, Values &values) {
    for (Node *result : results)
      appendEdgeValues(*result, arm.terminator()->operand(result->imm), values);
  };

  Values operands(1);
  if (passThrough) {
    for (Node *inner : passThrough->nodes)
      inner->body = node.body;
    passOn(*passThrough, operands);
  }
  auto [condition, inverted] = branchCondition(node.operand(0), node.uniform);
  operands[0] = condition;
  InstOp op = b.create(if_, types, operands, arms.size());
  op.modifiers().imm = inverted != swapsArms ? control::Inverted : 0;
  for (auto [index, arm] : llvm::enumerate(arms)) {
    enter(op, index);
    selectBody(*arm);
    Values yielded;
    passOn(*arm, yielded);
    b.create(yield, {}, yielded);
    leave();
  }
  ValueRange values = op->getResults();
  for (Node *result : results)
    slot(result).whole = tuple(takeEdgeValues(*result, values));
}

void Selector::selectLoop(Node &node) {
  gen::Body &body = *node.bodies[0];
  ArrayRef<Node *> next = body.terminator()->operands().drop_front();
  struct Carried {
    Node *param, *result, *next;
    const Node &model() const { return *(param ? param : result); }
  };
  SmallVector<Node *> resultOf(next.size());
  for (Node *result = slot(&node).nextResult; result; result = slot(result).nextResult)
    resultOf[result->imm] = result;

  SmallVector<Carried> carried;
  SmallVector<Type> types;
  Values initial;
  auto carry = [&](Node *param, Node *result, unsigned index) {
    carried.push_back({param, result, next[index]});
    appendEdgeTypes(carried.back().model(), types);
    appendEdgeValues(carried.back().model(), param ? node.operand(index) : nullptr, initial);
  };
  // By the parts of each carried tuple's next value: which it is, and the part's first dword.
  llvm::SmallDenseMap<const Node *, std::pair<unsigned, unsigned>> parts;
  SmallVector<std::pair<Node *, unsigned>> leaving;
  for (auto [index, param] : llvm::enumerate(body.params)) {
    Node *result = resultOf[index];
    // Lanes leave on different trips, so each takes its own copy of a scalar (known-faults C4).
    bool needsOwnCopy = result && !result->uniform && param->uniform && param->type != gen::kI1;
    if (result && (needsOwnCopy || !node.operand(index)))
      leaving.emplace_back(std::exchange(result, nullptr), index);
    if (!node.operand(index))
      continue;
    unsigned bit = 0;
    for (Node *piece :
         next[index]->is(Op::Concat) ? next[index]->operands() : MutableArrayRef<Node *>()) {
      if (bit % 32 == 0 && piece->type.bits() % 32 == 0)
        parts.try_emplace(piece, carried.size(), bit / 32);
      bit += piece->type.bits();
    }
    carry(param, result, index);
  }
  // What leaves as a part of a carried tuple needs no register of its own.
  llvm::erase_if(leaving, [&](std::pair<Node *, unsigned> entry) {
    auto [result, index] = entry;
    auto found = parts.find(next[index]);
    bool isPart =
        found != parts.end() &&
        isCarriedAsScalar(*result) == isCarriedAsScalar(carried[found->second.first].model());
    if (!isPart)
      carry(nullptr, result, index);
    return !isPart;
  });

  InstOp op = b.create(loop, types, initial, 1);
  for (Type type : types)
    op.body().addArgument(type, op->getLoc());

  enter(op, 0);
  ValueRange values = op.body().getArguments();
  for (const Carried &value : carried)
    if (Values pieces = takeEdgeValues(value.model(), values); value.param)
      slot(value.param).whole = tuple(pieces);
  selectBody(body);
  Values yielded(1);
  for (const Carried &value : carried)
    appendEdgeValues(value.model(), value.next, yielded);
  auto [condition, inverted] = branchCondition(body.terminator()->operand(0), node.uniform);
  yielded[0] = condition;
  op.modifiers().imm = inverted ? control::Inverted : 0;
  b.create(yield, {}, yielded);
  leave();
  values = op->getResults();
  SmallVector<Values> last;
  for (const Carried &value : carried) {
    last.push_back(takeEdgeValues(value.model(), values));
    if (value.result)
      slot(value.result).whole = tuple(last.back());
  }
  for (auto [result, index] : leaving) {
    auto [number, first] = parts.lookup(next[index]);
    slot(result).whole = part(tuple(last[number]), first, result->type.dwords());
  }
}

} // namespace waveasm
