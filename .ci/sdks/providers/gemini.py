"""Gemini's generateContent. Its SDK has types for the parts of a request, but not for the whole."""

import json
import re
from typing import get_args

from google.genai import types
from google.genai._gaos.types.interactions.model import Model

from .common import KEY, SIGNATURE, Answer, Json, Provider, Turn, check_model, dump, events

USAGE = {"promptTokenCount": 11, "candidatesTokenCount": 2, "thoughtsTokenCount": 1}
MEMBERS = {
    "contents": types.Content,
    "systemInstruction": types.Content,
    "generationConfig": types.GenerationConfig,
    "tools": types.Tool,
}


def parts(turn: Turn, texts: list[str]) -> list[Json]:
    all: list[Json] = [{"text": text} for text in texts if text]
    all += [{"functionCall": {"id": id, "name": name, "args": args}} for id, name, args in turn.calls_by_id()]
    if turn.thinks and all:
        all[-len(turn.calls)]["thoughtSignature"] = SIGNATURE
    return [{"text": "Hm", "thought": True}] * turn.thinks + all


def response(parts: list[Json], ending: str | None) -> str:
    candidate: Json = {"content": {"role": "model", "parts": parts}} | ({"finishReason": ending} if ending else {})
    body: Json = {"candidates": [candidate], "usageMetadata": USAGE}
    if ending == "JAILBREAK":
        body = {"promptFeedback": {"blockReason": ending}, "usageMetadata": USAGE}
    return dump(types.GenerateContentResponse.model_validate_json(json.dumps(body)))


class Gemini(Provider):
    service = "gemini"
    base = ""
    headers = {"x-goog-api-key": KEY}
    refuses = ['reasoning: "max"']
    endings = {
        "MAX_TOKENS": "length",
        "SAFETY": "refusal",
        "RECITATION": "refusal",
        "JAILBREAK": "refusal",
        "MALFORMED_FUNCTION_CALL": "provider",
    }

    def validate(self, path: str, request: Json) -> None:
        methods = r"generateContent|streamGenerateContent\?alt=sse|batchEmbedContents"
        found = re.fullmatch(rf"/v1beta/models/([^:]+):({methods})", path)
        assert found, path
        if found[2] == "batchEmbedContents":
            for each in request["requests"]:
                assert set(each) == {"model", "content"} and each["model"] == f"models/{found[1]}"
                check_model(each["content"], types.Content)
            return
        assert found[1] in get_args(get_args(Model)[0])
        assert "contents" in request and set(request) <= set(MEMBERS)
        for key, value in request.items():
            for member in value if isinstance(value, list) else [value]:
                check_model(member, MEMBERS[key])

    def whole(self, turn: Turn) -> Answer:
        return Answer(response(parts(turn, [turn.text]), turn.ending or "STOP"))

    def stream(self, turn: Turn) -> Answer:
        pieces = [response([part], None) for part in parts(turn, turn.words())]
        return events([*pieces, response([{"text": ""}], turn.ending or "STOP")])

    def broken_stream(self, text: str, message: str) -> Answer:
        return events([response([{"text": text}], None), self.error(503, message).body])

    def error(self, status: int, message: str, *details: Json) -> Answer:
        error = types.GoogleRpcStatus(code=status, message=message, details=list(details))
        return Answer(f'{{"error":{dump(error)}}}', status)

    def quota(self) -> Answer:
        return self.error(429, "Used up", {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]})

    def embeddings(self, vectors: list[list[float]]) -> Answer:
        return Answer(dump(types.EmbedContentResponse(embeddings=[{"values": vector} for vector in vectors])))
