"""From a harvest to a candidate model, and the gate's verdict on it."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from streamreid.appearance.info import read_info
from streamreid.appearance.model_file import load_model, save_model
from streamreid.core.errors import InputError
from streamreid.harvest.collection import Harvested
from trainer.adaptation.attributes import HARVEST, stage_three, stage_two
from trainer.adaptation.footage import STORED_HW, Footage, hold_back, within_limits
from trainer.adaptation.gate import Gate, Verdict
from trainer.adaptation.rounds import Rounds
from trainer.data.batches import LoadedSet, load_set
from trainer.recipe import ImageSet
from trainer.stages.loop import training_device

MIN_TRACKLETS, MIN_CROPS, MIN_STRANGERS = 16, 150, 10
FINAL_PASSES = 4.5  # over the crops: stages 2 and 3, and the gate
log = logging.getLogger(__name__)


class TooLittleDataError(InputError):
    """Nothing was trained. The message says how much more is needed."""


def train_candidate(
    harvest: Sequence[Harvested],
    running: Path,
    out: Path,
    minutes: float,
    threads: int,
    labelled: Sequence[Path] = (),
) -> Verdict:
    """`labelled` are folders with attribute labels, in PETA's layout."""
    deadline = time.monotonic() + 60 * minutes
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)
    training, held_back = hold_back(within_limits(harvest))
    everything = Footage(training + held_back)
    _require_enough(everything)
    info, network = read_info(running), load_model(running).to(training_device())
    network.to(memory_format=torch.channels_last)
    footage, known = Footage(training), _labelled_set(labelled)
    log.info("Training on %d crops of %d tracklets", len(footage.crops), len(training))
    gate = Gate(everything, np.arange(len(held_back)) + len(training), network)
    rounds = Rounds(network, footage, known)
    rounds.run(deadline - time.monotonic() - FINAL_PASSES * rounds.pass_s)
    candidate = stage_three(stage_two(rounds.result, info, footage), info, footage, known)
    trained = {
        "training_data": tuple(dict.fromkeys([*info.training_data, HARVEST.name])),
        "stages": (*info.stages, 2, 3)[-12:],
    }
    save_model(candidate, info.model_copy(update=trained), out)
    return gate.judge(candidate)


def _require_enough(footage: Footage) -> None:
    counts = {
        "tracklets of two crops or more": (sum(len(r) > 1 for r in footage.rows_of), MIN_TRACKLETS),
        "crops": (len(footage.crops), MIN_CROPS),
        "pairs of people on screen together": (len(footage.strangers), MIN_STRANGERS),
    }
    lacking = [f"{need - have} more {name}" for name, (have, need) in counts.items() if have < need]
    if lacking:
        raise TooLittleDataError(f"the harvest needs {', '.join(lacking)}; nothing was changed")


def _labelled_set(folders: Sequence[Path]) -> LoadedSet | None:
    if not folders:
        return None
    spec = ImageSet(
        name="labelled",
        layout="peta",
        folders=tuple(folders),
        people_per_batch=12,
        crops_per_person=1,
    )
    return load_set(spec, Path(), STORED_HW)
