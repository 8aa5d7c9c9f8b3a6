// Sharing equal values leaves many that lie unused for long: an index of both the prologue and the
// epilogue, or of both arms of a branch. Where such a gap includes a crowded place, the use after
// it gets a copy of the instruction. Nothing is moved into a loop.

#include "Rematerialize.h"

#include <numeric>

using namespace mlir;

namespace waveasm {
namespace {

class Rematerializer {
public:
  Rematerializer(Kernel &kernel, const Liveness &liveness) : liveness(liveness), b(kernel) {
    b.reason = "made again to free a register";
  }

  bool findCrowdedPlaces(Pressure free) {
    bool hasAny = false;
    for (bool isScalar : {false, true}) {
      std::vector<uint32_t> &count = crowdedBefore[isScalar] =
          liveness.pressure(isScalar ? RegisterFile::Scalar : RegisterFile::Vector);
      // The scheduler may yet lower the highest places, so the next highest count too.
      uint32_t bound = isScalar
                           ? free.scalars
                           : std::max<uint32_t>(free.vectors, *llvm::max_element(count) * 2 / 3);
      uint32_t total = 0;
      for (uint32_t &entry : count)
        total += std::exchange(entry, total) > bound;
      hasAny |= total;
    }
    return hasAny;
  }

  bool run() {
    states.reserve(liveness.variables.size());
    for (const Liveness::Variable &variable : liveness.variables) {
      InstOp source = definingInst(variable.value);
      // A longer life could break a pin.
      if (variable.width && typeOf(variable.value).isPhysical() &&
          !(source && source.is(Opcode::precolored)))
        return false;
      states.push_back(
          {variable.value, variable.start, variable.scope,
           variable.width == 1 && isCheap(source) && source.result() == variable.value});
    }
    for (auto [state, variable] : llvm::zip(states, liveness.variables))
      if (state.isCheap)
        for (Value operand : definingInst(variable.value)->getOperands())
          ++states[liveness.numberOf(operand)].cheapUsers;

    edgesBefore.resize(liveness.ops.size());
    for (const Liveness::Scope &scope : llvm::drop_begin(liveness.scopes))
      if (scope.yield - scope.start > kShortestGap)
        edgesBefore[scope.start] = edgesBefore[scope.yield + 1] = 1;
    std::partial_sum(edgesBefore.begin(), edgesBefore.end(), edgesBefore.begin());

    // The originals keep their operands until the end, since copies are made from them.
    SmallVector<std::pair<OpOperand *, Value>, 0> replacements;
    for (uint32_t position = 0; position < liveness.ops.size(); ++position)
      if (InstOp op = liveness.ops[position])
        for (OpOperand &use : op->getOpOperands())
          if (typeOf(use.get()).isAllocatable())
            if (Value value = obtain(liveness.numberOf(use.get()), position); value != use.get())
              replacements.emplace_back(&use, value);
    for (auto [use, value] : replacements)
      use->set(value);
    for (uint32_t number = states.size(); number--;)
      if (Value value = liveness.variables[number].value;
          states[number].isCheap && value.use_empty())
        value.getDefiningOp()->erase();
    return !replacements.empty();
  }

private:
  static constexpr uint32_t kShortestGap = 48;
  /// In instructions between a value and what it is made from.
  static constexpr unsigned kDeepest = 3;

  struct State {
    /// The latest copy, or the original; the last position that needs it; and its block.
    Value current;
    uint32_t neededUntil, scope;
    bool isCheap;
    uint32_t cheapUsers = 0;
  };

  static bool isCheap(InstOp op) {
    if (!op || op.isRegion() || op.motion() != Motion::LaneWise || op.result().use_empty())
      return false;
    bool isConstant = op.is(Opcode::pack) && typeOf(op.operand(0)).is(Bank::Imm);
    bool isAlu = (op.row().isValu() || op.row().isSalu()) && !op.row().has(flag::Transcendental);
    auto isPlain = [](Value value) {
      return typeOf(value).bank() < Bank::Mask || typeOf(value).is(Bank::Imm);
    };
    return (isConstant || isAlu) && isPlain(op.result()) &&
           llvm::all_of(op->getOperands(), isPlain) &&
           llvm::all_of(op->getResults().drop_front(),
                        [](Value other) { return other.use_empty(); }) &&
           !isReadInInactiveLanes(op.result());
  }

  bool isVisible(const State &state, uint32_t position) const {
    return liveness.scopes[state.scope].contains(position);
  }

  /// Whether reading it at `position` would hold a register through a long and crowded gap.
  bool isFarAway(uint32_t number, uint32_t position) const {
    const State &state = states[number];
    const Liveness::Variable &variable = liveness.variables[number];
    uint32_t from = isVisible(state, position) ? state.neededUntil : variable.start;
    const std::vector<uint32_t> &crowded = crowdedBefore[variable.file == RegisterFile::Scalar];
    // Within one stretch, the order of vector work is the scheduler's to choose.
    bool leavesStretch =
        variable.file == RegisterFile::Scalar || edgesBefore[position] > edgesBefore[from];
    return from + kShortestGap < position && leavesStretch && crowded[position] > crowded[from];
  }

  bool canRemake(uint32_t number, uint32_t position, unsigned depth) const {
    return states[number].isCheap && depth < kDeepest &&
           llvm::all_of(
               definingInst(liveness.variables[number].value)->getOperands(),
               [&](Value operand) {
                 const Liveness::Variable &source = liveness.variable(operand);
                 uint32_t other = liveness.numberOf(operand);
                 // One register that stands in for several is worth holding.
                 return !source.width || !isFarAway(other, position) ||
                        liveness.endOf(source) >= position || states[other].cheapUsers > 2 ||
                        canRemake(other, position, depth + 1);
               });
  }

  /// What a use at `position` is to read.
  Value obtain(uint32_t number, uint32_t position, unsigned depth = 0) {
    const Liveness::Variable &variable = liveness.variables[number];
    State &state = states[number];
    uint32_t until = position;
    for (uint32_t scope = liveness.scopeAt[position]; scope != variable.scope;
         scope = liveness.scopes[scope].parent)
      if (liveness.scopes[scope].isLoop)
        position = liveness.scopes[scope].entry, until = liveness.scopes[scope].yield;

    if (state.isCheap && isFarAway(number, position) && canRemake(number, position, depth)) {
      InstOp source = definingInst(variable.value);
      SmallVector<Value, 4> operands(source->getOperands());
      for (Value &operand : operands)
        if (typeOf(operand).isAllocatable())
          operand = obtain(liveness.numberOf(operand), position, depth + 1);
      b.setBefore(liveness.ops[position]);
      InstOp copy = b.clone(source);
      copy->setOperands(operands);
      state.current = copy.result();
      state.scope = liveness.scopeAt[position];
    } else if (!isVisible(state, position)) {
      state.current = variable.value;
      state.scope = variable.scope;
    }
    state.neededUntil = std::max(state.neededUntil, until);
    return state.current;
  }

  const Liveness &liveness;
  InstBuilder b;
  std::vector<State> states;
  /// For vectors and for scalars, by position: how many earlier positions are crowded.
  std::vector<uint32_t> crowdedBefore[2];
  /// The same for the edges of long regions.
  std::vector<uint32_t> edgesBefore;
};

} // namespace

bool rematerialize(Kernel &kernel, const Liveness &liveness, Pressure free) {
  if (llvm::any_of(liveness.fences, setsHardwareRegister))
    return false;
  Rematerializer pass(kernel, liveness);
  return pass.findCrowdedPlaces(free) && pass.run();
}

} // namespace waveasm
