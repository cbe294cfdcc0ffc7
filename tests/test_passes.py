import pytest

from explorer import UsageError
from explorer.ir.pipeline import Pass, format_pipeline, parse_pipeline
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


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("canonicalise", "did you mean 'canonicalize'"),
        ("snapshot-op-locations{filename=x}", "there is no pass"),
        ("inline{default-pipeline=snapshot-op-locations}", "no value for inline's"),
        ("inline{op-pipelines=x}", "has no option"),
        ("canonicalize{disable-patterns=a/b}", "no value for"),
        ("cse{x=1}", "it takes none"),
        ("func.func(cse", "lacks the ')'"),
        ("cse)", "cannot read"),
        ("hal.executable(cse)", "can be nested under"),
        ("cse," * 65, "may have 64 passes"),
    ],
)
def test_only_listed_passes_and_options_run(text, words):
    with pytest.raises(UsageError) as caught:
        parse_pipeline(text)
    assert words in caught.value.message


def test_mlir_takes_every_listed_option():
    for info in CATALOGUE.values():
        for option in info.options:
            for value in option.choices or (option.default,):
                trace = traced("", f'{info.name}{{{option.name}="{value}"}}')
                assert [one.name for one in trace.passes] == [info.name]


def test_every_pass_changes_some_sample():
    busy = set()
    for sample in SAMPLES.values():
        busy |= {step.pass_name for step in traced(sample.source, sample.pipeline).steps}
    busy |= {
        step.pass_name for step in traced(SAMPLES["tma_copy"].source, "convert-scf-to-cf").steps
    }
    assert busy - {"upgrade"} == set(CATALOGUE) - {"user-rules"}
