// Decides which loops to unroll, and which branches to turn into selects or to join.

#include "ReshapePlans.h"
#include "Steps.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallPtrSet.h"

namespace waveasm::gen {
namespace {

/// In nodes that cost an instruction.
constexpr uint64_t kMostUnrolled = 800, kMostPartlyUnrolled = 96, kMostSpeculated = 8,
                   kMostBetweenJoined = 48;

bool isFree(const Node &node) {
  return node.op <= Op::AnyExt || node.is(Op::FNeg) || node.is(Op::FAbs) || node.is(Op::Yield);
}

/// The trips of a loop whose counter has constant bounds and step.
std::optional<uint64_t> tripCount(const Node &loop) {
  if (loop.bodies[0]->terminator()->operand(0)->isConstant(0))
    return 1;
  std::optional<Counting> counting = findCounting(loop);
  const Node *initial = counting ? loop.operand(counting->counter->imm) : nullptr;
  // Small non-negative numbers, so that signedness and wrapping do not arise.
  if (!initial || !initial->isConstant() || !counting->bound->isConstant() ||
      !llvm::isUInt<30>(initial->imm) || !llvm::isUInt<30>(counting->bound->imm))
    return std::nullopt;
  int64_t step = counting->step;
  int64_t distance = counting->bound->imm - initial->imm - (counting->testsOldCounter ? 0 : step);
  if (counting->predicate != Predicate::Ne)
    return 1 + llvm::divideCeil(std::max<int64_t>(distance, 0), step);
  return distance >= 0 && distance % step == 0 ? std::optional(1 + distance / step) : std::nullopt;
}

class Planner {
public:
  Planner(const Graph &graph, const std::vector<bool> &live) : graph(graph), live(live) {}

  Plans plans;

  struct Size {
    uint64_t nodes = 0;
    bool isPure = true, hasLoop = false, hasHint = false, readsOtherLanes = false;
    /// It does nothing else that has a place in the order.
    bool onlyLoads = true;
  };

  /// Of the nodes with ids in the range, after the changes planned for them.
  Size measure(uint32_t first, uint32_t end) {
    Size size;
    // The last `if`, while only a little arithmetic has followed it.
    const Node *openIf = nullptr;
    uint64_t sizeAtIf = 0;
    for (uint32_t id = first; id < end; ++id) {
      graph.prefetch(id + Graph::kPrefetchDistance, live);
      // Nothing inside a dead region is live.
      if (!live[id])
        continue;
      const Node &node = *graph.nodes[id];
      if (!node.isRegion()) {
        if (isFree(node))
          continue;
        ++size.nodes;
        if (!node.isAnchored() && !node.is(Op::FirstLane))
          continue;
        size.isPure = false;
        size.readsOtherLanes |= node.modifiers && info(node.opcode).has(flag::ReadsInactiveLanes);
        openIf = nullptr;
        std::optional<PlainAccess> access =
            node.is(Op::Access) ? plainAccess(node.opcode) : std::nullopt;
        size.onlyLoads &= access && !access->isStore && !node.modifiers->isVolatile;
        size.hasHint |= node.is(Op::Inst) && info(node.opcode).motion == Motion::Fence;
        continue;
      }
      uint32_t last = endOf(node);
      Size inner = measure(id + 1, last);
      Plan plan = node.is(Op::Loop) ? planLoop(node, inner) : planIf(node, inner);
      if (plan.dissolves || plan.copies > 1)
        plans[id] = plan;
      if (!plan.dissolves || !inner.isPure) {
        // What lies between the two would then be computed only in their lanes.
        bool mayJoin = node.is(Op::If) && !inner.hasLoop && !inner.hasHint &&
                       !inner.readsOtherLanes && node.bodies[1]->nodes.size() == 1;
        if (mayJoin && openIf && openIf->operand(0) == node.operand(0) &&
            size.nodes - sizeAtIf <= kMostBetweenJoined)
          plans[openIf->id].joined = &node;
        openIf = mayJoin ? &node : nullptr;
      }
      size.nodes += inner.nodes * (plan.copies + plan.hasRemainder) + 2;
      if (openIf == &node)
        sizeAtIf = size.nodes;
      size.isPure &= inner.isPure && plan.dissolves;
      size.hasLoop |= inner.hasLoop || (node.is(Op::Loop) && !plan.dissolves);
      size.onlyLoads &= inner.onlyLoads && plan.dissolves;
      size.hasHint |= inner.hasHint;
      size.readsOtherLanes |= inner.readsOtherLanes;
      id = last;
    }
    return size;
  }

private:
  Plan planLoop(const Node &loop, const Size &body) const {
    std::optional<uint64_t> trips = tripCount(loop);
    if ((loop.flags & KeepRolled || body.hasLoop) && trips != 1)
      return {};
    if (!trips)
      return planUnknownTrips(loop, body);
    if (*trips == 1 || *trips * body.nodes <= kMostUnrolled)
      return {uint32_t(*trips), true};
    // Several trips in one body let their loads overlap.
    for (uint32_t copies : {8, 4, 3, 2})
      if (!body.hasHint && *trips % copies == 0 && copies * body.nodes <= kMostPartlyUnrolled)
        return {copies, false};
    return {};
  }

  /// Whether the loop loads from memory at an address that steps from trip to trip.
  bool loadsAhead(const Node &loop) const {
    const Body &body = *loop.bodies[0];
    llvm::SmallPtrSet<const Node *, 16> stepping;
    for (const Node *param : body.params)
      if (const Node *next = body.terminator()->operand(param->imm + 1);
          next && (next->is(Op::Add) || next->is(Op::Offset)) && next->operand(0) == param &&
          (next->operand(1)->isConstant() || next->operand(1)->id < loop.id))
        stepping.insert(param);
    for (uint32_t id = loop.id + 1; id < endOf(loop); ++id) {
      const Node *node = graph.nodes[id];
      if (!live[id] || llvm::none_of(node->operands(), [&](const Node *operand) {
            return stepping.contains(operand);
          }))
        continue;
      if (node->is(Op::Access) && info(node->opcode).isVmem())
        return true;
      stepping.insert(node);
    }
    return false;
  }

  /// A short loop that only loads spends each trip waiting. Its lanes may part between the two
  /// loops that it becomes, which nothing in such a body can notice.
  Plan planUnknownTrips(const Node &loop, const Size &body) const {
    constexpr uint64_t kLongest = 40;
    std::optional<Counting> counting = findCounting(loop);
    bool isSimple = counting && !counting->testsOldCounter &&
                    (counting->predicate != Predicate::Ne || counting->step == 1);
    if (!isSimple || !body.onlyLoads || body.nodes > kLongest || !loadsAhead(loop))
      return {};
    return {.copies = 2, .hasRemainder = true};
  }

  static Plan planIf(const Node &region, const Size &arms) {
    uint64_t selects = 0;
    for (const Node *value : region.bodies[0]->terminator()->operands())
      selects += value ? value->type.dwords() : 0;
    return {1, arms.isPure && arms.nodes + selects <= kMostSpeculated + 2};
  }

  const Graph &graph;
  const std::vector<bool> &live;
};

} // namespace

std::optional<Counting> findCounting(const Node &loop) {
  const Node &yield = *loop.bodies[0]->terminator(), &test = *yield.operand(0);
  if (!test.is(Op::Cmp) || (!test.operand(1)->isConstant() && test.operand(1)->id > loop.id))
    return std::nullopt;
  const Node *tested = test.operand(0),
             *counter = tested->is(Op::Add) ? tested->operand(0) : tested;
  if (!counter->is(Op::Param) || counter->body != loop.bodies[0] || !loop.operand(counter->imm))
    return std::nullopt;
  const Node *next = yield.operand(counter->imm + 1);
  if (!next->isWithConstant(Op::Add) || next->operand(0) != counter ||
      (tested != counter && tested != next))
    return std::nullopt;
  int64_t step = next->operand(1)->signedValue();
  auto predicate = Predicate(test.imm);
  using enum Predicate;
  if (step <= 0 || !llvm::isUInt<28>(step) || !llvm::is_contained({Ne, Slt, Ult}, predicate))
    return std::nullopt;
  return Counting{counter, test.operand(1), step, predicate, tested == counter};
}

Plans planReshaping(const Graph &graph, const std::vector<bool> &live) {
  Planner planner(graph, live);
  planner.measure(0, graph.nodes.size());
  return std::move(planner.plans);
}

} // namespace waveasm::gen
