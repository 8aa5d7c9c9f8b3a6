"""Kernels that need more registers than they may have, or than they should."""

import re

import numpy as np
import pytest
from harness import CDNA, wave_size
from kernels.support import BUFFER, LDS, integers, run


def metadata(compiled, name):
    return int(re.search(rf"\.{name}: *(\d+)", compiled.asm)[1])


def listed(pattern, numbers):
    return ", ".join(pattern.format(number) for number in numbers)


def test_a_carried_vector_may_be_wider_than_the_budget(compiler, target):
    data, trips = integers((64, 48)), np.arange(64, dtype=np.int32) % 4
    expected = data.copy()
    for trip in range(3):
        updated = np.roll(expected, -1, axis=1) + expected if trip % 2 else expected * 3
        expected = np.where((trip < trips)[:, None], updated, expected)
    body = f"""
    %n = memref.load %trips[%t] : $trips
    %first = vector.load %data[%t, %c0] : $data, vector<48xi32>
    %three = arith.constant dense<3> : vector<48xi32>
    %last = scf.for %k = %i0 to %n step %i1 iter_args(%x = %first) -> vector<48xi32> : i32 {{
      %odd = arith.trunci %k : i32 to i1
      %next = scf.if %odd -> vector<48xi32> {{
        %rolled = vector.shuffle %x, %x [{listed("{}", range(1, 49))}] : vector<48xi32>, vector<48xi32>
        %sum = arith.addi %rolled, %x : vector<48xi32>
        scf.yield %sum : vector<48xi32>
      }} else {{
        %product = arith.muli %x, %three : vector<48xi32>
        scf.yield %product : vector<48xi32>
      }}
      scf.yield %next : vector<48xi32>
    }}
    vector.store %last, %data[%t, %c0] : $data, vector<48xi32>
    """
    compiled = run(compiler, target, body, flags=["--max-vgprs=10", "--max-agprs=0"], data=data, trips=trips)
    np.testing.assert_array_equal(data, expected)
    assert metadata(compiled, "vgpr_count") <= 10


def carrying_loop(count, type, step):
    """A loop of %n trips over %x0..., whose `step` yields the next values. They end in %r."""
    return f"""
    %r:{count} = scf.for %k = %i0 to %n step %i1 iter_args({listed("%x{0} = %first{0}", range(count))})
        -> ({", ".join([type] * count)}) : i32 {{
      {step}
    }}
    """


def tuples_kernel(count, step):
    type = "vector<4xi32>"
    return "\n".join(
        [
            "%n = memref.load %trips[%t] : $trips",
            *(f"%first{i} = vector.load %data[%c{i}, %t, %c0] : $data, {type}" for i in range(count)),
            carrying_loop(count, type, step),
            *(f"vector.store %r#{i}, %data[%c{i}, %t, %c0] : $data, {type}" for i in range(count)),
        ]
    )


def test_spilled_carries_are_updated_in_place(compiler, target):
    count, types = 16, ", ".join(["vector<4xi32>"] * 16)

    def arm(parity):
        own = range(parity, count, 2)
        sums = "\n".join(f"%y{i} = arith.addi %x{i}, %x{i ^ 1} : vector<4xi32>" for i in own)
        values = ", ".join(f"%y{i}" if i in own else f"%x{i}" for i in range(count))
        return f"{sums}\nscf.yield {values} : {types}"

    step = f"""
    %mixed = arith.addi %k, %n : i32
    %odd = arith.trunci %mixed : i32 to i1
    %s:{count} = scf.if %odd -> ({types}) {{ {arm(1)} }} else {{ {arm(0)} }}
    scf.yield {listed("%s#{}", range(count))} : {types}
    """
    data, trips = integers((count, 64, 4)), np.arange(64, dtype=np.int32) % 5
    expected = data.copy()
    for lane, n in enumerate(trips):
        for k in range(n):
            parity = (k + n) % 2
            expected[parity::2, lane] += expected[1 - parity :: 2, lane]
    flags = ["--max-vgprs=32", "--max-agprs=0"]
    compiled = run(compiler, target, tuples_kernel(count, step), flags=flags, data=data, trips=trips)
    np.testing.assert_array_equal(data, expected)
    assert 0 < metadata(compiled, "private_segment_fixed_size") <= data[:, 0].nbytes * 5 // 4


def test_spilled_carries_may_change_places(compiler, target):
    count = 12
    order = [(5 * i + 1) % count for i in range(count)]
    step = f"scf.yield {listed('%x{}', order)} : {', '.join(['vector<4xi32>'] * count)}"
    data, trips = integers((count, 64, 4)), np.arange(64, dtype=np.int32) % 4
    expected = data.copy()
    for trip in range(3):
        expected = np.where((trip < trips)[:, None], expected[order], expected)
    flags = ["--max-vgprs=16", "--max-agprs=0"]
    run(compiler, target, tuples_kernel(count, step), flags=flags, data=data, trips=trips)
    np.testing.assert_array_equal(data, expected)


@pytest.mark.parametrize(("vgprs", "uses_lanes"), [(4, False), (64, True)])
def test_spilled_scalars_leave_room_for_one_instruction(compiler, target, vgprs, uses_lanes):
    count = 280
    sums = "\n".join(f"%y{i} = arith.muli %x{i}, %x{(i + 1) % count} : i32" for i in range(count))
    step = f"{sums}\nscf.yield {listed('%y{}', range(count))} : {', '.join(['i32'] * count)}"
    body = "\n".join(
        [
            *(f"%first{i} = memref.load %data[%c{i}] : $data" for i in range(count)),
            carrying_loop(count, "i32", step),
            "%h0 = arith.index_cast %t : index to i32",
            *(
                f"%g{i} = arith.muli %h{i}, %i3 : i32\n%h{i + 1} = arith.xori %g{i}, %r#{i} : i32"
                for i in range(count)
            ),
            f"memref.store %h{count}, %out[%t] : $out",
        ]
    )
    data, out = integers(count) | 1, np.zeros(64, np.int32)
    values, expected = data, np.arange(64, dtype=np.int32)
    for _ in range(2):
        values = values * np.roll(values, -1)
    for value in values:
        expected = expected * 3 ^ value
    flags = [f"--max-vgprs={vgprs}", "--max-agprs=0", "--max-sgprs=24"]
    compiled = run(compiler, target, body, flags=flags, data=data, out=out, n=2)
    np.testing.assert_array_equal(out, expected)
    assert metadata(compiled, "vgpr_count") <= vgprs
    assert ("v_writelane" in compiled.asm) == uses_lanes


def test_products_go_one_step_of_the_sum_at_a_time(compiler, target):
    """Written tile by tile, all 16 factors of one side would be live at once."""
    side, steps, is_cdna = 4, 4, target in CDNA
    depth, lanes = {"gfx950": (32, 8), "gfx1100": (16, 16), "gfx1201": (16, 8), "gfx1250": (32, 16)}.get(
        target, (16, 4)
    )
    factor, sums = f"vector<{lanes}xf16>", f"vector<{256 // wave_size(target)}xf32>"
    tiles = [(m, n) for m in range(side) for n in range(side)]
    lines = [f"%zero = arith.constant dense<0.0> : {sums}"]
    for i in range(2 * side * steps):
        lines.append(f"%g{i} = vector.load %factors[%c{i}, %t, %c0] : $factors, {factor}")
        lines.append(f"vector.store %g{i}, %lds[%c{i}, %t, %c0] : !lds, {factor}")
    lines += [f"%first{i} = arith.addf %zero, %zero : {sums}" for i in range(len(tiles))]
    step = ["amdgpu.lds_barrier"]
    step += [f"%f{i} = vector.load %lds[%c{i}, %t, %c0] : !lds, {factor}" for i in range(2 * side * steps)]
    for i, (m, n) in enumerate(tiles):
        for k in range(steps):
            before = f"%p{i}_{k - 1}" if k else f"%x{i}"
            operands = f"16x16x{depth} %f{m * steps + k} * %f{(side + n) * steps + k} + {before}"
            product = f"amdgpu.mfma {operands} blgp = none" if is_cdna else f"amdgpu.wmma {operands}"
            step.append(f"%p{i}_{k} = {product} : {factor}, {factor}, {sums}")
    step.append(
        f"scf.yield {listed(f'%p{{}}_{steps - 1}', range(len(tiles)))} : {', '.join([sums] * len(tiles))}"
    )
    lines.append(carrying_loop(len(tiles), sums, "\n".join(step)))
    lines += [f"vector.store %r#{i}, %out[%c{i}, %t, %c0] : $out, {sums}" for i in range(len(tiles))]

    threads = wave_size(target)
    lds = f"memref<{2 * side * steps}x{threads}x{lanes}xf16, {LDS}>"
    numbers = integers((2, side, steps), low=-4, high=5)
    factors = np.tile(numbers.reshape(-1, 1, 1), (1, threads, lanes)).astype(np.float16)
    out = np.zeros((len(tiles), threads, 256 // threads), np.float32)
    sum_registers, factor_registers = out[:, 0].size, lanes // 2
    budget = sum_registers + (side + 3) * factor_registers + 12
    flags = [f"--max-vgprs={budget}", "--max-agprs=0", "--no-spill"]
    body = "\n".join(lines).replace("!lds", lds)
    run(
        compiler,
        target,
        body,
        threads,
        header=f"workgroup(%lds: {lds})",
        flags=flags,
        factors=factors,
        out=out,
        n=2,
    )
    expected = 2 * depth * (numbers[0] @ numbers[1].T).reshape(-1, 1, 1)
    np.testing.assert_array_equal(out, np.broadcast_to(expected, out.shape))


def test_indices_are_made_again_after_a_loop(compiler, target):
    """The 24 indices would not fit beside the loop's 24 values."""
    count = 24
    sums = "\n".join(
        f"%m{i} = arith.muli %x{i}, %x{i} : i32\n%a{i} = arith.xori %m{i}, %k : i32\n"
        f"%y{i} = arith.muli %a{i}, %n : i32"
        for i in range(count)
    )
    step = f"{sums}\nscf.yield {listed('%y{}', range(count))} : {', '.join(['i32'] * count)}"
    body = "\n".join(
        [
            "%lane = arith.index_cast %t : index to i32",
            *(f"%key{i} = arith.xori %lane, %i{100 + i} : i32" for i in range(count)),
            *(f"%first{i} = arith.muli %key{i}, %n : i32" for i in range(count)),
            carrying_loop(count, "i32", step),
            *(
                f"%z{i} = arith.subi %r#{i}, %key{i} : i32\nmemref.store %z{i}, %out[%c{i}, %t] : $out"
                for i in range(count)
            ),
        ]
    )
    out = np.zeros((count, 64), np.int32)
    run(compiler, target, body, flags=["--max-vgprs=36", "--max-agprs=0", "--no-spill"], out=out, n=3)
    keys = np.arange(64, dtype=np.int32) ^ np.arange(100, 100 + count, dtype=np.int32)[:, None]
    expected = keys * 3
    for k in range(3):
        expected = (expected * expected ^ k) * 3
    np.testing.assert_array_equal(out, expected - keys)


@pytest.mark.parametrize("is_carried", [False, True])
def test_a_tiles_indices_share_a_register(compiler, target, is_carried):
    """Each of the 48 elements has an index of its own, which would not fit."""
    count, buffer = 48, f"memref<4096xi8, {BUFFER}>"
    step = ["%block = arith.muli %k, %i7 : i32", "%sum0 = arith.addi %x0, %i0 : i32"]
    for i in range(1, count + 1):
        index = f"%x{i}" if is_carried else f"%at{i}"
        step += [
            f"%at{i} = arith.addi %first{i}, %block : i32",
            f"%in{i} = arith.cmpi slt, {index}, %bound : i32",
            f"%masked{i} = arith.select %in{i}, {index}, %i2147483647 : i32",
            f"%place{i} = arith.index_cast %masked{i} : i32 to index",
            f"%byte{i} = memref.load %buffer[%place{i}] : {buffer}",
            f"%word{i} = arith.extui %byte{i} : i8 to i32",
            f"%sum{i} = arith.addi %sum{i - 1}, %word{i} : i32",
            f"%y{i} = arith.addi %x{i}, %i7 : i32",
        ]
    step += [f"scf.yield %sum{count}, {listed('%y{}', range(1, count + 1))} : i32{', i32' * count}"]
    body = [
        f"%buffer = amdgpu.fat_raw_buffer_cast %data : $data to {buffer}",
        "%first0 = memref.load %out[%t] : $out",
        *(f"%first{i} = arith.addi %first0, %i{70 * i} : i32" for i in range(1, count + 1)),
        carrying_loop(count + 1, "i32", "\n".join(step)),
        "memref.store %r#0, %out[%t] : $out",
    ]
    data, out = integers(4096, np.int8, 0, 100), np.arange(64, dtype=np.int32)
    places = out[:, None, None] + 70 * np.arange(1, count + 1)[:, None] + 7 * np.arange(3)
    expected = out + np.where(places < 3000, data[places], 0).sum((1, 2))
    flags = ["--max-vgprs=32", "--max-agprs=0", "--no-spill"]
    run(compiler, target, "\n".join(body), flags=flags, data=data, out=out, n=3, bound=3000)
    np.testing.assert_array_equal(out, expected)


def test_multiply_adds_go_one_step_of_the_sum_at_a_time(compiler, target):
    """Written sum by sum, all 128 factors of one side would be live at once."""
    side, steps = 4, 32
    lds = f"memref<{2 * side * steps}x64xf32, {LDS}>"
    lines = []
    for i in range(2 * side * steps):
        lines.append(f"%g{i} = memref.load %factors[%c{i}, %t] : $factors")
        lines.append(f"memref.store %g{i}, %lds[%c{i}, %t] : {lds}")
    lines += ["amdgpu.lds_barrier", "%zero = arith.constant 0.0 : f32"]
    lines += [f"%f{i} = memref.load %lds[%c{i}, %t] : {lds}" for i in range(2 * side * steps)]
    for i, (m, n) in enumerate(np.ndindex(side, side)):
        for k in range(steps):
            before = f"%p{i}_{k - 1}" if k else "%zero"
            lines.append(
                f"%p{i}_{k} = math.fma %f{m * steps + k}, %f{(side + n) * steps + k}, {before} : f32"
            )
    lines += [f"memref.store %p{i}_{steps - 1}, %out[%c{i}, %t] : $out" for i in range(side * side)]
    factors, out = (
        integers((2 * side * steps, 64), np.float32, -9, 9),
        np.zeros((side * side, 64), np.float32),
    )
    flags = ["--max-vgprs=64", "--max-agprs=0", "--no-spill"]
    run(
        compiler,
        target,
        "\n".join(lines),
        header=f"workgroup(%lds: {lds})",
        flags=flags,
        factors=factors,
        out=out,
    )
    expected = np.einsum("mkt,nkt->mnt", *factors.reshape(2, side, steps, 64))
    np.testing.assert_array_equal(out, expected.reshape(out.shape))


def test_reloads_are_in_flight_together(compiler, target):
    count = 160
    lines = ["%h0 = memref.load %out[%t] : $out"]
    for i in range(2 * count):
        # The first pass makes the values, and the second needs them all again.
        other = f"%h{i - count}" if i >= count else f"%i{i}"
        lines += [f"%g{i} = arith.muli %h{i}, %h{i} : i32", f"%h{i + 1} = arith.subi %g{i}, {other} : i32"]
    lines.append(f"memref.store %h{2 * count}, %out[%t] : $out")
    out = integers(64)
    values = [out.copy()]
    for i in range(2 * count):
        values.append(values[i] * values[i] - (values[i - count] if i >= count else i))
    compiled = run(compiler, target, "\n".join(lines), flags=["--max-vgprs=64", "--max-agprs=0"], out=out)
    np.testing.assert_array_equal(out, values[-1])
    reloads = compiled.asm.count("scratch_load")
    assert reloads >= count - 64
    assert len(re.findall(r"vmcnt\(0\)|s_wait_loadcnt (?:0x)?0\b", compiled.asm)) < reloads / 4


def test_each_element_of_a_tile_is_finished_before_the_next(compiler, target):
    """Done step by step over the whole tile, the 48 elements would need as many registers again."""
    body = """
    %x = vector.load %data[%t, %c0] : $data, !tile
    amdgpu.lds_barrier
    %square = arith.muli %x, %x : !tile
    %three = arith.constant dense<3> : !tile
    %shifted = arith.shrsi %square, %three : !tile
    %least = arith.minsi %shifted, %three : !tile
    %product = arith.muli %shifted, %least : !tile
    %y = arith.subi %x, %product : !tile
    vector.store %y, %data[%t, %c0] : $data, !tile
    """
    data = integers((64, 48), low=-9, high=9)
    expected = data - np.minimum(data * data >> 3, 3) * (data * data >> 3)
    flags = ["--max-vgprs=64", "--max-agprs=0", "--no-spill"]
    run(compiler, target, body.replace("!tile", "vector<48xi32>"), flags=flags, data=data)
    np.testing.assert_array_equal(data, expected)
