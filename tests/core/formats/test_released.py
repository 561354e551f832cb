"""The digests here were computed by release 0.1 itself."""

import pytest

from feedback_core.formats.messages import released_digest
from tests.support.messages import read

READ_RIGHTLY = [
    ({"role": "developer", "content": "Hi"}, "1aa593c80ce68f547e2310fee9eb2f67"),
    (
        {
            "role": "assistant",
            "content": [{"type": "text", "text": "A"}, {"type": "text", "text": ""}, {"type": "image"}],
            "reasoning_content": "Hm",
        },
        "5f3a48bfed0ba3bc7543dcb5f0bb400d",
    ),
    (
        {
            "role": "assistant",
            "tool_calls": [{"id": "a", "function": {"name": "f", "arguments": '{"b": 1, "a": 2}'}}],
        },
        "cb442ea5fdf0ccf558fa375908a5d965",
    ),
    (
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm"},
                {"type": "tool_use", "id": "a", "name": "f", "input": {}},
            ],
        },
        "2dc925625a6cea68d28a0ecac6991c34",
    ),
    (
        {"role": "tool", "tool_call_id": "a", "content": [{"type": "text", "text": "A"}, {"type": "image"}]},
        "6d541be7e6e8becd2ec5a9d7a3d54c99",
    ),
    (
        {
            "role": "user",
            "content": [
                {
                    "type": "tool_result",
                    "tool_use_id": "a",
                    "content": [{"type": "text", "text": "A"}],
                    "is_error": True,
                }
            ],
        },
        "778247e83c68b35b5bd19a1a2bb1c6fd",
    ),
]
CORRECTED = [
    ({"role": "user", "parts": [{"type": "text", "text": "Hi"}]}, "3084ab9589db83c1f078167283d1dfb7"),
    ({"role": "assistant", "content": None, "refusal": "No"}, "e4c3fbe50b31b82530376b9c853dddd4"),
    (
        {
            "role": "assistant",
            "content": [{"type": "text", "text": "A"}, {"type": "text", "text": "B", "citations": [{}]}],
        },
        "ee5a7b50d02be8d478420bec7a18dfac",
    ),
    (
        {"role": "assistant", "content": [{"type": "output_text", "text": "A"}]},
        "42cd3f9d7186fd023321635f2b353070",
    ),
    ({"role": "assistant", "content": "A", "thinking": "Hm"}, "a48382cc3a9f6a17db82db584e4e2e2a"),
    (
        {
            "role": "tool",
            "content": [{"type": "tool-result", "toolCallId": "a", "output": {"type": "text", "value": "A"}}],
        },
        "7936bde75e1ffc368690f1da7bf80ae0",
    ),
]


@pytest.mark.parametrize(("message", "digest"), READ_RIGHTLY)
def test_what_the_release_read_rightly_keeps_its_digest(message, digest):
    assert read(message).digest.hex() == released_digest(message).hex() == digest


@pytest.mark.parametrize(("message", "digest"), CORRECTED)
def test_what_is_now_read_otherwise_is_still_recognised(message, digest):
    assert read(message).digest.hex() != released_digest(message).hex() == digest


@pytest.mark.parametrize(
    "message",
    [
        None,
        {"role": "model", "parts": []},
        {"role": "user", "content": [{"text": "Hi"}]},
        {"role": "tool", "content": {"m": 1}},
        {"role": "user", "createdAt": "2025-01-01"},
    ],
    ids=str,
)
def test_what_the_release_refused_has_no_digest(message):
    assert released_digest(message) is None
