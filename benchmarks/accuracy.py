"""The linker on every scene under every perturbation: means, with their spreads.

    python benchmarks/accuracy.py [--model default|shipped] [--scene NAME]... [--market DIR]

The first run perceives the footage, and caches it in streamreid's cache folder, under accuracy/.
Delete `perceived` there after a change to the tracker, and `reported` too after any change that
comes before the linker.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from linked import Linked, can_be_judged, link
from replay import link_market
from scenes import MARKET, MODELS, PERTURBATIONS, SCENES, Scene

import numpy as np  # isort: skip

from streamreid.gallery.people import visit_probability, visits_of
from streamreid.gallery.settings import LinkSettings

SURE = 0.9


def judge_sightings(linked: Linked) -> list[tuple[float, bool]]:
    """Each labelled sighting of a person who has several: its probability, and if it is right.

    It is right if it mostly shows whom that person's tracklets mostly show.
    """
    people = defaultdict(list)
    for tracklet in linked.tracklets:
        if tracklet.person is not None:
            people[tracklet.person].append(tracklet)

    def shown(tracklets: list) -> tuple:
        seconds = Counter()
        for t in tracklets:
            for owner, share in linked.owners[t.key].items():
                seconds[owner] += share * (t.end - t.start + 0.2)
        return seconds.most_common(1)[0][0]

    judged = []
    for tracklets in people.values():
        person = shown(tracklets)
        visits = visits_of(tracklets)
        for visit in visits if len(visits) > 1 else ():
            owner = shown(visit)
            if can_be_judged(owner, person):
                judged.append((visit_probability(visit), owner == person))
    return judged


def summary(runs: list[Linked]) -> str:
    parts = []
    for name in runs[0].figures:
        values = [run.figures[name] for run in runs]
        parts.append(f"{name} {np.mean(values):.1f} ±{np.std(values):.1f} ({values[0]:.3g} plain)")
    judged = [pair for run in runs for pair in judge_sightings(run)]
    for name, sure in ((f"sightings at ≥{SURE}", True), ("below", False)):
        if right := [right for probability, right in judged if (probability >= SURE) == sure]:
            parts.append(f"{name}: {sum(right)} of {len(right)} right")
    return "; ".join(parts)


def runs_of(
    scene: Scene, model: str, settings: LinkSettings, market: Path | None
) -> Iterator[Linked]:
    if scene is MARKET:
        return (link_market(market, each, model, settings) for each in PERTURBATIONS[:2])
    return (link(scene, each, model, settings) for each in PERTURBATIONS)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--model", choices=MODELS)
    parser.add_argument("--scene", action="append", choices=[s.name for s in (*SCENES, MARKET)])
    parser.add_argument("--market", type=Path, help="as ../shared/tools/market_tracklets.py writes")
    given = parser.parse_args()
    for scene in (*SCENES, MARKET) if given.market else SCENES:
        for model in [given.model] if given.model else MODELS:
            if scene.name in (given.scene or [scene.name]):
                runs = list(runs_of(scene, model, LinkSettings(), given.market))
                print(f"{model}, {scene.name}: {summary(runs)}", flush=True)


if __name__ == "__main__":
    main()
