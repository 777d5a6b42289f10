"""A gallery's models: choosing one, and adding, promoting and rolling back adapted ones."""

import itertools
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from streamreid.api.session import Session
from streamreid.appearance.encoder import FOREIGN_SUFFIXES
from streamreid.appearance.info import read_info
from streamreid.config import Config
from streamreid.core.errors import InputError, NotFoundError
from streamreid.core.hashing import file_id
from streamreid.core.yaml_files import validated
from streamreid.gallery.entries import AddModel, Embedded, Marker, UseModels
from streamreid.gallery.records import ModelChoice, StoredModel, encode
from streamreid.gallery.settings import Policy
from streamreid.models.choices import chosen_by, files_of
from streamreid.models.networks import Networks
from streamreid.models.reembedding import Reembedder, lacking
from streamreid.status import read_statuses

MAX_MODEL_BYTES = 200_000_000
log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ModelEntry:
    """An appearance model: the one that gives attributes, and that adaptation trains."""

    id: str
    state: str  # running, previous, passed or failed
    added_at: float | None = None  # None for the configured model
    parent: str | None = None
    report: str = ""
    identity: str | None = None  # the name or path of the model that runs beside it


class Shelf:
    """The models of a session's gallery. Live workers follow each change."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._models = session.shared.models

    def running_file(self) -> Path:
        """The file of the appearance model that is running."""
        with self._session.reading():
            return self._models.with_files(self._models.current).appearance_file

    def entries(self) -> list[ModelEntry]:
        """The configured model, then the stored ones from the oldest."""
        with self._session.reading() as gallery:
            configured = Networks(self._models.current.choice)
            base = configured.appearance_id
            line = [base, *self._models.promotions(configured.choice)]
            stored = [model for model in gallery.models.values() if model.base == configured.base]
        states = dict.fromkeys(line, "previous") | {line[-1]: "running"}
        return [ModelEntry(base, states[base], identity=configured.identity)] + [
            ModelEntry(
                m.id,
                states.get(m.id, "passed" if m.passed else "failed"),
                m.added_at,
                m.parent,
                m.report,
                configured.identity,
            )
            for m in sorted(stored, key=lambda model: model.added_at)
        ]

    def add(self, file: Path, parent: str, passed: bool, report: str) -> str:
        """Put a model file in the gallery, where every worker can get it, and return its id."""
        read_info(file)
        if file.stat().st_size > MAX_MODEL_BYTES:
            raise InputError(f"{file}: a stored model has at most {MAX_MODEL_BYTES // 10**6} MB")
        with self._session.reading():
            base = self._models.current.base
        model = StoredModel(file_id(file), base, parent, passed, report)
        self._session.command("add model", model.id, AddModel(model, file.read_bytes()))
        return model.id

    def promote(self, model: str | Path | None = None, force: bool = False) -> str:
        """`model` is an id, the start of one, or a file; None takes the newest candidate."""
        if isinstance(model, Path) and model.suffix in FOREIGN_SUFFIXES:
            return self.use(model)
        entries = self.entries()
        running = next(entry.id for entry in entries if entry.state == "running")
        if isinstance(model, Path):
            file, model = model, file_id(model)
            if model not in [entry.id for entry in entries]:
                self.add(file, running, True, "Promoted from a file; the gate has not seen it.")
                entries = self.entries()
        candidates = [e for e in entries[1:] if e.state != "previous" or model]
        named = [entry for entry in candidates if entry.id.startswith(model or "")]
        if not named or (model and len(named) > 1):
            what = (
                f"no single model {model}"
                if model
                else "no candidate; `streamreid adapt` makes one"
            )
            raise NotFoundError(f"{what}; `streamreid model list` shows what there is")
        chosen = named[-1]
        if chosen.state == "running":
            raise InputError(f"model {chosen.id} is already running")
        if not force and (chosen.state == "failed" or chosen.parent != running):
            raise InputError(
                f"model {chosen.id} has not passed the gate against the running model; "
                "--force promotes it anyway"
            )
        choice = self._models.locate().choice
        earlier = [other for other in self._models.promotions(choice) if other != chosen.id]
        return self._change("promote", choice, (*earlier, chosen.id))

    def use(self, model: str | Path) -> str:
        """Change the gallery to a named model or a file, and return its name or path.

        Its other settings become those that the session's config states, or stay as they are.
        """
        config = self._session.config
        stated = {name: getattr(config, name) for name in config.model_fields_set}
        with self._session.reading() as gallery:
            before = self._models.remembered
            choice = chosen_by(validated(Config, stated | {"model": model}), before)
            previous = gallery.choices.get("previous") if choice == before else before
            promoted = self._models.promotions(choice)
        paths = files_of(Path(choice.model)) if choice.file_ids else []
        if sum(path.stat().st_size for path in paths) > MAX_MODEL_BYTES:
            paths = []  # each worker then needs the file itself
        files = tuple(path.read_bytes() for path in paths)
        self._change("use model", choice, promoted, previous, files)
        return choice.model

    def rollback(self) -> str:
        """Take back the latest promotion or `use`, and return the model that now runs."""
        with self._session.reading() as gallery:
            choice = self._models.current.choice
            previous = gallery.choices.get("previous")
            promoted = self._models.promotions(previous or choice)
        if previous:
            self._change("rollback", previous, promoted)
            return previous.model
        if not promoted:
            raise InputError("the configured model is running; there is nothing to roll back")
        return self._change("rollback", choice, promoted[:-1])

    def catch_up(self) -> None:
        """Describe whatever an earlier model stored, unless a live worker is there to do it.

        That is needed after an upgrade of the shipped model, or a change that was interrupted.
        """
        shared = self._session.shared
        with self._session.reading() as gallery:
            space_id = self._models.current.space_id
            if not self._models.remembered or shared.complete_space == space_id:
                return
            count = len(lacking(gallery, space_id))
        if count and read_statuses(gallery.store):
            return
        if count:
            reembedder = Reembedder(gallery, *shared.encoder())
            entries = reembedder.tracklets()
            if first := next(entries, None):
                log.info("Describing %d tracklets with the model in use; this happens once", count)
                self._send(itertools.chain([first], entries, reembedder.watches()))
        shared.complete_space = space_id

    def _change(
        self,
        name: str,
        choice: ModelChoice,
        promoted: tuple[str, ...],
        previous: ModelChoice | None = None,
        files: tuple[bytes, ...] = (),
    ) -> str:
        session = self._session
        networks = self._models.with_files(Networks(choice, promoted[-1] if promoted else None))
        with session.reading() as gallery:
            window_s = (gallery.policy or Policy()).window_s
            self._models.require_watches_fit(networks)
        encoder, space = networks.open(session.config.device)
        encoder.warm_up()  # a model that cannot run is found out before anything changes
        reembedder = Reembedder(gallery, encoder, space)
        self._send([Embedded(space)])
        self._send(reembedder.watches())
        self._send(reembedder.tracklets(window_s))
        action = UseModels(networks.base, promoted, space.id, choice, previous, files)
        session.command(name, f"{networks.appearance_id} ({choice.model})", action)
        if not read_statuses(session.store):  # or else a live worker does the rest
            self._send(reembedder.tracklets())
        return networks.appearance_id

    def _send(self, entries: Iterable[Embedded]) -> None:
        for entry in entries:
            self._session.store.append([encode(entry)])
        self._session.send(Marker())
