// IAddCarryFold | canonicalize | built-in, mlir-opt-22
func.func @f(%x: i32) -> !spirv.struct<(i32, i32)> {
  %zero = spirv.Constant 0 : i32
  %r = spirv.IAddCarry %x, %zero : !spirv.struct<(i32, i32)>
  return %r : !spirv.struct<(i32, i32)>
}
// -----
// WhileMoveIfDown | canonicalize | built-in, mlir-opt-22
func.func @f(%x: i32, %y: i32) -> i32 {
  %no = arith.constant false
  %yes = arith.constant true
  %w:2 = scf.while (%go = %yes, %seen = %x) : (i1, i32) -> (i32, i32) {
    %n = scf.if %go -> i32 {
      %twice = arith.addi %x, %x : i32
      scf.yield %twice : i32
    } else {
      scf.yield %seen : i32
    }
    scf.condition(%go) %n, %n : i32, i32
  } do {
  ^body(%first: i32, %second: i32):
    %sum = arith.addi %first, %second : i32
    scf.yield %no, %sum : i1, i32
  }
  %r = arith.addi %w#0, %w#1 : i32
  return %r : i32
}
// -----
// spirv.CompositeExtract | canonicalize | built-in, mlir-opt-16, mlir-opt-22
func.func @f() -> i32 {
  %a = spirv.Constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32> : !spirv.array<2 x !spirv.array<3 x i32>>
  %r = spirv.CompositeExtract %a[1 : i32, 0 : i32] : !spirv.array<2 x !spirv.array<3 x i32>>
  return %r : i32
}
// -----
// IndexCastOfIndexCast | canonicalize | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%x: index) -> index {
  %a = arith.index_cast %x : index to i8
  %r = arith.index_cast %a : i8 to index
  return %r : index
}
// -----
// TruncFSIToFPToSIToFP | canonicalize | built-in, mlir-opt-22
func.func @f(%x: i32) -> bf16 {
  %a = arith.sitofp %x : i32 to f32
  %r = arith.truncf %a : f32 to bf16
  return %r : bf16
}
// -----
// AddIAddConstant | canonicalize | built-in, mlir-opt-22
func.func @f(%x: i8) -> i8 {
  %c = arith.constant 100 : i8
  %a = arith.addi %x, %c overflow<nsw> : i8
  %r = arith.addi %a, %c overflow<nsw> : i8
  return %r : i8
}
// -----
// index.cmp | canonicalize | built-in, mlir-opt-22
func.func @f(%x: index, %y: index) -> i1 {
  %zero = index.constant 0
  %a = index.sub %x, %y
  %r = index.cmp ugt(%a, %zero)
  return %r : i1
}
// -----
// vector.multi_reduction | canonicalize | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%x: vector<4xi32>, %y: vector<4xi32>) -> vector<4xi32> {
  %r = vector.multi_reduction <add>, %x, %y [] : vector<4xi32> to vector<4xi32>
  return %r : vector<4xi32>
}
// -----
// loop-invariant-code-motion | loop-invariant-code-motion | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%x: i32, %y: i32, %n: index) -> i32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %r = scf.for %i = %zero to %n step %one iter_args(%s = %x) -> i32 {
    %q = arith.remui %x, %y : i32
    scf.yield %q : i32
  }
  return %r : i32
}
// -----
// spirv.CompositeExtract | canonicalize | built-in, mlir-opt-22
func.func @f(%x: !spirv.array<1 x !spirv.array<1 x i32>>, %row: !spirv.array<1 x i32>, %y: i32) -> i32 {
  %a = spirv.CompositeInsert %y, %x[0 : i32, 0 : i32] : i32 into !spirv.array<1 x !spirv.array<1 x i32>>
  %b = spirv.CompositeInsert %row, %a[0 : i32] : !spirv.array<1 x i32> into !spirv.array<1 x !spirv.array<1 x i32>>
  %r = spirv.CompositeExtract %b[0 : i32, 0 : i32] : !spirv.array<1 x !spirv.array<1 x i32>>
  return %r : i32
}
// -----
// IndexCastUIOfIndexCastUI | canonicalize | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%x: index) -> index {
  %a = arith.index_castui %x : index to i8
  %r = arith.index_castui %a : i8 to index
  return %r : index
}
// -----
// TruncFUIToFPToUIToFP | canonicalize | built-in, mlir-opt-22
func.func @f(%x: i32) -> bf16 {
  %a = arith.uitofp %x : i32 to f32
  %r = arith.truncf %a : f32 to bf16
  return %r : bf16
}
// -----
// arith.trunci | canonicalize | built-in, mlir-opt-22
func.func @f(%x: i32) -> i8 {
  %a = arith.trunci %x : i32 to i16
  %r = arith.trunci %a overflow<nuw> : i16 to i8
  return %r : i8
}
// -----
// StridedSliceCreateMaskFolder | canonicalize | built-in, mlir-opt-22
func.func @f(%n: index) -> vector<2xi1> {
  %m = vector.create_mask %n : vector<4xi1>
  %r = vector.extract_strided_slice %m {offsets = [2], sizes = [2], strides = [1]} : vector<4xi1> to vector<2xi1>
  return %r : vector<2xi1>
}
// -----
// FloorDivSIOpConverter | arith-expand | mlir-opt-16, mlir-opt-22
func.func @f(%x: i128, %y: i128) -> i128 {
  %r = arith.floordivsi %x, %y : i128
  return %r : i128
}
// -----
// MaximumMinimumFOpConverter | arith-expand | mlir-opt-22
func.func @f(%x: f32, %y: f32) -> f32 {
  %r = arith.maximumf %x, %y : f32
  return %r : f32
}
// -----
// spirv.UMod | canonicalize | built-in, mlir-opt-22
func.func @f(%x: i32) -> i32 {
  %ten = spirv.Constant 10 : i32
  %zero = spirv.Constant 0 : i32
  %a = spirv.UMod %x, %ten : i32
  %r = spirv.UMod %a, %zero : i32
  return %r : i32
}
// -----
// arith.cmpf | canonicalize | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%x: i8) -> i1 {
  %a = arith.uitofp %x : i8 to f32
  %c = arith.constant 0.5 : f32
  %r = arith.cmpf true, %a, %c : f32
  return %r : i1
}
// -----
// affine.delinearize_index | canonicalize | built-in
func.func @f() -> index {
  %p = ub.poison : index
  %q, %r = affine.delinearize_index %p into (2, 8) : index, index
  return %r : index
}
// -----
// CombineNestedIfs | canonicalize | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%a: i1, %b: i1, %m: memref<i1>) -> i1 {
  scf.if %a {
    scf.if %b {
      memref.store %a, %m[] : memref<i1>
    }
  }
  %r = memref.load %m[] : memref<i1>
  return %r : i1
}
// -----
// arith.addui_extended | canonicalize | mlir-opt-22
func.func @f() -> i8 {
  %p = ub.poison : i8
  %one = arith.constant 1 : i8
  %r, %carry = arith.addui_extended %one, %p : i8, i1
  return %r : i8
}
// -----
// vector.extract | canonicalize | built-in, mlir-opt-22
func.func @f(%x: vector<f32>, %y: vector<f32>) -> f32 {
  %s = vector.shuffle %x, %y [1, 1] : vector<f32>, vector<f32>
  %r = vector.extract %s[1] : f32 from vector<2xf32>
  return %r : f32
}
// -----
// vector.transfer_read | canonicalize | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%t: tensor<2x2xi32>, %row: vector<2xi32>, %column: vector<2xi32>, %pad: i32) -> vector<2xi32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %a = vector.transfer_write %row, %t[%one, %zero] {in_bounds = [true]} : vector<2xi32>, tensor<2x2xi32>
  %b = vector.transfer_write %column, %a[%zero, %zero] {in_bounds = [true], permutation_map = affine_map<(d0, d1) -> (d0)>} : vector<2xi32>, tensor<2x2xi32>
  %r = vector.transfer_read %b[%one, %zero], %pad {in_bounds = [true]} : tensor<2x2xi32>, vector<2xi32>
  return %r : vector<2xi32>
}
// -----
// SimplifyTrivialLoops | canonicalize | mlir-opt-22
func.func @f(%x: i8) -> i8 {
  %from = arith.constant -100 : i8
  %to = arith.constant 100 : i8
  %step = arith.constant 50 : i8
  %r = scf.for %i = %from to %to step %step iter_args(%s = %x) -> i8 : i8 {
    %next = arith.addi %s, %s : i8
    scf.yield %next : i8
  }
  return %r : i8
}
// -----
// IndexSwitchLowering | convert-scf-to-cf | built-in, mlir-opt-22
func.func @f(%i: index, %x: i8, %y: i8) -> i8 {
  %r = scf.index_switch %i -> i8
  case 0 {
    scf.yield %x : i8
  }
  default {
    scf.yield %y : i8
  }
  return %r : i8
}
// -----
// ElideUnitDimsInMultiDimReduction | canonicalize | built-in, mlir-opt-22
func.func @f(%on: vector<2x1xi1>, %x: vector<2x1xi32>, %sum: vector<2xi32>) -> vector<2xi32> {
  %r = vector.mask %on { vector.multi_reduction <add>, %x, %sum [1] : vector<2x1xi32> to vector<2xi32> } : vector<2x1xi1> -> vector<2xi32>
  return %r : vector<2xi32>
}
// -----
// ElideSingleElementReduction | canonicalize | built-in, mlir-opt-22
func.func @f(%on: vector<1xi1>, %x: vector<1xi32>) -> i32 {
  %r = vector.mask %on { vector.reduction <add>, %x : vector<1xi32> into i32 } : vector<1xi1> -> i32
  return %r : i32
}
// -----
// vector.mask | canonicalize | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%on: vector<4xi1>, %x: vector<4xi32>, %t: tensor<4xi32>, %pad: i32) -> vector<4xi32> {
  %zero = arith.constant 0 : index
  %a = vector.transfer_write %x, %t[%zero] {in_bounds = [true]} : vector<4xi32>, tensor<4xi32>
  %r = vector.mask %on { vector.transfer_read %a[%zero], %pad {in_bounds = [true]} : tensor<4xi32>, vector<4xi32> } : vector<4xi1> -> vector<4xi32>
  return %r : vector<4xi32>
}
// -----
// arith.mulsi_extended | canonicalize | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%x: index) -> (index, index) {
  %one = arith.constant 1 : index
  %low, %high = arith.mulsi_extended %x, %one : index
  return %low, %high : index, index
}
// -----
// vector.extract_strided_slice | canonicalize | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%part: vector<2x2xi8>, %whole: vector<2x3xi8>) -> vector<1x3xi8> {
  %a = vector.insert_strided_slice %part, %whole {offsets = [0, 1], strides = [1, 1]} : vector<2x2xi8> into vector<2x3xi8>
  %r = vector.extract_strided_slice %a {offsets = [1], sizes = [1], strides = [1]} : vector<2x3xi8> to vector<1x3xi8>
  return %r : vector<1x3xi8>
}
// -----
// PowFOpPattern | convert-math-to-spirv | mlir-opt-16, mlir-opt-22
module attributes {spirv.target_env = #spirv.target_env<#spirv.vce<v1.0, [Shader], []>, #spirv.resource_limits<>>} {
  func.func @f(%x: f32, %y: f32) -> f32 {
    %r = math.powf %x, %y : f32
    return %r : f32
  }
}
// -----
// RemSIOpCLPattern | convert-arith-to-spirv | mlir-opt-16, mlir-opt-22
module attributes {spirv.target_env = #spirv.target_env<#spirv.vce<v1.0, [Shader], []>, #spirv.resource_limits<>>} {
  func.func @f(%x: i32, %y: i32) -> i32 {
    %r = arith.remsi %x, %y : i32
    return %r : i32
  }
}
// -----
// ForOpConversion | convert-scf-to-spirv | mlir-opt-16, mlir-opt-22
module attributes {spirv.target_env = #spirv.target_env<#spirv.vce<v1.0, [Shader], []>, #spirv.resource_limits<>>} {
  func.func @f(%x: i32, %count: i32) -> i32 {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %n = arith.index_cast %count : i32 to index
    %r = scf.for %i = %zero to %n step %one iter_args(%s = %x) -> i32 {
      %next = arith.addi %s, %s : i32
      scf.yield %next : i32
    }
    return %r : i32
  }
}
// -----
// math.round | math-expand-ops | mlir-opt-22
func.func @f(%x: f32) -> f32 {
  %r = math.round %x : f32
  return %r : f32
}
// -----
// math.ceil | math-expand-ops | mlir-opt-22
func.func @f(%x: f32) -> f32 {
  %r = math.ceil %x : f32
  return %r : f32
}
// -----
// math.fma | math-expand-ops | mlir-opt-22
func.func @f(%x: f32, %y: f32, %z: f32) -> f32 {
  %r = math.fma %x, %y, %z : f32
  return %r : f32
}
// -----
// math.clampf | math-expand-ops | mlir-opt-22
func.func @f(%x: f32, %low: f32, %high: f32) -> f32 {
  %r = math.clampf %x to [%low, %high] : f32
  return %r : f32
}
// -----
// math.powf | math-expand-ops | mlir-opt-22
func.func @f(%x: f32, %y: f32) -> f32 {
  %r = math.powf %x, %y : f32
  return %r : f32
}
// -----
// math.asinh | math-expand-ops | mlir-opt-22
func.func @f(%x: f32) -> f32 {
  %r = math.asinh %x : f32
  return %r : f32
}
// -----
// affine-loop-unroll | func.func(affine-loop-unroll) | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%m: memref<8xi32>, %n: index, %v: i32) {
  affine.for %i = 0 to %n {
    affine.store %v, %m[%i] : memref<8xi32>
  }
  return
}
// -----
// affine-super-vectorize | affine-super-vectorize{virtual-vector-size=4} | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%m: memref<8xi32>, %n: index, %v: i32) {
  affine.for %i = 0 to %n {
    affine.store %v, %m[%i] : memref<8xi32>
  }
  return
}
// -----
// affine-loop-coalescing | affine-loop-coalescing | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%m: memref<i32>, %rows: index, %columns: index, %v: i32) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %i = %zero to %rows step %one {
    scf.for %j = %zero to %columns step %one {
      memref.store %v, %m[] : memref<i32>
    }
  }
  return
}
// -----
// affine-loop-invariant-code-motion | affine-loop-invariant-code-motion | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%m: memref<i32>, %n: index, %v: i32) {
  affine.for %i = 0 to %n {
    affine.store %v, %m[] : memref<i32>
  }
  return
}
// -----
// CastAwayTransferWriteLeadingOneDim | iree-spirv-initial-vector-lowering | built-in
func.func @f(%m: memref<?x4xf32>, %i: index, %v: vector<1x4xf32>) {
  %zero = arith.constant 0 : index
  vector.transfer_write %v, %m[%i, %zero] : vector<1x4xf32>, memref<?x4xf32>
  return
}
// -----
// ConvertIndexCeilDivS | convert-index-to-llvm | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%x: index, %y: index) -> index {
  %r = index.ceildivs %x, %y
  return %r : index
}
// -----
// ConvertIndexFloorDivS | convert-index-to-llvm | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%x: index, %y: index) -> index {
  %r = index.floordivs %x, %y
  return %r : index
}
// -----
// ShapeCastBroadcastFolder | canonicalize | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%x: vector<2x1xi32>) -> vector<2x2x1xi32> {
  %rows = vector.broadcast %x : vector<2x1xi32> to vector<2x2xi32>
  %r = vector.shape_cast %rows : vector<2x2xi32> to vector<2x2x1xi32>
  return %r : vector<2x2x1xi32>
}
// -----
// cse | cse | built-in, mlir-opt-22
func.func @f(%x: vector<2xi32>, %on: vector<2xi1>) -> (i32, i32) {
  %all = vector.reduction <add>, %x : vector<2xi32> into i32
  %some = vector.mask %on { vector.reduction <add>, %x : vector<2xi32> into i32 } : vector<2xi1> -> i32
  return %all, %some : i32, i32
}
// -----
// AddISubConstantLHS | canonicalize | built-in, mlir-opt-22
func.func @f(%x: i8) -> i8 {
  %most = arith.constant 127 : i8
  %two = arith.constant 2 : i8
  %less = arith.subi %most, %x overflow<nsw> : i8
  %r = arith.addi %less, %two overflow<nsw> : i8
  return %r : i8
}
// -----
// CmpFIntToFPConst | canonicalize | built-in, mlir-opt-16, mlir-opt-22
func.func @f(%x: i32) -> i1 {
  %small = arith.sitofp %x : i32 to f8E4M3FN
  %half = arith.constant 0.5 : f8E4M3FN
  %r = arith.cmpf ule, %small, %half : f8E4M3FN
  return %r : i1
}
// -----
// spirv.CompositeExtract | canonicalize | built-in, mlir-opt-16, mlir-opt-22
func.func @f() -> !spirv.array<1 x i32> {
  %a = spirv.Constant dense<1> : tensor<1x1xi32> : !spirv.array<1 x !spirv.array<1 x i32>>
  %r = spirv.CompositeExtract %a[0 : i32] : !spirv.array<1 x !spirv.array<1 x i32>>
  return %r : !spirv.array<1 x i32>
}
