// Small kernels through the allocator, its checker and `flatten`.

#include "waveasm/RegAlloc/RegAlloc.h"
#include "waveasm/Transforms/Passes.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "gtest/gtest.h"

using namespace waveasm;

namespace {

class AllocatorTest : public testing::Test {
protected:
  AllocatorTest() { context.getOrLoadDialect<WaveASMDialect>()->registerAllOps(); }

  /// `%id`, `%zero` and `%one` are defined for the body. Returns whether allocation succeeds.
  bool allocate(const std::string &body, const AllocationOptions &options = {},
                const std::string &chip = "gfx942") {
    mlir::ScopedDiagnosticHandler handler(
        &context, [&](mlir::Diagnostic &report) { diagnostics += report.str(); });
    module = mlir::parseSourceString<mlir::ModuleOp>(
        "waveasm.kernel @k attributes {target = \"" + chip +
            "\", max_workgroup_size = 64} {\n"
            "%id = waveasm.precolored : v<0>\n%zero = waveasm.constant 0\n%one = waveasm.constant "
            "1\n" +
            body + "\n}",
        &context);
    if (!module) {
      ADD_FAILURE() << diagnostics;
      return false;
    }
    kernel = *Kernel::read(&module->getBody()->front());
    lowerExec(kernel);
    fixFlags(kernel);
    flow.emplace(kernel);
    if (failed(allocateRegisters(kernel, options)))
      return false;
    kernel.stage = Stage::LinearScan;
    EXPECT_TRUE(succeeded(verifyKernel(kernel)) && succeeded(checkAllocation(kernel)) &&
                succeeded(flow->checkUnchanged(kernel)))
        << diagnostics;
    code = flatten(kernel);
    return true;
  }

  unsigned count(Opcode opcode) const {
    unsigned total = 0;
    for (const MachineBlock &block : code->blocks)
      total +=
          llvm::count_if(block.insts, [&](MachineInst *inst) { return inst->opcode == opcode; });
    return total;
  }
  unsigned vectorMoves() const { return count(Opcode::v_mov_b32) + 2 * count(Opcode::v_mov_b64); }

  InstOp find(Opcode opcode) const {
    InstOp found;
    kernel.body().walk(
        [&](mlir::Operation *op) { found = !found && InstOp(op).is(opcode) ? InstOp(op) : found; });
    return found;
  }
  static int registerOf(mlir::Value value) { return typeOf(value).reg(); }

  /// Defines `%x0` and on, and then stores them, so that all are live at once.
  static std::string manyValues(unsigned number, const std::string &between = "") {
    std::string loads, stores;
    for (unsigned i = 0; i < number; ++i) {
      std::string name = "%x" + std::to_string(i);
      loads += name + " = waveasm.ds_read_b32 %id : (v<0>) -> vreg\n";
      stores += "waveasm.ds_write_b32 %id, " + name + " : (v<0>, vreg)\n";
    }
    return loads + between + stores;
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::optional<DataFlow> flow;
  Kernel kernel;
  std::unique_ptr<MachineCode> code;
  std::string diagnostics;
};

const std::string kTwoLoads = "%a = waveasm.ds_read_b32 %id : (v<0>) -> vreg\n"
                              "%b = waveasm.ds_read_b32 %id : (v<0>) -> vreg\n";

TEST_F(AllocatorTest, PartsOfATupleAreMadeInPlace) {
  ASSERT_TRUE(allocate(kTwoLoads + "%t = waveasm.pack %b, %a : (vreg, vreg) -> vreg<2>\n"
                                   "waveasm.ds_write_b64 %id, %t : (v<0>, vreg<2>)"));
  EXPECT_EQ(vectorMoves(), 0u);
}

TEST_F(AllocatorTest, AValueInTwoSlotsIsCopied) {
  ASSERT_TRUE(allocate(kTwoLoads + "%t = waveasm.pack %a, %a : (vreg, vreg) -> vreg<2>\n"
                                   "waveasm.ds_write_b64 %id, %t : (v<0>, vreg<2>)"));
  EXPECT_EQ(vectorMoves(), 1u);
}

TEST_F(AllocatorTest, AValueInTwoLiveTuplesIsCopied) {
  ASSERT_TRUE(allocate(kTwoLoads + "%t = waveasm.pack %a, %b : (vreg, vreg) -> vreg<2>\n"
                                   "%u = waveasm.pack %a, %id : (vreg, v<0>) -> vreg<2>\n"
                                   "waveasm.ds_write2_b64 %id, %t, %u : (v<0>, vreg<2>, vreg<2>)"));
  EXPECT_EQ(vectorMoves(), 2u);
}

TEST_F(AllocatorTest, AnExtractIntoAnotherSlotIsCopied) {
  ASSERT_TRUE(allocate("%t = waveasm.ds_read_b64 %id : (v<0>) -> vreg<2>\n"
                       "%high = waveasm.extract %t {offset = 1} : (vreg<2>) -> vreg\n"
                       "%u = waveasm.pack %high, %zero : (vreg, imm) -> vreg<2>\n"
                       "waveasm.ds_write2_b64 %id, %t, %u : (v<0>, vreg<2>, vreg<2>)"));
  EXPECT_EQ(vectorMoves(), 2u);
}

TEST_F(AllocatorTest, TheDeadHalfOfATupleIsReused) {
  ASSERT_TRUE(allocate("%t = waveasm.ds_read_b128 %id : (v<0>) -> vreg<4>\n"
                       "%x = waveasm.extract %t : (vreg<4>) -> vreg\n"
                       "%w = waveasm.extract %t {offset = 3} : (vreg<4>) -> vreg\n" +
                           manyValues(3) + "waveasm.ds_write2_b32 %id, %x, %w : (v<0>, vreg, vreg)",
                       {.maxVgprs = 6, .maxAgprs = 0, .forbidScratchSpills = true}));
}

TEST_F(AllocatorTest, VectorTuplesAreAlignedOnlyWhereTheTargetAsks) {
  std::string body = "%t = waveasm.ds_read_b64 %id : (v<0>) -> vreg<2>\n"
                     "waveasm.ds_write_b64 %id, %t : (v<0>, vreg<2>)";
  ASSERT_TRUE(allocate(body));
  EXPECT_EQ(registerOf(find(Opcode::ds_read_b64).result()), 2);
  ASSERT_TRUE(allocate(body, {}, "gfx1100"));
  EXPECT_EQ(registerOf(find(Opcode::ds_read_b64).result()), 1);
}

TEST_F(AllocatorTest, AMisalignedPartIsCopied) {
  ASSERT_TRUE(allocate("%t = waveasm.ds_read_b128 %id : (v<0>) -> vreg<4>\n"
                       "%middle = waveasm.extract %t {offset = 1} : (vreg<4>) -> vreg<2>\n"
                       "waveasm.ds_write_b64 %id, %middle : (v<0>, vreg<2>)"));
  EXPECT_EQ(vectorMoves(), 2u);
}

TEST_F(AllocatorTest, DescriptorsStartAtAMultipleOfFour) {
  ASSERT_TRUE(
      allocate("%s = waveasm.s_mov_b32 %one : (imm) -> s<0>\n"
               "%d = waveasm.pack %zero, %zero, %zero, %zero : (imm, imm, imm, imm) -> sreg<4>\n"
               "waveasm.buffer_store_dword %id, %id, %d, %s : (v<0>, v<0>, sreg<4>, s<0>)"));
  EXPECT_EQ(registerOf(find(Opcode::pack).result()), 4);
}

TEST_F(AllocatorTest, ATiedSourceIsCopiedOnlyIfItLivesOn) {
  std::string sum = kTwoLoads + "%c = waveasm.v_fmac_f32 %a, %a, %b : (vreg, vreg, vreg) -> vreg\n";
  ASSERT_TRUE(allocate(sum + "waveasm.ds_write_b32 %id, %c : (v<0>, vreg)"));
  EXPECT_EQ(vectorMoves(), 0u);
  ASSERT_TRUE(allocate(sum + "waveasm.ds_write_b32 %b, %c : (vreg, vreg)"));
  EXPECT_EQ(vectorMoves(), 1u);
}

TEST_F(AllocatorTest, AnEarlyClobberResultAvoidsDyingSources) {
  ASSERT_TRUE(allocate(
      "%t = waveasm.ds_read_b64 %id : (v<0>) -> vreg<2>\n"
      "%d = waveasm.v_mfma_f32_32x32x8_f16 %t, %t, %zero : (vreg<2>, vreg<2>, imm) -> vreg<16>"));
  InstOp product = find(Opcode::v_mfma_f32_32x32x8_f16);
  EXPECT_GE(registerOf(product.operand(0)), registerOf(product.result()) + 16);
}

/// A loop that carries `%p` and `%q`, from `%a` and `%b`.
std::string loopYielding(const std::string &body, const std::string &values,
                         const std::string &after = "") {
  return kTwoLoads + "%r:2 = waveasm.loop (%p = %a, %q = %b) : (vreg, vreg) -> (vreg, vreg) {\n" +
         body +
         "%more = waveasm.s_cmp_eq_u32 %zero, %one : (imm, imm) -> scc\n"
         "waveasm.yield %more, " +
         values +
         " : (scc, vreg, vreg)\n}\n"
         "waveasm.ds_write_b32 %r#0, %r#1 : (vreg, vreg)\n" +
         after;
}
const std::string kSum = "%sum = waveasm.v_add_u32 %p, %q : (vreg, vreg) -> vreg\n";

TEST_F(AllocatorTest, CarriedValuesStayInOneRegister) {
  ASSERT_TRUE(allocate(loopYielding(kSum, "%sum, %q")));
  EXPECT_EQ(vectorMoves(), 0u);
}

TEST_F(AllocatorTest, AnInitialValueReadAfterTheLoopIsCopied) {
  ASSERT_TRUE(
      allocate(loopYielding(kSum, "%sum, %q", "waveasm.ds_write_b32 %id, %a : (v<0>, vreg)")));
  EXPECT_EQ(vectorMoves(), 1u);
}

TEST_F(AllocatorTest, AnArgumentReadAfterItsUpdateIsCopied) {
  ASSERT_TRUE(
      allocate(loopYielding(kSum + "waveasm.ds_write_b32 %p, %sum : (vreg, vreg)\n", "%sum, %q")));
  EXPECT_EQ(vectorMoves(), 1u);
}

TEST_F(AllocatorTest, ExchangedValuesAreSwapped) {
  ASSERT_TRUE(allocate(loopYielding("", "%q, %p")));
  EXPECT_EQ(count(Opcode::v_swap_b32), 1u);
  EXPECT_EQ(vectorMoves(), 0u);
}

TEST_F(AllocatorTest, ACarriedConditionSurvivesTheBackEdge) {
  ASSERT_TRUE(allocate("%first = waveasm.v_cmp_eq_u32 %zero, %id : (imm, v<0>) -> mask\n"
                       "%r = waveasm.loop (%m = %first) : (mask) -> mask {\n"
                       "%next = waveasm.v_cmp_eq_u32 %one, %id : (imm, v<0>) -> mask\n"
                       "waveasm.yield %m, %next : (mask, mask)\n}"));
  InstOp loop = find(Opcode::loop);
  EXPECT_NE(registerOf(loop.condition()), registerOf(loop.result()));
}

TEST_F(AllocatorTest, SpillsGoToAgprsBeforeScratch) {
  ASSERT_TRUE(allocate(manyValues(12), {.maxVgprs = 8, .maxAgprs = 2}));
  EXPECT_EQ(count(Opcode::v_accvgpr_write_b32), 2u);
  EXPECT_EQ(count(Opcode::scratch_store_dword), 3u);
  EXPECT_EQ(kernel.info.scratchBytes, 12u);
}

TEST_F(AllocatorTest, OneInstructionsOperandsAreEnough) {
  EXPECT_TRUE(allocate(manyValues(40), {.maxVgprs = 2, .maxAgprs = 0}));
  EXPECT_FALSE(allocate(manyValues(40), {.maxVgprs = 1, .maxAgprs = 0}));
  EXPECT_NE(diagnostics.find("needs 2 VGPRs here for one instruction"), std::string::npos)
      << diagnostics;
}

TEST_F(AllocatorTest, TheDataFlowShowsAReloadFromAnotherSlot) {
  ASSERT_TRUE(allocate(manyValues(12), {.maxVgprs = 8, .maxAgprs = 0}));
  find(Opcode::reload).modifiers().offset ^= 1;
  mlir::ScopedDiagnosticHandler handler(&context, [](mlir::Diagnostic &) {});
  EXPECT_TRUE(succeeded(checkAllocation(kernel)));
  EXPECT_TRUE(failed(flow->checkUnchanged(kernel)));
}

TEST_F(AllocatorTest, TheCheckerFindsAnOverwrittenValue) {
  ASSERT_TRUE(allocate(manyValues(2)));
  mlir::Value first = find(Opcode::ds_read_b32).result();
  first.getDefiningOp()->getNextNode()->getResult(0).setType(first.getType());
  mlir::ScopedDiagnosticHandler handler(&context, [](mlir::Diagnostic &) {});
  EXPECT_TRUE(failed(checkAllocation(kernel)));
}

} // namespace
