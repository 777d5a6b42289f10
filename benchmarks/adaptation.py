"""Adaptation on Market-1501, from a model that has never seen it.

    python benchmarks/adaptation.py DATA_DIR TRACKLETS_DIR MODEL OUT_DIR {clean,mixed,others}

TRACKLETS_DIR is the training half, as ../shared/tools/market_tracklets.py writes it; its truth is
read only to choose whom a mixed tracklet switches to. `clean` and `mixed` run `adapt`. `others`
makes the paper's plain stage 2 and some bad candidates, then puts every model in OUT_DIR through
the gate, beside its labelled mAP.
"""

import argparse
import copy
import json
from dataclasses import replace
from pathlib import Path

import streamreid  # isort: skip  (it limits BLAS threads, so it comes before NumPy)

import numpy as np
import torch

from streamreid.appearance.info import read_info
from streamreid.appearance.model_file import load_model, save_model
from streamreid.harvest.collection import Harvested, from_folder
from trainer.adaptation.adapt import train_candidate
from trainer.adaptation.attributes import stage_two
from trainer.adaptation.clusters import Clusters
from trainer.adaptation.footage import Footage, hold_back, within_limits
from trainer.adaptation.gate import Gate
from trainer.adaptation.rounds import Rounds
from trainer.evaluation.protocol import Methods, evaluate

MIXED_SHARE = 0.1
BAD_SECONDS, BAD_TRACKLETS = 60, 1000


def mixed(harvest: list[Harvested], truth: dict[str, int]) -> list[Harvested]:
    """A tenth of all tracklets go over, midway, to whoever else was nearest in their camera."""
    long = [t for t in harvest if len(t.pictures) > 1]
    chosen = np.random.default_rng(0).choice(len(long), round(MIXED_SHARE * len(harvest)), False)
    changed = {}
    for own in (long[index] for index in chosen):
        others = (t for t in long if t.camera == own.camera and truth[t.name] != truth[own.name])
        other = min(others, key=lambda t: abs(t.start - own.start))
        half = len(own.pictures) // 2
        changed[own.name] = replace(own, pictures=[*own.pictures[:-half], *other.pictures[-half:]])
    return [changed.get(t.name, t) for t in harvest]


def bad_candidates(network, training: list[Harvested]):
    """Each is trained as `adapt` trains, on labels that teach the wrong thing."""
    footage = Footage(training[:: len(training) // BAD_TRACKLETS])
    rows = np.arange(len(footage.crops))
    # Crops of one camera with the same surroundings are called one person.
    margins = footage.crops[:, :, [0, 1, 2, -3, -2, -1]].mean(axis=(1, 2)) // 24
    scenes = np.c_[footage.cameras[footage.owners], margins]
    for name, labels in (
        ("shuffled", np.random.default_rng(0).permutation(rows) // 6),
        ("background", np.unique(scenes, axis=0, return_inverse=True)[1]),
    ):
        clusters = Clusters(labels, np.eye(labels.max() + 1, dtype=bool))
        rounds = Rounds(network, footage)
        rounds.run(BAD_SECONDS, lambda *_, fixed=clusters: fixed)
        yield name, rounds.result


def measure(model: Path, data: Path) -> dict[str, float]:
    config = streamreid.Config(model=model)
    market = evaluate(data / "Market-1501-v15.09.15", config, Methods(("fused", "attributes")))
    figures = {
        f"{r.descriptor}, {r.method}: {name}": r.figures[name]
        for r in market
        for name in ("rank1", "mAP")
        if r.method.startswith("single")
    }
    figures["VIPeR top-n"] = evaluate(data / "PETA/VIPeR", config)[-1].figures["top_n"]
    return {name: round(value, 1) for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for name in ("data", "tracklets", "model", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("part", choices=("clean", "mixed", "others"))
    parser.add_argument("--minutes", type=float, default=90)
    parser.add_argument("--threads", type=int, default=2)
    given = parser.parse_args()
    harvest = from_folder(given.tracklets)
    if given.part != "others":
        if given.part == "mixed":
            harvest = mixed(harvest, json.loads((given.tracklets / "truth.json").read_text()))
        path = given.out / f"{given.part}.safetensors"
        print(train_candidate(harvest, given.model, path, given.minutes, given.threads).report())
        print(json.dumps(measure(path, given.data)))
        return
    torch.set_num_threads(given.threads)
    network, info = load_model(given.model), read_info(given.model)
    network.to(memory_format=torch.channels_last)
    training, held_back = hold_back(within_limits(harvest))
    plain = stage_two(copy.deepcopy(network), info, Footage(training))
    for name, made in [("stage2", plain), *bad_candidates(network, training)]:
        save_model(made, info, given.out / f"{name}.safetensors")
    print(json.dumps({"model": "start"} | measure(given.model, given.data)), flush=True)
    gate = Gate(Footage(training + held_back), np.arange(len(held_back)) + len(training), network)
    for path in sorted(given.out.glob("*.safetensors")):
        verdict = gate.judge(load_model(path).to(memory_format=torch.channels_last))
        line = {"model": path.stem, "passed": verdict.passed, "gain": round(verdict.gain, 1)}
        print(json.dumps(line | measure(path, given.data)), flush=True)


if __name__ == "__main__":
    main()
