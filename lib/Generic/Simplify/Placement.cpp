// Gives each pure node a body and a place in it.
//
// A node leaves every loop that it does not depend on. Arithmetic on loaded data stays where the
// author wrote it; index arithmetic, which only holds registers, goes just before its first use.

#include "Steps.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

namespace waveasm::gen {
namespace {

Body *commonBody(Body *a, Body *b) {
  while (a != b)
    (a->depth >= b->depth ? a : b) = (a->depth >= b->depth ? a : b)->outer();
  return a;
}

/// The outermost body that runs under the same EXEC.
Body *execScope(Body *body) {
  while (body->parent && body->parent->uniform)
    body = body->outer();
  return body;
}

class Placer {
public:
  Placer(Graph &graph, uint32_t firstNewId)
      : graph(graph), firstNewId(firstNewId), entries(graph.nodes.size()) {}

  void run() {
    order.reserve(graph.nodes.size());
    forEachAnchored(graph, [&](Node &node) { addOperandsFirst(&node); });
    // A counting sort by position keeps operands before their users within each.
    std::vector<uint32_t> keys(order.size()), starts(2 * graph.nodes.size() + 1);
    for (size_t index = order.size(); index--;) {
      if (index >= kAhead)
        prefetch(order[index - kAhead]);
      Node &node = *order[index];
      place(node);
      keys[index] = 2 * entries[node.id].position + node.isAnchored();
      ++starts[keys[index] + 1];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<Node *> sorted(order.size());
    for (auto [node, key] : llvm::zip(order, keys))
      sorted[starts[key]++] = node;

    graph.nodes.clear();
    graph.entry()->nodes.clear();
    auto number = [&](Node *node) {
      node->id = graph.nodes.size();
      graph.nodes.push_back(node);
    };
    for (auto [index, node] : llvm::enumerate(sorted)) {
      if (index + kAhead < sorted.size())
        prefetch(sorted[index + kAhead]);
      number(node);
      node->body->nodes.push_back(node);
      for (Body *body : node->bodies) {
        body->nodes.clear();
        llvm::for_each(body->params, number);
      }
    }
  }

private:
  static constexpr size_t kAhead = 24;

  struct Entry {
    /// The outermost body in which its operands exist.
    Body *earliest = nullptr;
    /// The innermost body that holds all its users so far, and the first of them there.
    Body *latest = nullptr;
    /// The id of the node that it goes before, or its own.
    uint32_t position = 0;
    bool readsData = false;
    /// Some user reads its inactive lanes, so it must not sink under a narrower EXEC.
    bool feedsOtherLanes = false;
  };

  void addOperandsFirst(Node *root) {
    stack.push_back({root, 0});
    while (!stack.empty()) {
      auto &[node, next] = stack.back();
      if (next == node->numOperands) {
        findEarliest(*node);
        order.push_back(node);
        stack.pop_back();
        continue;
      }
      Node *operand = node->operand(next++);
      if (!operand || entries[operand->id].earliest)
        continue;
      if (operand->is(Op::Param))
        entries[operand->id] = {operand->body, nullptr, 0, !operand->type.isScalarInteger()};
      else
        stack.push_back({operand, 0});
    }
  }

  void findEarliest(Node &node) {
    Entry &entry = entries[node.id];
    entry.earliest = node.isAnchored() ? node.body : graph.entry();
    entry.readsData = node.isAnchored();
    if (node.is(Op::FirstLane) && !node.operand(0)->uniform)
      entry.earliest = execScope(node.body);
    for (const Node *operand : node.operands()) {
      if (!operand)
        continue;
      const Entry &source = entries[operand->id];
      entry.readsData |= source.readsData;
      if (source.earliest->depth > entry.earliest->depth)
        entry.earliest = source.earliest;
    }
  }

  /// Moves a position outward until it is in `body`.
  static void liftTo(Body *body, Body *&from, uint32_t &position) {
    for (; from != body; from = from->outer())
      position = from->parent->id;
  }

  void place(Node &node) {
    Entry &entry = entries[node.id];
    if (node.isAnchored())
      entry.position = node.id;
    else
      chooseBody(node, entry);

    bool readsOtherLanes = entry.feedsOtherLanes && !node.isAnchored();
    if (node.modifiers && info(node.opcode).has(flag::ReadsInactiveLanes))
      readsOtherLanes = execScope(node.body)->parent;
    for (const Node *operand : node.operands()) {
      if (!operand || operand->isAnchored() || operand->is(Op::Param))
        continue;
      Entry &source = entries[operand->id];
      source.feedsOtherLanes |= readsOtherLanes;
      Body *useBody = node.body;
      uint32_t usePosition = entry.position;
      if (source.latest) {
        Body *common = commonBody(source.latest, useBody);
        liftTo(common, useBody, usePosition);
        liftTo(common, source.latest, source.position);
        usePosition = std::min(usePosition, source.position);
      }
      source.latest = useBody;
      source.position = usePosition;
    }
  }

  void chooseBody(Node &node, Entry &entry) {
    bool isView = node.is(Op::Slice) || (node.is(Op::Concat) && node.type.bits() > 32) ||
                  node.is(Op::Descriptor);
    bool hasSourcePlace = node.id < firstNewId;
    bool keepsPlace = hasSourcePlace && entry.readsData && !isView;
    Body *best = entry.latest;
    if (entry.feedsOtherLanes && (isView || !hasSourcePlace))
      best = entry.earliest;
    else if (keepsPlace || entry.feedsOtherLanes || node.is(Op::FirstLane))
      best = commonBody(best, node.body);
    if (node.is(Op::Result) || best->depth < entry.earliest->depth)
      best = entry.earliest;
    for (Body *body = best; body != entry.earliest; body = body->outer())
      if (body->parent->is(Op::Loop))
        best = body->outer();
    liftTo(best, entry.latest, entry.position);
    if (keepsPlace && best == node.body)
      entry.position = std::min(entry.position, node.id);
    node.body = best;
  }

  Graph &graph;
  uint32_t firstNewId;
  std::vector<Entry> entries;
  std::vector<Node *> order;
  llvm::SmallVector<std::pair<Node *, unsigned>, 32> stack;
};

} // namespace

void placeNodes(Graph &graph, uint32_t firstNewId) { Placer(graph, firstNewId).run(); }

} // namespace waveasm::gen
