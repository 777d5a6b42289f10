"""Making the parts that a config describes."""

from streamreid.appearance.encoder import Encoder
from streamreid.calibration import Calibration
from streamreid.config import Config
from streamreid.gallery.records import Space
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import Transit


def open_encoder(config: Config) -> Encoder:
    return Encoder(config.model, config.device, config.descriptor, config.model_input)


def space_of(encoder: Encoder, config: Config) -> Space:
    return Space(
        f"{encoder.model_id}-{config.descriptor}-{config.pooling}",
        encoder.info.calibrations.get(config.descriptor, Calibration()),
        encoder.info.architecture.attributes,
    )


def link_settings(config: Config) -> LinkSettings:
    return LinkSettings(
        window_s=config.window,
        retention_s=config.retention,
        max_tracklets=config.max_tracklets,
        transits=tuple(
            Transit(*cameras, transit.min, transit.max)
            for transit in config.transits
            for cameras in (transit.between, transit.between[::-1])
        ),
    )
