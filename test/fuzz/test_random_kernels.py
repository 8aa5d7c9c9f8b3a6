"""A short run of the fuzzer, and proof that it notices and shrinks a wrong kernel."""

import os
import shutil
import subprocess
import sys

from harness import ROOT, call

FUZZ = (sys.executable, ROOT / "tools/fuzz/fuzz.py")


def test_random_kernels(tmp_path):
    done = subprocess.run(
        [*FUZZ, "0:320", "--jobs=2", f"--output={tmp_path}"], capture_output=True, text=True
    )
    assert done.stdout == "320 kernels in 1600 builds, 0 failed\n", done.stdout + done.stderr


def test_random_kernels_through_llvm_ir(tmp_path):
    command = [*FUZZ, "0:32", "--via-llvm=O3", "--wave64", f"--output={tmp_path}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "32 kernels in 160 builds, 0 failed\n", done.stdout + done.stderr


def test_a_wrong_compiler_is_caught_and_the_kernel_shrunk(tmp_path):
    wrong = tmp_path / "waveasm-translate"
    real = shutil.which("waveasm-translate")
    wrong.write_text(f'#!/bin/sh\nsed -i s/arith.xori/arith.ori/ kernel.mlir\nexec "{real}" "$@"\n')
    wrong.chmod(0o755)
    done = subprocess.run(
        [*FUZZ, "0:64", "--targets=gfx942", "--max-failures=1", f"--output={tmp_path}/failures"],
        env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "wrong result" in done.stdout
    folder = tmp_path / done.stdout.split(":")[0]
    original = call(*FUZZ, "--print", folder.stem).stdout
    assert len((folder / "kernel.mlir").read_text()) < len(original) / 2
    assert subprocess.run(["sh", folder / "repeat.sh"], capture_output=True).returncode == 1
