"""Measuring a model on a public set, by that set's protocol."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from streamreid.appearance.descriptors import Pooling
from streamreid.config import Config
from streamreid.core.arrays import Floats, Ints, unit
from streamreid.core.errors import InputError
from streamreid.gallery.site import SITE_WIDE
from streamreid.linking.centring import fit_centres
from trainer.data.layouts import open_benchmark
from trainer.data.samples import Benchmark, Trial
from trainer.evaluation import plots
from trainer.evaluation.attributes import mean_average_precision, score_attributes, score_shown
from trainer.evaluation.features import Features, Kind
from trainer.evaluation.ranking import Ranking, mean_ranking, score_ranking
from trainer.matching import fusion
from trainer.matching.lomo import lomo
from trainer.matching.reranking import k_reciprocal, reciprocal
from trainer.matching.xqda import fit_xqda

RANKS = (1, 5, 10, 20)
LISTS_SHOWN = 8
MATCHES_SHOWN = 10
ALL_QUERIES = "uses all queries"


@dataclass(frozen=True, slots=True)
class Methods:
    """What to measure beside plain and centred matching."""

    descriptors: Sequence[Kind] = ("fused",)
    xqda: bool = False
    lomo: bool = False
    rerank: bool = False
    fusion: bool = False


@dataclass(frozen=True, slots=True)
class Result:
    dataset: str
    descriptor: str
    method: str
    figures: dict[str, float]  # percentages
    cmc: Floats | None = None


def evaluate(
    root: Path,
    config: Config | None = None,
    methods: Methods | None = None,
    out: Path | None = None,
) -> list[Result]:
    """Plots go into `out`, if it is given."""
    evaluation = _Evaluation(open_benchmark(root), config or Config(), methods or Methods(), out)
    results = list(evaluation.results())
    curves = {f"{r.descriptor}, {r.method}": r.cmc for r in results if r.cmc is not None}
    if out and curves:
        plots.plot_cmc(results[0].dataset, curves, out / "cmc.png")
    return results


def camera_means(vectors: Floats, cameras: Ints, rows: Ints) -> Floats:
    """For each vector, its camera's centre as the linker fits it to those among `rows`.

    No labels are used: each vector counts as a person of its own.
    """
    names = [str(camera) for camera in cameras]
    alone = np.arange(len(rows))
    weights = np.ones(len(rows), np.float32)
    centres = fit_centres(vectors[rows], weights, alone, [names[row] for row in rows])
    return np.array([centres.get(name, centres[SITE_WIDE]) for name in names], np.float32)


class _Evaluation:
    def __init__(
        self, benchmark: Benchmark, config: Config, methods: Methods, out: Path | None
    ) -> None:
        self._benchmark = benchmark
        self._methods = methods
        self._out = out
        self._pooling = config.pooling
        self._people = benchmark.people
        self._cameras = benchmark.cameras
        self._views = self._cameras if benchmark.by_camera else np.arange(len(self._people))
        learns = methods.xqda or methods.lomo
        if learns and any(split.train is None for split in benchmark.splits):
            raise InputError(f"{benchmark.name}: has no training people to fit XQDA on")
        parts = [
            part
            for s in benchmark.splits
            for part in (s.query, s.gallery, s.train if learns else None)
            if part is not None
        ]
        self._used = np.unique(np.concatenate(parts)) if parts else np.arange(len(self._people))
        self._items = [benchmark.items[index] for index in self._used]
        self._features = Features(
            [s for item in self._items + benchmark.multi_query for s in item], config
        )
        if out:
            out.mkdir(parents=True, exist_ok=True)

    def results(self) -> Iterator[Result]:
        for kind in self._methods.descriptors if self._benchmark.splits else ():
            yield from self._matching(kind)
        if self._methods.fusion and self._benchmark.splits:
            yield from self._fusion()
        labelled = [item[0] for item in self._items if item[0].attributes is not None]
        if labelled and self._features.logits.shape[1]:
            logits = self._features.logits[self._features.rows(labelled)]
            labels = np.array([s.attributes for s in labelled])
            yield Result(
                self._benchmark.name,
                "attributes",
                f"accuracy on {(~np.isnan(labels[0])).sum()} attributes",
                score_attributes(logits, labels)
                | {"mAP": mean_average_precision(logits, labels)}
                | score_shown(logits, labels, self._features.encoder.info.attribute_thresholds),
            )

    def _by_item(self, used: Floats) -> Floats:
        vectors = np.zeros((len(self._people), used.shape[1]), np.float32)
        vectors[self._used] = used
        return vectors

    def _rank(self, scores: Floats, split: Trial) -> Ranking:
        labels = (
            each[rows]
            for rows in (split.query, split.gallery)
            for each in (self._people, self._views)
        )
        return score_ranking(scores, *labels)

    def _result(self, descriptor: str, method: str, scores: Callable[[Trial], Floats]) -> Result:
        ranking = mean_ranking(
            [self._rank(scores(split), split) for split in self._benchmark.splits]
        )
        figures = {f"rank{rank}": float(ranking.cmc[rank - 1]) for rank in RANKS} | {
            "mAP": ranking.mean_ap
        }
        return Result(self._benchmark.name, descriptor, method, figures, ranking.cmc)

    def _matching(self, kind: Kind) -> Iterator[Result]:
        descriptors = self._features.descriptors(kind)
        tracklets = any(len(item) > 1 for item in self._items)
        vectors = self._by_item(
            self._features.pooled(descriptors, self._items, self._pooling if tracklets else "avg")
        )

        def plain(split: Trial, queries: Floats | None = None) -> Floats:
            return (vectors[split.query] if queries is None else queries) @ vectors[split.gallery].T

        def centred(split: Trial, queries: Floats | None = None) -> tuple[Floats, Floats]:
            means = camera_means(vectors, self._cameras, np.union1d(split.query, split.gallery))
            queries = vectors[split.query] if queries is None else queries
            return unit(queries - means[split.query]), unit((vectors - means)[split.gallery])

        yield self._result(kind, "single query", plain)
        yield self._result(
            kind, "single query, centred per camera", lambda s: _cosines(*centred(s))
        )
        if self._out and kind == self._methods.descriptors[0]:
            self._draw_lists(_cosines(*centred(self._benchmark.splits[0])), self._out / "ranks.jpg")
        if self._methods.rerank:
            yield self._result(
                kind,
                f"single query, centred, reciprocal ({ALL_QUERIES})",
                lambda s: reciprocal(_cosines(*centred(s))),
            )
            yield self._result(
                kind,
                f"single query, centred, k-reciprocal ({ALL_QUERIES})",
                lambda s: k_reciprocal(*centred(s)),
            )
        if multi_query := self._benchmark.multi_query:
            modes: tuple[Pooling, ...] = ("avg", "max")
            pooled = {mode: self._features.pooled(descriptors, multi_query, mode) for mode in modes}
            for mode, queries in pooled.items():
                yield self._result(kind, f"multi-query {mode}", partial(plain, queries=queries))
            yield self._result(
                kind,
                "multi-query avg, centred per camera",
                lambda s: _cosines(*centred(s, pooled["avg"])),
            )
            if self._methods.rerank:
                yield self._result(
                    kind,
                    f"multi-query avg, centred, k-reciprocal ({ALL_QUERIES})",
                    lambda s: k_reciprocal(*centred(s, pooled["avg"])),
                )
        if self._methods.xqda:
            yield self._result(kind, "single query, XQDA", lambda s: self._xqda(vectors, s))
        if self._methods.lomo:
            texture = self._by_item(
                np.array(
                    [np.mean([lomo(s.picture()) for s in item], axis=0) for item in self._items]
                )
            )
            alone = {id(s): self._xqda(texture, s) for s in self._benchmark.splits}
            yield self._result("LOMO", "single query, XQDA", lambda s: alone[id(s)])
            yield self._result(
                f"{kind} + LOMO",
                "single query, XQDA",
                lambda s: _standard(self._xqda(vectors, s)) + _standard(alone[id(s)]),
            )

    def _xqda(self, vectors: Floats, split: Trial) -> Floats:
        metric = fit_xqda(
            vectors[split.train], self._people[split.train], self._cameras[split.train]
        )
        return metric.scores(vectors[split.query], vectors[split.gallery])

    def _fusion(self) -> Iterator[Result]:
        features = self._features
        splits = self._benchmark.splits
        embeddings = self._by_item(
            np.array(
                [features.embeddings[features.rows(item)].mean(axis=0) for item in self._items]
            )
        )
        scores = {
            id(s): fusion.pair_scores(features.model, embeddings[s.query], embeddings[s.gallery])
            for s in splits
        }
        yield self._result("verification", "single query", lambda s: scores[id(s)].verification)
        yield self._result("identification", "single query", lambda s: scores[id(s)].identification)
        yield self._result("both heads", "single query, x = y = 1", lambda s: scores[id(s)].fused())
        yield self._result(
            "both heads",
            f"single query, reciprocal ({ALL_QUERIES})",
            lambda s: reciprocal(scores[id(s)].fused()),
        )
        if self._out:
            rank1 = fusion.grid_search(
                scores[id(splits[0])], lambda fused: float(self._rank(fused, splits[0]).cmc[0])
            )
            plots.plot_heat_map(rank1, fusion.WEIGHTS, self._out / "fusion.png")

    def _draw_lists(self, scores: Floats, path: Path) -> None:
        split = self._benchmark.splits[0]
        items = self._benchmark.items
        lists = []
        for row in np.random.default_rng(0).permutation(len(split.query))[:LISTS_SHOWN]:
            query = split.query[row]
            ranked = split.gallery[np.argsort(-scores[row])]
            counted = (self._people[ranked] != self._people[query]) | (
                self._views[ranked] != self._views[query]
            )
            lists.append([items[index][0] for index in (query, *ranked[counted][:MATCHES_SHOWN])])
        plots.draw_rank_lists(lists, path)


def _cosines(queries: Floats, gallery: Floats) -> Floats:
    return queries @ gallery.T


def _standard(scores: Floats) -> Floats:
    return np.asarray(scores / scores.std())
