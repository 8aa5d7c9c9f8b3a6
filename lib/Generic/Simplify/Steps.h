// The steps of `simplify`, and the analysis that they share.

#ifndef WAVEASM_LIB_GENERIC_SIMPLIFY_STEPS_H
#define WAVEASM_LIB_GENERIC_SIMPLIFY_STEPS_H

#include "waveasm/Generic/Memory.h"

namespace waveasm::gen {

/// Where each value comes from: how it varies over lanes and trips, and what it points into.
class Dependences {
public:
  /// Also sets `Node::uniform`.
  Dependences(Graph &graph, const std::vector<bool> &live);
  /// Takes in the nodes made since. A new parameter varies as its initial value does.
  void update();

  /// Uniform, and not computed from a lane's ID, so that it can stay on the scalar unit.
  bool isScalar(const Node *node) { return node->uniform && !of(node).isFromLanes; }
  /// The depth of the innermost body that it depends on.
  unsigned depth(const Node *node) { return of(node).depth; }
  /// One bit for each LDS allocation or unaliased argument that a pointer may be derived from.
  uint64_t origins(const Node *node) { return of(node).origins; }
  /// Stands for every argument that may alias another.
  static constexpr uint64_t kAliased = uint64_t(1) << 63;
  static constexpr uint64_t kAnyOrigin = ~uint64_t(0);

private:
  struct Entry {
    /// Bits that may differ between active lanes.
    uint64_t varying = 0, origins = 0;
    uint32_t depth = 0;
    bool isFromLanes = false;
  };

  const Entry &of(const Node *node) {
    if (node->id >= entries.size())
      update();
    return entries[node->id];
  }
  void visit(Node &node);
  bool feedBack(const Node &yield);
  uint64_t varyingBits(const Node &node);
  uint64_t originsOf(const Node &node);

  Graph &graph;
  std::vector<Entry> entries;
  unsigned numUnaliased = 0;
};

/// Calls `visit` on each anchored node in program order, a region before its bodies.
void forEachAnchored(Graph &graph, llvm::function_ref<void(Node &)> visit);

inline bool writesMemory(const InstInfo &row) { return row.has(flag::MayStore | flag::Atomic); }

/// The space and the size of a plain load or store.
struct PlainAccess {
  Space space;
  unsigned bytes;
  bool isStore;
};
std::optional<PlainAccess> plainAccess(Opcode opcode);
/// The scalar load of this many dwords, if the target has one.
std::optional<Opcode> scalarLoadOpcode(unsigned dwords, const Target &target);

/// A copy of a pruned graph with fewer branches, or null if none is worth removing.
std::unique_ptr<Graph> reshape(const Graph &graph, const std::vector<bool> &live);
/// Fills in `ldsSet` and `invariant`, and turns uniform loads of unwritten memory into scalar ones.
void classifyAccesses(Graph &graph, Dependences &dependences);
/// Where only the first lane of index arithmetic is read, does that arithmetic on scalars.
void scalarizeFirstLanes(Builder &b, Dependences &dependences, const std::vector<bool> &live);
/// Returns whether it added or replaced a parameter of some loop.
bool splitAddresses(Builder &b, Dependences &dependences);
void mergeAccesses(Builder &b, unsigned sgprBudget);
/// Nodes from `firstNewId` on have no place in the source.
void placeNodes(Graph &graph, uint32_t firstNewId);

} // namespace waveasm::gen

#endif
