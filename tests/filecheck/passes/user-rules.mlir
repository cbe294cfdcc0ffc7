// RUN: ir-explorer opt %s -p user-rules --rules %S/shift.py | FileCheck %s
// RUN: ir-explorer why %s %kept -p user-rules --rules %S/shift.py | FileCheck %s --check-prefix=DECLINES

// CHECK-LABEL: func.func @doubled(
// CHECK-NEXT: %[[ONE:.*]] = arith.constant 1 : i32
// CHECK-NEXT: arith.shli %arg0, %[[ONE]]
func.func @doubled(%x: i32) -> i32 {
  %r = arith.addi %x, %x : i32
  return %r : i32
}

// DECLINES: %kept stays.
// DECLINES: AddToShift (x + x -> x << 1): the operands differ
func.func @sum(%x: i32, %y: i32) -> i32 {
  %kept = arith.addi %x, %y : i32
  return %kept : i32
}
