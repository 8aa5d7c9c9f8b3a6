// Uniformity, bit by bit so that `thread_id / 64` is seen to be uniform, and pointer origins.

#include "Steps.h"

#include "llvm/ADT/STLExtras.h"

namespace waveasm::gen {

static constexpr uint64_t kAllBits = ~uint64_t(0);

/// The bits that a carry out of `bits` can reach.
static uint64_t andAbove(uint64_t bits) { return bits | -bits; }

static uint64_t varyingWorkitemBits(const KernelInfo &kernel, unsigned dimension) {
  if (!kernel.workgroupSize || !kernel.uniformWorkgroups)
    return kAllBits;
  auto [x, y, z] = *kernel.workgroupSize;
  unsigned wave = kernel.target.waveSize, faster = dimension == 0 ? 1 : dimension == 1 ? x : x * y;
  if (faster % wave == 0)
    return 0;
  // Waves are runs of consecutive threads, so with whole rows each is an aligned run of x.
  return dimension == 0 && (x % wave == 0 || y * z == 1) ? wave - 1 : kAllBits;
}

/// Rows whose result depends on the lane even where their sources are uniform.
static bool dependsOnLane(const Node &node) {
  const InstInfo &row = info(node.opcode);
  if (node.is(Op::Access))
    return row.has(flag::Atomic | flag::WritesInactiveLanes) || row.format == Format::Scratch ||
           row.format == Format::Flat || row.format == Format::Buffer || node.modifiers->isVolatile;
  return row.motion != Motion::LaneWise || node.opcode == Opcode::v_mbcnt_lo_u32_b32 ||
         node.opcode == Opcode::v_mbcnt_hi_u32_b32;
}

static bool returnsScalar(const Node &node) {
  const InstInfo &row = info(node.opcode);
  return row.numResults && (row.specs[0].accepts & (accepts::Sgpr | accepts::Scc));
}

uint64_t Dependences::varyingBits(const Node &node) {
  auto varying = [&](unsigned index) { return entries[node.operand(index)->id].varying; };
  auto mayBeSet = [&](unsigned index) { return ~node.operand(index)->facts.zeros; };
  uint64_t any = 0;
  for (const Node *operand : node.operands())
    any |= operand ? entries[operand->id].varying : 0;

  switch (node.op) {
  case Op::WorkitemId:
    return varyingWorkitemBits(graph.kernel, node.imm);
  case Op::LaneId:
  case Op::InverseBallot:
    return kAllBits;
  case Op::FirstLane:
  case Op::Ballot:
    return 0;
  case Op::Param:
    return entries[node.id].varying | entries[node.body->parent->operand(node.imm)->id].varying
               ? kAllBits
               : 0;
  case Op::Loop:
    return entries[node.id].varying;
  case Op::Result: {
    const Node &producer = *node.operand(0);
    for (const Body *body : producer.bodies)
      any |= entries[body->terminator()->operand(node.imm + producer.is(Op::Loop))->id].varying;
    break;
  }
  case Op::Inst:
  case Op::Access:
    if (returnsScalar(node))
      return 0;
    return any || dependsOnLane(node) ? kAllBits : 0;
  case Op::And:
  case Op::Or:
  case Op::Xor:
  case Op::ZExt:
    return any;
  case Op::Add:
  case Op::Offset:
    return mayBeSet(0) & mayBeSet(1) ? andAbove(any) : any;
  case Op::Sub:
  case Op::Mul:
    return andAbove(any);
  case Op::Shl:
  case Op::LShr:
    if (const Node *amount = node.operand(1); amount->isConstant())
      return node.is(Op::Shl) ? varying(0) << amount->imm : varying(0) >> amount->imm;
    break;
  case Op::Slice:
    if (node.operand(0)->type.isScalarInteger() && node.type.isScalarInteger())
      return any >> node.imm;
    break;
  case Op::Cmp:
    // Bits below an aligned bound cannot move a value across it.
    if (const Node *bound = node.operand(1);
        bound->isConstant() && Predicate(node.imm) > Predicate::Ne) {
      using enum Predicate;
      bool includesBound = llvm::is_contained({Sle, Sgt, Ule, Ugt}, Predicate(node.imm));
      uint64_t edge = bound->imm + includesBound;
      if (edge && any < (edge & -edge) && any <= uint64_t(llvm::maxIntN(bound->type.bits())))
        return 0;
    }
    break;
  default:
    break;
  }
  return any ? kAllBits : 0;
}

uint64_t Dependences::originsOf(const Node &node) {
  auto origins = [&](const Node *other) { return entries[other->id].origins; };
  switch (node.op) {
  case Op::Undef:
    return 0;
  case Op::LdsAddress:
    return uint64_t(1) << (node.imm >> 32) % 32;
  case Op::Argument:
    if (uint64_t known = origins(&node))
      return known;
    return node.flags & NoAlias ? uint64_t(1) << numUnaliased++ % 63 : kAliased;
  case Op::Offset:
  case Op::FirstLane:
    return origins(node.operand(0));
  case Op::Descriptor:
    return node.numOperands > 1 ? origins(node.operand(1)) : kAnyOrigin;
  case Op::Select:
    return origins(node.operand(1)) | origins(node.operand(2));
  case Op::Param:
    return origins(&node) | origins(node.body->parent->operand(node.imm));
  case Op::Result: {
    const Node &producer = *node.operand(0);
    uint64_t all = producer.isRegion() ? 0 : kAnyOrigin;
    for (const Body *body : producer.bodies)
      all |= origins(body->terminator()->operand(node.imm + producer.is(Op::Loop)));
    return all;
  }
  default:
    return kAnyOrigin;
  }
}

void Dependences::visit(Node &node) {
  uint64_t varying = varyingBits(node);
  // A divergent region's result is written under EXEC, so it is a vector even if known to be zero.
  bool isMergedByLane = node.is(Op::Result) && !node.operand(0)->uniform;
  if (node.type.isScalarInteger() && !isMergedByLane)
    varying &= ~node.facts.zeros;
  Entry entry{varying, originsOf(node), 0, varying != 0};
  for (const Node *operand : node.operands()) {
    if (!operand)
      continue;
    entry.depth = std::max(entry.depth, entries[operand->id].depth);
    entry.isFromLanes |= entries[operand->id].isFromLanes;
  }
  if (node.isAnchored() || node.is(Op::Param) ||
      (node.is(Op::FirstLane) && !node.operand(0)->uniform))
    entry.depth = node.body->depth;
  if (node.isAnchored() || node.is(Op::FirstLane))
    entry.isFromLanes = varying;
  entries[node.id] = entry;
  node.uniform = !varying;
}

/// Passes what a loop yields back to its parameters, and says whether any of them changed.
bool Dependences::feedBack(const Node &yield) {
  Node &loop = *yield.body->parent;
  loop.uniform = yield.operand(0)->uniform;
  entries[loop.id].varying = loop.uniform ? 0 : kAllBits;
  bool changed = false;
  for (const Node *param : yield.body->params) {
    if (!loop.operand(param->imm))
      continue;
    Entry &entry = entries[param->id];
    const Entry &next = entries[yield.operand(param->imm + 1)->id];
    changed |=
        (next.varying && param->uniform && ~param->facts.zeros) || (next.origins & ~entry.origins);
    entry.varying |= next.varying;
    entry.origins |= next.origins;
  }
  return changed;
}

Dependences::Dependences(Graph &graph, const std::vector<bool> &live)
    : graph(graph), entries(graph.nodes.size()) {
  // Only what a changed parameter reaches is visited again: the loop that holds it, in place.
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    graph.prefetch(id + Graph::kPrefetchDistance, live);
    Node &node = *graph.nodes[id];
    if (!live[id])
      continue;
    if (!node.is(Op::Yield))
      visit(node);
    else if (node.body->parent->is(Op::Loop) && feedBack(node))
      id = node.body->parent->id;
  }
}

void Dependences::update() {
  size_t first = entries.size();
  entries.resize(graph.nodes.size());
  for (Node *node : llvm::drop_begin(graph.nodes, first))
    visit(*node);
}

} // namespace waveasm::gen
