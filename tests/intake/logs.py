"""Real logs, made afresh."""

import subprocess

from tests.support import program

MODULE = """#map = affine_map<(d0) -> (d0 + 1)>
func.func @f(%x: i32, %i: index) -> (i32, index) {
  %z = arith.constant 0 : i32
  %a = arith.addi %x, %z : i32
  %b = func.call @g(%a) : (i32) -> i32
  %j = affine.apply #map(%i)
  return %b, %j : i32, index
}
func.func private @g(%x: i32) -> i32 {
  %a = arith.muli %x, %x : i32
  %b = arith.muli %x, %x : i32
  %c = arith.addi %a, %b : i32
  return %c : i32
}
func.func private @unused()
"""
PASSES = "sccp,func.func(canonicalize,cse),symbol-dce,lower-affine"
FAILING = "module attributes {gpu.container_module} { gpu.module @m { gpu.func @k() kernel { gpu.return } } }"


def printed(*flags, source=MODULE, passes=PASSES, tool="mlir-opt-22"):
    """The log, and the tool's own result."""
    line = [program(tool), f"--pass-pipeline=builtin.module({passes})", *flags]
    done = subprocess.run(line, input=source, text=True, capture_output=True, check=False)
    return done.stderr, done.stdout


def log_text(*kinds, **settings):
    flags = (f"--mlir-print-ir-{kind}" for kind in kinds)
    return printed(*flags, "--mlir-disable-threading", **settings)[0]


def foreign_log(count=3):
    """In a dialect that no build has, with locations and aliases. Each pass adds one op."""
    dumps = []
    for done in range(count):
        ops = [
            f"    %{n} = toy.step %arg0 {{n = {n - done}}} : !toy.t<#lay> loc(#loc)"
            for n in range(done + 2)
        ]
        body = "\n".join([*ops, f"    toy.give %{done + 1} loc(#loc)"])
        dumps.append(
            f"// -----// IR Dump Before Grow: grow-{done}{{by=1}} ('builtin.module' operation) //----- //\n"
            f'#loc = loc("/etc/passwd":1:1)\n#lay = #toy.layout<[{done > 99}]>\n'
            f'module {{\n  toy.func @main(%arg0: !toy.t<#lay> loc("x")) {{\n{body}\n  }} loc(#loc)\n}} loc(#loc)\n\n\n'
        )
    return "".join(dumps)
