"""OpenVINO on a CPU: each calling thread runs whole pictures on a core of its own."""

import logging
import threading
from pathlib import Path

import numpy as np
import openvino as ov
from filelock import FileLock
from openvino.preprocess import PrePostProcessor

from streamreid.arrays import Floats, Image
from streamreid.environment import cache_dir, usable_cores
from streamreid.runtime.runner import Blueprint

CACHE_VERSION = 1  # raise it when conversion or calibration changes
# OpenVINO's bindings deadlock if two threads are the first to read a tensor at the same moment.
_FIRST_USE = threading.Lock()
log = logging.getLogger(__name__)


def cached_model(blueprint: Blueprint, int8: bool) -> ov.Model:
    """Convert a network on first use; later calls only read the result, and need no torch."""
    release = ov.get_version().split("-")[0]
    name = f"{blueprint.name}-{'int8' if int8 else 'float'}-{release}-{CACHE_VERSION}"
    folder = cache_dir() / "compiled" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                from streamreid.runtime.conversion import convert

                log.info("Compiling %s for this machine; this happens once", blueprint.name)
                partial = Path(f"{folder}.partial")
                ov.save_model(convert(blueprint, int8), partial / "model.xml", False)
                partial.replace(folder)
    return ov.Core().read_model(folder / "model.xml")


class OpenVinoRunner:
    batch_size = 1

    def __init__(self, model: ov.Model) -> None:
        self._model = model
        self._compiled: dict[tuple[int, ...], ov.CompiledModel] = {}
        self._local = threading.local()

    def __call__(self, pictures_rgb: Image) -> list[Floats]:
        request = self._request(pictures_rgb.shape[1:3])
        results = [_infer(request, picture) for picture in pictures_rgb]
        return [np.concatenate(parts) for parts in zip(*results, strict=True)]

    def _request(self, size_hw: tuple[int, ...]) -> ov.InferRequest:
        requests: dict[tuple[int, ...], ov.InferRequest] = vars(self._local).setdefault(
            "by_size", {}
        )
        if size_hw not in requests:
            with _FIRST_USE:
                if size_hw not in self._compiled:
                    self._compiled[size_hw] = self._compile(size_hw)
                requests[size_hw] = self._compiled[size_hw].create_infer_request()
                _infer(requests[size_hw], np.zeros((*size_hw, 3), np.uint8))
        return requests[size_hw]

    def _compile(self, size_hw: tuple[int, ...]) -> ov.CompiledModel:
        model = self._model.clone()
        model.reshape([1, 3, *size_hw])
        steps = PrePostProcessor(model)
        steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        steps.input().model().set_layout(ov.Layout("NCHW"))
        settings = {
            "NUM_STREAMS": usable_cores(),
            "INFERENCE_NUM_THREADS": usable_cores(),
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": "f32",  # bfloat16 would make results differ between CPUs
        }
        return ov.Core().compile_model(steps.build(), "CPU", settings)


def _infer(request: ov.InferRequest, picture_rgb: Image) -> list[Floats]:
    request.get_input_tensor().data[0] = picture_rgb
    request.start_async()
    request.wait()
    return [tensor.data.copy() for tensor in request.output_tensors]
