// Vectors of integers above 64 bits, which LLVM makes of private arrays. Their parts are the limbs
// of one element after another, so only what works by element is here.

#include "Importer.h"
#include "WideIntegers.h"

namespace waveasm::llvmir {

using namespace gen;
using llvm::Instruction;

std::optional<Imported> Importer::importByElement(const llvm::Operator &op) {
  unsigned opcode = op.getOpcode();
  llvm::Type *type = op.getType();
  if (llvm::is_contained({Instruction::Load, Instruction::Store}, opcode) ||
      opcode == Instruction::BitCast || opcode == Instruction::Freeze ||
      opcode == Instruction::ExtractValue || opcode == Instruction::InsertValue)
    return std::nullopt;
  auto *call = llvm::dyn_cast<llvm::CallInst>(&op);
  if (call && call->getCalledFunction() && !call->getCalledFunction()->isDeclaration())
    return std::nullopt;
  auto refuse = [&] {
    return unsupported(llvm::Twine("'") + Instruction::getOpcodeName(opcode) +
                           "' with a vector of integers above 64 bits",
                       type);
  };
  if (call)
    return refuse();

  // For each operand, each element's limbs. A scalar is one element.
  llvm::SmallVector<llvm::SmallVector<Nodes, 2>, 3> x;
  for (const llvm::Value *operand : op.operands()) {
    Nodes all = parts(operand);
    auto *vector = llvm::dyn_cast<llvm::FixedVectorType>(operand->getType());
    if (b.failure())
      return undefined(type);
    unsigned count = vector ? vector->getNumElements() : 1, limbs = all.size() / count;
    x.emplace_back();
    for (unsigned i = 0; i < count; ++i)
      x.back().push_back(vector && !isWideVector(vector)
                             ? Nodes{b.element(all[0], i)}
                             : Nodes(ArrayRef(all).slice(i * limbs, limbs)));
  }
  partTypes(type);
  if (b.failure())
    return undefined(type);
  auto isAt = [&](unsigned i) {
    return b.compare(Predicate::Eq, b.resize(x.back()[0][0], kI32, false), b.i32(i));
  };
  if (opcode == Instruction::ExtractElement) {
    Nodes chosen = x[0][0];
    for (unsigned i = 1; i < x[0].size(); ++i)
      chosen = wide::select(b, isAt(i), x[0][i], chosen);
    return fromParts(chosen);
  }

  /// Empty where the op is not supported.
  auto elementAt = [&](unsigned i) -> Nodes {
    if (auto *shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(&op)) {
      unsigned index = std::max(shuffle->getMaskValue(i), 0);
      return x[index / x[0].size()][index % x[0].size()];
    }
    if (opcode == Instruction::InsertElement)
      return wide::select(b, isAt(i), x[1][0], x[0][i]);
    if (opcode == Instruction::Select)
      return wide::select(b, x[0][i % x[0].size()][0], x[1][i], x[2][i]);
    if (auto *compare = llvm::dyn_cast<llvm::ICmpInst>(&op))
      return {wide::compare(b, predicateOf(compare->getPredicate()), x[0][i], x[1][i])};
    if (opcode == Instruction::Trunc || opcode == Instruction::ZExt || opcode == Instruction::SExt)
      return wide::resize(b, x[0][i], type->getScalarSizeInBits(), opcode == Instruction::SExt);
    return Instruction::isBinaryOp(opcode) ? wideBinary(opcode, x[0][i], x[1][i]) : Nodes();
  };
  auto *vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  Nodes all;
  for (unsigned i = 0; vector && i < vector->getNumElements(); ++i)
    llvm::append_range(all, elementAt(i));
  if (all.empty())
    return refuse();
  return isWideVector(type) ? fromParts(all) : Imported{b.vector(all)};
}

} // namespace waveasm::llvmir
