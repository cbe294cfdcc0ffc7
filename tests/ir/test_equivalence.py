"""Our test of "same IR", against MLIR's."""

import itertools

import pytest

from explorer.engine.builtin import mlir
from explorer.engine.builtin.parse import parse
from explorer.engine.listing import recorder
from explorer.ir.equivalence import shape_of
from explorer.ir.read.printout import Printout
from tests.support import same_ir, traced

TEMPLATE = """func.func @f(%p: i1, %x: i32) -> i32 {{
  {0}
  %r:2 = scf.if %p -> (i32, i32) {{
    {1}
    scf.yield %a, %b : i32, i32
  }} else {{
    {2}
    scf.yield %x, %x : i32, i32
  }}
  cf.cond_br %p, {3}
^yes:
  return %r#{4} : i32
^no:
  return %x : i32
}}"""
A, B, UNUSED = (f"%{name} = arith.constant {n} : i32\n" for n, name in enumerate("abc"))
PLAIN = TEMPLATE.format(A + B, "", "", "^yes, ^no", 0)
TEXTS = [
    PLAIN,
    PLAIN.replace("%x", "%y").replace("^no", "^other"),
    TEMPLATE.format(B + A, "", "", "^yes, ^no", 0),
    TEMPLATE.format(A, B, "", "^yes, ^no", 0),
    TEMPLATE.format(A + B, UNUSED, "", "^yes, ^no", 0),
    TEMPLATE.format(A + B, "", UNUSED, "^yes, ^no", 0),
    TEMPLATE.format(A + B, "", "", "^no, ^yes", 0),
    TEMPLATE.format(A + B, "", "", "^yes, ^no", 1),
    PLAIN.replace("%a, %b", "%b, %a"),
]


def of_listings(*texts):
    first, second = (shape_of(traced(text, "").listing()) for text in texts)
    return first == second


def of_modules(*texts):
    with mlir.session():
        return recorder.same_ir(*(parse(text).top for text in texts))


def of_printouts(*texts):
    with mlir.session():
        flags = {"use_local_scope": True, "enable_debug_info": True}
        first, second = (Printout(mlir.printed(parse(text).top, **flags)).shape for text in texts)
    return first == second


@pytest.mark.parametrize("ours", [of_listings, of_modules, of_printouts])
def test_each_front_end_agrees_with_mlir(ours):
    pairs = list(itertools.combinations(TEXTS, 2))
    expected = [same_ir(*pair) for pair in pairs]
    assert sum(expected) == 3
    assert [ours(*pair) for pair in pairs] == expected
