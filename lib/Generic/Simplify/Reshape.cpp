// Unrolls loops, joins branches or turns them into selects, and scales carried indices. It copies
// the graph through the builder, so each copy of a body is folded with what is known of it.

#include "ReshapePlans.h"
#include "ScaledCarries.h"
#include "Steps.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"

namespace waveasm::gen {
namespace {

class Copier {
public:
  Copier(const Graph &source, const std::vector<bool> &live, const Plans &plans,
         const llvm::DenseMap<uint32_t, uint32_t> &factors, Graph &target)
      : source(source), live(live), plans(plans), factors(factors), b(target),
        copies(source.nodes.size()) {}

  void copyRange(uint32_t first, uint32_t end) {
    Nodes operands;
    for (uint32_t id = first; id < end; ++id) {
      const Node &node = *source.nodes[id];
      if (node.isRegion()) {
        if (live[id] && node.is(Op::If) && plans.lookup(id).joined) {
          id = endOf(copyJoined(node));
          continue;
        }
        if (live[id]) {
          Nodes values = node.is(Op::Loop) ? copyLoop(node) : copyIf(node);
          results[id] = std::move(values);
        }
        id = endOf(node);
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
    if (!plans.lookup(node.id).dissolves || condition->isConstant())
      return b.ifElse(
          condition, [&] { return copyBody(node, 0); }, [&] { return copyBody(node, 1); });
    Nodes values = copyBody(node, 0), others = copyBody(node, 1);
    for (auto [value, other] : llvm::zip(values, others))
      value = b.select(condition, value, other);
    return values;
  }

  /// Makes one `if` of a chain, and returns the last of it. What lies between them is copied into
  /// each arm, and once more after the whole for later users.
  const Node &copyJoined(const Node &first) {
    llvm::SmallVector<const Node *> chain;
    for (const Node *region = &first; region; region = plans.lookup(region->id).joined)
      chain.push_back(region);
    auto follow = [&](llvm::function_ref<Nodes(const Node &)> resultsOf) {
      Nodes all;
      for (auto [index, region] : llvm::enumerate(chain)) {
        if (index)
          copyRange(endOf(*chain[index - 1]) + 1, region->id);
        Nodes own = resultsOf(*region);
        all.append(own);
        results[region->id] = std::move(own);
      }
      return all;
    };
    auto copyArms = [&](unsigned arm) {
      return follow([&](const Node &region) { return copyBody(region, arm); });
    };
    b.location = first.location;
    Nodes all = b.ifElse(
        copyOf(first.operand(0)), [&] { return copyArms(0); }, [&] { return copyArms(1); });
    llvm::ArrayRef<Node *> rest = all;
    follow([&](const Node &region) {
      Nodes own(rest.take_front(region.bodies[0]->terminator()->numOperands));
      rest = rest.drop_front(own.size());
      return own;
    });
    return *chain.back();
  }

  /// Returns the last trip's condition, and then its values.
  Nodes copyTrips(const Node &loop, llvm::ArrayRef<Node *> values, uint32_t trips) {
    Nodes yielded;
    for (uint32_t trip = 0; trip < trips; ++trip) {
      for (auto [param, value] :
           llvm::zip(loop.bodies[0]->params, trip ? llvm::ArrayRef(yielded).drop_front() : values))
        copies[param->id] = value;
      yielded = copyBody(loop, 0);
    }
    return yielded;
  }

  /// `bound`, if given, takes the place of the one that the loop's test reads.
  Nodes buildLoop(const Node &node, llvm::ArrayRef<Node *> initial, uint32_t trips,
                  Node *bound = nullptr) {
    const Body &body = *node.bodies[0];
    b.location = node.location;
    return b.loop(
        initial,
        [&](llvm::ArrayRef<Node *> params) {
          for (auto [param, original] : llvm::zip(params, body.params))
            if (param->type == original->type && !factors.contains(original->id))
              param->facts = original->facts;
          Nodes yielded = copyTrips(node, params, trips);
          // As `countedLoop` does, keep the test on the new counter.
          const Node &test = *body.terminator()->operand(0);
          if (bound || (test.is(Op::Cmp) && yielded[0]->is(Op::Cmp) &&
                        copyOf(test.operand(0))->type == copyOf(test.operand(1))->type))
            yielded[0] = b.pure(Op::Cmp, kI1,
                                {copyOf(test.operand(0)), bound ? bound : copyOf(test.operand(1))},
                                test.imm);
          return yielded;
        },
        node.flags);
  }

  /// A loop of `trips` trips at a time while that many are left, and one for the rest.
  Nodes buildWithRemainder(const Node &node, const Nodes &initial, uint32_t trips) {
    Counting counting = *findCounting(node);
    unsigned index = counting.counter->imm;
    Node *start = initial[index], *bound = copyOf(counting.bound);
    b.location = node.location;
    Node *distance = b.sub(bound, start),
         *slack = b.constant(start->type, (trips - 1) * counting.step);
    Node *hasEnough = nullptr, *end = nullptr;
    if (counting.predicate == Predicate::Ne) {
      end = b.sub(bound, b.bitAnd(distance, slack));
      hasEnough = b.compare(Predicate::Ne, start, end);
    } else {
      end = b.sub(bound, slack);
      hasEnough = b.bitAnd(b.compare(counting.predicate, start, bound),
                           b.compare(Predicate::Ugt, distance, slack));
    }
    // The last of these says whether a trip is left. The first always runs.
    Nodes values = b.ifElse(
        hasEnough,
        [&] {
          Nodes last = buildLoop(node, initial, trips, end);
          last.push_back(b.zext(b.compare(counting.predicate, last[index], bound), kI32));
          return last;
        },
        [&] {
          Nodes same = initial;
          same.push_back(b.i32(1));
          return same;
        });
    Node *goesOn = b.compare(Predicate::Ne, values.pop_back_val(), b.i32(0));
    return b.ifElse(goesOn, [&] { return buildLoop(node, values, 1); }, [&] { return values; });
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
    if (plan.dissolves)
      return Nodes(llvm::drop_begin(copyTrips(node, initial, plan.copies)));
    return plan.hasRemainder ? buildWithRemainder(node, initial, plan.copies)
                             : buildLoop(node, initial, plan.copies);
  }

  const Graph &source;
  const std::vector<bool> &live;
  const Plans &plans;
  const llvm::DenseMap<uint32_t, uint32_t> &factors;
  Builder b;
  std::vector<Node *> copies;
  llvm::DenseMap<uint32_t, Nodes> results;
};

} // namespace

std::unique_ptr<Graph> reshape(const Graph &graph, const std::vector<bool> &live) {
  if (graph.allBodies().size() == 1)
    return nullptr;
  Plans plans = planReshaping(graph, live);
  llvm::DenseMap<uint32_t, uint32_t> factors = findScaledCarries(graph, live);
  if (plans.empty() && factors.empty())
    return nullptr;
  auto copy = std::make_unique<Graph>(graph.kernel);
  copy->location = graph.location;
  Copier(graph, live, plans, factors, *copy).copyRange(0, graph.nodes.size());
  return copy;
}

} // namespace waveasm::gen
