"""The models that adaptation has made: adding, promoting and rolling back."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from streamreid.api.session import Session
from streamreid.appearance.info import DEFAULT_MODEL, read_info
from streamreid.core.errors import InputError, NotFoundError
from streamreid.core.hashing import file_id
from streamreid.gallery.entries import AddModel, Embedded, Marker, UseModels
from streamreid.gallery.records import StoredModel, encode
from streamreid.gallery.settings import Policy
from streamreid.models.reembedding import Reembedder
from streamreid.status import read_statuses

MAX_MODEL_BYTES = 200_000_000


@dataclass(frozen=True, slots=True)
class ModelEntry:
    id: str
    state: str  # running, previous, passed or failed
    added_at: float | None = None  # None for the configured model
    parent: str | None = None
    report: str = ""


class Shelf:
    def __init__(self, session: Session) -> None:
        self._session, self._models = session, session.shared.models

    def running_file(self) -> Path:
        with self._session.reading():
            return self._models.file(self._models.current) or DEFAULT_MODEL

    def entries(self) -> list[ModelEntry]:
        """The configured model, then the stored ones from the oldest."""
        base = self._models.configured_id
        with self._session.reading() as gallery:
            line = [base, *self._models.promoted]
            stored = [model for model in gallery.models.values() if model.base == self._models.base]
        states = dict.fromkeys(line, "previous") | {line[-1]: "running"}
        return [ModelEntry(base, states[base])] + [
            ModelEntry(
                m.id,
                states.get(m.id, "passed" if m.passed else "failed"),
                m.added_at,
                m.parent,
                m.report,
            )
            for m in sorted(stored, key=lambda model: model.added_at)
        ]

    def add(self, file: Path, parent: str, passed: bool, report: str) -> str:
        """Put a model file in the gallery, where every worker can get it, and return its id."""
        read_info(file)
        if file.stat().st_size > MAX_MODEL_BYTES:
            raise InputError(f"{file}: a stored model has at most {MAX_MODEL_BYTES // 10**6} MB")
        model = StoredModel(file_id(file), self._models.base, parent, passed, report)
        self._session.command("add model", model.id, AddModel(model, file.read_bytes()))
        return model.id

    def promote(self, model: str | Path | None = None, force: bool = False) -> str:
        """`model` is an id, the start of one, or a file; None takes the newest candidate."""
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
        earlier = [other for other in self._models.promoted if other != chosen.id]
        return self._use("promote", (*earlier, chosen.id))

    def rollback(self) -> str:
        """Go back to the model that ran before this one, and return its id."""
        with self._session.reading():
            promoted = self._models.promoted
        if not promoted:
            raise InputError("the configured model is running; there is nothing to roll back")
        return self._use("rollback", promoted[:-1])

    def _use(self, name: str, models: tuple[str, ...]) -> str:
        session = self._session
        encoder, space = self._models.open(models[-1] if models else None)
        with session.reading() as gallery:
            reembedder = Reembedder(gallery, encoder, space, session.config.pooling)
            window_s = (gallery.policy or Policy()).window_s
        self._send([Embedded(space)])
        self._send(reembedder.watches())
        self._send(reembedder.tracklets(window_s))
        session.command(name, encoder.model_id, UseModels(self._models.base, models, space.id))
        if not read_statuses(session.store):  # or else a live worker does the rest
            self._send(reembedder.tracklets())
        return encoder.model_id

    def _send(self, entries: Iterable[Embedded]) -> None:
        for entry in entries:
            self._session.store.append([encode(entry)])
        self._session.send(Marker())
