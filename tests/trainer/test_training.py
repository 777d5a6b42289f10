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
from streamreid.appearance.info import read_info
from streamreid.appearance.network import AttributeNetwork
from tests.servers import free_port
from tests.trainer import sets
from trainer.evaluation.protocol import Methods, evaluate
from trainer.losses import attribute_loss, attribute_triplet_loss
from trainer.recipe import load_recipe
from trainer.stages.triplets import mine, top_attributes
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


def test_two_ranks_under_torchrun(recipe_file, tmp_path):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    subprocess.run(
        [*torchrun, "-m", "streamreid", "train", recipe_file],
        check=True,
        timeout=300,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
    )
    assert read_info(tmp_path / "out" / "model.safetensors").stages == (1, 2, 3)
    assert [row["step"] for row in curve(tmp_path / "out", 1)] == [8, 16, 24, 32, 40]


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
