"""The method table: the one source of dispatch, validation, permissions, ordering and OpenRPC."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

from feedback_core import Refusal
from feedback_core.model.values import Params
from feedback_gateway.access.grants import SCOPES, Scope
from feedback_gateway.websocket.scheduler import Turn

if TYPE_CHECKING:
    from feedback_gateway.rpc.context import Call

Handler = Callable[["Call", Any], Awaitable[Any]]
H = TypeVar("H", bound=Handler)


class Open(Enum):
    """For the few methods that need no scope."""

    TO_ANYONE = auto()
    TO_ANY_TOKEN = auto()


@dataclass(frozen=True)
class Method:
    name: str
    handler: Handler
    params: type[Params]
    value: Any  # The type of what the handler returns.
    allow: tuple[Scope, ...] | Open  # Any one of these scopes, on every session that the call names.
    turn: Turn
    refusals: tuple[type[Refusal], ...]
    enveloped: bool
    session_params: tuple[str, ...]


METHODS: dict[str, Method] = {}


def method(
    name: str,
    *,
    allow: tuple[Scope, ...] | Open,
    turn: Turn = Turn.READ,
    refusals: tuple[type[Refusal], ...] = (),
    enveloped: bool = True,
) -> Callable[[H], H]:
    """Registers `async def handler(call, params)`. Its annotations and docstring describe the method."""
    if not (isinstance(allow, Open) or (allow and set(allow) <= set(SCOPES))):
        raise TypeError(f"{name} must declare the scopes that allow it")

    def register(handler: H) -> H:
        hints = get_type_hints(handler)
        params: type[Params] = hints["params"]
        sessions = tuple(
            field.alias or key for key, field in params.model_fields.items() if key.endswith("session_id")
        )
        METHODS[name] = Method(
            name, handler, params, hints["return"], allow, turn, refusals, enveloped, sessions
        )
        return handler

    return register
