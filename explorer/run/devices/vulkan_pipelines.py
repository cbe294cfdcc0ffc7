"""A kernel's Vulkan objects, and its dispatches. Nothing is freed: a process makes one run."""

from collections.abc import Callable
from typing import Any

import numpy as np

from explorer.errors import DeviceError
from explorer.kernels.bundle import Bundle
from explorer.run.devices.blocks import PUSH_CONSTANTS, blocks_of
from explorer.run.devices.vulkan_devices import PhysicalDevice

_FOREVER = 2**64 - 1  # the worker's clock ends a kernel that hangs


class Session:
    """An open device. Its pipelines share their buffers."""

    def __init__(self, physical: PhysicalDevice) -> None:
        self.physical, self.vk = physical, (vk := physical.vk)
        self._buffers: dict[tuple[str, int], tuple[Any, Any, Any]] = {}
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(physical.handle)
        able = [
            (index, family.timestampValidBits)
            for index, family in enumerate(families)
            if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT
        ]
        index, self.stamp_bits = max(able, key=lambda family: family[1])
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=index, pQueuePriorities=[1.0])
        wishes = vk.VkDeviceCreateInfo(
            pNext=physical.features,
            pQueueCreateInfos=[queue],
            ppEnabledExtensionNames=physical.extensions,
        )
        self.device = vk.vkCreateDevice(physical.handle, wishes, None)
        self._queue = vk.vkGetDeviceQueue(self.device, index, 0)
        self._commands = self.create("CommandPool", queueFamilyIndex=index)

    def create(self, kind: str, **fields: Any) -> Any:
        """`vkCreateKind`, from a `VkKindCreateInfo` with these fields."""
        wish = getattr(self.vk, f"Vk{kind}CreateInfo")(**fields)
        return getattr(self.vk, f"vkCreate{kind}")(self.device, wish, None)

    def _allocate(self, size: int, *properties: str) -> tuple[Any, Any]:
        vk, device = self.vk, self.device
        uses = ("STORAGE_BUFFER", "UNIFORM_BUFFER", "TRANSFER_SRC", "TRANSFER_DST")
        usage = sum(getattr(vk, f"VK_BUFFER_USAGE_{use}_BIT") for use in uses)
        buffer = self.create("Buffer", size=size, usage=usage)
        needs = vk.vkGetBufferMemoryRequirements(device, buffer)
        offers = vk.vkGetPhysicalDeviceMemoryProperties(self.physical.handle)
        flags = sum(getattr(vk, f"VK_MEMORY_PROPERTY_{name}_BIT") for name in properties)
        allowed = (i for i in range(offers.memoryTypeCount) if needs.memoryTypeBits >> i & 1)
        kind = next(i for i in allowed if offers.memoryTypes[i].propertyFlags & flags == flags)
        wish = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=kind)
        memory = vk.vkAllocateMemory(device, wish, None)
        vk.vkBindBufferMemory(device, buffer, memory, 0)
        return buffer, memory

    def buffer(self, name: str, size: int) -> tuple[Any, Any, Any]:
        """In the device's own memory; a copy that the host can see; and that copy, mapped."""
        if (name, size) not in self._buffers:
            local, _ = self._allocate(size, "DEVICE_LOCAL")
            staging, memory = self._allocate(size, "HOST_VISIBLE", "HOST_COHERENT")
            mapped = self.vk.vkMapMemory(self.device, memory, 0, size, 0)
            self._buffers[name, size] = local, staging, np.frombuffer(mapped, "u1")
        return self._buffers[name, size]

    def submit(self, record: Callable[[Any], None]) -> None:
        vk, device = self.vk, self.device
        wish = vk.VkCommandBufferAllocateInfo(commandPool=self._commands, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(device, wish)[0]
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        record(commands)
        vk.vkEndCommandBuffer(commands)
        fence = self.create("Fence")
        vk.vkQueueSubmit(self._queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], fence)
        vk.vkWaitForFences(device, 1, [fence], True, _FOREVER)


class ComputePipeline:
    def __init__(self, session: Session, bundle: Bundle, arrays: list[np.ndarray]) -> None:
        self._session, self._grid = session, bundle.launch.grid
        self.vk, self._physical, self._device = session.vk, session.physical, session.device
        self._create, self._stamp_bits = session.create, session.stamp_bits
        inputs = list(zip(bundle.kernel.parameters, arrays, strict=True))
        self._blocks = blocks_of(bundle.kernel.parameters, arrays)
        pushed = self._blocks.pop(PUSH_CONSTANTS, None)
        self._push = bytearray(pushed.data if pushed else 4)
        if (size := len(self._push)) > (most := self._physical.limits.maxPushConstantsSize):
            raise DeviceError(f"the push constants have {size} bytes; the device takes {most}")
        self._make_buffers()
        self._make_descriptor_sets()
        self._make_pipeline(bundle, [(p.slot[0], value) for p, value in inputs if p.kind == "spec"])

    def _make_buffers(self) -> None:
        """The kernel works in the device's own memory; data goes there through mapped copies."""
        self._buffers = []
        for block in self._blocks.values():
            limits, size = self._physical.limits, block.data.nbytes
            is_uniform = block.kind == "uniform"
            most = limits.maxUniformBufferRange if is_uniform else limits.maxStorageBufferRange
            if size > most:
                raise DeviceError(f"{block.name} has {size} bytes; the device binds {most}")
            local, staging, mapped = self._session.buffer(block.name, size)
            mapped[:] = block.data
            self._buffers.append((block, local, staging, mapped))

    def _make_descriptor_sets(self) -> None:
        vk, device = self.vk, self._device
        kinds = {
            "buffer": vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
            "uniform": vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
        }
        slots = {slot: kinds[block.kind] for slot, block in self._blocks.items()}
        count = 1 + max((number for number, _ in slots), default=0)
        if count > self._physical.limits.maxBoundDescriptorSets:
            raise DeviceError(f"the device has no descriptor set {count - 1}")
        self._set_layouts = []
        for number in range(count):
            bindings = [
                vk.VkDescriptorSetLayoutBinding(
                    binding=slot[1],
                    descriptorType=kind,
                    descriptorCount=1,
                    stageFlags=vk.VK_SHADER_STAGE_COMPUTE_BIT,
                )
                for slot, kind in slots.items()
                if slot[0] == number
            ]
            layout = self._create("DescriptorSetLayout", pBindings=bindings or None)
            self._set_layouts.append(layout)
        sizes = [
            vk.VkDescriptorPoolSize(type=k, descriptorCount=len(slots) + 1) for k in kinds.values()
        ]
        pool = self._create("DescriptorPool", maxSets=count, pPoolSizes=sizes)
        wish = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=self._set_layouts)
        self._sets = vk.vkAllocateDescriptorSets(device, wish)
        for slot, (block, buffer, *_) in zip(slots, self._buffers, strict=True):
            write = vk.VkWriteDescriptorSet(
                dstSet=self._sets[slot[0]],
                dstBinding=slot[1],
                descriptorCount=1,
                descriptorType=slots[slot],
                pBufferInfo=[vk.VkDescriptorBufferInfo(buffer=buffer, range=block.data.nbytes)],
            )
            vk.vkUpdateDescriptorSets(device, 1, [write], 0, None)

    def _make_pipeline(self, bundle: Bundle, constants: list[tuple[int, np.ndarray]]) -> None:
        vk, device, compute = self.vk, self._device, self.vk.VK_SHADER_STAGE_COMPUTE_BIT
        push = vk.VkPushConstantRange(stageFlags=compute, size=len(self._push))
        self._layout = self._create(
            "PipelineLayout", pSetLayouts=self._set_layouts, pPushConstantRanges=[push]
        )
        data = bytearray(b"".join(value.tobytes().ljust(8, b"\0") for _, value in constants))
        entries = [
            vk.VkSpecializationMapEntry(
                constantID=number, offset=8 * i, size=4 if value.dtype == bool else value.nbytes
            )
            for i, (number, value) in enumerate(constants)
        ]
        special = None
        if entries:
            pointer = vk.ffi.from_buffer(data)
            special = vk.VkSpecializationInfo(
                dataSize=len(data), pData=pointer, pMapEntries=entries
            )
        size = self._physical.required_subgroup(bundle.kernel)
        sized = vk.VkPipelineShaderStageRequiredSubgroupSizeCreateInfo(requiredSubgroupSize=size)
        stage = vk.VkPipelineShaderStageCreateInfo(
            pNext=sized if size else None,
            stage=compute,
            module=self._create("ShaderModule", codeSize=len(bundle.code), pCode=bundle.code),
            pName=bundle.kernel.name,
            pSpecializationInfo=special,
        )
        wish = vk.VkComputePipelineCreateInfo(stage=stage, layout=self._layout)
        self._pipeline = vk.vkCreateComputePipelines(device, vk.VK_NULL_HANDLE, 1, [wish], None)[0]

    def dispatch(self, count: int, with_copies: bool) -> list[float]:
        """Microseconds for each dispatch; none if the device keeps no time."""
        vk, device = self.vk, self._device
        stamps = self._create(
            "QueryPool", queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2 * count
        )
        everything = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        compute = vk.VK_PIPELINE_BIND_POINT_COMPUTE

        def record(commands: Any) -> None:
            vk.vkCmdResetQueryPool(commands, stamps, 0, 2 * count)
            if with_copies:
                self._copy(commands, to_device=True)
            vk.vkCmdBindPipeline(commands, compute, self._pipeline)
            layout, sets = self._layout, len(self._set_layouts)
            vk.vkCmdBindDescriptorSets(commands, compute, layout, 0, sets, self._sets, 0, None)
            push, stage = vk.ffi.from_buffer(self._push), vk.VK_SHADER_STAGE_COMPUTE_BIT
            vk.vkCmdPushConstants(commands, layout, stage, 0, len(self._push), push)
            for index in range(count):
                if self._stamp_bits:
                    vk.vkCmdWriteTimestamp(commands, everything, stamps, 2 * index)
                vk.vkCmdDispatch(commands, *self._grid or ())
                if self._stamp_bits:
                    vk.vkCmdWriteTimestamp(commands, everything, stamps, 2 * index + 1)
                self._barrier(commands)
            if with_copies:
                self._copy(commands, to_device=False)

        self._session.submit(record)
        if with_copies:
            for block, *_, mapped in self._buffers:
                block.data[:] = mapped
                block.copy_out()
        if not self._stamp_bits:
            return []
        ticks = np.zeros(2 * count, np.uint64)
        flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        target = vk.ffi.from_buffer(ticks)
        vk.vkGetQueryPoolResults(device, stamps, 0, 2 * count, ticks.nbytes, target, 8, flags)
        spans = (ticks[1::2] - ticks[::2]) & np.uint64(2**self._stamp_bits - 1)
        return (spans * (self._physical.limits.timestampPeriod / 1e3)).tolist()

    def _copy(self, commands: Any, to_device: bool) -> None:
        for block, local, staging, _ in self._buffers:
            source, target = (staging, local) if to_device else (local, staging)
            region = self.vk.VkBufferCopy(size=block.data.nbytes)
            self.vk.vkCmdCopyBuffer(commands, source, target, 1, [region])
        self._barrier(commands)

    def _barrier(self, commands: Any) -> None:
        vk = self.vk
        write, everything = vk.VK_ACCESS_MEMORY_WRITE_BIT, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        barrier = vk.VkMemoryBarrier(
            srcAccessMask=write, dstAccessMask=write | vk.VK_ACCESS_MEMORY_READ_BIT
        )
        after = everything | vk.VK_PIPELINE_STAGE_HOST_BIT
        vk.vkCmdPipelineBarrier(commands, everything, after, 0, 1, [barrier], 0, None, 0, None)
