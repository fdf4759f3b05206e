"""Prints what NVIDIA's own binding reads of each GPU, in the form of nodewell's NVML dump."""

import json
from collections.abc import Callable
from ctypes import byref
from typing import Any

import pynvml as nvml  # type: ignore[import-untyped]

Json = dict[str, Any]
ABSENT = {nvml.NVML_ERROR_NOT_SUPPORTED, nvml.NVML_ERROR_INVALID_ARGUMENT}


class Gpu:
    """Asks one GPU, and keeps the first failure."""

    def __init__(self, index: int) -> None:
        self.handle = nvml.nvmlDeviceGetHandleByIndex(index)
        self.failure: Json | None = None

    def ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(self.handle, *arguments)
        except nvml.NVMLError as error:
            if error.value not in ABSENT:
                self.failure = self.failure or {"code": error.value}
            return None


def memory_errors(gpu: Gpu) -> Json:
    kinds = {
        "corrected": nvml.NVML_MEMORY_ERROR_TYPE_CORRECTED,
        "uncorrected": nvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED,
    }
    counters = {"": nvml.NVML_VOLATILE_ECC, "lifetime_": nvml.NVML_AGGREGATE_ECC}
    found = {
        f"{prefix}{name}_errors": gpu.ask(nvml.nvmlDeviceGetTotalEccErrors, kind, counter)
        for name, kind in kinds.items()
        for prefix, counter in counters.items()
    }
    if rows := gpu.ask(nvml.nvmlDeviceGetRemappedRows):
        corrected, uncorrected, pending, failed = rows
        found["remapped_rows"] = corrected + uncorrected
        found["remap_pending"], found["remap_failed"] = bool(pending), bool(failed)
    elif (pending := gpu.ask(nvml.nvmlDeviceGetRetiredPagesPendingStatus)) is not None:
        found["remap_pending"] = bool(pending)
    if fields := gpu.ask(nvml.nvmlDeviceGetFieldValues, [nvml.NVML_FI_DEV_GET_GPU_RECOVERY_ACTION]):
        assert fields[0].valueType == nvml.NVML_VALUE_TYPE_UNSIGNED_INT
        assert fields[0].nvmlReturn == nvml.NVML_SUCCESS
        found["recovery_action"] = fields[0].value.uiVal
    return found


def state(gpu: Gpu) -> Json:
    memory = gpu.ask(nvml.nvmlDeviceGetMemoryInfo)
    load = gpu.ask(nvml.nvmlDeviceGetUtilizationRates)
    threshold = nvml.nvmlDeviceGetTemperatureThreshold
    return {
        "pci_address": gpu.ask(nvml.nvmlDeviceGetPciInfo).busId[4:].lower(),
        "model": gpu.ask(nvml.nvmlDeviceGetName),
        "uuid": gpu.ask(nvml.nvmlDeviceGetUUID),
        "serial": gpu.ask(nvml.nvmlDeviceGetSerial),
        "celsius": gpu.ask(nvml.nvmlDeviceGetTemperature, nvml.NVML_TEMPERATURE_GPU),
        "slowdown_celsius": gpu.ask(threshold, nvml.NVML_TEMPERATURE_THRESHOLD_SLOWDOWN),
        "shutdown_celsius": gpu.ask(threshold, nvml.NVML_TEMPERATURE_THRESHOLD_SHUTDOWN),
        "vram_total_bytes": memory and memory.total,
        "vram_used_bytes": memory and memory.used,
        "busy_percent": load and load.gpu,
        "clock_events": gpu.ask(nvml.nvmlDeviceGetCurrentClocksEventReasons),
    }


def links(gpu: Gpu) -> Json:
    found: Json = {"links": []}
    fabric = nvml.c_nvmlGpuFabricInfo_v2_t()
    if gpu.ask(nvml.nvmlDeviceGetGpuFabricInfoV, byref(fabric)) is not None:
        found["fabric_state"], found["fabric_status"] = fabric.state, fabric.status
    counters = {
        "crc_errors": nvml.NVML_NVLINK_ERROR_DL_CRC_FLIT,
        "recoveries": nvml.NVML_NVLINK_ERROR_DL_RECOVERY,
    }
    for number in range(nvml.NVML_NVLINK_MAX_LINKS):
        if (up := gpu.ask(nvml.nvmlDeviceGetNvLinkState, number)) is not None:
            link = {"number": number, "up": up == nvml.NVML_FEATURE_ENABLED}
            for name, counter in counters.items() if up else []:
                link[name] = gpu.ask(nvml.nvmlDeviceGetNvLinkErrorCounter, number, counter)
            found["links"].append(link)
    return found


def read_gpu(index: int) -> Json:
    try:
        gpu = Gpu(index)
    except nvml.NVMLError as error:
        return {"failure": {"code": error.value}}
    return {**memory_errors(gpu), **state(gpu), **links(gpu), "failure": gpu.failure}


def read() -> Json:
    try:
        nvml.nvmlInit()
    except nvml.NVMLError as error:
        return {"failure": {"code": error.value}}
    return {"gpus": [read_gpu(index) for index in range(nvml.nvmlDeviceGetCount())]}


print(json.dumps(read()))
