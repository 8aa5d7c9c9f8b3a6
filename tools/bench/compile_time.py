#!/usr/bin/env python3
"""Times kernels of growing size beside LLVM -O3, and draws the plot of docs/performance.md.

Both compilers read the same LLVM IR, which is made afresh from a seed. LLVM's side is `llc -O3` and
`ld.lld`. Times are processor time, the least of several runs.
"""

import argparse
import math
import random
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from interfaces import best_ms, compile_code, load_c_timer, timed
from scaling import children_time, peak_megabytes

import waveasm

STEPS_IN_A_BLOCK, INSTRUCTIONS_IN_A_STEP = 12, 3.3
ARITHMETIC = ("fadd", "fmul", "fsub")


def block(number: int, chance: random.Random) -> Iterator[str]:
    """Takes %v{number} to the next one, under a divergent branch, a uniform one, or in a loop."""
    is_loop, x = number % 3 == 2, f"%v{number}"
    test = f"fcmp ogt float {x}, {number}.0" if number % 3 == 0 else f"icmp sgt i32 %n, {number}"
    yield f"%c{number} = {test}\nbr i1 %c{number}, label %body{number}, label %b{number + 1}\nbody{number}:"
    if is_loop:
        yield f"%k{number} = phi i32 [0, %b{number}], [%next{number}, %body{number}]"
        yield f"%s{number} = phi float [{x}, %b{number}], [%y{number}, %body{number}]"
        x = f"%s{number}"
    for step in range(STEPS_IN_A_BLOCK):
        name = f"{number}.{step}"
        yield f"%p{name} = getelementptr float, ptr addrspace(1) %row, i64 {chance.randrange(1000)}"
        yield f"%l{name} = load float, ptr addrspace(1) %p{name}"
        yield f"%x{name} = {chance.choice(ARITHMETIC)} float {x}, %l{name}"
        x = f"%x{name}"
    yield f"%y{number} = call float @llvm.fma.f32(float {x}, float %v{number}, float 1.0)"
    yield f"store float %y{number}, ptr addrspace(1) %p{number}.0"
    if is_loop:
        yield f"%next{number} = add i32 %k{number}, 1\n%more{number} = icmp slt i32 %next{number}, %n"
        yield f"br i1 %more{number}, label %body{number}, label %b{number + 1}"
    else:
        yield f"br label %b{number + 1}"
    yield f"b{number + 1}:\n%v{number + 1} = phi float [%v{number}, %b{number}], [%y{number}, %body{number}]"


def kernel(instructions: int, seed: int) -> str:
    chance = random.Random(seed)
    blocks = math.ceil(instructions / STEPS_IN_A_BLOCK / INSTRUCTIONS_IN_A_STEP)
    body = "\n".join(line for number in range(blocks) for line in block(number, chance))
    return f"""target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %data, i32 %n) {{
b0:
%t = call i32 @llvm.amdgcn.workitem.id.x()
%row = getelementptr [1024 x float], ptr addrspace(1) %data, i32 %t
%v0 = load float, ptr addrspace(1) %row
{body}
store float %v{blocks}, ptr addrspace(1) %row
ret void
}}
"""


@dataclass
class Row:
    instructions: int
    llvm_ms: float
    command_ms: float


def run(words: list[str]) -> None:
    subprocess.run(words, check=True)


def plot(rows: list[Row]) -> str:
    def x(instructions: float) -> float:
        return round(70 + 150 * (math.log10(instructions) - 1.8), 1)

    def y(milliseconds: float) -> float:
        return round(290 - 54 * math.log10(milliseconds), 1)

    def label(at_x: float, at_y: float, text: str, anchor: str = "middle", colour: str = "#333") -> str:
        return f'<text x="{at_x}" y="{at_y}" text-anchor="{anchor}" fill="{colour}">{text}</text>'

    parts = ['<rect width="600" height="340" fill="white"/>', label(320, 330, "Instructions in the kernel")]
    for power, name in enumerate(("1 ms", "10 ms", "100 ms", "1 s", "10 s", "100 s")):
        parts += [
            f'<path d="M70 {y(10**power)}H580" stroke="#ddd"/>',
            label(62, y(10**power) + 4, name, "end"),
        ]
    for count in (100, 1000, 10_000, 100_000):
        parts += [f'<path d="M{x(count)} 20V290" stroke="#ddd"/>', label(x(count), 308, f"{count:,}")]
    for name, colour, times in (
        ("LLVM -O3", "#b4530a", [row.llvm_ms for row in rows]),
        ("waveasm", "#1d5fc2", [row.command_ms for row in rows]),
    ):
        points = [(x(row.instructions), y(time)) for row, time in zip(rows, times, strict=True)]
        line = " ".join(f"{a},{b}" for a, b in points)
        middle = points[len(points) // 2]
        parts += [f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>']
        parts += [f'<circle cx="{a}" cy="{b}" r="3" fill="{colour}"/>' for a, b in points]
        parts += [label(middle[0] - 8, middle[1] - 10, name, "end", colour)]
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 340" style="font: 13px sans-serif">'
    return "\n".join([head, *parts, "</svg>\n"])


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 1000, 3000, 10_000, 100_000])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path, metavar="FILE.svg")
    options = parser.parse_args()
    source, result = scratch / "k.ll", str(scratch / "k.hsaco")
    ours = [str(waveasm.tool_path()), "--target=gfx942", str(source), "-o", result]
    llc = ["llc", "-O3", "-mcpu=gfx942", "-filetype=obj", str(source), "-o", f"{result}.o"]
    lld = ["ld.lld", "-shared", f"{result}.o", "-o", f"{result}.llvm"]
    through_c, rows = load_c_timer(scratch), []
    print("| Instructions | LLVM | Command | C | Python | Memory, llc | Memory, command |")
    print("|---" * 7 + "|")
    for size in options.sizes:
        source.write_text(text := kernel(size, options.seed))
        llvm = math.inf
        for _ in range(3 if size < 20_000 else 1):
            start = children_time()
            llc_megabytes = peak_megabytes(llc)
            run(lld)
            llvm = min(llvm, 1000 * (children_time() - start))
        times = best_ms(
            timed(partial(run, ours), children_time),
            partial(through_c, text.encode()),
            timed(partial(compile_code, text)),
            seconds=1,
        )
        count = waveasm.compile(text, "gfx942").report["kernels"][0]["instructions"]
        rows.append(Row(count, llvm, times[0]))
        cells = [f"{count:,}", f"{llvm:,.0f} ms", *(f"{time:.1f} ms, x{llvm / time:.0f}" for time in times)]
        cells += [f"{llc_megabytes:.0f} MiB", f"{peak_megabytes(ours):.0f} MiB"]
        print(f"| {' | '.join(cells)} |", flush=True)
    if options.plot:
        options.plot.write_text(plot(rows))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
