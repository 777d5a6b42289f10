import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

from streamreid import InputError
from streamreid.core.arrays import unit
from streamreid.core.vocabulary import NEVER_SHOWN, PETA_ATTRIBUTES
from tests.servers import cli_json
from tests.trainer import sets
from trainer.data.layouts import open_benchmark
from trainer.data.trajectories import read_trajectories
from trainer.evaluation.attributes import (
    fit_thresholds,
    mean_average_precision,
    score_attributes,
    score_shown,
    vet_thresholds,
)
from trainer.evaluation.protocol import Methods, camera_means, evaluate
from trainer.evaluation.ranking import score_ranking
from trainer.evaluation.tracks import score_run
from trainer.matching.lomo import lomo
from trainer.matching.reranking import k_reciprocal, reciprocal
from trainer.matching.xqda import fit_xqda


@pytest.mark.parametrize(
    ("make", "splits", "queries", "gallery"),
    [
        (sets.market, 1, 6, 25),
        (sets.viper, 10, 3, 3),
        (sets.prid, 10, 3, 4),
        (sets.grid, 10, 3, 4),
        (sets.ilids_vid, 10, 3, 3),
        (sets.mars, 1, 3, 13),
        (sets.cuhk03, 20, 12, 3),
        (sets.person_folders, 1, 6, 6),
    ],
)
def test_each_layout_is_read_by_its_protocol(tmp_path, make, splits, queries, gallery):
    benchmark = open_benchmark(make(tmp_path / "set"))
    first = benchmark.splits[0]
    assert (len(benchmark.splits), len(first.query), len(first.gallery)) == (
        splits,
        queries,
        gallery,
    )
    if first.train is not None:
        assert not set(benchmark.people[first.train]) & set(benchmark.people[first.query])
    assert evaluate(tmp_path / "set")[0].figures["rank1"] == 100


def test_every_method_runs_and_draws(tmp_path):
    methods = Methods(("fused", "binary", "fc7"), xqda=True, lomo=True, rerank=True)
    results = evaluate(sets.market(tmp_path / "set"), methods=methods, out=tmp_path / "plots")
    figures = {(r.descriptor, r.method): r.figures for r in results}
    assert (
        figures["fused", "multi-query max"]["mAP"]
        == figures["LOMO", "single query, XQDA"]["mAP"]
        == 100
    )
    assert all(
        Image.open(tmp_path / "plots" / name).width > 500 for name in ("cmc.png", "ranks.jpg")
    )


def test_attributes_are_measured_from_the_command_line(tmp_path):
    (line,) = cli_json("eval", sets.peta(tmp_path / "subset"))
    assert 50 < line["mA"] <= 100
    assert line["mAP"] > 200 / 6  # twice chance: a sixth of the people wear each colour
    assert line["shown"] > 0


def test_wrong_layout_and_unreadable_picture_are_named(tmp_path):
    root = sets.market(tmp_path / "set")
    (root / "query" / "0007_c1s1_000009_00.jpg").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"0007_c1s1_000009_00\.jpg: expected a readable"):
        evaluate(root)
    (root / "bounding_box_test").rename(root / "test")
    with pytest.raises(InputError, match="one of: bounding_box_test"):
        evaluate(root)


def test_trajectories_leave_out_ignored_and_hidden_boxes(tmp_path):
    for frame in range(1, 7):
        sets.put(tmp_path / "img1" / f"{frame:06}.jpg", 1)
    (tmp_path / "gt").mkdir()
    rows = [
        f"{f},{p},2,2,20,60,{rest}"
        for p, rest in ((1, "1,1,0.9"), (2, "0,7,1"), (3, "1,1,0.2"), (4, "1,-1,-1,-1"))
        for f in range(1, 7)
    ]
    (tmp_path / "gt" / "gt.txt").write_text("\n".join(rows))
    samples = read_trajectories(tmp_path)
    assert [sample.person for sample in samples] == [1, 4, 1, 4]
    assert samples[0].picture().shape == (60, 20, 3)


def test_ranking_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    (query_people, query_views), (people, views) = (
        random.integers(8, size=(2, 30)),
        random.integers(8, size=(2, 200)),
    )
    scores = random.normal(size=(30, 200)) + np.equal.outer(query_people, people)
    precisions, firsts = [], []
    for row, person, view in zip(scores, query_people, query_views, strict=True):
        counted = (people != person) | (views != view)
        precisions.append(average_precision_score(people[counted] == person, row[counted]))
        firsts.append(people[counted][row[counted].argmax()] == person)
    ranking = score_ranking(scores, query_people, query_views, people, views)
    assert (ranking.mean_ap, ranking.cmc[0]) == pytest.approx(
        (100 * np.mean(precisions), 100 * np.mean(firsts))
    )


def test_attribute_measures():
    labels = np.array([[1, 1, 0, np.nan], [0, 1, 1, np.nan]])
    logits = np.array([[2, -1, 1, 9], [-2, 1, 3, 9]])
    assert score_attributes(logits, labels) == pytest.approx({"top_n": 75, "mA": 75, "F1": 75})


def test_precision_counts_searched_for_attributes_that_someone_has():
    red, casual, hat = map(
        PETA_ATTRIBUTES.index, ("upperBodyRed", "upperBodyCasual", "accessoryHat")
    )
    labels = np.zeros((4, 105))
    labels[1, red] = labels[0, casual] = labels[0, hat] = 1
    logits = np.tile([[4.0], [3], [-3], [-4]], 105)
    assert mean_average_precision(logits, labels) == pytest.approx((50 + 100) / 2)
    thresholds = [0.9 if column == red else NEVER_SHOWN for column in range(105)]
    assert score_shown(logits, labels, thresholds) == {"shown": 0.5, "shown_right": 50}


def test_thresholds_pass_only_attributes_that_are_told_apart():
    labels = np.zeros((100, 105))
    labels[:20, :2] = labels[:95, 2] = labels[:2, 3] = 1
    probabilities = labels * 0.99
    probabilities[20:40, 1] = 0.85  # right only when it is very sure
    probabilities[:, 2] = 0.99  # said of everyone, and true of most
    thresholds = fit_thresholds(probabilities, labels, np.ones(100))
    assert thresholds[:4] == (0.6, 0.9, NEVER_SHOWN, NEVER_SHOWN)


def test_a_rare_colour_of_top_is_trusted_as_the_others_are():
    red, pink = map(PETA_ATTRIBUTES.index, ("upperBodyRed", "upperBodyPink"))
    labels = np.zeros((100, 105))
    labels[:20, red] = 1
    assert fit_thresholds(labels * 0.99, labels, np.ones(100))[pink] == 0.6
    assert fit_thresholds(labels[::-1] * 0.99, labels, np.ones(100))[pink] == NEVER_SHOWN


def test_centring_finds_each_cameras_tint():
    random = np.random.default_rng(0)
    cameras = np.repeat([3, 7], 300)
    tints = np.where(cameras[:, None] == 3, [1.0, 0], [0, 1.0])
    vectors = tints + random.normal(0, 0.2, tints.shape)
    assert camera_means(vectors, cameras, np.arange(600)) == pytest.approx(tints, abs=0.05)


@pytest.mark.parametrize("size", [12, 400])
def test_xqda_learns_to_ignore_what_changes_between_views(size):
    random, people, views = (
        np.random.default_rng(0),
        np.tile(np.arange(160), 2),
        np.repeat([1, 2], 160),
    )
    vectors = (
        np.c_[random.normal(size=(160, 8))[people], 5 * random.normal(size=(320, 4))]
        @ np.linalg.qr(random.normal(size=(size, 12)))[0].T
    )
    trained = people < 80
    scores = fit_xqda(vectors[trained], people[trained], views[trained]).scores(
        vectors[80:160], vectors[240:]
    )
    plain = unit(vectors[80:160]) @ unit(vectors[240:]).T
    assert (
        (scores.argmax(axis=1) == np.arange(80)).mean()
        > 0.95
        > 0.5
        > (plain.argmax(axis=1) == np.arange(80)).mean()
    )


def test_lomo_has_the_published_size_and_shrugs_off_dim_light():
    one, other = sets.crop(1), sets.crop(2)
    assert lomo(one).shape == (26960,)
    assert lomo(one) @ lomo(one // 2) > lomo(one) @ lomo(other)


def test_reciprocal_moves_up_the_picture_that_finds_the_probe():
    assert reciprocal(np.array([[0.8, 0.7], [0.9, 0.1]])).argmax(axis=1).tolist() == [1, 0]


def test_k_reciprocal_raises_map_on_clustered_data():
    random, people = np.random.default_rng(0), np.tile(np.arange(30), 16)
    vectors = unit(
        random.normal(size=(30, 32))[people] + 1.1 * random.normal(size=(480, 32))
    ).astype(np.float32)
    labels = people[:60], np.zeros(60), people[60:], np.ones(420)
    plain, reranked = (
        score_ranking(s, *labels).mean_ap
        for s in (vectors[:60] @ vectors[60:].T, k_reciprocal(vectors[:60], vectors[60:]))
    )
    assert reranked > plain + 10


def test_track_scores_agree_with_the_judge(shared, footage, tmp_path):
    rows = np.loadtxt(footage / "mall" / "mall.txt", delimiter=",")
    rows[:, 1] += 100 * (rows[:, 0] > 200)
    rows[:, 2] += np.random.default_rng(0).normal(0, 15, len(rows))
    np.savetxt(tmp_path / "mall.txt", rows, delimiter=",")
    judged = json.loads(
        subprocess.check_output(
            [sys.executable, shared / "tools" / "score_tracks.py", footage / "mall", tmp_path]
        )
    )
    ours = score_run(tmp_path, footage / "mall")
    assert ours == pytest.approx({name: judged[name] for name in ours}, abs=0.051)


def test_vetting_raises_a_threshold_or_hides_the_attribute_and_never_lowers_one():
    probabilities = np.repeat([[0.65] * 4, [0.95] * 4], 20, axis=0)
    labels = np.repeat([[1, 0, 0, 1], [1, 1, 0, 1]], 20, axis=0)
    assert vet_thresholds((0.6, 0.6, 0.6, 0.8), probabilities, labels) == (0.6, 0.7, 1.0, 0.8)
