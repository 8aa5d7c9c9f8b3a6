"""Statements that access memory. They are free of races: a thread writes only its own slice of a
memory, and reads another's only between two barriers."""

from dataclasses import dataclass

import numpy as np

from .builder import INTEGER_OPS, Builder
from .numbers import I8, I32, INDEX, Array, Type, from_bits, random_bytes, to_bits, wrapped
from .program import Machine, Memory, Observation, Spread, Value

INPUT_BYTES = 8192
SLICE_BYTES = 64
OUTPUT_BYTES_PER_THREAD = 640
LDS = ", #gpu.address_space<workgroup>"
PRIVATE = ", #gpu.address_space<private>"
BUFFER = ", #amdgpu.address_space<fat_raw_buffer>"
ATOMICS = {"addi": "addi", "andi": "andi", "ori": "ori"} | {
    name + sign: f"{name}{sign}i" for name in ("min", "max") for sign in "su"
}


@dataclass
class View:
    """A memory as an array of one element type. As a buffer, it ends after `valid_bytes`."""

    memory: Memory
    value: Value
    text: str
    valid_bytes: int | None

    def places(self, m: Machine, index: Array, type: Type, enabled: Array | int = 1) -> tuple[Array, Array]:
        """Which elements are accessed, and their positions in all copies of the memory."""
        size = type.bits // 8
        positions = index.view(np.int64) + np.arange(type.count)
        accessed = np.broadcast_to(m.active[:, None] & (enabled != 0), positions.shape)
        if self.valid_bytes is not None:
            accessed = accessed & (positions * size < self.valid_bytes)
        positions, length = positions * accessed, len(self.memory.initial) // size
        assert positions.view(np.uint64).max() < length, "the generator made an access out of bounds"
        return accessed, positions + (m.thread // self.memory.sharers * length)[:, None]

    def cells(self, m: Machine, type: Type) -> Array:
        return m.memories[self.memory].view(f"u{type.bits // 8}")

    def read(self, m: Machine, index: Array, type: Type, enabled: Array | int = 1) -> Array:
        accessed, positions = self.places(m, index, type, enabled)
        return from_bits(self.cells(m, type)[positions] * accessed, type)

    def write(self, m: Machine, index: Array, x: Array, type: Type, enabled: Array | int = 1) -> None:
        accessed, positions = self.places(m, index, type, enabled)
        self.cells(m, type)[positions[accessed]] = to_bits(x, type)[accessed]


def declare(b: Builder, text: str, *operands: Value) -> Value:
    """A memref, which has no value in the reference."""
    return b.once(text, lambda: b.emit(text, INDEX, operands, lambda m, *_: np.empty(0)))


def view(b: Builder, memory: Memory, type: Type, valid_bytes: int | None = None) -> View:
    whole, text = memory.memref("i8", 1), memory.memref(type.element, type.bits // 8)
    if memory.space == PRIVATE:
        return View(memory, declare(b, f"memref.alloca() {{alignment = 16}} : {text}"), text, None)
    zero = b.index(0)
    value = declare(b, f"memref.view %{memory.name}[{zero}][] : {whole} to {text}", zero)
    if valid_bytes is None:
        return View(memory, value, text, None)
    limit = b.constant(I32.of("i64"), valid_bytes)
    buffer = memory.memref(type.element, type.bits // 8, BUFFER)
    cast = f"amdgpu.fat_raw_buffer_cast {value} validBytes({limit}) : {text} to {buffer}"
    return View(memory, declare(b, cast, value, limit), buffer, valid_bytes)


def load(b: Builder, place: View, index: Value, type: Type, spread: Spread, masked: bool = False) -> Value:
    where, operands = f"{place.value}[{index}]", [place.value, index]
    if masked and type.lanes:
        mask, other = b.pick(type.of("i1"), spread), b.operand(type, spread)
        return b.emit(
            f"vector.maskedload {where}, {mask}, {other} : {place.text}, {mask.type}, {type} into {type}",
            type,
            [*operands, mask, other],
            lambda m, _, index, mask, other: np.where(mask, place.read(m, index, type, mask), other),
            spread,
        )
    text = (
        f"vector.load {where} : {place.text}, {type}" if type.lanes else f"memref.load {where} : {place.text}"
    )
    return b.emit(text, type, operands, lambda m, _, index: place.read(m, index, type), spread)


def store(b: Builder, place: View, index: Value, x: Value, masked: bool = False) -> None:
    where, type, operands = f"{place.value}[{index}]", x.type, [place.value, index, x]
    if masked and type.lanes:
        operands.append(mask := b.pick(type.of("i1"), b.any_spread()))
        text = f"vector.maskedstore {where}, {mask}, {x} : {place.text}, {mask.type}, {type}"
    elif type.lanes:
        text = f"vector.store {x}, {where} : {place.text}, {type}"
    else:
        text = f"memref.store {x}, {where} : {place.text}"
    b.effect(text, operands, lambda m, _, index, x, *mask: place.write(m, index, x, type, *mask))


def any_offset(b: Builder, most: int, spread: Spread) -> tuple[Value, int]:
    """Returns an index and a constant, whose sum lies in [0, most]. The index alone may be negative."""
    type = b.rng.choice((INDEX, I32))
    total, constant = b.constant(type, 0), 0

    def fits(value: Value) -> bool:
        return value.most is not None and value.most <= most and value.spread <= spread

    for _ in range(b.rng.choice((0, 1, 1, 1, 2, 2, 3))):
        term = b.existing(fits)
        if term and b.chance(0.5):
            size, term = term.most or 0, b.resize(term, type.element, b.chance(0.5))
        else:
            size = (1 << b.rng.randint(0, (most + 1).bit_length() - 1)) - 1
            term = b.small(type, size, b.rng.choice((spread, Spread.WORKGROUP)))
        scale = b.rng.choice([n for n in (1, 1, 2, 3, 4, 8, 16, 20, 64) if n * size <= most])
        flags = b.rng.choice(("", " overflow<nsw>"))
        term = b.binary("muli", term, scale, flags)
        most -= scale * size
        if b.chance(0.25):
            total, constant = b.binary("subi", total, term, flags), constant + scale * size
        else:
            total = b.binary("addi", total, term, flags)
    if b.chance(0.2):
        bias = b.rng.choice((1, 16, 1000, 4096, 70000))
        total, constant = b.binary("subi", total, bias), constant + bias
    return b.resize(total, "index", True), constant + b.rng.choice((0, most, b.rng.randint(0, most)))


def storable_type(b: Builder) -> Type:
    type = b.any_type(lambda type: type.is_storable, I32)
    return type.times(min(type.lanes, 8 * SLICE_BYTES // type.bits))


def load_input(b: Builder, type: Type, spread: Spread) -> Value:
    """A new value of a storable type, with few ops."""
    index = b.index(b.rng.randrange(256))
    if spread == Spread.THREAD:
        index = b.binary("addi", b.binary("muli", b.global_id, b.rng.choice((1, 3, 4))), index)
    return load(b, view(b, b.input, type), index, type, index.spread)


def neighbours(b: Builder, type: Type, room: int) -> tuple[list[int], int]:
    """The starts of accesses that mostly touch or overlap, and the room that they leave."""
    step = b.rng.choice((type.count, type.count, type.count, 1, 2 * type.count))
    starts = [i * step for i in range(b.rng.choice((1, 1, 2, 3, 4))) if i * step + type.count <= room]
    left = room - starts[-1] - type.count
    b.rng.shuffle(starts)
    return starts, left


def read_input(b: Builder) -> list[Value]:
    type, spread = storable_type(b), b.any_spread()
    size = type.bits // 8
    starts, room = neighbours(b, type, INPUT_BYTES // size)
    index, constant = any_offset(b, room, spread)
    place = view(b, b.input, type, INPUT_BYTES if b.chance(0.25) else None)
    if size >= 4 and b.chance(0.2) or not type.lanes and b.chance(0.3):
        # A dword that straddles the end reads as zero in full, so no access here may have one.
        place = view(b, b.input, type, 8 * b.rng.randrange(INPUT_BYTES // 8))
    masked = b.chance(0.15)
    return [load(b, place, b.binary("addi", index, constant + i), type, spread, masked) for i in starts]


def own_slice(b: Builder, memory: Memory, type: Type) -> Value:
    if memory.space == PRIVATE:
        return b.index(0)
    thread = b.local_id if memory.space else b.global_id
    return b.once((thread, type.bits), lambda: b.binary("muli", thread, 8 * SLICE_BYTES // type.bits))


def writable_view(b: Builder, memory: Memory, type: Type) -> View:
    if memory.space or b.chance(0.7):
        return view(b, memory, type)
    # LLVM forwards a store to a load even where the buffer's end makes both miss.
    cut_off = 0 if b.settings.via_llvm else b.rng.choice((0, 9))
    return view(b, memory, type, SLICE_BYTES * (b.threads - cut_off))


def add_memory(b: Builder, name: str, space: str) -> None:
    """LDS and private memory start undefined, so each thread first fills its slice."""
    sharers = {"": b.threads, LDS: b.group_threads, PRIVATE: 1}[space]
    memory = Memory(name, space, random_bytes(b.rng, sharers * SLICE_BYTES), sharers)
    b.memories.append(memory)
    b.writable.append(memory)
    if space:
        quarter = load_input(b, I32.times(4), Spread.THREAD)
        for start in range(0, SLICE_BYTES // 4, 4):
            store(b, view(b, memory, I32), b.binary("addi", own_slice(b, memory, I32), start), quarter)


def read_and_write(b: Builder) -> list[Value]:
    memory, type, results = b.rng.choice(b.writable), storable_type(b), []
    if memory.space == PRIVATE:  # Its one view is of dwords.
        type = I32.times(min(type.lanes, 4))
    starts, room = neighbours(b, type, 8 * SLICE_BYTES // type.bits)
    offset, constant = any_offset(b, room, b.any_spread())
    base, place = b.binary("addi", own_slice(b, memory, type), offset), writable_view(b, memory, type)
    share_of_stores, masked = b.rng.choice((0, 0.5, 1, 1)), b.chance(0.15)
    for start in starts + starts[: b.rng.randrange(3)]:
        index = b.binary("addi", base, constant + start)
        if b.chance(share_of_stores):
            store(b, place, index, b.without_nan(b.operand(type)), masked)
        else:
            results.append(load(b, place, index, type, Spread.THREAD, masked))
    return results


def exchange(b: Builder) -> list[Value]:
    """Reads what other threads of the workgroup wrote."""
    if b.spread != Spread.WORKGROUP or b.in_goto_graph:
        return read_and_write(b)
    memory = b.rng.choice([memory for memory in b.writable if memory.space != PRIVATE])
    type, spread = storable_type(b), b.any_spread()
    barrier = "amdgpu.lds_barrier" if memory.space and b.chance(0.5) else "gpu.barrier"
    place, elements = view(b, memory, type), 8 * SLICE_BYTES // type.bits
    store(b, place, own_slice(b, memory, type), b.without_nan(b.pick(type)))
    b.effect(barrier, (), lambda m: None)
    index, constant = any_offset(b, b.group_threads * elements - type.count, spread)
    if not memory.space:
        index = b.binary("addi", index, b.binary("muli", b.cached["group"], b.group_threads * elements))
    result = load(b, place, b.binary("addi", index, constant), type, spread)
    b.effect(barrier, (), lambda m: None)
    return [result]


def transfer(b: Builder) -> list[Value]:
    """Loads to LDS, where the target has them, and reads of what those have left. The memory has
    four rows, with a dword for each thread."""
    if not b.has_whole_waves():
        return read_and_write(b)

    def make_rows() -> Value:
        memory = Memory("rows", LDS, np.zeros(16 * b.group_threads, np.uint8), b.group_threads)
        b.memories.append(memory)
        for row in range(4):
            index = b.binary("addi", b.local_id, row * b.group_threads)
            store(b, view(b, memory, I32), index, b.constant(I32, row))
        return b.local_id

    b.once("rows", make_rows)
    rows, source = view(b, next(m for m in b.memories if m.name == "rows"), I32), view(b, b.input, I32)
    start = b.binary("muli", b.small(INDEX, b.rng.choice((0, 1, 3)), Spread.WORKGROUP), b.group_threads)
    own = b.binary("addi", start, b.local_id)
    if b.chance(0.4):
        return [load(b, rows, own, I32, Spread.THREAD)]
    index = b.binary("addi", *any_offset(b, INPUT_BYTES // 4 - 1, Spread.THREAD))
    if not b.is_cdna():
        store(b, rows, own, load(b, source, index, I32, Spread.THREAD))
        return []
    first = b.binary("andi", own, -64)
    b.effect(
        f"amdgpu.gather_to_lds {source.value}[{index}], {rows.value}[{first}] "
        f": i32, {source.text}, {rows.text}",
        (index, own, first, source.value, rows.value),
        lambda m, index, own, *_: rows.write(m, own, source.read(m, index, I32), I32),
    )
    return []


def hint(b: Builder) -> list[Value]:
    mask, size = b.rng.choice((0, 2, 4, 8, 0x10, 0x20, 0x100, 0x200, 0x3FF)), b.rng.randint(1, 4)
    texts = (f"sched.barrier {mask}", f"sched.group.barrier {mask}, {size}, 0", f"s.setprio {size - 1}")
    b.effect(f"rocdl.{b.rng.choice(texts)}", (), lambda m: None)
    return []


def atomic(b: Builder) -> list[Value]:
    """On a thread's own slice the old value is known. On a shared cell only the final one is, and
    only if all updates commute, so each kind has its own cells."""
    type, kind, is_shared = (
        I32.of(b.rng.choice(("i32", "i32", "i64"))),
        b.rng.choice(list(ATOMICS)),
        b.chance(0.5),
    )
    if is_shared:
        first = 8 * (2 * list(ATOMICS).index(kind) + (type.bits == 64)) * 32 // type.bits
        place, index = view(b, b.output, type), b.binary("addi", b.small(INDEX, 3, b.any_spread()), first)
    else:
        memory = b.rng.choice([memory for memory in b.writable if memory.space != PRIVATE])
        place, index = view(b, memory, type), b.binary("addi", own_slice(b, memory, type), b.rng.randrange(8))
        if b.chance(0.2) and not b.settings.via_llvm:  # No instruction does this, so it takes a loop.
            kind = "muli"
    x, function = b.operand(type, b.any_spread()), INTEGER_OPS[ATOMICS.get(kind, kind)]

    def evaluate(m: Machine, _: Array, index: Array, x: Array) -> Array:
        old, cells = place.read(m, index, type), place.cells(m, type)
        if not is_shared:
            place.write(m, index, wrapped(function(old, x, type.bits), type), type)
            return old
        for cell in np.unique(index[m.active]):
            terms = np.append(x[m.active & (index[:, 0] == cell)], np.uint64(cells[cell]))
            while (half := len(terms) // 2) > 0:
                pairs = wrapped(function(terms[:half], terms[half : 2 * half], type.bits), type)
                terms = np.append(pairs, terms[2 * half :])
            cells[cell] = terms[0]
        return old

    text = f"memref.atomic_rmw {kind} {x}, {place.value}[{index}] : ({type}, {place.text}) -> {type}"
    old = b.emit(text, type, (place.value, index, x), evaluate, Spread.THREAD)
    b.ops[-1].has_effects = True
    return [] if is_shared else [old]


SHARED_CELL_BYTES = 64 * len(ATOMICS)


def observe(b: Builder, x: Value) -> None:
    """Writes a value to the output, if there is still room."""
    if not x.type.is_storable:
        x = b.resize(
            x, I8.element if x.type.bits < 8 else "i64" if x.type.bits > 32 else "i32", b.chance(0.5)
        )
    size, offset = x.type.bits // 8, SHARED_CELL_BYTES + b.observed_bytes
    needed = -(-b.threads * x.type.count * size // 16) * 16
    if offset + needed > len(b.output.initial):
        return
    b.observed_bytes += needed
    b.observations.append(Observation(x, offset))
    row = b.once(("row", x.type.count), lambda: b.binary("muli", b.global_id, x.type.count))
    store(b, view(b, b.output, x.type), b.binary("addi", row, offset // size), x)
