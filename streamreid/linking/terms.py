"""The terms whose weighted sum is the log odds that two groups of tracklets show one person."""

from pathlib import Path

import msgspec

# From the groups' mean descriptors and weights.
APPEARANCE = (
    "bias",
    "likeness",
    "expected",
    "same_view",
    "same_view_likeness",
    "commonness",
    "lighter",
)
# Of all pairs of tracklets between the groups, the highest counts.
HIGHEST = ("crowd", "recent", "exchange", "usual_transit")
# All pairs add up.
SUMMED = ("continuity", "in_step")
TERMS = APPEARANCE + HIGHEST + SUMMED

WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # benchmarks/fit_linker.py writes it


def fitted_weights() -> tuple[float, ...]:
    """A weight for each of `TERMS`."""
    by_name = msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=dict[str, float])
    return tuple(by_name[name] for name in TERMS)
