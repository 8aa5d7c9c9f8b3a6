#include "TileIndices.h"

#include "llvm/ADT/STLExtras.h"

namespace waveasm::gen {

/// The Select of a buffer access whose masked lanes get an offset that is out of range, or null.
static Node *maskedOffset(const Node &node) {
  if (!node.is(Op::Access) || info(node.opcode).format != Format::Buffer)
    return nullptr;
  Node *offset = node.operand(kVectorAddress);
  // MLIR selects an index, which is then scaled and added to the buffer's start.
  while (offset && (offset->is(Op::Offset) || offset->isWithConstant(Op::Shl)))
    offset = offset->operand(offset->operand(0)->isConstant());
  return offset && offset->is(Op::Select) && offset->type == kI32 &&
                 offset->operand(2)->isConstant()
             ? offset
             : nullptr;
}

static bool isMasked(const Node *node) {
  return node->is(Op::If) ? !node->uniform : bool(maskedOffset(*node));
}

bool isLoopOverTiles(const Body &body) {
  constexpr int kFewestElements = 8;
  return body.parent && body.parent->is(Op::Loop) &&
         llvm::count_if(body.nodes, isMasked) >= kFewestElements;
}

static Node *withConstantLast(Sums &sums, Node *index) {
  Dependences &dependences = sums.dependences;
  if (index->uniform || !dependences.depth(index))
    return index;
  sums.b.location = index->location;
  Linear sum = sums.open(index);
  // More of these make it a sum of data, whose partial sums are shared as they stand.
  auto isPerLaneAndTrip = [&](const Linear::Term &term) {
    return !dependences.isScalar(term.node) && dependences.depth(term.node) >= sums.body->depth;
  };
  if (llvm::count_if(sum.terms, isPerLaneAndTrip) > 1)
    return index;
  Node *constant = sums.b.constant(index->type, std::exchange(sum.constant, 0));
  return sums.b.add(sums.build(sum, index->type), constant);
}

static void regroupMask(Sums &sums, Node &mask, unsigned depth = 0) {
  constexpr unsigned kDeepest = 3;
  for (Node *&operand : mask.operands()) {
    if (mask.is(Op::And) && depth < kDeepest)
      regroupMask(sums, *operand, depth + 1);
    else if (mask.is(Op::Cmp) && operand->is(Op::Add) && !operand->operand(1)->isConstant() &&
             !mask.uniform)
      operand = withConstantLast(sums, operand);
  }
}

void regroupMasked(Sums &sums, Node &node) {
  sums.body = node.body;
  if (node.is(Op::If)) {
    regroupMask(sums, *node.operand(0));
  } else if (Node *select = maskedOffset(node)) {
    regroupMask(sums, *select->operand(0));
    select->operands()[1] = withConstantLast(sums, select->operand(1));
  }
}

bool mergeCounters(Sums &sums, Node &loop) {
  Builder &b = sums.b;
  bool hasMerged = false;
  struct Leader {
    Node *param, *step;
    Linear initial;
  };
  constexpr unsigned kRemembered = 16;
  llvm::SmallVector<Leader, 2> leaders;
  for (Node *&param : loop.bodies[0]->params) {
    Node *step = !param->uniform && loop.operand(param->imm) ? sums.wrappingStepOf(param) : nullptr;
    if (!step)
      continue;
    b.location = param->location;
    Linear initial = sums.open(loop.operand(param->imm));
    auto recent = llvm::ArrayRef(leaders).take_back(kRemembered);
    auto *leader = llvm::find_if(recent, [&](const Leader &other) {
      return other.step == step && Linear(initial).add(other.initial, -1).terms.empty();
    });
    if (leader == recent.end()) {
      leaders.push_back({param, step, initial});
      continue;
    }
    // Its users stay as they are, and an unused parameter takes its place.
    Node *sum = std::exchange(param, b.graph().create(Op::Param, param->type, {}, param->body));
    param->imm = std::exchange(sum->imm, 0);
    sum->op = Op::Add;
    Node *distance = b.constant(sum->type, uint64_t(initial.constant) - leader->initial.constant);
    b.graph().setOperands(sum, {leader->param, distance});
    hasMerged = true;
  }
  return hasMerged;
}

} // namespace waveasm::gen
