// Builds the scheduler's graph, and writes its orders back.

#include "DependenceGraph.h"
#include "waveasm/Finalize/Latency.h"
#include "waveasm/Target/WaitFields.h"

using namespace mlir;

namespace waveasm {

using enum Opcode;

static bool isHint(Opcode opcode) {
  return opcode == s_setprio || opcode == sched_barrier || opcode == sched_group_barrier;
}

/// A short `if`, such as a masked load, moves as one instruction. Returns its positions, or 1.
unsigned DependenceGraph::lengthAt(uint32_t position) const {
  constexpr uint32_t kLongest = 14;
  InstOp op = liveness.ops[position];
  if (!op || !op.is(if_) || op->getNumRegions() != 1)
    return 1;
  uint32_t yieldAt = liveness.scopes[liveness.scopeAt[position + 2]].yield;
  if (yieldAt - position > kLongest)
    return 1;
  for (uint32_t inner = position + 2; inner < yieldAt; ++inner)
    if (InstOp other = liveness.ops[inner]; other.row().motion == Motion::Fence)
      return 1;
  return yieldAt + 2 - position;
}

/// Whether a written wait says anything about vector memory.
static bool waitsForVectorMemory(InstOp op, const Target &target) {
  if (!op.is(s_waitcnt))
    return op.row().has(flag::Wait) && !op.is(s_wait_dscnt) && !op.is(s_wait_kmcnt);
  int32_t field = waitCounts(target)[kVmCount].mask;
  return (op.modifiers().imm & field) != field;
}

/// Adds the edges that values do not show: memory, flags and fences. Each is a resource with a
/// last writer and the readers since.
class DependenceGraph::OrderTracker {
public:
  explicit OrderTracker(DependenceGraph &graph) : graph(graph) {}

  void add(InstOp op, uint32_t unit) {
    const InstInfo &row = op.row();
    current = unit;
    if (op.is(sched_group_barrier) || op.is(iglp_opt) || op.is(yield))
      return;
    if (op.isRegion()) {
      touch(Everything, false);
      touch(Scc, typeOf(op.condition()).is(Bank::Scc));
      touch(M0, false);
      for (Operation &inner : op.body())
        add(&inner, unit);
      return;
    }
    bool ordersOnlyMemory =
        !graph.hasHints && (op.is(drain) || op.is(wave_barrier) ||
                            row.has(flag::Barrier | flag::Wait | flag::CacheControl));
    touch(Everything, row.motion == Motion::Fence && !ordersOnlyMemory);
    if (row.motion == Motion::Fence || op.modifiers().isVolatile)
      for (Resource memory : {Global, Lds, Scratch})
        touch(memory, true);
    else if (row.motion == Motion::Memory)
      addAccess(op);
    if (waitsForVectorMemory(op, graph.target))
      touch(LoadCounter, true);
    if (op.is(global_wb) || op.is(buffer_wbl2))
      touch(Release, true);

    // Flags are not merely values: overlapping two lives would cost a repair.
    for (OpOperand &use : op->getOpOperands())
      if (RegType type = typeOf(use.get()); type.isFlag())
        touch(type.is(Bank::Scc) ? Scc : M0, true);
    for (Value result : op->getResults())
      if (RegType type = typeOf(result); type.isFlag())
        touch(type.is(Bank::Scc) ? Scc : M0, !result.use_empty());
  }

private:
  enum Resource { Everything, Global, Lds, Scratch, Release, LoadCounter, Scc, M0, NumResources };

  void addAccess(InstOp op) {
    const InstInfo &row = op.row();
    bool writes = row.has(flag::MayStore | flag::Atomic), isTransfer = row.has(flag::LdsDma);
    // The author's partial waits count these in the order written.
    if (row.isVmem() && graph.countsLoads)
      touch(LoadCounter, true);
    if (row.format == Format::Ds || row.format == Format::Flat || isTransfer)
      touch(Lds, writes);
    if (row.format == Format::Scratch || row.format == Format::Flat)
      touch(Scratch, writes);
    // Once a release is seen, another agent may overwrite even what this kernel only reads.
    if (op.modifiers().invariant)
      touch(Release, false);
    if (row.format != Format::Ds && row.format != Format::Scratch &&
        (writes || !op.modifiers().invariant))
      touch(Global, writes && (!isTransfer || row.has(flag::FromLds)));
  }

  void touch(Resource resource, bool isWrite) {
    State &state = states[resource];
    if (state.writer != kView && state.writer != current)
      graph.addEdge(state.writer, 0);
    if (!isWrite) {
      state.readers.push_back(current);
      return;
    }
    for (uint32_t reader : state.readers)
      if (reader != current)
        graph.addEdge(reader, 0);
    state.readers.clear();
    state.writer = current;
  }

  struct State {
    uint32_t writer = kView;
    SmallVector<uint32_t, 8> readers;
  };
  DependenceGraph &graph;
  State states[NumResources];
  uint32_t current = 0;
};

void DependenceGraph::findDwords() {
  size_t numCells = liveness.contents.size();
  dwordOf.resize(numCells);
  lastUse.resize(numCells);
  lastReader.assign(numCells, kView);
  isScalarDword.resize(numCells);
  for (const Liveness::Variable &variable : liveness.variables)
    for (uint32_t cell = variable.firstCell; cell < variable.firstCell + variable.width; ++cell) {
      isScalarDword[cell] = variable.file == RegisterFile::Scalar;
      uint32_t content = liveness.contents[cell];
      if (content == Liveness::kNoContent) {
        dwordOf[cell] = kView;
        continue;
      }
      dwordOf[cell] = isScalarDword[content] == isScalarDword[cell] ? content : cell;
      lastUse[dwordOf[cell]] = std::max(lastUse[dwordOf[cell]], liveness.ends[cell]);
    }
}

DependenceGraph::DependenceGraph(const Target &target, const Liveness &liveness)
    : target(target), liveness(liveness) {
  findDwords();
  uint32_t numPositions = liveness.ops.size();
  std::vector<Pressure> change(numPositions + 2);
  for (const Liveness::Variable &variable : liveness.variables)
    for (uint32_t cell = variable.firstCell; cell < variable.firstCell + variable.width; ++cell)
      if (dwordOf[cell] == cell) {
        ++(isScalarDword[cell] ? change[variable.start].scalars : change[variable.start].vectors);
        --(isScalarDword[cell] ? change[lastUse[cell]].scalars : change[lastUse[cell]].vectors);
      }
  for (InstOp op : liveness.fences) {
    hasHints |= isHint(op.opcode());
    countsLoads |= waitsForVectorMemory(op, target);
  }

  unitAt.assign(numPositions, kPlaced);
  units.reserve(numPositions);
  Pressure live, liveIn;
  uint32_t first = 0;
  for (uint32_t position = 0; position <= numPositions; ++position) {
    InstOp op = position < numPositions ? liveness.ops[position] : InstOp();
    if (op)
      op.prefetch();
    if (unsigned length = op ? lengthAt(position) : 1; length > 1) {
      for (uint32_t end = position + length; position < end; ++position)
        live += change[position];
      --position;
      continue;
    }
    live += change[position];
    if (op && !op.isRegion() && !op.is(yield) && !op.is(precolored) &&
        !op.row().has(flag::NoFallThrough))
      continue;
    if (first < position)
      addStretch(first, position, liveIn);
    first = position + 1;
    liveIn = live;
  }
  units.push_back({{}, uint32_t(allPredecessors.size()), uint32_t(allReads.size())});

  for (const Edge &edge : allPredecessors)
    ++units[edge.unit].firstSuccessor;
  uint32_t total = 0;
  for (Unit &unit : units)
    unit.firstSuccessor = total += unit.firstSuccessor;
  allSuccessors.resize(total);
  for (uint32_t unit = units.size() - 1; unit--;)
    for (const Edge &edge : predecessors(unit))
      allSuccessors[--units[edge.unit].firstSuccessor] = {unit, edge.delay};
}

void DependenceGraph::addStretch(uint32_t first, uint32_t end, Pressure liveIn) {
  Stretch stretch{uint32_t(units.size()),
                  0,
                  first,
                  end,
                  liveIn,
                  liveness.scopes[liveness.scopeAt[first]].loopDepth};
  OrderTracker tracker(*this);
  for (uint32_t position = first, length; position < end; position += length) {
    InstOp op = liveness.ops[position];
    op.prefetch();
    length = lengthAt(position);
    if (op.row().format == Format::Structural && !op.is(insert) && length == 1) {
      const Liveness::Variable &view = liveness.variable(op.result());
      if (llvm::none_of(llvm::seq(view.firstCell, view.firstCell + view.width),
                        [&](uint32_t cell) { return dwordOf[cell] == cell; })) {
        unitAt[position] = kView;
        continue;
      }
    }
    uint32_t unit = units.size();
    std::fill_n(&unitAt[position], length, unit);
    addUnit(op, stretch);
    tracker.add(op, unit);
    stretch.isLeftToCompiler |= op.is(iglp_opt);
    if (op.is(sched_group_barrier))
      stretch.groups.push_back(unit);
  }
  stretch.endUnit = units.size();
  stretches.push_back(std::move(stretch));
}

void DependenceGraph::addEdge(uint32_t from, uint32_t delay) {
  // Repeats are mostly neighbours, and the rest do no harm.
  if (allPredecessors.size() > units.back().firstPredecessor && allPredecessors.back().unit == from)
    allPredecessors.back().delay = std::max(allPredecessors.back().delay, delay);
  else
    allPredecessors.push_back({from, delay});
}

void DependenceGraph::addDataEdges(Value value, InstOp user, const Stretch &stretch) {
  uint32_t position = liveness.variable(value).start;
  if (position < stretch.firstPosition)
    return;
  if (unitAt[position] == kView) {
    for (OpOperand &use : liveness.ops[position]->getOpOperands())
      addDataEdges(use.get(), user, stretch);
    return;
  }

  constexpr unsigned kWaitState = 4;
  const Unit &source = units[unitAt[position]];
  uint32_t delay = source.latency;
  if (source.pipe == Pipe::Matrix && user.row().matrix() && user.operand(2) == value) {
    // Accumulators are forwarded from one product to the next.
    delay = source.busy;
  } else if (target.is(chips::Cdna) && source.pipe == Pipe::Vector &&
             (!typeOf(value).isVector() || user.row().motion == Motion::Convergent)) {
    // These need wait states, which other work can fill in place of s_nop.
    delay += (user.row().isVmem() ? 5 : 2) * kWaitState;
  } else if (target.is(chips::Cdna) &&
             (typeOf(value).is(Bank::M0) ||
              (source.pipe == Pipe::Vector && InstOp(source.op).row().format == Format::Vop3p))) {
    delay += kWaitState;
  }
  addEdge(unitAt[position], delay);
}

/// Calls `visit` on the operands of `op`, and of the ops inside it.
static void forEachOperand(InstOp op, function_ref<void(Value)> visit) {
  for (OpOperand &use : op->getOpOperands())
    visit(use.get());
  if (op.isRegion())
    for (Operation &inner : op.body())
      forEachOperand(&inner, visit);
}

/// The row that decides how long a unit takes.
static const InstInfo &slowestRow(InstOp op) {
  if (op.isRegion())
    for (Operation &inner : op.body())
      if (const InstInfo &row = InstOp(&inner).row(); row.has(flag::MayLoad))
        return row;
  if (op.row().format != Format::Structural)
    return op.row();
  return info(op.isRegion() || typeOf(op.result()).isVector() ? v_mov_b32 : s_mov_b32);
}

/// Little else fits beside half of a wide tuple, so the first load of one takes nearly all of it.
void DependenceGraph::countWithFirstPart(InstOp load, const Stretch &stretch) {
  uint32_t first = UINT32_MAX;
  for (Value part : load->user_begin()->getOperands())
    if (uint32_t position = liveness.variable(part).start;
        position >= stretch.firstPosition && part.hasOneUse())
      first = std::min(first, position);
  if (uint32_t other = unitAt[first];
      other + 1 < units.size() && other < kPlaced && units[other].pipe == units.back().pipe) {
    units[other].written.vectors += std::exchange(units.back().written.vectors, 1) - 1;
    addEdge(other, 0);
  }
}

void DependenceGraph::addUnit(InstOp op, const Stretch &stretch) {
  const InstInfo &row = slowestRow(op);
  uint32_t index = units.size();
  Unit &unit =
      units.emplace_back(Unit{op, uint32_t(allPredecessors.size()), uint32_t(allReads.size())});
  unit.latency = latency(row, op.modifiers(), target);
  unit.busy = issueCycles(row, op.modifiers(), target);
  unit.pipe = row.matrix()                    ? Pipe::Matrix
              : row.has(flag::Transcendental) ? Pipe::Transcendental
              : row.isValu()                  ? Pipe::Vector
              : row.format == Format::Ds      ? Pipe::Lds
              : row.isVmem()                  ? Pipe::Memory
                                              : Pipe::None;

  unsigned widest = 1;
  for (Value result : op->getResults()) {
    const Liveness::Variable &variable = liveness.variable(result);
    widest = std::max<unsigned>(widest, variable.width);
    for (uint32_t cell = variable.firstCell; cell < variable.firstCell + variable.width; ++cell)
      if (dwordOf[cell] == cell && !result.use_empty())
        ++(isScalarDword[cell] ? unit.written.scalars : unit.written.vectors);
  }
  forEachOperand(op, [&](Value operand) {
    if (typeOf(operand).bank() > Bank::Exec ||
        (op.isRegion() && operand.getParentBlock() == &op.body()))
      return;
    addDataEdges(operand, op, stretch);
    const Liveness::Variable &variable = liveness.variable(operand);
    if (variable.file != RegisterFile::Scalar)
      widest = std::max<unsigned>(widest, variable.width);
    for (uint32_t dword : ArrayRef(dwordOf).slice(variable.firstCell, variable.width))
      if (dword != kView && lastUse[dword] < stretch.endPosition &&
          std::exchange(lastReader[dword], index) != index)
        allReads.push_back(dword);
  });
  if (unit.pipe == Pipe::Lds || unit.pipe == Pipe::Memory) {
    if (unit.written.vectors >= 4 && op->hasOneUse() && InstOp(*op->user_begin()).is(pack))
      countWithFirstPart(op, stretch);
    // A wave moves 64 bytes a cycle.
    unit.busy = widest * target.waveSize / 16;
    unit.latency += unit.busy;
  }
}

void DependenceGraph::placeViews(InstOp user, const Stretch &stretch, Block::iterator end) {
  user.prefetch();
  forEachOperand(user, [&](Value operand) {
    uint32_t position = liveness.variable(operand).start;
    if (position >= stretch.firstPosition && unitAt[position] == kView) {
      unitAt[position] = kPlaced;
      placeViews(liveness.ops[position], stretch, end);
    }
  });
  Block *block = user->getBlock();
  block->getOperations().splice(end, block->getOperations(), user->getIterator());
}

void DependenceGraph::reorder(const Stretch &stretch, ArrayRef<uint32_t> order) {
  if (llvm::is_sorted(order))
    return;
  // The op after the stretch stays where it is; constants there end up before all that moves.
  Operation *last = liveness.ops[stretch.endPosition - 1];
  if (!last)
    last = units[stretch.endUnit - 1].op;
  Block::iterator end = ++last->getIterator();
  for (uint32_t unit : order)
    placeViews(units[unit].op, stretch, end);
  for (uint32_t position = stretch.firstPosition; position < stretch.endPosition; ++position)
    if (std::exchange(unitAt[position], kPlaced) == kView)
      placeViews(liveness.ops[position], stretch, end);
}

} // namespace waveasm
