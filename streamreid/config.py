"""The settings of a site, from YAML or from code."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    SecretStr,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from streamreid.core.environment import default_data_dir
from streamreid.core.times import parse_duration
from streamreid.core.yaml_files import Strict, read_yaml, validated
from streamreid.gallery.settings import Policy
from streamreid.gallery.site import Transit

MAX_CAMERAS = 1000
PLAYBACK_FIELDS = ("camera", "start", "end", "start_iso", "end_iso")
SECTIONS = ("harvest", "adapt", "server")  # an override changes only the keys that it gives
CAMERA_NAME = re.compile(r'(?![.\s])[^/\\:*?"<>|\x00-\x1f]{1,80}')


def _camera_name(name: str) -> str:
    if not CAMERA_NAME.fullmatch(name):
        raise ValueError(
            "a camera's name also names files: at most 80 characters, none of / \\ : * ? \" < > |"
        )
    return name


def _url_of(*schemes: str) -> AfterValidator:
    def check(url: SecretStr) -> SecretStr:
        try:
            parts = urlsplit(url.get_secret_value())
            valid = parts.scheme in schemes and parts.hostname and parts.port != 0
        except ValueError:  # its text may quote part of a password
            valid = False
        if not valid or not url.get_secret_value().isprintable():
            raise ValueError(f"expected a URL that starts with {':// or '.join(schemes)}://")
        return url

    return AfterValidator(check)


def _playback(template: str) -> str:
    if not re.match(r"(https?|rtsps?)://[^/@]+(/|$)", template):
        raise ValueError("expected an http, https or rtsp URL with no login, as operators see it")
    if unknown := set(re.findall(r"\{(\w*)\}", template)) - set(PLAYBACK_FIELDS):
        raise ValueError(f"{{{min(unknown)}}} is not one of {', '.join(PLAYBACK_FIELDS)}")
    return template


def _name_or_path(model: object, validate: ValidatorFunctionWrapHandler) -> object:
    if not (model and isinstance(model, str | Path)):
        raise ValueError(f"expected {', '.join(get_args(ModelName))} or a file")
    return validate(model)


Seconds = Annotated[float, BeforeValidator(parse_duration)]
CameraName = Annotated[str, AfterValidator(_camera_name)]
Share = Annotated[float, Field(ge=0, le=1)]
Polygon = Annotated[tuple[tuple[Share, Share], ...], Field(min_length=3)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
ModelName = Literal["intel-0277", "intel-0288", "shipped"]


class Section(Strict):
    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, values: Any) -> Any:
        if isinstance(values, dict):
            return {k: v for k, v in values.items() if v is not None or k not in cls.model_fields}
        return {} if values is None else values


class Camera(Section):
    source: SecretStr = Field(min_length=1)
    username: str | None = None
    password: SecretStr | None = None
    fps: float | None = Field(default=None, gt=0, le=1000)  # of an image folder, or a wrong file
    start: str | None = None  # of a recording: a time, or a delay after the others
    ignore: tuple[Polygon, ...] = ()  # people whose feet are in one of these are passed over
    playback: Annotated[str, AfterValidator(_playback)] | None = None  # a moment in the recorder


class StatedTransit(Section):
    between: tuple[str, str]
    min: Seconds = Field(ge=0)  # 0 says that the views overlap
    max: Seconds = Field(ge=0)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min > self.max:
            raise ValueError("min is above max")
        return self


class Webhook(Section):
    url: Annotated[SecretStr, _url_of("http", "https")]
    secret: SecretStr = Field(min_length=8)  # signs each request


class Mqtt(Section):
    url: Annotated[SecretStr, _url_of("mqtt", "mqtts")]
    username: str | None = None
    password: SecretStr | None = None
    ca_file: UserPath | None = None
    topic: str = Field(default="streamreid", pattern=r"^[^#+$\x00]*[^#+$\x00/]$")


class Delivery(Section):
    webhooks: tuple[Webhook, ...] = ()
    mqtt: Mqtt | None = None


class Harvesting(Section):
    enabled: bool = False
    quota: ByteSize = ByteSize(Policy().harvest_quota_bytes)


class Adapting(Section):
    every: Seconds | None = Field(default=None, ge=60)  # also turns harvesting on
    minutes: float = Field(default=60, gt=0)
    labelled: tuple[UserPath, ...] = ()  # folders in PETA's layout


class Serving(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=8470, ge=1, le=65535)
    certificate: UserPath | None = None
    key: UserPath | None = None
    behind_proxy: bool = False  # something else provides TLS, or keeps the network private


class Config(Section):
    cameras: dict[CameraName, Camera] = Field(default={}, max_length=MAX_CAMERAS)
    data_dir: UserPath = Field(default_factory=default_data_dir)
    redis: SecretStr | None = None
    device: Literal["auto", "cuda", "openvino-int8", "openvino", "torch"] = "auto"
    detector: str | None = None
    detector_size: int = Field(default=640, ge=128, le=2560)
    model: Annotated[ModelName | UserPath, WrapValidator(_name_or_path)] | None = (
        None  # for a new gallery
    )
    model_input: Literal["imagenet", "rgb255", "bgr255"] = "imagenet"  # of ONNX or OpenVINO files
    attributes: bool = True  # False leaves out the shipped model, which is for research use only
    descriptor: Literal["fused", "embedding", "attributes"] = "fused"
    pooling: Literal["avg", "max", "avg+max"] = "avg"
    rate_hz: float = Field(default=5.0, ge=0.5, le=120)
    processes: int | None = Field(default=None, ge=1, le=MAX_CAMERAS)  # that share live cameras
    window: Seconds = Field(default=12 * 3600, gt=0)
    retention: Seconds = Field(default=30 * 86400, ge=3600)
    max_tracklets: int = Field(default=1_000_000, ge=100)
    transits: tuple[StatedTransit, ...] = ()
    alerts: Delivery = Delivery()
    harvest: Harvesting = Harvesting()
    adapt: Adapting = Adapting()
    server: Serving = Serving()

    @model_validator(mode="before")
    @classmethod
    def _source_alone(cls, values: Any) -> Any:
        """`dock: rtsp://...` is short for `dock: {source: rtsp://...}`."""
        cameras = values.get("cameras") if isinstance(values, dict) else None
        if isinstance(cameras, dict):
            full = {
                n: {"source": str(c)} if isinstance(c, str | Path) else c
                for n, c in cameras.items()
            }
            return values | {"cameras": full}
        return values

    @property
    def redis_url(self) -> str | None:
        return self.redis.get_secret_value() if self.redis else None

    @property
    def harvests(self) -> bool:
        return self.harvest.enabled or bool(self.adapt.every)

    def harvesting(self) -> Self:
        """The same, with the harvest turned on."""
        return self.model_copy(
            update={"harvest": self.harvest.model_copy(update={"enabled": True})}
        )

    def policy(self, stored: Policy | None) -> Policy:
        """A limit that is not stated stays as stored, as a default must delete nothing."""
        stored, stated = stored or Policy(), self.model_fields_set | self.harvest.model_fields_set
        transits = tuple(
            Transit(*cameras, transit.min, transit.max)
            for transit in self.transits
            for cameras in (transit.between, transit.between[::-1])
        )
        return Policy(
            self.window if "window" in stated else stored.window_s,
            self.retention if "retention" in stated else stored.retention_s,
            self.max_tracklets if "max_tracklets" in stated else stored.max_tracklets,
            int(self.harvest.quota) if "quota" in stated else stored.harvest_quota_bytes,
            transits if "transits" in stated else stored.transits,
        )


def load_config(path: Path | str | None = None, **overrides: Any) -> Config:
    """Read a YAML file, if given, and put the overrides that are not None on top.

    Relative paths in the file start from the file's folder.
    """
    values = _from_file(Path(path)) if path else {}
    for key, value in overrides.items():
        if key in SECTIONS and isinstance(value, dict):
            value = values.get(key, {}) | {k: v for k, v in value.items() if v is not None}
        values |= {} if value is None else {key: value}
    return validated(Config, values)


def _from_file(path: Path) -> dict[str, Any]:
    config, folder = validated(Config, read_yaml(path), path), path.parent

    def located(name: str) -> str:
        return str(folder / name) if (folder / name).exists() or name.startswith(".") else name

    def from_folder(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: from_folder(item) for key, item in value.items()}
        if isinstance(value, tuple):
            return tuple(map(from_folder, value))
        return folder / value if isinstance(value, Path) else value

    values: dict[str, Any] = from_folder(config.model_dump(exclude_unset=True))
    values |= {"detector": located(config.detector)} if config.detector else {}
    for camera in values.get("cameras", {}).values():
        source = camera["source"].get_secret_value()
        camera["source"] = source if "://" in source else located(source)
    return values
