// Tries to assign registers, and relieves the file that does not fit until all do: first by AGPRs,
// then by spilling to a limit that falls ever faster. At a limit of zero every value lives only
// beside its instruction, so allocation succeeds whenever one instruction's operands fit.

#include "Internal.h"
#include "waveasm/Generic/Graph.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace waveasm {

RegisterBudget budgetFor(const KernelInfo &kernel, const AllocationOptions &options) {
  RegisterBudget budget = kernel.target.budget(kernel.maxWorkgroupSize, kernel.minWavesPerSimd);
  budget.vgprs = std::min(budget.vgprs, options.maxVgprs.value_or(~0u));
  budget.agprs = std::min(budget.agprs, options.maxAgprs.value_or(~0u));
  budget.sgprs = std::min(budget.sgprs, options.maxSgprs.value_or(~0u));
  return budget;
}

namespace {

constexpr const char *kFileNames[] = {"VGPRs", "AGPRs", "SGPRs"};

/// AGPRs begin at a multiple of this many VGPRs.
constexpr unsigned kAgprGranule = 4;

unsigned minus(unsigned a, unsigned b) { return a > b ? a - b : 0; }

class Allocator {
public:
  Allocator(Kernel &kernel, const AllocationOptions &options)
      : kernel(kernel), target(kernel.target()), options(options),
        budget(budgetFor(kernel.info, options)), code(kernel) {}

  LogicalResult run() {
    unsigned forced = std::min(options.forcedSpills, 8u);
    for (Joins joins = Joins::Everything;;
         joins = keepsTailsApart ? Joins::LikeLives : Joins::FreeValues) {
      liveness.emplace(kernel);
      if (failed(assign(joins)))
        return failure();
      if (joins == Joins::Everything && kernel.optimize)
        closeGaps();

      std::optional<RegisterFile> full;
      for (RegisterFile file :
           {RegisterFile::Vector, RegisterFile::Accumulator, RegisterFile::Scalar})
        if (assignment.count(file) > limitOf(file))
          full = file;
      if (forced) {
        for (RegisterFile file : {RegisterFile::Scalar, RegisterFile::Vector})
          spillDownTo(file, assignment.count(file) >> 2 * (forced - 1) >> 1);
        forced = 0;
      } else if (!full) {
        if (std::exchange(hasOverlappedSpills, true) || !overlapSpills())
          return commit();
      } else if (failed(relieve(*full))) {
        return failure();
      }
    }
  }

private:
  using Joins = Groups::Joins;

  LogicalResult assign(Joins joins) {
    Groups groups;
    if (failed(groups.build(*liveness, target, budget, joins)))
      return failure();
    std::tie(scalarSlots, vectorSlots) = code.layOut(*liveness, false);
    if (spillsScalarsAsVectors)
      vectorSlots += 1 + scalarSlots;
    // `flatten` needs a pair for EXEC, and another SGPR for a distant slot.
    bool hasDistantSlots = !target.offsetRange(MemoryFamily::Scratch)
                                .contains(kernel.info.scratchBytes + 4 * vectorSlots + 16);
    assignment =
        assignRegisters(*liveness, groups, target, budget, vectorSlots && hasDistantSlots ? 4 : 2);
    needsSpareVgpr = assignment.count(RegisterFile::Accumulator) && mayExchangeAgprs();
    return success();
  }

  /// Where the gaps between tuples cost a wave, pays some copies to close them.
  void closeGaps() {
    auto waves = [&] {
      return target.wavesByVectorRegisters(assignment.count(RegisterFile::Vector));
    };
    unsigned least = assignment.leastVgprs, before = waves();
    if (!least || assignment.count(RegisterFile::Vector) <= least + least / 8 ||
        target.wavesByVectorRegisters(least) == before)
      return;
    extractLongTails(*liveness);
    liveness.emplace(kernel);
    // The pins have been checked before.
    (void)assign(Joins::LikeLives);
    keepsTailsApart = waves() > before;
    if (!keepsTailsApart)
      (void)assign(Joins::Everything);
  }

  unsigned laneVgprs() const {
    return spillsScalarsAsVectors ? 0 : llvm::divideCeil(scalarSlots, target.waveSize);
  }

  unsigned limitOf(RegisterFile file) const {
    if (file == RegisterFile::Scalar)
      return budget.sgprs;
    if (file == RegisterFile::Accumulator)
      return std::min(budget.agprs, minus(budget.total, std::min(budget.vgprs, budget.total / 2)));
    unsigned agprs = assignment.count(RegisterFile::Accumulator);
    unsigned shared =
        agprs ? llvm::alignDown(minus(budget.total, agprs), kAgprGranule) : budget.total;
    return minus(std::min(budget.vgprs, shared), laneVgprs() + needsSpareVgpr);
  }

  unsigned freeAgprs() const {
    return minus(limitOf(RegisterFile::Accumulator), assignment.count(RegisterFile::Accumulator));
  }

  /// Whether some copy both reads and writes AGPRs, and so might hold a cycle through one.
  bool mayExchangeAgprs() const {
    return llvm::any_of(liveness->ops, [&](InstOp op) {
      SmallVector<std::pair<unsigned, unsigned>> read, written;
      if (op)
        forEachCopy(
            op, target,
            [&](Value to, unsigned toOffset, Value from, unsigned fromOffset, unsigned count) {
              unsigned x = assignment.registers[liveness->numberOf(to)] + toOffset;
              unsigned y = assignment.registers[liveness->numberOf(from)] + fromOffset;
              if (typeOf(to).bank() == typeOf(from).bank() && x == y)
                return;
              if (typeOf(to).is(Bank::Agpr))
                written.emplace_back(x, x + count);
              if (typeOf(from).is(Bank::Agpr))
                read.emplace_back(y, y + count);
            });
      return llvm::any_of(read, [&](auto x) {
        return llvm::any_of(written,
                            [&](auto y) { return x.first < y.second && y.first < x.second; });
      });
    });
  }

  /// Where a file was fullest before anything was spilled from it.
  struct Peak {
    Location location;
    unsigned need, limit;
    SmallVector<std::pair<Location, unsigned>> largest;
  };

  Peak findPeak(RegisterFile file) {
    std::vector<uint32_t> pressure = liveness->pressure(file);
    uint32_t position = llvm::max_element(pressure) - pressure.begin();
    llvm::MapVector<Location, unsigned> holders;
    for (const Liveness::Variable &variable : liveness->variables)
      if (variable.width && variable.file == file)
        liveness->forEachRange(variable, [&](unsigned, uint32_t start, uint32_t end) {
          if (start <= position && position < end)
            ++holders[variable.value.getLoc()];
        });
    InstOp op =
        liveness->ops[position] ? liveness->ops[position] : liveness->ops[minus(position, 1)];
    Peak peak{op ? op->getLoc() : kernel.op->getLoc(),
              std::max(assignment.count(file), pressure[position]), limitOf(file)};
    peak.largest.assign(holders.begin(), holders.end());
    llvm::stable_sort(peak.largest, [](auto &x, auto &y) { return x.second > y.second; });
    peak.largest.truncate(std::min<size_t>(peak.largest.size(), 3));
    return peak;
  }

  void spillDownTo(RegisterFile file, unsigned limit) {
    if (!peaks[unsigned(file)])
      peaks[unsigned(file)] = findPeak(file);
    code.demoteResults(liveness, file, limit);
    spill(*liveness, target, file, limit, code);
    liveness.emplace(kernel);
  }

  /// The last resort, when the VGPRs that hold spilled SGPRs leave too few for one instruction.
  bool takeBackLanes(RegisterFile file) {
    bool hasAny = file == RegisterFile::Vector && laneVgprs();
    spillsScalarsAsVectors |= hasAny;
    return hasAny;
  }

  LogicalResult relieve(RegisterFile file) {
    unsigned limit = limitOf(file), peak = *llvm::max_element(liveness->pressure(file));
    // The scan stops counting far above the budget.
    unsigned excess = (assignment.count(file) > limit + 60 ? std::max(assignment.count(file), peak)
                                                           : assignment.count(file)) -
                      limit;
    unsigned &attempt = attempts[unsigned(file)];
    if (file == RegisterFile::Vector && kernel.optimize && !attempt &&
        budget.total > budget.vgprs && agprAttempts++ < 4) {
      if (moveToAccumulators(kernel, *liveness, excess + kAgprGranule, freeAgprs(),
                             limitOf(RegisterFile::Accumulator)))
        return success();
    }

    for (const Liveness::Variable &variable : liveness->variables)
      if (RegType type = typeOf(variable.value);
          variable.width && variable.file == file && type.isPhysical() &&
          unsigned(type.reg() + variable.width) > limit &&
          (file != RegisterFile::Scalar || type.reg() < int(kVcc))) {
        if (takeBackLanes(file))
          return success();
        return emitError(variable.value.getLoc())
               << type << " is beyond the limit of " << limit << " " << kFileNames[unsigned(file)];
      }

    unsigned &goal = goals[unsigned(file)];
    if (attempt && !goal && ++attemptsAtZero > 2) {
      if (takeBackLanes(file))
        return success();
      Peak fullest = findPeak(file);
      return emitError(fullest.location)
             << "'" << kernel.info.name << "' needs " << fullest.need << " "
             << kFileNames[unsigned(file)]
             << " here for one instruction and the pinned values, but the limit leaves " << limit;
    }
    // The count of live dwords can be off either way, so the goal follows what was really short.
    goal = attempt ? minus(std::min(goal, peak), std::max(excess, 1u << (attempt - 1)))
                   : std::max(minus(peak, excess), std::min(limit, peak - 1));
    if (!attempt && peak > 2 * limit)
      goal = limit;
    ++attempt;
    spillDownTo(file, goal);
    return success();
  }

  /// Once all fits, spills a little more to make room for the spill code that is in flight.
  /// Returns whether it changed anything.
  bool overlapSpills() {
    constexpr unsigned kSpareAgprs = 8, kMostInFlight = 48;
    unsigned goal = goals[unsigned(RegisterFile::Vector)], agprs = freeAgprs();
    // This must not be what first sends a value to scratch.
    bool usesScratch = vectorSlots > agprs;
    if (!kernel.optimize || !goal || !vectorSlots ||
        (!usesScratch && vectorSlots + kSpareAgprs > agprs))
      return false;
    if (unsigned room = std::min({goal / 8, minus(vectorSlots, agprs) / 2, kMostInFlight}))
      spillDownTo(RegisterFile::Vector, goal - room);
    code.hideLatency(*liveness, goal, usesScratch);
    return true;
  }

  LogicalResult reportScratch(unsigned bytes) {
    unsigned file = llvm::find_if(peaks, [](const auto &peak) { return peak.has_value(); }) - peaks;
    const Peak &peak = *peaks[file];
    bool isError = options.forbidScratchSpills || kernel.info.scratchBytes > gen::kMaxScratchBytes;
    InFlightDiagnostic report = isError ? emitError(peak.location) : emitWarning(peak.location);
    report << "'" << kernel.info.name << "' needs " << peak.need << " " << kFileNames[file]
           << " here, but the limit is " << peak.limit;
    if (!isError) {
      report << "; it spills " << bytes << " bytes for each lane to scratch";
      return success();
    }
    report << (options.forbidScratchSpills ? " and spilling is off"
                                           : " and the rest do not fit in scratch");
    for (auto [location, dwords] : peak.largest)
      report.attachNote(location) << dwords << " of them hold what is defined here";
    return failure();
  }

  LogicalResult commit() {
    MLIRContext *context = kernel.op->getContext();
    for (auto [variable, reg] : llvm::zip(liveness->variables, assignment.registers))
      if (Value value = variable.value; variable.width) {
        if (InstOp op = definingInst(value))
          op.prefetch();
        value.setType(RegType::get(context, typeOf(value).bank(), variable.width, reg));
      }
    code.layOut(*liveness, true);

    SpillLayout &layout = kernel.spills;
    layout.spareSgprs = assignment.spareSgprs;
    layout.firstLaneVgpr = assignment.count(RegisterFile::Vector);
    unsigned vgprs = layout.firstLaneVgpr + laneVgprs();
    layout.spareVgpr = needsSpareVgpr ? int(vgprs++) : -1;
    layout.firstScalarSlot = spillsScalarsAsVectors ? int(vectorSlots - scalarSlots) : -1;
    layout.firstAgpr = assignment.count(RegisterFile::Accumulator);
    unsigned agprLimit =
        std::min<unsigned>(budget.agprs, minus(budget.total, llvm::alignTo(vgprs, kAgprGranule)));
    layout.numAgprs = std::min(vectorSlots, minus(agprLimit, layout.firstAgpr));
    kernel.info.spilledSgprs = scalarSlots;
    kernel.info.spilledVgprs = spillsScalarsAsVectors ? layout.firstScalarSlot : vectorSlots;
    if (vectorSlots == layout.numAgprs)
      return success();
    unsigned bytes = 4 * (vectorSlots - layout.numAgprs);
    layout.scratchOffset = llvm::alignTo(kernel.info.scratchBytes, 16);
    kernel.info.scratchBytes = layout.scratchOffset + bytes;
    return reportScratch(bytes);
  }

  Kernel &kernel;
  const Target &target;
  const AllocationOptions &options;
  RegisterBudget budget;
  SpillCode code;
  std::optional<Liveness> liveness;
  Assignment assignment;
  unsigned scalarSlots = 0, vectorSlots = 0;
  bool needsSpareVgpr = false, keepsTailsApart = false, hasOverlappedSpills = false;
  bool spillsScalarsAsVectors = false;
  unsigned attempts[kNumFiles] = {}, goals[kNumFiles] = {}, agprAttempts = 0, attemptsAtZero = 0;
  std::optional<Peak> peaks[kNumFiles];
};

} // namespace

LogicalResult allocateRegisters(Kernel &kernel, const AllocationOptions &options) {
  return Allocator(kernel, options).run();
}

} // namespace waveasm
