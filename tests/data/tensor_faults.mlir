// vector.transfer_write
func.func @read_and_written_back(%t: tensor<2xi8>, %on: vector<2xi1>, %k: i8) -> tensor<2xi8> {
  %c0 = arith.constant 0 : index
  %v = vector.transfer_read %t[%c0], %k, %on {in_bounds = [true]} : tensor<2xi8>, vector<2xi8>
  %r = vector.transfer_write %v, %t[%c0] {in_bounds = [true]} : vector<2xi8>, tensor<2xi8>
  return %r : tensor<2xi8>
}
// -----
// FoldWaw
func.func @written_twice(%t: tensor<2xi8>, %u: vector<2xi8>, %v: vector<2xi8>, %on: vector<2xi1>) -> tensor<2xi8> {
  %c0 = arith.constant 0 : index
  %w = vector.transfer_write %u, %t[%c0] {in_bounds = [true]} : vector<2xi8>, tensor<2xi8>
  %r = vector.mask %on { vector.transfer_write %v, %w[%c0] {in_bounds = [true]} : vector<2xi8>, tensor<2xi8> } : vector<2xi1> -> tensor<2xi8>
  return %r : tensor<2xi8>
}
// -----
// complex.add
func.func @there_and_back(%a: complex<f32>, %b: complex<f32>) -> complex<f32> {
  %s = complex.sub %a, %b : complex<f32>
  %r = complex.add %s, %b : complex<f32>
  return %r : complex<f32>
}
// -----
// complex.log
func.func @log_of_exp(%a: complex<f32>) -> complex<f32> {
  %e = complex.exp %a : complex<f32>
  %r = complex.log %e : complex<f32>
  return %r : complex<f32>
}
