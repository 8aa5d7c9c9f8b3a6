// Applies the table of hazards to a sequence of instructions: keeps the operands whose hazards are
// still open, and says how much too soon an instruction would come.

#ifndef WAVEASM_LIB_FINALIZE_HAZARDTRACKER_H
#define WAVEASM_LIB_FINALIZE_HAZARDTRACKER_H

#include "Flow.h"
#include "HazardRules.h"

namespace waveasm::finalize {

/// One bit for each row of `hazardRules`.
using RuleSet = uint64_t;

/// An operand of an earlier instruction.
struct OpenHazard {
  RuleSet rules;
  /// Only for the products of CDNA, whose rules look at it.
  Opcode opcode;
  uint8_t passes;
  /// Steps since the instruction, and the number at which its last rule is met.
  uint8_t age, reach;
  /// For gfx1100 only: the transcendentals since then, and a bit for each age at which the SALU
  /// wrote EXEC.
  uint8_t transcendentals, execWrites;
  Units units;

  auto operator<=>(const OpenHazard &) const = default;
  /// Whether a hazard on the registers of both could stand for the two.
  bool isLike(OpenHazard other) const {
    other.units = units;
    return opcode == Opcode() && other == *this;
  }
};

/// The open hazards between blocks.
struct HazardState {
  /// Sorted.
  llvm::SmallVector<OpenHazard, 4> open;
  /// Wait states until the last MFMA is too far back for LLVM to see.
  uint8_t productFades = 0;

  void join(const HazardState &other);
  bool operator==(const HazardState &) const = default;
};

struct Shortfall {
  unsigned steps = 0;
  const char *reason = nullptr;
};

/// The worst for each `Remedy`.
struct Shortfalls : std::array<Shortfall, 3> {
  Shortfall &operator[](Remedy remedy) { return at(unsigned(remedy)); }
};

class HazardTracker {
public:
  explicit HazardTracker(const Target &target);

  void load(const HazardState &state);
  void save(HazardState &state) const;

  Shortfalls check(Group group);
  void issue(Group group);
  /// As if this much padding were issued.
  void pad(unsigned steps) { age(steps, 0, false, false); }

private:
  struct OpcodeFacts {
    uint32_t kinds = 0;
    RuleSet first = 0, second = 0, ends = 0;
  };
  /// An instruction as the rules see it. The last is kept, since `issue` mostly follows `check`.
  struct Described {
    const MachineInst *inst = nullptr;
    unsigned passes = 0;
    llvm::SmallVector<RoledUnits, kMaxOperands + 1> operands;
  };

  OpcodeFacts factsOf(Opcode opcode) {
    if (!slots[unsigned(opcode)])
      learn(opcode);
    return facts[slots[unsigned(opcode)] - 1];
  }
  void learn(Opcode opcode);
  unsigned reachOf(RuleSet set, unsigned passes);
  void describe(const MachineInst &inst, uint32_t kinds);
  void checkRules(RuleSet candidates, Shortfalls &shortfalls) const;
  bool forwardsPartially() const;
  void age(unsigned steps, RuleSet ended, bool isTranscendental, bool changesExec);
  void openHazards(const OpcodeFacts &known);

  unsigned distance(unsigned rule, unsigned passes) const {
    return rules[rule].distance.constant + rules[rule].distance.perPass * passes;
  }

  const Target target;
  const bool mayForwardPartially;
  llvm::ArrayRef<HazardRule> rules = hazardRules();
  RuleSet onTarget = 0, drainedRules = 0;
  std::array<RuleSet, role::kCount> firstByRole = {}, secondByRole = {};
  /// One more than an index into `facts`. Kernels use few of the opcodes.
  std::array<uint16_t, kNumOpcodes> slots = {};
  llvm::SmallVector<OpcodeFacts, 64> facts;
  llvm::SmallVector<OpenHazard, 32> open;
  /// The rules of all of `open`.
  RuleSet openRules = 0;
  uint8_t productFades = 0;
  Described described;
  /// The last answer of `reachOf`. Most instructions ask what the one before them asked.
  struct {
    RuleSet set = 0;
    unsigned passes = 0, reach = 0;
  } lastReach;
};

} // namespace waveasm::finalize

#endif
