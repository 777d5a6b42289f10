"""The weights that come by name: each one's address, checksum, input and terms."""

from dataclasses import dataclass

from streamreid.appearance.info import InputStyle
from streamreid.core.calibration import Calibration

ULTRALYTICS = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
INTEL = "https://storage.openvinotoolkit.org/repositories/open_model_zoo/2023.0/models_bin/1"


@dataclass(frozen=True, slots=True)
class Weights:
    """A published network."""

    address: str  # of the folder that holds its files
    files: dict[str, str | None]  # by published name, each SHA-384; the first is the one to open
    terms: str
    style: InputStyle = "rgb255"
    # Of an identity model, from benchmarks/calibration.py.
    with_attributes: Calibration | None = None
    without_attributes: Calibration | None = None


def _yolo(name: str, sha384: str | None = None) -> Weights:
    return Weights(ULTRALYTICS, {name: sha384}, "By Ultralytics, under AGPL-3.0.")


def _intel(number: str, xml: str, binary: str, *calibrations: Calibration) -> Weights:
    name = f"person-reidentification-retail-{number}"
    return Weights(
        f"{INTEL}/{name}/FP16",
        {f"{name}.xml": xml, f"{name}.bin": binary},
        f"{name}, by Intel (Open Model Zoo), under Apache-2.0. Its training data is not stated.",
        "bgr255",
        *calibrations,
    )


_OTHER_YOLOS = [f"yolo{series}{size}.pt" for series in ("v8", 11, 12, 26) for size in "nsmlx"]
CATALOGUE = {name: _yolo(name) for name in _OTHER_YOLOS} | {
    "yolo26n.pt": _yolo(
        "yolo26n.pt",
        "07ed32ba9dba8436e2fed9e6ba504a30b9f93683304d43a2714edb67e01ff152aefd64fe1d7ff912699eab407bc2a14b",
    ),
    "intel-0277": _intel(
        "0277",
        "554b403108fea776cb54c971c4c8acfaaeaae3884b5945eefbcbad8b9ed3c84f0382cb72c666c02c07129826a668d79e",
        "0466aa71c44a14aa902a609c6500f4bc087cabbfa09c1e5bfb309f0a7e89fcdd9971e0359663e31803e3611bfa4d2353",
        Calibration(0.552, -0.004, 0.096),
        Calibration(0.552, -0.004, 0.1),
    ),
    "intel-0288": _intel(
        "0288",
        "18814c6445b35224987bc44bcbdb47da6c3826e5da0b6aa00a88c06bf71491a8c4f42e1f62424c077cce46e76a41f7a2",
        "0a5ca9d000ce63b078149a3aa3993cd6e92d52fdecf1ff58fbe717481c2043db348938c32fed964846817dc321825a4c",
        Calibration(0.497, -0.004, 0.111),
        Calibration(0.496, -0.004, 0.121),
    ),
}
