"""What MLIR says of an op. The wheels' generated classes are read as text, so no MLIR loads."""

import ast
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from explorer.engine import libraries
from explorer.passes import Wheel

_MLIR, _IREE = "https://mlir.llvm.org/docs/Dialects/", "https://iree.dev/reference/mlir-dialects/"
_UPSTREAM_PAGES = """affine:Affine amdgpu:AMDGPU arith:ArithOps async:AsyncDialect
bufferization:BufferizationOps builtin:Builtin cf:ControlFlowDialect complex:ComplexOps emitc:EmitC
func:Func gpu:GPU index:IndexOps linalg:Linalg llvm:LLVM math:MathOps memref:MemRef
ml_program:MLProgramOps nvgpu:NVGPU nvvm:NVVMDialect pdl:PDLOps quant:QuantDialect
rocdl:ROCDLDialect scf:SCFDialect shape:ShapeDialect spirv:SPIR-V tensor:TensorOps tosa:TOSA
transform:Transform ub:UBOps vector:Vector"""
_IREE_PAGES = """flow:Flow hal:HAL iree_codegen:IREECodegen iree_encoding:Encoding iree_gpu:IREEGPU
iree_linalg_ext:LinalgExt iree_tensor_ext:TensorExt iree_vector_ext:IREEVectorExt stream:Stream
util:Util vm:VM"""
_PAGES = {
    dialect: f"{site}{page}/"
    for site, pages in ((_MLIR, _UPSTREAM_PAGES), (_IREE, _IREE_PAGES))
    for dialect, page in (entry.split(":") for entry in pages.split())
}
_COUNTERPARTS = {
    r"spirv\.GL\.(\w+)": r"The instruction `\1` of GLSL.std.450.",
    r"spirv\.CL\.(\w+)": r"The instruction `\1` of OpenCL.std.",
    r"spirv\.(KHR|NV|EXT|INTEL|ARM)\.(\w+)": r"The SPIR-V instruction `Op\2\1`.",
    r"spirv\.GlobalVariable": "The SPIR-V instruction `OpVariable`, outside all functions.",
    r"spirv\.([A-Z]\w+)": r"The SPIR-V instruction `Op\1`.",
    r"llvm\.intr\.([\w.]+)": r"The LLVM intrinsic `llvm.\1`.",
    r"llvm\.([a-z]+)": r"The LLVM instruction `\1`.",
    r"nvvm\.read\.ptx\.sreg\.([\w.]+)": r"Reads PTX's special register `%\1`.",
}
"""For an op that the wheels do not describe, but whose name says what it stands for."""
_NAME = re.compile(r"(\w{1,40})\.([\w.]{1,120})", re.ASCII)
_ENOUGH, _MOST = 80, 420


class Count(StrEnum):
    ONE = ""
    OPTIONAL = "optional"
    ANY = "any number"


_COUNTS = {"OperandList": Count.ANY, "_Optional": Count.OPTIONAL}
_ATTRIBUTE = re.compile(r"attributes\['([\w.]+)'\]|'([\w.]+)' in \S*attributes")


@dataclass(frozen=True)
class OpDoc:
    summary: str
    """Empty if the wheels have no words for it. Code stands between backticks."""
    operands: tuple[tuple[str, Count], ...]
    attributes: tuple[str, ...]
    """These two are empty where no wheel has classes, as for `spirv`."""
    link: str


@functools.lru_cache(1024)
def doc_of(name: str) -> OpDoc:
    if not (parts := _NAME.fullmatch(name)):
        return OpDoc("", (), (), "")
    found = next(_classes(parts[1], name), None)
    summary = _summary(ast.get_docstring(found) or "") if found else ""
    said = (
        m.expand(words) for key, words in _COUNTERPARTS.items() if (m := re.fullmatch(key, name))
    )
    operands, attributes = _parts(found) if found else ([], [])
    link = _link(parts[1], parts[2], found.name if found else "")
    return OpDoc(summary or next(said, ""), tuple(operands), tuple(attributes), link)


def _parts(op_class: ast.ClassDef) -> tuple[list[tuple[str, Count]], list[str]]:
    """Each operand and attribute has a property, whose code says which it is."""
    operands, attributes = [], []
    for method in (node for node in op_class.body if isinstance(node, ast.FunctionDef)):
        if not (code := ast.unparse(method)).startswith("@builtins.property"):
            continue
        if "operation.operands" in code:
            kind = code.partition(":\n")[0]
            count = next((count for word, count in _COUNTS.items() if word in kind), Count.ONE)
            operands.append((method.name.removesuffix("_"), count))
        elif "operation.results" not in code and (key := _ATTRIBUTE.search(code)):
            attributes.append(key[1] or key[2])
    return operands, attributes


def _classes(dialect: str, name: str) -> Iterator[ast.ClassDef]:
    """The engine's wheel comes first."""
    for library in filter(None, map(libraries.path_of, Wheel)):
        for file in sorted(Path(library).parents[1].glob(f"dialects/_*{dialect}_ops_gen.py")):
            text = file.read_text("utf-8")
            if (at := text.find(f'\n  OPERATION_NAME = "{name}"\n')) >= 0:
                end = re.compile(r"\n(?=\S)|\Z").search(text, at)
                code = text[text.rindex("\nclass ", 0, at) : end.start() if end else None]
                yield from (node for node in ast.parse(code).body if isinstance(node, ast.ClassDef))


def _summary(description: str) -> str:
    """Its first sentences, without the grammar and the examples."""
    prose = re.sub(r"(?s)```.*?```", "\n\n", description)
    prose = re.sub(r"\[([^\]]*)\]\([^)]*\)", r"\1", prose)
    paragraphs = (" ".join(each.split()) for each in re.split(r"\n\s*\n", prose))
    first = next((each for each in paragraphs if each.count(" ") > 2 and each[0] != "#"), "")
    words = ""
    for sentence in re.split(r"(?<!e\.g\.)(?<!i\.e\.)(?<=\.) (?=[A-Z`])", first):
        if len(words) < _ENOUGH and (not words or len(words + sentence) < _MOST):
            words += f" {sentence}"
    words = words.strip()
    return words if len(words) <= _MOST else f"{words[:_MOST].rpartition(' ')[0]} ..."


def _link(dialect: str, op: str, class_name: str) -> str:
    """A page heads each op with its name and its C++ class, and makes an anchor of that."""
    if dialect not in _PAGES:
        return ""
    namespace = "" if dialect == "builtin" else dialect.removeprefix("iree_").replace("_", "")
    own = class_name or re.sub(r"^mlir\.|[._]", "", op) + "Op"
    anchor = f"{dialect}{op.replace('.', '')}-{namespace}{own}"
    return f"{_PAGES[dialect]}#{anchor.lower()}"
