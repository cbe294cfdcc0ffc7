// Step 0 shows what was written, and no step touches a string.
// RUN: ir-explorer trace %s -p '' | FileCheck %s

// CHECK: - %r = vector.splat %f : vector<4xf32>
// CHECK-NEXT: + %r = vector.broadcast %f : f32 to vector<4xf32>
// CHECK-NEXT: {{^ *}}"test.op"() {text = "vector.splat %f : vector<4xf32>"}
// CHECK-NOT: {{^[-+]}}
func.func @splat(%f: f32) {
  %r = vector.splat %f : vector<4xf32>
  "test.op"() {text = "vector.splat %f : vector<4xf32>"} : () -> ()
  return
}
