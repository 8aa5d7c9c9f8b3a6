// Branches, waits, barriers, MODE and messages.

#include "Dispatch.h"

#include "llvm/ADT/StringSwitch.h"

namespace waveasm::emulator {
namespace {

using Handler = std::function<void(Wave &)>;

bool bindAs(Binder &binder, Handler handler) {
  binder.instruction.execute = std::move(handler);
  return true;
}

/// These affect only timing, caches, or hazards that the emulator does not check.
constexpr auto hints = std::to_array<llvm::StringLiteral>({"s_setprio",
                                                           "s_setprio_inc_wg",
                                                           "s_sleep",
                                                           "s_sleep_var",
                                                           "s_monitor_sleep",
                                                           "s_wakeup",
                                                           "s_wakeup_barrier",
                                                           "s_icache_inv",
                                                           "s_incperflevel",
                                                           "s_decperflevel",
                                                           "s_ttracedata",
                                                           "s_ttracedata_imm",
                                                           "s_version",
                                                           "s_set_inst_prefetch_distance",
                                                           "s_waitcnt_depctr",
                                                           "s_wait_alu",
                                                           "s_wait_xcnt",
                                                           "s_wait_event",
                                                           "s_wait_expcnt",
                                                           "s_waitcnt_expcnt",
                                                           "s_wait_samplecnt",
                                                           "s_wait_bvhcnt",
                                                           "s_clause",
                                                           "s_delay_alu",
                                                           "s_nop",
                                                           "v_nop",
                                                           "v_pipeflush",
                                                           "v_clrexcp",
                                                           "ds_nop",
                                                           "s_dcache_inv",
                                                           "s_dcache_inv_vol",
                                                           "s_dcache_wb",
                                                           "s_dcache_wb_vol",
                                                           "s_gl1_inv",
                                                           "buffer_inv",
                                                           "buffer_gl0_inv",
                                                           "buffer_gl1_inv"});

bool bindHint(Binder &binder) {
  StringRef name = binder.name;
  if (!llvm::is_contained(hints, name) && !name.contains("_prefetch_") &&
      !name.starts_with("s_atc_probe"))
    return false;
  uint32_t immediate = binder.immediate();
  if (name == "s_nop")
    binder.instruction.cost.issue *= 1 + immediate % (isCdna(binder.target) ? 16 : 128);
  // The model stalls on every dependency already, and s_delay_alu issues beside its predecessor.
  if (name == "s_delay_alu")
    binder.instruction.cost.issue = 0;
  return bindAs(binder, [](Wave &) {});
}

/// Whether the register is not zero. One defined set bit settles it, whatever the others hold.
bool isNonZero(Wave &wave, unsigned number, unsigned dwords) {
  Scalar scalar = wave.readScalar(number, dwords);
  if (scalar.poison != 0 && (scalar.value & ~scalar.poison) == 0)
    wave.faultOnPoison(registerName(wave.kernel, number), "a branch");
  return scalar.value != 0;
}

bool bindBranch(Binder &binder) {
  StringRef name = binder.name;
  uint64_t next = binder.instruction.address + binder.instruction.size;
  uint32_t penalty =
      costOf(CostClass::TakenBranch, binder.target, 32).latency - binder.instruction.cost.issue;
  auto jump = [penalty](Wave &wave, uint64_t address) {
    wave.pc = address;
    wave.clock += penalty;
  };
  auto relative = [&] { return next + 4 * llvm::SignExtend64<16>(binder.immediate()); };

  if (name == "s_branch")
    return bindAs(binder, [jump, to = relative()](Wave &wave) { jump(wave, to); });
  if (StringRef condition = name; condition.consume_front("s_cbranch_")) {
    // No debugger is attached.
    if (condition.starts_with("cdbg"))
      return bindAs(binder, [](Wave &) {});
    unsigned number = llvm::StringSwitch<unsigned>(condition)
                          .StartsWith("scc", reg::scc)
                          .StartsWith("vcc", reg::vcc)
                          .StartsWith("exec", reg::exec)
                          .Default(0);
    unsigned dwords = number == reg::scc ? 1 : binder.maskDwords();
    bool ifNonZero = condition.ends_with("nz") || condition.ends_with("1");
    binder.reads(Operand::scalar(number), dwords);
    return number != 0 && bindAs(binder, [=, to = relative()](Wave &wave) {
             if (isNonZero(wave, number, dwords) == ifNonZero)
               jump(wave, to);
           });
  }

  auto is = [&](StringRef old, StringRef renamed) { return name == old || name == renamed; };
  if (is("s_getpc_b64", "s_get_pc_i64"))
    return bindAs(binder, [next, link = binder.scalarOutput(0, 2)](Wave &wave) {
      wave.write(link, 2, {imageBase + next});
    });
  if (is("s_call_b64", "s_call_i64"))
    return bindAs(binder, [=, link = binder.scalarOutput(0, 2), to = relative()](Wave &wave) {
      wave.write(link, 2, {imageBase + next});
      jump(wave, to);
    });
  if (name == "s_add_pc_i64")
    return bindAs(binder, [=, offset = binder.input(0, 2)](Wave &wave) {
      jump(wave, next + (offset.isScalar() ? wave.readDefined(offset, 2, "a branch")
                                           : offset.constant(Type::I64)));
    });
  bool links = is("s_swappc_b64", "s_swap_pc_i64");
  if (!links && !is("s_setpc_b64", "s_set_pc_i64"))
    return false;
  Operand link = links ? binder.scalarOutput(0, 2) : Operand();
  return bindAs(binder, [=, to = binder.input(links ? 1 : 0, 2)](Wave &wave) {
    jump(wave, wave.readDefined(to, 2, "a branch") - imageBase);
    wave.write(link, 2, {imageBase + next});
  });
}

bool bindWait(Binder &binder) {
  StringRef name = binder.name;
  if (name == "s_wait_idle")
    return bindAs(binder, [](Wave &wave) { wave.waitForEverything(); });
  if (!name.starts_with("s_wait"))
    return false;
  uint32_t immediate = binder.immediate();
  SmallVector<std::pair<Queue, unsigned>, 5> waits;
  // The largest value of a field means no wait.
  auto add = [&](std::initializer_list<Queue> queues, unsigned count, unsigned fieldBits = 6) {
    for (Queue queue : queues)
      if (count < lowBits(fieldBits))
        waits.emplace_back(queue, count);
  };
  if (name.starts_with("s_waitcnt_") && !binder.operand(0).isNone())
    binder.unsupported(name + " with a register");

  if (name == "s_waitcnt" && isCdna(binder.target)) {
    add({Queue::VectorLoad, Queue::FlatVector},
        bitField(immediate, 0, 4) | bitField(immediate, 14, 2) << 4);
    add({Queue::Lds, Queue::Scalar, Queue::FlatLds}, bitField(immediate, 8, 4), 4);
  } else if (name == "s_waitcnt" && isGfx12(binder.target)) {
    // RDNA4 ignores the operand, and waits as s_wait_idle does.
    add({Queue::VectorLoad, Queue::VectorStore, Queue::Lds, Queue::Scalar}, 0);
  } else if (name == "s_waitcnt") {
    add({Queue::VectorLoad}, bitField(immediate, 10, 6));
    add({Queue::Lds, Queue::Scalar}, bitField(immediate, 4, 6));
  } else if (name == "s_wait_loadcnt_dscnt" || name == "s_wait_storecnt_dscnt") {
    add({name.contains("load") ? Queue::VectorLoad : Queue::VectorStore},
        bitField(immediate, 8, 6));
    add({Queue::Lds}, bitField(immediate, 0, 6));
  } else if (name == "s_wait_loadcnt" || name == "s_waitcnt_vmcnt") {
    add({Queue::VectorLoad}, immediate);
  } else if (name == "s_wait_storecnt" || name == "s_waitcnt_vscnt") {
    add({Queue::VectorStore}, immediate);
  } else if (name == "s_waitcnt_lgkmcnt") {
    add({Queue::Lds, Queue::Scalar}, immediate);
  } else if (name == "s_wait_dscnt") {
    add({Queue::Lds}, immediate);
  } else if (name == "s_wait_kmcnt") {
    add({Queue::Scalar}, immediate);
  } else if (name == "s_wait_asynccnt") {
    add({Queue::AsyncLoad, Queue::AsyncStore}, immediate);
  } else if (name == "s_wait_tensorcnt") {
    add({Queue::Tensor}, immediate);
  } else {
    return false;
  }
  return bindAs(binder, [waits](Wave &wave) {
    for (auto [queue, count] : waits)
      wave.wait(queue, count);
  });
}

/// A barrier is named by a constant, or by M0, which can also give its number of members.
struct BarrierOperand {
  int number;
  unsigned memberCount;

  static BarrierOperand read(Wave &wave, const Operand &operand) {
    uint64_t value = wave.readDefined(operand, 1, "a barrier");
    if (!operand.isScalar())
      return {int(value), 0};
    return {int(bitField(value, 0, 5)), unsigned(bitField(value, 16, 7))};
  }
};

bool bindBarrier(Binder &binder) {
  StringRef name = binder.name;
  if (name == "s_barrier")
    return bindAs(binder, [](Wave &wave) {
      wave.workgroup.signal(wave, Workgroup::workgroupBarrier);
      wave.workgroup.waitAtBarrier(wave, Workgroup::workgroupBarrier);
    });
  if (name == "s_barrier_wait")
    return bindAs(binder, [number = int16_t(binder.immediate())](Wave &wave) {
      wave.workgroup.waitAtBarrier(wave, number);
    });
  if (name == "s_barrier_leave")
    return bindAs(binder, [](Wave &wave) { wave.workgroup.leave(wave); });
  if (name == "s_barrier_join")
    return bindAs(binder, [operand = binder.input(0, 1)](Wave &wave) {
      wave.workgroup.join(wave, BarrierOperand::read(wave, operand).number);
    });
  if (name == "s_barrier_init")
    return bindAs(binder, [operand = binder.input(0, 1)](Wave &wave) {
      wave.workgroup.setMemberCount(
          wave, BarrierOperand::read(wave, operand).number,
          BarrierOperand::read(wave, Operand::scalar(reg::m0)).memberCount);
    });
  if (name == "s_get_barrier_state") {
    binder.instruction.queues = {Queue::Scalar};
    return bindAs(binder, [out = binder.scalarOutput(0, 1), in = binder.input(1, 1)](Wave &wave) {
      wave.write(out, 1,
                 {wave.workgroup.barrierState(wave, BarrierOperand::read(wave, in).number)});
    });
  }
  if (!name.starts_with("s_barrier_signal"))
    return false;
  Operand isFirst;
  if (name.ends_with("_isfirst")) {
    isFirst = Operand::scalar(reg::scc);
    binder.writes(isFirst, 1);
    binder.instruction.queues = {Queue::Scalar};
  }
  return bindAs(binder, [isFirst, operand = binder.input(0, 1)](Wave &wave) {
    BarrierOperand barrier = BarrierOperand::read(wave, operand);
    if (barrier.memberCount != 0)
      wave.workgroup.setMemberCount(wave, barrier.number, barrier.memberCount);
    wave.write(isFirst, 1, {wave.workgroup.signal(wave, barrier.number)});
  });
}

Handler setModeBits(unsigned first, unsigned count, const Operand &source) {
  return [=](Wave &wave) {
    uint32_t mask = lowBits(count) << first;
    wave.mode = (wave.mode & ~mask) | (wave.readDefined(source, 1, "MODE") << first & mask);
  };
}

bool bindHardwareRegister(Binder &binder) {
  constexpr unsigned modeRegister = 1;
  constexpr unsigned clusterStatusRegister = 28;
  constexpr unsigned schedulingModeRegister = 26;
  StringRef name = binder.name;
  if (name == "s_round_mode" || name == "s_denorm_mode")
    return bindAs(binder, setModeBits(name == "s_round_mode" ? mode::round32 : mode::denormals32, 4,
                                      binder.input(0, 1)));
  bool isWrite = name.starts_with("s_setreg_");
  if (!isWrite && name != "s_getreg_b32")
    return false;
  uint32_t immediate = binder.immediate();
  unsigned id = bitField(immediate, 0, 6);
  unsigned first = bitField(immediate, 6, 5);
  unsigned count = bitField(immediate, 11, 5) + 1;
  if (isWrite && id == modeRegister) {
    Operand value = binder.input(0, 1);
    Handler setBits = setModeBits(first, count, value);
    if (binder.target != Target::Gfx1250)
      return bindAs(binder, std::move(setBits));
    // Whatever field it names, the write takes the VGPR banks from bits 12 to 19 of its value, with
    // the result's first (llvm/llvm-project pull requests 174681 and 186491).
    return bindAs(binder, [=](Wave &wave) {
      setBits(wave);
      wave.operandContext = std::rotr(uint8_t(wave.readDefined(value, 1, "MODE") >> 12), 2);
    });
  }
  if (isWrite && id == schedulingModeRegister && isGfx12(binder.target))
    return bindAs(binder, [](Wave &) {});
  bool isClusterStatus = id == clusterStatusRegister && binder.target == Target::Gfx1250;
  if (isWrite || (id != modeRegister && !isClusterStatus)) {
    binder.unsupported(name + " of hardware register " + Twine(id));
    return true;
  }
  return bindAs(binder, [=, result = binder.scalarOutput(0, 1)](Wave &wave) {
    wave.write(result, 1, {isClusterStatus ? 0 : bitField(wave.mode, first, count)});
  });
}

/// Instructions that change which VGPRs later operands name.
bool bindOperandContext(Binder &binder) {
  constexpr uint32_t indexBits = 0xff;
  constexpr uint32_t fieldBits = 0xf000;
  constexpr uint32_t isIndexing = 1 << 16;
  StringRef name = binder.name;
  if (name == "s_set_vgpr_msb" || name == "s_set_gpr_idx_off")
    return bindAs(binder, [context = name.ends_with("off") ? 0 : binder.immediate() & 0xff](
                              Wave &wave) { wave.operandContext = context; });
  if (!name.consume_front("s_set_gpr_idx_"))
    return false;
  Operand index = name == "mode" ? Operand() : binder.input(0, 1);
  uint32_t fields = binder.immediate() << (name == "mode" ? 12 : 4) & fieldBits;
  uint32_t changed = (name == "mode" ? 0 : indexBits) | (name == "idx" ? 0 : fieldBits);
  binder.writes(Operand::scalar(reg::m0), 1);
  return bindAs(binder, [=, turnsOn = name == "on"](Wave &wave) {
    Scalar m0 = wave.readScalar(reg::m0, 1);
    uint32_t bits = (wave.readDefined(index, 1, "a register index") & indexBits) | fields;
    m0 = {(m0.value & ~changed) | (bits & changed), m0.poison & ~changed};
    wave.writeScalar(reg::m0, 1, m0);
    if (turnsOn || wave.operandContext != 0)
      wave.operandContext = isIndexing | (m0.value & (indexBits | fieldBits));
  });
}

bool bindSystem(Binder &binder) {
  constexpr uint32_t deallocateVgprs = 3;
  constexpr uint32_t getRealTime = 0x83;
  constexpr uint32_t debugTrap = 3;
  StringRef name = binder.name;
  if (name == "s_endpgm")
    return bindAs(binder, [](Wave &wave) { wave.workgroup.end(wave); });
  if ((name == "s_trap" && binder.immediate() == debugTrap) ||
      (name == "s_sendmsg" && !isCdna(binder.target) && binder.immediate() == deallocateVgprs))
    return bindAs(binder, [](Wave &) {});
  if (name == "s_trap" || name == "s_sethalt" || name == "s_code_end" || name == "v_illegal") {
    binder.fault(name == "s_trap" || name == "s_sethalt" ? "the kernel traps"
                                                         : "illegal instruction");
    return true;
  }
  bool isMessage = name.starts_with("s_sendmsg_rtn_") && (binder.immediate() & 0xff) == getRealTime;
  bool isSlow = isMessage || name == "s_memtime" || name == "s_memrealtime";
  if (!isSlow && name != "s_get_shader_cycles_u64")
    return false;
  if (isSlow) {
    binder.instruction.queues = {Queue::Scalar};
    binder.setCost(CostClass::ScalarMemory);
  }
  unsigned dwords = name.ends_with("b32") ? 1 : 2;
  return bindAs(binder, [dwords, result = binder.scalarOutput(0, dwords)](Wave &wave) {
    wave.write(result, dwords, {wave.clock});
  });
}

} // namespace

bool bindControl(Binder &binder) {
  binder.instruction.usesAddress = bindBranch(binder);
  return binder.instruction.usesAddress || bindHint(binder) || bindWait(binder) ||
         bindBarrier(binder) || bindHardwareRegister(binder) || bindOperandContext(binder) ||
         bindSystem(binder);
}

} // namespace waveasm::emulator
