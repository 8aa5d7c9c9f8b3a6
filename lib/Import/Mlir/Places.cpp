// Memrefs as nodes, and the loads and stores of their elements.

#include "waveasm/Generic/Synchronization.h"
#include "waveasm/Import/MlirMemRef.h"

using namespace mlir;

namespace waveasm::source {

using gen::Builder;
using gen::Pointer;
using gen::Space;

namespace {

/// Takes the base off the front of a memref's parts.
Pointer takeBase(Importer &im, const MemRefLayout &layout, ArrayRef<Node *> &parts) {
  Node *address = parts.consume_front();
  if (layout.space == Space::Flat)
    return im.resolveFlat(address);
  return {layout.space, address, layout.space == Space::Buffer ? parts.consume_front() : nullptr};
}

Node *scaled(Builder &b, Node *value, int64_t scale) {
  return scale == 1 ? value : b.mul(value, b.constant(value->type, scale));
}

bool startsByte(const Place &place) {
  return place.layout->storageBits != 4 || place.index->facts.trailingZeros() > 0;
}

/// The byte that holds a four-bit element, and the element's first bit in it as an i32.
std::pair<Pointer, Node *> findNibble(Builder &b, const Place &place) {
  Pointer byte = place.base;
  byte.address = b.offset(byte.address, b.ashr(place.index, 1));
  return {byte, b.shl(b.bitAnd(b.resize(place.index, gen::kI32, false), b.i32(1)), 2)};
}

Node *loadNibble(Builder &b, const Place &place, const gen::AccessOptions &options) {
  auto [byte, shift] = findNibble(b, place);
  Node *bits = b.zext(gen::load(b, byte, gen::kI8, options), gen::kI32);
  return b.trunc(b.binary(gen::Op::LShr, bits, shift), gen::Type::integer(4));
}

/// Atomic, because another lane may be writing the other half of the byte.
void storeNibble(Builder &b, const Place &place, Node *value) {
  auto [byte, shift] = findNibble(b, place);
  auto placed = [&](Node *bits) { return b.trunc(b.binary(gen::Op::Shl, bits, shift), gen::kI8); };
  Node *kept = b.bitNot(placed(b.i32(15))), *added = placed(b.zext(value, gen::kI32));
  gen::atomicUpdateWith(b, byte, gen::kI8, {.scope = gen::Scope::Agent},
                        [&](Node *old) { return b.bitOr(b.bitAnd(old, kept), added); });
}

/// Whether each element of a value is padded to the memref's room for one.
bool isPadded(const MemRefLayout &layout) {
  return !layout.element.isVector() && layout.element.bits() != layout.storageBits;
}

gen::AccessOptions aligned(gen::AccessOptions options, const MemRefLayout &layout) {
  unsigned bits = layout.element.isVector() ? layout.element.elementBits : layout.storageBits;
  options.alignment = std::max(options.alignment, bits / 8);
  return options;
}

} // namespace

const MemRefLayout &layoutOf(Importer &im, Value memref) {
  return *im.infoOf(memref.getType()).layout;
}

Nodes mixedList(Importer &im, ArrayRef<int64_t> entries, ArrayRef<Node *> dynamic) {
  Nodes list;
  for (int64_t entry : entries)
    list.push_back(ShapedType::isDynamic(entry) ? dynamic.consume_front() : im.b.i64(entry));
  return list;
}

MemRef getMemRef(Importer &im, Value value) {
  const MemRefLayout &layout = layoutOf(im, value);
  ArrayRef<Node *> parts = im.partsOf(value);
  MemRef memref{takeBase(im, layout, parts)};
  memref.offset =
      ShapedType::isDynamic(layout.offset) ? parts.consume_front() : im.b.i64(layout.offset);
  memref.sizes = mixedList(im, layout.type.getShape(), parts);
  memref.strides = mixedList(im, layout.strides, parts.drop_front(layout.type.getNumDynamicDims()));
  return memref;
}

void setMemRef(Importer &im, Value value, const MemRef &memref) {
  const MemRefLayout &layout = layoutOf(im, value);
  Nodes parts{layout.space == Space::Flat ? im.makeFlat(memref.base) : memref.base.address};
  if (layout.space == Space::Lds)
    im.noteLdsBase(memref.base.address);
  if (layout.space == Space::Buffer)
    parts.push_back(memref.base.descriptor);
  auto keepDynamic = [&](ArrayRef<int64_t> entries, ArrayRef<Node *> nodes) {
    for (auto [entry, node] : llvm::zip(entries, nodes))
      if (ShapedType::isDynamic(entry))
        parts.push_back(node);
  };
  keepDynamic(layout.offset, memref.offset);
  keepDynamic(layout.type.getShape(), memref.sizes);
  keepDynamic(layout.strides, memref.strides);
  im.set(value, parts);
}

Nodes contiguousStrides(Builder &b, ArrayRef<Node *> sizes) {
  Nodes strides(sizes.size());
  for (size_t i = sizes.size(); i--;)
    strides[i] = i + 1 == sizes.size() ? b.i64(1) : b.mul(strides[i + 1], sizes[i + 1]);
  return strides;
}

void setMemRefAt(Importer &im, Value value, const Pointer &base, ArrayRef<Node *> dynamicSizes) {
  Nodes sizes = mixedList(im, layoutOf(im, value).type.getShape(), dynamicSizes);
  setMemRef(im, value, {base, im.b.i64(0), sizes, contiguousStrides(im.b, sizes)});
}

Pointer allocate(Importer &im, Type type, Space space, uint64_t alignment) {
  auto refuse = [&](const Twine &why) {
    return Pointer{Space::Private, im.fail("cannot allocate " + quoted(type) + ": " + why)};
  };
  const TypeInfo &info = im.infoOf(type);
  if (space != Space::Lds && space != Space::Private)
    return refuse("a kernel has only workgroup and private memory to give");
  if (info.parts.size() != 1)
    return refuse("its size is not static");
  const MemRefLayout &layout = *info.layout;
  if (layout.offset < 0 || llvm::any_of(layout.strides, [](int64_t s) { return s < 0; }))
    return refuse("it reaches below its base");

  uint64_t elements = layout.offset + 1;
  for (auto [size, stride] : llvm::zip(layout.type.getShape(), layout.strides))
    if (size > 0)
      elements = llvm::SaturatingMultiplyAdd<uint64_t>(size - 1, stride, elements);
  uint64_t bits = llvm::SaturatingMultiply<uint64_t>(elements, layout.storageBits);
  if (bits > INT32_MAX || alignment > INT16_MAX)
    return refuse("it is too large");
  // An atomic update of a narrow element covers the whole dword around it.
  uint64_t bytes = llvm::alignTo(bits, 32) / 8;
  alignment = std::max<uint64_t>(alignment, kLdsAlignment);
  return {space, space == Space::Lds ? im.b.allocateLds(bytes, alignment)
                                     : im.b.allocateScratch(bytes, alignment)};
}

Place Place::of(Importer &im, Value memref, ArrayRef<Node *> indices) {
  Builder &b = im.b;
  const MemRefLayout &layout = layoutOf(im, memref);
  ArrayRef<Node *> parts = im.partsOf(memref);
  Place place{&layout, takeBase(im, layout, parts), nullptr};
  gen::Type type = addressType(place.base.space);
  auto add = [&](Node *term) { place.index = place.index ? b.add(place.index, term) : term; };

  uint64_t constant = 0;
  if (ShapedType::isDynamic(layout.offset))
    add(b.resize(parts.consume_front(), type, true));
  else
    constant = layout.offset;
  parts = parts.drop_front(layout.type.getNumDynamicDims());
  for (auto [index, stride] : llvm::zip(indices, layout.strides)) {
    if (ShapedType::isDynamic(stride))
      add(b.mul(b.resize(index, type, true), b.resize(parts.consume_front(), type, true)));
    else if (index->isConstant())
      constant += uint64_t(index->signedValue()) * stride;
    else
      add(scaled(b, b.resize(index, type, true), stride));
  }
  if (!place.index)
    place.index = b.constant(type, 0);
  return place.advanced(b, int64_t(constant));
}

Place Place::advanced(Builder &b, Node *elements) const {
  return {layout, base, b.add(index, b.resize(elements, index->type, true)), constant};
}

Place Place::advanced(Builder &b, int64_t elements) const {
  // Without its constant, a flat address might lie in another aperture.
  if (layout->storageBits == 4 || base.space == Space::Flat)
    return advanced(b, b.constant(index->type, elements));
  return {layout, base, index, constant + elements};
}

Pointer Place::pointer(Importer &im) const {
  if (!startsByte(*this))
    im.fail("needs an address, but this four-bit element may lie in the middle of a byte");
  Pointer result = base;
  result.address = im.b.offset(base.address, layout->storageBits == 4
                                                 ? im.b.ashr(index, 1)
                                                 : scaled(im.b, index, layout->storageBits / 8));
  if (constant)
    result.address = im.b.offset(result.address,
                                 im.b.constant(index->type, constant * (layout->storageBits / 8)));
  return result;
}

gen::AccessOptions accessOptions(Importer &im, std::optional<uint64_t> alignment, bool nontemporal,
                                 bool isStore) {
  return {.alignment = unsigned(std::min<uint64_t>(alignment.value_or(1), kLdsAlignment)),
          .cache = nontemporal ? gen::nonTemporalPolicy(im.target(), isStore) : uint8_t(0)};
}

Node *load(Importer &im, const Place &place, gen::Type type, gen::AccessOptions options) {
  Builder &b = im.b;
  const MemRefLayout &layout = *place.layout;
  options = aligned(options, layout);
  if (isPadded(layout)) {
    gen::Type stored = gen::Type::integer(layout.storageBits).vector(type.lanes);
    return b.trunc(gen::load(b, place.pointer(im), stored, options), type.element());
  }
  if (startsByte(place) && type.bits() % 8 == 0)
    return gen::load(b, place.pointer(im), type, options);
  Nodes elements;
  for (unsigned i = 0; i < type.lanes; ++i)
    elements.push_back(loadNibble(b, place.advanced(b, i), {.cache = options.cache}));
  return b.vector(elements);
}

void store(Importer &im, const Place &place, Node *value, gen::AccessOptions options) {
  Builder &b = im.b;
  const MemRefLayout &layout = *place.layout;
  if (isPadded(layout))
    value = b.zext(value, gen::Type::integer(layout.storageBits));
  if (startsByte(place) && value->type.bits() % 8 == 0)
    return gen::store(b, place.pointer(im), value, aligned(options, layout));
  for (unsigned i = 0; i < value->type.lanes; ++i)
    storeNibble(b, place.advanced(b, i), b.element(value, i));
}

void MaskedRuns::add(Builder &b, const Place &first, Node *mask) {
  for (unsigned i = 0; i < mask->type.lanes; ++i, ++elements) {
    Node *guard = b.element(mask, i);
    if (i && runs.back().mask == guard)
      ++runs.back().count;
    else
      runs.push_back({first.advanced(b, i), guard, elements, 1});
  }
}

/// Visits the runs that share a mask, with the condition under which they may touch memory. Where
/// the buffer's bounds check can do the masking, that is true, and the runs' places say the rest.
void MaskedRuns::forEachGroup(Importer &im, GroupFn visit) const {
  Builder &b = im.b;
  for (ArrayRef<Run> rest = runs; !rest.empty();) {
    Run run = rest.front();
    if (!run.mask->isConstant() && run.place.layout->storageBits != 4 &&
        im.boundedDescriptors.contains(run.place.base.descriptor)) {
      run.place.base.address =
          b.select(run.mask, run.place.pointer(im).address, b.i32(Importer::kOutOfRange));
      run.place.index = b.i32(0);
      run.place.constant = 0;
      visit(run, b.i1(true));
      rest = rest.drop_front();
      continue;
    }
    ArrayRef<Run> group = rest.take_while([&](const Run &other) { return other.mask == run.mask; });
    visit(group, run.mask);
    rest = rest.drop_front(group.size());
  }
}

/// The op's alignment is that of its first element only.
static gen::AccessOptions optionsAt(unsigned element, gen::AccessOptions options) {
  if (element)
    options.alignment = 1;
  return options;
}

Node *MaskedRuns::load(Importer &im, Node *passThrough, const gen::AccessOptions &options) const {
  Builder &b = im.b;
  Nodes pieces;
  forEachGroup(im, [&](ArrayRef<Run> group, Node *condition) {
    Nodes others;
    for (const Run &run : group)
      others.push_back(b.element(passThrough, run.firstElement, run.count));
    auto loadAll = [&] {
      Nodes loaded;
      for (auto [run, other] : llvm::zip(group, others)) {
        Node *value =
            source::load(im, run.place, other->type, optionsAt(run.firstElement, options));
        // A load out of range gives zero by itself.
        if (run.mask != condition && other != b.constant(other->type, 0))
          value = b.select(run.mask, value, other);
        loaded.push_back(value);
      }
      return loaded;
    };
    llvm::append_range(pieces, b.ifElse(condition, loadAll, [&] { return others; }));
  });
  return b.vector(pieces);
}

void MaskedRuns::store(Importer &im, Node *value, const gen::AccessOptions &options) const {
  forEachGroup(im, [&](ArrayRef<Run> group, Node *condition) {
    im.b.ifThen(condition, [&] {
      for (const Run &run : group)
        source::store(im, run.place, im.b.element(value, run.firstElement, run.count),
                      optionsAt(run.firstElement, options));
    });
  });
}

} // namespace waveasm::source
