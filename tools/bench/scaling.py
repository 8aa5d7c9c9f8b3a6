#!/usr/bin/env python3
"""Measures how compile time and memory grow when a kernel gets ten times longer.

Time is the processor time of the whole waveasm-translate command, the least of several runs, since
other work on the machine only adds to it. The exit status is 1 if time or memory grows more than twelve
times.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

LIMIT = 12
MEMREF = "memref<1048576x64xi32>"


def load(name: str, row: int) -> str:
    return f"%r{name} = arith.constant {row} : index\n%{name} = memref.load %in[%r{name}, %t] : {MEMREF}"


def mix(name: str, x: str, y: str) -> str:
    return f"%m{name} = arith.muli %{x}, %{y} : i32\n%{name} = arith.xori %m{name}, %{y} : i32"


# Each shape takes %v0 to %v{steps}.


def straight(steps: int) -> Iterator[str]:
    for i in range(steps):
        yield load(f"x{i}", i)
        yield mix(f"v{i + 1}", f"v{i}", f"x{i}")
        if i % 4 == 0:
            yield f"memref.store %v{i}, %out[%rx{i}, %t] : {MEMREF}"


def branches(steps: int) -> Iterator[str]:
    """Divergent branches, uniform ones and loops, in turn."""
    for i in range(steps):
        if i % 3 == 2:
            yield f"%v{i + 1} = scf.for %k = %zero to %n step %one iter_args(%s = %v{i}) -> i32 : i32 {{"
        else:
            yield f"%k{i} = arith.constant {i} : i32"
            yield f"%c{i} = arith.cmpi sgt, %{'n' if i % 3 else f'v{i}'}, %k{i} : i32"
            yield f"%v{i + 1} = scf.if %c{i} -> i32 {{"
        yield load("x", i)
        yield mix("y", "s" if i % 3 == 2 else f"v{i}", "x")
        yield "scf.yield %y : i32\n}" + ("" if i % 3 == 2 else f" else {{\nscf.yield %v{i} : i32\n}}")


def gotos(steps: int) -> Iterator[str]:
    """One graph of blocks, each of which may skip the next, or leave its run of twenty."""
    yield f"%v{steps} = scf.execute_region -> i32 {{\ncf.br ^b0(%v0 : i32)"
    for i in range(steps):
        yield f"^b{i}(%w{i}: i32):"
        yield load(f"x{i}", i)
        yield mix(f"y{i}", f"w{i}", f"x{i}")
        yield f"%c{i} = arith.cmpi eq, %y{i}, %n : i32"
        far = min(i + 2 if i % 2 else i // 20 * 20 + 20, i // 20 * 20 + 20, steps)
        yield f"cf.cond_br %c{i}, ^b{far}(%w{i} : i32), ^b{i + 1}(%y{i} : i32)"
    yield f"^b{steps}(%result: i32):\nscf.yield %result : i32\n}}"


def pressure(steps: int) -> Iterator[str]:
    """Every value is live at once, so most are spilled."""
    yield "%p0 = arith.addi %v0, %one : i32"
    for i in range(steps):
        yield mix(f"p{i + 1}", f"p{i}", "v0")
    for i in range(steps):
        yield mix(f"v{i + 1}", f"v{i}", f"p{steps - i}")


# With about how many instructions a step takes.
SHAPES: dict[str, tuple[Callable[[int], Iterator[str]], int]] = {
    "straight": (straight, 4),
    "branches": (branches, 8),
    "gotos": (gotos, 14),
    "pressure": (pressure, 8),
}


def kernel(shape: str, instructions: int) -> str:
    body, size = SHAPES[shape]
    steps = max(instructions // size, 1)
    lines = "\n".join(body(steps))
    return f"""gpu.module @m {{
gpu.func @k(%in: {MEMREF}, %out: {MEMREF}, %n: i32) kernel
    attributes {{known_block_size = array<i32: 64, 1, 1>}} {{
%t = gpu.thread_id x
%zero = arith.constant 0 : i32
%one = arith.constant 1 : i32
{load("v0", 0)}
{lines}
memref.store %v{steps}, %out[%rv0, %t] : {MEMREF}
gpu.return
}}
}}
"""


@dataclass
class Cost:
    instructions: int
    seconds: float
    megabytes: float


def peak_megabytes(command: list[str]) -> float:
    """A child's peak memory starts from its parent's, so the small GNU time stands between."""
    report = subprocess.run(["time", "--format=%M", *command], check=True, capture_output=True).stderr
    return int(report.split()[-1]) / 1024


def children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def processor_seconds(command: list[str]) -> float:
    start = children_time()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return children_time() - start


def measure(source: Path, target: str, repeats: int) -> Cost:
    command = ["waveasm-translate", f"--target={target}", str(source)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{source.name} does not compile:\n{done.stderr}")
    instructions = sum(line.startswith("\t") and line[1] != "." for line in done.stdout.splitlines())
    command.append("--emit=hsaco")
    return Cost(
        instructions, min(processor_seconds(command) for _ in range(repeats)), peak_megabytes(command)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--targets", nargs="+", default=["gfx942", "gfx1201"])
    parser.add_argument("--instructions", type=int, default=100_000, help="of the longer kernel, roughly")
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the kernels here")
    options = parser.parse_args()
    columns = ["Shape", "Target", "Instructions", "Time (ms)", "Growth", "Memory (MiB)", "Growth"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    worst = 0.0
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for shape in options.shapes:
            sources = {
                n: folder / f"{shape}-{n}.mlir" for n in (options.instructions // 10, options.instructions)
            }
            for instructions, source in sources.items():
                source.write_text(kernel(shape, instructions))
            for target in options.targets:
                short, long = (measure(source, target, options.repeats) for source in sources.values())
                time, memory = long.seconds / short.seconds, long.megabytes / short.megabytes
                worst = max(worst, time, memory)
                print(
                    f"| {shape} | {target} | {short.instructions:,} to {long.instructions:,} "
                    f"| {1000 * short.seconds:.0f} to {1000 * long.seconds:.0f} | {time:.1f} "
                    f"| {short.megabytes:.0f} to {long.megabytes:.0f} | {memory:.1f} |",
                    flush=True,
                )
    print(f"\nThe worst growth is {worst:.1f}, and the limit is {LIMIT}.")
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
