"""Cameras shared among processes and among Ray's nodes."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from streamreid import Config, Lookup
from streamreid.demo.scene import demo_scene
from tests.clips import fidgeting, write_clip
from tests.servers import cli, start_cli, wait_for
from tests.worker.live import stored

NAMES = ["north", "south"]


@pytest.fixture
def site(yolo, media_server, redis_server, tmp_path):
    picture, _ = list(demo_scene().frames("entrance"))[30]
    media_server.publish("hall", write_clip(tmp_path / "one.mp4", fidgeting(picture, 1500), fps=5))
    cameras = dict.fromkeys(NAMES, media_server.url("hall"))
    settings = {"cameras": cameras, "detector": yolo, "redis": redis_server.url, "processes": 2}
    (tmp_path / "site.yaml").write_text(json.dumps(settings))
    return tmp_path / "site.yaml", Config(**settings)


def survives(config, arguments, kill):
    """The killed worker's camera comes back, and its person is the same one."""
    worker = start_cli("run", *arguments, "--json")
    try:
        wait_for(lambda: sum(bool(t.person) for t in stored(config).tracklets.values()) == 2, 240)
        kill(worker)
        wait_for(lambda: sum(bool(t.person) for t in stored(config).tracklets.values()) == 3, 240)
    finally:
        worker.send_signal(signal.SIGTERM)
        summary, said = worker.communicate(timeout=120)
    assert worker.returncode == 0, said
    assert "starting another" in said
    assert summary.startswith("{"), summary
    assert sorted(json.loads(summary)["cameras"]) == NAMES
    assert [sorted(person.cameras) for person in Lookup(config).people()] == [NAMES]


def shifts(worker):
    return [
        p for p in psutil.Process(worker.pid).children() if "spawn_main" in " ".join(p.cmdline())
    ]


def test_killed_process_is_replaced(site):
    survives(site[1], ["--config", site[0]], lambda worker: shifts(worker)[0].kill())


def test_bad_setting_ends_the_run_instead_of_restarting_it(site):
    result = cli("run", "--config", site[0], "--model", "missing.safetensors")
    assert (result.returncode, result.stderr) == (
        2,
        "streamreid: missing.safetensors: no such model file\n",
    )


def test_camera_moves_when_its_ray_node_dies(site, monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps every node on loopback
    from ray.cluster_utils import Cluster

    small = {"object_store_memory": 10**8, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
    try:
        nodes = [cluster.add_node(num_cpus=1, **small) for _ in NAMES]
        arguments = ["--config", site[0], "--ray", cluster.address]
        survives(site[1], arguments, lambda worker: cluster.remove_node(nodes[0], False))
    finally:
        cluster.shutdown()


AUDITED_RUN = """
import socket, sys
from streamreid.cli.app import main
def note(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        print("reached", arguments[:2] if "info" in event else arguments[1], file=sys.stderr)
sys.addaudithook(note)
main()
"""


def test_run_reaches_only_its_cameras_and_its_store(site, media_server, redis_server, tmp_path):
    """Outside pytest and CI, where several libraries would otherwise report their use."""
    kept = (
        "PATH",
        "HOME",
        "STREAMREID_DATA",
        "STREAMREID_CACHE",
        "STREAMREID_MODELS",
        "PYTHONPATH",
    )
    plain = {name: os.environ[name] for name in kept if name in os.environ}
    arguments = "run", "--config", site[0], "--out", tmp_path / "out", "--duration", "3"
    command = [sys.executable, "-c", AUDITED_RUN, *arguments]
    process = subprocess.Popen(
        command, env=plain, stderr=subprocess.PIPE, text=True, cwd=Path.home()
    )
    peers, watched = set(), psutil.Process(process.pid)
    while process.poll() is None:  # native code is not audited, so its sockets are watched too
        with suppress(psutil.Error):
            peers |= {tuple(c.raddr) for c in watched.net_connections() if c.raddr}
        time.sleep(0.02)
    reached = {line for line in process.stderr if line.startswith("reached")}
    assert process.returncode == 0
    assert peers == {("127.0.0.1", server.port) for server in (media_server, redis_server)}
    assert reached == {f"reached {('127.0.0.1', redis_server.port)}\n"}
