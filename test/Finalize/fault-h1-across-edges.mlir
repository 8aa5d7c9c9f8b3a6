// RUN: waveasm-opt %s --waveasm-hazard-mitigation | FileCheck %s

// The producer ends the loop body and the consumer starts it. The branch is one wait state.
// CHECK-LABEL: @back_edge
waveasm.kernel @back_edge attributes {target = "gfx942", stage = "insert-waitcnt"} {
  waveasm.label 1
  // CHECK:      label 1
  // CHECK-NEXT: s_nop {reason
  // CHECK-NEXT: v_mov_b32_dpp
  waveasm.v_mov_b32_dpp(v<1>, v<0>)
  waveasm.v_mov_b32(v<0>, 0)
  waveasm.s_cbranch_scc1 {target = 1}
  waveasm.label 2
  waveasm.s_endpgm
}

// The path that skips the arm is the shorter one, and a pseudo op takes no time.
// CHECK-LABEL: @skipped_arm
waveasm.kernel @skipped_arm attributes {target = "gfx942", stage = "insert-waitcnt"} {
  waveasm.v_readfirstlane_b32(s<0>, v<0>)
  waveasm.sched_barrier
  waveasm.s_cbranch_scc0 {target = 2}
  waveasm.label 1
  waveasm.s_nop {imm = 7}
  waveasm.label 2
  // CHECK:      label 2
  // CHECK-NEXT: s_nop {imm = 3
  waveasm.global_load_dword(v<1>, v<2>, s<0:1>)
  waveasm.s_endpgm
}

// Only the entry has the sum in flight, and only the back edge has another product. LLVM waits too.
// CHECK-LABEL: @chain_into_a_loop
waveasm.kernel @chain_into_a_loop attributes {target = "gfx942", stage = "insert-waitcnt"} {
  waveasm.v_mfma_f32_16x16x16_f16(v<0:3>, v<8:9>, v<10:11>, 0)
  waveasm.label 1
  // CHECK:      label 1
  // CHECK-NEXT: s_nop {imm = 4
  waveasm.v_mfma_f32_16x16x16_f16(v<0:3>, v<8:9>, v<10:11>, v<0:3>)
  waveasm.s_nop {imm = 15}
  waveasm.v_mfma_f32_16x16x16_f16(v<4:7>, v<8:9>, v<10:11>, v<4:7>)
  waveasm.s_nop {imm = 9}
  waveasm.s_cbranch_scc1 {target = 1}
  waveasm.label 2
  waveasm.s_endpgm
}
