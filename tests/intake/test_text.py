import pytest

from explorer import InputError, limits, run_passes, trace_passes
from explorer.intake.text import clean, decode, split_cases, without_locations
from tests.support import SAMPLES, function, traced

SOURCE = SAMPLES["spirv_scalar_folds"].source


@pytest.mark.parametrize(
    "saved",
    ["\ufeff" + SOURCE, SOURCE.replace("\n", "\r\n"), SOURCE.replace("\n", "\r"), SOURCE.replace("  ", "\u00a0 "), SOURCE.replace("  ", "\x1b[0m\t")],
    ids=["bom", "crlf", "cr", "nbsp", "tabs and colours"],
)  # fmt: skip
def test_text_as_people_save_it_gives_the_same_trace(saved):
    assert traced(saved).steps == traced(SOURCE).steps


def test_odd_spaces_in_strings_stay():
    assert clean('"a\u00a0b"\u00a0') == '"a\u00a0b" '


def test_limits():
    with pytest.raises(InputError, match="limit of 5 MB"):
        clean("é" * (limits.SOURCE_BYTES // 2 + 1))
    with pytest.raises(InputError, match="nest deeper") as caught:
        clean("\n" + "tuple<" * 201)
    assert (caught.value.line, caught.value.column) == (2, 6 * 201)
    assert clean('"' + "(" * 300 + '" // ' + "{" * 300)


def test_the_deepest_allowed_nesting_works():
    assert traced("module {" * 200 + "}" * 200).ir().count("module") == 200


def test_other_encodings_are_named():
    with pytest.raises(InputError, match="not UTF-8"):
        decode("module {}".encode("utf-16"))


def test_split_cases_keep_their_line_numbers():
    with pytest.raises(InputError) as caught:
        run_passes(split_cases("module {}\n// -----\n\n  oops")[1])
    assert (caught.value.line, caught.value.column) == (4, 3)


@pytest.mark.parametrize("location", ['loc("{}":1:1)', "loc(#here)", 'loc(fused["a", "{}":1:1])'])
def test_no_message_quotes_a_file_that_the_input_names(location, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("hunter2")
    body = f"  %0 = arith.addi %x, %x : i32\n  return {location.format(secret)}"
    with pytest.raises(InputError) as caught:
        trace_passes(function("%x: i32", body) + f'#here = loc("{secret}":1:1)')
    assert caught.value.line == 3
    assert "hunter2" not in caught.value.message
    assert str(secret) not in caught.value.message


def test_names_survive_locations():
    body = '  %sum = arith.addi %x, %x : i32 loc("a.py":3:1)\n  return %sum : i32 loc(unknown)'
    assert "%sum = arith.addi %x, %x" in traced(function('%x: i32 loc("a.py":1:1)', body)).ir()


def test_columns_count_characters():
    with pytest.raises(InputError) as caught:
        run_passes('"a.b"() {s = "ééé"} : () -> () oops')
    assert caught.value.column == 32


@pytest.mark.parametrize("written", ["loc(unknown)", "loc (unknown)", "loc\n(unknown)"])
def test_a_location_as_an_attribute_goes_without_moving_a_line(written):
    blanked = without_locations(f'"a.b"() {{at = {written}}} : () -> ()')
    assert blanked.split() == ['"a.b"()', "{at", "=", "unit", "}", ":", "()", "->", "()"]
    assert blanked.count("\n") == written.count("\n")
