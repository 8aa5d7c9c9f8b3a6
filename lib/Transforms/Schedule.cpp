// Orders each stretch in two steps. The base order is the author's, or one with fewer live
// registers where that matters. Then a list scheduler departs from it to issue loads early and to
// fill stalls, as far as the registers that the base order needs anyway allow.

#include "MatrixOrder.h"
#include "Rematerialize.h"
#include "waveasm/Finalize/Latency.h"
#include "waveasm/Transforms/Passes.h"

#include <cmath>
#include <numeric>

using namespace mlir;

namespace waveasm {
namespace {

using Stretch = DependenceGraph::Stretch;
using Pipe = DependenceGraph::Pipe;

/// Up to here every target runs its most waves, less a little for alignment.
constexpr int kFreeVectors = 60;
/// The rest are left for lane masks, which `lower-exec` adds.
int freeScalars(const RegisterBudget &budget) { return int(budget.sgprs) * 3 / 4; }
constexpr int kMostRoomForGaps = 8;
/// What the allocator takes beyond the live dwords.
int roomForGaps(int vectors) { return std::clamp(vectors / 28, 4, kMostRoomForGaps); }
constexpr double kWorstSlowdownForWaves = 1.4, kLeastGainForRegisters = 1.1;

/// Whether a unit is of the classes in a sched_group_barrier's mask (AMDGPUUsage, "LLVM IR
/// Intrinsics").
bool isInClass(const InstInfo &row, unsigned mask) {
  bool isLoad = row.has(flag::MayLoad), isStore = row.has(flag::MayStore) && !row.has(flag::LdsDma);
  unsigned own = row.matrix()               ? 0x9
                 : row.isValu()             ? 0x3 | (row.has(flag::Transcendental) ? 0x400 : 0)
                 : row.isVmem()             ? 0x10 | isLoad << 5 | isStore << 6
                 : row.format == Format::Ds ? 0x80 | isLoad << 8 | isStore << 9
                 : row.isSalu()             ? (row.motion == Motion::Fence ? 0 : 0x5)
                                            : 0;
  return own & mask;
}

class Scheduler {
public:
  Scheduler(Kernel &kernel, const Liveness &liveness, const RegisterBudget &budget)
      : target(kernel.target()), budget(budget),
        wavesByLds(target.wavesByLds(kernel.info.ldsBytes, kernel.info.largestWorkgroup())),
        graph(target, liveness), order(graph.units.size() - 1), states(order.size()),
        readersLeft(graph.numDwords()) {}

  void run() {
    std::iota(order.begin(), order.end(), 0);
    for (const Stretch &stretch : graph.stretches) {
      if (!stretch.groups.empty())
        orderByGroups(stretch);
      peaks.push_back(measure(stretch, baseOrder(stretch)).vectors);
    }
    // The fullest stretch first: the others need come down only as far as it can.
    byPeak.resize(peaks.size());
    std::iota(byPeak.begin(), byPeak.end(), 0);
    llvm::stable_sort(byPeak, [&](unsigned a, unsigned b) { return peaks[a] > peaks[b]; });
    int peak = 0, authorsPeak = peaks.empty() ? 0 : peaks[byPeak[0]];
    for (unsigned index : byPeak) {
      if (peaks[index] > (keepsAuthorsOrder(index) ? ceiling : std::max(peak, kFreeVectors)))
        lowerPressure(index, {});
      if (peaks[index] > ceiling)
        lowerPressure(index, {.regroups = true});
      if (peaks[index] > ceiling)
        lowerPressure(index, {.holdsChains = true});
      if (peaks[index] > ceiling)
        lowerPressure(index, {.regroups = true, .delaysLoads = true});
      peak = std::max(peak, peaks[index]);
    }

    limit = {vectorLimit(peak), freeScalars(budget)};
    Timed best = hideLatency();
    // RDNA runs its most waves with more registers, so prefetches may have them if that pays.
    int roomy = std::min({authorsPeak, limit.vectors * 6 / 5, ceiling});
    while (roomy > limit.vectors && target.wavesByVectorRegisters(roomy + roomForGaps(roomy)) <
                                        target.wavesByVectorRegisters(kFreeVectors))
      --roomy;
    if (roomy > limit.vectors + kMostRoomForGaps / 2) {
      limit.vectors = roomy;
      if (Timed faster = hideLatency(); faster.cycles * kLeastGainForRegisters < best.cycles)
        best = std::move(faster);
    }
    for (int goal = 0; (goal = nextStep(peak)) && lowerTo(goal);) {
      limit.vectors = peak = goal;
      Timed leaner = hideLatency();

      // More waves make up for stalls, but not every launch has the waves.
      if (leaner.cycles > best.cycles * kWorstSlowdownForWaves)
        break;
      best.order = std::move(leaner.order);
    }

    order = std::move(best.order);
    for (const Stretch &stretch : graph.stretches)
      graph.reorder(stretch, baseOrder(stretch));
  }

private:
  struct State {
    uint32_t predecessorsLeft, index;
    /// The cycle from which it can issue, and the one by which it should.
    int32_t ready, due;
    bool isDone;
  };

  MutableArrayRef<uint32_t> baseOrder(const Stretch &stretch) {
    return MutableArrayRef(order).slice(stretch.firstUnit, stretch.endUnit - stretch.firstUnit);
  }

  bool keepsAuthorsOrder(unsigned index) const {
    const Stretch &stretch = graph.stretches[index];
    return (graph.hasHints && !stretch.isLeftToCompiler) || !stretch.groups.empty();
  }

  unsigned wavesWith(int vectors) const {
    return std::min(target.wavesByVectorRegisters(vectors + roomForGaps(vectors)), wavesByLds);
  }

  /// A little above what the kernel needs anyway, but never into the next step of occupancy.
  int vectorLimit(int peak) const {
    int most = std::min(std::max(kFreeVectors, peak + peak / 16), ceiling);
    // Beyond the VGPRs, every value more is a copy to an AGPR.
    if (int vgprs = budget.vgprs - kMostRoomForGaps; peak <= vgprs)
      most = std::min(most, vgprs);
    while (most > peak && wavesWith(most) < wavesWith(peak))
      --most;
    return std::max(most, peak);
  }

  /// The most registers that run more waves than `peak` does, or 0.
  int nextStep(int peak) const {
    for (int goal = peak; goal >= std::max(kFreeVectors, peak * 2 / 3); --goal)
      if (wavesWith(goal) > wavesWith(peak))
        return goal;
    return 0;
  }

  /// Whether every stretch can come down to `goal`. Prefetches give way only for the last few
  /// registers, and `hideLatency` then issues as many of them early as there is room for.
  bool lowerTo(int goal) {
    constexpr int kNearMiss = 2;
    return llvm::all_of(byPeak, [&](unsigned index) {
      if (peaks[index] > goal && !keepsAuthorsOrder(index)) {
        lowerPressure(index, {.regroups = true});
        if (peaks[index] > goal + kNearMiss)
          lowerPressure(index, {.holdsChains = true});
        // The room for gaps is a guess, so a near miss is worth a try as it is.
        if (peaks[index] > goal + kNearMiss && peaks[index] <= goal + goal / 10)
          lowerPressure(index, {.regroups = true, .delaysLoads = true});
      }
      return peaks[index] <= goal + kNearMiss;
    });
  }

  // Simulation.

  void start(const Stretch &stretch) {
    live = stretch.liveIn;
    result.clear();
    for (uint32_t unit = stretch.firstUnit; unit < stretch.endUnit; ++unit) {
      states[unit] = {uint32_t(graph.predecessors(unit).size())};
      for (uint32_t dword : graph.reads(unit))
        ++readersLeft[dword];
    }
  }

  Pressure growth(uint32_t unit) const {
    Pressure change = graph.units[unit].written;
    for (uint32_t dword : graph.reads(unit))
      (graph.isScalar(dword) ? change.scalars : change.vectors) -= readersLeft[dword] == 1;
    return change;
  }

  void issue(uint32_t unit) {
    live += graph.units[unit].written;
    for (uint32_t dword : graph.reads(unit))
      (graph.isScalar(dword) ? live.scalars : live.vectors) -= !--readersLeft[dword];
    states[unit].isDone = true;
    result.push_back(unit);
  }

  /// Returns the peak, and leaves in `profile` what is live before each unit and after the last.
  Pressure measure(const Stretch &stretch, ArrayRef<uint32_t> units) {
    start(stretch);
    Pressure peak = live;
    profile.assign(1, live);
    for (uint32_t unit : units) {
      issue(unit);
      profile.push_back(live);
      peak.raiseTo(live);
    }
    return peak;
  }

  // Base orders.

  /// Issues a unit after whatever it still waits for.
  void demand(uint32_t root, function_ref<void(uint32_t)> afterEach = {}) {
    SmallVector<std::pair<uint32_t, uint32_t>, 16> stack{{root, 0}};
    while (!stack.empty()) {
      auto &[unit, next] = stack.back();
      if (ArrayRef edges = graph.predecessors(unit); !states[unit].isDone && next < edges.size()) {
        stack.push_back({edges[next++].unit, 0});
        continue;
      }
      uint32_t finished = stack.pop_back_val().first;
      if (states[finished].isDone)
        continue;
      issue(finished);
      if (afterEach)
        afterEach(finished);
    }
  }

  /// Each group takes the next instructions of its classes, within its run between fences.
  void orderByGroups(const Stretch &stretch) {
    start(stretch);
    const uint32_t *group = stretch.groups.begin();
    for (uint32_t first = stretch.firstUnit, end = first; end <= stretch.endUnit; ++end) {
      InstOp fence = end < stretch.endUnit ? graph.units[end].op : InstOp();
      if (fence && (fence.row().motion != Motion::Fence || fence.is(Opcode::sched_group_barrier)))
        continue;
      llvm::SmallDenseMap<unsigned, uint32_t> cursors;
      for (; group != stretch.groups.end() && *group < end; ++group) {
        const Modifiers &wanted = graph.units[*group].op.modifiers();
        uint32_t &unit = cursors.try_emplace(wanted.imm, first).first->second;
        for (int taken = 0; taken < wanted.offset && unit < end; ++unit)
          if (!states[unit].isDone && isInClass(graph.units[unit].op.row(), wanted.imm)) {
            demand(unit);
            ++taken;
          }
        demand(*group);
      }
      for (; first <= end && first < stretch.endUnit; ++first)
        demand(first);
    }
    llvm::copy(result, baseOrder(stretch).begin());
  }

  /// Whether a unit reads something held back from before `index`, and needs nothing after it.
  bool usesOnlyWaitingUnits(uint32_t unit, uint32_t index) const {
    bool readsOne = false;
    for (auto [other, delay] : graph.predecessors(unit)) {
      if (!states[other].isDone && states[other].index >= index)
        return false;
      readsOne |= delay && states[other].index < index;
    }
    return readsOne && !states[unit].isDone && graph.units[unit].pipe != Pipe::Memory;
  }

  struct Means {
    bool regroups = false, delaysLoads = false;
    /// What reads a waiting unit waits too. That suits long chains of work on each element of a
    /// tile, but often costs registers elsewhere.
    bool holdsChains = false;
  };

  /// What takes registers waits until it is needed, and what frees them goes as soon as it can.
  /// A load from memory is the author's prefetch, so it waits only as a last resort.
  void lowerPressure(unsigned number, Means means) {
    const Stretch &stretch = graph.stretches[number];
    SmallVector<uint32_t, 0> list(baseOrder(stretch));
    bool hasProducts = means.regroups && llvm::any_of(list, [&](uint32_t unit) {
                         return graph.units[unit].pipe == Pipe::Matrix;
                       });
    if (hasProducts)
      regroupProducts(graph, list);
    bool hasMultiplyAdds = means.regroups && regroupMultiplyAdds(graph, list);
    hasProducts |= hasMultiplyAdds;
    if (means.regroups && !hasProducts && !means.delaysLoads)
      return;
    auto waits = [&](uint32_t unit) {
      Pipe pipe = graph.units[unit].pipe;
      // The products lead. What only seems to free registers may be a step of loading a factor.
      if (hasProducts && pipe != Pipe::Memory)
        return pipe != Pipe::Matrix && !(hasMultiplyAdds && isMultiplyAdd(graph.units[unit])) &&
               graph.units[unit].written.vectors > 0;
      int change = growth(unit).vectors;
      if (means.holdsChains && graph.units[unit].written.vectors)
        for (auto [other, delay] : graph.predecessors(unit))
          change += delay && !states[other].isDone ? graph.units[other].written.vectors : 0;
      return change > 0 && (means.delaysLoads || pipe != Pipe::Memory);
    };
    start(stretch);
    SmallVector<uint32_t> released;
    auto release = [&](uint32_t unit) {
      // A user that frees nothing is not worth a wait for memory.
      bool isPrefetch = graph.units[unit].pipe == Pipe::Memory && !means.delaysLoads;
      for (auto [next, delay] : graph.successors(unit))
        if (!--states[next].predecessorsLeft && delay && !graph.reads(next).empty() &&
            (!isPrefetch || growth(next).vectors))
          released.push_back(next);
    };
    auto issueWithUsers = [&](uint32_t unit) {
      demand(unit, release);
      while (!released.empty())
        if (uint32_t next = released.pop_back_val(); !states[next].isDone) {
          Pressure change = growth(next);
          if (change.vectors <= 0 && change.scalars <= 0 && graph.units[next].pipe != Pipe::None)
            demand(next, release);
        }
    };
    ArrayRef<uint32_t> base = list;
    for (auto [index, unit] : llvm::enumerate(base))
      states[unit].index = index;
    for (uint32_t index = 0; index < base.size(); ++index) {
      uint32_t unit = base[index];
      if (states[unit].isDone || waits(unit))
        continue;
      // A barrier or a store would force out every load that waits. Their users come with them.
      auto isForcedOut = [&](const DependenceGraph::Edge &edge) {
        return !edge.delay && !states[edge.unit].isDone;
      };
      if (llvm::count_if(graph.predecessors(unit), isForcedOut) > 2)
        for (uint32_t later : base.drop_front(index + 1).take_front(kWindow))
          if (usesOnlyWaitingUnits(later, index))
            issueWithUsers(later);
      issueWithUsers(unit);
    }
    for (uint32_t unit : base)
      demand(unit);
    list.assign(result.begin(), result.end());

    if (int lowered = measure(stretch, list).vectors; lowered < peaks[number]) {
      peaks[number] = lowered;
      llvm::copy(list, baseOrder(stretch).begin());
    }
  }

  // Latency.

  /// How far ahead of the base order a unit may be taken, and how many are looked at each time.
  static constexpr uint32_t kWindow = 384, kMostCandidates = 24, kBlock = 16;

  /// The most that the base order has live from one index to another, or a little more.
  Pressure basePeak(uint32_t from, uint32_t to) const {
    Pressure peak;
    for (; from <= to && (from % kBlock || to - from < kBlock); ++from)
      peak.raiseTo(profile[from]);
    for (; from <= to; from += kBlock)
      peak.raiseTo(blockPeaks[from / kBlock]);
    return peak;
  }

  bool fits(uint32_t unit, uint32_t head) const {
    Pressure change = growth(unit);
    if (change.vectors <= 0 && change.scalars <= 0)
      return true;
    Pressure worst = basePeak(head, states[unit].index);
    worst += live - profile[head];
    return (change.vectors <= 0 || worst.vectors + change.vectors <= limit.vectors) &&
           (change.scalars <= 0 || worst.scalars + change.scalars <= limit.scalars);
  }

  Pipe pipeOf(uint32_t unit) const {
    Pipe pipe = graph.units[unit].pipe;
    return pipe == Pipe::Matrix && !overlapsMatrixWork(target) ? Pipe::Vector : pipe;
  }

  /// A unit is due when the base order would reach it, or sooner if a user would otherwise wait.
  void setDueTimes(ArrayRef<uint32_t> base) {
    int32_t time = 0;
    for (auto [index, unit] : llvm::enumerate(base)) {
      states[unit].index = index;
      states[unit].due = time;
      time += graph.units[unit].pipe == Pipe::Matrix ? graph.units[unit].busy : issueTime;
    }
    for (uint32_t unit : llvm::reverse(base))
      for (auto [next, delay] : graph.successors(unit))
        states[unit].due = std::min(states[unit].due, states[next].due - int32_t(delay));
  }

  struct Timed {
    std::vector<uint32_t> order;
    /// With a guess at the trips of loops.
    double cycles = 0;
  };

  Timed hideLatency() {
    Timed timed{order};
    for (const Stretch &stretch : graph.stretches)
      if (stretch.groups.empty() && stretch.endUnit - stretch.firstUnit > 2) {
        timed.cycles += std::ldexp(hideLatency(stretch), 4 * std::min(stretch.loopDepth, 8u));
        llvm::copy(result, timed.order.begin() + stretch.firstUnit);
      }
    return timed;
  }

  /// Leaves the order in `result`, and returns its cycles.
  int32_t hideLatency(const Stretch &stretch) {
    ArrayRef<uint32_t> base = baseOrder(stretch);
    measure(stretch, base);
    blockPeaks.assign(profile.size() / kBlock + 1, {});
    for (auto [index, pressure] : llvm::enumerate(profile))
      blockPeaks[index / kBlock].raiseTo(pressure);
    start(stretch);
    setDueTimes(base);

    // The most urgent is last.
    candidates.clear();
    auto offer = [&](uint32_t unit) {
      auto urgency = [&](uint32_t other) {
        return std::pair(states[other].due, states[other].index);
      };
      candidates.insert(
          llvm::partition_point(candidates,
                                [&](uint32_t other) { return urgency(other) > urgency(unit); }),
          unit);
    };
    int32_t now = 0, pipeFree[unsigned(Pipe::Count)] = {};
    auto startOf = [&](uint32_t unit) {
      return std::max({now, states[unit].ready, pipeFree[unsigned(pipeOf(unit))]});
    };
    // Beyond 256 VGPRs, gfx1250 needs an s_set_vgpr_msb between a load and a product.
    Pipe last = Pipe::None;
    constexpr int32_t kSwitch = 12;
    auto switchCost = [&,
                       isBanked = target.is(chips::Gfx1250) && limit.vectors > 256](uint32_t unit) {
      return isBanked && pipeOf(unit) != Pipe::None && pipeOf(unit) != last ? kSwitch : 0;
    };
    for (uint32_t head = 0, offered = 0; head < base.size();) {
      for (; offered < base.size() && offered < head + kWindow; ++offered)
        if (!states[base[offered]].predecessorsLeft)
          offer(base[offered]);
      uint32_t best = base[head];
      int32_t bestStart = startOf(best) + switchCost(best) + 1;
      for (uint32_t unit : llvm::reverse(ArrayRef(candidates).take_back(kMostCandidates))) {
        if (int32_t begin = startOf(unit) + switchCost(unit);
            begin < bestStart && (unit == base[head] || fits(unit, head))) {
          best = unit;
          if ((bestStart = begin) == now)
            break;
        }
      }

      now = startOf(best);
      candidates.erase(std::find(candidates.rbegin(), candidates.rend(), best).base() - 1);
      issue(best);
      for (auto [next, delay] : graph.successors(best)) {
        states[next].ready = std::max(states[next].ready, now + int32_t(delay));
        if (!--states[next].predecessorsLeft && states[next].index < offered)
          offer(next);
      }
      if (pipeOf(best) != Pipe::None)
        pipeFree[unsigned(last = pipeOf(best))] = now + graph.units[best].busy;
      now += graph.units[best].busy ? issueTime : 0;
      while (head < base.size() && states[base[head]].isDone)
        ++head;
    }
    return now;
  }

  const Target &target;
  const RegisterBudget &budget;
  /// A CDNA wave issues every fourth cycle.
  const int32_t issueTime = target.is(chips::Cdna) ? 4 : 1;
  const int available = int(std::min(budget.total, budget.vgprs + budget.agprs));
  const int ceiling = available - std::max(available / 32, 2);
  const unsigned wavesByLds;
  DependenceGraph graph;
  /// By stretch: the most vector dwords that its base order has live.
  std::vector<int> peaks;
  std::vector<unsigned> byPeak;
  std::vector<uint32_t> order, result, candidates;
  std::vector<State> states;
  std::vector<uint32_t> readersLeft;
  std::vector<Pressure> profile, blockPeaks;
  Pressure live, limit;
};

} // namespace

void schedule(Kernel &kernel, const RegisterBudget &budget) {
  std::optional<Liveness> liveness(kernel);
  if (rematerialize(kernel, *liveness,
                    {std::min<int>(kFreeVectors, budget.vgprs), freeScalars(budget)}))
    liveness.emplace(kernel);
  Scheduler(kernel, *liveness, budget).run();
}

} // namespace waveasm
