"""Run our own passes, one rewrite at a time. xDSL is loaded only for IR that they can change."""

import importlib
from collections.abc import Callable, Iterator
from typing import Any

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op
from explorer.errors import InputError, UsageError
from explorer.intake.disguise import NAMELESS, restored
from explorer.ir.pipeline import Pass, offer
from explorer.ir.read.source import Place
from explorer.passes import CATALOGUE, USER_PASS
from explorer.workers.child import announce


def has_work(pass_: Pass, text: str) -> bool:
    """A pass with a rule switched off is loaded in any case, to check the rule's name."""
    return bool(pass_.options) or any(word in text for word in CATALOGUE[pass_.name].triggers)


def load(pass_: Pass, rule_files: tuple[str, ...] = ()) -> tuple[Any, ...]:
    """The rules of a pass of ours, less those switched off. `rule_files` are the user's."""
    announce(f"running {pass_.name}")
    if CATALOGUE[pass_.name].fixup:
        return ()
    importlib.import_module("explorer.engine.bridge.mirror")
    module = importlib.import_module(f"explorer.rules.{CATALOGUE[pass_.name].rules}")
    if pass_.name == USER_PASS:
        rules = [rule for file in rule_files for rule in module.load_file(file)]
    else:
        rules = module.RULES
    names = [rule.name for rule in rules]
    for name in pass_.switched_off:
        if name not in names:
            raise UsageError(f"{pass_.name} has no rule '{name}'; {offer(name, names)}")
    return tuple(rule for rule in rules if rule.name not in pass_.switched_off)


def rewrites(
    top: Op, pass_: Pass, place: Callable[[Any], Place], rules: tuple[Any, ...] | None = None
) -> Iterator[tuple[Any, Any]]:
    """Changes `top` in place. After each rewrite, yields its rule and its root's location."""
    if fixup := CATALOGUE[pass_.name].fixup:
        module, function = fixup.split(".")
        fixes = getattr(importlib.import_module(f"explorer.engine.fixups.{module}"), function)
        for root in mlir.nested(top, pass_.anchors):
            yield from fixes(root, place)
        return
    rules = load(pass_) if rules is None else rules
    if pass_.name == USER_PASS:
        from explorer.engine.bridge.user_driver import UserDriver

        yield from UserDriver(top, pass_.anchors, place).rewrites(rules)
        return
    from explorer.dialects.opaque import name_of
    from explorer.engine.bridge.mirror import Mirror
    from explorer.rules.rule import Changes, RefusalError

    by_op: dict[str, list[Any]] = {}
    for rule in rules:
        for name in rule.ops:
            by_op.setdefault(name, []).append(rule)

    def is_wanted(function: Op) -> bool:
        return has_work(pass_, restored(mlir.printed(function, use_local_scope=True)))

    mirror, targets = Mirror(top, is_wanted), mlir.nested(top, pass_.anchors)
    roots = [copy for copy, op in mirror.handles.items() if op in targets]
    is_changed = True
    while is_changed:
        is_changed = False
        for op in [op for root in roots for op in root.walk()]:
            for rule in by_op.get(name_of(op), ()) if op in mirror.handles else ():
                changes, location = Changes(), mirror.handles[op].location
                try:
                    if rule.apply(op, changes) is not None:
                        continue
                except RefusalError as refusal:
                    where = place(mirror.handles[refusal.op].location)
                    raise InputError(f"{pass_.name} refuses: {refusal}", *where) from None
                mirror.sync(location, changes)
                if name_of(op) == "builtin.module":  # no NV op is left, and the copy is stale
                    _restore_spirv_modules(top)
                    yield rule, location
                    return
                yield rule, location
                is_changed = True
                break


def disguised_modules(top: Op) -> list[Op]:
    return [op for op in mlir.find(top, "gpu.module") if "addressing_model" in op.attributes]


def _restore_spirv_modules(top: Op) -> None:
    for old in disguised_modules(top):
        attributes = mlir.attributes_of(old)
        if NAMELESS in attributes["sym_name"].value:
            del attributes["sym_name"]
        place = {"loc": old.location, "ip": mlir.ir.InsertionPoint(old)}
        new = mlir.ir.Operation.create("spirv.module", attributes=attributes, regions=1, **place)
        old.regions[0].blocks[0].append_to(new.regions[0])
        old.erase()


def run_whole(
    top: Op, pass_: Pass, place: Callable[[Any], Place], rule_files: tuple[str, ...] = ()
) -> None:
    for _ in rewrites(top, pass_, place, load(pass_, rule_files)):
        pass
