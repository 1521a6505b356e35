"""A scripted OpenAI-compatible server on loopback.

    with ScriptedModel({"facts": []}, BAD_ANSWERS["429"]) as server:
        server.configure(home)
        ...
        assert "fiscal year" in server.requests[0].user

A reply is a dict or list (answered as JSON), a text (answered as it is), a `Reply`, or a function
from the `Request` to one of these. Queued replies are used once each; then `always` answers.
The listener's and the verifier's calls are apart from those: `listens` and `verifies` answer them.
So are a trial's: `acts` answers the test's prompt, and `judges` marks the answer.
`picks` chooses the skills that a request loads.
`matches` says which messages repeat a lesson, and `rewords` gives firmer words for one.
"""

import json
import re
import threading
import tomllib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

from skillforge.core.config import set_value
from skillforge.learn.prompts import prompt

LISTENER, VERIFIER, AGENT, JUDGE = (
    prompt(name).partition("\n")[0]
    for name in ("reflect/listen", "reflect/verify", "prove/answer", "prove/judge")
)
PICKER = prompt("prove/pick").partition("\n")[0]
MATCHER, REWORDER = (prompt(name).partition("\n")[0] for name in ("watch/match", "watch/reword"))
CASES = tomllib.loads(files("skillforge.learn.reflect").joinpath("verifier_cases.toml").read_text())["cases"]


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict  # names in lower case
    body: dict

    @property
    def system(self):
        return self._said_by("system")

    @property
    def user(self):
        return self._said_by("user")

    @property
    def prompt(self):
        return f"{self.system}\n{self.user}"

    def _said_by(self, role):
        return "\n".join(m["content"] for m in self.body.get("messages", []) if m["role"] == role)


@dataclass(frozen=True)
class Reply:
    content: str | None = None
    refusal: str | None = None
    finish_reason: str = "stop"
    usage: tuple[int, int] | None = None  # by default, a token for every four characters
    status: int = 200
    raw: str | None = None  # the whole HTTP body, in place of a completion
    content_type: str = "application/json"
    delay: float = 0  # seconds before the first byte
    trickle: float = 0  # seconds between bytes

    @classmethod
    def of(cls, message, usage=None, finish_reason="stop"):
        """A completion with exactly this message and usage."""
        choice = {"message": message, "finish_reason": finish_reason}
        return cls(raw=json.dumps({"choices": [choice], "usage": usage}))

    def body(self, request):
        if self.raw is not None:
            return self.raw.encode()
        read, written = self.usage or (len(request.prompt) // 4, len(self.content or "") // 4 + 1)
        message = {"role": "assistant", "content": self.content, "refusal": self.refusal}
        completion = {
            "object": "chat.completion",
            "model": request.body.get("model"),
            "choices": [{"index": 0, "message": message, "finish_reason": self.finish_reason}],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        }
        return json.dumps(completion).encode()


def http_error(status, message):
    return Reply(status=status, raw=json.dumps({"error": {"message": message}}))


def fenced(answer):
    return Reply(f"Here it is:\n\n```json\n{json.dumps(answer, indent=2)}\n```\n")


def picking(*words, **more):
    """A listener that picks the messages that have any of these words."""

    def answer(request):
        messages = re.findall(r"(?m)^(\d+)\. USER: (.*)", request.user)
        return {
            "picks": [{"message": int(n), **more} for n, text in messages if any(w in text for w in words)]
        }

    return answer


def matching(said, lesson, relation="corrects"):
    """A model that relates each message with the words `said` to each lesson with the words `lesson`."""

    def answer(request):
        messages, lessons = (
            [int(n) for n, text in re.findall(rf"(?m)^(\d+)\. {kind}(.*)", request.user) if words in text]
            for kind, words in (("USER", said), ("LESSON", lesson))
        )
        return {
            "matches": [{"message": m, "lesson": n, "relation": relation} for m in messages for n in lessons]
        }

    return answer


def verdict(word, reason="As scripted.", **more):
    return {"reason": reason, "verdict": word, **more}


def sound_verifier(request):
    """It is right about the built-in cases, and finds that any other lesson follows."""
    is_wrong = any(case["question"] in request.user for case in CASES if not case["follows"])
    return verdict("wrong" if is_wrong else "follows")


def parrot(request):
    """An agent under test that answers with its instructions, so a test finds a lesson that it was given."""
    return request.system


def literal_judge(request):
    """It finds an expectation met if the answer has its words."""
    answer, _, listed = request.user.partition("\nAnswer: ")[2].rpartition("\nExpectations:\n")
    wanted = re.findall(r"(?m)^\d+\. (.*)", listed)
    return {"marks": [{"reason": "As scripted.", "met": text in answer} for text in wanted]}


def listed_skills(request):
    """The descriptions, by name, among which the model is asked to pick."""
    return dict(re.findall(r"(?m)^- ([^:\n]+):? ?(.*)", request.user))


# Each ends in a ModelError. The first two last until `model.timeout`, so set that low.
BAD_ANSWERS = {
    "timeout": Reply("{}", delay=3600),
    "trickle": Reply("{}" + " " * 100_000, trickle=0.02),
    "429": http_error(429, "Rate limit reached."),
    "500": http_error(500, "The server had an error."),
    "html": Reply(raw="<html><body>Sign in to the network</body></html>", content_type="text/html"),
    "refusal": Reply(refusal="I can't help with that."),
    "prose": Reply("I'm sorry, but I can't help with that."),
    "empty": Reply(""),
    "truncated": Reply('{"facts": [{"text": "The fiscal', finish_reason="length"),
    "fenced and truncated": Reply('```json\n{"facts": [{"text": "The fiscal'),
    "wrong shape": Reply('["facts", "skills"]'),
}


class ScriptedModel:
    """`heard`, `verified` and `requests` record each POST. `pages` has what a GET of each path answers."""

    def __init__(self, *replies, always=None, name="scripted"):
        self.name = name
        self.always = always
        self.listens, self.verifies = picking(), sound_verifier
        self.acts, self.judges = parrot, literal_judge
        self.requests, self.heard, self.verified, self.tried, self.judged = [], [], [], [], []
        self.picks, self.picked = lambda request: {"skills": list(listed_skills(request))}, []
        self.matches, self.rewords, self.compared = {"matches": []}, {"rule": ""}, []
        self.pages = {"/v1/models": {"object": "list", "data": [{"id": name, "object": "model"}]}}
        self._replies = deque(replies)
        self._stopped = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.script = self
        self.address = f"http://127.0.0.1:{self._server.server_port}"
        self.base_url = f"{self.address}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._server.shutdown()
        self._server.server_close()

    def queue(self, *replies):
        self._replies.extend(replies)

    def configure(self, home, timeout=30, agent=None):
        """Make this server the model in that home's config.toml."""
        set_value(home, "model.base_url", self.base_url, agent)
        set_value(home, "model.name", self.name, agent)
        set_value(home, "model.timeout", timeout, agent)

    def _next_reply(self, request):
        if LISTENER in request.system:
            self.heard.append(request)
            return self.listens
        if MATCHER in request.system:
            self.compared.append(request)
            return self.matches
        if REWORDER in request.system:
            return self.rewords
        if VERIFIER in request.system:
            self.verified.append(request)
            return self.verifies
        if AGENT in request.system:
            self.tried.append(request)
            return self.acts
        if JUDGE in request.system:
            self.judged.append(request)
            return self.judges
        if PICKER in request.system:
            self.picked.append(request)
            return self.picks
        self.requests.append(request)
        try:
            return self._replies.popleft()
        except IndexError:
            return http_error(500, "The script has no reply left.") if self.always is None else self.always

    def _answer(self, request):
        reply = self._next_reply(request)
        if callable(reply):
            reply = reply(request)
        if isinstance(reply, Reply):
            return reply
        return Reply(reply if isinstance(reply, str) else json.dumps(reply))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.script.pages.get(self.path, http_error(404, "No such page."))
        self._send(page if isinstance(page, Reply) else Reply(raw=json.dumps(page)), self._request({}))

    def do_POST(self):
        request = self._request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self._send(self.server.script._answer(request), request)

    def _request(self, body):
        return Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)

    def _send(self, reply, request):
        stopped = self.server.script._stopped
        if stopped.wait(reply.delay):
            return
        body = reply.body(request)
        with suppress(ConnectionError):  # the client gave up, as it should
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            step = 1 if reply.trickle else len(body) + 1
            for start in range(0, len(body), step):
                self.wfile.write(body[start : start + step])
                if stopped.wait(reply.trickle):
                    return

    def log_message(self, *_):
        """Keep the tests' output clean."""
