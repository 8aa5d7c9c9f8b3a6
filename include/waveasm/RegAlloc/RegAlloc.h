// Register allocation, its checker, and the step from regions to flat machine code.

#ifndef WAVEASM_REGALLOC_REGALLOC_H
#define WAVEASM_REGALLOC_REGALLOC_H

#include "waveasm/Dialect/Kernel.h"
#include "waveasm/RegAlloc/Options.h"

namespace waveasm {

RegisterBudget budgetFor(const KernelInfo &kernel, const AllocationOptions &options);

/// Gives every value a physical type, spilling where it must. The kernel has been through
/// `fixFlags`.
mlir::LogicalResult allocateRegisters(Kernel &kernel, const AllocationOptions &options);

/// Replays an allocated kernel on symbolic registers, and reports the first use that does not find
/// its value. It shares nothing with the allocator.
mlir::LogicalResult checkAllocation(const Kernel &kernel);

/// Which values reach which instructions. Taken before allocation, it checks the copies and the
/// spill code, while `checkAllocation` checks the registers.
class DataFlow {
public:
  explicit DataFlow(const Kernel &kernel);
  mlir::LogicalResult checkUnchanged(const Kernel &kernel) const;

  struct Read {
    uint64_t hash;
    mlir::Location location;
  };

private:
  std::vector<Read> reads;
};

/// Turns regions into branches, and copies and spills into instructions.
std::unique_ptr<MachineCode> flatten(const Kernel &kernel);

} // namespace waveasm

#endif
