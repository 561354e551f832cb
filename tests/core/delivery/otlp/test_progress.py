"""The position in a copy."""

from feedback_core import copy_store
from tests.support import turns
from tests.support.marks import both_stores

pytestmark = both_stores


async def test_a_copy_owes_the_collector_just_what_its_source_did(
    service, open_service, open_sending, collector, sent, rate, store, new_store
):
    await service.append("s", turns(1))
    await rate(service)
    await sent(service)
    collector.stop()
    await service.append("s", turns(2))
    await rate(service, "s", "a2")
    await service.close()
    plain = await open_service()
    await plain.append("while off", turns(1))
    await rate(plain, "while off")
    service = await open_sending()
    await rate(service)

    await copy_store(store, copy := new_store())
    await service.close()
    collector.start()
    assert await sent(await open_sending(copy)) == "s:u2 s:a2 s:+a2 s:+a1"


async def test_feedback_copied_under_a_sending_gateway_is_no_trigger(
    service, open_service, sent, rate, store, new_store
):
    plain = await open_service(source := new_store())
    await plain.append("s", turns(1))
    await rate(plain)
    await copy_store(source, store)
    await service.append("new", turns(1))
    await rate(service, "new")
    assert await sent(service) == "new:u1 new:a1 new:+a1"
