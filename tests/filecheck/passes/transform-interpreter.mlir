// A script runs one transform op a step, on either engine, and is never dropped.

// RUN: ir-explorer trace %s -p transform-interpreter | FileCheck %s --check-prefix=STEPS --implicit-check-not="set aside"
// RUN: ir-explorer trace %s -p transform-interpreter --mlir-opt mlir-opt-22 | FileCheck %s --check-prefix=STEPS --implicit-check-not="set aside"
// STEPS: step 1 {{.*}} transform.loop.unroll
// STEPS-NEXT: transform.loop.unroll (line [[#@LINE+36]])
// STEPS: step 2 {{.*}} transform.loop.unroll
// STEPS: step 3 {{.*}} transform.apply_registered_pass
// STEPS: == transform-interpreter: 3 steps

// RUN: ir-explorer opt %s -p transform-interpreter | FileCheck %s --check-prefix=RESULT
// RUN: ir-explorer opt %s -p transform-interpreter --mlir-opt mlir-opt-22 | FileCheck %s --check-prefix=RESULT
// RESULT-NOT: {{scf.for|transform\.}}
// RESULT-COUNT-4: memref.store
// RESULT-NOT: {{scf.for|transform\.}}

// RUN: ir-explorer compile %s --emit nvvm | FileCheck %s --check-prefix=RESULT
// RUN: not ir-explorer compile %s -p cse --emit ptx 2>&1 | FileCheck %s --check-prefix=DROPPED
// DROPPED: error: the transform script has not run

gpu.module @kernels {
  gpu.func @fill(%a: memref<2xindex>, %b: memref<2xindex>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    scf.for %i = %c0 to %c2 step %c1 {
      memref.store %i, %a[%i] : memref<2xindex>
    }
    scf.for %i = %c0 to %c2 step %c1 {
      memref.store %i, %b[%i] : memref<2xindex>
    }
    gpu.return
  }
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %loops = transform.structured.match ops{["scf.for"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.print %loops : !transform.any_op
    transform.foreach %loops : !transform.any_op {
    ^bb0(%loop: !transform.any_op):
      // Each turn is a step.
      transform.loop.unroll %loop {factor = 2} : !transform.any_op
    }
    %kernel = transform.structured.match ops{["gpu.func"]} in %root : (!transform.any_op) -> !transform.any_op
    %tidy = transform.apply_registered_pass "canonicalize" with options = {"top-down" = false} to %kernel : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
