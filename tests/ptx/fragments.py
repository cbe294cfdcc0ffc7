"""For tests of tensor cores: numbers as bits, the PTX ISA's layouts, and a kernel around one
instruction. The layouts are written as the ISA gives them, and owe nothing to `hardware/`."""

import numpy as np

from tests.ptx.running import run_ptx

BITS = {
    **{"b1": 1, "s4": 4, "u4": 4, "s8": 8, "u8": 8, "e4m3": 8, "e5m2": 8, "f16": 16, "bf16": 16},
    **{"tf32": 32, "f32": 32, "s32": 32, "f64": 64},
}
_E4M3 = np.array([0, 0x38, 0x40, 0x44, 0x48])


def random(rng, shape, type_):
    """Whole numbers, whose products and sums every type holds exactly."""
    if type_ == "s32":
        return rng.integers(-9999, 9999, shape)
    if type_[0] in "su" or type_ == "b1":
        return rng.integers(0, 2 ** BITS[type_], shape) - (type_[0] == "s") * 2 ** (BITS[type_] - 1)
    return rng.integers(-4, 5, shape)


def encoded(numbers, type_):
    if type_[0] in "su" or type_ == "b1":
        return (numbers % 2 ** BITS[type_]).astype("u8")
    if type_ == "e4m3":
        return (_E4M3[abs(numbers)] + 128 * (numbers < 0)).astype("u8")
    size = {"f64": 8, "f16": 2, "e5m2": 2}.get(type_, 4)
    words = (numbers + 0.0).astype(f"f{size}").view(f"u{size}").astype("u8")
    return words >> np.uint64(8 * size - BITS[type_])


def as_bytes(numbers, type_):
    """Packed along the last axis, from the low bits up."""
    bits = encoded(numbers, type_)[..., None] >> np.arange(BITS[type_], dtype="u8") & 1
    return np.packbits(bits.astype("u1").reshape(*numbers.shape[:-1], -1), -1, bitorder="little")


def registers(elements, type_):
    return as_bytes(elements, type_).view("u8" if type_ == "f64" else "u4")


def held(matrices, place, threads=32):
    """`place` gives the row and the column of a thread's i-th element."""
    count = matrices[0].size // threads
    places = [[place(thread, i) for i in range(count)] for thread in range(threads)]
    return matrices[:, *np.moveaxis(places, -1, 0)].reshape(-1, count)


def by_group(place):
    return lambda lane, i: place(lane >> 2, lane % 4, i)


# By the bits of an element. Each takes groupID, threadID_in_group and i.
A_8_ROWS = {
    64: lambda g, t, i: (g, t),
    8: lambda g, t, i: (g, t * 4 + i),
    4: lambda g, t, i: (g, t * 8 + i),
    1: lambda g, t, i: (g, t * 32 + i),
}
A_16_ROWS = {
    64: lambda g, t, i: (g, i * 2 + t) if i % 2 == 0 else (g + 8, i * 2 - 2 + t),
    32: lambda g, t, i: (g if i in (0, 2) else g + 8, t if i < 2 else t + 4),
    16: lambda g, t, i: (g if i < 2 or 4 <= i < 6 else g + 8, t * 2 + (i & 1) + 8 * (i >= 4)),
    8: lambda g, t, i: (g if i < 4 or 8 <= i < 12 else g + 8, t * 4 + (i & 3) + 16 * (i >= 8)),
    4: lambda g, t, i: (g if i < 8 or 16 <= i < 24 else g + 8, t * 8 + (i & 7) + 32 * (i >= 16)),
    1: lambda g, t, i: (
        g if i < 32 or 64 <= i < 96 else g + 8,
        t * 32 + (i & 31) + 128 * (i >= 64),
    ),
}
B = {
    64: lambda g, t, i: (t + i * 4, g),
    32: lambda g, t, i: (t + i * 4, g),
    16: lambda g, t, i: (t * 2 + (i & 1) + 8 * (i // 2), g),
    8: lambda g, t, i: (t * 4 + (i & 3) + 16 * (i // 4), g),
    4: lambda g, t, i: (t * 8 + (i & 7) + 32 * (i // 8), g),
    1: lambda g, t, i: (t * 32 + (i & 31) + 128 * (i // 32), g),
}


def accumulator(lane, i):
    return (lane >> 2) + 8 * (i >= 2), lane % 4 * 2 + (i & 1)


def sparsified(rng, packed, type_, is_ordered=True):
    """A whole A with these elements, and the four bits of metadata for each chunk."""
    quarter = 2 if BITS[type_] == 4 else 1
    kept = 1 if type_ == "tf32" else 2 * quarter
    chunks = packed.reshape(-1, kept)
    whole, nibbles = np.zeros((len(chunks), 2 * kept), int), []
    for chunk, target in zip(chunks, whole, strict=True):
        if type_ == "tf32":
            target[place := rng.integers(2)] = chunk[0]
            nibbles.append(0b1110 if place else 0b0100)
            continue
        places = rng.permutation(4)[:2]
        first, second = sorted(places) if is_ordered else places
        target.reshape(4, quarter)[[first, second]] = chunk.reshape(2, quarter)
        nibbles.append(first | second << 2)
    rows = packed.shape[:-1]
    return whole.reshape(*rows, -1), np.reshape(nibbles, (*rows, -1))


def metadata(rng, nibbles, type_, selector):
    """A word for each lane. Those that the selector passes over hold noise. The ISA has only
    figures of this; CuTe's `ELayout`s have the same in numbers."""
    words = []
    for rows in nibbles.reshape(-1, 16, nibbles.shape[-1]):
        for upper, lower in zip(rows[:8], rows[8:], strict=True):
            if BITS[type_] >= 16:
                given = np.hstack([upper.reshape(-1, 4), lower.reshape(-1, 4)])
            else:
                given = np.hstack([upper.reshape(-1, 8), lower.reshape(-1, 8)]).reshape(-1, 8)
            group = rng.integers(0, 2**32, 4)
            group[selector * len(given) :][: len(given)] = given @ 16 ** np.arange(8)
            words += group.tolist()
    return np.array(words, "u4")[:, None]


def kernel(body, given, block, memory_bytes):
    """`{a}` in the body stands for the registers of `given["a"]`. The shared array `tile` and
    the global one at `%memory` start alike, and `%shared` has the former's address."""
    declared, loads, stores, vectors = [], [], [], {}
    for name, words in given.items():
        count, size = words.shape[1], words.itemsize
        names = [f"%{name}{index}" for index in range(count)]
        vectors[name] = f"{{{', '.join(names)}}}"
        declared.append(
            f".reg .{'f64' if words.dtype == 'f8' else f'b{8 * size}'} %{name}<{count}>;"
        )
        at = [f"ld.param.u64 %at, [p_{name}];", f"mad.wide.u32 %at, %id, {count * size}, %at;"]
        moves = [(f"b{8 * size}", one, f"[%at+{i * size}]") for i, one in enumerate(names)]
        loads += at + [f"ld.global.{type_} {one}, {place};" for type_, one, place in moves]
        stores += at + [f"st.global.{type_} {place}, {one};" for type_, one, place in moves]
    offsets = range(0, memory_bytes, 8 * block)
    fill = [f"ld.global.b64 %w, [%far+{at}]; st.shared.b64 [%near+{at}], %w;" for at in offsets]
    drain = [f"ld.shared.b64 %w, [%near+{at}]; st.global.b64 [%far+{at}], %w;" for at in offsets]
    parameters = ", ".join(f".param .u64 p_{name}" for name in (*given, "memory"))
    lines = [
        ".version 8.7\n.target sm_90a\n.address_size 64",
        f".visible .entry one({parameters}) {{",
        f".shared .align 1024 .b8 tile[{max(memory_bytes, 16)}];",
        ".reg .b32 %id, %near, %shared; .reg .b64 %at, %far, %memory, %w; .reg .pred %p;",
        *declared,
        "mov.u32 %id, %tid.x; mov.u32 %shared, tile; ld.param.u64 %memory, [p_memory];",
        "mad.wide.u32 %far, %id, 8, %memory; mad.lo.u32 %near, %id, 8, %shared;",
        *loads,
        *fill,
        "fence.proxy.async; bar.sync 0;",
        body.format(**vectors),
        "bar.sync 0;",
        *stores,
        *drain * ("stmatrix" in body or ".shared." in body),
        "ret;\n}",
    ]
    return "\n".join(lines)


def run(body, memory=(), grid=1, **given):
    """Gives the result of the run, the registers after it, and the memory after it."""
    given = {name: np.array(words, order="C") for name, words in given.items()}
    block, data = len(next(iter(given.values()))), np.frombuffer(bytes(memory), "u1")
    padded = np.pad(data, (0, -len(data) % (8 * block)))
    text = kernel(body, given, block, len(padded))
    padded = padded if len(padded) else np.zeros(16, "u1")
    return (
        run_ptx(text, *given.values(), padded, grid=grid, block=block),
        given,
        padded[: len(data)],
    )
