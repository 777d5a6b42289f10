"""`streamreid adapt`: train on the gallery's harvest, store the candidate, perhaps promote it."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from streamreid.api.session import Session
from streamreid.api.shelf import Shelf
from streamreid.appearance.encoder import FOREIGN_SUFFIXES
from streamreid.config import Config
from streamreid.core.environment import usable_cores
from streamreid.core.errors import InputError, ModelError
from streamreid.core.hashing import file_id
from streamreid.harvest.collection import from_folder, from_gallery
from trainer.adaptation.adapt import train_candidate
from trainer.adaptation.footage import MAX_TRACKLETS
from trainer.adaptation.gate import Verdict


@dataclass(frozen=True, slots=True)
class Adapted:
    model: str
    parent: str
    verdict: Verdict
    promoted: bool


def adapt(
    config: Config,
    *,
    folder: Path | None = None,
    out: Path | None = None,
    promote: bool = False,
    threads: int | None = None,
) -> Adapted:
    """`folder` replaces the gallery's harvest; `out` gets the candidate in any case."""
    if out and (out.is_dir() or out.suffix != ".safetensors"):
        raise InputError(f"{out}: expected a file name that ends in .safetensors")
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
    with Session(config) as session, tempfile.TemporaryDirectory() as scratch:
        shelf, candidate = Shelf(session), Path(scratch) / "candidate.safetensors"
        running = shelf.running_file()
        if running.suffix in FOREIGN_SUFFIXES:
            raise ModelError(f"{running}: only a streamreid .safetensors model can be adapted")
        with session.reading() as gallery:
            harvest = from_folder(folder) if folder else from_gallery(gallery, MAX_TRACKLETS)
        parent, settings = file_id(running), config.adapt
        verdict = train_candidate(
            harvest,
            running,
            candidate,
            settings.minutes,
            threads or usable_cores(),
            settings.labelled,
        )
        if out:
            shutil.copyfile(candidate, out)
        model = shelf.add(candidate, parent, verdict.passed, verdict.report())
        if promoted := promote and verdict.passed:
            shelf.promote(model)
    return Adapted(model, parent, verdict, promoted)
