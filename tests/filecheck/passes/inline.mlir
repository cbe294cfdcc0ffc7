// RUN: ir-explorer opt %s -p inline | FileCheck %s --check-prefixes=CHECK,FOLDED
// RUN: ir-explorer opt %s -p 'inline{default-pipeline=""}' | FileCheck %s --check-prefixes=CHECK,PLAIN

func.func private @times(%x: i32, %y: i32) -> i32 {
  %p = arith.muli %x, %y : i32
  return %p : i32
}

// CHECK-LABEL: func.func @caller(
// FOLDED-NEXT: return %arg0 :
// PLAIN-NEXT: %[[ONE:.*]] = arith.constant 1
// PLAIN-NEXT: arith.muli %arg0, %[[ONE]]
func.func @caller(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %r = func.call @times(%x, %one) : (i32, i32) -> i32
  return %r : i32
}
