import pytest

from explorer import UsageError
from explorer.ir.pipeline import Pass, format_pipeline, groups_of, parse_pipeline
from explorer.passes import CATALOGUE
from tests.support import SAMPLES, traced


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("", ()),
        ("builtin.module()", ()),
        (" canonicalize , cse ", (Pass("canonicalize"), Pass("cse"))),
        ("builtin.module(cse,func.func(fold),cse)", (Pass("cse"), Pass("fold", (), ("func.func",)), Pass("cse"))),
        ("canonicalize{test-convergence top-down=0}", (Pass("canonicalize", (("test-convergence", "true"), ("top-down", "false"))),)),
        ("canonicalize{max-iterations=10}", (Pass("canonicalize"),)),
        ('inline{default-pipeline=""}', (Pass("inline", (("default-pipeline", ""),)),)),
        ("builtin.module(builtin.module(cse))", (Pass("cse", (), ("builtin.module",)),)),
    ],
)  # fmt: skip
def test_pipelines_are_read_and_written(text, passes):
    assert parse_pipeline(text) == passes
    assert parse_pipeline(format_pipeline(passes)) == passes


def test_a_pipeline_has_a_greatest_length():
    with pytest.raises(UsageError, match="may have 64 passes"):
        parse_pipeline("cse," * 65)


def test_mlir_takes_every_listed_option():
    for info in CATALOGUE.values():
        for option in info.options:
            for value in option.choices or (option.default,):
                trace = traced("", f'{info.name}{{{option.name}="{value}"}}')
                assert [ran.name for ran in trace.passes] == [info.name]


def test_every_pass_that_a_sample_names_changes_some_sample():
    traces = [traced(sample.source, sample.pipeline) for sample in SAMPLES.values()]
    busy = {step.pass_name for trace in traces for step in trace.steps}
    rows = (row for each in SAMPLES.values() for _, row in groups_of(parse_pipeline(each.pipeline)))
    assert {row[0].name for row in rows if len(row) == 1} <= busy
