// From allocated regions to blocks of machine instructions.

#include "Internal.h"
#include "waveasm/RegAlloc/ParallelCopy.h"

using namespace mlir;

namespace waveasm {
namespace {

using enum Opcode;
using Operand = MachineOperand;

class Flattener {
public:
  explicit Flattener(const Kernel &kernel)
      : kernel(kernel), target(kernel.target()), layout(kernel.spills),
        code(std::make_unique<MachineCode>()), exec(Operand::exec(target)) {
    code->kernel = kernel.info;
    code->spareSgprs = layout.spareSgprs;
  }

  std::unique_ptr<MachineCode> run() {
    startBlock();
    if (code->hasPreloadEntry())
      loadPreloadedArguments();
    flattenBlock(kernel.body());
    std::vector<MachineInst *> &last = code->blocks.back().insts;
    if (last.empty() || !last.back()->row().has(flag::NoFallThrough))
      emit(s_endpgm, {});
    return std::move(code);
  }

private:
  unsigned startBlock(bool isOnlyFallenInto = false) {
    if (!isOnlyFallenInto)
      constants.clear();
    code->blocks.emplace_back();
    return code->blocks.size() - 1;
  }

  static uint32_t keyOf(Operand range, unsigned dword = 0) {
    return unsigned(range.bank) << 16 | (range.reg + dword);
  }

  MachineInst *emit(Opcode opcode, ArrayRef<Operand> operands) {
    MachineInst *inst = code->create(opcode, operands, location, reason);
    if (!constants.empty())
      for (const Operand &result : inst->results())
        for (unsigned i = 0; i < result.width; ++i)
          constants.erase(keyOf(result, i));
    return code->blocks.back().insts.emplace_back(inst);
  }
  Opcode forWave(Opcode narrow, Opcode wide) const { return target.waveSize == 32 ? narrow : wide; }
  void moveMask(Operand to, Operand from) { emit(forWave(s_mov_b32, s_mov_b64), {to, from}); }

  Operand operandOf(Value value) const {
    RegType type = typeOf(value);
    return type.is(Bank::Imm) ? Operand::constant(definingInst(value).properties().value)
                              : machineOperandOf(type, target);
  }

  /// Older firmware ignores the request to preload, and enters here (known-faults K1).
  void loadPreloadedArguments() {
    reason = "for firmware that does not preload";
    unsigned first = firstPreloadSgpr(kernel.info), count = kernel.info.preloadedDwords;
    Operand pointer = Operand::sgpr(sgprOf(LaunchInput::KernargPointer, kernel.info), 2);
    for (unsigned done = 0, width; done < count; done += width) {
      constexpr Opcode kLoads[] = {s_load_dword, s_load_dwordx2, s_load_dwordx4, s_load_dwordx8};
      width = std::min(llvm::bit_floor(count - done), 8u);
      while ((first + done) % registerAlignment(Bank::Sgpr, width, target))
        width /= 2;
      Modifiers &modifiers = emit(kLoads[llvm::Log2_32(width)],
                                  {Operand::sgpr(first + done, width), pointer, Operand::off()})
                                 ->modifiers;
      modifiers.offset = done * 4;
      modifiers.invariant = true;
    }
    emit(drain, {})->modifiers.imm = drains::ScalarLoads;
    emit(s_branch, {})->modifiers.target = 1;
    startBlock();
  }

  void resolve(ArrayRef<Move> moves) {
    if (!moves.empty())
      resolveParallelCopy(
          moves, target, {layout.spareSgprs, layout.spareVgpr},
          [&](Opcode opcode, ArrayRef<Operand> operands) { emit(opcode, operands); });
  }

  static bool isUndefined(Value value, unsigned dword, const Target &target) {
    InstOp source = definingInst(value);
    if (!source || source.is(undef) || source.row().format != Format::Structural ||
        source.isRegion())
      return source && source.is(undef);
    bool result = false;
    forEachCopy(source, target,
                [&](Value, unsigned to, Value from, unsigned offset, unsigned count) {
                  if (dword - to < count)
                    result = isUndefined(from, offset + dword - to, target);
                });
    return result;
  }

  void emitCopies(InstOp op, const char *why) {
    SmallVector<Move, 16> moves;
    forEachCopy(op, target,
                [&](Value to, unsigned toOffset, Value from, unsigned fromOffset, unsigned count) {
                  Operand destination = operandOf(to), source = operandOf(from);
                  if (source.bank == destination.bank &&
                      source.reg + fromOffset == destination.reg + toOffset)
                    return;
                  for (unsigned i = 0; i < count; ++i)
                    if (!isUndefined(from, fromOffset + i, target))
                      moves.push_back(
                          {Operand::range(destination.bank, destination.reg + toOffset + i),
                           source.isRegister()
                               ? Operand::range(source.bank, source.reg + fromOffset + i)
                               : Operand::constant(uint32_t(source.bits))});
                });
    llvm::erase_if(moves, [&](const Move &move) {
      auto known = constants.find(keyOf(move.to));
      return !move.from.isRegister() && known != constants.end() && known->second == move.from.bits;
    });
    // Setting a constant is the kernel's own work, not the allocator's.
    bool movesRegisters = llvm::any_of(moves, [](const Move &move) {
      return move.from.bank == move.to.bank || move.from.isVector();
    });
    reason = op.properties().reason ? op.properties().reason : movesRegisters ? why : nullptr;
    resolve(moves);
    reason = nullptr;
    for (const Move &move : moves)
      if (!move.from.isRegister() && kernel.optimize)
        constants[keyOf(move.to)] = move.from.bits;
  }

  void emitInst(InstOp op) {
    const InstInfo &row = op.row();
    if (row.numSources &&
        llvm::any_of(row.sources(), [](const OperandSpec &spec) { return spec.tiedResult >= 0; }))
      emitCopies(op, "the next instruction overwrites its source");
    SmallVector<Operand, kMaxOperands> operands;
    for (Value result : op->getResults())
      operands.push_back(operandOf(result));
    for (auto [use, spec] : llvm::zip(op->getOpOperands(), row.sources())) {
      Operand source = spec.tiedResult >= 0 ? operands[spec.tiedResult] : operandOf(use.get());
      source.bits = constantBits(source.bits, spec);
      operands.push_back(source);
    }
    if (llvm::any_of(llvm::drop_begin(operands, row.numResults),
                     [&](Operand source) { return source.overlaps(newestLoad); }))
      newestLoad = {};
    if (row.isVmem() && row.numResults)
      newestLoad = operands[0];
    reason = op.properties().reason;
    emit(row.opcode, operands)->modifiers = op.modifiers();
  }

  // Spills.

  void emitScalarSpill(Operand value, unsigned slot, bool isStore) {
    for (unsigned i = 0; i < value.width; ++i) {
      Operand holder = Operand::vgpr(layout.firstLaneVgpr + (slot + i) / target.waveSize);
      Operand lane = Operand::constant((slot + i) % target.waveSize),
              word = Operand::sgpr(value.reg + i);
      if (isStore)
        emit(v_writelane_b32, {holder, word, lane});
      else
        emit(v_readlane_b32, {word, holder, lane});
    }
  }

  /// `spare` is an SGPR for offsets that do not fit the instruction, if one is free.
  void emitVectorSpill(Operand value, unsigned slot, bool isStore, Operand spare) {
    constexpr Opcode kRows[2][4] = {
        {scratch_load_dword, scratch_load_dwordx2, scratch_load_dwordx3, scratch_load_dwordx4},
        {scratch_store_dword, scratch_store_dwordx2, scratch_store_dwordx3, scratch_store_dwordx4}};
    for (unsigned i = 0, width; i < value.width; i += width) {
      width =
          slot + i < layout.numAgprs || (value.reg + i) % registerAlignment(value.bank, 2, target)
              ? 1
              : std::min(value.width - i, 4u);
      Operand part = Operand::range(value.bank, value.reg + i, width);
      if (slot + i < layout.numAgprs) {
        Operand holder = Operand::range(Bank::Agpr, layout.firstAgpr + slot + i);
        resolve(isStore ? Move{holder, part} : Move{part, holder});
        continue;
      }
      int32_t offset = layout.scratchOffset + 4 * (slot + i - layout.numAgprs);
      Operand base = Operand::off();
      if (!target.offsetRange(MemoryFamily::Scratch).contains(offset))
        emit(s_mov_b32, {base = spare, Operand::constant(std::exchange(offset, 0))});
      (isStore ? emit(kRows[1][width - 1], {Operand::off(), part, base})
               : emit(kRows[0][width - 1], {part, Operand::off(), base}))
          ->modifiers.offset = offset;
    }
  }

  /// `body` gets an SGPR for `emitVectorSpill`.
  void underExec(uint64_t lanes, function_ref<void(Operand)> body) {
    Operand saved = Operand::sgpr(layout.spareSgprs, target.maskWidth());
    moveMask(saved, exec);
    moveMask(exec, Operand::constant(target.waveSize == 32 ? uint32_t(lanes) : lanes));
    body(Operand::sgpr(layout.spareSgprs + 2));
    moveMask(exec, saved);
  }

  void emitScalarSpillAsVector(Operand value, unsigned slot, bool isStore) {
    Operand borrowed = Operand::vgpr(0);
    underExec(1, [&](Operand spare) {
      emitVectorSpill(borrowed, layout.firstScalarSlot - 1, true, spare);
      for (unsigned i = 0; i < value.width; ++i) {
        Operand word = Operand::sgpr(value.reg + i);
        if (isStore)
          emit(v_mov_b32, {borrowed, word});
        emitVectorSpill(borrowed, layout.firstScalarSlot + slot + i, isStore, spare);
        if (!isStore)
          emit(v_readfirstlane_b32, {word, borrowed});
      }
      emitVectorSpill(borrowed, layout.firstScalarSlot - 1, false, spare);
    });
  }

  void emitSpill(InstOp op) {
    bool isStore = op.is(Opcode::spill);
    Operand value = operandOf(isStore ? op.operand(0) : op.result());
    unsigned slot = op.modifiers().offset;
    reason = isStore ? "spill" : "reload";
    if (!value.isVector() && layout.firstScalarSlot >= 0)
      emitScalarSpillAsVector(value, slot, isStore);
    else if (!value.isVector())
      emitScalarSpill(value, slot, isStore);
    else if (op.modifiers().imm & spills::WholeWave)
      underExec(UINT64_MAX, [&](Operand spare) { emitVectorSpill(value, slot, isStore, spare); });
    else
      emitVectorSpill(value, slot, isStore, Operand::sgpr(layout.spareSgprs));
  }

  // Regions.

  /// The copy of EXEC just before a divergent `if`, which then becomes part of its saveexec.
  InstOp execSaveOf(InstOp region) {
    InstOp before = region->getPrevNode();
    bool isSave = before && before.is(forWave(s_mov_b32, s_mov_b64)) &&
                  typeOf(before.operand(0)).is(Bank::Exec) &&
                  typeOf(before.result()).is(Bank::Mask) && before.result().hasOneUse() &&
                  InstOp(*before->user_begin()).is(restore_exec);
    return isSave && region.is(if_) && region.isDivergent() ? before : InstOp();
  }

  void narrowExec(InstOp region) {
    bool inverted = region.modifiers().imm & control::Inverted;
    Operand condition = operandOf(region.condition());
    if (InstOp save = execSaveOf(region))
      emit(inverted ? forWave(s_andn1_saveexec_b32, s_andn1_saveexec_b64)
                    : forWave(s_and_saveexec_b32, s_and_saveexec_b64),
           {operandOf(save.result()), condition});
    else
      emit(inverted ? forWave(s_andn2_b32, s_andn2_b64) : forWave(s_and_b32, s_and_b64),
           {exec, exec, condition});
  }

  void flattenArm(InstOp region, unsigned index) {
    flattenBlock(region.body(index));
    location = region.yield(index)->getLoc().getAsOpaquePointer();
    emitCopies(region.yield(index),
               region.is(loop) ? "carried to the next trip" : "result of a branch");
  }

  void flattenLoop(InstOp op) {
    unsigned header = startBlock();
    flattenArm(op, 0);
    if (op.isDivergent())
      narrowExec(op);
    bool inverted = op.modifiers().imm & control::Inverted;
    emit(op.isDivergent() ? s_cbranch_execnz
         : inverted       ? s_cbranch_scc0
                          : s_cbranch_scc1,
         {})
        ->modifiers.target = header;
    startBlock();
  }

  /// With no lane active, a few instructions cost less than the branch round them. A load is then
  /// waited for although it brings nothing. But one that may be skipped cannot be counted on, so a
  /// wait for an earlier load would have to be for both.
  bool isCheapWithoutLanes(const MachineBlock &block, bool followsLoad) const {
    constexpr size_t kMostInstructions = 8;
    return block.insts.size() <= kMostInstructions &&
           llvm::none_of(block.insts, [&](const MachineInst *inst) {
             return inst->row().has(flag::NeedsActiveLane | flag::Wait) ||
                    (inst->row().has(flag::MayLoad) && !(followsLoad && inst->row().isVmem())) ||
                    inst->row().motion == Motion::Fence ||
                    (!inst->results().empty() && inst->results()[0].bank == Bank::Exec &&
                     inst->sources()[0].bank == Bank::Imm);
           });
  }

  void flattenIf(InstOp op) {
    bool inverted = op.modifiers().imm & control::Inverted;
    if (op.isDivergent())
      narrowExec(op);
    MachineInst *skip = emit(op.isDivergent() ? s_cbranch_execz
                             : inverted       ? s_cbranch_scc1
                                              : s_cbranch_scc0,
                             {});
    unsigned first = startBlock(/*isOnlyFallenInto=*/true);
    bool followsLoad = newestLoad.isRegister();
    flattenArm(op, 0);
    if (op->getNumRegions() == 2) {
      MachineInst *overElse = emit(s_branch, {});
      std::exchange(skip, overElse)->modifiers.target = startBlock();
      flattenArm(op, 1);
    } else if (op.isDivergent() && first + 1 == code->blocks.size() &&
               isCheapWithoutLanes(code->blocks[first], followsLoad)) {
      std::vector<MachineInst *> &before = code->blocks[first - 1].insts;
      before.pop_back();
      llvm::append_range(before, code->blocks[first].insts);
      code->blocks.pop_back();
      constants.clear();
      return;
    }
    skip->modifiers.target = startBlock();
  }

  void flattenBlock(Block &block) {
    for (Operation &raw : block) {
      InstOp op = &raw;
      op.prefetch();
      location = op->getLoc().getAsOpaquePointer();
      reason = nullptr;
      if (op.row().format != Format::Structural) {
        if (InstOp next = op->getNextNode(); !next || !next.isRegion() || execSaveOf(next) != op)
          emitInst(op);
      } else if (op.is(restore_exec)) {
        constants.clear();
        moveMask(exec, operandOf(op.operand(0)));
      } else if (op.is(Opcode::spill) || op.is(reload)) {
        emitSpill(op);
      } else if (op.isRegion()) {
        emitCopies(op, op.is(loop) ? "initial value of a loop" : "result of a branch");
        op.is(loop) ? flattenLoop(op) : flattenIf(op);
      } else if (op->getNumOperands() && !op.is(yield)) {
        emitCopies(op, "part of a tuple");
      }
    }
  }

  const Kernel &kernel;
  const Target &target;
  const SpillLayout &layout;
  std::unique_ptr<MachineCode> code;
  Operand exec;
  /// The result of the last load from memory, until something reads it.
  Operand newestLoad;
  /// Registers that copies have set to constants, in every lane that is active now.
  llvm::SmallDenseMap<uint32_t, uint64_t, 8> constants;
  SourceLocation location = nullptr;
  const char *reason = nullptr;
};

} // namespace

std::unique_ptr<MachineCode> flatten(const Kernel &kernel) { return Flattener(kernel).run(); }

} // namespace waveasm
