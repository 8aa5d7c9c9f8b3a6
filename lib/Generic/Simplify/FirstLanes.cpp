// The first lane of `f(thread_id)` is `f` of the first lane's ID. Reading the ID once moves all of
// `f` to the scalar unit, and its results out of the VGPRs.

#include "Steps.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"

namespace waveasm::gen {
namespace {

class Scalarizer {
public:
  Scalarizer(Builder &b, Dependences &dependences) : b(b), dependences(dependences) {}

  void rewrite(Node *&operand, Body *where) {
    if (!operand || operand->uniform)
      return;
    if (std::exchange(body, where) != where)
      known.clear();
    bool wasOpen = body->isOpen;
    b.enter(body);
    if (Node *scalar = scalarize(operand, 0))
      operand = scalar;
    body->isOpen = wasOpen;
    dependences.update();
  }

private:
  /// Null if the node depends on lanes other than through their IDs.
  Node *scalarize(Node *node, unsigned depth) {
    constexpr unsigned kMaxDepth = 24;
    if (node->uniform)
      return node;
    if (node->is(Op::WorkitemId) || node->is(Op::LaneId))
      return b.firstLane(node);
    bool isInteger = node->op >= Op::Slice && node->op <= Op::Cmp && !node->is(Op::Result);
    if (!isInteger || depth > kMaxDepth)
      return nullptr;
    if (auto found = known.find(node); found != known.end())
      return found->second;
    Nodes operands;
    for (Node *operand : node->operands())
      if (!operands.emplace_back(scalarize(operand, depth + 1)))
        return known[node] = nullptr;
    return known[node] = b.rebuild(*node, operands);
  }

  Builder &b;
  Dependences &dependences;
  Body *body = nullptr;
  llvm::DenseMap<Node *, Node *> known;
};

} // namespace

void scalarizeFirstLanes(Builder &b, Dependences &dependences, const std::vector<bool> &live) {
  Scalarizer scalarizer(b, dependences);
  for (size_t id = 0; id < live.size(); ++id) {
    b.graph().prefetch(id + Graph::kPrefetchDistance, live);
    if (!live[id])
      continue;
    Node &node = *b.graph().nodes[id];
    if (node.is(Op::FirstLane) && node.operand(0)->op > Op::Param) {
      scalarizer.rewrite(node.operands()[0], node.body);
    } else if (node.is(Op::Access) && info(node.opcode).sources().back().accepts == accepts::M0) {
      scalarizer.rewrite(node.operands().back(), node.body);
    } else if (node.is(Op::Inst)) {
      for (auto [operand, spec] : llvm::zip(node.operands(), info(node.opcode).sources()))
        if (!(spec.accepts & (accepts::Vgpr | accepts::Agpr | accepts::Mask | accepts::Scc)))
          scalarizer.rewrite(operand, node.body);
    }
  }
  b.enter(b.graph().entry());
}

} // namespace waveasm::gen
