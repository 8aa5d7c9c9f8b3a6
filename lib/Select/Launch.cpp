// What the launch hands a wave: arguments, pointers and IDs (AMDGPUUsage, "Initial Kernel
// Execution State"). Only what the kernel reads is enabled.

#include "Selector.h"

using namespace mlir;

namespace waveasm {

using enum Opcode;

Value Selector::precolor(Bank bank, unsigned reg, unsigned width) {
  return b.create(precolored, RegType::get(kernel.op->getContext(), bank, width, reg), {}).result();
}

void Selector::setUpLaunch() {
  KernelInfo &info = kernel.info;
  bool usesWorkitemId = false;
  uint32_t usedTemporaries = 0;
  SmallVector<bool, 64> isUsed;
  for (const Node *node : launchNodes) {
    if (node->is(Op::Argument)) {
      unsigned first = node->imm / 4, end = first + node->type.dwords();
      isUsed.resize(std::max<size_t>(isUsed.size(), end));
      std::fill(&isUsed[first], isUsed.begin() + end, true);
      info.enable(LaunchInput::KernargPointer);
    } else if (node->is(Op::Input)) {
      info.enable(LaunchInput(node->imm));
    } else if (node->is(Op::WorkitemId)) {
      usesWorkitemId = true;
      if (node->imm)
        info.enable(node->imm == 1 ? LaunchInput::WorkitemIdY : LaunchInput::WorkitemIdZ);
    } else if (node->is(Op::ScalarRegister) && node->imm < std::size(trapTemporaries)) {
      usedTemporaries |= 1 << node->imm;
    }
  }
  if (info.uses(LaunchInput::WorkitemIdZ))
    info.enable(LaunchInput::WorkitemIdY);
  info.kernargSize = std::max<uint32_t>(info.kernargSize, isUsed.size() * 4);

  info.preloadedDwords = 0;
  if (options.preloadArguments && target.hasKernargPreload()) {
    // Hidden arguments are not promised to be there in time.
    unsigned limit =
        std::min<unsigned>(target.maxUserSgprs() - firstPreloadSgpr(info), isUsed.size());
    limit = std::min(limit, widestInOnePiece(options.budget.sgprs));
    for (const KernelArgument &argument : info.arguments)
      if (StringRef(argument.kind).starts_with("hidden_"))
        limit = std::min(limit, argument.offset / 4);
    while (limit && !isUsed[limit - 1])
      --limit;
    info.preloadedDwords = limit;
  }

  for (unsigned i = 0; i < std::size(inputs); ++i) {
    bool isId = i >= unsigned(LaunchInput::WorkgroupIdX);
    if (!info.uses(LaunchInput(i)))
      continue;
    unsigned reg = sgprOf(LaunchInput(i), info);
    if (reg < kTtmp0)
      inputs[i] = precolor(Bank::Sgpr, reg, isId ? 1 : 2);
    else
      usedTemporaries |= 1 << (reg - kTtmp0);
  }
  for (unsigned i = 0; i < std::size(trapTemporaries); ++i)
    if (usedTemporaries >> i & 1)
      trapTemporaries[i] = precolor(Bank::Sgpr, kTtmp0 + i, 1);
  if (usesWorkitemId)
    workitemIds = precolor(Bank::Vgpr, 0, 1);

  argumentWords.resize(isUsed.size());
  for (unsigned word = 0, width; word < isUsed.size(); word += width) {
    width = 1;
    if (!isUsed[word])
      continue;
    Value group;
    if (word < info.preloadedDwords) {
      unsigned reg = firstPreloadSgpr(info) + word;
      width += reg % 2 == 0 && word + 1 < info.preloadedDwords && isUsed[word + 1];
      group = precolor(Bank::Sgpr, reg, width);
    } else {
      // The widest load that is mostly wanted, and stays inside the segment.
      constexpr Opcode kLoads[] = {s_load_dword, s_load_dwordx2, s_load_dwordx4, s_load_dwordx8,
                                   s_load_dwordx16};
      for (unsigned wider = 2; wider <= std::min(16u, widestInOnePiece(options.budget.sgprs)) &&
                               word + wider <= info.kernargSize / 4;
           wider *= 2) {
        auto wanted = [&](unsigned from) {
          return llvm::count(ArrayRef(isUsed)
                                 .take_front(word + wider)
                                 .drop_front(std::min<size_t>(word + from, isUsed.size())),
                             true);
        };
        if (wanted(wider / 2) && wanted(0) * 2 >= wider && (word % 2 == 0 || wider == 2))
          width = wider;
      }
      Modifiers modifiers;
      modifiers.offset = word * 4;
      modifiers.invariant = true;
      group = emit(kLoads[llvm::Log2_32(width)],
                   {inputs[unsigned(LaunchInput::KernargPointer)], off}, modifiers)
                  .result();
    }
    for (unsigned i = 0; i < width && word + i < isUsed.size(); ++i)
      argumentWords[word + i] = {group, i};
  }
}

Value Selector::workgroupId(unsigned dimension) {
  if (!target.is(chips::Gfx12))
    return inputs[unsigned(LaunchInput::WorkgroupIdX) + dimension];
  Value id = trapTemporaries[dimension ? 7 : 9];
  if (dimension == 2)
    return emit(s_lshr_b32, {id, imm(16)});
  bool sharesRegister = dimension == 1 && kernel.info.uses(LaunchInput::WorkgroupIdZ);
  return sharesRegister ? emit(s_and_b32, {id, imm(0xffff)}) : id;
}

Selector::Selected Selector::selectLeaf(Node &node) {
  switch (node.op) {
  case Op::Input:
    return node.imm < unsigned(LaunchInput::WorkgroupIdX)
               ? inputs[node.imm]
               : workgroupId(node.imm - unsigned(LaunchInput::WorkgroupIdX));
  case Op::WorkitemId:
    // Ten bits for each enabled dimension.
    if (!kernel.info.uses(LaunchInput::WorkitemIdY))
      return workitemIds;
    return node.imm ? emit(v_bfe_u32, {workitemIds, imm(10 * node.imm), imm(10)})
                    : emit(v_and_b32, {workitemIds, imm(0x3ff)});
  case Op::LaneId: {
    Value low = emit(v_mbcnt_lo_u32_b32, {imm(-1), imm(0)});
    return target.waveSize == 32 ? low : emit(v_mbcnt_hi_u32_b32, {imm(-1), low});
  }
  case Op::ScalarRegister: {
    if (node.imm < std::size(trapTemporaries))
      return trapTemporaries[node.imm];
    // An aperture can be read only whole, and only where a constant could stand.
    Outside outside(*this, 0);
    unsigned width = node.type.dwords();
    Value source = precolor(Bank::Sgpr, kTtmp0 + node.imm, width);
    return emit(width == 1 ? s_mov_b32 : s_mov_b64, source);
  }
  case Op::DataAddress:
    return emit(load_data_address, {});
  case Op::LdsAddress:
    return imm(uint32_t(node.imm));
  default:
    return value(&node);
  }
}

} // namespace waveasm
