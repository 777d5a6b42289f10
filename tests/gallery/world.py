"""Made-up tracklets, fed to a real linker on a real store."""

import itertools

import numpy as np

from streamreid.arrays import unit
from streamreid.calibration import Calibration
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.linker import Linker
from streamreid.gallery.records import Begin, Finish, Space, Tracklet, Update, encode, pack
from streamreid.gallery.settings import LinkSettings
from streamreid.store import open_store

SIZE = 64
SPACE = Space("model", Calibration(0.7, 0.0, 0.125), ("upperBodyRed", "carryingBackpack"))


def direction(seed):
    return unit(np.random.default_rng(list(str(seed).encode())).normal(size=SIZE))


class World:
    def __init__(self, folder, cast=0.2, **settings):
        self.folder, self.cast, self.settings = folder, cast, LinkSettings(**settings)
        self.tracks, self.now = itertools.count(1), 0.0
        self.restart()
        self.send(Begin(SPACE))

    def restart(self):
        if hasattr(self, "linker"):
            self.linker.release()
        self.store = open_store(self.folder)
        self.gallery = Gallery(self.store)
        self.linker = Linker(self.gallery, self.settings)

    def tracklet(self, who, camera, start, seconds=5.0, feet=None, **fields):
        """`feet` is (N, 2), evenly spaced in time."""
        track = fields.pop("track", None) or next(self.tracks)
        looks = direction(who) + self.cast * direction(camera) + 0.5 * direction(f"track {track}")
        if feet is not None:
            x, y = np.asarray(feet).T
            path = np.c_[np.linspace(0, seconds, len(x)), x - 0.05, y - 0.3, x + 0.05, y]
            fields |= {"path_f32": pack(path, "<f4"), "aspect": 1.5}
        usual = {
            "run": "run",
            "sequence": 1,
            "closed": True,
            "space": SPACE.id,
            "weight": 8.0,
            "attributes_f16": pack(np.zeros(2)),
        }
        return Tracklet(
            camera=camera,
            track=track,
            start=float(start),
            end=float(start + seconds),
            descriptor_f16=pack(unit(looks)),
            **usual | fields,
        )

    def see(self, *arguments, **fields):
        tracklet = self.tracklet(*arguments, **fields)
        self.send(Update(tracklet, b"jpeg"))
        return tracklet

    def send(self, *entries):
        self.store.append([encode(entry) for entry in entries])
        self.linker.step(self.now)

    def finish(self):
        self.send(Finish())

    def person(self, tracklet):
        return self.gallery.tracklets[tracklet.key].person
