"""What the records hold, and what a redaction function does to them."""

import pytest

from feedback_core import FeedbackService
from feedback_core.model.values import MAX_TIME
from tests.support import said, turns
from tests.support.processes import ROOT


async def test_each_event_is_one_record_with_the_event_verbatim(service, collector, sent, rate):
    await service.append("会话", [said("u1", "问\0 🎒", createdAt=1234), said("a1")], title="A title")
    await rate(service, "会话", note="不对\0 👎", actor="someone")
    await sent(service)

    message = (await service.read("会话"))["messages"][0]
    data = {"sessionId": "会话", "message": message}
    assert collector.events[0] == {"type": "session/message", "seq": 0, "time": 1234, "data": data}
    assert collector.events[2] == (await service.history("会话"))["changes"][0]["event"]
    for record, event in zip(collector.named("session-log"), collector.events, strict=True):
        expected = {"session.id": "会话", "event.type": event["type"], "event.seq": event["seq"]}
        assert record.attributes.items() >= expected.items()
        assert record.time == event["time"] * 1_000_000
        assert record.resource["service.name"] == "feedback-gateway"
    for private in (b"someone", b"A title"):
        assert private not in collector.requests[0].payload


async def test_each_put_is_also_a_genai_evaluation_and_a_delete_is_not(service, collector, sent, rate):
    await service.append("s", [said("u1"), said("a1", model="small"), said("a2")])
    await rate(service, "s", "a1", "negative", note="Wrong", category="task-result")
    item = await rate(service, "s", "a2", note=None)
    await service.delete("s", "a2", if_version=item["version"])
    await sent(service)

    found = [dict(record.attributes) for record in collector.named("gen_ai.evaluation.result")]
    assert len({each.pop("log.record.uid") for each in found}) == 2
    shared = {"session.id": "s", "gen_ai.conversation.id": "s", "gen_ai.evaluation.name": "user_feedback"}
    assert found == [
        shared
        | {
            "gen_ai.response.id": "a1",
            "gen_ai.response.model": "small",
            "gen_ai.evaluation.score.value": 0.0,
            "gen_ai.evaluation.score.label": "negative",
            "gen_ai.evaluation.explanation": "Wrong",
            "feedback_gateway.category": "task-result",
        },
        shared
        | {
            "gen_ai.response.id": "a2",
            "gen_ai.evaluation.score.value": 1.0,
            "gen_ai.evaluation.score.label": "positive",
        },
    ]
    assert type(found[1]["gen_ai.evaluation.score.value"]) is float


async def test_a_time_beyond_otlps_range_is_still_delivered(service, collector, sent, rate):
    await service.append("s", [said("a1", createdAt=MAX_TIME)])
    await rate(service)
    assert await sent(service) == "s:a1 s:+a1"
    assert collector.events[0]["time"] == MAX_TIME


async def test_what_is_redacted_leaves_in_no_record_and_stays_in_the_store(
    open_sending, collector, sent, rate
):
    def redact(event):
        data = event["data"]
        data["sessionId"] = "anonymous"
        if "item" in data:
            data["item"]["note"] = "[note]"
        return None if "message" in data and data["message"]["role"] == "user" else event

    service = await open_sending(otlp_redact=redact)
    await service.append("secret session", [said("u1", "secret question"), said("a1")])
    item = await rate(service, "secret session", note="secret note")
    assert await sent(service) == "anonymous:a1 anonymous:+a1"
    [evaluation] = collector.named("gen_ai.evaluation.result")
    assert evaluation.attributes["gen_ai.evaluation.explanation"] == "[note]"
    assert not any(b"secret" in request.payload for request in collector.requests)
    assert await service.list("secret session") == [item]


async def test_no_request_is_made_when_all_is_redacted(open_sending, collector, sent, rate):
    service = await open_sending(otlp_redact=lambda event: None)
    await service.append("s", turns(1))
    await rate(service)
    await sent(service)
    assert collector.requests == []


@pytest.mark.parametrize(
    "mistake", [lambda event: int("secret"), lambda event: "secret", lambda event: event | {"x": object()}]
)
async def test_an_event_whose_redaction_fails_is_withheld_and_the_rest_leave(
    open_sending, sent, rate, caplog, mistake
):
    service = await open_sending(otlp_redact=lambda event: event if event["seq"] else mistake(event))
    await service.append("s", turns(1))
    await rate(service)
    assert await sent(service) == "s:a1 s:+a1"
    assert "withheld event 0 of session 's'" in caplog.text
    assert "secret" not in caplog.text


def test_a_coroutine_function_is_refused_as_a_redactor(store):
    async def redact(event):
        return event

    with pytest.raises(ValueError, match="otlp_redact"):
        FeedbackService(store, max_note_bytes=1, otlp_redact=redact)


async def test_the_redaction_function_in_the_docs_works(open_sending, collector, sent, rate):
    page = (ROOT / "docs/telemetry.md").read_text("utf-8")
    exec(page.split("```python")[1].split("```")[0], example := {})
    service = await open_sending(otlp_redact=example["redact"])
    await service.append("s", [said("rules", role="system"), said("u1", "I am ann@example.org"), said("a1")])
    await rate(service, note="Write to ann@example.org")
    assert await sent(service) == "s:u1 s:a1 s:+a1"
    assert not any(b"ann@" in request.payload for request in collector.requests)
