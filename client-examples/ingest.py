"""A chat backend's side: send each conversation to the gateway, so that its answers can be rated.

python client-examples/ingest.py [--url URL] [--token TOKEN]
"""

import argparse
import asyncio
import sys
from typing import Any

from feedback_core import FeedbackError
from feedback_gateway.client import Client

SESSION = "example-trains"

# The array that your backend already has, in any SDK's format.
MESSAGES: list[dict[str, Any]] = [
    {"id": "u1", "role": "user", "content": "When does the last train to Leeds leave?"},
    {
        "id": "a1",
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "c1", "function": {"name": "timetable", "arguments": '{"to": "Leeds"}'}}],
    },
    {"id": "t1", "role": "tool", "tool_call_id": "c1", "content": "22:33, 23:33"},
    {"id": "a2", "role": "assistant", "content": "At 22:33."},
]
REGENERATED = {"id": "a3", "role": "assistant", "content": "At 23:33."}


async def ingest(url: str, token: str | None) -> None:
    async with Client(url, token=token) as client:
        # Send the whole conversation after every turn. The gateway works out what is new.
        first = await client.sync(SESSION, MESSAGES, title="The last train", model="heron-large")
        # After a regeneration, send it as it then stands. The earlier answer stays, as another branch.
        second = await client.sync(SESSION, [*MESSAGES[:-1], REGENERATED], model="heron-large")
    added = first["appended"] + second["appended"]
    print(f"Added {added} messages to the session {SESSION}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Send a sample conversation to a gateway.")
    parser.add_argument("--url", default="ws://127.0.0.1:8765")
    parser.add_argument("--token", help="with the scope ingest, if the gateway needs one")
    arguments = parser.parse_args()
    try:
        asyncio.run(ingest(arguments.url, arguments.token))
    except FeedbackError as error:
        sys.exit(str(error))
