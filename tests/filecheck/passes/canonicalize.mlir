// RUN: ir-explorer opt %s -p canonicalize | FileCheck %s --check-prefixes=CHECK,PATTERNS
// RUN: ir-explorer opt %s -p fold | FileCheck %s --check-prefixes=CHECK,NONE
// RUN: ir-explorer opt %s -p 'canonicalize{disable-patterns="(anonymous namespace)::AddIAddConstant"}' \
// RUN:   | FileCheck %s --check-prefixes=CHECK,NONE

// CHECK-LABEL: func.func @folds(
// CHECK-NEXT: return %arg0 :
func.func @folds(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %same = arith.muli %x, %one : i32
  %unused = arith.subi %same, %one : i32
  return %same : i32
}

// CHECK-LABEL: func.func @needs_a_pattern(
// PATTERNS-NEXT: %[[FIVE:.*]] = arith.constant 5 : i32
// PATTERNS-NEXT: %[[SUM:.*]] = arith.addi %arg0, %[[FIVE]] : i32
// PATTERNS-NEXT: return %[[SUM]]
// NONE-COUNT-2: arith.addi
func.func @needs_a_pattern(%x: i32) -> i32 {
  %two = arith.constant 2 : i32
  %three = arith.constant 3 : i32
  %a = arith.addi %x, %two : i32
  %b = arith.addi %a, %three : i32
  return %b : i32
}
