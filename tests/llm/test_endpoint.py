"""`ask` against a stand-in for an OpenAI-compatible server, on loopback."""

import _thread
import json
import signal
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests

import clutrr_lib as cl
from clutrr_lib.cli import main
from clutrr_lib.errors import ClutrrError

pytestmark = pytest.mark.filterwarnings("ignore:.*replies are unparsed", "ignore:Only .* have a reply")
STORED = Path(__file__).parents[1] / "stored" / "replies"
KEY = "sk-not-a-real-key-0123456789"
ACCOUNT = {
    "OPENAI_API_KEY": KEY,
    "OPENAI_ORG_ID": "secret-organization",
    "OPENAI_PROJECT_ID": "secret-project",
    "OPENAI_ADMIN_KEY": "secret-admin",
    "OPENAI_CUSTOM_HEADERS": "X-Mine: secret-header",
}
DATA = cl.generate([], [2], test_rows=12)
PROMPTS = list(cl.prompts(DATA))
SIXTY = list(cl.prompts(cl.generate([], [2], test_rows=60)))  # the first twelve are the same
ROW = {record["prompt"]: row for row, record in enumerate(SIXTY)}


def completion(text, finish="stop", **more):
    return 200, {"choices": [{"message": {"content": text, **more}, "finish_reason": finish}]}


def lines(path="r.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def right(row, attempt=1):
    return completion(f"Let me see.\nAnswer: {DATA.test[row % 12].answer}")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        row = ROW.get(prompt := body["messages"][0]["content"], prompt)
        server.asked[row] += 1
        server.last = body | {
            "key": self.headers["Authorization"],
            "path": self.path,
            "all": str(self.headers),
        }
        status, content = server.answer(row, server.asked[row])
        content = json.dumps(content).encode()
        self.send_response(status)
        for name, value in [("Content-Type", "application/json"), ("Retry-After", "0")]:
            self.send_header(name, value)
        self.send_header("Location", f"{server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, value in ACCOUNT.items():
        monkeypatch.setenv(name, value)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.answer, server.release = Counter(), right, threading.Event()
        server.url, server.handle_error = f"http://127.0.0.1:{server.server_port}/v1", lambda *_: None
        server.ask = lambda model="m", prompts=PROMPTS, **options: cl.ask(
            model, prompts, **{"endpoint": server.url} | options
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.release.set()
        server.shutdown()


def test_requests_go_out_together_and_are_scored(server, tmp_path):
    together = threading.Barrier(4, timeout=20)
    server.answer = lambda row, _: (together.wait(), right(row))[1]
    replies = server.ask(out="r.jsonl", concurrency=4, options={"temperature": 0})
    assert cl.score(DATA, replies).overall == cl.score(DATA, "r.jsonl").overall == 1
    assert cl.score(DATA, "r.jsonl").label == "m" and list(replies) == [p["id"] for p in PROMPTS]
    assert server.last.items() >= {"temperature": 0, "path": "/v1/chat/completions"}.items()
    assert "max_tokens" not in server.last


def test_another_server_gets_only_a_key_that_was_named(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    server.ask()
    assert server.last["key"] is None and "secret" not in server.last["all"] and KEY not in server.last["all"]
    server.answer = lambda *_: completion(f"Your key is {KEY}")
    server.ask(key_variable="OPENAI_API_KEY", out="r.jsonl")
    assert server.last["key"] == f"Bearer {KEY}" and "secret" not in server.last["all"]
    assert KEY not in (tmp_path / "r.jsonl").read_text()


@pytest.mark.parametrize(
    ("url", "is_openai"),
    [
        ("https://api.openai.com/v1", True),
        ("https://EU.api.openai.com:443/v1/", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example.org/v1", False),
        ("https://example.org/api.openai.com", False),
        ("https://api.openai.com@example.org/v1", False),
    ],
)
def test_the_openai_account_goes_to_openai_alone(monkeypatch, url, is_openai):
    sent = []

    def in_place_of_the_network(_, request, **options):
        sent.append(request.headers)
        response = requests.Response()
        response.status_code, response._content = 200, json.dumps(right(0)[1]).encode()
        return response

    monkeypatch.setattr(requests.Session, "send", in_place_of_the_network)
    for name, value in ACCOUNT.items():
        monkeypatch.setenv(name, value)
    cl.ask("m", PROMPTS[:1], endpoint=url)
    private = {name: value for name, value in sent[0].items() if "secret" in value or KEY in value}
    account = {"OpenAI-Organization": "secret-organization", "OpenAI-Project": "secret-project"}
    assert private == (account | {"Authorization": f"Bearer {KEY}"} if is_openai else {})


def test_a_redirect_is_not_followed(server):
    server.answer = lambda *_: (307, {})
    with pytest.raises(ClutrrError, match="moved to .*/elsewhere"):
        server.ask(key_variable="OPENAI_API_KEY", concurrency=1)
    assert server.asked.total() == 1


def test_a_login_or_query_in_the_address_is_sent_and_not_saved(server):
    server.ask(endpoint=server.url.replace("//", "//me:secret@") + "/?key=secret", out="r.jsonl")
    assert server.last["key"].startswith("Basic") and server.last["path"] == "/v1/chat/completions?key=secret"
    assert {row["source"] for row in lines()} == {server.url}


def test_an_error_that_quotes_the_address_shows_no_secret(server):
    server.answer = lambda *_: (404, f"No {server.last['path']} for my-password, with my/token-1")
    address = server.url.replace("//", "//me:my-password@") + "?token=my%2Ftoken-1"
    with pytest.raises(ClutrrError, match="404.*chat/completions") as refusal:
        server.ask(endpoint=address, concurrency=1)
    assert "my-password" not in str(refusal.value) and "token-1" not in str(refusal.value)


def test_a_refusal_keeps_the_replies_in_flight(server):
    both = threading.Barrier(2, timeout=20)

    def answer(row, _):
        if both.wait():
            return 402, {"error": "out of credit"}
        server.release.wait(0.2)  # a refusal is quicker than a reply
        return right(row)

    server.answer = answer
    with pytest.warns(UserWarning, match="1 of 2 prompts got no reply.*out of credit"):
        server.ask(prompts=PROMPTS[:2], out="r.jsonl")
    assert len(lines()) == 1


def test_rate_limits_errors_and_hangs_are_tried_again(server):
    def answer(row, attempt):
        if (row, attempt) == (0, 1):
            server.release.wait(30)
        return right(row) if attempt > 1 else ((429, 500, 200)[row % 3], {"error": {"code": 429}})

    server.answer = answer
    assert cl.score(DATA, server.ask(timeout=1)).overall == 1 and min(server.asked.values()) == 2


@pytest.mark.parametrize(
    "failure",
    [
        (400, {"error": {}}),
        (200, {"choices": []}),
        (200, "<html>"),
        *[
            completion(text, finish)
            for finish in ("error", "abort", "content_filter", "model_length")
            for text in ("Oda is Pim's mother.", None)
        ],
    ],
)
def test_a_failed_request_is_the_only_one_asked_again(server, failure):
    server.answer = lambda row, attempt: failure if (row, attempt) == (3, 1) else right(row)
    with pytest.warns(UserWarning, match="1 of 12 prompts got no reply"):
        assert len(server.ask(out="r.jsonl")) == 11
    assert cl.score(DATA, server.ask(out="r.jsonl")).overall == 1
    assert server.asked == Counter(range(12)) + Counter([3])


@pytest.mark.parametrize(("status", "bad"), [(403, [3]), (400, range(15, 35)), (500, range(20))])
def test_bad_prompts_do_not_stop_the_others(server, status, bad):
    server.answer = lambda row, _: (status, {}) if row in bad else right(row)
    for _ in range(2):
        with pytest.warns(UserWarning, match=f"{len(bad)} of 60 prompts got no reply"):
            assert len(server.ask(prompts=SIXTY, out="r.jsonl", retries=0, concurrency=2)) == 60 - len(bad)


def test_the_text_is_found_wherever_the_server_puts_it(server):
    parts = [{"type": "thinking", "thinking": "aunt?"}, *({"type": "text", "text": t} for t in ("so", "n"))]
    odd = [
        completion(parts),
        completion(None, reasoning_content="Answer: son"),
        completion(None, "length", reasoning="Answer: son. Or is it"),
        completion("son", reasoning="aunt?"),
        completion(None),
    ]
    server.answer = lambda row, _: odd[row]
    replies = server.ask(prompts=PROMPTS[:5])
    assert list(replies.values()) == ["son", "Answer: son", "<think>Answer: son. Or is it", "son", ""]
    assert cl.score(DATA, replies).reasons == {"was cut off": 1, "is empty": 1}


@pytest.mark.parametrize(
    ("less", "more"),
    [
        ({"max_tokens": 20}, {"max_tokens": 99}),
        ({"max_tokens": 20}, {}),
        ({}, {"max_tokens": 4000}),
        ({"options": {"max_completion_tokens": 20}}, {"options": {"max_completion_tokens": 99}}),
    ],
)
def test_more_room_asks_the_cut_off_again(server, less, more):
    server.answer = lambda *asked: completion("Hm", "length") if asked == (1, 1) else right(*asked)
    for _ in range(2):
        server.ask(out="r.jsonl", **less)
        assert cl.score(DATA, "r.jsonl").reasons == {"was cut off": 1}
    server.ask(out="r.jsonl", **more)
    assert cl.score(DATA, "r.jsonl").overall == 1 and len(lines()) == 12
    assert server.asked == Counter(range(12)) + Counter([1])


def test_cut_off_replies_stay_until_they_are_replaced(server):
    server.answer = lambda *_: completion("Hm", "length")
    server.ask(out="r.jsonl", max_tokens=20)
    before = lines()
    server.answer = lambda *_: (401, {})
    with pytest.raises(ClutrrError, match="401.*--key_variable"):
        server.ask(out="r.jsonl", max_tokens=99)
    server.ask(out="r.jsonl", max_tokens=10)
    assert lines() == before
    server.answer = lambda row, _: right(row) if row < 5 else (400, {})
    with pytest.warns(UserWarning, match="7 of 12 prompts got no reply"):
        server.ask(out="r.jsonl", max_tokens=99)
    assert cl.score(DATA, "r.jsonl").reasons == {"was cut off": 7} and len(lines()) == 12


def test_a_refused_key_stops_the_run_and_is_never_shown(server, capsys):
    server.answer = lambda *_: (401, {"error": {"message": f"{KEY} is wrong"}})
    cl.save(DATA, "data")
    line = f"ask data --model m --endpoint {server.url} --out r.jsonl --concurrency 1 --key_variable".split()
    assert main([*line, "OPENAI_API_KEY"]) == 2
    shown = "".join(capsys.readouterr())
    assert "[key] is wrong" in shown and KEY not in shown and server.asked.total() == 1
    assert main([*line, KEY]) == 2 and KEY not in "".join(capsys.readouterr())


def test_it_gives_up_on_a_server_that_always_fails(server):
    server.answer = lambda *_: (500, {})
    with pytest.raises(ClutrrError, match="no reply.*500"):
        server.ask(prompts=SIXTY, concurrency=1, retries=0)
    assert server.asked.total() < 60


def test_a_file_of_other_replies_is_never_mixed_in_or_replaced(server, tmp_path):
    server.ask(out="r.jsonl")
    (tmp_path / "other.jsonl").write_text('{"id": "a", "prediction": "son"}')
    before = {path: path.read_bytes() for path in tmp_path.glob("[!.]*.jsonl")}
    for change in [
        {"model": "n"},
        {"endpoint": f"{server.url}/other"},
        {"options": {"temperature": 1}},
        {"prompts": cl.prompts(DATA, style="reasoning")},
        {"out": "other.jsonl"},
    ]:
        with pytest.raises(ClutrrError, match="Choose another file"):
            server.ask(**{"out": "r.jsonl"} | change)
    assert all(path.read_bytes() == content for path, content in before.items())


def test_two_runs_cannot_share_a_file(server):
    refusals = []

    def answer(row, attempt):
        if attempt == 1:
            refusals.append(pytest.raises(ClutrrError, server.ask, prompts=PROMPTS[:1], out="r.jsonl"))
        return right(row)

    server.answer = answer
    server.ask(prompts=PROMPTS[:1], out="r.jsonl")
    assert refusals[0].match("Another run")


@pytest.mark.filterwarnings("ignore:.*do not name their endpoint")
@pytest.mark.parametrize("name", ["format-1.jsonl", "format-2.jsonl"])
def test_a_stored_file_is_scored_and_resumed(server, name):
    """Each has answers for rows 0 and 1, a cut-off reply for row 2, and none for row 3."""
    data = cl.load(STORED / "puzzles_test.jsonl")
    score = cl.score(data, STORED / name)
    assert (score.overall, score.reasons, len(score.missing)) == (2 / 3, {"was cut off": 1}, 1)

    Path("r.jsonl").write_text((STORED / name).read_text().replace("http://127.0.0.1:8000/v1", server.url))
    before = lines()
    server.answer = lambda *_: completion("New")
    prompts = cl.prompts(data, template="{story} {question}")
    replies = server.ask(prompts=prompts, out="r.jsonl", max_tokens=99, options={"temperature": 0})
    assert list(replies.values())[2:] == ["New", "New"] and server.asked.total() == 2
    after = {row["id"]: row for row in lines()}
    assert all(row.items() <= after[row["id"]].items() for row in before if not row["cut_off"])
    with pytest.raises(ClutrrError, match="another endpoint"):
        server.ask(endpoint=f"{server.url}/other", out="r.jsonl", options={"temperature": 0})


@pytest.fixture
def ctrl_c():
    """A job in the background starts with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_after_ctrl_c_nothing_more_is_sent(server, ctrl_c):
    def hang(*_):
        if server.asked.total() == 1:
            _thread.interrupt_main()
        server.release.wait(60)
        return 500, {}

    server.answer, before = hang, set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        server.ask(concurrency=1)
    server.release.set()
    for thread in set(threading.enumerate()) - before:
        thread.join(20)
    assert server.asked.total() == 1


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_a_stopped_command_exits_and_resumes_without_paying_twice(server, tmp_path, capsys, ctrl_c, ending):
    reached = threading.Event()

    def answer(row, attempt):
        if server.asked.total() == 6:
            while len(lines()) < 5:
                server.release.wait(0.01)
            reached.set()
            server.release.wait(300)
        return right(row)

    server.answer = answer
    cl.save(DATA, "data")
    line = f"ask data --model m --endpoint {server.url} --out r.jsonl --concurrency 1".split()
    line += ["--set", "seed=1", "--json"]
    process = subprocess.Popen([sys.executable, "-m", "clutrr_lib.cli", *line])
    try:
        assert reached.wait(120)
        process.send_signal(getattr(signal, ending))
        assert process.wait(60) in (130, -9)
    finally:
        process.kill()
    with (tmp_path / "r.jsonl").open("a") as file:
        file.write('{"id": "test-1.2-s0-5", "predi')
    assert main(line) == 0 and json.loads(capsys.readouterr().out)["replies"] == 12
    assert server.asked.total() == 13 and server.last["seed"] == 1
    assert cl.score(DATA, "r.jsonl").overall == 1
