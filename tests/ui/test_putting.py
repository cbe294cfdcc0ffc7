"""What the server makes of the work that the browser puts back."""

from explorer.intake.logs.log import Log
from explorer.server.runs import runnable_part
from explorer.ui.address import put, setup_of
from explorer.ui.parts.lesson import open_lesson
from explorer.ui.parts.source import edit, status_fields, wish
from explorer.ui.state import State
from tests.support import SAMPLES

DUMPS = "".join(
    f"// -----// IR Dump After CSE (cse) //----- //\nfunc.func private @f{number}()\n\n"
    for number in range(3)
)


def test_a_lesson_a_sample_and_a_dump_each_come_back():
    state, moments = State(), []

    def seen():
        return state.source, setup_of(state), state.sample, state.log

    state.load_file(Log(DUMPS.encode()), (), "a.log")
    for change in (
        lambda: state.show_dump(state.log, 2),
        lambda: open_lesson(state, "folding"),
        lambda: state.load_sample(SAMPLES["tma_copy"]),
        lambda: state.load("mine", ()),
    ):
        moments.append(seen())
        change()
    for moment in reversed(moments):
        assert put(state, *moment[:2], {"step": "2"}) == moment[1]
        assert (seen(), state.opening["step"]) == (moment, "2")
    state.load_file(Log(DUMPS.replace("@f", "@g").encode()), (), "a.log")
    put(state, *moments[1][:2], None)
    assert state.log is None or state.log.number == 0  # not a dump of the other log


def test_what_the_server_lacks_is_said_and_the_text_stays():
    state = State()
    put(state, "mine", setup_of(state) | {"engine": "/bin/sh", "pipeline": "nothing"}, None)
    assert (state.source, state.program, state.pipeline, state.starts) == ("mine", None, (), 0)
    assert "lacks the engine /bin/sh" in state.problem and "`nothing`" in state.problem


def test_an_edit_of_a_text_that_the_page_replaced_is_dropped_unless_it_follows_a_put():
    state = State()
    state.load("a sample", ())
    edit(state, 0, "typed before")
    assert state.source == "a sample"
    edit(state, None, "typed after an undo")
    assert state.source == "typed after an undo"


def test_a_text_over_the_limit_leaves_the_last_steps():
    state = State("func.func private @f()")
    assert state.opened().wait(60) and (last := state.shown())
    edit(state, None, "", is_new=True, is_too_large=True)
    assert state.opened().wait(60)
    assert (state.shown(), state.starts) == (last, 0)
    assert "larger than the limit" in status_fields(state)["why"]
    edit(state, None, "")
    assert (state.shown(), status_fields(state)["name"]) == (None, "empty")


def test_a_press_of_run_is_not_left_for_another_text():
    state = State()
    wish(state, "run")
    edit(state, None, "func.func private @f()")
    assert state.take_wish("run") == ""
    wish(state, "run")
    assert [state.take_wish(name) for name in ("export", "run", "run")] == ["", "run", ""]


def test_only_comments_that_a_run_does_not_read_keep_its_result():
    source = '// words\n// launch: grid=2\nfunc.func private @"a // b"()\n'
    alike = [source.replace("words", "other words"), source.replace("()", "() // c") + "// d"]
    unlike = [f"\n{source}", source.replace("=2", "=3"), source.replace("// b", "// c")]
    kept = [runnable_part(text) == runnable_part(source) for text in alike + unlike]
    assert kept == [True] * 2 + [False] * 3
