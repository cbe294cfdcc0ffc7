"""What the page remembers of a visitor's own texts."""

from explorer.ui.views.lesson import open_lesson

from explorer.ui.state import State
from tests.support import SAMPLES


def test_going_back_reaches_every_text_that_was_replaced():
    state = State(source="mine")
    assert open_lesson(state, "folding")
    state.source = typed = f"{state.source}// typed into the lesson"
    assert open_lesson(state, "swizzles")
    state.load_sample(SAMPLES["tma_copy"])
    seen = []
    for _ in range(3):
        state.go_back()
        seen.append(state.source)
    assert seen == [typed, "mine", typed]


def test_only_the_latest_texts_are_kept():
    state = State()
    for number in range(20):
        state.load(str(number), ())
    assert [source for source, _ in state.set_aside] == ["18", "17", "16", "15", "14"]
