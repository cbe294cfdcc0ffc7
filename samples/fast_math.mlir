// Math functions and nvgpu.rcp (nvgpu, sm_80)
// Multiplying by 1.0 and negating twice both fold away.
// Each thread takes four floats through libdevice's exp and sin, and an approximate reciprocal.
//
// launch: grid=64 block=128
// arg %x: random 32768
// arg %y: zeros 32768
// expect: y = 1 / (exp(x) + sin(x) ** 2)
gpu.module @kernels {
  gpu.func @math_ops(%x: memref<?xf32>, %y: memref<?xf32>) kernel {
    %c4 = arith.constant 4 : index
    %tid = gpu.global_id x
    %i = arith.muli %tid, %c4 : index
    %ones = arith.constant dense<1.0> : vector<4xf32>
    %loaded = vector.load %x[%i] : memref<?xf32>, vector<4xf32>
    %minus = arith.negf %loaded : vector<4xf32>
    %plus = arith.negf %minus : vector<4xf32>
    %v = arith.mulf %plus, %ones : vector<4xf32>
    %e = math.exp %v : vector<4xf32>
    %s = math.sin %v : vector<4xf32>
    %d = math.fma %s, %s, %e : vector<4xf32>
    %r = nvgpu.rcp %d {rounding = approx, ftz} : vector<4xf32>
    vector.store %r, %y[%i] : memref<?xf32>, vector<4xf32>
    gpu.return
  }
}
