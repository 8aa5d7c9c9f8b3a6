// The amdgpu dialect.

#include "Dialects.h"

#include "waveasm/Generic/Intrinsics.h"
#include "waveasm/Generic/Lanes.h"
#include "waveasm/Generic/Matrix.h"
#include "waveasm/Target/WaitFields.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace waveasm::source {
namespace {

using gen::Builder;
using gen::FloatFormat;
using gen::kI32;
using gen::kI64;
using gen::Space;

/// Returns null if `result` is void.
Node *call(Importer &im, const Twine &name, gen::Type result,
           ArrayRef<gen::IntrinsicArgument> arguments, uint32_t ldsSet = 0) {
  std::optional<gen::Intrinsic> intrinsic = gen::Intrinsic::find(("amdgcn." + name).str());
  if (!intrinsic)
    return im.fail("has no instruction for these types", result);
  bool hasResult = result != gen::kVoid;
  Nodes results = intrinsic->build(
      im.b, {.arguments = arguments, .results = ArrayRef(&result, hasResult), .ldsSet = ldsSet});
  return hasResult ? results.front() : nullptr;
}

// Buffers.

/// The bytes from a memref's offset to the end of its largest dimension.
Node *extentOf(Importer &im, const MemRef &memref, const MemRefLayout &layout) {
  Builder &b = im.b;
  Node *elements = b.i64(memref.sizes.empty());
  for (auto [size, stride] : llvm::zip(memref.sizes, memref.strides))
    elements = b.binary(gen::Op::UMax, elements, b.mul(size, stride));
  return layout.storageBits == 4 ? b.lshr(b.add(elements, b.i64(1)), 1)
                                 : b.mul(elements, b.i64(layout.storageBits / 8));
}

struct BufferView {
  bool checksBounds, startsAtOffset = true;
  Node *validBytes = nullptr, *cacheStride = nullptr;
};

MemRef viewAsBuffer(Importer &im, Value source, BufferView view) {
  Builder &b = im.b;
  const MemRefLayout &layout = layoutOf(im, source);
  MemRef memref = getMemRef(im, source);
  if (addressType(memref.base.space) != kI64) {
    im.fail("needs a memref in global memory");
    memref.base = {Space::Global, b.undef(kI64)};
  }
  if (view.startsAtOffset) {
    memref.base = Place{&layout, memref.base, memref.offset}.pointer(im);
    memref.offset = b.i64(0);
  }
  // gfx1250 has no switch for the bounds check, and CDNA ignores it, as in MLIR's lowering.
  constexpr unsigned kWideRecordBits = 45;
  bool isWide = im.target().is(chips::Gfx1250);
  if (!view.validBytes && isWide && !view.checksBounds)
    view.validBytes = b.i64(llvm::maxUIntN(kWideRecordBits));
  if (!view.validBytes) {
    // Without `startsAtOffset` the records must reach past the offset too.
    Node *skipped = Place{&layout, {Space::Global, b.i64(0)}, memref.offset}.pointer(im).address;
    view.validBytes = b.binary(gen::Op::UMin, b.add(skipped, extentOf(im, memref, layout)),
                               b.i64(llvm::maxUIntN(isWide ? kWideRecordBits : 32)));
  }
  constexpr unsigned kCacheSwizzle = 1 << 14;
  Node *stride =
      view.cacheStride && im.target().is(chips::Cdna)
          ? b.bitOr(b.zext(view.cacheStride, gen::kI16), b.constant(gen::kI16, kCacheSwizzle))
          : b.constant(gen::kI16, 0);
  Node *descriptor =
      gen::makeDescriptor(b, memref.base.address, stride, view.validBytes,
                          b.i32(gen::rawBufferFlags(im.target(), view.checksBounds)));
  const gen::Facts &records = view.validBytes->facts;
  if (view.checksBounds && records.isNonNegative() && records.max <= Importer::kOutOfRange)
    im.boundedDescriptors.insert(descriptor);
  memref.base = {Space::Buffer, b.i32(0), descriptor};
  return memref;
}

Node *getIfGiven(Importer &im, Value value) { return value ? im.get(value) : nullptr; }

void castToBuffer(Importer &im, amdgpu::FatRawBufferCastOp op) {
  setMemRef(
      im, op,
      viewAsBuffer(im, op.getSource(),
                   {op.getBoundsCheck(), op.getResetOffset(), getIfGiven(im, op.getValidBytes()),
                    getIfGiven(im, op.getCacheSwizzleStride())}));
}

template <typename RawOp>
Place rawPlace(Importer &im, RawOp op) {
  Builder &b = im.b;
  MemRef buffer = viewAsBuffer(im, op.getMemref(), {op.getBoundsCheck()});
  Place place{&layoutOf(im, op.getMemref()), buffer.base, b.i32(op.getIndexOffset().value_or(0))};
  for (auto [index, stride] : llvm::zip(op.getIndices(), buffer.strides))
    place = place.advanced(b, b.mul(im.get(index), b.trunc(stride, kI32)));
  if (op.getSgprOffset())
    place.base.scalarOffset =
        Place{place.layout, buffer.base, im.get(op.getSgprOffset())}.pointer(im).address;
  return place;
}

/// These ops ask for the instruction itself, wherever the memory may be.
constexpr gen::Synchronization kRawAtomic{
    .scope = gen::Scope::Agent, .noRemoteMemory = true, .noFineGrainedMemory = true};

template <gen::AtomicKind kind, typename RawOp>
void rawAtomic(Importer &im, RawOp op) {
  gen::atomicUpdate(im.b, kind, rawPlace(im, op).pointer(im), im.get(op.getValue()), kRawAtomic);
}

/// The raw loads and stores take any type with the memref's elements, another memref included.
bool isPlainValue(Importer &im, Value value) {
  if (isa<MemRefType>(value.getType()))
    im.fail("moves only scalars and vectors");
  return !im.b.failure();
}

// Transfers to and from LDS.

void gatherToLds(Importer &im, amdgpu::GatherToLDSOp op) {
  Builder &b = im.b;
  gen::Type transfer = im.typeOf(op.getTransferType());
  if (transfer.bits() % 8 || isa<MemRefType>(op.getTransferType()))
    im.fail("must transfer whole bytes");
  else if (im.require(chips::Cdna))
    call(im, "load.to.lds", gen::kVoid,
         {Place::of(im, op.getSrc(), op.getSrcIndices()).pointer(im),
          Place::of(im, op.getDst(), op.getDstIndices()).pointer(im), b.i32(transfer.bits() / 8),
          b.i32(0), b.i32(0)});
}

Node *transposeLoad(Importer &im, amdgpu::TransposeLoadOp op) {
  gen::Type type = im.resultType(op);
  if (!im.require(chips::Gfx950))
    return im.b.undef(type);
  Node *words = call(
      im, "ds.read.tr" + Twine(unsigned(type.elementBits)) + ".b" + Twine(type.bits()),
      kI32.vector(type.dwords()), {Place::of(im, op.getSrc(), op.getSrcIndices()).pointer(im)});
  return im.b.bitcast(words, type);
}

/// One of the register groups of a tensor descriptor, filled in field by field.
class DescriptorGroup {
public:
  DescriptorGroup(Builder &b, unsigned dwords) : b(b), words(dwords, b.i32(0)) {}

  /// `value` is taken as unsigned, and may be null for zero. The ops promise that it fits a field
  /// narrower than a dword.
  void put(unsigned firstBit, Node *value, unsigned bits = 32) {
    if (!value)
      return;
    if (bits > 32) {
      put(firstBit, b.trunc(value, kI32));
      return put(firstBit + 32,
                 b.bitAnd(b.slice(value, 32, kI32), b.i32(llvm::maxUIntN(bits - 32))), bits - 32);
    }
    value = b.resize(value, kI32, false);
    unsigned word = firstBit / 32, shift = firstBit % 32;
    words[word] = b.bitOr(words[word], b.shl(value, shift));
    if (shift + bits > 32)
      words[word + 1] = b.bitOr(words[word + 1], b.lshr(value, 32 - shift));
  }
  void flag(unsigned bit, bool isSet) { put(bit, b.i32(isSet), 1); }
  Node *finish() { return b.vector(words); }

private:
  Builder &b;
  Nodes words;
};

template <typename BaseOp>
Node *makeTensorBase(Importer &im, BaseOp op) {
  Builder &b = im.b;
  if (!im.require(chips::Gfx1250))
    return b.undef(im.resultType(op));
  // Bits 30 and 31 are as in AMD's own descriptor headers; MLIR 22's lowering exchanges them.
  constexpr unsigned kValid = 0, kWideIndices = 30, kGathers = 31, kLds = 32, kGlobal = 64,
                     kImageType = 127;
  DescriptorGroup group(b, 4);
  group.flag(kValid, true);
  if constexpr (BaseOp::isGather()) {
    group.flag(kGathers, true);
    group.flag(kWideIndices, op.getBase().getType().getIndexType().isInteger(32));
  }
  gen::Pointer global = Place::of(im, op.getGlobal(), op.getGlobalIndices()).pointer(im);
  if (addressType(global.space) != kI64)
    return im.fail("needs a memref in global memory", im.resultType(op));
  group.put(kLds, Place::of(im, op.getLds(), op.getLdsIndices()).pointer(im).address);
  group.put(kGlobal, global.address, 57);
  group.flag(kImageType, true);
  return group.finish();
}

template <typename DescriptorOp>
void makeTensorDescriptor(Importer &im, DescriptorOp op) {
  Builder &b = im.b;
  if (!im.require(chips::Gfx1250))
    return;
  // The hardware counts dimensions from the innermost.
  auto reversed = [&](ArrayRef<int64_t> entries, ValueRange dynamic) {
    Nodes list(llvm::reverse(mixedList(im, entries, im.getAll(dynamic))));
    list.resize(5, nullptr);
    return list;
  };
  Nodes sizes = reversed(op.getGlobalStaticSizes(), op.getGlobalDynamicSizes());
  Nodes strides = reversed(op.getGlobalStaticStrides(), op.getGlobalDynamicStrides());
  Nodes tile = reversed(op.getSharedStaticSizes(), op.getSharedDynamicSizes());
  auto lessOne = [&](Node *value) { return b.sub(value, b.constant(value->type, 1)); };
  bool iterates = op.getGlobalIncrement() != nullptr;

  DescriptorGroup first(b, 8), second(b, 4), third(b, 4);
  if (op.getWorkgroupMask()) {
    first.put(0, b.bitcast(im.get(op.getWorkgroupMask()), gen::kI16), 16);
    first.put(21, op.getEarlyTimeout() ? im.get(op.getEarlyTimeout()) : b.i1(true), 1);
  }
  first.put(16, b.i32(llvm::Log2_32(op.getElementTypeWidth() / 8)), 2);
  if (op.getAtomicBarrierAddress()) {
    Node *barrier = Place::of(im, op.getAtomicBarrierAddress(), op.getAtomicBarrierIndices())
                        .pointer(im)
                        .address;
    first.flag(18, true);
    first.put(32, b.trunc(b.lshr(barrier, 3), gen::kI16), 16);
  }
  first.flag(19, iterates);
  if (op.getPadAmount() && op.getPadInterval()) {
    Node *log2 = gen::integerFunction(b, gen::IntegerFunction::CountTrailingZeros,
                                      im.get(op.getPadInterval()));
    first.flag(20, true);
    first.put(22, lessOne(log2), 3);
    first.put(25, lessOne(im.get(op.getPadAmount())), 7);
  }
  first.put(48, sizes[0]);
  first.put(80, sizes[1]);
  first.put(112, tile[0], 16);
  first.put(160, strides[1], 48);

  if constexpr (DescriptorOp::isGather()) {
    Node *indices = im.get(op.getIndices());
    first.put(128, b.i32(indices->type.lanes), 16);
    for (unsigned i = 0, bits = indices->type.elementBits; i < indices->type.lanes; ++i)
      (i * bits < 128 ? second : third).put(i * bits % 128, b.element(indices, i), bits);
  } else {
    first.put(128, tile[1], 16);
    first.put(144, tile[2], 16);
    first.put(208, strides[2], 48);
    second.put(0, sizes[2]);
    second.put(32, iterates ? getIfGiven(im, op.getLdsIncrement()) : sizes[3]);
    second.put(64, iterates ? im.get(op.getGlobalIncrement()) : strides[3], 48);
    second.put(112, op.getIterationCount() ? lessOne(im.get(op.getIterationCount())) : tile[3], 16);
    third.put(0, strides[4], 48);
    third.put(48, sizes[4]);
    third.put(80, tile[4], 16);
  }
  im.set(op, {im.get(op.getBase()), first.finish(), second.finish(), third.finish()});
}

/// The allocations that an LDS address may lie in; zero where that is not known.
uint32_t ldsSetOf(const Node *address) {
  while (address->is(gen::Op::Offset))
    address = address->operand(0);
  return address->is(gen::Op::LdsAddress) ? 1u << (address->imm >> 32) % 32 : 0;
}

void transferTensor(Importer &im, Operation *op) {
  Builder &b = im.b;
  if (!im.require(chips::Gfx1250))
    return;
  ArrayRef<Node *> groups = im.partsOf(op->getOperand(0));
  // A barrier that the transfer signals may be in another allocation, but is no plain access.
  uint32_t ldsSet = ldsSetOf(b.element(groups[0], 1));
  Node *unused = DescriptorGroup(b, 4).finish();
  bool isShort = groups[2] == unused && groups[3] == unused;
  SmallVector<gen::IntrinsicArgument> arguments(groups.take_front(isShort ? 2 : 4));
  arguments.push_back(b.i32(0));
  call(im,
       Twine(isa<amdgpu::TensorLoadToLDSOp>(op) ? "tensor.load.to.lds" : "tensor.store.from.lds") +
           (isShort ? ".d2" : ""),
       gen::kVoid, arguments, ldsSet);
}

void waitForCounters(Importer &im, amdgpu::MemoryCounterWaitOp op) {
  Builder &b = im.b;
  constexpr uint32_t kMostCounted = 63, kMostExports = 7;
  auto count = [](std::optional<uint32_t> given, uint32_t most = kMostCounted) {
    return std::min(given.value_or(most), most);
  };
  auto wait = [&](Opcode opcode, std::optional<uint32_t> given, uint32_t most = kMostCounted) {
    if (given)
      b.effect(opcode, count(given, most));
  };
  if (op.getTensor() && !im.require(chips::Gfx1250))
    return;
  uint32_t exports = count(op.getExp(), kMostExports);
  if (im.target().is(chips::Cdna)) {
    // Loads and stores share one counter.
    uint32_t memory = op.getLoad() && op.getStore()
                          ? count(count(op.getLoad()) + count(op.getStore()))
                          : count(op.getLoad() ? op.getLoad() : op.getStore());
    b.effect(Opcode::s_waitcnt,
             encodeWaitCounts(im.target(), {memory, exports, count(op.getDs())}));
  } else if (im.target().is(chips::Gfx1100)) {
    b.effect(Opcode::s_waitcnt,
             encodeWaitCounts(im.target(), {count(op.getLoad()), exports, count(op.getDs())}));
    wait(Opcode::s_waitcnt_vscnt, op.getStore());
  } else {
    wait(Opcode::s_wait_dscnt, op.getDs());
    wait(Opcode::s_wait_loadcnt, op.getLoad());
    wait(Opcode::s_wait_storecnt, op.getStore());
    wait(Opcode::s_wait_tensorcnt, op.getTensor());
    // gfx1250 has no exports to wait for.
    if (info(Opcode::s_wait_expcnt).existsOn(im.target()))
      wait(Opcode::s_wait_expcnt, op.getExp(), kMostExports);
  }
}

// Lanes.

Node *moveDpp(Importer &im, amdgpu::DPPOp op) {
  using namespace gen::dppControl;
  // In the order of MLIR's enumeration.
  static constexpr unsigned kControls[] = {0,
                                           RowShiftLeft,
                                           RowShiftRight,
                                           RowRotateRight,
                                           WaveShiftLeft,
                                           WaveShiftRight,
                                           WaveRotateRight,
                                           WaveRotateLeft,
                                           RowMirror,
                                           RowHalfMirror,
                                           RowBroadcast15,
                                           RowBroadcast31};
  static_assert(std::size(kControls) == amdgpu::getMaxEnumValForDPPPerm() + 1);
  unsigned control = kControls[unsigned(op.getKind())];
  Attribute argument = op.getPermArgumentAttr();
  Node *value = im.get(op.getSrc());
  if (op.getKind() == amdgpu::DPPPerm::quad_perm) {
    for (auto [lane, source] : llvm::enumerate(cast<ArrayAttr>(argument).getAsRange<IntegerAttr>()))
      control |= source.getInt() << 2 * lane;
  } else if (control <= RowRotateRight) {
    auto amount = dyn_cast_if_present<IntegerAttr>(argument);
    if (!amount || amount.getValue().uge(16))
      return im.fail("needs an amount from 1 to 15", value->type);
    control += amount.getInt();
  }
  if (!isPlainValue(im, op.getSrc()))
    return value;
  return gen::moveDpp(im.b, im.get(op.getOld()), value,
                      {control, op.getRowMask(), op.getBankMask(), op.getBoundCtrl()});
}

Node *swizzle(Importer &im, amdgpu::SwizzleBitModeOp op) {
  Node *value = im.get(op.getSrc());
  if ((op.getAndMask() | op.getOrMask() | op.getXorMask()) > 31)
    return im.fail("needs masks of five bits", value->type);
  return gen::swizzle(im.b, value, op.getAndMask() | op.getOrMask() << 5 | op.getXorMask() << 10);
}

Node *swapRows(Importer &im, amdgpu::PermlaneSwapOp op) {
  Builder &b = im.b;
  Node *value = im.get(op.getSrc());
  auto [even, odd] =
      gen::swapRows(b, op.getRowLength(), value, value, op.getFetchInactive(), op.getBoundCtrl());
  Node *rowBit = b.bitAnd(b.laneId(), b.i32(op.getRowLength()));
  return b.select(b.compare(gen::Predicate::Eq, rowBit, b.i32(0)), odd, even);
}

// Narrow floats.

/// "fp8" or "bf8" for the 8-bit formats that the target's instructions use: gfx942 has its own.
std::optional<gen::SmallFloat> smallFloatOf(Importer &im, Type type) {
  using enum gen::SmallFloat;
  Type element = getElementTypeOrSelf(type);
  if (!isa<FloatType>(element) || element.getIntOrFloatBitWidth() > 8)
    return std::nullopt;
  bool isFnuz = im.target().is(chips::Gfx942);
  const std::pair<FloatFormat, gen::SmallFloat> formats[] = {
      {isFnuz ? FloatFormat::Fp8E4M3Fnuz : FloatFormat::Fp8E4M3, Fp8},
      {isFnuz ? FloatFormat::Fp8E5M2Fnuz : FloatFormat::Fp8E5M2, Bf8},
      {FloatFormat::Fp6E2M3, Fp6},
      {FloatFormat::Fp6E3M2, Bf6},
      {FloatFormat::Fp4E2M1, Fp4}};
  for (auto [format, small] : formats)
    if (format == im.formatOf(element))
      return small;
  im.fail(im.target().chipName() + " has no instruction for " + quoted(element));
  return Fp8;
}

/// As the names of intrinsics spell the element type.
StringRef floatName(Importer &im, Type type) {
  static constexpr const char *kNames[] = {"fp8", "bf8", "fp6", "bf6", "fp4"};
  if (std::optional<gen::SmallFloat> small = smallFloatOf(im, type))
    return kNames[unsigned(*small)];
  gen::Type element = im.typeOf(type).element();
  return element == gen::kF32 ? "f32" : element == gen::kF16 ? "f16" : "bf16";
}

/// Up to a dword of bits, with zeros above them. Undefined for no value.
Node *asWord(Importer &im, Value value) {
  if (!value)
    return im.b.undef(kI32);
  Node *bits = im.get(value);
  return im.b.zext(im.b.bitcast(bits, gen::Type::integer(bits->type.bits())), kI32);
}

/// Selects the part of a dword that holds a pair of narrow floats.
Node *pairSelector(Importer &im, Type packed, unsigned index) {
  bool isFp4 = im.typeOf(packed).elementBits == 4;
  if (index >= (isFp4 ? 4 : 2))
    im.fail("selects a pair outside the dword");
  return isFp4 ? im.b.i32(index) : im.b.i1(index);
}

Node *extendPacked(Importer &im, amdgpu::ExtPackedFp8Op op) {
  unsigned count = im.resultType(op).lanes;
  if ((op.getIndex() + 1) * count > 4)
    return im.fail("selects a pair outside the dword", im.resultType(op));
  Node *bytes =
      im.b.slice(asWord(im, op.getSource()), 8 * count * op.getIndex(), gen::kI8.vector(count));
  return im.widen(bytes, op.getSource().getType());
}

Node *truncatePair(Importer &im, amdgpu::PackedTrunc2xFp8Op op) {
  Builder &b = im.b;
  Node *second = op.getSourceB() ? im.get(op.getSourceB()) : b.constant(gen::kF32, 0);
  return b.bitcast(call(im, "cvt.pk." + floatName(im, op.getType()) + ".f32", kI32,
                        {im.get(op.getSourceA()), second, asWord(im, op.getExisting()),
                         b.i1(op.getWordIndex())}),
                   im.resultType(op));
}

Node *roundStochastically(Importer &im, amdgpu::PackedStochRoundFp8Op op) {
  return im.b.bitcast(call(im, "cvt.sr." + floatName(im, op.getType()) + ".f32", kI32,
                           {im.get(op.getSource()), im.get(op.getStochiasticParam()),
                            asWord(im, op.getExisting()), im.b.i32(op.getStoreIndex())}),
                      im.resultType(op));
}

Node *extendScaled(Importer &im, amdgpu::ScaledExtPackedOp op) {
  Type from = op.getSource().getType();
  return call(
      im, "cvt.scalef32.pk." + floatName(im, op.getType()) + "." + floatName(im, from),
      im.resultType(op),
      {asWord(im, op.getSource()), im.get(op.getScale()), pairSelector(im, from, op.getIndex())});
}

Node *truncateScaled(Importer &im, amdgpu::PackedScaledTruncOp op) {
  Builder &b = im.b;
  Node *source = im.get(op.getSource());
  if (!source->type.isVector())
    source = b.vector({source, b.constant(source->type, 0)});
  gen::Type word = im.resultType(op).elementBits == 4 ? kI32 : gen::kI16.vector(2);
  SmallVector<gen::IntrinsicArgument> arguments{
      b.bitcast(op.getExisting() ? im.get(op.getExisting()) : b.i32(0), word)};
  if (source->type.element() == gen::kF32)
    arguments.append({b.element(source, 0), b.element(source, 1)});
  else
    arguments.push_back(source);
  arguments.append({im.get(op.getScale()), pairSelector(im, op.getType(), op.getIndex())});
  return b.bitcast(call(im,
                        "cvt.scalef32.pk." + floatName(im, op.getType()) + "." +
                            floatName(im, op.getSource().getType()),
                        word, arguments),
                   im.resultType(op));
}

Node *extendScaledMatrix(Importer &im, amdgpu::ScaledExtPackedMatrixOp op) {
  Builder &b = im.b;
  Node *source = im.get(op.getSource());
  unsigned half = op.getFirstScaleLane() / 16, byte = op.getFirstScaleByte();
  unsigned selector =
      (op.getBlockSize() == 16) |
      (source->type.elementBits == 8 ? byte << 1 | half << 3 : (byte == 2) << 1 | half << 2);
  return call(im,
              "cvt.scale.pk" + Twine(source->type.lanes) + "." + floatName(im, op.getType()) + "." +
                  floatName(im, op.getSource().getType()),
              im.resultType(op),
              {b.bitcast(source, kI32.vector(source->type.dwords())), asWord(im, op.getScale()),
               b.i32(selector)});
}

// Matrices.

MatrixElement matrixElement(Importer &im, Value operand, bool isSum) {
  using enum MatrixElement;
  if (std::optional<gen::SmallFloat> small = smallFloatOf(im, operand.getType()))
    return *small == gen::SmallFloat::Fp8 ? Fp8 : *small == gen::SmallFloat::Bf8 ? Bf8 : F8F6F4;
  gen::Type element = im.get(operand)->type.element();
  if (element.isFloat())
    return element == gen::kF64   ? F64
           : element == gen::kF32 ? F32
           : element == gen::kF16 ? F16
                                  : BF16;
  // An MFMA may take its bytes packed in one integer.
  return isSum ? I32 : element.bits() == 4 ? I4 : I8;
}

struct MatrixProduct {
  template <typename MatrixOp>
  MatrixProduct(Importer &im, MatrixOp op, MatrixFamily family)
      : im(im), aType(op.getSourceA().getType()), bType(op.getSourceB().getType()),
        operands{im.get(op.getSourceA()), im.get(op.getSourceB()), im.get(op.getDestC())} {
    MatrixElement sum = matrixElement(im, op.getDestC(), true);
    shape = {family,
             uint8_t(op.getM()),
             uint8_t(op.getN()),
             uint8_t(op.getK()),
             1,
             matrixElement(im, op.getSourceA(), false),
             matrixElement(im, op.getSourceB(), false),
             sum,
             sum};
  }

  /// Takes the row whose modifiers name the formats.
  void useFormats() {
    std::optional<gen::SmallFloat> a = smallFloatOf(im, aType), b = smallFloatOf(im, bType);
    if (!a || !b)
      return;
    shape.a = shape.b = MatrixElement::F8F6F4;
    modifiers.aFormat = uint8_t(*a);
    modifiers.bFormat = uint8_t(*b);
  }

  Node *build() { return gen::matrixMultiply(im.b, shape, operands.c->type, operands, modifiers); }

  Importer &im;
  Type aType, bType;
  gen::MatrixOperands operands;
  MatrixShape shape;
  Modifiers modifiers;
};

uint8_t saturatedByte(uint32_t value) { return std::min<uint32_t>(value, UINT8_MAX); }

Node *mfma(Importer &im, amdgpu::MFMAOp op) {
  MatrixProduct product(im, op, MatrixFamily::Mfma);
  product.shape.blocks = op.getBlocks();
  if (op.getReducePrecision() && product.shape.a == MatrixElement::F32 &&
      product.operands.a->type.isVector())
    product.shape.a = product.shape.b = MatrixElement::XF32;
  if (product.operands.a->type.lanes == 32)
    product.useFormats();
  product.modifiers.cbsz = saturatedByte(op.getCbsz());
  product.modifiers.abid = saturatedByte(op.getAbid());
  product.modifiers.blgp = uint8_t(op.getBlgp());
  product.modifiers.neg = op.getNegateA() | op.getNegateB() << 1 | op.getNegateC() << 2;
  return product.build();
}

Node *scaledMfma(Importer &im, amdgpu::ScaledMFMAOp op) {
  MatrixProduct product(im, op, MatrixFamily::Mfma);
  product.useFormats();
  product.shape.scaleBlock = 32;
  auto scales = [&](Value value, unsigned index, uint8_t &selector) {
    Node *bytes = im.get(value);
    selector = index;
    if (bytes->type.isVector() || index)
      return asWord(im, value);
    // One byte of a dword needs no shift, since the instruction can pick it.
    if (bytes->is(gen::Op::Slice) && bytes->imm % 8 == 0 &&
        bytes->operand(0)->type.bits() % 32 == 0) {
      selector = bytes->imm / 8 % 4;
      return im.b.slice(bytes->operand(0), bytes->imm / 32 * 32, kI32);
    }
    return im.b.anyext(bytes, kI32);
  };
  product.operands.aScales = scales(op.getScalesA(), op.getScalesIdxA(), product.modifiers.aScale);
  product.operands.bScales = scales(op.getScalesB(), op.getScalesIdxB(), product.modifiers.bScale);
  return product.build();
}

Node *sparseMfma(Importer &im, amdgpu::SparseMFMAOp op) {
  MatrixProduct product(im, op, MatrixFamily::Smfmac);
  product.operands.indices = asWord(im, op.getSparseIdx());
  product.modifiers.cbsz = saturatedByte(op.getCbsz());
  product.modifiers.abid = saturatedByte(op.getAbid());
  return product.build();
}

Node *wmma(Importer &im, amdgpu::WMMAOp op) {
  MatrixProduct product(im, op, MatrixFamily::Wmma);
  if (product.shape.d == MatrixElement::I32) {
    auto isSigned = [](Type type, bool saidUnsigned) {
      Type element = getElementTypeOrSelf(type);
      return element.isSignedInteger() || (element.isSignlessInteger() && !saidUnsigned);
    };
    product.modifiers.neg = isSigned(product.aType, op.getUnsignedA()) |
                            isSigned(product.bType, op.getUnsignedB()) << 1;
    product.modifiers.clamp = op.getClamp();
  } else if (op.getClamp()) {
    im.fail("can clamp only an integer sum");
  }
  product.modifiers.opSel = op.getSubwordOffset() << 2;
  return product.build();
}

Node *scaledWmma(Importer &im, amdgpu::ScaledWMMAOp op) {
  MatrixProduct product(im, op, MatrixFamily::Wmma);
  product.useFormats();
  if (op.getM() == 32 && product.modifiers.aFormat == uint8_t(gen::SmallFloat::Fp4) &&
      product.modifiers.bFormat == product.modifiers.aFormat) {
    product.shape.a = product.shape.b = MatrixElement::Fp4;
    product.modifiers = {};
  }
  product.operands.aScales = im.get(op.getScaleA());
  product.operands.bScales = im.get(op.getScaleB());
  product.shape.scaleBlock = op.getK() / product.operands.aScales->type.lanes;
  auto scaleFormat = [&](Value scales) {
    return im.formatOf(scales.getType()) == FloatFormat::Fp8E8M0 ? 0 : 2;
  };
  product.modifiers.aScale = op.getAFirstScaleLane() / 16;
  product.modifiers.bScale = op.getBFirstScaleLane() / 16;
  product.modifiers.aScaleFormat = scaleFormat(op.getScaleA());
  product.modifiers.bScaleFormat = scaleFormat(op.getScaleB());
  return product.build();
}

struct AmdgpuImport : ImportInterface {
  using ImportInterface::ImportInterface;

  void chooseHandler(HandlerChoice &c) const override {
    using namespace amdgpu;
    using gen::AtomicKind;
    c.on<castToBuffer>();
    c.on([](Importer &im, RawBufferLoadOp op) {
      if (isPlainValue(im, op))
        im.set(op, load(im, rawPlace(im, op), im.resultType(op)));
    });
    c.on([](Importer &im, RawBufferStoreOp op) {
      if (isPlainValue(im, op.getValue()))
        store(im, rawPlace(im, op), im.get(op.getValue()));
    });
    c.on([](Importer &im, RawBufferAtomicCmpswapOp op) {
      if (isPlainValue(im, op))
        im.set(op, gen::compareAndSwap(im.b, rawPlace(im, op).pointer(im), im.get(op.getCmp()),
                                       im.get(op.getSrc()), kRawAtomic));
    });
    c.on<rawAtomic<AtomicKind::FAdd, RawBufferAtomicFaddOp>>();
    c.on<rawAtomic<AtomicKind::FMaxNum, RawBufferAtomicFmaxOp>>();
    c.on<rawAtomic<AtomicKind::SMax, RawBufferAtomicSmaxOp>>();
    c.on<rawAtomic<AtomicKind::UMin, RawBufferAtomicUminOp>>();

    c.on<gatherToLds>();
    c.on<transposeLoad>();
    c.on<makeTensorBase<MakeDmaBaseOp>>();
    c.on<makeTensorBase<MakeGatherDmaBaseOp>>();
    c.on<makeTensorDescriptor<MakeDmaDescriptorOp>>();
    c.on<makeTensorDescriptor<MakeGatherDmaDescriptorOp>>();
    c.on<transferTensor, TensorLoadToLDSOp, TensorStoreFromLDSOp>();

    // On CDNA, releasing LDS also waits for the loads to it.
    c.on([](Importer &im, LDSBarrierOp) { fencedBarrier(im.b, false); });
    c.on<waitForCounters>();
    c.on([](Importer &im, SchedBarrierOp op) {
      im.b.effect(Opcode::sched_barrier, int32_t(op.getOpts()));
    });

    c.on<moveDpp>();
    c.on<swizzle>();
    c.on<swapRows>();

    c.on<extendPacked>();
    c.on<truncatePair>();
    c.on<roundStochastically>();
    c.on<extendScaled>();
    c.on<truncateScaled>();
    c.on<extendScaledMatrix>();

    c.on<mfma>();
    c.on<scaledMfma>();
    c.on<sparseMfma>();
    c.on<wmma>();
    c.on<scaledWmma>();
  }

  bool describeType(Importer &, Type type, TypeInfo &info) const override {
    if (isa<amdgpu::TDMDescriptorType>(type))
      info.parts = {kI32.vector(4), kI32.vector(8), kI32.vector(4), kI32.vector(4)};
    else if (isa<amdgpu::TDMBaseType, amdgpu::TDMGatherBaseType>(type))
      info.parts = {kI32.vector(4)};
    return !info.parts.empty();
  }

  std::optional<Space> memorySpace(Attribute attribute) const override {
    auto space = dyn_cast<amdgpu::AddressSpaceAttr>(attribute);
    if (space && space.getValue() == amdgpu::AddressSpace::FatRawBuffer)
      return Space::Buffer;
    return std::nullopt;
  }
};

} // namespace

void registerAmdgpu(DialectRegistry &registry) {
  attachImport<amdgpu::AMDGPUDialect, AmdgpuImport>(registry);
}

} // namespace waveasm::source
