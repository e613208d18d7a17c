"""What every provider is put through."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from providers.common import SIGNATURE, Answer, Provider, Turn

TOOLS = """
type Order { id: Int }
@tool("Finds an order") fn find(order: Order) = { total: order.id * 2 }
@tool("Pays") fn pay(amount: Decimal, note: String = "") = error("no funds for {amount}")
"""
FIND = Turn("Looking.", [("find", {"order": {"id": 7}})], thinks=True)
PAY = Turn("", [("pay", {"amount": "14.10"}), ("find", {"order": {"id": 8}})], thinks=True)
PNG = r'b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01"'
PDF = 'b"%PDF-1.7 letter"'


@dataclass
class Case:
    name: str
    script: str
    answers: list[Answer]
    prints: str
    last_request_holds: dict[str, int] = field(default_factory=dict)


def failing(call: str, shown: str) -> str:
    """A script that prints `shown` of the error of `call`, and the tokens that the call used."""
    return f"import std.llm\nrun = llm.track(fn() try {{ {call} }} catch (e) {{ {shown} }})\nprint(run.value, run.tokens_out)"


def cases(provider: Provider) -> Iterator[Case]:
    whole, stream = provider.whole, provider.stream
    yield Case(
        "text",
        'import std.llm\nchat = session(system: "Be brief")\n'
        'run = llm.track(fn() [ai "Hi" with chat, ai "More" with chat])\n'
        "print(run.value, run.tokens_in, run.tokens_out, run.cost)",
        [whole(Turn("Hello")), whole(Turn("Less", thinks=True))],
        f"[Hello, Less] 22 6 {provider.cost_of_two}\n",
        {"Be brief": 1, "Hello": 1},
    )
    yield Case(
        "options",
        f'print(ai "Hi" via model(max_tokens: 99, reasoning: "low", {provider.options}))',
        [whole(Turn("Hello"))],
        "Hello\n",
        {": 99": 1},
    )
    for option in provider.refuses:
        script = f'print(try {{ ai "Hi" via model({option}) }} catch (e) {{ e.message |> contains("does not take") }})'
        yield Case(f"refuses {option}", script, [], "true\n")
    yield Case(
        "typed",
        'type Claim {\n## Never the invoice.\norder: String,\namount: Decimal?\n}\nprint((ai[Claim] "Read").amount)',
        [whole(Turn('{"order":"A1","amount":"4.50"}', thinks=True))],
        "4.50\n",
        {"Never the invoice.": 1},
    )
    yield Case(
        "a type that holds itself",
        'type Tree { kids: List<Tree> }\nprint(len((ai[Tree] "Grow").kids))',
        [whole(Turn('{"kids":[{"kids":[]}]}'))],
        "1\n",
    )
    sent_back = {SIGNATURE: 2, "no funds for 14.10": 1, r"\"total\":16": 1}
    yield Case(
        "tools over two rounds",
        TOOLS + 'print(ai[Int] "Settle" using [find, pay])',
        [whole(FIND), whole(PAY), whole(Turn('{"value":14}'))],
        "14\n",
        sent_back,
    )
    yield Case(
        "a stream with tools",
        TOOLS + 'for piece in ai "Settle" using [find, pay] -> stream { print_no_newline("<{piece}>") }',
        [stream(Turn("", FIND.calls, thinks=True)), stream(PAY), stream(Turn("All done"))],
        "<All ><done>",
        sent_back,
    )
    yield Case(
        "another provider's conversation",
        TOOLS + 'chat = session()\ntry { ai "Find" using [find] with chat }\n'
        "cell_set(chat, map(cell_get(chat), fn(turn) remove(turn, \"state\")))\n"
        'print(ai "And now?" with chat)',
        [whole(FIND), whole(Turn("Found")), whole(Turn("Nothing"))],
        "Nothing\n",
        {SIGNATURE: 0, r"\"total\":14": 1},
    )
    files = [PNG, PDF] if provider.takes_pdf else [PNG]
    yield Case(
        "files",
        f'print(ai "Read" on [{", ".join(files)}])',
        [whole(Turn("Read it"))],
        "Read it\n",
        {"iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB": 1, "JVBERi0xLjcgbGV0dGVy": len(files) - 1},
    )
    for ending, reason in provider.endings.items():
        turn = Turn("So far", ending=ending)
        yield Case(ending, failing('ai "Hi"', "e.reason"), [whole(turn)], f"{reason} 3\n")
        script = failing('string(ai "Hi" -> stream)', "e.reason")
        yield Case(f"{ending} in a stream", script, [stream(turn)], f"{reason} 3\n")
    yield Case("no content", failing('ai "Hi"', "e.reason"), [whole(Turn("", thinks=True))], "provider 3\n")

    status = 'print(try { ai "Hi" } catch (e) { "{e.status} {e.message}" })'
    yield Case("an error", status, [provider.error(401, "Bad key")], "401 Bad key\n")
    yield Case("a rate limit", status, [provider.error(429, "Slow down"), whole(Turn("Hello"))], "Hello\n")
    if spent := provider.quota():
        yield Case("no quota", status, [spent], f"{spent.status} Used up\n")
    yield Case(
        "an error in a stream",
        'try { for piece in ai "Hi" -> stream { print(piece) } } catch (e) { print(e.message) }',
        [provider.broken_stream("So", "Overloaded")],
        "So\nOverloaded\n",
    )
    if vectors := provider.embeddings([[0.5, 1.5], [2.5, 3.5]]):
        yield Case("embeddings", 'print(embed_all(["a", "b"]))', [vectors], "[[0.5, 1.5], [2.5, 3.5]]\n")
