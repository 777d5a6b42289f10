"""SSDAL's stages 2 and 3 on a harvest: the tracker's ids are the only labels."""

import tempfile
from pathlib import Path

from streamreid.appearance.info import ModelInfo
from streamreid.appearance.network import AttributeNetwork
from trainer.adaptation.footage import STORED_HW, Footage
from trainer.data.batches import LoadedSet
from trainer.recipe import AttributeTriplets, ImageSet, Recipe, Supervised
from trainer.stages.supervised import SupervisedStage
from trainer.stages.triplets import TripletStage

HARVEST = ImageSet(
    name="the site's own tracklets",
    layout="folders",
    folders=(Path(),),
    people_per_batch=32,
    crops_per_person=1,
)
CROPS_PER_TRIPLET_STEP, CROPS_PER_LABEL_STEP = 40, 200


def stage_two(network: AttributeNetwork, info: ModelInfo, footage: Footage) -> AttributeNetwork:
    plan = AttributeTriplets(
        sets=(HARVEST,), steps=len(footage.crops) // CROPS_PER_TRIPLET_STEP + 1
    )
    with tempfile.TemporaryDirectory() as out:
        stage = TripletStage(_recipe(info, out), plan, network, info, [_as_set(footage)])
        stage.run()
    return stage.result


def stage_three(
    network: AttributeNetwork, info: ModelInfo, footage: Footage, labelled: LoadedSet | None
) -> AttributeNetwork:
    sets = [_as_set(footage), *filter(None, [labelled])]
    plan = Supervised(
        sets=tuple(each.spec for each in sets),
        steps=len(footage.crops) // CROPS_PER_LABEL_STEP + 1,
        attributes_only=True,
        learning_rate=2e-4 if labelled else 2e-5,  # with no true labels it only firms up its own
        warmup_steps=5,
    )
    with tempfile.TemporaryDirectory() as out:
        stage = SupervisedStage(3, _recipe(info, out), plan, network, info, sets)
        stage.run()
    return stage.result


def _as_set(footage: Footage) -> LoadedSet:
    return LoadedSet(HARVEST, footage.crops, footage.owners, footage.cameras[footage.owners])


def _recipe(info: ModelInfo, out: str) -> Recipe:
    return Recipe(data=Path(), out=Path(out), architecture=info.architecture, stored_hw=STORED_HW)
