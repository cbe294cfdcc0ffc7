"""Search for single changes after which an op folds."""

import contextlib
import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from explorer.analysis.why.answer import Probe
from explorer.analysis.why.outcomes import outcomes
from explorer.analysis.why.variants import FLAGS, Editor, Flag, Variant, with_lines
from explorer.engine.builds import catalogue_of
from explorer.engine.what_if import INVALID, Outcome, OutcomeKind, WhatIf, WrittenOp
from explorer.errors import in_words
from explorer.intake.text import clean
from explorer.ir.pipeline import parse_pipeline
from explorer.ir.toolchain import Toolchain
from explorer.passes import OUR_FOLDS
from explorer.workers.pool import Progress

PROBING_SECONDS = 30.0
"""For one op. The answer says so if some what-ifs were left out."""

_VIEWS = ("subview", "expand_shape", "collapse_shape")
_HELPFUL_PASSES = {"cse": ("",), "inline": ("call", "Call"), "fold-memref-alias-ops": _VIEWS}
"""Passes that can open the way for a fold, if the source has variant of the words."""
_SENTENCES = {
    OutcomeKind.FOLDS: "folds to {} {}",
    OutcomeKind.REWRITTEN: "is rewritten to {} {}",
    OutcomeKind.MERGES: "merges with {} {}",
    OutcomeKind.GOES: "is removed {1}",
}


@dataclass
class Search:
    source: str
    pipeline: str
    op: WrittenOp
    toolchain: Toolchain
    progress: Progress | None = None
    probes: list[Probe] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._text = clean(self.source)
        self._editor = Editor(self._text, self.op)
        self._plain = Variant("", (), self.op.site)
        self._deadline = time.monotonic() + PROBING_SECONDS
        self._stays: list[Variant] = []
        self._gone: list[Variant] = []
        self._known: dict[WhatIf, Outcome] = {}

    @property
    def in_vain(self) -> list[str]:
        return _conditions(self._stays)

    def run(self) -> bool:
        """Returns False if the op changes with no edit at all: every edit would seem to work."""
        editor, plain = self._editor, self._plain
        values = [
            (editor.special_values(operand), editor.any_constant(operand))
            for operand in editor.operands
        ]
        constant, scalars = editor.all_constant(), list(editor.scalars())
        same = list(editor.same_operands())
        flags = {word: missing for word in FLAGS if (missing := editor.missing_flags(word))}
        first = [plain, *(editor.with_flags(*item) for item in flags.items()), *same, constant]
        first += [variant for specials, usual in values for variant in (*specials, usual)] + scalars
        # In one batch, as a worker collects MLIR's patterns once for each.
        self._ask(
            [self._what_if(variant) for variant in first if variant]
            + list(self._pass_what_ifs().values())[:1]
        )
        if self._outcome(plain).kind is not OutcomeKind.STAYS:
            return False
        self._try_passes()
        for word, missing in flags.items():
            variant = editor.with_flags(word, self._fewest(word, missing))
            every = replace(variant, condition=f"with every {word} flag")
            self._report(variant if self._outcome(variant).works else every)
        if scalars:
            self._report(min(scalars, key=lambda scalar: _rank(self._outcome(scalar))))
        any_will_do = [usual for each in values if (usual := self._try_values(*each))]
        for variant in same:
            self._report(variant)
        for variant in any_will_do:  # last, as it is the least of a surprise
            condition = f"if {variant.operand} is a constant, such as {variant.choice}"
            self._report(replace(variant, condition=condition))
        if constant and not any(usual and self._outcome(usual).works for _, usual in values):
            self._report(constant)
        self.notes += [
            f"It is gone {how}, but not by a fold of its own." for how in _conditions(self._gone)
        ]
        if time.monotonic() > self._deadline:
            self.notes.append(f"Some what-ifs were left out, after {PROBING_SECONDS:.0f} s.")
        return True

    def _what_if(self, variant: Variant) -> WhatIf:
        return WhatIf(with_lines(self._text, variant.lines), variant.site, self.pipeline)

    def _ask(self, what_ifs: Sequence[WhatIf]) -> list[Outcome]:
        new = [what_if for what_if in dict.fromkeys(what_ifs) if what_if not in self._known]
        if new and time.monotonic() < self._deadline:
            answers = outcomes(new, self._what_if(self._plain), self.toolchain)
            with contextlib.closing(answers):
                for index, outcome in enumerate(answers):
                    self._known[new[index]] = outcome
                    if self.progress:
                        self.progress(f"{len(self._known)} what-ifs tried")
                    if time.monotonic() > self._deadline:
                        break
        return [self._known.get(what_if, INVALID) for what_if in what_ifs]

    def _outcome(self, variant: Variant) -> Outcome:
        return self._ask([self._what_if(variant)])[0]

    def _report(self, variant: Variant, what_if: WhatIf | None = None) -> None:
        what_if, condition = what_if or self._what_if(variant), variant.condition
        (outcome,) = self._ask([what_if])
        if outcome.works:
            summary = _SENTENCES[outcome.kind].format(outcome.words, condition)
            source = with_lines(self.source, variant.lines)
            added = what_if.pipeline.removeprefix(self.pipeline).lstrip(",")
            where, removes = (variant.site, variant.lines), outcome.kind is OutcomeKind.GOES
            said = summary, condition, outcome.words
            self.probes.append(Probe(*said, source, what_if.pipeline, *where, added, removes))
        elif outcome.kind is OutcomeKind.STAYS:
            self._stays.append(variant)
        elif outcome.kind is OutcomeKind.DIES:
            self._gone.append(variant)
        elif outcome.kind is OutcomeKind.FATAL:
            self.notes.append(f"{condition[0].upper()}{condition[1:]}, {outcome.words}.")

    def _try_values(self, specials: list[Variant], usual: Variant | None) -> Variant | None:
        """Where any constant will do, 0 and 1 are no news: then `usual` is left to report."""
        tried = dict.fromkeys([*specials, usual] if usual else specials)
        harmless = [
            variant for variant in tried if self._outcome(variant).kind is not OutcomeKind.FATAL
        ]
        is_any = usual in harmless and usual not in specials
        is_any = is_any and all(self._outcome(variant).works for variant in harmless)
        for variant in tried:
            if not (is_any and variant in harmless):
                self._report(variant)
        return usual if is_any else None

    def _fewest(self, word: str, flags: list[Flag]) -> list[Flag]:
        """Flags that work, and of which none can be spared; or all, if even those fail."""

        def works(*sets: list[Flag], is_sure: bool = False) -> list[bool]:
            may_guess = not is_sure and self.toolchain != Toolchain()
            what_ifs = [self._what_if(self._editor.with_flags(word, own)) for own in sets]
            what_ifs = [replace(what_if, may_guess=may_guess) for what_if in what_ifs]
            return [outcome.works for outcome in self._ask(what_ifs)]

        def without(flag: Flag, others: list[Flag]) -> list[Flag]:
            return [other for other in others if other != flag]

        if not works(flags, is_sure=True)[0]:
            return flags
        is_spare = works(*(without(flag, flags) for flag in flags))
        needed = [flag for flag, spare in zip(flags, is_spare, strict=True) if not spare]
        if works(needed, is_sure=True)[0]:
            return needed
        for flag in reversed(flags):  # either of two flags will do
            if flag not in needed and works(without(flag, flags), is_sure=True)[0]:
                flags = without(flag, flags)
        return flags

    def _pass_what_ifs(self) -> dict[str, WhatIf]:
        """Passes to add, by their condition. The first is plain `canonicalize`."""
        names = [pass_.name for pass_ in parse_pipeline(self.pipeline, None)]
        known = catalogue_of(self.toolchain.mlir_opt)
        helpful = {name: words for name, words in _HELPFUL_PASSES.items() if name in known}
        if not self.toolchain.mlir_opt:
            helpful |= {name: known[name].triggers for name in OUR_FOLDS}
        again = "with canonicalize" if "canonicalize" not in names else "with canonicalize again"
        after = f" after {names[-1]}" if names[-1:] not in ([], ["canonicalize"]) else ""
        tails = {again + after: "canonicalize"}
        for name, words in helpful.items():
            if names[-1:] != [name] and any(word in self._text for word in words):
                tails[f"after {name}"] = f"{name},canonicalize"
        head = [self.pipeline] if self.pipeline else []
        return {
            condition: WhatIf(self._text, self.op.site, ",".join([*head, tail]), may_merge=True)
            for condition, tail in tails.items()
        }

    def _try_passes(self) -> None:
        what_ifs = self._pass_what_ifs()
        first = next(iter(what_ifs.items()))
        if self._ask([first[1]])[0].works:
            what_ifs = dict([first])
        self._ask(list(what_ifs.values()))
        for condition, what_if in what_ifs.items():
            self._report(Variant(condition, (), self.op.site), what_if=what_if)


def _conditions(failed: list[Variant]) -> list[str]:
    """Values of one operand share an entry."""
    conditions = []
    for _, group in itertools.groupby(failed, lambda variant: variant.operand or variant):
        first, *others = variants = list(group)
        choices = in_words([variant.choice for variant in variants], "or")
        alone = first.if_in_vain or first.condition
        conditions.append(f"if {first.operand} is {choices}" if others else alone)
    return conditions


def _rank(outcome: Outcome) -> int:
    return 0 if outcome.works else 1 if outcome.kind is OutcomeKind.STAYS else 2
