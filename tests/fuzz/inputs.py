"""Texts that are nearly right: the samples and our own forms, wrapped as people paste them."""

import re

from explorer.hardware.tensor_map import INTERLEAVES, L2_PROMOTIONS, OOB_FILLS, SWIZZLES
from explorer.passes import CATALOGUE
from explorer.web.link import View, Work
from tests.intake.spellings import CASES, body_of
from tests.support import DATA, SAMPLES, function

PROGRAMS = [
    *(sample.source for sample in SAMPLES.values()),
    *(path.read_text() for path in sorted(DATA.rglob("*.mlir"))),
]
_SHORT = [text for text in PROGRAMS if len(text) < 3_500]
_TOKEN = re.compile(r'"[^"\n]*"|[%@^#!]?[\w$.]+|->|\s+|.')
_NUMBERS = ["0", "-1", "1", "3", "257", "007", "0x10", "1e9", "4294967296", str(2**63), str(-(2**63)), "9" * 5_000, "\u0663", "\u00b2"]  # fmt: skip
_ODD = [*'"\\()[]{}<>,:=%@^#!?*-.x \t\n', "->", "//", "// é\n", '"é"', "\r", "\x0c", "\u00a0", "\u2028", "\ufeff", "\0", "\x1b[", "```", "{-#", "loc(", 'loc("a":1:1)', "{a}", '{s = "}: ->"}', "{d = {e}}", "%0#1"]  # fmt: skip


def _nv_matrix(rng):
    name = rng.choice(["NV.coopmatrix", "coopmatrix"])
    element = rng.choice(["i32", "si8", "f16", "f32", "!element", "vector<2xf16>"])
    return f"!spirv.{name}<8x8x{element}, {rng.choice(['Subgroup', 'Workgroup', 'Device'])}>"


def _attributes(rng):
    return rng.choice(["", "", "", " {note}", ' {s = "a, b"}', " {a = 1 : i32, z = [1, 2]}", ' {s = "} : ( -> "}', " {d = {e = 1}}"])  # fmt: skip


def nv(rng):
    matrix = rng.choice([_nv_matrix(rng), "!matrix"])
    pointer, op = "!spirv.ptr<i32, StorageBuffer>", "spirv.NV.CooperativeMatrix"

    aligned = " {memory_access = #spirv.memory_access<Aligned>, alignment = 4 : i32}"

    def tail():
        return rng.choice(["", "", ' ["Volatile"]', ' ["Aligned", 16]', aligned]) + _attributes(rng)

    ops = [
        f"%l = {op}Load %p, %n, %b{tail()} : {pointer} as {matrix}",
        f"{op}Store %p, %m, %n, %b{tail()} : {pointer}, {matrix}",
        f"%s = {op}MulAdd %m, %m, %m{_attributes(rng)} : {matrix}, {matrix} -> {matrix}",
        f"%k = {op}Length{_attributes(rng)} : {matrix}",
        f'%g = "{op}MulAdd"(%m, %m, %m){_attributes(rng)} : ({matrix}, {matrix}, {matrix}) -> {matrix}',
        f'%h = "{op}Length"() {{cooperative_matrix_type = {matrix}}} : () -> i32',
        f'%i = "{op}Load"(%p, %n, %b) : ({pointer}, i32, i1) -> {matrix}',
    ]
    body = "\n".join(rng.sample(ops, rng.randint(1, 3)))
    arguments = f"%p: {pointer}, %n: i32, %b: i1, %m: {matrix}"
    needs = " requires #spirv.vce<v1.0, [Shader, CooperativeMatrixNV], [SPV_NV_cooperative_matrix]>"
    name = rng.choice(["", " @m", ' @"a b"'])
    head = f"spirv.module{name} Logical GLSL450{rng.choice(['', needs])}"
    head += f" attributes{more}" if (more := _attributes(rng)) else ""
    shader = f'{head} {{\nspirv.func @f({arguments}) "None" {{\n{body}\nspirv.Return\n}}\n}}\n'
    holder = rng.choice([body, shader, function(arguments, f"{body}\nreturn", "")])
    return f"!element = f32\n!matrix = {_nv_matrix(rng)}\n{holder}"


def box(rng):
    sizes = [rng.choice([1, 2, 8, 32, 64, 256]) for _ in range(rng.randint(1, 5))]
    element = rng.choice(["f32", "f16", "i8", "f64", "f8E4M3FN", "index"])
    space = rng.choice(["3", "#gpu.address_space<workgroup>"])
    tile = f"memref<{'x'.join(map(str, sizes))}x{element}, {space}>"
    settings = {"swizzle": list(SWIZZLES), "l2promo": L2_PROMOTIONS, "oob": OOB_FILLS, "interleave": INTERLEAVES}  # fmt: skip
    chosen = ", ".join(f"{key} = {rng.choice(values)}" for key, values in settings.items())
    descriptor = f"!nvgpu.tensormap.descriptor<tensor = {rng.choice([tile, '!tile'])}, {chosen}>"
    listed = ", ".join(rng.choice([str(size), str(size), "%n"]) for size in sizes)
    tensor, result = f"memref<*x{element}>", rng.choice([descriptor, "!map"])
    body = f"%d = nvgpu.tma.create.descriptor %g box[{listed}]{_attributes(rng)} : {tensor} -> {result}"
    if rng.random() < 0.3:
        mode = rng.choice(["approx", "rn", "rz, ftz", "approx, ftz"])
        body += f"\n%r = nvgpu.rcp %v {{rounding = {mode}}}{_attributes(rng)} : vector<2xf32>"
    whole = function(f"%g: {tensor}, %n: index, %v: vector<2xf32>", f"{body}\nreturn", "")
    return f"!tile = {tile}\n!map = {descriptor}\n{rng.choice([body, whole, whole])}"


def other_release(rng):
    case = rng.choice(CASES)
    return rng.choice([body_of(case), case])


def program(rng):
    return rng.choice(_SHORT if rng.random() < 0.9 else PROGRAMS)


def pipeline(rng):
    def one():
        info = rng.choice([*CATALOGUE.values(), CATALOGUE["canonicalize"], CATALOGUE["fold"]])
        values = ["1", "true", '"a, b"', "A<b, c>", '{"a","b"}', "{anonymous}::A"]
        options = [
            f"{option.name}={rng.choice(option.choices or values)}"
            for option in rng.sample(info.options, rng.randint(0, min(2, len(info.options))))
        ]
        text = f"{info.name}{{{' '.join(options)}}}" if options else info.name
        return rng.choice(["{}", "{}", "--{}", "func.func({})", "gpu.module(gpu.func({}))"]).format(
            text
        )

    return rng.choice(["{}", "builtin.module({})"]).format(
        ",".join(one() for _ in range(rng.randint(1, 3)))
    )


def launch(rng):
    lines = [
        "// size n: 64 cpu=8 sweep=8,16",
        "// size m: 4",
        "// launch: kernel=@k grid={n/8}x{(m+1)*2} block=8,8 shared={n} seed=1",
        "// launch: tolerance=1e-3 flops={2*n*n} bytes=4096",
        "// arg %a: random {n}x16",
        "// arg @b: {n-1}",
        "// arg c: 0x10:64",
        "// expect: c = a @ b",
    ]
    return "".join(f"{line}\n" for line in lines if rng.random() < 0.8)


def state(rng):
    """What a link holds. Its source is short, so that mutations meet the rest."""
    source = rng.choice(["", "module {}\n", '"é\U0001f600" // \\\r\n'])
    views = {"step": "3", "graph": "control", "op": "o1.a", "filter": "a &é", "versus": "=cse"}
    view = {name: value for name, value in views.items() if rng.random() < 0.5}
    return Work(source, pipeline(rng), rng.randrange(3), lesson=rng.choice(["", "a"])), View(**view)


def _log(rng, text):
    header = rng.choice(["// -----// IR Dump {} ({}) //----- //\n", "*** IR Dump {} {} ***\n"])
    whole = "module {\n  func.func @a() {\n    return\n  }\n  func.func private @b()\n}\n"
    bodies = [text, whole, "func.func @a() {\n  return\n}\n", "func.func private @b()\n"]
    return "".join(
        header.format(rng.choice(["After CSE", "Before CSE"]), "cse") + rng.choice(bodies) + "\n"
        for _ in range(rng.randint(1, 4))
    )


_WRAPPINGS = [
    lambda rng, text: f"Is this right?\n```sh\nls\n```\n{(fence := rng.choice(['```', '~~~~']))}mlir\n{text}\n{fence}\nThanks",
    lambda rng, text: "".join(f"> {line}\n" for line in text.split("\n")),
    lambda rng, text: f"{text}\n// -----\n{nv(rng)}",
    lambda rng, text: f"// RUN: mlir-opt %s -cse \\\n// RUN: -pass-pipeline='{pipeline(rng)}' | FileCheck %s\n{text}",
    lambda rng, text: f"{text}\nmodule attributes {{transform.with_named_sequence}} {{\n transform.yield\n}}\n",
    lambda rng, text: f"{text}\ntransform.sequence failures(propagate) {{\n}}\n",
    lambda rng, text: text.replace("}\n", "} loc(#a)\n") + '\n#a = loc(fused["a", "b":1:1])\n',
    lambda rng, text: text + '\n{-# dialect_resources: {builtin: {b: "0x0400000007000000"}} #-}\n',
    lambda rng, text: "\ufeff\x1b[0;1m" + text.replace("\n", "\r\n"),
    lambda rng, text: "\n".join(text.split("\n")[(at := rng.randrange(text.count("\n") + 1)) : at + 4]),
    _log,
]  # fmt: skip


def pasted(rng):
    text = rng.choice([program, program, nv, box, other_release])(rng)
    for wrap in rng.sample(_WRAPPINGS, rng.choice([1, 1, 2])):
        text = wrap(rng, text)
    return text


def _like(rng, token, tokens):
    """Another token of the same kind, so that the text often still parses."""
    if token[:1].isdigit():
        return re.sub(r"\d+", rng.choice(_NUMBERS), token, count=1)
    if token.isspace():
        return rng.choice(["", "  ", "\n", "\t", ' // a "note" }\n'])
    return rng.choice([other for other in tokens if other[:1] == token[:1]])


def mutated(rng, text):
    tokens = _TOKEN.findall(text) or [""]
    for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 5])):
        at = rng.randrange(len(tokens))
        end, token = at + rng.choice([1, 1, 2, 5, 20]), tokens[at]
        tokens[at:end] = rng.choice(
            [
                *[[_like(rng, token, tokens), *tokens[at + 1 : end]]] * 4,
                [""],
                tokens[at:end] * 2,
                tokens[at:end][::-1],
                [rng.choice(_ODD), *tokens[at:end]],
                [rng.choice(tokens), *tokens[at:end]],
            ]
        )
    return "".join(tokens if rng.random() < 0.95 else tokens[: rng.randrange(len(tokens))])


def pump(rng, text):
    """`head, unit, tail`, where the unit is to be repeated: a character, or a piece of the text."""
    starts = [token.start() for token in _TOKEN.finditer(text)] + [len(text)]
    at = rng.randrange(len(starts))
    start, end = (
        starts[at],
        starts[min(at + rng.choice([1, 2, 3, 5, 8, 13, 30, 80]), len(starts) - 1)],
    )
    piece = text[start:end] or " "
    unit = rng.choice(
        [piece, piece, piece + " ", piece + "\n", piece[0], " ", "\n", rng.choice(_ODD), '\\"']
    )
    if rng.random() < 0.3:  # brackets that pass for closed, and so for shallow
        unit += ")" * sum(map(unit.count, "([{<"))
    return text[:start], unit, rng.choice([text[start:], text[end:], "", "?"])
