"""Statements across the lanes of a wave, matrix products among them."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from . import arithmetic, memory
from .builder import INTEGER_OPS, Builder
from .numbers import I1, I32, Array, Type, signed, type_of, wrapped
from .program import Machine, Op, Spread, Value
from .vectors import REDUCTIONS


def waves(b: Builder) -> list[slice]:
    size = b.wave_size()
    return [slice(start, start + size) for start in range(0, b.threads, size)]


def permute(b: Builder) -> list[Value]:
    """Reads another lane, so all must be active."""
    if not b.has_whole_waves():
        return over_active_lanes(b)
    type = b.any_type(lambda type: type.is_storable and not type.lanes, I32)
    x, lane, kind = b.pick(type, b.any_spread()), np.arange(b.threads), b.rng.randrange(4)
    if kind == 0:
        masks = [b.rng.choice((31, b.rng.randrange(32))), b.rng.choice((0, 4)), b.rng.randrange(32)]
        source = lane & ~31 | (lane & masks[0] | masks[1]) ^ masks[2]
        text = f"amdgpu.swizzle_bitmode {x} {' '.join(map(str, masks))} : {type}"
        return [b.emit(text, type, (x,), lambda m, x: x[source], Spread.THREAD)]
    # MLIR lowers a shuffle of 64 lanes as if for CDNA.
    if kind == 1 or b.settings.wave64:
        return [data_parallel_move(b, x if type.bits >= 32 else b.pick(I32))]
    size = b.wave_size()
    mode, width = b.rng.choice(("xor", "xor", "idx")), b.constant(I32, size)
    offset = b.constant(I32, b.rng.choice((1 << b.rng.randrange(6), b.rng.randrange(64))) % size)
    if b.chance(0.3):
        offset = b.small(I32, size - 1, b.any_spread())

    def evaluate(m: Machine, x: Array, offset: Array, _: Array) -> list[Array]:
        other = offset[:, 0].astype(int)
        return [x[lane ^ other if mode == "xor" else lane & -size | other], np.ones_like(offset)]

    results = [b.value(type, Spread.THREAD), b.value(I1, Spread.THREAD)]
    b.ops.append(
        Op(results, f"gpu.shuffle {mode} {x}, {offset}, {width} : {type}", (x, offset, width), evaluate)
    )
    return results[:1]


def data_parallel_move(b: Builder, x: Value) -> Value:
    lane, amount, quad = np.arange(b.threads), b.rng.randint(1, 15), b.rng.choices(range(4), k=4)
    column = lane % 16
    control, source = b.rng.choice(
        [
            (f"quad_perm([{', '.join(f'{n} : i32' for n in quad)}])", column & 12 | np.take(quad, lane % 4)),
            (f"row_shl({amount} : i32)", column + amount),
            (f"row_shr({amount} : i32)", column - amount),
            (f"row_ror({amount} : i32)", (column - amount) % 16),
            ("row_mirror", 15 - column),
            ("row_half_mirror", column ^ 7),
        ]
    )
    old, banks, zeroes = b.operand(x.type), b.rng.choice((15, b.rng.randrange(16))), b.chance(0.5)
    exists = (source >= 0) & (source < 16)
    is_written = (banks >> column // 4 & 1 == 1) & (exists | zeroes)

    def evaluate(m: Machine, old: Array, x: Array) -> Array:
        return np.where(is_written[:, None], np.where(exists[:, None], x[lane & -16 | source % 16], 0), old)

    masks = f"{{bank_mask = {banks} : i32, bound_ctrl = {str(zeroes).lower()}}}"
    return b.emit(
        f"amdgpu.dpp {old} {x} {control} {masks} : {x.type}", x.type, (old, x), evaluate, Spread.THREAD
    )


def over_active_lanes(b: Builder) -> list[Value]:
    """Depends on which lanes are active, which only structured control flow defines."""
    if b.in_goto_graph or b.settings.via_llvm:
        return arithmetic.integer_chain(b)
    kind, parts = b.rng.choice(("ballot", "first", "reduce")), waves(b)
    if kind == "ballot":
        x, type = b.pick(I1), I32.of(f"i{b.wave_size()}")
        text = f"rocdl.ballot {x} : {type}"
    elif kind == "first":
        x = b.pick(type := b.any_type(lambda type: type.is_storable and type.lanes <= 4, I32))
        text = f"gpu.subgroup_broadcast {x}, first_active_lane : {type}"
    else:
        x = b.pick(type := b.any_type(lambda t: t.is_storable and not t.is_float and not t.lanes, I32))
        name = b.rng.choice(list(REDUCTIONS))
        text = f"gpu.subgroup_reduce {name} {x} : ({type}) -> {type}"

    def combine(x: Array, active: Array) -> Array:
        if kind == "ballot":
            return np.asarray((x[active, 0] << np.flatnonzero(active).astype(np.uint64)).sum())
        if kind == "first":
            return np.asarray(x[active][0])
        function = INTEGER_OPS[REDUCTIONS[name]]
        return np.asarray(reduce(lambda x, y: wrapped(function(x, y, type.bits), type), x[active]))

    def evaluate(m: Machine, x: Array) -> Array:
        result = np.zeros_like(x)
        for wave in parts:
            if m.active[wave].any():
                result[wave] = combine(x[wave], m.active[wave])
        return result

    return [b.emit(text, type, (x,), evaluate, Spread.WAVE)]


# The side of the square result, its depth, and the factors' type in one lane.
CDNA_SHAPES = [
    (16, 16, "f16", 4),
    (16, 16, "bf16", 4),
    (32, 8, "f16", 4),
    (16, 32, "i8", 8),
    (16, 4, "f32", 0),
]
SHAPES = {
    "gfx942": [*CDNA_SHAPES, (32, 16, "i8", 8)],
    "gfx950": [*CDNA_SHAPES, (16, 32, "f16", 8), (32, 16, "bf16", 8), (16, 64, "i8", 16)],
    "gfx1100": [(16, 16, "f16", 16), (16, 16, "bf16", 16), (16, 16, "i8", 16)],
    "gfx1201": [(16, 16, "f16", 8), (16, 16, "bf16", 8), (16, 16, "i8", 8)],
    "gfx1250": [(16, 32, "f16", 16), (16, 32, "bf16", 16), (16, 64, "i8", 32)],
}


def factor(b: Builder, type: Type, is_loaded: bool = False) -> Value:
    """Floats are 2 or 3 of either sign. gfx1100 wants both halves of a wave to hold the same."""
    integers = type.as_integer()
    if b.target() == "gfx1100":
        row = b.binary("muli", b.binary("andi", b.local_id, 15), type.lanes)
        index = b.binary("addi", row, b.rng.randrange(64) * 16)
        x = memory.load(b, memory.view(b, b.input, integers), index, integers, Spread.THREAD)
    else:
        x = memory.load_input(b, integers, Spread.THREAD) if is_loaded else b.pick(integers)
    if not type.is_float:
        return x
    sign, half = 1 << type.bits - 1, 1 << {"f16": 9, "bf16": 6, "f32": 22}[type.element]
    return arithmetic.reinterpret(b, b.binary("ori", b.binary("andi", x, sign | half), sign >> 1), type)


def accumulator(b: Builder, type: Type) -> Value:
    if not type.is_float:
        return b.operand(type)
    if b.chance(0.85) and (x := b.existing(lambda v: v.type is type and v.is_whole)):
        return x
    if b.chance(0.4):
        return b.real(type, b.rng.choice((0, 0, 1, 5)))
    return b.cast("arith.uitofp", b.small(type.as_integer(), 255, Spread.THREAD), type, lambda x: x)


def matrix_product(b: Builder) -> list[Value]:
    if not b.has_whole_waves() or (b.wave_size() == 64) != b.is_cdna():
        return arithmetic.float_chain(b)
    target, size = b.target(), b.wave_size()
    # Mostly one shape to a kernel, so that products chain.
    shapes = SHAPES[target]
    side, depth, element, count = (
        shapes[len(b.types) % len(shapes)] if b.chance(0.7) else b.rng.choice(shapes)
    )
    type = type_of(element, count)
    sums = type_of("f32" if type.is_float else "i32", side * side // size)
    b.matrix_registers = max(b.matrix_registers, 2 * sums.lanes + 2 * type.count * type.bits // 32)

    lane, item = np.arange(size)[:, None], np.arange(sums.lanes)
    if size == 64:
        row = 4 * (lane // side) + item % 4 + 8 * (item // 4)
    else:
        row = 2 * item + lane // 16 if target == "gfx1100" else 8 * (lane // 16) + item

    def matrix(x: Array) -> Array:
        """Both factors order their depth alike, so that order does not matter."""
        x = (x if type.is_float else signed(x, 8)).reshape(-1, size // side, side, type.count)
        return x.transpose(0, 2, 1, 3).reshape(len(x), side, -1)[:, :, :depth]

    def evaluate(m: Machine, x: Array, y: Array, z: Array) -> Array:
        product = (matrix(x) @ matrix(y).transpose(0, 2, 1))[:, row, lane % side].reshape(z.shape)
        return np.asarray(product + z) if type.is_float else wrapped(wrapped(product, sums) + z, sums)

    def multiply(x: Value, y: Value, z: Value) -> Value:
        text = f"{side}x{side}x{depth} {x} * {y} + {z}"
        text = f"amdgpu.mfma {text} blgp = none" if size == 64 else f"amdgpu.wmma {text}"
        z = b.emit(f"{text} : {type}, {type}, {sums}", sums, (x, y, z), evaluate, Spread.THREAD)
        z.is_whole = type.is_float
        return z

    if b.chance(0.2):
        return tiles(b, type, sums, multiply)
    x, y, z = factor(b, type), factor(b, type), accumulator(b, sums)
    for _ in range(b.rng.choice((1, 1, 2, 3))):
        x, y, z = y, x, multiply(x, y, z)
    return [z]


def tiles(
    b: Builder, type: Type, sums: Type, multiply: Callable[[Value, Value, Value], Value]
) -> list[Value]:
    """As a front end writes a GEMM: all the factors first, then one tile after the other."""
    steps = b.rng.randint(2, 4)
    rows, columns = (
        [[factor(b, type, is_loaded=True) for _ in range(steps)] for _ in range(b.rng.randint(2, 3))]
        for _ in range(2)
    )
    return [
        reduce(lambda z, k: multiply(row[k], column[k], z), range(steps), accumulator(b, sums))
        for row in rows
        for column in columns
    ]
