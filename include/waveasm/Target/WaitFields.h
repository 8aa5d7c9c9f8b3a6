// The counts in the immediate of a wait.

#ifndef WAVEASM_TARGET_WAITFIELDS_H
#define WAVEASM_TARGET_WAITFIELDS_H

#include "waveasm/Target/Instructions.h"

#include <array>
#include <bit>

namespace waveasm {

/// The bits of `value` that `mask` has, side by side.
constexpr unsigned gather(unsigned value, unsigned mask) {
  unsigned packed = 0;
  for (unsigned bit = 1; mask; mask &= mask - 1, bit <<= 1)
    packed |= value & mask & -mask ? bit : 0;
  return packed;
}

constexpr unsigned scatter(unsigned packed, unsigned mask) {
  unsigned value = 0;
  for (; mask; mask &= mask - 1, packed >>= 1)
    value |= packed & 1 ? mask & -mask : 0;
  return value;
}

struct WaitField {
  llvm::StringLiteral name;
  /// Its bits need not be adjacent.
  uint16_t mask;

  /// The count that waits for nothing.
  constexpr unsigned most() const { return (1u << std::popcount(mask)) - 1; }
};

/// The fields of s_waitcnt.
enum { kVmCount, kExpCount, kLgkmCount };
using WaitCounts = std::array<WaitField, 3>;
inline constexpr WaitCounts kCdnaCounts{{{"vmcnt", 0xc00f}, {"expcnt", 0x70}, {"lgkmcnt", 0xf00}}};
inline constexpr WaitCounts kGfx11Counts{{{"vmcnt", 0xfc00}, {"expcnt", 0x7}, {"lgkmcnt", 0x3f0}}};
inline const WaitCounts &waitCounts(const Target &target) {
  return target.is(chips::Cdna) ? kCdnaCounts : kGfx11Counts;
}

/// The immediate of s_waitcnt. A count that its field cannot hold waits for nothing.
inline unsigned encodeWaitCounts(const Target &target, std::array<unsigned, 3> counts) {
  unsigned imm = 0;
  for (auto [field, count] : llvm::zip(waitCounts(target), counts))
    imm |= scatter(std::min(count, field.most()), field.mask);
  return imm;
}

} // namespace waveasm

#endif
