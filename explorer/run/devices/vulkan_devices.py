"""Vulkan's devices, what each can do, and which of them may run a kernel."""

import importlib
import math
from typing import Any

from explorer.errors import DeviceError
from explorer.ir.types import format_sizes
from explorer.kernels.bundle import Bundle
from explorer.kernels.kernel import Kernel, MatrixNeed
from explorer.run.result import Device

HOW_TO_GET = (
    "SPIR-V runs on a GPU's Vulkan 1.3 driver, or on the CPU with conda-forge's mesa-lavapipe: "
    "install it, and set VK_DRIVER_FILES to its share/vulkan/icd.d/lvp_icd.*.json"
)

_MATRIX_EXTENSION = "VK_KHR_cooperative_matrix"
_COMPONENTS = dict(
    enumerate(["f16", "f32", "f64", "s8", "s16", "s32", "s64", "u8", "u16", "u32", "u64"])
)
_COMPONENTS |= {1000141000: "bf16", 1000491002: "f8E4M3FN", 1000491003: "f8E5M2"}
_SCOPES = {1: "Device", 2: "Workgroup", 3: "Subgroup", 5: "QueueFamily"}
_FEATURES = {
    "Float16": "shaderFloat16",
    "Float64": "shaderFloat64",
    "Int8": "shaderInt8",
    "Int16": "shaderInt16",
    "Int64": "shaderInt64",
    "StorageBuffer8BitAccess": "storageBuffer8BitAccess",
    "StorageBuffer16BitAccess": "storageBuffer16BitAccess",
    "VulkanMemoryModel": "vulkanMemoryModel",
    "VulkanMemoryModelDeviceScope": "vulkanMemoryModelDeviceScope",
}


def _binding() -> Any:
    try:
        return importlib.import_module("vulkan")
    except (ImportError, OSError) as error:
        missing = "the Vulkan loader (libvulkan1 on Debian)"
        missing = "the vulkan package" if isinstance(error, ImportError) else missing
        raise DeviceError(f"{missing} is missing. {HOW_TO_GET}") from None


class PhysicalDevice:
    def __init__(self, vk: Any, instance: Any, handle: Any) -> None:
        self.vk, self.handle = vk, handle
        self._v13 = vk.VkPhysicalDeviceVulkan13Properties()
        self._v11 = vk.VkPhysicalDeviceVulkan11Properties(pNext=self._v13)
        self._properties = vk.VkPhysicalDeviceProperties2(pNext=self._v11)
        vk.vkGetPhysicalDeviceProperties2(handle, self._properties)
        properties = self._properties.properties
        self.limits = properties.limits
        offered = vk.vkEnumerateDeviceExtensionProperties(handle, None)
        self.extensions = sorted({each.extensionName for each in offered} & {_MATRIX_EXTENSION})
        # Handing this same chain back to the driver enables all that the device has.
        self.features = vk.VkPhysicalDeviceFeatures2()
        self._chain = [getattr(vk, f"VkPhysicalDeviceVulkan1{minor}Features")() for minor in "123"]
        if self.extensions:
            self._chain.append(vk.VkPhysicalDeviceCooperativeMatrixFeaturesKHR())
        for link, following in zip([self.features, *self._chain], self._chain, strict=False):
            link.pNext = vk.ffi.addressof(following)
        vk.vkGetPhysicalDeviceFeatures2(handle, self.features)
        shapes = _shapes(vk, instance, handle) if self.extensions else []
        self.device = Device(
            "vulkan",
            vk.ffi.string(properties.deviceName).decode(),
            properties.deviceType != vk.VK_PHYSICAL_DEVICE_TYPE_CPU,
            f"subgroups of {self._v11.subgroupSize}; "
            f"matrix shapes: {', '.join(map(str, shapes)) or 'none'}",
            tuple(shapes),
        )
        # CUDA knows a card by the same UUID. All drivers for the CPU share one device.
        uuid = bytes(list(self._v11.deviceUUID)).hex()
        self.identity = uuid if self.device.is_gpu else "cpu"

    def required_subgroup(self, kernel: Kernel) -> int:
        """The size to ask the driver for, or 0 if there is none or it would not give it."""
        size, v13 = kernel.subgroup, self._v13
        can_choose = v13.requiredSubgroupSizeStages & self.vk.VK_SHADER_STAGE_COMPUTE_BIT
        is_offered = can_choose and v13.minSubgroupSize <= size <= v13.maxSubgroupSize
        fits = math.prod(kernel.block) <= size * v13.maxComputeWorkgroupSubgroups
        return size if is_offered and fits else 0

    def objection(self, bundle: Bundle) -> str | None:
        """Vulkan checks none of this: it would run the kernel and give wrong numbers."""
        kernel, grid = bundle.kernel, bundle.launch.grid or (1, 1, 1)
        for need in kernel.matrices:
            if not self.device.lists(need):
                listed = self.device.listed_shapes
                return f"does not list the matrix shape {need}; it lists {listed}"
        subgroup = self.required_subgroup(kernel) or self._v11.subgroupSize
        if kernel.subgroup not in (0, subgroup):
            return (
                f"has subgroups of {subgroup}, and the kernel is for {kernel.subgroup}; if it is "
                f"right for {subgroup}, say so in its spirv.entry_point_abi's subgroup_size"
            )
        if kernel.matrices and kernel.block[0] % subgroup:
            return (
                f"has subgroups of {subgroup}, and cooperative matrices need whole "
                f"ones; the kernel's LocalSize is {format_sizes(kernel.block)}"
            )
        for capability in kernel.capabilities:
            feature, structs = _FEATURES.get(capability), [self.features.features, *self._chain]
            if feature and not any(getattr(struct, feature, False) for struct in structs):
                return f"lacks the capability {capability}"
        if (taken := kernel.workgroup_bytes) > (room := self.limits.maxComputeSharedMemorySize):
            return f"has {room} bytes of shared memory, and the kernel takes {taken}"
        for what, sizes, most in (
            ("block", kernel.block, tuple(self.limits.maxComputeWorkGroupSize)),
            ("block", (math.prod(kernel.block),), (self.limits.maxComputeWorkGroupInvocations,)),
            ("grid", grid, tuple(self.limits.maxComputeWorkGroupCount)),
        ):
            if any(size > limit for size, limit in zip(sizes, most, strict=True)):
                return f"allows a {what} of {format_sizes(most)}, not {format_sizes(sizes)}"
        return None


def _shapes(vk: Any, instance: Any, handle: Any) -> list[MatrixNeed]:
    name = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"
    query = vk.ffi.cast(f"PFN_{name}", vk.lib.vkGetInstanceProcAddr(instance, name.encode()))
    count = vk.ffi.new("uint32_t*")
    query(handle, count, vk.ffi.NULL)
    blank = {"sType": vk.VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR}
    rows = vk.ffi.new("VkCooperativeMatrixPropertiesKHR[]", [blank] * count[0])
    query(handle, count, rows)
    shapes = []
    for row in rows:
        codes = row.AType, row.BType, row.CType
        a, b, c = (_COMPONENTS.get(code, f"type {code}") for code in codes)
        if row.CType == row.ResultType:
            shapes.append(MatrixNeed(row.MSize, row.NSize, row.KSize, a, b, c, _SCOPES[row.scope]))
    return list(dict.fromkeys(shapes))


def physical_devices() -> list[PhysicalDevice]:
    """GPUs first."""
    vk = _binding()
    version = vk.VK_MAKE_VERSION(1, 3, 0)
    try:
        application = vk.VkApplicationInfo(apiVersion=version)
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        handles = vk.vkEnumeratePhysicalDevices(instance)
    except vk.VkError:
        handles, instance = [], None
    found = [
        PhysicalDevice(vk, instance, handle)
        for handle in handles
        if vk.vkGetPhysicalDeviceProperties(handle).apiVersion >= version
    ]
    if not found:
        raise DeviceError(f"no Vulkan driver offers a device. {HOW_TO_GET}")
    return sorted(found, key=lambda physical: not physical.device.is_gpu)
