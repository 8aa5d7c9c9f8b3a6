// Numbers the kernel and finds the live ranges, in one forward walk.

#include "waveasm/Analysis/Liveness.h"

#include <numeric>

using namespace mlir;

namespace waveasm {

bool isReadInInactiveLanes(Value value) {
  return llvm::any_of(value.getUsers(), [](InstOp user) {
    bool isView = user.is(Opcode::extract) || user.is(Opcode::pack) || user.is(Opcode::insert);
    return user.row().has(flag::ReadsInactiveLanes) ||
           (isView && isReadInInactiveLanes(user.result()));
  });
}

Liveness::Liveness(const Kernel &kernel) : ops(1), scopeAt(1), target(kernel.target()) {
  scopes.push_back({{}, 0, 0, 0, UINT32_MAX - 1});
  visit(kernel.body(), 0);
  // Uses recorded a loop's end before it was known.
  auto resolve = [&](uint32_t &end) {
    if (end >> 31)
      end = scopes[~end].yield + 1;
  };
  llvm::for_each(ends, resolve);
  for (Hole &hole : holes)
    hole.ifEnd = scopes[hole.ifEnd].yield + 1;
  llvm::stable_sort(holes, [](const Hole &a, const Hole &b) { return a.variable < b.variable; });
}

void Liveness::define(Value value, uint32_t position, uint32_t scope) {
  RegType type = typeOf(value);
  uint16_t width = type.isAllocatable() ? type.width(target) : 0;
  uint32_t firstCell = ends.size();
  variables.push_back({value, position, scope, firstCell, width, fileOf(type)});
  reach.push_back(position);
  for (unsigned i = 0; i < width; ++i) {
    ends.push_back(position + 1);
    contents.push_back(firstCell + i);
  }
}

void Liveness::use(Value value, uint32_t position, uint32_t scope, unsigned first, unsigned count) {
  if (!typeOf(value).isAllocatable())
    return;
  uint32_t number = numberOf(value);
  const Variable &used = variables[number];
  // The complement of a scope's index stands for the end of that loop while it is still open.
  auto settled = [&](uint32_t end) {
    return end >> 31 && scopes[~end].yield ? scopes[~end].yield + 1 : end;
  };
  uint32_t end = position, soFar = settled(reach[number]);
  size_t numHoles = holes.size();
  for (; scope != used.scope; scope = scopes[scope].parent) {
    const Scope &inner = scopes[scope];
    if (inner.isLoop) {
      end = ~scope;
      holes.resize(numHoles);
    } else if (inner.isElse && soFar < inner.start) {
      holes.push_back({number, std::max(soFar, inner.entry + 1), inner.start, scope});
    }
  }
  reach[number] = std::max(soFar, end);
  for (unsigned i = first; i < used.width && i - first < count; ++i)
    ends[used.firstCell + i] = std::max(settled(ends[used.firstCell + i]), end);
}

void Liveness::visitUses(InstOp op, uint32_t position, uint32_t scope) {
  unsigned offset = op.modifiers().offset;
  if (op.is(Opcode::extract))
    return use(op.operand(0), position, scope, offset, typeOf(op.result()).width(target));
  if (op.is(Opcode::insert)) {
    use(op.operand(0), position, scope, 0, offset);
    use(op.operand(0), position, scope, offset + typeOf(op.operand(1)).width(target));
    return use(op.operand(1), position, scope);
  }
  for (OpOperand &operand : op->getOpOperands())
    use(operand.get(), position, scope);
  // An early-clobber result must stay clear of the whole of each source, undefined dwords too.
  if (op.row().numResults && isEarlyClobber(op.row(), 0, target))
    for (OpOperand &operand : op->getOpOperands())
      for (const Variable &source = variable(operand.get());
           uint32_t cell : llvm::seq(source.firstCell, source.firstCell + source.width))
        if (contents[cell] == kNoContent)
          contents[cell] = cell;
  // The branch reads its condition after the copies.
  if (op.is(Opcode::if_) || (op.is(Opcode::yield) && scopes[scope].isLoop))
    use(op.operand(0), position + 1, scope);
}

/// The result of a `pack`, an `extract` or an `insert` holds what its operands do.
void Liveness::copyContents(InstOp op) {
  const Variable &result = variables.back();
  MutableArrayRef<Content> own(&contents[result.firstCell], result.width);
  auto copy = [&](Value value, unsigned from, unsigned to) {
    const Variable &source = variable(value);
    unsigned width = typeOf(value).width(target);
    for (unsigned i = 0; from + i < width && to + i < own.size(); ++i)
      own[to + i] =
          source.width ? contents[source.firstCell + from + i] : result.firstCell + to + i;
    return width;
  };
  if (op.is(Opcode::extract))
    return void(copy(op.operand(0), op.modifiers().offset, 0));
  unsigned next = 0;
  for (Value part : op->getOperands()) {
    next += copy(part, 0, next);
    if (op.is(Opcode::insert))
      next = op.modifiers().offset;
  }
  // With a dword repeated, a tuple could pass for a shifted copy of itself.
  for (unsigned i = 1; i < own.size(); ++i)
    if (own[i] != kNoContent && llvm::is_contained(own.take_front(i), own[i]))
      own[i] = result.firstCell + i;
}

void Liveness::visit(Block &block, uint32_t scope) {
  auto takePosition = [&](InstOp op) {
    ops.push_back(op);
    scopeAt.push_back(scope);
    return uint32_t(ops.size() - 1);
  };
  for (Operation &raw : block) {
    InstOp op = &raw;
    op.prefetch();
    uint32_t firstValue = op.properties().firstValue = variables.size();
    if (op.is(Opcode::constant)) {
      define(op.result(), 0, scope);
      continue;
    }
    uint32_t position = takePosition(op);
    if (op.row().motion == Motion::Fence && op.row().format != Format::Structural)
      fences.push_back(op);
    visitUses(op, position, scope);
    for (Value result : op->getResults())
      define(result, op.is(Opcode::precolored) ? 0 : position, scope);

    if (op.is(Opcode::undef))
      std::fill(contents.begin() + variables.back().firstCell, contents.end(), kNoContent);
    else if (op.is(Opcode::pack) || op.is(Opcode::extract) || op.is(Opcode::insert))
      copyContents(op);
    else if (op.is(Opcode::yield))
      scopes[scope].yield = takePosition({}) - 1;
    if (!op.isRegion())
      continue;

    takePosition({});
    for (Region &region : op->getRegions()) {
      const Scope outer = scopes[scope];
      bool isLoop = op.is(Opcode::loop);
      uint32_t inner = scopes.size();
      scopes.push_back({op, scope, position, uint32_t(ops.size() - 1), 0, uint16_t(outer.depth + 1),
                        uint16_t(outer.loopDepth + isLoop), isLoop, region.getRegionNumber() == 1,
                        outer.isUnderDivergence || op.isDivergent()});
      for (Value argument : region.getArguments())
        define(argument, position, inner);
      visit(region.front(), inner);
    }
    // Results come into being at the last yield.
    uint32_t lastYield = ops.size() - 2;
    for (uint32_t number = firstValue; number < firstValue + op->getNumResults(); ++number) {
      Variable &result = variables[number];
      result.start = reach[number] = lastYield;
      std::fill_n(ends.begin() + result.firstCell, result.width, lastYield + 1);
    }
  }
}

uint32_t Liveness::endOf(const Variable &variable) const {
  uint32_t end = variable.start;
  for (unsigned i = 0; i < variable.width; ++i)
    if (contents[variable.firstCell + i] != kNoContent)
      end = std::max(end, ends[variable.firstCell + i]);
  return end;
}

void Liveness::forEachRange(const Variable &variable,
                            function_ref<void(unsigned, uint32_t, uint32_t)> visit) const {
  uint32_t number = &variable - variables.data();
  auto first =
      llvm::partition_point(holes, [&](const Hole &hole) { return hole.variable < number; });
  SmallVector<Hole, 2> own;
  for (auto hole = first; hole != holes.end() && hole->variable == number; ++hole)
    own.push_back(*hole);
  llvm::sort(own, [](const Hole &a, const Hole &b) { return a.start < b.start; });
  for (unsigned i = 0; i < variable.width; ++i) {
    if (contents[variable.firstCell + i] == kNoContent)
      continue;
    uint32_t start = variable.start, end = ends[variable.firstCell + i];
    // What is still needed after the `if` must survive both arms.
    for (const Hole &hole : own)
      if (end > hole.end && end <= hole.ifEnd && hole.start > start && hole.start < hole.end) {
        visit(i, start, hole.start);
        start = hole.end;
      }
    visit(i, start, end);
  }
}

std::vector<uint32_t> Liveness::pressure(RegisterFile file) const {
  std::vector<uint32_t> live(ops.size() + 1);
  for (const Variable &variable : variables)
    if (variable.width && variable.file == file)
      forEachRange(variable, [&](unsigned, uint32_t start, uint32_t end) {
        ++live[start];
        --live[end];
      });
  std::partial_sum(live.begin(), live.end(), live.begin());
  live.pop_back();
  return live;
}

} // namespace waveasm
