// C = A * transpose(B) on gfx942, written by hand. A is m x k and B is n x k, both f16; C is f32.
// Each workgroup is one wave, and keeps a 32x32 tile of C in a[0:15]. m, n and k are multiples of 32.
// Each matrix is under 4 GiB. Arguments: A, B, C, n, k.
// Launch an (m / 32) x (n / 32) grid of 64 threads.
waveasm.kernel @gemm attributes {
    target = "gfx942", workgroup_size = [64, 1, 1],
    arguments = [{size = 8, kind = "global_buffer"}, {size = 8, kind = "global_buffer"},
                 {size = 8, kind = "global_buffer"}, {size = 4}, {size = 4}],
    inputs = ["kernarg_pointer", "workgroup_id_x", "workgroup_id_y"]} {
  %kernarg = waveasm.precolored : s<0:1>
  %tileRow = waveasm.precolored : s<2>
  %tileColumn = waveasm.precolored : s<3>
  %lane = waveasm.precolored : v<0>
  %off = waveasm.off
  %c0 = waveasm.constant 0
  %c1 = waveasm.constant 1
  %c2 = waveasm.constant 2
  %c3 = waveasm.constant 3
  %c4 = waveasm.constant 4
  %c5 = waveasm.constant 5
  %c15 = waveasm.constant 15
  %c32 = waveasm.constant 32
  %c64 = waveasm.constant 64

  %arguments = waveasm.s_load_dwordx8 %kernarg, %off {invariant} : (s<0:1>, off) -> sreg<8>
  %a = waveasm.extract %arguments : (sreg<8>) -> sreg<2>
  %b = waveasm.extract %arguments {offset = 2} : (sreg<8>) -> sreg<2>
  %c = waveasm.extract %arguments {offset = 4} : (sreg<8>) -> sreg<2>
  %n = waveasm.extract %arguments {offset = 6} : (sreg<8>) -> sreg
  %k = waveasm.extract %arguments {offset = 7} : (sreg<8>) -> sreg

  // A lane feeds row (lane % 16) of each 16x16 block, from column 4 * (lane / 16).
  %inBlock = waveasm.v_and_b32 %c15, %lane : (imm, v<0>) -> vreg
  %quarter = waveasm.v_lshrrev_b32 %c4, %lane : (imm, v<0>) -> vreg
  %quarterBytes = waveasm.v_lshlrev_b32 %c3, %quarter : (imm, vreg) -> vreg
  %rowA = waveasm.v_lshl_add_u32 %tileRow, %c5, %inBlock : (s<2>, imm, vreg) -> vreg
  %rowB = waveasm.v_lshl_add_u32 %tileColumn, %c5, %inBlock : (s<3>, imm, vreg) -> vreg
  %rowBytes:2 = waveasm.s_lshl_b32 %k, %c1 : (sreg, imm) -> (sreg, scc)
  %firstA0 = waveasm.v_mad_u32_u24 %rowA, %rowBytes#0, %quarterBytes : (vreg, sreg, vreg) -> vreg
  %firstB0 = waveasm.v_mad_u32_u24 %rowB, %rowBytes#0, %quarterBytes : (vreg, sreg, vreg) -> vreg
  %firstA1 = waveasm.v_lshl_add_u32 %k, %c5, %firstA0 : (sreg, imm, vreg) -> vreg
  %firstB1 = waveasm.v_lshl_add_u32 %k, %c5, %firstB0 : (sreg, imm, vreg) -> vreg

  %startA0 = waveasm.global_load_dwordx2 %firstA0, %a : (vreg, sreg<2>) -> vreg<2>
  %startA1 = waveasm.global_load_dwordx2 %firstA1, %a : (vreg, sreg<2>) -> vreg<2>
  %startB0 = waveasm.global_load_dwordx2 %firstB0, %b : (vreg, sreg<2>) -> vreg<2>
  %startB1 = waveasm.global_load_dwordx2 %firstB1, %b : (vreg, sreg<2>) -> vreg<2>

  // Each half of a trip loads 16 columns while it multiplies the 16 before them.
  %end:13 = waveasm.loop (%c00 = %c0, %c01 = %c0, %c10 = %c0, %c11 = %c0, %left = %k,
                          %a0 = %startA0, %a1 = %startA1, %b0 = %startB0, %b1 = %startB1,
                          %atA0 = %firstA0, %atA1 = %firstA1, %atB0 = %firstB0, %atB1 = %firstB1)
      : (imm, imm, imm, imm, sreg, vreg<2>, vreg<2>, vreg<2>, vreg<2>, vreg, vreg, vreg, vreg)
     -> (a<0:3>, a<4:7>, a<8:11>, a<12:15>, sreg, vreg<2>, vreg<2>, vreg<2>, vreg<2>, vreg, vreg, vreg, vreg) {
    %oddA0 = waveasm.global_load_dwordx2 %atA0, %a {offset = 32} : (vreg, sreg<2>) -> vreg<2>
    %oddA1 = waveasm.global_load_dwordx2 %atA1, %a {offset = 32} : (vreg, sreg<2>) -> vreg<2>
    %oddB0 = waveasm.global_load_dwordx2 %atB0, %b {offset = 32} : (vreg, sreg<2>) -> vreg<2>
    %oddB1 = waveasm.global_load_dwordx2 %atB1, %b {offset = 32} : (vreg, sreg<2>) -> vreg<2>
    // One written wait for all four factors. The second half leaves it to the compiler.
    waveasm.s_waitcnt {vmcnt = 4}
    %h00 = waveasm.v_mfma_f32_16x16x16_f16 %b0, %a0, %c00 : (vreg<2>, vreg<2>, a<0:3>) -> a<0:3>
    %h01 = waveasm.v_mfma_f32_16x16x16_f16 %b1, %a0, %c01 : (vreg<2>, vreg<2>, a<4:7>) -> a<4:7>
    %h10 = waveasm.v_mfma_f32_16x16x16_f16 %b0, %a1, %c10 : (vreg<2>, vreg<2>, a<8:11>) -> a<8:11>
    %h11 = waveasm.v_mfma_f32_16x16x16_f16 %b1, %a1, %c11 : (vreg<2>, vreg<2>, a<12:15>) -> a<12:15>

    // The last trip stays where it is, so as not to read past the end.
    %nextLeft:2 = waveasm.s_sub_u32 %left, %c32 : (sreg, imm) -> (sreg, scc)
    %more = waveasm.s_cmp_lg_u32 %nextLeft#0, %c0 : (sreg, imm) -> scc
    %step = waveasm.s_cselect_b32 %c64, %c0, %more : (imm, imm, scc) -> sreg
    %toA0 = waveasm.v_add_u32 %step, %atA0 : (sreg, vreg) -> vreg
    %toA1 = waveasm.v_add_u32 %step, %atA1 : (sreg, vreg) -> vreg
    %toB0 = waveasm.v_add_u32 %step, %atB0 : (sreg, vreg) -> vreg
    %toB1 = waveasm.v_add_u32 %step, %atB1 : (sreg, vreg) -> vreg
    %evenA0 = waveasm.global_load_dwordx2 %toA0, %a : (vreg, sreg<2>) -> vreg<2>
    %evenA1 = waveasm.global_load_dwordx2 %toA1, %a : (vreg, sreg<2>) -> vreg<2>
    %evenB0 = waveasm.global_load_dwordx2 %toB0, %b : (vreg, sreg<2>) -> vreg<2>
    %evenB1 = waveasm.global_load_dwordx2 %toB1, %b : (vreg, sreg<2>) -> vreg<2>
    %d00 = waveasm.v_mfma_f32_16x16x16_f16 %oddB0, %oddA0, %h00 : (vreg<2>, vreg<2>, a<0:3>) -> a<0:3>
    %d01 = waveasm.v_mfma_f32_16x16x16_f16 %oddB1, %oddA0, %h01 : (vreg<2>, vreg<2>, a<4:7>) -> a<4:7>
    %d10 = waveasm.v_mfma_f32_16x16x16_f16 %oddB0, %oddA1, %h10 : (vreg<2>, vreg<2>, a<8:11>) -> a<8:11>
    %d11 = waveasm.v_mfma_f32_16x16x16_f16 %oddB1, %oddA1, %h11 : (vreg<2>, vreg<2>, a<12:15>) -> a<12:15>
    waveasm.yield %more, %d00, %d01, %d10, %d11, %nextLeft#0, %evenA0, %evenA1, %evenB0, %evenB1,
                  %toA0, %toA1, %toB0, %toB1
      : (scc, a<0:3>, a<4:7>, a<8:11>, a<12:15>, sreg, vreg<2>, vreg<2>, vreg<2>, vreg<2>, vreg, vreg, vreg, vreg)
  }

  // With B as the first factor, a lane holds four neighbours in row (lane % 16) of each block.
  %firstColumn:2 = waveasm.s_lshl_b32 %tileColumn, %c5 : (s<3>, imm) -> (sreg, scc)
  %column = waveasm.v_lshl_add_u32 %quarter, %c2, %firstColumn#0 : (vreg, imm, sreg) -> vreg
  %element = waveasm.v_mad_u32_u24 %rowA, %n, %column : (vreg, sreg, vreg) -> vreg
  %top = waveasm.v_lshlrev_b32 %c2, %element : (imm, vreg) -> vreg
  %bottom = waveasm.v_mad_u32_u24 %n, %c64, %top : (sreg, imm, vreg) -> vreg
  waveasm.global_store_dwordx4 %top, %end#0, %c : (vreg, a<0:3>, sreg<2>)
  waveasm.global_store_dwordx4 %top, %end#1, %c {offset = 64} : (vreg, a<4:7>, sreg<2>)
  waveasm.global_store_dwordx4 %bottom, %end#2, %c : (vreg, a<8:11>, sreg<2>)
  waveasm.global_store_dwordx4 %bottom, %end#3, %c {offset = 64} : (vreg, a<12:15>, sreg<2>)
  waveasm.s_endpgm
}
