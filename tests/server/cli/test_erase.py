import pytest

from tests.support import turns
from tests.support.processes import COMMAND, finished


@pytest.mark.parametrize("flags", [("--user", "ann"), ("--session", "s")], ids=str)
async def test_it_erases_and_names_the_forks_that_remain(service, store, flags):
    await service.append("s", turns(), user_id="ann")
    await service.fork("s", "fork", user_id="bob")
    status, output = await finished(COMMAND, "erase", *flags, "--store", store)
    assert (status, output.splitlines()[1:]) == (0, ["This fork remains: fork"])
    assert [each["sessionId"] for each in (await service.sessions())["sessions"]] == ["fork"]


@pytest.mark.parametrize("flags", [(), ("--user", "ann", "--session", "s")], ids=["neither", "both"])
async def test_it_needs_one_of_the_two(service, store, flags):
    status, output = await finished(COMMAND, "erase", *flags, "--store", store)
    assert (status, output) == (2, "feedback-gateway: give either --user or --session\n")
