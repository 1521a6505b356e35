"""Transcripts and plans for testing reflection."""

from skillforge import Library
from tests.support.transcripts import START, Exchange, claude, write_lines

RULE = "When a release has breaking changes, always list them first."
QUOTE = "breaking changes go at the top"
CORRECTION = Exchange(f"No, that's wrong. From now on, {QUOTE}.")
FISCAL = Exchange("Remember that our fiscal year starts in April.")
FACT = {"text": "The fiscal year starts in April.", "evidence": "our fiscal year starts in April"}


def transcript(path, *exchanges, folder=None, start=START):
    """A Claude Code log whose conversation is named after the file, held in `folder`."""
    place = {"cwd": str(folder or path.parent / "project")}
    return write_lines(path, [record | place for record in claude(exchanges, path.stem, start)])


def update(rule=RULE, evidence=QUOTE, skill="notes", **more):
    return {"skills": [{"action": "update", "skill": skill, "add": [rule], "evidence": evidence, **more}]}


def create(skill, body, evidence=QUOTE, description=None):
    description = description or f"Use when asked for {skill}."
    item = {"action": "create", "skill": skill, "description": description, "body": body}
    return {"skills": [item | {"evidence": evidence}]}


def note(text, evidence=QUOTE, kind="facts", **more):
    return {kind: [{"text": text, "evidence": evidence, **more}]}


def reflect(log, plan, **options):
    return Library(**options).reflect(log, plan)


def refusal(report):
    """The reason why a plan's only item was dropped."""
    assert not report.applied and not report.proposed
    (dropped,) = report.dropped
    return dropped.reason
