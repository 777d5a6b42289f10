"""The default tracker's constants. Lengths are in heights of the person, times in seconds."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TrackerSettings:
    # How people move, and how well boxes fit them.
    start_speed: float = 1.0  # wide enough for someone running
    start_rise: float = 0.5
    sideways_acceleration: float = 0.4
    vertical_acceleration: float = 0.2
    growth_acceleration: float = 0.05
    wander: float = 0.04
    width_wander: float = 0.08
    momentum_s: float = 6.0
    centre_noise: float = 0.015
    top_noise: float = 0.02
    bottom_noise: float = 0.04
    width_noise: float = 0.05
    weak_noise: float = 4.0  # noise grows by this much as the score falls to zero
    tail: float = 6.0  # Student's degrees of freedom: boxes are often far off

    # Evidence for a match, in nats.
    match_bias: float = -1.0
    overlap_gain: float = 2.0
    score_gain: float = 3.0
    even_score: float = 0.6  # a box of this score is evidence neither way
    lost_cost: float = 1.0
    unconfirmed_cost: float = 1.0
    appearance_gain: float = 1.0
    appearance_limit: float = 12.0
    ambiguity: float = 5.0  # appearance is consulted when a rival comes this close

    # The life of a track.
    min_score: float = 0.1
    start_score: float = 0.6
    start_overlap: float = 0.65  # a box that overlaps a tracked one by more starts no track
    start_inside: float = 0.9
    confirm_hits: int = 3
    confirm_s: float = 0.15  # two in a row are enough, if frames are this far apart
    max_gap_s: float = 2.0
    weak_gap_s: float = 0.7  # a weak box may continue a track only this soon after it was seen

    # Appearance of a track.
    look_every_s: float = 0.55
    settled_look_every_s: float = 1.9
    settled_weight: float = 3.5
    doubtful_look_every_s: float = 0.15
    clean_quality: float = 0.3
    hopeless_quality: float = 0.05  # a crop this poor settles no doubt
    template_memory: float = 0.85
    split_doubt: float = 6.0

    # A track is cut at a close call: a rival within this margin, or any near after hiding so long.
    sure_margin: float = 6.0
    sure_gap_s: float = 0.3
    distant_rival: float = -10.0
    shortest_part_s: float = 2.0
