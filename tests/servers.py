"""Real servers on loopback, and the command line as a user runs it."""

import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import av
import pytest
import redis
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

REDIS_PASSWORD = "s3cr@t/#x"
CAMERA_PASSWORD = "p@ss#w0rd"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def start_cli(*arguments, **options):
    command = [sys.executable, "-m", "streamreid", *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def cli(*arguments, **options):
    process = start_cli(*arguments, **options)
    stdout, stderr = process.communicate(timeout=500)
    return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)


def cli_json(*arguments):
    result = cli(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def certificate(folder):
    """A certificate for loopback, and its key."""
    paths = folder / "certificate.pem", folder / "key.pem"
    options = "-x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", "req", *options.split(), "-out", paths[0], "-keyout", paths[1]]
    subprocess.run(command, check=True, capture_output=True)
    return paths


class Server:
    def __init__(self, folder, *options):
        self.folder, self.port, self.options = folder, free_port(), options

    def start(self):
        program, *arguments = self.command()
        if not shutil.which(program):
            pytest.fail(f"{program} is not installed; scripts/test installs it", pytrace=False)
        self.process = subprocess.Popen(
            [program, *arguments, *self.options], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        wait_for(self._listens)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()


class RedisServer(Server):
    def command(self):
        return [
            "redis-server",
            "--bind",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--appendonly",
            "yes",
            "--requirepass",
            REDIS_PASSWORD,
        ]

    def admin(self):
        return redis.Redis("127.0.0.1", self.port, password=REDIS_PASSWORD)

    @property
    def url(self):
        return f"redis://:{REDIS_PASSWORD}@127.0.0.1:{self.port}/0"


class Broker(Server):
    """mosquitto."""

    def command(self):
        settings = f"listener {self.port} 127.0.0.1\nallow_anonymous true\nlog_dest none\n"
        (self.folder / "mosquitto.conf").write_text(settings)
        return ["mosquitto", "-c", "mosquitto.conf"]

    @property
    def url(self):
        return f"mqtt://127.0.0.1:{self.port}"

    def subscribe(self):
        """A list that gains each message's topic and JSON."""
        messages, ready = [], threading.Event()
        self.client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_message = lambda _, __, m: messages.append((m.topic, json.loads(m.payload)))
        client.on_subscribe = lambda *details: ready.set()
        client.connect("127.0.0.1", self.port)
        client.subscribe("#", qos=1)
        client.loop_start()
        assert ready.wait(30)
        return messages

    def stop(self):
        if hasattr(self, "client"):
            self.client.disconnect()
            self.client.loop_stop()
        super().stop()


class WebhookServer(ThreadingHTTPServer):
    """Answers with `status`, a number or a function of the body, and keeps what it accepted."""

    secret = "a shared secret"

    def __init__(self):
        self.status, self.refused, self.requests, self.arrivals = 204, 0, [], []
        super().__init__(("127.0.0.1", 0), _WebhookHandler)
        self.settings = {"url": f"http://127.0.0.1:{self.server_port}/hook", "secret": self.secret}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def events(self):
        return [json.loads(body) for _, body in self.requests]

    def server_close(self):
        self.shutdown()
        super().server_close()


class _WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["Content-Length"])), self.server.status
        status = status(body) if callable(status) else status
        if status < 300:
            self.server.arrivals.append(time.monotonic())
            self.server.requests.append((self.headers, body))
        self.server.refused += status >= 300
        self.send_response(status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class MediaServer(Server):
    """mediamtx, with RTSP over TCP and nothing else. Reading needs a password."""

    def __init__(self, folder):
        super().__init__(folder)
        self._publishers, self.began = (
            [],
            {},
        )  # began: when each file's time 0 was, or would have been

    def command(self):
        settings = {
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": "viewer", "pass": CAMERA_PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        (self.folder / "mediamtx.yml").write_text(json.dumps(settings))
        return ["mediamtx", "mediamtx.yml"]

    def url(self, name, password=CAMERA_PASSWORD, escaped=False):
        password = quote(password, safe="") if escaped else password
        return f"rtsp://viewer:{password}@127.0.0.1:{self.port}/{name}"

    def publish(self, name, video, from_s=0):
        """Send a file in real time. Returns a function that stops it."""
        stop = threading.Event()
        thread = threading.Thread(target=self._send, args=(name, video, from_s, stop), daemon=True)
        thread.start()

        def end():
            stop.set()
            thread.join()

        end.going = thread.is_alive
        self._publishers.append(end)
        return end

    def _send(self, name, video, from_s, stop):
        address = f"rtsp://127.0.0.1:{self.port}/{name}"
        options = {"rtsp_transport": "tcp"}
        with (
            suppress(av.FFmpegError),
            av.open(str(video)) as source,
            av.open(address, "w", "rtsp", container_options=options) as sink,
        ):
            stream = sink.add_stream_from_template(source.streams.video[0])
            source.seek(round(from_s * av.time_base))
            began = None
            for packet in source.demux(video=0):
                if began is None:
                    began = self.began[name] = time.monotonic() - float(
                        packet.dts * packet.time_base
                    )
                if packet.dts is None or stop.wait(
                    began + float(packet.dts * packet.time_base) - time.monotonic()
                ):
                    break
                packet.stream = stream
                sink.mux(packet)

    def stop(self):
        for end in self._publishers:
            end()
        super().stop()
