"""Which tracklets cannot show one person."""

from collections.abc import Sequence
from typing import Protocol


class Seen(Protocol):
    """A tracklet, in the gallery or in a harvest."""

    @property
    def camera(self) -> str: ...
    @property
    def start(self) -> float: ...
    @property
    def end(self) -> float: ...
    @property
    def clock(self) -> int: ...
    @property
    def cannot_link(self) -> tuple[int, ...]: ...


def seen_together(groups: Sequence[Sequence[Seen]], together_s: float) -> set[tuple[int, int]]:
    """The pairs of groups that one camera showed at the same time. They are different people."""
    spans = sorted(
        ((t.camera, t.clock), t.start, t.end, index)
        for index, group in enumerate(groups)
        for t in group
    )
    pairs = set()
    present: list[tuple[tuple[str, int], float, float, int]] = []
    for span in spans:
        camera, start, end, index = span
        present = [other for other in present if other[0] == camera and other[2] >= start]
        for _, other_start, other_end, other in present:
            if min(end, other_end) - start >= min(together_s, end - start, other_end - other_start):
                pairs.add((other, index))
        present.append(span)
    return pairs


def told_apart(groups: Sequence[Sequence[Seen]]) -> set[tuple[int, int]]:
    """The pairs of groups that an operator said are different people."""
    sides = {
        (rift, index) for index, group in enumerate(groups) for t in group for rift in t.cannot_link
    }
    return {(one, other) for rift, one in sides for far, other in sides if rift == -far > 0}
