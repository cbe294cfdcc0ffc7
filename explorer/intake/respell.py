"""Respell IR of LLVM 16 up to trunk for the engine. Each change is a row of `RESPELLINGS`."""

import re

from explorer.hardware.tensor_map import DYNAMIC
from explorer.intake.nvvm_spellings import NVVM_RESPELLINGS
from explorer.intake.patching import (
    ENTRIES,
    ITEMS,
    RESULTS,
    START,
    TYPE,
    Hit,
    Respelling,
    Source,
    in_op,
    joined,
    renamed,
)
from explorer.ir.lexer import VALUE, closing_bracket, items


def _keywords(op: str, stops: str = ":{}", **keys: str) -> Respelling:
    """Trunk writes as keywords what the engine reads in braces. `keys` gives each one's type, and
    none of `stops` can come before them."""
    value = rf"\[{ITEMS}\]|-?\d+|true|false"
    key = rf"({'|'.join(keys)})\b(?:\s*+=?\s*+({value})|\(({value})\))?"

    def braced(hit: Hit) -> str:
        entries = []
        for name, plain, bracketed in re.findall(key, hit["keys"]):
            typed = f" : {keys[name]}" if keys[name] else ""
            entries.append(f"{name} = {plain or bracketed}{typed}" if plain or bracketed else name)
        return f"{hit['head']} {{{joined(*entries, hit['rest'])}}}"

    pattern = (
        rf"(?P<head>{START}{re.escape(op)}(?![\w.]){in_op(stops)}*?)"
        rf"(?P<keys>(?:,?(?<!\s)\s++{key})+)(?:\s*\{{(?P<rest>{ENTRIES})\}})?"
    )
    return Respelling(f"{op} takes its attributes in braces", op, pattern, braced)


def _enum(dialect: str, names: str) -> Respelling:
    pattern = rf"#{dialect}\.({names})<\s*(\w+)\s*>"
    what = f"#{dialect}.name<value> is #{dialect}<name value>"
    return Respelling(what, f"#{dialect}.", pattern, lambda h: f"#{dialect}<{h[1]} {h[2]}>")


def _rcp(hit: Hit) -> str | None:
    settings = hit[2]
    if re.fullmatch(r"\{\s*rounding\s*=\s*\w+\s*(,\s*ftz\s*)?\}", settings):
        return None
    mode = re.search(r"approx(?!\s*=\s*false)", settings) or re.search(r"\br[nzmp]\b", settings)
    ftz = ", ftz" if re.search(r"ftz(?!\s*=\s*false)", settings) else ""
    return f"{hit[1]} {{rounding = {mode[0] if mode else 'rn'}{ftz}}} "


def _first_slot(hit: Hit) -> str:
    slot = hit.source.fresh("slot")
    return f"{slot} = arith.constant 0 : index {hit['results']}{hit['head']}[{slot}]"


def _parity(hit: Hit) -> str | None:
    definition = hit.definition(hit["phase"])
    is_index = re.search(r"\bindex$|^= (gpu\.\w+_(id|dim)|index\.|affine\.|%\S+ to )", definition)
    if not is_index or re.match(r"= \w+\.(cmp|bool)", definition) or definition.endswith("i1"):
        return None
    phase = hit.source.fresh("parity")
    return f"{phase} = arith.index_cast {hit['phase']} : index to i1 {hit['head']}{phase}"


def _vector_parts(hit: Hit) -> tuple[list[str], str] | None:
    vector = hit.source.resolve(hit["type"])
    match = re.fullmatch(r"vector<\s*+((?:\[?\d+\]?\s*x\s*)*+)(.+)>", vector)
    return match and (re.findall(r"\[?\d+\]?", match[1]), match[2].strip())


def _splat(hit: Hit) -> str | None:
    parts = _vector_parts(hit)
    return parts and f"vector.broadcast {hit['value']} : {parts[1]} to {hit['type']}"


def _element(hit: Hit) -> str | None:
    if not (parts := _vector_parts(hit)):
        return None
    index, cast = hit["index"], ""
    if index and hit["width"] != "index":
        index = hit.source.fresh("at")
        cast = f"{index} = arith.index_castui {hit['index']} : {hit['width']} to index "
    word = "from" if hit["op"] == "extract" else "into"
    op = f"vector.{hit['op']}{hit['operands']}[{index}]"
    return f"{cast}{hit['results']}{op} : {parts[1]} {word} {hit['type']}"


def _extract(hit: Hit) -> str | None:
    if not (parts := _vector_parts(hit)):
        return None
    indices = re.findall(r"(?:^|,)\s*(-?\d+|%[^,\s]+)", hit["indices"])
    rest = parts[0][len(indices) :]
    result = f"vector<{'x'.join([*rest, parts[1]])}>" if rest else parts[1]
    return f"{hit['head']}[{', '.join(indices)}] : {result} from {hit['type']}"


def _output_shape(hit: Hit) -> str | None:
    sizes = re.match(r"\w+<\s*+((?:\d+x)*)(?![\d?])", hit.source.resolve(hit["type"]))
    shape = ", ".join(sizes[1].split("x")[:-1]) if sizes else ""
    return sizes and f"{hit['head']} output_shape [{shape}]{hit['tail']}"


def _ends_parallel(hit: Hit) -> str | None:
    """A yield that closes an scf.parallel: the empty reduce, or nothing after a real one."""
    header = hit.source.headers.get(hit.match.start("brace"), "")
    owners = re.findall(r"scf\.\w+|\belse\b", header)
    if owners[-1:] != ["scf.parallel"]:
        return None
    return "" if re.search(r"\binit\b", header[header.rindex("scf.parallel") :]) else "scf.reduce"


def _reduces(source: Source) -> list[int]:
    """Each value had its own scf.reduce. Now one op ends the loop, with a region for each."""
    old = rf"{START}scf\.reduce\s*\(\s*({VALUE})\s*\)\s*:\s*({TYPE})\s*(?=\{{)"
    another, joined = re.compile(rf"\s*{old}"), set[int]()

    def merge(hit: Hit) -> str:
        if hit.match.end() in joined:
            return ", "
        run, code = [hit.match], source.code
        while following := another.match(code, closing_bracket(code, run[-1].end())):
            joined.add(following.end())
            run.append(following)
        return f"scf.reduce({', '.join(m[1] for m in run)} : {', '.join(m[2] for m in run)}) "

    return source.patch(old, merge)


def _access_chain(hit: Hit) -> str | None:
    resolve = hit.source.resolve
    if not (pointer := resolve(hit["base"])).startswith("!spirv.ptr<"):
        return None
    element, *storage = items(pointer) or [""]
    for index in re.findall(VALUE, hit["indices"]):
        composite = resolve(element)
        if not (parts := items(composite)):
            return None
        if composite.startswith("!spirv.struct<") and "(" in composite:
            members = items(composite[composite.index("(") :])
            number = re.match(r"= spirv\.Constant\s+([0-9]{1,9})\b", hit.definition(index))
            if not number or int(number[1]) >= len(members):
                return None
            element = re.sub(rf"\[{ITEMS}\]$", "", members[int(number[1])])
        else:
            element = re.sub(r"^(\d+\s*x\s*)*", "", parts[0])
    return f"{hit[0]} -> !spirv.ptr<{joined(element, *storage)}>"


def _khr_access(hit: Hit) -> str:
    stride_type = re.search(r"\b[su]?i\d+$", hit.definition(hit["stride"]))
    stride = stride_type[0] if stride_type else "i32"
    access = re.findall(r'"([^"]*)"', hit["access"])
    options = "".join(f", <{word}>" for word in [hit["layout"], *access])
    types = f"{stride} -> {hit['matrix']}" if hit["op"] == "Load" else f"{hit['matrix']}, {stride}"
    return f"{hit['head']}{options} : {hit['pointer']}, {types}"


def _generic_name(hit: Hit) -> str | None:
    return {
        '"arith.maxf"': '"arith.maximumf"',
        '"arith.minf"': '"arith.minimumf"',
        '"vector.splat"': '"vector.broadcast"',
    }.get(hit[0])


def _generic_position(hit: Hit) -> str | None:
    """In generic form, the position of an extract or insert is a dense array."""
    name, dynamic = hit["name"].strip('"'), hit["position"] == ""
    if not re.fullmatch(r"vector\.(extract|insert)" + "element" * dynamic, name):
        return None
    if dynamic and not re.search(r"\bindex\s*\)$", hit["inputs"]):
        return None
    position = str(DYNAMIC) if dynamic else re.sub(r" : i64|[\[\]]", "", hit["position"])
    array = f"array<i64: {position}>" if position else "array<i64>"
    op = name.removesuffix("element")
    return f'"{op}"{hit["operands"]} <{{static_position = {array}}}> : {hit["inputs"]}'


_BARRIER_OPS = r"nvgpu\.mbarrier\.(?:init|arrive|test\.wait|try_wait\.parity)[\w.]*\s+"
_TMA_LOAD = rf"nvgpu\.tma\.async\.load\s+{VALUE}\s*\[{ITEMS}\]\s*,\s*"
_WMMA = {"leadDimension": "index", "transpose": ""}
_ACCESS = {"nontemporal": "", "alignment": "i64"}

RESPELLINGS = (
    # Newer than the engine.
    _keywords("nvgpu.mma.sync", mmaShape="", tf32Enabled=""),
    _keywords("nvgpu.mma.sp.sync", mmaShape="", sparsitySelector="i32", tf32Enabled=""),
    _keywords("nvgpu.ldmatrix", numTiles="i32", transpose=""),
    _keywords("nvgpu.device_async_copy", bypassL1=""),
    _keywords("nvgpu.device_async_wait", r":{}\n", numGroups="i32"),
    _keywords("nvgpu.warpgroup.mma", waitGroup="i64", transposeA="", transposeB=""),
    _keywords("gpu.subgroup_mma_load_matrix", **_WMMA),
    _keywords("gpu.subgroup_mma_store_matrix", **_WMMA),
    _keywords("gpu.subgroup_mma_compute", a_transpose="", b_transpose=""),
    _keywords("memref.alloc", alignment="i64"),
    _keywords("memref.alloca", alignment="i64"),
    _keywords("memref.global", r"{}\n", alignment="i64"),
    *(_keywords(f"{d}.{op}", **_ACCESS) for d in ("memref", "vector") for op in ("load", "store")),
    _keywords("vector.extract_strided_slice", offsets="", sizes="", strides=""),
    _keywords("vector.insert_strided_slice", offsets="", strides=""),
    _enum("gpu", "dim|all_reduce_op|shuffle_mode|mma_element_wise"),
    _enum("nvgpu", "swizzle|l2promo|oob|interleave|rcp_rounding_mode"),
    Respelling(
        "nvgpu.rcp takes {rounding = ...}",
        "nvgpu.rcp",
        rf"({START}nvgpu\.rcp\s+{VALUE})\s*+((?:<[^:<>]*>|\{{[^{{}}]*\}})?)\s*(?=:)",
        _rcp,
    ),
    # Older than the engine.
    renamed("!nvgpu.mbarrier.barrier", "!nvgpu.mbarrier.group"),
    Respelling(
        "an mbarrier is a group, and takes an index",
        "nvgpu.",
        rf"{RESULTS}{START}(?P<head>(?:{_BARRIER_OPS}|{_TMA_LOAD})(?>{VALUE}))(?!\s*\[)",
        _first_slot,
    ),
    Respelling(
        "a barrier's phase is an i1",
        "try_wait.parity",
        rf"{START}(?P<head>nvgpu\.mbarrier\.try_wait\.parity\s*{VALUE}\s*\[{ITEMS}\]\s*,\s*)"
        rf"(?P<phase>{VALUE})",
        _parity,
    ),
    Respelling(
        "vector.splat is vector.broadcast",
        "vector.splat",
        rf"{START}vector\.splat\s+(?P<value>{VALUE})\s*:\s*(?P<type>{TYPE})",
        _splat,
    ),
    Respelling(
        "vector.extractelement and insertelement are extract and insert",
        "element",
        rf"{RESULTS}{START}vector\.(?P<op>extract|insert)element(?P<operands>{in_op(':[')}*+)"
        rf"\[\s*(?:(?P<index>{VALUE})\s*:\s*(?P<width>\w+)\s*)?\]\s*:\s*(?P<type>{TYPE})",
        _element,
    ),
    Respelling(
        "vector.extract names its result's type",
        "vector.extract",
        rf"{START}(?P<head>vector\.extract\s+{VALUE})\s*\[(?P<indices>{ITEMS})\]\s*:\s*"
        rf"(?P<type>{TYPE})(?!\s*from\b)",
        _extract,
    ),
    Respelling("an op in generic form has a new name", '"', r'" +"(?=\s*\()', _generic_name),
    Respelling(
        "vector.extract and insert have a static_position",
        '"vector.',
        r'(?P<name>" +")(?P<operands>\([^()]*\))\s*+'
        rf"(?:<?\{{position = (?P<position>\[{ITEMS}\])\}}>?)?\s*:\s*(?P<inputs>\([^()]*\))",
        _generic_position,
    ),
    Respelling(
        "gpu.printf has a comma after its format",
        "gpu.printf",
        rf'({START}gpu\.printf\s*" *")[ \t]*(?={VALUE}\s*[,:](?!\d))',
        lambda hit: f"{hit[1]}, ",
    ),
    *NVVM_RESPELLINGS,
    renamed("arith.maxf", "arith.maximumf"),
    renamed("arith.minf", "arith.minimumf"),
    Respelling(
        "maxf and minf are maximumf and minimumf",
        "vector.",
        r"(vector\.(?:kind|\w*reduction|scan)\s*<\s*)(max|min)f(?=\s*>)",
        lambda hit: f"{hit[1]}{hit[2]}imumf",
    ),
    Respelling(
        "expand_shape names its output's shape",
        "expand_shape",
        rf"{START}(?P<head>\w+\.expand_shape\s+{VALUE}\s*\[[\d\s,\[\]]*\])"
        rf"(?P<tail>\s*:\s*{TYPE}\s*into\s*(?P<type>{TYPE}))",
        _output_shape,
    ),
    Respelling(
        "scf.parallel ends in scf.reduce",
        "scf.parallel",
        rf"{START}scf\.yield(?=\s*(?P<brace>\}}))",
        _ends_parallel,
    ),
    renamed("scf.foreach_thread.perform_concurrently", "scf.forall.in_parallel"),
    renamed("scf.foreach_thread", "scf.forall"),
    Respelling(
        "spirv.AccessChain names its result's type",
        "spirv.AccessChain",
        rf"{START}spirv\.AccessChain\s+{VALUE}\s*\[(?P<indices>{ITEMS})\]\s*:\s*(?P<base>{TYPE})"
        rf"(?:\s*,\s*{TYPE})*+(?!\s*->)",
        _access_chain,
    ),
    Respelling(
        "a KHR matrix access has its layout in angle brackets, and names its stride's type",
        "spirv.KHR.CooperativeMatrix",
        rf"{START}(?P<head>spirv\.KHR\.CooperativeMatrix(?P<op>Load|Store){in_op(':<')}*?"
        rf"(?P<stride>{VALUE}))\s*,\s*(?P<layout>\w+Major)\s*+(?P<access>(?:\[{ITEMS}\])?)\s*:\s*"
        rf"(?P<pointer>{TYPE})\s*(?:as|,)\s*(?P<matrix>{TYPE})",
        _khr_access,
    ),
    Respelling(
        "a cooperative matrix with no use is an NV one",
        "!spirv.coopmatrix",
        r"!spirv\.coopmatrix(?=<\s*\d[^,<>]*,\s*\w+\s*>)",
        lambda _: "!spirv.NV.coopmatrix",
    ),
)


def respell(source: Source) -> dict[str, list[int]]:
    """Returns each change that was needed, with the lines where it starts."""
    changes = {
        row.what: source.patch(row.pattern, row.replacement)
        for row in RESPELLINGS
        if row.hint in source.text
    }
    if "scf.reduce" in source.text:
        changes["scf.reduce has its types inside its parentheses"] = _reduces(source)
    return {what: lines for what, lines in changes.items() if lines}
