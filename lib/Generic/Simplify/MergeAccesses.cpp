// Joins accesses that differ only in their immediates: neighbours into wider ones, and then LDS
// accesses into the forms with two addresses. A load moves up to its partner, and a store down.

#include "Steps.h"

#include "llvm/ADT/STLExtras.h"

namespace waveasm::gen {
namespace {

struct Candidate {
  /// Its place in the body's list.
  unsigned index;
  Node *node;
  PlainAccess access;
  bool isScalar;

  int64_t start() const { return node->modifiers->offset; }
  int64_t end() const { return start() + access.bytes; }
};

bool hasSameBase(const Node &a, const Node &b) {
  return llvm::equal(a.operands().take_front(kFirstData), b.operands().take_front(kFirstData));
}

class Merger {
public:
  Merger(Builder &b, Body &body, unsigned sgprBudget, bool makesPairs)
      : b(b), body(body), sgprBudget(sgprBudget), makesPairs(makesPairs) {}

  /// Returns whether there are plain LDS accesses, which might make pairs.
  bool run() {
    bool usesLds = false;
    for (unsigned index = 0; index < body.nodes.size(); ++index) {
      Node *node = body.nodes[index];
      if (index + kWindow < body.nodes.size())
        prefetch(body.nodes[index + kWindow]);
      if (node->is(Op::Ballot) ||
          (node->is(Op::Inst) && info(node->opcode).motion < Motion::Memory))
        continue;
      std::optional<Candidate> candidate = describe(index);
      llvm::erase_if(open, [&](const Candidate &other) {
        return index - other.index > kWindow || mustStayApart(other, *node, candidate);
      });
      // A later load may not move above a store that it has not been compared with.
      if (candidate && !candidate->access.isStore)
        llvm::erase_if(open, [&](const Candidate &other) {
          return !other.access.isStore && isClobberedSince(other.index, *candidate);
        });
      if (!candidate)
        continue;
      usesLds |= candidate->access.space == Space::Lds;
      while (mergeWithOpen(*candidate) && !makesPairs) {
      }
      if (candidate->node)
        open.push_back(*candidate);
    }
    llvm::erase(body.nodes, nullptr);
    return usesLds;
  }

private:
  /// How many anchored nodes an access may pass. It bounds both time and register pressure.
  static constexpr unsigned kWindow = 24;

  std::optional<Candidate> describe(unsigned index) {
    Node *node = body.nodes[index];
    if (!node || !node->is(Op::Access) || node->modifiers->isVolatile)
      return std::nullopt;
    if (info(node->opcode).format == Format::Smem && node->operand(kScalarBase)->type == kI64)
      return Candidate{index, node, {Space::Global, node->type.dwords() * 4, false}, true};
    if (std::optional<PlainAccess> access = plainAccess(node->opcode))
      return Candidate{index, node, *access, false};
    return std::nullopt;
  }

  static bool mayOverlap(const Candidate &a, const Candidate &b) {
    auto isMemory = [](Space space) { return space == Space::Global || space == Space::Buffer; };
    Space x = a.access.space, y = b.access.space;
    if (x != y && x != Space::Flat && y != Space::Flat && !(isMemory(x) && isMemory(y)))
      return false;
    const Modifiers &first = *a.node->modifiers, &second = *b.node->modifiers;
    if (x == Space::Lds ? first.ldsSet && second.ldsSet && !(first.ldsSet & second.ldsSet)
                        : isMemory(x) && isMemory(y) && (first.invariant || second.invariant))
      return false;
    return x != y || !hasSameBase(*a.node, *b.node) || (a.start() < b.end() && b.start() < a.end());
  }

  /// Whether `node` ends the chances of `earlier`: no partner may cross it, in either direction.
  static bool mustStayApart(const Candidate &earlier, const Node &node,
                            const std::optional<Candidate> &plain) {
    if (plain)
      return earlier.access.isStore && mayOverlap(earlier, *plain);
    bool isOtherLoad = node.is(Op::Access) && !writesMemory(info(node.opcode)) &&
                       !node.modifiers->isVolatile && info(node.opcode).motion == Motion::Memory;
    return !isOtherLoad || earlier.access.isStore;
  }

  bool isClobberedSince(unsigned index, const Candidate &load) {
    for (unsigned i = index + 1; i < load.index; ++i)
      if (Node *node = body.nodes[i];
          node && node->is(Op::Access) && writesMemory(info(node->opcode)))
        if (std::optional<Candidate> store = describe(i); !store || mayOverlap(*store, load))
          return true;
    return false;
  }

  bool mergeWithOpen(Candidate &next) {
    for (Candidate &other : llvm::reverse(open)) {
      if (other.access.space != next.access.space || other.access.isStore != next.access.isStore ||
          other.isScalar != next.isScalar || !hasSameBase(*other.node, *next.node) ||
          other.node->modifiers->cache != next.node->modifiers->cache)
        continue;
      Candidate low = other, high = next;
      if (low.start() > high.start())
        std::swap(low, high);
      std::optional<Opcode> opcode = makesPairs ? pairOpcode(low, high) : widerOpcode(low, high);
      if (!opcode ||
          (!next.access.isStore && other.index > next.index && isClobberedSince(next.index, other)))
        continue;
      open.erase(&other);
      next = merge(low, high, *opcode);
      return true;
    }
    return false;
  }

  std::optional<Opcode> widerOpcode(const Candidate &low, const Candidate &high) {
    unsigned bytes = low.access.bytes + high.access.bytes;
    Space space = low.access.space;
    // A buffer's bounds are checked for each dword, so narrower accesses must stay as they are.
    bool isWholeDwords = low.access.bytes >= 4 && high.access.bytes >= 4;
    if (low.end() != high.start() ||
        (!isWholeDwords && (space == Space::Buffer || low.node->imm < bytes)))
      return std::nullopt;
    if (low.isScalar)
      return bytes / 4 <= widestInOnePiece(sgprBudget) ? scalarLoadOpcode(bytes / 4, b.target())
                                                       : std::nullopt;
    if (widestAccess(space, bytes, low.node->imm) != bytes ||
        (space == Space::Lds && low.node->imm < 4 && bytes > 2))
      return std::nullopt;
    return plainAccessOpcode(space, bytes, low.access.isStore);
  }

  std::optional<Opcode> pairOpcode(const Candidate &low, const Candidate &high) {
    using enum Opcode;
    int64_t bytes = low.access.bytes, distance = high.start() - low.start();
    if (low.access.space != Space::Lds || bytes != high.access.bytes ||
        (bytes != 4 && bytes != 8) || !distance || distance % bytes ||
        int64_t(std::min(low.node->imm, high.node->imm)) < bytes)
      return std::nullopt;
    // Strided forms are preferred where they save an add to the base.
    bool fitsStrided = distance % (64 * bytes) == 0 && distance / (64 * bytes) < 256;
    bool strided = fitsStrided && (distance / bytes > 255 ||
                                   (high.start() / bytes > 255 && low.start() % (64 * bytes) == 0));
    if (!strided && distance / bytes > 255)
      return std::nullopt;
    static constexpr Opcode kRows[2][2][2] = {
        {{ds_read2_b32, ds_read2_b64}, {ds_read2st64_b32, ds_read2st64_b64}},
        {{ds_write2_b32, ds_write2_b64}, {ds_write2st64_b32, ds_write2st64_b64}}};
    unit = strided ? 64 * bytes : bytes;
    return kRows[low.access.isStore][strided][bytes == 8];
  }

  /// Turns byte offsets into the two small fields, adding to the base what they cannot hold.
  void setPairOffsets(Node &node, int64_t first, int64_t second) {
    int64_t base = first / (256 * unit) * (256 * unit) + first % unit;
    if ((second - base) / unit > 255)
      base = first;
    Node *&address = node.operands()[kVectorAddress];
    bool isUniform = address->uniform;
    address = b.add(address, b.i32(base));
    address->uniform = isUniform;
    node.modifiers->offset = (first - base) / unit;
    node.modifiers->offset1 = (second - base) / unit;
  }

  Candidate merge(const Candidate &low, const Candidate &high, Opcode opcode) {
    Graph &graph = b.graph();
    bool isStore = low.access.isStore;
    unsigned bytes = low.access.bytes + high.access.bytes;
    const Candidate &kept = (low.index > high.index) == isStore ? low : high;
    b.location = kept.node->location;
    Nodes operands(low.node->operands());
    if (isStore && makesPairs) {
      operands.push_back(high.node->operand(kFirstData));
    } else if (isStore) {
      auto data = [&](const Candidate &part) {
        return b.slice(part.node->operand(kFirstData), 0, Type::ofBits(part.access.bytes * 8));
      };
      Node *first = data(low);
      operands[kFirstData] = b.concat(Type::ofBits(bytes * 8), {first, data(high)});
    }
    Node *merged = graph.create(Op::Access, isStore ? kVoid : Type::ofBits(std::max(bytes, 4u) * 8),
                                operands, &body);
    merged->opcode = opcode;
    merged->imm = low.node->imm;
    merged->uniform = low.node->uniform;
    merged->location = b.location;
    merged->facts = deriveFacts(*merged);
    Modifiers &modifiers = *(merged->modifiers = graph.copy(*low.node->modifiers));
    const Modifiers &other = *high.node->modifiers;
    modifiers.invariant &= other.invariant;
    modifiers.ldsSet = modifiers.ldsSet && other.ldsSet ? modifiers.ldsSet | other.ldsSet : 0;
    if (makesPairs)
      setPairOffsets(*merged, low.start(), high.start());

    // An anchored node's id is its place in the program.
    std::swap(graph.nodes[merged->id], graph.nodes[kept.node->id]);
    std::swap(merged->id, kept.node->id);
    body.nodes[low.index] = body.nodes[high.index] = nullptr;
    body.nodes[kept.index] = merged;
    if (isStore) {
      // Left as they are, they would still count as effects.
      low.node->op = high.node->op = Op::Undef;
    } else {
      becomePart(*low.node, merged, 0, low.access.bytes);
      becomePart(*high.node, merged, low.access.bytes, high.access.bytes);
    }
    return {kept.index,
            makesPairs ? nullptr : merged,
            {low.access.space, bytes, isStore},
            low.isScalar};
  }

  /// The load's users stay as they are, and now read their part of `merged`.
  void becomePart(Node &load, Node *merged, unsigned firstByte, unsigned bytes) {
    load.modifiers = nullptr;
    load.opcode = {};
    load.imm = 0;
    if (bytes >= 4) {
      load.op = Op::Slice;
      load.imm = firstByte * 8;
      b.graph().setOperands(&load, merged);
      return;
    }
    load.op = Op::And;
    Node *shifted = b.lshr(merged, firstByte * 8);
    shifted->uniform = merged->uniform;
    b.graph().setOperands(&load, {shifted, b.i32(llvm::maxUIntN(bytes * 8))});
  }

  Builder &b;
  Body &body;
  unsigned sgprBudget;
  bool makesPairs;
  /// What the offsets count in the pair that `pairOpcode` last chose.
  int64_t unit = 0;
  llvm::SmallVector<Candidate, kWindow + 1> open;
};

} // namespace

void mergeAccesses(Builder &b, unsigned sgprBudget) {
  for (Body &body : b.graph().allBodies())
    // One of a region's nodes is its terminator.
    if (body.nodes.size() > 1u + bool(body.parent) && Merger(b, body, sgprBudget, false).run())
      Merger(b, body, sgprBudget, true).run();
}

} // namespace waveasm::gen
