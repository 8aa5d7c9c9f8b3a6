// Rebuilds a graph with each Cfg turned into If and Loop regions.
//
// At any point every active lane waits at exactly one target, and an i1 says at which. A block is
// built as soon as all the edges to it have met in one body: inline if nothing else waits there,
// otherwise under an If. So it nests in the blocks that dominate it and sees their values, and
// only what outlives a cycle, or is nested too deeply, needs repair.

#include "waveasm/Generic/WaveTransform.h"

#include "CfgShape.h"
#include "waveasm/Generic/Builder.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace waveasm::gen {
namespace {

constexpr uint32_t kStaysInside = UINT32_MAX;
/// A header with more nodes than this is not worth computing twice.
constexpr size_t kMaxRotatedNodes = 12;
/// Each divergent level holds a saved EXEC. Past this many, blocks follow each other under guards.
constexpr unsigned kMaxNesting = 32;

/// The builder keeps these in the kernel's own body, so they are visible everywhere.
bool isLeaf(const Node *node) { return node->op < Op::Param; }

/// The lanes that wait at one target.
struct Waiting {
  unsigned target;
  /// How many of the target's edges they came by.
  unsigned edges;
  Node *reached;
  /// One for each slot of the target. Null where no lane needs a value.
  Nodes values;
};
using Frontier = llvm::SmallVector<Waiting, 2>;

/// Holds the old graph's analyses and the map from its nodes to the new ones.
class Rebuilder {
public:
  Rebuilder(const Graph &source, Graph &result)
      : b(result), mapped(source.nodes.size()), escapeDepth(source.nodes.size(), kStaysInside) {
    analyze(source);
  }

  /// Rebuilds all but the terminator in the builder's current body.
  void copyBody(const Body *body);
  Node *value(Node *old);
  llvm::ArrayRef<Node *> nodesOf(const Body *body) const { return bodies.find(body)->second.nodes; }

  Builder b;
  std::vector<Node *> mapped;
  /// For a node that is used outside its block: how many cycles hold it and all its users.
  std::vector<uint32_t> escapeDepth;

private:
  struct BodyInfo {
    /// Its nodes that are used, operands first, without leaves, parameters and the terminator.
    std::vector<Node *> nodes;
    /// For a block of a Cfg.
    const CfgShape *shape = nullptr;
    unsigned block = 0;
  };

  void analyze(const Graph &source);
  void noteUse(Node *operand, const Body *user);
  void copyRegion(Node *region);
  Nodes values(llvm::ArrayRef<Node *> old);

  std::deque<CfgShape> shapes;
  llvm::DenseMap<const Body *, BodyInfo> bodies;
  llvm::DenseMap<const Node *, Nodes> cfgResults;
};

/// A slice is taken again wherever it is needed, so that a wide value leaves a loop in one piece.
bool isTakenAgain(const Node *node) {
  return node->is(Op::Slice) && node->operand(0)->type.dwords() > 2 && node->type.bits() >= 32;
}

/// A Loop whose body is being built.
struct OpenLoop {
  Node *region;
  /// For each of the cycle's slots: what it holds in the body, and its parameter, which is null if
  /// the cycle never changes it. A 64-bit counter that 32 bits can hold has a narrow parameter.
  Nodes slots, params;
};

/// Builds the regions of one Cfg.
class Structurizer {
public:
  Structurizer(Rebuilder &rebuilder, const CfgShape &shape)
      : rebuilder(rebuilder), b(rebuilder.b), shape(shape),
        awaited(shape.blocks.size() + 2 * shape.cycles.size(), UINT32_MAX) {
    for (unsigned block = 0; block < shape.exit(); ++block)
      awaited[block] = shape.blocks[block].forwardEdges;
    for (const Cycle &cycle : shape.cycles)
      awaited[entryOf(cycle)] = cycle.enteringEdges;
  }

  /// Returns the values that the Cfg yields, or none if it never does.
  Nodes build() {
    Frontier frontier{waitingAt({shape.exit(), 0}, b.i1(true))};
    advance(frontier);
    return frontier.empty() ? Nodes() : frontier[0].values;
  }

private:
  // The targets are the blocks, the exit, and for each cycle its start and its next trip.
  unsigned entryOf(const Cycle &cycle) const { return shape.blocks.size() + 2 * cycle.index; }
  unsigned nextTripOf(const Cycle &cycle) const { return entryOf(cycle) + 1; }
  const Cycle *cycleOf(unsigned target) const {
    size_t count = shape.blocks.size();
    return target < count ? nullptr : &shape.cycles[(target - count) / 2];
  }
  unsigned targetOf(const Edge &edge) const {
    const BlockShape &to = shape.blocks[edge.to];
    if (edge.isBack)
      return nextTripOf(*to.cycle);
    bool enters = to.isHeader && !to.cycle->contains(shape.blocks[edge.from].cycle);
    return enters ? entryOf(*to.cycle) : edge.to;
  }
  /// A target outside the open cycle waits for the lanes of later trips, whatever its edges say.
  bool isReady(const Waiting &waiting) const {
    const Cycle *cycle = cycleOf(waiting.target);
    return waiting.edges == awaited[waiting.target] &&
           (cycle ? cycle->parent : shape.blocks[waiting.target].cycle) == openCycle;
  }

  Waiting waitingAt(const Edge &edge, Node *reached);
  void appendArguments(const Edge &edge, Waiting &waiting);
  void dropEdge(const Edge &edge);
  void simplifyGuards(Frontier &frontier);

  void advance(Frontier &frontier);
  Frontier buildTarget(const Waiting &waiting, bool isAlone);
  void forgetEscapes(size_t first, unsigned depth);
  void evaluate(unsigned block, llvm::ArrayRef<Node *> slots);
  void noteEscapes(unsigned block, unsigned depth);
  Frontier successors(unsigned block);
  Frontier buildGuarded(Waiting guarded, Frontier others);
  Frontier buildCycle(const Cycle &cycle, llvm::ArrayRef<Node *> initial, unsigned outerDepth);
  Frontier buildRotated(const Cycle &cycle, const Edge &stay, const Edge &leave,
                        llvm::ArrayRef<Node *> initial, unsigned outerDepth);
  OpenLoop openLoop(const Cycle &cycle, llvm::ArrayRef<Node *> initial, bool afterTest);
  const Edge *rotatableEdge(const Cycle &cycle) const;

  Rebuilder &rebuilder;
  Builder &b;
  const CfgShape &shape;
  /// For each target, the edges that must meet before it is built.
  std::vector<unsigned> awaited;
  const Cycle *openCycle = nullptr;
  unsigned nesting = 0;
  /// Old nodes, already rebuilt, that are used outside a region that is still open.
  llvm::SmallVector<Node *, 16> escaping;
};

/// Returns `node` as the current body can use it, or null if it lies in a region that is closed.
/// With `depth` above zero, that many levels of cheap arithmetic are computed again.
Node *visible(Builder &b, Node *node, unsigned depth = 0) {
  if (node->body->isOpen)
    return node;
  bool isCheap = node->is(Op::Add) || node->is(Op::Offset) || node->is(Op::Sub) ||
                 node->is(Op::Cmp) || node->is(Op::Slice) || node->type == kI1;
  if (!depth || !isCheap || node->isAnchored() || node->is(Op::Param) || node->is(Op::Result))
    return nullptr;
  Nodes operands;
  for (Node *operand : node->operands())
    if (!operands.emplace_back(visible(b, operand, depth - 1)))
      return nullptr;
  return b.rebuild(*node, operands);
}

/// Collects the values that leave a closed If, and gives equal ones the same result.
class IfResults {
public:
  IfResults(Builder &b, Node *region) : b(b), region(region) {}

  /// Sets `*merged` now or in `finish`. Either value may be null, for "any".
  void merge(Node *ifTrue, Node *ifFalse, Node **merged) {
    // A counter that is stepped under a divergent condition stays uniform if it is stepped outside.
    unsigned depth = !ifTrue || !ifFalse ? 2 : 0;
    Node *outerTrue = ifTrue ? visible(b, ifTrue, depth) : nullptr;
    Node *outerFalse = ifFalse ? visible(b, ifFalse, depth) : nullptr;
    if ((ifTrue && !outerTrue) || (ifFalse && !outerFalse))
      (ifTrue && ifFalse ? requests : partialRequests).push_back({ifTrue, ifFalse, merged});
    else if (!ifTrue || !ifFalse || outerTrue == outerFalse)
      *merged = ifTrue ? outerTrue : outerFalse;
    else if (ifTrue->type.dwords() <= 2)
      *merged = b.select(region->operand(0), outerTrue, outerFalse);
    else
      requests.push_back({ifTrue, ifFalse, merged});
  }

  void finish() {
    // A request that leaves one arm free can share the result of one that does not.
    llvm::append_range(requests, partialRequests);
    Nodes yields[2];
    llvm::SmallDenseMap<std::pair<Node *, Node *>, unsigned, 32> indices;
    for (Request &request : requests) {
      auto [found, isNew] =
          indices.try_emplace({request.ifTrue, request.ifFalse}, yields[0].size());
      request.index = found->second;
      if (!isNew)
        continue;
      indices.try_emplace({request.ifTrue, nullptr}, request.index);
      indices.try_emplace({nullptr, request.ifFalse}, request.index);
      yields[0].push_back(request.ifTrue ? request.ifTrue : b.undef(request.ifFalse->type));
      yields[1].push_back(request.ifFalse ? request.ifFalse : b.undef(request.ifTrue->type));
    }
    for (unsigned arm : {0, 1})
      b.graph().setOperands(region->bodies[arm]->terminator(), yields[arm]);
    for (const Request &request : requests)
      *request.merged = b.result(region, request.index, yields[0][request.index]->type);
  }

private:
  struct Request {
    Node *ifTrue, *ifFalse, **merged;
    unsigned index = 0;
  };
  Builder &b;
  Node *region;
  llvm::SmallVector<Request, 8> requests, partialRequests;
};

/// Collects the values that leave a closed Loop. One that is carried anyway needs no new result.
class LoopResults {
public:
  LoopResults(Builder &b, Node *region)
      : b(b), region(region), body(region->bodies[0]), initial(region->operands()),
        yields(body->terminator()->operands()) {
    for (unsigned index = 0; index < initial.size(); ++index)
      indices.try_emplace(yields[1 + index], index);
  }

  /// Replaces `*value`, now or in `finish`, with what it was on each lane's last trip.
  void carryOut(Node **value) {
    if (!*value)
      return;
    if (Node *outer = visible(b, *value, 2)) {
      *value = outer;
      return;
    }
    auto [found, isNew] = indices.try_emplace(*value, initial.size());
    if (isNew) {
      b.addParam(body, (*value)->type);
      initial.push_back(b.undef((*value)->type));
      yields.push_back(*value);
    }
    requests.push_back({value, found->second});
  }

  void finish() {
    b.graph().setOperands(region, initial);
    b.graph().setOperands(body->terminator(), yields);
    for (auto [value, index] : requests)
      *value = b.result(region, index, (*value)->type);
  }

private:
  Builder &b;
  Node *region;
  Body *body;
  Nodes initial, yields;
  llvm::SmallDenseMap<Node *, unsigned, 32> indices;
  llvm::SmallVector<std::pair<Node **, unsigned>, 16> requests;
};

void Structurizer::appendArguments(const Edge &edge, Waiting &waiting) {
  auto unlessUndefined = [](Node *value) { return value->is(Op::Undef) ? nullptr : value; };
  if (edge.to == shape.exit())
    for (Node *argument : edge.arguments)
      waiting.values.push_back(unlessUndefined(rebuilder.value(argument)));
  for (const Slot &slot : shape.blocks[edge.to].slots) {
    Nodes parts;
    for (Node *param : slot.params)
      parts.push_back(rebuilder.value(edge.arguments[param->imm]));
    waiting.values.push_back(
        unlessUndefined(parts.size() == 1 ? parts[0] : b.concat(slot.type, parts)));
  }
}

/// A cycle's slots are those of each header in turn. Where it has several, each header's are
/// followed by an i1 that says which lanes go to it.
Waiting Structurizer::waitingAt(const Edge &edge, Node *reached) {
  Waiting waiting{targetOf(edge), 1, reached};
  const Cycle *cycle = cycleOf(waiting.target);
  if (!cycle || cycle->headers.size() == 1) {
    appendArguments(edge, waiting);
    return waiting;
  }
  for (unsigned header : cycle->headers) {
    if (header == edge.to)
      appendArguments(edge, waiting);
    else
      waiting.values.append(shape.blocks[header].slots.size(), nullptr);
    waiting.values.push_back(b.i1(header == edge.to));
  }
  return waiting;
}

/// Stops waiting for an edge that no lane takes, and for those of the blocks that only it led to.
void Structurizer::dropEdge(const Edge &edge) {
  llvm::SmallVector<const Edge *, 8> dropped{&edge};
  while (!dropped.empty()) {
    unsigned target = targetOf(*dropped.pop_back_val());
    if (--awaited[target])
      continue;
    const Cycle *cycle = cycleOf(target);
    for (unsigned block : cycle ? llvm::ArrayRef(cycle->headers) : llvm::ArrayRef(target))
      for (const Edge &next : shape.blocks[block].edges)
        dropped.push_back(&next);
  }
}

/// The guards exclude each other and cover all lanes, so one of two need not be carried.
void Structurizer::simplifyGuards(Frontier &frontier) {
  if (frontier.size() == 1)
    frontier[0].reached = b.i1(true);
  if (frontier.size() != 2)
    return;
  bool isCarried[2] = {frontier[0].reached->is(Op::Result), frontier[1].reached->is(Op::Result)};
  bool keepSecond =
      isCarried[0] == isCarried[1] ? !isReady(frontier[0]) && isReady(frontier[1]) : isCarried[0];
  frontier[!keepSecond].reached = b.bitNot(frontier[keepSecond].reached);
}

/// Builds, in the current body, every target that is or becomes ready.
void Structurizer::advance(Frontier &frontier) {
  while (true) {
    auto *ready = llvm::find_if(frontier, [&](const Waiting &other) { return isReady(other); });
    if (ready == frontier.end())
      return;
    Waiting waiting = std::move(*ready);
    frontier.erase(ready);
    frontier = frontier.empty() ? buildTarget(waiting, false)
                                : buildGuarded(std::move(waiting), std::move(frontier));
    simplifyGuards(frontier);
  }
}

/// `isAlone` says that the blocks it dominates will not follow in the current body, which then
/// counts as one more cycle for the values that they use.
Frontier Structurizer::buildTarget(const Waiting &waiting, bool isAlone) {
  unsigned depth = (openCycle ? openCycle->depth : 0) + isAlone;
  if (const Cycle *cycle = cycleOf(waiting.target))
    return buildCycle(*cycle, waiting.values, depth);
  evaluate(waiting.target, waiting.values);
  noteEscapes(waiting.target, depth);
  return successors(waiting.target);
}

/// Drops the nodes from `first` on whose users all lie within `depth` cycles.
void Structurizer::forgetEscapes(size_t first, unsigned depth) {
  auto staysInside = [&](Node *node) { return rebuilder.escapeDepth[node->id] >= depth; };
  escaping.erase(std::remove_if(escaping.begin() + first, escaping.end(), staysInside),
                 escaping.end());
}

void Structurizer::evaluate(unsigned block, llvm::ArrayRef<Node *> slots) {
  for (auto [slot, whole] : llvm::zip_equal(shape.blocks[block].slots, slots)) {
    unsigned firstBit = 0;
    for (Node *param : slot.params) {
      rebuilder.mapped[param->id] =
          whole ? b.slice(whole, firstBit, param->type) : b.undef(param->type);
      firstBit += param->type.bits();
    }
  }
  const Body *body = shape.cfg.bodies[block];
  rebuilder.copyBody(body);
  b.location = body->terminator()->location;
}

void Structurizer::noteEscapes(unsigned block, unsigned depth) {
  if (!depth)
    return;
  const Body *body = shape.cfg.bodies[block];
  for (llvm::ArrayRef<Node *> nodes : {llvm::ArrayRef(body->params), rebuilder.nodesOf(body)})
    for (Node *node : nodes)
      if (rebuilder.escapeDepth[node->id] < depth)
        escaping.push_back(node);
}

Frontier Structurizer::successors(unsigned block) {
  llvm::ArrayRef<Edge> edges = shape.blocks[block].edges;
  Node *condition = edges[0].condition ? rebuilder.value(edges[0].condition) : b.i1(true);
  if (condition->isConstant() || condition->is(Op::Undef)) {
    bool second = !condition->isConstant(1);
    if (edges.size() == 2)
      dropEdge(edges[!second]);
    return {waitingAt(edges[second], b.i1(true))};
  }
  Frontier frontier;
  frontier.push_back(waitingAt(edges[0], condition));
  Waiting second = waitingAt(edges[1], b.bitNot(condition));
  Waiting &first = frontier[0];
  if (first.target != second.target) {
    frontier.push_back(std::move(second));
    return frontier;
  }
  first.edges = 2;
  for (auto [value, other] : llvm::zip_equal(first.values, second.values))
    if (other)
      value = value ? b.select(condition, value, other) : other;
  return frontier;
}

Frontier Structurizer::buildGuarded(Waiting guarded, Frontier others) {
  Node *condition = guarded.reached;
  Node *region = b.createRegion(Op::If, {condition}, 2);
  // One other target goes in the else arm. More are tested in turn, which keeps the nesting flat.
  llvm::SaveAndRestore deeper(nesting, nesting + 1);
  bool nests = nesting <= kMaxNesting, nestsOthers = nests && others.size() == 1;
  size_t firstEscape[3] = {escaping.size()};
  Frontier arms[2] = {{std::move(guarded)}, std::move(others)};
  for (unsigned arm : {0, 1}) {
    b.enter(region->bodies[arm]);
    if (arm == 0 && !nests) {
      arms[0] = buildTarget(arms[0][0], true);
      simplifyGuards(arms[0]);
    } else if (arm == 0 || nestsOthers) {
      simplifyGuards(arms[arm]);
      advance(arms[arm]);
    }
    b.leave(Op::Yield, {});
    firstEscape[arm + 1] = escaping.size();
  }
  b.location = region->location;

  IfResults results(b, region);
  Frontier merged;
  merged.reserve(arms[0].size() + arms[1].size());
  for (Waiting &first : arms[0]) {
    auto *second =
        llvm::find_if(arms[1], [&](const Waiting &other) { return other.target == first.target; });
    bool inBoth = second != arms[1].end();
    Waiting &both = merged.emplace_back(std::move(first));
    for (auto [index, value] : llvm::enumerate(both.values))
      results.merge(value, inBoth ? second->values[index] : nullptr, &value);
    results.merge(both.reached, inBoth ? second->reached : b.i1(false), &both.reached);
    if (inBoth) {
      both.edges += second->edges;
      arms[1].erase(second);
    }
  }
  for (Waiting &second : arms[1]) {
    Waiting &only = merged.emplace_back(std::move(second));
    if (!nestsOthers)
      continue;
    for (Node *&value : only.values)
      results.merge(nullptr, value, &value);
    results.merge(b.i1(false), only.reached, &only.reached);
  }
  for (size_t index = firstEscape[0]; index < firstEscape[2]; ++index) {
    Node *&value = rebuilder.mapped[escaping[index]->id];
    bool inFirst = index < firstEscape[1];
    results.merge(inFirst ? value : nullptr, inFirst ? nullptr : value, &value);
  }
  results.finish();
  if (!nests)
    forgetEscapes(firstEscape[0], openCycle ? openCycle->depth : 0);
  return merged;
}

Node *widened(Builder &b, Node *carried, Type type) {
  return carried->type == type ? carried : b.resize(carried, type, true);
}

/// Starts a Loop and enters its body.
OpenLoop Structurizer::openLoop(const Cycle &cycle, llvm::ArrayRef<Node *> initial,
                                bool afterTest) {
  bool isReducible = cycle.headers.size() == 1;
  auto isInvariant = [&](Node *param) {
    return llvm::all_of(cycle.backEdges,
                        [&](const Edge *edge) { return edge->arguments[param->imm] == param; });
  };
  // One for each of the cycle's slots; null for the i1 that selects a header.
  llvm::SmallVector<const Slot *, 16> layout;
  for (unsigned header : cycle.headers) {
    for (const Slot &slot : shape.blocks[header].slots)
      layout.push_back(&slot);
    if (!isReducible)
      layout.push_back(nullptr);
  }
  auto factsOf = [&](Node *old) {
    // Nothing inside the cycle has been rebuilt yet.
    Node *known = isLeaf(old) ? old : rebuilder.mapped[old->id];
    return std::pair(known ? known->facts : old->facts, known != nullptr);
  };
  Nodes slots, operands;
  llvm::SmallVector<std::pair<unsigned, std::optional<CounterRange>>, 16> carried;
  for (auto [index, slot] : llvm::enumerate(layout)) {
    Node *start = slots.emplace_back(initial[index] ? initial[index] : b.undef(slot->type));
    if (isReducible && llvm::all_of(slot->params, isInvariant))
      continue;
    std::optional<CounterRange> range;
    if (isReducible && slot->params.size() == 1 && (start->type == kI32 || start->type == kI64)) {
      // Before the test, so that the value which ends the loop fits too.
      range = counterRange(shape, cycle, slot->params[0], start->facts, false, factsOf);
      bool fitsDword = llvm::isInt<32>(range->min) && llvm::isInt<32>(range->max);
      if (afterTest)
        range = counterRange(shape, cycle, slot->params[0], start->facts, true, factsOf);
      if (fitsDword)
        start = b.slice(start, 0, kI32);
    }
    operands.push_back(start);
    carried.emplace_back(index, range);
  }

  Node *region = b.createRegion(Op::Loop, operands, 1);
  for (const Edge *edge : cycle.backEdges)
    region->flags |= shape.cfg.bodies[edge->from]->terminator()->flags & KeepRolled;
  Nodes params(slots.size());
  for (auto [entry, start] : llvm::zip_equal(carried, operands)) {
    auto [index, range] = entry;
    params[index] = b.addParam(region->bodies[0], start->type);
    if (range)
      b.assume(params[index], range->min, range->max, range->multipleOf);
  }
  b.enter(region->bodies[0]);
  for (auto [slot, param] : llvm::zip_equal(slots, params))
    if (param)
      slot = widened(b, param, slot->type);
  return {region, slots, params};
}

/// A null in `next` stands for any value.
void closeLoop(Builder &b, const OpenLoop &loop, Node *again, llvm::ArrayRef<Node *> next) {
  Nodes yields{again};
  for (auto [index, param] : llvm::enumerate(loop.params))
    if (param)
      yields.push_back(index < next.size() && next[index] ? b.slice(next[index], 0, param->type)
                                                          : param);
  b.leave(Op::Yield, yields);
  b.location = loop.region->location;
}

Frontier Structurizer::buildCycle(const Cycle &cycle, llvm::ArrayRef<Node *> initial,
                                  unsigned outerDepth) {
  llvm::SaveAndRestore open(openCycle, &cycle);
  if (const Edge *stay = rotatableEdge(cycle))
    return buildRotated(cycle, *stay, shape.blocks[stay->from].edges[stay->ifTrue], initial,
                        outerDepth);

  size_t firstEscape = escaping.size();
  OpenLoop loop = openLoop(cycle, initial, false);
  Frontier frontier;
  llvm::ArrayRef<Node *> remaining = loop.slots;
  for (unsigned header : cycle.headers) {
    size_t count = shape.blocks[header].slots.size();
    bool hasGuard = cycle.headers.size() > 1;
    frontier.push_back(
        {header, 1, hasGuard ? remaining[count] : b.i1(true), Nodes(remaining.take_front(count))});
    remaining = remaining.drop_front(count + hasGuard);
  }
  simplifyGuards(frontier);
  advance(frontier);

  Waiting again{nextTripOf(cycle), 0, b.i1(false)};
  auto *found =
      llvm::find_if(frontier, [&](const Waiting &other) { return other.target == again.target; });
  if (found != frontier.end()) {
    again = std::move(*found);
    frontier.erase(found);
  }
  closeLoop(b, loop, again.reached, again.values);

  // Of two exits only the first is tested, and the older guard is the simpler one.
  if (frontier.size() == 2 && frontier[1].reached->id < frontier[0].reached->id)
    std::swap(frontier[0], frontier[1]);
  LoopResults results(b, loop.region);
  for (Waiting &waiting : frontier) {
    for (Node *&value : waiting.values)
      results.carryOut(&value);
    if (frontier.size() > 1)
      results.carryOut(&waiting.reached);
  }
  for (Node *node : llvm::drop_begin(escaping, firstEscape))
    results.carryOut(&rebuilder.mapped[node->id]);
  results.finish();
  forgetEscapes(firstEscape, outerDepth);
  return frontier;
}

/// The edge into the body of a `while` loop whose only exit is a cheap, pure test in its header.
const Edge *Structurizer::rotatableEdge(const Cycle &cycle) const {
  const Body *header = shape.cfg.bodies[cycle.headers[0]];
  if (cycle.headers.size() > 1 || cycle.leavingEdges != 1 || header->nodes.size() > 1 ||
      rebuilder.nodesOf(header).size() > kMaxRotatedNodes ||
      llvm::any_of(rebuilder.nodesOf(header), [](Node *node) { return node->is(Op::FirstLane); }))
    return nullptr;
  llvm::ArrayRef<Edge> edges = shape.blocks[cycle.headers[0]].edges;
  auto stays = [&](const Edge &edge) { return cycle.contains(shape.blocks[edge.to].cycle); };
  if (edges.size() != 2 || stays(edges[0]) == stays(edges[1]))
    return nullptr;
  const Edge &stay = edges[stays(edges[1])];
  return stay.to == stay.from ? nullptr : &stay;
}

/// Tests before the loop and at the end of each trip, which saves a branch on every trip.
Frontier Structurizer::buildRotated(const Cycle &cycle, const Edge &stay, const Edge &leave,
                                    llvm::ArrayRef<Node *> initial, unsigned outerDepth) {
  const Body *header = shape.cfg.bodies[stay.from];
  auto test = [&](llvm::ArrayRef<Node *> slots) {
    evaluate(stay.from, slots);
    Node *condition = rebuilder.value(stay.condition);
    return stay.ifTrue ? condition : b.bitNot(condition);
  };
  Nodes last(initial);
  auto buildLoop = [&] {
    for (llvm::ArrayRef<Node *> nodes : {llvm::ArrayRef(header->params), rebuilder.nodesOf(header)})
      for (Node *node : nodes)
        rebuilder.mapped[node->id] = nullptr;
    OpenLoop loop = openLoop(cycle, initial, true);
    evaluate(stay.from, loop.slots);
    Frontier frontier{waitingAt(stay, b.i1(true))};
    advance(frontier);
    Nodes next = frontier.empty() ? loop.slots : frontier[0].values;
    for (auto [value, slot] : llvm::zip_equal(next, loop.slots))
      value = value ? value : slot;
    closeLoop(b, loop, test(next), next);
    for (auto [value, slot, param] : llvm::zip_equal(last, loop.slots, loop.params))
      if (param)
        value = widened(b, b.result(loop.region, param->imm, param->type), slot->type);
  };

  Node *enters = test(initial);
  if (enters->isConstant(0)) {
    dropEdge(stay);
  } else if (enters->isConstant()) {
    buildLoop();
  } else {
    Node *guard = b.createRegion(Op::If, {enters}, 2);
    for (Body *arm : guard->bodies) {
      b.enter(arm);
      if (arm == guard->bodies[0])
        buildLoop();
      b.leave(Op::Yield, {});
    }
    IfResults results(b, guard);
    for (auto [value, skipped] : llvm::zip_equal(last, initial))
      results.merge(value, skipped, &value);
    results.finish();
  }
  evaluate(stay.from, last);
  noteEscapes(stay.from, outerDepth);
  return {waitingAt(leave, b.i1(true))};
}

void Rebuilder::analyze(const Graph &source) {
  bodies[source.entry()];
  for (Node *node : source.nodes) {
    const CfgShape *shape = node->is(Op::Cfg) ? &shapes.emplace_back(*node) : nullptr;
    for (auto [block, body] : llvm::enumerate(node->bodies))
      bodies[body] = {{}, shape, unsigned(block)};
  }

  // A terminator may have been given its operands late, so anchored nodes go first.
  std::vector<bool> isUsed(source.nodes.size());
  auto useOperands = [&](const Node *user) {
    for (Node *operand : user->operands()) {
      if (!operand)
        continue;
      isUsed[operand->id] = true;
      if (operand->body != user->body)
        noteUse(operand, user->body);
    }
  };
  for (auto &[body, info] : bodies)
    for (const Node *node : body->nodes) {
      isUsed[node->id] = true;
      useOperands(node);
    }
  const Body *body = nullptr;
  std::vector<Node *> *nodes = nullptr;
  for (Node *node : llvm::reverse(source.nodes)) {
    if (!isUsed[node->id] || isLeaf(node) || node->is(Op::Param) || node->is(Op::Yield) ||
        node->is(Op::Jump) || node->is(Op::Branch))
      continue;
    if (!node->isAnchored())
      useOperands(node);
    if (node->body != body)
      nodes = &bodies[body = node->body].nodes;
    nodes->push_back(node);
  }
  for (auto &[body, info] : bodies)
    std::reverse(info.nodes.begin(), info.nodes.end());
}

void Rebuilder::noteUse(Node *operand, const Body *user) {
  if (isTakenAgain(operand))
    operand = operand->operand(0);
  const Body *home = operand->body;
  if (!home->parent || !home->parent->is(Op::Cfg) || isLeaf(operand))
    return;
  const BodyInfo &info = bodies.find(home)->second;
  uint32_t &depth = escapeDepth[operand->id];
  if (!info.shape->blocks[info.block].cycle)
    depth = 0;
  if (!depth)
    return;
  while (user->parent != home->parent)
    user = user->outer();
  depth = std::min(depth, info.shape->commonDepth(info.block, bodies.find(user)->second.block));
}

Node *Rebuilder::value(Node *old) {
  if (!old)
    return nullptr;
  Node *&known = mapped[old->id];
  if (known && known->body->isOpen)
    return known;
  assert((isLeaf(old) || isTakenAgain(old)) && "a definition does not dominate its use");
  llvm::SaveAndRestore keepLocation(b.location);
  return known = b.rebuild(*old, values(old->operands()));
}

Nodes Rebuilder::values(llvm::ArrayRef<Node *> old) {
  Nodes result;
  for (Node *node : old)
    result.push_back(value(node));
  return result;
}

void Rebuilder::copyBody(const Body *body) {
  for (Node *node : nodesOf(body)) {
    b.location = node->location;
    if (node->is(Op::Cfg)) {
      Nodes results = Structurizer(*this, *bodies.find(node->bodies[0])->second.shape).build();
      cfgResults[node] = std::move(results);
    } else if (node->isRegion()) {
      copyRegion(node);
    } else if (node->is(Op::Result) && node->operand(0)->is(Op::Cfg)) {
      const Nodes &results = cfgResults[node->operand(0)];
      Node *result = node->imm < results.size() ? results[node->imm] : nullptr;
      mapped[node->id] = result ? result : b.undef(node->type);
    } else {
      mapped[node->id] = b.rebuild(*node, values(node->operands()));
    }
  }
}

void Rebuilder::copyRegion(Node *region) {
  Node *copy = b.createRegion(region->op, values(region->operands()), region->bodies.size());
  copy->flags = region->flags;
  mapped[region->id] = copy;
  for (auto [from, to] : llvm::zip_equal(region->bodies, copy->bodies)) {
    for (Node *param : from->params) {
      mapped[param->id] = b.addParam(to, param->type);
      mapped[param->id]->facts = param->facts;
    }
    b.enter(to);
    copyBody(from);
    b.leave(Op::Yield, values(from->terminator()->operands()));
  }
}

/// Regions get constant operands once they are closed, but every operand must come first.
void moveConstantsFirst(Graph &graph) {
  std::vector<Node *> ordered;
  ordered.reserve(graph.nodes.size());
  for (bool isConstant : {true, false})
    for (Node *node : graph.nodes)
      if ((node->is(Op::Undef) || node->isConstant()) == isConstant) {
        node->id = ordered.size();
        ordered.push_back(node);
      }
  graph.nodes = std::move(ordered);
}

} // namespace

void waveTransform(std::unique_ptr<Graph> &graph) {
  if (!graph->hasCfg)
    return;
  auto result = std::make_unique<Graph>(graph->kernel);
  result->location = graph->location;
  result->nodes.reserve(graph->nodes.size());
  Rebuilder(*graph, *result).copyBody(graph->entry());
  moveConstantsFirst(*result);
  graph = std::move(result);
}

} // namespace waveasm::gen
