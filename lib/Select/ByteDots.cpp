// Sums of products of bytes, as quantised kernels write them, become v_dot4. The sum's inner nodes
// have been selected by the time that its root is; nothing uses them then, and scoped-cse drops
// them.

#include "Selector.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace waveasm {
namespace {

struct Byte {
  Node *dword;
  unsigned index;
  bool isSigned;
};

/// The byte that `node` is an extension of.
std::optional<Byte> byteOf(Node *node) {
  constexpr uint64_t kTopByte = 24;
  if (node->op < Op::And || node->op > Op::AShr || !node->operand(1)->isConstant())
    return std::nullopt;
  Node *inner = node->operand(0);
  uint64_t amount = node->operand(1)->imm;
  auto shiftsByBytes = [&](Op op) {
    return inner->isWithConstant(op) && inner->operand(1)->imm % 8 == 0;
  };
  if (node->is(Op::AShr) && amount == kTopByte)
    return shiftsByBytes(Op::Shl)
               ? Byte{inner->operand(0), unsigned(3 - inner->operand(1)->imm / 8), true}
               : Byte{inner, 3, true};
  if (node->is(Op::And) && amount == 0xff)
    return shiftsByBytes(Op::LShr)
               ? Byte{inner->operand(0), unsigned(inner->operand(1)->imm / 8), false}
               : Byte{inner, 0, false};
  return node->is(Op::LShr) && amount == kTopByte ? std::optional(Byte{inner, 3, false})
                                                  : std::nullopt;
}

} // namespace

bool Selector::isByteProduct(const Node &node) {
  return node.is(Op::Mul) && node.type == gen::kI32 && byteOf(node.operand(0)) &&
         byteOf(node.operand(1));
}

Value Selector::selectByteDots(Node &root) {
  auto isInnerSum = [&](Node *node) {
    const Slot &own = slot(node);
    return node->is(Op::Add) && own.uses == 1 && own.lastUser->is(Op::Add) &&
           own.lastUser->body == node->body;
  };
  if (!root.is(Op::Add) || root.uniform || isInnerSum(&root))
    return {};

  // By the two dwords and whether each is signed: the product of each of their bytes.
  using Factors = std::tuple<Node *, Node *, unsigned, unsigned>;
  llvm::MapVector<Factors, std::array<Node *, 4>> groups;
  SmallVector<Node *> open(root.operands()), others;
  while (!open.empty()) {
    Node *term = open.pop_back_val();
    if (isInnerSum(term)) {
      llvm::append_range(open, term->operands());
      continue;
    }
    if (isByteProduct(*term)) {
      Byte x = *byteOf(term->operand(0)), y = *byteOf(term->operand(1));
      if (x.dword->id > y.dword->id)
        std::swap(x, y);
      if (x.index == y.index && (x.isSigned == y.isSigned || !target.is(chips::Cdna)))
        term = std::exchange(groups[{x.dword, y.dword, x.isSigned, y.isSigned}][x.index], term);
    }
    if (term)
      others.push_back(term);
  }
  groups.remove_if([&](const auto &group) {
    bool isPartial = llvm::is_contained(group.second, nullptr);
    if (isPartial)
      llvm::copy_if(group.second, std::back_inserter(others), [](Node *term) { return term; });
    return isPartial;
  });
  if (groups.empty())
    return {};

  Value sum;
  for (Node *term : others)
    sum = sum ? emit(Opcode::v_add_u32, {sum, value(term)}) : value(term);
  for (auto [x, y, xIsSigned, yIsSigned] : llvm::make_first_range(groups)) {
    Opcode opcode = !xIsSigned && !yIsSigned ? Opcode::v_dot4_u32_u8
                    : target.is(chips::Cdna) ? Opcode::v_dot4_i32_i8
                                             : Opcode::v_dot4_i32_iu8;
    Modifiers modifiers = info(opcode).defaultModifiers();
    modifiers.neg = opcode == Opcode::v_dot4_i32_iu8 ? xIsSigned | yIsSigned << 1 : 0;
    sum = emit(opcode, {value(x), value(y), sum ? sum : imm(0)}, modifiers).result();
  }
  return sum;
}

} // namespace waveasm
