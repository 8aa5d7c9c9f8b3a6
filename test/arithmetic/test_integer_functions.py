"""Integer division and bit operations, against Python's integers."""

import random

import numpy as np
import pytest
from arithmetic.elementwise import Case, Llvm, Mlir, check_exact, storage

COUNT = 1024


def samples(bits, seed):
    """Every pair of some edge values comes first, then values of every size and sign."""
    top = 1 << bits
    edges = [0, 1, 2, 3, 7, top // 2 - 1, top // 2, top // 2 + 1, top - 3, top - 2, top - 1]
    edges += [0xBF2758, 0xBF2759, 2**21 - 1, 2**32 - 1, 2**32]
    values = [edges[i // len(edges) ** (seed % 2) % len(edges)] for i in range(len(edges) ** 2)]
    rng = random.Random(seed)
    values += [rng.choice((1, 1, -1)) * rng.getrandbits(rng.randint(1, bits)) for _ in range(COUNT)]
    return pack(values[:COUNT], bits)


def pack(values, bits):
    return np.array([value % (1 << bits) for value in values], storage(f"i{bits}"))


def unpack(values, bits, signed):
    return [v - (1 << bits) if signed and v >> (bits - 1) else v for v in values.tolist()]


def truncated(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


DIVISIONS = {
    "divui": lambda x, y: x // y,
    "remui": lambda x, y: x % y,
    "ceildivui": lambda x, y: -(-x // y),
    "divsi": truncated,
    "remsi": lambda x, y: x - y * truncated(x, y),
    "floordivsi": lambda x, y: x // y,
    "ceildivsi": lambda x, y: -(-x // y),
}


def division(op, bits, prelude, inputs, dividends, divisors):
    """`prelude` makes %x and %y, whose values are given."""
    signed = op.endswith("si")
    pairs = list(zip(unpack(dividends, bits, signed), unpack(divisors, bits, signed), strict=True))
    defined = [y != 0 and (x, y) != (-(1 << bits - 1), -1) for x, y in pairs]
    expected = [DIVISIONS[op](x, y) if ok else 0 for (x, y), ok in zip(pairs, defined, strict=True)]
    case = Case(f"{prelude}\n%r = arith.{op} %x, %y : $R", f"i{bits}", [(f"i{bits}", v) for v in inputs])
    return case, pack(expected, bits), np.array(defined)


def narrowed(name, source, values, bits, kept, signed):
    """Keeps the top bits of a value by a shift, so that the compiler knows its range."""
    code = f"""%{name}s = arith.constant dense<{bits - kept}> : $R
               %{name} = arith.{"shrsi" if signed else "shrui"} %{source}, %{name}s : $R\n"""
    return code, pack([v >> (bits - kept) for v in unpack(values, bits, signed)], bits)


@pytest.mark.parametrize(
    ("bits", "block"), [(8, 64), (16, 64), (32, 64), (48, 64), (64, 64), (32, 1), (64, 1)]
)
def test_division_at_run_time(compiler, target, bits, block):
    a, b, rows = samples(bits, 0), samples(bits, 1), []
    for op in DIVISIONS:
        for kept in {bits} | ({21, 22, 31, 32} if bits in (32, 64) and target == "gfx942" else set()):
            for signed_divisor in {op.endswith("si"), False}:
                first, x = narrowed("x", "a", a, bits, kept, op.endswith("si"))
                second, y = narrowed("y", "b", b, bits, kept, signed_divisor)
                rows.append(division(op, bits, first + second, [a, b], x, y))
    check_exact(compiler, target, rows, Mlir(1, block))


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("op", DIVISIONS)
def test_division_by_constants(compiler, op, bits):
    top, rows = 1 << bits, []
    for divisor in [1, 2, 3, 7, 14, 16, 641, 1000003, top // 2 - 1, top // 2, top - 8, top - 7, top - 1]:
        for kept in {bits, 31, 20, 9}:
            a = samples(bits, 0)
            # A wrong multiplier shows first just below the largest multiples of the divisor.
            last = [((1 << size) - 1) // divisor * divisor for size in (kept, kept - 1)]
            near = [sign * (v + step) for v in last for step in (-1, 0) for sign in (1, -1)]
            a[-len(near) :] = pack([v << (bits - kept) for v in near], bits)
            for signed in {op.endswith("si"), False}:
                code, x = narrowed("x", "a", a, bits, kept, signed)
                code += f"%y = arith.constant dense<{divisor}> : $R"
                rows.append(division(op, bits, code, [a], x, pack([divisor] * COUNT, bits)))
    check_exact(compiler, "gfx942", rows, Mlir(1))
    check_exact(compiler, "gfx1250", rows[::5], Mlir(1, block=1))


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
@pytest.mark.parametrize("block", [1, 64])
def test_bit_operations(compiler, target, bits, block):
    name, top = f"i{bits}", 1 << bits
    operands = [samples(bits, seed) for seed in (0, 1, 3)]

    def saturate(value):
        return max(-top // 2, min(value, top // 2 - 1))

    def call(intrinsic, arguments, function, signed=False):
        values = zip(*(unpack(v, bits, signed) for v in operands), strict=True)
        case = Case(f"%r = call $R @llvm.{intrinsic}({arguments})", name, [(name, v) for v in operands])
        return case, pack([function(*row) for row in values], bits)

    one, two, three = "$R %a", "$R %a, $R %b", "$R %a, $R %b, $R %c"
    rows = [
        call("abs", one + ", i1 false", lambda a, *_: abs(a), signed=True),
        call("ctpop", one, lambda a, *_: a.bit_count()),
        call("ctlz", one + ", i1 false", lambda a, *_: bits - a.bit_length()),
        call("cttz", one + ", i1 false", lambda a, *_: ((a | top) & -(a | top)).bit_length() - 1),
        call("bitreverse", one, lambda a, *_: int(f"{a:0{bits}b}"[::-1], 2)),
        call("uadd.sat", two, lambda a, b, _: min(a + b, top - 1)),
        call("usub.sat", two, lambda a, b, _: max(a - b, 0)),
        call("sadd.sat", two, lambda a, b, _: saturate(a + b), signed=True),
        call("ssub.sat", two, lambda a, b, _: saturate(a - b), signed=True),
        call("fshl", three, lambda a, b, c: (a * top + b) << c % bits >> bits),
        call("fshr", three, lambda a, b, c: (a * top + b) >> c % bits),
        call("fshl", two + ", $R 5", lambda a, b, _: (a * top + b) << 5 >> bits),
        call("fshr", two + ", $R 5", lambda a, b, _: (a * top + b) >> 5),
        call("fshr", two + ", $R 32", lambda a, b, _: (a * top + b) >> 32 % bits),
    ]
    if bits > 8:
        rows.append(call("bswap", one, lambda a, *_: int.from_bytes(a.to_bytes(bits // 8), "little")))
    check_exact(compiler, target, rows, Llvm(1, block))


@pytest.mark.parametrize("bits", [8, 32, 64])
def test_integer_power(compiler, bits):
    name, bases, exponents = f"i{bits}", samples(bits, 0), samples(bits, 1)
    pairs = list(zip(unpack(bases, bits, True), unpack(exponents, bits, True), strict=True))
    expected = [pow(x, abs(n), 1 << bits) if n >= 0 or abs(x) == 1 else 0 for x, n in pairs]
    case = Case("%r = math.ipowi %a, %b : $R", name, [(name, bases), (name, exponents)])
    defined = np.array([x != 0 or n >= 0 for x, n in pairs])
    check_exact(compiler, "gfx942", [(case, pack(expected, bits), defined)], Mlir(1))
