// Opens, ages and checks hazards.

#include "HazardTracker.h"

#include "Steps.h"

namespace waveasm::finalize {

/// With wave64, gfx1100 forwards half a value to an instruction that reads two VGPRs, if the SALU
/// wrote EXEC between their writes (fixVALUPartialForwardingHazard in LLVM 22). It takes three
/// instructions, so it is no row, and has the bit after theirs.
static constexpr RuleSet kPartialForwarding = RuleSet(1) << 63;
static constexpr unsigned kMaxBetweenWrites = 2, kMaxAfterSecondWrite = 4;

static RuleSet withRoles(const std::array<RuleSet, role::kCount> &byRole, unsigned roles) {
  RuleSet set = 0;
  for (; roles; roles &= roles - 1)
    set |= byRole[std::countr_zero(roles)];
  return set;
}

/// Where paths meet, LLVM 22 takes the distance to an MFMA from one, and whether its sum is
/// forwarded from whichever MFMA it saw last (checkMAIHazards90A). Waiting as it does costs little,
/// since the next product must wait for the sum anyway.
static void breakChains(const HazardState &own, const HazardState &other,
                        llvm::SmallVectorImpl<OpenHazard> &both) {
  for (OpenHazard hazard : own.open) {
    auto isSame = [&](const OpenHazard &x) {
      return x.opcode != Opcode() && x.units == hazard.units;
    };
    if (other.productFades && hazard.passes && llvm::none_of(other.open, isSame))
      hazard.opcode = Opcode::s_nop;
    both.push_back(hazard);
  }
}

void HazardState::join(const HazardState &other) {
  if (other.open.empty() && !other.productFades)
    return;
  llvm::SmallVector<OpenHazard, 64> both;
  breakChains(*this, other, both);
  breakChains(other, *this, both);
  llvm::sort(both);
  both.erase(llvm::unique(both), both.end());
  productFades = std::max(productFades, other.productFades);
  // Where very many paths meet, like hazards become one that spans their registers. That may
  // cost a wait state, and keeps the time linear.
  constexpr size_t kMostKeptApart = 64;
  open.clear();
  for (const OpenHazard &next : both) {
    Units *last = !open.empty() && open.back().isLike(next) ? &open.back().units : nullptr;
    if (last && (both.size() > kMostKeptApart || last->overlaps(next.units)))
      last->width = std::max(last->end(), next.units.end()) - last->first;
    else
      open.push_back(next);
  }
}

HazardTracker::HazardTracker(const Target &target)
    : target(target), mayForwardPartially(target.is(chips::Gfx1100) && target.waveSize == 64) {
  for (auto [index, rule] : llvm::enumerate(rules)) {
    if (!target.is(rule.chips))
      continue;
    RuleSet bit = RuleSet(1) << index;
    onTarget |= bit;
    if (rule.remedy == Remedy::DrainValu)
      drainedRules |= bit;
    for (unsigned role = 0; role < role::kCount; ++role) {
      firstByRole[role] |= rule.first.roles >> role & 1 ? bit : 0;
      secondByRole[role] |= rule.second.roles >> role & 1 ? bit : 0;
    }
  }
  if (mayForwardPartially)
    firstByRole[std::countr_zero<unsigned>(role::VectorResult)] |= kPartialForwarding;
}

void HazardTracker::learn(Opcode opcode) {
  OpcodeFacts &added = facts.emplace_back();
  slots[unsigned(opcode)] = facts.size();
  added.kinds = kindsOf(info(opcode));
  forEachBit(onTarget, [&](unsigned index) {
    const HazardRule &rule = rules[index];
    added.first |= RuleSet(rule.first.admits(added.kinds)) << index;
    added.second |= RuleSet(rule.second.admits(added.kinds)) << index;
    added.ends |= RuleSet((rule.endedBy & added.kinds) != 0) << index;
  });
  if (mayForwardPartially && added.kinds & kind::Valu)
    added.first |= kPartialForwarding, added.second |= kPartialForwarding;
  if (added.kinds & kind::WaitsForValu)
    added.ends |= kPartialForwarding;
}

unsigned HazardTracker::reachOf(RuleSet set, unsigned passes) {
  if (set == lastReach.set && passes == lastReach.passes)
    return lastReach.reach;
  unsigned reach = set & kPartialForwarding ? kMaxBetweenWrites + kMaxAfterSecondWrite + 2 : 0;
  forEachBit(set & ~kPartialForwarding,
             [&](unsigned rule) { reach = std::max(reach, distance(rule, passes)); });
  lastReach = {set, passes, reach};
  return reach;
}

void HazardTracker::load(const HazardState &state) {
  open.assign(state.open);
  productFades = state.productFades;
  openRules = 0;
  for (const OpenHazard &hazard : open)
    openRules |= hazard.rules;
}

void HazardTracker::save(HazardState &state) const {
  state.open.assign(open);
  state.productFades = productFades;
  llvm::sort(state.open);
  state.open.erase(llvm::unique(state.open), state.open.end());
}

void HazardTracker::describe(const MachineInst &inst, uint32_t kinds) {
  if (std::exchange(described.inst, &inst) == &inst)
    return;
  described.passes = kinds & kind::Matrix ? matrixPasses(inst.row(), inst.modifiers, target) : 0;
  described.operands.clear();
  collectRoles(inst, kinds, described.operands);
}

Shortfalls HazardTracker::check(Group group) {
  Shortfalls shortfalls = {};
  if (!openRules)
    return shortfalls;
  for (const MachineInst *inst : group) {
    OpcodeFacts known = factsOf(inst->opcode);
    if (!(known.second & openRules))
      continue;
    describe(*inst, known.kinds);
    checkRules(known.second & openRules & ~kPartialForwarding, shortfalls);
    if (known.second & openRules & kPartialForwarding && forwardsPartially())
      shortfalls[Remedy::DrainValu] = {1, "reads values from both sides of an EXEC write"};
  }
  return shortfalls;
}

void HazardTracker::checkRules(RuleSet candidates, Shortfalls &shortfalls) const {
  for (const RoledUnits &operand : described.operands) {
    RuleSet forOperand = candidates & withRoles(secondByRole, operand.roles);
    if (!forOperand)
      continue;
    for (const OpenHazard &first : open) {
      if (!first.units.overlaps(operand.units))
        continue;
      bool sameRegisters = first.units == operand.units;
      bool sameOpcode = first.opcode == described.inst->opcode && first.passes == described.passes;
      const bool related[] = {true, sameRegisters, !sameOpcode, !(sameRegisters && sameOpcode)};
      forEachBit(first.rules & forOperand, [&](unsigned index) {
        const HazardRule &rule = rules[index];
        Shortfall &worst = shortfalls[rule.remedy];
        unsigned needed = distance(index, first.passes);
        if (related[unsigned(rule.relation)] && needed > first.age + worst.steps)
          worst = {needed - first.age, rule.reason};
      });
    }
  }
}

bool HazardTracker::forwardsPartially() const {
  auto readAs = [&](const OpenHazard &write, Units other) -> std::optional<Units> {
    for (const RoledUnits &operand : described.operands)
      if (write.rules & kPartialForwarding && operand.roles & role::VectorSource &&
          operand.units.overlaps(write.units) && operand.units != other)
        return operand.units;
    return std::nullopt;
  };
  for (const OpenHazard &earlier : open) {
    std::optional<Units> source = earlier.execWrites ? readAs(earlier, {}) : std::nullopt;
    if (!source)
      continue;
    for (const OpenHazard &later : open) {
      int between = earlier.age - later.age - 1;
      if (std::countr_zero(earlier.execWrites) <= between && between <= int(kMaxBetweenWrites) &&
          later.age <= kMaxAfterSecondWrite && readAs(later, *source))
        return true;
    }
  }
  return false;
}

void HazardTracker::issue(Group group) {
  if (!open.empty() || productFades) {
    const MachineInst &inst = *group.front();
    OpcodeFacts known = factsOf(inst.opcode);
    unsigned steps = (known.kinds & kind::Valu) != 0;
    if (target.is(chips::Cdna))
      steps = inst.opcode == Opcode::s_nop ? (inst.modifiers.imm & 15) + 1
                                           : !inst.row().has(flag::NonEmitting);
    if (depctr::drainedBy(inst) & depctr::ValuVgprs)
      known.ends |= drainedRules | kPartialForwarding;
    age(steps, known.ends, drainedRules && known.kinds & kind::Trans,
        mayForwardPartially && known.kinds & kind::Salu && writesExec(inst));
  }
  for (const MachineInst *inst : group)
    if (OpcodeFacts known = factsOf(inst->opcode); known.first) {
      describe(*inst, known.kinds);
      openHazards(known);
    }
}

/// Drops the hazards that are then over.
void HazardTracker::age(unsigned steps, RuleSet ended, bool isTranscendental, bool changesExec) {
  productFades -= std::min<unsigned>(productFades, steps);
  openRules = 0;
  OpenHazard *kept = open.begin();
  for (OpenHazard hazard : open) {
    hazard.rules &= ~ended;
    if (isTranscendental && hazard.rules & drainedRules && ++hazard.transcendentals == 2)
      hazard.rules &= ~drainedRules;
    if (changesExec)
      hazard.execWrites |= 1 << hazard.age;
    if (hazard.reach != kUnbounded)
      hazard.age += steps;
    if (hazard.rules && hazard.age < hazard.reach) {
      openRules |= hazard.rules;
      *kept++ = hazard;
    }
  }
  open.truncate(kept - open.begin());
}

void HazardTracker::openHazards(const OpcodeFacts &known) {
  constexpr uint8_t kFurthestSeen = 19;
  if (target.is(chips::Cdna) && known.kinds & kind::Matrix)
    productFades = kFurthestSeen;
  for (const RoledUnits &operand : described.operands) {
    RuleSet set = known.first & withRoles(firstByRole, operand.roles);
    if (!set)
      continue;
    unsigned reach = reachOf(set, described.passes);
    bool keepsOpcode = target.is(chips::Cdna) && known.kinds & (kind::Matrix | kind::Dot);
    open.push_back({set, keepsOpcode ? described.inst->opcode : Opcode(), uint8_t(described.passes),
                    0, uint8_t(reach), 0, 0, operand.units});
    openRules |= set;
  }
}

} // namespace waveasm::finalize
