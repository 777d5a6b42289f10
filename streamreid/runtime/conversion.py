"""From a torch module to an OpenVINO model, in float or INT8."""

import contextlib
import io
import logging
import warnings

import numpy as np
import openvino as ov
import torch

from streamreid.runtime.runner import ModelSpec


def convert(model_spec: ModelSpec, int8: bool) -> ov.Model:
    batches = [p[None].transpose(0, 3, 1, 2).astype(np.float32) for p in model_spec.calibration()]
    shape = [-1, 3, -1, -1] if model_spec.any_size else list(batches[0].shape)
    model = model_spec.build()
    # Both tools write to standard output, which belongs to our results.
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        if isinstance(model, torch.nn.Module):
            example = torch.from_numpy(batches[0])
            with torch.no_grad():
                traced = torch.jit.trace(model.eval(), example, check_trace=False)
            model = ov.convert_model(traced, example_input=example, input=[shape])
        if not int8:
            return model
        # Importing NNCF makes torch look for a CUDA compiler, and complain.
        logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
        import nncf

        nncf.set_log_level(logging.ERROR)
        presets = nncf.QuantizationPreset
        return nncf.quantize(
            model,
            nncf.Dataset(batches),
            preset=presets.PERFORMANCE if model_spec.symmetric else presets.MIXED,
            subset_size=len(batches),
            model_type=nncf.ModelType.TRANSFORMER if model_spec.transformer else None,
        )
