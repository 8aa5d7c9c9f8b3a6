#include "ScaledCarries.h"

namespace waveasm::gen {
namespace {

/// A parameter and the sums made from it.
struct Family {
  const Node *param;
  llvm::SmallVector<uint32_t, 2> ids;
  uint32_t factor = 0;
  bool comesRound = false, isReadUnscaled = false;
};

/// What a node multiplies its first operand by, or 0.
uint32_t factorOf(const Node &node) {
  if ((!node.is(Op::Shl) && !node.is(Op::Mul)) || !node.operand(1)->isConstant())
    return 0;
  uint64_t constant = node.operand(1)->imm;
  return node.is(Op::Mul) ? constant : constant < 32 ? 1u << constant : 0;
}

} // namespace

llvm::DenseMap<uint32_t, uint32_t> findScaledCarries(const Graph &graph,
                                                     const std::vector<bool> &live) {
  std::vector<Family> families;
  /// By id: one more than the family's index, or 0. Empty until there is a family.
  std::vector<uint32_t> familyOf;
  for (uint32_t id = 0; id < live.size(); ++id) {
    graph.prefetch(id + Graph::kPrefetchDistance, live);
    if (!live[id])
      continue;
    const Node *node = graph.nodes[id];
    if (node->is(Op::Param) && node->type == kI32) {
      families.push_back({node, {node->id}});
      familyOf.resize(graph.nodes.size());
      familyOf[node->id] = families.size();
    }
    if (families.empty())
      continue;
    if (node->is(Op::Result) && node->operand(0)->is(Op::Loop))
      if (uint32_t number = familyOf[node->operand(0)->bodies[0]->params[node->imm]->id])
        families[number - 1].isReadUnscaled = true;

    for (auto [index, operand] : llvm::enumerate(node->operands())) {
      if (!operand || !familyOf[operand->id])
        continue;
      Family &family = families[familyOf[operand->id] - 1];
      const Body &body = *family.param->body;
      auto isInvariant = [&](const Node *step) {
        return step->isConstant() || (step->id < body.parent->id && !familyOf[step->id]);
      };
      if (node == body.terminator() && index == family.param->imm + 1) {
        family.comesRound = true;
      } else if (node->is(Op::Add) && isInvariant(node->operand(1 - index))) {
        familyOf[node->id] = familyOf[operand->id];
        family.ids.push_back(node->id);
      } else if (uint32_t factor = factorOf(*node);
                 factor && (!family.factor || family.factor == factor)) {
        family.factor = factor;
      } else {
        family.isReadUnscaled = true;
      }
    }
  }

  llvm::DenseMap<uint32_t, uint32_t> factors;
  for (const Family &family : families)
    if (family.factor && family.comesRound && !family.isReadUnscaled)
      for (uint32_t id : family.ids)
        factors[id] = family.factor;
  return factors;
}

} // namespace waveasm::gen
