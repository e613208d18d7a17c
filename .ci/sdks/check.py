"""Runs each case against a loopback server whose replies are built from an SDK's types, and
validates each request that `ecko` sends against that SDK's types.

The exchanges are kept in the repository, so that `cargo test` replays them without Python.
"""

import argparse
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from cases import Case, cases
from providers import PROVIDERS
from providers.common import KEY, Provider

KEPT = Path(__file__).parents[2] / "crates/ecko-cli/tests/it/ai/exchanges"


def run(ecko: str, provider: Provider, case: Case) -> dict[str, Any]:
    exchanges: list[dict[str, Any]] = []
    answers = iter(case.answers)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            answer = next(answers)
            headers = {name: self.headers[name] for name in provider.headers}
            exchanges.append({"path": self.path, "headers": headers, "request": request, **vars(answer)})
            self.send_response(answer.status)
            self.send_header("content-type", answer.mime)
            self.send_header("retry-after", "0")
            self.end_headers()
            self.wfile.write(answer.body.encode())

        def log_message(self, *_: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        variables = {
            "ECKO_AI_PROVIDER": provider.service,
            "ECKO_AI_BASE_URL": f"http://127.0.0.1:{server.server_port}{provider.base}",
            "ECKO_AI_API_KEY": KEY,
        }
        ran = subprocess.run([ecko, "-e", case.script], env=variables, capture_output=True, text=True, timeout=120)
        server.shutdown()

    assert (ran.stdout, ran.stderr) == (case.prints, ""), f"printed {ran.stdout!r} and {ran.stderr!r}"
    assert len(exchanges) == len(case.answers), f"made {len(exchanges)} request(s)"
    for exchange in exchanges:
        assert exchange["headers"] == provider.headers, exchange["headers"]
        provider.validate(exchange["path"], exchange["request"])
    last = json.dumps(exchanges[-1]["request"]) if exchanges else ""
    for part, count in case.last_request_holds.items():
        assert last.count(part) == count, f"{part!r} is not {count} time(s) in {last}"
    return {
        "case": case.name,
        "provider": provider.service,
        "base": provider.base,
        "script": case.script,
        "prints": case.prints,
        "exchanges": exchanges,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ecko")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    failures: list[str] = []
    for name, provider in PROVIDERS.items():
        done = []
        for case in cases(provider):
            try:
                done.append(run(options.ecko, provider, case))
            except (AssertionError, ValueError) as problem:
                failures.append(f"{name}, {case.name}: {problem}")
        print(f"{name}: {len(done)} cases, {sum(len(case['exchanges']) for case in done)} requests")
        text = "".join(json.dumps(case, separators=(",", ":")) + "\n" for case in done)
        kept = KEPT / f"{name}.jsonl"
        if options.write and not failures:
            kept.write_text(text)
        elif not failures and kept.read_text() != text:
            failures.append(f"{kept} is out of date: run this again with --write")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
