// The symbolic checker. Each dword of each real result is a symbol; views and edges move symbols
// between registers, and every use must find its own where its type says. A reload counts as a
// new value: what spill slots hold is for DataFlow.cpp to judge.

#include "waveasm/RegAlloc/RegAlloc.h"

using namespace mlir;

namespace waveasm {
namespace {

using Symbol = uint32_t;
/// What an undefined dword expects, which anything satisfies; and what a place holds when unknown.
constexpr Symbol kAnything = 0, kGarbage = 1;

class Checker {
public:
  explicit Checker(const Kernel &kernel)
      : kernel(kernel), target(kernel.target()), places(3 * kFileSize, kGarbage) {}

  LogicalResult run() {
    for (Operation &op : kernel.body())
      if (InstOp(&op).is(Opcode::precolored))
        define(op.getResult(0));
    visit(kernel.body());
    return failure(hasFailed);
  }

private:
  static constexpr unsigned kFileSize = 1024;

  unsigned widthOf(Value value) const { return typeOf(value).width(target); }
  static unsigned placeOf(Value value) {
    return unsigned(std::min(typeOf(value).bank(), Bank::Sgpr)) * kFileSize + typeOf(value).reg();
  }

  void fail(Operation *op, const Twine &message) {
    if (!std::exchange(hasFailed, true))
      op->emitError("register allocation is wrong: ") << message;
  }

  void write(unsigned place, Symbol symbol) {
    journal.emplace_back(place, std::exchange(places[place], symbol));
  }

  void setSymbols(Value value, ArrayRef<Symbol> own) {
    symbols[value].assign(own);
    for (auto [i, symbol] : llvm::enumerate(own))
      if (symbol != kAnything)
        write(placeOf(value) + i, symbol);
  }

  void define(Value value) {
    if (!typeOf(value).isAllocatable())
      return;
    SmallVector<Symbol> own(widthOf(value));
    for (Symbol &symbol : own)
      symbol = nextSymbol++;
    setSymbols(value, own);
  }

  struct Read {
    Operation *user;
    Value value;
    unsigned dword;
  };

  void check(const Read &read) {
    Symbol expected = symbols[read.value][read.dword];
    if (expected != kAnything && places[placeOf(read.value) + read.dword] != expected)
      fail(read.user, "dword " + Twine(read.dword) + " of an operand has been overwritten");
  }

  Symbol read(Operation *user, Value value, unsigned dword) {
    if (!typeOf(value).isAllocatable())
      return nextSymbol++;
    check({user, value, dword});
    // What a loop reads from outside must still be there when it comes round.
    for (auto &[loop, reads] : llvm::reverse(openLoops)) {
      if (loop->isProperAncestor(value.getParentBlock()->getParentOp()) ||
          value.getParentBlock()->getParentOp() == loop)
        break;
      reads.push_back({user, value, dword});
    }
    return symbols[value][dword];
  }

  SmallVector<Symbol> readAll(Operation *user, Value value) {
    SmallVector<Symbol> own;
    for (unsigned i = 0; i < widthOf(value); ++i)
      own.push_back(read(user, value, i));
    return own;
  }

  bool overlap(Value x, Value y) const {
    return typeOf(x).isAllocatable() && typeOf(y).isAllocatable() &&
           placeOf(x) < placeOf(y) + widthOf(y) && placeOf(y) < placeOf(x) + widthOf(x);
  }

  void checkInactiveLanes(InstOp op) {
    for (InstOp outer = op->getParentOp(); outer != kernel.op; outer = outer->getParentOp())
      if (outer.isDivergent() && llvm::any_of(outer->getResults(), [&](Value result) {
            return !result.use_empty() && overlap(result, op.result());
          }))
        fail(op, "it writes inactive lanes that hold a result of the region round it");
  }

  void visitInst(InstOp op) {
    const InstInfo &row = op.row();
    // A tied source is first copied to the result.
    for (auto [source, spec] : llvm::zip(op->getOperands(), row.sources())) {
      if (spec.tiedResult < 0)
        continue;
      for (auto [i, symbol] : llvm::enumerate(readAll(op, source)))
        if (symbol != kAnything)
          pendingWrites.emplace_back(placeOf(op.result(spec.tiedResult)) + i, symbol);
    }
    for (auto [place, symbol] : std::exchange(pendingWrites, {}))
      write(place, symbol);
    for (auto [index, spec] : llvm::enumerate(row.sources())) {
      Value source = op.operand(index);
      if (spec.tiedResult >= 0)
        continue;
      bool isDefined =
          llvm::any_of(readAll(op, source), [](Symbol symbol) { return symbol != kAnything; });
      bool isAccumulator = row.matrix() && index == 2 && op.result().getType() == source.getType();
      if (isDefined && row.numResults && isEarlyClobber(row, 0, target) &&
          (row.format != Format::Smem || target.mayReplay()) && !isAccumulator &&
          overlap(op.result(), source))
        fail(op, "an early-clobber result overlaps a source");
    }
    for (Value result : op->getResults())
      define(result);
    if (op->getNumResults() == 2 && overlap(op.result(0), op.result(1)))
      fail(op, "its results overlap");
    if (row.has(flag::WritesInactiveLanes))
      checkInactiveLanes(op);
  }

  void visitView(InstOp op) {
    unsigned offset = op.modifiers().offset;
    SmallVector<Symbol> own;
    if (op.is(Opcode::pack))
      for (Value part : op->getOperands())
        own.append(readAll(op, part));
    for (unsigned i = own.size(); i < widthOf(op.result()); ++i) {
      bool isNewPart = op.is(Opcode::insert) && i - offset < widthOf(op.operand(1));
      own.push_back(isNewPart ? read(op, op.operand(1), i - offset)
                              : read(op, op.operand(0), op.is(Opcode::extract) ? offset + i : i));
    }
    setSymbols(op.result(), own);
  }

  /// The copies on an edge, then the branch's condition.
  void crossEdge(InstOp op, ValueRange destinations) {
    SmallVector<SmallVector<Symbol>> passed;
    for (OpOperand &use : op.forwardedOperands())
      passed.push_back(readAll(op, use.get()));
    for (auto [destination, own] : llvm::zip(destinations, passed))
      for (unsigned i = 0; i < widthOf(destination); ++i)
        if (Symbol symbol = own[std::min<size_t>(i, own.size() - 1)]; symbol != kAnything)
          write(placeOf(destination) + i, symbol);
    if (op->getNumOperands() > passed.size())
      readAll(op, op.operand(0));
  }

  /// Undoes the writes since `mark`, and returns the places that they had changed.
  SmallVector<unsigned> rollBack(size_t mark) {
    DenseMap<unsigned, Symbol> latest;
    for (; journal.size() > mark; journal.pop_back()) {
      auto [place, previous] = journal.back();
      latest.try_emplace(place, std::exchange(places[place], previous));
    }
    SmallVector<unsigned> changed;
    for (auto [place, symbol] : latest)
      if (places[place] != symbol)
        changed.push_back(place);
    return changed;
  }

  void visitRegion(InstOp op) {
    crossEdge(op, op->getResults());
    if (op.is(Opcode::loop)) {
      llvm::for_each(op.body().getArguments(), [&](Value argument) { define(argument); });
      openLoops.emplace_back(op, SmallVector<Read>());
      visit(op.body());
      crossEdge(op.yield(), op->getResults());
      llvm::for_each(openLoops.pop_back_val().second, [&](const Read &outer) { check(outer); });
    } else {
      SmallVector<unsigned> changed;
      for (unsigned arm = 0; arm < op->getNumRegions(); ++arm) {
        size_t mark = journal.size();
        visit(op.body(arm));
        crossEdge(op.yield(arm), op->getResults());
        changed.append(rollBack(mark));
      }
      for (unsigned place : changed)
        write(place, kGarbage);
    }
    for (auto [index, result] : llvm::enumerate(op->getResults())) {
      define(result);
      if (llvm::any_of(op->getResults().take_front(index),
                       [&](Value other) { return overlap(result, other); }))
        fail(op, "its results overlap");
    }
  }

  void visit(Block &block) {
    for (Operation &raw : block) {
      InstOp op = &raw;
      if (op.row().format != Format::Structural) {
        visitInst(op);
      } else if (op.isRegion()) {
        visitRegion(op);
      } else if (op.is(Opcode::pack) || op.is(Opcode::extract) || op.is(Opcode::insert)) {
        visitView(op);
      } else if (op.is(Opcode::undef)) {
        setSymbols(op.result(), SmallVector<Symbol>(widthOf(op.result()), kAnything));
      } else if (op.is(Opcode::reload)) {
        define(op.result());
        if (op.modifiers().imm & spills::WholeWave)
          checkInactiveLanes(op);
      } else if (op.is(Opcode::spill) || op.is(Opcode::restore_exec)) {
        readAll(op, op.operand(0));
      }
    }
  }

  const Kernel &kernel;
  const Target &target;
  std::vector<Symbol> places;
  std::vector<std::pair<unsigned, Symbol>> journal, pendingWrites;
  DenseMap<Value, SmallVector<Symbol, 2>> symbols;
  SmallVector<std::pair<Operation *, SmallVector<Read>>> openLoops;
  Symbol nextSymbol = kGarbage + 1;
  bool hasFailed = false;
};

} // namespace

LogicalResult checkAllocation(const Kernel &kernel) { return Checker(kernel).run(); }

} // namespace waveasm
