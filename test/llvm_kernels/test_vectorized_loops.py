"""The intrinsics that LLVM's vectorizer makes of search loops. llc cannot compile them all."""

import numpy as np

KERNEL = """
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %bits = trunc i32 %lane to i6
  %mask = bitcast i6 %bits to <6 x i1>
  %steps = call <6 x i32> @llvm.stepvector()
  %values = mul <6 x i32> %steps, splat (i32 10)
  %first = call i32 @llvm.experimental.cttz.elts(<6 x i1> %mask, i1 false)
  %last = call i32 @llvm.experimental.vector.extract.last.active(<6 x i32> %values, <6 x i1> %mask, i32 -1)
  %byte = trunc i32 %lane to i8
  %base = add i8 %byte, 192
  %active = call <8 x i1> @llvm.get.active.lane.mask(i8 %base, i8 253)
  %packed = bitcast <8 x i1> %active to i8
  %word = zext i8 %packed to i32
  %a = insertelement <3 x i32> poison, i32 %first, i32 0
  %b = insertelement <3 x i32> %a, i32 %last, i32 1
  %c = insertelement <3 x i32> %b, i32 %word, i32 2
  %row = getelementptr [3 x i32], ptr addrspace(1) %out, i32 %lane
  store <3 x i32> %c, ptr addrspace(1) %row, align 4
  ret void
}
"""


def test_first_last_and_active_elements(compiler, target):
    out = np.zeros((64, 3), np.int32)
    compiler(KERNEL, target).run("k", out)
    for lane, row in enumerate(out.tolist()):
        chosen = [i for i in range(6) if lane >> i & 1]
        active = sum(1 << i for i in range(8) if 192 + lane + i < 253)
        assert row == [min(chosen, default=6), max((10 * i for i in chosen), default=-1), active]
