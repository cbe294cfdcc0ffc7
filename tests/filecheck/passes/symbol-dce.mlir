// RUN: ir-explorer opt %s -p symbol-dce | FileCheck %s --implicit-check-not=@unused

func.func private @unused()

// CHECK: func.func private @used()
func.func private @used()

// CHECK: func.func @public()
func.func @public() {
  func.call @used() : () -> ()
  return
}
