"""Chat Completions, by the SDKs of OpenAI and of OpenRouter."""

import inspect
import json
from typing import Any, get_args

from openai import types
from openai.types import chat
from openai.types.shared import chat_model
from openrouter import components, operations
from pydantic import BaseModel

from .common import SIGNATURE, Answer, Json, Provider, Turn, check_model, check_params, dump, events, halves


def check_current(model: str) -> None:
    _, deprecated = inspect.getsource(chat_model).split("Deprecated values")
    assert model in get_args(chat_model.ChatModel) and f'"{model}"' not in deprecated, f"{model} is not current"


class OpenAI(Provider):
    """What both of OpenAI's protocols share."""

    service = "openai"

    def validate_embeddings(self, request: Json) -> None:
        check_params(request, types.EmbeddingCreateParams)
        assert request["model"] in get_args(types.EmbeddingModel)

    def error(self, status: int, message: str, code: str = "error") -> Answer:
        error = types.ErrorObject(message=message, type=code, code=code)
        return Answer(f'{{"error":{dump(error)}}}', status)

    def quota(self) -> Answer:
        return self.error(429, "Used up", "insufficient_quota")

    def embeddings(self, vectors: list[list[float]]) -> Answer:
        data = [{"object": "embedding", "index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        usage = {"prompt_tokens": 2, "total_tokens": 2}
        return Answer(dump(types.CreateEmbeddingResponse(object="list", model="m", data=data[::-1], usage=usage)))


class Completions(OpenAI):
    endings = {"length": "length", "content_filter": "refusal"}
    completion: type[BaseModel] = chat.ChatCompletion
    chunk: type[BaseModel] = chat.ChatCompletionChunk
    usage: Json = {"prompt_tokens": 11, "completion_tokens": 3, "total_tokens": 14}

    def thought(self, text: str) -> Json:
        """OpenAI's own models show none. This is DeepSeek's field, which the SDK passes through."""
        return {"reasoning_content": text}

    def validate(self, path: str, request: Json) -> None:
        if path == "/v1/embeddings":
            return self.validate_embeddings(request)
        assert path == "/v1/chat/completions"
        messages = [{k: v for k, v in turn.items() if k != "reasoning_content"} for turn in request["messages"]]
        check_params({**request, "messages": messages}, chat.CompletionCreateParams)
        check_current(request["model"])

    def build(self, kind: type[BaseModel], name: str, choices: list[Json], **more: Any) -> str:
        head = {"id": "chat-1", "created": 1, "model": "m", "object": name, "system_fingerprint": "fp"}
        return dump(kind.model_validate({**head, "choices": choices, **more}))

    def finish(self, turn: Turn) -> str:
        return turn.ending or ("tool_calls" if turn.calls else "stop")

    def whole(self, turn: Turn) -> Answer:
        message: Json = {"role": "assistant", "content": turn.text or None, "refusal": None}
        if turn.calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
                for id, name, args in turn.calls_by_id()
            ]
        message |= self.thought(SIGNATURE) if turn.thinks else {}
        choice = {"index": 0, "message": message, "finish_reason": self.finish(turn)}
        return Answer(self.build(self.completion, "chat.completion", [choice], usage=self.usage))

    def delta(self, delta: Json, finish: str | None = None) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return self.build(self.chunk, "chat.completion.chunk", [choice])

    def stream(self, turn: Turn) -> Answer:
        deltas: list[Json] = [{"role": "assistant", "content": ""}]
        deltas += [self.thought(part) for part in (SIGNATURE[:3], SIGNATURE[3:]) if turn.thinks]
        deltas += [{"content": word} for word in turn.words()]
        for index, (id, name, _) in enumerate(turn.calls_by_id()):
            start = {"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}}
            deltas.append({"tool_calls": [start]})
        # The pieces of several calls may alternate.
        for half in (0, 1):
            for index, (_, args) in enumerate(turn.calls):
                deltas.append({"tool_calls": [{"index": index, "function": {"arguments": halves(args)[half]}}]})
        usage = self.build(self.chunk, "chat.completion.chunk", [], usage=self.usage)
        return events([*map(self.delta, deltas), self.delta({}, self.finish(turn)), usage, "[DONE]"])

    def broken_stream(self, text: str, message: str) -> Answer:
        return events([self.delta({"content": text}), self.error(500, message).body])


class OpenRouter(Completions):
    service = "openrouter"
    endings = {**Completions.endings, "error": "provider"}
    completion = components.ChatResult
    chunk = components.ChatStreamChunk
    usage = {**Completions.usage, "cost": 0.25}
    cost_of_two = "0.5"

    def thought(self, text: str) -> Json:
        return {"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": text}]}

    def validate(self, path: str, request: Json) -> None:
        maker, model = request["model"].split("/")
        assert maker == "openai"
        if path == "/v1/embeddings":
            assert model in get_args(types.EmbeddingModel)
            return check_model(request, operations.CreateEmbeddingsRequestBody)
        assert path == "/v1/chat/completions"
        check_model(request, components.ChatRequest)
        check_current(model)

    def error(self, status: int, message: str, code: str = "") -> Answer:
        error = components.BadRequestResponseErrorData(code=status, message=message)
        return Answer(f'{{"error":{dump(error)}}}', status)

    def quota(self) -> Answer:
        return self.error(402, "Used up")
