"""The state of a kernel being generated, and the ops that every kind of statement needs."""

import operator
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from .numbers import INDEX, Array, Type, edge_pattern, float_pattern, from_bits, rounded, signed, wrapped
from .program import Block, Machine, Memory, Observation, Op, Spread, Statement, Value

CDNA = ("gfx942", "gfx950")
TARGETS = (*CDNA, "gfx1100", "gfx1201", "gfx1250")

# Each takes zero-extended operands and their width.
INTEGER_OPS: dict[str, Callable[[Array, Array, int], Array]] = {
    "addi": lambda x, y, n: x + y,
    "subi": lambda x, y, n: x - y,
    "muli": lambda x, y, n: x * y,
    "andi": lambda x, y, n: x & y,
    "ori": lambda x, y, n: x | y,
    "xori": lambda x, y, n: x ^ y,
    "minui": lambda x, y, n: np.minimum(x, y),
    "maxui": lambda x, y, n: np.maximum(x, y),
    "minsi": lambda x, y, n: np.minimum(signed(x, n), signed(y, n)),
    "maxsi": lambda x, y, n: np.maximum(signed(x, n), signed(y, n)),
    "shli": lambda x, y, n: x << y,
    "shrui": lambda x, y, n: x >> y,
    "shrsi": lambda x, y, n: signed(x, n) >> y.view(np.int64),
    "divui": lambda x, y, n: x // y,
    "remui": lambda x, y, n: x % y,
    "ceildivui": lambda x, y, n: x // y + (x % y != 0),
    "divsi": lambda x, y, n: (signed(x, n) - np.fmod(signed(x, n), signed(y, n))) // signed(y, n),
    "remsi": lambda x, y, n: np.fmod(signed(x, n), signed(y, n)),
    "floordivsi": lambda x, y, n: signed(x, n) // signed(y, n),
    "ceildivsi": lambda x, y, n: signed(x, n) // signed(y, n) + (signed(x, n) % signed(y, n) != 0),
}


def compare(predicate: str, x: Array, y: Array, type: Type) -> Array:
    if type.is_float:
        unordered = np.isnan(x) | np.isnan(y)
        if predicate in ("ord", "uno"):
            return np.asarray(unordered == (predicate == "uno"))
        return np.where(unordered, predicate[0] == "u", getattr(operator, predicate[1:])(x, y))
    if predicate[0] == "s":
        x, y = signed(x, type.bits), signed(y, type.bits)
    return np.asarray(getattr(operator, predicate[-2:])(x, y))


@dataclass(frozen=True)
class Settings:
    size: int  # The average number of statements.
    via_llvm: bool  # Leaves out what MLIR cannot lower, or LLVM may rightly change.
    wave64: bool  # On every target that has it.

    def wave_size(self, target: str) -> int:
        return 64 if target in CDNA or (self.wave64 and target != "gfx1250") else 32


class Habits:
    """How often one kernel makes certain choices. What is rare overall is common in some kernels."""

    def __init__(self, rng: random.Random) -> None:
        self.constants = rng.choice((0, 0, 0, 0, 0.1, 0.4))
        self.frozen_loops = rng.choice((0, 0, 0, 0.2, 0.9))
        self.many_carries = rng.choice((0.02, 0.02, 0.02, 0.02, 0.02, 0.3))
        self.carried_flags = rng.choice((0.1, 0.1, 0.1, 0.6))
        # Weights, in the order of `Spread`.
        self.spreads = rng.choice([(2, 1, 4)] * 3 + [(6, 1, 1), (1, 4, 1), (0, 0, 1)])


class Builder:
    # Set by the generator, which knows every kind of statement.
    types: list[Type]
    new_value: Callable[["Builder", Type, Spread], Value]
    fill: Callable[["Builder", int], None]
    input: Memory
    output: Memory
    local_id: Value
    global_id: Value

    def __init__(self, seed: int, target: str, settings: Settings) -> None:
        self.settings = settings
        self.rng = rng = random.Random(seed)
        self.habits = Habits(rng)
        self._target = target
        # The targets for which this seed gives this very kernel and these results.
        self.targets = set(TARGETS)
        self.block_size = rng.choice([(64, 1, 1)] * 6 + [(16, 2, 2), (32, 4, 1), (128, 1, 1), (35, 2, 1)])
        self.group_threads = self.block_size[0] * self.block_size[1] * self.block_size[2]
        self.groups = rng.choice((1, 1, 2)) if self.group_threads == 64 else 1
        self.threads = self.groups * self.group_threads
        self.entry = self.block = Block(statements=[Statement()])
        self.ops = self.entry.statements[0].ops
        self.cached: dict[Any, Value] = {}
        self.scope: list[Value] = []
        self.used: set[Value] = set()
        self.names = 0
        self.memories: list[Memory] = []
        self.writable: list[Memory] = []
        self.observations: list[Observation] = []
        self.observed_bytes = 0
        self.matrix_registers = 0
        # Where the next op goes.
        self.spread = Spread.WORKGROUP
        self.in_goto_graph = False
        self.depth = 0
        self.trips = 1

    def target(self) -> str:
        self.targets = {self._target}
        return self._target

    def wave_size(self) -> int:
        size = self.settings.wave_size(self._target)
        self.targets = {other for other in self.targets if self.settings.wave_size(other) == size}
        return size

    def is_cdna(self) -> bool:
        self.targets = {other for other in self.targets if (other in CDNA) == (self._target in CDNA)}
        return self._target in CDNA

    def has_whole_waves(self) -> bool:
        return self.spread <= Spread.WAVE and self.group_threads % 64 == 0 and not self.in_goto_graph

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    # Places.

    def value(self, type: Type, spread: Spread) -> Value:
        self.names += 1
        return Value(f"%v{self.names}", type, spread)

    def begin_statement(self) -> Statement:
        self.block.statements.append(statement := Statement())
        self.ops = statement.ops
        return statement

    @contextmanager
    def inside(self, block: Block, spread: Spread, trips: int = 1) -> Iterator[None]:
        saved = self.block, self.ops, self.scope, self.spread, self.depth, self.trips
        self.block, self.scope = block, [*self.scope, *block.arguments]
        self.spread, self.depth, self.trips = max(self.spread, spread), self.depth + 1, self.trips * trips
        yield
        self.block, self.ops, self.scope, self.spread, self.depth, self.trips = saved

    def once(self, key: Any, make: Callable[[], Value]) -> Value:
        """Makes a value at the top of the kernel, the first time that it is asked for."""
        if key not in self.cached:
            saved, self.ops = self.ops, self.entry.statements[0].ops
            self.cached[key] = make()
            self.ops = saved
        return self.cached[key]

    def emit(
        self,
        text: str,
        type: Type,
        operands: Sequence[Value],
        evaluate: Callable[..., Any],
        spread: Spread | None = None,
    ) -> Value:
        if spread is None:
            spread = max([operand.spread for operand in operands], default=Spread.WORKGROUP)
        result = self.value(type, spread)
        self.ops.append(Op((result,), text, operands, evaluate))
        return result

    def effect(self, text: str, operands: Sequence[Value], evaluate: Callable[..., None]) -> None:
        self.ops.append(Op((), text, operands, evaluate, has_effects=True))

    # Choices.

    def any_type(self, wanted: Callable[[Type], bool], fallback: Type) -> Type:
        return self.rng.choice([type for type in self.types if wanted(type)] or [fallback])

    def any_spread(self) -> Spread:
        return self.rng.choices(list(Spread), self.habits.spreads)[0]

    def existing(self, wanted: Callable[[Value], bool]) -> Value | None:
        """Prefers what nothing has used yet, then what is recent."""
        values = [value for value in self.scope if wanted(value)]
        if not values:
            return None
        if self.chance(0.6):
            values = [value for value in values if value not in self.used] or values[-3:]
        self.used.add(value := self.rng.choice(values))
        return value

    def pick(self, type: Type, spread: Spread = Spread.THREAD) -> Value:
        """Any value of the type that is at least so uniform."""
        if self.chance(self.habits.constants):
            return self.edge_constant(type)
        value = self.existing(lambda v: v.type is type and v.spread <= spread) if self.chance(0.85) else None
        return value or self.new_value(self, type, spread)

    def operand(self, type: Type, spread: Spread = Spread.THREAD) -> Value:
        return self.edge_constant(type) if self.chance(0.3) else self.pick(type, spread)

    def small(self, type: Type, mask: int, spread: Spread) -> Value:
        return self.binary("andi", self.pick(type, spread), mask)

    # Ops.

    def constant(self, type: Type, *patterns: int) -> Value:
        """Takes the bits of every element, or of one for all."""
        patterns = tuple(pattern & type.mask for pattern in patterns)

        def spell(pattern: int) -> str:
            if type.is_float:
                return f"0x{pattern:0{type.bits // 4}X}"
            if type.bits == 1:
                return "true" if pattern else "false"
            return str(pattern - (pattern >> (type.bits - 1) << type.bits))

        def make() -> Value:
            text = spell(patterns[0]) if len(patterns) == 1 else f"[{', '.join(map(spell, patterns))}]"
            if type.text != "i1":
                text = f"dense<{text}> : {type}" if type.lanes else f"{text} : {type}"
            array = np.empty((self.threads, type.count), np.float64 if type.is_float else np.uint64)
            array[:] = from_bits(np.array(patterns, np.uint64), type)
            return self.emit(f"arith.constant {text}", type, (), lambda m: array)

        return self.once((type, patterns), make)

    def real(self, type: Type, value: float) -> Value:
        return self.constant(type, float_pattern(value, type))

    def index(self, value: int) -> Value:
        return self.constant(INDEX, value)

    def edge_constant(self, type: Type) -> Value:
        count = self.rng.choice((1, type.count))
        return self.constant(type, *[edge_pattern(self.rng, type) for _ in range(count)])

    def binary(self, name: str, x: Value, y: Value | int, flags: str = "") -> Value:
        type, function = x.type, INTEGER_OPS[name]
        y = self.constant(type, y) if isinstance(y, int) else y
        return self.emit(
            f"arith.{name} {x}, {y}{flags} : {type}",
            type,
            (x, y),
            lambda m, x, y: wrapped(function(x, y, type.bits), type),
        )

    def compare(self, predicate: str, x: Value, y: Value | int) -> Value:
        type = x.type
        y = self.constant(type, y) if isinstance(y, int) else y
        return self.emit(
            f"arith.cmp{'f' if type.is_float else 'i'} {predicate}, {x}, {y} : {type}",
            type.of("i1"),
            (x, y),
            lambda m, x, y: compare(predicate, x, y, type).astype(np.uint64),
        )

    def select(self, condition: Value, x: Value, y: Value) -> Value:
        types = f"{condition.type}, {x.type}" if condition.type.lanes else x.type
        return self.emit(
            f"arith.select {condition}, {x}, {y} : {types}",
            x.type,
            (condition, x, y),
            lambda m, condition, x, y: np.where(condition, x, y),
        )

    def without_nan(self, x: Value, replacement: float = 1.5) -> Value:
        """MLIR leaves open which NaN an op gives, so none may reach an op that reads its bits."""
        if not x.type.is_float:
            return x
        return self.select(self.compare("ord", x, x), x, self.real(x.type, replacement))

    def cast(self, name: str, x: Value, to: Type, function: Callable[[Array], Array]) -> Value:
        def evaluate(m: Machine, x: Array) -> Array:
            return rounded(function(x), to) if to.is_float else wrapped(function(x), to)

        return self.emit(f"{name} {x} : {x.type} to {to}", to, (x,), evaluate)

    def resize(self, x: Value, element: str, is_signed: bool = False) -> Value:
        source, to = x.type, x.type.of(element)
        if source is to:
            return x
        if "index" in (source.element, element):
            name = "index_cast" if is_signed else "index_castui"
        else:
            name = "trunci" if to.bits < source.bits else "extsi" if is_signed else "extui"
        return self.cast(f"arith.{name}", x, to, lambda x: signed(x, source.bits) if is_signed else x)
