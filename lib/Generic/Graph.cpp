// Storage of the generic graph, and which of its nodes are needed.

#include "waveasm/Generic/Graph.h"

#include "llvm/ADT/STLExtras.h"

namespace waveasm::gen {

Graph::Graph(KernelInfo kernel) : kernel(std::move(kernel)) {
  bodyStorage.emplace_back().isOpen = true;
  nodes.reserve(1024);
}

Node *Graph::create(Op op, Type type, llvm::ArrayRef<Node *> operands, Body *body) {
  Node *node = new (arena) Node{op};
  node->type = type;
  node->id = nodes.size();
  node->body = body;
  setOperands(node, operands);
  nodes.push_back(node);
  return node;
}

void Graph::addBodies(Node *region, unsigned count) {
  hasCfg |= region->is(Op::Cfg);
  region->bodies = {arena.Allocate<Body *>(count), count};
  for (Body *&body : region->bodies) {
    body = &bodyStorage.emplace_back();
    body->parent = region;
    body->depth = region->body->depth + 1;
  }
}

void Graph::setOperands(Node *node, llvm::ArrayRef<Node *> operands) {
  Node **list = operands.size() > node->numOperands ? arena.Allocate<Node *>(operands.size())
                                                    : node->operandList;
  for (size_t i = 0; i < operands.size(); ++i)
    list[i] = operands[i];
  node->operandList = list;
  node->numOperands = operands.size();
}

Modifiers *Graph::copy(const Modifiers &modifiers) { return new (arena) Modifiers(modifiers); }

static bool hasEffects(const Node &node) {
  if (node.is(Op::Access))
    return info(node.opcode).has(flag::MayStore | flag::Atomic | flag::LdsDma) ||
           node.modifiers->isVolatile || node.type == kVoid;
  if (node.is(Op::Inst))
    return (node.flags & HasEffects) || info(node.opcode).motion >= Motion::Memory;
  return false;
}

std::vector<bool> findLiveNodes(const Graph &graph) {
  std::vector<bool> live(graph.nodes.size());
  // Nodes are visited from the last to the first, and those found behind that sweep at once.
  uint32_t sweep = 0;
  llvm::SmallVector<Node *, 64> behind;
  auto mark = [&](Node *node) {
    if (!node || live[node->id])
      return;
    live[node->id] = true;
    if (node->id > sweep)
      behind.push_back(node);
  };
  auto markYielded = [&](Node *region, unsigned index) {
    for (Body *body : region->bodies)
      mark(body->terminator()->operand(index + region->is(Op::Loop)));
  };

  auto visit = [&](Node *node) {
    if (node->isAnchored())
      mark(node->body->parent);
    if (node->isRegion()) {
      mark(node->is(Op::If) ? node->operand(0) : node->bodies[0]->terminator()->operand(0));
      for (Body *body : node->bodies)
        live[body->terminator()->id] = true;
      return;
    }
    if (node->is(Op::Param)) {
      Node *loop = node->body->parent;
      mark(loop);
      mark(loop->operand(node->imm));
      markYielded(loop, node->imm);
    } else if (node->is(Op::Result) && node->operand(0)->isRegion()) {
      markYielded(node->operand(0), node->imm);
    }
    for (Node *operand : node->operands())
      mark(operand);
  };

  for (sweep = graph.nodes.size(); sweep--;) {
    graph.prefetch(sweep - Graph::kPrefetchDistance);
    Node *node = graph.nodes[sweep];
    if (hasEffects(*node))
      live[sweep] = true;
    if (live[sweep] && !node->is(Op::Yield))
      visit(node);
    while (!behind.empty())
      visit(behind.pop_back_val());
  }
  return live;
}

} // namespace waveasm::gen
