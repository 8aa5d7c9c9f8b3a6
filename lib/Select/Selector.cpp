// The walk over the graph, and the machine values of its nodes.

#include "Selector.h"

using namespace mlir;

namespace waveasm {

LogicalResult selectInstructions(gen::Graph &graph, Kernel &kernel, const SelectOptions &options) {
  kernel.info = graph.kernel;
  return Selector(graph, kernel, options).run();
}

Selector::Selector(gen::Graph &graph, Kernel &kernel, const SelectOptions &options)
    : graph(graph), kernel(kernel), target(kernel.target()), options(options), b(kernel),
      slots(graph.nodes.size()) {}

LogicalResult Selector::run() {
  survey(*graph.entry());
  scopes.push_back({&kernel.body(), {}});
  off = b.create(Opcode::off, b.type(Bank::Off), {}).result();
  setUpLaunch();
  selectBody(*graph.entry());
  b.location = kernel.op->getLoc();
  b.create(Opcode::s_endpgm, {}, {});
  return failure(hasFailed);
}

void Selector::fail(const Twine &message) {
  if (!std::exchange(hasFailed, true))
    emitError(b.location, message);
}

// Before the walk.

void Selector::markScalarOperands(Node &node) {
  auto want = [&](Node *operand) {
    if (operand && operand->uniform)
      slot(operand).wantsScalar = true;
  };
  auto wantCarried = [&](const gen::Body &loopBody, ArrayRef<Node *> values) {
    for (auto [param, value] : llvm::zip(loopBody.params, values))
      if (param->uniform && param->type.kind == gen::Type::Int)
        want(value);
  };
  switch (node.op) {
  case Op::If:
  case Op::FirstLane:
  case Op::InverseBallot:
    return want(node.operand(0));
  case Op::Loop:
    want(node.bodies[0]->terminator()->operand(0));
    wantCarried(*node.bodies[0], node.bodies[0]->terminator()->operands().drop_front());
    return wantCarried(*node.bodies[0], node.operands());
  case Op::Access:
    want(node.operand(gen::kScalarBase));
    want(node.operand(gen::kScalarOffset));
    if (ArrayRef sources = info(node.opcode).sources(); sources.back().accepts == accepts::M0)
      want(node.operands().back());
    return;
  case Op::Inst:
    for (auto [operand, spec] : llvm::zip(node.operands(), info(node.opcode).sources()))
      if (!(spec.accepts & (accepts::Vgpr | accepts::Agpr | accepts::Mask)))
        want(operand);
    return;
  case Op::MulHiU:
  case Op::MulHiS:
    // A uniform division leaves the vector unit after its reciprocal.
    want(&node);
    [[fallthrough]];
  default:
    if (slot(&node).wantsScalar && node.op < Op::FAdd && !node.is(Op::Result))
      llvm::for_each(node.operands(), want);
  }
}

/// Counts uses, and finds what is wanted in SGPRs. It runs backward, so users come first.
void Selector::survey(gen::Body &body) {
  for (Node *node : llvm::reverse(body.nodes)) {
    graph.prefetch(node->id - gen::Graph::kPrefetchDistance);
    markScalarOperands(*node);
    for (gen::Body *inner : node->bodies)
      survey(*inner);
    if (node->op >= Op::Argument && node->op <= Op::ScalarRegister)
      launchNodes.push_back(node);
    hasByteProducts |= isByteProduct(*node);
    if (node->is(Op::Result))
      slot(node).nextResult = std::exchange(slot(node->operand(0)).nextResult, node);
    for (Node *operand : node->operands()) {
      if (!operand)
        continue;
      ++slot(operand).uses;
      slot(operand).lastUser = node;
      slot(operand).isMoreThanAdded |=
          node->uniform || (!node->is(Op::Add) && !node->is(Op::Offset));
      slot(operand).needsConverting |=
          node->type != gen::kF32 || node->op < Op::FAdd || node->op > Op::Fma;
    }
  }
}

// The walk.

static const Node *holderOf(const Node *part) {
  return part->is(Op::Slice) ? part->operand(0) : part;
}

/// Nodes that are views, modifiers or flags, which each user takes in its own way.
bool Selector::staysLazy(Node &node) {
  switch (node.op) {
  case Op::Constant:
  case Op::Undef:
  case Op::Argument:
  case Op::LdsAddress:
  case Op::Slice:
  case Op::Descriptor:
  case Op::AnyExt:
  case Op::ZExt:
  case Op::SExt:
  case Op::FNeg:
  case Op::FAbs:
  case Op::Result:
    return true;
  case Op::Concat:
    // A pair from one register is read through `op_sel`.
    return node.type.bits() > 32 || (node.type.lanes == 2 && node.numOperands == 2 &&
                                     holderOf(node.operand(0)) == holderOf(node.operand(1)));
  case Op::Cmp:
  case Op::FCmp:
    return node.uniform;
  case Op::Inst:
    return isWidenedHalf(node) && !slot(&node).needsConverting;
  case Op::Shl:
    return joinsEachAdd(node);
  case Op::Xor:
    return node.type == gen::kI1 && node.operand(1)->isConstant();
  default:
    return false;
  }
}

bool Selector::mayBeAbsorbed(Node &node) {
  if (node.is(Op::Inst))
    return isAbsorbableDpp(node);
  const Slot &own = slot(&node);
  // A scalar is left to the scalar unit, unless its user is there too.
  if (own.uses != 1 || own.lastUser->body != node.body || node.uniform != own.lastUser->uniform ||
      node.type == gen::kI1)
    return false;
  Op user = own.lastUser->op;
  bool isAdd = user == Op::Add || user == Op::Offset;
  switch (node.op) {
  case Op::Shl:
    return isAdd || user == Op::Or || user == Op::AShr;
  case Op::Add:
  case Op::Offset:
    return node.type == gen::kI32 && (isAdd || user == Op::Shl);
  case Op::Mul:
    return isAdd;
  case Op::Select:
    return isAdd && node.type == gen::kI32 && !node.uniform && node.operand(1)->isConstant(1) &&
           node.operand(2)->isConstant(0);
  case Op::Sub:
    return user == Op::SMax && node.uniform && node.operand(0)->isConstant(0);
  case Op::LShr:
    return user == Op::And;
  case Op::And:
    return user == Op::Or;
  case Op::Xor:
    return isAdd || user == Op::Xor;
  case Op::FMul:
    return user == Op::FAdd || user == Op::FNeg;
  case Op::Or:
  case Op::SMin:
  case Op::SMax:
  case Op::UMin:
  case Op::UMax:
  case Op::FMinNum:
  case Op::FMaxNum:
    return user == node.op;
  default:
    return false;
  }
}

void Selector::selectBody(gen::Body &body) {
  for (Node *node : body.nodes) {
    graph.prefetch(node->id + gen::Graph::kPrefetchDistance);
    if (node->is(Op::Yield) || staysLazy(*node))
      continue;
    // Only one level waits, or a whole chain of sums would sink to its end.
    auto isWaiting = [&](Node *operand) {
      return operand && (slot(operand).isWaiting || waitingDpp(operand));
    };
    bool fusesBelow = llvm::any_of(node->operands(), isWaiting);
    if (!fusesBelow && mayBeAbsorbed(*node))
      slot(node).isWaiting = true;
    else
      selected(node);
  }
}

Selector::Selected Selector::select(Node &node) {
  if (node.op < Op::Param)
    return selectLeaf(node);
  if (node.op >= Op::Add && node.op <= Op::UMax)
    return node.type == gen::kI1 ? selectBoolean(node) : selectInteger(node);
  if (node.op >= Op::FAdd && node.op <= Op::FAbs)
    return selectFloat(node);
  switch (node.op) {
  case Op::Slice:
    return selectSlice(node);
  case Op::Concat:
    return selectConcat(node);
  case Op::SExt: {
    Value low = value(node.operand(0));
    return {low, isVector(low) ? emit(Opcode::v_ashrrev_i32, {imm(31), low})
                               : emit(Opcode::s_ashr_i32, {low, imm(31)})};
  }
  case Op::ZExt:
    return {value(node.operand(0)), imm(0)};
  case Op::Select:
    return selectSelect(node);
  case Op::Cmp:
  case Op::FCmp:
    return selectCompare(node);
  case Op::FirstLane:
    return firstLane(value(node.operand(0)));
  case Op::Ballot: {
    Value lanes = value(node.operand(0));
    return emit(target.waveSize == 32 ? Opcode::s_and_b32 : Opcode::s_and_b64, {lanes, b.exec()});
  }
  case Op::InverseBallot: {
    Value bits = firstLane(value(node.operand(0)));
    return b
        .maskOp(Opcode::s_mov_b32, Opcode::s_mov_b64, copyTo(Bank::Sgpr, bits, target.maskWidth()))
        .result();
  }
  case Op::Inst:
    return selectInst(node);
  case Op::Access:
    return selectAccess(node);
  case Op::If:
    selectIf(node);
    return off;
  case Op::Loop:
    selectLoop(node);
    return off;
  case Op::Result:
    selected(node.operand(0));
    return slot(&node);
  default:
    fail("this value cannot be selected");
    return b.undef(typeFor(node.type, false));
  }
}

void Selector::moveTo(unsigned newDepth) {
  depth = newDepth;
  if (depth + 1 == scopes.size())
    return b.setToEnd(*scopes[depth].block);
  Location location = b.location;
  b.setBefore(scopes[depth + 1].region);
  b.location = location;
}

Selector::Outside::Outside(Selector &selector, unsigned depth)
    : selector(selector), savedDepth(selector.depth), savedLocation(selector.b.location) {
  if (depth < savedDepth)
    selector.moveTo(depth);
}

Selector::Outside::~Outside() {
  if (selector.depth != savedDepth)
    selector.moveTo(savedDepth);
  selector.b.location = savedLocation;
}

Selector::Slot &Selector::selected(Node *node) {
  Slot &own = slot(node);
  if (own.whole || own.low)
    return own;
  Outside outside(*this, node->body->depth);
  if (node->location)
    b.location = options.locate(node->location);
  own.isWaiting = false;
  static_cast<Selected &>(own) = select(*node);
  return own;
}

// Values.

Value Selector::newImm(int64_t value) {
  Value made = b.constant(value);
  made.getDefiningOp()->moveBefore(off.getDefiningOp());
  return made;
}

Value Selector::imm(int64_t value) {
  Value &known = constants[{value, 0}];
  return known ? known : known = newImm(value);
}

Value Selector::value(Node *node) {
  if (node->isConstant()) {
    // The graph has shared its constants already. The selector's own are nearly all small.
    Value &known = slot(node).whole;
    int64_t bits = node->signedValue();
    return known ? known : known = llvm::isInt<8>(bits) ? imm(bits) : newImm(bits);
  }
  bool isView = node->is(Op::Descriptor) || node->is(Op::AnyExt) || node->is(Op::Argument) ||
                node->is(Op::Undef) || (node->is(Op::Slice) && node->imm % 32 == 0);
  if (node->type == gen::kI1)
    return node->is(Op::Undef) ? imm(0) : selected(node).whole;
  if (isView)
    return dwords(node, 0, node->type.dwords());
  Slot &own = selected(node);
  if (!own.whole) {
    Outside outside(*this, node->body->depth);
    own.whole = tuple({own.low, own.high});
  }
  return own.whole;
}

Value Selector::dwords(Node *node, unsigned first, unsigned count) {
  switch (node->op) {
  case Op::Constant:
    return count == 2 || node->type.bits() <= 32 ? value(node)
                                                 : imm(int32_t(node->imm >> 32 * first));
  case Op::Undef:
    return b.undef(b.type(Bank::Sgpr, count));
  case Op::Descriptor:
  case Op::AnyExt:
    return dwords(node->operand(0), first, count);
  case Op::Argument: {
    Values words;
    for (unsigned i = 0; i < count; ++i) {
      auto [group, index] = argumentWords[node->imm / 4 + first + i];
      if (!i && index + count <= widthOf(group))
        return part(group, index, count);
      words.push_back(part(group, index, 1));
    }
    return tuple(words);
  }
  case Op::Slice:
    if (node->imm % 32 == 0)
      return dwords(node->operand(0), node->imm / 32 + first, count);
    break;
  case Op::Concat: {
    unsigned start = 0;
    for (Node *piece : node->type.dwords() > 1 ? node->operands() : MutableArrayRef<Node *>()) {
      if (first >= start && first + count <= start + piece->type.dwords())
        return dwords(piece, first - start, count);
      start += piece->type.dwords();
    }
    break;
  }
  case Op::SExt:
  case Op::ZExt:
    if (!first && count == 1)
      return value(node->operand(0));
    break;
  default:
    break;
  }
  if (first == 1 && node->type == gen::kI64 && node->facts.fitsUnsigned(32))
    return imm(0);
  if (count == node->type.dwords())
    return value(node);
  Slot &own = selected(node);
  return own.low ? (first ? own.high : own.low) : part(own.whole, first, count);
}

Value Selector::part(Value whole, unsigned first, unsigned count) {
  if (std::optional<int64_t> bits = immOf(whole))
    return count > 1 ? whole : imm(int32_t(*bits >> 32 * (first & 1)));
  if (count == widthOf(whole))
    return whole;
  InstOp source = definingInst(whole);
  if (source && source.is(Opcode::pack)) {
    unsigned start = 0;
    for (Value piece : source->getOperands()) {
      if (first >= start && first + count <= start + widthOf(piece))
        return part(piece, first - start, count);
      start += widthOf(piece);
    }
    // So that nothing needs the whole of it in registers at once.
    if (isTooWide(widthOf(whole), !isVector(whole))) {
      Values words;
      for (unsigned i = 0; i < count; ++i)
        words.push_back(part(whole, first + i, 1));
      return tuple(words);
    }
  }
  RegType type = b.type(isVector(whole) ? Bank::Vgpr : Bank::Sgpr, count);
  if (source && source.is(Opcode::undef))
    return b.undef(type);
  if (source && source.is(Opcode::extract))
    return b.extract(type, source.operand(0), source.modifiers().offset + first);
  return b.extract(type, whole, first);
}

/// A constant among the parts is one dword.
Value Selector::tuple(ArrayRef<Value> parts) {
  if (parts.size() == 1)
    return parts[0];
  if (parts.size() == 2 && immOf(parts[0]) && immOf(parts[1]))
    return imm(uint32_t(*immOf(parts[0])) | uint64_t(*immOf(parts[1])) << 32);
  unsigned width = 0;
  for (Value piece : parts)
    width += widthOf(piece);
  if (width > RegType::kMaxWidth) {
    fail("a value of " + Twine(width) + " dwords is too wide to be held in one piece");
    return parts[0];
  }
  return b.pack(b.type(llvm::any_of(parts, isVector) ? Bank::Vgpr : Bank::Sgpr, width), parts);
}

bool Selector::runsOnScalarUnit(Node &node, ArrayRef<Value> operands) {
  return node.uniform && (slot(&node).wantsScalar || llvm::none_of(operands, isVector));
}

} // namespace waveasm
