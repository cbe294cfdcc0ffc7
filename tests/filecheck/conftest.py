"""Each `.mlir` file under this folder is a test."""

import pytest

from tests.filecheck.lit import run_file


def pytest_collect_file(file_path, parent):
    return IrFile.from_parent(parent, path=file_path) if file_path.suffix == ".mlir" else None


class IrFile(pytest.File):
    def collect(self):
        yield RunLines.from_parent(self, name="RUN")


class RunLines(pytest.Item):
    def runtest(self):
        run_file(self.path)

    def repr_failure(self, excinfo, style=None):
        if isinstance(excinfo.value, AssertionError):
            return str(excinfo.value)
        excinfo.traceback = excinfo.traceback.cut(path=__file__)
        return super().repr_failure(excinfo, style)

    def reportinfo(self):
        return self.path, 0, self.path.name
