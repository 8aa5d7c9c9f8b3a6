// Opens an address into scaled terms, and sums terms again so that neighbouring accesses and the
// trips of a loop share as much of the work as they can.

#ifndef WAVEASM_LIB_GENERIC_SIMPLIFY_SUMS_H
#define WAVEASM_LIB_GENERIC_SIMPLIFY_SUMS_H

#include "Steps.h"
#include "waveasm/Generic/Linear.h"

#include <map>

namespace waveasm::gen {

class Sums {
public:
  Sums(Builder &b, Dependences &dependences) : b(b), dependences(dependences) {}

  /// Equal to `address` modulo 2 to the power of its width.
  Linear open(Node *address);
  Node *build(const Linear &sum, Type type);
  /// What a loop's parameter gains on each trip, if that is the same on all.
  Node *wrappingStepOf(Node *param);
  /// A narrower counter must not wrap, as the wider one that follows it would not.
  Node *stepOf(Node *node);
  /// Like `build`, but starts from an earlier address of the body that is a constant or one scalar
  /// away.
  Node *buildNear(const Linear &sum, Type type);
  /// The depth of the innermost loop round the access, or zero.
  unsigned loopDepth() const;
  bool hasAddedInductions() const { return !inductions.empty(); }

  Builder &b;
  Dependences &dependences;
  /// Where the sum is needed.
  Body *body = nullptr;

private:
  void addUnsigned(Linear &sum, Node *index, int64_t scale);
  Node *takeConstants(Node *sum, uint64_t &total, unsigned depth = 0);
  bool distributeProduct(Linear &sum, Node *product, int64_t scale, Type type);
  bool splitXor(Linear &sum, Node *node, int64_t scale);
  llvm::SmallVector<Linear, 4> groupsOf(const Linear &sum);
  Node *plus(Node *sum, Node *addend);
  Node *buildFactored(Linear group, Type type);
  Node *addGroup(Node *sum, const Linear &group, Type type);
  Node *asInduction(Node *base, const Linear &group);

  struct Earlier {
    Linear sum;
    Node *node;
    Body *body;
  };
  llvm::SmallVector<Earlier, 8> earlier;
  std::map<std::array<uint32_t, 3>, Node *> inductions;
};

} // namespace waveasm::gen

#endif
