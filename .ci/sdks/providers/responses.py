"""OpenAI's Responses API."""

import json

from openai.types import responses
from pydantic import TypeAdapter

from .common import SIGNATURE, Answer, Json, Turn, check_params, dump, events, halves
from .completions import OpenAI, check_current

EVENT = TypeAdapter(responses.ResponseStreamEvent)
USAGE = {
    "input_tokens": 11,
    "input_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 0},
    "output_tokens": 3,
    "output_tokens_details": {"reasoning_tokens": 1},
    "total_tokens": 14,
}


def output(turn: Turn) -> list[Json]:
    items: list[Json] = []
    if turn.thinks:
        items.append({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE, "status": None})
    if turn.text:
        said = {"type": "output_text", "text": turn.text, "annotations": []}
        part = {"type": "refusal", "refusal": turn.text} if turn.ending == "refusal" else said
        items.append({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]})
    for id, name, args in turn.calls_by_id():
        items.append({"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": json.dumps(args)})
    return items


def response(turn: Turn) -> Json:
    head = {"id": "resp_1", "created_at": 1, "model": "m", "object": "response", "error": None}
    tools = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    end: Json = {"status": "incomplete", "incomplete_details": {"reason": turn.ending}}
    if turn.ending in (None, "refusal"):
        end = {"status": "completed", "incomplete_details": None}
    elif turn.ending == "failed":
        end = {"status": "failed", "error": {"code": "invalid_prompt", "message": "No"}}
    return {**head, **tools, **end, "output": output(turn), "usage": USAGE}


def numbered(all: list[Json]) -> Answer:
    return events(dump(EVENT.validate_python({**event, "sequence_number": n})) for n, event in enumerate(all))


def text_delta(text: str, index: int) -> Json:
    place = {"item_id": "msg_1", "output_index": index, "content_index": 0}
    return {"type": "response.output_text.delta", "delta": text, "logprobs": [], **place}


class Responses(OpenAI):
    base = "/v1/responses"
    options = "temperature: 0.5, top_p: 0.25"
    refuses = ["seed: 7"]
    endings = {
        "max_output_tokens": "length",
        "content_filter": "refusal",
        "refusal": "refusal",
        "reasoning_deadline_exceeded": "provider",
        "failed": "provider",
    }

    def validate(self, path: str, request: Json) -> None:
        if path == "/v1/embeddings":
            return self.validate_embeddings(request)
        assert path == "/v1/responses" and request["store"] is False
        check_params(request, responses.ResponseCreateParams)
        check_current(request["model"])

    def whole(self, turn: Turn) -> Answer:
        return Answer(dump(responses.Response.model_validate(response(turn))))

    def stream(self, turn: Turn) -> Answer:
        all: list[Json] = []
        for index, item in enumerate(output(turn)):
            # Only the finished item has the whole of a thought.
            begun = {**item, "encrypted_content": SIGNATURE[:3]} if item["type"] == "reasoning" else item
            all.append({"type": "response.output_item.added", "output_index": index, "item": begun})
            if item["type"] == "message" and turn.ending != "refusal":
                all += [text_delta(word, index) for word in turn.words()]
            if item["type"] == "function_call":
                delta = {"type": "response.function_call_arguments.delta", "item_id": item["id"], "output_index": index}
                all += [{**delta, "delta": half} for half in halves(json.loads(item["arguments"]))]
            all.append({"type": "response.output_item.done", "output_index": index, "item": item})
        last = response(turn)
        return numbered([*all, {"type": f"response.{last['status']}", "response": last}])

    def broken_stream(self, text: str, message: str) -> Answer:
        return numbered([text_delta(text, 0), {"type": "error", "code": "server_error", "message": message}])
