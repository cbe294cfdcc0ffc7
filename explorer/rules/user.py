"""Load a user's rules, and turn all that they can do wrong into a message. Only workers do this."""

import ast
import contextlib
import inspect
import os
import re
import signal
import sys
import traceback
import types
from collections.abc import Iterator
from pathlib import Path

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from explorer import limits
from explorer.errors import InputError
from explorer.ir.trace import StepKind
from explorer.passes import USER_ACTIVITY
from explorer.rules.rule import Changes, Rule
from explorer.workers.child import LOCATION_BYTES, announce
from explorer.workers.usage import own_seconds

LOAD_SECONDS = 15.0
_GRACE_SECONDS = 2.0


class _OverrunError(BaseException):
    """Not an `Exception`, so that the rule's own handlers let it pass."""


class UserRule:
    """A user's `Rule` or `RewritePattern`, which others can treat as a rule of ours."""

    def __init__(self, theirs: Rule | RewritePattern, file: str, line: int) -> None:
        self._theirs, self._file = theirs, file
        own = type(theirs)
        self.is_xdsl_pattern = isinstance(theirs, RewritePattern)
        # A pipeline must be able to name it.
        self.name = re.sub(r"[\s,{}\"']+", " ", str(getattr(theirs, "name", own.__name__))).strip()
        described = (own.__dict__.get("__doc__") or "").strip().partition("\n")[0].rstrip(".")
        is_generated = described.startswith(f"{own.__name__}(")  # by `dataclass`
        self.equation = str(getattr(theirs, "equation", "" if is_generated else described))
        self.equation = self.equation or self.name
        ops = getattr(theirs, "ops", ())
        self.ops: tuple[str, ...] = (ops,) if isinstance(ops, str) else tuple(ops)
        """Empty for a rule that looks at every op."""
        self.reasons = dict(getattr(theirs, "reasons", {}))
        """A reason that is no key here is given in words."""
        kind = own.__dict__.get("kind")
        self.kind = StepKind(kind) if kind in (StepKind.FOLD, StepKind.DCE) else StepKind.PATTERN
        self.place = f"{os.path.basename(file)}:{line}"
        self._location = self.place[-LOCATION_BYTES:].encode("ascii", "replace").decode()

    def blamed(self, words: str) -> str:
        return f"{self.place}: the rule {self.name} {words}"

    def apply(self, op: Operation, changes: Changes) -> str | None:
        announce(USER_ACTIVITY, limits.PASS_SECONDS + _GRACE_SECONDS, self._location)
        before = _state(op)
        with _guard(self._file, self.place, f"the rule {self.name}", limits.PASS_SECONDS):
            if isinstance(self._theirs, RewritePattern):
                self._theirs.match_and_rewrite(op, rewriter := PatternRewriter(op))
                has_fired = rewriter.has_done_action or _state(op) != before
                return None if has_fired else "the pattern does not match"
            reason: object = self._theirs.apply(op, changes)
        if reason is None:
            return None
        if not isinstance(reason, str):
            advice = "return None after a rewrite, or else the reason in words"
            raise InputError(self.blamed(f"returned a {type(reason).__name__}; {advice}"))
        if changes.is_used or _state(op) != before:
            raise InputError(self.blamed(f"changed the IR, and then declined with '{reason}'"))
        return reason


def _state(op: Operation) -> object:
    neighbours = op.parent, op.prev_op, op.next_op
    return neighbours, tuple(op.operands), dict(op.attributes), dict(op.properties)


def load_file(file: str) -> list[UserRule]:
    """The file's `RULES`, or else one of each of its classes of rule. It is read afresh."""
    name = os.path.basename(file)
    announce(USER_ACTIVITY, LOAD_SECONDS + _GRACE_SECONDS)
    try:
        source = Path(file).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    module = sys.modules["explorer_user_rules"] = types.ModuleType("explorer_user_rules")
    module.__file__ = file
    with _guard(file, name, "the file", LOAD_SECONDS):
        exec(compile(source, file, "exec", dont_inherit=True), module.__dict__)
        nodes = ast.walk(ast.parse(source))
        lines = {node.name: node.lineno for node in nodes if isinstance(node, ast.ClassDef)}
        listed = module.__dict__.get("RULES") or _classes(module)
        found = [rule() if isinstance(rule, type) else rule for rule in listed]
        strangers = [rule for rule in found if not isinstance(rule, Rule | RewritePattern)]
        found = [] if strangers else found
        rules = [UserRule(rule, file, lines.get(type(rule).__name__, 1)) for rule in found]
    if strangers:
        raise InputError(f"{name}: RULES holds a {type(strangers[0]).__name__}, which is no rule")
    if not rules:
        wanted = "explorer.rules.Rule with an `apply`, or of xDSL's RewritePattern"
        raise InputError(f"{name} has no rule; it needs a subclass of {wanted}")
    return rules


def _classes(module: types.ModuleType) -> list[type]:
    """A class that only serves as a base of others is no rule itself."""
    classes = dict.fromkeys(filter(inspect.isclass, module.__dict__.values()))
    own = [
        cls for cls in classes if cls.__module__ == module.__name__ and not inspect.isabstract(cls)
    ]
    bases = {base for cls in own for base in cls.__mro__[1:] if not hasattr(base, "ops")}
    return [cls for cls in own if cls not in bases and _rewrites(cls)]


def _rewrites(cls: type) -> bool:
    return cls.apply is not Rule.apply if issubclass(cls, Rule) else issubclass(cls, RewritePattern)


@contextlib.contextmanager
def _guard(file: str, place: str, who: str, seconds: float) -> Iterator[None]:
    """The pool would end a hang too, but could not tell its line."""
    deadline = own_seconds() + seconds

    def on_alarm(*_: object) -> None:
        if (left := deadline - own_seconds()) < 0.01:
            raise _OverrunError
        signal.setitimer(signal.ITIMER_REAL, left)

    handler = signal.signal(signal.SIGALRM, on_alarm)
    timer = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    except (Exception, SystemExit, _OverrunError) as error:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == file]
        words = f"raised {type(error).__name__}: {' '.join(str(error).split())[:500]}"
        if isinstance(error, _OverrunError):
            words = f"did not finish in {seconds:.0f} s"
        elif isinstance(error, SyntaxError) and error.filename == file:
            lines, words = [error.lineno], f"is not Python: {error.msg}"
        place = f"{os.path.basename(file)}:{lines[-1]}" if lines else place
        raise InputError(f"{place}: {who} {words.removesuffix(': ')}") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
