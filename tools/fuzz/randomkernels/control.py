"""Statements of control flow: branches, loops and arbitrary graphs of blocks."""

from collections.abc import Callable, Sequence

import numpy as np

from . import arithmetic, memory
from .builder import Builder
from .numbers import I1, I8, I32, INDEX, Array, signed, wrapped
from .program import Block, Machine, Op, Spread, Value

MOST_TRIPS = 40  # Of all loops around one op, multiplied.


def names(values: Sequence[Value]) -> str:
    return ", ".join(map(str, values))


def types(values: Sequence[Value]) -> str:
    return ", ".join(value.type.text for value in values)


def typed(values: Sequence[Value]) -> str:
    return f"{names(values)} : {types(values)}" if values else ""


def merged(active: Array, new: Sequence[Array], old: Sequence[Array]) -> list[Array]:
    return [np.where(active[:, None], x, y) for x, y in zip(new, old, strict=True)]


def zeros(m: Machine, values: Sequence[Value]) -> list[Array]:
    return [np.zeros((len(m.thread), v.type.count), float if v.type.is_float else np.uint64) for v in values]


def like(b: Builder, models: Sequence[Value], spread: Spread = Spread.WORKGROUP) -> list[Value]:
    values = [b.value(model.type, max(model.spread, spread)) for model in models]
    for value, model in zip(values, models, strict=True):
        value.is_whole = model.is_whole
    return values


def matching(b: Builder, models: Sequence[Value]) -> list[Value]:
    def choose(model: Value) -> Value:
        if model.is_whole:
            return b.existing(lambda v: v.type is model.type and v.is_whole) or b.real(model.type, 2)
        return b.edge_constant(model.type) if b.chance(0.1) else b.pick(model.type, model.spread)

    return [choose(model) for model in models]


def carried(b: Builder) -> list[Value]:
    """Models of the values that pass along edges. Several often share a type, so they can rotate."""
    models: list[Value] = []
    for _ in range(
        b.rng.randint(8, 16) if b.chance(b.habits.many_carries) else b.rng.choice((0, 1, 1, 2, 2, 3, 4))
    ):
        if models and b.chance(0.4):
            models += like(b, models[-1:])
        elif b.chance(0.6) and (sums := b.existing(lambda v: v.is_whole)):
            models += like(b, [sums])
        else:
            models.append(
                b.value(I1 if b.chance(b.habits.carried_flags) else b.rng.choice(b.types), b.any_spread())
            )
    return models


def next_trip(b: Builder, models: Sequence[Value], current: Sequence[Value]) -> list[Value]:
    values = matching(b, models)
    if b.chance(0.4):
        for i, model in enumerate(models):
            other = current[i - 1]
            if other.type is model.type and other.spread <= model.spread and other.is_whole >= model.is_whole:
                values[i] = other
    return values


def fill(b: Builder) -> None:
    b.fill(b, b.rng.choice((0, 1, 1, 2, 3, 5)))


def end(b: Builder, outputs: Sequence[Value], closing: str = "") -> None:
    b.block.outputs, b.block.tail = outputs, f"scf.yield {typed(outputs)}{closing}"


def branch(b: Builder, guard: Value | None = None) -> list[Value]:
    """An scf.if, or an scf.index_switch whose last block is its default. With `guard`, an scf.if on
    it whose second arm only passes values on."""
    spread, models = b.any_spread(), carried(b)
    arrow = f" -> ({types(models)})" if models else ""
    passed = matching(b, models) if guard else []
    if guard or b.chance(0.85):
        chooser, cases = guard or b.pick(I1, spread), [1]
        text, heads = f"scf.if {chooser}{arrow} {{", ["", "} else {"]
    else:
        chooser, cases = b.small(INDEX, 3, spread), b.rng.sample(range(4), b.rng.randint(1, 3))
        text = f"scf.index_switch {chooser}{arrow.replace('(', '').replace(')', '')}"
        heads = [f"{'} ' * (i > 0)}case {case} {{" for i, case in enumerate(cases)] + ["} default {"]
    blocks = [Block(head=head) for head in heads]
    for block in blocks:
        with b.inside(block, chooser.spread):
            if guard and block is blocks[-1]:
                end(b, passed, "\n}")
            else:
                fill(b)
                end(b, matching(b, models), "\n}" * (block is blocks[-1]))

    def evaluate(m: Machine, chooser: Array) -> list[Array]:
        results, waiting = zeros(m, models), m.active
        for block, case in zip(blocks, [*cases, None], strict=True):
            active = waiting if case is None else waiting & (chooser[:, 0] == case)
            waiting = waiting & ~active
            if active.any():
                results = merged(active, m.run(block, active), results)
        return results

    results = like(b, models, chooser.spread)
    b.ops.append(Op(results, text, (chooser,), evaluate, True, blocks))
    return results


def guarded_run(b: Builder) -> list[Value]:
    """Branches on one condition with arithmetic between them, as masked loads and stores make."""
    guard, first = b.pick(I1, b.any_spread()), len(b.scope)

    def add(make: Callable[[], list[Value]]) -> None:
        statement = b.begin_statement()
        statement.results = make()
        b.scope += statement.results

    def between() -> list[Value]:
        x = b.existing(lambda v: not v.type.is_float and v in b.scope[first:])
        return [b.binary(b.rng.choice(("addi", "xori", "muli")), x, b.edge_constant(x.type))] if x else []

    for _ in range(b.rng.randint(2, 4)):
        add(lambda: branch(b, guard))
        if b.chance(0.7):
            add(between)
    return [guard]


Trip = Callable[[Builder, Value, Sequence[Value]], list[Value]]


def summing_loop(b: Builder) -> list[Value]:
    """A short loop that only loads, whose trips may be overlapped."""

    def trip(b: Builder, counter: Value, sums: Sequence[Value]) -> list[Value]:
        b.begin_statement()
        index = b.resize(b.binary("andi", counter, 1023), "index")
        if b.chance(0.5):
            index = b.binary("addi", index, b.local_id)
        x = memory.load(b, memory.view(b, b.input, I32), index, I32, Spread.THREAD)
        return [*sums[1:], b.binary("xori", b.binary("muli", sums[0], 3), x)]

    return counted_loop(b, [b.value(I32, Spread.THREAD) for _ in range(b.rng.randint(1, 3))], trip)


def tile_loop(b: Builder) -> list[Value]:
    """A loop in which each element of a tile has its own index, mask and carried offset."""
    lane, bound = b.small(I32, 1023, Spread.THREAD), b.small(I32, 2047, b.any_spread())
    distances = [b.rng.choice((1, 4, 64)) * i - 8 for i in range(b.rng.randint(8, 10))]
    starts = [b.binary("addi", lane, distance) for distance in distances]
    stride, is_carried = b.small(I32, 63, b.any_spread()), b.chance(0.5)

    def trip(b: Builder, counter: Value, current: Sequence[Value]) -> list[Value]:
        b.begin_statement()
        total, *offsets = current
        block = b.binary("andi", b.resize(counter, "i32"), 511)
        place = memory.view(b, b.input, I8, memory.INPUT_BYTES)
        for index in offsets or [b.binary("addi", start, block) for start in starts]:
            offset = b.select(b.compare("ult", index, bound), index, b.constant(I32, (1 << 31) - 1))
            byte = memory.load(b, place, b.resize(offset, "index", True), I8, Spread.THREAD)
            total = b.binary("addi", b.binary("muli", total, 3), b.resize(byte, "i32"))
        return [total, *(b.binary("addi", offset, stride) for offset in offsets)]

    initial = [lane, *starts[: len(starts) * is_carried]]
    return counted_loop(b, like(b, initial, Spread.THREAD), trip, initial)


def counted_loop(
    b: Builder, models: Sequence[Value] = (), trip: Trip | None = None, first: Sequence[Value] = ()
) -> list[Value]:
    most = b.rng.choice((3, 3, 3, 7, 15))
    if b.trips * most > MOST_TRIPS:
        return branch(b)
    type, spread, models = b.rng.choice((INDEX, INDEX, I32)), b.any_spread(), models or carried(b)
    scale = b.rng.choice((1, 1, 1, 2, 3, 16))
    base = b.rng.choice((0, 0, 0, 0, -2, -1000, (1 << 31) - 400))

    def bound(constant: int, probability: float) -> Value:
        if b.chance(probability):
            return b.constant(type, base + scale * constant)
        return b.binary("addi", b.binary("muli", b.small(type, most, spread), scale), base)

    lower, upper = bound(b.rng.choice((0, 0, 1)), 0.75), bound(b.rng.randint(0, most), 0.4)
    step = b.constant(type, b.rng.choice((scale, scale, scale + 1)))
    if b.chance(0.15):
        step = b.binary("addi", b.small(type, 1, spread), scale)
    spread = max(lower.spread, upper.spread, step.spread)
    counter, initial = b.value(type, spread), list(first) or matching(b, models)
    counter.most = scale * most if base == 0 else None
    # The compiler learns that such a carry is constant only after it has built the carry's users.
    is_frozen = not trip and b.chance(b.habits.frozen_loops)
    if is_frozen:
        models = [*models, *(b.value(b.rng.choice(b.types), Spread.WORKGROUP) for _ in range(4))]
        initial += [b.edge_constant(model.type) for model in models[len(initial) :]]
    body = Block([counter, *like(b, models)])
    with b.inside(body, spread, most):
        if trip:
            end(b, trip(b, counter, body.arguments[1:]), "\n}")
        else:
            fill(b)
            current = body.arguments[1:]
            end(b, current if is_frozen else next_trip(b, models, current), "\n}")

    def evaluate(m: Machine, counter: Array, upper: Array, step: Array, *initial: Array) -> list[Array]:
        values, active = list(initial), m.active
        while (active := active & (signed(counter, type.bits) < signed(upper, type.bits))[:, 0]).any():
            values = merged(active, m.run(body, active, [counter, *values]), values)
            counter = wrapped(counter + step, type)
        return values

    pairs = ", ".join(f"{x} = {y}" for x, y in zip(body.arguments[1:], initial, strict=True))
    carries = f" iter_args({pairs}) -> ({types(models)})" if models else ""
    results = like(b, models, spread)
    text = f"scf.for {counter} = {lower} to {upper} step {step}{carries} : {type} {{"
    b.ops.append(Op(results, text, (lower, upper, step, *initial), evaluate, True, [body]))
    return results


def while_loop(b: Builder) -> list[Value]:
    """The first carried value counts the trips that are left."""
    if b.trips * 4 > MOST_TRIPS:
        return branch(b)
    spread, models, passed = b.any_spread(), carried(b), carried(b)
    fuel = b.small(I32, 3, b.rng.choice((spread, Spread.WORKGROUP)))
    initial = [fuel, *matching(b, models)]
    before, after = Block(like(b, [fuel, *models])), Block(like(b, [fuel, *passed]))
    after.head = f"}} do {{ ^bb0({', '.join(f'{x}: {x.type}' for x in after.arguments)}):"
    with b.inside(before, spread, 4):
        fill(b)
        goes_on = b.compare("sgt", before.arguments[0], 0)
        if b.chance(0.6):
            goes_on = b.binary("andi", goes_on, b.pick(I1, spread))
        before.outputs = [goes_on, before.arguments[0], *matching(b, passed)]
        before.tail = f"scf.condition({goes_on}) {typed(before.outputs[1:])}"
    with b.inside(after, spread, 4):
        fill(b)
        end(b, [b.binary("subi", after.arguments[0], 1), *matching(b, models)], "\n}")

    def evaluate(m: Machine, *initial: Array) -> list[Array]:
        values, results, active = list(initial), zeros(m, after.arguments), m.active
        while True:
            goes_on, *outputs = m.run(before, active, values)
            results = merged(active, outputs, results)
            if not (active := active & (goes_on[:, 0] != 0)).any():
                return results
            values = m.run(after, active, outputs)

    results = like(b, after.arguments, spread)
    pairs = ", ".join(f"{x} = {y}" for x, y in zip(before.arguments, initial, strict=True))
    text = f"scf.while ({pairs}) : ({types(initial)}) -> ({types(results)}) {{"
    b.ops.append(Op(results, text, initial, evaluate, True, [before, after]))
    return results


def dominators(successors: Sequence[Sequence[int]]) -> list[set[int]]:
    sets = [{0}] + [set(range(len(successors))) for _ in successors[1:]]
    for _ in successors:
        for source, targets in enumerate(successors):
            for target in targets:
                sets[target] &= sets[source] | {target}
    return sets


def goto_graph(b: Builder) -> list[Value]:
    """Blocks with edges anywhere, so loops may have several entries and exits. Every block has an
    edge from an earlier one. An edge back uses up fuel, the first argument of every block."""
    if b.trips * 4 > MOST_TRIPS:
        return branch(b)
    last, spread, models = b.rng.randint(2, 7), b.any_spread(), carried(b)
    successors = [[b.rng.randint(i + 1, min(i + 2, last))] for i in range(last)] + [[]]
    for i in range(1, last + 1):
        if not any(i in targets for targets in successors[:i]):
            successors[b.rng.randrange(i)].append(i)
    for i in range(last):
        while len(successors[i]) < 3 and b.chance(0.7 if len(successors[i]) == 1 else 0.15):
            successors[i].append(b.rng.randint(1, last))
    fuel = b.value(I32, spread)
    parameters: list[list[Value]] = [[]] + [
        like(b, [fuel, *(models if b.chance(0.7) else [])], spread) for _ in range(last)
    ]
    blocks = [Block(arguments) for arguments in parameters]
    defined: list[list[Value]] = []
    was_in_graph, b.in_goto_graph = b.in_goto_graph, True
    for i, (block, above) in enumerate(zip(blocks, dominators(successors), strict=True)):
        with b.inside(block, spread, 4):
            b.scope += [value for j in sorted(above - {i}) for value in defined[j]]
            first_own = len(b.scope)
            b.fill(b, b.rng.choice((0, 1, 1, 2)))
            if i == last:
                end(b, matching(b, like(b, models, spread)), "\n}")
            else:
                left = block.arguments[0] if i else b.constant(I32, b.rng.randint(1, 3))
                jump(b, i, successors[i], blocks, left, spread)
            defined.append([*block.arguments, *b.scope[first_own:]])
            for value in defined[-1]:  # Threads may reach a later block on different trips.
                value.spread = max(value.spread, spread)
        if i:
            block.head = f"^d{b.depth}b{i}({', '.join(f'{x}: {x.type}' for x in block.arguments)}):"
    b.in_goto_graph = was_in_graph

    def evaluate(m: Machine) -> list[Array]:
        position, results = np.where(m.active, 0, last + 1), zeros(m, models)
        arguments = [zeros(m, block.arguments) for block in blocks]
        kept = [zeros(m, values) for values in defined]
        while (i := position.min()) <= last:
            active = position == i
            outputs = m.run(blocks[i], active, arguments[i])
            kept[i] = merged(active, [m.values[value] for value in defined[i]], kept[i])
            m.values.update(zip(defined[i], kept[i], strict=True))
            if i == last:
                results, position[active] = merged(active, outputs, results), last + 1
                continue
            chooser, *outputs = outputs
            for case, target in enumerate(successors[i]):
                taken, count = active & (chooser[:, 0] == case), len(arguments[target])
                arguments[target] = merged(taken, outputs[:count], arguments[target])
                position[taken], outputs = target, outputs[count:]
        return results

    results = like(b, models, spread)
    arrow = f" -> ({types(models)})" if models else ""
    b.ops.append(Op(results, f"scf.execute_region{arrow} {{", (), evaluate, True, blocks))
    return results


def jump(
    b: Builder, source: int, targets: list[int], blocks: list[Block], fuel: Value, spread: Spread
) -> None:
    """Ends a block. Its outputs are the number of the edge taken, then the arguments of each edge."""
    spread = b.rng.choice((spread, spread, Spread.WORKGROUP))
    if len(targets) <= 2:
        chooser = arithmetic.condition(b, 0, spread) if len(targets) == 2 else b.constant(I1, 0)
    else:
        chooser = b.binary("minui", b.small(I32, 7, spread), len(targets) - 1)
    if min(targets) <= source:
        chooser = b.select(b.compare("sgt", fuel, 0), chooser, b.constant(chooser.type, 0))
    outputs, edges = [chooser], []
    for target in targets:
        left = b.binary("subi", fuel, 1) if target <= source else fuel
        outputs += (values := [left, *matching(b, blocks[target].arguments[1:])])
        edges.append(f"^d{b.depth - 1}b{target}({typed(values)})")
    b.block.outputs = outputs
    if len(targets) == 1:
        b.block.tail = f"cf.br {edges[0]}"
    elif len(targets) == 2:
        b.block.tail = f"cf.cond_br {chooser}, {edges[1]}, {edges[0]}"
    else:
        cases = ", ".join(f"{case}: {edge}" for case, edge in enumerate(edges) if case)
        b.block.tail = f"cf.switch {chooser} : i32, [default: {edges[0]}, {cases}]"
