"""Ops that MLIR's own passes do not lower compile, and their PTX gives NumPy's values."""

import numpy as np
import pytest

from explorer import compile_step, run_bundle
from explorer.compile import sass
from tests.support import sampled, traced

KERNEL = """// launch: grid=1 block=BLOCK
// arg %o: 99
gpu.module @m { gpu.func @k(%o: memref<COUNTxi64>) kernel {
  %x = gpu.thread_id x
  %y = gpu.thread_id y
  %z = gpu.thread_id z
  %t = affine.apply affine_map<(x, y, z) -> (x + WIDE * (y + HIGH * z))>(%x, %y, %z)
  %n = arith.index_cast %t : index to i64
  %c0 = arith.constant 0 : i64
  %c3 = arith.constant 3 : i64
  %c7 = arith.constant 7 : i64
  %seventh = arith.remui %n, %c7 : i64
  %small = arith.subi %seventh, %c3 : i64
  BODY
  memref.store %r, %o[%t] : memref<COUNTxi64>
  gpu.return
} }"""
REDUCERS = {
    **{"add": np.add, "mul": np.multiply, "and": np.bitwise_and, "or": np.bitwise_or},
    **{"xor": np.bitwise_xor, "minsi": np.minimum, "maxsi": np.maximum},
    **{"minnumf": np.minimum, "maxnumf": np.maximum, "minimumf": np.minimum},
    **{"maximumf": np.maximum},
    "minui": lambda a, b: np.minimum(a.view("u8"), b.view("u8")).view("i8"),
    "maxui": lambda a, b: np.maximum(a.view("u8"), b.view("u8")).view("i8"),
}


def run(source):
    bundle = compile_step(traced(source), 0).bundle
    if sass.is_installed():
        assert sass.assemble(bundle.code.decode(), bundle.arch).text
    result = run_bundle(bundle, device="cpu")
    assert (result.ran, result.warnings, result.notes) == ("ptx", (), ())
    return result.outputs[-1]


def values_of(body, block=(64, 1, 1)):
    text = KERNEL.replace("BODY", body).replace("BLOCK", "x".join(map(str, block)))
    text = text.replace("WIDE", str(block[0])).replace("HIGH", str(block[1]))
    return run(text.replace("COUNT", str(np.prod(block)))).values.tolist()


def through(type_, op):
    """`op` takes %v, which is %small in that type, and gives %w."""
    if type_ == "i64":
        return f"%v = arith.addi %small, %c0 : i64\n{op}\n%r = arith.addi %w, %c0 : i64"
    down, up = ("trunci", "extsi") if type_[0] == "i" else ("sitofp", "fptosi")
    return f"%v = arith.{down} %small : i64 to {type_}\n{op}\n%r = arith.{up} %w : {type_} to i64"


def reduced(kind, teams):
    small = np.arange(len(teams)) % 7 - 3
    totals = []
    for team in teams:
        total, *others = small[teams == team][:, None]
        for other in others:
            total = REDUCERS[kind](total, other)
        totals.append(int(total[0]))
    return totals


@pytest.mark.parametrize(
    ("kind", "type_", "threads"),
    sampled(
        [
            *((kind, "i32", 48) for kind in ("xor", "minsi", "maxsi", "minui", "maxui")),
            *[("add", "f32", 64), ("add", "f32", 41), ("add", "f16", 48), ("maximumf", "bf16", 34)],
            *[("minnumf", "f64", 33), ("add", "i64", 48), ("maxui", "i8", 34), ("mul", "i32", 35)],
        ],
        2,
    ),
)
def test_a_subgroup_reduces_over_the_lanes_that_it_has(kind, type_, threads):
    op = f"%w = gpu.subgroup_reduce {kind} %v uniform : ({type_}) -> {type_}"
    found = values_of(through(type_, op), (threads, 1, 1))
    assert found == reduced(kind, np.arange(threads) // 32)


@pytest.mark.parametrize(("size", "stride"), [(1, 1), (4, 2), (8, 4)])
def test_a_subgroup_reduces_by_clusters(size, stride):
    op = f"%w = gpu.subgroup_reduce add %v cluster(size = {size}, stride = {stride}) : (i32) -> i32"
    t = np.arange(46)
    teams = t // (size * stride) * stride + t % stride
    assert values_of(through("i32", op), (46, 1, 1)) == reduced("add", teams)


def test_a_subgroup_reduces_each_element_of_a_vector():
    op = """%twice = arith.addf %v, %v : f16
    %three = vector.from_elements %v, %v, %twice : vector<3xf16>
    %sums = gpu.subgroup_reduce add %three uniform : (vector<3xf16>) -> vector<3xf16>
    %w = vector.reduction <add>, %sums : vector<3xf16> into f16"""
    expected = [4 * total for total in reduced("add", np.arange(48) // 32)]
    assert values_of(through("f16", op), (48, 1, 1)) == expected


@pytest.mark.parametrize(
    ("kind", "type_"), [("add", "f16"), ("maximumf", "bf16"), ("minsi", "i8"), ("maxui", "i16")]
)
def test_a_block_reduces_narrow_values(kind, type_):
    op = f"%w = gpu.all_reduce {kind} %v uniform {{}} : ({type_}) -> {type_}"
    assert values_of(through(type_, op), (104, 1, 1)) == reduced(kind, np.zeros(104))


@pytest.mark.parametrize("type_", ["f16", "i8", "i64", "f64"])
def test_a_shuffle_moves_any_width(type_):
    op = f"""%five = arith.constant 5 : i32
    %width = arith.constant 32 : i32
    %w, %valid = gpu.shuffle xor %v, %five, %width : {type_}"""
    assert values_of(through(type_, op)) == ((np.arange(64) ^ 5) % 7 - 3).tolist()


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("subgroup_id", np.arange(105) // 32),
        ("num_subgroups", np.full(105, 4)),
        ("subgroup_size", np.full(105, 32)),
    ],
)
def test_subgroups_are_counted_along_all_axes(op, expected):
    body = f"%w = gpu.{op} : index\n%r = arith.index_cast %w : index to i64"
    assert values_of(body, (5, 7, 3)) == expected.tolist()


@pytest.mark.parametrize(
    ("op", "meaning"),
    [
        ("math.ctlz %n", lambda n: 64 - n.bit_length()),
        ("math.cttz %n", lambda n: (n & -n).bit_length() - 1 if n else 64),
        ("math.ctpop %n", int.bit_count),
        ("math.absi %small", lambda n: abs(n % 7 - 3)),
        ("arith.floordivsi %small, %c3", lambda n: (n % 7 - 3) // 3),
        ("arith.ceildivsi %small, %c3", lambda n: -((3 - n % 7) // 3)),
        ("arith.ceildivui %n, %c3", lambda n: -(-n // 3)),
    ],
)
def test_integer_functions(op, meaning):
    assert values_of(f"%r = {op} : i64") == list(map(meaning, range(64)))


PRODUCT = """// launch: grid=1 block=32
// arg %c: zeros
// expect: c = a @ b
!a = !gpu.mma_matrix<16x16xf16, "AOp">
!b = !gpu.mma_matrix<16x16xf16, "BOp">
!c = !gpu.mma_matrix<16x16xf32, "COp">
!s = memref<8xf16, #gpu.address_space<workgroup>>
!token = !nvgpu.device.async.token
gpu.module @m {
gpu.func @k(%a: memref<16x64xf16>, %b: memref<64x16xf16>, %c: memref<16x16xf32>)
    workgroup(%s: !s) kernel {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  %start = gpu.subgroup_mma_constant_matrix %zero : !c
  %copy = nvgpu.device_async_copy %a[%c0, %c0], %s[%c0], 8 : memref<16x64xf16> to !s
  %group = nvgpu.device_async_create_group %copy
  %sum:2 = scf.for %k = %c0 to %c64 step %c16 iter_args(%so_far = %start, %pending = %group)
      -> (!c, !token) {
    nvgpu.device_async_wait %pending {numGroups = 0 : i32}
    %left = gpu.subgroup_mma_load_matrix %a[%c0, %k] {leadDimension = 64 : index}
      : memref<16x64xf16> -> !a
    %right = gpu.subgroup_mma_load_matrix %b[%k, %c0] {leadDimension = 16 : index}
      : memref<64x16xf16> -> !b
    %more = gpu.subgroup_mma_compute %left, %right, %so_far : !a, !b -> !c
    %next = nvgpu.device_async_create_group %pending
    scf.yield %more, %next : !c, !token
  }
  gpu.subgroup_mma_store_matrix %sum#0, %c[%c0, %c0] {leadDimension = 16 : index}
    : !c, memref<16x16xf32>
  gpu.return
} }"""


def test_a_loop_carries_a_matrix_beside_a_token():
    assert run(PRODUCT).check.matches
