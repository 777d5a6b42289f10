"""OpenVINO on a CPU: each calling thread runs whole pictures on a core of its own."""

import logging
import threading
from collections import defaultdict
from pathlib import Path

import numpy as np
import openvino as ov
from filelock import FileLock
from openvino.preprocess import PrePostProcessor

from streamreid.core.arrays import Floats, Image
from streamreid.core.environment import cache_dir, usable_cores
from streamreid.runtime.backend import HOST, ArrayBackend
from streamreid.runtime.runner import ModelSpec

BATCH = 4  # a detector spends a third of its time on a small picture just starting its layers
CACHE_VERSION = 2  # raise it when conversion or calibration changes
# OpenVINO's bindings deadlock if two threads are the first to read a tensor at the same moment.
_FIRST_USE = threading.Lock()
# Its cache changes the process's locale and back; two threads at once would leave it changed.
_COMPILING = threading.Lock()
log = logging.getLogger(__name__)

Shape = tuple[int, ...]


def cached_model(model_spec: ModelSpec, int8: bool) -> ov.Model:
    """Convert a network on first use; later calls only read the result, and need no torch."""
    release = ov.get_version().split("-")[0]
    name = f"{model_spec.name}-{'int8' if int8 else 'float'}-{release}-{CACHE_VERSION}"
    folder = cache_dir() / "compiled" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                from streamreid.runtime.conversion import convert

                log.info("Compiling %s for this machine; this happens once", model_spec.name)
                partial = Path(f"{folder}.partial")
                ov.save_model(convert(model_spec, int8), partial / "model.xml", False)
                partial.replace(folder)
    return ov.Core().read_model(folder / "model.xml")


class OpenVinoRunner:
    """Fixed shapes run fastest, so it compiles a whole batch, and one picture for what is left."""

    backend: ArrayBackend = HOST

    def __init__(self, model: ov.Model, batch_size: int = 1) -> None:
        self._model, self.batch_size = model, batch_size
        self._compiled: dict[Shape, ov.CompiledModel] = {}
        self._idle: dict[Shape, list[ov.InferRequest]] = defaultdict(list)

    def __call__(self, batch_rgb: Image) -> list[Floats]:
        size, count = self.batch_size, len(batch_rgb)
        whole = count - count % size
        parts = [batch_rgb[first : first + size] for first in range(0, whole, size)]
        parts += [batch_rgb[first : first + 1] for first in range(whole, count)]
        return [np.concatenate(rows) for rows in zip(*map(self._run, parts), strict=True)]

    def _run(self, batch_rgb: Image) -> list[Floats]:
        idle = self._idle[batch_rgb.shape]
        try:
            request = idle.pop()
        except IndexError:
            request = self._new_request(batch_rgb.shape)
        outputs = _infer(request, batch_rgb)
        idle.append(request)
        return outputs

    def _new_request(self, shape: Shape) -> ov.InferRequest:
        with _COMPILING:
            if shape not in self._compiled:
                self._compiled[shape] = self._compile(shape)
        with _FIRST_USE:
            request = self._compiled[shape].create_infer_request()
            _infer(request, np.zeros(shape, np.uint8))
        return request

    def _compile(self, shape: Shape) -> ov.CompiledModel:
        model = self._model.clone()
        model.reshape([shape[0], 3, *shape[1:3]])
        steps = PrePostProcessor(model)
        steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        steps.input().model().set_layout(ov.Layout("NCHW"))
        settings = {
            "NUM_STREAMS": usable_cores(),
            "INFERENCE_NUM_THREADS": usable_cores(),
            "CACHE_DIR": str(cache_dir() / "compiled" / "shapes"),
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": "f32",  # bfloat16 would make results differ between CPUs
        }
        return ov.Core().compile_model(steps.build(), "CPU", settings)


def _infer(request: ov.InferRequest, batch_rgb: Image) -> list[Floats]:
    request.get_input_tensor().data[:] = batch_rgb
    request.start_async()
    request.wait()
    return [tensor.data.copy() for tensor in request.output_tensors]
