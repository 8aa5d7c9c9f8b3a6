"""Encodings, conversions and lane movement that compilers choose too rarely to be tested through IR."""

import ml_dtypes
import numpy as np
import pytest
from emulator.harness import (
    CDNA,
    FNUZ,
    GFX12,
    RDNA,
    SMALL_FLOATS,
    TARGETS,
    lanes_of,
    on_registers,
    pack,
    registers,
    unpack,
)

LANE = np.arange(64)
NONE = -1


def random_rows(count, lanes):
    return np.random.default_rng(5).integers(0, 2**32, (count, lanes), np.uint32)


def field(rows, first, count):
    return rows.astype(np.int64) >> first & 2**count - 1


def sign_extend(value, bits):
    return (value ^ 2 ** (bits - 1)) - 2 ** (bits - 1)


def dot(a, b, bits, a_is_signed, b_is_signed):
    def elements(word, is_signed):
        each = np.array([field(word, first, bits) for first in range(0, 32, bits)])
        return sign_extend(each, bits) if is_signed else each

    return (elements(a, a_is_signed) * elements(b, b_is_signed)).sum(axis=0)


def sdwa(text, destination="DWORD", unused="PAD", first="DWORD", second="DWORD"):
    return f"{text} dst_sel:{destination} dst_unused:UNUSED_{unused} src0_sel:{first} src1_sel:{second}"


# The result is v12, and a, b and c are what v10, v11 and v12 held.
INTEGER_CASES = [
    (CDNA, sdwa("v_add_u32_sdwa v12, v10, sext(v11)", first="WORD_1", second="BYTE_2"),
     lambda a, b, c: (a >> 16) + sign_extend(field(b, 16, 8), 8)),
    (CDNA, sdwa("v_xor_b32_sdwa v12, v10, v11", "BYTE_1", "PRESERVE"),
     lambda a, b, c: c & ~0xFF00 | field(a ^ b, 0, 8) << 8),
    (CDNA, sdwa("v_xor_b32_sdwa v12, v10, v11", "BYTE_2", "SEXT"),
     lambda a, b, c: sign_extend(field(a ^ b, 0, 8), 8) << 16),
    (CDNA, sdwa("v_max_u16_sdwa v12, sext(v10), v11", "WORD_1", first="BYTE_0"),
     lambda a, b, c: np.maximum(sign_extend(a & 255, 8) & 0xFFFF, b & 0xFFFF) << 16),
    (CDNA, "v_add_u16 v12, v10, v11", lambda a, b, c: a + b & 0xFFFF),
    (CDNA, "v_mad_u16 v12, v10, v11, v10 op_sel:[1,0,0,1]",
     lambda a, b, c: (a >> 16) * (b & 0xFFFF) + a << 16 | c & 0xFFFF),
    (CDNA, "v_mad_legacy_u16 v12, v10, v11, 1", lambda a, b, c: (a & 0xFFFF) * b + 1 & 0xFFFF),
    (["gfx1100"], "v_add_nc_u16 v12.h, v10.l, v11.h", lambda a, b, c: a + (b >> 16) << 16 | c & 0xFFFF),
    (["gfx1100"], "v_swap_b16 v12.l, v10.h", lambda a, b, c: c & ~0xFFFF | a >> 16),
    (GFX12, "v_add_nc_u16 v12, v10, v11 op_sel:[0,1,0]",
     lambda a, b, c: c & ~0xFFFF | a + (b >> 16) & 0xFFFF),
    (TARGETS, "v_pk_sub_u16 v12, v10, v11 op_sel:[1,0] op_sel_hi:[0,0] clamp",
     lambda a, b, c: ((a >> 16) - (b & 0xFFFF)).clip(0) | ((a & 0xFFFF) - (b & 0xFFFF)).clip(0) << 16),
    (TARGETS, "v_swap_b32 v12, v10\nv_xor_b32 v12, v12, v10", lambda a, b, c: a ^ c),
    (TARGETS, "v_mul_hi_i32_i24 v12, v10, v11",
     lambda a, b, c: sign_extend(a & 0xFFFFFF, 24) * sign_extend(b & 0xFFFFFF, 24) >> 32),
    (TARGETS, "v_mad_u32_u16 v12, v10, v11, v12 op_sel:[1,0,0,0]",
     lambda a, b, c: (a >> 16) * (b & 0xFFFF) + c),
    (TARGETS, "v_fmaak_f32 v12, 0, v0, 0xf2", lambda a, b, c: 0xF2),
    (GFX12, "s_mov_b32 s9, 0\ns_fmamk_f32 s8, 1.0, 0x81, s9\nv_mov_b32 v12, s8", lambda a, b, c: 0x81),
    (RDNA, "v_dual_fmaak_f32 v12, 0, v0, 0x81 :: v_dual_mov_b32 v3, 0x81", lambda a, b, c: 0x81),
    (CDNA, "v_madak_f16 v12, 0, v0, 0xff", lambda a, b, c: c & ~0xFFFF),
    (TARGETS, "v_alignbyte_b32 v12, v10, v11, 3", lambda a, b, c: a << 8 | b >> 24),
    (TARGETS, "v_sad_u16 v12, v10, v11, v12",
     lambda a, b, c: abs((a >> 16) - (b >> 16)) + abs((a & 0xFFFF) - (b & 0xFFFF)) + c),
    (TARGETS, "v_cvt_pk_i16_i32 v12, v10, 5",
     lambda a, b, c: sign_extend(a, 32).clip(-32768, 32767) & 0xFFFF | 5 << 16),
    (TARGETS, "v_dot8_u32_u4 v12, v10, v11, v12", lambda a, b, c: dot(a, b, 4, False, False) + c),
    (CDNA, "v_dot4c_i32_i8 v12, v10, v11", lambda a, b, c: dot(a, b, 8, True, True) + c),
    (RDNA, "v_dot4_i32_iu8 v12, v10, v11, v12 neg_lo:[1,0,0]", lambda a, b, c: dot(a, b, 8, True, False) + c),
    (["gfx950", "gfx1250"], "v_bitop3_b32 v12, v10, v11, v12 bitop3:0xca", lambda a, b, c: a & b | ~a & c),
    (RDNA, "v_dual_mov_b32 v12, v11 :: v_dual_add_nc_u32 v11, v12, v10\nv_xor_b32 v12, v12, v11",
     lambda a, b, c: b ^ c + a),
    (RDNA, "s_mov_b32 m0, 2\nv_movreld_b32 v10, v11", lambda a, b, c: b),
    (CDNA, "s_set_gpr_idx_on 1, gpr_idx(SRC0,DST)\nv_mov_b32 v11, v10\ns_set_gpr_idx_off", lambda a, b, c: b),
    (TARGETS, "v_readlane_b32 s8, v10, 3\nv_writelane_b32 v12, s8, 5",
     lambda a, b, c: np.where(LANE[: len(a)] == 5, a[3], c)),
]  # fmt: skip


@pytest.mark.parametrize(
    ("target", "text", "meaning"), [(each, *case) for targets, *case in INTEGER_CASES for each in targets]
)
def test_integer_encodings(target, text, meaning):
    rows = random_rows(3, lanes_of(target))
    result = on_registers(target, text, rows, range(12, 13))[0]
    np.testing.assert_array_equal(result, meaning(*rows.astype(np.int64)) & 0xFFFFFFFF)


@pytest.mark.parametrize(
    "switch", ["s_set_vgpr_msb 0xc0", "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 0x3001"]
)
def test_upper_vgprs(switch):
    # s_set_vgpr_msb has two bits for each source and then the destination. MODE has those first.
    body = f"""{switch}\nv_mov_b32 v10, v11\ns_set_vgpr_msb 0x0c\nv_sub_nc_u32 v12, v10, v10
               s_set_vgpr_msb 0"""
    rows = random_rows(2, 32)
    result = on_registers("gfx1250", body, rows, range(12, 13), next_free_vgpr=1024)
    np.testing.assert_array_equal(result[0], rows[0] - rows[1])


DPP = "v_mov_b32_dpp v11, v10 "
# Each lane of v11 gets this lane of v10, or is left alone.
LANE_CASES = [
    (TARGETS, DPP + "quad_perm:[3,3,0,1]", LANE & ~3 | np.array([3, 3, 0, 1])[LANE % 4]),
    (TARGETS, DPP + "row_shl:3", np.where(LANE % 16 < 13, LANE + 3, NONE)),
    (TARGETS, DPP + "row_shr:1 row_mask:1 bank_mask:5",
     np.where(np.isin(LANE, [1, 2, 3, 8, 9, 10, 11]), LANE - 1, NONE)),
    (TARGETS, DPP + "row_ror:5", LANE & ~15 | (LANE - 5) % 16),
    (TARGETS, DPP + "row_mirror", LANE & ~15 | 15 - LANE % 16),
    (TARGETS, DPP + "row_half_mirror", LANE & ~7 | 7 - LANE % 8),
    (CDNA, DPP + "wave_ror:1", (LANE - 1) % 64),
    (CDNA, DPP + "row_bcast:15 row_mask:0xa", np.where(LANE & 16, (LANE & ~15) - 1, NONE)),
    (CDNA, DPP + "row_newbcast:2", LANE & ~15 | 2),
    (RDNA, DPP + "row_xmask:6", LANE ^ 6),
    (RDNA, DPP + "dpp8:[7,6,5,4,3,2,1,1]", LANE & ~7 | np.array([7, 6, 5, 4, 3, 2, 1, 1])[LANE % 8]),
    (TARGETS, f"s_mov_b32 exec_lo, -2\n{DPP}quad_perm:[0,0,1,1]\nset_exec -1",
     np.where(LANE < 2, NONE, LANE & ~3 | LANE % 4 // 2)),
    (RDNA, "s_mov_b32 s8, 0x01234567\nv_permlanex16_b32 v11, v10, s8, -1",
     (LANE & 16 ^ 16) + np.where(LANE & 8, 15, 7 - LANE % 8)),
    (GFX12, "v_xor_b32 v3, 5, v0\nv_permlane16_var_b32 v11, v10, v3", LANE ^ 5),
    (["gfx950", "gfx1250"], "v_permlane16_swap_b32 v11, v10", np.where(LANE & 16, LANE - 16, NONE)),
    (["gfx950"], "v_permlane32_swap_b32 v10, v11", np.where(LANE < 32, LANE + 32, NONE)),
    (["gfx1250"], "v_permlane_bcast_b32 v11, v10, 3, 8", LANE & ~7 | 3),
    (["gfx1250"], "v_permlane_up_b32 v11, v10, 3, 8", np.where(LANE % 8 < 3, LANE, LANE - 3)),
    (["gfx1250"], "v_permlane_down_b32 v11, v10, 3, 8", np.where(LANE % 8 < 5, LANE + 3, LANE)),
    (["gfx1250"], "v_permlane_xor_b32 v11, v10, 9, 32", LANE ^ 9),
    (TARGETS, "ds_swizzle_b32 v11, v10 offset:swizzle(REVERSE,8)\nwait_lds 0", LANE ^ 7),
    (TARGETS, "ds_swizzle_b32 v11, v10 offset:swizzle(QUAD_PERM,1,1,2,2)\nwait_lds 0",
     LANE & ~3 | 1 + LANE % 4 // 2),
    (TARGETS, "v_and_b32 v3, 60, v1\nds_bpermute_b32 v11, v3, v10 offset:8\nwait_lds 0", LANE % 16 + 2),
    (TARGETS, "v_xor_b32 v3, 12, v1\nds_permute_b32 v11, v3, v10\nwait_lds 0", LANE ^ 3),
]  # fmt: skip


@pytest.mark.parametrize(
    ("target", "text", "sources"), [(each, *case) for targets, *case in LANE_CASES for each in targets]
)
def test_lane_movement(target, text, sources):
    rows = random_rows(2, lanes_of(target))
    sources = sources[: lanes_of(target)]
    result = on_registers(target, text, rows, range(11, 12))[0]
    np.testing.assert_array_equal(result, np.where(sources == NONE, rows[1], rows[0][sources]))


@pytest.mark.parametrize("name", ["fp8", "bf8"])
@pytest.mark.parametrize("target", [*CDNA, *GFX12])
def test_eight_bit_floats(target, name):
    dtype, _ = (FNUZ if target == "gfx942" else SMALL_FLOATS)[name]
    random = np.random.default_rng(6)
    values = np.ldexp(random.normal(size=(4, lanes_of(target))), random.integers(-18, 18, (4, 1))).astype(
        "f4"
    )
    values[0, :4] = [np.nan, 1e9, -0.0, 0.0]
    select = "src0_sel:BYTE_2" if target in CDNA else "byte_sel:2"
    body = f"""v_cvt_pk_{name}_f32 v20, v10, v11\nv_cvt_pk_{name}_f32 v20, v12, v13 op_sel:[0,0,1]
               v_cvt_f32_{name} v21, v20 {select}\nv_cvt_pk_f32_{name} v[22:23], v20"""
    result = on_registers(target, body, values, range(20, 24))
    expected = values.astype(dtype).astype(np.float32)
    np.testing.assert_array_equal(unpack(result[:1], 8).astype("u1").view(dtype).astype("f4"), expected)
    np.testing.assert_array_equal(result[1:].view(np.float32), expected[[2, 0, 1]])


@pytest.mark.parametrize(
    ("target", "group", "name", "count"),
    [("gfx950", "pk32", "fp6", 32), ("gfx950", "pk32", "bf6", 32), ("gfx1250", "pk16", "fp6", 16)]
    + [("gfx1250", "pk8", name, 8) for name in ("fp8", "bf8", "fp4")],
)
def test_scaled_conversions_of_many_elements(target, group, name, count):
    dtype, bits = SMALL_FLOATS[name]
    values = np.random.default_rng(7).normal(0, 12, (count, lanes_of(target))).astype(np.float16)
    dwords = count * bits // 32
    body = f"v_cvt_scalef32_{group}_{name}_f16 {registers(40, dwords)}, {registers(10, count // 2)}, 4.0"
    result = on_registers(target, body, pack(values.view(np.uint16), 16), range(40, 40 + dwords))
    expected = (values.astype(np.float32) / 4).astype(dtype)
    np.testing.assert_array_equal(unpack(result, bits), expected.view(np.uint8))
    if target == "gfx950":
        widened = on_registers(
            target, f"v_cvt_scalef32_pk32_f32_{name} v[40:71], v[10:15], 0.5", result, range(40, 72)
        )
        np.testing.assert_array_equal(widened.view(np.float32), expected.astype(np.float32) / 2)


def test_scaled_fp4_pairs_choose_their_byte():
    values = np.random.default_rng(8).normal(0, 5, (2, 64)).astype(np.float32)
    body = """v_mov_b32 v20, -1\nv_cvt_scalef32_pk_fp4_f32 v20, v10, v11, 2.0 op_sel:[0,0,0,1]
              v_mov_b32 v21, 0\nv_cvt_scalef32_pk_f32_fp4 v[22:23], v20, 2.0 op_sel:[0,1,0]"""
    result = on_registers("gfx950", body, values, range(20, 24))
    assert (result[0] | 0xFF0000 == 0xFFFFFFFF).all()
    expected = (values / 2).astype(ml_dtypes.float4_e2m1fn).astype(np.float32) * 2
    np.testing.assert_array_equal(result[2:].view(np.float32), expected)


def one_float(target, body, *values, **directives):
    rows = np.repeat(np.array(values, np.float32)[:, None], lanes_of(target), axis=1)
    return on_registers(target, body, rows, range(20, 21), **directives)[0, 0]


def as_bits(value):
    return np.float32(value).view(np.uint32)


@pytest.mark.parametrize("target", TARGETS)
def test_mode(target):
    def set_mode(first, count, value):
        return f"s_setreg_imm32_b32 hwreg(1, {first}, {count}), {value}\n"

    add, halve = "v_add_f32 v20, v10, v11", "v_mul_f32 v20, 0.5, v10"
    assert one_float(target, add, 1, 2**-30) == as_bits(1)
    assert one_float(target, set_mode(0, 2, 1) + add, 1, 2**-30) == as_bits(1 + 2**-23)
    assert one_float(target, add, 1, -(2**-30), float_round_mode_32=3) == as_bits(1 - 2**-24)
    assert one_float(target, halve, 2**-126) == as_bits(2**-127)
    assert one_float(target, halve, 2**-126, float_denorm_mode_32=0) == 0
    assert one_float(target, "v_rcp_f32 v20, v10", 2**127) == 0

    narrow = "v_mov_b32 v20, 0\nv_cvt_f16_f32 v20" + (".l, v10" if target == "gfx1100" else ", v10")
    assert one_float(target, narrow, 1e9) == 0x7C00
    assert one_float(target, set_mode(23, 1, 1) + narrow, 1e9) == 0x7BFF
    assert one_float(target, "v_cvt_pkrtz_f16_f32 v20, v10, v11", 2047.9, -1e9) == 0xFBFF67FF


@pytest.mark.parametrize("target", TARGETS)
def test_a_signalling_nan_wins_a_maximum_only_in_ieee_mode(target):
    body = "v_mov_b32 v11, 0x7f800001\nv_max_f32 v20, v10, v11"
    assert one_float(target, body, 3) == (as_bits(3) if target in GFX12 else 0x7FC00001)
    if target not in GFX12:
        assert one_float(target, body, 3, ieee_mode=0) == as_bits(3)


@pytest.mark.parametrize("target", TARGETS)
def test_a_fused_f16_rounds_once(target):
    # 1.5 * 1366 is 2049, halfway between two f16 values, so the tiny addend decides.
    body = "v_mov_b32 v10, 0x3e00\nv_mov_b32 v11, 0x6556\nv_mov_b32 v12, 1\nv_pk_fma_f16 v20, v10, v11, v12"
    assert one_float(target, body, 0) == np.float16(2050).view(np.uint16)


@pytest.mark.parametrize("target", [*CDNA, "gfx1100", "gfx1201"])
def test_dot_products_of_halves(target):
    halves = np.array([[1.5, -2], [4, 0.25]], np.float16).view(np.float32)[:, 0]
    assert one_float(target, "v_dot2_f32_f16 v20, v10, v11, 1.0 neg_hi:[1,0,0]", *halves) == as_bits(7.5)


def test_pieces_of_two_over_pi():
    body = "v_trig_preop_f64 v[20:21], 1.0, 0\nv_trig_preop_f64 v[22:23], 1.0, 1"
    result = on_registers("gfx942", body, random_rows(1, 64), range(20, 24))
    first, second = result[:, 0].copy().view(np.float64)
    assert first + second == 2 / np.pi and 0 < second < 2**-53
