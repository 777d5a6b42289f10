"""The linker's constants. Evidence is in nats; lengths are in heights of the person."""

from dataclasses import dataclass

from streamreid.gallery.site import Transit


@dataclass(frozen=True, slots=True)
class LinkSettings:
    window_s: float = 12 * 3600
    retention_s: float = 30 * 86400
    max_tracklets: int = 1_000_000
    learn_topology: bool = True  # needs the cameras' clocks to agree
    transits: tuple[Transit, ...] = ()

    half_weight: float = 0.3  # a descriptor of this weight is half signal, half noise
    full_weight: float = 3.0  # more crops of one tracklet than this say little more
    min_weight: float = 0.8  # a person is not founded on less
    same_camera_rise: float = 0.15  # the share of the way to 1 that a cosine rises within a camera
    prior: float = 2.5
    crowd_cost: float = 1.2  # per e-fold of people; above 1, as a wrong merge is the worse error
    together_s: float = 0.3  # two tracklets in one camera for longer are two people

    walk_spread: float = 0.35  # per second, of where someone reappears
    continuity_gain: float = 1.0
    hidden_bonus: float = 1.5  # people come and go at the picture's edge, not in its middle
    position_gain: float = 2.0
    position_reach: float = 3.0  # in median misses of the learned mapping
