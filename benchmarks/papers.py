"""The two papers' tables, from their recipes in configs/ on a small backbone, briefly trained.

python benchmarks/papers.py DATA_DIR OUT_DIR
"""

import argparse
import json
from pathlib import Path

import streamreid
from streamreid.core.yaml_files import read_yaml
from trainer.evaluation.protocol import Methods, evaluate
from trainer.recipe import Recipe
from trainer.training import train

CONFIGS = Path(__file__).parents[1] / "configs"
BACKBONE = {"backbone": "mobilenetv4_conv_small.e2400_r224_in1k", "input_hw": (128, 64)}
UNSEEN = ("VIPeR", "prid_2011", "underground_reid")
MARKET = "Market-1501-v15.09.15"


def trained(recipe: dict, stage: int, out: Path, start: Path | None = None, **changes) -> Path:
    plan = {f"stage{stage}": recipe[f"stage{stage}"] | changes}
    return train(Recipe(**recipe | plan | {"out": out, "start": start, "validation": ()}), [stage])


def show(name: str, model: Path, folder: Path, methods: Methods, out: Path | None = None) -> None:
    for result in evaluate(folder, streamreid.Config(model=model, device="torch"), methods, out):
        figures = {key: round(value, 1) for key, value in result.figures.items()}
        row = [name, result.dataset, result.descriptor, result.method]
        print(json.dumps([*row, figures]), flush=True)


def ssdal(data: Path, out: Path) -> None:
    recipe = read_yaml(CONFIGS / "train-ssdal.yaml") | {"data": data, "architecture": BACKBONE}
    recipe["stage1"] |= {"steps": 700, "learning_rate": 1.5e-3, "warmup_steps": 40}
    recipe["stage2"] |= {"steps": 600, "learning_rate": 1e-4}
    recipe["stage3"] |= {"steps": 200, "learning_rate": 3e-4, "warmup_steps": 20}
    models = {"1": (first := trained(recipe, 1, out / "1"))}
    models["1+2"] = trained(recipe, 2, out / "1+2", first)
    models["1+3"] = trained(recipe, 3, out / "1+3", first)
    models["1+2+3"] = trained(recipe, 3, out / "1+2+3", models["1+2"])
    for name, model in models.items():
        methods = Methods(("binary", "attributes"), xqda=name == "1+2+3", lomo=name == "1+2+3")
        for folder in UNSEEN:
            show(f"stages {name}", model, data / folder, methods)
    unlabelled = recipe["stage2"]["sets"]
    labelled = [recipe["stage1"]["sets"][0] | {"folders": ["PETA/i-LID", "PETA/SARC3D"]}]
    for name, sets in (("T", labelled), ("U", unlabelled), ("T and U", labelled + unlabelled)):
        model = trained(recipe, 2, out / f"fc7 {name}", first, layer="fc7", sets=sets)
        show(f"FC7 on {name}", model, data / "VIPeR", Methods(("fc7",)))


def verification(data: Path, out: Path) -> None:
    recipe = read_yaml(CONFIGS / "train-verification.yaml") | {"data": data}
    recipe["architecture"] |= BACKBONE | {"embedding_size": 256}
    model = trained(recipe, 1, out / "pairs", steps=1200, learning_rate=1.5e-3, warmup_steps=60)
    show("pair heads", model, data / MARKET, Methods(("embedding",), fusion=True), out / "plots")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    given = parser.parse_args()
    ssdal(given.data, given.out)
    verification(given.data, given.out)


if __name__ == "__main__":
    main()
