// RUN: waveasm-opt %s --waveasm-shrink | FileCheck %s

// The scalar source moves to the one place where the short form takes it.
// CHECK-LABEL: @exchanged_sources
waveasm.kernel @exchanged_sources attributes {target = "gfx942", stage = "flatten", optimize} {
  // CHECK: v_subrev_u32(v<0>, s<0>, v<1>) {encoding = "short"}
  waveasm.v_sub_u32(v<0>, v<1>, s<0>)
  waveasm.s_endpgm
}

// Independent instructions pair across one that depends on neither.
// CHECK-LABEL: @dual_issue
waveasm.kernel @dual_issue attributes {target = "gfx1100", stage = "flatten", optimize} {
  // CHECK-NEXT: v_mov_b32(v<0>, 0) {encoding = "dual_first"}
  // CHECK-NEXT: v_add_f32(v<1>, v<2>, v<3>) {encoding = "dual_second"}
  // CHECK-NEXT: v_not_b32
  waveasm.v_mov_b32(v<0>, 0)
  waveasm.v_not_b32(v<4>, v<5>)
  waveasm.v_add_f32(v<1>, v<2>, v<3>)
  waveasm.s_endpgm
}

// Without `optimize`, only the encodings change.
// CHECK-LABEL: @written_order
waveasm.kernel @written_order attributes {target = "gfx1100", stage = "flatten"} {
  // CHECK-NEXT: v_mov_b32(v<0>, 0) {encoding = "short"}
  // CHECK-NEXT: v_mov_b32(v<1>, 0) {encoding = "short"}
  waveasm.v_mov_b32(v<0>, 0)
  waveasm.v_mov_b32(v<1>, 0)
  waveasm.s_endpgm
}

// An accumulator that the assembly does not name still ties its port to one block of 256 VGPRs.
// CHECK-LABEL: @dual_issue_blocks
waveasm.kernel @dual_issue_blocks attributes {target = "gfx1250", stage = "flatten", optimize} {
  // CHECK-NEXT: v<0>, {{.*}}"dual_
  // CHECK-NEXT: v<1>, {{.*}}"dual_
  waveasm.v_fmac_f32(v<0>, v<4>, v<9>, v<0>)
  waveasm.v_fma_f32(v<1>, v<6>, v<11>, v<3>)
  waveasm.s_nop
  // CHECK-NOT: "dual_
  waveasm.v_fmac_f32(v<0>, v<4>, v<9>, v<0>)
  waveasm.v_fma_f32(v<1>, v<6>, v<11>, v<259>)
  waveasm.s_endpgm
}
