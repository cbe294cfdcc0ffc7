"""Turn each state of the IR into a listing in the user's own names."""

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op
from explorer.engine.builtin.parse import Parsed
from explorer.engine.listing import names
from explorer.engine.listing.placement import keep_constants_in_place
from explorer.engine.listing.tags import Tags, arguments_of, tagged_text
from explorer.intake.disguise import real_op_name, restored
from explorer.ir.change import Change, compare
from explorer.ir.equivalence import shape_of
from explorer.ir.ids import NO_ID, AliasId, ArgumentId, Id, OpId, ResourceId, ResultId, numbered
from explorer.ir.lexer import replace_labels
from explorer.ir.lines import ADDRESSING, CAST, Line, by_id
from explorer.ir.read.rows import Row, RowReader, listing_of
from explorer.ir.read.source import Place


class Recorder:
    _is_whole = True

    def __init__(self, parsed: Parsed, tags: Tags | None = None) -> None:
        self.tags = tags or Tags()
        self.names = names.ValueNames()
        self.lines: dict[Id, Line] = {}
        self.tagged = ""
        """MLIR's own print of the last state."""
        self._blocks = names.BlockNames()
        self._reader = RowReader()
        self._aliases = parsed.aliases()
        self._header = _numbered(AliasId, self._aliases.definitions())
        self._footer = _numbered(ResourceId, parsed.resources())
        self._tag_source(parsed)
        self.capture(parsed.top)

    def _tag_source(self, parsed: Parsed) -> None:
        for op in mlir.walk(parsed.top):
            place = parsed.position(op.location)
            self._adopt(parsed, self.tags.give_op(op), place)
            for argument in arguments_of(op):
                groups = parsed.argument_name(parsed.position(argument.location))
                argument_tag = self.tags.give_argument(argument, op.name)
                if groups:
                    self.names.assign(argument_tag, groups)

    def _adopt(self, parsed: Parsed, tag: Id, place: Place) -> None:
        """Give an op the line and the names that it has in the source."""
        record = self.tags.records[tag]
        line, column = parsed.as_written(place)
        record.line, record.column = line or 0, column or 0
        groups = parsed.result_names(place)
        if groups and sum(count for _, count in groups) == len(record.types):
            self.names.assign(tag, groups)
        if label := parsed.label_before(place):
            self._blocks.assign(tag, label)

    def _ops(self, top: Op) -> list[Op]:
        return mlir.walk(top)

    def _tagged_text(self, top: Op) -> str:
        return tagged_text(top)

    def capture(
        self,
        top: Op,
        touched: list[Op] | None = None,
        by_fold: bool = True,
        is_lowering: bool = False,
    ) -> Change:
        """Record `top`. `touched` saves a walk of all ops: it has the new ones, and each op whose
        location one of these has taken."""
        whole = touched is None or not by_fold
        fresh = self.tags.refresh(self._ops(top) if touched is None else touched, whole)
        rows = self._print(top)
        ops = {tag: self.tags.records[tag].op for tag in fresh}
        witnesses = self._unlowered() if is_lowering else self.lines
        if fresh and (replacements := names.replacements(rows, witnesses, ops)):
            self.tags.inherit(replacements)
            rows = self._print(top)
        made = (tag for tag in fresh if is_lowering and tag in self.tags.records)
        lowered = {tag: self.tags.records[tag].model for tag in made}
        if self.lines:
            rows = keep_constants_in_place(rows, list(self.lines.values()), lowered)
        self._name_heirs(rows, lowered)
        # An op inside a vector.mask has no name until a fold takes it out.
        is_nameless = any(row.results and row.id not in self.names for row in rows if not row.line)
        renamed = (whole or bool(fresh) or is_nameless) and self._name_new_values(rows)
        if self.names.resolve_clashes(rows) or renamed:
            self._reader.forget_lines()
        blocks = self._blocks.label(rows, self._is_whole) if "^" in self.tagged else {}
        body = [row.line or self._render(row, blocks) for row in rows]
        before = self.lines
        self.lines = by_id((*self._header, *body, *self._footer))
        return self._change_since(before)

    def _change_since(self, before: dict[Id, Line]) -> Change:
        return compare(before, self.lines)

    def go_on_from(self, lines: dict[Id, Line], tagged: str) -> None:
        """From a state that another recorder saw, which may have renamed values."""
        self.lines, self.tagged = lines, tagged
        self._reader.forget_lines()

    def spare_cast(self, wish: str) -> tuple[Id, str]:
        """An id and a name that nothing else has had, or will have."""
        tag, name = self.tags.spare(CAST), self.names.unused(wish)
        self.names.assign(tag, ((name, 1),))
        return tag, name

    def spelled(self, type_: str) -> str:
        """As a listing has it."""
        return self._aliases.restore(restored(type_), 0)

    def _unlowered(self) -> dict[Id, Line]:
        """The operands of a lowered op say nothing of those that it had."""
        records = self.tags.records
        return {
            id_: line
            for id_, line in self.lines.items()
            if not line.op or records[id_].op == line.op
        }

    def _print(self, top: Op) -> list[Row]:
        self.tagged = self._tagged_text(top)
        return self._reader.read(self.tagged)

    def _name_new_values(self, rows: list[Row]) -> bool:
        """Returns whether a value that had a name is now spelled otherwise."""
        recounted = []
        moves = {new: old for old, new in names.substitutions(rows, self.lines)}
        for row in rows:
            if row.line:
                continue
            if row.results and row.id not in self.names:
                self._name(row.id, row.results, row, moves.get(row.id, NO_ID))
            elif row.results and self.names.count(row.id) != row.results:
                recounted.append(row)
            for value in row.values:
                if isinstance(value, ArgumentId) and value not in self.names:
                    self._name(value, 1, None, moves.get(value, NO_ID))
        if recounted:
            used = {value for line in self.lines.values() if not line.op for value in line.values}
            used |= {value for row in rows if row.line for value in row.values}
            for row in recounted:
                self.names.recount(row.id, row.results, {value: value for value in used} | moves)
        return bool(recounted)

    def _name_heirs(self, rows: list[Row], lowered: dict[Id, Id]) -> None:
        """The last value that a conversion makes for an op stands for it, in another type."""
        if not lowered:
            return
        present = {row.id for row in rows}
        heirs: dict[Id, Row] = {}
        for row in (row for row in rows if row.id in lowered and row.results == 1):
            last = heirs.get(lowered[row.id])
            if not (last and last.op == "llvm.insertvalue" and row.op in ADDRESSING):
                heirs[lowered[row.id]] = row
        for model, heir in heirs.items():
            line = self.lines.get(model)
            is_gone = line and not line.opens_region and model not in present
            if is_gone and self.names.count(model) == 1:
                self.names.assign(heir.id, self.names.groups(model))

    def _name(self, tag: Id, count: int, row: Row | None, replaced: Id) -> None:
        """A copy or a translation is named after its original; the rest, after what they are."""
        record = self.tags.records[tag]
        # Outlining turns values into arguments, and arguments into ops.
        is_outlined = row is None or (
            isinstance(replaced, ArgumentId) and record.op.startswith("gpu.")
        )
        if self._is_copy(tag, row) and self.names.count(record.model) == count:
            self.names.assign(tag, self.names.groups(record.model))
        elif (
            isinstance(replaced, ResultId) and count == 1 and "#" not in self.names.spell(replaced)
        ):
            self.names.assign(tag, ((self.names.spell(replaced), 1),))
        elif is_outlined and self.names.count(replaced) == count == 1:
            self.names.assign(tag, self.names.groups(replaced))
        else:
            wish = names.wished_name(row, record.op) if row else "%arg"
            self.names.assign(tag, ((self.names.unused(wish), count),))

    def _is_copy(self, tag: Id, row: Row | None) -> bool:
        record = self.tags.records[tag]
        if row is None:
            return isinstance(record.model, ArgumentId)
        original = self.lines.get(record.model)
        if original is None:
            return False
        if original.op == record.op:
            return not row.is_constant or original.text.endswith(row.parts[1])
        is_translation = record.op.startswith("spirv.") and not original.op.startswith("spirv.")
        return is_translation and row.is_constant == original.is_constant

    def _render(self, row: Row, blocks: dict[tuple[int, str], str]) -> Line:
        record = self.tags.records.get(row.id.owner)
        origin = record.line if record else 0
        words, values = [self.names.spell(value) for value in row.values], row.values
        if row.results:
            words[0], defined = self.names.definition(row.id)
            values = defined + values[1:]
        text = "".join(map(str.__add__, row.parts, words)) + row.parts[-1]
        has_blocks = "^" in text
        if has_blocks:
            text = replace_labels(text, lambda name: blocks.get((row.region, name), name))
        text = restored(text)
        op = real_op_name(record.op, text) if record and isinstance(row.id, OpId) else ""
        line = Line(row.id, self._aliases.restore(text, origin), op, values, origin)
        row.line = None if has_blocks else line
        return line


def _numbered(kind: type[Id], texts: list[str]) -> list[Line]:
    return [Line(numbered(kind, index), text) for index, text in enumerate(texts)]


def same_ir(first: Op, second: Op) -> bool:
    def shape(top: Op) -> object:
        copy, tags = mlir.clone(top), Tags()
        for op in mlir.walk(copy):
            tags.give_op(op)
            for argument in arguments_of(op):
                tags.give_argument(argument, op.name)
        return shape_of(listing_of(RowReader().read(tagged_text(copy))))

    return mlir.printed(first) == mlir.printed(second) or shape(first) == shape(second)
