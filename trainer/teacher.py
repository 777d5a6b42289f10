"""SigLIP 2 as a teacher of attributes, for pictures that lack labels and labels that are rare."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from streamreid.core.arrays import Floats, Image, Ints
from streamreid.core.errors import ModelError, first_line
from streamreid.core.files import replacing
from streamreid.core.vocabulary import PETA_ATTRIBUTES, phrase
from trainer.data.batches import LoadedSet
from trainer.precision import has_bfloat16
from trainer.recipe import Teacher

BATCH = 4
ANYONE = "a photo of a person"
SENTENCE_GAIN = 1.5  # logits for each deviation of a sentence's score, until labels say otherwise
log = logging.getLogger(__name__)


def sentence(attribute: str) -> str:
    """A caption for a person who has the attribute."""
    words = phrase(attribute)
    if attribute.startswith("personal"):
        return f"{ANYONE} who is {words}"
    if attribute.startswith("hair"):
        return f"{ANYONE} with {words.replace('yellow', 'blonde').replace('bald', 'a bald head')}"
    return f"{ANYONE} {'carrying' if attribute.startswith('carrying') else 'wearing'} {words}"


def teach(plan: Teacher, sets: Sequence[LoadedSet], cache: Path, device: torch.device) -> None:
    """Replace the sets' labels by soft ones. What a few crops show holds for all of a person's."""
    taught = [source for source in sets if source.spec.teacher_crops]
    if not taught:
        return
    shown = [rows_shown(source) for source in taught]
    crops = np.concatenate([s.crops[rows] for s, rows in zip(taught, shown, strict=True)])
    labels = np.concatenate([s.labels[rows] for s, rows in zip(taught, shown, strict=True)])
    pictures, sentences = _embeddings(plan.model, crops, cache, device)
    logits = fit_probe(pictures, sentences, torch.from_numpy(labels), plan.ridge)
    parts = logits.split([len(rows) for rows in shown])
    for source, rows, part in zip(taught, shown, parts, strict=True):
        spread(source, rows, part.sigmoid().numpy(), plan.share)


def rows_shown(source: LoadedSet) -> Ints:
    """The crops that the teacher sees, spaced evenly through each person's."""
    count = source.spec.teacher_crops
    places = (np.arange(count) + 0.5) / count
    people = source.rows_of[: round(source.spec.teacher_people * len(source.rows_of))]
    return np.unique(np.concatenate([rows[(places * len(rows)).astype(int)] for rows in people]))


def spread(source: LoadedSet, rows: Ints, probabilities: Floats, share: float) -> None:
    """Give each person the mean of their crops' probabilities; a true label yields this share."""
    for person in np.unique(source.people[rows]):
        guess = probabilities[source.people[rows] == person].mean(axis=0)
        own = source.rows_of[person]
        truth = source.labels[own]
        source.labels[own] = np.where(np.isnan(truth), guess, truth + share * (guess - truth))


def fit_probe(pictures: Tensor, sentences: Tensor, labels: Tensor, ridge: float) -> Tensor:
    """(N, A) logits of a logistic regression that starts from each attribute's sentence.

    `pictures` is (N, D), `sentences` (A, D), and `labels` (N, A) with NaN where unknown.
    """
    pictures = pictures - pictures.mean(dim=0)
    pictures = pictures / pictures.norm(dim=1).mean()
    scores = pictures @ sentences.T
    scores = scores / scores.std(dim=0)
    known = ~labels.isnan()
    gain = torch.full((len(sentences),), SENTENCE_GAIN, requires_grad=True)
    bias = torch.full((len(sentences),), -3.0, requires_grad=True)
    weights = torch.zeros(sentences.T.shape, requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [gain, bias, weights], max_iter=200, history_size=20, line_search_fn="strong_wolfe"
    )

    def logits() -> Tensor:
        return gain * scores + bias + pictures @ weights

    def objective() -> Tensor:
        optimiser.zero_grad()
        errors = functional.binary_cross_entropy_with_logits(
            logits(), labels.nan_to_num(), known.float(), reduction="sum"
        )
        priors = ridge * weights.square().sum() + (gain - SENTENCE_GAIN).square().sum()
        loss = errors + priors + 0.01 * (bias + 3).square().sum()
        loss.backward()
        return loss

    with torch.enable_grad():
        optimiser.step(objective)
    return logits().detach()


def _embeddings(
    name: str, crops_rgb: Image, cache: Path, device: torch.device
) -> tuple[Tensor, Tensor]:
    """The crops' unit embeddings, and for each attribute its sentence's less that of anyone."""
    texts = [ANYONE, *map(sentence, PETA_ATTRIBUTES)]
    items: list[str | Image] = [*texts, *crops_rgb]
    keys = [_key(name, item) for item in items]
    known: dict[str, Tensor] = torch.load(cache, weights_only=True) if cache.exists() else {}
    if missing := {key: item for key, item in zip(keys, items, strict=True) if key not in known}:
        log.info("The teacher has %d pictures and sentences to read", len(missing))
        known |= zip(missing, _read(name, list(missing.values()), device), strict=True)
        cache.parent.mkdir(parents=True, exist_ok=True)
        with replacing(cache) as partial:
            torch.save(known, partial)
    vectors = functional.normalize(torch.stack([known[key] for key in keys]))
    return vectors[len(texts) :], vectors[1 : len(texts)] - vectors[0]


def _key(name: str, item: str | Image) -> str:
    content = item.encode() if isinstance(item, str) else item.tobytes()
    return hashlib.sha256(name.encode() + content).hexdigest()


@torch.no_grad()
def _read(name: str, items: list[str | Image], device: torch.device) -> list[Tensor]:
    """An embedding for each item. Sentences must come before crops."""
    from transformers import AutoModel, AutoTokenizer

    dtype = torch.bfloat16 if has_bfloat16(device) else torch.float32
    try:
        model = AutoModel.from_pretrained(name, dtype=dtype).to(device).eval()
        tokenise = AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise ModelError(f"teacher {name}: {first_line(error)}") from error
    vectors: list[Tensor] = []
    length = model.config.text_config.max_position_embeddings
    for text in (item for item in items if isinstance(item, str)):
        ids = tokenise(text, padding="max_length", max_length=length, return_tensors="pt").input_ids
        vectors += model.text_model(input_ids=ids.to(device)).pooler_output.float().cpu()
    crops = [item for item in items if not isinstance(item, str)]
    size = (model.config.vision_config.image_size,) * 2  # it was trained on stretched pictures
    for first in range(0, len(crops), BATCH):
        some = crops[first : first + BATCH]
        squares = np.stack([cv2.resize(c, size, interpolation=cv2.INTER_CUBIC) for c in some])
        batch = torch.from_numpy(squares).permute(0, 3, 1, 2) / 127.5 - 1
        vectors += model.vision_model(batch.to(device, dtype)).pooler_output.float().cpu()
    return vectors
