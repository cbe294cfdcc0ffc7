"""Inputs of any size."""

import random


def many_folds(ops: int, seed: int = 1) -> str:
    """One SPIR-V function. A third of its ops are small constants, so many of the rest fold."""
    choose = random.Random(seed).choice
    names, lines = ["%x", "%y"], []
    for index in range(ops):
        if index % 3:
            op = choose(["IAdd", "IMul", "ISub", "BitwiseXor"])
            text = f"{op} {names[-2]}, {choose([names[-1], names[-1], '%y'])}"
        else:
            text = f"Constant {choose([0, 1, 2, 3, 7])}"
        names.append(f"%v{index}")
        lines.append(f"  {names[-1]} = spirv.{text} : i32\n")
    body = f"{''.join(lines)}  return {names[-1]} : i32"
    return f"func.func @f(%x: i32, %y: i32) -> i32 {{\n{body}\n}}\n"


def _function(name: str, lines: list[str], last: str) -> str:
    body = "".join(f"  {line}\n" for line in (*lines, f"return {last} : i32"))
    return f"func.func @{name}(%x: i32, %y: i32) -> i32 {{\n{body}}}\n"


def chained_patterns(ops: int, name: str = "f") -> str:
    """Each addition of a constant merges with the one before it."""
    lines = ["%c = arith.constant 3 : i32", "%v0 = arith.addi %x, %c : i32"]
    lines += [f"%v{n} = arith.addi %v{n - 1}, %c : i32" for n in range(1, ops - 1)]
    return _function(name, lines, f"%v{ops - 2}")


def scattered_patterns(ops: int, name: str = "f") -> str:
    """As in ordinary IR, most ops stay. In each ten, one pattern applies and one op dies of it."""
    lines, last = ["%c = arith.constant 3 : i32", "%d = arith.constant 5 : i32"], "%x"
    kinds = ["muli {}, %y", "xori {}, %x", "maxsi {}, %y", "subi {}, %x"] * 2
    kinds += ["addi {}, %c", "addi {}, %d"]
    for index in range(ops - 2):
        lines.append(f"%v{index} = arith.{kinds[index % 10].format(last)} : i32")
        last = f"%v{index}"
    return _function(name, lines, last)


def many_functions(ops: int, each: int = 20) -> str:
    """Folds and patterns, in functions of `each` ops."""
    return "".join(
        scattered_patterns(each, f"f{n}") if n % 2 else many_folds(each, n).replace("@f", f"@f{n}")
        for n in range(ops // each)
    )


def many_lowerings(ops: int, each: int = 20) -> str:
    """Functions of `each` ops, of which four are of `arith`."""
    lines = [f"%v{n} = math.absi {f'%v{n - 1}' if n else '%x'} : i32" for n in range(each)]
    for n in range(4, each, 5):
        lines[n] = f"%v{n} = arith.muli %v{n - 1}, %y : i32"
    return "".join(_function(f"f{n}", lines, f"%v{each - 1}") for n in range(ops // each))
