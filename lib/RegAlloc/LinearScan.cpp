// Gives each group the lowest registers that are free for its whole life: one scan for each size
// of tuple, widest first, so that narrow values fill the gaps and never split a wide one's place.
// Nothing is ever moved, which is what makes it safe under any EXEC.

#include "Internal.h"
#include "Occupancy.h"

#include <numeric>

using namespace mlir;

namespace waveasm {
namespace {

/// Neighbouring dwords of a group that are live together.
struct Range {
  uint16_t dword, count;
  uint32_t start, end;
};

struct Candidate {
  uint32_t root, firstRange, numRanges;
  uint32_t start, end;
  uint16_t width;
  /// How many scans have put it too high.
  uint8_t urgency = 0;
  bool isWrittenByValu = false, prefersVcc = false;
};

/// No one order packs every kernel well. Lower keys go first.
constexpr uint64_t (*kOrders[])(const Candidate &) = {
    // By size, and in each what lives long, so that the rest can use its gaps.
    [](const Candidate &group) -> uint64_t {
      constexpr uint32_t kShortLife = 16;
      uint64_t lifeClass = 31 - llvm::Log2_32((group.end - group.start) / kShortLife + 1);
      return uint64_t(256 - group.width) << 40 | lifeClass << 32 | group.start;
    },
    // What lives long lies together at the bottom, and the rest is by size.
    [](const Candidate &group) -> uint64_t {
      constexpr uint32_t kLongLife = 48;
      return uint64_t(group.end - group.start < kLongLife) << 50 |
             uint64_t(256 - group.width) << 40 | group.start;
    },
    [](const Candidate &group) -> uint64_t {
      return (uint64_t(1) << 48) - uint64_t(group.width) * (group.end - group.start);
    },
    [](const Candidate &group) -> uint64_t {
      return uint64_t(group.start) << 8 | (255 - group.width);
    },
    [](const Candidate &group) -> uint64_t {
      return uint64_t(~group.end) << 8 | (255 - group.width);
    },
};

class Scanner {
public:
  Scanner(const Liveness &liveness, Groups &groups, const Target &target,
          const RegisterBudget &budget, unsigned numSpareSgprs)
      : liveness(liveness), groups(groups), target(target), budget(budget),
        numSpareSgprs(numSpareSgprs), occupancy(liveness.ops.size()),
        isReadByValu(liveness.variables.size() + kNumFiles), isLowOnly(isReadByValu.size()) {
    result.registers.resize(isReadByValu.size());
  }

  Assignment run() {
    classifyGroups();
    collectCandidates();
    for (unsigned file = 0; file < kNumFiles; ++file)
      assign(RegisterFile(file));

    for (uint32_t number = 0; number < liveness.variables.size(); ++number)
      if (!groups.isRoot(number)) {
        auto [root, offset] = groups.find(number);
        result.registers[number] = result.registers[root] + offset;
      }
    return std::move(result);
  }

private:
  void classifyGroups() {
    auto rootOf = [&](Value value) { return groups.find(liveness.numberOf(value)).root; };
    for (InstOp op : target.is(chips::Gfx12) ? ArrayRef(liveness.ops) : ArrayRef<InstOp>()) {
      if (op)
        op.prefetch();
      if (!op || !op.row().isValu())
        continue;
      // gfx1250 reaches the scales of a WMMA only in its first 256 VGPRs.
      if (op.row().matrix() && op.row().matrix()->scaleBlock)
        for (Value scale : op->getOperands().take_back(2))
          isLowOnly[rootOf(scale)] = true;
      for (OpOperand &use : op->getOpOperands())
        if (RegType type = typeOf(use.get()); type.is(Bank::Sgpr) || type.is(Bank::Mask))
          isReadByValu[rootOf(use.get())] = true;
    }
  }

  void collectCandidates() {
    for (auto [number, variable] : llvm::enumerate(liveness.variables)) {
      if (!variable.width || !groups.isRoot(number))
        continue;
      Candidate group{uint32_t(number), uint32_t(ranges.size()), 0, UINT32_MAX, 0, variable.width};
      groups.forEachRange(number, [&](unsigned dword, uint32_t start, uint32_t end) {
        group.start = std::min(group.start, start);
        group.end = std::max(group.end, end);
        constexpr size_t kLookBack = 4;
        for (Range &range :
             MutableArrayRef(ranges).drop_front(group.firstRange).take_back(kLookBack))
          if (range.dword + range.count == dword && range.start == start && range.end == end)
            return void(++range.count);
        ranges.push_back({uint16_t(dword), 1, start, end});
      });
      group.numRanges = ranges.size() - group.firstRange;
      group.start = std::min(group.start, group.end);
      if (InstOp source =
              variable.file == RegisterFile::Scalar ? definingInst(variable.value) : InstOp()) {
        source.prefetch();
        group.isWrittenByValu = source.row().isValu();
        // A compare or a carry that writes VCC can take the short encoding, as can what reads it.
        constexpr uint32_t kLongestLife = 24;
        group.prefersVcc = group.isWrittenByValu && typeOf(variable.value).is(Bank::Mask) &&
                           group.numRanges == 1 && group.end - group.start <= kLongestLife;
      }
      candidates[unsigned(variable.file)].push_back(group);
    }
  }

  ArrayRef<Range> rangesOf(const Candidate &group) const {
    return ArrayRef(ranges).slice(group.firstRange, group.numRanges);
  }

  /// The most dwords that the groups hold at once, which no order can beat.
  unsigned leastNeeded(RegisterFile file) const {
    std::vector<int> change(liveness.ops.size() + 2);
    for (const Candidate &group : candidates[unsigned(file)])
      for (const Range &range : rangesOf(group)) {
        change[range.start] += range.count;
        change[range.end] -= range.count;
      }
    std::partial_sum(change.begin(), change.end(), change.begin());
    return *llvm::max_element(change);
  }

  /// Other orders are tried only where the first wastes registers that cost something.
  void assign(RegisterFile file) {
    unsigned &count = result.counts[unsigned(file)];
    std::vector<Candidate> &all = candidates[unsigned(file)];
    bool isScalar = file == RegisterFile::Scalar;
    unsigned free = isScalar ? budget.sgprs : std::min(64u, budget.vgprs);
    spreadsScalars = isScalar && target.is(chips::Gfx1201);
    scan(file, 0);
    if (count > free && std::exchange(spreadsScalars, false))
      scan(file, 0);
    unsigned limit = isScalar ? free : budget.vgprs,
             least = count > free ? leastNeeded(file) + isScalar * numSpareSgprs : 0;
    if (file == RegisterFile::Vector)
      result.leastVgprs = least;
    // Where even the least is far too many, the count only has to show that.
    if (count <= free || least > limit)
      return;

    // The most registers that cost no more than the least does.
    unsigned goal = least;
    while (goal < limit &&
           (file != RegisterFile::Vector ||
            target.wavesByVectorRegisters(goal + 1) == target.wavesByVectorRegisters(least)))
      ++goal;
    Assignment best = result;
    unsigned &fewest = best.counts[unsigned(file)], bestOrder = 0;
    auto tryOrder = [&](unsigned strategy) {
      scan(file, strategy);
      if (count < fewest)
        best = result, bestOrder = strategy;
    };
    for (unsigned next = 1;
         next < std::size(kOrders) && fewest > std::min(goal, least + least / 32 + 1); ++next)
      tryOrder(next);
    // A near miss is worth more tries, in each of which what landed too high goes earlier.
    constexpr unsigned kNearMiss = 6, kRounds = 9, kMostPlacements = 32768;
    // With no register to spare at the peak, they hardly ever succeed.
    int scansLeft = goal > least ? kMostPlacements / (ranges.size() + 1) : 0;
    for (unsigned tried = 0, first = bestOrder;
         tried < std::size(kOrders) && fewest > goal && fewest <= goal + kNearMiss; ++tried) {
      for (Candidate &group : all)
        group.urgency = 0;
      for (unsigned round = 0; round < kRounds && fewest > goal && scansLeft-- > 0; ++round) {
        tryOrder((first + tried) % std::size(kOrders));
        for (Candidate &group : all)
          group.urgency += result.registers[group.root] + group.width > goal;
      }
    }
    result = std::move(best);
  }

  void scan(RegisterFile file, unsigned strategy) {
    unsigned index = unsigned(file);
    occupancy.clear();
    result.counts[index] = 0;
    valuPairs = scalarPairs = 0;
    groups.forEachRange(groups.pinnedRoot(file), [&](unsigned reg, uint32_t start, uint32_t end) {
      occupancy.take(reg, 1, start, end);
      if (file != RegisterFile::Scalar || reg < kVcc)
        result.counts[index] = std::max(result.counts[index], reg + 1);
    });
    order.clear();
    for (auto [number, group] : llvm::enumerate(candidates[index]))
      order.emplace_back(isLowOnly[group.root]
                             ? 0
                             : uint64_t(255 - group.urgency) << 56 | kOrders[strategy](group),
                         number);
    llvm::sort(order);
    for (auto [key, number] : order)
      place(candidates[index][number], file);
    if (file == RegisterFile::Scalar)
      reserveSpareSgprs();
  }

  /// Bit i: some dword would land on a taken register if the group began at `64 * word + i`.
  uint64_t blocked(const Candidate &group, unsigned word) const {
    uint64_t bits = 0;
    for (const Range &range : rangesOf(group)) {
      for (unsigned dword = range.dword, end = dword + range.count; dword < end;) {
        unsigned from = word + dword / 64, stop = std::min(end, (dword | 63) + 1);
        uint64_t low = occupancy.taken(from, range.start, range.end);
        uint64_t high = stop % 64 == 1 ? 0 : occupancy.taken(from + 1, range.start, range.end);
        for (; dword < stop; ++dword)
          bits |= low >> dword % 64 | high << 1 << (63 - dword % 64);
      }
      if (!~bits)
        break;
    }
    return bits;
  }

  /// On gfx1201 a pair of SGPRs that the VALU has ever read needs a wait after each write. So the
  /// first 64 SGPRs are shared out: a fresh pair for what the VALU reads, and others for the rest.
  uint64_t avoidedScalars(const Candidate &group) const {
    uint64_t pairs = !isReadByValu[group.root] ? valuPairs
                     : group.isWrittenByValu   ? scalarPairs
                                               : valuPairs | scalarPairs,
             bits = 0;
    for (unsigned dword = 0; dword < group.width; ++dword)
      bits |= pairs >> dword;
    return bits;
  }

  void place(const Candidate &group, RegisterFile file) {
    unsigned reg = kVcc;
    if (!group.prefersVcc || blocked(group, kVcc / 64) >> kVcc % 64 & 1) {
      unsigned alignment = registerAlignment(Bank(file), group.width, target);
      uint64_t misaligned = alignment == 1   ? 0
                            : alignment == 2 ? 0xaaaaaaaaaaaaaaaa
                                             : 0xeeeeeeeeeeeeeeee;
      uint64_t bits = 0;
      for (reg = 0; !~(bits = blocked(group, reg / 64) | misaligned);)
        reg += 64;
      if (uint64_t stricter = spreadsScalars && !reg ? bits | avoidedScalars(group) : bits;
          ~stricter)
        bits = stricter;
      reg += llvm::countr_one(bits);
      unsigned &count = result.counts[unsigned(file)];
      count = std::max(count, reg + group.width);
      for (unsigned own = reg; spreadsScalars && own < std::min(reg + group.width, 64u); ++own)
        (isReadByValu[group.root] ? valuPairs : scalarPairs) |= uint64_t(3) << (own & ~1);
    }
    result.registers[group.root] = reg;
    // Far beyond any budget only the count matters, and the search must stay short.
    if (reg < (file == RegisterFile::Scalar ? 256 : std::max(budget.total + 64, 256u)))
      for (const Range &range : rangesOf(group))
        occupancy.take(reg + range.dword, range.count, range.start, range.end);
  }

  void reserveSpareSgprs() {
    auto isUnused = [&](unsigned reg) {
      return !(occupancy.taken(reg / 64, 0, liveness.ops.size()) >> reg % 64 & 3);
    };
    unsigned &first = result.spareSgprs, &count = result.counts[unsigned(RegisterFile::Scalar)];
    first = 0;
    while (first < count && !(isUnused(first) && isUnused(first + numSpareSgprs - 2)))
      first += 2;
    count = std::max(count, first + numSpareSgprs);
  }

  const Liveness &liveness;
  Groups &groups;
  const Target &target;
  const RegisterBudget &budget;
  const unsigned numSpareSgprs;
  Occupancy occupancy;
  /// By root.
  std::vector<bool> isReadByValu, isLowOnly;
  std::vector<Range> ranges;
  std::vector<Candidate> candidates[kNumFiles];
  std::vector<std::pair<uint64_t, uint32_t>> order;

  bool spreadsScalars = false;
  uint64_t valuPairs = 0, scalarPairs = 0;
  Assignment result;
};

} // namespace

Assignment assignRegisters(const Liveness &liveness, Groups &groups, const Target &target,
                           const RegisterBudget &budget, unsigned numSpareSgprs) {
  return Scanner(liveness, groups, target, budget, numSpareSgprs).run();
}

} // namespace waveasm
