// RUN: not ir-explorer lint %s 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:
// RUN: not ir-explorer run %s --allow-wrong --device cpu 2>&1 | FileCheck %s --check-prefix=RAN

// 1 + 2 * 256
// RAN: the PTX prints '513 0', where the IR prints '1 2'
// launch: block=1
gpu.module @m {
  gpu.func @k() kernel {
    %one = arith.constant 1 : i8
    %two = arith.constant 2 : i8
    // CHECK: :[[@LINE+1]]:5: error: MLIR lowers this gpu.printf wrongly: it packs an i8 and an i8
    gpu.printf "%d %d\n", %one, %two : i8, i8
    gpu.return
  }
  gpu.func @apart(%narrow: i8, %wide: i32, %half: f16, %at: index) kernel {
    gpu.printf "%d %d %d %f %f %ld\n", %narrow, %wide, %narrow, %half, %half, %at : i8, i32, i8, f16, f16, index
    gpu.return
  }
}

func.func @on_the_host(%narrow: i8) -> i8 {
  gpu.printf "%d %d\n", %narrow, %narrow : i8, i8
  return %narrow : i8
}
