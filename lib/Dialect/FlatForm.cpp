// Machine code as ops: labels, and instructions that name their registers.

#include "Internal.h"
#include "waveasm/Dialect/Forms.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

namespace waveasm {

static constexpr StringLiteral kEncodingNames[] = {"full", "short", "dual_first", "dual_second"};

static Attribute encodeOperand(Builder &b, const MachineOperand &operand, const Target &target) {
  if (operand.bank == Bank::Imm)
    return b.getI64IntegerAttr(operand.bits);
  bool isNumbered = operand.bank <= Bank::Sgpr ||
                    (operand.bank == Bank::Exec && operand.width < target.maskWidth());
  return TypeAttr::get(RegType::get(b.getContext(), operand.bank, operand.width,
                                    isNumbered ? operand.reg : RegType::kVirtual));
}

static std::optional<MachineOperand> decodeOperand(Attribute attribute, const Target &target) {
  if (auto number = dyn_cast<IntegerAttr>(attribute))
    return MachineOperand::constant(number.getValue().sextOrTrunc(64).getZExtValue());
  auto holder = dyn_cast<TypeAttr>(attribute);
  auto type = holder ? dyn_cast<RegType>(holder.getValue()) : nullptr;
  if (!type || type.is(Bank::Imm) || (type.isAllocatable() && !type.isPhysical()))
    return std::nullopt;
  return machineOperandOf(type, target);
}

void writeMachineCode(const MachineCode &code, Kernel &kernel) {
  kernel.body().clear();
  kernel.info = code.kernel;
  Builder attributes(kernel.op);
  InstBuilder b(kernel);
  for (auto [number, block] : llvm::enumerate(code.blocks)) {
    if (number) {
      OperationState label(kernel.op->getLoc(), LabelOp::getOperationName());
      label.addAttribute("number", attributes.getI64IntegerAttr(number));
      kernel.body().push_back(Operation::create(label));
    }
    for (const MachineInst *inst : block.insts) {
      b.location =
          inst->location ? Location::getFromOpaquePointer(inst->location) : kernel.op->getLoc();
      InstOp op = b.create(inst->opcode, {}, {}, inst->modifiers);
      SmallVector<Attribute> operands;
      for (const MachineOperand &operand : inst->operands)
        operands.push_back(encodeOperand(attributes, operand, kernel.target()));
      if (!operands.empty())
        op->setAttr(kFlatOperands, attributes.getArrayAttr(operands));
      if (inst->encoding != Encoding::Full)
        op->setAttr(kFlatEncoding,
                    attributes.getStringAttr(kEncodingNames[unsigned(inst->encoding)]));
      if (inst->reason)
        op->setAttr(kFlatReason, attributes.getStringAttr(inst->reason));
    }
  }
}

static MachineInst *readInst(InstOp op, MachineCode &code) {
  const Target &target = code.kernel.target;
  const InstInfo &row = op.row();
  auto fail = [&](const Twine &message) {
    op.emitOpError(message);
    return nullptr;
  };
  if (row.format == Format::Structural || op->getNumResults() || op->getNumOperands())
    return fail("cannot be in a flat kernel, whose instructions name their registers");
  SmallVector<MachineOperand> operands;
  if (auto list = op->getAttrOfType<ArrayAttr>(kFlatOperands))
    for (Attribute attribute : list) {
      std::optional<MachineOperand> operand = decodeOperand(attribute, target);
      if (!operand)
        return fail("takes physical registers and integers");
      operands.push_back(*operand);
    }
  size_t numNamed = llvm::count_if(row.operands(), [](auto &spec) { return !spec.hidden; });
  if (operands.size() != numNamed && operands.size() != row.operands().size())
    return fail("takes " + Twine(numNamed) + " operands, or " + Twine(row.operands().size()) +
                " with its hidden ones");

  MachineInst *inst = code.create(row.opcode, operands, op->getLoc().getAsOpaquePointer());
  inst->modifiers = op.modifiers();
  for (auto [operand, spec] : llvm::zip(inst->operands, row.operands()))
    operand.bits = constantBits(operand.bits, spec);
  if (auto reason = op->getAttrOfType<StringAttr>(kFlatReason))
    inst->reason = StringRef(reason.data(), reason.size() + 1).copy(code.arena).data();
  if (auto encoding = op->getAttrOfType<StringAttr>(kFlatEncoding)) {
    const StringLiteral *found = llvm::find(kEncodingNames, encoding.getValue());
    if (found == std::end(kEncodingNames))
      return fail("has an encoding other than full, short, dual_first and dual_second");
    inst->encoding = Encoding(found - kEncodingNames);
  }
  if (std::string fault = findFault(*inst, target); !fault.empty())
    return fail(fault);
  if (inst->encoding == Encoding::Short && !fitsShortForm(*inst, target))
    return fail("does not fit the short encoding");
  return inst;
}

std::unique_ptr<MachineCode> readMachineCode(const Kernel &kernel) {
  auto code = std::make_unique<MachineCode>();
  code->kernel = kernel.info;
  code->spareSgprs = kernel.spills.spareSgprs;
  code->blocks.emplace_back();
  DenseMap<int64_t, unsigned> blockOfLabel{{0, 0}};
  SmallVector<std::pair<Operation *, MachineInst *>> branches;
  bool blockIsClosed = false, awaitsDualSecond = false;
  for (Operation &op : kernel.body()) {
    if (auto number = op.getAttrOfType<IntegerAttr>("number"); number && isa<LabelOp>(op)) {
      if (number.getInt() || !code->blocks[0].insts.empty() || code->blocks.size() > 1) {
        if (awaitsDualSecond ||
            !blockOfLabel.try_emplace(uint32_t(number.getInt()), code->blocks.size()).second)
          return op.emitOpError("is defined twice, or splits a dual instruction"), nullptr;
        code->blocks.emplace_back();
      }
      blockIsClosed = false;
      continue;
    }
    if (!InstOp::classof(&op))
      return op.emitOpError("cannot be in a flat kernel"), nullptr;
    MachineInst *inst = readInst(&op, *code);
    if (!inst)
      return nullptr;
    if (std::exchange(awaitsDualSecond, inst->encoding == Encoding::DualFirst) !=
        (inst->encoding == Encoding::DualSecond))
      return op.emitOpError("breaks a pair of dual_first and dual_second"), nullptr;
    if (blockIsClosed)
      code->blocks.emplace_back();
    code->blocks.back().insts.push_back(inst);
    blockIsClosed = inst->row().has(flag::Branch | flag::NoFallThrough);
    if (inst->row().has(flag::Branch))
      branches.emplace_back(&op, inst);
  }
  for (auto [op, branch] : branches) {
    auto found = blockOfLabel.find(branch->modifiers.target);
    if (found == blockOfLabel.end())
      return op->emitOpError() << "goes to label " << branch->modifiers.target
                               << ", which is missing",
             nullptr;
    branch->modifiers.target = found->second;
  }
  if (awaitsDualSecond || (code->hasPreloadEntry() && code->blocks.size() < 2))
    return kernel.op->emitError("the kernel ends too early"), nullptr;
  if (std::vector<MachineInst *> &last = code->blocks.back().insts;
      last.empty() || !last.back()->row().has(flag::NoFallThrough))
    last.push_back(code->create(Opcode::s_endpgm, {}, nullptr, "the kernel would run off its end"));
  return code;
}

} // namespace waveasm
