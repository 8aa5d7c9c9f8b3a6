// Splits loads and stores into the target's widths, and lays out buffer descriptors.

#include "waveasm/Generic/Memory.h"

#include "llvm/ADT/STLExtras.h"

namespace waveasm::gen {

Opcode plainAccessOpcode(Space space, unsigned bytes, bool isStore) {
  using enum Opcode;
#define WIDTHS(family)                                                                             \
  {                                                                                                \
    {family##_load_ubyte,   family##_load_ushort,  family##_load_dword,                            \
     family##_load_dwordx2, family##_load_dwordx3, family##_load_dwordx4},                         \
    {                                                                                              \
      family##_store_byte, family##_store_short, family##_store_dword, family##_store_dwordx2,     \
          family##_store_dwordx3, family##_store_dwordx4                                           \
    }                                                                                              \
  }
  static constexpr Opcode kRows[][2][6] = {
      WIDTHS(flat),
      WIDTHS(global),
      {{ds_read_u8, ds_read_u16, ds_read_b32, ds_read_b64, ds_read_b96, ds_read_b128},
       {ds_write_b8, ds_write_b16, ds_write_b32, ds_write_b64, ds_write_b96, ds_write_b128}},
      WIDTHS(scratch),
      WIDTHS(buffer)};
#undef WIDTHS
  return kRows[unsigned(space)][isStore][bytes < 4 ? bytes - 1 : bytes / 4 + 1];
}

unsigned widestAccess(Space space, unsigned bytes, unsigned alignment) {
  if (bytes < 4)
    return std::min(bytes, 2u);
  // LDS takes any alignment, but slowly. Below a dword nothing narrower is any faster.
  unsigned limit = space == Space::Lds && alignment >= 4 ? std::min(alignment, 16u) : 16;
  return std::min(bytes & ~3u, limit);
}

Pointer advance(Builder &b, Pointer pointer, int64_t bytes) {
  pointer.address = b.offset(pointer.address, b.constant(pointer.address->type, bytes));
  return pointer;
}

static unsigned alignmentOf(const Pointer &pointer, const AccessOptions &options) {
  unsigned known = 1u << std::min(pointer.address->facts.trailingZeros(), 8u);
  return pointer.space == Space::Buffer ? options.alignment : std::max(options.alignment, known);
}

Node *access(Builder &b, Opcode opcode, const Pointer &pointer, Type type,
             llvm::ArrayRef<Node *> data, const AccessOptions &options) {
  Nodes operands{pointer.address, pointer.descriptor, pointer.scalarOffset};
  llvm::append_range(operands, data);
  Modifiers modifiers = info(opcode).defaultModifiers();
  modifiers.cache = info(opcode).format == Format::Ds ? 0 : options.cache;
  modifiers.isVolatile = options.isVolatile;
  modifiers.invariant = options.invariant;
  return b.access(opcode, type, operands, alignmentOf(pointer, options), modifiers);
}

using PieceFn = llvm::function_ref<void(const Pointer &, unsigned firstByte, unsigned bytes,
                                        const AccessOptions &)>;

static void forEachPiece(Builder &b, const Pointer &pointer, Type type, AccessOptions options,
                         PieceFn fn) {
  if (type.bits() % 8)
    b.fail("cannot access a value of " + llvm::Twine(type.bits()) + " bits: not whole bytes");
  unsigned total = type.bits() / 8, alignment = alignmentOf(pointer, options);
  for (unsigned done = 0, bytes; done < total; done += bytes) {
    options.alignment = llvm::MinAlign(alignment, done);
    bytes = widestAccess(pointer.space, total - done, options.alignment);
    fn(advance(b, pointer, done), done, bytes, options);
  }
}

Node *load(Builder &b, const Pointer &pointer, Type type, const AccessOptions &options) {
  Nodes pieces;
  forEachPiece(b, pointer, type, options,
               [&](const Pointer &at, unsigned, unsigned bytes, const AccessOptions &pieceOptions) {
                 Node *piece = access(b, plainAccessOpcode(at.space, bytes, false), at,
                                      Type::ofBits(std::max(bytes, 4u) * 8), {}, pieceOptions);
                 if (bytes < 4)
                   b.assume(piece, 0, llvm::maxUIntN(bytes * 8));
                 pieces.push_back(b.slice(piece, 0, Type::ofBits(bytes * 8)));
               });
  return b.failure() ? b.undef(type) : b.concat(type, pieces);
}

/// Padding, such as the fourth element of OpenCL's vectors of three, would otherwise show memory
/// whatever a register last held.
static Node *withZerosForUndefined(Builder &b, Node *value) {
  if (value->is(Op::Undef))
    return b.constant(value->type, 0);
  if (!value->is(Op::Concat))
    return value;
  Nodes parts(value->operands());
  for (Node *&part : parts)
    part = withZerosForUndefined(b, part);
  return llvm::equal(parts, value->operands()) ? value : b.concat(value->type, parts);
}

void store(Builder &b, const Pointer &pointer, Node *value, const AccessOptions &options) {
  forEachPiece(b, pointer, value->type, options,
               [&](const Pointer &at, unsigned firstByte, unsigned bytes,
                   const AccessOptions &pieceOptions) {
                 Node *piece = b.slice(value, firstByte * 8, Type::ofBits(bytes * 8));
                 if (at.space != Space::Lds && at.space != Space::Private)
                   piece = withZerosForUndefined(b, piece);
                 access(b, plainAccessOpcode(at.space, bytes, true), at, kVoid, {piece},
                        pieceOptions);
               });
}

// gfx1250 has a 57-bit base and a 45-bit record count where the others have 48 and 32 bits.
static bool hasWideDescriptor(const Builder &b) { return b.target().is(chips::Gfx1250); }

Node *makeDescriptor(Builder &b, Node *base, Node *stride, Node *numRecords, Node *flags) {
  bool isWide = hasWideDescriptor(b);
  stride = b.resize(stride, kI32, false);
  Node *low = b.slice(base, 0, kI32);
  Node *high = b.bitAnd(b.slice(base, 32, kI32), b.i32(isWide ? 0x1ffffff : 0xffff));
  if (isWide) {
    flags = b.shl(flags, 28);
    flags = b.bitOr(b.shl(stride, 12), flags);
  } else {
    high = b.bitOr(high, b.shl(stride, 16));
  }
  Node *words = withNumRecords(b, b.vector({low, high, b.i32(0), flags}), numRecords);
  return b.pure(Op::Descriptor, words->type, {words, base});
}

Node *withNumRecords(Builder &b, Node *descriptor, Node *numRecords) {
  bool isTracked = descriptor->is(Op::Descriptor);
  Node *words = isTracked ? descriptor->operand(0) : descriptor;
  numRecords = b.resize(numRecords, kI64, false);
  auto setBits = [&](unsigned word, Node *bits, uint32_t field) {
    Node *kept = b.bitAnd(b.slice(words, word * 32, kI32), b.i32(~field));
    words = b.insert(words, b.bitOr(kept, b.bitAnd(b.trunc(bits, kI32), b.i32(field))), word * 32);
  };
  if (hasWideDescriptor(b)) {
    setBits(1, b.shl(numRecords, 25), 0xfe000000);
    setBits(2, b.lshr(numRecords, 7), 0xffffffff);
    setBits(3, b.lshr(numRecords, 39), 0x3f);
  } else {
    setBits(2, numRecords, 0xffffffff);
  }
  return isTracked ? b.pure(Op::Descriptor, words->type, {words, descriptor->operand(1)}) : words;
}

uint32_t rawBufferFlags(const Target &target, bool checkBounds) {
  if (target.is(chips::Gfx1250))
    return 0;
  // The format is ignored by untyped accesses, but zero would mark the buffer as unbound.
  constexpr uint32_t kFormat = 7 << 12 | 4 << 15, kResourceLevel = 1 << 24;
  if (target.is(chips::Cdna))
    return kFormat;
  // OOB_SELECT: 3 checks the byte offset, and 2 only that the buffer is not empty.
  return kFormat | kResourceLevel | (checkBounds ? 3u : 2u) << 28;
}

} // namespace waveasm::gen
