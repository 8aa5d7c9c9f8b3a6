// Prints one statement in the syntax of LLVM's assembler.

#include "Statement.h"
#include "Syntax.h"
#include "waveasm/Emit/Emit.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

using namespace waveasm;
using namespace waveasm::emit;

namespace {
class Printer {
public:
  Printer(const MachineInst &inst, Form form, const Target &target, std::string &out,
          llvm::StringRef symbol)
      : inst(inst), row(inst.row()), mods(encodedModifiers(inst, target)), form(form),
        target(target), out(out), symbol(symbol) {}

  void printSingle();
  void printDualHalf();

private:
  Printer &operator<<(llvm::StringRef text) { return out.append(text.data(), text.size()), *this; }
  Printer &operator<<(int64_t value) { return appendNumber(out, value), *this; }
  Printer &hex(uint32_t value) { return appendNumber(out += "0x", value, 16), *this; }
  /// Starts the next operand.
  Printer &next() { return *this << (std::exchange(isFirst, false) ? " " : ", "); }

  void flag(llvm::StringRef name, bool isSet) {
    if (isSet)
      *this << " " << name;
  }
  void number(llvm::StringRef name, int64_t value) {
    if (value)
      *this << " " << name << ":" << value;
  }
  void choice(llvm::StringRef name, llvm::ArrayRef<llvm::StringLiteral> names, unsigned value) {
    *this << " " << name << ":";
    value < names.size() ? *this << names[value] : *this << value;
  }
  void list(llvm::StringRef name, unsigned bits, unsigned count, unsigned bitsEach = 1);
  bool takes(Modifier field) const { return row.modifiers & bit(field); }

  llvm::StringRef suffix() const;
  void range(llvm::StringRef prefix, unsigned first, unsigned width);
  void constant(unsigned index);
  void value(unsigned index);
  void operand(unsigned index);
  void operands();
  void immediate();
  bool waitCounts();
  bool delays();
  void halves();
  void aluModifiers();
  void dppModifiers();
  void sdwaModifiers();
  void matrixModifiers();
  void memoryModifiers();
  void cachePolicy();

  const MachineInst &inst;
  const InstInfo &row;
  const Modifiers mods;
  const Form form;
  const Target &target;
  std::string &out;
  const llvm::StringRef symbol;
  bool isFirst = true;
};
} // namespace

void Printer::list(llvm::StringRef name, unsigned bits, unsigned count, unsigned bitsEach) {
  *this << " " << name << ":[";
  for (unsigned i = 0; i < count; ++i)
    *this << (i ? "," : "") << (bits >> i * bitsEach & ((1 << bitsEach) - 1));
  *this << "]";
}

llvm::StringRef Printer::suffix() const {
  if (row.format == Format::Dpp)
    return "_dpp";
  if (form & form::Short)
    return "_e32";
  if (row.format == Format::Sdwa || byteSyntax(row, target) == ByteSyntax::Sdwa)
    return "_sdwa";
  return hasShortForm(row, target) || row.format == Format::Vopc ? "_e64" : "";
}

void Printer::range(llvm::StringRef prefix, unsigned first, unsigned width) {
  if (width == 1)
    *this << prefix << first;
  else
    *this << prefix << "[" << first << ":" << first + width - 1 << "]";
}

void Printer::constant(unsigned index) {
  const OperandSpec &spec = row.specs[index];
  uint64_t bits = inst.operands[index].bits;
  if (row.format == Format::Buffer && target.is(chips::Gfx12) && !uint32_t(bits))
    *this << "null";
  else if (!symbol.empty())
    *this << symbol;
  else if (isSignedDouble(inst, index, target))
    llvm::raw_string_ostream(out) << llvm::format("%.17e", llvm::bit_cast<double>(bits));
  else if (isLiteral(inst, index, target))
    hex(literalWord(bits, spec));
  else if (const InlineFloat *known = inlineFloat(bits, spec))
    *this << known->text;
  else
    *this << signedValue(bits, spec);
}

void Printer::value(unsigned index) {
  const MachineOperand &operand = inst.operands[index];
  switch (operand.bank) {
  case Bank::Vgpr:
    // s_set_vgpr_msb supplies the upper bits of the number.
    range("v", operand.reg % 256, operand.width);
    if (namesHalves(row, form, target) && row.specs[index].is16Bit())
      *this << (mods.opSel & halfBit(row, index) ? ".h" : ".l");
    if (operand.reg >= 256) {
      range(" /*v", operand.reg, operand.width);
      *this << "*/";
    }
    return;
  case Bank::Agpr:
    return range("a", operand.reg, operand.width);
  case Bank::Sgpr:
  case Bank::Mask:
    if (operand.reg < kVcc)
      return range("s", operand.reg, operand.width);
    if (const SpecialRegister *special = specialRegister(operand.reg, operand.width, target))
      *this << special->name;
    else
      range("ttmp", operand.reg - kTtmp0, operand.width);
    return;
  case Bank::Exec:
    *this << (operand.width == 2 ? "exec" : operand.reg ? "exec_hi" : "exec_lo");
    return;
  case Bank::Imm:
    return constant(index);
  case Bank::Scc:
  case Bank::M0:
  case Bank::Off:
    *this << (operand.bank == Bank::M0 ? "m0" : operand.bank == Bank::Scc ? "scc" : "off");
    return;
  }
}

void Printer::operand(unsigned index) {
  next();
  unsigned source = index < row.numResults || listsSigns(row) ? 0 : 1 << (index - row.numResults);
  bool neg = mods.neg & source, abs = mods.abs & source, sext = mods.sext & source;
  // A minus sign before a number would be read as part of it.
  bool callsNeg = neg && !abs && inst.operands[index].bank == Bank::Imm;
  if (neg || abs || sext)
    *this << (sext ? "sext(" : "") << (callsNeg ? "neg(" : neg ? "-" : "") << (abs ? "|" : "");
  value(index);
  if (neg || abs || sext)
    *this << (abs ? "|" : "") << (callsNeg ? ")" : "") << (sext ? ")" : "");
}

void Printer::operands() {
  bool omitsOff = row.format == Format::Smem || row.format == Format::Tensor;
  for (unsigned i = 0; i < inst.operands.size(); ++i) {
    const OperandSpec &spec = row.specs[i];
    bool isImplied = spec.hidden || (form & form::Dual && spec.accepts & accepts::Mask);
    if (!isImplied && !(omitsOff && inst.operands[i].bank == Bank::Off))
      operand(i);
  }
}

/// Prints the counters by name, unless names cannot give exactly this immediate.
bool Printer::waitCounts() {
  unsigned named = 0;
  for (const WaitField &field : waitFields(inst.opcode, target))
    named |= field.mask;
  if (mods.imm & ~named || unsigned(mods.imm) == named)
    return false;
  for (const WaitField &field : waitFields(inst.opcode, target))
    if (~mods.imm & field.mask)
      *this << " " << field.name << "(" << gather(mods.imm, field.mask) << ")";
  return true;
}

bool Printer::delays() {
  auto valueOf = [&](const DelayField &field) -> unsigned {
    return mods.imm >> field.shift & field.mask;
  };
  auto isNamed = [&](const DelayField &field) { return valueOf(field) < field.values.size(); };
  if (!mods.imm || mods.imm >> 11 || !llvm::all_of(kDelayFields, isNamed))
    return false;
  for (const DelayField &field : kDelayFields)
    if (unsigned index = valueOf(field))
      *this << (std::exchange(isFirst, false) ? " " : " | ") << field.name << "("
            << field.values[index] << ")";
  return true;
}

void Printer::immediate() {
  switch (inst.opcode) {
  case Opcode::s_getreg_b32:
  case Opcode::s_setreg_b32:
  case Opcode::s_setreg_imm32_b32:
    next() << "hwreg(" << (mods.imm & 63) << ", " << (mods.imm >> 6 & 31) << ", "
           << (mods.imm >> 11 & 31) + 1 << ")";
    return;
  case Opcode::s_waitcnt:
    if (!waitCounts())
      next().hex(mods.imm);
    return;
  case Opcode::s_delay_alu:
    if (!delays())
      next().hex(mods.imm);
    return;
  default:
    break;
  }
  if (row.has(flag::Barrier))
    next() << int16_t(mods.imm);
  else if (mods.imm <= 64 && inst.opcode != Opcode::s_set_vgpr_msb)
    next() << mods.imm;
  else
    next().hex(mods.imm);
}

/// The op_sel of a VOP3 instruction, whose last entry belongs to the result.
void Printer::halves() {
  unsigned bits = 0;
  bool isNeeded = false;
  for (unsigned i = 0; i < inst.operands.size(); ++i)
    if (row.specs[i].is16Bit() && !row.specs[i].hidden && mods.opSel & halfBit(row, i)) {
      bits |= halfBit(row, i);
      isNeeded |= !namesHalves(row, form, target) || inst.operands[i].bank != Bank::Vgpr;
    }
  if (byteSyntax(row, target) == ByteSyntax::OpSel && mods.byteSel % byteChoices(row)) {
    bits |= mods.byteSel % byteChoices(row) << byteShift(row);
    isNeeded = true;
  }
  unsigned sources = listedSources(row);
  if (isNeeded)
    list("op_sel", (bits & 7) | bits >> 3 << sources, sources + (row.format != Format::Vopc));
}

void Printer::aluModifiers() {
  if (row.format == Format::Vop3p) {
    unsigned sources = listedSources(row), all = (1 << sources) - 1;
    if (mods.opSel & all)
      list("op_sel", mods.opSel, sources);
    if ((mods.opSelHi ^ row.defaultModifiers().opSelHi) & all)
      list("op_sel_hi", mods.opSelHi, sources);
    if (listsSigns(row) && mods.neg & all)
      list("neg_lo", mods.neg, sources);
    if (mods.negHi & all)
      list("neg_hi", mods.negHi, sources);
  } else if (isSwap(row)) {
    number("bound_ctrl", mods.boundCtrl);
    number("fi", mods.fetchInactive);
  } else if (mods.fetchInactive || mods.boundCtrl) {
    list("op_sel", (mods.fetchInactive & 1) | mods.boundCtrl << 1, 2);
  } else {
    if (mods.imm && row.has(flag::ReadsInactiveLanes))
      number("scale_sel", mods.imm);
    else if (mods.imm)
      (*this << " bitop3:").hex(mods.imm);
    halves();
    ByteSyntax syntax = byteSyntax(row, target);
    if (syntax == ByteSyntax::ByteSel)
      number("byte_sel", mods.byteSel);
    if (syntax == ByteSyntax::Sdwa && !(form & form::Short))
      choice("src0_sel", kSdwaSelects,
             mods.byteSel % byteChoices(row) + 4 * (byteChoices(row) == 2));
  }
  flag("clamp", mods.clamp & 1);
  flag(kOutputModifiers[mods.omod % 4], mods.omod % 4);
}

void Printer::dppModifiers() {
  if (!takes(Modifier::dppCtrl)) {
    list("dpp8", mods.imm, 8, 3);
  } else {
    if (const DppPattern *pattern = dppPattern(mods.dppCtrl, target)) {
      *this << " " << pattern->name;
      if (pattern->max)
        *this << ":" << mods.dppCtrl - pattern->first + pattern->min;
    } else {
      list("quad_perm", mods.dppCtrl, 4, 2);
    }
    (*this << " row_mask:").hex(mods.rowMask);
    (*this << " bank_mask:").hex(mods.bankMask);
    number("bound_ctrl", mods.boundCtrl);
  }
  number("fi", mods.fetchInactive);
}

void Printer::sdwaModifiers() {
  flag("clamp", mods.clamp & 1);
  flag(kOutputModifiers[mods.omod % 4], mods.omod % 4);
  if (takes(Modifier::dstSel)) {
    choice("dst_sel", kSdwaSelects, mods.dstSel);
    *this << " dst_unused:UNUSED_PAD";
  }
  choice("src0_sel", kSdwaSelects, mods.src0Sel);
  if (takes(Modifier::src1Sel))
    choice("src1_sel", kSdwaSelects, mods.src1Sel);
}

void Printer::matrixModifiers() {
  unsigned sources = listedSources(row), all = (1 << sources) - 1;
  if (target.is(chips::Cdna)) {
    // Each scale's byte number is split between the two lists.
    if (row.shape.scaleBlock) {
      list("op_sel", (mods.aScale & 1) | (mods.bScale & 1) << 1, 3);
      list("op_sel_hi", (mods.aScale >> 1 & 1) | (mods.bScale & 2), 3);
    }
    number("cbsz", mods.cbsz | mods.aFormat);
    number("abid", mods.abid);
    number("blgp", mods.blgp | mods.bFormat);
    if (mods.neg & all)
      list("neg", mods.neg, sources);
    return;
  }
  auto optional = [&](llvm::StringRef name, llvm::ArrayRef<llvm::StringLiteral> names,
                      unsigned value) {
    if (value)
      choice(name, names, value);
  };
  if (mods.opSel & 4)
    list("op_sel", 4, sources);
  number("index_key", mods.indexKey);
  optional("matrix_a_fmt", kMatrixFormats, mods.aFormat);
  optional("matrix_b_fmt", kMatrixFormats, mods.bFormat);
  optional("matrix_a_scale", kScaleRows, mods.aScale & 1);
  optional("matrix_b_scale", kScaleRows, mods.bScale & 1);
  optional("matrix_a_scale_fmt", kScaleFormats, mods.aScaleFormat);
  optional("matrix_b_scale_fmt", kScaleFormats, mods.bScaleFormat);
  flag("matrix_a_reuse", mods.reuse & 1);
  flag("matrix_b_reuse", mods.reuse & 2);
  if (mods.neg & all)
    list("neg_lo", mods.neg, 3);
  if (mods.negHi & all)
    list("neg_hi", mods.negHi, 3);
  flag("clamp", mods.clamp & 1);
}

void Printer::cachePolicy() {
  unsigned bits = mods.cache | (row.has(flag::Atomic) && row.numResults ? cache::Returns : 0);
  if (target.is(chips::Gfx12)) {
    if (bits & cache::Hint)
      *this << " th:" << cache::hintName(bits, row);
    if (bits & cache::Scope)
      choice("scope", cache::kScopes, (bits & cache::Scope) >> cache::ScopeShift);
  }
  for (const cache::Flag &policy : cache::kFlags)
    flag(policy.name, bits & policy.bit && cache::exists(policy, row, target));
}

void Printer::memoryModifiers() {
  if (row.format == Format::Ds) {
    number(takes(Modifier::offset1) ? "offset0" : "offset", mods.offset | mods.imm);
    number("offset1", mods.offset1);
    return;
  }
  if (row.format == Format::Buffer && !row.has(flag::CacheControl)) {
    flag("idxen", form & form::Variant);
    flag("offen", !(form & form::FirstOff));
  }
  if (row.format == Format::Smem && takes(Modifier::offset))
    (form & form::FirstOff ? next() : *this << " offset:").hex(mods.offset);
  else
    number("offset", mods.offset);
  flag("scale_offset", mods.scaleOffset & 1);
  cachePolicy();
  flag("lds", row.format == Format::Buffer && row.has(flag::LdsDma));
}

void Printer::printSingle() {
  *this << row.spelling(target.chip) << suffix();
  if (immediateLeads(row))
    immediate();
  if (llvm::StringRef fixed = fixedOperand(row, target); !fixed.empty())
    next() << fixed;
  operands();
  if (row.has(flag::Branch))
    symbol.empty() ? next() << inst.modifiers.target : next() << symbol;
  else if (row.isSalu() && takes(Modifier::imm) && !immediateLeads(row))
    immediate();
  else if (row.format == Format::Dpp)
    dppModifiers();
  else if (row.format == Format::Sdwa)
    sdwaModifiers();
  else if (row.matrix())
    matrixModifiers();
  else if (row.isValu())
    aluModifiers();
  else if (!row.isSalu())
    memoryModifiers();
}

void Printer::printDualHalf() {
  const DualHalf *half = dualHalf(inst.opcode);
  unsigned table = half && form & form::Dual3 ? half->bitop : 0;
  *this << "v_dual_" << (table ? "bitop2_b32" : row.spelling(target.chip).drop_front(2));
  operands();
  if (table)
    (*this << " bitop3:").hex(table);
}

void emit::print(Statement statement, Form form, const Target &target, std::string &out,
                 llvm::StringRef symbol) {
  if (!statement.second)
    return Printer(*statement.first, form, target, out, symbol).printSingle();
  Printer(*statement.first, form, target, out, {}).printDualHalf();
  out += " :: ";
  Printer(*statement.second, form, target, out, {}).printDualHalf();
}

void waveasm::printInstruction(const MachineInst &inst, const Target &target, std::string &out) {
  if (inst.operands.size() != inst.row().operands().size())
    out += inst.row().name;
  else
    print({&inst}, formOf({&inst}, target), target, out);
}
