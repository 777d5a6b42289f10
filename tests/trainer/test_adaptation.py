import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from streamreid import Config, InputError, Lookup, Shelf
from streamreid.appearance.info import DEFAULT_MODEL, read_info
from streamreid.appearance.model_file import load_model
from streamreid.core.arrays import unit
from streamreid.harvest.collection import Harvested
from streamreid.linking.linker import Linker
from streamreid.models.selection import Models
from streamreid.video.pictures import to_jpeg
from streamreid.worker.maintenance import Maintenance, _start_adapting
from tests.linking.world import direction
from tests.servers import cli_json, start_cli, wait_for
from tests.trainer.sets import crop
from tests.worker.live import stored
from trainer.adaptation.clusters import UNUSED, cluster
from trainer.adaptation.footage import Footage, hold_back
from trainer.adaptation.gate import Gate

PEOPLE, CROPS = 18, 5


@pytest.fixture(scope="module")
def harvest():
    """People go by three at a time, in two cameras."""
    return [
        Harvested(
            f"{who}{camera}",
            camera,
            start := 100.0 * (who // 3),
            start + 5,
            [to_jpeg(crop(who, seed + ord(camera))) for seed in range(CROPS)],
        )
        for who in range(PEOPLE)
        for camera in "ab"
    ]


def embeddings(people):
    return unit(
        np.array([np.eye(64)[who] + 0.4 * direction(f"crop {n}") for n, who in enumerate(people)])
    )


def labels_of(harvest, people):
    return cluster(Footage(harvest), embeddings(people)).labels.reshape(-1, CROPS)


def test_clusters_join_cameras_and_leave_out_an_intruder(harvest):
    people = np.repeat(np.arange(PEOPLE), 2 * CROPS)
    people[3:5] = 9  # the first tracklet goes over to someone else
    labels = labels_of(harvest, people)
    assert list(labels[0, 3:]) == [UNUSED] * 2
    assert (labels[::2, 0] == labels[1::2, 0]).all()
    assert len(set(labels[:, 0])) == PEOPLE


def test_being_seen_together_and_an_operators_word_outrank_looks(harvest):
    people = np.repeat(np.arange(PEOPLE), 2 * CROPS)
    people[people == 1] = 0  # twins, seen together
    edits = {
        10: {"must_link": 5},
        21: {"must_link": 5},
        30: {"cannot_link": (6,)},
        31: {"cannot_link": (-6,)},
    }
    labels = labels_of([replace(t, **edits.get(n, {})) for n, t in enumerate(harvest)], people)[
        :, 0
    ]
    assert labels[0] != labels[2]
    assert labels[10] == labels[21] != UNUSED
    assert labels[30] != labels[31]


def test_gate_passes_only_a_better_model_with_the_same_attributes(harvest, monkeypatch):
    monkeypatch.setattr("trainer.adaptation.gate.MIN_TRIALS", 60)
    good, poor, drifted = (load_model(DEFAULT_MODEL) for _ in range(3))
    with torch.no_grad():
        poor.embedding[0].weight[3:], poor.embedding[1].running_mean[3:] = 0, 0
        drifted.attribute_logits.weight.neg_()
    training, held_back = hold_back(harvest)
    footage, rows = Footage(training + held_back), np.arange(len(training), len(harvest))
    over_poor, over_good = Gate(footage, rows, poor), Gate(footage, rows, good)
    verdicts = [*map(over_poor.judge, (good, drifted)), over_good.judge(poor)]
    assert [verdict.passed for verdict in verdicts] == [True, False, False]
    assert "held-back" in verdicts[0].report()


def test_adapt_stores_a_candidate_that_only_the_gate_or_force_promotes(harvest, tmp_path):
    with (tmp_path / "tracklets.jsonl").open("w") as index:
        for t in harvest:
            names = [f"{t.name}-{number}.png" for number in range(CROPS)]
            for name, picture in zip(names, t.crops(), strict=True):
                Image.fromarray(picture).save(tmp_path / name)
            line = {"tracklet": t.name, "camera": t.camera, "start": t.start, "end": t.end}
            print(json.dumps(line | {"images": names}), file=index)
    out = tmp_path / "candidate.safetensors"
    killed = start_cli("adapt", "--harvest", tmp_path, "--out", out)
    assert any("Training on" in line for line in killed.stderr)
    killed.kill()
    assert (killed.wait(), out.exists(), stored(Config()).models) == (-9, False, {})
    (result,) = cli_json("adapt", "--harvest", tmp_path, "--minutes", 0.2, "--out", out)
    assert read_info(out).stages[-2:] == (2, 3)
    with Lookup(Config(device="torch")) as lookup:
        shelf = Shelf(lookup)
        running, candidate = shelf.entries()
        assert (candidate.id, candidate.parent) == (result["model"], running.id)
        assert candidate.state == ("passed" if result["passed"] else "failed")
        shelf.add(out, running.id, False, "")
        with pytest.raises(InputError, match="--force"):
            shelf.promote()
        assert shelf.promote(candidate.id[:6], force=True) == candidate.id
        assert shelf.running_file().read_bytes() == out.read_bytes()


def test_unattended_run_gets_the_workers_settings(tmp_path, redis_server, capfd):
    config = Config(data_dir=tmp_path, redis=redis_server.url, adapt={"every": "24h"})
    assert _start_adapting(config).wait() == 2
    assert "needs 16 more tracklets" in capfd.readouterr().err
    assert not (tmp_path / "gallery.sqlite").exists()


def test_one_worker_adapts_in_each_period(tmp_path):
    config = Config(data_dir=tmp_path, adapt={"every": "24h"})
    started = []
    for _ in range(2):  # the second is the same worker after a restart, or another one
        gallery = stored(config)
        maintenance = Maintenance(config, Linker(gallery), *Models(config, gallery).open())
        wait_for(lambda maintenance=maintenance: maintenance._adapt_at)
        maintenance.close()
        started.append(maintenance._adapting is not None)
    assert started == [True, False]
