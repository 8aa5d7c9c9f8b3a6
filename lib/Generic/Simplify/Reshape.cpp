// Unrolls short loops, turns short branches into selects, and scales carried indices. It copies the
// graph through the builder, so each copy of a body is folded with what is known of it.

#include "ScaledCarries.h"
#include "Steps.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"

namespace waveasm::gen {
namespace {

/// In nodes that cost an instruction.
constexpr uint64_t kMostUnrolled = 800, kMostPartlyUnrolled = 96, kMostSpeculated = 8;

bool isFree(const Node &node) {
  return node.op <= Op::AnyExt || node.is(Op::FNeg) || node.is(Op::FAbs) || node.is(Op::Yield);
}

/// The trips of a loop whose counter has constant bounds and step.
std::optional<uint64_t> tripCount(const Node &loop) {
  const Node &yield = *loop.bodies[0]->terminator(), &test = *yield.operand(0);
  if (test.isConstant(0))
    return 1;
  if (!test.is(Op::Cmp) || !test.operand(1)->isConstant())
    return std::nullopt;
  const Node *tested = test.operand(0),
             *counter = tested->is(Op::Add) ? tested->operand(0) : tested;
  if (!counter->is(Op::Param) || counter->body != loop.bodies[0])
    return std::nullopt;
  const Node *initial = loop.operand(counter->imm), *next = yield.operand(counter->imm + 1);
  if (!initial || !initial->isConstant() || !next->is(Op::Add) || next->operand(0) != counter ||
      !next->operand(1)->isConstant() || (tested != counter && tested != next))
    return std::nullopt;

  // Small non-negative numbers, so that signedness and wrapping do not arise.
  int64_t step = next->operand(1)->signedValue(), bound = test.operand(1)->signedValue();
  if (!llvm::isUInt<30>(initial->imm) || !llvm::isUInt<30>(bound) || step <= 0 ||
      !llvm::isUInt<29>(step))
    return std::nullopt;
  int64_t distance = bound - initial->imm - (tested == next ? step : 0);
  switch (Predicate(test.imm)) {
  case Predicate::Ne:
    return distance >= 0 && distance % step == 0 ? std::optional(1 + distance / step)
                                                 : std::nullopt;
  case Predicate::Slt:
  case Predicate::Ult:
    return 1 + llvm::divideCeil(std::max<int64_t>(distance, 0), step);
  default:
    return std::nullopt;
  }
}

struct Plan {
  /// For a loop: copies of its body. For an `if`: nothing.
  uint32_t copies = 1;
  bool dissolves = false;
};

class Planner {
public:
  Planner(const Graph &graph, const std::vector<bool> &live) : graph(graph), live(live) {}

  /// By region id. Empty if nothing is to change.
  llvm::DenseMap<uint32_t, Plan> plans;

  struct Size {
    uint64_t nodes = 0;
    bool isPure = true, hasLoop = false, hasLoad = false, hasHint = false;
  };

  /// Of the nodes with ids in the range, after the changes planned for them.
  Size measure(uint32_t first, uint32_t end) {
    Size size;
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
        size.isPure &= !node.isAnchored() && !node.is(Op::FirstLane);
        size.hasLoad |= node.is(Op::Access) && node.type != kVoid;
        size.hasHint |= node.is(Op::Inst) && info(node.opcode).motion == Motion::Fence;
        continue;
      }
      uint32_t last = node.bodies.back()->terminator()->id;
      Size inner = measure(id + 1, last);
      Plan plan = node.is(Op::Loop) ? planLoop(node, inner) : planIf(node, inner);
      if (plan.dissolves || plan.copies > 1)
        plans[id] = plan;
      size.nodes += inner.nodes * plan.copies + 2;
      size.isPure &= inner.isPure && plan.dissolves;
      size.hasLoop |= inner.hasLoop || (node.is(Op::Loop) && !plan.dissolves);
      size.hasLoad |= inner.hasLoad;
      size.hasHint |= inner.hasHint;
      id = last;
    }
    return size;
  }

private:
  static Plan planLoop(const Node &loop, const Size &body) {
    std::optional<uint64_t> trips = tripCount(loop);
    if (!trips || ((loop.flags & KeepRolled || body.hasLoop) && *trips > 1))
      return {};
    if (*trips == 1 || *trips * body.nodes <= kMostUnrolled)
      return {uint32_t(*trips), true};
    // Several trips in one body let their loads overlap.
    for (uint32_t copies : {8, 4, 3, 2})
      if (!body.hasHint && *trips % copies == 0 && copies * body.nodes <= kMostPartlyUnrolled)
        return {copies, false};
    return {};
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

class Copier {
public:
  Copier(const Graph &source, const std::vector<bool> &live,
         const llvm::DenseMap<uint32_t, Plan> &plans,
         const llvm::DenseMap<uint32_t, uint32_t> &factors, Graph &target)
      : source(source), live(live), plans(plans), factors(factors), b(target),
        copies(source.nodes.size()) {}

  void copyRange(uint32_t first, uint32_t end) {
    Nodes operands;
    for (uint32_t id = first; id < end; ++id) {
      const Node &node = *source.nodes[id];
      if (node.isRegion()) {
        if (live[id])
          results[id] = node.is(Op::Loop) ? copyLoop(node) : copyIf(node);
        id = node.bodies.back()->terminator()->id;
      } else if (!live[id] || node.op <= Op::Param) {
        continue;
      } else if (node.is(Op::Result) && node.operand(0)->isRegion()) {
        copies[id] = results[node.operand(0)->id][node.imm];
      } else {
        operands.clear();
        for (const Node *operand : node.operands())
          operands.push_back(copyOf(operand));
        copies[id] = rebuild(node, operands);
      }
    }
  }

private:
  /// Leaves are copied on demand, since the body that made one may be skipped.
  Node *copyOf(const Node *node) {
    if (node && node->op < Op::Param && !copies[node->id])
      copies[node->id] = b.rebuild(*node, {});
    return node ? copies[node->id] : nullptr;
  }

  Node *scale(Node *value, uint32_t factor) { return b.mul(value, b.i32(factor)); }

  /// The copy of a node in `factors` stands for its product.
  Node *rebuild(const Node &node, llvm::ArrayRef<Node *> operands) {
    if (!factors.empty() && (node.is(Op::Add) || node.is(Op::Shl) || node.is(Op::Mul)))
      for (unsigned side : {0, 1})
        if (uint32_t factor = factors.lookup(node.operand(side)->id)) {
          b.location = node.location;
          return node.is(Op::Add) ? b.add(operands[side], scale(operands[1 - side], factor))
                                  : operands[side];
        }
    return b.rebuild(node, operands);
  }

  /// An unused value becomes a placeholder, which the next pruning removes again.
  Nodes copyValues(llvm::ArrayRef<Node *> values) {
    Nodes list;
    for (const Node *value : values)
      list.push_back(value ? copyOf(value) : b.undef(kI32));
    return list;
  }

  Nodes copyBody(const Node &region, unsigned index) {
    const Node &yield = *region.bodies[index]->terminator();
    copyRange((index ? region.bodies[index - 1]->terminator() : &region)->id + 1, yield.id);
    return copyValues(yield.operands());
  }

  Nodes copyIf(const Node &node) {
    Node *condition = copyOf(node.operand(0));
    b.location = node.location;
    if (!plans.contains(node.id) || condition->isConstant())
      return b.ifElse(
          condition, [&] { return copyBody(node, 0); }, [&] { return copyBody(node, 1); });
    Nodes values = copyBody(node, 0), others = copyBody(node, 1);
    for (auto [value, other] : llvm::zip(values, others))
      value = b.select(condition, value, other);
    return values;
  }

  Nodes copyLoop(const Node &node) {
    const Body &body = *node.bodies[0];
    Plan plan = plans.lookup(node.id);
    Nodes initial = copyValues(node.operands());
    for (auto [value, next] : llvm::zip(initial, body.terminator()->operands().drop_front()))
      if (next && value->type != next->type)
        value = b.undef(next->type);
    for (auto [value, param] : llvm::zip(initial, body.params))
      if (uint32_t factor = factors.lookup(param->id))
        value = scale(value, factor);
    // Returns the last trip's condition, and then its values.
    auto trips = [&](llvm::ArrayRef<Node *> values) {
      Nodes yielded;
      for (uint32_t trip = 0; trip < plan.copies; ++trip) {
        for (auto [param, value] :
             llvm::zip(body.params, trip ? llvm::ArrayRef(yielded).drop_front() : values))
          copies[param->id] = value;
        yielded = copyBody(node, 0);
      }
      return yielded;
    };
    if (plan.dissolves)
      return Nodes(llvm::drop_begin(trips(initial)));
    b.location = node.location;
    return b.loop(
        initial,
        [&](llvm::ArrayRef<Node *> params) {
          for (auto [param, original] : llvm::zip(params, body.params))
            if (param->type == original->type && !factors.contains(original->id))
              param->facts = original->facts;
          Nodes yielded = trips(params);
          // As `countedLoop` does, keep the test on the new counter.
          const Node &test = *body.terminator()->operand(0);
          if (test.is(Op::Cmp) && yielded[0]->is(Op::Cmp) &&
              copyOf(test.operand(0))->type == copyOf(test.operand(1))->type)
            yielded[0] =
                b.pure(Op::Cmp, kI1, {copyOf(test.operand(0)), copyOf(test.operand(1))}, test.imm);
          return yielded;
        },
        node.flags);
  }

  const Graph &source;
  const std::vector<bool> &live;
  const llvm::DenseMap<uint32_t, Plan> &plans;
  const llvm::DenseMap<uint32_t, uint32_t> &factors;
  Builder b;
  std::vector<Node *> copies;
  llvm::DenseMap<uint32_t, Nodes> results;
};

} // namespace

std::unique_ptr<Graph> reshape(const Graph &graph, const std::vector<bool> &live) {
  if (graph.allBodies().size() == 1)
    return nullptr;
  Planner planner(graph, live);
  planner.measure(0, graph.nodes.size());
  llvm::DenseMap<uint32_t, uint32_t> factors = findScaledCarries(graph, live);
  if (planner.plans.empty() && factors.empty())
    return nullptr;
  auto copy = std::make_unique<Graph>(graph.kernel);
  copy->location = graph.location;
  Copier(graph, live, planner.plans, factors, *copy).copyRange(0, graph.nodes.size());
  return copy;
}

} // namespace waveasm::gen
