"""What a trained network needs before the gallery can use it: axes, calibration, thresholds."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import torch

from streamreid.appearance.descriptors import Describer, Descriptor
from streamreid.appearance.info import ModelInfo
from streamreid.appearance.network import AttributeNetwork
from streamreid.core.arrays import Floats, Image, sigmoid, unit
from streamreid.core.calibration import Calibration
from trainer.data.batches import LoadedSet
from trainer.evaluation.attributes import fit_thresholds, vet_thresholds
from trainer.stages.validation import features_of

ATTRIBUTE_AXES = 32
CROPS_PER_SET = 1000
SINGLE_CROP_SHARE = 0.8  # of the cosine of pooled descriptors, for which a calibration is stated


def finish(
    network: AttributeNetwork,
    info: ModelInfo,
    trained: Sequence[LoadedSet],
    held_out: Sequence[LoadedSet],
) -> ModelInfo:
    """`info`, with the attribute axes of `trained`, and what is measured on `held_out`."""
    crops = np.concatenate(
        [source.crops[:: len(source.crops) // CROPS_PER_SET + 1] for source in trained]
    )
    probabilities = sigmoid(_outputs(network, crops)[1])
    mean = probabilities.mean(axis=0)
    axes = np.linalg.svd(probabilities - mean, full_matrices=False)[2][:ATTRIBUTE_AXES]
    rounded = [np.round(values.astype(float), 4).tolist() for values in (mean, axes)]
    info = info.model_copy(
        update={
            "attribute_mean": tuple(rounded[0]),
            "attribute_axes": tuple(map(tuple, rounded[1])),
        }
    )
    outputs = [_outputs(network, source.crops[: 4 * CROPS_PER_SET]) for source in held_out]
    calibrations = {
        kind: calibration
        for kind in get_args(Descriptor)
        if (calibration := _calibrate([Describer(info, kind)(*each) for each in outputs], held_out))
    }
    thresholds = _thresholds([logits for _, logits in outputs], held_out)
    return info.model_copy(
        update={"calibrations": calibrations, "attribute_thresholds": thresholds}
    )


def vet(network: AttributeNetwork, info: ModelInfo, sets: Sequence[LoadedSet]) -> ModelInfo:
    """`info`, showing only the attributes that hold on further cameras as well."""
    if not (sets and info.attribute_thresholds):
        return info
    logits = np.concatenate([_outputs(network, source.crops)[1] for source in sets])
    labels = np.concatenate([source.labels for source in sets])
    thresholds = vet_thresholds(info.attribute_thresholds, sigmoid(logits), labels)
    return info.model_copy(update={"attribute_thresholds": thresholds})


def _thresholds(logits: list[Floats], sets: Sequence[LoadedSet]) -> tuple[float, ...]:
    """There are none unless the sets have attribute labels."""
    pairs = list(zip(logits, sets, strict=True))
    labels = [source.labels[: len(own)] for own, source in pairs]
    if all(np.isnan(own).all() for own in labels):
        return ()
    people = [source.people[: len(own)] for own, source in pairs]
    weights = np.concatenate([1 / np.bincount(own)[own] for own in people])
    return fit_thresholds(sigmoid(np.concatenate(logits)), np.concatenate(labels), weights)


@torch.no_grad()
def _outputs(network: AttributeNetwork, crops_rgb: Image) -> tuple[Floats, Floats]:
    features = features_of(network, crops_rgb)
    return network.embedding(features).cpu().numpy(), network.attribute_layers()(
        features
    ).cpu().numpy()


def _calibrate(descriptors: list[Floats], sets: Sequence[LoadedSet]) -> Calibration | None:
    same = []
    different = []
    for vectors, source in zip(descriptors, sets, strict=True):
        vectors = unit(vectors - vectors.mean(axis=0))
        cosines = vectors @ vectors.T
        people = source.people[: len(vectors)]
        views = source.views[: len(vectors)]
        one_person = np.equal.outer(people, people)
        same.append(cosines[one_person & ~np.equal.outer(views, views)])
        different.append(cosines[~one_person])
    if not (sum(map(len, same)) and sum(map(len, different))):
        return None
    strangers = np.concatenate(different)
    return Calibration(
        float(np.concatenate(same).mean() / SINGLE_CROP_SHARE),
        float(strangers.mean()),
        float(strangers.std()),
    )
