"""What a collector's refusals cost, and that only what it refuses is dropped."""

import pytest

from feedback_core.delivery import reader
from feedback_core.model.values import now_ms
from tests.support import TIMEOUT, eventually, said, turns
from tests.support.marks import both_stores

MINUTE = 60_000
DAY = 24 * 60 * MINUTE


def aged(messages, days, step=MINUTE):
    """The messages, from that many days ago onwards."""
    start = now_ms() - days * DAY
    return [each | {"createdAt": start + number * step} for number, each in enumerate(messages)]


def strict(request, status=400):
    """Refuses poison, and records that are over a week old or a day ahead."""
    ages = [now_ms() - record.time // 1_000_000 for record in request.records]
    return 200 if b"poison" not in request.payload and all(-DAY < age < 7 * DAY for age in ages) else status


def names(messages):
    return [f"s:{each['id']}" for each in messages]


def with_events(requests):
    """What each request held, leaving out the probes."""
    bodies = [[each.body for each in request.records if each.name == "session-log"] for request in requests]
    return [tuple(each) for each in bodies if each]


def drops(caplog):
    return [line for line in caplog.messages if line.startswith("dropped ")]


@pytest.fixture
def no_pauses(monkeypatch):
    """Makes any backoff outlast the test."""
    monkeypatch.setattr(reader, "FIRST_PAUSE_SECONDS", 10 * TIMEOUT)
    monkeypatch.setattr(reader, "MAX_PAUSE_SECONDS", 10 * TIMEOUT)


@both_stores
@pytest.mark.parametrize("status", [400, 422])
async def test_an_old_session_costs_six_requests_and_one_line(
    no_pauses, service, collector, sent, rate, caplog, status
):
    collector.answer = lambda request: strict(request, status)
    await service.append("s", aged(turns(20), days=30))
    await rate(service)
    assert await sent(service) == "s:+a1"
    assert len(collector.named("gen_ai.evaluation.result")) == 1
    assert len(collector.requests) == 6
    assert drops(caplog) == [
        f"dropped events 0-39 of session 's', which the collector will not take: too old, HTTP {status}"
    ]

    await service.append("other", turns(1))
    await rate(service, "other")
    assert await sent(service) == "other:u1 other:a1 other:+a1"
    assert len(collector.requests) == 7


async def test_a_long_old_session_costs_a_few_requests_a_batch(
    no_pauses, service, collector, sent, rate, caplog
):
    collector.answer = strict
    await service.append("s", aged(turns(500), days=30))
    await service.append("other", turns(1))
    await rate(service)
    await rate(service, "other")
    assert await sent(service) == "s:+a1 other:u1 other:a1 other:+a1"
    assert len(collector.requests) <= 4 * 7
    assert [line.split()[2] for line in drops(caplog)] == ["0-255", "256-511", "512-767", "768-999"]


async def test_a_session_that_straddles_the_age_limit_loses_only_its_old_part(
    no_pauses, service, collector, sent, rate, caplog
):
    collector.answer = strict
    messages = aged(turns(20), days=20, step=DAY // 2 + MINUTE)
    await service.append("s", messages)
    await rate(service)
    assert (await sent(service)).split() == [*names(messages[26:]), "s:+a1"]
    assert len(collector.requests) <= 15
    assert [line.split()[2] for line in drops(caplog)] == ["0-25"]


async def test_a_bad_record_does_not_condemn_older_ones(no_pauses, service, collector, sent, rate, caplog):
    collector.answer = strict
    messages = aged([*turns(19), said("u-bad", "poison"), said("a-last")], days=3)
    await service.append("s", messages)
    await rate(service)
    assert (await sent(service)).split() == [*names(messages[:38]), "s:a-last", "s:+a1"]
    assert len(collector.requests) == 15
    assert drops(caplog) == ["dropped event 38 of session 's', which the collector will not take: HTTP 400"]


@pytest.mark.parametrize(
    "messages",
    [[each | {"content": "poison"} for each in turns(20)], aged(turns(20), days=-30)],
    ids=["content", "future"],
)
async def test_other_bad_records_cost_two_requests_each_and_no_request_is_repeated(
    no_pauses, service, collector, sent, rate, caplog, messages
):
    collector.answer = strict
    await service.append("s", messages)
    await rate(service)
    assert await sent(service) == "s:+a1"
    assert len(collector.requests) == 88
    assert len(set(with_events(collector.requests))) == len(with_events(collector.requests))
    assert [line.split()[2] for line in drops(caplog)] == ["0-39"]


def mixed():
    """Only a1, a2 and a3 are acceptable."""
    return [
        *aged([said("u1")], days=30),
        *aged([said("a1"), said("u2", "poison"), said("a2")], days=3),
        *aged([said("u3")], days=20),
        said("a3"),
    ]


@pytest.mark.parametrize("length", [2, 5])
@pytest.mark.parametrize("start", range(16))
async def test_an_outage_at_any_moment_loses_nothing_and_repeats_nothing(
    service, collector, sent, rate, caplog, start, length
):
    collector.answer = lambda request: (
        400 if 0 <= len(collector.requests) - start < length else strict(request)
    )
    await service.append("s", mixed())
    await rate(service)
    assert await sent(service) == "s:a1 s:a2 s:a3 s:+a1"
    reported = [line.split(" of ")[0].replace(",", "").split()[2:] for line in drops(caplog)]
    assert sorted(seq for seqs in reported for seq in seqs) == ["0", "2", "4"]


async def test_a_rate_limit_does_not_keep_a_triage_from_ending(service, collector, sent, rate):
    collector.answer = lambda request: 429 if len(collector.requests) % 2 else strict(request)
    await service.append("s", mixed())
    await rate(service)
    assert await sent(service) == "s:a1 s:a2 s:a3 s:+a1"


async def test_a_collector_that_answers_400_to_all_gets_only_probes_until_it_is_mended(
    service, collector, sent, rate, caplog
):
    collector.answer = lambda _: 400
    messages = aged(turns(20), days=30)
    await service.append("s", messages)
    await rate(service)
    await collector.asked(20)
    assert len(with_events(collector.requests)) == 1
    collector.answer = lambda _: 200
    assert (await sent(service)).split() == [*names(messages), "s:+a1"]
    assert drops(caplog) == []


async def test_a_collector_that_takes_no_attributes_is_an_outage(service, collector, sent, rate):
    collector.answer = lambda request: 400 if request.records[0].attributes else 200
    await service.append("s", turns(1))
    await rate(service)
    await collector.asked(12)
    collector.answer = lambda _: 200
    assert await sent(service) == "s:u1 s:a1 s:+a1"


async def test_a_lone_event_is_sent_again_in_case_the_collector_has_just_recovered(
    no_pauses, service, collector, sent, rate
):
    await service.append("s", turns(1))
    await rate(service)
    await sent(service)
    collector.answer = lambda _: 400 if len(collector.requests) == 1 else 200
    await rate(service)
    assert await sent(service) == "s:+a1"


async def test_a_probe_is_no_newer_than_it_has_to_be(no_pauses, service, collector, sent, rate):
    collector.answer = lambda _: 200 if collector.requests else 400
    messages = aged(turns(1), days=3)
    await service.append("s", messages)
    await rate(service)
    await sent(service)
    [probe] = collector.named("feedback_gateway.refusal")
    assert probe.time == messages[0]["createdAt"] * 1_000_000


async def test_a_session_erased_during_a_triage_is_sent_no_further(service, collector, sent, rate):
    collector.answer = lambda request: 503 if collector.requests else strict(request)
    await service.append("s", mixed())
    await rate(service)
    await eventually(lambda: len(collector.requests) > 1)
    await service.erase("s")
    collector.answer = strict
    assert await sent(service) == ""


async def test_a_failure_that_may_be_chance_must_recur(service, collector, sent, rate):
    collector.answer = lambda request: (
        500 if with_events([request]) and len(with_events(collector.requests)) < 4 else 200
    )
    await service.append("s", turns(1))
    await rate(service)
    assert await sent(service) == "s:u1 s:a1 s:+a1"


async def test_one_line_names_the_drops_of_several_sessions(service, collector, sent, rate, caplog):
    collector.answer = lambda _: 503
    for session in ("s", "t"):
        await service.append(session, [*aged(turns(1), days=30), said("a2"), *aged([said("u3")], days=30)])
        await rate(service, session)
    await collector.asked(2)  # The first may have been under way.
    collector.answer = strict
    assert await sent(service) == "s:a2 s:+a1 t:a2 t:+a1"
    [line] = drops(caplog)
    assert line.startswith("dropped events 0-1, 3 of session 's'; events 0-1, 3 of session 't', which")
