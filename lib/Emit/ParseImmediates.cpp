// The symbolic immediates of AMDGPUModifierSyntax and AMDGPUOperandSyntax: counters, hardware
// registers, messages and swizzles.

#include "Scanner.h"
#include "Syntax.h"

using namespace waveasm;
using namespace waveasm::emit;
using namespace waveasm::chips;

namespace {
struct NamedId {
  llvm::StringLiteral name;
  uint8_t id;
  ChipSet chips;
};
} // namespace

/// Those that a compute kernel has a use for. Any other can be given by its number.
static constexpr NamedId kHardwareRegisters[] = {
    {"MODE", 1, All},
    {"STATUS", 2, All},
    {"TRAPSTS", 3, BeforeGfx12},
    {"HW_ID", 4, Cdna},
    {"STATE_PRIV", 4, Gfx12},
    {"GPR_ALLOC", 5, All},
    {"LDS_ALLOC", 6, All},
    {"IB_STS", 7, All},
    {"SH_MEM_BASES", 15, BeforeGfx12},
    {"EXCP_FLAG_PRIV", 17, Gfx12},
    {"EXCP_FLAG_USER", 18, Gfx12},
    {"TRAP_CTRL", 19, Gfx12},
    {"XCC_ID", 20, Cdna},
    {"HW_ID1", 23, Gfx11Up},
    {"HW_ID2", 24, Gfx11Up},
    {"SCHED_MODE", 26, Gfx12},
    {"IB_STS2", 28, Gfx1250},
    {"SHADER_CYCLES", 29, Gfx1100},
    {"SHADER_CYCLES_LO", 29, Gfx12},
    {"SHADER_CYCLES_HI", 30, Gfx12},
};
static constexpr NamedId kMessages[] = {
    {"INTERRUPT", 1, All},
    {"DEALLOC_VGPRS", 3, Gfx11Up},
    {"GET_DOORBELL", 10, Cdna},
    {"RTN_GET_DOORBELL", 128, Gfx11Up},
    {"RTN_GET_DDID", 129, Gfx11Up},
    {"RTN_GET_REALTIME", 131, Gfx11Up},
    {"RTN_GET_SE_AID_ID", 135, Gfx12},
};

static unsigned parseId(Scanner &in, llvm::StringRef prefix, llvm::ArrayRef<NamedId> ids,
                        unsigned max, const Target &target) {
  if (in.atNumber())
    return in.integer(0, max);
  llvm::StringRef word = in.word(), name = word;
  if (name.consume_front(prefix)) {
    name.consume_front("WAVE_");
    for (const NamedId &known : ids)
      if (known.name == name && target.is(known.chips))
        return known.id;
  }
  in.fail("'" + word + "' is not a name that waveasm knows on " + target.chipName() +
          "; give its number");
  return 0;
}

static int32_t parseHardwareRegister(Scanner &in, const Target &target) {
  unsigned id = parseId(in, "HW_REG_", kHardwareRegisters, 63, target), offset = 0, size = 32;
  if (in.accept(",")) {
    offset = in.integer(0, 31);
    in.expect(",");
    size = in.integer(1, 32);
  }
  in.expect(")");
  return id | offset << 6 | (size - 1) << 11;
}

/// A counter that is not named is not waited for.
static int32_t parseCounters(Scanner &in, llvm::ArrayRef<WaitField> fields) {
  unsigned imm = 0;
  for (const WaitField &field : fields)
    imm |= field.mask;
  do {
    auto *field = llvm::find_if(fields, [&](const WaitField &f) { return in.acceptCall(f.name); });
    if (field == fields.end()) {
      in.expected("a counter such as " + fields[0].name + "(0)");
      break;
    }
    unsigned count = in.integer(0, field->most());
    imm = (imm & ~field->mask) | scatter(count, field->mask);
    in.expect(")");
  } while (in.accept("&") || in.accept(",") || !in.atEnd());
  return imm;
}

static int32_t parseDelays(Scanner &in) {
  unsigned imm = 0;
  do {
    auto *field = llvm::find_if(kDelayFields, [&](auto &f) { return in.acceptCall(f.name); });
    if (field == std::end(kDelayFields)) {
      in.expected("instid0, instskip or instid1");
      break;
    }
    imm |= in.choice(field->values) << field->shift;
    in.expect(")");
  } while (in.accept("|"));
  return imm;
}

int32_t emit::parseImmediate(Scanner &in, const InstInfo &row, const Target &target) {
  if (in.atNumber())
    return in.integer(INT16_MIN, UINT16_MAX);
  if (row.opcode == Opcode::s_waitcnt || row.opcode == Opcode::s_waitcnt_depctr)
    return parseCounters(in, waitFields(row.opcode, target));
  if (row.opcode == Opcode::s_delay_alu)
    return parseDelays(in);
  if (row.format == Format::Sopk && in.acceptCall("hwreg"))
    return parseHardwareRegister(in, target);
  if (row.name.starts_with("s_sendmsg") && in.acceptCall("sendmsg")) {
    unsigned id = parseId(in, "MSG_", kMessages, 255, target);
    in.expect(")");
    return id;
  }
  in.expected("a number");
  return 0;
}

/// Within 32 lanes, each lane reads from lane `(own & keep | set) ^ flip`.
static int32_t maskSwizzle(unsigned keep, unsigned set, unsigned flip) {
  return keep | set << 5 | flip << 10;
}

static int32_t parseMaskSwizzle(Scanner &in) {
  in.expect("\"");
  llvm::StringRef pattern = in.word();
  if (pattern.size() != 5 || pattern.find_first_not_of("01pi") != pattern.npos)
    in.fail("a swizzle mask is five of the characters 0, 1, p and i");
  in.expect("\"");
  auto where = [&](llvm::StringRef kinds) {
    unsigned bits = 0;
    for (char c : pattern)
      bits = bits << 1 | kinds.contains(c);
    return bits;
  };
  return maskSwizzle(where("pi"), where("1"), where("i"));
}

int32_t emit::parseSwizzle(Scanner &in) {
  if (!in.acceptCall("swizzle"))
    return in.integer(0, UINT16_MAX);
  enum Mode { Quad, Mask, Broadcast, Swap, Reverse };
  static constexpr llvm::StringLiteral kModes[] = {"QUAD_PERM", "BITMASK_PERM", "BROADCAST", "SWAP",
                                                   "REVERSE"};
  auto argument = [&](unsigned min, unsigned max) -> unsigned {
    in.expect(",");
    return in.integer(min, max);
  };
  auto groupSize = [&](unsigned min, unsigned max) {
    unsigned size = argument(min, max);
    if (!llvm::isPowerOf2_32(size))
      in.fail("a swizzle's group size is a power of two");
    return size;
  };
  int32_t pattern = 0x8000;
  switch (Mode(in.choice(kModes))) {
  case Quad:
    for (unsigned lane = 0; lane < 4; ++lane)
      pattern |= argument(0, 3) << 2 * lane;
    break;
  case Mask:
    in.expect(",");
    pattern = parseMaskSwizzle(in);
    break;
  case Broadcast: {
    unsigned size = groupSize(2, 32);
    pattern = maskSwizzle(32 - size, argument(0, size - 1), 0);
    break;
  }
  case Swap:
    pattern = maskSwizzle(31, 0, groupSize(1, 16));
    break;
  case Reverse:
    pattern = maskSwizzle(31, 0, groupSize(2, 32) - 1);
    break;
  }
  in.expect(")");
  return pattern;
}
