// What the scheduler may reorder: the instructions of each stretch between region ops, the edges
// between them, and the registers that each reads and writes.

#ifndef WAVEASM_LIB_TRANSFORMS_DEPENDENCEGRAPH_H
#define WAVEASM_LIB_TRANSFORMS_DEPENDENCEGRAPH_H

#include "waveasm/Analysis/Liveness.h"

namespace waveasm {

/// Dwords in the vector files, and in the scalar one.
struct Pressure {
  int vectors = 0, scalars = 0;
  Pressure &operator+=(Pressure other) {
    return *this = {vectors + other.vectors, scalars + other.scalars};
  }
  Pressure operator-(Pressure other) const {
    return {vectors - other.vectors, scalars - other.scalars};
  }
  void raiseTo(Pressure other) {
    *this = {std::max(vectors, other.vectors), std::max(scalars, other.scalars)};
  }
};

class DependenceGraph {
public:
  DependenceGraph(const Target &target, const Liveness &liveness);

  enum class Pipe : uint8_t { None, Vector, Transcendental, Matrix, Lds, Memory, Count };

  struct Edge {
    uint32_t unit;
    /// Cycles from the issue of the earlier to that of the later.
    uint32_t delay;
  };

  /// An instruction. Views are not units: each is put just before its first user.
  struct Unit {
    InstOp op;
    uint32_t firstPredecessor, firstRead, firstSuccessor = 0;
    /// The dwords of its results that something reads.
    Pressure written;
    uint16_t latency, busy;
    Pipe pipe;
  };

  struct Stretch {
    /// Its units, and its positions in `Liveness`.
    uint32_t firstUnit, endUnit, firstPosition, endPosition;
    Pressure liveIn;
    unsigned loopDepth;
    /// Its sched_group_barrier ops.
    llvm::SmallVector<uint32_t, 0> groups;
    /// It holds an iglp_opt, which asks the compiler to choose the order.
    bool isLeftToCompiler = false;
  };

  llvm::ArrayRef<Edge> predecessors(uint32_t unit) const {
    return {allPredecessors.data() + units[unit].firstPredecessor,
            allPredecessors.data() + units[unit + 1].firstPredecessor};
  }
  llvm::ArrayRef<Edge> successors(uint32_t unit) const {
    return {allSuccessors.data() + units[unit].firstSuccessor,
            allSuccessors.data() + units[unit + 1].firstSuccessor};
  }
  /// The dwords, each once, that it reads and that die in its stretch.
  llvm::ArrayRef<uint32_t> reads(uint32_t unit) const {
    return {allReads.data() + units[unit].firstRead, allReads.data() + units[unit + 1].firstRead};
  }
  bool isScalar(uint32_t dword) const { return isScalarDword[dword]; }
  size_t numDwords() const { return isScalarDword.size(); }

  /// Rewrites the stretch in this order of its units.
  void reorder(const Stretch &stretch, llvm::ArrayRef<uint32_t> order);

  /// One more than there are, so that the last has an end.
  std::vector<Unit> units;
  std::vector<Stretch> stretches;
  /// The author has written priorities or scheduling hints, so the order means something.
  bool hasHints = false;

private:
  class OrderTracker;
  static constexpr uint32_t kView = ~0u, kPlaced = kView - 1;

  void findDwords();
  unsigned lengthAt(uint32_t position) const;
  void addStretch(uint32_t first, uint32_t end, Pressure liveIn);
  void addUnit(InstOp op, const Stretch &stretch);
  void countWithFirstPart(InstOp load, const Stretch &stretch);
  void addDataEdges(mlir::Value value, InstOp user, const Stretch &stretch);
  void addEdge(uint32_t from, uint32_t delay);
  void placeViews(InstOp user, const Stretch &stretch, mlir::Block::iterator end);

  const Target &target;
  const Liveness &liveness;
  std::vector<Edge> allPredecessors, allSuccessors;
  std::vector<uint32_t> allReads;
  /// By cell of `Liveness`: the cell whose register it would share, and for those their last use.
  std::vector<uint32_t> dwordOf, lastUse, lastReader;
  std::vector<bool> isScalarDword;
  /// By position.
  std::vector<uint32_t> unitAt;
  bool countsLoads = false;
};

} // namespace waveasm

#endif
