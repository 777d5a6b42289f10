import json
import re
import ssl

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamreid import Config, InputError
from streamreid.status import CameraStatus, post_statuses
from streamreid.web.access import MAX_BODY_BYTES
from streamreid.web.app import make_app
from streamreid.web.tokens import Tokens
from tests.servers import certificate, wait_for
from tests.web.site import served, token


@pytest.fixture
def config(tmp_path):
    return Config(data_dir=tmp_path)


@pytest.fixture
def client(world, config):
    world.see("child", "door", 0, wears=["upperBodyRed"])
    world.see("other", "=hall", 20)
    world.linker.release()
    with served(config) as client:
        yield client


def every_route(config):
    def walk(routes):
        for route in routes:
            if inner := getattr(route, "original_router", None):
                yield from walk(inner.routes)
            else:
                yield from ((m, re.sub(r"\{\w+\}", "1", route.path)) for m in route.methods)

    return list(walk(make_app(None, Tokens(config.data_dir)).routes))


def test_every_route_but_health_and_login_needs_a_token(client, config):
    del client.headers["Authorization"]
    routes = every_route(config)
    assert len(routes) > 30
    allowed = {path for method, path in routes if client.request(method, path).status_code != 401}
    assert allowed == {"/health", "/health/ready", "/login"}


def test_viewer_changes_nothing_and_a_revoked_token_fails_at_once(client, config):
    path = Tokens(config.data_dir).add("guard", "viewer")
    assert path.stat().st_mode & 0o077 == 0
    client.headers["Authorization"] = f"Bearer {token(config, 'guard')}"
    writes = [route for route in every_route(config) if route[0] in ("POST", "DELETE")]
    allowed = {path for method, path in writes if client.request(method, path).status_code != 403}
    assert allowed == {"/api/search", "/api/photo", "/login", "/logout"}
    assert client.get("/api/audit").status_code == 403
    assert len(client.get("/api/people").json()) == 2
    Tokens(config.data_dir).remove("guard")
    assert client.get("/api/people").status_code == 401


def test_login_sets_a_strict_cookie_and_guessing_is_limited(client, config):
    with httpx.Client(base_url=client.base_url) as visitor:
        cookie = visitor.post("/login", data={"token": token(config)}).headers["set-cookie"]
        assert {"httponly", "samesite=strict"} <= set(cookie.lower().split("; "))
        statuses = [visitor.post("/login", data={"token": "x"}).status_code for _ in range(30)]
        assert statuses[0] == 401
        assert statuses.count(429) > 10
        assert visitor.get("/api/people").status_code == 200


def test_other_sites_and_large_requests_are_refused(client):
    for header in ({"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}):
        assert client.delete("/api/people/1", headers=header).status_code == 403
    part = b'--x\r\nContent-Disposition: form-data; name="picture"; filename="a"\r\n\r\n'
    reply = client.post(
        "/api/photo",
        content=iter([part, bytes(MAX_BODY_BYTES)]),
        headers={"Content-Type": "multipart/form-data; boundary=x"},
    )
    assert reply.status_code == 413
    assert len(client.get("/api/people").json()) == 2


def test_search_export_and_errors(client):
    found = client.post("/api/search", data={"attributes": "red top"}).json()
    assert (found["likely"], found["matches"][0]["person"]) == (True, 1)
    key = found["matches"][0]["sightings"][0]["thumbnail"]
    assert client.get("/api/thumbnail", params={"key": key}).content == b"jpeg"
    assert not client.post("/api/search", data={"attributes": "hat"}).json()["likely"]
    assert '"\'=hall"' in client.post("/api/search?format=csv", data={"person": 2}).text
    for reply, status, words in (
        (client.post("/api/search", data={"attributes": "red tpo"}), 400, "red top"),
        (client.post("/api/search", files={"picture": b"text"}), 400, "readable"),
        (client.get("/api/people?since=soon"), 400, "2h"),
        (client.get("/api/people?limit=0"), 400, "limit"),
        (client.get("/api/people/99"), 404, "no person 99"),
    ):
        assert (reply.status_code, words in reply.json()["detail"]) == (status, True)
    assert [(e["user"], e["action"]) for e in client.get("/api/audit?limit=2").json()] == [
        ("admin", "export"),
        ("admin", "search"),
    ]


def test_events_stream_and_resume(client, world):
    def next_event(lines):
        return next(json.loads(line[5:]) for line in lines if line.startswith("data:"))

    assert client.post("/api/watches", data={"name": "lost", "person": 1}).status_code == 201
    with client.stream("GET", "/api/events") as reply:
        world.now += 100
        world.see("child", "yard", 60)
        world.linker.release()
        raised = next_event(reply.iter_lines())
    client.post(f"/api/alerts/{raised['id']}/review", json={"verdict": "acknowledged"})
    with client.stream("GET", "/api/events", headers={"Last-Event-ID": "1"}) as reply:
        assert next_event(reply.iter_lines())["event"] == "acknowledged"
    assert [(a["watch"], a["camera"]) for a in client.get("/api/alerts").json()] == [
        ("lost", "yard")
    ]


def test_metrics_and_documentation(client, world):
    post_statuses(world.store, {'a"b': CameraStatus('a"b', 50, 10, 2, 5.0, 1, 0.05)})
    families = text_string_to_metric_families(client.get("/metrics").text)
    values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert values["streamreid_camera_reconnects_total", 'a"b'] == 2
    assert values["streamreid_people",] == 2
    assert all(
        path in client.get("/docs").text for path in client.get("/openapi.json").json()["paths"]
    )


def test_readiness_follows_the_store(config, redis_server):
    with served(Config(data_dir=config.data_dir, redis=redis_server.url)) as client:
        redis_server.stop()
        replies = [client.get(path) for path in ("/health", "/health/ready", "/api/people")]
        assert [reply.status_code for reply in replies] == [200, 503, 503]
        redis_server.start()
        wait_for(lambda: client.get("/health/ready").is_success)


def test_only_tls_or_a_proxy_opens_it_to_the_network(config, tmp_path):
    with pytest.raises(InputError, match="in the clear"), served(config, host="0.0.0.0"):
        pass
    public, key = certificate(tmp_path)
    trust = ssl.create_default_context(cafile=public)
    with served(config, trust, certificate=public, key=key) as client:
        assert (
            "Secure" in client.post("/login", data={"token": token(config)}).headers["set-cookie"]
        )
