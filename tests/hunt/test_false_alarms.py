"""Right rewrites that are easy to refute by mistake."""

import pytest

import explorer
from tests.support import function, program, traced

POISON = """
%zero = arith.constant 0.0 : f8E4M3FN
%poison = ub.poison : f8E4M3FN
%power = math.powf %zero, %poison : f8E4M3FN
%p = arith.bitcast %power : f8E4M3FN to i8
%lowest = arith.constant -128 : i8
"""
CASES = {
    "the bits behind a poison base": ("canonicalize", "i8", POISON + "%r = math.ipowi %p, %y : i8"),
    "the bits behind a poison dividend": (
        "canonicalize",
        "i8",
        POISON + "%a = arith.addi %p, %lowest : i8\n%r = arith.divsi %a, %y : i8",
    ),
    "the angle of the origin": (
        "canonicalize",
        "f32",
        "%zero = arith.constant 0.0 : f32\n%r = math.atan2 %zero, %zero : f32",
    ),
    "a product that overflows": (
        "lower-affine",
        "index",
        "%r = affine.apply affine_map<()[s0, s1] -> (s0 * s1 * s1 * 8)>()[%x, %y]",
    ),
    "a poison divisor": (
        "lower-affine",
        "index",
        "%r = affine.apply affine_map<()[s0, s1] -> (s0 mod s1)>()[%x, %y]",
    ),
    "the stride of a lone element": (
        "canonicalize",
        "i32",
        """%zero = arith.constant 0 : index
%m = memref.alloca() : memref<1x1xi32>
memref.store %x, %m[%zero, %zero] : memref<1x1xi32>
%c = memref.cast %m : memref<1x1xi32> to memref<1x1xi32, strided<[1, 1]>>
%v = memref.subview %c[0, 0] [1, 1] [1, 2] : memref<1x1xi32, strided<[1, 1]>> to memref<1xi32, strided<[2]>>
%r = memref.atomic_rmw addi %y, %v[%zero] : (i32, memref<1xi32, strided<[2]>>) -> i32""",
    ),
    "an index that overflows": (
        "affine-expand-index-ops",
        "index",
        "%r = affine.linearize_index [%x, %y] by (3) : index",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_it_is_not_refuted(name):
    pipeline, type_, body = CASES[name]
    source = function(f"%x: {type_}, %y: {type_}", f"{body}\nreturn %r : {type_}", type_)
    trace = traced(source, pipeline)
    assert trace.steps
    assert explorer.check(trace).verdict != "wrong"


def test_a_divisor_that_only_another_build_keeps():
    body = (
        "%z = arith.constant 0 : index\n%r = affine.apply affine_map<()[s0] -> (s0 mod s0)>()[%z]"
    )
    source = function("", f"{body}\nreturn %r : index", "index")
    trace = explorer.trace_passes(source, "canonicalize", mlir_opt=program("mlir-opt-22"))
    assert "poison" in trace.ir()
    assert explorer.check(trace).verdict == "unchecked"
