// RUN: ir-explorer opt %s -p cse | FileCheck %s

// CHECK-LABEL: func.func @twice(
// CHECK-NEXT: %[[P:.*]] = arith.muli %arg0, %arg1
// CHECK-NEXT: return %[[P]], %[[P]] :
func.func @twice(%x: i32, %y: i32) -> (i32, i32) {
  %a = arith.muli %x, %y : i32
  %b = arith.muli %x, %y : i32
  return %a, %b : i32, i32
}
