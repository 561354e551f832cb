import time

import jwt
import pytest

from feedback_gateway.tokens import mint_token
from tests.support import SECRET
from tests.support.processes import run

BASE = ["token", "--sub", "rater", "--scope", "rate"]


def test_a_token_holds_what_was_asked_for():
    flags = ["--scope", "review", "--session", "a b", "--session", "*", "--ttl", "600"]
    printed = run(*BASE, *flags, env={"FEEDBACK_GATEWAY_AUTH_SECRET": SECRET}).stdout
    assert jwt.decode(printed.strip(), SECRET, ["HS256"]) == {
        "sub": "rater",
        "scope": "rate review",
        "sessions": ["a b", "*"],
        "exp": pytest.approx(time.time() + 600, abs=100),
    }


def test_a_token_can_be_for_its_own_sessions():
    printed = run(*BASE, "--own-sessions", "--auth-secret", SECRET).stdout
    assert jwt.decode(printed.strip(), SECRET, ["HS256"])["sessions"] == "own"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--auth-secret", SECRET], "either --session or --all-sessions"),
        (["--auth-secret", SECRET, "--session", "s", "--all-sessions"], "either --session or --all-sessions"),
        (["--auth-secret", SECRET, "--own-sessions", "--all-sessions"], "either --session or"),
        (["--auth-secret", SECRET, "--own-sessions", "--scope", "review"], "rate alone"),
        (["--auth-secret", "short", "--all-sessions"], "at least 32 bytes"),
        (["--auth-secret", SECRET, "--all-sessions", "--ttl", "999999999999"], "ttl must end"),
        (["--all-sessions"], "--auth-secret"),
    ],
)
def test_a_mistake_gives_no_token(flags, cause):
    done = run(*BASE, *flags)
    assert (done.returncode, done.stdout, cause in done.stderr) == (2, "", True)


@pytest.mark.parametrize("slip", [{"sessions": "one-id"}, {"scopes": "rate"}])
def test_text_in_place_of_a_list_is_not_read_letter_by_letter(slip):
    with pytest.raises(ValueError, match="must be a list"):
        mint_token(SECRET, **{"sub": "rater", "scopes": ["rate"], "sessions": ["s"]} | slip)
