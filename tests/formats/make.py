"""Writes the fixture of today's stored formats: python -m tests.formats.make tests/formats/vN

A fixture is made once, when its version is new, and never again.
"""

import hashlib
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

from streamreid import Config, Operator, Shelf
from streamreid.api import views
from streamreid.api.backup import export_gallery
from streamreid.appearance.encoder import Encoder
from streamreid.appearance.info import Architecture, ModelInfo
from streamreid.appearance.model_file import save_model
from streamreid.appearance.network import AttributeNetwork
from streamreid.gallery.entries import Begin, Update
from streamreid.gallery.records import encode
from streamreid.gallery.settings import Policy
from streamreid.harvest.collection import from_gallery
from streamreid.harvest.export import export
from streamreid.store.spool import Spool
from streamreid.video.pictures import to_jpeg
from tests.linking.world import SPACE, World
from tests.trainer.sets import crop

START = 1_800_000_000


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def contents(operator):
    """What a user can get out of a gallery."""
    people = operator.people()
    with operator.reading() as gallery:
        harvest, retention_s = from_gallery(gallery), gallery.policy.retention_s
    found = {
        "people": [(p.id, p.held, p.attributes) for p in people],
        "sightings": [
            (s.camera, s.start, s.end, s.tracklets, s.confirmed, digest(operator.thumbnail(s)))
            for person in people
            for s in person.sightings
        ],
        "merged": operator.person(4).id,
        "watches": [(w.name, w.threshold, w.note, w.pictures) for w in operator.watches()],
        "alerts": [(a.id, a.watch, a.person, a.camera, a.state) for a in operator.alerts(True)],
        "events": [digest(event) for _, event in operator.store.events(0, 99)],
        "audit": [views.audit_json(entry)["action"] for entry in operator.audit()],
        "harvest": [(t.name, t.person, list(map(digest, t.pictures))) for t in harvest],
        "models": [(entry.id, entry.state) for entry in Shelf(operator).entries()[1:]],
        "cameras": [sorted(site.centres_f16) for site in operator.sites()],
        "retention_s": retention_s,
    }
    return json.loads(json.dumps(found))


def described_by(model):
    return Encoder(model, "torch").encode([crop(1)])[0][0]


def make(folder):
    folder.mkdir()
    torch.manual_seed(0)
    small = Architecture(
        backbone="resnet10t",
        last_stage=0,
        input_hw=(64, 32),
        hidden_size=8,
        embedding_size=8,
        extra_blocks=1,
        extra_width=4,
        colour_size=4,
    )
    model = folder / "model.safetensors"
    info = ModelInfo(architecture=small, attribute_thresholds=(0.8,) * len(small.attributes))
    save_model(AttributeNetwork(small), info, model)
    with tempfile.TemporaryDirectory() as scratch:
        world = World(Path(scratch))
        world.send(Begin(SPACE, policy=Policy(retention_s=1e10)))
        world.watch("lost", "child", note="a note")
        for number, who in enumerate(("child", "parent", "guard", "guard, in a coat", "stranger")):
            for camera, delay in (("a", 0), ("b", 20)):
                picture = to_jpeg(crop(number, delay))
                world.see(
                    who,
                    camera,
                    START + 60 * number + delay,
                    feet=np.linspace((0.2, 0.6), (1.2, 0.7), 5),
                    wears=["upperBodyRed"] * (number == 0),
                    picture=picture,
                    crops=(picture,) * 2 * (number < 2),
                )
        with world.operator() as operator:
            operator.merge([3, 4])
            operator.hold(1)
            operator.forget(5)
            operator.review(operator.alerts()[0].id, "acknowledged")
            Shelf(operator).add(model, "parent", True, "a report")
            export_gallery(operator, folder / "site.backup")
            with operator.reading() as gallery:
                export(from_gallery(gallery), folder / "harvest", "tracklets")
        world.store._db.execute("VACUUM INTO ?", (str(folder / "gallery.sqlite"),))
        late = Update(world.tracklet("parent", "c", START + 400), to_jpeg(crop(1)))
        (spool := Spool(folder / "spool.sqlite")).put({"late": encode((Begin(SPACE), late))})
        spool.close()
        with Operator(Config(data_dir=scratch)) as operator:
            expected = {"gallery": contents(operator), "descriptor": described_by(model).tolist()}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    make(Path(sys.argv[1]))
