// Memory accesses, whose addresses `simplify` has already spread over the fields.

#include "Selector.h"

using namespace mlir;

namespace waveasm {

using enum Opcode;

/// Which operand of an Access feeds a source of its row; `kFirstData` for any but the address.
static unsigned roleOf(const InstInfo &row, unsigned index) {
  const OperandSpec &spec = row.sources()[index];
  bool isVector = spec.accepts & accepts::Vgpr, isOptional = spec.accepts & accepts::Off;
  switch (row.format) {
  case Format::Smem:
    return index ? gen::kScalarOffset : gen::kScalarBase;
  case Format::Global:
    return isOptional ? gen::kScalarBase : spec.width ? gen::kFirstData : gen::kVectorAddress;
  case Format::Scratch:
    return !isOptional ? gen::kFirstData : isVector ? gen::kVectorAddress : gen::kScalarBase;
  case Format::Buffer:
    return isOptional                       ? gen::kVectorAddress
           : spec.accepts == accepts::Sgpr  ? gen::kScalarBase
           : spec.accepts & accepts::Inline ? gen::kScalarOffset
                                            : gen::kFirstData;
  default:
    return index || !isVector ? gen::kFirstData : gen::kVectorAddress;
  }
}

/// The table puts an atomic that returns nothing just before the one that does.
static Opcode withoutReturn(const InstInfo &row) {
  if (!row.name.contains("_rtn"))
    return row.opcode;
  const InstInfo &before = info(Opcode(unsigned(row.opcode) - 1));
  bool isTwin =
      before.has(flag::Atomic) && !before.numResults && before.numSources == row.numSources;
  return isTwin ? before.opcode : row.opcode;
}

/// The second of two LDS loads that make up a dword goes straight into its high half. With ECC on
/// the registers, as the other targets have, that would not keep the low one.
Value Selector::loadIntoHighHalf(Node &node, Values &sources) {
  auto onlyUser = [&](Node *of) { return of && slot(of).uses == 1 ? slot(of).lastUser : nullptr; };
  Node *half = onlyUser(&node), *pair = onlyUser(half);
  if (node.opcode != ds_read_u16 || !target.is(chips::Rdna) || !pair || !half->is(Op::Slice) ||
      half->imm || half->type.bits() != 16 || !pair->is(Op::Concat) || pair->type.bits() != 32 ||
      pair->operands().back() != half || pair->numOperands != 2 || pair->body != node.body)
    return {};
  Node *low = pair->operand(0);
  if (!low->is(Op::Slice) || low->imm || onlyUser(onlyUser(low->operand(0))) != pair ||
      !slot(low->operand(0)).whole || low->operand(0)->type != gen::kI32)
    return {};
  sources.push_back(value(low->operand(0)));
  return slot(pair).whole = emit(ds_read_u16_d16_hi, sources, *node.modifiers).result();
}

Value Selector::selectAccess(Node &node) {
  const InstInfo *row = &info(node.opcode);
  if (!slot(&node).uses && row->has(flag::Atomic))
    row = &info(withoutReturn(*row));
  Values sources;
  SmallVector<unsigned> divergent;
  unsigned nextData = gen::kFirstData;
  for (auto [index, spec] : llvm::enumerate(row->sources())) {
    unsigned role = roleOf(*row, index), operand = role == gen::kFirstData ? nextData++ : role;
    Node *source = operand < node.numOperands ? node.operand(operand) : nullptr;
    if (!source) {
      if (!(spec.accepts & (accepts::Off | accepts::Inline)))
        fail(row->name + " lacks source " + Twine(index));
      sources.push_back(spec.accepts & accepts::Off ? off : imm(0));
      continue;
    }
    Value given = value(source);
    if (!source->uniform && spec.accepts == accepts::M0)
      given = firstLane(given);
    else if (!source->uniform && !(spec.accepts & accepts::Vgpr))
      divergent.push_back(index);
    sources.push_back(given);
  }
  if (!divergent.empty())
    return repeatForEachDescriptor(row->opcode, sources, divergent, *node.modifiers);
  if (Value pair = loadIntoHighHalf(node, sources))
    return pair;
  InstOp op = emit(row->opcode, sources, *node.modifiers);
  if (!row->numResults)
    return off;
  // A returning compare-and-swap on a buffer writes the low half of its data.
  return part(op.result(), 0, std::min(node.type.dwords(), widthOf(op.result())));
}

/// A scalar operand differs between lanes. Each trip serves the lanes that agree with the first.
Value Selector::repeatForEachDescriptor(Opcode opcode, Values &sources,
                                        ArrayRef<unsigned> divergent, const Modifiers &modifiers) {
  const InstInfo &row = info(opcode);
  SmallVector<Type, 1> types;
  Values carried;
  if (row.numResults) {
    types.push_back(b.type(Bank::Vgpr, operandWidth(row, 0, modifiers, target, false)));
    carried.push_back(b.undef(cast<RegType>(types[0])));
  }

  InstOp trips = b.create(loop, types, carried, 1);
  trips.modifiers().imm = control::Inverted;
  for (Type type : types)
    trips.body().addArgument(type, trips->getLoc());
  enter(trips, 0);
  Value agreeing;
  for (unsigned index : divergent) {
    Value perLane = std::exchange(sources[index], firstLane(sources[index]));
    for (unsigned i = 0; i < widthOf(perLane); ++i) {
      Value word = part(perLane, i, 1);
      if (!isVector(word))
        continue;
      Value same = emit(v_cmp_eq_u32, {part(sources[index], i, 1), word});
      agreeing = agreeing ? b.maskOp(s_and_b32, s_and_b64, {agreeing, same}).result() : same;
    }
  }
  Values operands{copyTo(Bank::Mask, agreeing ? agreeing : imm(-1), 1)};
  for (Type type : types)
    operands.push_back(b.undef(cast<RegType>(type)));
  InstOp served = b.create(if_, types, operands, 1);
  enter(served, 0);
  b.create(yield, {}, Values(emit(opcode, sources, modifiers)->getResults()));
  leave();
  operands.resize(1);
  llvm::append_range(operands, served->getResults());
  b.create(yield, {}, operands);
  leave();
  return types.empty() ? off : trips.result();
}

} // namespace waveasm
