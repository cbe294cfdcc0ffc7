"""Reads PTX, as LLVM, Triton and nvcc write it."""

import re
from dataclasses import dataclass, field, replace

from explorer import limits
from explorer.errors import InputError
from explorer.ir.ptx import (
    Address,
    Function,
    Instruction,
    Module,
    Operand,
    Register,
    Sink,
    Special,
    Symbol,
    Variable,
    Vector,
)
from explorer.ir.read.ptx_tokens import END, Tokens, is_name, shown
from explorer.ir.read.ptx_variables import SPACES, Declaration, Variables

_LINKAGES = ".visible", ".extern", ".weak", ".common"
_NOTES = ".loc", ".file", ".pragma", ".section"
_TUNING = (
    ".maxntid", ".reqntid", ".minnctapersm", ".maxnctapersm", ".maxnreg", ".noreturn",
    ".reqnctapercluster", ".explicitcluster", ".maxclusterrank", ".blocksareclusters",
    ".abi_preserve", ".abi_preserve_control",
)  # fmt: skip
_COMPONENTS = dict(zip("xyzwrgba", "xyzwxyzw", strict=True))
_SPECIAL = re.compile(
    r"%(?:(?:n?(?:tid|ctaid|clusterid)|cluster_n?ctaid)(?:\.[xyzw])?|laneid|n?warpid|n?smid|gridid"
    r"|is_explicit_cluster|cluster_n?ctarank|lanemask_(?:eq|[lg][et])|clock(?:_hi|64)?"
    r"|pm[0-7](?:_64)?|envreg\d\d?|globaltimer(?:_lo|_hi)?|reserved_smem_offset_\w+"
    r"|(?:total|aggr|dynamic)_smem_size|current_graph_exec)"
)
_SELECTOR = re.compile(r"[bh][0-7]{1,4}")
_BEGINNING = re.compile(
    r"\ufeff?(?:\s++|//[^\n]*+)*+"
    r"(?:\.[a-z]|/\*|(?:@!?%?\w++\s++)?[a-z][\w.:]*+[^\n\"=;/]*+;)"
)


def is_ptx(text: str) -> bool:
    """No MLIR begins with a directive, a block comment or a statement that ends in `;`."""
    return bool(_BEGINNING.match(text))


def read_ptx(text: str) -> Module:
    if len(text) > limits.SOURCE_BYTES:
        raise InputError(f"the PTX is longer than the limit of {limits.SOURCE_BYTES:,} bytes")
    return _Reader(Tokens(text.removeprefix("\ufeff"))).module()


@dataclass
class _Scope:
    """What is declared between two braces."""

    suffix: str = ""
    names: dict[str, Declaration | None] = field(default_factory=dict)
    """None for a variable or a label."""
    ranges: dict[str, tuple[int, Declaration]] = field(default_factory=dict)
    """`%r<8>` declares `%r0` to `%r7`."""
    found: dict[str, Operand] = field(default_factory=dict)
    """What names have stood for since the last declaration."""

    def register(self, name: str) -> Declaration | None:
        if name in self.names or not self.ranges:
            return self.names.get(name)
        for digits in range(1, min(len(name), 20)):
            if not name[-digits].isdigit():
                break
            count, declared = self.ranges.get(name[:-digits], (0, None))
            if int(name[-digits:]) < count and (digits == 1 or name[-digits] != "0"):
                return declared
        return None


@dataclass
class _Body:
    instructions: list[Instruction] = field(default_factory=list)
    registers: dict[str, str] = field(default_factory=dict)
    variables: list[Variable] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)
    branch_targets: dict[str, tuple[str, ...]] = field(default_factory=dict)


class _Reader:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._declarations = Variables(tokens, self._symbol)
        self._functions: dict[str, Function] = {}
        self._variables: dict[str, Variable] = {}
        self._externs: set[str] = set()
        self._aliases: dict[str, str] = {}
        self._uses: dict[str, int] = {}
        """The first line to use each name that only the module can declare."""
        self._labels = _labels_by_brace(tokens.words)
        self._scopes: list[_Scope] = []
        self._scope_count = 0
        self._body = _Body()

    def module(self) -> Module:
        tokens = self._tokens
        version, target = self._header()
        while tokens.peek() != END:
            self._definition()
        for name, line in self._uses.items():
            if name not in self._functions and name not in self._variables:
                raise InputError(f"{shown(name)} is not declared", line)
        for alias, name in self._aliases.items():
            if name in self._functions:
                self._functions[alias] = replace(self._functions[name], name=alias)
        return Module(version, target, self._functions, tuple(self._variables.values()))

    def _header(self) -> tuple[tuple[int, int], str]:
        tokens = self._tokens
        if not tokens.accept(".version"):
            tokens.unexpected("the .version that PTX begins with")
        version = re.fullmatch(r"([0-9]{1,3})\.([0-9]{1,3})", tokens.peek())
        version = version or tokens.unexpected("a version, such as 8.0")
        tokens.take()
        tokens.expect(".target")
        names = [tokens.name("a target") for _ in tokens.each()]
        target = next((name for name in names if re.fullmatch(r"sm_\d{2,3}[a-z]?", name)), None)
        return (int(version[1]), int(version[2])), target or tokens.fail(
            ".target names no architecture, such as sm_80"
        )

    def _definition(self) -> None:
        tokens = self._tokens
        linkage = tokens.take() if tokens.peek() in _LINKAGES else ""
        if tokens.peek() in (".entry", ".func"):
            self._function()
        elif tokens.peek() in SPACES:
            self._module_variables(linkage == ".extern")
        elif linkage:
            tokens.unexpected("a function or a variable")
        elif tokens.accept(".address_size"):
            if (bits := tokens.count()) != 64:
                tokens.fail(f"addresses must have 64 bits, not {bits}")
        elif tokens.accept(".alias"):
            alias = tokens.name()
            tokens.expect(",")
            self._aliases[alias] = self._symbol().name
            tokens.expect(";")
        elif tokens.peek() in _NOTES:
            self._skip_note()
        elif not tokens.accept(";"):
            tokens.unexpected("a directive, such as .entry")

    def _module_variables(self, is_extern: bool) -> None:
        tokens = self._tokens
        declared = self._declarations.declaration()
        for _ in tokens.each(";"):
            name = tokens.name()
            is_known = name in self._variables
            if name in self._functions or (
                is_known and not is_extern and name not in self._externs
            ):
                tokens.fail(f"{shown(name)} is declared twice")
            variable = self._declarations.variable(declared, name)
            if not (is_extern and is_known):
                self._variables[name] = variable
                (self._externs.add if is_extern else self._externs.discard)(name)

    def _skip_note(self) -> None:
        """What changes nothing that a kernel computes."""
        tokens = self._tokens
        match tokens.take():
            case ".pragma":
                for _ in tokens.each(";"):
                    tokens.string()
            case ".section":
                tokens.take("a section's name")
                tokens.expect("{")
                tokens.skip_past("}")
            case ".file":
                tokens.count()
                tokens.string()
                while tokens.peek().startswith('"') or tokens.accept(","):
                    tokens.take()
            case _:
                for _ in ("file", "line", "column"):
                    tokens.count()
                while tokens.accept(","):
                    if tokens.name() == "function_name":
                        tokens.take()
                    while tokens.accept("+") or tokens.peek().isdigit():
                        tokens.count()

    def _function(self) -> None:
        tokens = self._tokens
        is_kernel, line = tokens.take() == ".entry", tokens.line
        if tokens.accept(".attribute"):
            self._declarations.skip_attribute()
        self._scopes, self._scope_count, self._body = [_Scope()], 0, _Body()
        results = () if is_kernel else self._parameters(is_kernel)
        name = tokens.name("the function's name")
        parameters = self._parameters(is_kernel)
        directives = self._directives()
        has_body = not tokens.accept(";")
        known = self._functions.get(name)
        if name in self._variables or (has_body and known and known.body is not None):
            raise InputError(f"{shown(name)} is defined twice", line)
        if has_body:
            self._block()
        self._scopes, body = [], self._body
        if has_body or not known:
            self._functions[name] = Function(
                name, line, is_kernel, parameters, results,
                tuple(body.instructions) if has_body else None, body.registers,
                tuple(body.variables), body.labels, body.branch_targets, directives,
            )  # fmt: skip

    def _parameters(self, is_kernel: bool) -> tuple[Variable, ...]:
        tokens = self._tokens
        return (
            tuple(self._parameter(is_kernel) for _ in tokens.each(")"))
            if tokens.accept("(")
            else ()
        )

    def _parameter(self, is_kernel: bool) -> Variable:
        tokens = self._tokens
        if tokens.peek() != ".param" and (is_kernel or tokens.peek() != ".reg"):
            tokens.unexpected(".param")
        declared = self._declarations.declaration()
        is_register = declared.space == "reg"
        name = self._declare(tokens.name(), declared if is_register else None)
        if is_register:
            self._named(name)
        return self._declarations.variable(declared, name)

    def _directives(self) -> dict[str, tuple[int, ...]]:
        tokens, found = self._tokens, {}
        while tokens.peek() in _TUNING or tokens.peek() in _NOTES:
            if tokens.peek() in _NOTES:
                self._skip_note()
                continue
            name = tokens.take()[1:]
            has_numbers = tokens.peek()[:1].isdigit()
            found[name] = tuple(tokens.count() for _ in tokens.each()) if has_numbers else ()
            if name in ("reqntid", "maxntid", "reqnctapercluster") and not (
                1 <= len(found[name]) <= 3 and all(found[name])
            ):
                tokens.fail(f".{name} takes one to three sizes above 0")
        return found

    def _block(self) -> None:
        """In the innermost scope."""
        tokens = self._tokens
        labels = self._labels.get(tokens.place, ())
        tokens.expect("{")
        for place in labels:
            self._declare(tokens.words[place], None, tokens.lines[place])
        with tokens.nested():
            while not tokens.accept("}"):
                self._statement()

    def _statement(self) -> None:
        tokens = self._tokens
        word = tokens.peek()
        if is_name(word) and tokens.peek(1) == ":":
            self._label()
        elif word == "@" or word[:1].isalpha():
            self._instruction()
        elif word == "{":
            self._scope_count += 1
            self._scopes.append(_Scope(f"#{self._scope_count}"))
            self._block()
            self._scopes.pop()
        elif word == ".reg" or word in SPACES:
            self._local_variables()
        elif word in _NOTES:
            self._skip_note()
        elif not tokens.accept(";"):
            tokens.unexpected("an instruction or '}'")

    def _label(self) -> None:
        tokens = self._tokens
        name = tokens.take() + self._scopes[-1].suffix
        tokens.take()
        if tokens.accept(".branchtargets"):
            self._body.branch_targets[name] = tuple(self._symbol().name for _ in tokens.each(";"))
        elif tokens.peek() in (".callprototype", ".calltargets"):
            tokens.skip_past(";")
        else:
            self._body.labels[name] = len(self._body.instructions)

    def _local_variables(self) -> None:
        tokens, scope = self._tokens, self._scopes[-1]
        declared = self._declarations.declaration()
        for _ in tokens.each(";"):
            name = tokens.name()
            if declared.space != "reg":
                variable = self._declarations.variable(declared, self._declare(name, None))
                self._body.variables.append(variable)
            elif tokens.accept("<"):
                if name in scope.ranges:
                    tokens.fail(f"{shown(name)} is declared twice")
                scope.ranges[name] = tokens.count(), declared
                scope.found.clear()
                tokens.expect(">")
            else:
                self._declare(name, declared)

    def _declare(self, name: str, register: Declaration | None, line: int = 0) -> str:
        scope = self._scopes[-1]
        if name in scope.names and name != "_":
            raise InputError(f"{shown(name)} is declared twice", line or self._tokens.line)
        scope.names[name] = register
        scope.found.clear()
        return name + scope.suffix

    def _instruction(self) -> None:
        tokens = self._tokens
        guard = self._predicate(tokens.accept("!")) if tokens.accept("@") else None
        name, line = tokens.name("an instruction"), tokens.line
        modifiers = []
        while tokens.peek().startswith("."):
            modifiers.append(tokens.take())
        name += "".join(modifiers)
        if name.count(".") > 32:
            tokens.fail(f"{shown(name)} has too many modifiers")
        is_call = name.partition(".")[0] == "call"
        operands = tuple(self._operand(is_call) for _ in tokens.each(";"))
        self._body.instructions.append(Instruction(name, operands, line, guard))

    def _predicate(self, is_negated: bool) -> Register:
        name = self._tokens.name("a predicate")
        found = self._named(name)
        if not isinstance(found, Register) or self._body.registers[found.name] != "pred":
            self._tokens.fail(f"{shown(name)} is not declared as a predicate")
        return Register(found.name, is_negated)

    def _operand(self, is_call: bool) -> Operand:
        tokens = self._tokens
        if tokens.accept("["):
            return self._address()
        if is_call and tokens.accept("("):
            return Vector(tuple(self._value() for _ in tokens.each(")")))
        first = self._vector_or_value()
        return Vector((first, self._value())) if tokens.accept("|") else first

    def _vector_or_value(self) -> Operand:
        if self._tokens.accept("{"):
            return Vector(tuple(self._value() for _ in self._tokens.each("}")))
        return self._value()

    def _value(self) -> Operand:
        tokens = self._tokens
        if _is_identifier(tokens.peek()):
            found = self._named(tokens.take())
            if isinstance(found, Symbol) and tokens.peek() in ("+", "-"):
                return Symbol(found.name, tokens.integer())
            return found
        if tokens.peek() in ("!", "-") and _is_identifier(tokens.peek(1)):
            if tokens.take() == "!":
                return self._predicate(is_negated=True)
            # Only the video instructions negate a register.
            self._named(name := tokens.take())
            return Special(f"-{name}")
        return tokens.constant()

    def _symbol(self) -> Symbol:
        name = self._tokens.peek()
        found = self._value()
        if not isinstance(found, Symbol):
            self._tokens.fail(f"{shown(name)} is no variable, function or label")
        return found

    def _address(self) -> Address:
        tokens = self._tokens
        base, offset = None, 0
        if _is_identifier(tokens.peek()):
            base = self._named(name := tokens.take())
            if not isinstance(base, Register | Symbol):
                tokens.fail(f"{shown(name)} cannot hold an address")
        if base is None or tokens.peek() in ("+", "-"):
            offset = tokens.integer()
        coordinates: list[Operand] = []
        while tokens.accept(","):
            more = self._vector_or_value()
            coordinates += more.items if isinstance(more, Vector) else [more]
        tokens.expect("]")
        tokens.accept(".unified")
        return Address(base, offset, tuple(coordinates))

    def _named(self, name: str) -> Operand:
        found = self._scopes[-1].found if self._scopes else {}
        if name not in found:
            found[name] = self._looked_up(name)
        return found[name]

    def _looked_up(self, name: str) -> Operand:
        if name == "_":
            return Sink()
        stem, _, part = name.partition(".")
        for scope in reversed(self._scopes):
            if declared := scope.register(stem):
                return self._register(stem + scope.suffix, part, declared)
            if name in scope.names:
                return Symbol(name + scope.suffix)
        if _SPECIAL.fullmatch(name):
            return Special(name)
        if name[0] == "%" and name not in self._variables and name not in self._functions:
            self._tokens.fail(f"the register {shown(name)} is not declared")
        self._uses.setdefault(name, self._tokens.line)
        return Symbol(name)

    def _register(self, name: str, part: str, declared: Declaration) -> Operand:
        """A vector register is a register for each component."""
        if _SELECTOR.fullmatch(part):
            return Special(f"{name}.{part}")
        components = tuple("xyzw4567"[: declared.length]) if declared.length > 1 else ()
        if part and _COMPONENTS.get(part) not in components:
            self._tokens.fail(f"{shown(name)} has no component {shown(part)}")
        names = [f"{name}.{each}" for each in (_COMPONENTS[part] if part else components)] or [name]
        self._body.registers.update(dict.fromkeys(names, declared.type))
        return Vector(tuple(map(Register, names))) if len(names) > 1 else Register(names[0])


def _is_identifier(word: str) -> bool:
    return bool(is_name(word)) and word != "WARP_SZ"


def _labels_by_brace(words: list[str]) -> dict[int, list[int]]:
    """A branch may come before its label, and must not take an outer one of the same name."""
    found: dict[int, list[int]] = {}
    braces: list[int] = []
    for place, word in enumerate(words):
        if word == "{":
            braces.append(place)
        elif word == "}" and braces:
            braces.pop()
        elif word == ":" and braces and _is_identifier(words[place - 1]):
            found.setdefault(braces[-1], []).append(place - 1)
    return found
