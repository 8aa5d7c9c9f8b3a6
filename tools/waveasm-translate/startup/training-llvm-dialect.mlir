// Traced by the build: MLIR's export to LLVM IR, on the ops that a lowered kernel usually has.
module attributes {gpu.container_module} {
  gpu.module @module attributes {llvm.data_layout = "e-p:64:64-p3:32:32-p5:32:32-i64:64-n32:64-S32-A5-G1"} {
    llvm.mlir.global internal @tile() {addr_space = 3 : i32} : !llvm.array<64 x f32>
    llvm.func @kernel(%in: !llvm.ptr, %out: !llvm.ptr, %count: i64) attributes {
        gpu.kernel, rocdl.kernel, rocdl.flat_work_group_size = "64,64",
        rocdl.reqd_work_group_size = array<i32: 64, 1, 1>} {
      %c0 = llvm.mlir.constant(0 : i32) : i32
      %c63 = llvm.mlir.constant(63 : index) : i64
      %c64 = llvm.mlir.constant(64 : index) : i64
      %zero = llvm.mlir.constant(0.0 : f32) : f32
      %zeros = llvm.mlir.constant(dense<0.0> : vector<4xf32>) : vector<4xf32>
      %thread = rocdl.workitem.id.x range <i32, 0, 64> : i32
      %group = rocdl.workgroup.id.x : i32
      %lane = llvm.sext %thread : i32 to i64
      %row = llvm.zext %group : i32 to i64
      %start = llvm.mul %row, %c64 overflow<nsw> : i64
      llvm.br ^head(%lane, %zeros : i64, vector<4xf32>)
    ^head(%index: i64, %sums: vector<4xf32>):
      %more = llvm.icmp "slt" %index, %count : i64
      llvm.cond_br %more, ^body, ^done
    ^body:
      %source = llvm.getelementptr inbounds|nuw %in[%index] : (!llvm.ptr, i64) -> !llvm.ptr, vector<4xf32>
      %values = llvm.load %source {alignment = 4 : i64} : !llvm.ptr -> vector<4xf32>
      %grown = llvm.intr.fma(%values, %values, %sums) : (vector<4xf32>, vector<4xf32>, vector<4xf32>) -> vector<4xf32>
      %next = llvm.add %index, %c64 : i64
      llvm.br ^head(%next, %grown : i64, vector<4xf32>)
    ^done:
      %first = llvm.extractelement %sums[%c0 : i32] : vector<4xf32>
      %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
      %mine = llvm.getelementptr %tile[0, %lane] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, !llvm.array<64 x f32>
      llvm.store %first, %mine : f32, !llvm.ptr<3>
      rocdl.barrier
      %mirror = llvm.sub %c63, %lane : i64
      %theirs = llvm.getelementptr %tile[%mirror] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, f32
      %other = llvm.load %theirs : !llvm.ptr<3> -> f32
      %total = llvm.fadd %first, %other : f32
      %positive = llvm.fcmp "ogt" %total, %zero : f32
      %result = llvm.select %positive, %total, %zero : i1, f32
      %place = llvm.add %start, %lane : i64
      %target = llvm.getelementptr %out[%place] : (!llvm.ptr, i64) -> !llvm.ptr, f32
      llvm.store %result, %target : f32, !llvm.ptr
      llvm.return
    }
  }
}
