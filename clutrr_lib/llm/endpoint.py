"""Send prompts to any server that speaks OpenAI's chat API, several at a time."""

import multiprocessing
import os
import random
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from multiprocessing.pool import IMapIterator, ThreadPool
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import requests

from clutrr_lib.errors import ClutrrError
from clutrr_lib.llm.replies import Failure, Reply, Save, json_in, read_completion

OPENAI = re.compile(r"https://([a-z]+\.)*api\.openai\.com(:443)?(/.*)?")
OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
RESERVED = {"model", "messages", "stream", "n", "max_tokens"}

# HTTP statuses. Any other failure is that of one prompt.
NO_RESPONSE = 599
TEMPORARY = {408, 409, 429, *range(500, 600)}
FATAL = {401, 402, 404, 405, *range(300, 400)}  # a wrong key, account, model or address

LONGEST_WAIT = 120  # seconds before a retry
GIVE_UP = 8  # so many more temporary failures in a row than were in flight at once: the server is down


class Endpoint:
    """A server, and what it may be told. Nothing else is sent, and no redirect is followed."""

    def __init__(self, url: str, key_variable: str | None, timeout: float, retries: int) -> None:
        try:
            parts = urlsplit(url)
            is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_address = False
        if not is_address:
            raise ClutrrError("The endpoint is the base of an API, such as http://127.0.0.1:8000/v1.")
        host = parts.netloc.rpartition("@")[2].lower()
        self.timeout, self.retries, self.query = timeout, retries, parts.query
        self.base = f"{parts.scheme}://{host}{parts.path.rstrip('/')}"  # with no login and no query
        self.login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        self.secrets = [self.query, *dict(parse_qsl(self.query)).values(), unquote(parts.password or "")]

        is_openai = bool(OPENAI.fullmatch(self.base))
        self.key = _key(key_variable, is_openai)
        self.headers = {name: os.getenv(variable) for name, variable in OPENAI_ACCOUNT.items() if is_openai}
        self.headers["Authorization"] = self.key and f"Bearer {self.key}"

    def without_key(self, text: str, *others: str) -> str:
        """A server may quote the key back, or other secrets. A short one is a placeholder, or a word."""
        for secret in (self.key, *others):
            text = text.replace(secret, "[key]") if len(secret) > 7 else text
        return text

    def ask(
        self, request: Mapping[str, Any], prompts: Mapping[str, str], save: Save, concurrency: int
    ) -> None:
        """Pass each reply or failure to `save` as it comes."""
        if reserved := RESERVED & set(request["options"]):
            raise ClutrrError(f"{reserved.pop()} cannot be one of the further options.")
        body = {"model": request["model"], **request["options"]}
        if request["max_tokens"]:
            body["max_tokens"] = request["max_tokens"]
        stop = threading.Event()

        def send(id: str) -> tuple[str, Reply | Failure | None]:
            messages = [{"role": "user", "content": prompts[id]}]
            return id, self._with_retries(body | {"messages": messages}, stop)

        # Shuffled, bad prompts do not come in a row, and a run that stops early is a fair sample.
        ids = random.Random(0).sample(list(prompts), len(prompts))
        refusal, in_a_row, has_replied = "", 0, False
        with ThreadPool(min(concurrency, len(ids))) as pool:  # its threads do not hold up an exit
            try:
                for id, outcome in _as_they_come(pool.imap_unordered(send, ids)):
                    if isinstance(outcome, Reply):
                        save(id, Reply(self.without_key(outcome), outcome.cut_off))
                        in_a_row, has_replied = 0, True
                    elif outcome is not None:
                        reason = " ".join(self.without_key(str(outcome), *self.secrets).split())[:400]
                        save(id, Failure(reason))
                        refusal = reason if outcome.status in FATAL else refusal
                        in_a_row = in_a_row + 1 if outcome.status in TEMPORARY else 0
                        if in_a_row >= concurrency + GIVE_UP:
                            stop.set()
            finally:
                stop.set()  # after Ctrl-C too
        if refusal and not has_replied:  # only now, since the requests in flight were paid for
            raise ClutrrError(f"The endpoint refused: {refusal}")

    def _with_retries(self, body: dict[str, Any], stop: threading.Event) -> Reply | Failure | None:
        """None if the run stopped first. urllib3's Retry cannot be stopped, or see an error in a body."""
        attempt = 0
        while not stop.is_set():
            try:
                return self._post(body)
            except Failure as failure:
                if failure.status in FATAL:
                    stop.set()
                if failure.status not in TEMPORARY or attempt == self.retries:
                    return failure
                backoff = 0.5 * 2 ** min(attempt, 10)
                wait = int(failure.retry_after) if failure.retry_after.isdecimal() else backoff
            stop.wait(min(wait, LONGEST_WAIT))
            attempt += 1
        return None

    def _post(self, body: dict[str, Any]) -> Reply:
        try:
            response = requests.post(
                f"{self.base}/chat/completions",
                params=self.query,
                json=body,
                headers={name: value for name, value in self.headers.items() if value},
                auth=self.login or (lambda request: request),  # with None, it would send ~/.netrc's
                timeout=self.timeout,
                allow_redirects=False,
            )
        except requests.RequestException as error:  # its text would show the query, which may be secret
            raise Failure(f"{type(error).__name__} at {self.base}", NO_RESPONSE) from None
        status = response.status_code
        if response.is_redirect:
            raise Failure(f"it has moved to {response.headers['Location'].partition('?')[0]}", status)
        if status >= 300:
            lacks_key = status in (401, 403) and not self.key
            advice = " (no key was sent: name its variable with --key_variable)" if lacks_key else ""
            retry_after = response.headers.get("Retry-After", "")
            raise Failure(f"status {status}{advice}: {response.text}", status, retry_after)
        return read_completion(json_in(response.content))


def _key(variable: str | None, is_openai: bool) -> str:
    """OpenAI's key is for OpenAI. Any other server gets only a key that the user has named."""
    if variable is None:
        key = os.environ.get("OPENAI_API_KEY", "").strip() if is_openai else ""
    elif not (key := os.environ.get(variable, "").strip()):  # its name may be the key, so it is not shown
        raise ClutrrError("The variable named for the key is not set. Give the variable's name, not the key.")
    if not (key.isascii() and key.isprintable()):
        raise ClutrrError("The key has a character that no key has. Copy it again.")
    return key


def _as_they_come(results: "IMapIterator[Any]") -> Iterator[Any]:
    """On Windows, Ctrl-C cannot interrupt a wait that has no time limit."""
    with suppress(StopIteration):
        while True:
            with suppress(multiprocessing.TimeoutError):
                yield results.next(timeout=0.5)
