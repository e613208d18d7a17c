"""Makes an eval's report of 1,000 rows, and uses it as a reader would."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

MARKUP = '</script><script>document.title = "ran"</script><img src=x onerror="document.title = 1">'
EVAL = """
import std.eval
eval.suite("urgency", list(0..1000), fn(n) {
    if n == 7 { error("the lookup failed") }
    { correct: eval.show(ai "Is this urgent? Ticket {n}") == "yes" }
}, id: fn(n) "t-{n}")
"""


def reply(model, ticket):
    """The new model fixes the old one's 200 wrong rows, and breaks ticket 3 and 10 others."""
    if model == "old":
        return "no" if ticket % 5 == 0 else "yes"
    return MARKUP if ticket == 3 else "no" if ticket % 100 == 1 else "yes"


class Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        ticket = int(request["messages"][-1]["content"].split()[-1])
        message = {"role": "assistant", "content": reply(request["model"], ticket)}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def make_report(ecko, work):
    (work / "urgency_eval.ecko").write_text(EVAL)
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {
            "ECKO_AI_API_KEY": "loopback-key",
            "ECKO_AI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
            "ECKO_AI_CONCURRENCY": "4",
        }
        for flags in (["old", "--update"], ["new", "--report", "html:report.html"]):
            subprocess.run([ecko, "eval", "--model", *flags], cwd=work, env=env, check=True, timeout=120)
        server.shutdown()
    return work / "report.html"


def check(page):
    rows, labels = page.locator("tr.row"), page.locator("tr.row td:first-child")
    search = page.locator("input[type=search]")
    expect(rows).to_have_count(1000)

    for kind, count in [("fixed", 200), ("broken", 11), ("failed", 1), ("all", 1000)]:
        page.click(f"button[name={kind}]")
        expect(rows).to_have_count(count)
    search.fill("<SCRIPT")
    expect(labels).to_have_text(["t-3"])
    search.fill("")

    for column, first in [("correct", "t-1"), ("correct", "t-0"), ("Row", "t-0"), ("Row", "t-999"), ("Row", "t-0")]:
        page.locator("th button", has_text=column).click()
        expect(labels.first).to_have_text(first)

    rows.nth(3).click()
    turns = page.locator(".detail pre")
    expect(turns).to_contain_text(["Is this urgent? Ticket 3", MARKUP])
    expect(rows.nth(3).locator(".shown")).to_have_text(MARKUP)
    expect(page.locator("section script, img")).to_have_count(0)
    expect(page).to_have_title("Ecko evals")


def main(ecko, screenshots=None):
    expect.set_options(timeout=30_000)
    with tempfile.TemporaryDirectory() as work, sync_playwright() as playwright:
        report = make_report(os.path.abspath(ecko), Path(work))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(report.as_uri())
        check(page)
        for width in (1200, 390):
            page.set_viewport_size({"width": width, "height": 1100})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, f"wider than {width} px"
            if screenshots:
                page.screenshot(path=f"{screenshots}/eval-report-{width}.png")
        assert not errors, errors
    print("The report sorts, filters, opens a transcript, and keeps markup as text.")


main(*sys.argv[1:])
