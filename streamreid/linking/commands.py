"""Carrying out users' commands, inside the linker's transaction."""

from msgspec.structs import replace

from streamreid.alerts.events import review
from streamreid.core.errors import InputError, NotFoundError
from streamreid.gallery import entries, erasure
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import AuditEntry, ModelChoice, model_key
from streamreid.gallery.settings import LinkSettings
from streamreid.linking import edits
from streamreid.linking.undo import undo, undoable

MAX_WATCHES = 10_000
MAX_PROMOTED = 5
MAX_UNUSED_MODELS = 3


def carry_out(
    gallery: Gallery, command: entries.Command, settings: LinkSettings, now: float
) -> set[str]:
    """Returns the spaces to learn again. Raises `InputError`, and changes nothing, to refuse."""
    stale: set[str] = set()
    match command.action:
        case entries.AddWatch() as action:
            _add_watch(gallery, action, now)
        case entries.RemoveWatch(name):
            erasure.remove_watch(gallery, name)
        case entries.Review(alert, verdict):
            review(gallery, alert, verdict)
        case entries.Confirm(people, seen):
            if len(people) == 1 or seen is not None:
                for person in people:
                    gallery.require_unchanged(person, seen)
            with undoable(gallery, command):
                edits.confirm(gallery, people, settings.together_s)
        case entries.Split(person, keys):
            with undoable(gallery, command):
                edits.split(gallery, person, keys)
        case entries.Reject(person, other):
            with undoable(gallery, command):
                edits.reject(gallery, person, other)
        case entries.Undo(correction):
            undo(gallery, correction)
        case entries.Hold(person, held):
            if not held:  # it would lift the hold of whoever they were merged into
                gallery.require_unchanged(person, None)
            edits.hold(gallery, person, held)
        case entries.Forget(person, seen):
            gallery.require_unchanged(person, seen)
            stale = erasure.forget(gallery, person, now)
        case entries.AddModel(model, file):
            gallery.write("model", model.id, replace(model, added_at=now))
            gallery.unsaved.blobs[model_key(model.id)] = file
            _drop_old_models(gallery)
        case entries.UseModels(base, models, space) as action:
            if unknown := set(models) - gallery.models.keys():
                raise NotFoundError(f"no model {min(unknown)} in the gallery")
            gallery.write("promoted", base, models[-MAX_PROMOTED:])
            if action.choice:
                _choose(gallery, action.choice, action)
            stale = {space} & gallery.sites.keys()
    entry = AuditEntry(command.time, command.user, command.name, command.detail)
    gallery.write("audit", command.ticket, entry)
    return stale


def _add_watch(gallery: Gallery, action: entries.AddWatch, now: float) -> None:
    watch = replace(action.watch, created_at=now, pictures=len(action.jpegs))
    if watch.name in gallery.watches:
        raise InputError(f"there is already a watch called {watch.name!r}")
    if len(gallery.watches) >= MAX_WATCHES:
        raise InputError(f"there are already {MAX_WATCHES:,} watches")
    gallery.write("watch", watch.name, watch)
    gallery.unsaved.blobs.update(zip(watch.picture_keys, action.jpegs, strict=True))


def _choose(gallery: Gallery, choice: ModelChoice, action: entries.UseModels) -> None:
    before = {key for each in gallery.choices.values() for key in each.blob_keys}
    gallery.write("choice", "current", choice)
    gallery.write("choice", "previous", action.previous)
    kept = {key for each in gallery.choices.values() for key in each.blob_keys}
    gallery.unsaved.blobs.update(dict.fromkeys(before - kept))
    gallery.unsaved.blobs.update(zip(choice.blob_keys, action.files, strict=False))


def _drop_old_models(gallery: Gallery) -> None:
    used = {model for models in gallery.promoted.values() for model in models}
    unused = sorted(
        (m for m in gallery.models.values() if m.id not in used), key=lambda m: m.added_at
    )
    for model in unused[:-MAX_UNUSED_MODELS]:
        gallery.write("model", model.id, None)
        gallery.unsaved.blobs[model_key(model.id)] = None
