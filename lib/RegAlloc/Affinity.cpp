// Groups values by the copies between them, hottest first. A merge is refused where two different
// contents would share a dword, and a refused merge is only a copy (known-faults R1, R3, R4).

#include "Internal.h"

using namespace mlir;

namespace waveasm {

void forEachCopy(InstOp op, const Target &target, CopyFn visit) {
  auto widthOf = [&](Value value) { return typeOf(value).width(target); };
  auto whole = [&](Value to, Value from) { visit(to, 0, from, 0, widthOf(to)); };
  unsigned offset = op.modifiers().offset;
  switch (op.opcode()) {
  case Opcode::extract:
    return visit(op.result(), 0, op.operand(0), offset, widthOf(op.result()));
  case Opcode::pack:
    for (Value part : op->getOperands()) {
      visit(op.result(), offset, part, 0, widthOf(part));
      offset += widthOf(part);
    }
    return;
  case Opcode::insert: {
    unsigned after = offset + widthOf(op.operand(1));
    visit(op.result(), 0, op.operand(0), 0, offset);
    visit(op.result(), after, op.operand(0), after, widthOf(op.result()) - after);
    return visit(op.result(), offset, op.operand(1), 0, after - offset);
  }
  case Opcode::loop:
  case Opcode::if_:
  case Opcode::yield:
    for (auto [result, use] : llvm::zip(op.regionOfEdge()->getResults(), op.forwardedOperands()))
      whole(result, use.get());
    return;
  default:
    for (auto [index, spec] : llvm::enumerate(op.row().sources()))
      if (spec.tiedResult >= 0)
        whole(op.result(spec.tiedResult), op.operand(index));
  }
}

/// The accumulator of a dense matrix op. It may be the result's register, or else must be apart.
static Value looseAccumulator(InstOp op) {
  bool hasOne = op.row().matrix() && !op.row().sources()[2].hidden &&
                op.row().sources()[2].accepts & accepts::Inline;
  return hasOne && typeOf(op.operand(2)).isVector() ? op.operand(2) : Value();
}

static bool writesInactiveLanes(InstOp op) {
  return op.row().has(flag::WritesInactiveLanes) ||
         (op.is(Opcode::reload) && op.modifiers().imm & spills::WholeWave);
}

// Segments.

void Groups::addSegmentsAtDefinition(uint32_t number, InstOp op) {
  const Liveness::Variable &variable = liveness->variables[number];
  unsigned index = cast<OpResult>(variable.value).getResultNumber();
  // Holds a moment early, with the contents of `source` if that is copied or shared there.
  auto claim = [&](uint32_t position, Value source) {
    const Liveness::Variable *from = source ? &liveness->variable(source) : nullptr;
    for (unsigned i = 0; i < variable.width; ++i) {
      Liveness::Content content =
          from && from->width ? liveness->contents[from->firstCell + i] : variable.firstCell + i;
      if (content != Liveness::kNoContent || !op.isRegion())
        segments.push_back({{position, position + 1,
                             content == Liveness::kNoContent ? variable.firstCell + i : content},
                            i});
    }
  };

  if (op.isRegion()) {
    const Liveness::Scope &last = liveness->scopes[liveness->scopeAt[variable.start]];
    if (last.isElse)
      claim(last.start - 1, {});
    else if (!last.isLoop)
      claim(last.entry, op.operand(index + 1));
    return;
  }
  if (op.row().format == Format::Structural)
    return;
  for (auto [source, spec] : llvm::enumerate(op.row().sources()))
    if (spec.tiedResult == int(index) && !op.row().matrix())
      return claim(variable.start - 1, op.operand(source));

  bool isEarly = isEarlyClobber(op.row(), index, *target) &&
                 (op.row().format != Format::Smem || target->mayReplay());
  Value sum = !op.row().matrix()                          ? Value()
              : op.row().sources().back().tiedResult == 0 ? op->getOperands().back()
                                                          : looseAccumulator(op);
  if (!sum) {
    if (isEarly)
      claim(variable.start - 1, {});
    return;
  }
  // Sharing the accumulator's register must not mean sharing a factor's.
  auto contentsOf = [&](Value value) {
    const Liveness::Variable &other = liveness->variable(value);
    return ArrayRef(liveness->contents).slice(other.firstCell, other.width);
  };
  bool isAlsoFactor = false;
  for (Value factor : {op.operand(0), op.operand(1)})
    for (Liveness::Content content : contentsOf(factor))
      isAlsoFactor |= llvm::is_contained(contentsOf(sum), content);
  claim(variable.start - 1, isAlsoFactor ? Value() : sum);
}

void Groups::addSegments(uint32_t number) {
  const Liveness::Variable &variable = liveness->variables[number];
  InstOp op = definingInst(variable.value);
  // A dword that a load writes and nothing reads is kept until the load is waited for anyway.
  uint32_t floor = 0;
  if (op && variable.width > 1 && op.row().has(flag::MayLoad) &&
      !typeOf(variable.value).isPhysical()) {
    floor = UINT32_MAX;
    for (uint32_t end : ArrayRef(liveness->ends).slice(variable.firstCell, variable.width))
      floor = end > variable.start + 1 ? std::min(floor, end) : floor;
    floor = floor == UINT32_MAX ? 0 : floor;
  }
  if (op)
    addSegmentsAtDefinition(number, op);
  liveness->forEachRange(variable, [&](unsigned dword, uint32_t start, uint32_t end) {
    bool isUnread = end == variable.start + 1 && liveness->ends[variable.firstCell + dword] == end;
    segments.push_back({{start, isUnread ? std::max(end, floor) : end,
                         liveness->contents[variable.firstCell + dword]},
                        dword});
  });
}

/// Lane-wise writes leave inactive lanes alone, so only the few that do not need keeping apart.
void Groups::addLaneClaims(ArrayRef<uint32_t> writers) {
  std::vector<bool> isClaimed(liveness->scopes.size());
  auto claim = [&](Value value, uint32_t start, uint32_t end, bool isWrite) {
    if (!typeOf(value).isVector())
      return;
    uint32_t number = liveness->numberOf(value);
    for (unsigned i = 0; i < nodes[number].width; ++i)
      tableOf(number).claims.push_back({i, start, end, isWrite});
  };
  for (uint32_t position : writers) {
    InstOp op = liveness->ops[position];
    uint32_t scope = liveness->scopeAt[position];
    claim(op.result(), position, position + 1, true);
    for (; scope && !isClaimed[scope]; scope = liveness->scopes[scope].parent) {
      isClaimed[scope] = true;
      Liveness::Scope outer = liveness->scopes[scope];
      if (outer.region.isDivergent())
        for (Value result : outer.region->getResults())
          if (!result.use_empty())
            claim(result, outer.entry, outer.yield + 1, false);
    }
  }
}

template <typename Fn>
bool Groups::allSegments(uint32_t root, Fn &&visit) const {
  const Node &node = nodes[root];
  if (!node.table)
    return llvm::all_of(ArrayRef(segments).slice(node.firstSegment, node.numSegments),
                        [&](const OwnSegment &segment) { return visit(segment.dword, segment); });
  for (auto [dword, list] : llvm::enumerate(node.table->dwords))
    for (const Segment &segment : list)
      if (!visit(dword, segment))
        return false;
  return true;
}

/// The first segment of the list that ends after `position`. Most come in order, so at the end.
static Segment *firstEndingAfter(SmallVectorImpl<Segment> &list, uint32_t position) {
  if (list.empty() || list.back().end <= position)
    return list.end();
  return llvm::partition_point(list, [&](const Segment &other) { return other.end <= position; });
}

static void insertSegment(Table &table, unsigned dword, Segment segment) {
  if (dword >= table.dwords.size())
    table.dwords.resize(dword + 1);
  SmallVectorImpl<Segment> &list = table.dwords[dword];
  Segment *first = firstEndingAfter(list, segment.start), *last = first;
  for (; last != list.end() && last->start < segment.end; ++last) {
    segment.start = std::min(segment.start, last->start);
    segment.end = std::max(segment.end, last->end);
  }
  if (first == last) {
    list.insert(first, segment);
    ++table.size;
    return;
  }
  *first = segment;
  list.erase(first + 1, last);
}

Table &Groups::tableOf(uint32_t root) {
  if (!nodes[root].table) {
    Table &table = tables.emplace_back();
    table.dwords.resize(root < numVariables ? nodes[root].width : 0);
    allSegments(root, [&](unsigned dword, const Segment &segment) {
      insertSegment(table, dword, segment);
      return true;
    });
    nodes[root].table = &table;
  }
  return *nodes[root].table;
}

void Groups::forEachRange(uint32_t root,
                          function_ref<void(unsigned, uint32_t, uint32_t)> visit) const {
  unsigned openDword = 0;
  uint32_t start = 0, end = 0;
  allSegments(root, [&](unsigned dword, const Segment &segment) {
    if (dword != openDword || segment.start != end) {
      if (start < end)
        visit(openDword, start, end);
      openDword = dword;
      start = segment.start;
    }
    end = segment.end;
    return true;
  });
  if (start < end)
    visit(openDword, start, end);
  if (nodes[root].table)
    for (const LaneClaim &claim : nodes[root].table->claims)
      visit(claim.dword, claim.start, claim.end);
}

// Merging.

Groups::Place Groups::find(uint32_t variable) {
  Place place{variable, 0};
  for (; !isRoot(place.root); place.root = nodes[place.root].parent)
    place.offset += nodes[place.root].offset;
  nodes[variable].parent = place.root;
  nodes[variable].offset = place.offset;
  return place;
}

/// The part of a segment of `wide` that `narrow` would overwrite, if there is one.
std::optional<Segment> Groups::findClash(uint32_t wide, uint32_t narrow, unsigned offset) {
  Table &table = tableOf(wide);
  std::optional<Segment> clash;
  allSegments(narrow, [&](unsigned dword, const Segment &segment) {
    if (dword + offset >= table.dwords.size())
      return true;
    SmallVectorImpl<Segment> &list = table.dwords[dword + offset];
    for (Segment *other = firstEndingAfter(list, segment.start);
         other != list.end() && other->start < segment.end; ++other)
      if (other->content != segment.content)
        clash = Segment{std::max(other->start, segment.start), other->end, other->content};
    return !clash;
  });
  if (nodes[narrow].table)
    for (const LaneClaim &a : nodes[narrow].table->claims)
      for (const LaneClaim &b : table.claims)
        if (a.isWrite != b.isWrite && a.dword + offset == b.dword && a.start < b.end &&
            b.start < a.end)
          return Segment{std::max(a.start, b.start), a.end, Liveness::kNoContent};
  return clash;
}

void Groups::merge(uint32_t wide, uint32_t narrow, unsigned offset) {
  Table &table = tableOf(wide);
  allSegments(narrow, [&](unsigned dword, const Segment &segment) {
    insertSegment(table, dword + offset, segment);
    return true;
  });
  if (nodes[narrow].table)
    for (LaneClaim claim : nodes[narrow].table->claims) {
      claim.dword += offset;
      table.claims.push_back(claim);
    }
  nodes[narrow].parent = wide;
  nodes[narrow].offset = offset;
}

void Groups::tryMerge(const Affinity &affinity) {
  Place wide = find(affinity.to), narrow = find(affinity.from);
  int offset = int(wide.offset) + affinity.offset - int(narrow.offset);
  if (wide.root == narrow.root)
    return;
  auto rank = [&](uint32_t root) {
    return std::pair(nodes[root].width, nodes[root].table ? nodes[root].table->size : 0);
  };
  if (rank(wide.root) < rank(narrow.root)) {
    std::swap(wide, narrow);
    offset = -offset;
  }
  // A group never grows wider than its widest value, whose alignment is then the group's.
  unsigned width = nodes[narrow.root].width, room = nodes[wide.root].width;
  const Liveness::Variable &model = liveness->variables[narrow.root];
  if (wide.root >= numVariables) {
    const unsigned limits[] = {budget.vgprs, budget.agprs, budget.sgprs};
    bool isVcc = offset == int(kVcc) && typeOf(model.value).is(Bank::Mask);
    room = joins != Joins::Everything ? 0 : isVcc ? kVcc + 2 : limits[unsigned(model.file)];
  }
  if (offset < 0 || offset + width > room ||
      offset % registerAlignment(Bank(model.file), width, *target) ||
      findClash(wide.root, narrow.root, offset))
    return;
  merge(wide.root, narrow.root, offset);
}

bool Groups::mayJoin(InstOp op, const Liveness::Variable &to,
                     const Liveness::Variable &from) const {
  if (joins == Joins::LikeLives && to.file == RegisterFile::Vector && to.width != from.width &&
      std::max(to.width, from.width) <= kShortTuple)
    return to.width < from.width ? liveness->endOf(to) < liveness->endOf(from) + kLongTail
                                 : to.start < from.start + kLongTail &&
                                       liveness->endOf(from) < liveness->endOf(to) + kLongTail;
  if (joins != Joins::RegionEdges)
    return true;
  // A store writes every dword of a value, and only the active lanes.
  InstOp source = definingInst(from.value);
  return op.isEdge() &&
         !llvm::is_contained(ArrayRef(liveness->contents).slice(from.firstCell, from.width),
                             Liveness::kNoContent) &&
         !(source && writesInactiveLanes(source));
}

void Groups::addAffinities(InstOp op, uint32_t loopDepth, std::vector<Affinity> &affinities) {
  auto add = [&](Value to, unsigned toOffset, Value from, unsigned fromOffset, unsigned count) {
    uint32_t x = liveness->numberOf(to), y = liveness->numberOf(from);
    const Liveness::Variable &source = liveness->variables[y];
    if (!source.width || source.file != liveness->variables[x].file || !count ||
        !nodes[y].numSegments || !mayJoin(op, liveness->variables[x], source))
      return;
    // An `extract` is nearly always free, and merging it first keeps later merges honest.
    uint32_t kind = op.is(Opcode::extract) ? 2 : op.row().matrix() ? 1 : 0;
    affinities.push_back({x, y, int32_t(toOffset - fromOffset),
                          loopDepth << 16 | kind << 8 | std::min(count, 255u)});
  };
  forEachCopy(op, *target, add);
  if (Value sum = looseAccumulator(op))
    add(op.result(), 0, sum, 0, typeOf(sum).declaredWidth());
}

LogicalResult Groups::pin(uint32_t number) {
  const Liveness::Variable &variable = liveness->variables[number];
  RegType type = typeOf(variable.value);
  uint32_t root = pinnedRoot(variable.file);
  std::optional<Segment> clash = findClash(root, number, type.reg());
  if (!clash) {
    merge(root, number, type.reg());
    return success();
  }
  InFlightDiagnostic error = emitError(variable.value.getLoc())
                             << "this value is pinned to " << type << ", which another still needs";
  // The other is the last one pinned that overlaps this one's registers and has begun by then.
  for (const Liveness::Variable &other : llvm::reverse(ArrayRef(liveness->variables))) {
    RegType otherType = typeOf(other.value);
    if (other.width && otherType.isPhysical() && other.file == variable.file &&
        &other != &variable && find(&other - liveness->variables.data()).root == root &&
        otherType.reg() < type.reg() + variable.width &&
        type.reg() < otherType.reg() + other.width &&
        (clash->content == Liveness::kNoContent || liveness->endOf(other) > clash->start)) {
      error.attachNote(other.value.getLoc()) << "the other value, pinned to " << otherType;
      break;
    }
  }
  return error;
}

LogicalResult Groups::build(const Liveness &theLiveness, const Target &theTarget,
                            const RegisterBudget &theBudget, Joins theJoins) {
  liveness = &theLiveness;
  target = &theTarget;
  budget = theBudget;
  joins = theJoins;
  numVariables = liveness->variables.size();
  nodes.resize(numVariables + kNumFiles);
  segments.reserve(liveness->ends.size() * 2);
  // All that needs the ops is gathered in one walk: a long kernel's do not stay in the cache.
  std::vector<Affinity> affinities;
  SmallVector<uint32_t> laneWriters, pinned;
  SmallVector<std::pair<uint32_t, uint32_t>> carried;
  uint32_t next = 0;
  auto addNodesBelow = [&](uint32_t end) {
    for (; next < end; ++next) {
      Node &node = nodes[next] = {next, 0, uint32_t(segments.size())};
      node.width = next < numVariables ? liveness->variables[next].width : UINT16_MAX;
      if (next < numVariables && node.width) {
        addSegments(next);
        if (typeOf(liveness->variables[next].value).isPhysical())
          pinned.push_back(next);
      }
      node.numSegments = segments.size() - node.firstSegment;
    }
  };
  for (uint32_t position = 0; position < liveness->ops.size(); ++position) {
    InstOp op = liveness->ops[position];
    if (!op)
      continue;
    op.prefetch();
    const Liveness::Scope &scope = liveness->scopes[liveness->scopeAt[position]];
    uint32_t first = op.properties().firstValue, count = op->getNumResults();
    addNodesBelow(first + count);
    addAffinities(op, scope.loopDepth, affinities);
    if (scope.isUnderDivergence && writesInactiveLanes(op))
      laneWriters.push_back(position);
    for (uint32_t number = first; op.is(Opcode::loop) && number < first + count; ++number)
      carried.emplace_back(number, number + count);
  }
  addNodesBelow(nodes.size());
  addLaneClaims(laneWriters);

  // A loop's argument and its result are one register.
  for (auto [result, argument] : carried)
    merge(result, argument, 0);
  for (uint32_t number : pinned)
    if (isRoot(number) && failed(pin(number)))
      return failure();

  llvm::stable_sort(affinities,
                    [](const Affinity &a, const Affinity &b) { return a.weight > b.weight; });
  for (const Affinity &affinity : affinities)
    tryMerge(affinity);
  return success();
}

} // namespace waveasm
