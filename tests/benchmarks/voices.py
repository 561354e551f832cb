"""A put among many raters and categories, beside one that is alone."""

from tests.benchmarks import servers
from tests.benchmarks.load import Caller, Socket, connect_many, putting
from tests.benchmarks.report import Line
from tests.benchmarks.sizes import medians_ms
from tests.support import turns
from tests.support.wire import vote


async def _with_voices(gateway, raters, categories):
    """Each rater rates the one answer and follows their feed. Returns a caller who goes on as the first."""
    socket = await Socket.connect(gateway.port)
    await socket.call("session.append", sessionId="s", messages=turns(1))

    async def join(own, number):
        rater, category = f"rater-{number}", f"reason-{number % categories}"
        await own.call("messageFeedback.put", **vote(rater=rater, category=category))
        await own.call("session.subscribe", sessionId="s", rater=rater)

    await connect_many(gateway.port, raters, join)
    return socket, Caller(putting("s", "a1", rater="timed", category="reason-0"))


def _gateway(categories):
    return servers.gateway(
        None, *(f"--negative-category=reason-{number}=Label" for number in range(categories))
    )


async def voices():
    with _gateway(200) as many, _gateway(1) as one:
        times = await medians_ms([await _with_voices(many, 500, 200), await _with_voices(one, 1, 1)])
    yield Line("Put among 500 subscribed raters and 200 categories", "ms", *times, "one of each")
