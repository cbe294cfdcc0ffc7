"""`nvgpu.tma.create.descriptor`, with static sizes in its box."""

from collections.abc import Sequence

from xdsl.dialects.builtin import DenseArrayBase, IntegerType, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    var_operand_def,
)
from xdsl.utils.exceptions import VerifyException

from explorer.hardware.tensor_map import DYNAMIC


@irdl_op_definition
class CreateDescriptorOp(IRDLOperation):
    """`box[64, %n]` is `CreateDescriptorOp(tensor, [n], [64, DYNAMIC], descriptor_type)`."""

    name = "nvgpu.tma.create.descriptor"

    tensor = operand_def()
    dynamic_box = var_operand_def()
    static_box = prop_def(DenseArrayBase[IntegerType])
    descriptor = result_def()

    def __init__(
        self,
        tensor: SSAValue,
        dynamic_box: Sequence[SSAValue],
        static_box: Sequence[int],
        result_type: Attribute,
    ) -> None:
        super().__init__(operands=[tensor, dynamic_box], result_types=[result_type])
        self.set_static_sizes(static_box)

    def set_static_sizes(self, sizes: Sequence[int]) -> None:
        self.properties["static_box"] = DenseArrayBase.from_list(i64, sizes)

    @property
    def static_sizes(self) -> list[int]:
        return [int(size) for size in self.static_box.get_values()]

    @property
    def box(self) -> list[int | SSAValue]:
        values = iter(self.dynamic_box)
        return [next(values) if size == DYNAMIC else size for size in self.static_sizes]

    def verify_(self) -> None:
        sizes = self.static_sizes
        if not sizes or any(size < 0 and size != DYNAMIC for size in sizes):
            raise VerifyException("a box needs at least one size, and none below 0")
        if sizes.count(DYNAMIC) != len(self.dynamic_box):
            marks, values = sizes.count(DYNAMIC), len(self.dynamic_box)
            raise VerifyException(f"the box has {marks} dynamic sizes, but {values} values")
