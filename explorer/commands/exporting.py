"""The command `export`."""

from argparse import Namespace

from explorer.commands import terminal
from explorer.commands.inputs.reading import read_source
from explorer.commands.stepping import traced
from explorer.export.filecheck import export_test
from explorer.export.html import export_html

_WRITERS = {"filecheck": export_test, "html": export_html}


def do_export(arguments: Namespace) -> int:
    with terminal.progress() as progress:
        trace = traced(read_source(arguments), arguments, progress)
        text = _WRITERS[arguments.to](trace, arguments.step, progress=progress)
    terminal.write(arguments.output, text)
    return 0
