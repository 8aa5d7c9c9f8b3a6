// How each wait instruction packs its counts. The layouts are those of LLVM's "waitcnt" operand
// syntax, as `llvm-mc -show-encoding` gives them.

#include "Counters.h"
#include "waveasm/Target/WaitFields.h"

#include <bit>

namespace waveasm::finalize {
namespace {

struct Field {
  Counter counter;
  /// The bits of the immediate, which need not be adjacent. Zero for an unused field.
  uint16_t mask;
};

struct WaitForm {
  Opcode opcode;
  ChipSet chips;
  Field fields[3];
};

constexpr WaitForm combinedForm(ChipSet chips, const WaitCounts &counts) {
  return {Opcode::s_waitcnt,
          chips,
          {{LoadCnt, counts[kVmCount].mask},
           {DsCnt, counts[kLgkmCount].mask},
           {ExpCnt, counts[kExpCount].mask}}};
}

/// Forms with one counter come first, so that they win a tie.
constexpr WaitForm kWaitForms[] = {
    {Opcode::s_waitcnt_vscnt, chips::Gfx1100, {{StoreCnt, 0x3f}}},
    {Opcode::s_wait_loadcnt, chips::Gfx12, {{LoadCnt, 0x3f}}},
    {Opcode::s_wait_dscnt, chips::Gfx12, {{DsCnt, 0x3f}}},
    {Opcode::s_wait_storecnt, chips::Gfx12, {{StoreCnt, 0x3f}}},
    {Opcode::s_wait_kmcnt, chips::Gfx12, {{KmCnt, 0x1f}}},
    {Opcode::s_wait_xcnt, chips::Gfx1250, {{XCnt, 0x3f}}},
    {Opcode::s_wait_asynccnt, chips::Gfx1250, {{AsyncCnt, 0x3f}}},
    {Opcode::s_wait_tensorcnt, chips::Gfx1250, {{TensorCnt, 0x3f}}},
    {Opcode::s_wait_loadcnt_dscnt, chips::Gfx12, {{LoadCnt, 0x3f00}, {DsCnt, 0x3f}}},
    {Opcode::s_wait_storecnt_dscnt, chips::Gfx12, {{StoreCnt, 0x3f00}, {DsCnt, 0x3f}}},
    combinedForm(chips::Cdna, kCdnaCounts),
    combinedForm(chips::Gfx1100, kGfx11Counts),
};

/// The form that has all the counters in `required` and the most of those in `wanted`, if it has
/// any of those.
const WaitForm *bestForm(unsigned required, unsigned wanted, const Target &target) {
  const WaitForm *best = nullptr;
  int mostCovered = 0;
  for (const WaitForm &form : kWaitForms) {
    if (!target.is(form.chips))
      continue;
    unsigned counters = 0;
    for (const Field &field : form.fields)
      counters |= unsigned(field.mask != 0) << field.counter;
    int covered = std::popcount(counters & wanted);
    if (!(required & ~counters) && covered > mostCovered)
      best = &form, mostCovered = covered;
  }
  return best;
}

/// Encodes the counts that `form` has room for, and takes them out of `wait`.
unsigned takeCounts(const WaitForm &form, Wait &wait) {
  unsigned imm = 0;
  for (const Field &field : form.fields) {
    if (!field.mask)
      break;
    imm |= scatter(wait[field.counter], field.mask);
    wait.drop(field.counter);
  }
  return imm;
}

} // namespace

unsigned largestCount(Counter counter, const Target &target) {
  if (counter == DsCnt && target.is(chips::Cdna))
    return 14;
  return counter == KmCnt ? 30 : 62;
}

Wait decodeWait(const MachineInst &inst, const Target &target) {
  Wait wait;
  if (!inst.row().has(flag::Wait))
    return wait;
  unsigned imm = inst.modifiers.imm;
  for (const WaitForm &form : kWaitForms)
    if (form.opcode == inst.opcode && target.is(form.chips))
      for (const Field &field : form.fields)
        if ((imm & field.mask) != field.mask)
          wait.tighten(field.counter, gather(imm, field.mask));
  return wait;
}

void appendWait(MachineCode &code, InstList &out, Wait wait, SourceLocation location,
                const char *reason) {
  const Target &target = code.kernel.target;
  // A longer look would make a long run of written waits quadratic.
  size_t nearby = std::min<size_t>(out.size(), NumCounters);
  for (auto last = out.rbegin(); last != out.rbegin() + nearby && !wait.empty(); ++last) {
    Wait existing = decodeWait(**last, target);
    if (existing.empty())
      break;
    if (const WaitForm *form = bestForm(existing.counters(), wait.counters(), target)) {
      wait.tighten(existing);
      *last = createWithImm(code, form->opcode, takeCounts(*form, wait), (*last)->location,
                            (*last)->reason);
    }
  }
  while (const WaitForm *form = bestForm(0, wait.counters(), target))
    out.push_back(createWithImm(code, form->opcode, takeCounts(*form, wait), location, reason));
}

} // namespace waveasm::finalize
