// RUN: waveasm-opt %s --waveasm-linear-scan="max-vgprs=24 max-agprs=16" 2>/dev/null | FileCheck %s

// One dword of the sum and the factor are live at the peak, so both seem to fit the AGPRs. The
// product itself would need 18.
// CHECK: waveasm.v_mfma_f32_32x32x8_f16 {{.*}} : (v<{{.*}}>, v<{{.*}}>, imm) -> a<0:15>
waveasm.kernel @k attributes {target = "gfx942", max_workgroup_size = 64, optimize = true} {
  %id = waveasm.precolored : v<0>
  %zero = waveasm.constant 0
  %factor = waveasm.ds_read_b64 %id : (v<0>) -> vreg<2>
  %sum = waveasm.v_mfma_f32_32x32x8_f16 %factor, %factor, %zero : (vreg<2>, vreg<2>, imm) -> vreg<16>
  %a = waveasm.ds_read_b128 %id : (v<0>) -> vreg<4>
  %b = waveasm.ds_read_b128 %id : (v<0>) -> vreg<4>
  %c = waveasm.ds_read_b128 %id : (v<0>) -> vreg<4>
  %d = waveasm.ds_read_b128 %id : (v<0>) -> vreg<4>
  %e = waveasm.ds_read_b128 %id : (v<0>) -> vreg<4>
  %f = waveasm.ds_read_b128 %id : (v<0>) -> vreg<4>
  waveasm.ds_write_b128 %id, %a : (v<0>, vreg<4>)
  waveasm.ds_write_b128 %id, %b : (v<0>, vreg<4>)
  waveasm.ds_write_b128 %id, %c : (v<0>, vreg<4>)
  waveasm.ds_write_b128 %id, %d : (v<0>, vreg<4>)
  waveasm.ds_write_b128 %id, %e : (v<0>, vreg<4>)
  waveasm.ds_write_b128 %id, %f : (v<0>, vreg<4>)
  %first = waveasm.extract %sum {offset = 0} : (vreg<16>) -> vreg
  waveasm.ds_write_b32 %id, %first : (v<0>, vreg)
  waveasm.ds_write_b64 %id, %factor : (v<0>, vreg<2>)
}
