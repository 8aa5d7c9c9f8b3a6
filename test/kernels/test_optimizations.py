"""Each optimisation gives the right values, and the code that it is meant to."""

import re

import numpy as np
import pytest
from harness import CDNA, wave_size
from kernels.support import generator, integers, run


def count(compiled, pattern):
    return len(re.findall(rf"^\t{pattern}", compiled.asm, re.MULTILINE))


@pytest.mark.parametrize("step", [1, 3])
@pytest.mark.parametrize("start", [0, -5, 2**31 - 16])
def test_a_loop_of_loads_overlaps_its_trips_for_any_count(compiler, target, start, step):
    lower = np.full(64, start, np.int32)
    upper = (start + np.arange(64) % 14 - 2).astype(np.int32)
    data, out = integers(16), np.zeros(64, np.int32)
    body = f"""
    %from = memref.load %lower[%t] : $lower
    %to = memref.load %upper[%t] : $upper
    %sum = scf.for %k = %from to %to step %i{step} iter_args(%s = %i1) -> i32 : i32 {{
      %low = arith.andi %k, %i15 : i32
      %index = arith.index_cast %low : i32 to index
      %x = memref.load %data[%index] : $data
      %scaled = arith.muli %s, %i3 : i32
      %next = arith.addi %scaled, %x : i32
      scf.yield %next : i32
    }}
    memref.store %sum, %out[%t] : $out
    """
    compiled = run(compiler, target, body, lower=lower, upper=upper, data=data, out=out)
    expected = np.ones(64, np.int32)
    for k in range(start, start + 12, step):
        expected = np.where(k < upper, expected * 3 + data[k & 15], expected)
    np.testing.assert_array_equal(out, expected)
    assert count(compiled, "global_load") == 2 + 3


@pytest.mark.parametrize("step", [1, 3])
@pytest.mark.parametrize("start", [-(2**31), -5, 2**31 - 12])
def test_a_wide_counter_is_narrow_only_if_its_last_value_fits(compiler, target, start, step):
    lower = np.full(64, start, np.int32)
    upper = (start + np.arange(64) % 12).astype(np.int32)
    data, out = integers(16, np.int64), np.zeros((64, 2), np.int64)
    body = f"""
    %low = memref.load %lower[%t] : $lower
    %high = memref.load %upper[%t] : $upper
    %from = arith.extsi %low : i32 to i64
    %to = arith.extsi %high : i32 to i64
    %step = arith.constant {step} : i64
    cf.br ^test(%from, %step : i64, i64)
    ^test(%k: i64, %sum: i64):
    %more = arith.cmpi slt, %k, %to : i64
    cf.cond_br %more, ^trip, ^done
    ^trip:
    %whole = arith.index_cast %k : i64 to index
    %index = arith.andi %whole, %c15 : index
    %x = memref.load %data[%index] : $data
    %greater = arith.addi %sum, %x : i64
    %next = arith.addi %k, %step : i64
    cf.br ^test(%next, %greater : i64, i64)
    ^done:
    memref.store %k, %out[%t, %c0] : $out
    memref.store %sum, %out[%t, %c1] : $out
    """
    compiled = run(compiler, target, body, lower=lower, upper=upper, data=data, out=out)
    trips = [range(start, end, step) for end in upper.tolist()]
    assert out.tolist() == [[start + len(ks) * step, step + sum(data[k & 15] for k in ks)] for ks in trips]
    assert bool(count(compiled, r"v_cmpx?_\w+_i64")) == (step == 3)


def guarded_twice(between):
    return f"""
    %inside = arith.cmpi ult, %t, %c20 : index
    %x = scf.if %inside -> i32 {{
      %loaded = memref.load %data[%t] : $data
      scf.yield %loaded : i32
    }} else {{
      scf.yield %i7 : i32
    }}
    %y = arith.muli %x, %i5 : i32
    scf.if %inside {{
      %z = {between}
      memref.store %z, %data[%t] : $data
    }}
    memref.store %y, %out[%t] : $out
    """


def test_branches_on_one_condition_are_joined(compiler, target):
    data, out = integers(64), np.zeros(64, np.int32)
    inside, before = np.arange(64) < 20, data.copy()
    compiled = run(compiler, target, guarded_twice("arith.addi %y, %i1 : i32"), data=data, out=out)
    np.testing.assert_array_equal(data, np.where(inside, before * 5 + 1, before))
    np.testing.assert_array_equal(out, np.where(inside, before * 5, 35))
    assert count(compiled, r"s_and\w*( |_save)exec") == 1


def test_a_branch_that_reads_other_lanes_is_not_joined(compiler, target):
    data, out = integers(64), np.zeros(64, np.int32)
    body = guarded_twice("rocdl.readlane %y, %i30 : (i32, i32) -> i32")
    run(compiler, target, body, wave_size(target), data=data, out=out)
    np.testing.assert_array_equal(data[:20], 35)


def test_guarded_loads_overlap(compiler, target):
    data, out = integers((6, 64)), np.zeros(64, np.int32)
    lines = ["%s0 = arith.addi %i0, %i0 : i32"]
    for i in range(6):
        lines.append(f"""
        %inside{i} = arith.cmpi ult, %t, %c{3 + 5 * i} : index
        %x{i} = scf.if %inside{i} -> i32 {{
          %loaded = memref.load %data[%c{i}, %t] : $data
          scf.yield %loaded : i32
        }} else {{
          scf.yield %i0 : i32
        }}
        %s{i + 1} = arith.xori %s{i}, %x{i} : i32""")
    compiled = run(
        compiler, target, "\n".join([*lines, "memref.store %s6, %out[%t] : $out"]), data=data, out=out
    )
    inside = np.arange(64) < 3 + 5 * np.arange(6)[:, None]
    np.testing.assert_array_equal(out, np.bitwise_xor.reduce(data * inside))
    assert count(compiled, "s_cbranch") == 1


@pytest.mark.parametrize("wide_lanes", [0, 1, 64])
def test_one_wide_dividend_takes_the_wave_the_long_way(compiler, target, wide_lanes):
    x = generator().integers(0, 2**32, 64, np.int64)
    y = generator().integers(1, 2**32, 64, np.int64) >> np.arange(64) % 32 | 1
    x[:wide_lanes] <<= 31
    quotients, remainders = np.divmod(x, y)
    body = """
    %a = memref.load %x[%t] : $x
    %b = memref.load %y[%t] : $y
    %q = arith.divui %a, %b : i64
    %r = arith.remui %a, %b : i64
    memref.store %q, %x[%t] : $x
    memref.store %r, %y[%t] : $y
    """
    compiled = run(compiler, target, body, x=x, y=y)
    np.testing.assert_array_equal((x, y), (quotients, remainders))
    assert "saveexec" not in compiled.asm


@pytest.mark.parametrize("trips", [0, 3])
def test_a_loop_that_may_not_run_sets_its_constants_once(compiler, target, trips):
    body = """
    %lane = arith.index_cast %t : index to i32
    %sum = scf.for %k = %i0 to %n step %i1 iter_args(%s = %i12345) -> i32 : i32 {
      %next = arith.muli %s, %lane : i32
      scf.yield %next : i32
    }
    memref.store %sum, %out[%t] : $out
    """
    out = np.zeros(64, np.int32)
    compiled = run(compiler, target, body, out=out, n=trips)
    np.testing.assert_array_equal(out, 12345 * np.arange(64, dtype=np.int32) ** trips)
    assert compiled.asm.count(hex(12345)) == 1


@pytest.mark.parametrize("target", CDNA)
def test_a_literal_stays_in_a_multiply_add(compiler, target):
    body = """
    %k = arith.constant 3.5 : f32
    %l = arith.constant 10.25 : f32
    %x = memref.load %data[%t] : $data
    %y = math.fma %x, %x, %k : f32
    %z = math.fma %l, %y, %x : f32
    memref.store %z, %data[%t] : $data
    """
    data = np.arange(64, dtype=np.float32)
    expected = 10.25 * (data * data + 3.5) + data
    compiled = run(compiler, target, body, data=data)
    np.testing.assert_array_equal(data, expected)
    assert (count(compiled, "v_fmaak_f32"), count(compiled, "v_fmamk_f32")) == (1, 1)


@pytest.mark.parametrize("bound", [-7, 7, -(2**31)])
def test_a_counted_condition_is_a_carry(compiler, target, bound):
    body = """
    %x = memref.load %data[%t] : $data
    %size = math.absi %bound : i32
    %above = arith.cmpi sgt, %x, %size : i32
    %one = arith.extui %above : i1 to i32
    %y = arith.addi %x, %one : i32
    memref.store %y, %data[%t] : $data
    """
    data = integers(64, low=-20, high=20)
    expected = data + (data > np.abs(np.array([bound], np.int32)))
    compiled = run(compiler, target, body, data=data, bound=bound)
    np.testing.assert_array_equal(data, expected)
    assert (count(compiled, "s_abs_i32"), count(compiled, "v_cndmask")) == (1, 0)


@pytest.mark.parametrize("signs", ["ss", "uu", "su"])
def test_products_of_bytes_become_dots(compiler, target, signs):
    body = f"""
    %a = vector.load %data[%t, %c0] : $data, vector<10xi8>
    %b = vector.load %data[%t, %c16] : $data, vector<10xi8>
    %x = arith.ext{signs[0]}i %a : vector<10xi8> to vector<10xi32>
    %y = arith.ext{signs[1]}i %b : vector<10xi8> to vector<10xi32>
    %products = arith.muli %x, %y : vector<10xi32>
    %sum = vector.reduction <add>, %products, %n : vector<10xi32> into i32
    memref.store %sum, %out[%t] : $out
    """
    data, out = integers((64, 32), np.int8, -128, 128), np.zeros(64, np.int32)
    compiled = run(compiler, target, body, data=data, out=out, n=1000)
    x, y = (data.view(np.int8 if sign == "s" else np.uint8).astype(np.int32) for sign in signs)
    np.testing.assert_array_equal(out, 1000 + (x[:, :10] * y[:, 16:26]).sum(axis=1))
    assert count(compiled, "v_dot4") == (0 if signs == "su" and target in CDNA else 2)


@pytest.mark.parametrize("first", [0, 2**31 - 70])
def test_unsigned_indices_share_one_address(compiler, target, first):
    """The pointer lies `first` bytes before the data, so an index that changed sign would miss it."""
    loads = "".join(
        f"""
      %i{i} = add nuw i32 %index, {i * 20}
      %w{i} = zext i32 %i{i} to i64
      %p{i} = getelementptr i8, ptr addrspace(1) %base, i64 %w{i}
      %x{i} = load i8, ptr addrspace(1) %p{i}
      %s{i + 1} = xor i8 %s{i}, %x{i}"""
        for i in range(4)
    )
    text = f"""
    declare i32 @llvm.amdgcn.workitem.id.x()
    define amdgpu_kernel void @k(ptr addrspace(1) %data, ptr addrspace(1) %out, i64 %back, i32 %first) {{
      %t = call i32 @llvm.amdgcn.workitem.id.x()
      %index = add i32 %t, %first
      %base = getelementptr i8, ptr addrspace(1) %data, i64 %back
      %s0 = add i8 0, 0{loads}
      %to = getelementptr i8, ptr addrspace(1) %out, i32 %t
      store i8 %s4, ptr addrspace(1) %to
      ret void
    }}
    """
    data, out = integers(128, np.int8), np.zeros(64, np.int8)
    compiled = compiler(text, target)
    compiled.run("k", data, out, np.int64(-first), first)
    np.testing.assert_array_equal(out, np.bitwise_xor.reduce([data[i * 20 :][:64] for i in range(4)]))
    assert count(compiled, r"global_load.* offset:") == 3


@pytest.mark.parametrize("target", ["gfx942", "gfx1250"])
def test_a_packed_source_is_read_from_a_merged_load(compiler, target):
    body = """
    %pair = vector.load %data[%t, %c2] : $data, vector<2xf32>
    %low = memref.load %data[%t, %c0] : $data
    %high = memref.load %data[%t, %c1] : $data
    %x = vector.broadcast %high : f32 to vector<2xf32>
    %y = vector.broadcast %low : f32 to vector<2xf32>
    %z = math.fma %x, %pair, %y : vector<2xf32>
    vector.store %z, %data[%t, %c0] : $data, vector<2xf32>
    """
    data = integers((64, 4)).astype(np.float32)
    expected = data[:, 1:2] * data[:, 2:] + data[:, :1]
    compiled = run(compiler, target, body, data=data)
    np.testing.assert_array_equal(data[:, :2], expected)
    assert count(compiled, r"v_\w*mov") == 0
