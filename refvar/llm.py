"""Sends prompts to an OpenAI-compatible endpoint through the official client, and reads its responses."""

import json
import logging
import os
import random
import re
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from itertools import islice
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import parse_qsl

from refvar.errors import RefvarError, check_at_least

if TYPE_CHECKING:
    from openai import APIStatusError

log = logging.getLogger("refvar")

# OpenAI sends these with 429, like a rate limit, as an error's type or code. No wait cures them.
SPENT_CREDIT = (
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "project_spend_limit_exceeded",
)
# These object to one prompt, so the others may pass. The first is Azure's.
BLOCKED_PROMPT = ("content_filter", "invalid_prompt", "bio_policy", "cyber_policy")
PASSING_STATUSES = (408, 409, 429)

__all__ = ["Endpoint", "Failure", "send_all", "send_in_batches", "without_thinking"]

# <think>, <thinking> or Mistral's [THINK]. The opening tag may have been in the prompt, and the closing one never come.
_THINKING = re.compile(r"\A.*[<\[]/think(?:ing)?[>\]]|[<\[]think(?:ing)?[>\]].*", re.DOTALL | re.IGNORECASE)


def without_thinking(reply: str) -> str:
    """A reasoning model drafts answers before it gives them."""
    return _THINKING.sub("", reply)


Key = TypeVar("Key")

KEY_VARIABLE = "OPENAI_API_KEY"
URL_VARIABLE = "OPENAI_BASE_URL"
# The client insists on a key, even for a server that wants none.
NO_KEY = "no-key-needed"
# A shorter key is a placeholder, and hiding it would only garble messages.
SHORTEST_SECRET = 8
MAX_REASON_LENGTH = 400
# In seconds.
FIRST_BACK_OFF = 0.5
LONGEST_BACK_OFF = 8.0
LONGEST_SILENT_WAIT = 30.0
LONGEST_WAIT = 3600.0
NORMAL_ENDINGS = ("stop", "eos", "eos_token", "end_turn", "stop_sequence")
# The server gave up, and the model did not, so the request counts as failed.
BROKEN_OFF = ("error", "abort", "insufficient_system_resource")


@dataclass(frozen=True)
class Reply:
    text: str
    finish_reason: str | None
    # The body of the response, as it arrived.
    raw: str

    @cached_property
    def _body(self) -> Any:
        return json.loads(self.raw)

    def _reported(self, *path: str | int) -> Any:
        try:
            found = self._body
            for step in path:
                found = found[step]
        except (ValueError, LookupError, TypeError):
            return None
        return found

    @property
    def has_ended_normally(self) -> bool:
        """Any other reply may be a reasoning model's drafts, with no tag to show it."""
        return str(self.finish_reason).lower() in NORMAL_ENDINGS

    @property
    def is_refused(self) -> bool:
        """By the model, or by the endpoint's filter."""
        return self.finish_reason == "content_filter" or bool(
            self._reported("choices", 0, "message", "refusal")
        )

    @property
    def served_model(self) -> str | None:
        return str(model) if (model := self._reported("model")) else None

    @property
    def prompt_tokens(self) -> int | None:
        """Some servers that do not count report 0."""
        count = self._reported("usage", "prompt_tokens")
        return count if isinstance(count, int) and count > 0 else None


@dataclass(frozen=True)
class Failure:
    """A request that got no reply within its retries, but might on another run."""

    reason: str
    # The endpoint's filter objected to the prompt.
    is_blocked: bool = False


def reply_in(body: str) -> Reply | None:
    try:
        choice = json.loads(body)["choices"][0]
        finish_reason = choice.get("finish_reason")
        # A filter may leave no message at all.
        message = (choice.get("message") or {}) if finish_reason == "content_filter" else choice["message"]
        text = message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        # JSON can spell half a surrogate pair, which no database stores.
        text = text.encode(errors="replace").decode()
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    return None if finish_reason in BROKEN_OFF else Reply(text, finish_reason, body)


def requested_wait(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks for. Retry-After is a number of seconds or a date."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if (seconds := float(headers.get(name, "")) / per_second) > 0:
                return seconds
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(headers.get("retry-after", ""))
        if date and (seconds := mktime_tz(date) - time.time()) > 0:
            return seconds
    return None


@dataclass(frozen=True)
class Endpoint:
    """A setting left at None is not sent, so the server's default holds."""

    model: str
    base_url: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    timeout: float = 300.0
    retries: int = 5
    concurrency: int = 4
    top_p: float | None = None
    seed: int | None = None
    system: str | None = None

    def __post_init__(self) -> None:
        if not self.model.strip():
            raise RefvarError("The model has no name. Give one with --model.")
        if self.base_url is not None and not self.base_url.startswith(("http://", "https://")):
            raise RefvarError(
                "The base URL must start with http:// or https://, as in http://127.0.0.1:8000/v1."
            )
        if self.temperature is not None and not self.temperature >= 0:
            raise RefvarError(f"The temperature must be at least 0, not {self.temperature}.")
        if self.top_p is not None and not 0 <= self.top_p <= 1:
            raise RefvarError(f"Top-p must be from 0 to 1, not {self.top_p}.")
        if not self.timeout > 0:
            raise RefvarError(f"The time-out must be more than 0 seconds, not {self.timeout}.")
        if self.max_tokens is not None:
            check_at_least("The token limit", self.max_tokens, 1)
        check_at_least("The number of retries", self.retries, 0)
        check_at_least("The concurrency", self.concurrency, 1)

    @property
    def settings(self) -> dict[str, Any]:
        """What shapes a reply, apart from the model and the prompt."""
        names = ("max_tokens", "temperature", "top_p", "seed", "system")
        return {name: value for name in names if (value := getattr(self, name)) is not None}


def _address(base_url: str | None, key: str) -> dict[str, Any]:
    """The client's arguments for this URL. Left to itself, it would put the path after the query."""
    if not base_url:
        return {}
    path, _, query = base_url.partition("?")
    # Azure's addresses of single deployments take the key in a header of their own.
    is_deployment = "/openai/deployments/" in path
    return {
        "base_url": path.rstrip("/").removesuffix("/chat/completions"),
        "default_query": dict(parse_qsl(query, keep_blank_values=True)),
        "default_headers": {"api-key": key} if key and is_deployment else {},
    }


@dataclass(frozen=True)
class _Setback:
    """A failure that is worth another try."""

    reason: str
    # The server has said how long to wait, so no back-off is needed.
    is_timed: bool = False
    is_unreachable: bool = False


class _Client:
    """Turns each prompt into a reply or a failure, and raises on a fault that no retry can fix."""

    def __init__(self, endpoint: Endpoint, stop: Event) -> None:
        try:
            import openai
        except ImportError as error:
            raise RefvarError(
                "Asking an LLM needs the openai package: pip install 'refvar-analytics[llm]'."
            ) from error
        self.key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self.key or endpoint.base_url or os.environ.get(URL_VARIABLE)):
            raise RefvarError(f"Set {KEY_VARIABLE}, or name a server that needs no key with --base-url.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise RefvarError(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
        self.endpoint, self.stop = endpoint, stop
        self.token_limit_name = "max_tokens"
        self.has_connected = False
        self.paused_until, self.pausing = 0.0, Lock()
        try:
            self.official = openai.OpenAI(
                api_key=self.key or NO_KEY,
                timeout=endpoint.timeout,
                # The client would retry on spent credit, and honours no wait above two minutes.
                max_retries=0,
                **_address(endpoint.base_url or os.environ.get(URL_VARIABLE), self.key),
            )
        except Exception as error:
            # The type is that of the client's HTTP library, which differs between its releases.
            raise RefvarError(f"Cannot use this endpoint: {self._fit_to_show(str(error))}") from None
        # The client imports its resources on first use, which threads must not race to do.
        self.create = self.official.chat.completions.with_raw_response.create

    def _fit_to_show(self, message: str) -> str:
        if len(self.key) >= SHORTEST_SECRET:
            message = message.replace(self.key, "[key]")
        return " ".join(message.split())[:MAX_REASON_LENGTH]

    def _pause(self, seconds: float, reason: str) -> None:
        """Hold back every request, since a limit is the account's."""
        if seconds > LONGEST_WAIT:
            raise RefvarError(
                f"The endpoint asks for a wait of {seconds / 3600:.1f} hours ({reason}). Try again then."
            ) from None
        with self.pausing:
            now = time.monotonic()
            if now + seconds - max(now, self.paused_until) > LONGEST_SILENT_WAIT:
                log.warning("Waiting %.0f seconds, as the endpoint asks.", seconds)
            self.paused_until = max(self.paused_until, now + seconds)

    def _outcome_of(self, error: "APIStatusError") -> Failure | _Setback:
        status = error.status_code
        if status == 401:
            # Servers quote part of the key in this message.
            problem = "refused the key in" if self.key else "needs a key. Set"
            raise RefvarError(f"The endpoint {problem} {KEY_VARIABLE}.") from None
        reason = f"HTTP {status}: {self._fit_to_show(error.response.text)}"
        if error.type in SPENT_CREDIT or error.code in SPENT_CREDIT:
            raise RefvarError(
                f"The account's credit or spending limit is used up ({reason}). Add credit or raise the limit."
            ) from None
        if error.code in BLOCKED_PROMPT:
            return Failure(reason, is_blocked=True)
        if status >= 500 or status in PASSING_STATUSES:
            if wait := requested_wait(error.response.headers):
                self._pause(wait, reason)
            return _Setback(reason, is_timed=bool(wait))
        hint = " Check --model and --base-url, which usually ends in /v1." if status == 404 else ""
        raise RefvarError(
            f"The endpoint refused a request for {self.endpoint.model} ({reason}).{hint}"
        ) from None

    def _request(self, prompt: str, seed: int | None) -> dict[str, Any]:
        request = {"model": self.endpoint.model, **self.endpoint.settings}
        said = {"system": request.pop("system", None), "user": prompt}
        request["messages"] = [{"role": role, "content": text} for role, text in said.items() if text]
        if "max_tokens" in request:
            request[self.token_limit_name] = request.pop("max_tokens")
        if seed is not None:
            request["seed"] = seed
        return request

    def _try(self, prompt: str, seed: int | None) -> Reply | Failure | _Setback:
        import openai

        request = self._request(prompt, seed)
        try:
            response = self.create(**request)
        except openai.APITimeoutError:
            return _Setback(f"no reply within {self.endpoint.timeout:g} seconds")
        except openai.APIConnectionError as error:
            reason = self._fit_to_show(str(error.__cause__ or error))
            if self.has_connected or type(error.__cause__).__name__ != "ConnectError":
                return _Setback(f"connection lost: {reason}")
            return _Setback(reason, is_unreachable=True)
        except openai.APIStatusError as error:
            self.has_connected = True
            if "max_tokens" in request and (error.code, error.param) == (
                "unsupported_parameter",
                "max_tokens",
            ):
                # OpenAI's newer models want the new name, which many other servers ignore.
                self.token_limit_name = "max_completion_tokens"
                return self._try(prompt, seed)
            return self._outcome_of(error)
        self.has_connected = True
        return reply_in(response.text) or Failure(
            f"not a whole chat completion: {self._fit_to_show(response.text)}"
        )

    def _wait(self, back_off: float) -> None:
        earliest = time.monotonic() + back_off
        while (left := max(earliest, self.paused_until) - time.monotonic()) > 0:
            if self.stop.wait(left):
                return

    def send(self, prompt: str, seed: int | None) -> Reply | Failure:
        back_off = 0.0
        for tries in range(self.endpoint.retries + 1):
            self._wait(back_off)
            if self.stop.is_set() and (tries or self.paused_until > time.monotonic()):
                return Failure("the run stopped")
            outcome = self._try(prompt, seed)
            if not isinstance(outcome, _Setback):
                return outcome
            doubled = min(FIRST_BACK_OFF * 2 ** min(tries, 10), LONGEST_BACK_OFF)
            back_off = 0.0 if outcome.is_timed else doubled * random.uniform(0.75, 1)
            setback = outcome
        if setback.is_unreachable:
            raise RefvarError(
                f"Cannot reach {self.official.base_url.netloc.decode()} ({setback.reason}). "
                "Check --base-url, and that the server is running."
            )
        return Failure(setback.reason)


def send_in_batches(
    endpoint: Endpoint,
    prompts: Mapping[Key, str],
    *,
    seeds: Mapping[Key, int | None] | None = None,
    stop: Event | None = None,
    rescue: Callable[[Key, Reply], None] | None = None,
) -> Generator[list[tuple[Key, Reply | Failure]], None, None]:
    """Send each prompt in a fresh conversation, and yield the outcomes that have arrived, with their keys.

    A request starts only once the caller has dealt with an earlier outcome, so a kill loses at most
    `concurrency` replies. Once `stop` is set, or after a fault that no retry can fix, nothing more is sent:
    the replies under way, which are paid for, are yielded, and then any RefvarError is raised. If the caller
    is interrupted, `rescue` gets the replies that had arrived but were not yet yielded.
    """
    if not prompts:
        return
    stop = stop or Event()
    client = _Client(endpoint, stop)
    arrived: SimpleQueue[tuple[Key, Reply | Failure | Exception]] = SimpleQueue()
    waiting = iter(prompts)

    def send(key: Key) -> None:
        try:
            arrived.put((key, client.send(prompts[key], (seeds or {}).get(key))))
        except Exception as error:
            stop.set()
            arrived.put((key, error))

    def start(count: int) -> int:
        keys = [] if stop.is_set() else list(islice(waiting, count))
        for key in keys:
            # A pool's threads would make Ctrl-C wait for the slowest reply.
            Thread(target=send, args=(key,), daemon=True).start()
        return len(keys)

    faults: list[Exception] = []
    with client.official:
        try:
            under_way = start(endpoint.concurrency)
            while under_way:
                batch = [arrived.get()]
                batch += [arrived.get() for _ in range(arrived.qsize())]
                faults += [outcome for _, outcome in batch if isinstance(outcome, Exception)]
                yield [(key, outcome) for key, outcome in batch if not isinstance(outcome, Exception)]
                under_way += start(len(batch)) - len(batch)
        finally:
            # Otherwise a thread that is waiting to retry would outlive an interrupted run.
            stop.set()
            while rescue and not arrived.empty():
                key, outcome = arrived.get()
                if isinstance(outcome, Reply):
                    rescue(key, outcome)
    if faults:
        raise faults[0]


def send_all(endpoint: Endpoint, prompts: Mapping[Key, str]) -> Iterator[tuple[Key, Reply | Failure]]:
    """As `send_in_batches`, one outcome at a time."""
    for batch in send_in_batches(endpoint, prompts):
        yield from batch
