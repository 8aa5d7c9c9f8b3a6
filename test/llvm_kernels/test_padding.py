"""What a store leaves in memory for the undefined parts of its value."""

import numpy as np

VECTORS_OF_THREE = """
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr [3 x i32], ptr addrspace(1) %in, i32 %lane
  %to = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %lane
  %three = load <3 x i32>, ptr addrspace(1) %from, align 4
  %four = shufflevector <3 x i32> %three, <3 x i32> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 poison>
  store <4 x i32> %four, ptr addrspace(1) %to
  ret void
}
"""


def test_padding_shows_no_old_register(compiler, target):
    given, out = np.arange(192, dtype=np.int32).reshape(64, 3), np.ones((64, 4), np.int32)
    compiler(VECTORS_OF_THREE, target).run("k", out, given)
    np.testing.assert_array_equal(out, np.pad(given, ((0, 0), (0, 1))))
