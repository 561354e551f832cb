import pytest

from feedback_core.model.values import now_ms
from tests.support.dsh import Home, new_item


@pytest.mark.parametrize("sidecar", [False, True], ids=["in the log", "beside it"])
async def test_new_ratings_of_a_dsh_session_are_posted_but_not_those_that_its_log_had(
    open_posting, posted_ids, complain, tmp_path, sidecar
):
    home = Home(tmp_path / "home")
    log = home.log()
    log.put("a1", "negative")
    service = await open_posting(dsh_home=home.path, dsh_sidecar=sidecar)
    log.append(log.put_event(new_item("a2", "negative")) | {"time": now_ms()})
    await complain(service, "a3")
    assert await posted_ids(service) == ["a2", "a3"]
