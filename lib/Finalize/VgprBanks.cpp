// gfx1250's instructions hold eight bits of a VGPR's number. The upper two come from a mode, which
// s_set_vgpr_msb sets for each of four operand fields. This inserts the fewest in each block. Which
// operand uses which field is as in LLVM 22's getVGPRLoweringOperandTables.

#include "Steps.h"

#include "llvm/ADT/IntEqClasses.h"

using namespace waveasm;
using namespace waveasm::finalize;

namespace {

/// The bits of the mode that some instructions depend on, and their values.
struct BankDemand {
  uint8_t mask = 0, bits = 0;

  bool isMetBy(uint8_t mode) const { return (mode & mask) == bits; }
  uint8_t appliedTo(uint8_t mode) const { return (mode & ~mask) | bits; }
  /// Adds `other` unless the two conflict.
  bool merge(BankDemand other) {
    if ((bits ^ other.bits) & mask & other.mask)
      return false;
    mask |= other.mask, bits |= other.bits;
    return true;
  }
};

/// Fields 0 to 2 belong to the sources and field 3 to the result.
std::optional<unsigned> fieldOf(const InstInfo &row, unsigned operand) {
  constexpr unsigned kResult = 3;
  // v_swap_b32 and its like encode their second result as source 0.
  if (operand < row.numResults)
    return operand == 0 ? kResult : 0;
  const OperandSpec &spec = row.specs[operand];
  if (spec.tiedResult >= 0)
    return std::nullopt;
  unsigned source = operand - row.numResults;
  if (row.format == Format::Buffer)
    return row.has(flag::MayStore) && source == 0 ? kResult : 0;
  if (row.has(flag::LdsDma) && !row.has(flag::FromLds))
    return source == 0 ? kResult : 0;
  if (row.opcode == Opcode::ds_write_addtid_b32)
    return 1;
  // The scales of a matrix product are always in the first 256 registers.
  return source < 3 ? std::optional(source) : std::nullopt;
}

BankDemand bankDemand(const MachineInst &inst) {
  BankDemand demand;
  for (auto [index, operand] : llvm::enumerate(inst.operands))
    if (operand.bank == Bank::Vgpr)
      if (std::optional<unsigned> field = fieldOf(inst.row(), index)) {
        demand.mask |= 3 << 2 * *field;
        demand.bits |= operand.reg / 256 << 2 * *field;
      }
  return demand;
}

/// Every path must reach a block in the same mode. So the blocks' ends and starts that edges join
/// form bundles, and each bundle has one mode, which the first block to reach it chooses.
class BankSetter {
public:
  BankSetter(MachineCode &code, const FlowGraph &graph);
  void run();

private:
  static unsigned startOf(unsigned block) { return 2 * block; }
  static unsigned endOf(unsigned block) { return 2 * block + 1; }

  void rewrite(unsigned block, InstList &out);
  void switchTo(uint8_t next, SourceLocation location, InstList &out);

  MachineCode &code;
  llvm::IntEqClasses bundles;
  std::vector<std::optional<uint8_t>> modes;
  /// What the last loop that starts in the bundle asks for first.
  std::vector<BankDemand> preferred;
  uint8_t mode = 0;
  const MachineInst *endOfPreviousBlock = nullptr;
};

/// What the longest run at the start of `insts` that one mode can serve asks for. `atEnd` follows
/// the last instruction.
BankDemand leadingDemand(llvm::ArrayRef<MachineInst *> insts, BankDemand atEnd = {}) {
  BankDemand demand;
  for (const MachineInst *inst : insts)
    if (hwreg::setsMode(*inst) || !demand.merge(bankDemand(*inst)))
      return demand;
  demand.merge(atEnd);
  return demand;
}

BankSetter::BankSetter(MachineCode &code, const FlowGraph &graph)
    : code(code), bundles(2 * code.blocks.size()) {
  for (unsigned block = 0; block < code.blocks.size(); ++block)
    for (unsigned from : graph.predecessors(block))
      bundles.join(endOf(from), startOf(block));
  bundles.compress();
  modes.resize(bundles.getNumClasses());
  preferred.resize(modes.size());
  modes[bundles[startOf(0)]] = 0;
  for (unsigned block = 0; block < code.blocks.size(); ++block)
    if (graph.latch(block))
      preferred[bundles[startOf(block)]] = leadingDemand(code.blocks[block].insts);
}

void BankSetter::run() {
  unsigned block = 0;
  rewriteBlocks(code, [&](auto, InstList &out) { rewrite(block++, out); });
}

void BankSetter::rewrite(unsigned block, InstList &out) {
  std::optional<uint8_t> &atStart = modes[bundles[startOf(block)]];
  std::optional<uint8_t> &atEnd = modes[bundles[endOf(block)]];
  mode = *(atStart = atStart.value_or(0));
  BankDemand last = atEnd ? BankDemand{0xff, *atEnd} : preferred[bundles[endOf(block)]];

  llvm::ArrayRef<MachineInst *> insts = code.blocks[block].insts;
  MachineInst *branch = branchOf(code.blocks[block]);
  insts = insts.drop_back(branch != nullptr);
  for (size_t index = 0; index < insts.size();) {
    Group group = groupAt(insts, index);
    const MachineInst &inst = *group.front();
    if (!llvm::all_of(group, [&](MachineInst *half) { return bankDemand(*half).isMetBy(mode); })) {
      BankDemand demand = leadingDemand(insts.drop_front(index), last);
      switchTo(demand.appliedTo(mode), inst.location, out);
    }
    index += group.size();
    // Operands carry their whole numbers, so a written switch could only make them wrong.
    if (inst.opcode != Opcode::s_set_vgpr_msb)
      append(out, group);
    // A write of MODE takes the mode from its own value, whatever field it names (handleSetregMode
    // in LLVM 22's AMDGPULowerVGPREncoding.cpp).
    if (hwreg::setsMode(inst)) {
      const MachineOperand &value = inst.sources().front();
      if (mode || value.isRegister() || value.bits & 0xff000)
        switchTo(mode, inst.location, out);
    }
  }
  if (!last.isMetBy(mode))
    switchTo(last.appliedTo(mode), branch ? branch->location : nullptr, out);
  atEnd = mode;
  if (branch)
    out.push_back(branch);
  if (!out.empty())
    endOfPreviousBlock = out.back();
}

void BankSetter::switchTo(uint8_t next, SourceLocation location, InstList &out) {
  // llvm/llvm-project pull request 184904.
  const MachineInst *previous = out.empty() ? endOfPreviousBlock : out.back();
  if (previous && hwreg::setsMode(*previous))
    out.push_back(createWithImm(code, Opcode::s_nop, 0, location,
                                "s_set_vgpr_msb is lost straight after a write of MODE"));
  // The upper byte records the mode before.
  out.push_back(createWithImm(code, Opcode::s_set_vgpr_msb, mode << 8 | next, location,
                              "reaches other VGPRs than the first 256"));
  mode = next;
}

} // namespace

void finalize::setVgprBanks(MachineCode &code, const FlowGraph &graph) {
  if (!code.kernel.target.is(chips::Gfx1250))
    return;
  auto isHigh = [](const MachineOperand &operand) {
    return operand.bank == Bank::Vgpr && operand.reg >= 256;
  };
  for (const MachineBlock &block : code.blocks)
    for (const MachineInst *inst : block.insts)
      if (inst->opcode == Opcode::s_set_vgpr_msb || llvm::any_of(inst->operands, isHigh))
        return BankSetter(code, graph).run();
}
