"""Keep the tags of IR that is only text, and record it as the built-in engine's IR is recorded."""

from typing import Any

from explorer.engine.external import program
from explorer.engine.external.source import ForeignParsed
from explorer.engine.listing.recorder import Recorder
from explorer.engine.listing.tags import Record, Tags
from explorer.ir.ids import NO_ID, ArgumentId, Id, OpId
from explorer.ir.locations import call_site, first_tag
from explorer.ir.read.printout import Holder, Printout, TextOp


class TextTags(Tags):
    def __init__(self) -> None:
        super().__init__()
        self.unlocated: dict[Id, list[Id]] = {}
        """For each op, the arguments that are printed without a location, such as a loop's."""

    @staticmethod
    def _is_op(holder: Any) -> bool:
        return isinstance(holder, TextOp)

    @staticmethod
    def _set(holder: Any, tag: str) -> None:
        holder.tag = tag

    @staticmethod
    def _describe(op: Any) -> Record:
        return Record(op.name, op.parent.name if op.parent else "", (op.types,) * op.results)

    def give_argument(self, argument: Any, owner: str, model: Id = NO_ID) -> Id:
        return self.give(argument, Record(owner, "", ()), model)

    def refresh(self, ops: list[Any], whole: bool) -> list[Id]:
        self._fresh = {}
        bearers: dict[Id, list[TextOp]] = {}
        for op in ops:
            op.tag = first_tag(op.location)
            if isinstance(op.tag, OpId) and "callsite(" not in op.location:
                bearers.setdefault(op.tag, []).append(op)
            else:
                self.records[self.give_op(op, op.tag)].site = call_site(op.location)
        for tag, rivals in bearers.items():
            if len(rivals) > 1 or rivals[0].name != self.records[tag].op:
                self._settle(tag, self.records[tag], rivals)
        taken: set[Id] = set()
        for op in ops:
            earlier = self.unlocated.get(first_tag(op.location), [])
            is_alike = len(earlier) == len(_unlocated(op))
            for index, argument in enumerate(op.arguments):
                is_known = is_alike and not argument.location
                argument.tag = earlier[index] if is_known else first_tag(argument.location)
                if not isinstance(argument.tag, ArgumentId) or argument.tag in taken:
                    self.give_argument(argument, op.name, argument.tag)
                taken.add(argument.tag)
        return list(self._fresh)

    def remember(self, top: Printout) -> None:
        """Make the tags that were given the ones that the IR has."""
        self.unlocated = {op.tag: [each.tag for each in _unlocated(op)] for op in top.ops}
        for op in top.ops:
            for holder in (op, *op.arguments):
                holder.location = holder.location and f'("{holder.tag}")'


def _unlocated(op: TextOp) -> list[Holder]:
    return [argument for argument in op.arguments if not argument.location]


class TextRecorder(Recorder):
    tags: TextTags

    def __init__(self, parsed: ForeignParsed) -> None:
        self.top: Printout = parsed.top
        self.resources = "\n".join(parsed.resources())
        super().__init__(parsed, TextTags())

    def _tag_source(self, parsed: Any) -> None:
        """Only the generic form says where every argument was written."""
        generic: dict[tuple[str, str], TextOp] = {}
        if any(map(_unlocated, self.top.ops)):
            text = parsed.printed("--mlir-print-op-generic", *program.WITH_LOCATIONS)
            generic = {(op.name, op.location): op for op in Printout(text).ops}
        for op in self.top.ops:
            self._adopt(parsed, self.tags.give_op(op), parsed.place_in(op.location))
            twin = generic.get((op.name, op.location), op)
            twins = twin.arguments if len(twin.arguments) == len(op.arguments) else op.arguments
            for argument, other in zip(op.arguments, twins, strict=True):
                tag = self.tags.give_argument(argument, op.name)
                place = parsed.place_in(argument.location or other.location)
                if groups := parsed.argument_name(place):
                    self.names.assign(tag, groups)
        self.tags.remember(self.top)

    def _ops(self, top: Any) -> list[Any]:
        self.top = top
        return top.ops

    def _tagged_text(self, top: Any) -> str:
        self.tags.remember(top)
        return "\n".join(top.lines())
