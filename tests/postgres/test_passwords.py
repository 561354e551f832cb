"""A password in `--store` is never printed."""

import uuid
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedback_core import StoreUnusable
from feedback_core.model.locations import check_url, is_postgres, printable
from tests.support import eventually
from tests.support.processes import run

ODD = "sesame@one/sesame?two#sesame:&three=%+ é"
PLACES = ["postgresql://{user}:{password}@{place}", "postgresql://{user}@{place}?password={password}"]


@pytest.fixture
def user(postgres):
    user = f"user_{uuid.uuid4().hex}"
    postgres.sql(f"CREATE ROLE {user} LOGIN SUPERUSER PASSWORD '{ODD}'")
    return user


@pytest.fixture
def place(store):
    return store.partition("@")[2]


@pytest.mark.parametrize("form", PLACES)
async def test_a_gateway_logs_no_password_even_when_it_stops_being_right(form, user, place, spawn, admin):
    gateway = spawn(store=form.format(user=user, password=quote(ODD, safe=""), place=place))
    await admin.execute(f"ALTER ROLE {user} PASSWORD 'another'")
    await admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = $1", user)
    await eventually(lambda: "password authentication failed" in gateway.log)
    assert f"postgresql://{place}\n" in gateway.log
    assert "sesame" not in gateway.log


@pytest.mark.parametrize("form", PLACES)
def test_a_wrong_password_is_reported_in_one_line_without_it(form, user, place):
    done = run("serve", "--port", 0, "--store", form.format(user=user, password="sesame", place=place))
    [line] = (done.stdout + done.stderr).splitlines()
    assert done.returncode == 1
    assert "password authentication failed" in line
    assert "sesame" not in line


def test_copy_names_its_target_without_the_password(user, place, tmp_path, spawn):
    spawn(store=tmp_path / "source.db")
    target = PLACES[0].format(user=user, password=quote(ODD, safe=""), place=place)
    done = run("copy", "--store", tmp_path / "source.db", "--to", target)
    assert f"postgresql://{place}" in done.stdout
    assert "sesame" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "location",
    [
        "postgresql://{place}sesame@{place}",  # A password that starts with digits and a slash.
        "postgresql://{place}?sesame=x@{place}",
        "postgresql://{place}#sesame@{place}",
        "postgresql://me:sesame?password=x@{place}",
        "postgresql://me:sesame/db",
        "postgresql://me:[sesame]@{place}",
        "postgresql://{place}?password=open@sesame",
        "postgresql://{place}?password=open&sesame",
        "postgresql://{place}&password=sesame",
        "postgresql://me:sesame@127.0.0.1:99999999999999999999999/db",
        "postgresql:/me:sesame@{place}",
        "postgresql+asyncpg://me:sesame@{place}",
        "POSTGRESQL://me:sesame@{place}",
        "me:sesame@{place}",
        "host=127.0.0.1 password=sesame",
    ],
)
async def test_a_misspelt_url_is_refused_without_its_password(
    location, place, open_service, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StoreUnusable, match="postgresql://") as refused:
        await open_service(location.format(place=place))
    assert "sesame" not in str(refused.value)
    assert not list(tmp_path.iterdir())


def test_what_follows_an_unescaped_at_sign_is_not_taken_for_the_host():
    with pytest.raises(StoreUnusable, match="percent-encoded"):
        check_url("postgresql://me:open@sesame@host/db")


@given(st.sampled_from(PLACES), st.lists(st.sampled_from([*"@/?#:&=,[]% \n1", "password=", "://", "sesame"])))
def test_no_part_of_an_unescaped_password_is_printable(form, parts):
    assert "sesame" not in printable(form.format(user="me", password="".join(parts), place="host:5432/db"))


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgres://me:p%40ss:word@db.example.com/app?sslmode=require", "postgres://db.example.com/app"),
        ("postgresql://me@[::1]:5432,other:5433/app", "postgresql://[::1]:5432,other:5433/app"),
        ("postgresql:///app?host=/run/postgresql", "postgresql:///app"),
        ("postgresql://", "postgresql://"),
    ],
)
def test_the_usual_forms_of_url_are_accepted(url, shown):
    check_url(url)
    assert printable(url) == shown


@pytest.mark.parametrize(
    "path", ["feedback.db", "postgres.db", "/home/me@work/a:b.db", r"C:\me@work\feedback.db"]
)
def test_a_path_is_not_taken_for_a_url(path):
    assert not is_postgres(path)
    assert printable(path) == path
