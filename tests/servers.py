"""Real servers on loopback, and the command line as a user runs it."""

import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from urllib.parse import quote

import av
import pytest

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


class Server:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()

    def start(self):
        program, *arguments = self.command()
        if not shutil.which(program):
            pytest.fail(f"{program} is not installed; scripts/test installs it", pytrace=False)
        self.process = subprocess.Popen(
            [program, *arguments], cwd=self.folder, stdout=subprocess.DEVNULL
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

    @property
    def url(self):
        return f"redis://:{REDIS_PASSWORD}@127.0.0.1:{self.port}/0"


class MediaServer(Server):
    """mediamtx, with RTSP over TCP and nothing else. Reading needs a password."""

    def __init__(self, folder):
        super().__init__(folder)
        self._publishers = []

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

    def publish(self, name, video):
        """Send a file in real time. Returns a function that stops it."""
        stop = threading.Event()
        thread = threading.Thread(target=self._send, args=(name, video, stop), daemon=True)
        thread.start()

        def end():
            stop.set()
            thread.join()

        self._publishers.append(end)
        return end

    def _send(self, name, video, stop):
        address = f"rtsp://127.0.0.1:{self.port}/{name}"
        options = {"rtsp_transport": "tcp"}
        with (
            suppress(av.FFmpegError),
            av.open(str(video)) as source,
            av.open(address, "w", "rtsp", container_options=options) as sink,
        ):
            stream = sink.add_stream_from_template(source.streams.video[0])
            began = time.monotonic()
            for packet in source.demux(video=0):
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
