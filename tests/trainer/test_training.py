import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from streamreid import Config, InputError
from streamreid.appearance.colours import ColourFeatures
from streamreid.appearance.info import Architecture, ModelInfo, read_info
from streamreid.appearance.model_file import save_model
from streamreid.appearance.network import AttributeNetwork
from streamreid.core.scaling import fit
from tests.servers import free_port
from tests.trainer import sets
from trainer.data.augment import from_the_waist_up
from trainer.data.batches import load_set
from trainer.evaluation.protocol import Methods, evaluate
from trainer.losses import attribute_loss, attribute_triplet_loss
from trainer.recipe import ImageSet, load_recipe
from trainer.reshaping import blend, reshaped
from trainer.stages.refit import discriminant
from trainer.stages.triplets import mine, top_attributes
from trainer.stages.validation import to_batch
from trainer.training import train

RECIPES = sorted((Path(__file__).parents[2] / "configs").glob("train-*.yaml"))


@pytest.fixture
def recipe_file(tmp_path):
    sets.market(tmp_path / "market")
    sets.peta(tmp_path / "peta")
    labelled = {
        "name": "T",
        "layout": "peta",
        "folders": ["peta"],
        "people_per_batch": 6,
        "crops_per_person": 1,
    }
    unlabelled = {
        "name": "U",
        "layout": "market",
        "folders": ["market/bounding_box_train"],
        "people_per_batch": 4,
        "crops_per_person": 2,
    }
    short = {"warmup_steps": 2, "checkpoint_steps": 8, "learning_rate": 0.004, "colour": 0.3}
    recipe = {
        "data": str(tmp_path),
        "out": str(tmp_path / "out"),
        "pretrained": False,
        "stored_hw": [64, 32],
        "architecture": {
            "backbone": "resnet10t",
            "last_stage": 2,
            "input_hw": [64, 32],
            "hidden_size": 32,
            "embedding_size": 16,
            "pair_heads": True,
        },
        "validation": [labelled],
        "stage1": {"sets": [unlabelled, labelled], "steps": 40, "optimiser": "muon", **short},
        "stage2": {
            "sets": [unlabelled],
            "steps": 20,
            "p": 3,
            "checkpoint_steps": 10,
            "learning_rate": 0.003,
        },
        "stage3": {"sets": [labelled, unlabelled], "steps": 8, "attributes_only": True, **short},
    }
    (tmp_path / "recipe.yaml").write_text(json.dumps(recipe))
    return tmp_path / "recipe.yaml"


def curve(folder, stage):
    return [json.loads(line) for line in (folder / f"stage{stage}.jsonl").read_text().splitlines()]


def test_three_stages_learn_and_give_a_usable_model(recipe_file, tmp_path):
    recipe = load_recipe(recipe_file)
    model = train(recipe)
    info = read_info(model)
    assert (info.stages, info.training_data) == ((1, 2, 3), ("U", "T"))
    assert info.calibrations["fused"].same_mean > info.calibrations["fused"].different_mean
    for stage, loss in (
        (1, "attribute"),
        (1, "identity"),
        (1, "verification"),
        (2, "attribute triplet"),
    ):
        assert curve(recipe.out, stage)[-1][loss] < curve(recipe.out, stage)[0][loss]
    first, last = (load_file(path) for path in (recipe.out / "stage1.safetensors", model))
    assert {
        name.split(".")[0] for name in first if not np.array_equal(first[name], last[name])
    } == {"attribute_hidden", "attribute_logits"}
    results = evaluate(
        tmp_path / "market", Config(model=model, device="torch"), Methods(fusion=True), recipe.out
    )
    assert {r.descriptor: r.figures["rank5"] for r in results}["verification"] > 80
    assert all((recipe.out / name).stat().st_size for name in ("curves.png", "fusion.png"))


KILLED_AT_STEP_19 = """
import os, pathlib, sys, streamreid, torch
from trainer.recipe import load_recipe
from trainer.training import train
torch.set_num_threads(int(sys.argv[3]))
recipe = load_recipe(pathlib.Path(sys.argv[1]), out=pathlib.Path(sys.argv[2]))
train(recipe, [1], lambda stage, step, steps: step == 19 and os.kill(os.getpid(), 9))
"""


def test_killed_run_resumes_to_the_same_weights(recipe_file, tmp_path):
    whole, killed = (load_recipe(recipe_file, out=tmp_path / name) for name in ("whole", "killed"))
    command = [sys.executable, "-c", KILLED_AT_STEP_19, recipe_file, killed.out]
    assert subprocess.run([*command, str(torch.get_num_threads())]).returncode == -signal.SIGKILL
    steps = []
    resumed = load_file(train(killed, [1], lambda stage, step, _: steps.append(step)))
    assert steps[0] == 17
    assert all(
        np.array_equal(value, resumed[name]) for name, value in load_file(train(whole, [1])).items()
    )

    checkpoint = killed.out / "stage1.checkpoint"
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"stage1\.checkpoint: expected a whole"):
        train(killed, [1])


def test_later_stage_alone_needs_a_start(recipe_file):
    with pytest.raises(InputError, match="run stage 1 first"):
        train(load_recipe(recipe_file), [2])


EACH_RANK_SAVES = """
import os, pathlib, sys, streamreid, torch
from trainer.recipe import load_recipe
from trainer.stages.loop import Stage
from trainer.training import train
recipe = load_recipe(pathlib.Path(sys.argv[1]))
run = Stage.run
def run_and_save(stage, on_step):
    run(stage, on_step)
    weights = dict(stage.result.named_parameters())
    torch.save(weights, recipe.out / f"{stage.number}-{os.environ['RANK']}.pt")
Stage.run = run_and_save
train(recipe)
"""


def test_two_ranks_under_torchrun_end_with_the_same_weights(recipe_file, tmp_path):
    (tmp_path / "ranks.py").write_text(EACH_RANK_SAVES)
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    subprocess.run(
        [*torchrun, tmp_path / "ranks.py", recipe_file],
        check=True,
        timeout=300,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
    )
    out = tmp_path / "out"
    assert read_info(out / "model.safetensors").stages == (1, 2, 3)
    assert [row["step"] for row in curve(out, 1)] == [8, 16, 24, 32, 40]
    learned = []
    for stage in (1, 2, 3):
        first, second = (torch.load(out / f"{stage}-{rank}.pt") for rank in (0, 1))
        assert all(torch.equal(first[name], second[name]) for name in first)
        learned.append(first["attribute_logits.weight"].sum().item())
    assert len(set(learned)) == 3


def changed(recipe_file, out, **keys):
    """The recipe, with these top-level keys merged into its own."""
    recipe = json.loads(recipe_file.read_text())
    recipe["architecture"]["pair_heads"] = False
    merged = {key: recipe.get(key, {}) | value for key, value in keys.items()}
    path = out.with_suffix(".yaml")
    path.write_text(json.dumps(recipe | merged))
    return load_recipe(path, out=out)


def test_a_model_goes_on_narrower_and_then_with_colours(recipe_file, tmp_path):
    short = {"steps": 8, "waist_up": 0.3, "degraded": 0.3, "balance": 0.5, "stripe_weight": 1}
    wide = changed(recipe_file, tmp_path / "wide", architecture={"extra_blocks": 1}, stage1=short)
    narrowed = {"extra_blocks": 1, "extra_width": 96}
    narrow = changed(recipe_file, tmp_path / "narrow", architecture=narrowed, stage1=short)
    start = train(narrow.model_copy(update={"start": train(wide, [1])}), [1])
    assert load_file(start)["deepen.0.conv2.weight"].shape == (128, 96, 3, 3)

    people = {"name": "R", "layout": "peta", "folders": ["peta"]}
    last = changed(
        recipe_file,
        tmp_path / "last",
        architecture=narrowed | {"colour_size": 4},
        refit={
            "sets": [people],
            "colour_weight": 1,
            "ancestor": str(wide.out / "model.safetensors"),
        },
    )
    with pytest.raises(InputError, match="refit: needs"):
        train(last, [2, 3])
    model = train(last.model_copy(update={"start": start}), [2, 3])
    info = read_info(model)
    assert (info.stages, info.training_data) == ((1, 1, 2, 3), ("U", "T", "R"))
    assert len(info.attribute_thresholds) == 105
    assert load_file(model)["embedding.0.weight"][:, -4:].any()
    results = evaluate(tmp_path / "market", Config(model=model, device="torch"))
    assert results[0].figures["rank1"] == 100


def test_blending_finds_the_channels_that_pruning_kept(tmp_path):
    wide = Architecture(backbone="resnet10t", last_stage=1, input_hw=(64, 32), extra_blocks=1)
    torch.manual_seed(0)
    save_model(AttributeNetwork(wide), ModelInfo(architecture=wide), tmp_path / "wide")
    network = reshaped(tmp_path / "wide", wide.model_copy(update={"extra_width": 16}))
    filters = network.get_parameter("deepen.0.conv1.weight").data
    pruned = filters.clone()
    filters *= 3
    blend(network, tmp_path / "wide", 0.25)
    assert torch.allclose(filters, 2.5 * pruned)


def test_discriminant_ignores_what_varies_within_a_person():
    generator = torch.Generator().manual_seed(0)
    people = torch.randn(50, 1, generator=generator).repeat_interleave(4, dim=0)
    rows = torch.randn(200, 3, generator=generator) * torch.tensor([5, 0.1, 5])
    rows[:, 1:2] += people
    axis = discriminant(rows - rows.mean(dim=0), 4, 1, 1e-3)[:, 0]
    assert axis[1].abs() > 0.99 * axis.norm()


def test_colours_tell_outfits_apart_more_than_light_or_size():
    def histogram(crop, size_hw=(160, 80)):
        batch = to_batch(fit(crop, size_hw)[None], torch.device("cpu"))
        return ColourFeatures(4).histograms(batch)[0]

    own = histogram(sets.crop(1))
    dimmer = histogram((sets.crop(1, 1) * 0.8).astype(np.uint8), (128, 64))
    assert 3 * (own - dimmer).norm() < (own - histogram(sets.crop(2))).norm()


def test_recoloured_people_keep_one_new_look_and_lose_their_labels(tmp_path):
    sets.peta(tmp_path)
    plain, recoloured = (
        load_set(ImageSet(name="T", layout="peta", folders=["."], recoloured=r), tmp_path, (64, 32))
        for r in (False, True)
    )
    tops = [s.crops[:, 12:28, 10:22].mean(axis=(1, 2)) for s in (plain, recoloured)]
    assert np.abs(tops[0][0] - tops[1][0]).max() > 100
    assert tops[1][::2] == pytest.approx(tops[1][1::2], abs=3)
    assert np.isnan(recoloured.labels).all()


def test_folders_share_their_ids_only_when_asked(tmp_path):
    sets.market(tmp_path)
    both = {"name": "U", "layout": "market", "folders": ["query", "bounding_box_test"]}
    counts = [
        len(load_set(ImageSet(**both, shared_ids=shared), tmp_path, (64, 32)).rows_of)
        for shared in (True, False)
    ]
    assert counts == [6, 12]


def test_waist_up_crops_lose_their_legs():
    crops = np.zeros((200, 64, 32, 3), np.uint8)
    crops[:, 49:] = 255
    cut = from_the_waist_up(crops, 0.25, np.random.default_rng(0))
    assert 30 < (cut.max(axis=(1, 2, 3)) == 0).sum() < 70


@pytest.mark.parametrize("path", RECIPES, ids=lambda path: path.stem)
def test_shipped_recipes_build_their_networks(path):
    architecture = load_recipe(path).architecture
    embeddings, logits = AttributeNetwork(architecture)(torch.zeros(2, 3, *architecture.input_hw))
    assert (embeddings.shape, logits.shape) == ((2, architecture.embedding_size), (2, 105))


def test_attribute_triplet_loss_is_the_papers():
    predicted = torch.tensor([[[1.0, 0]], [[0.5, 0]], [[1, 1]]])
    initial = torch.tensor([[[1.0, 0]]] * 3)
    assert attribute_triplet_loss(predicted, initial, 1, 0.01).item() == pytest.approx(
        0.25 + 1 - 1 + 0.01 * 1.25
    )


def test_unknown_labels_cost_nothing():
    assert attribute_loss(
        torch.tensor([[0.0, 50]]), torch.tensor([[1, torch.nan]])
    ).item() == pytest.approx(np.log(2))


def test_boosting_a_rare_attribute_keeps_its_odds_true():
    labels = torch.tensor([[1.0]] + [[0.0]] * 9)
    logit = torch.tensor(np.log(1 / 9), requires_grad=True)
    attribute_loss(logit.expand(10, 1).float(), labels, torch.tensor([3.0])).backward()
    assert logit.grad.item() == pytest.approx(0, abs=1e-6)


def test_mining_takes_unlike_positives_and_like_negatives():
    random, people = np.random.default_rng(0), np.tile(np.arange(20), 10)
    initial = top_attributes(torch.from_numpy(random.random((200, 30))), 10).numpy()
    anchor, positive, negative = mine(initial, people, 300, random)
    assert (people[anchor] == people[positive]).all()
    assert (people[anchor] != people[negative]).all()
    assert (
        (initial[anchor] * initial[positive]).sum(1).mean()
        < 2.5
        < 5
        < (initial[anchor] * initial[negative]).sum(1).mean()
    )
