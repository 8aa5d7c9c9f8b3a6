// The walk over a kernel's ops, and the conversion of types, constants and regions.

#include "waveasm/Generic/Launch.h"
#include "waveasm/Import/MlirDialect.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/RegionGraphTraits.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Support/SaveAndRestore.h"

MLIR_DEFINE_EXPLICIT_TYPE_ID(waveasm::source::ImportInterface)

using namespace mlir;

namespace waveasm::source {

using gen::FloatFormat;
using gen::Space;

namespace {

/// Far beyond what fits in registers, and within what `gen::Type` can count in bits or elements.
constexpr int64_t kMaxVectorElements = 1 << 13, kMaxVectorBits = 1 << 17;
/// Inlining can grow a small input without bound.
constexpr size_t kMaxImportedOps = size_t(1) << 22, kMaxCallDepth = 128;

std::optional<gen::Type> scalarType(Type type) {
  if (type.isIndex())
    return gen::kI64;
  if (type.isF16())
    return gen::kF16;
  if (type.isBF16())
    return gen::kBF16;
  if (type.isF32())
    return gen::kF32;
  if (type.isF64())
    return gen::kF64;
  if (!type.isIntOrFloat())
    return std::nullopt;
  unsigned bits = type.getIntOrFloatBitWidth();
  if (bits == 0 || bits > (isa<FloatType>(type) ? 8 : 64))
    return std::nullopt;
  return gen::Type::integer(bits);
}

std::optional<gen::Type> valueType(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  if (!vector)
    return scalarType(type);
  std::optional<gen::Type> element = scalarType(vector.getElementType());
  if (!element || vector.isScalable())
    return std::nullopt;
  int64_t count = 1;
  for (int64_t size : vector.getShape())
    if (size > kMaxVectorElements || (count *= size) > kMaxVectorElements)
      return std::nullopt;
  if (count * element->bits() > kMaxVectorBits)
    return std::nullopt;
  return element->vector(count);
}

std::optional<Space> memorySpaceOf(Attribute attribute) {
  if (!attribute)
    return Space::Flat;
  if (auto number = dyn_cast<IntegerAttr>(attribute))
    return spaceNumbered(int64_t(number.getValue().getLimitedValue(INT64_MAX)));
  const ImportInterface *interface = ImportInterface::of(&attribute.getDialect());
  return interface ? interface->memorySpace(attribute) : std::nullopt;
}

bool isMaskVector(gen::Type type) { return type.isVector() && type.element() == gen::kI1; }

/// Blocks pass vectors of i1 element by element.
void appendSplit(gen::Builder &b, ArrayRef<Node *> parts, Nodes &out) {
  for (Node *part : parts) {
    if (!isMaskVector(part->type))
      out.push_back(part);
    else
      for (unsigned i = 0; i < part->type.lanes; ++i)
        out.push_back(b.element(part, i));
  }
}

/// The inverse, with `next` giving the pieces in order.
Nodes joinSplit(Importer &im, TypeRange types, function_ref<Node *(gen::Type)> next) {
  Nodes parts;
  for (Type type : types) {
    for (gen::Type part : im.infoOf(type).parts) {
      Nodes pieces(isMaskVector(part) ? part.lanes : 1);
      for (Node *&piece : pieces)
        piece = next(isMaskVector(part) ? gen::kI1 : part);
      parts.push_back(pieces.size() == 1 ? pieces.front() : im.b.vector(pieces));
    }
  }
  return parts;
}

} // namespace

std::optional<Space> spaceNumbered(int64_t number) {
  switch (number) {
  case 0:
    return Space::Flat;
  case 1:
  case 4:
    return Space::Global;
  case 3:
    return Space::Lds;
  case 5:
    return Space::Private;
  case 7:
    return Space::Buffer;
  default:
    return std::nullopt;
  }
}

gen::Type addressType(Space space) {
  return space == Space::Flat || space == Space::Global ? gen::kI64 : gen::kI32;
}

uint64_t bitsAt(DenseIntOrFPElementsAttr elements, size_t index) {
  return (isa<FloatType>(elements.getElementType())
              ? elements.getValues<APFloat>()[index].bitcastToAPInt()
              : elements.getValues<APInt>()[index])
      .getZExtValue();
}

std::string quoted(Type type) {
  std::string text;
  llvm::raw_string_ostream(text) << '\'' << type << '\'';
  return text;
}

/// The region being imported.
struct Importer::Frame {
  TypeRange resultTypes;
  /// Null for a region of one block.
  Node *cfg = nullptr;
  llvm::DenseMap<Block *, unsigned> blockNumbers;
  /// The next of the bodies that hold the later tests of branches with many successors.
  unsigned nextSpareBody = 0;
  Nodes results;
  bool isTerminated = false;
};

Importer::Importer(gen::Graph &graph, const KernelSettings &settings, FpContract contraction,
                   const Foresight &foresight)
    : b(graph), settings(settings), contraction(contraction), foresight(foresight) {
  if (contraction == FpContract::Default)
    this->contraction = settings.isWave ? FpContract::Fast : FpContract::On;
}

bool Importer::require(ChipSet chips) {
  if (!target().is(chips))
    fail("is not available on " + target().chipName());
  return target().is(chips);
}

const TypeInfo &Importer::infoOf(Type type) {
  if (const TypeInfo *known = types.lookup(type))
    return *known;
  TypeInfo &info = typeStorage.emplace_back();
  if (!describe(type, info)) {
    fail("uses the type " + quoted(type) + ", which is not supported");
    info = {.parts = {gen::kI32}, .isSupported = false};
  }
  types[type] = &info;
  return info;
}

bool Importer::describe(Type type, TypeInfo &info) {
  if (std::optional<gen::Type> value = valueType(type)) {
    info.parts = {*value};
    return true;
  }
  if (auto memref = dyn_cast<MemRefType>(type))
    return describeMemRef(memref, info);
  const ImportInterface *interface = ImportInterface::of(&type.getDialect());
  return interface && interface->describeType(*this, type, info) && !info.parts.empty();
}

bool Importer::describeMemRef(MemRefType type, TypeInfo &info) {
  std::optional<gen::Type> element = valueType(type.getElementType());
  std::optional<Space> space = memorySpaceOf(type.getMemorySpace());
  if (!element || !space)
    return false;
  // Vectors as elements would have padding inside them in these cases.
  if (auto vector = dyn_cast<VectorType>(type.getElementType()))
    if (element->elementBits % 8 || !llvm::isPowerOf2_32(element->elementBits) ||
        (vector.getRank() > 1 && !llvm::isPowerOf2_32(element->lanes)))
      return false;
  unsigned bits = element->bits();
  MemRefLayout layout{type, *space, *element, bits == 4 ? 4 : llvm::bit_ceil(std::max(bits, 8u))};
  if (failed(type.getStridesAndOffset(layout.strides, layout.offset)))
    return false;

  info.parts = {addressType(*space)};
  if (*space == Space::Buffer)
    info.parts.push_back(gen::kI32.vector(4));
  info.parts.append(ShapedType::isDynamic(layout.offset) + type.getNumDynamicDims() +
                        llvm::count_if(layout.strides, ShapedType::isDynamic),
                    gen::kI64);
  info.layout = std::move(layout);
  return true;
}

FloatFormat Importer::formatOf(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (gen::Type held = typeOf(element); held.isFloat())
    return gen::formatOf(held);
  const std::pair<bool, FloatFormat> formats[] = {
      {isa<Float8E4M3FNType>(element), FloatFormat::Fp8E4M3},
      {isa<Float8E5M2Type>(element), FloatFormat::Fp8E5M2},
      {isa<Float8E4M3FNUZType>(element), FloatFormat::Fp8E4M3Fnuz},
      {isa<Float8E5M2FNUZType>(element), FloatFormat::Fp8E5M2Fnuz},
      {isa<Float8E8M0FNUType>(element), FloatFormat::Fp8E8M0},
      {isa<Float6E2M3FNType>(element), FloatFormat::Fp6E2M3},
      {isa<Float6E3M2FNType>(element), FloatFormat::Fp6E3M2},
      {isa<Float4E2M1FNType>(element), FloatFormat::Fp4E2M1}};
  for (auto [matches, format] : formats)
    if (matches)
      return format;
  fail("computes with " + quoted(element) + ", which can only be moved");
  return FloatFormat::Fp8E4M3;
}

ArrayRef<Node *> Importer::partsOf(Value value) {
  ArrayRef<Node *> parts = values.lookup(value);
  if (!parts.empty())
    return parts;
  // Only a handler that failed leaves a value without nodes.
  fail("uses a value that its producer's handler did not set");
  set(value, undefined(value.getType()));
  return values.lookup(value);
}

Nodes Importer::getAll(ValueRange range) {
  Nodes parts;
  for (Value value : range)
    llvm::append_range(parts, partsOf(value));
  return parts;
}

void Importer::set(Value value, ArrayRef<Node *> parts) { values[value] = parts.copy(arena); }

void Importer::setAll(ValueRange range, ArrayRef<Node *> parts) {
  for (Value value : range) {
    const TypeInfo &info = infoOf(value.getType());
    size_t count = info.parts.size();
    if (info.layout && info.layout->space == Space::Lds &&
        (parts.front()->is(gen::Op::Param) || parts.front()->is(gen::Op::Result))) {
      b.assume(parts.front(), 0, target().maxLdsBytes(), foresight.ldsBaseAlignment);
      assumedLdsAlignment = true;
    }
    set(value, parts.take_front(count));
    parts = parts.drop_front(count);
  }
}

Nodes Importer::undefined(TypeRange range) {
  Nodes parts;
  for (Type type : range)
    for (gen::Type part : infoOf(type).parts)
      parts.push_back(b.undef(part));
  return parts;
}

Node *Importer::constant(Attribute value, Type type) {
  gen::Type held = typeOf(type);
  auto bitsOf = [&](const APInt &bits) {
    return bits.sextOrTrunc(held.elementBits).getZExtValue();
  };
  if (auto integer = dyn_cast<IntegerAttr>(value); integer && held.kind == gen::Type::Int)
    return b.constant(held, bitsOf(integer.getValue()));
  if (auto real = dyn_cast<FloatAttr>(value); real && real.getType() == getElementTypeOrSelf(type))
    return b.constant(held, bitsOf(real.getValue().bitcastToAPInt()));

  auto dense = dyn_cast<DenseIntOrFPElementsAttr>(value);
  if (!dense || dense.getType() != type)
    return fail("has a value that is neither a number nor a dense vector of them", held);
  if (dense.isSplat())
    return b.constant(held, bitsAt(dense, 0));
  Nodes elements;
  for (unsigned i = 0; i < held.lanes; ++i)
    elements.push_back(b.constant(held.element(), bitsAt(dense, i)));
  return b.vector(elements);
}

Node *Importer::getFloat(Value value, FloatFormat wide) {
  return widen(get(value), value.getType(), wide);
}

Node *Importer::widen(Node *value, Type type, FloatFormat wide) {
  return value->type.isFloat() ? value : gen::convertFloat(b, value, formatOf(type), wide);
}

Node *Importer::narrow(Node *value, Type type) {
  if (typeOf(type).isFloat())
    return value;
  return gen::convertFloat(b, value, gen::formatOf(value->type), formatOf(type));
}

gen::Flags Importer::withContraction(gen::Flags flags) const {
  if (contraction == FpContract::Off)
    return flags & ~gen::Contract;
  return contraction == FpContract::Fast ? flags | gen::Contract : flags;
}

Handler Importer::handlerFor(OperationName name) {
  auto [entry, isNew] = handlers.try_emplace(name);
  if (isNew) {
    HandlerChoice choice(name);
    if (const ImportInterface *interface = ImportInterface::of(name.getDialect()))
      interface->chooseHandler(choice);
    entry->second = choice.handler;
  }
  return entry->second;
}

void Importer::importBlock(Block &block) {
  llvm::SaveAndRestore outerLocation(b.location);
  for (Operation &op : block) {
    if (b.failure())
      return;
    // Inlined code has the place of the call in the kernel.
    if (callStack.size() <= 1)
      b.location = op.getLoc().getAsOpaquePointer();
    Handler handler = handlerFor(op.getName());
    if (!handler)
      fail("is not supported");
    if (++importedOps > kMaxImportedOps)
      fail("makes the kernel larger than " + Twine(kMaxImportedOps) + " ops after inlining");
    // So that no handler meets an operand or a result of a type that is not supported.
    for (Type type : op.getResultTypes())
      infoOf(type);
    if (!b.failure())
      handler(*this, &op);
    if (b.failure() && !firstFailedOp)
      firstFailedOp = &op;
  }
}

Nodes Importer::importRegion(Region &region, ArrayRef<Node *> arguments, TypeRange resultTypes) {
  if (b.failure() || region.empty())
    return undefined(resultTypes);
  Frame inner;
  inner.resultTypes = resultTypes;
  llvm::SaveAndRestore outerFrame(frame, &inner);
  setAll(region.getArguments(), arguments);
  if (!region.hasOneBlock())
    return importBlocks(region, inner);
  importBlock(region.front());
  return inner.isTerminated && !b.failure() ? std::move(inner.results) : undefined(resultTypes);
}

Nodes Importer::importBlocks(Region &region, Frame &blocks) {
  llvm::ReversePostOrderTraversal<Block *> order(&region.front());
  unsigned spareBodies = 0;
  for (Block *block : order) {
    blocks.blockNumbers[block] = blocks.nextSpareBody++;
    spareBodies += std::max(block->getNumSuccessors(), 2u) - 2;
  }
  blocks.cfg = b.createRegion(gen::Op::Cfg, {}, blocks.nextSpareBody + spareBodies);

  for (Block *block : order) {
    gen::Body *body = blocks.cfg->bodies[blocks.blockNumbers[block]];
    b.enter(body);
    if (!block->isEntryBlock())
      setAll(block->getArguments(),
             joinSplit(*this, block->getArgumentTypes(),
                       [&](gen::Type type) { return b.addParam(body, type); }));
    blocks.isTerminated = false;
    importBlock(*block);
    if (!blocks.isTerminated)
      yield(undefined(blocks.resultTypes));
  }
  unsigned index = 0;
  return joinSplit(*this, blocks.resultTypes,
                   [&](gen::Type type) { return b.result(blocks.cfg, index++, type); });
}

Nodes Importer::inlineCall(Region &body, ArrayRef<Node *> arguments, TypeRange resultTypes) {
  if (llvm::is_contained(callStack, &body))
    fail("is recursive, and every call must be inlined");
  if (callStack.size() > kMaxCallDepth)
    fail("is nested in more than " + Twine(kMaxCallDepth) + " calls");

  callStack.push_back(&body);
  Nodes results = importRegion(body, arguments, resultTypes);
  callStack.pop_back();
  return results;
}

void Importer::yield(ArrayRef<Node *> parts) {
  frame->isTerminated = true;
  if (!frame->cfg)
    return frame->results.assign(parts);
  Nodes operands;
  appendSplit(b, parts, operands);
  b.leave(gen::Op::Yield, operands);
}

void Importer::branch(ArrayRef<Node *> conditions, ArrayRef<Block *> successors,
                      ArrayRef<ValueRange> arguments) {
  frame->isTerminated = true;
  auto edge = [&](size_t index, Nodes &operands) {
    appendSplit(b, getAll(arguments[index]), operands);
    return uint64_t(frame->blockNumbers[successors[index]]);
  };
  Nodes operands;
  if (conditions.empty()) {
    uint64_t target = edge(0, operands);
    return b.leave(gen::Op::Jump, operands, target);
  }
  for (auto [index, condition] : llvm::enumerate(conditions)) {
    operands = {condition};
    bool isLast = index + 1 == conditions.size();
    uint64_t ifTrue = edge(index, operands);
    uint64_t ifFalse = isLast ? edge(index + 1, operands) : frame->nextSpareBody++;
    b.leave(gen::Op::Branch, operands, ifTrue | ifFalse << 32);
    if (!isLast)
      b.enter(frame->cfg->bodies[ifFalse]);
  }
}

gen::Pointer Importer::resolveFlat(Node *address) {
  if (auto narrow = narrowPointers.find(address); narrow != narrowPointers.end())
    return narrow->second;
  Node *root = address;
  while (root->is(gen::Op::Offset))
    root = root->operand(0);
  if (root->is(gen::Op::Argument) || root->is(gen::Op::DataAddress))
    return {Space::Global, address};
  assumedGlobalPointer = true;
  return {foresight.hasFlatPointers ? Space::Flat : Space::Global, address};
}

Node *Importer::makeFlat(const gen::Pointer &pointer) {
  if (addressType(pointer.space) == gen::kI64)
    return pointer.address;
  madeFlatPointer = true;
  Node *address = gen::toFlatAddress(b, pointer.address, pointer.space);
  narrowPointers.try_emplace(address, pointer);
  return address;
}

Node *Importer::dynamicLdsAddress() {
  usesDynamicLds = true;
  return storageOf(nullptr, [&] {
    // Static allocations that come later in the walk still lie below it.
    uint32_t &allocated = b.kernel().ldsBytes;
    llvm::SaveAndRestore total(allocated, std::max(allocated, foresight.staticLdsBytes));
    return b.allocateLds(0, kLdsAlignment);
  });
}

Node *Importer::storageOf(Operation *global, function_ref<Node *()> allocate) {
  if (!globals.contains(global)) {
    Node *address = allocate();
    globals[global] = address;
  }
  return globals[global];
}

void Importer::noteLdsBase(const Node *address) {
  ldsBaseAlignment = llvm::MinAlign(ldsBaseAlignment, ~address->facts.zeros);
}

Foresight Importer::learnedForesight() const {
  Foresight learned = foresight;
  learned.hasFlatPointers |= madeFlatPointer && assumedGlobalPointer;
  if (usesDynamicLds)
    learned.staticLdsBytes = std::max<uint32_t>(learned.staticLdsBytes,
                                                llvm::alignTo(b.kernel().ldsBytes, kLdsAlignment));
  if (assumedLdsAlignment)
    learned.ldsBaseAlignment = std::min(learned.ldsBaseAlignment, ldsBaseAlignment);
  return learned;
}

} // namespace waveasm::source
