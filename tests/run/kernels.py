"""Kernels in many variants, each with a launch and what it must give."""

SHARED = "#gpu.address_space<workgroup>"
BAR = f"!nvgpu.mbarrier.group<memorySpace = {SHARED}>"
NUMBERS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 4, 8, 16, 32, 64))


def kernel(comments, arguments, body, outside=""):
    head = "".join(f"// {line}\n" for line in comments)
    return f"{head}gpu.module @m {{\n{outside}\ngpu.func @k({arguments}) kernel {{\n{NUMBERS}\n%t = gpu.thread_id x\n{body}\ngpu.return\n}}\n}}\n"


def tensor_map(tile, swizzle="none", oob="zero"):
    return f"!nvgpu.tensormap.descriptor<tensor = {tile}, swizzle = {swizzle}, l2promo = none, oob = {oob}, interleave = none>"


def barrier(size):
    """Thread 0 expects `size` bytes. `%leader` says which that is, and `WAIT` waits for them."""
    return f"""%leader = arith.cmpi eq, %t, %c0 : index
%bar = nvgpu.mbarrier.create -> {BAR}
%bytes = arith.constant {size} : index
%ticks = arith.constant 10000000 : index
%false = arith.constant false
scf.if %leader {{
  nvgpu.mbarrier.init %bar[%c0], %c1 : {BAR}
  nvvm.fence.proxy {{kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}}
  nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : {BAR}
}}
gpu.barrier"""


WAIT = f"nvgpu.mbarrier.try_wait.parity %bar[%c0], %false, %ticks : {BAR}"


def tma_dump(box, swizzle="none", oob="zero", row=0, col=0, size=None, wait=WAIT):
    """Loads one box of a 20x40 tensor, and copies shared memory out as it lies."""
    rows, columns = box
    tile, out = f"memref<{rows}x{columns}xf32, {SHARED}>", f"memref<{rows}x{columns}xf32>"
    map_ = tensor_map(tile, swizzle, oob)
    body = f"""{barrier(size or rows * columns * 4)}
%tile = memref.get_global @tile : {tile}
%row = arith.constant {row} : index
%col = arith.constant {col} : index
%rows = arith.constant {rows} : index
nvgpu.tma.async.load %src[%col, %row], %bar[%c0] to %tile, predicate = %leader : {map_}, {BAR} -> {tile}
{wait}
scf.for %i = %c0 to %rows step %c1 {{
  %x = memref.load %tile[%i, %t] : {tile}
  memref.store %x, %out[%i, %t] : {out}
}}"""
    comments = [f"launch: grid=1 block={columns}", "arg %src: ramp 20x40", "arg %out: zeros"]
    outside = f'memref.global "private" @tile : {tile} {{alignment = 1024 : i64}}'
    return kernel(comments, f"%src: {map_}, %out: {out}", body, outside)


def mma_sync(element, k, result, transposes=False):
    """ldmatrix and one mma.sync of 16x8xk. B is 8 x k, or k x 8 if ldmatrix transposes it."""
    width = 32 // int(element.lstrip("bif"))
    tiles = k // (4 * width)
    shapes = {
        "a": f"16x{k}x{element}",
        "b": f"{k}x8x{element}" if transposes else f"8x{k}x{element}",
    }
    a, b, c = (
        f"vector<{2 * tiles}x{width}x{element}>",
        f"vector<{tiles}x{width}x{element}>",
        f"vector<2x2x{result}>",
    )
    staged = "\n".join(
        f"%s{name} = memref.get_global @{name} : memref<{shape}, 3>\n"
        f"linalg.copy ins(%{name} : memref<{shape}>) outs(%s{name} : memref<{shape}, 3>)"
        for name, shape in shapes.items()
    )
    b_row, b_column = (
        (f"t mod {k}", "0")
        if transposes
        else ("t mod 8", f"(t floordiv 8) mod {tiles} * {4 * width}")
    )
    places = {
        "ar": "t mod 16",
        "ac": f"(t floordiv 16) mod {tiles} * {4 * width}",
        "br": b_row,
        "bc": b_column,
        "r0": "t floordiv 4",
        "r1": "t floordiv 4 + 8",
        "col": "t mod 4 * 2",
    }
    indices = "\n".join(
        f"%{name} = affine.apply affine_map<(t) -> ({text})>(%t)" for name, text in places.items()
    )
    body = f"""{staged}
gpu.barrier
{indices}
%fa = nvgpu.ldmatrix %sa[%ar, %ac] {{numTiles = {2 * tiles} : i32, transpose = false}} : memref<{shapes["a"]}, 3> -> {a}
%fb = nvgpu.ldmatrix %sb[%br, %bc] {{numTiles = {tiles} : i32, transpose = {str(transposes).lower()}}} : memref<{shapes["b"]}, 3> -> {b}
%one = arith.constant dense<{"1" if result == "i32" else "1.0"}> : {c}
%d = nvgpu.mma.sync(%fa, %fb, %one) {{mmaShape = [16, 8, {k}]{", tf32Enabled" * (element == "f32")}}} : ({a}, {b}, {c}) -> {c}
%d0 = vector.extract %d[0] : vector<2x{result}> from {c}
%d1 = vector.extract %d[1] : vector<2x{result}> from {c}
vector.store %d0, %c[%r0, %col] : memref<16x8x{result}>, vector<2x{result}>
vector.store %d1, %c[%r1, %col] : memref<16x8x{result}>, vector<2x{result}>"""
    comments = [
        "launch: grid=1 block=32 tolerance=0.004",
        f"expect: c = a @ b{'' if transposes else '.T'} + 1",
    ]
    outside = "\n".join(
        f'memref.global "private" @{name} : memref<{shape}, 3> {{alignment = 16 : i64}}'
        for name, shape in shapes.items()
    )
    return kernel(
        comments,
        f"%a: memref<{shapes['a']}>, %b: memref<{shapes['b']}>, %c: memref<16x8x{result}>",
        body,
        outside,
    )


def wgmma(element, flags, expression=None):
    """One 64x64x64 product from tiles with the 128-byte swizzle."""
    tile = f"memref<64x64x{element}, {SHARED}>"
    map_, sums = (
        tensor_map(tile, "swizzle_128b"),
        "!nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>",
    )
    loads = "\n".join(
        f"%s{name} = memref.get_global @{name} : {tile}\n"
        f"nvgpu.tma.async.load %{name}[%c0, %c0], %bar[%c0] to %s{name}, predicate = %leader : {map_}, {BAR} -> {tile}\n"
        f"%d{name} = nvgpu.warpgroup.generate.descriptor %s{name}, %{name} : {tile}, {map_} -> <tensor = {tile}>"
        for name in "ab"
    )
    body = f"""{barrier(2 * 64 * 64 * 2)}
{loads}
{WAIT}
%zero = nvgpu.warpgroup.mma.init.accumulator -> {sums}
%sum = nvgpu.warpgroup.mma %da, %db, %zero {{{flags}waitGroup = 0 : i64}} : <tensor = {tile}>, <tensor = {tile}>, {sums} -> {sums}
nvgpu.warpgroup.mma.store %sum, %c : {sums} to memref<64x64xf32>"""
    comments = [
        "launch: grid=1 block=128",
        "arg %a: random 64x64",
        "arg %b: random 64x64",
        *([f"expect: c = {expression}"] if expression else []),
    ]
    outside = "\n".join(
        f'memref.global "private" @{name} : {tile} {{alignment = 1024 : i64}}' for name in "ab"
    )
    return kernel(comments, f"%a: {map_}, %b: {map_}, %c: memref<64x64xf32>", body, outside)


VARIANTS = {
    "mma_f16_k8": mma_sync("f16", 8, "f16"),
    "mma_f16_transposed": mma_sync("f16", 16, "f32", transposes=True),
    "mma_bf16": mma_sync("bf16", 16, "f32"),
    "mma_tf32_k4": mma_sync("f32", 4, "f32"),
    "mma_tf32_k8": mma_sync("f32", 8, "f32"),
    "mma_i8_k16": mma_sync("i8", 16, "i32"),
    "mma_i8_k32": mma_sync("i8", 32, "i32"),
    "wgmma_f16": wgmma("f16", "transposeB, ", "a @ b"),
    "wgmma_bf16": wgmma("bf16", "transposeB, ", "a @ b"),
}
