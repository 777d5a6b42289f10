"""kill -9 of each kind of process, and a start again with no other help."""

import json

import httpx
import psutil
import pytest

from streamreid import Config, Lookup
from streamreid.demo.scene import Scene, Walk, demo_scene
from streamreid.tracking.mot_files import read_rows
from streamreid.video.recording import Recording
from tests.clips import fidgeting, write_clip
from tests.linking.world import World
from tests.servers import cli, cli_json, free_port, start_cli, wait_for
from tests.web.site import token
from tests.worker.live import stored


def test_killed_server_keeps_what_it_acknowledged_and_delivers_the_rest(tmp_path, webhook):
    def serve():
        server = start_cli("serve", "--config", tmp_path / "site.yaml")
        assert any("console is at" in line for line in server.stderr)
        return server

    world, port = World(tmp_path), free_port()
    settings = {"data_dir": str(tmp_path), "server": {"port": port}}
    settings["alerts"] = {"webhooks": [webhook.settings]}
    (tmp_path / "site.yaml").write_text(json.dumps(settings))
    server, webhook.status = serve(), 503
    try:
        wait_for(lambda: world.store.lease(world.linker._owner, 6))
        world.watch("lost", "child")
        world.see("child", "a", world.now)
        world.linker.release()
        headers = {"Authorization": f"Bearer {token(Config(**settings))}"}
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}/api", headers=headers, timeout=60)
        client.post("/people/1/hold", json={"held": True}).raise_for_status()
        wait_for(lambda: webhook.refused)
        server.kill()
        server.wait()
        server, webhook.status = serve(), 204
        assert client.get("/people/1").json()["held"]
        assert [event["watch"] for event in wait_for(lambda: webhook.events, 120)] == ["lost"]
    finally:
        server.kill()


def test_standby_links_on_when_the_linker_is_killed(yolo, media_server, redis_server, tmp_path):
    def start(name):
        source = f"{name}={media_server.url(name)}"
        worker = start_cli("run", source, "--detector", yolo, "--redis", redis_server.url)
        assert any("retrying" in line for line in worker.stderr)
        return worker

    picture, _ = list(demo_scene().frames("entrance"))[30]
    clip = write_clip(tmp_path / "one.mp4", fidgeting(picture, 750), fps=5)
    config, workers = Config(redis=redis_server.url), [start("first")]
    try:
        cli_json("watch", "add", "red", "--attributes", "red top", "--redis", redis_server.url)
        media_server.publish("first", clip)
        wait_for(lambda: stored(config).members)
        workers.append(start("second"))
        workers[0].kill()
        media_server.publish("second", clip)
        wait_for(lambda: len(stored(config).members[1]) == 2)
    finally:
        for worker in workers:
            worker.kill()
    with Lookup(config) as lookup:
        assert [person.cameras for person in lookup.people()] == [["first", "second"]]
        assert [a.camera for a in lookup.alerts() if a.watch] == ["first", "second"]


@pytest.fixture(scope="module")
def long_scene(tmp_path_factory):
    """Five people in two cameras, for longer than the processes can read ahead."""
    walks = [
        Walk(person + 1, camera, 0.3 + 12 * person + 6 * leg)
        for person in range(5)
        for leg, camera in enumerate(("entrance", "yard"))
    ]
    return Scene(tuple(walks)).write(tmp_path_factory.mktemp("scene"))


@pytest.mark.parametrize("victim", ["parent", "child"])
def test_killed_playback_leaves_no_process_and_a_second_run_doubles_nothing(
    yolo, long_scene, tmp_path, monkeypatch, victim
):
    monkeypatch.setenv("STREAMREID_CORES", "2")
    arguments = "run", *long_scene.values(), "--detector", yolo, "--data-dir", tmp_path
    process = start_cli(*arguments)
    wait_for(lambda: stored(Config(data_dir=tmp_path)).members, 300)
    children = psutil.Process(process.pid).children()
    players = [child for child in children if "spawn_main" in " ".join(child.cmdline())]
    (process if victim == "parent" else players[0]).kill()
    said = process.communicate(timeout=60)[1]  # the pipes stay open while any child lives
    assert victim == "parent" or (process.returncode, "was killed" in said) == (2, True)
    assert "Traceback" not in said
    assert cli(*arguments).returncode == 0
    tracklets = stored(Config(data_dir=tmp_path)).tracklets.values()
    assert len({t.run for t in tracklets}) == 2
    assert all(t.closed for t in tracklets)
    assert len({t.person for t in tracklets} - {None}) == 5


def test_killed_live_run_leaves_private_tracks_and_a_video_that_plays(yolo, media_server, tmp_path):
    picture, _ = list(demo_scene().frames("entrance"))[30]
    clip = write_clip(tmp_path / "one.mp4", fidgeting(picture, 750), fps=5)
    out = tmp_path / "out"
    source = f"hall={media_server.url('hall')}"
    worker = start_cli("run", source, "--detector", yolo, "--out", out, "--video", umask=0o022)
    try:
        assert any("retrying" in line for line in worker.stderr)
        media_server.publish("hall", clip)
        wait_for(lambda: (out / "hall.txt").read_text().count("\n") > 10, 200)
    finally:
        worker.kill()
    assert set(read_rows(out / "hall.txt")[:, 1]) == {1}
    assert len(read_rows(out / "live" / "hall.txt")) > 10
    assert len(list(Recording("hall", out / "hall.annotated.mp4").frames())) > 3
    assert [path.stat().st_mode & 0o077 for path in (out, out / "hall.annotated.mp4")] == [0, 0]
