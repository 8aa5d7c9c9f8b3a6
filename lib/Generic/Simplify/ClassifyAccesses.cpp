// What each access may touch, and which loads may go through the scalar cache.

#include "Steps.h"

#include "llvm/ADT/STLExtras.h"

namespace waveasm::gen {

std::optional<PlainAccess> plainAccess(Opcode opcode) {
  const InstInfo &row = info(opcode);
  constexpr Format kFormats[] = {Format::Flat, Format::Global, Format::Ds, Format::Scratch,
                                 Format::Buffer};
  bool isStore = row.has(flag::MayStore);
  for (unsigned space = 0; space < std::size(kFormats); ++space)
    if (kFormats[space] == row.format)
      for (unsigned bytes : {4, 16, 8, 2, 1, 12})
        if (plainAccessOpcode(Space(space), bytes, isStore) == opcode)
          return PlainAccess{Space(space), bytes, isStore};
  return std::nullopt;
}

std::optional<Opcode> scalarLoadOpcode(unsigned dwords, const Target &target) {
  using enum Opcode;
  for (Opcode opcode : {s_load_dword, s_load_dwordx2, s_load_dwordx3, s_load_dwordx4,
                        s_load_dwordx8, s_load_dwordx16})
    if (info(opcode).specs[0].width == dwords && info(opcode).existsOn(target))
      return opcode;
  return std::nullopt;
}

namespace {

class Classifier {
public:
  Classifier(Graph &graph, Dependences &dependences) : graph(graph), dependences(dependences) {}

  void run() {

    std::vector<std::pair<Node *, uint64_t>> accesses;
    forEachAnchored(graph, [&](Node &node) {
      if (!node.modifiers)
        return;
      if (node.is(Op::Access))
        accesses.emplace_back(&node, globalOrigins(node));

      uint64_t origins = globalWrites(node);
      written |= origins;
      // After a fence, what other waves wrote counts too.
      if (!origins && !ordersMemory(node))
        return;
      // Inside a loop, a write comes before the next trip's loads.
      const Node *first = &node;
      for (const Body *body = node.body; body->parent; body = body->outer())
        if (body->parent->is(Op::Loop))
          first = body->parent;
      firstClobber = std::min(firstClobber, first->id);
    });
    for (auto [index, access] : llvm::enumerate(accesses)) {
      prefetch(accesses[std::min(index + 16, accesses.size() - 1)].first);
      classify(*access.first, access.second);
    }
  }

private:
  static bool ordersMemory(const Node &node) {
    return node.opcode == Opcode::drain || node.modifiers->isVolatile ||
           info(node.opcode).has(flag::Barrier | flag::CacheControl | flag::Atomic);
  }

  uint64_t globalOrigins(const Node &node) {
    const Node *pointer =
        node.operand(info(node.opcode).format == Format::Buffer ? kScalarBase : kVectorAddress);
    return pointer ? dependences.origins(pointer) : Dependences::kAnyOrigin;
  }

  uint64_t globalWrites(const Node &node) {
    const InstInfo &row = info(node.opcode);
    if (!writesMemory(row) || row.format == Format::Ds || row.format == Format::Scratch ||
        (row.has(flag::LdsDma) && !row.has(flag::FromLds)))
      return 0;
    return node.is(Op::Access) ? globalOrigins(node) : Dependences::kAnyOrigin;
  }

  void classify(Node &node, uint64_t origins) {
    const InstInfo &row = info(node.opcode);
    Modifiers &modifiers = *node.modifiers;
    if (row.format == Format::Ds || row.has(flag::LdsDma)) {
      const Node *address = node.operand(row.format == Format::Ds ? kVectorAddress : kFirstData);
      origins = address ? dependences.origins(address) : Dependences::kAnyOrigin;
      if (!modifiers.ldsSet && origins <= UINT32_MAX)
        modifiers.ldsSet = origins;
      return;
    }
    std::optional<PlainAccess> access = plainAccess(node.opcode);
    if (!access || access->isStore || access->space == Space::Private ||
        access->space == Space::Flat || modifiers.isVolatile)
      return;

    bool isUnwrittenSoFar = modifiers.invariant || node.id < firstClobber;

    // Later passes may move an invariant load past any store, so "so far" is not enough for them.
    modifiers.invariant =
        !(origins & written) && (isUnwrittenSoFar || !(origins & Dependences::kAliased));
    if (access->space != Space::Global || !node.uniform || node.imm < 4 || access->bytes < 4 ||
        modifiers.cache || !(isUnwrittenSoFar || modifiers.invariant))
      return;
    node.opcode = scalarLoadOpcode(access->bytes / 4, graph.target()).value_or(node.opcode);
  }

  Graph &graph;
  Dependences &dependences;
  uint64_t written = 0;
  uint32_t firstClobber = UINT32_MAX;
};

} // namespace

void classifyAccesses(Graph &graph, Dependences &dependences) {
  Classifier(graph, dependences).run();
}

} // namespace waveasm::gen
