import csv
import re

from hypothesis import given
from hypothesis import strategies as st

from explorer import run_passes
from explorer.intake.patching import Source
from explorer.intake.respell import respell
from tests.intake.spellings import CASES, body_of, wrapped
from tests.support import SAMPLES, shared, traced


def test_every_known_spelling_loads():
    for row in csv.DictReader(
        shared("spellings.tsv").read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE
    ):
        texts = [
            row[side] if "memref.global" in row[side] else wrapped(row[side])
            for side in ("older", "newer")
        ]
        own = row["engine_reads"] == "newer"
        assert traced(texts[own], "").steps == (), row["what"]
        assert [step.kind for step in traced(texts[not own], "").steps] == ["upgrade"], row["what"]
        if not re.search("index|i1", row["what"]):  # these gain an op
            assert run_passes(texts[0], "") == run_passes(texts[1], ""), row["what"]


def test_strings_and_comments_stay():
    text = '// arith.maxf %a\n"a.b"() {s = "vector.splat %f : vector<4xf32>"} : () -> ()'
    assert respell(source := Source(text)) == {}
    assert source.text == text


PIECES = [*map(body_of, CASES)] + [
    line for sample in SAMPLES.values() for line in sample.source.split("\n")[8:40:3]
]


@given(st.lists(st.sampled_from(PIECES) | st.sampled_from(PIECES[: len(CASES)]), max_size=6))
def test_respelling_is_idempotent_and_keeps_lines(pieces):
    respell(once := Source(text := wrapped("\n".join(pieces))))
    assert once.text.count("\n") == text.count("\n")
    assert respell(Source(once.text)) == {}
