from .claude import Anthropic
from .common import Provider
from .completions import Completions, OpenRouter
from .gemini import Gemini
from .local import Ollama
from .responses import Responses

PROVIDERS: dict[str, Provider] = {
    "responses": Responses(),
    "chat_completions": Completions(),
    "openrouter": OpenRouter(),
    "anthropic": Anthropic(),
    "gemini": Gemini(),
    "ollama": Ollama(),
}
