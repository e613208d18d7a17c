"""Anthropic's Messages API."""

from typing import get_args

from anthropic import Anthropic as Client
from anthropic import types
from anthropic.resources.messages.messages import DEPRECATED_MODELS
from pydantic import TypeAdapter

from .common import KEY, SIGNATURE, Answer, Json, Provider, Turn, check_params, dump, events, halves

EVENT = TypeAdapter(types.RawMessageStreamEvent)
USAGE = {"input_tokens": 5, "cache_creation_input_tokens": 2, "cache_read_input_tokens": 4, "output_tokens": 3}
HEAD = {"id": "msg_1", "model": "m", "role": "assistant", "type": "message"}
ERRORS = {401: "authentication_error", 402: "billing_error", 429: "rate_limit_error", 529: "overloaded_error"}


def blocks(turn: Turn) -> list[Json]:
    thinking = [{"type": "thinking", "thinking": "Hm", "signature": SIGNATURE}] if turn.thinks else []
    text = [{"type": "text", "text": turn.text}] if turn.text else []
    uses = [{"type": "tool_use", "id": id, "name": name, "input": args} for id, name, args in turn.calls_by_id()]
    return [*thinking, *text, *uses]


def stop_reason(turn: Turn) -> str:
    return turn.ending or ("tool_use" if turn.calls else "end_turn")


def streamed(turn: Turn) -> list[str]:
    all: list[Json] = [{"type": "message_start", "message": {**HEAD, "content": [], "usage": {**USAGE, "output_tokens": 1}}}]
    for index, block in enumerate(blocks(turn)):
        empty: Json
        if block["type"] == "thinking":
            empty = {"thinking": "", "signature": ""}
            deltas = [{"type": "thinking_delta", "thinking": "Hm"}, {"type": "signature_delta", "signature": SIGNATURE}]
        elif block["type"] == "text":
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": word} for word in turn.words()]
        else:
            empty = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves(block["input"])]
        all.append({"type": "content_block_start", "index": index, "content_block": {**block, **empty}})
        all += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        all.append({"type": "content_block_stop", "index": index})
    all.append({"type": "message_delta", "delta": {"stop_reason": stop_reason(turn)}, "usage": {"output_tokens": 3}})
    return [dump(EVENT.validate_python(event)) for event in [*all, {"type": "message_stop"}]]


class Anthropic(Provider):
    service = "anthropic"
    base = ""
    headers = {
        name.lower(): value
        for name, value in Client(api_key=KEY).default_headers.items()
        if name.lower() in ("authorization", "x-api-key", "anthropic-version")
    }
    options = 'extra: { service_tier: "auto" }'
    refuses = ["temperature: 0", "top_p: 1", "seed: 7", 'reasoning: "minimal"']
    endings = {
        "max_tokens": "length",
        "model_context_window_exceeded": "length",
        "refusal": "refusal",
        "pause_turn": "provider",
        "schema_enforcement_failed": "provider",
    }

    def validate(self, path: str, request: Json) -> None:
        assert path == "/v1/messages"
        check_params(request, types.MessageCreateParams)
        listed, _ = get_args(types.Model)
        assert request["model"] in get_args(listed) and request["model"] not in DEPRECATED_MODELS

    def whole(self, turn: Turn) -> Answer:
        message = {**HEAD, "content": blocks(turn), "stop_reason": stop_reason(turn), "usage": USAGE}
        return Answer(dump(types.Message.model_validate(message)))

    def stream(self, turn: Turn) -> Answer:
        return events(streamed(turn))

    def broken_stream(self, text: str, message: str) -> Answer:
        return events([*streamed(Turn(text))[:3], self.error(529, message).body])

    def error(self, status: int, message: str) -> Answer:
        return Answer(dump(types.ErrorResponse(type="error", error={"type": ERRORS[status], "message": message})), status)

    def quota(self) -> Answer:
        return self.error(402, "Used up")
