"""What a recorder does about all that a gateway, a proxy or a token function may do."""

import json

import pytest

from feedback_gateway.client import outbox
from feedback_gateway.tokens import mint_token
from tests.recorders.chats import STORED, accepted, answers, assistant, chat, failure, user
from tests.support import SECRET, eventually, free_port
from tests.support.proxy import Proxy


@pytest.fixture
async def proxy(gateway, cleanup):
    return await cleanup.enter_async_context(Proxy(gateway.url))


async def has_logged(recorder, text):
    async def is_there():
        return text in await recorder.log()

    return await eventually(is_there)


async def test_it_sends_the_list_as_it_was_at_the_call_with_every_param(recorder, service):
    await recorder.record("s", chat(1), user_id="visitor", sent_at=1000)
    params = {"title": "Cut \ud83d", "model": "m", "metadata": {"prompt": "v2"}, "tools": []}
    id = await recorder.record("s", chat(2), user_id="ann", previous_user_id="visitor", **params)
    assert await recorder.flush(), await recorder.log()
    page = await service.read("s")
    assert (page["session"]["userId"], page["session"]["metadata"]) == ("ann", {"prompt": "v2"})
    assert (page["messages"][0]["createdAt"], page["messages"][-1]["model"]) == (1000, "m")
    assert (await answers(service))[id] == "Answer 1"


async def test_what_was_recorded_with_no_gateway_is_stored_with_no_flush_once_there_is_one(
    open_recorder, open_gateway, service
):
    recorder = await open_recorder(f"http://127.0.0.1:{(port := free_port())}")
    regenerated = [*chat(2)[:-1], assistant("Better")]
    lists = {"first": chat(1), "second": chat(2), "third": regenerated, "fourth": chat(3)[2:]}
    ids = [await recorder.record("s", messages, model=model) for model, messages in lists.items()]
    await has_logged(recorder, "will keep trying")
    assert not await recorder.flush(0.05)
    await open_gateway(port=port)

    async def models():
        is_there = (await service.sessions())["sessions"]
        messages = (await service.read("s"))["messages"] if is_there else []
        found = {each["id"]: each["model"] for each in messages if each["rateable"]}
        return ids[-1] in found and found

    assert await eventually(models) == dict(zip(ids, lists, strict=True))
    assert (await recorder.log()).count("will keep trying") == 1


async def test_a_request_that_hangs_for_good_is_sent_again(
    language, proxy, open_recorder, service, monkeypatch
):
    monkeypatch.setattr(outbox, "_REQUEST_SECONDS", 0.3)
    recorder = await open_recorder(proxy.url)
    proxy.freeze()
    id = await recorder.record("s", chat(1))
    await eventually(lambda: proxy.links)
    proxy.thaw(old_links=False)
    if language == "node":
        await recorder.command("skip", 60_000)  # As when a serverless platform thaws the process.
    assert await recorder.flush()
    assert await answers(service) == {id: "Answer 0"}


async def test_each_passing_failure_is_retried_with_the_same_request(stand_in, open_recorder):
    responses = [(None, b""), (500, b"Oops"), (404, b""), (429, b""), (200, b"<html>"), (502, b"")]
    responses += [(200, failure(-32010)), (200, failure(-32029, limit="rate-limit", retryAfterMs=20))]
    failures = dict(enumerate(responses))
    stand_in.respond = lambda _, body: failures.pop(
        int(json.loads(body)["params"]["sessionId"]), (200, STORED)
    )
    recorder = await open_recorder(stand_in.url)
    for number in range(len(responses)):
        await recorder.record(str(number), chat(1))
    assert await recorder.flush()
    assert (len(stand_in.seen), len({each.body for each in stand_in.seen})) == (
        2 * len(responses),
        len(responses),
    )


async def test_a_token_function_that_fails_or_gives_an_expired_token_is_asked_again(
    open_gateway, open_recorder
):
    expired, good = (
        mint_token(SECRET, sub="b", scopes=["ingest"], sessions="*", ttl=ttl) for ttl in (-9, 600)
    )
    recorder = await open_recorder((await open_gateway(auth_secret=SECRET)).url, [expired, None, good])
    await recorder.record("s", chat(1))
    assert await recorder.flush()
    assert "it has expired" in await recorder.log()


async def test_a_sessions_lists_arrive_in_order_and_each_is_later_than_the_last(stand_in, open_recorder):
    stand_in.respond = lambda *_: (503, b"") if len(stand_in.seen) in (0, 7) else (200, STORED)
    recorder = await open_recorder(stand_in.url)
    for turns in range(1, 16):
        await recorder.record("s", chat(turns))
    assert await recorder.flush()
    assert [len(each["messages"]) for each in accepted(stand_in)] == [*range(2, 32, 2)]
    times = [each["sentAt"] for each in accepted(stand_in)]
    assert times == sorted(set(times))


async def test_sessions_that_keep_failing_hold_up_no_other(stand_in, open_recorder):
    stand_in.respond = lambda _, body: (503, b"") if b"stuck" in body else (200, STORED)
    recorder = await open_recorder(stand_in.url)
    for name in [*(f"stuck {n}" for n in range(30)), "fine"]:
        await recorder.record(name, chat(1))
    assert [each["sessionId"] for each in await eventually(lambda: accepted(stand_in))] == ["fine"]


async def test_a_session_whose_request_hangs_holds_up_no_other(proxy, open_recorder, service):
    proxy.on_request = lambda link, chunk: b"stuck" in chunk and link.freeze()
    recorder = await open_recorder(proxy.url)
    await recorder.record("stuck", chat(1))
    await recorder.record("fine", chat(1))

    async def stored():
        return [each["sessionId"] for each in (await service.sessions())["sessions"]]

    assert await eventually(stored) == ["fine"]
    assert await recorder.log() == ""  # So the first request had not yet timed out.


@pytest.mark.parametrize(
    ("messages", "params", "cause"),
    [
        (chat(2), {"user_id": "eve"}, "user-conflict"),
        ([{"role": "wizard", "content": "Question"}], {}, "messages.0"),
    ],
)
async def test_a_refusal_is_logged_and_later_lists_go_on(recorder, service, messages, params, cause):
    await recorder.record("s", chat(1), user_id="ann")
    await recorder.record("s", messages, **params)
    id = await recorder.record("s", chat(3))
    assert (await recorder.flush(), await recorder.flush()) == (False, True)
    assert id in await answers(service)
    log = await recorder.log()
    assert (cause in log, "Question" in log) == (True, False)


async def test_waiting_snapshots_of_one_answer_give_way_to_the_last(stand_in, open_recorder):
    stand_in.answering.clear()
    recorder = await open_recorder(stand_in.url)
    await recorder.record("s", [user("First")])
    await stand_in.asked()
    for question, answer, params in [
        *(("Hi", assistant("Hello"[:length]), {}) for length in range(6)),
        ("Hi", assistant("Hello!"), {"model": "m"}),
        ("Hi", assistant("Hello!!", metadata={"trace": "t"}), {"model": "m"}),
        ("Edited", assistant("Hello!!!", metadata={"trace": "t"}), {"model": "m"}),
    ]:
        await recorder.record("s", [user(question), answer], answer_id="mine", **params)
    stand_in.answering.set()
    assert await recorder.flush()
    sent = [each["messages"][-1]["content"] for each in accepted(stand_in)]
    assert sent == ["First", "Hello", "Hello!", "Hello!!", "Hello!!!"]


async def test_past_its_cap_it_drops_the_oldest_lists_and_says_so(stand_in, open_recorder):
    stand_in.answering.clear()
    recorder = await open_recorder(stand_in.url, max_bytes=200_000)
    await recorder.record("s", [user("First")])
    await stand_in.asked()
    for number in range(50):
        await recorder.record("s", [user("x" * 10_000)], title=str(number))
    assert "Dropped the oldest" in await recorder.log()
    stand_in.answering.set()
    assert not await recorder.flush()
    kept = [int(each["title"]) for each in accepted(stand_in)[1:]]
    assert kept == [*range(50 - len(kept), 50)]
    assert 5 < len(kept) < 20
    assert f"({50 - len(kept) - 1})" in await recorder.log()  # The first drop was logged by itself.


@pytest.mark.parametrize("limit", [{"max_append": 40}, {"max_frame_bytes": 20_000}])
async def test_a_list_that_is_too_large_goes_without_its_oldest_turns(
    open_gateway, open_recorder, service, limit
):
    call = {"type": "tool_use", "id": "c", "name": "look", "input": {}}
    steps = [assistant([call]), user([{"type": "tool_result", "tool_use_id": "c", "content": "x" * 2000}])]
    turns = [each for n in range(40) for each in (user(f"Question {n}"), *steps, assistant(f"Answer {n}"))]
    recorder = await open_recorder((await open_gateway(**limit)).url)
    id = await recorder.record("s", [{"role": "system", "content": "Be brief."}, *turns])
    assert await recorder.flush()
    messages = (await service.read("s"))["messages"]
    assert [each["role"] for each in messages[:2]] == ["system", "user"]
    assert messages[-1]["id"] == id
    assert 25 <= len(messages) <= 40


async def test_a_list_of_many_megabytes_is_cut_down_too(open_gateway, open_recorder, service):
    recorder = await open_recorder((await open_gateway(max_frame_bytes=1_000_000)).url)
    id = await recorder.record("s", [user("x" * 9_000_000), assistant("What a picture"), *chat(1)])
    assert await recorder.flush()
    assert await answers(service) == {id: "Answer 0"}


async def test_a_proxys_413_cuts_a_list_and_a_last_turn_that_cannot_fit_is_logged(stand_in, open_recorder):
    stand_in.respond = lambda _, body: (413, b"<html>") if len(body) > 1000 else (200, STORED)
    recorder = await open_recorder(stand_in.url)
    await recorder.record("s", chat(2, padding="x" * 1000))
    await recorder.record("s", chat(2, padding="x" * 500))
    assert not await recorder.flush()
    assert [each["messages"] for each in accepted(stand_in)] == [chat(2, padding="x" * 500)[2:]]
    assert "max-frame-bytes" in await recorder.log()
