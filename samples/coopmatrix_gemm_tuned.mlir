// Cooperative-matrix GEMM, tuned (SPIR-V, NVIDIA GPUs)
// The sizes of a slice fold, and the next slice is fetched while this one is multiplied.
// A workgroup computes 128x128 of C = A * B, and each of its four subgroups 4x4 tiles of 16x16.
// Slices of A and B, 32 deep, go through shared memory. @N must be a multiple of 128.
//
// size n: 2048 cpu=128 sweep=256,512,1024,2048,4096
// launch: grid={n/128}x{n/128}
// arg @a: random {n}x{n}
// arg @b: random {n}x{n}
// arg @c: zeros {n}x{n}
// arg @N: {n}
// expect: c = a @ b
!A = !spirv.coopmatrix<16x16xf16, Subgroup, MatrixA>
!B = !spirv.coopmatrix<16x16xf16, Subgroup, MatrixB>
!C = !spirv.coopmatrix<16x16xf32, Subgroup, MatrixAcc>
// A thread loads a piece of 16 bytes at once. Vulkan's vectors have at most four elements.
!four = vector<4xf16>
!pair = !spirv.array<2 x !four>
!piece = !spirv.array<2 x !four, stride=8>
!in = !spirv.ptr<!spirv.struct<(!spirv.rtarray<!piece, stride=16> [0]), Block>, StorageBuffer>
!out = !spirv.ptr<!spirv.struct<(!spirv.rtarray<f32, stride=4> [0]), Block>, StorageBuffer>
!sharedA = !spirv.ptr<!spirv.array<2560 x !four>, Workgroup>
!sharedB = !spirv.ptr<!spirv.array<2176 x !four>, Workgroup>
!staged = !spirv.ptr<!four, Workgroup>
// Once the loops over them are unrolled, these arrays are registers.
!held = !spirv.ptr<!spirv.array<4 x !pair>, Function>
!rights = !spirv.ptr<!spirv.array<4 x !B>, Function>
!row = !spirv.array<4 x !C>
!sums = !spirv.ptr<!spirv.array<4 x !row>, Function>
spirv.module Logical Vulkan requires #spirv.vce<v1.6,
    [Shader, Float16, StorageBuffer16BitAccess, VulkanMemoryModel, GroupNonUniform, CooperativeMatrixKHR],
    [SPV_KHR_cooperative_matrix, SPV_KHR_vulkan_memory_model]> {
  spirv.GlobalVariable @wg built_in("WorkgroupId") : !spirv.ptr<vector<3xi32>, Input>
  spirv.GlobalVariable @sg built_in("SubgroupId") : !spirv.ptr<i32, Input>
  spirv.GlobalVariable @tid built_in("LocalInvocationIndex") : !spirv.ptr<i32, Input>
  spirv.GlobalVariable @a bind(0, 0) : !in
  spirv.GlobalVariable @b bind(0, 1) : !in
  spirv.GlobalVariable @c bind(0, 2) : !out
  spirv.GlobalVariable @sharedA : !sharedA
  spirv.GlobalVariable @sharedB : !sharedB
  spirv.SpecConstant @N spec_id(0) = 2048 : i32
  spirv.func @main() "None" {
    %c0 = spirv.Constant 0 : i32
    %c1 = spirv.Constant 1 : i32
    %c2 = spirv.Constant 2 : i32
    %c4 = spirv.Constant 4 : i32
    %c8 = spirv.Constant 8 : i32
    %c16 = spirv.Constant 16 : i32
    %f0 = spirv.Constant 0.0 : f32
    %T = spirv.Constant 16 : i32
    %threads = spirv.Constant 128 : i32
    %depth = spirv.IMul %T, %c2 : i32
    %part = spirv.IMul %T, %c4 : i32
    %side = spirv.IMul %T, %c8 : i32
    %tile.fours = spirv.UDiv %T, %c4 : i32
    // A slice is 128x32 of A and 32x128 of B. The threads cover some rows, a piece each, four times.
    %a.pieces = spirv.UDiv %depth, %c8 : i32
    %b.pieces = spirv.UDiv %side, %c8 : i32
    %a.rows = spirv.UDiv %threads, %a.pieces : i32
    %b.rows = spirv.UDiv %threads, %b.pieces : i32
    // Shared memory has two slices of each, counted in fours. A row has one piece of padding, so
    // that the rows of a tile start in different banks.
    %a.padded = spirv.IAdd %a.pieces, %c1 : i32
    %b.padded = spirv.IAdd %b.pieces, %c1 : i32
    %a.pitch = spirv.IMul %a.padded, %c2 : i32
    %b.pitch = spirv.IMul %b.padded, %c2 : i32
    %a.slice = spirv.IMul %a.pitch, %side : i32
    %b.slice = spirv.IMul %b.pitch, %depth : i32
    %a.tile = spirv.IMul %a.pitch, %T : i32
    %b.tile = spirv.IMul %b.pitch, %T : i32
    %a.hop = spirv.IMul %a.pitch, %a.rows : i32
    %b.hop = spirv.IMul %b.pitch, %b.rows : i32
    %a.held = spirv.Variable : !held
    %b.held = spirv.Variable : !held
    %rights = spirv.Variable : !rights
    %sums = spirv.Variable : !sums
    %n = spirv.mlir.referenceof @N : i32
    %a = spirv.mlir.addressof @a : !in
    %b = spirv.mlir.addressof @b : !in
    %c = spirv.mlir.addressof @c : !out
    %a.shared = spirv.mlir.addressof @sharedA : !sharedA
    %b.shared = spirv.mlir.addressof @sharedB : !sharedB
    %wgp = spirv.mlir.addressof @wg : !spirv.ptr<vector<3xi32>, Input>
    %wg = spirv.Load "Input" %wgp : vector<3xi32>
    %sgp = spirv.mlir.addressof @sg : !spirv.ptr<i32, Input>
    %sg = spirv.Load "Input" %sgp : i32
    %tidp = spirv.mlir.addressof @tid : !spirv.ptr<i32, Input>
    %tid = spirv.Load "Input" %tidp : i32
    %wg.x = spirv.CompositeExtract %wg[0 : i32] : vector<3xi32>
    %wg.y = spirv.CompositeExtract %wg[1 : i32] : vector<3xi32>
    %top = spirv.IMul %wg.y, %side : i32
    %edge = spirv.IMul %wg.x, %side : i32
    // Where this thread's first piece lies in A and in B, counted in pieces.
    %n.pieces = spirv.UDiv %n, %c8 : i32
    %a.y = spirv.UDiv %tid, %a.pieces : i32
    %a.x = spirv.UMod %tid, %a.pieces : i32
    %a.row = spirv.IAdd %top, %a.y : i32
    %a.above = spirv.IMul %a.row, %n.pieces : i32
    %a.start = spirv.IAdd %a.above, %a.x : i32
    %a.jump = spirv.IMul %n.pieces, %a.rows : i32
    %b.y = spirv.UDiv %tid, %b.pieces : i32
    %b.x = spirv.UMod %tid, %b.pieces : i32
    %b.edge = spirv.IMul %wg.x, %b.pieces : i32
    %b.col = spirv.IAdd %b.edge, %b.x : i32
    %b.above = spirv.IMul %b.y, %n.pieces : i32
    %b.start = spirv.IAdd %b.above, %b.col : i32
    %b.jump = spirv.IMul %n.pieces, %b.rows : i32
    %b.advance = spirv.IMul %n.pieces, %depth : i32
    // Where it goes in shared memory: past the pieces before it, and the padding of their rows.
    %a.before = spirv.IAdd %tid, %a.y : i32
    %a.place = spirv.IMul %a.before, %c2 : i32
    %b.before = spirv.IAdd %tid, %b.y : i32
    %b.place = spirv.IMul %b.before, %c2 : i32
    // This subgroup's quarter of the workgroup's product, and its share of a slice.
    %sg.y = spirv.UDiv %sg, %c2 : i32
    %sg.x = spirv.UMod %sg, %c2 : i32
    %own.y = spirv.IMul %sg.y, %part : i32
    %own.x = spirv.IMul %sg.x, %part : i32
    %a.own = spirv.IMul %own.y, %a.pitch : i32
    %b.own = spirv.UDiv %own.x, %c4 : i32
    %zero = spirv.CompositeConstruct %f0 : (f32) -> !C
    %zeros = spirv.CompositeConstruct %zero, %zero, %zero, %zero : (!C, !C, !C, !C) -> !row
    %all = spirv.CompositeConstruct %zeros, %zeros, %zeros, %zeros : (!row, !row, !row, !row) -> !spirv.array<4 x !row>
    spirv.Store "Function" %sums, %all : !spirv.array<4 x !row>
    %slices = spirv.UDiv %n, %depth : i32
    %last = spirv.ISub %slices, %c1 : i32
    spirv.mlir.loop {
      spirv.Branch ^header(%c0 : i32)
    ^header(%step: i32):
      %step.more = spirv.ULessThanEqual %step, %slices : i32
      spirv.BranchConditional %step.more, ^body, ^merge
    ^body:
      // Fetch into registers. The last step only multiplies, so it fetches the last slice again.
      %slice = spirv.GL.UMin %step, %last : i32
      %a.along = spirv.IMul %slice, %a.pieces : i32
      %a.now = spirv.IAdd %a.start, %a.along : i32
      %b.along = spirv.IMul %slice, %b.advance : i32
      %b.now = spirv.IAdd %b.start, %b.along : i32
      spirv.mlir.loop control(Unroll) {
        spirv.Branch ^header(%c0 : i32)
      ^header(%p: i32):
        %p.more = spirv.ULessThan %p, %c4 : i32
        spirv.BranchConditional %p.more, ^body, ^merge
      ^body:
        %a.skip = spirv.IMul %p, %a.jump : i32
        %a.from = spirv.IAdd %a.now, %a.skip : i32
        %a.source = spirv.AccessChain %a[%c0, %a.from] : !in, i32, i32 -> !spirv.ptr<!piece, StorageBuffer>
        %a.piece = spirv.Load "StorageBuffer" %a.source : !piece
        %a.low = spirv.CompositeExtract %a.piece[0 : i32] : !piece
        %a.high = spirv.CompositeExtract %a.piece[1 : i32] : !piece
        %a.pair = spirv.CompositeConstruct %a.low, %a.high : (!four, !four) -> !pair
        %a.register = spirv.AccessChain %a.held[%p] : !held, i32 -> !spirv.ptr<!pair, Function>
        spirv.Store "Function" %a.register, %a.pair : !pair
        %b.skip = spirv.IMul %p, %b.jump : i32
        %b.from = spirv.IAdd %b.now, %b.skip : i32
        %b.source = spirv.AccessChain %b[%c0, %b.from] : !in, i32, i32 -> !spirv.ptr<!piece, StorageBuffer>
        %b.piece = spirv.Load "StorageBuffer" %b.source : !piece
        %b.low = spirv.CompositeExtract %b.piece[0 : i32] : !piece
        %b.high = spirv.CompositeExtract %b.piece[1 : i32] : !piece
        %b.pair = spirv.CompositeConstruct %b.low, %b.high : (!four, !four) -> !pair
        %b.register = spirv.AccessChain %b.held[%p] : !held, i32 -> !spirv.ptr<!pair, Function>
        spirv.Store "Function" %b.register, %b.pair : !pair
        spirv.Branch ^continue
      ^continue:
        %p.next = spirv.IAdd %p, %c1 : i32
        spirv.Branch ^header(%p.next : i32)
      ^merge:
        spirv.mlir.merge
      }
      // While those loads are under way, multiply the slice that the step before left.
      %filled = spirv.UMod %step, %c2 : i32
      %primed = spirv.INotEqual %step, %c0 : i32
      spirv.mlir.selection {
        spirv.BranchConditional %primed, ^multiply, ^merge
      ^multiply:
        %other = spirv.ISub %c1, %filled : i32
        %a.base = spirv.IMul %other, %a.slice : i32
        %a.read = spirv.IAdd %a.base, %a.own : i32
        %b.base = spirv.IMul %other, %b.slice : i32
        %b.read = spirv.IAdd %b.base, %b.own : i32
        spirv.mlir.loop control(Unroll) {
          spirv.Branch ^header(%c0 : i32)
        ^header(%k: i32):
          %k.more = spirv.ULessThan %k, %c2 : i32
          spirv.BranchConditional %k.more, ^body, ^merge
        ^body:
          %a.skip = spirv.IMul %k, %tile.fours : i32
          %a.first = spirv.IAdd %a.read, %a.skip : i32
          %b.skip = spirv.IMul %k, %b.tile : i32
          %b.first = spirv.IAdd %b.read, %b.skip : i32
          // Four tiles of B and four of A serve sixteen products.
          spirv.mlir.loop control(Unroll) {
            spirv.Branch ^header(%c0 : i32)
          ^header(%j: i32):
            %j.more = spirv.ULessThan %j, %c4 : i32
            spirv.BranchConditional %j.more, ^body, ^merge
          ^body:
            %across = spirv.IMul %j, %tile.fours : i32
            %at = spirv.IAdd %b.first, %across : i32
            %source = spirv.AccessChain %b.shared[%at] : !sharedB, i32 -> !staged
            %right = spirv.KHR.CooperativeMatrixLoad %source, %b.pitch, <RowMajor>, <NonPrivatePointer> : !staged, i32 -> !B
            %register = spirv.AccessChain %rights[%j] : !rights, i32 -> !spirv.ptr<!B, Function>
            spirv.Store "Function" %register, %right : !B
            spirv.Branch ^continue
          ^continue:
            %j.next = spirv.IAdd %j, %c1 : i32
            spirv.Branch ^header(%j.next : i32)
          ^merge:
            spirv.mlir.merge
          }
          spirv.mlir.loop control(Unroll) {
            spirv.Branch ^header(%c0 : i32)
          ^header(%i: i32):
            %i.more = spirv.ULessThan %i, %c4 : i32
            spirv.BranchConditional %i.more, ^body, ^merge
          ^body:
            %down = spirv.IMul %i, %a.tile : i32
            %at = spirv.IAdd %a.first, %down : i32
            %source = spirv.AccessChain %a.shared[%at] : !sharedA, i32 -> !staged
            %left = spirv.KHR.CooperativeMatrixLoad %source, %a.pitch, <RowMajor>, <NonPrivatePointer> : !staged, i32 -> !A
            spirv.mlir.loop control(Unroll) {
              spirv.Branch ^header(%c0 : i32)
            ^header(%j: i32):
              %j.more = spirv.ULessThan %j, %c4 : i32
              spirv.BranchConditional %j.more, ^body, ^merge
            ^body:
              %register = spirv.AccessChain %rights[%j] : !rights, i32 -> !spirv.ptr<!B, Function>
              %right = spirv.Load "Function" %register : !B
              %sum = spirv.AccessChain %sums[%i, %j] : !sums, i32, i32 -> !spirv.ptr<!C, Function>
              %old = spirv.Load "Function" %sum : !C
              %new = spirv.KHR.CooperativeMatrixMulAdd %left, %right, %old : !A, !B -> !C
              spirv.Store "Function" %sum, %new : !C
              spirv.Branch ^continue
            ^continue:
              %j.next = spirv.IAdd %j, %c1 : i32
              spirv.Branch ^header(%j.next : i32)
            ^merge:
              spirv.mlir.merge
            }
            spirv.Branch ^continue
          ^continue:
            %i.next = spirv.IAdd %i, %c1 : i32
            spirv.Branch ^header(%i.next : i32)
          ^merge:
            spirv.mlir.merge
          }
          spirv.Branch ^continue
        ^continue:
          %k.next = spirv.IAdd %k, %c1 : i32
          spirv.Branch ^header(%k.next : i32)
        ^merge:
          spirv.mlir.merge
        }
        spirv.Branch ^merge
      ^merge:
        spirv.mlir.merge
      }
      // No subgroup reads the buffer that is filled now, so one barrier a step is enough.
      %a.buffer = spirv.IMul %filled, %a.slice : i32
      %a.into = spirv.IAdd %a.buffer, %a.place : i32
      %b.buffer = spirv.IMul %filled, %b.slice : i32
      %b.into = spirv.IAdd %b.buffer, %b.place : i32
      spirv.mlir.loop control(Unroll) {
        spirv.Branch ^header(%c0 : i32)
      ^header(%q: i32):
        %q.more = spirv.ULessThan %q, %c8 : i32
        spirv.BranchConditional %q.more, ^body, ^merge
      ^body:
        %p = spirv.UDiv %q, %c2 : i32
        %h = spirv.UMod %q, %c2 : i32
        %a.register = spirv.AccessChain %a.held[%p, %h] : !held, i32, i32 -> !spirv.ptr<!four, Function>
        %a.four = spirv.Load "Function" %a.register : !four
        %a.skip = spirv.IMul %p, %a.hop : i32
        %a.piece = spirv.IAdd %a.into, %a.skip : i32
        %a.to = spirv.IAdd %a.piece, %h : i32
        %a.target = spirv.AccessChain %a.shared[%a.to] : !sharedA, i32 -> !staged
        spirv.Store "Workgroup" %a.target, %a.four ["NonPrivatePointer"] : !four
        %b.register = spirv.AccessChain %b.held[%p, %h] : !held, i32, i32 -> !spirv.ptr<!four, Function>
        %b.four = spirv.Load "Function" %b.register : !four
        %b.skip = spirv.IMul %p, %b.hop : i32
        %b.piece = spirv.IAdd %b.into, %b.skip : i32
        %b.to = spirv.IAdd %b.piece, %h : i32
        %b.target = spirv.AccessChain %b.shared[%b.to] : !sharedB, i32 -> !staged
        spirv.Store "Workgroup" %b.target, %b.four ["NonPrivatePointer"] : !four
        spirv.Branch ^continue
      ^continue:
        %q.next = spirv.IAdd %q, %c1 : i32
        spirv.Branch ^header(%q.next : i32)
      ^merge:
        spirv.mlir.merge
      }
      spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|WorkgroupMemory|MakeAvailable|MakeVisible>
      spirv.Branch ^continue
    ^continue:
      %step.next = spirv.IAdd %step, %c1 : i32
      spirv.Branch ^header(%step.next : i32)
    ^merge:
      spirv.mlir.merge
    }
    %c.row = spirv.IAdd %top, %own.y : i32
    %c.col = spirv.IAdd %edge, %own.x : i32
    %c.above = spirv.IMul %c.row, %n : i32
    %corner = spirv.IAdd %c.above, %c.col : i32
    spirv.mlir.loop control(Unroll) {
      spirv.Branch ^header(%c0 : i32)
    ^header(%t: i32):
      %t.more = spirv.ULessThan %t, %c16 : i32
      spirv.BranchConditional %t.more, ^body, ^merge
    ^body:
      %i = spirv.UDiv %t, %c4 : i32
      %j = spirv.UMod %t, %c4 : i32
      %down = spirv.IMul %i, %n : i32
      %both = spirv.IAdd %down, %j : i32
      %skip = spirv.IMul %both, %T : i32
      %at = spirv.IAdd %corner, %skip : i32
      %sum = spirv.AccessChain %sums[%i, %j] : !sums, i32, i32 -> !spirv.ptr<!C, Function>
      %tile = spirv.Load "Function" %sum : !C
      %target = spirv.AccessChain %c[%c0, %at] : !out, i32, i32 -> !spirv.ptr<f32, StorageBuffer>
      spirv.KHR.CooperativeMatrixStore %target, %tile, %n, <RowMajor> : !spirv.ptr<f32, StorageBuffer>, !C, i32
      spirv.Branch ^continue
    ^continue:
      %t.next = spirv.IAdd %t, %c1 : i32
      spirv.Branch ^header(%t.next : i32)
    ^merge:
      spirv.mlir.merge
    }
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main, @wg, @sg, @tid, @a, @b, @c, @sharedA, @sharedB
  spirv.ExecutionMode @main "LocalSize", 128, 1, 1
}
