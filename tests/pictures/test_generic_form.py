"""A step whose IR does not verify is printed in generic form, where operands have another order."""

from explorer.ir.ids import OpId
from explorer.ir.lexer import value_names
from explorer.ir.lines import Line
from explorer.ir.trace import Trace
from explorer.pictures.catalogue import picture_at
from explorer.render import graph_of
from tests.pictures.sources import BARRIER, map_type

MATRIX = "!spirv.coopmatrix<8x16xf16, Subgroup, MatrixB>"
VECTORS = "vector<2x2xf16>, vector<1x2xf16>, vector<2x2xf32>"
OPS = [
    '%0 = "arith.constant"() <{value = 12 : index}> : () -> index',
    '%1 = "spirv.Constant"() <{value = 32 : i32}> : () -> i32',
    '"nvgpu.tma.async.load"(%70, %71, %72, %1, %0, %0) <{operandSegmentSizes = array<i32: 1, 1, 1, '
    f"2, 1, 0, 0>}}> : (memref<16x32xf32, 3>, {BARRIER}, {map_type()}, index, index, index) -> ()",
    '%3 = "spirv.KHR.CooperativeMatrixLoad"(%73, %1) <{matrix_layout = '
    f"#spirv.coop_matrix_layout<ColumnMajor>}}> : (!spirv.ptr<f16, Workgroup>, i32) -> {MATRIX}",
    f'%4 = "nvgpu.mma.sync"(%74, %75, %76) <{{mmaShape = [16, 8, 8]}}> : ({VECTORS}) '
    "-> vector<2x2xf32>",
]


def generic_trace(*ops):
    lines = tuple(
        Line(
            OpId(f"o{at}"),
            f"  {op}",
            op.split('"')[1],
            tuple(OpId(f"o{name[1:]}") for name in value_names(op)),
        )
        for at, op in enumerate(ops)
    )
    return Trace("", "", "", (Line(OpId("o99"), '"builtin.module"() ({', "builtin.module"), *lines))


def test_the_pictures_are_the_same():
    copy, load, product = (picture_at(generic_trace(*OPS), 0, OpId(f"o{at}")) for at in (2, 3, 4))
    assert (copy.name, copy.box, copy.corner) == ("%72", (16, 32), (12, 32))
    assert (load.tile.shape, load.stride, load.by_columns) == ((8, 16), 32, True)
    assert [part.shape for part in product.fragments] == [(16, 8), (8, 8), (16, 8)]


def test_the_box_is_the_one_that_the_driver_is_given():
    made = f'%1 = "nvgpu.tma.create.descriptor"(%70, %0, %0) : (memref<*xf32>, index, index) -> {map_type()}'
    assert picture_at(generic_trace(OPS[0], made), 0, "o1").box == (12, 12)


def test_a_barriers_node_shows_its_count_and_not_its_slot():
    expect = f'"nvgpu.mbarrier.arrive.expect_tx"(%71, %0, %1) : ({BARRIER}, index, index) -> ()'
    assert (
        graph_of(generic_trace(*OPS[:2], expect), 0, "dataflow").nodes[-1].label[-1] == "12 bytes"
    )
