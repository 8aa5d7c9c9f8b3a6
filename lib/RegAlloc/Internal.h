// The steps of register allocation.

#ifndef WAVEASM_LIB_REGALLOC_INTERNAL_H
#define WAVEASM_LIB_REGALLOC_INTERNAL_H

#include "waveasm/Analysis/Liveness.h"
#include "waveasm/RegAlloc/RegAlloc.h"

#include <deque>

namespace waveasm {

inline constexpr unsigned kNumFiles = 3;

/// Calls `visit(to, toOffset, from, fromOffset, count)` for each run of dwords that `op` copies,
/// or would copy if the two were not in one register: views, tied sources and region edges. A
/// constant is one run that fills every dword of it.
using CopyFn = llvm::function_ref<void(mlir::Value, unsigned, mlir::Value, unsigned, unsigned)>;
void forEachCopy(InstOp op, const Target &target, CopyFn visit);

/// A stretch of positions in which one dword holds one content.
struct Segment {
  uint32_t start, end;
  Liveness::Content content;
};

/// Values that will share registers, each at a fixed offset, because copies join them.
class Groups {
public:
  enum class Joins {
    Everything,
    /// Free values stay apart from pinned ones.
    FreeValues,
    /// The same, and a part stays apart from a short tuple that lives far less long.
    LikeLives,
    /// Only free values, whole, on the edges of regions.
    RegionEdges,
  };
  /// In dwords, and in positions.
  static constexpr uint32_t kShortTuple = 4, kLongTail = 64;

  /// Reports two pinned values that need one register at once.
  mlir::LogicalResult build(const Liveness &liveness, const Target &target,
                            const RegisterBudget &budget, Joins joins);

  struct Place {
    uint32_t root, offset;
  };
  /// A root is a variable's number, or one past them for the pinned values of each file.
  Place find(uint32_t variable);
  uint32_t pinnedRoot(RegisterFile file) const { return numVariables + unsigned(file); }
  bool isRoot(uint32_t variable) const { return nodes[variable].parent == variable; }

  /// Calls `visit(dword, start, end)` for what the group occupies, neighbouring segments joined.
  void forEachRange(uint32_t root,
                    llvm::function_ref<void(unsigned, uint32_t, uint32_t)> visit) const;

private:
  struct OwnSegment : Segment {
    uint32_t dword;
  };
  /// Where the inactive lanes of a dword hold a divergent region's result, or, if `isWrite`, where
  /// an instruction writes every lane of it. The two must not meet.
  struct LaneClaim {
    uint32_t dword, start, end;
    bool isWrite;
  };
  struct Node {
    uint32_t parent, offset = 0;
    /// Its own segments, until it has a `Table`.
    uint32_t firstSegment = 0, numSegments = 0;
    struct Table *table = nullptr;
    uint16_t width = 0;
  };
  struct Affinity {
    uint32_t to, from;
    int32_t offset;
    uint32_t weight;
  };

  void addSegments(uint32_t number);
  void addSegmentsAtDefinition(uint32_t number, InstOp op);
  void addLaneClaims(llvm::ArrayRef<uint32_t> writers);
  bool mayJoin(InstOp op, const Liveness::Variable &to, const Liveness::Variable &from) const;
  void addAffinities(InstOp op, uint32_t loopDepth, std::vector<Affinity> &affinities);
  mlir::LogicalResult pin(uint32_t number);
  template <typename Fn>
  bool allSegments(uint32_t root, Fn &&visit) const;
  struct Table &tableOf(uint32_t root);
  std::optional<Segment> findClash(uint32_t wide, uint32_t narrow, unsigned offset);
  void merge(uint32_t wide, uint32_t narrow, unsigned offset);
  void tryMerge(const Affinity &affinity);

  const Liveness *liveness = nullptr;
  const Target *target = nullptr;
  RegisterBudget budget;
  Joins joins = Joins::Everything;
  uint32_t numVariables = 0;
  std::vector<Node> nodes;
  std::vector<OwnSegment> segments;
  std::deque<struct Table> tables;

  friend struct Table;
};

/// What a group occupies: for each dword, disjoint segments in order.
struct Table {
  llvm::SmallVector<llvm::SmallVector<Segment, 4>, 1> dwords;
  llvm::SmallVector<Groups::LaneClaim, 0> claims;
  size_t size = 0;
};

struct Assignment {
  /// By variable. Registers beyond any budget show how many it would take.
  std::vector<uint32_t> registers;
  /// By file: one more than the highest register in use, VCC and the TTMPs aside.
  unsigned counts[kNumFiles] = {};
  /// The first of some SGPRs that no value ever has. They are among the count.
  unsigned spareSgprs = 0;
  /// The most VGPRs in use at once, or 0 if there are too few to matter.
  unsigned leastVgprs = 0;
  unsigned count(RegisterFile file) const { return counts[unsigned(file)]; }
};
Assignment assignRegisters(const Liveness &liveness, Groups &groups, const Target &target,
                           const RegisterBudget &budget, unsigned numSpareSgprs);

/// Prepares for `Groups::Joins::LikeLives`.
void extractLongTails(const Liveness &liveness);

/// The op, or after a divergent region its `restore_exec`: only there are its results whole.
mlir::Operation *endOfRegion(InstOp op);

/// Moves matrix accumulators to AGPRs until `excess` fewer VGPRs are live at the peak, or `room`
/// AGPRs are taken, of `limit` in all. Returns whether it moved any.
bool moveToAccumulators(Kernel &kernel, const Liveness &liveness, unsigned excess, unsigned room,
                        unsigned limit);

/// About how many positions a vector load takes to arrive.
inline constexpr uint32_t kMemoryDistance = 256;
/// Whether a value is what a vector load gave, masked or not.
bool comesFromMemory(mlir::Value value);

/// Writes spills and reloads. Until `layOut`, each spilled value has dwords of its own.
class SpillCode {
public:
  explicit SpillCode(Kernel &kernel);

  /// Keeps in memory, across the region's edges, results that leave more than `limit` dwords.
  /// `liveness` is kept up to date.
  void demoteResults(std::optional<Liveness> &liveness, RegisterFile file, unsigned limit);

  /// A use that needs its value brought back, just before the op at `position`.
  struct Use {
    mlir::OpOperand *operand;
    uint32_t position;
    /// Zero where the use finds the value still in its register.
    uint32_t reloadAt = 0;
    /// An `extract` that reloads just its own dwords, straight into its result.
    bool takesOnlyItsPart = false;
  };
  void rewrite(const Liveness &liveness, mlir::Value value, llvm::ArrayRef<Use> uses);
  /// Erases the definitions that `rewrite` has left unused.
  void finishRewriting();
  /// Whether the value can be had again without a store.
  bool isRematerializable(mlir::Value value) const;
  /// Whether some slot holds the value already, for all its life.
  bool hasHome(mlir::Value value) const { return homes.contains(value); }

  /// Moves spill code away from what it would wait for, while at most `limit` VGPRs are live.
  void hideLatency(const Liveness &liveness, unsigned limit, bool usesScratch);

  /// Lets slots that are never live together share dwords. Returns the number of scalar dwords and
  /// of vector dwords. With `commit`, the ops get their final offsets.
  std::pair<unsigned, unsigned> layOut(const Liveness &liveness, bool commit);

private:
  class Demoter;

  unsigned newSlot(RegType type);
  void store(mlir::Value value, RegType type, unsigned slot, bool wholeWave = false);
  mlir::Value load(RegType type, unsigned slot, bool wholeWave = false);
  void setAfterDefinition(mlir::Value value);

  Kernel &kernel;
  InstBuilder b;
  /// The first dword of each slot, and one past the last.
  llvm::SmallVector<unsigned> slotStarts{0};
  /// Reloads whose slot is overwritten while their value is still needed.
  llvm::SmallPtrSet<mlir::Operation *, 8> fleeting;
  llvm::SmallVector<mlir::Operation *> replaced;
  llvm::DenseMap<mlir::Value, unsigned> homes;
};

/// Takes values out of `file` until at most `limit` dwords are live, as far as that can be done.
void spill(const Liveness &liveness, const Target &target, RegisterFile file, unsigned limit,
           SpillCode &code);

} // namespace waveasm

#endif
