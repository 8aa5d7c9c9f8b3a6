// Instructions and constant expressions that compute a value without touching memory.

#include "Importer.h"
#include "WideIntegers.h"

#include "llvm/IR/GetElementPtrTypeIterator.h"

namespace waveasm::llvmir {

using namespace gen;
using llvm::cast;
using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;

Predicate predicateOf(llvm::CmpInst::Predicate predicate) {
  using enum Predicate;
  static constexpr Predicate kPredicates[] = {Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle};
  return kPredicates[predicate - llvm::CmpInst::FIRST_ICMP_PREDICATE];
}

Flags Importer::floatFlags(const llvm::Value &value) const {
  Flags flags = kernelFloatFlags;
  if (auto *op = dyn_cast<llvm::FPMathOperator>(&value))
    flags |= (op->hasAllowContract() ? Contract : 0) | (op->hasNoNaNs() ? NoNaNs : 0) |
             (op->hasNoInfs() ? NoInfinities : 0) | (op->hasNoSignedZeros() ? NoSignedZeros : 0) |
             (op->hasAllowReciprocal() ? AllowReciprocal : 0) |
             (op->hasApproxFunc() ? ApproximateFunctions : 0) |
             (op->hasAllowReassoc() ? Reassociate : 0);
  return options.fpContract == FpContract::Off ? flags & ~Contract : flags;
}

static std::optional<Division> divisionOf(unsigned opcode) {
  switch (opcode) {
  case Instruction::UDiv:
    return Division::UDiv;
  case Instruction::URem:
    return Division::URem;
  case Instruction::SDiv:
    return Division::SDiv;
  case Instruction::SRem:
    return Division::SRem;
  default:
    return std::nullopt;
  }
}

static Op integerOpOf(unsigned opcode) {
  switch (opcode) {
  case Instruction::Add:
    return Op::Add;
  case Instruction::Sub:
    return Op::Sub;
  case Instruction::Mul:
    return Op::Mul;
  case Instruction::And:
    return Op::And;
  case Instruction::Or:
    return Op::Or;
  case Instruction::Xor:
    return Op::Xor;
  case Instruction::Shl:
    return Op::Shl;
  case Instruction::LShr:
    return Op::LShr;
  default:
    return Op::AShr;
  }
}

Nodes Importer::wideBinary(unsigned opcode, ArrayRef<Node *> lhs, ArrayRef<Node *> rhs) {
  std::optional<Division> division = divisionOf(opcode);
  return division ? wide::divide(b, *division, lhs, rhs)
                  : wide::binary(b, integerOpOf(opcode), lhs, rhs);
}

Imported Importer::importBinary(const llvm::Operator &op) {
  unsigned opcode = op.getOpcode();
  if (isWideInteger(op.getType())) {
    Nodes lhs = parts(op.getOperand(0)), rhs = parts(op.getOperand(1));
    return fromParts(wideBinary(opcode, lhs, rhs));
  }
  Node *lhs = node(op.getOperand(0)), *rhs = node(op.getOperand(1));
  if (b.failure())
    return {lhs};
  switch (opcode) {
  case Instruction::FAdd:
    return {b.fadd(lhs, rhs, floatFlags(op))};
  case Instruction::FSub:
    return {b.fsub(lhs, rhs, floatFlags(op))};
  case Instruction::FMul:
    return {b.fmul(lhs, rhs, floatFlags(op))};
  case Instruction::FDiv:
  case Instruction::FRem:
    return {floatFunction(
        b, opcode == Instruction::FDiv ? FloatFunction::Divide : FloatFunction::Remainder,
        {lhs, rhs}, floatFlags(op), cast<llvm::FPMathOperator>(op).getFPAccuracy())};
  default:
    break;
  }
  if (std::optional<Division> division = divisionOf(opcode))
    return {divide(b, *division, lhs, rhs)};
  auto *disjoint = dyn_cast<llvm::PossiblyDisjointInst>(&op);
  if (disjoint && disjoint->isDisjoint() && (lhs->type == kI32 || lhs->type == kI64))
    return {b.add(lhs, rhs, NoSignedWrap | NoUnsignedWrap)};
  Flags flags = 0;
  if (auto *wrapping = dyn_cast<llvm::OverflowingBinaryOperator>(&op))
    flags = (wrapping->hasNoSignedWrap() ? NoSignedWrap : 0) |
            (wrapping->hasNoUnsignedWrap() ? NoUnsignedWrap : 0);
  return {b.binary(integerOpOf(opcode), lhs, rhs, flags)};
}

Imported Importer::importCast(const llvm::Operator &op) {
  const llvm::Value *source = op.getOperand(0);
  llvm::Type *from = source->getType(), *to = op.getType();
  unsigned opcode = op.getOpcode();
  bool isSigned =
      opcode == Instruction::SExt || opcode == Instruction::SIToFP || opcode == Instruction::FPToSI;
  partTypes(to);
  if (b.failure())
    return undefined(to);

  switch (opcode) {
  case Instruction::BitCast:
    return from == to ? lookUp(source) : fromBits(bitsOf(source), to);
  case Instruction::AddrSpaceCast: {
    unsigned number = to->getPointerAddressSpace();
    if (from->getPointerAddressSpace() == spaces::BUFFER_RESOURCE &&
        number == spaces::BUFFER_FAT_POINTER)
      return fromParts({b.i32(0), node(source)});
    Pointer address = pointer(source);
    std::optional<Space> space = spaceNumbered(number);
    if (!space || space == Space::Buffer || address.space == Space::Buffer)
      return unsupported("this cast between address spaces", to);
    if (space != Space::Flat || to->isVectorTy())
      address = {*space, castAddress(address.address, address.space, *space)};
    return fromPointer(address, to,
                       from->getPointerAddressSpace() == spaces::CONSTANT_ADDRESS ||
                           lookUp(source).isConstantMemory);
  }
  case Instruction::FPTrunc:
  case Instruction::FPExt: {
    Node *value = node(source);
    return b.failure()
               ? undefined(to)
               : Imported{convertFloat(b, value, formatOf(value->type), formatOf(typeOf(to)))};
  }
  case Instruction::UIToFP:
  case Instruction::SIToFP:
    if (isWideInteger(from))
      return {wide::toFloat(b, parts(source), typeOf(to), isSigned)};
    return {integerToFloat(b, node(source), formatOf(typeOf(to)), isSigned)};
  case Instruction::FPToUI:
  case Instruction::FPToSI: {
    Node *value = node(source);
    if (b.failure())
      return undefined(to);
    if (isWideInteger(to))
      return fromParts(wide::fromFloat(b, value, to->getIntegerBitWidth()));
    return {floatToInteger(b, value, typeOf(to).element(), isSigned)};
  }
  default:
    break;
  }

  auto bitsIn = [&](llvm::Type *type) -> unsigned {
    return layout.getTypeSizeInBits(type->getScalarType());
  };
  if (bitsIn(from) > 64 || bitsIn(to) > 64) {
    Nodes limbs = parts(source);
    if (from->isPointerTy()) {
      llvm::Type *integer = llvm::Type::getIntNTy(from->getContext(), bitsIn(from));
      limbs = partsOf(fromBits(bitsOf(source), integer), integer);
    }
    if (b.failure())
      return undefined(to);
    limbs = wide::resize(b, limbs, bitsIn(to), isSigned);
    return to->isPointerTy() ? fromBits(b.concat(Type::ofBits(bitsIn(to)), limbs), to)
                             : fromParts(limbs);
  }
  Node *value = node(source);
  // Addresses are opened up through a sign extension, which is the same thing here.
  if (auto *extension = dyn_cast<llvm::PossiblyNonNegInst>(&op);
      extension && extension->hasNonNeg())
    isSigned = value->is(Op::Add) && value->flags & NoSignedWrap;
  return {b.resize(value, typeOf(to).element(), isSigned)};
}

Imported Importer::importComparison(const llvm::CmpInst &compare) {
  const llvm::Value *left = compare.getOperand(0), *right = compare.getOperand(1);
  if (compare.isFPPredicate()) {
    Node *lhs = node(left), *rhs = node(right);
    return b.failure() ? undefined(compare.getType())
                       : Imported{b.compare(FloatPredicate(compare.getPredicate()), lhs, rhs)};
  }
  Predicate predicate = predicateOf(compare.getPredicate());
  llvm::Type *type = left->getType();
  if (type->isPointerTy() && spaceNumbered(type->getPointerAddressSpace())) {
    Pointer lhs = pointer(left), rhs = pointer(right);
    if (lhs.space == rhs.space && (lhs.descriptor == rhs.descriptor || !compare.isEquality()))
      return {b.compare(predicate, lhs.address, rhs.address)};
  }
  if (unsigned bits = layout.getTypeSizeInBits(type->getScalarType()); bits > 64) {
    llvm::Type *integer = llvm::Type::getIntNTy(type->getContext(), bits);
    auto limbs = [&](const llvm::Value *value) {
      return type == integer ? parts(value) : partsOf(fromBits(bitsOf(value), integer), integer);
    };
    Nodes lhs = limbs(left), rhs = limbs(right);
    return b.failure() ? undefined(compare.getType())
                       : Imported{wide::compare(b, predicate, lhs, rhs)};
  }
  Node *lhs = node(left);
  return {b.compare(predicate, lhs, node(right))};
}

Imported Importer::importSelect(const llvm::SelectInst &select) {
  Node *condition = node(select.getCondition());
  const llvm::Value *first = select.getTrueValue(), *second = select.getFalseValue();
  if (select.getType()->isPointerTy()) {
    Imported ifTrue = lookUp(first), ifFalse = lookUp(second);
    if (ifTrue.node && ifTrue.space == ifFalse.space) {
      ifTrue.node = b.select(condition, ifTrue.node, ifFalse.node);
      ifTrue.isConstantMemory &= ifFalse.isConstantMemory;
      return ifTrue;
    }
  }
  Nodes ifTrue = parts(first), ifFalse = parts(second);
  return b.failure() ? fromParts(ifTrue) : fromParts(wide::select(b, condition, ifTrue, ifFalse));
}

Imported Importer::importElementPointer(const llvm::GEPOperator &gep) {
  Pointer result = pointer(gep.getPointerOperand());
  Type indexType = result.address->type.element();
  Flags scaling = (gep.hasNoUnsignedSignedWrap() ? NoSignedWrap : 0) |
                  (gep.hasNoUnsignedWrap() ? NoUnsignedWrap : 0);
  // A flat pointer into LDS is computed in 32 bits, where its flags promise nothing.
  if (indexType.bits() != layout.getIndexSizeInBits(gep.getPointerAddressSpace()))
    scaling = 0;
  auto advanceBy = [&](Node *bytes) {
    result.address = result.space == Space::Buffer
                         ? b.add(result.address, bytes, scaling & NoUnsignedWrap)
                         : b.offset(result.address, bytes);
  };
  uint64_t constantBytes = 0;
  for (auto it = llvm::gep_type_begin(gep); it != llvm::gep_type_end(gep) && !b.failure(); ++it) {
    if (llvm::StructType *record = it.getStructTypeOrNull()) {
      uint64_t member = cast<llvm::Constant>(it.getOperand())->getUniqueInteger().getZExtValue();
      constantBytes += layout.getStructLayout(record)->getElementOffset(member);
      continue;
    }
    uint64_t stride = it.getSequentialElementStride(layout).getKnownMinValue();
    if (auto *constant = dyn_cast<llvm::ConstantInt>(it.getOperand())) {
      constantBytes += constant->getValue().sextOrTrunc(64).getZExtValue() * stride;
      continue;
    }
    Node *index = b.resize(parts(it.getOperand())[0], indexType, true);
    advanceBy(stride == 1 ? index : b.mul(index, b.constant(indexType, stride), scaling));
  }
  if (constantBytes)
    advanceBy(b.constant(indexType, constantBytes));
  if (!gep.getType()->isVectorTy())
    return fromPointer(result, gep.getType(), lookUp(gep.getPointerOperand()).isConstantMemory);

  unsigned lanes = typeOf(gep.getType()).lanes;
  if (b.failure())
    return undefined(gep.getType());
  Imported all = fromPointer(result, gep.getType());
  Node *addresses = partsOf(all, gep.getType())[0];
  return {addresses->type.lanes == lanes ? addresses : b.splat(addresses, lanes)};
}

/// extractvalue and insertvalue.
Imported Importer::importAggregateAccess(const Instruction &inst) {
  auto *extract = dyn_cast<llvm::ExtractValueInst>(&inst);
  Nodes all = parts(inst.getOperand(0));
  llvm::Type *type = inst.getOperand(0)->getType();
  size_t first = 0;
  for (unsigned index :
       extract ? extract->getIndices() : cast<llvm::InsertValueInst>(inst).getIndices()) {
    if (type->isArrayTy())
      first += index * partTypes(type->getArrayElementType()).size();
    else
      for (llvm::Type *member : type->subtypes().take_front(index))
        first += partTypes(member).size();
    type = type->isArrayTy() ? type->getArrayElementType() : type->getStructElementType(index);
  }
  Nodes inserted = extract ? Nodes() : parts(inst.getOperand(1));
  if (b.failure())
    return undefined(inst.getType());
  if (extract)
    return fromParts(ArrayRef(all).slice(first, partTypes(type).size()));
  llvm::copy(inserted, all.begin() + first);
  return fromParts(all);
}

Imported Importer::importOperator(const llvm::Operator &op) {
  unsigned opcode = op.getOpcode();
  auto hasWideVector = [](const llvm::Value *value) { return isWideVector(value->getType()); };
  if (hasWideVector(&op) || llvm::any_of(op.operand_values(), hasWideVector))
    if (std::optional<Imported> value = importByElement(op))
      return *value;
  if (Instruction::isBinaryOp(opcode))
    return importBinary(op);
  if (Instruction::isCast(opcode))
    return importCast(op);
  if (opcode == Instruction::GetElementPtr)
    return importElementPointer(cast<llvm::GEPOperator>(op));
  auto *inst = dyn_cast<Instruction>(&op);
  switch (inst ? opcode : 0) {
  case Instruction::ExtractElement:
  case Instruction::InsertElement:
  case Instruction::ShuffleVector:
    return moveLanes(*inst);
  case Instruction::Call:
    return importCall(cast<llvm::CallInst>(*inst));
  case Instruction::ICmp:
  case Instruction::FCmp:
    return importComparison(cast<llvm::CmpInst>(*inst));
  case Instruction::Select:
    return importSelect(cast<llvm::SelectInst>(*inst));
  case Instruction::FNeg: {
    Node *value = node(op.getOperand(0));
    return {b.failure() ? value : b.fneg(value)};
  }
  case Instruction::ExtractValue:
  case Instruction::InsertValue:
    return importAggregateAccess(*inst);
  case Instruction::Freeze: {
    if (op.getType()->isPointerTy() && !isa<llvm::UndefValue>(op.getOperand(0)))
      return lookUp(op.getOperand(0));
    Nodes frozen = parts(op.getOperand(0));
    for (Node *&part : frozen)
      part = part->is(Op::Undef) ? b.constant(part->type, 0) : part;
    return fromParts(frozen);
  }
  case Instruction::Alloca:
  case Instruction::Load:
  case Instruction::Store:
  case Instruction::Fence:
  case Instruction::AtomicRMW:
  case Instruction::AtomicCmpXchg:
    return importMemoryInstruction(*inst);
  default:
    return unsupported(llvm::Twine("'") + Instruction::getOpcodeName(opcode) + "'", op.getType());
  }
}

} // namespace waveasm::llvmir
