"""Notice when rewrites bring the IR back to an earlier state."""

from collections.abc import Hashable


class Cycles:
    def __init__(self, start: Hashable) -> None:
        self._seen = {hash(start): 0}
        self.rules: list[str] = []

    def after(self, rule: str, state: Hashable) -> list[str]:
        """The rules that fired since the IR was last in this state; empty if it never was."""
        self.rules.append(rule)
        return self.rules[self._seen.setdefault(hash(state), len(self.rules)) :]
