// Runs the steps of `simplify`, and prunes the graph before and after them.

#include "waveasm/Generic/Simplify.h"
#include "Steps.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallBitVector.h"

namespace waveasm::gen {

static void forEachIn(Body &body, Lookahead &lookahead, llvm::function_ref<void(Node &)> visit) {
  for (Node *node : body.nodes) {
    lookahead.reach(*node);
    visit(*node);
    for (Body *inner : node->bodies)
      forEachIn(*inner, lookahead, visit);
  }
}

void forEachAnchored(Graph &graph, llvm::function_ref<void(Node &)> visit) {
  Lookahead lookahead(graph);
  forEachIn(*graph.entry(), lookahead, visit);
}

/// Drops dead anchored nodes from their bodies, and dead values from the edges of regions.
static std::vector<bool> prune(Graph &graph) {
  std::vector<bool> live = findLiveNodes(graph);
  auto isDead = [&](const Node *node) { return !live[node->id]; };
  auto &outermost = graph.entry()->nodes;
  outermost.clear();
  // From the last node to the first, so that a region comes after its results.
  llvm::SmallDenseMap<const Node *, llvm::SmallBitVector> usedResults;
  for (uint32_t id = graph.nodes.size(); id--;) {
    graph.prefetch(id - Graph::kPrefetchDistance, live);
    if (!live[id])
      continue;
    Node &node = *graph.nodes[id];
    if (node.isAnchored() && !node.body->parent)
      outermost.push_back(&node);
    if (node.is(Op::Result) && node.operand(0)->isRegion()) {
      llvm::SmallBitVector &isUsed = usedResults[node.operand(0)];
      isUsed.resize(std::max<size_t>(isUsed.size(), node.imm + 1));
      isUsed.set(node.imm);
    }
    if (!node.isRegion())
      continue;
    llvm::SmallBitVector isUsed = usedResults.lookup(&node);
    usedResults.erase(&node);
    for (Body *body : node.bodies) {
      llvm::erase_if(body->nodes, isDead);
      auto yielded = body->terminator()->operands().drop_front(node.is(Op::Loop));
      isUsed.resize(yielded.size());
      for (Node *param : body->params) {
        if (isDead(param))
          node.operands()[param->imm] = nullptr;
        else
          isUsed.set(param->imm);
      }
      for (unsigned i = 0; i < yielded.size(); ++i)
        if (!isUsed[i])
          yielded[i] = nullptr;
    }
  }
  std::reverse(outermost.begin(), outermost.end());
  return live;
}

/// Merges equal nodes of different bodies, and replaces parameters that never change.
/// Returns whether there were such parameters.
static bool shareAcrossBodies(Builder &b, std::vector<bool> &live) {
  bool hasReplaced = false;
  Graph &graph = b.graph();
  b.shareEverywhere();
  std::vector<Node *> standIn(graph.nodes);
  for (uint32_t id = 0; id < live.size(); ++id) {
    graph.prefetch(id + Graph::kPrefetchDistance, live);
    if (!live[id])
      continue;
    Node *node = graph.nodes[id];
    for (Node *&operand : node->operands())
      if (operand)
        operand = standIn[operand->id];
    if (node->is(Op::Param)) {
      Node *initial = node->body->parent->operand(node->imm);
      Node *next = node->body->terminator()->operand(node->imm + 1);
      if (next == node || standIn[next->id] == initial) {
        standIn[node->id] = initial;
        hasReplaced = true;
      }
    } else if (!node->isAnchored()) {
      standIn[node->id] = b.share(node);
      live[node->id] = standIn[node->id] == node;
    }
  }
  return hasReplaced;
}

void simplify(Graph &graph, unsigned sgprBudget) {
  std::vector<bool> live = prune(graph);
  if (std::unique_ptr<Graph> reshaped = reshape(graph, live)) {
    graph = std::move(*reshaped);
    live = prune(graph);
  }
  Builder b(graph);
  uint32_t firstNewId = graph.nodes.size();
  bool mayHaveDeadParams = shareAcrossBodies(b, live);
  Dependences dependences(graph, live);
  classifyAccesses(graph, dependences);
  scalarizeFirstLanes(b, dependences, live);
  mayHaveDeadParams |= splitAddresses(b, dependences);
  dependences.update();
  mergeAccesses(b, sgprBudget);
  if (mayHaveDeadParams)
    prune(graph);
  placeNodes(graph, firstNewId);
}

} // namespace waveasm::gen
