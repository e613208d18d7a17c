"""Ollama's own API."""

import json
from typing import Any

from ollama import ChatResponse, EmbedResponse, Options, Tool
from ollama._types import ChatRequest, EmbedRequest, Message

from .common import SIGNATURE, Answer, Json, Provider, Turn, check_model, dump


def response(turn: Turn, is_last: bool, **message: Any) -> str:
    end = {"done_reason": turn.ending or "stop", "prompt_eval_count": 11, "eval_count": 3} if is_last else {}
    return dump(ChatResponse(model="m", message={"role": "assistant", "content": "", **message}, done=is_last, **end))


def calls(turn: Turn) -> list[Json]:
    return [{"function": {"name": name, "arguments": args}} for name, args in turn.calls]


def lines(all: list[str]) -> Answer:
    return Answer("".join(line + "\n" for line in all), mime="application/x-ndjson")


class Ollama(Provider):
    service = "ollama"
    base = ""
    refuses = ['reasoning: "minimal"']
    takes_pdf = False
    endings = {"length": "length", "unload": "provider"}

    def validate(self, path: str, request: Json) -> None:
        assert request["truncate"] is False
        if path == "/api/embed":
            return check_model(request, EmbedRequest)
        assert path == "/api/chat" and request["shift"] is False
        # The server has these two, but the SDK does not yet.
        assert set(request) - {"truncate", "shift"} <= set(ChatRequest.model_fields)
        ChatRequest.model_validate(request)
        check_model(request.get("options", {}), Options)
        for message in request["messages"]:
            images = [{"value": image} for image in message.get("images", [])]
            assert json.loads(dump(Message(**message | ({"images": images} if images else {})))) == message
        for tool in request.get("tools", []):
            Tool.model_validate(tool)
            assert (set(tool), set(tool["function"])) == (set(Tool.model_fields), set(Tool.Function.model_fields))
            assert "$ref" not in json.dumps(tool), "the server drops references"

    def whole(self, turn: Turn) -> Answer:
        thinking = SIGNATURE if turn.thinks else None
        return Answer(response(turn, True, content=turn.text, thinking=thinking, tool_calls=calls(turn)))

    def stream(self, turn: Turn) -> Answer:
        all = [response(turn, False, thinking=part) for part in (SIGNATURE[:3], SIGNATURE[3:]) if turn.thinks]
        all += [response(turn, False, content=word) for word in turn.words()]
        all += [response(turn, False, tool_calls=[call]) for call in calls(turn)]
        return lines([*all, response(turn, True)])

    def broken_stream(self, text: str, message: str) -> Answer:
        return lines([response(Turn(text), False, content=text), self.error(500, message).body])

    def error(self, status: int, message: str) -> Answer:
        return Answer(json.dumps({"error": message}), status)

    def embeddings(self, vectors: list[list[float]]) -> Answer:
        return Answer(dump(EmbedResponse(embeddings=vectors)))
