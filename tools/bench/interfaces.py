#!/usr/bin/env python3
"""Times a compile through the command line, C and Python, on two threads, and inside Triton.

Each figure is the best of several runs. Those that are compared take turns, so that they see the
same noise. The table of threads has wall time and needs two idle cores; the others have processor
time, which a busy machine changes little.
"""

import ctypes
import hashlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "examples"))

import triton_matmul  # noqa: E402
from gemm import Gemm  # noqa: E402
from scaling import children_time  # noqa: E402

import waveasm.triton  # noqa: E402
from waveasm import _core  # noqa: E402
from waveasm._tools import library_path  # noqa: E402

KERNELS = {
    "small": Gemm(4096, 4096, 4096, 32, 32, 32).source(),
    "large": Gemm(4096, 4096, 4096, 128, 64, 1024).source(),
    "huge": Gemm(4096, 4096, 2 * 28672, 128, 64, 28672).source(),
}
TRITON_TILES = {"small": (32, 32, 4), "medium": (128, 64, 4), "large": (256, 64, 8)}

Measurement = Callable[[], float]


def timed(action: Callable[[], object], clock: Measurement = time.process_time) -> Measurement:
    def measure() -> float:
        start = clock()
        action()
        return clock() - start

    return measure


def best_ms(*measurements: Measurement, seconds: float = 2) -> list[float]:
    rounds: list[list[float]] = []
    deadline = time.perf_counter() + seconds
    while len(rounds) < 5 or time.perf_counter() < deadline:
        rounds.append([measure() for measure in measurements])
    return [1000 * min(times) for times in zip(*rounds, strict=True)]


def command(*words: str | Path) -> Callable[[], object]:
    return partial(subprocess.run, [waveasm.tool_path(), "--target=gfx942", *words], check=True)


def load_c_timer(scratch: Path) -> Callable[[bytes], float]:
    source, module = Path(__file__).with_name("time-compile.c"), scratch / "timer.so"
    flags = ["-O2", "-shared", "-fPIC", f"-I{ROOT / 'include'}"]
    subprocess.run(["cc", *flags, source, library_path(), "-o", module], check=True)
    function = ctypes.CDLL(str(module)).timeCompile
    function.argtypes, function.restype = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint], ctypes.c_double

    def measure(text: bytes) -> float:
        seconds: float = function(text, len(text), _core.CODE_OBJECT)
        if seconds < 0:
            raise RuntimeError("the compile through C failed")
        return seconds

    return measure


def compile_code(source: str) -> waveasm.Compiled:
    return waveasm.compile(source, "gfx942", outputs=["hsaco"])


def time_interfaces(scratch: Path) -> None:
    through_c = load_c_timer(scratch)
    print("| Kernel | Instructions | Command | C | Python | Python over C | With .asm and .report |")
    print("|---|---|---|---|---|---|---|")
    for name, source in KERNELS.items():
        path = scratch / f"{name}.mlir"
        path.write_text(source)
        (tool,) = best_ms(timed(command(path, "-o", scratch / "out.hsaco"), children_time), seconds=1)
        c, python, everything = best_ms(
            partial(through_c, source.encode()),
            timed(partial(compile_code, source)),
            timed(partial(waveasm.compile, source, "gfx942")),
        )
        count = waveasm.compile(source, "gfx942").report["kernels"][0]["instructions"]
        print(
            f"| {name} | {count} | {tool:.2f} ms | {c:.3f} ms | {python:.3f} ms | {python / c - 1:+.1%} "
            f"| {everything:.3f} ms |"
        )


def time_threads(scratch: Path) -> None:
    print("| Work | One thread | Two threads | Gain |\n|---|---|---|---|")

    def compare(work: str, *actions: Callable[[], object]) -> None:
        slow, quick = best_ms(*(timed(action, time.perf_counter) for action in actions))
        print(f"| {work} | {slow:.1f} ms | {quick:.1f} ms | x{slow / quick:.2f} |")

    def sweep(pool: ThreadPoolExecutor, sources: list[str]) -> Callable[[], object]:
        return lambda: list(pool.map(compile_code, sources))

    def hash_all(pool: ThreadPoolExecutor, blocks: list[bytes]) -> object:
        return list(pool.map(hashlib.md5, blocks))

    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(2) as two:
        blocks = [bytes(1 << 20)] * 10
        hashes = (partial(hash_all, pool, blocks) for pool in (one, two))
        compare("Control: MD5, which shares nothing", *hashes)
        for name, count in [("small", 40), ("large", 2)]:
            sources = [KERNELS[name]] * count
            compare(f"Python, {count} {name} kernels", sweep(one, sources), sweep(two, sources))

    kernels = [re.sub(r"@(kernels|gemm)", rf"@\g<1>{index}", KERNELS["large"]) for index in range(8)]
    paths = [scratch / f"kernel{index}.mlir" for index in range(len(kernels))]
    module = scratch / "module.mlir"
    for path, text in zip([*paths, module], [*kernels, "\n".join(kernels)], strict=True):
        path.write_text(text)
    for work, inputs in [("inputs", paths), ("kernels in one input", [module])]:
        one_job, two_jobs = (command(*inputs, "-o", f"{scratch}/out/", jobs) for jobs in ("-j1", "-j2"))
        compare(f"Command, {len(kernels)} large {work}", one_job, two_jobs)


def time_triton(scratch: Path) -> None:
    from triton import knobs

    os.environ["TRITON_CACHE_DIR"] = str(scratch / "triton")
    knobs.compilation.always_compile = True
    last_stages: dict[bool, list[float]] = {}

    def watch_stages(backend: object, stages: dict[str, Callable[..., object]], *_: object) -> None:
        times = last_stages[waveasm.triton.is_enabled()]
        times.append(0)

        def run(stage: Callable[..., object], *arguments: object) -> object:
            start = time.process_time()
            result = stage(*arguments)
            times[-1] += 1000 * (time.process_time() - start)
            return result

        stages |= {name: partial(run, stages[name]) for name in ("amdgcn", "hsaco")}

    def measure(switch: Callable[[], None], tile: int, tile_k: int, warps: int) -> float:
        switch()
        return timed(partial(triton_matmul.compile_matmul, "gfx942", tile, tile_k, num_warps=warps))()

    knobs.runtime.add_stages_inspection_hook = watch_stages
    print("| Matmul | Whole, LLVM | Whole, waveasm | Last two stages, LLVM | Last two stages, waveasm |")
    print("|---|---|---|---|---|")
    for name, (tile, tile_k, warps) in TRITON_TILES.items():
        last_stages |= {False: [], True: []}
        switches = (waveasm.triton.disable, waveasm.triton.enable)
        theirs, ours = best_ms(*(partial(measure, switch, tile, tile_k, warps) for switch in switches))
        print(
            f"| {name}, {tile}x{tile}x{tile_k} | {theirs:.0f} ms | {ours:.0f} ms "
            f"| {min(last_stages[False]):.1f} ms | {min(last_stages[True]):.1f} ms |"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for table in (time_interfaces, time_threads, time_triton):
            table(Path(folder))
            print(flush=True)
