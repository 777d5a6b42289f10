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
    """The policy, and the constants that the terms are worked out with."""

    learn_topology: bool = True  # needs the cameras' clocks to agree
    weights: tuple[float, ...] = ()  # of the linker's terms, in place of the fitted ones
    min_probability: float = 0.6  # a link that is less sure is not made
    min_suggestion: float = 0.2  # nor even suggested
    min_seen_s: float = 1.2  # a fragment that has ended within this is nobody

    half_weight: float = 0.12  # a descriptor of this weight is half signal, half noise
    full_weight: float = 3.0  # more crops of one tracklet than this say little more
    min_weight: float = 0.8  # a person is not founded on less
    # If a link to someone could be suggested, a new id takes more weight, or more time in view.
    doubtful_weight: float = 2.5
    doubtful_seen_s: float = 3.0
    same_camera_rise: float = 0.4  # the share of the way to 1 that a cosine rises within a camera
    together_s: float = 0.7  # two tracklets in one camera for longer are two people

    walk_spread: float = 0.45  # per second, of where someone reappears
    hidden_bonus: float = 1.5  # people come and go at the picture's edge, not in its middle
    prompt_bonus: float = 1.5  # for reappearing at once
    out_of_step: float = 0.7  # what walking apart costs, as a share of walking in step
    position_reach: float = 4.5  # in median misses of the learned mapping
