"""Statements that build vectors and take them apart."""

from functools import reduce

import numpy as np

from .arithmetic import reinterpret
from .builder import INTEGER_OPS, Builder
from .numbers import I8, I32, INDEX, Array, Type, type_of, wrapped
from .program import Machine, Spread, Value

REDUCTIONS = {"add": "addi", "mul": "muli", "and": "andi", "or": "ori", "xor": "xori"} | {
    name: name for name in ("minui", "maxui", "minsi", "maxsi")
}


def vector_type(b: Builder) -> Type:
    return b.any_type(lambda type: type.lanes > 0, I32.times(3))


def position(b: Builder, type: Type, spread: Spread) -> tuple[str, Value]:
    """How an element's position is written, and its value."""
    if b.chance(0.2):
        index = b.binary("minui", b.small(INDEX, (1 << type.lanes.bit_length()) - 1, spread), type.lanes - 1)
        return index.name, index
    number = b.rng.randrange(type.lanes)
    return str(number), b.index(number)


def element_of(b: Builder, x: Value, spread: Spread) -> Value:
    text, index = position(b, x.type, spread)
    return b.emit(
        f"vector.extract {x}[{text}] : {x.type.element} from {x.type}",
        x.type.times(0),
        (x, index),
        lambda m, x, index: x[m.thread[:, None], index],
    )


def extract(b: Builder) -> list[Value]:
    spread = b.any_spread()
    return [element_of(b, b.pick(vector_type(b), spread), spread)]


def insert(b: Builder) -> list[Value]:
    type, spread = vector_type(b), b.any_spread()
    x, element = b.operand(type, spread), b.operand(type.times(0), spread)
    text, index = position(b, type, spread)
    return [
        b.emit(
            f"vector.insert {element}, {x}[{text}] : {type.element} into {type}",
            type,
            (x, element, index),
            lambda m, x, element, index: np.where(np.arange(type.lanes) == index, element, x),
        )
    ]


def assemble(b: Builder, type: Type, spread: Spread) -> Value:
    if b.chance(0.3):
        x = b.pick(type.times(0), spread)
        text = f"vector.broadcast {x} : {x.type} to {type}"
        return b.emit(text, type, (x,), lambda m, x: x.repeat(type.lanes, 1))
    few = [b.operand(type.times(0), spread) for _ in range(min(type.lanes, 4))]
    elements = b.rng.choices(few, k=type.lanes)
    text = f"vector.from_elements {', '.join(map(str, elements))} : {type}"
    return b.emit(text, type, elements, lambda m, *elements: np.hstack(elements))


def pack(b: Builder) -> list[Value]:
    return [assemble(b, vector_type(b), b.any_spread())]


def shuffle(b: Builder) -> list[Value]:
    type, spread = vector_type(b), b.any_spread()
    x, y = b.pick(type, spread), b.operand(type, spread)
    lanes, start = b.rng.choice((type, vector_type(b))).lanes, b.rng.randrange(2 * type.lanes)
    order = [(start + i) % (2 * type.lanes) for i in range(lanes)]
    if b.chance(0.6):
        order = b.rng.choices(range(2 * type.lanes), k=lanes)
    text = f"vector.shuffle {x}, {y} {order} : {type}, {type}"
    return [b.emit(text, type.times(lanes), (x, y), lambda m, x, y: np.hstack((x, y))[:, order])]


def strided_slice(b: Builder) -> list[Value]:
    type, spread = vector_type(b), b.any_spread()
    part = type.times(b.rng.randint(1, type.lanes))
    start = b.rng.randint(0, type.lanes - part.lanes)
    x, end, place = b.pick(type, spread), start + part.lanes, f"offsets = [{start}], strides = [1]"
    if b.chance(0.5):
        text = f"vector.extract_strided_slice {x} {{{place}, sizes = [{part.lanes}]}} : {type} to {part}"
        return [b.emit(text, part, (x,), lambda m, x: x[:, start:end])]
    y = b.operand(part, spread)
    text = f"vector.insert_strided_slice {y}, {x} {{{place}}} : {part} into {type}"
    return [b.emit(text, type, (x, y), lambda m, x, y: np.hstack((x[:, :start], y, x[:, end:])))]


def bitcast(b: Builder) -> list[Value]:
    type = b.any_type(lambda type: type.lanes > 0 and type.is_storable, I32.times(2))
    bits = type.bits * type.lanes
    element = b.any_type(lambda to: to.is_storable and bits % to.bits == 0 and bits <= 16 * to.bits, type)
    x = b.without_nan(b.pick(type, b.any_spread()))
    return [reinterpret(b, x, type_of(element.element, bits // element.bits))]


def reduction(b: Builder) -> list[Value]:
    type = b.any_type(lambda type: type.lanes > 0 and not type.is_float, I32.times(3))
    return [reduced(b, b.pick(type, b.any_spread()), b.rng.choice(list(REDUCTIONS)))]


def byte_dot(b: Builder) -> list[Value]:
    """A sum of products of bytes, some of which fill whole dwords."""
    type = I8.times(b.rng.choice((4, 4, 6, 8)))
    x, y = (b.resize(b.pick(type, b.any_spread()), "i32", b.chance(0.6)) for _ in range(2))
    total = reduced(b, b.binary("muli", x, y), "add")
    return [b.binary("addi", total, b.operand(I32)) if b.chance(0.5) else total]


def reduced(b: Builder, x: Value, kind: str) -> Value:
    type = x.type

    def evaluate(m: Machine, x: Array) -> Array:
        function = INTEGER_OPS[REDUCTIONS[kind]]
        return reduce(lambda x, y: wrapped(function(x, y, type.bits), type), np.hsplit(x, type.lanes))

    text = f"vector.reduction <{kind}>, {x} : {type} into {type.element}"
    return b.emit(text, type.times(0), (x,), evaluate)
