"""Made-up tracklets, fed to a real linker on a real store."""

import itertools
import json
import time
import uuid
from contextlib import contextmanager

import numpy as np

from streamreid import Config, Operator
from streamreid.core.arrays import unit
from streamreid.core.calibration import Calibration
from streamreid.core.vocabulary import PETA_ATTRIBUTES
from streamreid.gallery.entries import AddWatch, Begin, Command, Finish, Update
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import EmbeddingSpace, Tracklet, encode, pack
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.watch_records import View, Watch
from streamreid.linking.linker import Linker
from streamreid.store import open_store

SIZE = 64
SPACE = EmbeddingSpace("model", Calibration(0.7, 0.0, 0.125), PETA_ATTRIBUTES)


def direction(seed):
    return unit(np.random.default_rng(list(str(seed).encode())).normal(size=SIZE))


class World:
    def __init__(self, folder, cast=0.2, url=None, **settings):
        self.url = url
        self.folder, self.cast, self.settings = folder, cast, LinkSettings(**settings)
        self.tracks, self.now = itertools.count(1), time.time()
        self.restart()
        self.send(Begin(SPACE))

    @classmethod
    def reopened(cls, folder, url):
        """Without writing anything."""
        world = cls.__new__(cls)
        vars(world).update(folder=folder, url=url, cast=0.2, settings=LinkSettings())
        vars(world).update(tracks=itertools.count(10_000), now=time.time())
        world.restart()
        return world

    def restart(self):
        if hasattr(self, "linker"):
            self.linker.release()
        self.store = open_store(self.folder, self.url)
        self.gallery = Gallery(self.store)
        self.linker = Linker(self.gallery, self.settings)

    def tracklet(self, who, camera, start, seconds=5.0, feet=None, wears=(), **fields):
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
            "attributes_f16": pack(np.array([8 * (name in wears) - 4 for name in PETA_ATTRIBUTES])),
        }
        return Tracklet(
            camera=camera,
            track=track,
            start=float(start),
            end=float(start + seconds),
            descriptor_f16=pack(unit(looks)),
            **usual | fields,
        )

    def see(self, *arguments, picture=b"jpeg", crops=(), **fields):
        tracklet = self.tracklet(*arguments, **fields)
        self.send(Update(tracklet, picture, crops))
        return tracklet

    def send(self, *entries):
        self.store.append([encode(entry) for entry in entries])
        self.linker.step(self.now)

    def finish(self):
        self.send(Finish())

    def person(self, tracklet):
        return self.gallery.tracklets[tracklet.key].person

    def command(self, action):
        self.send(Command(uuid.uuid4().hex, "tester", "test", "", self.now, action))

    def watch(self, name, who=None, threshold=0.8, **fields):
        views = {SPACE.id: (View("", pack(direction(who)), 4.0),)} if who else {}
        self.command(AddWatch(Watch(name, threshold, views, **fields), (b"picture",)))

    def events(self):
        return [json.loads(event) for _, event in self.store.events(0, 10_000)]

    @contextmanager
    def operator(self, **settings):
        """With no worker running, as far as it can tell."""
        self.linker.release()
        with Operator(
            Config(data_dir=self.folder, redis=self.url, **settings), "tester"
        ) as operator:
            yield operator
        self.gallery.refresh()
