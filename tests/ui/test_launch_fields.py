"""What a person has set in the launch form stays, whatever else changes."""

import pytest

from explorer import read_launch
from explorer.kernels.kernel import Kernel, Parameter
from explorer.ui.launch_fields import filled_form
from explorer.ui.settings import Settings, Upload

KERNEL = Kernel(
    "k",
    "cuda",
    (Parameter("x", "buffer", "f32", (None,)), Parameter("s", "scalar", "f32")),
    (8, 1, 1),
)
COMMENTS = "// size n: 64\n// launch: grid={n/8}\n// arg %x: random {n}\n// arg %s: 2\n"


class Person:
    def __init__(self):
        self.typed = {}

    def form(self, comments=COMMENTS):
        return filled_form(KERNEL, read_launch(comments), self.typed)

    def set(self, label, value):
        fields = (field for row in self.form().rows for field in row)
        self.typed[next(field.key for field in fields if field.label.startswith(label))] = value

    def argument(self, name, comments=COMMENTS):
        return next(each for each in self.form(comments).launch.arguments if each.name == name)


@pytest.fixture
def person():
    return Person()


def test_an_untouched_form_is_the_comments(person):
    assert person.form().launch == read_launch(COMMENTS)


def test_a_value_outlasts_a_new_size_and_a_wrong_one(person):
    person.set("`x`", "value")
    person.set("Value of", "3")
    person.set("`s`", "5")
    for size, problem in {"abc": "Size n: 'abc' is not", "20": "20 is no multiple of 8"}.items():
        person.set("Size", size)
        assert [problem in words for words in person.form().problems] == [True]
    person.set("Size", "32")
    assert (person.form().problems, person.form().launch.grid) == ([], (4, 1, 1))
    x, s = person.argument("x"), person.argument("s")
    assert (x.value, x.shape, s.value) == (3, (32,), 5)


def test_a_shape_that_the_parameter_cannot_have_is_a_problem_at_once(person):
    person.set("Shape of", "3x4")
    assert person.form().problems == ["x must have 1 dimension of any size, such as 12, not 3x4"]
    person.set("Shape of", "12")
    assert (person.form().problems, person.argument("x").shape) == ([], (12,))


def test_only_an_edit_of_its_own_comment_wins_over_a_field(person):
    person.set("`x`", "file")
    assert person.form().problems == ["x: upload a .npy file"]
    person.set("Data for", Upload("x.npy", b"data"))
    person.set("`s`", "5")
    edited = COMMENTS.replace("%s: 2", "%s: 9") + "// expect: x = x\n"
    assert (person.argument("x", edited).npy, person.argument("s", edited).value) == (b"data", 9)
    assert person.argument("s").value == 5


def test_the_oldest_upload_gives_way():
    settings = Settings({"grid": "2"})
    for name in "abc":
        settings.keep_upload(name, Upload(name, b"1234"), most_bytes=10)
    assert list(settings.launch) == ["grid", "b", "c"]
