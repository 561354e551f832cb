"""What a database must be like, and what is made in it."""

import asyncio
import uuid

import pytest

from feedback_core import StoreUnusable
from feedback_core.store import migration
from feedback_core.store.backends.postgres import connection
from tests.support import turns


async def test_gateways_that_start_together_on_an_empty_database_make_one_store(spawn_soon, open_wire):
    gateways = await asyncio.gather(*(spawn_soon() for _ in range(4)))
    cursors = {(await (await open_wire(each)).value("session.subscribe"))["cursor"] for each in gateways}
    assert len(cursors) == 1


async def test_services_that_open_together_make_one_store(open_service, admin):
    await asyncio.gather(*(open_service() for _ in range(5)))
    assert await admin.fetchval("SELECT count(*) FROM head") == 1


async def test_a_creation_that_fails_leaves_nothing_behind(open_service, admin, monkeypatch):
    failing = [lambda sql, _report: sql.run_script("SELECT FROM nowhere")]
    monkeypatch.setattr(migration, "MIGRATIONS", [*migration.MIGRATIONS[:-1], failing])
    with pytest.raises(StoreUnusable, match="nowhere"):
        await open_service()
    assert await admin.fetchval("SELECT to_regnamespace('feedback_gateway')") is None


async def test_a_schema_with_another_programs_tables_is_refused_and_left_alone(open_service, admin):
    await admin.execute("CREATE SCHEMA feedback_gateway; CREATE TABLE theirs ()")
    with pytest.raises(StoreUnusable, match="another program's tables"):
        await open_service()
    assert await admin.fetchval("SELECT count(*) FROM pg_tables WHERE schemaname = 'feedback_gateway'") == 1


async def test_a_newer_schema_is_refused(service, open_service, admin):
    await admin.execute("UPDATE store_format SET version = version + 1")
    with pytest.raises(StoreUnusable, match="a newer release wrote it"):
        await open_service()


async def test_an_applications_tables_of_the_same_names_are_left_alone(open_service, admin):
    await admin.execute("CREATE TABLE public.sessions AS SELECT 'theirs' AS id")
    service = await open_service()
    await service.append("s", turns())
    await service.erase("theirs")
    assert await admin.fetchval("SELECT string_agg(id, ' ') FROM public.sessions") == "theirs"


async def test_a_database_in_another_encoding_is_refused(postgres, open_service):
    name = f"latin_{uuid.uuid4().hex}"
    postgres.sql(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING LATIN1")
    with pytest.raises(StoreUnusable, match="LATIN1, and must be UTF8"):
        await open_service(postgres.url(name))


async def test_a_server_that_is_too_old_is_refused(open_service, monkeypatch):
    monkeypatch.setattr(connection, "OLDEST_SERVER", 99)
    with pytest.raises(StoreUnusable, match="must be 99 or later"):
        await open_service()


async def test_a_role_needs_only_a_schema_of_its_own(store, open_service, admin):
    role = f"role_{uuid.uuid4().hex}"
    url = store.replace("postgres@", f"{role}:secret@")
    await admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'secret'")
    with pytest.raises(StoreUnusable, match="permission denied for database"):
        await open_service(url)
    await admin.execute("CREATE SCHEMA feedback_gateway")
    with pytest.raises(StoreUnusable, match="permission denied for schema"):
        await open_service(url)
    await admin.execute(f"ALTER SCHEMA feedback_gateway OWNER TO {role}")
    assert await (await open_service(url)).append("s", turns()) == 6


@pytest.mark.parametrize(
    ("option", "cause"),
    [("sslmode=sometimes", "sslmode"), ("sslmode=require", "SSL"), ("colour=red", "colour")],
)
async def test_a_bad_option_in_the_url_is_named(store, open_service, option, cause):
    with pytest.raises(StoreUnusable, match=cause):
        await open_service(f"{store}?{option}")
