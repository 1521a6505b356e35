"""Changes as they are submitted automatically, and a clock that a test moves."""

import time

from skillforge.library import skills
from skillforge.library.proposals import submit
from skillforge.library.revision import Revision
from skillforge.store.message import Message


class Clock:
    def __init__(self, now=None):
        self.now = now or time.time()

    def __call__(self):
        return self.now


def learned(subject="Learn a rule", quote="please always do that", verified="", trial=""):
    trailers = {"Run": "r1", "Evidence": "chat-1 turn 2", "Model": "scripted", "Verified": verified}
    trailers["Trial"] = trial
    return Message(
        subject, "reflect", why="The user said so.", actor="reflection", quote=quote, trailers=trailers
    )


def lesson(name, rule, **options):
    message = learned(skills.lesson_subject(name, rule), **options)
    return lambda transaction: skills.teach(transaction, name, rule, None, message)


def rewording(name, old, new):
    def build(transaction):
        revision = Revision.of(transaction)
        folder = skills.with_text(revision.folder(name), revision.text(name).replace(old, new))
        skills.write(transaction, name, folder, learned(f"Reword {name}"))

    return build


def propose(library, build):
    return submit(library._context, build, review=True).proposal
