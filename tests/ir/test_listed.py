"""The tree of a listing, against the exact tree of the same IR."""

import pytest

from explorer.engine.builtin.generic import generic_text
from explorer.ir.ids import OpId
from explorer.ir.lexer import value_names
from explorer.ir.lines import Line
from explorer.ir.read.generic import read_program
from explorer.ir.read.listed import Tree
from tests.support import SAMPLES, mlir_ops, traced

SOURCE = """
!tile = memref<4x8xf32, 3>
!pair = tuple<!tile, vector<2xi8>>
module @outer {
  func.func private @"odd name"(index) -> (i32, i32)
}
func.func private @two(index) -> (i32, i32)
func.func @f(%t: !tile, %p: !pair, %n: index) -> i32 {
  %minus = arith.constant -3 : index
  %yes = arith.constant true
  %half = arith.constant 2.5 : f32
  %splat = arith.constant dense<1> : vector<2xi32>
  %r:2 = func.call @two(%n) : (index) -> (i32, i32)
  memref.store %half, %t[%n, %minus] {nontemporal = true, note = "%n: [%t] @no memref<1xi1>"} : !tile
  %sum = scf.for %i = %minus to %n step %n iter_args(%a = %r#0) -> i32 {
    scf.yield %r#1 : i32
  }
  cf.cond_br %yes, ^done(%sum : i32), ^done(%r#1 : i32)
^done(%result: i32):
  return %result : i32
}
"""


@pytest.fixture(scope="module")
def tree():
    return Tree(traced(SOURCE, "").input)


def named(tree, name):
    return [op for op in tree.ops.values() if op.name == name][-1]


def outline(op):
    """A custom form leaves out a terminator with no operands, and an empty region."""
    kept = (inner for inner in op.children() if inner.operands or not inner.name.endswith("yield"))
    counts = len(op.operands), len(op.results), len(op.successors), len(op.inner_arguments())
    return op.name.rpartition(".")[2], counts, list(map(outline, kept))


@pytest.mark.parametrize("source", [SOURCE, *(s.source for s in SAMPLES.values())], ids=len)
def test_it_has_the_shape_of_the_exact_tree(source):
    with mlir_ops(source) as theirs:
        exact = read_program(generic_text(theirs[0]))
    (module,) = Tree(traced(source, "").listing()).top.children()
    assert outline(module) == outline(exact)


def test_arguments_belong_to_their_blocks(tree):
    function, loop = named(tree, "func.func"), named(tree, "scf.for")
    entry, done = function.regions[0]
    declared = tree.declared(function.lines[0]) | tree.declared(done.line)
    assert [declared[value].text for value in (*entry.names, *done.names)] == [
        "memref<4x8xf32, 3>",
        "tuple<memref<4x8xf32, 3>, vector<2xi8>>",
        "index",
        "i32",
    ]
    assert (done.label, named(tree, "cf.cond_br").successors) == ("^done", ("^done", "^done"))
    assert [tree.names[value] for value in loop.body.names] == ["%i", "%a"]
    assert list(map(loop.name_of, loop.operands)) == ["%minus", "%n", "%n", "%r#0"]
    assert (loop.block, loop.function, loop.line) == (entry, function, 15)


def test_only_integer_constants_have_a_number(tree):
    numbers = {name: tree.integer(value) for value, name in tree.names.items()}
    assert {name: n for name, n in numbers.items() if n is not None} == {"%minus": -3, "%yes": 1}


def test_a_string_holds_no_operand_type_or_symbol(tree):
    store = named(tree, "memref.store")
    groups = [list(map(store.name_of, group)) for group in store.operand_groups]
    assert groups == [["%half"], ["%t"], ["%n", "%minus"]]
    assert [type_.shape for type_ in store.mentioned_types] == [(4, 8)]
    assert (store.reference, tree.declared(store.lines[0])) == ("", {})
    assert store.attributes["nontemporal"] == "true"


def test_symbols_are_found_from_their_users(tree):
    call = named(tree, "func.call")
    assert (call.result_list, call.symbol, call.find(call.reference).line) == ("%r:2", "", 7)
    assert call.find('@outer::@"odd name"').symbol == "odd name"


@pytest.mark.parametrize(
    ("text", "attributes", "types"),
    [
        ("a.b %0 box[16, %1] : memref<*xf32> -> i32", {"box": "[16, %1]"}, ["memref<*xf32>"]),
        ("a.b %0, <X|Y>, mask = %1 : <k = vector<2xi1>>", {"X": "", "Y": "", "mask": "%1"}, ["<k = vector<2xi1>>", "vector<2xi1>"]),
        ('"a.b"(%0) <{n = 1 : i32}> {unit, v = dense<0> : vector<1xi8>} : (!c.d<2>) -> ()', {"n": "1 : i32", "unit": ""}, ["!c.d<2>"]),
    ],
)  # fmt: skip
def test_an_op_tells_what_it_prints(text, attributes, types):
    line = Line(OpId("o9"), text, "a.b", tuple(OpId(f"o{v[1:]}") for v in value_names(text)))
    op = Tree([line]).op(line)
    assert attributes.items() <= op.attributes.items()
    assert [type_.text for type_ in op.written_types] == types
