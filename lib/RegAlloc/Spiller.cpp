// Decides what leaves its register, in one sweep: wherever too much is live, the value that stays
// unused longest for the fewest reloads. A value that leaves inside a loop which it was live
// through is out for the whole of that loop.

#include "Internal.h"

using namespace mlir;

namespace waveasm {
namespace {

using Use = SpillCode::Use;

class Spiller {
public:
  Spiller(const Liveness &liveness, const Target &target, RegisterFile file, unsigned limit,
          SpillCode &code)
      : liveness(liveness), target(target), file(file), limit(limit), code(code),
        states(liveness.variables.size()), arrivals(liveness.ops.size()),
        births(liveness.ops.size()), deaths(liveness.ops.size() + 1) {}

  void run() {
    collectUses();
    for (uint32_t position = 0; position < liveness.ops.size(); ++position)
      step(position);
    for (auto [state, variable] : llvm::zip(states, liveness.variables))
      if (state.wasEvicted)
        code.rewrite(liveness, variable.value, state.uses);
    code.finishRewriting();
  }

private:
  struct State {
    SmallVector<Use, 2> uses;
    /// Where its present stay in a register began, and the first use not yet passed.
    uint32_t since = 0, nextUse = 0;
    bool isResident = false, wasEvicted = false, isRematerializable = false, hasHome = false;
    bool isSpillable = false, isLoaded = false;
  };

  static bool isSpillable(const Liveness::Variable &variable) {
    InstOp source = definingInst(variable.value);
    RegType type = typeOf(variable.value);
    // A pin is a promise to the author; what the launch left in a register is not.
    return !type.isPhysical() || (source && source.is(Opcode::precolored));
  }

  bool isTracked(const Liveness::Variable &variable) const {
    return variable.width && variable.file == file && liveness.endOf(variable) > variable.start &&
           !(file == RegisterFile::Scalar && typeOf(variable.value).reg() >= int(kVcc));
  }

  void collectUses() {
    for (auto [number, variable] : llvm::enumerate(liveness.variables))
      if (isTracked(variable)) {
        births[variable.start].push_back(number);
        for (uint32_t end : ArrayRef(liveness.ends).slice(variable.firstCell, variable.width))
          deaths[end].push_back(number);
        states[number].isRematerializable = code.isRematerializable(variable.value);
        states[number].isSpillable = isSpillable(variable);
        states[number].isLoaded = comesFromMemory(variable.value);
        states[number].hasHome = code.hasHome(variable.value);
      }
    for (uint32_t position = 0; position < liveness.ops.size(); ++position)
      if (InstOp op = liveness.ops[position])
        for (OpOperand &use : op->getOpOperands())
          if (isTracked(liveness.variable(use.get())))
            states[liveness.numberOf(use.get())].uses.push_back(
                {&use, position, 0, op.is(Opcode::extract)});
  }

  /// The outermost loop that holds `inside` but not `outside`, or null. With `holdsEntry`, a
  /// region also holds its own op and branch.
  const Liveness::Scope *loopAround(uint32_t inside, uint32_t outside, bool holdsEntry) const {
    const Liveness::Scope *found = nullptr;
    for (uint32_t index = liveness.scopeAt[inside]; index; index = liveness.scopes[index].parent) {
      const Liveness::Scope &scope = liveness.scopes[index];
      if (scope.contains(outside) ||
          (holdsEntry && (scope.entry == outside || scope.start == outside)))
        break;
      if (scope.isLoop)
        found = &scope;
    }
    return found;
  }

  /// The reload for a use goes before the loops that the value can then stay through.
  uint32_t reloadPoint(uint32_t use, uint32_t now) const {
    const Liveness::Scope *loop = loopAround(use, now, true);
    return loop ? loop->entry : use;
  }

  unsigned liveWidth(uint32_t number, uint32_t position) const {
    const Liveness::Variable &variable = liveness.variables[number];
    if (variable.width == 1)
      return liveness.ends[variable.firstCell] > position;
    return llvm::count_if(ArrayRef(liveness.ends).slice(variable.firstCell, variable.width),
                          [&](uint32_t end) { return end > position; });
  }

  bool isUsedAt(const State &state, uint32_t position) const {
    return state.nextUse < state.uses.size() && state.uses[state.nextUse].position == position;
  }

  /// The loop that a value has been live through, if it is taken out at `now`.
  const Liveness::Scope *brokenLoop(uint32_t number, uint32_t now) const {
    const Liveness::Variable &variable = liveness.variables[number];
    const State &state = states[number];
    bool isOwnArgument = state.since == variable.start && isa<BlockArgument>(variable.value);
    return loopAround(now, state.since, isOwnArgument);
  }

  double benefit(uint32_t number, uint32_t now) const {
    const State &state = states[number];
    auto weight = [&](uint32_t position) {
      return double(
          uint64_t(1) << std::min(3 * liveness.scopes[liveness.scopeAt[position]].loopDepth, 48));
    };
    bool hasNext = state.nextUse < state.uses.size();
    double cost = hasNext ? weight(reloadPoint(state.uses[state.nextUse].position, now)) : 0.01;
    double distance = hasNext ? state.uses[state.nextUse].position - now : liveness.ops.size();
    if (const Liveness::Scope *loop = brokenLoop(number, now)) {
      const Use *passed = state.uses.begin() + state.nextUse;
      const Use *first = std::partition_point(
          state.uses.begin(), passed, [&](const Use &use) { return use.position <= loop->entry; });
      cost += (passed - first) * weight(loop->yield);
      if (first != passed)
        distance = std::min<double>(distance, loop->yield - now + first->position - loop->entry);
    }
    if (!state.wasEvicted && !state.isRematerializable && !state.hasHome)
      cost += weight(liveness.variables[number].start);
    // Its store would wait for it to arrive.
    if (state.isLoaded && !state.nextUse && now - state.since < kMemoryDistance)
      cost *= 1 + (kMemoryDistance - (now - state.since)) / 16.0;
    return distance / cost * (state.isRematerializable ? 4 : 1);
  }

  void planNextReload(uint32_t number, uint32_t now) {
    State &state = states[number];
    if (state.nextUse == state.uses.size())
      return;
    Use &next = state.uses[state.nextUse];
    next.reloadAt = reloadPoint(next.position, now);
    arrivals[next.reloadAt].push_back(number);
  }

  void evict(uint32_t number, uint32_t now) {
    State &state = states[number];
    state.wasEvicted = true;
    if (const Liveness::Scope *loop = brokenLoop(number, now))
      for (uint32_t i = state.nextUse; i && state.uses[i - 1].position > loop->entry; --i)
        state.uses[i - 1].reloadAt = reloadPoint(state.uses[i - 1].position, now);
    planNextReload(number, now);
  }

  /// Dwords of results that can take the place of sources which die here.
  unsigned reusable(InstOp op, uint32_t position, unsigned dying) const {
    if (!op || op.row().format == Format::Structural || !op->getNumResults())
      return dying;
    bool needsOwnPlace = isEarlyClobber(op.row(), 0, target) || op.row().matrix() ||
                         op.row().sources().back().tiedResult >= 0;
    if (!op.row().numSources || !needsOwnPlace)
      return dying;
    Value shared = op.operand(op.row().matrix() && op.row().sources().back().tiedResult < 0
                                  ? 2
                                  : op.row().numSources - 1);
    const Liveness::Variable &variable = liveness.variable(shared);
    bool isSameSize =
        variable.width == liveness.variable(op.result()).width && variable.file == file;
    return isSameSize && liveness.endOf(variable) <= position ? variable.width : 0;
  }

  /// Each reload from scratch is a long wait, so parts that are read soon should come together.
  bool isWorthReloadingWhole(uint32_t number) const {
    const State &state = states[number];
    unsigned width = liveness.variables[number].width,
             later = state.nextUse + std::max(width / 4, 1u);
    return file != RegisterFile::Scalar && 4 * width <= limit && later < state.uses.size() &&
           state.uses[later].position - state.uses[state.nextUse].position <= 4 * width;
  }

  void admit(uint32_t number, uint32_t position, uint32_t liveAfter) {
    states[number].since = position;
    states[number].isResident = true;
    resident.push_back(number);
    live += liveWidth(number, liveAfter);
  }

  void step(uint32_t position) {
    InstOp op = liveness.ops[position];
    SmallVector<uint32_t, 4> passing;
    for (uint32_t number : arrivals[position]) {
      Use &use = states[number].uses[states[number].nextUse];
      use.takesOnlyItsPart &= !isWorthReloadingWhole(number);
      if (use.takesOnlyItsPart && use.position == position) {
        passing.push_back(number);
        continue;
      }
      admit(number, position, position - 1);
    }

    unsigned dying = 0, born = 0;
    for (uint32_t number : deaths[position])
      dying += states[number].isResident && isUsedAt(states[number], position);
    for (uint32_t number : births[position])
      born += liveness.variables[number].width;
    unsigned demand =
        live + born -
        std::min(born, op && op->getNumOperands() ? reusable(op, position, dying) : dying);

    if (demand > limit)
      llvm::erase_if(resident, [&](uint32_t number) { return !liveWidth(number, position - 1); });
    while (demand > limit) {
      uint32_t *best = nullptr;
      double bestBenefit = 0;
      for (uint32_t &number : resident) {
        if (isUsedAt(states[number], position) || !states[number].isSpillable)
          continue;
        if (double value = benefit(number, position); !best || value > bestBenefit)
          best = &number, bestBenefit = value;
        if (!limit)
          break;
      }
      if (!best)
        break;
      demand -= liveWidth(*best, position - 1);
      live -= liveWidth(*best, position - 1);
      states[*best].isResident = false;
      evict(*best, position);
      resident.erase(best);
    }

    if (op)
      for (Value operand : op->getOperands())
        for (State &state = states[liveness.numberOf(operand)]; isUsedAt(state, position);)
          ++state.nextUse;
    for (uint32_t number : passing)
      planNextReload(number, position);
    for (uint32_t number : deaths[position])
      live -= states[number].isResident;
    for (uint32_t number : births[position])
      admit(number, position, position);
  }

  const Liveness &liveness;
  const Target &target;
  RegisterFile file;
  unsigned limit;
  SpillCode &code;
  std::vector<State> states;
  /// By position: the values that are reloaded just before it, those that it defines, and one entry
  /// for each dword that ends there.
  std::vector<SmallVector<uint32_t, 2>> arrivals, births, deaths;
  /// What is in registers, with some that have died, and its live dwords.
  SmallVector<uint32_t, 0> resident;
  unsigned live = 0;
};

} // namespace

void spill(const Liveness &liveness, const Target &target, RegisterFile file, unsigned limit,
           SpillCode &code) {
  Spiller(liveness, target, file, limit, code).run();
}

} // namespace waveasm
