"""The judges that other tests rely on can say no."""

import pytest

from tests.support import function, same_ir

BODY = """
  %a = arith.constant 1 : i32
  %b = arith.constant 2 : i32
  %s = arith.subi %x, %a : i32
  %t = arith.subi %s, %b : i32
  return %t : i32"""


def edited(old, new):
    assert old in BODY
    return function("%x: i32", BODY.replace(old, new))


def test_names_locations_and_the_order_of_constants_do_not_count():
    body = """
  %two = arith.constant 2 : i32 loc("a.py":1:1)
  %one = arith.constant 1 : i32
  %0 = arith.subi %arg0, %one : i32
  %1 = "arith.subi"(%0, %two) : (i32, i32) -> i32
  return %1 : i32"""
    assert same_ir(function("%x: i32", BODY), function("%arg0: i32", body))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("constant 2", "constant 3"),
        ("%x, %a", "%a, %x"),
        ("%x, %a", "%x, %b"),
        ("subi %s", "addi %s"),
        ("%s, %b", "%s, %b overflow<nsw>"),
        ("return", "%unused = arith.constant 2 : i32\nreturn"),
    ],
)
def test_all_else_counts(old, new):
    assert not same_ir(function("%x: i32", BODY), edited(old, new))


def test_ir_that_does_not_verify_is_refused():
    broken = edited("%x, %a", "%t, %a")
    with pytest.raises(Exception, match="does not dominate"):
        same_ir(broken, broken)
