"""What an author can rely on in a hand-written kernel, and what is refused."""

import re

import numpy as np
import pytest


def kernel(body, target="gfx942"):
    """The body starts on line 11. It leaves `%y`, a vreg, which is stored over `%x`."""
    return f"""waveasm.kernel @k attributes {{target = "{target}", workgroup_size = [64, 1, 1],
    arguments = [{{size = 8, kind = "global_buffer"}}], inputs = ["kernarg_pointer"]}} {{
%kernarg = waveasm.precolored : s<0:1>
%t = waveasm.precolored : v<0>
%off = waveasm.off
%c1 = waveasm.constant 1
%c2 = waveasm.constant 2
%p = waveasm.s_load_dwordx2 %kernarg, %off : (s<0:1>, off) -> sreg<2>
%at = waveasm.v_lshlrev_b32 %c2, %t : (imm, v<0>) -> vreg
%x = waveasm.global_load_dword %at, %p : (vreg, sreg<2>) -> vreg
{body.strip()}
waveasm.global_store_dword %at, %y, %p : (vreg, vreg, sreg<2>)
waveasm.s_endpgm
}}"""


X = np.arange(100, 164, dtype=np.int32)


def result_of(compiled):
    compiled.run("k", data := X.copy())
    return data


def test_pinned_and_virtual_registers_mix(compiler, target):
    body = """
    %s = waveasm.s_mov_b32 %c2 : (imm) -> s<40>
    %a = waveasm.v_add_u32 %s, %x : (s<40>, vreg) -> v<1>
    %b = waveasm.v_add_u32 %a, %x : (v<1>, vreg) -> vreg
    %c = waveasm.v_xor_b32 %a, %b : (v<1>, vreg) -> v<1>
    %y = waveasm.v_sub_u32 %c, %x : (v<1>, vreg) -> vreg"""
    compiled = compiler(kernel(body, target), None)
    assert (result_of(compiled) == ((X + 2) ^ (2 * X + 2)) - X).all()
    assert re.search(r"v_add\w+ v1, s40, .*v_xor\w+ v1, v1, ", compiled.asm, re.DOTALL)


def test_pins_hold_while_other_values_spill(compiler, target):
    body = "%a = waveasm.v_add_u32 %c1, %x : (imm, vreg) -> v<3>\n%s0 = waveasm.pack %x : (vreg) -> vreg\n"
    body += "".join(
        f"%w{i} = waveasm.v_add_u32 %c1, %{f'w{i - 1}' if i else 'x'} : (imm, vreg) -> vreg\n"
        for i in range(20)
    )
    body += "".join(f"%s{i + 1} = waveasm.v_add_u32 %s{i}, %w{i} : (vreg, vreg) -> vreg\n" for i in range(20))
    body += "%y = waveasm.v_xor_b32 %a, %s20 : (v<3>, vreg) -> vreg"
    compiled = compiler(kernel(body, target), None, "--max-vgprs=8", "--max-agprs=0")
    assert (result_of(compiled) == (X + 1) ^ (21 * X + 210)).all()
    assert "spills" in compiled.warnings and len(re.findall(r"\bv3\b", compiled.asm)) == 2


REDUNDANT = """
    %unused = waveasm.v_not_b32 %x : (vreg) -> vreg
    %a = waveasm.v_mul_lo_u32 %x, %x : (vreg, vreg) -> vreg
    %b = waveasm.v_mul_lo_u32 %x, %x : (vreg, vreg) -> vreg
    %y = waveasm.v_add_u32 %a, %b : (vreg, vreg) -> vreg"""


@pytest.mark.parametrize(("flags", "products"), [((), 2), (("--optimize",), 1)])
def test_instructions_are_merged_only_on_request(compiler, flags, products):
    compiled = compiler(kernel(REDUNDANT), None, *flags)
    assert (result_of(compiled) == 2 * X * X).all()
    assert (compiled.asm.count("v_mul_lo_u32"), compiled.asm.count("v_not_b32")) == (products, products - 1)


def test_a_written_wait_is_kept_and_counted(compiler):
    body = """
    %later = waveasm.global_load_dword %at, %p : (vreg, sreg<2>) -> vreg
    waveasm.s_waitcnt {imm = 0xf70}
    %a = waveasm.v_not_b32 %at : (vreg) -> vreg
    %y = waveasm.v_add_u32 %later, %x : (vreg, vreg) -> vreg"""
    compiled = compiler(kernel(body), None)
    assert (result_of(compiled) == 2 * X).all()
    assert re.findall(r"vmcnt\(\d+\)\s+\w+", compiled.asm) == ["vmcnt(0)\n\tv_not_b32_e32"]


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
def test_a_wait_may_name_its_counts(compiler, target):
    def with_counts(counts):
        body = f"""waveasm.s_waitcnt {{{counts}}}
        %a = waveasm.v_not_b32 %at : (vreg) -> vreg
        %y = waveasm.v_add_u32 %a, %x : (vreg, vreg) -> vreg"""
        return kernel(body, target)

    assert "s_waitcnt vmcnt(37) lgkmcnt(3)" in compiler(with_counts("lgkmcnt = 3, vmcnt = 37"), None).asm
    for wrong in ("vmcnt = 64", "vmcnt = -1", 'vmcnt = "4"'):
        assert ":11:1: error: 'vmcnt' must be an integer from 0 to 63" in compiler.error(
            with_counts(wrong), None
        )
    assert "no modifier 'vmcnt'" in compiler.error(with_counts("imm = 0, vmcnt = 1"), None)


def test_scc_survives_an_instruction_that_overwrites_it(compiler, target):
    body = """
    %true = waveasm.s_cmp_lt_u32 %c1, %c2 : (imm, imm) -> scc
    %three, %false = waveasm.s_add_u32 %c1, %c2 : (imm, imm) -> (sreg, scc)
    %s = waveasm.s_cselect_b32 %three, %c1, %true : (sreg, imm, scc) -> sreg
    %y = waveasm.v_add_u32 %s, %x : (sreg, vreg) -> vreg"""
    assert (result_of(compiler(kernel(body, target), None)) == X + 3).all()


def test_a_loop_exchanges_pinned_agprs(compiler):
    body = """
    %r:3 = waveasm.loop (%a = %x, %b = %c1, %n = %c2) : (vreg, imm, imm) -> (a<0>, a<1>, sreg) {
      %left, %borrow = waveasm.s_sub_u32 %n, %c1 : (sreg, imm) -> (sreg, scc)
      %more = waveasm.s_cmp_lg_u32 %n, %zero : (sreg, imm) -> scc
      waveasm.yield %more, %b, %a, %left : (scc, a<1>, a<0>, sreg)
    }
    %y = waveasm.pack %r#1 : (a<1>) -> vreg"""
    assert (result_of(compiler(kernel("%zero = waveasm.constant 0" + body), None)) == X).all()


@pytest.mark.parametrize(
    "body",
    [
        """%a = waveasm.v_not_b32 %x : (vreg) -> v<5>
        %b = waveasm.global_load_dwordx2 %at, %p : (vreg, sreg<2>) -> v<4:5>
        %y = waveasm.v_not_b32 %a : (v<5>) -> vreg""",
        """%a = waveasm.v_cmp_lt_u32 %c1, %x : (imm, vreg) -> mask<vcc>
        %b = waveasm.v_cmp_gt_u32 %c1, %x : (imm, vreg) -> mask<vcc>
        %y = waveasm.v_cndmask_b32 %x, %at, %a : (vreg, vreg, mask<vcc>) -> vreg""",
        """%a = waveasm.v_not_b32 %x : (vreg) -> v<5>
        %r = waveasm.loop (%b = %x) : (vreg) -> v<5> {
          %more = waveasm.v_cmp_lt_u32 %b, %a : (v<5>, v<5>) -> mask
          waveasm.yield %more, %a : (mask, v<5>)
        }
        %y = waveasm.v_not_b32 %r : (v<5>) -> vreg""",
    ],
    ids=["tuple", "vcc", "loop"],
)
def test_a_pin_that_cannot_hold_names_both_values(compiler, body):
    message = compiler.error(kernel(body), None)
    assert re.search(
        r":12:\d+: error: this value is pinned.*:11:\d+: note: the other value", message, re.DOTALL
    )


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("%y = waveasm.v_add_nothing %x : (vreg) -> vreg", "v_add_nothing"),
        ("%a = waveasm.s_wait_loadcnt {imm = 0} : sreg", "does not exist on gfx942"),
        ("%a = waveasm.global_load_dwordx2 %at, %p : (vreg, sreg<2>) -> vreg", "must be 2 VGPRs or 2 AGPRs"),
        ("%a = waveasm.global_load_dwordx2 %at, %p : (vreg, sreg<2>) -> v<3:4>", "multiple of 2"),
        ("%a = waveasm.global_load_dword %at, %p {offset = 4096} : (vreg, sreg<2>) -> vreg", "to 4095"),
        ("%a = waveasm.s_not_b32 %c1 : (imm) -> sreg", "2 results"),
        ("%a = waveasm.s_mov_b32 %x : (vreg) -> sreg", "not 1 VGPR"),
        ("%a = waveasm.v_add_f64 %p, %kernarg : (sreg<2>, s<0:1>) -> vreg<2>", "allows 1"),
        ("%a = waveasm.v_not_b32 %x {neg = 1} : (vreg) -> vreg", "no modifier 'neg'"),
        ("%a = waveasm.pack %x : (vreg) -> sreg", "cannot move"),
        ("%a = waveasm.extract %p {offset = 2} : (sreg<2>) -> sreg", "from dword 2 of 2"),
        ("%a = waveasm.s_mov_b64 %p : (sreg<2>) -> exec", "writes EXEC"),
        ("waveasm.s_branch {target = 1}", "flat kernels"),
        ("%a = waveasm.v_not_b32 %x : (vreg) -> v<40>", "beyond the limit of 32 VGPRs"),
    ],
)
def test_a_wrong_instruction_is_refused_where_it_stands(compiler, line, complaint):
    body = line if line.startswith("%y") else line + "\n%y = waveasm.pack %x : (vreg) -> vreg"
    assert re.search(rf":11:\d+: error: .*{complaint}", compiler.error(kernel(body), None, "--max-vgprs=32"))
