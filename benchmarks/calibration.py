"""The calibrations in streamreid/models/catalogue.py, measured as a trained model's own is.

    python benchmarks/calibration.py PETA/3DPeS

Measure them again when the shipped model changes.
"""

import argparse
import itertools
from pathlib import Path
from types import SimpleNamespace

import streamreid  # isort: skip

import numpy as np

from streamreid.appearance.descriptors import join
from streamreid.appearance.encoder import Encoder
from streamreid.core.arrays import Floats, Image
from streamreid.models.selection import open_model
from trainer.data.peta import read_peta_subset
from trainer.stages.finishing import _calibrate


def one_way_round(encoder: Encoder, crops_rgb: list[Image]) -> Floats:
    descriptors = np.array([encoder.identify(crop, False) for crop in crops_rgb])
    if encoder.identity:
        return join(one_way_round(encoder.identity, crops_rgb), descriptors)
    return descriptors


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    samples = read_peta_subset(parser.parse_args().folder)
    crops = [sample.picture() for sample in samples]
    labels = SimpleNamespace(
        people=np.array([sample.person for sample in samples]),
        views=np.array([sample.camera for sample in samples]),
    )
    for model, attributes in itertools.product(("intel-0277", "intel-0288"), (True, False)):
        encoder, _ = open_model(streamreid.Config(model=model, attributes=attributes))
        print(f"{model}, {attributes=}:", _calibrate([one_way_round(encoder, crops)], [labels]))


if __name__ == "__main__":
    main()
