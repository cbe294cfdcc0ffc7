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
