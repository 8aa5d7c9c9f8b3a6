"""A whole random kernel: its launch, its text and what it must leave in memory."""

from collections.abc import Callable

import numpy as np

from . import arithmetic, control, lanes, memory, vectors
from .builder import Builder, Settings
from .numbers import I32, INDEX, Array, Type, edge_pattern, from_bits, random_bytes, type_of
from .program import Machine, Memory, Spread, Value

Kind = Callable[[Builder], list[Value]]

PLAIN_KINDS: dict[Kind, float] = {
    arithmetic.integer_chain: 10,
    arithmetic.float_chain: 6,
    arithmetic.multiply_add_tile: 0.1,
    arithmetic.comparison: 2,
    arithmetic.selection: 3,
    arithmetic.bit_selection: 0.5,
    arithmetic.conversion: 4,
    arithmetic.division: 1,
    arithmetic.affine: 1.5,
    arithmetic.bit_count: 0.7,
    arithmetic.extended: 0.7,
    arithmetic.through_fp8: 0.2,
    vectors.extract: 2,
    vectors.insert: 2,
    vectors.pack: 1.5,
    vectors.shuffle: 2,
    vectors.strided_slice: 1.5,
    vectors.bitcast: 1.5,
    vectors.reduction: 0.5,
    vectors.byte_dot: 0.5,
    memory.read_input: 3,
    memory.read_and_write: 5,
    memory.exchange: 1.5,
    memory.atomic: 1,
    memory.hint: 0.7,
}
# These tie a kernel to a wave size or a target, so each target needs its own reference.
WAVE_KINDS: dict[Kind, float] = {
    lanes.permute: 5,
    lanes.over_active_lanes: 4,
    lanes.matrix_product: 8,
    memory.transfer: 6,
}
CONTROL_KINDS: dict[Kind, float] = {
    control.branch: 7,
    control.counted_loop: 5,
    control.summing_loop: 1,
    control.tile_loop: 0.5,
    control.guarded_run: 1.5,
    control.while_loop: 2.5,
    control.goto_graph: 2,
}
ELEMENTS = ["i32"] * 4 + ["i8", "i16", "i64", "f16", "f32"] * 2 + ["i1", "index", "bf16", "f64"]
ODD_ELEMENTS = ["i4", "i7", "i24", "i48"]
MOST_DEPTH = 5


def some_of(b: Builder, kinds: dict[Kind, float], share: float) -> dict[Kind, float]:
    """Now and then one of them is far more likely than usual."""
    return {kind: weight * (12 if b.chance(0.05) else 1) for kind, weight in kinds.items() if b.chance(share)}


def new_value(b: Builder, type: Type, spread: Spread) -> Value:
    if type.bits == 1:
        return arithmetic.condition(b, type.lanes, spread)
    way = b.rng.random()
    if way < 0.4 and (x := b.existing(lambda v: v.type.lanes == type.lanes and v.spread <= spread)):
        return arithmetic.convert(b, x, type.element)
    if way < 0.5 and type.lanes:
        return vectors.assemble(b, type, spread)
    if way < 0.6 and not type.lanes and (x := b.existing(lambda v: v.type.lanes > 0 and v.spread <= spread)):
        return arithmetic.convert(b, vectors.element_of(b, x, spread), type.element)
    return loaded_value(b, type, spread)


def loaded_value(b: Builder, type: Type, spread: Spread) -> Value:
    if type.is_storable:
        return memory.load_input(b, type, spread)
    return b.resize(memory.load_input(b, type.of("i64" if type.bits > 32 else "i32"), spread), type.element)


class Kernel:
    """Each kernel draws on a few types and kinds of statement, so that those meet often."""

    def __init__(self, seed: int, target: str, settings: Settings) -> None:
        self.name = f"k{seed}"
        self.builder = b = Builder(seed, target, settings)
        self.statements_left = b.rng.randint(settings.size // 2, 3 * settings.size // 2)
        self.kinds = some_of(b, PLAIN_KINDS, 0.7) | some_of(b, WAVE_KINDS, 0.15)
        self.nesting_kinds = self.kinds | some_of(b, CONTROL_KINDS, 0.7)
        b.new_value, b.fill = new_value, self.fill
        with np.errstate(all="ignore"):
            self.choose_types()
            self.declare_arguments()
            self.declare_ids()
            b.begin_statement()
            for name, space, probability in (("first", memory.LDS, 0.4), ("second", memory.LDS, 0.15)):
                if b.chance(probability):
                    memory.add_memory(b, name, space)
            if b.chance(0.08):
                memory.add_memory(b, "private", memory.PRIVATE)
            ballast = self.load_ballast() if b.chance(0.06) else []
            self.fill(b, self.statements_left)
            self.fold_ballast(ballast)

    def load_ballast(self) -> list[Value]:
        """Enough to need AGPRs, gfx1250's upper VGPRs or spills under the normal budget."""
        b, values = self.builder, []
        b.types.append(type := I32.times(4))
        for i in range(b.rng.choice((20, 62, 70))):
            statement = b.begin_statement()
            place = memory.view(b, self.buffers[2], type)
            index = b.binary("addi", memory.own_slice(b, self.buffers[2], type), i % 13)
            values.append(memory.load(b, place, index, type, Spread.THREAD))
            memory.store(b, memory.view(b, self.buffers[2], I32), index, b.constant(I32, i))
            statement.results = values[-1:]
        b.scope += values
        b.used.update(values)
        return values

    def fold_ballast(self, values: list[Value]) -> None:
        """Starts from a load that follows every store, so that the values stay apart until here."""
        b = self.builder
        if values:
            b.begin_statement().results = ()
            type = values[0].type
            index = memory.own_slice(b, self.buffers[2], type)
            total = memory.load(b, memory.view(b, self.buffers[2], type), index, type, Spread.THREAD)
            for i, value in enumerate(values):
                total = b.binary("subi" if i % 2 else "xori", total, value)
            memory.store(b, memory.view(b, self.buffers[2], type), index, total)

    def choose_types(self) -> None:
        b = self.builder
        b.types = [I32]
        lengths = b.rng.choices((1, 2, 2, 3, 4, 4, 5, 6, 7, 8, 16), k=2)
        for element in b.rng.choices(
            ODD_ELEMENTS + ELEMENTS if b.chance(0.1) else ELEMENTS, k=b.rng.randint(1, 4)
        ):
            b.types.append(scalar := type_of(element, 0))
            if b.chance(0.6):
                b.types.append(scalar.times(min(b.rng.choice(lengths), 256 // max(scalar.bits, 16))))

    def declare_arguments(self) -> None:
        b = self.builder
        output_bytes = memory.SHARED_CELL_BYTES + b.threads * memory.OUTPUT_BYTES_PER_THREAD
        b.input = Memory("in", "", random_bytes(b.rng, memory.INPUT_BYTES), b.threads)
        b.output = Memory("out", "", np.full(output_bytes, 0x35, np.uint8), b.threads)
        b.memories += [b.input, b.output]
        memory.add_memory(b, "data", "")
        self.buffers = list(b.memories)
        promise = b.rng.choice(("", " {llvm.noalias}"))
        self.parameters = [f"%{buffer.name}: {buffer.memref('i8', 1)}{promise}" for buffer in self.buffers]
        self.scalars: dict[Value, int] = {}
        for _ in range(b.rng.choice((0, 1, 2, 3, 12))):
            value = b.value(b.any_type(lambda type: type.is_storable, I32).times(0), Spread.WORKGROUP)
            self.scalars[value] = edge_pattern(b.rng, value.type)
            self.parameters.append(f"{value}: {value.type}")
        b.scope += self.scalars

    def declare_ids(self) -> None:
        b = self.builder

        def launch_id(text: str, stride: int, size: int, spread: Spread) -> Value:
            ids = (np.arange(b.threads, dtype=np.uint64) // stride % size)[:, None]
            value = b.emit(text, INDEX, (), lambda m: ids, spread)
            value.most = size - 1
            b.scope.append(value)
            return value

        b.local_id, stride = b.index(0), 1
        for axis, size in zip("xyz", b.block_size, strict=True):
            if size > 1:
                id = launch_id(f"gpu.thread_id {axis}", stride, size, Spread.THREAD)
                b.local_id = b.binary("addi", b.local_id, b.binary("muli", id, stride)) if stride > 1 else id
            stride *= size
        axis = b.rng.choice("xxyz")
        self.grid = [b.groups if axis == other else 1 for other in "xyz"]
        b.cached["group"] = group = launch_id(f"gpu.block_id {axis}", stride, b.groups, Spread.WORKGROUP)
        b.global_id = b.binary("addi", b.binary("muli", group, stride), b.local_id)
        b.used.update(b.scope)

    def fill(self, b: Builder, count: int) -> None:
        """Adds statements to the current block, then writes out most of what nothing has used."""
        first = len(b.scope) - len(b.block.arguments)
        for _ in range(count):
            if self.statements_left <= 0 and b.depth == 0 or self.statements_left < -5:
                break
            self.statements_left -= 1
            kinds = self.nesting_kinds if b.depth < MOST_DEPTH and self.statements_left > 0 else self.kinds
            statement = b.begin_statement()
            statement.results = b.rng.choices(list(kinds), list(kinds.values()))[0](b)
            statement.results = [value for value in statement.results if value not in b.scope]
            b.scope += statement.results
        for value in b.scope[first:]:
            if b.chance(0.15 if value in b.used else 0.5 if b.depth else 1):
                b.begin_statement().results = ()
                memory.observe(b, value)
        b.begin_statement()

    def text(self) -> str:
        b = self.builder
        sizes = ", ".join(map(str, b.block_size))
        lds = [
            f"%{m.name}: {m.memref('i8', 1)} {{llvm.align = 16}}" for m in b.memories if m.space == memory.LDS
        ]
        return "\n".join(
            [
                f"  gpu.func @{self.name}({', '.join(self.parameters)})",
                f"      workgroup({', '.join(lds)})",
                f"      kernel attributes {{known_block_size = array<i32: {sizes}>}} {{",
                *reversed(list(b.entry.lines("    ", set()))),
                "    gpu.return\n  }\n",
            ]
        )

    def expected(self) -> list[Array]:
        """The bytes of each buffer after the launch."""
        b = self.builder
        machine = Machine(b.threads, b.memories)
        with np.errstate(all="ignore"):
            for value, pattern in self.scalars.items():
                machine.values[value] = from_bits(np.full((b.threads, 1), pattern, np.uint64), value.type)
            machine.run(b.entry, machine.active)
        return [machine.memories[buffer] for buffer in self.buffers]

    def difference(self, buffer: Memory, actual: Array, expected: Array) -> str | None:
        """Any NaN will do for a NaN."""
        b, differs = self.builder, actual != expected
        for observation in b.observations if buffer is b.output and differs.any() else ():
            type = observation.value.type
            part = slice(observation.offset, observation.offset + b.threads * type.count * type.bits // 8)
            got, wanted = (data[part].view(f"u{type.bits // 8}") for data in (actual, expected))
            wrong, differs[part] = got != wanted, False
            if type.is_float:
                with np.errstate(all="ignore"):
                    wrong &= ~(np.isnan(from_bits(got, type)) & np.isnan(from_bits(wanted, type)))
            if wrong.any():
                i = int(wrong.argmax())
                place = f"element {i % type.count} of {observation.value} in thread {i // type.count}"
                return f"{place} is {got[i]:#x}, not {wanted[i]:#x} ({wrong.sum()} are wrong)"
        if not differs.any():
            return None
        i = int(differs.argmax())
        return (
            f"byte {i} of %{buffer.name} is {actual[i]:#x}, not {expected[i]:#x} ({differs.sum()} are wrong)"
        )
