"""Seeded nvgpu kernels over shapes, types, swizzles and transposes. Each writes `%out`, and comes
with NumPy's account of what that should hold."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from explorer.ir import floats
from tests.ptx import fragments
from tests.run.kernels import BAR, SHARED, WAIT, barrier, kernel, tensor_map

BYTES = {"i8": 1, "ui8": 1, "f16": 2, "bf16": 2, "i32": 4, "f32": 4, "f64": 8}
POOL = f"memref<?xi8, {SHARED}>"
TOLERANCES = {"f16": 4e-3, "f32": 1e-4, "f64": 1e-10, "i32": 0}


@dataclass
class Case:
    source: str
    wanted: Callable
    """Takes the inputs by name."""
    tolerance: float = 0
    compiles: bool = True
    """If not, MLIR or LLVM refuses it, and only its IR can be judged."""


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def sizes(*shape):
    return "x".join(map(str, shape))


def memref(shape, element, space=""):
    return f"memref<{sizes(*shape, element)}{f', {space}' if space else ''}>"


def as_tf32(values):
    return (values.astype("f4").view("u4") >> 13 << 13).view("f4").astype("f8")


class Body:
    def __init__(self):
        self.lines = []

    def __str__(self):
        return "\n".join(self.lines)

    def add(self, *lines):
        self.lines += lines

    def value(self, text):
        self.add(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def at(self, *expressions, t="%t"):
        """Indices, from affine expressions of `t`."""
        maps = (f"affine.apply affine_map<(t) -> ({one})>({t})" for one in expressions)
        return ", ".join(map(self.value, maps))

    def view(self, offset, type_):
        pool = self.value(f"gpu.dynamic_shared_memory : {POOL}")
        return self.value(f"memref.view {pool}[{self.at(offset)}][] : {POOL} to {type_}")

    def copy(self, source, target, shape, convert=""):
        """By a block of 32. Each of `source` and `target` is a value and its type."""
        self.add(f"scf.for %i = %t to {self.at(math.prod(shape))} step %c32 {{")
        steps = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        pairs = zip(steps, shape, strict=True)
        at = self.at(*(f"(t floordiv {step}) mod {size}" for step, size in pairs), t="%i")
        element = self.value(f"memref.load {source[0]}[{at}] : {source[1]}")
        element = self.value(convert.format(element)) if convert else element
        self.add(f"memref.store {element}, {target[0]}[{at}] : {target[1]}", "}", "gpu.barrier")


def tma(rng):
    """A box, which may hang over the tensor, is stored again or copied out as it lies."""
    element, width = pick(rng, "ui8", "f16", "bf16", "i32", "f32", "f64"), pick(rng, 0, 32, 64, 128)
    size, rank = BYTES[element], int(rng.integers(1 + bool(width), 6))
    unit, is_stored = 16 // size, pick(rng, True, False)
    box = *rng.integers(1, 14 - 2 * rank, rank - 1), (width or pick(rng, 16, 48, 256)) // size
    shape = *rng.integers(2, 14 - 2 * rank, rank - 1), int(rng.integers(1, 12)) * unit
    units = np.array([1] * (rank - 1) + [unit])
    corner = rng.integers(-1, shape // units) * units
    target = rng.integers(0, shape // units) * units
    oob = pick(rng, "zero", "nan") if "f" in element else "zero"
    start, tile = pick(rng, 0, 128, 384, 1024), memref(box, element, SHARED)
    map_, body = tensor_map(tile, f"swizzle_{width}b" if width else "none", oob), Body()
    body.add(barrier(math.prod(box) * size))
    view = body.view(start, tile)
    where = f"%x[{body.at(*corner[::-1])}], %bar[%c0] to {view}"
    body.add(f"nvgpu.tma.async.load {where}, predicate = %leader : {map_}, {BAR} -> {tile}", WAIT)
    if is_stored:
        body.add(
            "scf.if %leader {",
            f"nvgpu.tma.async.store {view} to %out[{body.at(*target[::-1])}] : {tile} -> {map_}",
            "nvvm.cp.async.bulk.commit.group\nnvvm.cp.async.bulk.wait_group 0\n}",
        )
    else:
        body.copy((view, tile), ("%out", memref(box, element)), box)

    def wanted(x, out):
        wide = np.pad(
            x.astype("f8"),
            [(length, length) for length in np.maximum(box, units)],
            constant_values=np.nan if oob == "nan" else 0,
        )
        loaded = wide[
            *(
                slice(at, at + length)
                for at, length in zip(corner + np.maximum(box, units), box, strict=True)
            )
        ]
        if is_stored:
            part = out[*(slice(at, at + length) for at, length in zip(target, box, strict=True))]
            part[...] = loaded[*map(slice, part.shape)]
            return out
        pieces = np.arange(loaded.size // unit)
        pieces ^= (start + 16 * pieces) // 128 % max(width // 16, 1)
        return loaded.reshape(-1, unit)[pieces].reshape(box)

    comments = ["launch: block=32", f"arg %x: random {sizes(*shape)}"]
    comments.append(f"arg %out: random {sizes(*(shape if is_stored else box))}")
    arguments = f"%x: {map_}, %out: {map_ if is_stored else memref(box, element)}"
    return Case(kernel(comments, arguments, body), wanted)


def async_copy(rng):
    """Each thread copies a part of a row, and perhaps fills the rest of that with zeros."""
    element, size = pick(rng, "i4", *BYTES), pick(rng, 4, 8, 16)
    is_packed, held = element == "i4", element.replace("i4", "i8")
    count = max(size // BYTES[held], 1) * (1 + is_packed)
    shape, column = (32, count * pick(rng, 2, 3)), count * pick(rng, 0, 1)
    is_partial, body = pick(rng, True, False), Body()
    whole, tile = memref(shape, element), memref((32, 2 * count), element, SHARED)
    given = memref((math.prod(shape),), held) if is_packed else whole
    source = body.value(f"memref.view %x[%c0][] : {given} to {whole}") if is_packed else "%x"
    view, out = body.view(pick(rng, 0, 48), tile), memref((32, count), held)
    wanted_count = f", {body.at(f't mod {count + 1}')}" if is_partial else ""
    flags = "{bypassL1}" * (size == 16 and pick(rng, True, False))
    token = body.value(
        f"nvgpu.device_async_copy {source}[%t, {body.at(column)}], {view}[{body.at('31 - t', 0)}], "
        f"{count}{wanted_count} {flags} : {whole} to {tile}"
    )
    group = body.value(f"nvgpu.device_async_create_group {token}")
    body.add(f"nvgpu.device_async_wait {group}", "gpu.barrier")
    body.copy((view, tile), ("%out", out), (32, count), "arith.extui {} : i4 to i8" * is_packed)

    def wanted(x, out):
        rows = x.reshape(shape)[:, column:][:, :count]
        is_copied = np.arange(count) < np.arange(32)[:, None] % (count + 1) if is_partial else True
        return np.where(is_copied, rows & 15 if is_packed else rows, 0)[::-1]

    return Case(kernel(["launch: block=32"], f"%x: {given}, %out: {out}", body), wanted)


def ldmatrix(rng):
    """Each lane stores the fragments that it gets of rows in another order."""
    element, tiles = pick(rng, "i4", "i8", "f16", "bf16", "i32", "f32"), pick(rng, 1, 2, 4)
    is_packed, held = element == "i4", element.replace("i4", "i8")
    width, step = 4 // BYTES[held] * (1 + is_packed), pick(rng, 1, 5, 31)
    is_turned, body = width == 2 and pick(rng, True, False), Body()
    shape, column = (32, 4 * width * pick(rng, 2, 3)), 4 * width * pick(rng, 0, 1)
    tile, out = memref(shape, element, SHARED), memref((32, tiles, width), held)
    view, vector = body.view(pick(rng, 0, 16), tile), f"vector<{sizes(tiles, width, element)}>"
    convert = "arith.trunci {} : i8 to i4" * is_packed
    body.copy(("%x", memref(shape, held)), (view, tile), shape, convert)
    flags = f"numTiles = {tiles} : i32, transpose = {str(is_turned).lower()}"
    at = body.at(f"t * {step} mod 32", column)
    loaded = body.value(f"nvgpu.ldmatrix {view}[{at}] {{{flags}}} : {tile} -> {vector}")
    for i, j in np.ndindex(tiles, width):
        one = body.value(f"vector.extract {loaded}[{i}, {j}] : {element} from {vector}")
        one = body.value(f"arith.extui {one} : i4 to i8") if is_packed else one
        body.add(f"memref.store {one}, %out[%t, {body.at(i, j)}] : {out}")

    def wanted(x, out):
        rows = (x & 15 if is_packed else x)[np.arange(8 * tiles) * step % 32, column:]
        matrices = rows[:, : 4 * width].reshape(tiles, 8, -1)
        matrices = matrices.swapaxes(1, 2) if is_turned else matrices
        return matrices.reshape(tiles, 32, width).swapaxes(0, 1)

    arguments = f"%x: {memref(shape, held)}, %out: {out}"
    return Case(kernel(["launch: block=32"], arguments, body), wanted)


def _registers(body, name, rows, quads, held, element, by_ldmatrix):
    """Of a matrix whose rows each hold `quads` registers for each lane of a group of four."""
    width, down = max(4 // BYTES[held], 1), rows // 8
    shape, count = (rows, 4 * width * quads), down * quads
    whole, vector = memref(shape, held), f"vector<{sizes(count, width, held)}>"
    if by_ldmatrix:
        tile = memref(shape, held, SHARED)
        view = body.view(4096 * (name == "%b"), tile)
        body.copy((name, whole), (view, tile), shape)
        at = body.at(f"t mod {rows}", f"(t floordiv {rows}) mod {quads} * {4 * width}")
        flags = f"numTiles = {count} : i32, transpose = false"
        found = body.value(f"nvgpu.ldmatrix {view}[{at}] {{{flags}}} : {tile} -> {vector}")
    else:
        elements = [
            body.value(
                f"memref.load {name}[{body.at(f't floordiv 4 + {8 * row}', f'(t mod 4 + {4 * quad}) * {width} + {i}')}] : {whole}"
            )
            for quad, row, i in np.ndindex(quads, down, width)
        ]
        found = body.value(f"vector.from_elements {', '.join(elements)} : {vector}")
    typed = f"vector<{sizes(count, width * (1 + element.endswith('i4')), element)}>"
    if typed != vector:
        row, whole_bytes = typed.replace(f"<{count}x", "<"), found
        found = body.value(f"ub.poison : {typed}")
        for i in range(count):
            part = body.value(f"vector.extract {whole_bytes}[{i}] : vector<4xi8> from {vector}")
            cast = body.value(f"vector.bitcast {part} : vector<4xi8> to {row}")
            found = body.value(f"vector.insert {cast}, {found}[{i}] : {row} into {typed}")
    return found, typed, whole


def _integers(bytes_, element):
    bits, words = int(element[-1]), bytes_.view("u1").astype(int)
    found = np.stack([words & 15, words >> 4], -1).reshape(len(words), -1) if bits == 4 else words
    return found if element[0] == "u" else found - (found >> bits - 1 << bits)


def mma_sync(rng, is_sparse=False):
    """`out += a @ b.T`. Integers come as bytes, and a sparse `a` without its zeros."""
    element = pick(rng, "f16", "bf16", "f32", "i8", "i4", "ui8", "ui4", *["f64"] * (not is_sparse))
    is_integer, body = "i" in element, Body()
    held, bits = "i8" if is_integer else element, int(element.lstrip("bufi"))
    sums = (
        "i32"
        if is_integer
        else pick(rng, "f16", "f32")
        if element == "f16"
        else f"f{max(bits, 32)}"
    )
    m = pick(rng, 8, 16) if (is_integer or bits == 64) and not is_sparse else 16
    quads = 1 if m == 8 else pick(rng, 1, 2, *[4] * (bits == 64))
    k, by_ldmatrix = (
        4 * max(32 // bits, 1) * quads * (1 + is_sparse),
        bits < 64 and pick(rng, True, False),
    )
    a, a_type, a_whole = _registers(body, "%a", m, quads, held, element, by_ldmatrix)
    b, b_type, b_whole = _registers(
        body, "%b", 8, quads * (1 + is_sparse), held, element, by_ldmatrix
    )
    out, c_type = memref((m, 8), sums), f"vector<{sizes(m // 8, 2, sums)}>"
    places = {
        (i, j): body.at(f"t floordiv 4 + {8 * i}", f"t mod 4 * 2 + {j}")
        for i, j in np.ndindex(m // 8, 2)
    }
    elements = ", ".join(body.value(f"memref.load %out[{at}] : {out}") for at in places.values())
    operands = f"({a}, {b}, {body.value(f'vector.from_elements {elements} : {c_type}')})"
    flags, outside = f"mmaShape = [{m}, 8, {k}]" + ", tf32Enabled" * (element == "f32"), ""
    if is_sparse:
        name = {32: "tf32", 16: "f16", 8: "s8", 4: "s4"}[bits]
        selector = pick(rng, 0, 1) if bits >= 16 or quads == 1 else 0
        numbered, nibbles = fragments.sparsified(
            rng, np.tile(1 + np.arange(k // 2), (16, 1)), name, False
        )
        halves = fragments.metadata(rng, nibbles, name, selector).view("i2").tolist()
        outside = f'memref.global "private" constant @e : memref<32x2xi16> = dense<{halves}>'
        table = body.value("memref.get_global @e : memref<32x2xi16>")
        own = body.value(f"vector.load {table}[%t, %c0] : memref<32x2xi16>, vector<2xi16>")
        operands, flags = (
            f"{operands} metadata({own})",
            f"{flags}, sparsitySelector = {selector} : i32",
        )
    signature = f"({a_type}, {b_type}, {c_type}) -> {c_type}"
    d = body.value(f"nvgpu.mma{'.sp' * is_sparse}.sync{operands} {{{flags}}} : {signature}")
    for (i, j), at in places.items():
        one = body.value(f"vector.extract {d}[{i}, {j}] : {sums} from {c_type}")
        body.add(f"memref.store {one}, %out[{at}] : {out}")

    def wanted(a, b, out):
        a, b = (
            _integers(x, element) if is_integer else as_tf32(x) if bits == 32 else x.astype("f8")
            for x in (a, b)
        )
        if is_sparse:
            a = np.take_along_axis(np.pad(a, ((0, 0), (1, 0))), numbered, 1)
        return a @ b.T + out

    arguments = f"%a: {a_whole}, %b: {b_whole}, %out: {out}"
    source = kernel(["launch: block=32"], arguments, body, outside)
    return Case(source, wanted, TOLERANCES[sums], (bits, m) != (64, 16))


def sparse_mma_sync(rng):
    return mma_sync(rng, is_sparse=True)


def _panels(body, name, start, shape, held, box_rows):
    """TMA brings a tile as panels of 128 bytes. Gives the map's type, and the bytes copied."""
    width, height = 128 // BYTES[held], max(shape[0], box_rows)
    box = memref((box_rows, width), held, SHARED)
    map_, panels = tensor_map(box, "swizzle_128b"), -(-shape[1] // width)
    for panel, part in np.ndindex(panels, height // box_rows):
        view = body.view(start + (panel * height + part * box_rows) * 128, box)
        where = f"{name}[{body.at(panel * width, part * box_rows)}], %bar[%c0] to {view}"
        body.add(f"nvgpu.tma.async.load {where}, predicate = %leader : {map_}, {BAR} -> {box}")
    return map_, panels * height * 128


def warpgroup_mma(rng):
    """It leaves what MLIR gets right in few ways at once, so that one fault hides no other."""
    odd = set(rng.choice(["type", "rows", "depth", "flags", "box", "block"], pick(rng, 0, 1, 1, 2)))
    element, sums = pick(rng, "f16", "bf16"), "f32"
    if "type" in odd:
        element = pick(rng, "f8E4M3FN", "f8E5M2", "tf32")
    held = {"f16": "f16", "bf16": "bf16", "tf32": "f32"}.get(element, "ui8")
    m, n = pick(rng, 128, 192) if "rows" in odd else 64, pick(rng, 8, 24, 64, 80, 128, 128, 256)
    depth = pick(rng, 16, 32, 48, 64, 96, 256) if "depth" in odd else pick(rng, 32, 128, 128)
    k, flags = depth // BYTES[held], ["transposeB"] * (BYTES[held] == 2)
    if flags and "flags" in odd:
        flags = pick(rng, [], ["transposeA", "transposeB"])
    shapes = {"%a": (k, m) if "transposeA" in flags else (m, k), "%b": (k, n) if flags else (n, k)}
    blocks = [(256, 1), (32, 4), (64, 4)] if "block" in odd else [(128, 1), (128, 2)]
    block, is_first_only = pick(rng, *blocks), pick(rng, True, False)
    loads, maps, starts, copied = Body(), {}, {"%a": 0, "%b": 64 * 1024}, 0
    for name, (rows, _) in shapes.items():
        is_halved = "box" in odd and rows % 16 == 0
        box_rows = rows // 2 if is_halved else pick(rng, rows, min(2 * rows, 256))
        maps[name], size = _panels(loads, name, starts[name], shapes[name], held, box_rows)
        copied += size
    body, tiles = (
        loads,
        {"%a": memref((m, k), element, SHARED), "%b": memref((k, n), element, SHARED)},
    )
    body.add(WAIT)
    a, b = (
        body.value(
            f"nvgpu.warpgroup.generate.descriptor {body.view(starts[name], tile)}, {name} : {tile}, {maps[name]} -> <tensor = {tile}>"
        )
        for name, tile in tiles.items()
    )
    held_sums = f"!nvgpu.warpgroup.accumulator<fragmented = vector<{sizes(m, n, sums)}>>"
    signature = f"<tensor = {tiles['%a']}>, <tensor = {tiles['%b']}>, {held_sums} -> {held_sums}"
    total, times = (
        body.value(f"nvgpu.warpgroup.mma.init.accumulator -> {held_sums}"),
        pick(rng, 1, 2),
    )
    for left in reversed(range(times)):
        written = ", ".join([*flags, *["waitGroup = 0 : i64"] * (not left)])
        total = body.value(f"nvgpu.warpgroup.mma {a}, {b}, {total} {{{written}}} : {signature}")
    # Rows that go astray still land in the buffer.
    groups, height = math.prod(block) // 128, 2 * m + 128
    out, part = (
        memref((groups * height, n), sums),
        f"memref<{sizes(m, n, sums)}, strided<[{n}, 1], offset: ?>>",
    )
    top = body.at(f"t floordiv 128 * {height}", t="%rank")
    own = body.value(f"memref.subview %out[{top}, 0] [{m}, {n}] [1, 1] : {out} to {part}")
    store = f"nvgpu.warpgroup.mma.store {total}, {own} : {held_sums} to {part}"
    is_first = body.value(f"arith.cmpi eq, {top}, %c0 : index")
    body.add(f"scf.if {is_first} {{\n{store}\n}}" if is_first_only else store)
    head = f"%y = gpu.thread_id y\n%rank = affine.apply affine_map<(x, y) -> (x + {block[0]} * y)>(%t, %y)\n"
    head += barrier(copied).replace("%t, %c0", "%rank, %c0")

    def wanted(a, b, out):
        a, b = (
            floats.decode(x.astype("u8"), element) if held == "ui8" else as_tf32(x) for x in (a, b)
        )
        a, b = a[: shapes["%a"][0], : shapes["%a"][1]], b[: shapes["%b"][0], : shapes["%b"][1]]
        product = (a.T if "transposeA" in flags else a) @ (b if flags else b.T)
        out.reshape(groups, height, n)[: 1 if is_first_only else groups, :m] = times * product
        return out

    comments = [f"launch: block={sizes(*block)} shared={200 * 1024}", "arg %out: zeros"]
    comments += [
        f"arg {name}: random {rows + 8}x{columns // 16 * 16 + 16}"
        for name, (rows, columns) in shapes.items()
    ]
    arguments = f"%a: {maps['%a']}, %b: {maps['%b']}, %out: {out}"
    source = kernel(comments, arguments, f"{head}\n{body}")
    return Case(source, wanted, TOLERANCES[sums], element != "tf32")


ELEMENTWISE = {"addf": np.add, "mulf": np.multiply, "maxf": np.maximum, "minf": np.minimum}


def subgroup_mma(rng):
    """`out = a @ b + c`, each somewhere in a larger buffer, by rows or by columns."""
    element, sums = pick(
        rng,
        *[("f16", "f16"), ("f16", "f32")] * 2,
        ("si8", "i32"),
        ("ui8", "i32"),
        ("f32", "f32"),
        ("f64", "f64"),
    )
    wide = pick(rng, (16, 16, 16), (32, 8, 16), (8, 32, 16))
    only = {"f16": wide, "f32": (16, 16, 8), "f64": (8, 8, 4)}
    m, n, k = only.get(element, (16, 16, 16))  # LLVM crashes on the other shapes of integers
    roles = {"a": ("A", m, k), "b": ("B", k, n), "c": ("C", m, n), "out": ("C", m, n)}
    body, types, buffers, accesses, views = Body(), {}, {}, {}, {}
    for name, (role, *shape) in roles.items():
        own, is_turned = sums if role == "C" else element, pick(rng, True, False)
        lines, length = shape[::-1] if is_turned else shape
        top, left, pitch = pick(rng, 0, 2), pick(rng, 0, 32), pick(rng, 64, 80, 96)
        types[name] = f'!gpu.mma_matrix<{sizes(*shape, own)}, "{role}Op">'
        buffers[name] = memref((lines + 2, pitch), own.lstrip("su"))
        flags = f"leadDimension = {pitch} : index" + ", transpose" * is_turned
        accesses[name] = f"%{name}[{body.at(top, left)}] {{{flags}}}"
        views[name] = np.s_[top : top + lines, left : left + length], is_turned
    a, b, c = (
        body.value(
            f"gpu.subgroup_mma_load_matrix {accesses[name]} : {buffers[name]} -> {types[name]}"
        )
        for name in "abc"
    )
    flags = ", ".join(
        f"{name}_transpose" for name in "ab" if views[name][1] and pick(rng, True, False)
    )
    signature = f"{types['a']}, {types['b']} -> {types['c']}"
    kind = pick(rng, "", *{"f32": ELEMENTWISE, "f16": ("addf", "mulf")}.get(sums, ()))
    d = body.value(f"gpu.subgroup_mma_compute {a}, {b}, {c} {{{flags}}} : {signature}")
    if kind:
        half = body.value(f"arith.constant 0.5 : {sums}")
        halves = body.value(f"gpu.subgroup_mma_constant_matrix {half} : {types['c']}")
        signature = f"({types['c']}, {types['c']}) -> {types['c']}"
        d = body.value(f"gpu.subgroup_mma_elementwise {kind} {d}, {halves} : {signature}")
    body.add(
        f"gpu.subgroup_mma_store_matrix {d}, {accesses['out']} : {types['out']}, {buffers['out']}"
    )

    def wanted(**given):
        def matrix(name):
            window, is_turned = views[name]
            return given[name][window].T if is_turned else given[name][window]

        a, b = (x.view("u1") if element == "ui8" else x for x in map(matrix, "ab"))
        a, b = (as_tf32(x) if element == "f32" else x.astype("f8") for x in (a, b))
        product = a @ b + matrix("c")
        matrix("out")[...] = ELEMENTWISE[kind](product, 0.5) if kind else product
        return given["out"]

    arguments = ", ".join(f"%{name}: {type_}" for name, type_ in buffers.items())
    return Case(kernel(["launch: block=32"], arguments, body), wanted, TOLERANCES[sums])


FAMILIES = {
    make.__name__: make
    for make in (tma, async_copy, ldmatrix, mma_sync, sparse_mma_sync, warpgroup_mma, subgroup_mma)
}
