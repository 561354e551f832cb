"""`token`: prints a JWT."""

import re

import click

from feedback_gateway.access.grants import SCOPES, Scope
from feedback_gateway.cli import options
from feedback_gateway.cli.options import POSITIVE, option
from feedback_gateway.tokens import mint_token


@click.command("token")
@option("--sub", required=True, metavar="NAME", help="Recorded as the actor of each change.")
@option("--scope", "scopes", type=click.Choice(SCOPES), multiple=True, required=True, help="Repeatable.")
@option("--session", "sessions", multiple=True, metavar="ID", help="A session that it reaches. Repeatable.")
@option("--all-sessions", is_flag=True, help="It reaches every session.")
@option("--own-sessions", is_flag=True, help="It reaches the sessions whose userId is its --sub.")
@option("--personal", is_flag=True, help="It works on its own items, and not on the shared ones.")
@option("--ttl", type=POSITIVE, default=3600, help="Seconds until it expires.")
@option("--link", metavar="URL", help="Print a link that signs in to the dashboard at this address.")
@options.auth_secret
def command(
    sub: str,
    scopes: tuple[Scope, ...],
    sessions: tuple[str, ...],
    all_sessions: bool,
    own_sessions: bool,
    personal: bool,
    ttl: int,
    link: str | None,
    auth_secret: str | None,
) -> None:
    """Print a token for a gateway that has an auth secret."""
    if [bool(sessions), all_sessions, own_sessions].count(True) != 1:
        raise click.UsageError("give either --session or --all-sessions or --own-sessions")
    if auth_secret is None:
        raise click.UsageError("give the gateway's --auth-secret, or set FEEDBACK_GATEWAY_AUTH_SECRET")
    if link and not re.fullmatch(r"https?://[^\s#]+", link):
        raise click.UsageError("--link must be the dashboard's address, such as https://example.com/")
    try:
        token = mint_token(
            auth_secret,
            sub=sub,
            scopes=scopes,
            sessions=sessions or ("own" if own_sessions else "*"),
            ttl=ttl,
            personal=personal,
        )
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    # After the "#", so that the token reaches no server's log.
    click.echo(f"{link}#token={token}" if link else token)
