// Types, constants and the map from LLVM's values to nodes.

#include "Importer.h"
#include "waveasm/Generic/Launch.h"

#include "llvm/IR/Constants.h"

namespace waveasm::llvmir {

using namespace gen;
using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;

/// Keeps every vector's size in bits, and every count of parts, within 16 bits.
constexpr unsigned kMaxElements = 1023, kMaxParts = 1 << 15;
constexpr Type kDescriptor = kI32.vector(4);

std::optional<Space> spaceNumbered(unsigned addressSpace) {
  switch (addressSpace) {
  case spaces::FLAT_ADDRESS:
    return Space::Flat;
  case spaces::GLOBAL_ADDRESS:
  case spaces::CONSTANT_ADDRESS:
  case spaces::CONSTANT_ADDRESS_32BIT:
    return Space::Global;
  case spaces::LOCAL_ADDRESS:
    return Space::Lds;
  case spaces::PRIVATE_ADDRESS:
    return Space::Private;
  case spaces::BUFFER_FAT_POINTER:
    return Space::Buffer;
  default:
    return std::nullopt;
  }
}

static std::string printed(const llvm::Type *type) {
  std::string text;
  llvm::raw_string_ostream(text) << *type;
  return text;
}

static bool isBufferPointer(const llvm::Type *type) {
  return type->isPointerTy() && type->getPointerAddressSpace() == spaces::BUFFER_FAT_POINTER;
}

Type Importer::typeOf(llvm::Type *type) {
  switch (type->getTypeID()) {
  case llvm::Type::IntegerTyID:
    if (!isWideInteger(type))
      return Type::integer(type->getIntegerBitWidth());
    break;
  case llvm::Type::HalfTyID:
    return kF16;
  case llvm::Type::BFloatTyID:
    return kBF16;
  case llvm::Type::FloatTyID:
    return kF32;
  case llvm::Type::DoubleTyID:
    return kF64;
  case llvm::Type::PointerTyID:
    if (type->getPointerAddressSpace() == spaces::BUFFER_RESOURCE)
      return kDescriptor;
    if (spaceNumbered(type->getPointerAddressSpace()) && !isBufferPointer(type))
      return Type::integer(layout.getPointerSizeInBits(type->getPointerAddressSpace()));
    break;
  case llvm::Type::FixedVectorTyID: {
    auto *vector = cast<llvm::FixedVectorType>(type);
    Type element = typeOf(vector->getElementType());
    if (!element.isVector() && vector->getNumElements() <= kMaxElements)
      return element.vector(vector->getNumElements());
    break;
  }
  default:
    break;
  }
  b.fail("values of type '" + printed(type) + "' are not supported");
  return kI32;
}

Types Importer::partTypes(llvm::Type *type) {
  Types types;
  if (isWideInteger(type) && type->getIntegerBitWidth() <= kMaxElements * 32) {
    for (int left = type->getIntegerBitWidth(); left > 0; left -= 64)
      types.push_back(Type::integer(std::min(left, 64)));
  } else if (isBufferPointer(type)) {
    types = {kI32, kDescriptor};
  } else if (type->isStructTy()) {
    for (llvm::Type *member : type->subtypes())
      llvm::append_range(types, partTypes(member));
  } else if (type->isArrayTy() || (isWideVector(type) && type->getScalarSizeInBits() % 64 == 0 &&
                                   layout.getTypeSizeInBits(type) <= kMaxElements * 32)) {
    Types element = partTypes(type->getContainedType(0));
    uint64_t count = type->isArrayTy() ? type->getArrayNumElements()
                                       : cast<llvm::FixedVectorType>(type)->getNumElements();
    for (uint64_t i = 0; i < count && !element.empty() && types.size() <= kMaxParts; ++i)
      llvm::append_range(types, element);
  } else if (!type->isVoidTy()) {
    types.push_back(typeOf(type));
  }
  if (types.size() <= kMaxParts)
    return types;
  b.fail("a value of type '" + printed(type) + "' is too large for registers");
  return {kI32};
}

Imported Importer::fromParts(ArrayRef<Node *> parts) {
  if (parts.size() == 1)
    return {parts[0]};
  Imported value;
  value.count = parts.size();
  value.parts = arena.Allocate<Node *>(parts.size());
  llvm::copy(parts, value.parts);
  return value;
}

Imported Importer::undefined(llvm::Type *type) {
  Nodes parts;
  for (Type part : partTypes(type))
    parts.push_back(b.undef(part));
  return fromParts(parts);
}

Imported Importer::unsupported(const llvm::Twine &what, llvm::Type *type) {
  b.fail(what + " is not supported");
  return undefined(type);
}

Imported Importer::importConstant(const llvm::Constant &constant) {
  llvm::Type *type = constant.getType();
  if (auto *integer = dyn_cast<llvm::ConstantInt>(&constant)) {
    if (!isWideInteger(type->getScalarType()))
      return {b.constant(typeOf(type), integer->getZExtValue())};
    Nodes limbs;
    for (Type limb : partTypes(type))
      limbs.push_back(b.constant(
          limb,
          integer->getValue().getRawData()[limbs.size() % integer->getValue().getNumWords()]));
    return fromParts(limbs);
  }
  if (auto *real = dyn_cast<llvm::ConstantFP>(&constant))
    return {b.constant(typeOf(type), real->getValue().bitcastToAPInt().getLimitedValue())};
  if (isa<llvm::UndefValue>(constant))
    return undefined(type);
  if (isa<llvm::ConstantPointerNull, llvm::ConstantAggregateZero>(constant)) {
    Nodes zeros;
    for (Type part : partTypes(type))
      zeros.push_back(b.constant(part, 0));
    return fromParts(zeros);
  }
  if (auto *global = dyn_cast<llvm::GlobalVariable>(&constant))
    return addressOf(*global);
  if (auto *alias = dyn_cast<llvm::GlobalAlias>(&constant); alias && alias->getAliaseeObject())
    return lookUp(alias->getAliasee());
  if (isa<llvm::ConstantExpr>(constant))
    return importOperator(cast<llvm::Operator>(constant));
  if (!isa<llvm::ConstantAggregate, llvm::ConstantDataSequential>(constant))
    return unsupported("taking the address of a function or a block", type);

  partTypes(type);
  Nodes elements;
  for (unsigned i = 0; const llvm::Constant *element = constant.getAggregateElement(i); ++i)
    if (!b.failure())
      llvm::append_range(elements, parts(element));
  if (b.failure())
    return undefined(type);
  return type->isVectorTy() && !isWideVector(type) ? Imported{b.vector(elements)}
                                                   : fromParts(elements);
}

Imported Importer::lookUp(const llvm::Value *value) {
  if (auto *constant = dyn_cast<llvm::Constant>(value))
    return importConstant(*constant);
  auto found = frame->values.find(value);
  auto *inst = dyn_cast<llvm::Instruction>(value);
  // LLVM's verifier takes longer than the whole import, so what it would catch is caught here.
  if (found != frame->values.end() &&
      (!inst || inst->getParent() == frame->block ||
       frame->dominators->dominates(inst->getParent(), frame->block)))
    return found->second;
  b.fail("invalid IR: an operand is not defined on every path to here");
  return undefined(value->getType());
}

Node *Importer::joinLanes(ArrayRef<Lane> lanes, Type type) {
  unsigned width = type.elementBits;
  Nodes runs;
  for (size_t start = 0, end; start < lanes.size(); start = end) {
    Lane first = lanes[start];
    end = start + 1;
    while (width > 1 && end < lanes.size() && lanes[end].source == first.source &&
           lanes[end].firstBit == first.firstBit + (end - start) * width)
      ++end;
    runs.push_back(b.slice(first.source, first.firstBit, type.vector(end - start)));
  }
  return b.vector(runs);
}

Nodes Importer::partsOf(const Imported &value, llvm::Type *type) {
  if (value.node)
    return {castAddress(value.node, value.space, Space::Flat)};
  if (value.lanes)
    return {joinLanes({value.lanes, value.count}, typeOf(type))};
  return Nodes(ArrayRef(value.parts, value.count));
}

Nodes Importer::parts(const llvm::Value *value) {
  Imported imported = lookUp(value);
  if (imported.lanes && imported.node && !imported.node->body->isOpen)
    imported.node = nullptr;
  Nodes result = partsOf(imported, value->getType());
  if (imported.lanes && !imported.node)
    frame->values.find(value)->second.node = result[0];
  return result;
}

Node *Importer::node(const llvm::Value *value) {
  Imported imported = lookUp(value);
  if (imported.node && !imported.lanes && imported.space <= Space::Global)
    return imported.node;
  Nodes all = parts(value);
  return all.size() == 1 ? all[0] : b.undef(typeOf(value->getType()));
}

/// Null is all ones in LDS and in private memory, where zero is an address like any other.
Node *Importer::castAddress(Node *address, Space from, Space to, bool mayBeNull) {
  auto isSegment = [](Space space) { return space == Space::Lds || space == Space::Private; };
  if (from == to || (!isSegment(from) && !isSegment(to)))
    return address;
  if (isSegment(from) == isSegment(to))
    return b.undef(address->type);
  return b.map({address}, [&](ArrayRef<Node *> one) {
    Node *source = one[0];
    Node *result =
        isSegment(from) ? toFlatAddress(b, source, from) : fromFlatAddress(b, source, to);
    if (!mayBeNull)
      return result;
    Node *isNull = b.compare(Predicate::Eq, source, isSegment(from) ? b.i32(-1) : b.i64(0));
    return b.select(isNull, isSegment(from) ? b.i64(0) : b.i32(-1), result);
  });
}

Pointer Importer::pointerOf(const Imported &value, llvm::Type *type) {
  unsigned number = type->getPointerAddressSpace();
  std::optional<Space> space = spaceNumbered(number);
  if (!space || b.failure())
    return {Space::Global,
            b.fail("memory in address space " + llvm::Twine(number) + " is not supported", kI64)};
  if (space == Space::Buffer)
    return {Space::Buffer, value.parts[0], value.parts[1]};
  Node *address = value.lanes ? partsOf(value, type)[0] : value.node;
  if (number == spaces::CONSTANT_ADDRESS_32BIT)
    address = b.zext(address, kI64);
  return {space == Space::Flat ? value.space : *space, address};
}

Pointer Importer::pointer(const llvm::Value *value) {
  Imported imported = lookUp(value);
  if (imported.lanes)
    imported = {node(value)};
  return pointerOf(imported, value->getType());
}

Imported Importer::fromPointer(const Pointer &pointer, llvm::Type *type, bool isConstantMemory) {
  if (pointer.space == Space::Buffer)
    return fromParts({pointer.address, pointer.descriptor});
  Imported value{pointer.address};
  value.isConstantMemory = isConstantMemory;
  if (type->getPointerAddressSpace() == spaces::FLAT_ADDRESS)
    value.space = pointer.space;
  else if (type->getPointerAddressSpace() == spaces::CONSTANT_ADDRESS_32BIT)
    value.node = b.trunc(value.node, kI32);
  return value;
}

Node *Importer::bitsOf(const llvm::Value *value) {
  Nodes all = parts(value);
  if (all.size() == 1)
    return all[0];
  return b.concat(Type::ofBits(layout.getTypeSizeInBits(value->getType())), all);
}

Imported Importer::fromBits(Node *bits, llvm::Type *type) {
  Nodes parts;
  unsigned firstBit = 0;
  for (Type part : partTypes(type)) {
    parts.push_back(b.slice(bits, firstBit, part));
    firstBit += part.bits();
  }
  return fromParts(parts);
}

static Lane laneOf(Node *node, unsigned firstBit = 0) {
  return node->is(Op::Slice) ? Lane{node->operand(0), unsigned(node->imm) + firstBit}
                             : Lane{node, firstBit};
}

Imported Importer::fromLanes(Type type, llvm::function_ref<Node *(unsigned)> element) {
  Lane *lanes = arena.Allocate<Lane>(type.lanes);
  for (unsigned i = 0; i < type.lanes; ++i)
    lanes[i] = laneOf(element(i));
  return {nullptr, nullptr, lanes, type.lanes};
}

Lane *Importer::lanesOf(const llvm::Value *vector) {
  Type type = typeOf(vector->getType());
  Imported known = isa<llvm::Constant>(vector) ? Imported{} : lookUp(vector);
  if (known.lanes)
    return known.lanes;
  Node *whole = node(vector);
  Lane *lanes = arena.Allocate<Lane>(type.lanes);
  for (unsigned i = 0; i < type.lanes; ++i)
    lanes[i] = laneOf(whole, i * type.elementBits);
  return lanes;
}

/// extractelement, insertelement and shufflevector.
Imported Importer::moveLanes(const llvm::Instruction &inst) {
  Type source = typeOf(inst.getOperand(0)->getType()), element = source.element();
  Type type = typeOf(inst.getType());
  if (b.failure())
    return undefined(inst.getType());
  Lane *from = lanesOf(inst.getOperand(0));
  auto elementAt = [&](unsigned index) {
    return b.slice(from[index].source, from[index].firstBit, element);
  };
  auto withLanes = [&](Lane *lanes) { return Imported{nullptr, nullptr, lanes, type.lanes}; };

  if (auto *shuffle = dyn_cast<llvm::ShuffleVectorInst>(&inst)) {
    Lane *lanes = arena.Allocate<Lane>(type.lanes), *second = nullptr;
    for (auto [i, index] : llvm::enumerate(shuffle->getShuffleMask())) {
      if (index >= source.lanes && !second)
        second = lanesOf(inst.getOperand(1));
      lanes[i] = index < 0              ? Lane{b.undef(element), 0}
                 : index < source.lanes ? from[index]
                                        : second[index - source.lanes];
    }
    return withLanes(lanes);
  }

  bool extracts = isa<llvm::ExtractElementInst>(inst);
  const llvm::Value *position = inst.getOperand(extracts ? 1 : 2);
  auto *constant = dyn_cast<llvm::ConstantInt>(position);
  if (constant && constant->getValue().uge(source.lanes))
    return undefined(inst.getType());
  if (constant && extracts)
    return {elementAt(constant->getZExtValue())};
  Node *index = constant ? nullptr : b.resize(parts(position)[0], kI32, false);
  auto isAt = [&](unsigned i) { return b.compare(Predicate::Eq, index, b.i32(i)); };
  if (extracts && source.bits() <= 64 && element.bits() < 32 && element != kI1) {
    Node *bits = b.bitcast(node(inst.getOperand(0)), Type::integer(source.bits()));
    return {b.slice(b.binary(Op::LShr, bits, b.mul(index, b.i32(element.bits()))), 0, element)};
  }
  if (extracts) {
    Node *result = elementAt(0);
    for (unsigned i = 1; i < source.lanes; ++i)
      result = b.select(isAt(i), elementAt(i), result);
    return {result};
  }

  Node *inserted = node(inst.getOperand(1));
  if (!constant)
    return fromLanes(type, [&](unsigned i) {
      Node *here = isAt(i);
      return b.select(here, inserted, elementAt(i));
    });
  Lane *lanes = arena.Allocate<Lane>(type.lanes);
  std::copy_n(from, type.lanes, lanes);
  lanes[constant->getZExtValue()] = laneOf(inserted);
  return withLanes(lanes);
}

} // namespace waveasm::llvmir
