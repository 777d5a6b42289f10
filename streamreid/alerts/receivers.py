"""Where events go. `send` returns once the other side has the event."""

import hashlib
import hmac
import json
import threading
import time
from typing import Any, Protocol
from urllib.parse import quote, unquote, urlsplit

import httpx
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from streamreid.config import Mqtt, Webhook
from streamreid.core.hashing import text_id

TIMEOUT_S = 5.0
TOO_LARGE = 413
REFUSALS = (400, TOO_LARGE, 415, 422)  # the answers that are about a request's body


class UndeliveredError(Exception):
    """Why an event did not arrive, in words that hold no secret."""


class RefusedError(UndeliveredError):
    """The receiver is up, and objects to this event: sending it again would not help."""


class Receiver(Protocol):
    """One destination of events."""

    id: str
    label: str  # safe to show

    def send(self, event: bytes) -> None:
        """Raises `UndeliveredError` unless the event has arrived."""

    def close(self) -> None:
        """Close any connection."""


class WebhookReceiver:
    """Signed POST requests."""

    def __init__(self, webhook: Webhook) -> None:
        self._url = webhook.url.get_secret_value()
        self._secret = webhook.secret.get_secret_value().encode()
        self.id = text_id(self._url)
        self.label = f"webhook at {urlsplit(self._url).netloc.rpartition('@')[2]}"
        self._client = httpx.Client(timeout=TIMEOUT_S)

    def send(self, event: bytes) -> None:
        status = self._post(event)
        if status == TOO_LARGE and (alert := json.loads(event)).get("snapshot_jpeg"):
            status = self._post(json.dumps(alert | {"snapshot_jpeg": None}).encode())
        if not httpx.codes.is_success(status):
            failure = RefusedError if status in REFUSALS else UndeliveredError
            raise failure(f"it answered {status}")

    def close(self) -> None:
        self._client.close()

    def _post(self, event: bytes) -> int:
        stamp = str(int(time.time()))
        digest = hmac.new(self._secret, f"{stamp}.".encode() + event, hashlib.sha256).hexdigest()
        headers = {
            "Content-Type": "application/json",
            "Streamreid-Timestamp": stamp,
            "Streamreid-Signature": f"sha256={digest}",
        }
        try:
            with self._client.stream("POST", self._url, content=event, headers=headers) as reply:
                return reply.status_code
        except httpx.HTTPError as error:
            raise UndeliveredError(type(error).__name__) from None


class MqttReceiver:
    """Messages with QoS 1."""

    def __init__(self, mqtt: Mqtt) -> None:
        self._settings = mqtt
        self._url = urlsplit(mqtt.url.get_secret_value())
        self.label = f"MQTT broker at {self._url.netloc.rpartition('@')[2]}"
        self.id = text_id(f"{self.label} {mqtt.topic}")
        self._client: Client | None = None

    def send(self, event: bytes) -> None:
        topic = f"{self._settings.topic}/{_subtopic(json.loads(event))}"
        try:
            if not (self._client and self._client.is_connected()):
                self.close()
                self._client = self._connect()
            message = self._client.publish(topic, event, qos=1)
            message.wait_for_publish(TIMEOUT_S)
            if not message.is_published():
                raise TimeoutError("it did not acknowledge")
        except (OSError, RuntimeError, ValueError) as error:
            self.close()
            raise UndeliveredError(str(error)) from None

    def close(self) -> None:
        if self._client:
            self._client.disconnect()
            self._client.loop_stop()
            self._client = None

    def _connect(self) -> Client:
        url = self._url
        secure = url.scheme == "mqtts"
        answered = threading.Event()
        client = self._client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        if user := self._settings.username or unquote(url.username or ""):
            given = self._settings.password
            client.username_pw_set(
                user, given.get_secret_value() if given else unquote(url.password or "")
            )
        if secure:
            client.tls_set(str(self._settings.ca_file) if self._settings.ca_file else None)
        client.on_connect = lambda *details: answered.set()
        client.connect(url.hostname or "", url.port or (8883 if secure else 1883))
        client.loop_start()
        if not (answered.wait(TIMEOUT_S) and client.is_connected()):
            raise ConnectionError("it refused the login, or did not answer")
        return client


def _subtopic(alert: dict[str, Any]) -> str:
    if alert["kind"] == "system":
        return "system"
    about = "watch" if alert["watch"] else "camera"
    return f"{about}/{quote(alert[about], safe='')}"
