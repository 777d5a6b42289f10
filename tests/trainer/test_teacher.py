import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast, SiglipConfig, SiglipModel

from streamreid import ModelError
from streamreid.core.vocabulary import PETA_ATTRIBUTES
from tests.trainer import sets
from trainer.data.batches import load_set
from trainer.recipe import ImageSet, Teacher
from trainer.teacher import fit_probe, sentence, teach

CPU = torch.device("cpu")


def small_siglip(folder):
    """The real architecture with random weights, which keep colours apart."""
    torch.manual_seed(0)
    words = sorted({word for name in PETA_ATTRIBUTES for word in sentence(name).split()})
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(["_", *words])}, "_"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="_").save_pretrained(folder)
    small = {
        "hidden_size": 64,
        "intermediate_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = SiglipConfig(
        text_config=small | {"vocab_size": 200, "max_position_embeddings": 16},
        vision_config=small | {"image_size": 32, "patch_size": 32},
    )
    SiglipModel(config).save_pretrained(folder)
    return folder


def two_sets(folder):
    """The same people, with their labels and without."""
    spec = {"name": "T", "layout": "peta", "folders": ["."], "teacher_crops": 1}
    return [load_set(ImageSet(**spec, labelled=known), folder, (64, 32)) for known in (True, False)]


def test_teacher_labels_every_crop_and_is_then_cached(tmp_path):
    model = small_siglip(tmp_path / "teacher")
    plan = Teacher(model=str(model), ridge=0.001, share=0.25)
    labelled, unlabelled = two_sets(sets.peta(tmp_path / "peta"))
    truth = labelled.labels.copy()
    teach(plan, [labelled, unlabelled], tmp_path / "cache", CPU)
    red = PETA_ATTRIBUTES.index("upperBodyRed")
    assert np.array_equal(unlabelled.labels[:, red] > 0.5, truth[:, red] == 1)
    assert labelled.labels == pytest.approx(0.75 * truth + 0.25 * unlabelled.labels, abs=1e-4)

    (model / "model.safetensors").unlink()
    again = two_sets(tmp_path / "peta")
    teach(plan, again, tmp_path / "cache", CPU)
    assert np.array_equal(again[1].labels, unlabelled.labels)
    with pytest.raises(ModelError, match="teacher"):
        teach(plan, again, tmp_path / "no cache", CPU)


def test_an_attribute_without_labels_follows_its_sentence():
    pictures = torch.randn(40, 8, generator=torch.Generator().manual_seed(0))
    logits = fit_probe(pictures, torch.eye(1, 8), torch.full((40, 1), torch.nan), 0.3)
    assert torch.equal(logits[:, 0].argsort(), pictures[:, 0].argsort())
