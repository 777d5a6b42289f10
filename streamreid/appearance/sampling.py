"""Which of a camera's looks are worth a pass of the identity network."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from streamreid.core.arrays import Floats, Image
from streamreid.core.observations import Observation, TrackerStep

CLEARLY_BETTER = 0.3  # in quality, over the track's best so far
NEARLY_AS_GOOD = 0.7  # as a share of that best
FIRST_WAIT_S = 1.0  # for another view; it triples with each one
LONGEST_WAIT_S = 12.0


@dataclass(slots=True)
class _Sampled:
    """A track's passes so far."""

    count: int = 0
    best_quality: float = 0.0
    due_at: float = 0.0

    def wants(self, time: float, quality: float) -> bool:
        if not self.count or quality >= self.best_quality + CLEARLY_BETTER:
            return True
        return time >= self.due_at and quality >= NEARLY_AS_GOOD * self.best_quality

    def note(self, time: float, quality: float) -> None:
        self.due_at = time + min(FIRST_WAIT_S * 3 ** min(self.count, 10), LONGEST_WAIT_S)
        self.count += 1
        self.best_quality = max(self.best_quality, quality)


class IdentitySampler:
    """Gives an identity to each tracklet's first look, to clearly better ones, and to a good one
    now and then. `identify` takes a crop and whether to mirror it."""

    def __init__(self, identify: Callable[[Image, bool], Floats]) -> None:
        self._identify = identify
        self._tracks: dict[int, _Sampled] = {}

    def update(self, step: TrackerStep) -> TrackerStep:
        """The same step, with identities on the chosen looks and full-size crops on none."""
        seen = [self._sample(observation, step) for observation in step.seen]
        for track in step.ended:
            self._tracks.pop(track, None)
        return replace(step, seen=seen)

    def _sample(self, seen: Observation, step: TrackerStep) -> Observation:
        look = seen.look
        if look is None:
            return seen
        crop_rgb = look.crop_rgb if look.source_rgb is None else look.source_rgb
        tails = (s.new for s in step.splits if s.old == seen.track and seen.time >= s.since)
        sampled = self._tracks.setdefault(next(tails, seen.track), _Sampled())
        identity = None
        # A look at a close call may show either person, and joins no tracklet.
        close_call = any(split.new == seen.track for split in step.splits)
        if not close_call and sampled.wants(seen.time, look.quality):
            identity = self._identify(crop_rgb, sampled.count % 2 == 1)
            sampled.note(seen.time, look.quality)
        return replace(seen, look=replace(look, identity=identity, source_rgb=None))
