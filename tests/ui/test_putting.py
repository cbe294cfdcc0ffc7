"""What the server makes of the work that the browser puts back."""

from explorer.intake.logs.log import Log
from explorer.ui.address import put, setup_of
from explorer.ui.parts.lesson import open_lesson
from explorer.ui.parts.source import edit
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
