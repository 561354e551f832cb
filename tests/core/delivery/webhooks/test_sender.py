"""Delivery through failures, restarts, several gateways and copies."""

import asyncio
import base64
import logging
from pathlib import Path

import pytest

from feedback_core import FeedbackError, FeedbackService, copy_store
from feedback_core.delivery import lease
from feedback_core.delivery.webhooks import receiver as receiver_module
from tests.support import TIMEOUT, eventually, free_port, said, turns
from tests.support.marks import both_stores
from tests.support.stand_in import StandIn


@pytest.mark.parametrize("status", [None, 307, 401, 404, 429, 500])
async def test_a_failure_is_retried_under_one_id_and_no_redirect_is_followed(
    service, receiver, posted_ids, complain, status
):
    receiver.status, receiver.headers = status, {"Location": "/elsewhere"}
    await service.append("s", turns())
    await complain(service)
    await receiver.asked(3)
    receiver.status = 200
    assert await posted_ids(service) == ["a1"]
    assert len({(each.target, each.headers["webhook-id"]) for each in receiver.seen}) == 1


async def test_a_receiver_that_hangs_is_given_up_on_and_asked_again(service, receiver, complain, monkeypatch):
    monkeypatch.setattr(receiver_module, "REQUEST_SECONDS", 0.2)
    receiver.answering.clear()
    await service.append("s", turns())
    await complain(service)
    await receiver.asked(2)


@pytest.mark.parametrize("status", [400, 413, 422])
async def test_an_alert_that_is_refused_is_logged_and_skipped(
    service, receiver, posted_ids, complain, caplog, status
):
    receiver.status = status
    await service.append("s", turns())
    await complain(service)
    await receiver.asked()
    receiver.status = 200
    await complain(service, "a2")
    assert await posted_ids(service) == ["a2"]
    assert f"webhook 1 refused the alert on message 'a1' of session 's' with HTTP {status}" in caplog.text
    assert len({each.headers["webhook-id"] for each in receiver.seen}) == 2
    assert service.runtime.wiring.senders[0].skipped == 1


@pytest.mark.parametrize("status", [400, 410, 500])
async def test_a_reason_is_logged_without_the_url_or_the_words_that_it_echoes(
    service, receiver, complain, caplog, status
):
    receiver.respond = lambda target, body: (status, f"unknown_channel at {target}: ".encode() + body[100:])
    await service.append("s", [said("a1", "Confidential")])
    await complain(service, note="Embarrassing")
    await eventually(lambda: "unknown_channel" in caplog.text)
    assert [word for word in ("secret", "Confidential", "Embarrassing") if word in caplog.text] == []


async def test_a_reason_that_varies_is_logged_once(service, receiver, complain, caplog):
    receiver.respond = lambda target, body: (503, f"Overloaded, request {len(receiver.seen)}".encode())
    await service.append("s", turns())
    await complain(service)
    await receiver.asked(3)
    assert caplog.text.count("Overloaded") == 1


@both_stores
async def test_a_receiver_that_is_gone_is_left_alone_until_a_restart_and_loses_nothing(
    service, open_posting, receiver, posted_ids, complain, caplog
):
    receiver.status = 410
    await service.append("s", turns())
    await complain(service)
    [sender] = service.runtime.wiring.senders
    await eventually(sender._task.done)
    await complain(service, "a2")
    assert await service.runtime.store.read(
        lambda sql: sql.fetch("SELECT 1 FROM webhooks WHERE holder IS NULL")
    )
    assert [record.levelname for record in caplog.records if "webhook 1" in record.message] == ["ERROR"]
    assert (len(receiver.seen), sender.skipped) == (1, 0)
    await service.close()
    receiver.status = 200
    assert await posted_ids(await open_posting()) == ["a1", "a2"]


async def test_a_receiver_that_is_down_holds_up_no_other(
    open_posting, receiver, posted_ids, complain, cleanup
):
    down = await cleanup.enter_async_context(StandIn())
    down.answering.clear()
    service = await open_posting(webhooks=[receiver.url, down.url])
    await service.append("s", turns())
    await complain(service)
    await complain(service, "a2")
    assert await posted_ids(service) == ["a1", "a2"]


@both_stores
async def test_two_gateways_post_each_alert_once_and_one_carries_on_alone(
    open_posting, posted_ids, complain, monkeypatch
):
    monkeypatch.setattr(lease, "LEASE_SECONDS", TIMEOUT)  # So only a lease that is given up passes on.
    first = await open_posting()
    await first.append("s", turns(11))
    await complain(first, "a1")
    await posted_ids(first)
    second = await open_posting()
    await asyncio.gather(*(complain([first, second][n % 2], f"a{n}") for n in range(2, 11)))
    assert sorted(await posted_ids(first)) == sorted(f"a{n}" for n in range(1, 11))
    await first.close()
    await complain(second, "a11")
    assert (await posted_ids(second))[10:] == ["a11"]


@both_stores
async def test_a_restart_and_a_copy_owe_just_what_was_undelivered_under_the_same_id(
    service, open_posting, receiver, posted_ids, complain, store, new_store
):
    await service.append("s", turns())
    await complain(service)
    await posted_ids(service)
    receiver.status = 503
    await complain(service, "a2")
    await receiver.asked(2)
    await copy_store(store, copy := new_store())
    await service.close()
    receiver.status = 200
    assert await posted_ids(await open_posting()) == ["a1", "a2"]
    assert await posted_ids(await open_posting(copy)) == ["a1", "a2", "a2"]
    assert len({each.headers["webhook-id"] for each in receiver.seen}) == 2


@both_stores
async def test_feedback_copied_under_a_posting_gateway_is_no_alert(
    service, open_service, posted_ids, complain, store, new_store
):
    plain = await open_service(source := new_store())
    await plain.append("s", turns())
    await complain(plain)
    await copy_store(source, store)
    await complain(service, "a2")
    # The copy clears the lease, so a sender that held it may post once more after taking it again.
    assert set(await posted_ids(service)) == {"a2"}


async def test_a_url_reaches_neither_the_log_nor_the_store(
    open_posting, receiver, posted_ids, complain, caplog, store
):
    caplog.set_level(logging.DEBUG)
    receiver.status = 500
    urls = [receiver.url.replace("//", "//ann:hunter2@"), f"http://127.0.0.1:{free_port()}/secret-path"]
    service = await open_posting(webhooks=urls)
    await service.append("s", turns())
    await complain(service)
    await eventually(lambda: "HTTP 500" in caplog.text and "Connection refused" in caplog.text)
    receiver.status = 200
    assert await posted_ids(service) == ["a1"]
    await service.close()
    assert receiver.seen[0].headers["authorization"] == f"Basic {base64.b64encode(b'ann:hunter2').decode()}"
    kept = caplog.text.encode() + Path(store).read_bytes()
    assert [secret for secret in (b"secret-path", b"hunter2") if secret in kept] == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"webhook_secret": None}, "--webhook-secret"),
        ({"webhook_secret": "whsec_c2hvcnQ="}, "--webhook-secret"),
        ({"webhook_secret": "whsec_" + "é" * 40}, "--webhook-secret"),
        ({"webhooks": ["example.com/secret-path"]}, "must be an http"),
        ({"webhooks": ["http://127.0.0.1:99999/secret-path"]}, "must be an http"),
        ({"webhook_on": "positive"}, "--webhook-on"),
        ({"webhook_delay": float("nan")}, "--webhook-delay"),
        ({"public_url": "feedback.example.com"}, "--public-url"),
    ],
)
def test_wrong_options_are_refused_without_quoting_a_secret(store, options, cause):
    right = {"webhooks": ["http://127.0.0.1/secret-path"], "webhook_secret": "whsec_" + "a" * 32}
    with pytest.raises(FeedbackError, match=cause) as error:
        FeedbackService(store, max_note_bytes=8192, **right | options)
    assert "secret-path" not in str(error.value)
