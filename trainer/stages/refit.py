"""Fitting the embedding again in closed form, with a colour histogram joined in."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from streamreid.appearance.colours import ColourFeatures
from streamreid.appearance.network import AttributeNetwork
from streamreid.core.arrays import Image
from trainer.data.augment import augment, from_the_waist_up
from trainer.data.batches import LoadedSet
from trainer.recipe import Refit
from trainer.stages.validation import BATCH, features_of, to_batch

NORM_EPSILON = 1e-5  # batch norm's own


@torch.no_grad()
def refit(
    trained: AttributeNetwork, colour_size: int, plan: Refit, sets: Sequence[LoadedSet], seed: int
) -> AttributeNetwork:
    """A network with the same backbone and attributes, and an embedding that carries further.

    It joins the trained embedding, a linear discriminant of the features beneath it, which has not
    learned the training people by heart, and a linear discriminant of the colours.
    """
    random = np.random.default_rng(seed)
    crops = [_sample(source, plan, random) for source in sets]
    features = [features_of(trained, some).cpu() for some in crops]
    colours = ColourFeatures(colour_size)
    histograms = [_histograms(colours, some) for some in crops]
    return fit_heads(trained, colour_size, plan, features, histograms, seed)


@torch.no_grad()
def fit_heads(
    trained: AttributeNetwork,
    colour_size: int,
    plan: Refit,
    features: list[Tensor],
    histograms: list[Tensor],
    seed: int,
) -> AttributeNetwork:
    """Each set has a tensor in both lists, with `plan.crops_per_person` rows a person in turn."""
    network = _with_colours(trained, colour_size)
    colours = network.colours
    assert colours is not None
    size = network.architecture.embedding_size
    colours.mean = torch.cat(histograms).mean(dim=0)
    colours.axes = discriminant(
        _centred(histograms), plan.crops_per_person, colour_size, plan.colour_ridge
    )
    hues = [colours.project(some) for some in histograms]

    deep = _centred(features)
    deviations = (trained.embedding.get_buffer("1.running_var") + NORM_EPSILON).sqrt()
    learned = (trained.embedding.get_parameter("0.weight").T / deviations).cpu()
    fitted = discriminant(deep, plan.crops_per_person, size, plan.ridge)
    halves = [axes / _length(deep @ axes) / 2**0.5 for axes in (learned, fitted)]
    colour = torch.eye(colour_size) * plan.colour_weight / colour_size**0.5
    joined = torch.block_diag(torch.cat(halves, dim=1), colour)

    both = [torch.cat(pair, dim=1) for pair in zip(features, hues, strict=True)]
    outputs = _centred(both) @ joined
    principal = torch.linalg.eigh(outputs.T @ outputs).eigenvectors[:, -size:]
    # A rotation gives each number about the same variance, so later batch norms change nothing.
    noise = torch.randn(size, size, generator=torch.Generator().manual_seed(seed))
    weights = joined @ principal @ torch.linalg.qr(noise).Q * size**0.5
    network.embedding.get_parameter("0.weight").copy_(weights.T)
    network.embedding.get_buffer("1.running_mean").copy_(torch.cat(both).mean(dim=0) @ weights)
    return network


def discriminant(centred: Tensor, per_person: int, size: int, ridge: float) -> Tensor:
    """(F, size) axes along which people differ most, scaled so that one person varies by 1.

    `centred` is (N, F), with each person's rows together; `ridge` is a share of the mean variance.
    """
    rows = centred.double().unflatten(0, (-1, per_person))
    people = rows.mean(dim=1)
    changes = (rows - people[:, None]).flatten(0, 1)
    within = changes.T @ changes / len(changes)
    within += ridge * within.diagonal().mean() * torch.eye(len(within))
    whiten = torch.linalg.inv(torch.linalg.cholesky(within)).T
    people = people @ whiten
    return (whiten @ torch.linalg.eigh(people.T @ people).eigenvectors[:, -size:]).float()


def _sample(source: LoadedSet, plan: Refit, random: np.random.Generator) -> Image:
    """The same number of crops of each person; every other one is varied."""
    rows = [np.resize(random.permutation(own), plan.crops_per_person) for own in source.rows_of]
    crops = source.crops_of(np.concatenate(rows), random)
    cut = from_the_waist_up(crops[::2], 2 * plan.waist_up, random)
    crops[::2] = augment(cut, crops.shape[1:3], plan.colour, random)
    return crops


def _histograms(colours: ColourFeatures, crops_rgb: Image) -> Tensor:
    batches = np.split(crops_rgb, range(BATCH, len(crops_rgb), BATCH))
    return torch.cat([colours.histograms(to_batch(b, torch.device("cpu"))) for b in batches])


def _with_colours(trained: AttributeNetwork, size: int) -> AttributeNetwork:
    """A copy with an empty embedding, whose attribute layers give the colours no weight yet."""
    network = AttributeNetwork(trained.architecture.model_copy(update={"colour_size": size}))
    state = {k: v for k, v in trained.state_dict().items() if not k.startswith("embedding.")}
    first = "attribute_hidden.0.weight"
    state[first] = nn.functional.pad(state[first], (0, size))
    network.load_state_dict(state, strict=False)
    return network.eval()


def _centred(sets: list[Tensor]) -> Tensor:
    """Telling sets apart is of no use, so each loses its own mean."""
    return torch.cat([rows - rows.mean(dim=0) for rows in sets])


def _length(rows: Tensor) -> Tensor:
    return rows.norm(dim=1).mean()
