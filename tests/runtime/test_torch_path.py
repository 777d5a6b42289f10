"""The code that runs on a GPU, on the CPU, against the OpenVINO path."""

import numpy as np
import pytest
import torch

from streamreid import Config, run
from streamreid.appearance.encoder import model_spec
from streamreid.appearance.info import DEFAULT_MODEL
from streamreid.core.arrays import iou, unit
from streamreid.core.samples import calibration_crops, sample_picture
from streamreid.models.detectors import open_detector
from streamreid.runtime.backend import HOST
from streamreid.runtime.torch_runner import TorchBackend, TorchRunner
from streamreid.tracking.mot_files import read_rows
from streamreid.worker.shares import shares

TORCH = TorchBackend(torch.device("cpu"))


def test_both_toolboxes_resize_and_mirror_alike():
    bus = sample_picture("bus.jpg")
    pictures = [bus, bus[400:900, 50:250], bus[500:540, 100:115][:, ::-1]]
    ours = TORCH.mirror(TORCH.resize(list(map(TORCH.upload, pictures)), (160, 80)))
    theirs = HOST.mirror(HOST.resize(pictures, (160, 80)))
    assert np.abs(TORCH.download(ours).astype(int) - theirs).max() <= 2


@pytest.mark.parametrize("count", [0, 300])
def test_both_toolboxes_keep_the_same_boxes(count):
    random = np.random.default_rng(0)
    corners = random.uniform(0, 0.5, (count, 2)).astype(np.float32)
    given = np.c_[corners, corners + 0.4], random.random(count, np.float32), np.arange(count) % 3
    kept = TORCH.download(TORCH.suppress(*map(TORCH.upload, given), 0.7))
    assert kept.tolist() == HOST.suppress(*given, 0.7).tolist()
    assert len(kept) <= count // 2


def test_half_precision_gives_the_same_descriptors():
    batch = TORCH.upload(np.array(list(calibration_crops(4, (160, 80)))))
    half, full = (
        unit(TorchRunner(model_spec(DEFAULT_MODEL).build(), "cpu", half)(batch)[0].numpy())
        for half in (True, False)
    )
    assert (half * full).sum(axis=1).min() > 0.999


def test_half_precision_finds_the_same_people(yolo):
    full, half = (open_detector(yolo, "torch", 320) for _ in range(2))
    half._runner = TorchRunner(half._runner._module, "cpu", half=True)
    one, other = (d.detect([sample_picture("bus.jpg")])[0] for d in (full, half))
    assert iou(one.boxes_xyxy[one.scores > 0.5], other.boxes_xyxy).max(axis=1).min() > 0.98


def test_run_finds_the_same_people_as_openvino(yolo, scene_dir, tmp_path):
    cameras = {name: scene_dir / f"{name}.mp4" for name in ("entrance", "yard")}
    for device in ("torch", "openvino"):
        config = Config(cameras=cameras, detector=yolo, device=device, data_dir=tmp_path / device)
        assert run(config, tmp_path / device, duration_s=8).people > 1
    ours, theirs = (read_rows(tmp_path / d / "entrance.txt") for d in ("torch", "openvino"))
    assert ours[:, :6] == pytest.approx(theirs[:, :6], abs=1.5)


def test_each_gpu_gets_a_process(monkeypatch):
    monkeypatch.setattr("streamreid.worker.shares.resolve_device", lambda device: "cuda")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
    config = Config(cameras={str(n): f"{n}.mp4" for n in range(6)})
    assert [share["CUDA_VISIBLE_DEVICES"] for share in shares(config)] == ["2", "5"]
