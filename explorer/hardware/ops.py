"""The table of GPU ops. Lint, the graph, pictures, the compiler, the check and the CPU reference
take from it what they know of an op. What the op computes is its handler, in `evaluate/gpu/`."""

import functools
from collections.abc import Iterable
from functools import partial

from explorer.hardware import alignment, descriptors, labels, lowering
from explorer.hardware.arches import ARCHES, SINCE_BLACKWELL, SINCE_HOPPER, SPECIFIC
from explorer.hardware.model import Figure, GpuOp, Operands, Role, Team
from explorer.ir.tree import Op

DIALECTS = ("gpu.", "nvgpu.", "nvvm.")
CREATE_DESCRIPTOR, CREATE_BARRIER = "nvgpu.tma.create.descriptor", "nvgpu.mbarrier.create"

_tensor = partial(GpuOp, Role.TENSOR, label=labels.first_tile)
_warpgroup = partial(_tensor, arches=("sm_90a",))
_access = partial(
    _tensor, figure=Figure.ACCESS, team=Team.SUBGROUP, lint=alignment.cooperative_matrix
)
_copy = partial(GpuOp, Role.TMA, label=labels.first_tile)
_tma = partial(_copy, arches=SINCE_HOPPER)
_tma_copy = partial(_tma, lint=alignment.tma_copy, doubt=alignment.swizzle_period)
_barrier = partial(GpuOp, Role.BARRIER)
_mma = partial(_tensor, label=labels.mma_shape, has_effects=False)

# A name that ends in `*` stands for a family. The longest name that fits an op is its row.
_ROWS = {
    # Tensor cores.
    "nvgpu.ldmatrix": _tensor(
        "source indices",
        label=labels.tile_count,
        figure=Figure.LOADED_LANES,
        team=Team.SUBGROUP,
        has_effects=False,
        lint=alignment.ldmatrix,
        miscompiled=lowering.packed_access,
    ),
    "nvgpu.mma.sync": _mma(
        figure=Figure.MMA_LANES, team=Team.SUBGROUP, miscompiled=lowering.warp_product
    ),
    "nvgpu.mma.sp.sync": _mma(team=Team.SUBGROUP, miscompiled=lowering.warp_product),
    "nvgpu.warpgroup.generate.descriptor": _warpgroup("viewed descriptor", has_effects=False),
    "nvgpu.warpgroup.mma.init.accumulator": _warpgroup(has_effects=False),
    "nvgpu.warpgroup.mma": _warpgroup(
        "source second_source",
        label=labels.product,
        team=Team.WARPGROUP,
        miscompiled=lowering.warpgroup_product,
    ),
    "nvgpu.warpgroup.mma.store": _warpgroup("matrix target", miscompiled=lowering.warpgroup_store),
    "nvvm.mma* nvvm.wmma* nvvm.ldmatrix": _tensor(label=labels.mma_shape),
    "nvvm.wgmma*": _warpgroup(label=labels.mma_shape),
    "nvvm.stmatrix": _tensor(label=labels.mma_shape, arches=SINCE_HOPPER),
    "nvvm.mma.block_scale nvvm.mma.sp.block_scale": _tensor(
        label=labels.mma_shape, arches=("sm_120a",)
    ),
    "nvvm.tcgen05*": GpuOp(Role.TENSOR, arches=("sm_100a",)),
    "nvvm.tcgen05.commit nvvm.tcgen05.fence nvvm.tcgen05.wait": _barrier(arches=("sm_100a",)),
    # Cooperative matrices.
    "gpu.subgroup_mma_load_matrix": _access("source indices", lint=alignment.subgroup_mma),
    "gpu.subgroup_mma_store_matrix": _access("matrix target indices", lint=alignment.subgroup_mma),
    "spirv.KHR.CooperativeMatrixLoad": _access("source stride"),
    "spirv.KHR.CooperativeMatrixStore": _access("target matrix stride"),
    "spirv.NV.CooperativeMatrixLoad": _access("source stride column_major"),
    "spirv.NV.CooperativeMatrixStore": _access("target matrix stride column_major"),
    "gpu.subgroup_mma_compute spirv.KHR.CooperativeMatrixMulAdd spirv.NV.CooperativeMatrixMulAdd": (
        _tensor(label=labels.product, figure=Figure.PRODUCT, team=Team.SUBGROUP)
    ),
    "gpu.subgroup_mma* spirv.KHR.CooperativeMatrix* spirv.NV.CooperativeMatrix*": _tensor(),
    # Copies.
    CREATE_DESCRIPTOR: _tma(
        "viewed", label=labels.box, on_host=True, has_effects=False, lint=descriptors.lint
    ),
    "nvgpu.tma.async.load": _tma_copy(
        "target barrier descriptor indices slot multicast predicate",
        "descriptor indices barrier slot target",
    ),
    "nvgpu.tma.async.store": _tma_copy("source descriptor indices predicate"),
    "nvgpu.tma.prefetch.descriptor": _tma("descriptor predicate"),
    "nvgpu.tma.fence.descriptor": _tma("descriptor"),
    "nvgpu.device_async_copy": _copy(
        "target _ source indices",
        "source indices target",
        label=labels.element_count,
        lint=alignment.async_copy,
        miscompiled=lowering.packed_access,
    ),
    "nvvm.cp.async*": _copy(),
    "nvvm.cp.async.bulk* nvvm.prefetch*": _tma(),
    # Barriers and fences.
    CREATE_BARRIER: _barrier(label=labels.barrier_count, has_effects=False),
    "nvgpu.mbarrier.get": _barrier(has_effects=False),
    "nvgpu.mbarrier.init": _barrier(
        "barrier count slot predicate", "barrier slot count", label=labels.arrivals
    ),
    "nvgpu.mbarrier.arrive nvgpu.mbarrier.arrive.nocomplete": _barrier("barrier slot"),
    "nvgpu.mbarrier.arrive.expect_tx": _barrier(
        "barrier count slot predicate",
        "barrier slot count",
        label=labels.expected_bytes,
        arches=SINCE_HOPPER,
    ),
    "nvgpu.mbarrier.test.wait": _barrier("barrier _ slot", "barrier slot", waits=True),
    "nvgpu.mbarrier.try_wait.parity": _barrier(
        "barrier _ _ slot", "barrier slot", waits=True, arches=SINCE_HOPPER
    ),
    "nvgpu.device_async_wait": _barrier(waits=True),
    "gpu.barrier nvvm.barrier nvvm.barrier0 spirv.ControlBarrier": _barrier(team=Team.BLOCK),
    "nvvm.cluster.wait": _barrier(team=Team.CLUSTER, arches=SINCE_HOPPER),
    "nvgpu.device_async_create_group nvvm.barrier* nvvm.mbarrier* nvvm.fence* "
    "spirv.MemoryBarrier": _barrier(),
    "nvvm.mbarrier.try_wait* nvvm.mbarrier.expect_tx nvvm.mbarrier.arrive.expect_tx* "
    "nvvm.mbarrier.complete_tx nvvm.mbarrier.arrive_drop nvvm.mbarrier.arrive_drop.expect_tx "
    "nvvm.fence.sync_restrict "
    "nvvm.fence.proxy* nvvm.fence.mbarrier* nvvm.fence.sc.cluster nvvm.cluster.arrive*": _barrier(
        arches=SINCE_HOPPER
    ),
    # Lanes, blocks and clusters.
    "gpu.thread_id gpu.block_id gpu.global_id gpu.lane_id gpu.subgroup_id gpu.block_dim "
    "gpu.grid_dim gpu.num_subgroups gpu.subgroup_size gpu.dynamic_shared_memory "
    "nvvm.read.ptx*": GpuOp(has_effects=False),
    "gpu.cluster_* nvvm.read.ptx.sreg.cluster* nvvm.read.ptx.sreg.ncluster*": GpuOp(
        arches=SINCE_HOPPER, has_effects=False
    ),
    "gpu.shuffle": GpuOp(team=Team.RUNNING_LANES, miscompiled=lowering.shuffle),
    "gpu.subgroup_reduce nvvm.shfl.sync": GpuOp(team=Team.RUNNING_LANES),
    "gpu.all_reduce": GpuOp(team=Team.BLOCK, miscompiled=lowering.block_reduction),
    "nvvm.cluster* nvvm.elect.sync nvvm.mapa nvvm.griddepcontrol "
    "nvvm.convert.f32x2.to.f8x2 nvvm.convert.f16x2.to.f8x2 "
    "nvvm.convert.f8x2.to.f16x2": GpuOp(arches=SINCE_HOPPER),
    "nvvm.setmaxregister nvvm.tensormap.replace": GpuOp(arches=SPECIFIC),
    "nvvm.clusterlaunchcontrol* nvvm.st.bulk": GpuOp(arches=SINCE_BLACKWELL),
    "nvvm.convert.f32x2.to.f4x2 nvvm.convert.f32x2.to.f6x2 nvvm.convert.f4x2* nvvm.convert.f6x2* "
    "nvvm.convert.bf16x2.to.f8x2 nvvm.convert.f8x2.to.bf16x2": GpuOp(arches=SPECIFIC[1:]),
    "nvvm.convert.f32x4*": GpuOp(arches=("sm_100a",)),
    "nvgpu.rcp nvvm.bar.warp.sync nvvm.memory.barrier spirv.Group*": GpuOp(),
    # Ordinary ops that MLIR may lower wrongly.
    "gpu.printf": GpuOp(miscompiled=lowering.printed_values),
    "vector.load vector.store": GpuOp(miscompiled=lowering.vector_access),
    # The host's.
    "gpu.launch* gpu.alloc gpu.memcpy gpu.wait gpu.host_*": GpuOp(on_host=True),
}
ROWS = {name: row for names, row in _ROWS.items() for name in names.split()}
NO_ROW = GpuOp()


@functools.lru_cache(4096)
def row_of(name: str) -> GpuOp:
    families = (key for key in ROWS if key.endswith("*") and name.startswith(key[:-1]))
    return ROWS.get(name) or ROWS.get(max(families, key=len, default=""), NO_ROW)


def arches_of(need: str) -> tuple[str, ...]:
    """For an op's name, or a kernel's `needs_sm_90`, in which `gpu.func` stands for a cluster."""
    return SINCE_HOPPER if need == "gpu.func" else row_of(need).arches


def most_demanding(names: Iterable[str]) -> str:
    """The first of the ops that need the newest architecture. Empty if any will do for all."""
    needy = (name for name in names if row_of(name).arches != ARCHES)
    return max(needy, key=lambda name: ARCHES.index(row_of(name).arches[0]), default="")


def operands_of(op: Op) -> Operands:
    return row_of(op.name).operands_of(op)


def is_gpu_op(name: str) -> bool:
    """An op of `vector` has a row only for its lowering, and runs anywhere."""
    has_row = row_of(name) is not NO_ROW and not name.startswith("vector.")
    return name.startswith(DIALECTS) or has_row
