"""Carry our own forms through MLIR: disguised on the way in, and restored in all that is printed.

- A static box is a discardable array on the op, which keeps only its dynamic sizes as operands.
- An NV matrix is a KHR one in a scope that no matrix can have, so `spirv.IAdd` accepts it. Its four
  ops are unregistered, and its capability is another that no compute shader uses. A
  spirv.module may hold no unregistered op, so one with these ops is a gpu.module meanwhile.
- A descriptor that the verifier refuses loses its swizzle and interleave. They go, as a number,
  into the offset of its memref.
- An `nvgpu.rcp` that the verifier refuses is `approx, ftz`, with its real mode in a string.
"""

import itertools
import re
from collections.abc import Callable, Iterator
from functools import partial

from explorer.hardware.tensor_map import BOX, DYNAMIC, INTERLEAVES, SWIZZLES
from explorer.intake.patching import ENTRIES, ITEMS, START, TYPE, Hit, Source, in_op, joined, nested
from explorer.ir.lexer import STRING, VALUE, closing_bracket, items, split_outside_brackets
from explorer.ir.types import type_of

RCP_MODE = "explorer.rcp"
NV_OP, DISGUISED_NV_OP = "spirv.NV.CooperativeMatrix", "explorer_nv.CooperativeMatrix"

NAMELESS = "explorer_nameless"

_SCOPES = {"Subgroup": "Invocation", "Workgroup": "ShaderCallKHR", "Device": "CrossDevice"}
_CAPABILITY = "CooperativeMatrixNV", "FragmentShaderShadingRateInterlockEXT"
_MASK = 770_700
_NV_TYPE = "!spirv.NV.coopmatrix"
_DESCRIPTOR = rf"<\s*tensor\s*=\s*(?P<tensor>{TYPE})(?P<settings>(?:\s*,\s*\w+\s*=\s*\w+){{4}})\s*>"
_REST = rf"(?:\s*+\{{(?P<rest>{ENTRIES})\}})?"
_NV_TAIL = rf"(?P<access>\[{ITEMS}\])?{_REST}\s*:\s*"
_NV_FORMS = {
    "Load": ("%ptr, %stride, %columnmajor : POINTER as MATRIX", "{0}, i32, i1", "{1}"),
    "Store": ("%ptr, %matrix, %stride, %columnmajor : POINTER, MATRIX", "{0}, {1}, i32, i1", "()"),
    "MulAdd": ("%a, %b, %c : A_TYPE, B_TYPE -> C_TYPE", "{0}, {1}, {2}", "{2}"),
    "Length": (": MATRIX", "", "i32"),
}
"""Each op's spelling, with types in capitals; then its operands' and results' types, from those."""


def _nv_type(hit: Hit) -> str | None:
    if "<" not in hit[0]:
        raise hit.error("this matrix type lacks its closing '>'")
    parts = items(hit[0])
    if len(parts) == 4:  # the orders that old documentation showed
        sizes = [part for part in parts if part.isdigit()]
        scope = next((part for part in parts if part[:1].isupper()), "Subgroup")
        element = next((part for part in parts if part[:1].islower()), "i32")
        right = f"{_NV_TYPE}<{'x'.join([*sizes, element])}, {scope}>"
        raise hit.error(f"old documentation showed this order, but the spelling is {right}")
    if not hit[0].startswith(_NV_TYPE):
        if len(parts) == 3 and parts[1] in _SCOPES.values():
            raise hit.error(f"a matrix cannot have {parts[1]} scope; use Subgroup or Workgroup")
        return None
    if len(parts) != 2 or parts[1] not in _SCOPES:
        scopes = " or ".join(_SCOPES)
        raise hit.error(f"write {_NV_TYPE}<8x16xi32, Subgroup>; the scope can be {scopes}")
    return f"!spirv.coopmatrix<{parts[0]}, {_SCOPES[parts[1]]}, MatrixAcc>"


def _nv_op(hit: Hit) -> str:
    name = hit["name"]
    spelling, inputs, results = _NV_FORMS[name]
    words = re.findall(r"\w+|,|->", spelling.partition(":")[2])
    types = r"\s*".join(f"({TYPE})" if word.isupper() else word for word in words)
    operands, written = hit["operands"].strip(), re.fullmatch(types, hit["types"].strip())
    if written is None or operands.count("%") != spelling.count("%") or operands.endswith(","):
        raise hit.error(f"the spelling is `{NV_OP}{name} {spelling}`")
    attributes = [hit["rest"]]
    if hit["access"]:
        access = re.fullmatch(r'\[\s*"([^"]*)"\s*+(?:,\s*(\d+)\s*)?\]', hit["access"])
        if not access or ("Aligned" in access[1]) != bool(access[2]):
            raise hit.error('an aligned access, and no other, has a size: ["Aligned", 16]')
        attributes.append(f"memory_access = #spirv.memory_access<{access[1]}>")
        attributes.append(f"alignment = {access[2]} : i32" if access[2] else "")
    if name == "Length":
        attributes.append(f"cooperative_matrix_type = {written[1]}")
    signature = f"({inputs}) -> {results}".format(*written.groups())
    return f'"{DISGUISED_NV_OP}{name}"({operands}) {{{joined(*attributes)}}} : {signature}'


def _generic_nv_name(hit: Hit) -> str | None:
    name = hit[0].strip('"').removeprefix(NV_OP)
    return f'"{DISGUISED_NV_OP}{name}"' if name in _NV_FORMS and NV_OP in hit[0] else None


def _reserved_offset(hit: Hit) -> None:
    raise hit.error("this offset is reserved for marking descriptors; use another")


def _spirv_module(numbers: Iterator[int], hit: Hit) -> str:
    """Numbered, and not named by its place, so that texts laid out otherwise are the same IR."""
    attributes = joined(
        f"addressing_model = #spirv.addressing_model<{hit['addressing']}>",
        f"memory_model = #spirv.memory_model<{hit['memory']}>",
        f"vce_triple = {hit['vce']}" if hit["vce"] else "",
        hit["rest"],
    )
    name = hit["name"] or f"@{NAMELESS}{next(numbers)}"
    return f"gpu.module {name} attributes {{{attributes}}} "


def _generic_spirv_modules(source: Source, numbers: Iterator[int]) -> None:
    """Its properties become attributes, which stand after its region."""
    moved: dict[int, str] = {}

    def head_or_end(hit: Hit) -> str | None:
        if hit["name"] == '"spirv.module"':
            moved[closing_bracket(source.code, hit.match.end() - 1) - 1] = hit["properties"]
            return '"gpu.module"() ('
        if (start := hit.match.start()) not in moved:
            return None
        entries = joined(moved[start], hit["rest"])
        name = "" if "sym_name" in entries else f'sym_name = "{NAMELESS}{next(numbers)}"'
        return f") {{{joined(entries, name)}}}"

    head = rf'(?P<name>" +")\(\)\s*+(?:<\{{(?P<properties>{ENTRIES})\}}>\s*)?\('
    source.patch(rf"{head}|\){_REST}", head_or_end)


def _box(hit: Hit) -> str | None:
    sizes = [size.strip() for size in hit["sizes"].split(",")]
    if sizes == [""] or all(size.startswith("%") for size in sizes):
        return None
    if not all(re.fullmatch(rf"{VALUE}|[0-9]{{1,18}}", size) for size in sizes):
        raise hit.error("a box size is a value or a whole number, as in box[64, %n]")
    static = ", ".join(str(DYNAMIC) if size[0] == "%" else size for size in sizes)
    attributes = joined(f"{BOX} = array<i64: {static}>", hit["rest"])
    return f"{hit['head']}[{', '.join(s for s in sizes if s[0] == '%')}] {{{attributes}}}"


def _descriptor(hit: Hit) -> str | None:
    settings = dict(re.findall(r"(\w+)\s*=\s*(\w+)", hit["settings"]))
    swizzle, interleave = settings.get("swizzle"), settings.get("interleave")
    memref = re.fullmatch(
        r"(?s)memref<\s*((?:\d{1,18}\s*x\s*)++)(\w{1,32})\s*(,.*)>",
        hit.source.resolve(hit["tensor"]),
    )
    if not memref or swizzle not in SWIZZLES or interleave not in INTERLEAVES:
        return None
    sizes = re.findall(r"\d+", memref[1])
    has_layout = len(split_outside_brackets(memref[3], ",")) > 2
    row = int(sizes[-1]) * type_of(memref[2]).bits // 8  # as the verifier counts
    odd_row = len(sizes) > 1 and row != SWIZZLES[swizzle]
    if has_layout or not (interleave != "none" or (swizzle != "none" and odd_row)):
        return None
    code = _MASK + 10 * list(SWIZZLES).index(swizzle) + INTERLEAVES.index(interleave)
    layout = f"strided<[{', '.join('?' * len(sizes))}], offset: {code}>"
    tensor = f"memref<{memref[1]}{memref[2]}, {layout}{memref[3]}>"
    plain = settings | {"swizzle": "none", "interleave": "none"}
    return f"<tensor = {tensor}, {', '.join(map(' = '.join, plain.items()))}>"


def _rcp(hit: Hit) -> str | None:
    mode = f"{hit['mode']}{', ftz' if hit['ftz'] else ''}"
    if mode == "approx, ftz":
        return None
    if hit[0].startswith("<"):  # the generic form
        return f'<{{ftz, rounding = #nvgpu<rcp_rounding_mode approx>}}> {{{RCP_MODE} = "{mode}"}}'
    attributes = joined(f'{RCP_MODE} = "{mode}"', hit["rest"])
    return f"{hit['head']} {{rounding = approx, ftz}} {{{attributes}}}"


def disguise(source: Source) -> bool:
    """Returns whether there was anything to disguise."""
    before = source.text
    if str(_MASK // 100) in source.text:
        source.patch(rf"\?\s*\]\s*,\s*offset\s*:\s*{_MASK // 100}[0-3][0-2]\b", _reserved_offset)
    if "NV" in source.text or "coopmatrix" in source.text:
        source.patch(rf"(?=!spirv\.(?:NV\.)?coopmatrix<){TYPE}", _nv_type)
        source.patch(rf"{START}{_CAPABILITY[0]}\b", lambda _: _CAPABILITY[1])
        source.patch(
            rf"{START}{re.escape(NV_OP)}(?P<name>{'|'.join(_NV_FORMS)})\b"
            rf"(?P<operands>{in_op(':[{')}*+){_NV_TAIL}"
            rf"(?P<types>{TYPE}(?:\s*(?:as\b|,|->)\s*{TYPE})*)",
            _nv_op,
        )
        # The name of an op in generic form. Any other loads as an unknown op.
        source.patch(r'" +"(?=\s*\([^()]*\)(?!\s*<(?!\s*\{)))', _generic_nv_name)
    if DISGUISED_NV_OP in source.text:
        numbers = itertools.count()
        if '"spirv.module"' in source.text:
            _generic_spirv_modules(source, numbers)
        source.patch(
            rf'{START}spirv\.module\s++(?P<name>@(?:[\w$.-]++|" *"))?\s*+(?P<addressing>\w++)'
            rf"\s+(?P<memory>\w+)\s*(?:requires\s+(?P<vce>#{TYPE})\s*)?(?:attributes{_REST})?",
            partial(_spirv_module, numbers),
        )
    if "nvgpu" in source.text:
        box = rf"(?P<head>nvgpu\.tma\.create\.descriptor\s+{VALUE}\s+box)\s*\[(?P<sizes>{ITEMS})\]"
        source.patch(box + _REST, _box)
        source.patch(_DESCRIPTOR, _descriptor)
        modes = "(?P<mode>approx|r[nzmp])"
        rounding = rf"\{{\s*rounding\s*=\s*{modes}\s*(?P<ftz>,\s*ftz\s*)?\}}"
        source.patch(rf"(?P<head>nvgpu\.rcp\s+{VALUE})\s*{rounding}{_REST}", _rcp)
        source.patch(rf"<\{{(?P<ftz>ftz, )?rounding = #nvgpu<rcp_rounding_mode {modes}>\}}>", _rcp)
    return source.text != before


def disguised(text: str) -> str:
    """For one type or attribute."""
    disguise(source := Source(text))
    return source.text


def _entries(*dictionaries: str | None) -> dict[str, str]:
    """The whole text of each, by its key."""
    listed = split_outside_brackets(", ".join(filter(None, dictionaries)), ", ")
    return {entry.partition(" = ")[0]: entry for entry in listed if entry}


def _braced(entries: dict[str, str]) -> str:
    return f" {{{', '.join(entries.values())}}}" if entries else ""


def _restore_nv_op(match: re.Match[str]) -> str:
    name, operands, *dictionaries, signature = match.groups()
    attributes = _entries(*dictionaries)
    matrix = attributes.pop("cooperative_matrix_type", "") if name == "Length" else ""
    inputs, result, *_ = *split_outside_brackets(signature, " -> "), ""
    types = [*split_outside_brackets(inputs[1:-1], ", "), ""]
    written = {
        "Load": f"{types[0]} as {result}",
        "Store": f"{types[0]}, {types[1]}",
        "MulAdd": f"{types[0]}, {types[1]} -> {result}",
        "Length": matrix.partition(" = ")[2],
    }[name]
    words = [f"{NV_OP}{name}", operands]
    access = re.search(r"#spirv\.memory_access<(.*)>$", attributes.get("memory_access", ""))
    size = re.fullmatch(r"alignment = (\d+) : i32", attributes.get("alignment", ""))
    if access and ("Aligned" in access[1]) == bool(size):  # or the short form would be refused
        del attributes["memory_access"]
        if size:
            del attributes["alignment"]
        words.append(f'["{access[1]}", {size[1]}]' if size else f'["{access[1]}"]')
    return f"{' '.join(filter(None, words))}{_braced(attributes)} : {written}"


def _restore_spirv_module(match: re.Match[str]) -> str:
    entries = _entries(match[2])
    models = [entries.pop(key, "") for key in ("addressing_model", "memory_model")]
    if not all("<" in model for model in models):
        return match[0]
    name = "" if NAMELESS in match[1] else match[1]
    words = ["spirv.module", name, *items(models[0]), *items(models[1])]
    words.append(entries.pop("vce_triple", "").replace("vce_triple =", "requires", 1))
    words.append(f"attributes{_braced(entries)}" if entries else "")
    return " ".join(filter(None, [*words, "{"]))


def _restore_box(match: re.Match[str]) -> str:
    entries, values = _entries(match[2]), iter(match[1].split(", "))
    if not (static := re.findall(r"(?<= )-?\d+", entries.pop(BOX, ""))):
        return match[0]
    sizes = [next(values, "?") if size == str(DYNAMIC) else size for size in static]
    return f"box[{', '.join(sizes)}]{_braced(entries)}"


def _restore_rcp(match: re.Match[str]) -> str:
    entries = _entries(match[1])
    mode = entries.pop(RCP_MODE, "").partition('"')[2].removesuffix('"')
    return f"{{rounding = {mode}}}{_braced(entries)}" if mode else match[0]


def _restore_descriptor(match: re.Match[str]) -> str:
    swizzle, interleave = list(SWIZZLES)[int(match[1])], INTERLEAVES[int(match[2])]
    return f"{match[3]}swizzle = {swizzle}{match[4]}interleave = {interleave}"


_REAL_SCOPES = {mark: scope for scope, mark in _SCOPES.items()}
_MASK_LAYOUT = rf", strided<\[[?, ]+\], offset: {_MASK // 100}([0-3])([0-2])>"
_MASKED = re.compile(
    rf"{_MASK_LAYOUT}([^'\n]{{0,500}}?)swizzle = none"
    r"(, l2promo = \w+, oob = \w+, )interleave = none"
)
_NO_BRACE = rf'[^{{}}"\n]++|{STRING}'
_PRINTED = rf"\{{({nested('[{]', '[}]', _NO_BRACE)})\}}"
# A mark that the text must have, a pattern for the disguise, and what takes it off.
_RESTORATIONS: tuple[tuple[str, str, Callable[[re.Match[str]], str]], ...] = (
    (
        DISGUISED_NV_OP,
        rf'"{DISGUISED_NV_OP}({"|".join(_NV_FORMS)})"\(([^()]*)\)'
        rf"(?: <{_PRINTED}>)?(?: {_PRINTED})? : (\(.*)",
        _restore_nv_op,
    ),
    (BOX, rf"box\[({ITEMS})\] {_PRINTED}(?= :)", _restore_box),
    (str(_MASK // 100), _MASKED.pattern, _restore_descriptor),
    (str(_MASK // 100), _MASK_LAYOUT, lambda _: ""),  # a message may quote the memref alone
    (
        "addressing_model",
        rf"gpu\.module (@(?:{STRING}|[\w$.-]+)) attributes {_PRINTED} \{{",
        _restore_spirv_module,
    ),
    (RCP_MODE, rf"\{{rounding = approx, ftz\}} {_PRINTED}(?= :)", _restore_rcp),
    (
        "MatrixAcc",
        rf"!spirv\.coopmatrix<({TYPE}), ({'|'.join(_REAL_SCOPES)}), MatrixAcc>",
        lambda match: f"{_NV_TYPE}<{match[1]}, {_REAL_SCOPES[match[2]]}>",
    ),
    (_CAPABILITY[1], rf"{START}({_CAPABILITY[1]})\b", lambda _: _CAPABILITY[0]),
)


def restored(text: str) -> str:
    """MLIR's print, or a message of its, in the forms that users write. Strings stay."""
    for mark, pattern, restore in _RESTORATIONS:
        if mark in text:
            text = re.sub(
                f"{pattern}|{STRING}",
                lambda m, restore=restore: restore(m) if m.lastindex else m[0],
                text,
            )
    return text


def why_masked(type_: str) -> str:
    """What upstream's verifier has against a descriptor in disguise; nothing for another type."""
    if not (masked := _MASKED.search(type_)):
        return ""
    is_plain = masked[2] == "0"
    return (
        "it wants box rows exactly as wide as the swizzle"
        if is_plain
        else "it supports no interleave"
    )


def real_op_name(name: str, restored_line: str = "") -> str:
    if name == "gpu.module" and restored_line.lstrip().startswith("spirv.module"):
        return "spirv.module"
    return name.replace(DISGUISED_NV_OP, NV_OP)
