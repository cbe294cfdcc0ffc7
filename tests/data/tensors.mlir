// Each case begins with passes that rightly turn its ops into others.
// linalg-generalize-named-ops,linalg-fuse-elementwise-ops,canonicalize
func.func @product(%a: tensor<?x3xi32>, %b: tensor<3x?xi32>, %c: tensor<?x?xi32>) -> tensor<?x?xi32> {
  %s = linalg.matmul ins(%a, %b : tensor<?x3xi32>, tensor<3x?xi32>) outs(%c : tensor<?x?xi32>) -> tensor<?x?xi32>
  %r = linalg.add ins(%s, %c : tensor<?x?xi32>, tensor<?x?xi32>) outs(%c : tensor<?x?xi32>) -> tensor<?x?xi32>
  return %r : tensor<?x?xi32>
}
// -----
// linalg-generalize-named-ops,linalg-fuse-elementwise-ops,canonicalize
func.func @named(%a: tensor<2x3x4xf32>, %v: tensor<2xf32>, %k: f32) -> tensor<4xf32> {
  %e = tensor.empty() : tensor<4x2x3xf32>
  %t = linalg.transpose ins(%a : tensor<2x3x4xf32>) outs(%e : tensor<4x2x3xf32>) permutation = [2, 0, 1]
  %b = linalg.broadcast ins(%v : tensor<2xf32>) outs(%e : tensor<4x2x3xf32>) dimensions = [0, 2]
  %m = linalg.map { arith.mulf } ins(%t, %b : tensor<4x2x3xf32>, tensor<4x2x3xf32>) outs(%e : tensor<4x2x3xf32>)
  %o = tensor.empty() : tensor<4x2xf32>
  %f = linalg.fill ins(%k : f32) outs(%o : tensor<4x2xf32>) -> tensor<4x2xf32>
  %s = linalg.reduce { arith.addf } ins(%m : tensor<4x2x3xf32>) outs(%f : tensor<4x2xf32>) dimensions = [2]
  %z = tensor.splat %k : tensor<4xf32>
  %r = linalg.matvec ins(%s, %v : tensor<4x2xf32>, tensor<2xf32>) outs(%z : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}
// -----
// convert-elementwise-to-linalg
func.func @open(%a: tensor<?xi8>, %b: tensor<?xi8>) -> tensor<?xi8> {
  %r = arith.subi %a, %b : tensor<?xi8>
  return %r : tensor<?xi8>
}
// -----
// convert-tensor-to-linalg,canonicalize
func.func @pad(%a: tensor<?x2xi32>, %n: index, %k: i32) -> tensor<?x5xi32> {
  %r = tensor.pad %a low[%n, 1] high[1, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %k : i32
  } : tensor<?x2xi32> to tensor<?x5xi32>
  return %r : tensor<?x5xi32>
}
// -----
// canonicalize
func.func @generate(%n: index, %i: index) -> (index, index) {
  %c0 = arith.constant 0 : index
  %g = tensor.generate %n {
  ^bb0(%x: index, %y: index):
    %p = arith.muli %x, %n : index
    %q = arith.subi %p, %y : index
    tensor.yield %q : index
  } : tensor<?x3xindex>
  %e = tensor.extract %g[%i, %i] : tensor<?x3xindex>
  %d = tensor.dim %g, %c0 : tensor<?x3xindex>
  return %e, %d : index, index
}
// -----
// canonicalize
func.func @reshape(%a: tensor<?x2x3xi16>, %n: index) -> tensor<?x6xi16> {
  %f = tensor.collapse_shape %a [[0, 1, 2]] : tensor<?x2x3xi16> into tensor<?xi16>
  %r = tensor.expand_shape %f [[0, 1]] output_shape [%n, 6] : tensor<?xi16> into tensor<?x6xi16>
  return %r : tensor<?x6xi16>
}
// -----
// canonicalize
func.func @elements(%x: i32, %y: i32) -> (tensor<2x2xi32>, i32, tensor<3xi32>) {
  %c1 = arith.constant 1 : index
  %c0 = arith.constant 0 : index
  %t = tensor.from_elements %x, %y, %y, %y, %x, %x : tensor<2x3xi32>
  %u = tensor.insert %x into %t[%c0, %c1] : tensor<2x3xi32>
  %s = tensor.extract_slice %u[0, %c1] [2, 2] [1, 1] : tensor<2x3xi32> to tensor<2x2xi32>
  %e = tensor.extract %t[%c1, %c0] : tensor<2x3xi32>
  %k = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %w = tensor.extract_slice %k[%c1, 0] [1, 3] [1, 1] : tensor<2x3xi32> to tensor<3xi32>
  return %s, %e, %w : tensor<2x2xi32>, i32, tensor<3xi32>
}
// -----
// fold-tensor-subset-ops
func.func @slices(%t: tensor<6x8xf32>, %v: vector<2xf32>, %i: index, %k: f32) -> (vector<2x2xf32>, tensor<6x8xf32>) {
  %c1 = arith.constant 1 : index
  %s = tensor.extract_slice %t[%i, 2] [3, 4] [1, 1] : tensor<6x8xf32> to tensor<3x4xf32>
  %r = vector.transfer_read %s[%c1, %c1], %k {in_bounds = [true, true], permutation_map = affine_map<(a, b) -> (b, a)>} : tensor<3x4xf32>, vector<2x2xf32>
  %e = tensor.empty() : tensor<2xf32>
  %c0 = arith.constant 0 : index
  %w = vector.transfer_write %v, %e[%c0] {in_bounds = [true]} : vector<2xf32>, tensor<2xf32>
  %u = tensor.insert_slice %w into %t[%i, 3] [1, 2] [1, 1] : tensor<2xf32> into tensor<6x8xf32>
  return %r, %u : vector<2x2xf32>, tensor<6x8xf32>
}
// -----
// canonicalize
func.func @concat(%a: tensor<2x1xi32>, %b: tensor<2x3xi32>) -> tensor<2x?xi32> {
  %d = tensor.concat dim(1) %b : (tensor<2x3xi32>) -> tensor<2x3xi32>
  %c = tensor.cast %a : tensor<2x1xi32> to tensor<2x?xi32>
  %r = tensor.concat dim(1) %c, %d : (tensor<2x?xi32>, tensor<2x3xi32>) -> tensor<2x?xi32>
  return %r : tensor<2x?xi32>
}
// -----
// func.func(lower-vector-mask),convert-vector-to-scf{full-unroll}
func.func @masked(%m: memref<4x4xi32>, %on: vector<2x3xi1>, %i: index, %k: i32) -> vector<3x2xi32> {
  %r = vector.mask %on { vector.transfer_read %m[%i, %i], %k {permutation_map = affine_map<(a, b) -> (b, a)>} : memref<4x4xi32>, vector<3x2xi32> } : vector<2x3xi1> -> vector<3x2xi32>
  return %r : vector<3x2xi32>
}
// -----
// func.func(lower-vector-multi-reduction)
func.func @sums(%v: vector<2x3xi32>, %on: vector<2x3xi1>, %k: vector<3xi32>) -> vector<3xi32> {
  %r = vector.mask %on { vector.multi_reduction <maxsi>, %v, %k [0] : vector<2x3xi32> to vector<3xi32> } : vector<2x3xi1> -> vector<3xi32>
  return %r : vector<3xi32>
}
// -----
// canonicalize
func.func @packed(%m: memref<8xi32>, %i: index, %v: vector<4xi32>) -> vector<4xi32> {
  %on = vector.constant_mask [4] : vector<4xi1>
  %r = vector.expandload %m[%i], %on, %v : memref<8xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.compressstore %m[%i], %on, %v : memref<8xi32>, vector<4xi1>, vector<4xi32>
  return %r : vector<4xi32>
}
// -----
// convert-complex-to-standard
func.func @complex(%a: complex<f32>, %b: complex<f32>) -> (complex<f32>, complex<f32>, complex<f32>, complex<f32>, complex<f32>, f32, i1) {
  %c = complex.conj %a : complex<f32>
  %s = complex.sub %c, %b : complex<f32>
  %p = complex.mul %s, %b : complex<f32>
  %q = complex.div %a, %b : complex<f32>
  %e = complex.exp %a : complex<f32>
  %l = complex.log %a : complex<f32>
  %w = complex.sqrt %a : complex<f32>
  %n = complex.abs %a : complex<f32>
  %is = complex.eq %a, %b : complex<f32>
  return %p, %q, %e, %l, %w, %n, %is : complex<f32>, complex<f32>, complex<f32>, complex<f32>, complex<f32>, f32, i1
}
// -----
// canonicalize
func.func @wide() -> (vector<3xf128>, f80) {
  %k = arith.constant dense<[0.1, -3.5e300, -0.0]> : vector<3xf80>
  %r = arith.extf %k : vector<3xf80> to vector<3xf128>
  %h = arith.constant 0.3 : f32
  %s = arith.extf %h : f32 to f80
  return %r, %s : vector<3xf128>, f80
}
