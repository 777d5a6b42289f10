"""A memory with one proxy for each cluster in each camera (after Wang et al. 2021)."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from streamreid.core.arrays import Floats, Ints
from trainer.adaptation.clusters import UNUSED, Clusters
from trainer.data.batches import rows_by_label

SCALE, MARGIN, MOMENTUM = 16.0, 0.1, 0.5
PEOPLE_PER_BATCH, CROPS_PER_PERSON = 16, 4


class Proxies:
    def __init__(
        self, clusters: Clusters, cameras: Ints, embeddings: Floats, device: torch.device
    ) -> None:
        """`cameras` and `embeddings` are the crops'."""
        self.rows = np.flatnonzero(clusters.labels != UNUSED)
        pairs, proxy_of = np.unique(
            np.c_[clusters.labels, cameras][self.rows], axis=0, return_inverse=True
        )
        self._rows_of = [self.rows[own] for own in rows_by_label(proxy_of)]
        self._proxies_of = rows_by_label(pairs[:, 0])
        means = np.array([embeddings[rows].mean(axis=0) for rows in self._rows_of])
        self._vectors = functional.normalize(torch.from_numpy(means)).to(device)
        self._clusters = torch.from_numpy(pairs[:, 0]).to(device)
        self._doubtful = torch.from_numpy(clusters.doubtful).to(device)
        # A cluster that spans cameras has the most to teach.
        weights = np.array([len(own) for own in self._proxies_of], float)
        self._chances = weights / weights.sum()

    @property
    def people(self) -> int:
        return len(self._proxies_of)

    def draw(self, random: np.random.Generator) -> tuple[Ints, Tensor]:
        """A batch's crops and their proxies; each person's come from several cameras."""
        count = min(PEOPLE_PER_BATCH, self.people)
        each = max(CROPS_PER_PERSON, PEOPLE_PER_BATCH * CROPS_PER_PERSON // 2 // count)
        people = random.choice(self.people, count, replace=False, p=self._chances)
        proxies = np.concatenate(
            [np.resize(random.permutation(self._proxies_of[p]), each) for p in people]
        )
        rows = np.array([random.choice(self._rows_of[proxy]) for proxy in proxies])
        return rows, torch.from_numpy(proxies).to(self._vectors.device)

    def loss(self, embeddings: Tensor, proxies: Tensor) -> Tensor:
        """Each of a person's proxies, in every camera, should outscore everyone else's."""
        people = self._clusters[proxies]
        scores = SCALE * functional.normalize(embeddings) @ self._vectors.T
        own = people[:, None] == self._clusters
        ignored = own | self._doubtful[people][:, self._clusters]
        others = scores.masked_fill(ignored, -1e4).logsumexp(dim=1, keepdim=True)
        losses = functional.softplus(others - scores + SCALE * MARGIN)
        return ((losses * own).sum(dim=1) / own.sum(dim=1)).mean()

    @torch.no_grad()
    def remember(self, embeddings: Tensor, proxies: Tensor) -> None:
        latest = torch.zeros_like(self._vectors).index_add(0, proxies, embeddings)
        moved = MOMENTUM * self._vectors + (1 - MOMENTUM) * functional.normalize(latest)
        self._vectors = functional.normalize(moved)
