// Something for most passes to do, in functions that can be evaluated.
func.func private @scale(%x: i32, %by: i32) -> i32 {
  %product = arith.muli %x, %by : i32
  return %product : i32
}
func.func private @unused(%x: i32) -> i32 {
  return %x : i32
}
func.func @calls(%a: i32, %b: i32) -> i32 {
  %two = arith.constant 2 : i32
  %three = arith.constant 3 : i32
  %five = arith.addi %two, %three : i32
  %six = arith.muli %two, %three : i32
  %p = call @scale(%a, %five) : (i32, i32) -> i32
  %q = call @scale(%b, %six) : (i32, i32) -> i32
  %sum = arith.addi %p, %q : i32
  %again = arith.addi %p, %q : i32
  %twice = arith.xori %sum, %a : i32
  %same = arith.xori %again, %a : i32
  %r = arith.muli %twice, %same : i32
  return %r : i32
}
func.func @loops(%m: memref<4x8xi32>, %a: i32, %b: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r:2 = scf.for %i = %c0 to %c4 step %c1 iter_args(%s = %a, %t = %b) -> (i32, i32) {
    %square = arith.muli %a, %a : i32
    %inner = scf.for %j = %i to %c4 step %c1 iter_args(%u = %s) -> (i32) {
      %shift = arith.addi %square, %b : i32
      %v = memref.load %m[%i, %j] : memref<4x8xi32>
      %low = arith.cmpi slt, %v, %shift : i32
      %w = scf.if %low -> (i32) {
        memref.store %u, %m[%i, %j] : memref<4x8xi32>
        scf.yield %v : i32
      } else {
        %less = arith.subi %v, %u : i32
        scf.yield %less : i32
      }
      scf.yield %w : i32
    }
    scf.yield %t, %inner : i32, i32
  }
  scf.for %i = %c0 to %c4 step %c1 {
    %v = arith.index_cast %i : index to i32
    memref.store %v, %m[%c0, %i] : memref<4x8xi32>
  }
  return %r#0, %r#1 : i32, i32
}
func.func @affine(%m: memref<4x8xf32>, %n: memref<4x8xf32>) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 4 {
      %k = affine.apply affine_map<(d) -> (d * 2)>(%j)
      %v = affine.load %m[%i, %k] : memref<4x8xf32>
      %w = math.absf %v : f32
      affine.store %w, %n[%i, %j] : memref<4x8xf32>
    }
  }
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 4 {
      %v = affine.load %n[%i, %j] : memref<4x8xf32>
      affine.store %v, %m[%i, %j + 4] : memref<4x8xf32>
    }
  }
  return
}
func.func @slots(%a: i32, %b: i32, %c: i1) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %slot = memref.alloca() : memref<i32>
  %pair = memref.alloca() : memref<2xi32>
  memref.store %a, %slot[] : memref<i32>
  %first = memref.load %slot[] : memref<i32>
  memref.store %first, %pair[%c0] : memref<2xi32>
  memref.store %b, %pair[%c1] : memref<2xi32>
  %late = arith.muli %a, %b : i32
  cf.cond_br %c, ^then, ^end(%c0 : index)
^then:
  memref.store %late, %slot[] : memref<i32>
  cf.br ^end(%c1 : index)
^end(%which: index):
  %x = memref.load %slot[] : memref<i32>
  %y = memref.load %pair[%c1] : memref<2xi32>
  %z = arith.index_cast %which : index to i32
  %xy = arith.addi %x, %y : i32
  %r = arith.addi %xy, %z : i32
  return %r : i32
}
func.func @views(%m: memref<4x8xf32>, %n: memref<4x8xf32>, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %part = memref.subview %m[1, 2] [2, 4] [1, 1] : memref<4x8xf32> to memref<2x4xf32, strided<[8, 1], offset: 10>>
  %v = memref.load %part[%c1, %c1] : memref<2x4xf32, strided<[8, 1], offset: 10>>
  memref.store %x, %part[%c0, %c1] : memref<2x4xf32, strided<[8, 1], offset: 10>>
  %tile = vector.transfer_read %m[%c0, %c0], %x {in_bounds = [true, true]} : memref<4x8xf32>, vector<2x4xf32>
  vector.transfer_write %tile, %n[%c1, %c1] {in_bounds = [true, true]} : vector<2x4xf32>, memref<4x8xf32>
  return %v : f32
}
