// The chips waveasm compiles for, and the facts about each that are not instructions.

#ifndef WAVEASM_TARGET_TARGET_H
#define WAVEASM_TARGET_TARGET_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <string>

namespace waveasm {

enum class Chip : uint8_t { Gfx942, Gfx950, Gfx1100, Gfx1201, Gfx1250 };
inline constexpr unsigned kNumChips = 5;

/// One bit per `Chip`.
using ChipSet = uint8_t;
namespace chips {
inline constexpr ChipSet Gfx942 = 1, Gfx950 = 2, Gfx1100 = 4, Gfx1201 = 8, Gfx1250 = 16;
inline constexpr ChipSet Cdna = Gfx942 | Gfx950;
inline constexpr ChipSet Rdna = Gfx1100 | Gfx1201;
inline constexpr ChipSet Gfx12 = Gfx1201 | Gfx1250;
inline constexpr ChipSet Gfx11Up = Gfx1100 | Gfx12;
inline constexpr ChipSet BeforeGfx12 = Cdna | Gfx1100;
inline constexpr ChipSet All = Cdna | Gfx11Up;
} // namespace chips

/// A target-ID feature such as xnack. Code built for `Any` runs in both modes.
enum class FeatureSetting : uint8_t { Unsupported, Any, Off, On };

/// The kinds of memory instruction, which differ in their address fields.
enum class MemoryFamily : uint8_t { Scalar, Global, Flat, Scratch, Buffer, Lds };

/// The byte offsets that an instruction's immediate field can hold, both ends included.
struct OffsetRange {
  int32_t min, max;
  bool contains(int64_t offset) const { return offset >= min && offset <= max; }
};

/// Register counts per wave. `total` limits aligned VGPRs plus AGPRs, which share one file.
struct RegisterBudget {
  unsigned vgprs = 0, agprs = 0, total = 0, sgprs = 0;
};

/// A tuple that the compiler makes up cannot be split again, so it must leave room for the rest.
constexpr unsigned widestInOnePiece(unsigned registers) { return registers / 3; }

struct Target {
  Chip chip = Chip::Gfx942;
  uint8_t waveSize = 64;
  FeatureSetting xnack = FeatureSetting::Any, sramecc = FeatureSetting::Any;

  /// Reads a target ID such as "gfx942:sramecc+:xnack-". The wave size is the chip's default.
  static llvm::Expected<Target> parse(llvm::StringRef id);
  std::string id() const;
  llvm::StringRef chipName() const;

  constexpr ChipSet chipBit() const { return ChipSet(1u << unsigned(chip)); }
  constexpr bool is(ChipSet set) const { return set & chipBit(); }
  bool supportsWaveSize(unsigned size) const;
  /// SGPRs in a lane mask.
  unsigned maskWidth() const { return waveSize / 32; }

  bool hasAgprs() const { return is(chips::Cdna); }
  /// VGPR and AGPR tuples start at even registers.
  bool alignsVectorTuples() const { return is(chips::Cdna | chips::Gfx1250); }
  /// Distinct SGPRs and literals that one VALU instruction may read.
  unsigned constantBusLimit() const { return is(chips::Cdna) ? 1 : 2; }
  bool hasVop3Literal() const { return is(chips::Gfx11Up); }
  bool hasKernargPreload() const { return is(chips::Cdna | chips::Gfx1250); }
  unsigned maxUserSgprs() const { return is(chips::Gfx1250) ? 32 : 16; }
  /// A memory instruction may run again after a page fault, so its sources must survive it.
  bool mayReplay() const { return xnack == FeatureSetting::Any || xnack == FeatureSetting::On; }

  /// How many registers an instruction can name. CDNA has as many AGPRs as VGPRs.
  unsigned addressableVgprs() const { return is(chips::Gfx1250) ? 1024 : 256; }
  unsigned addressableSgprs() const { return is(chips::Cdna) ? 102 : 106; }
  /// SGPRs that a wave takes beyond its own: VCC, and on CDNA XNACK_MASK and FLAT_SCRATCH too.
  unsigned extraSgprs(bool usesVcc) const { return is(chips::Cdna) ? 6 : 2 * usesVcc; }
  unsigned maxLdsBytes() const;
  OffsetRange offsetRange(MemoryFamily family) const;

  /// The most registers with which a workgroup of this size, and `minWavesPerSimd` waves, fit.
  RegisterBudget budget(unsigned workgroupSize, unsigned minWavesPerSimd) const;
  unsigned maxWavesPerSimd() const;
  /// Waves per SIMD that each resource allows on its own.
  unsigned wavesByVectorRegisters(unsigned total) const;
  /// `sgprs` counts numbered registers, as `RegisterBudget` does: VCC and its like are added here.
  unsigned wavesBySgprs(unsigned sgprs) const;
  unsigned wavesByLds(unsigned bytes, unsigned workgroupSize) const;

  bool operator==(const Target &) const = default;
};

} // namespace waveasm

#endif
