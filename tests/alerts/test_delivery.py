import hashlib
import hmac
import json

import pytest

from streamreid.alerts.dispatcher import deliveries, undelivered
from streamreid.config import Delivery
from tests.linking.world import World
from tests.servers import wait_for


def visit(world, times):
    for _ in range(times):
        world.see("child", "hall", 100 * next(world.tracks))


def test_webhook_is_signed_and_one_that_is_down_loses_nothing(world, webhook, broker):
    world.watch("lost", "child")
    visit(world, 1)  # before the receivers were configured
    messages, webhook.status = broker.subscribe(), 500
    settings = Delivery(webhooks=[webhook.settings], mqtt={"url": broker.url})
    with deliveries(world.gallery, settings):
        visit(world, 3)
        wait_for(lambda: len(messages) == 3 and webhook.refused >= 2)
    assert undelivered(world.gallery) == 3
    webhook.status = 204
    with deliveries(world.gallery, settings), deliveries(world.gallery, settings):
        visit(world, 2)
        wait_for(lambda: len(webhook.events) >= 5 and len(messages) >= 5)
    assert webhook.events == [event for _, event in messages] == world.events()[1:]
    headers, body = webhook.requests[0]
    signed = f"{headers['Streamreid-Timestamp']}.".encode() + body
    digest = hmac.new(webhook.secret.encode(), signed, hashlib.sha256).hexdigest()
    assert headers["Streamreid-Signature"] == f"sha256={digest}"


def test_broker_that_was_down_gets_the_alert_on_a_safe_topic(world, broker, caplog):
    world.watch("a/b #+", "child")
    broker.stop()
    settings = Delivery(mqtt={"url": broker.url.replace("//", "//user:hunter2@")})
    with deliveries(world.gallery, settings):
        visit(world, 1)
        wait_for(lambda: "not taking alerts" in caplog.text)
    broker.start()
    messages = broker.subscribe()
    with deliveries(world.gallery, settings):
        wait_for(lambda: messages)
    assert messages == [("streamreid/watch/a%2Fb%20%23%2B", world.events()[0])]
    assert "hunter2" not in caplog.text


def test_alerts_are_a_redis_stream(tmp_path, redis_server):
    world = World(tmp_path, url=redis_server.url)
    world.watch("lost", "child")
    visit(world, 2)
    ((_, entries),) = redis_server.admin().xread({"streamreid:alerts": 0})
    assert [json.loads(fields[b"json"])["watch"] for _, fields in entries] == ["lost", "lost"]


def test_event_that_is_too_large_goes_without_its_snapshot(world, webhook):
    world.watch("lost", "child")
    webhook.status = lambda body: 413 if len(body) > 2000 else 204
    with deliveries(world.gallery, Delivery(webhooks=[webhook.settings])):
        world.see("child", "hall", 0, picture=bytes(3000))
        visit(world, 1)
        wait_for(lambda: len(webhook.events) == 2)
    first, second = world.events()
    assert webhook.events == [first | {"snapshot_jpeg": None}, second]


@pytest.mark.parametrize("status", [413, 422])
def test_refused_event_holds_up_no_other_and_is_shown(world, webhook, broker, caplog, status):
    world.watch("lost", "child")
    messages = broker.subscribe()
    webhook.status = lambda body: status if json.loads(body)["camera"] == "dock" else 204
    with deliveries(world.gallery, Delivery(webhooks=[webhook.settings], mqtt={"url": broker.url})):
        world.see("child", "dock", 0)
        visit(world, 1)
        wait_for(lambda: webhook.events)
        world.finish()
        wait_for(lambda: len(webhook.events) == 2 and len(messages) == 3)
    later, failure = sorted(webhook.events, key=lambda event: event["kind"])
    assert (later["camera"], failure["kind"]) == ("hall", "system")
    assert f"it answered {status}" in failure["problem"]
    assert ("streamreid/system", failure) in messages
    assert world.events()[0]["event_id"] in caplog.text
    assert undelivered(world.gallery) == 0


def test_receiver_that_refused_everything_gets_it_all_once_it_is_mended(world, webhook):
    world.watch("lost", "child")
    settings = Delivery(webhooks=[webhook.settings])
    webhook.status = 400
    with deliveries(world.gallery, settings):
        visit(world, 2)
        wait_for(lambda: webhook.refused >= 2)
    world.finish()
    webhook.status = 204
    with deliveries(world.gallery, settings):
        wait_for(lambda: len(webhook.events) == len(world.events()))
    assert [event["event"] for event in webhook.events].count("raised") == 3
    assert webhook.events == world.events()
