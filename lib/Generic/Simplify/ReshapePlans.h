// What `reshape` is to do with each region.

#ifndef WAVEASM_LIB_GENERIC_SIMPLIFY_RESHAPEPLANS_H
#define WAVEASM_LIB_GENERIC_SIMPLIFY_RESHAPEPLANS_H

#include "waveasm/Generic/Graph.h"

#include "llvm/ADT/DenseMap.h"

namespace waveasm::gen {

/// The id of a region's last node.
inline uint32_t endOf(const Node &region) { return region.bodies.back()->terminator()->id; }

/// A loop that goes on while its counter, after a constant step up, is below or unequal to a bound
/// from outside.
struct Counting {
  const Node *counter, *bound;
  int64_t step;
  Predicate predicate;
  /// The test reads the counter before the step.
  bool testsOldCounter;
};
std::optional<Counting> findCounting(const Node &loop);

struct Plan {
  /// For a loop: copies of its body.
  uint32_t copies = 1;
  bool dissolves = false;
  /// The trips need not be a multiple of `copies`, so the loop as it was runs the rest.
  bool hasRemainder = false;
  /// For an `if`: the next one, which has the same condition and becomes part of it.
  const Node *joined = nullptr;
};

/// By the id of a region.
using Plans = llvm::DenseMap<uint32_t, Plan>;
Plans planReshaping(const Graph &graph, const std::vector<bool> &live);

} // namespace waveasm::gen

#endif
