"""A value that a loop carries unchanged turns out to be constant after its users were built."""

import numpy as np
import pytest
from kernels.support import integers, run


def in_a_loop(value, type, body):
    return f"""
    %initial = arith.constant {value} : {type}
    %trips = arith.index_cast %n : i32 to index
    scf.for %k = %c0 to %trips step %c1 iter_args(%same = %initial) -> {type} {{
      {body}
      scf.yield %same : {type}
    }}
    """


@pytest.mark.parametrize("high", [0, -17])
def test_a_wide_constant_replaces_part_of_a_loaded_tuple(compiler, target, high):
    data, out = integers((64, 4)), np.zeros((64, 4), np.int32)
    body = """
    %loaded = vector.load %data[%t, %c0] : $data, vector<4xi32>
    %rest = vector.shuffle %loaded, %loaded [2, 3] : vector<4xi32>, vector<4xi32>
    vector.store %same, %out[%t, %c0] : $out, vector<2xi32>
    vector.store %rest, %out[%t, %c2] : $out, vector<2xi32>
    """
    run(compiler, target, in_a_loop(f"dense<[5, {high}]>", "vector<2xi32>", body), data=data, out=out, n=2)
    data[:, :2] = 5, high
    np.testing.assert_array_equal(out, data)


def test_an_infinite_double_may_have_a_sign(compiler, target):
    data, out = integers(64, np.float64), np.zeros(64)
    body = """
    %x = memref.load %data[%t] : $data
    %difference = arith.subf %x, %same : f64
    memref.store %difference, %out[%t] : $out
    """
    run(compiler, target, in_a_loop("0xFFF0000000000000", "f64", body), data=data, out=out, n=2)
    np.testing.assert_array_equal(out, np.inf)


@pytest.mark.parametrize("level", [2, 3])
def test_a_spilled_comparison_of_constants_keeps_inactive_lanes(compiler, target, level):
    data, out = integers(64), np.zeros(64, np.int32)
    body = """
    %half = arith.constant 0.5 : f64
    %always = arith.cmpf olt, %half, %same : f64
    %x = memref.load %data[%t] : $data
    %inside = arith.cmpi ult, %t, %c20 : index
    %flag = scf.if %inside -> i1 {
      memref.store %i1, %data[%t] : $data
      %positive = arith.cmpi sgt, %x, %i0 : i32
      scf.yield %positive : i1
    } else {
      scf.yield %always : i1
    }
    %word = arith.extui %flag : i1 to i32
    memref.store %word, %out[%t] : $out
    """
    expected = (data > 0) | (np.arange(64) >= 20)
    flags = [f"--force-spills={level}"]
    run(compiler, target, in_a_loop("2.0", "f64", body), flags=flags, data=data, out=out, n=1)
    np.testing.assert_array_equal(out, expected)
