"""The linker's constants. Evidence is in nats; lengths are in heights of the person."""

from dataclasses import dataclass

from streamreid.gallery.site import Transit


@dataclass(frozen=True, slots=True)
class Policy:
    """What the user sets. Workers store it, so that a command without their config obeys it."""

    window_s: float = 12 * 3600
    retention_s: float = 30 * 86400
    max_tracklets: int = 1_000_000
    harvest_quota_bytes: int = 500_000_000
    transits: tuple[Transit, ...] = ()


@dataclass(frozen=True, slots=True)
class LinkSettings(Policy):
    learn_topology: bool = True  # needs the cameras' clocks to agree

    half_weight: float = 0.12  # a descriptor of this weight is half signal, half noise
    full_weight: float = 3.0  # more crops of one tracklet than this say little more
    min_weight: float = 0.8  # a person is not founded on less
    same_camera_rise: float = 0.4  # the share of the way to 1 that a cosine rises within a camera
    prior: float = 1.6  # log odds of one person, before the crowd is counted
    recent_bonus: float = 1.0  # on top, for someone seen within the last two minutes
    crowd_cost: float = 1.12  # per e-fold of people seen between two sightings
    commonness_cost: float = 1.1  # in cosine, per cosine of an outfit's commonness
    together_s: float = 0.7  # two tracklets in one camera for longer are two people

    walk_spread: float = 0.45  # per second, of where someone reappears
    hidden_bonus: float = 1.5  # people come and go at the picture's edge, not in its middle
    prompt_bonus: float = 1.5  # for reappearing at once
    position_gain: float = 2.0  # for a second of walking in step
    out_of_step: float = 0.7  # what walking apart costs, as a share of that
    position_reach: float = 4.5  # in median misses of the learned mapping
