// The builder's table of shared nodes, its leaves and its machine instructions.

#include "waveasm/Generic/Builder.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/STLExtras.h"

namespace waveasm::gen {

Builder::Builder(Graph &graph) : theGraph(graph), current(graph.entry()), table(1024) {}

Node *Builder::fail(const llvm::Twine &message, Type type) {
  if (!firstFailure)
    firstFailure = Failure{location ? location : theGraph.location, message.str()};
  return undef(type);
}

// Sharing.

static uint32_t hashOf(const Node &node) {
  constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;
  uint64_t hash = unsigned(node.op) | unsigned(node.opcode) << 8 | uint64_t(node.type.bits()) << 24;
  hash = (hash * kMultiplier ^ node.imm) * kMultiplier;
  for (const Node *operand : node.operands())
    hash = (hash ^ (operand ? operand->id : 0)) * kMultiplier;
  return hash >> 32;
}

static bool isSameValue(const Node &a, const Node &b) {
  return a.op == b.op && a.imm == b.imm && a.type == b.type && a.opcode == b.opcode &&
         a.flags == b.flags && llvm::equal(a.operands(), b.operands()) &&
         (!a.modifiers || *a.modifiers == *b.modifiers) &&
         // Which lane is first depends on EXEC, so on the body.
         (!a.is(Op::FirstLane) || a.body == b.body);
}

/// The slot that holds a node equal to `node`, or the empty one where it would go.
Builder::Slot &Builder::slotFor(const Node &node) {
  uint32_t hash = hashOf(node), newest = 0;
  if (!node.numOperands)
    return slotInTable(node, hash);
  for (const Node *operand : node.operands())
    newest = std::max(newest, operand ? operand->id : 0);
  if (newest >= firstUsers.size())
    firstUsers.resize(theGraph.nodes.size() + 256);
  for (Slot &slot : firstUsers[newest]) {
    if (!slot.idPlusOne)
      slot.hash = hash;
    if (!slot.idPlusOne || (slot.hash == hash && isSameValue(*nodeIn(slot), node)))
      return slot;
  }
  return slotInTable(node, hash);
}

Builder::Slot &Builder::slotInTable(const Node &node, uint32_t hash) {
  if (tableEntries * 2 >= table.size()) {
    std::vector<Slot> old = std::exchange(table, std::vector<Slot>(table.size() * 4));
    for (Slot slot : old) {
      size_t index = slot.hash & (table.size() - 1);
      while (slot.idPlusOne && table[index].idPlusOne)
        index = (index + 1) & (table.size() - 1);
      if (slot.idPlusOne)
        table[index] = slot;
    }
  }
  size_t mask = table.size() - 1, index = hash & mask;
  while (table[index].idPlusOne &&
         (table[index].hash != hash || !isSameValue(*nodeIn(table[index]), node)))
    index = (index + 1) & mask;
  table[index].hash = hash;
  tableEntries += !table[index].idPlusOne;
  return table[index];
}

Node *Builder::append(Node &candidate) {
  Node *node = theGraph.create(candidate.op, candidate.type, candidate.operands(), candidate.body);
  node->opcode = candidate.opcode;
  node->flags = candidate.flags;
  node->imm = candidate.imm;
  node->modifiers = candidate.modifiers ? theGraph.copy(*candidate.modifiers) : nullptr;
  node->location = location;
  node->facts = deriveFacts(*node);
  if (node->isAnchored())
    current->nodes.push_back(node);
  return node;
}

Node *Builder::intern(Node &candidate) {
  bool isLeaf = candidate.op < Op::Param;
  candidate.body = isLeaf ? theGraph.entry() : current;
  if (candidate.isAnchored())
    return append(candidate);
  Slot &slot = slotFor(candidate);
  if (slot.idPlusOne && (sharesEverywhere || nodeIn(slot)->body->isOpen))
    return nodeIn(slot);

  Node *node = append(candidate);
  slot.idPlusOne = node->id + 1;
  return node;
}

void Builder::shareEverywhere() {
  sharesEverywhere = true;
  firstUsers.assign(theGraph.nodes.size(), {});
  table.assign(1024, {});
  tableEntries = 0;
}

Node *Builder::share(Node *node) {
  Slot &slot = slotFor(*node);
  if (!slot.idPlusOne)
    slot.idPlusOne = node->id + 1;
  return nodeIn(slot);
}

static Node describe(Op op, Type type, llvm::ArrayRef<Node *> operands, uint64_t imm, Flags flags) {
  Node node{op};
  node.type = type;
  node.imm = imm;
  node.flags = flags;
  node.numOperands = operands.size();
  node.operandList = const_cast<Node **>(operands.data());
  return node;
}

Node *Builder::pure(Op op, Type type, llvm::ArrayRef<Node *> operands, uint64_t imm, Flags flags) {
  Node candidate = describe(op, type, operands, imm, flags);
  return intern(candidate);
}

// Leaves.

Node *Builder::constant(Type type, uint64_t elementBits) {
  if (type.isVector())
    return splat(constant(type.element(), elementBits), type.lanes);
  return pure(Op::Constant, type, {}, elementBits & llvm::maskTrailingOnes<uint64_t>(type.bits()));
}

Node *Builder::real(Type type, double value) {
  llvm::APFloat number(value);
  bool losesInfo = false;
  number.convert(semanticsOf(type), llvm::APFloat::rmNearestTiesToEven, &losesInfo);
  return constant(type, number.bitcastToAPInt().getZExtValue());
}

Node *Builder::undef(Type type) {
  if (type.isVector() && type.elementBits == 1)
    return splat(undef(kI1), type.lanes);
  return pure(Op::Undef, type, {});
}

Node *Builder::argument(Type type, unsigned byteOffset, Flags flags) {
  unsigned skipped = byteOffset % 4;
  if (!skipped && (type.bits() == 32 || type.bits() == 64))
    return pure(Op::Argument, type, {}, byteOffset, flags);
  Nodes words;
  for (unsigned bit = 0; bit < skipped * 8 + type.bits(); bit += 32)
    words.push_back(argument(kI32, byteOffset - skipped + bit / 8));
  return slice(vector(words), skipped * 8, type);
}

Node *Builder::input(LaunchInput input) { return pure(Op::Input, kI64, {}, unsigned(input)); }

Node *Builder::workitemId(unsigned dimension, uint64_t bound) {
  const KernelInfo &info = kernel();
  bound = std::min<uint64_t>(bound, info.workgroupSize ? (*info.workgroupSize)[dimension]
                                                       : info.maxWorkgroupSize);
  if (bound <= 1)
    return i32(0);
  Node *id = pure(Op::WorkitemId, kI32, {}, dimension);
  assume(id, 0, bound - 1);
  return id;
}

Node *Builder::workgroupId(unsigned dimension, uint64_t bound) {
  if (bound <= 1)
    return i32(0);
  Node *id = pure(Op::Input, kI32, {}, unsigned(LaunchInput::WorkgroupIdX) + dimension);
  if (bound <= uint64_t(1) << 31)
    assume(id, 0, bound - 1);
  return id;
}

Node *Builder::laneId() {
  Node *id = pure(Op::LaneId, kI32, {});
  assume(id, 0, target().waveSize - 1);
  return id;
}

Node *Builder::trapTemporary(unsigned index) { return pure(Op::ScalarRegister, kI32, {}, index); }

Node *Builder::allocateLds(uint64_t bytes, unsigned alignment) {
  uint64_t start = llvm::alignTo(kernel().ldsBytes, std::max(alignment, 1u));
  uint64_t limit = target().maxLdsBytes();
  if (bytes > limit || start + bytes > limit)
    return fail("'" + kernel().name + "' needs " + llvm::Twine(llvm::SaturatingAdd(start, bytes)) +
                " bytes of LDS, but " + target().chipName() + " has " + llvm::Twine(limit));
  kernel().ldsBytes = start + bytes;
  return pure(Op::LdsAddress, kI32, {}, start | uint64_t(ldsAllocations++) << 32);
}

Node *Builder::allocateScratch(uint64_t bytes, unsigned alignment) {
  uint64_t start = llvm::alignTo(kernel().scratchBytes, std::max(alignment, 4u));
  if (bytes > kMaxScratchBytes || start + bytes > kMaxScratchBytes)
    return fail("'" + kernel().name + "' needs more than the " + llvm::Twine(kMaxScratchBytes) +
                " bytes of private memory that a lane can have");
  kernel().scratchBytes = start + bytes;
  return i32(start);
}

Node *Builder::dataAddress(uint64_t byteOffset) {
  return offset(pure(Op::DataAddress, kI64, {}), i64(byteOffset));
}

// Lanes.

Node *Builder::firstLane(Node *value) {
  if (value->isConstant() || value->is(Op::FirstLane))
    return value;
  if (value->is(Op::ZExt) || value->is(Op::SExt))
    return extend(value->op, firstLane(value->operand(0)), value->type);
  if (value->type.elementBits == 1)
    return trunc(firstLane(zext(value, kI32)), kI1);
  return mapDwords({value}, [&](llvm::ArrayRef<Node *> word) {
    return word[0]->isConstant() ? word[0] : pure(Op::FirstLane, kI32, word);
  });
}

Node *Builder::ballot(Node *condition) {
  Type type = Type::integer(target().waveSize);
  return condition->isConstant(0) ? constant(type, 0) : pure(Op::Ballot, type, {condition});
}

Node *Builder::inverseBallot(Node *bits) {
  return pure(Op::InverseBallot, kI1, {resize(bits, Type::integer(target().waveSize), false)});
}

// Machine instructions.

Node *Builder::inst(Opcode opcode, Type type, llvm::ArrayRef<Node *> sources) {
  return inst(opcode, type, sources, info(opcode).defaultModifiers());
}

Node *Builder::inst(Opcode opcode, Type type, llvm::ArrayRef<Node *> sources,
                    const Modifiers &modifiers, Flags flags) {
  const InstInfo &row = info(opcode);
  if (!row.existsOn(target()))
    return fail(target().chipName() + " has no " + row.name, type);
  if (sources.size() != row.numSources)
    return fail(row.name + " takes " + llvm::Twine(unsigned(row.numSources)) + " sources, not " +
                    llvm::Twine(sources.size()),
                type);
  Node candidate = describe(Op::Inst, type, sources, 0, flags);
  candidate.opcode = opcode;
  candidate.modifiers = const_cast<Modifiers *>(&modifiers);
  return intern(candidate);
}

void Builder::effect(Opcode opcode, int32_t imm) {
  Modifiers modifiers = info(opcode).defaultModifiers();
  modifiers.imm = imm;
  inst(opcode, kVoid, {}, modifiers, HasEffects);
}

Node *Builder::result(Node *producer, unsigned index, Type type) {
  if (producer->is(Op::Undef))
    return undef(type);
  return pure(Op::Result, type, {producer}, index);
}

Node *Builder::access(Opcode opcode, Type type, llvm::ArrayRef<Node *> operands, unsigned alignment,
                      const Modifiers &modifiers) {
  if (!info(opcode).existsOn(target()))
    return fail(target().chipName() + " has no " + info(opcode).name, type);
  Node candidate = describe(Op::Access, type, operands, alignment, 0);
  candidate.opcode = opcode;
  candidate.modifiers = const_cast<Modifiers *>(&modifiers);
  return intern(candidate);
}

Node *Builder::rebuild(const Node &original, llvm::ArrayRef<Node *> operands) {
  Op op = original.op;
  location = original.location;
  if (op >= Op::Add && op <= Op::UMax)
    return binary(op, operands[0], operands[1], original.flags);
  if (op >= Op::FAdd && op <= Op::FAbs)
    return floatOp(op, operands, original.flags);
  switch (op) {
  case Op::Slice:
    return slice(operands[0], original.imm, original.type);
  case Op::Concat:
    return concat(original.type, operands);
  case Op::ZExt:
  case Op::SExt:
  case Op::AnyExt:
    return extend(op, operands[0], original.type);
  case Op::Select:
    return select(operands[0], operands[1], operands[2]);
  case Op::Cmp:
    return compare(Predicate(original.imm), operands[0], operands[1]);
  case Op::FirstLane:
    return firstLane(operands[0]);
  default:
    break;
  }
  Node candidate = describe(op, original.type, operands, original.imm, original.flags);
  candidate.opcode = original.opcode;
  candidate.modifiers = original.modifiers;
  Node *node = intern(candidate);
  if (op < Op::Param || op == Op::Inst || op == Op::Access)
    node->facts = original.facts;
  return node;
}

} // namespace waveasm::gen
