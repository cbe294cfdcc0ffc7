"""Logs that are nearly right."""

_OPS = [
    "module {{\n{inner}}}",
    "#map = affine_map<(d0) -> (d0 + {n})>\nmodule attributes {{a.b = #map}} {{\n{inner}}} loc(#loc)\n#loc = loc(unknown)\n",
    'hal.executable.variant public @v target(<"a", "b">) {{\n{inner}}}',
    '"builtin.module"() <{{sym_name = "m{n}"}}> ({{\n{inner}}}) : () -> ()',
]
_LEAVES = [
    "func.func private @f{n}()",
    "func.func @f{n}(%arg0: i32) {{\n  %0 = arith.addi %arg0, %arg0 : i32\n  call @f0() : () -> ()\n  return\n}}",
    "util.initializer {{\n  %{n} = arith.constant {n} : i32\n  util.return\n}}",
    "tt.func @k() {{\n  %0:2 = tt.a {{\n  ^bb0(%x: i1):\n    tt.b %x\n  }}\n  tt.c %0#{n}\n}}",
]
_TITLES = ["CSE (cse)", "P Failed (p)", "C: canonicalize{a=1} ('func.func' operation: @f1)", "Old"]


def _op(rng, depth):
    if depth == 0 or rng.random() < 0.4:
        return rng.choice(_LEAVES).format(n=rng.randrange(3))
    lines = (line for _ in range(rng.randrange(4)) for line in _op(rng, depth - 1).split("\n"))
    inner = "".join(f"  {line}\n" for line in lines if not line.startswith("#"))
    return rng.choice(_OPS).format(n=rng.randrange(3), inner=inner)


def log(rng):
    return "".join(
        f"// -----// IR Dump {rng.choice(['After', 'After', 'Before'])} {rng.choice(_TITLES)} //----- //\n"
        f"{_op(rng, 2)}\n\n{rng.choice(['', '', 'a.mlir:1:1: error: no'])}"
        + "\n"
        * rng.randrange(2)
        for _ in range(rng.randint(1, 6))
    )


def reproducer(rng):
    passes = rng.choice(
        ["cse", "func.func(canonicalize{ top-down=false region-simplify=true})", "x"]
    )
    resources = (
        f'mlir_reproducer: {{\n pipeline: "builtin.module({passes})",\n verify_each: true\n}}'
    )
    return f"module {{\n}}\n{{-#\n external_resources: {{\n{resources}\n}}\n#-}}"
