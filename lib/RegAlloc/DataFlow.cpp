// Runs a kernel along a few paths, with a hash for each dword in place of its bits. Copies, spills
// and reloads pass hashes on, and an instruction made again gives the same one. So allocation may
// change nothing that reaches an access, a branch or anything else that keeps its place.

#include "waveasm/RegAlloc/RegAlloc.h"

#include "llvm/ADT/StableHashing.h"

using namespace mlir;

namespace waveasm {
namespace {

using Dwords = SmallVector<uint64_t, 2>;
/// What is computed from an undefined dword is undefined too.
constexpr uint64_t kUndefined = 0;

class Tracer {
public:
  Tracer(const Kernel &kernel, unsigned path, std::vector<DataFlow::Read> &reads)
      : target(kernel.target()), path(path), reads(reads) {}

  void visit(Block &block, unsigned loopDepth) {
    for (Operation &raw : block) {
      InstOp op = &raw;
      if (op.is(Opcode::loop))
        visitLoop(op, loopDepth);
      else if (op.isRegion())
        visitIf(op, loopDepth);
      else if (op.is(Opcode::spill) || op.is(Opcode::reload))
        visitSlot(op);
      else if (op.is(Opcode::pack) || op.is(Opcode::extract) || op.is(Opcode::insert))
        visitView(op);
      else if (!op.is(Opcode::yield) && !op.is(Opcode::undef))
        visitInst(op);
    }
  }

private:
  unsigned widthOf(Value value) const { return std::max(typeOf(value).width(target), 1u); }

  /// A constant fills every dword.
  void set(Value value, Dwords dwords) {
    dwords.resize(widthOf(value), dwords.empty() ? kUndefined : dwords.back());
    values[value] = std::move(dwords);
  }
  Dwords get(Value value) const {
    auto found = values.find(value);
    return found == values.end() ? Dwords(widthOf(value), kUndefined) : found->second;
  }

  void record(InstOp op, Value operand) {
    for (uint64_t hash : get(operand))
      reads.push_back({hash, op->getLoc()});
  }

  void visitInst(InstOp op) {
    Dwords parts{uint64_t(op.opcode()) + 1};
    bool isDefined = true;
    if (op.is(Opcode::constant) || op.is(Opcode::precolored)) {
      parts.push_back(op.is(Opcode::constant) ? op.properties().value : typeOf(op.result()).reg());
    } else if (op.motion() == Motion::LaneWise || op.is(Opcode::exec) || op.is(Opcode::off)) {
      for (Value operand : op->getOperands())
        for (uint64_t hash : get(operand)) {
          isDefined &= hash != kUndefined || isUndef(operand);
          parts.push_back(hash);
        }
    } else {
      for (Value operand : op->getOperands())
        record(op, operand);
      parts.push_back(++events);
    }
    uint64_t hash = llvm::stable_hash_combine(parts);
    for (Value result : op->getResults()) {
      Dwords own(widthOf(result), kUndefined);
      for (uint64_t &dword : own)
        if (isDefined)
          dword = hash = llvm::stable_hash_combine(hash, 1);
      set(result, own);
    }
  }

  void visitView(InstOp op) {
    Dwords own = get(op.operand(0));
    unsigned offset = op.modifiers().offset;
    if (op.is(Opcode::extract))
      own.erase(own.begin(), own.begin() + offset);
    else if (op.is(Opcode::insert))
      llvm::copy(get(op.operand(1)), own.begin() + offset);
    else
      for (Value part : op->getOperands().drop_front())
        own.append(get(part));
    set(op.result(), own);
  }

  void visitSlot(InstOp op) {
    bool isStore = op.is(Opcode::spill);
    Value value = isStore ? op.operand(0) : op.result();
    Dwords own = get(value);
    for (auto [i, hash] : llvm::enumerate(own)) {
      uint64_t &held = slots[typeOf(value).isVector()][op.modifiers().offset + i];
      (isStore ? held : hash) = isStore ? hash : held;
    }
    if (!isStore)
      set(value, own);
  }

  void crossEdge(InstOp edge, ValueRange destinations) {
    SmallVector<Dwords> passed;
    for (OpOperand &use : edge.forwardedOperands())
      passed.push_back(get(use.get()));
    for (auto [destination, own] : llvm::zip(destinations, passed))
      set(destination, own);
  }

  /// The first two paths take the same arm everywhere, and the others choose at random.
  bool takesFirstArm() { return (path < 2 ? path : llvm::stable_hash_combine(path, ++events)) & 1; }

  void visitIf(InstOp op, unsigned loopDepth) {
    record(op, op.condition());
    unsigned arm = !takesFirstArm();
    if (arm == op->getNumRegions())
      return crossEdge(op, op->getResults());
    visit(op.body(arm), loopDepth);
    crossEdge(op.yield(arm), op->getResults());
  }

  /// A second trip reads what the first has left. Deep inside, one must do.
  void visitLoop(InstOp op, unsigned loopDepth) {
    constexpr unsigned kDeepestRepeated = 4;
    InstOp edge = op;
    for (unsigned trips = loopDepth < kDeepestRepeated ? 2 : 1; trips--; edge = op.yield()) {
      crossEdge(edge, op.body().getArguments());
      visit(op.body(), loopDepth + 1);
      record(op, op.condition());
    }
    crossEdge(edge, op->getResults());
  }

  const Target &target;
  unsigned path;
  std::vector<DataFlow::Read> &reads;
  DenseMap<Value, Dwords> values;
  /// For scalars and for vectors, by dword.
  DenseMap<uint64_t, uint64_t> slots[2];
  uint64_t events = 0;
};

} // namespace

DataFlow::DataFlow(const Kernel &kernel) {
  constexpr unsigned kPaths = 6;
  for (unsigned path = 0; path < kPaths; ++path)
    Tracer(kernel, path, reads).visit(kernel.body(), 0);
}

LogicalResult DataFlow::checkUnchanged(const Kernel &kernel) const {
  DataFlow now(kernel);
  auto [before, after] = std::ranges::mismatch(reads, now.reads, [](const Read &x, const Read &y) {
    return x.hash == kUndefined || x.hash == y.hash;
  });
  if (before == reads.end() && after == now.reads.end())
    return success();
  return emitError((before == reads.end() ? after : before)->location)
         << "register allocation is wrong: another value than before reaches this";
}

} // namespace waveasm
