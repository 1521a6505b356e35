"""Each button. An action is a POST that ends where the button was, with what came of it."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial, wraps
from hashlib import sha256
from typing import Any
from urllib.parse import quote

from flask import Blueprint, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import redact
from skillforge.learn.prove.later_tests import draft_for_team
from skillforge.library import editing, review
from skillforge.library.history import commits
from skillforge.library.upstream import holds
from skillforge.library.upstream.resolve import held
from skillforge.web.memory import Memory, Outcome, context, with_query
from skillforge.web.waiting import fingerprint

actions = Blueprint("actions", __name__)


def _action(rule: str, view: str, locked: bool = True) -> Callable[[Callable[..., Outcome]], object]:
    """Route an action. A form that does not say where it came from ends on `view`, or on an error page.

    `locked` holds the library's lock from checking what was seen until the commit.
    """

    def register(act: Callable[..., Outcome]) -> object:
        @wraps(act)
        def respond(**values: Any) -> ResponseReturnValue:
            form, memory = request.form.to_dict(), g.memory
            if "back" not in form:
                return redirect(url_for(f"pages.{view}", done=act(**values).commit), 303)
            # Each page's forms differ in `once`, so an equal request is a second click on one button.
            key = sha256(ascii((request.full_path, form)).encode()).hexdigest()[:16]
            _once(memory, key, form, lambda: act(**values), locked)
            return redirect(f"{with_query(form['back'], outcome=key)}#{quote(form.get('at', ''))}", 303)

        return actions.post(rule)(respond)

    return register


def _once(memory: Memory, key: str, form: dict[str, str], act: Callable[[], Outcome], locked: bool) -> None:
    with memory.acting:
        if key in memory.outcomes and not memory.outcomes[key].refusal:
            return
        try:
            context().store.vendor()
            with context().store.locked() if locked else nullcontext():
                outcome = act()
        except SkillforgeError as error:
            outcome = Outcome(refusal=redact(f"{error.message} {error.hint}"))
        memory.keep(key, replace(outcome, form=form))


def _check_seen(what: str, now: Callable[[], list[Any]]) -> None:
    if "seen" in request.form and request.form["seen"] not in map(fingerprint, now()):
        raise SkillforgeError(
            f"{what} has changed since this page was loaded, so nothing was done.",
            "This is how it stands now.",
        )


def _seen_proposal() -> str:
    proposal = request.form["proposal"]
    _check_seen("That proposal", lambda: [review.show(context(), proposal)])
    return proposal


def _seen_hold() -> str:
    name, revision = request.form["skill"], context().revision()
    _check_seen(f"The hold on {name}", lambda: [held(revision, name)] if name in revision.held() else [])
    return name


def _seen_copy() -> tuple[str, str]:
    name = request.form["skill"]
    _check_seen(f"The quarantine of {name}", lambda: holds.quarantined(context().revision()))
    return name, request.form.get("copy", "")


@_action("/undo", "timeline")
def undo() -> Outcome:
    return Outcome(commits.revert(context(), request.form["commit"])[0].commit)


@_action("/approve", "proposals", locked=False)  # it may ask a model for a test
def approve() -> Outcome:
    form = request.form
    edit = (lambda path, text: form.get(f"text:{path}", text)) if "reword" in form else None
    branch = form.get("branch", "").strip() or None
    draft_tests = partial(draft_for_team, context())
    done = review.approve(context(), _seen_proposal(), "reopen" in form, False, branch, draft_tests, edit)
    place = f"on the new branch {done.branch}" if done.branch else "in the files, for you to commit,"
    return Outcome(done.closed_by, f"It is {place} in {done.project}." if done.project else "")


@_action("/reject", "proposals")
def reject() -> Outcome:
    return Outcome(review.reject(context(), _seen_proposal(), request.form.get("why", "")).closed_by)


@_action("/resolve/<any(ours, theirs, both):side>", "attention")
def resolve(side: Any) -> Outcome:
    done = holds.resolve(context(), _seen_hold(), side)
    return Outcome(done.commit, f"Note: {done.review[-1]}." if side == "both" and done.review else "")


@_action("/resolve/<any(preview, choices):step>", "attention")
def choose(step: str) -> Outcome:
    name, form = _seen_hold(), request.form

    def choice(number: int) -> Any:
        option = form.get(f"choice:{number}", "")
        return (lambda _: form[f"text:{number}"]) if option == "edit" else option

    choices = [choice(number) for number, _ in enumerate(holds.held(context(), name).decisions)]
    done = holds.resolve(context(), name, choices, dry_run=step == "preview")
    return Outcome(done.commit, preview=None if done.commit else done)


@_action("/restore", "attention")
def restore() -> Outcome:
    name, copy = _seen_copy()
    return Outcome(editing.restore(context(), name, copy=copy).commit)


@_action("/discard", "attention")
def discard() -> Outcome:
    return Outcome(editing.discard_copy(context(), *_seen_copy()).commit)
