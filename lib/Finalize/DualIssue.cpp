// Pairs nearby independent VALU instructions into VOPD. The limits on a pair are those of
// checkVOPDRegConstraints in LLVM 22's GCNVOPDUtils.cpp.

#include "Steps.h"
#include "Units.h"

using namespace waveasm;
using namespace waveasm::finalize;

namespace {

/// The halves that an opcode can be: of plain VOPD, and of gfx1250's wider VOPD3.
enum Place : unsigned { X = 1, Y = 2, WideX = 4, WideY = 8, Wide = WideX | WideY };

unsigned placesOf(Opcode opcode, const Target &target) {
  const DualHalf *half = dualHalf(opcode);
  if (!half)
    return 0;
  unsigned wide = (half->first3 ? WideX : 0u) | (half->second3 ? WideY : 0u);
  return (target.is(half->first) ? X : 0u) | (target.is(half->second) ? Y : 0u) |
         (target.is(chips::Gfx1250) ? wide : 0);
}

/// The places that are left once the instruction's operands and modifiers are considered.
unsigned placesOf(const MachineInst &inst, const Target &target) {
  const InstInfo &row = inst.row();
  if (row.format < Format::Vop1 || row.format > Format::Vop3 ||
      inst.encoding >= Encoding::DualFirst)
    return 0;
  unsigned places = placesOf(inst.opcode, target);
  if (!places || inst.modifiers != Modifiers{.neg = inst.modifiers.neg})
    return 0;
  if (inst.modifiers.neg)
    places &= Wide;
  for (unsigned index = 1; index < inst.operands.size(); ++index) {
    const MachineOperand &source = inst.operands[index];
    uint16_t kinds = row.specs[index].accepts;
    if (isLiteral(inst, index, target))
      places &= ~Wide;
    if (kinds & accepts::Mask && (source.bank != Bank::Sgpr || source.reg != kVcc))
      places &= Wide;
    if ((index > 1 && kinds & accepts::Vgpr && source.bank != Bank::Vgpr) ||
        (source.bank == Bank::Imm && inst.modifiers.neg >> (index - 1) & 1))
      return 0;
  }
  return places;
}

bool fitsConstantBus(const MachineInst &x, const MachineInst &y, const Target &target) {
  llvm::SmallVector<MachineOperand, 4> values;
  unsigned literals = 0;
  for (const MachineInst *half : {&x, &y})
    for (unsigned index = 1; index < half->operands.size(); ++index) {
      MachineOperand source = half->operands[index];
      source.bits = uint32_t(source.bits);
      bool literal = isLiteral(*half, index, target);
      if (source.isVector() || !(literal || source.isRegister()))
        continue;
      // Each half reads its lane mask for itself.
      if (half->row().specs[index].accepts & accepts::Mask || !llvm::is_contained(values, source))
        values.push_back(source), literals += literal;
    }
  return literals <= 1 && values.size() <= 2;
}

/// Each operand has its own ports into the register file's banks. Operand 0 is the result.
bool sharesPort(const MachineOperand &left, const MachineOperand &right, unsigned index, bool wide,
                const Target &target) {
  const unsigned bankBits[] = {wide ? 255u : 1u, 3, 3, wide ? 3u : 1u};
  return left.isVector() && right.isVector() && !((left.reg ^ right.reg) & bankBits[index]) &&
         !(index && left == right && target.is(chips::Gfx1250));
}

bool fitsBanks(const MachineInst &x, const MachineInst &y, bool wide, const Target &target) {
  // From gfx12 on, the second of two moves reads through another port.
  bool sharesSourcePorts =
      x.opcode != Opcode::v_mov_b32 || y.opcode != Opcode::v_mov_b32 || !target.is(chips::Gfx12);
  for (unsigned index = 0; index < std::min(x.operands.size(), y.operands.size()); ++index) {
    const MachineOperand &left = x.operands[index], &right = y.operands[index];
    // A port reads one block of 256, even for an accumulator that the assembly does not name.
    bool spansBlocks = left.isVector() && right.isVector() && left.reg / 256 != right.reg / 256;
    if (spansBlocks ||
        ((!index || sharesSourcePorts) && sharesPort(left, right, index, wide, target)))
      return false;
  }
  return true;
}

bool canIssueTogether(const MachineInst &x, const MachineInst &y, const Target &target) {
  bool isGfx1250 = target.is(chips::Gfx1250);
  unsigned forms = (fitsBanks(x, y, false, target) ? Y : 0u) |
                   (isGfx1250 && fitsBanks(x, y, true, target) ? WideY : 0u);
  return forms && forms & placesOf(x, target) << 1 & placesOf(y, target) &&
         fitsConstantBus(x, y, target);
}

/// What no exchange of sources or of halves can mend.
bool resultsClash(const MachineInst &one, const MachineInst &other, const Target &target) {
  const MachineOperand &left = one.operands[0], &right = other.operands[0];
  return left.reg / 256 != right.reg / 256 ||
         sharesPort(left, right, 0, target.is(chips::Gfx1250), target);
}

/// Pairs the two as they are or with sources exchanged, which moves them to other ports.
bool tryAs(MachineInst &x, MachineInst &y, const Target &target) {
  if (!(placesOf(x.opcode, target) << 1 & placesOf(y.opcode, target) & (Y | WideY)))
    return false;
  Draft first(x), second(y);
  auto fits = [&] { return canIssueTogether(first, second, target); };
  auto exchange = [&](Draft &half) { return swapSources(half, target); };
  if (!fits() && !(exchange(first) && fits()) &&
      !(exchange(second) && (fits() || (exchange(first) && fits()))))
    return false;
  first.commitTo(x), second.commitTo(y);
  x.encoding = Encoding::DualFirst, y.encoding = Encoding::DualSecond;
  return true;
}

bool conflict(const MachineInst &left, const MachineInst &right) {
  return anyOverlap(left.results(), right.operands) || anyOverlap(left.sources(), right.results());
}

class Pairer {
public:
  explicit Pairer(const Target &target) : target(target) {}

  void run(InstList &insts) {
    for (size_t index = 0; index < insts.size();) {
      MachineInst *inst = insts[index];
      if (isCandidate(*inst))
        findPartner(llvm::MutableArrayRef(insts).drop_front(index));
      // If the instruction has moved down, another has taken its place.
      if (insts[index] == inst || insts[index]->encoding == Encoding::DualFirst)
        pass(*insts[index++]);
    }
  }

private:
  /// A VOPD that read a result of DPP within this many instructions gave wrong values on gfx1150
  /// (ROCm/aotriton issue 183), whose ALU is closest to gfx1100's.
  static constexpr unsigned kDppShadow = 26;
  static constexpr size_t kWindow = 12;

  bool isCandidate(const MachineInst &inst) const {
    return placesOf(inst, target) && !(dppShadow && dppResults.intersects(inst.sources()));
  }

  void pass(const MachineInst &inst) {
    if (inst.row().format == Format::Dpp && target.is(chips::Gfx1100)) {
      dppResults.insert(inst.results());
      dppShadow = 2 * kDppShadow; // Pairs halve the distance at most.
    } else if (dppShadow && !--dppShadow) {
      dppResults.clear();
    }
  }

  void findPartner(llvm::MutableArrayRef<MachineInst *> insts) {
    MachineInst &first = *insts.front();
    // Moving a use above a memory access could put a wait between two loads.
    bool canSink = true, canHoist = true;
    for (size_t index = 1; index < std::min(insts.size(), kWindow); ++index) {
      MachineInst &second = *insts[index];
      const InstInfo &row = second.row();
      if (row.motion == Motion::Fence || row.matrix() || row.format == Format::Dpp ||
          (!row.isValu() && writesExec(second)) || !(canSink || canHoist))
        return;
      bool conflicts = conflict(first, second);
      // Both halves read before either writes, but the list must still read as a sequence.
      if (row.isValu() && !resultsClash(first, second, target) && isCandidate(second) &&
          !(conflicts && anyOverlap(first.results(), second.operands))) {
        bool hoists = canHoist && llvm::none_of(insts.slice(1, index - 1), [&](MachineInst *inst) {
                        return conflict(*inst, second);
                      });
        if ((hoists || canSink) &&
            (tryAs(first, second, target) || (!conflicts && tryAs(second, first, target)))) {
          MachineInst **pair = insts.begin() + (hoists ? 0 : index - 1);
          if (hoists)
            std::rotate(insts.begin() + 1, insts.begin() + index, insts.begin() + index + 1);
          else
            std::rotate(insts.begin(), insts.begin() + 1, insts.begin() + index);
          if (second.encoding == Encoding::DualFirst)
            std::swap(pair[0], pair[1]);
          return;
        }
      }
      canSink &= !conflicts;
      canHoist &= row.motion != Motion::Memory;
    }
  }

  const Target target;
  UnitSet dppResults;
  unsigned dppShadow = 0;
};

} // namespace

void finalize::pairDualIssue(MachineCode &code) {
  const Target &target = code.kernel.target;
  if (target.waveSize != 32)
    return;
  Pairer pairer(target);
  for (MachineBlock &block : code.blocks)
    pairer.run(block.insts);
}
