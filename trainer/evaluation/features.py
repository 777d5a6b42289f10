"""Describing a benchmark's pictures, each one once."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from streamreid.appearance.batches import in_batches
from streamreid.appearance.descriptors import Describer, Pooling, join, pool
from streamreid.config import Config
from streamreid.core.arrays import Floats, Ints, unit
from streamreid.models.selection import networks_for
from trainer.data.samples import Sample, load_crops

# "binary" is SSDAL's own: logits above 0. "fc7" is the layer before them, and runs in torch.
Kind = Literal["fused", "embedding", "attributes", "binary", "fc7"]


class Features:
    def __init__(self, samples: Sequence[Sample], config: Config) -> None:
        networks = networks_for(config)
        self.model: Path = networks.appearance_file
        self._samples = list({id(sample): sample for sample in samples}.values())
        self._row_of = {id(sample): row for row, sample in enumerate(self._samples)}
        self.encoder, _ = networks.open(config.device)
        self.embeddings, self.logits = in_batches(
            lambda some: self.encoder.outputs([s.picture() for s in some]), self._samples
        )

    def rows(self, samples: Sequence[Sample]) -> Ints:
        return np.array([self._row_of[id(sample)] for sample in samples])

    def descriptors(self, kind: Kind) -> Floats:
        """(pictures, D) unit vectors."""
        if kind == "binary":
            self.encoder.require_attributes()
            return unit((self.logits > 0).astype(np.float32))
        if kind == "fc7":
            return unit(self._hidden())
        if kind == "attributes":
            self.encoder.require_attributes()
        descriptors = Describer(self.encoder.info, kind)(self.embeddings, self.logits)
        if kind == "attributes" or self._identities is None:
            return descriptors
        return join(self._identities, descriptors)

    def pooled(
        self, descriptors: Floats, items: Sequence[Sequence[Sample]], mode: Pooling
    ) -> Floats:
        return np.array([pool(descriptors[self.rows(item)], mode) for item in items])

    @cached_property
    def _identities(self) -> Floats | None:
        if not (identity := self.encoder.identity):
            return None
        return in_batches(
            lambda some: identity.describe([s.picture() for s in some]), self._samples
        )[0]

    def _hidden(self) -> Floats:
        from streamreid.appearance.model_file import load_model
        from trainer.stages.validation import features_of

        network = load_model(self.model).requires_grad_(False)
        features = features_of(network, load_crops(self._samples, network.architecture.input_hw))
        return np.asarray(network.attribute_hidden(features).numpy())
