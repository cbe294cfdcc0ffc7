"""Say what a step did. All of it is read from the IR, so every op of every dialect gets words."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from explorer.engine.listing.equations import Equation, leads_to, speaks_for_itself
from explorer.errors import in_words
from explorer.ir.change import Change, differing_stretch
from explorer.ir.ids import NO_ID, ArgumentId, Id, OpId, ResultId, line_id
from explorer.ir.lexer import value_names
from explorer.ir.lines import Line, extent, literal_of
from explorer.ir.trace import Step, StepKind
from explorer.passes import OURS

_LONGEST_EQUATION = 140
UNNAMED = "unnamed pattern"


def _step(
    kind: StepKind,
    rule: str,
    summary: str,
    change: Change,
    root: Id = NO_ID,
    dead: tuple[str, ...] = (),
) -> Step:
    """The tracer adds the pass, and what the verifier says."""
    return Step("", kind, rule, summary, change.edits, root=root, dead=dead)


def of_visit(change: Change, visited: Id) -> Step:
    """A fold of the visited op, or its removal as dead code."""
    # A fold may replace some results of an op, and leave the op itself as it is.
    gives_way = any(was.owner == visited for was, _ in _operand_changes(change, None))
    root = change.before.get(visited) if gives_way else _root(change, visited)
    if root is None:
        return _step(StepKind.FOLD, "fold", "; ".join(overview(change)), change)
    users = (line for line in change.old if line.owner != root.id)
    if root.id not in change.after and not any(
        root.id in (value.owner for value in u.values) for u in users
    ):
        return _dead_code(change, root)
    return _rewrite(StepKind.FOLD, root.op, change, root)


def of_pattern(change: Change, pattern: str | None, root_tag: Id) -> Step:
    if root := change.before.get(root_tag) or _root(change, NO_ID):
        rule = pattern or f"{UNNAMED} of {root.op}"
        found = _bypass(rule, change, root) or _rewrite(StepKind.PATTERN, rule, change, root)
    else:
        found = _step(StepKind.PATTERN, pattern or UNNAMED, "; ".join(overview(change)), change)
    return replace(found, is_named=bool(pattern))


def _bypass(rule: str, change: Change, root: Line) -> Step | None:
    """A pattern that leaves its op as it is and only changes users has shown no two values to be
    equal: an `llvm.extractvalue` may read its field from an earlier struct."""
    is_untouched = change.after.get(root.id) == root and root.id in root.values
    if not is_untouched or root.opens_region or change.added or change.removed:
        return None
    swaps = [
        (now, f"{now.title} uses {other} for {name}")
        for then, now in change.kept
        for (was, name), (stands, other) in zip(then.uses, now.uses, strict=False)
        if was != stands
    ]
    if not swaps:
        return None
    words = f"{root.op}: {_few(dict.fromkeys(words for _, words in swaps))}"
    return _step(StepKind.PATTERN, rule, words, change, swaps[0][0].owner)


def of_constants(change: Change) -> Step:
    """What the driver does before it visits any op."""
    if any(not line.is_constant for line in change.removed):
        words = ["no branch leads to some blocks", *overview(change)]
        return _step(StepKind.REGION, "unreachable blocks", "; ".join(words), change)
    parts = []
    if change.removed:
        facts = _few(_replacement_facts(change))
        parts.append("equal constants merge" + (f", so {facts}" if facts else ""))
    moved = [now for then, now in change.kept if now.is_constant]
    if moved:
        verb = "moves" if len(moved) == 1 else "move"
        parts.append(f"{_few(line.title for line in moved)} {verb} out to the entry block")
    return _step(StepKind.FOLD, "constants", "; ".join(parts or overview(change)), change)


def of_regions(change: Change) -> Step:
    dead = tuple(line.title for line in change.removed)
    return _step(
        StepKind.REGION, "region simplification", "; ".join(overview(change)), change, dead=dead
    )


def of_pass(change: Change, name: str, remark: str = "", has_facts: bool = True) -> Step:
    # Only in cse is every changed operand a value that stands in for another.
    facts = [_few(_replacement_facts(change))] if name == "cse" and has_facts else []
    words = "; ".join([*filter(None, facts), *overview(change)])
    return _step(StepKind.PASS, name, f"{name}: {remark}{words}", change)


def of_rule(
    change: Change, kind: StepKind, name: str, equation: str, root_tag: Id, place: str = ""
) -> Step:
    """One of our own rules, which brings its equation. A user's has its `place` in their file."""
    root = change.before.get(root_tag)
    credit = f"; your rule at {place} ({OURS})" if place else f" ({OURS})"
    if root is None or root.op == "builtin.module":
        return _step(kind, name, equation + credit, change)
    if place and (line_id(root.id, 1) in change.before or root.title == root.op):
        words = "; ".join([equation, *overview(change, root)])
        return _step(
            kind, name, f"{root.op}: {words}{credit}", change, root.id, _dead(change, root)
        )
    dead = _dead(change, root)
    facts = _replacement_facts(change, root)
    if now := change.after.get(root.id):
        is_splat = now.op == "spirv.CompositeConstruct" != root.op
        constant = literal_of(change.after, now.operands[0] if is_splat else now.id)
        facts += [f"{root.title} is {constant}"] if constant else _rewording(root, now)
    words = f"{equation}, so {_few(facts)}" if facts else equation
    return _step(kind, name, f"{root.op}: {words}{_with_dead(dead)}{credit}", change, root.id, dead)


def _root(change: Change, visited: Id) -> Line | None:
    touched = [change.before[line.owner] for line in change.old if line.owner in change.before]
    ops = [line for line in touched if line.op]
    if any(line.id == visited for line in ops):
        # A stop in its region may have kept an outer op from going when that was visited.
        outer = (line for line in change.removed if line.opens_region)
        around = (line for line in outer if visited in _inner_ops(change.before, line))
        root = change.before[visited]
        return root if visited in change.after else next(around, root)
    gone = [line for line in change.removed if not line.is_constant]
    return next(iter(gone or ops), None)


def _dead_code(change: Change, root: Line) -> Step:
    others = _dead(change, root)
    if root.title == root.op:
        words = f"{root.op}: it has no effect, so it is removed"
    else:
        words = f"{root.op}: nothing uses {root.title}, so it is removed"
    return _step(StepKind.DCE, "dead code", words + _with_dead(others), change, root.id, others)


def _dead(change: Change, root: Line) -> tuple[str, ...]:
    alive = {root.id, *(value.owner for value in _replacements(change, root, only_its_own=False))}
    inner = _inner_ops(change.before, root) if root.id not in change.after else set()
    return tuple(line.title for line in change.removed if line.id not in alive | inner)


def _inner_ops(lines: Mapping[Id, Line], root: Line) -> set[Id]:
    if line_id(root.id, 1) not in lines:
        return set()
    listing = list(lines.values())
    return {listing[index].id for index in extent(listing, listing.index(root))}


def _with_dead(dead: tuple[str, ...]) -> str:
    return f"; {_few(dead)} {'goes' if len(dead) == 1 else 'go'} with it" if dead else ""


def _rewrite(kind: StepKind, rule: str, change: Change, root: Line) -> Step:
    equation = _equation(change, root)
    dead = _dead(change, root)
    if equation is None:
        words = "; ".join(overview(change, root))
        return _step(kind, rule, f"{root.op}: {words}", change, root.id, dead)
    facts = _replacement_facts(change, root)
    is_single = root.id in root.values
    if is_single and (constant := literal_of(change.after, root.id)) is not None:
        facts.insert(0, f"{root.title} is {constant}")
    words = f"{equation}, so {_few(facts)}" if facts else equation
    step = _step(kind, rule, f"{root.op}: {words}{_with_dead(dead)}", change, root.id, dead)
    return replace(step, equation=equation)


def _equation(change: Change, root: Line) -> str | None:
    """None for ops with regions, and where no one value or op took the root's place."""
    before, after = change.before, change.after
    if line_id(root.id, 1) in before or line_id(root.id, 1) in after:
        return None
    now = after.get(root.id)
    results = sorted(
        item for item in _replacements(change, root).items() if item[0].owner == root.id
    )
    if results and now and now.text == root.text and isinstance(results[0][0], ResultId):
        return None
    if not results and (now is None or now.text.strip() == root.text.strip()):
        return None
    new = {line.id for line in change.added}
    leaves: set[Id] = set()
    todo = [value for _, value in results] if results else list((now or root).operands)
    while todo:
        value = todo.pop()
        if value in new and value not in leaves:
            todo += after[value].operands
        leaves.add(value)
    kept = {value for value in leaves - new if literal_of(after, value) is None}
    direct = set(root.operands)
    shallow = kept <= direct and speaks_for_itself(root, before)
    in_place = now is not None and not results and now.literal is None

    def opens(value: Id) -> bool:
        if shallow:
            return False
        if value in kept:  # the result is an operand: only how that was made can be the reason
            return not in_place and kept <= direct and value in direct
        return leads_to(value, kept, before) or (value in direct and not kept - direct)

    equation = Equation()
    left = equation.op(root, before, opens)
    unknowns = equation.unknowns

    def opens_right(value: Id) -> bool:
        return value in new or (value in before and opens(value))

    if results or now is None:
        right = ", ".join(equation.value(value, after, opens_right) for _, value in results)
    else:
        right = now.literal or equation.op(now, after, opens_right)
    text = f"{left} -> {right}"
    is_sound = left != right and equation.unknowns == unknowns
    return text if is_sound and len(text) <= _LONGEST_EQUATION else None


def _replacements(
    change: Change, root: Line | None = None, only_its_own: bool = True
) -> dict[Id, Id]:
    """For values that were replaced: what their users use now.

    A rewrite may give any op other operands that are not equal to the old. So, with a `root`, the
    evidence is only what happened elsewhere to its results and to block arguments.
    """
    found: dict[Id, Id] = {}
    for was, value in _operand_changes(change, root):
        is_evidence = (
            not (root and only_its_own) or isinstance(was, ArgumentId) or was.owner == root.id
        )
        if is_evidence and was not in found and _is_given_up(was, change):
            found[was] = value
    return found


def _operand_changes(change: Change, root: Line | None) -> list[tuple[Id, Id]]:
    pairs: dict[tuple[Id, Id], None] = {}
    for then, now in change.kept:
        old, new = then.operands, now.operands
        if then.op == now.op and len(old) == len(new) and not (root and then.owner == root.id):
            pairs |= dict.fromkeys(
                pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]
            )
    return list(pairs)


def _other_uses(change: Change, root: Line) -> list[str]:
    """Operands that changed in some ops only, such as a condition inside the `if` that tests it."""
    then, now = _spellings(change.old), _spellings(change.new)
    replaced = _replacements(change, root)
    return [
        f"{then[was]} with {literal_of(change.after, value) or now[value]}"
        for was, value in _operand_changes(change, root)
        if was not in replaced and then[was] != now[value]
    ]


def _is_given_up(value: Id, change: Change) -> bool:
    """An operand can change for the user's own reasons; a replaced value is gone everywhere."""
    tag = value.owner
    if isinstance(tag, OpId) and tag not in change.after:
        return True
    older = (line for line in change.after.values() if line.id in change.before)
    return not any(value in line.operands for line in older if line.owner != tag)


def _replacement_facts(change: Change, root: Line | None = None) -> list[str]:
    then = _spellings(change.old)
    now = _spellings(change.new)
    facts = []
    for old, new in _replacements(change, root).items():
        constant = literal_of(change.after, new)
        if constant is not None and (root or new not in change.before):
            facts.append(f"{then[old]} is {constant}")
        elif then[old] != now[new]:
            verb = "is now" if old.owner == new.owner else "is"
            facts.append(f"{then[old]} {verb} {now[new]}")
    return facts


def _spellings(lines: Iterable[Line]) -> Mapping[Id, str]:
    spelled: dict[Id, str] = {}
    for line in lines:
        spelled |= zip(line.values, value_names(line.text), strict=False)
    return spelled


def overview(change: Change, root: Line | None = None, or_changes: bool = True) -> list[str]:
    """What happened, by kinds of op. If that is nothing, `or_changes` names the lines."""
    parts: list[str] = []
    reshaped: list[str] = []
    became = [(then, now) for then, now in change.kept if then.op != now.op]
    if root and root.id not in change.after:
        parts.append("it is removed")
    elif root and line_id(root.id, 1) in change.before and change.after[root.id].op == root.op:
        parts += (reshaped := _reshaping(change, root))
    if became:
        parts.append(tally(f"{then.op} becomes {now.op}" for then, now in became))
    if root and (facts := _replacement_facts(change, root)):
        parts.append(_few(facts))
    if root and (uses := _other_uses(change, root)):
        parts.append(f"replaces uses of {_few(uses)}")
    if removed := [line.op for line in change.removed if line is not root]:
        parts.append(f"removes {tally(removed)}")
    if change.added:
        parts.append(f"adds {tally(line.op for line in change.added)}")
    same = [(then, now) for then, now in change.kept if now.op and then.op == now.op]
    if root and root.id in change.after and not reshaped and not became:
        parts += _rewording(root, change.after[root.id])
    if root and _swaps_regions(change, root):
        parts.append("its two regions change places")
    elif moved := [now for then, now in same if then.indent != now.indent or then == now]:
        parts.append(f"moves {_few(line.title for line in moved)}")
    blocks = sum(line.is_label for line in change.old if line.id not in change.after)
    if blocks:
        parts.append(f"removes {blocks} block{'s' * (blocks > 1)}")
    if or_changes and not parts:
        owners = dict.fromkeys(line.owner for line in (*change.old, *change.new))
        kept = (change.after[tag] for tag in owners if tag in change.after)
        names = [line.title.split("(")[0].strip(" :") for line in kept]
        parts.append(f"changes {_few(names)}" if names else "changes the IR")
    return parts


def _swaps_regions(change: Change, root: Line) -> bool:
    def regions(lines: Mapping[Id, Line]) -> list[list[Id]]:
        ids = list(lines)
        marks = [ids.index(own) for own in (line_id(root.id, n) for n in range(3)) if own in lines]
        return [ids[start + 1 : end] for start, end in itertools.pairwise(marks)]

    then = regions(change.before)
    return len(then) == 2 and any(then) and then[::-1] == regions(change.after)


def _rewording(then: Line, now: Line) -> list[str]:
    was, stands = differing_stretch(then.text.strip(), now.text.strip())
    if was == stands or len(was + stands) > _LONGEST_EQUATION:
        return []
    if was and stands:
        return [f"`{was}` becomes `{stands}`"]
    return [f"it loses `{was}`" if was else f"it gains `{stands}`"]


def _reshaping(change: Change, root: Line) -> list[str]:
    def regions(lines: Mapping[Id, Line]) -> int:
        return sum(line.owner == root.id and line.opens_region for line in lines.values())

    now = change.after[root.id]
    counts = {
        "results": (len(root.results), len(now.results)),
        "regions": (regions(change.before), regions(change.after)),
    }
    return [f"its {what} go from {a} to {b}" for what, (a, b) in counts.items() if a != b]


def tally(names: Iterable[str]) -> str:
    counts = Counter(names).most_common()
    return _few(name if n == 1 else f"{name} ({n} times)" for name, n in counts)


def _few(items: Iterable[str]) -> str:
    return in_words(items, most=4)
