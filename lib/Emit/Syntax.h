// The names that assembly gives to registers, constants and modifier values. The printer, the
// parser and the checks all read these tables.

#ifndef WAVEASM_LIB_EMIT_SYNTAX_H
#define WAVEASM_LIB_EMIT_SYNTAX_H

#include "Statement.h"
#include "waveasm/Target/WaitFields.h"

#include <charconv>

namespace waveasm::emit {

inline void appendNumber(std::string &out, int64_t value, int base = 10) {
  char digits[24];
  out.append(digits, std::to_chars(digits, std::end(digits), value, base).ptr - digits);
}

/// gfx1100's assembler writes v0.l and v0.h where the others write op_sel.
inline bool canNameHalves(const InstInfo &row, const Target &target) {
  return target.is(chips::Gfx1100) && row.modifiers & bit(Modifier::opSel) &&
         row.format >= Format::Vop1 && row.format <= Format::Vop3;
}

/// Older assemblers do not know v0.l, so it is written only where it is needed.
inline bool namesHalves(const InstInfo &row, Form form, const Target &target) {
  return canNameHalves(row, target) && (form & form::Variant || row.opcode == Opcode::v_mov_b16);
}

/// The bit of `opSel` that picks the half of operand `index`.
inline unsigned halfBit(const InstInfo &row, unsigned index) {
  return index < row.numResults ? 8 : 1 << (index - row.numResults);
}

struct SpecialRegister {
  llvm::StringLiteral name;
  uint8_t code;
  /// In dwords; 0 for a name that serves for one or two.
  uint8_t width;
  ChipSet chips;
};
inline constexpr SpecialRegister kSpecialRegisters[] = {
    {"vcc", kVcc, 2, chips::All},
    {"vcc_lo", kVcc, 1, chips::All},
    {"vcc_hi", kVcc + 1, 1, chips::All},
    {"null", kNull, 0, chips::Gfx11Up},
    {"src_flat_scratch_base_lo", kFlatScratchBase, 0, chips::Gfx1250},
    {"src_flat_scratch_base_hi", kFlatScratchBase + 1, 1, chips::Gfx1250},
    {"src_shared_base", kSharedBase, 0, chips::All},
    {"src_shared_limit", kSharedBase + 1, 0, chips::All},
    {"src_private_base", kPrivateBase, 0, chips::All},
    {"src_private_limit", kPrivateBase + 1, 0, chips::All},
};
inline constexpr unsigned kNumTtmps = 16;

inline const SpecialRegister *specialRegister(unsigned code, unsigned width, const Target &target) {
  for (const SpecialRegister &special : kSpecialRegisters)
    if (special.code == code && target.is(special.chips) &&
        (special.width ? special.width == width : width <= 2))
      return &special;
  return nullptr;
}

struct InlineFloat {
  llvm::StringLiteral text;
  uint16_t bf16, f16;
  uint32_t f32;
  uint64_t f64;
};
inline constexpr InlineFloat kInlineFloats[] = {
    {"0.5", 0x3f00, 0x3800, 0x3f000000, 0x3fe0000000000000},
    {"-0.5", 0xbf00, 0xb800, 0xbf000000, 0xbfe0000000000000},
    {"1.0", 0x3f80, 0x3c00, 0x3f800000, 0x3ff0000000000000},
    {"-1.0", 0xbf80, 0xbc00, 0xbf800000, 0xbff0000000000000},
    {"2.0", 0x4000, 0x4000, 0x40000000, 0x4000000000000000},
    {"-2.0", 0xc000, 0xc000, 0xc0000000, 0xc000000000000000},
    {"4.0", 0x4080, 0x4400, 0x40800000, 0x4010000000000000},
    {"-4.0", 0xc080, 0xc400, 0xc0800000, 0xc010000000000000},
    {"0.15915494309189532", 0x3e22, 0x3118, 0x3e22f983, 0x3fc45f306dc9c882},
};

inline uint64_t bitsAs(OperandType type, const InlineFloat &value) {
  using enum OperandType;
  if (type == B64 || type == F64)
    return value.f64;
  return type == F16 || type == PkF16     ? value.f16
         : type == BF16 || type == PkBF16 ? value.bf16
                                          : value.f32;
}

/// A constant as a signed number of the operand's own size.
inline int64_t signedValue(uint64_t bits, const OperandSpec &spec) {
  bool isWide = spec.type == OperandType::B64 || spec.type == OperandType::F64;
  return isWide ? int64_t(bits) : spec.is16Bit() ? int16_t(bits) : int32_t(bits);
}

/// The 32 bits that follow an instruction for this constant.
inline uint32_t literalWord(uint64_t bits, const OperandSpec &spec) {
  return spec.type == OperandType::F64 ? bits >> 32 : spec.is16Bit() ? uint16_t(bits) : bits;
}

/// An f64 literal under `neg` or `abs`, which the assembler takes only in decimal.
inline bool isSignedDouble(const MachineInst &inst, unsigned index, const Target &target) {
  const InstInfo &row = inst.row();
  return row.specs[index].type == OperandType::F64 && isLiteral(inst, index, target) &&
         (inst.modifiers.neg | inst.modifiers.abs) >> (index - row.numResults) & 1;
}

/// Which float an inline constant is, or null for an integer.
inline const InlineFloat *inlineFloat(uint64_t bits, const OperandSpec &spec) {
  int64_t value = signedValue(bits, spec);
  if (value >= -16 && value <= 64)
    return nullptr;
  for (const InlineFloat &entry : kInlineFloats)
    if (signedValue(bitsAs(spec.type, entry), spec) == value)
      return &entry;
  return nullptr;
}

/// A DPP pattern other than quad_perm. It is written `name:n` with n from `min` to `max`, which
/// encodes as `first + n - min`, or as a bare name where `max` is 0.
struct DppPattern {
  llvm::StringLiteral name;
  uint16_t first;
  uint8_t min, max;
  ChipSet chips;
};
inline constexpr unsigned kNumQuadPerms = 0x100;
inline constexpr DppPattern kDppPatterns[] = {
    {"row_shl", 0x101, 1, 15, chips::All},        {"row_shr", 0x111, 1, 15, chips::All},
    {"row_ror", 0x121, 1, 15, chips::All},        {"wave_shl", 0x130, 1, 1, chips::Cdna},
    {"wave_rol", 0x134, 1, 1, chips::Cdna},       {"wave_shr", 0x138, 1, 1, chips::Cdna},
    {"wave_ror", 0x13c, 1, 1, chips::Cdna},       {"row_mirror", 0x140, 0, 0, chips::All},
    {"row_half_mirror", 0x141, 0, 0, chips::All}, {"row_bcast", 0x142, 15, 15, chips::Cdna},
    {"row_bcast", 0x143, 31, 31, chips::Cdna},    {"row_newbcast", 0x150, 0, 15, chips::Cdna},
    {"row_share", 0x150, 0, 15, chips::Gfx11Up},  {"row_xmask", 0x160, 0, 15, chips::Gfx11Up},
};

inline const DppPattern *dppPattern(unsigned control, const Target &target) {
  for (const DppPattern &pattern : kDppPatterns)
    if (target.is(pattern.chips) && control - pattern.first <= unsigned(pattern.max - pattern.min))
      return &pattern;
  return nullptr;
}

inline constexpr llvm::StringLiteral kSdwaSelects[] = {"BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3",
                                                       "WORD_0", "WORD_1", "DWORD"};
inline constexpr llvm::StringLiteral kOutputModifiers[] = {"", "mul:2", "mul:4", "div:2"};
inline constexpr llvm::StringLiteral kMatrixFormats[] = {
    "MATRIX_FMT_FP8", "MATRIX_FMT_BF8", "MATRIX_FMT_FP6", "MATRIX_FMT_BF6", "MATRIX_FMT_FP4"};
inline constexpr llvm::StringLiteral kScaleRows[] = {"MATRIX_SCALE_ROW0", "MATRIX_SCALE_ROW1"};
inline constexpr llvm::StringLiteral kScaleFormats[] = {
    "MATRIX_SCALE_FMT_E8", "MATRIX_SCALE_FMT_E5M3", "MATRIX_SCALE_FMT_E4M3"};

namespace cache {
/// An atomic's return bit is bit 0 on every chip. The rest are gfx12's fields.
enum : uint8_t { Returns = 1, Hint = 7, ScopeShift = 3, Scope = 3 << ScopeShift };

struct Flag {
  llvm::StringLiteral name;
  uint8_t bit;
  ChipSet vector, scalar;
};
inline constexpr Flag kFlags[] = {
    {"sc0", 1, chips::Cdna, 0},
    {"nt", 2, chips::Cdna, 0},
    {"sc1", 16, chips::Cdna, 0},
    {"glc", 1, chips::Gfx1100, chips::BeforeGfx12},
    {"slc", 2, chips::Gfx1100, 0},
    {"dlc", 4, chips::Gfx1100, chips::Gfx1100},
    {"nv", 32, chips::Gfx1250, chips::Gfx1250},
};
inline bool exists(const Flag &flag, const InstInfo &row, const Target &target) {
  return target.is(row.format == Format::Smem ? flag.scalar : flag.vector);
}

inline constexpr llvm::StringLiteral kScopes[] = {"SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"};

/// The name of the temporal hint in `bits`, which is empty if the row has no such hint.
inline llvm::StringRef hintName(unsigned bits, const InstInfo &row) {
  static constexpr llvm::StringLiteral kLoads[] = {
      "TH_LOAD_RT",    "TH_LOAD_NT",    "TH_LOAD_HT",    "TH_LOAD_LU",
      "TH_LOAD_NT_RT", "TH_LOAD_RT_NT", "TH_LOAD_NT_HT", ""};
  static constexpr llvm::StringLiteral kStores[] = {
      "TH_STORE_RT",    "TH_STORE_NT",    "TH_STORE_HT",    "TH_STORE_WB",
      "TH_STORE_NT_RT", "TH_STORE_RT_NT", "TH_STORE_NT_HT", "TH_STORE_NT_WB"};
  static constexpr llvm::StringLiteral kAtomics[] = {"TH_ATOMIC_RT",         "TH_ATOMIC_RETURN",
                                                     "TH_ATOMIC_NT",         "TH_ATOMIC_NT_RETURN",
                                                     "TH_ATOMIC_CASCADE_RT", "",
                                                     "TH_ATOMIC_CASCADE_NT", ""};
  unsigned hint = bits & Hint;
  // At system scope hint 3 means bypass, and the assembler has no name for that on an atomic.
  bool bypasses = hint == 3 && (bits & Scope) == Scope;
  if (row.has(flag::Atomic))
    return bypasses ? "" : kAtomics[hint];
  if ((row.format == Format::Smem && hint > 3) || (row.has(flag::CacheControl) && hint))
    return "";
  bool stores = row.has(flag::LdsDma) ? row.has(flag::FromLds) : row.has(flag::MayStore);
  if (bypasses)
    return stores ? "TH_STORE_BYPASS" : "TH_LOAD_BYPASS";
  return stores ? kStores[hint] : kLoads[hint];
}
} // namespace cache

/// For s_waitcnt or s_waitcnt_depctr.
inline llvm::ArrayRef<WaitField> waitFields(Opcode opcode, const Target &target) {
  static constexpr WaitField kDependencies[] = {
      {"depctr_hold_cnt", 0x80}, {"depctr_sa_sdst", 0x1},   {"depctr_va_vdst", 0xf000},
      {"depctr_va_sdst", 0xe00}, {"depctr_va_ssrc", 0x100}, {"depctr_va_vcc", 0x2},
      {"depctr_vm_vsrc", 0x1c}};
  if (opcode == Opcode::s_waitcnt_depctr)
    return kDependencies;
  return waitCounts(target);
}

/// The fields of s_delay_alu.
struct DelayField {
  llvm::StringLiteral name;
  uint8_t shift, mask;
  llvm::ArrayRef<llvm::StringLiteral> values;
};
inline constexpr llvm::StringLiteral kDelays[] = {
    "NO_DEP",        "VALU_DEP_1",    "VALU_DEP_2",    "VALU_DEP_3",        "VALU_DEP_4",
    "TRANS32_DEP_1", "TRANS32_DEP_2", "TRANS32_DEP_3", "FMA_ACCUM_CYCLE_1", "SALU_CYCLE_1",
    "SALU_CYCLE_2",  "SALU_CYCLE_3"};
inline constexpr llvm::StringLiteral kSkips[] = {"SAME",   "NEXT",   "SKIP_1",
                                                 "SKIP_2", "SKIP_3", "SKIP_4"};
inline constexpr DelayField kDelayFields[] = {
    {"instid0", 0, 15, kDelays}, {"instskip", 4, 7, kSkips}, {"instid1", 7, 15, kDelays}};

/// How a conversion's `byteSel` is written.
enum class ByteSyntax : uint8_t { None, OpSel, Sdwa, ByteSel };
inline ByteSyntax byteSyntax(const InstInfo &row, const Target &target) {
  if (row.byteSelect == ByteSelect::NoByte)
    return ByteSyntax::None;
  if (target.is(chips::Cdna))
    return row.format == Format::Vop1 ? ByteSyntax::Sdwa : ByteSyntax::OpSel;
  bool isByte =
      row.byteSelect == ByteSelect::SourceByte || row.byteSelect == ByteSelect::ResultByte;
  return isByte ? ByteSyntax::ByteSel : ByteSyntax::OpSel;
}
/// Where `byteSel` starts within op_sel, and how many values it has.
inline unsigned byteShift(const InstInfo &row) {
  return row.byteSelect == ByteSelect::ResultByte   ? 2
         : row.byteSelect == ByteSelect::ResultHalf ? 3
                                                    : 0;
}
inline unsigned byteChoices(const InstInfo &row) {
  bool isHalf =
      row.byteSelect == ByteSelect::SourceHalf || row.byteSelect == ByteSelect::ResultHalf;
  return isHalf ? 2 : 4;
}

/// The sources that an op_sel or neg_lo list has an entry for.
inline unsigned listedSources(const InstInfo &row) {
  if (row.byteSelect == ByteSelect::ResultByte)
    return 3;
  if (row.matrix())
    return row.specs[4].tiedResult == 0 ? 2 : 3;
  unsigned count = 0;
  for (const OperandSpec &spec : row.sources())
    count += !spec.hidden;
  return count;
}

/// VOP3P and matrix rows write their signs as lists; the mixed-precision rows are the exception.
inline bool listsSigns(const InstInfo &row) {
  return row.matrix() || (row.format == Format::Vop3p && !row.isMixedPrecision());
}

inline bool immediateLeads(const InstInfo &row) {
  return row.opcode == Opcode::s_setreg_b32 || row.opcode == Opcode::s_setreg_imm32_b32;
}

/// A first operand that the assembly has and the row leaves out, or nothing.
inline llvm::StringRef fixedOperand(const InstInfo &row, const Target &target) {
  if (row.format == Format::Vopc && row.has(flag::WritesExec) && target.is(chips::Cdna))
    return "exec";
  return row.opcode == Opcode::s_waitcnt_vscnt ? "null" : "";
}

/// The swaps name their second result, which is also their second source.
inline bool isSwap(const InstInfo &row) {
  return row.format == Format::Vop1 && row.numResults == 2;
}

} // namespace waveasm::emit

#endif
