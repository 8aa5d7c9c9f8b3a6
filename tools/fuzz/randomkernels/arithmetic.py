"""Statements of integer and float arithmetic. Only ops with one right answer are used."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from .builder import INTEGER_OPS, Builder
from .numbers import (
    I1,
    I32,
    INDEX,
    Array,
    Type,
    edge_pattern,
    from_bits,
    rounded,
    signed,
    to_bits,
    to_odd,
    type_of,
    wrapped,
)
from .program import Machine, Op, Spread, Value

F32 = type_of("f32", 0)
PLAIN = ("addi", "addi", "addi", "subi", "muli", "muli", "andi", "andi", "ori", "xori")
EXTREMES = ("minui", "maxui", "minsi", "maxsi")
RELATIONS = ("lt", "le", "gt", "ge")
INTEGER_PREDICATES = ("eq", "ne", *(sign + relation for sign in "su" for relation in RELATIONS))
FLOAT_PREDICATES = ("ord", "uno", *(nan + name for nan in "ou" for name in ("eq", "ne", *RELATIONS)))


def integer_type(b: Builder) -> Type:
    return b.any_type(lambda type: not type.is_float and type.bits > 1, I32)


def float_type(b: Builder) -> Type:
    return b.any_type(lambda type: type.is_float, F32)


def narrowed(b: Builder, x: Value) -> Value:
    """Often gives the value a range that the compiler can see, and so may rely on."""
    if x.type.bits == 1 or b.chance(0.65):
        return x
    bits = b.rng.choice((b.rng.randrange(1, x.type.bits), min(b.rng.randint(22, 25), x.type.bits - 1)))
    if b.chance(0.6):
        return b.binary("andi", x, (1 << bits) - 1)
    return b.binary(b.rng.choice(("shrsi", "shrui")), x, x.type.bits - bits)


def integer_chain(b: Builder) -> list[Value]:
    """A few ops in a row, whose inner values have one use and so may be fused."""
    type, spread = b.any_type(lambda type: not type.is_float, I32), b.any_spread()
    x = narrowed(b, b.pick(type, spread))
    for _ in range(b.rng.randint(1, 3)):
        if type.bits > 1 and b.chance(0.25):
            amount: Value | int = b.rng.randrange(type.bits)
            if b.chance(0.4):
                amount = b.small(type, (1 << type.bits.bit_length() - 1) - 1, spread)
            x = b.binary(b.rng.choice(("shli", "shrui", "shrsi")), x, amount)
        else:
            y = narrowed(b, b.operand(type, spread))
            name = b.rng.choice(PLAIN if b.chance(0.8) else EXTREMES)
            x, y = b.rng.sample((x, y), 2)
            x = b.binary(name, x, y)
    return [x]


def division(b: Builder) -> list[Value]:
    type, spread = integer_type(b), b.any_spread()
    type = type.times(min(type.lanes, 2 if type.bits <= 32 else 0))
    name = b.rng.choice([name for name in INTEGER_OPS if "div" in name or "rem" in name])
    x = narrowed(b, b.pick(type, spread))
    if b.chance(0.6):
        divisor = edge_pattern(b.rng, type)
        return [b.binary(name, x, 3 if divisor in (0, type.mask) else divisor)]
    y = narrowed(b, b.pick(type, spread))
    is_safe = b.compare("ugt", b.binary("addi", y, 1), 1)  # Neither 0 nor -1.
    return [b.binary(name, x, b.select(is_safe, y, b.constant(type, 3)))]


def bit_count(b: Builder) -> list[Value]:
    type = integer_type(b).times(0)
    x = narrowed(b, b.pick(type, b.any_spread()))
    functions: dict[str, Callable[[int], int]] = {
        "ctpop": int.bit_count,
        "ctlz": lambda n: type.bits - n.bit_length(),
        "cttz": lambda n: (n & -n).bit_length() - 1 if n else type.bits,
        "absi": lambda n: min(n, -n & type.mask),
    }
    name = b.rng.choice(list(functions))
    function: Any = np.frompyfunc(functions[name], 1, 1)
    return [b.emit(f"math.{name} {x} : {type}", type, (x,), lambda m, x: wrapped(function(x), type))]


def extended(b: Builder) -> list[Value]:
    type, spread = b.any_type(lambda type: type.is_storable and not type.is_float, I32), b.any_spread()
    type = type.times(min(type.lanes, 2))
    x, y = narrowed(b, b.pick(type, spread)), b.operand(type, spread)
    name = b.rng.choice(("addui", "mului", "mulsi"))
    high = type.of("i1") if name == "addui" else type

    def evaluate(m: Machine, *operands: Array) -> list[Array]:
        x, y = ((signed(x, type.bits) if name == "mulsi" else x).astype(object) for x in operands)
        exact = x + y if name == "addui" else x * y
        return [wrapped(half & type.mask, type) for half in (exact, exact >> type.bits)]

    results = [b.value(half, max(x.spread, y.spread)) for half in (type, high)]
    types = f"{type}, {high}" if name == "addui" else type
    b.ops.append(Op(results, f"arith.{name}_extended {x}, {y} : {types}", (x, y), evaluate))
    return results


def affine(b: Builder) -> list[Value]:
    """Operands have either sign, and are small enough that nothing overflows."""
    spread = b.any_spread()

    def operand() -> Value:
        if b.chance(0.4) and (x := b.existing(lambda v: v.type is INDEX and v.most is not None)):
            return x
        return b.resize(narrowed(b, b.pick(I32, spread)), "index", b.chance(0.7))

    def expression(depth: int) -> tuple[str, Callable[[list[Array]], Array]]:
        if depth == 0:
            which = b.rng.randrange(2)
            return f"s{which}", lambda symbols: symbols[which]
        text, inner = expression(depth - 1)
        if b.chance(0.3):
            other_text, other = expression(b.rng.randrange(depth))
            return f"({text} + {other_text})", lambda symbols: inner(symbols) + other(symbols)
        number = b.rng.choice((2, 3, 4, 5, 8, 16, 24, 32, 64))
        steps: dict[str, Callable[[Array], Array]] = {
            "+": lambda x: x + number,
            "-": lambda x: x - number,
            "*": lambda x: x * number,
            "* -": lambda x: x * -number,
            "mod": lambda x: x % number,
            "floordiv": lambda x: x // number,
            "ceildiv": lambda x: -(-x // number),
        }
        name = b.rng.choice(list(steps))
        return f"({text} {name} {number})", lambda symbols: steps[name](inner(symbols))

    x, y = operand(), operand()
    text, function = expression(b.rng.randint(1, 4))
    return [
        b.emit(
            f"affine.apply affine_map<()[s0, s1] -> ({text})>()[{x}, {y}]",
            INDEX,
            (x, y),
            lambda m, *symbols: function([x.view(np.int64) for x in symbols]).view(np.uint64),
        )
    ]


def fused(x: Array, y: Array, z: Array) -> Array:
    """For at most 24 bits the product is exact, and Knuth's two-sum gives the error of the sum."""
    product = x * y
    total = product + z
    part = total - product
    return to_odd(total, (product - (total - part)) + (z - part))


def minimum(x: Array, y: Array) -> Array:
    return np.where(x == y, np.where(np.signbit(x), x, y), np.minimum(x, y))


# With their number of operands and their weight.
FLOAT_OPS: dict[str, tuple[Callable[..., Array], int, int]] = {
    "arith.addf": (np.add, 2, 8),
    "arith.subf": (np.subtract, 2, 4),
    "arith.mulf": (np.multiply, 2, 8),
    "arith.divf": (np.divide, 2, 1),
    "arith.negf": (np.negative, 1, 4),
    "arith.minimumf": (minimum, 2, 1),
    "arith.maximumf": (lambda x, y: -minimum(-x, -y), 2, 1),
    "arith.minnumf": (np.fmin, 2, 1),
    "arith.maxnumf": (np.fmax, 2, 1),
    "math.absf": (np.abs, 1, 3),
    "math.copysign": (np.copysign, 2, 1),
    "math.fma": (fused, 3, 4),
    "math.floor": (np.floor, 1, 1),
    "math.ceil": (np.ceil, 1, 1),
    "math.trunc": (np.trunc, 1, 1),
    "math.roundeven": (np.rint, 1, 1),
}
FLOAT_NAMES = [name for name, (_, _, weight) in FLOAT_OPS.items() for _ in range(weight)]


def float_op(b: Builder, name: str, *operands: Value) -> Value:
    type, function = operands[0].type, FLOAT_OPS[name][0]
    text = f"{name} {', '.join(map(str, operands))} : {type}"
    return b.emit(text, type, operands, lambda m, *x: rounded(function(*x), type))


def multiply_add_tile(b: Builder) -> list[Value]:
    """A small matrix product in plain multiply-adds, written one sum after another."""
    type, steps = F32, b.rng.randint(8, 10)
    rows, columns = ([[b.pick(type) for _ in range(steps)] for _ in range(3)] for _ in range(2))
    sums: list[Value] = []
    for row, column in itertools.product(rows, columns):
        sums.append(b.real(type, len(sums)))
        for x, y in zip(row, column, strict=True):
            sums[-1] = float_op(b, "math.fma", x, y, sums[-1])
    return sums


def float_chain(b: Builder) -> list[Value]:
    type, spread = float_type(b), b.any_spread()
    x = b.pick(type, spread)
    for name in b.rng.choices(FLOAT_NAMES, k=b.rng.randint(1, 3)):
        if (name == "math.fma" and type.bits == 64) or (name == "arith.divf" and type.lanes > 3):
            name = "arith.addf"
        if name.endswith("imumf") and b.settings.via_llvm:  # arith-expand does not order the two zeros.
            name = name.replace("imumf", "numf")
        operands = [x, *(b.operand(type, spread) for _ in range(FLOAT_OPS[name][1] - 1))]
        b.rng.shuffle(operands)
        if name == "math.copysign":
            operands[1] = b.without_nan(operands[1])
        if name.endswith("numf"):  # These may treat a signalling NaN, and two zeros, either way.
            x = float_op(b, name, *(b.without_nan(x, np.nan) for x in operands))
            x = float_op(b, "arith.addf", x, b.real(type, 0))
        else:
            x = float_op(b, name, *operands)
    return [x]


def condition(b: Builder, lanes: int, spread: Spread) -> Value:
    type = b.any_type(lambda type: type.lanes == lanes and type.bits > 1, I32.times(lanes))
    x = b.pick(type, spread)
    if type.is_float:
        return b.compare(b.rng.choice(FLOAT_PREDICATES), x, b.operand(type, spread))
    if b.chance(0.4):  # True for about half of all values.
        return b.compare(b.rng.choice(("eq", "ne")), b.binary("andi", x, 1 << b.rng.randrange(3)), 0)
    return b.compare(b.rng.choice(INTEGER_PREDICATES), narrowed(b, x), b.operand(type, spread))


def comparison(b: Builder) -> list[Value]:
    return [condition(b, b.rng.choice((0, b.rng.choice(b.types).lanes)), b.any_spread())]


def selection(b: Builder) -> list[Value]:
    type, spread = b.rng.choice(b.types), b.any_spread()
    chooser = b.pick(b.rng.choice((I1, type.of("i1"))), spread)
    return [b.select(chooser, b.operand(type, spread), b.operand(type, spread))]


def bit_selection(b: Builder) -> list[Value]:
    """One of two constants, by one bit."""
    bit = b.binary("andi", b.pick(I32, b.any_spread()), 1 << b.rng.randrange(32))
    choices = b.rng.sample([b.constant(I32, 0), b.edge_constant(I32)], 2)
    return [b.select(b.compare(b.rng.choice(("eq", "ne")), bit, 0), *choices)]


def reinterpret(b: Builder, x: Value, to: Type) -> Value:
    source = x.type
    name = "arith.bitcast" if source.lanes == to.lanes else "vector.bitcast"
    return b.emit(
        f"{name} {x} : {source} to {to}",
        to,
        (x,),
        lambda m, x: from_bits(to_bits(x, source).view(f"u{to.bits // 8}"), to),
    )


def within(b: Builder, x: Value, low: float, high: float) -> Value:
    above, below = b.compare("oge", x, b.real(x.type, low)), b.compare("olt", x, b.real(x.type, high))
    return b.select(b.binary("andi", above, below), x, b.real(x.type, 0))


def convert(b: Builder, x: Value, element: str) -> Value:
    """Any way from one element type to another."""
    source, to, is_signed = x.type, x.type.of(element), b.chance(0.5)
    if source is to:
        return x
    if not source.is_float and not to.is_float:
        return b.resize(x, element, is_signed)
    if source.is_float and to.is_float:
        if source.bits == to.bits:
            return convert(b, convert(b, x, "f32"), element)
        return b.cast("arith.extf" if source.bits < to.bits else "arith.truncf", x, to, lambda x: x)
    if source.is_storable and to.is_storable and source.bits == to.bits and b.chance(0.4):
        return reinterpret(b, b.without_nan(x), to)
    if to.is_float:
        if source.element == "index" or (source.bits > 32 and to.bits < 32):
            return convert(b, b.resize(x, "i32"), element)
        nearest = np.float32 if element == "f32" else np.float64
        if is_signed:
            return b.cast("arith.sitofp", x, to, lambda x: signed(x, source.bits).astype(nearest))
        return b.cast("arith.uitofp", x, to, lambda x: x.astype(nearest))
    if not to.is_storable:
        return b.resize(convert(b, x, "i32"), element, is_signed)
    limit = 2.0 ** min(to.bits - is_signed, 15 if source.element == "f16" else 64)
    if is_signed:
        return b.cast("arith.fptosi", within(b, x, -limit, limit), to, lambda x: x.astype(np.int64))
    return b.cast("arith.fptoui", within(b, x, 0, limit), to, lambda x: x)


def conversion(b: Builder) -> list[Value]:
    return [convert(b, b.pick(b.rng.choice(b.types), b.any_spread()), b.rng.choice(b.types).element)]


def through_fp8(b: Builder) -> list[Value]:
    if b.settings.via_llvm:
        return conversion(b)
    type, spread = float_type(b), b.any_spread()
    type = type.times(min(type.lanes, 4))
    narrow = type.of(b.rng.choice(("f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ")))
    if b.chance(0.5):
        x = reinterpret(b, b.pick(narrow.as_integer(), spread), narrow)
    else:
        x = convert(b, within(b, b.pick(type, spread), -240, 240), narrow.element)
    return [convert(b, x, type.element)]
