// The entry points, and the checks that apply to whole kernels.

#include "Module.h"

#include "llvm/ADT/StringSet.h"

using namespace waveasm;
using namespace waveasm::emit;

ResourceUsage waveasm::resourceUsage(const MachineCode &code) {
  const KernelInfo &kernel = code.kernel;
  const Target &target = kernel.target;
  // The launch writes the work-item IDs to v0.
  ResourceUsage usage = {.vgprs = 1, .sgprs = launchSgprCount(kernel)};
  for (const MachineBlock &block : code.blocks) {
    code.prefetchAfter(block);
    for (const MachineInst *inst : block.insts) {
      if (inst->row().has(flag::NonEmitting))
        continue;
      usage.instructions += inst->encoding != Encoding::DualSecond;
      usage.codeBytes += sizeInBytes(*inst, target);
      for (const MachineOperand &operand : inst->operands) {
        unsigned end = operand.reg + operand.width;
        if (operand.bank == Bank::Vgpr)
          usage.vgprs = std::max(usage.vgprs, end);
        else if (operand.bank == Bank::Agpr)
          usage.agprs = std::max(usage.agprs, end);
        else if (operand.bank == Bank::Sgpr && operand.reg < kVcc)
          usage.sgprs = std::max(usage.sgprs, end);
        else if (operand.bank == Bank::Sgpr && operand.reg < kTtmp0)
          usage.usesVcc = true;
      }
    }
  }
  usage.totalVgprs = usage.agprs ? llvm::alignTo(usage.vgprs, 4) + usage.agprs : usage.vgprs;
  usage.totalSgprs = usage.sgprs + target.extraSgprs(usage.usesVcc);

  usage.occupancy = target.maxWavesPerSimd();
  auto limit = [&](OccupancyLimit resource, unsigned waves) {
    if (waves < usage.occupancy)
      std::tie(usage.occupancy, usage.limit) = std::pair(waves, resource);
  };
  limit(OccupancyLimit::VectorRegisters, target.wavesByVectorRegisters(usage.totalVgprs));
  limit(OccupancyLimit::Lds, target.wavesByLds(kernel.ldsBytes, kernel.largestWorkgroup()));
  limit(OccupancyLimit::Sgprs, target.wavesBySgprs(usage.sgprs));
  return usage;
}

static llvm::Error checkLimits(const Kernel &kernel) {
  const KernelInfo &info = kernel.info;
  const Target &target = info.target;
  unsigned workgroupSize = info.largestWorkgroup();
  struct Limit {
    const char *what;
    unsigned need, most;
  };
  for (Limit limit : {
           Limit{"work-items in a workgroup", workgroupSize, 1024},
           Limit{"vector registers", kernel.usage.totalVgprs,
                 target.budget(workgroupSize, 1).total},
           Limit{"bytes of LDS", info.ldsBytes, target.maxLdsBytes()},
           Limit{"user SGPRs", userSgprCount(info), target.maxUserSgprs()},
           Limit{"preloaded argument dwords", info.preloadedDwords,
                 target.hasKernargPreload() ? info.kernargSize / 4 : 0},
           Limit{"named barriers", info.namedBarriers, target.is(chips::Gfx1250) ? 16u : 0},
       })
    if (limit.need > limit.most)
      return kernelError(info, "needs " + llvm::Twine(limit.need) + " " + limit.what +
                                   ", but can have " + llvm::Twine(limit.most));
  if (!llvm::isPowerOf2_32(info.constantDataAlign) || info.constantDataAlign > 4096)
    return kernelError(info, "has constant data whose alignment is not a power of two up to 4096");
  return llvm::Error::success();
}

llvm::Expected<Module> Module::create(llvm::ArrayRef<const MachineCode *> kernels) {
  if (kernels.empty())
    return llvm::createStringError("there is no kernel to emit");
  Module module = {kernels[0]->kernel.target};
  llvm::StringSet<> symbols;
  for (const MachineCode *code : kernels) {
    const KernelInfo &info = code->kernel;
    if (info.target != module.target)
      return kernelError(info, "differs from the first kernel in target or wave size");
    // Sections, labels and the assembler's own symbols start with a dot.
    if (info.name.empty() || info.name[0] == '.' || llvm::StringRef(info.name).contains('\0'))
      return kernelError(info, "needs a name that is not empty, does not start with '.' and "
                               "holds no null character");
    if (!symbols.insert(info.name).second || !symbols.insert(info.name + ".kd").second)
      return kernelError(info, "shares a symbol name with another kernel");
    module.kernels.push_back({*code, info, resourceUsage(*code)});
    if (llvm::Error error = checkLimits(module.kernels.back()))
      return error;
    if (info.clusterSize)
      module.codeObjectVersion = 6;
  }
  return module;
}

llvm::Expected<std::string> waveasm::emitAssembly(llvm::ArrayRef<const MachineCode *> kernels,
                                                  const EmitOptions &options) {
  llvm::Expected<Module> module = Module::create(kernels);
  return module ? writeAssembly(*module, options) : module.takeError();
}

llvm::Expected<std::string> waveasm::emitCodeObject(llvm::ArrayRef<const MachineCode *> kernels,
                                                    const EmitOptions &options) {
  llvm::Expected<Module> module = Module::create(kernels);
  if (!module)
    return module.takeError();
  if (options.assembler == Assembler::Direct)
    return writeCodeObject(*module, options);
  EmitOptions unlisted = options;
  unlisted.listing = nullptr;
  llvm::Expected<std::string> assembly = writeAssembly(*module, unlisted);
  if (!assembly)
    return assembly;
  return options.assembler == Assembler::Llvm ? assembleWithLlvm(*module, *assembly)
                                              : assembleWithComgr(*module, *assembly);
}
