"""What a step offers to compile and run, and which of that a person has chosen."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from explorer.compile.client import has_main, step_kernels
from explorer.errors import ExplorerError, InputError
from explorer.kernels.kernel import Kernel
from explorer.kernels.launch import Launch
from explorer.kernels.launch_comments import launch_comments, read_launch
from explorer.server.open_trace import OpenTrace
from explorer.ui.launch_fields import Form, filled_form
from explorer.ui.state import FilledForm, State
from explorer.workers.job import Job, attempt

PROGRAM, BY_VALUE = "The whole program", "tensor maps by value"


@dataclass(frozen=True)
class Offer:
    kernels: tuple[Kernel, ...]
    has_program: bool
    written: Launch

    @property
    def names(self) -> tuple[str, ...]:
        kernels = (f"@{kernel.name}" for kernel in self.kernels)
        return (*[PROGRAM] * self.has_program, *dict.fromkeys(kernels))

    @property
    def usual(self) -> str:
        """What the source by itself would run."""
        named = f"@{self.written.kernel}"
        return named if named in self.names else self.names[0]


@dataclass(frozen=True)
class Setup:
    offer: Offer
    kernel: Kernel | None
    """None for the whole program."""
    form: Form
    tensor_maps: str

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        return (self.kernel,) if self.kernel else self.offer.kernels

    @property
    def has_tensor_maps(self) -> bool:
        return bool(self.kernel and any(each.tensor_map for each in self.kernel.parameters))

    @property
    def is_as_written(self) -> bool:
        if self.kernel is None:
            return True
        written = replace(self.offer.written, kernel=self.kernel.name)
        return f"@{self.kernel.name}" == self.offer.usual and self.form.launch == written


def offer_of(opened: OpenTrace, step: int) -> Offer:
    """A launch comment asks for one kernel, and so does a `@main` that is itself device code."""
    written = read_launch(opened.source)
    if opened.is_ptx:
        return Offer(opened.shared.ptx_kernels, False, written)
    trace = opened.trace()
    is_host = has_main(trace.listing(step)) and not launch_comments(opened.source)
    found = attempt(step_kernels, trace, step)
    if isinstance(found, ExplorerError):
        if not (is_host and isinstance(found, InputError)):
            raise found
        found = ()
    return Offer(found, is_host and all(kernel.name != "main" for kernel in found), written)


def look_for_offer(opened: OpenTrace, step: int) -> Offer | ExplorerError | Job[Offer]:
    return opened.obtain(("offer", step), lambda _: offer_of(opened, step))


def latest_offer(state: State, found: Offer | ExplorerError | Job[Offer] | None) -> Offer | None:
    """While the next is looked for, the last one stands in, so that no field comes and goes."""
    if isinstance(found, Offer | ExplorerError):
        state.settings.views["offer"] = found if isinstance(found, Offer) else None
    return state.settings.views.get("offer")


def setup_of(offer: Offer, chosen: Mapping[Hashable, Any]) -> Setup:
    name = chosen.get(offer.names, offer.usual)
    if name == PROGRAM:
        return Setup(offer, None, Form(Launch()), "pointer")
    kernel = next(kernel for kernel in offer.kernels if f"@{kernel.name}" == name)
    form = filled_form(kernel, replace(offer.written, kernel=kernel.name), chosen)
    setup = Setup(offer, kernel, form, "pointer")
    is_by_value = setup.has_tensor_maps and chosen.get(BY_VALUE)
    return replace(setup, tensor_maps="value") if is_by_value else setup


def step_to_run(state: State, opened: OpenTrace, step: int) -> int | None:
    """None while the result is still to come."""
    if opened.is_ptx or state.view.target == "step":
        return step
    return len(opened.trace().steps) if opened.is_finished else None


def carry_form_over(state: State, opened: OpenTrace, step: int) -> None:
    """Bring `state.form` up to date, for links and files, whichever view is open."""
    if not state.settings.launch:
        state.form = None
        return
    target = step_to_run(state, opened, step)
    found = None if target is None else look_for_offer(opened, target)
    if (
        isinstance(found, Offer)
        and not (setup := setup_of(found, state.settings.launch)).form.problems
    ):
        is_own = setup.kernel and not setup.is_as_written
        state.form = FilledForm(opened.source, setup.form.launch) if is_own else None
    elif state.form and launch_comments(state.form.source) == launch_comments(opened.source):
        state.form = replace(state.form, source=opened.source)
