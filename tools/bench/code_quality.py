"""Compares our code with LLVM's on the corpus, and prints the tables of docs/performance.md."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SHARED = Path(__file__).resolve().parents[3] / "shared"
FIGURES = ("vgprs", "instructions", "cycles")
OUTLIER = 1.25
# For each target: VGPRs in a SIMD for each lane, their granule, and the most waves.
REGISTER_FILES = {
    "gfx942": (512, 8, 8),
    "gfx950": (512, 8, 8),
    "gfx1100": (1536, 24, 16),
    "gfx1201": (1536, 24, 16),
    "gfx1250": (1024, 16, 16),
}
Result = dict[str, Any]


def ratio(result: Result, figure: str) -> float:
    return float(max(result["ours"][figure], 1) / max(result["baseline"][figure], 1))


def waves(vgprs: int, target: str) -> int:
    size, granule, most = REGISTER_FILES[target]
    return min(size // (-(-vgprs // granule) * granule), most)


def hot_loop(assembly: str) -> tuple[int, int]:
    """The matrix instructions, and all instructions, in the shortest of the loops with the most of the
    former. Where no loop has any, it is the stretch from the first of them to the last one before
    the results are stored."""
    labels: dict[str, int] = {}
    is_matrix: list[bool] = []
    loops, first_store = [(0, 0)], sys.maxsize
    for line in assembly.splitlines():
        if label := re.match(r"(\.L\w+):", line):
            labels[label[1]] = len(is_matrix)
        elif instruction := re.match(r"\t([a-z]\w+)\s*(\S*)", line):
            is_matrix.append(bool(re.search("mfma|wmma", instruction[1])))
            if re.match("(buffer|global)_store", instruction[1]) and any(is_matrix):
                first_store = min(first_store, len(is_matrix))
            if "branch" in instruction[1] and instruction[2] in labels:
                body = is_matrix[labels[instruction[2]] :]
                loops.append((sum(body), -len(body)))
    products, length = max(loops)
    places = [place for place, found in enumerate(is_matrix[:first_store]) if found]
    return (products, -length) if products or not places else (len(places), places[-1] - places[0] + 1)


def print_means(results: list[Result]) -> None:
    print(f"| Source | Kernels | VGPRs | Instructions | Cycles | Above x{OUTLIER} | New spills |")
    print("|---" * 7 + "|")
    for source in sorted({result["case"].split("/")[0] for result in results}):
        own = [result for result in results if result["case"].startswith(source)]
        means = [statistics.geometric_mean(ratio(r, f) for r in own if f in r["ours"]) for f in FIGURES]
        outliers = sum(any(ratio(r, f) > OUTLIER for f in FIGURES if f in r["ours"]) for r in own)
        spills = sum(r["ours"]["scratch"] > 0 == r["baseline"]["scratch"] for r in own)
        print(
            "|", source, "|", len(own), "|", *(f"x{mean:.2f} |" for mean in means), outliers, "|", spills, "|"
        )


def print_shortfalls(results: list[Result]) -> None:
    print("\n| Kernel | Behind LLVM in |\n|---|---|")
    for result in results:
        ours, theirs, name = result["ours"], result["baseline"], result["case"]
        gaps = [f"{f} x{ratio(result, f):.2f}" for f in FIGURES if f in ours and ratio(result, f) > OUTLIER]
        if ours["scratch"] > 0 == theirs["scratch"]:
            gaps.append(f"{ours['scratch']} bytes of scratch")
        if "/big-" in name:
            folder, target = SHARED / "corpus" / name, name.rsplit(".")[-1]
            source = folder / json.loads((folder / "case.json").read_text())["input"]
            command = ["waveasm-translate", f"--target={target}", str(source)]
            mine = hot_loop(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
            other = hot_loop((folder / "baseline.s").read_text())
            if mine[1] * other[0] > other[1] * mine[0]:
                gaps.append(f"hot loop {mine[1]} for {mine[0]} products against {other[1]} for {other[0]}")
            if (own := waves(ours["vgprs"], target)) < (most := waves(theirs["vgprs"], target)):
                gaps.append(f"waves by VGPRs {own} against {most}")
        if gaps:
            print(f"| {name} | {'; '.join(gaps)} |")


def main() -> int:
    if not (SHARED / "corpus").is_dir():
        print(f"Skipped: no corpus in {SHARED}.")
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        # A file of figures that check-corpus wrote earlier may be given.
        figures = Path(sys.argv[1] if sys.argv[1:] else f"{scratch}/figures.json")
        if not sys.argv[1:]:
            subprocess.run([SHARED / "tools/check-corpus", "--compare", "--json", figures], check=False)
        results = [r for r in json.loads(figures.read_text()) if "ours" in r and "baseline" in r]
    print_means(results)
    print_shortfalls(results)
    return 0


if __name__ == "__main__":
    sys.exit(main())
