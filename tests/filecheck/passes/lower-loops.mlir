// RUN: ir-explorer opt %s -p lower-affine | FileCheck %s --check-prefix=SCF --implicit-check-not=affine.
// RUN: ir-explorer opt %s -p lower-affine | ir-explorer opt - -p convert-scf-to-cf \
// RUN:   | FileCheck %s --check-prefix=CF --implicit-check-not=scf.

// SCF: scf.for %[[I:.*]] = %c0 to %c16 step %c1
// SCF-NEXT: memref.store %arg1, %arg0[%[[I]]]
// CF: ^[[HEAD:bb[0-9]+]](%[[I:[0-9]+]]: index)
// CF-NEXT: arith.cmpi slt, %[[I]], %c16
// CF-NEXT: cf.cond_br
// CF: memref.store %arg1, %arg0[%[[I]]]
// CF: cf.br ^[[HEAD]]
func.func @fill(%m: memref<16xf32>, %x: f32) {
  affine.for %i = 0 to 16 {
    affine.store %x, %m[%i] : memref<16xf32>
  }
  return
}
