// Picks the 32-bit encodings, exchanging sources and opcodes where that makes one fit.

#include "Counters.h"
#include "Steps.h"

#include "waveasm/Finalize/Passes.h"

using namespace waveasm;
using namespace waveasm::finalize;
using enum Opcode;

/// The opcode that gives the same result when the first two sources change places.
static std::optional<Opcode> mirrorOf(const InstInfo &row) {
  if (row.has(flag::Commutes))
    return row.opcode;
#define BOTH_WAYS(one, other)                                                                      \
  case one:                                                                                        \
    return other;                                                                                  \
  case other:                                                                                      \
    return one;
#define ORDERS(stem, type)                                                                         \
  BOTH_WAYS(stem##lt_##type, stem##gt_##type) BOTH_WAYS(stem##le_##type, stem##ge_##type)
#define INTEGER(type) ORDERS(v_cmp_, type) ORDERS(v_cmpx_, type)
#define FLOAT(type) INTEGER(type) ORDERS(v_cmp_n, type) ORDERS(v_cmpx_n, type)
  // clang-format off
  switch (row.opcode) {
    FLOAT(f16) FLOAT(f32) FLOAT(f64)
    INTEGER(i16) INTEGER(u16) INTEGER(i32) INTEGER(u32) INTEGER(i64) INTEGER(u64)
    ORDERS(s_cmp_, i32) ORDERS(s_cmp_, u32)
    BOTH_WAYS(v_sub_f16, v_subrev_f16) BOTH_WAYS(v_sub_f32, v_subrev_f32)
    BOTH_WAYS(v_sub_u16, v_subrev_u16) BOTH_WAYS(v_sub_u32, v_subrev_u32)
    BOTH_WAYS(v_sub_co_u32, v_subrev_co_u32) BOTH_WAYS(v_subb_co_u32, v_subbrev_co_u32)
  case s_cmp_eq_i32: case s_cmp_lg_i32: case s_cmp_eq_u32: case s_cmp_lg_u32:
    return row.opcode;
  default:
    return std::nullopt;
  }
  // clang-format on
#undef FLOAT
#undef INTEGER
#undef ORDERS
#undef BOTH_WAYS
}

bool finalize::swapSources(MachineInst &inst, const Target &target) {
  std::optional<Opcode> mirror = mirrorOf(inst.row());
  uint8_t neg = inst.modifiers.neg;
  if (!mirror || !info(*mirror).existsOn(target) || inst.modifiers != Modifiers{.neg = neg})
    return false;
  inst.opcode = *mirror;
  inst.modifiers.neg = (neg & ~3) | (neg & 1) << 1 | (neg >> 1 & 1);
  std::swap(inst.sources()[0], inst.sources()[1]);
  return true;
}

/// Turns an FMA into a form with a 32-bit encoding: one that adds to its own result, or one with a
/// constant term or factor.
static void narrowFma(Draft &draft, const Target &target) {
  if (draft.modifiers != Modifiers())
    return;
  llvm::MutableArrayRef<MachineOperand> sources = draft.sources();
  if (sources[2] == draft.results()[0]) {
    Opcode accumulating = draft.opcode == v_fma_f32   ? v_fmac_f32
                          : draft.opcode == v_fma_f64 ? v_fmac_f64
                                                      : v_fmac_f16;
    if (info(accumulating).existsOn(target))
      draft.opcode = accumulating;
    return;
  }
  if (draft.opcode != v_fma_f32)
    return;
  auto isLiteralSource = [&](unsigned source) { return isLiteral(draft, source + 1, target); };
  if (isLiteralSource(0) + isLiteralSource(1) + isLiteralSource(2) != 1)
    return;
  if (isLiteralSource(0) || (isLiteralSource(2) && sources[1].bank != Bank::Vgpr))
    std::swap(sources[0], sources[1]);
  if (isLiteralSource(1) && sources[2].bank == Bank::Vgpr)
    draft.opcode = v_fmamk_f32;
  else if (isLiteralSource(2) && sources[1].bank == Bank::Vgpr)
    draft.opcode = v_fmaak_f32;
}

static void shrinkVector(MachineInst &inst, const Target &target, bool keepOpcodes) {
  if (inst.encoding != Encoding::Full)
    return;
  if (fitsShortForm(inst, target)) {
    inst.encoding = Encoding::Short;
    return;
  }
  bool isFma = inst.opcode == v_fma_f32 || inst.opcode == v_fma_f16 || inst.opcode == v_fma_f64;
  if (keepOpcodes || !(isFma || hasShortForm(inst.row(), target)))
    return;
  Draft draft(inst);
  if (isFma)
    narrowFma(draft, target);
  if (draft.row().has(flag::ShortOnly))
    return draft.commitTo(inst);
  if (fitsShortForm(draft, target) ||
      (swapSources(draft, target) && fitsShortForm(draft, target))) {
    draft.commitTo(inst);
    inst.encoding = Encoding::Short;
  }
}

/// The SOPK form of an instruction whose last source is a constant, and whether that form extends
/// the constant's sign.
static std::optional<std::pair<Opcode, bool>> immediateFormOf(Opcode opcode, int32_t constant) {
  switch (opcode) {
  case s_mov_b32:
    return {{s_movk_i32, true}};
  case s_add_i32:
    return {{s_addk_i32, true}};
  case s_mul_i32:
    return {{s_mulk_i32, true}};
#define EQUALITY(test)                                                                             \
  case s_cmp_##test##_i32:                                                                         \
  case s_cmp_##test##_u32:                                                                         \
    return {{constant < 0 ? s_cmpk_##test##_i32 : s_cmpk_##test##_u32, constant < 0}};
#define ORDER(test)                                                                                \
  case s_cmp_##test##_i32:                                                                         \
    return {{s_cmpk_##test##_i32, true}};                                                          \
  case s_cmp_##test##_u32:                                                                         \
    return {{s_cmpk_##test##_u32, false}};
    EQUALITY(eq)
    EQUALITY(lg)
    ORDER(lt)
    ORDER(le)
    ORDER(gt)
    ORDER(ge)
#undef EQUALITY
#undef ORDER
  default:
    return std::nullopt;
  }
}

/// Moves a literal of 16 bits into the instruction word.
static void shrinkScalar(MachineInst &inst, const Target &target) {
  const InstInfo &row = inst.row();
  if (!immediateFormOf(inst.opcode, 0))
    return;
  Draft draft(inst);
  if (row.numSources == 2 && isLiteral(draft, row.numResults, target))
    swapSources(draft, target);
  if (!isLiteral(draft, draft.operands.size() - 1, target))
    return;
  int32_t constant = int32_t(draft.operands.back().bits);
  auto [opcode, isSigned] = *immediateFormOf(draft.opcode, constant);
  if (!info(opcode).existsOn(target) ||
      !(isSigned ? llvm::isInt<16>(constant) : llvm::isUInt<16>(constant)))
    return;
  if (row.numSources == 2) {
    const MachineOperand &other = draft.sources()[0];
    if (row.format == Format::Sopc ? !other.isRegister() : other != draft.results()[0])
      return;
  }
  draft.opcode = opcode;
  draft.modifiers.imm = constant;
  draft.operands = draft.operands.drop_back();
  draft.commitTo(inst);
}

/// Front ends write one wait for each counter.
static void mergeWaits(MachineCode &code, InstList &insts) {
  auto areWaits = [](const MachineInst *first, const MachineInst *second) {
    return first->row().has(flag::Wait) && second->row().has(flag::Wait);
  };
  if (llvm::adjacent_find(insts, areWaits) == insts.end())
    return;
  for (MachineInst *inst : std::exchange(insts, {})) {
    if (Wait wait = decodeWait(*inst, code.kernel.target); !wait.empty())
      appendWait(code, insts, wait, inst->location, inst->reason);
    else
      insts.push_back(inst);
  }
}

void waveasm::shrink(MachineCode &code, bool keepOrder) {
  const Target &target = code.kernel.target;
  if (!keepOrder) {
    simplifyBranches(code);
    if (simplifyScalarCode(code))
      simplifyBranches(code);
  }
  for (MachineBlock &block : code.blocks) {
    code.prefetchAfter(block);
    if (!keepOrder)
      mergeWaits(code, block.insts);
    for (MachineInst *inst : block.insts) {
      if (inst->row().isValu())
        shrinkVector(*inst, target, keepOrder);
      else if (!keepOrder)
        shrinkScalar(*inst, target);
    }
  }
  if (!keepOrder) {
    pairDualIssue(code);
    fillStalls(code);
  }
}
