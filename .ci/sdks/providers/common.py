"""What the providers' files share."""

import json
import re
from abc import ABC, abstractmethod
from collections import abc
from dataclasses import dataclass, field
from types import UnionType
from typing import Any, Literal, Union

from pydantic import BaseModel
from typing_extensions import Required, get_args, get_origin, get_type_hints, is_typeddict

KEY = "sk-test-0123456789abcdef"
# What a thinking model wants back. It is valid base64, as Gemini's has to be.
SIGNATURE = "U0lHTkVE"

Json = dict[str, Any]


@dataclass
class Turn:
    """What a model says, in no provider's terms. Each uses 11 tokens in and 3 out."""

    text: str
    calls: list[tuple[str, Json]] = field(default_factory=list)
    thinks: bool = False
    ending: str | None = None

    def calls_by_id(self) -> list[tuple[str, str, Json]]:
        return [(f"call_{len(self.calls)}{n}", name, args) for n, (name, args) in enumerate(self.calls)]

    def words(self) -> list[str]:
        return re.findall(r"\S+\s*", self.text)


@dataclass
class Answer:
    body: str
    status: int = 200
    mime: str = "application/json"


def dump(model: BaseModel) -> str:
    return model.model_dump_json(by_alias=True, exclude_unset=True)


def halves(args: Json) -> list[str]:
    text = json.dumps(args)
    return [text[:5], text[5:]]


def events(lines: abc.Iterable[str]) -> Answer:
    return Answer("".join(f"data: {line}\n\n" for line in lines), mime="text/event-stream")


def fault(value: Any, kind: Any) -> str | None:
    """Why `value` is no `kind`, if it is not. Unlike pydantic, this converts nothing, looks into
    every iterable, and refuses a key that a TypedDict does not have."""
    origin, args = get_origin(kind), get_args(kind)
    if kind in (Any, object):
        return None
    if origin in (Union, UnionType):
        faults = [fault(value, option) for option in args]
        return None if None in faults else max(map(str, faults), key=lambda why: why.count(": "))
    if origin is Literal:
        return None if value in args else f"{value!r} is not one of {args}"
    if is_typeddict(kind) and isinstance(value, dict):
        marked = get_type_hints(kind, include_extras=True)
        required = {key for key, hint in marked.items() if get_origin(hint) is Required}
        if wrong := (required - set(value)) | (set(value) - set(marked)):
            return f"{kind.__name__} lacks or has no {sorted(wrong)}"
        hints = get_type_hints(kind)
        parts = [(key, member, hints[key]) for key, member in value.items()]
    elif origin is dict and isinstance(value, dict):
        parts = [(key, member, args[1]) for key, member in value.items()]
    elif origin not in (None, dict) and isinstance(value, list):
        parts = [(index, member, args[0]) for index, member in enumerate(value)]
    else:
        is_right = type(value) is kind or (kind is float and type(value) is int)
        return None if is_right else f"{value!r:.60} is not {kind}"
    return next((f"{key}: {why}" for key, member, hint in parts if (why := fault(member, hint))), None)


def check_params(value: Any, kind: Any) -> None:
    why = fault(value, kind)
    assert why is None, why


def check_model(value: Json, kind: type[BaseModel]) -> None:
    """Validates `value`, and that the type keeps all of it."""
    kept = json.loads(dump(kind.model_validate_json(json.dumps(value))))
    assert kept == value, f"{kind.__name__} makes {kept} of {value}"


class Provider(ABC):
    service: str
    base = "/v1"
    headers = {"authorization": f"Bearer {KEY}"}
    options = "temperature: 0.5, top_p: 0.25, seed: 7"
    refuses: list[str] = []
    takes_pdf = True
    cost_of_two = "null"
    # Each of its ways to stop short, with the `reason` that a script is to see.
    endings: dict[str, str]

    @abstractmethod
    def validate(self, path: str, request: Json) -> None:
        """Raises unless the SDK has this request, and lists its model as current."""

    @abstractmethod
    def whole(self, turn: Turn) -> Answer: ...

    @abstractmethod
    def stream(self, turn: Turn) -> Answer: ...

    @abstractmethod
    def broken_stream(self, text: str, message: str) -> Answer: ...

    @abstractmethod
    def error(self, status: int, message: str) -> Answer: ...

    def quota(self) -> Answer | None:
        return None

    def embeddings(self, vectors: list[list[float]]) -> Answer | None:
        return None
