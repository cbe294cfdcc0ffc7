"""The shape of the package. Its imports are held by import-linter."""

import ast
import re
from collections import Counter
from pathlib import PurePath

import pytest

from tests.support import ROOT

PACKAGE = ROOT / "explorer"
OUTSIDE = [
    path
    for path in PACKAGE.rglob("*.py")
    if path.relative_to(PACKAGE).parts[0] not in ("ir", "intake")
]
PIECES = {"SUFFIX", "VALUE", "RESULT_LIST", "TYPE", "START", "whole_name"}
"""Of the patterns that read IR."""
SIGNS_OF_IR = re.compile(
    r"\b(arith|func|gpu|llvm|memref|nvgpu|nvvm|scf|spirv|vector|affine)\\\."
    r"|(memref|vector|tensor|matrix|dense|strided|array|affine_\w+)\)?<|\[su\]|b\?f"
)
"""In a regular expression: an op's name, a type or an attribute."""


def patterns_in(tree):
    """The text that goes into each call of `re`, also by way of the module's constants."""
    constants = {
        node.targets[0].id: node.value
        for node in tree.body
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    }
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args):
        if ast.unparse(call.func).startswith("re."):
            names = (node.id for node in ast.walk(call.args[0]) if isinstance(node, ast.Name))
            for part in (call.args[0], *(constants[name] for name in names if name in constants)):
                yield from (str(n.value) for n in ast.walk(part) if isinstance(n, ast.Constant))


def readers_of_ir(text):
    tree = ast.parse(text)
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    pieces = [alias.name for node in imports for alias in node.names if alias.name in PIECES]
    return pieces + list(filter(SIGNS_OF_IR.search, patterns_in(tree)))


def test_no_pattern_reads_ir_outside_ir_and_intake():
    found = {path.name: readers for path in OUTSIDE if (readers := readers_of_ir(path.read_text()))}
    assert found == {}


@pytest.mark.parametrize(
    "text",
    [
        r're.match(r"nvgpu\.(mma|tma)", name)',
        r'_SHAPE = r"(?:memref|vector)<(\d+)x"; re.findall(f"^{_SHAPE}", text)',
        r're.sub(r"^[su]?i", "", element)',
        "from explorer.ir.lexer import VALUE",
    ],
)
def test_such_a_pattern_is_noticed(text):
    assert readers_of_ir(text)


def test_no_folder_is_crowded():
    files = [
        path.relative_to(PACKAGE)
        for path in PACKAGE.rglob("*")
        if path.is_file() and path.parent.name != "__pycache__"
    ]
    sizes = Counter(path.parent for path in files)
    assert sizes[PurePath(".")] <= 10
    assert {str(folder): size for folder, size in sizes.items() if size > 20} == {}
