"""Each link in the docs leads somewhere, and each path that they name exists."""

import re

import pytest

from tests.filecheck import lit
from tests.support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"(?ms)^(```+).*?^\1$", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchors(target).count(anchor) == 1, f"{file}#{anchor}"
    folders = "benchmarks|docs|explorer|samples|tests"
    for path in re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/.*-]*[\w/]", page.read_text()):
        assert any(ROOT.glob(path.rstrip("/"))), path


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"/{page.name})" not in readme] == []


def test_the_code_names_only_pages_that_exist():
    files = [*ROOT.glob("explorer/**/*.py"), *ROOT.glob("samples/*"), *ROOT.glob("lessons/*")]
    named = {page for file in files for page in re.findall(r"docs/[\w-]+\.md", file.read_text())}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_the_architecture_names_only_code_that_exists():
    page = (ROOT / "docs" / "architecture.md").read_text()
    paths = re.findall(r"`([\w/]+(?:\.py|/))`", page)
    known = [path.as_posix() + "/" * path.is_dir() for path in ROOT.glob("[aest]*/**/*")]
    known += [path.as_posix() + "/" * path.is_dir() for path in ROOT.iterdir()]
    assert len(paths) > 50
    assert [path for path in paths if not any(k.endswith(f"/{path}") for k in known)] == []


def test_the_architectures_filecheck_example_passes(tmp_path):
    page = (ROOT / "docs" / "architecture.md").read_text()
    (file := tmp_path / "example.mlir").write_text(re.findall(r"(?s)```mlir\n(.*?)```", page)[0])
    lit.run_file(file)
