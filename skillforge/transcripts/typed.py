"""Take a person's words out of a tool's result, where a host has put them into sentences of its own.

Any output can imitate those sentences. So a reader first establishes, from its host's structure, that the
call was refused or was a question.
"""

import re
from itertools import pairwise

from skillforge.transcripts.calls import questions
from skillforge.transcripts.turn import Call

_REFUSAL = re.compile(
    r"(?:The user doesn['’]t want to proceed|Permission for this tool use was denied)"
    r"[^\n]*?[Tt]he user said:\s*"
    r"|(?:Error: )?The user rejected permission to use this specific tool call with [^:\n]*:\s*"
)
_ADVICE = "\n\nNote: The user's next message may contain"
_REMINDER = re.compile(r"\n\s*<system-reminder>.*", re.DOTALL)
# Claude Code words this itself when a person leaves a question to talk about it, with any answers so far.
_WANTS_TO_TALK = "The user wants to clarify these questions."
_ANSWER_SO_FAR = re.compile(r'^  (?:Answer|User notes): (.*?)(?=\n  User notes: |\n- "|\Z)', re.M | re.S)
_CLOSING = re.compile(r"\. (?:You can now continue with|Read the answers carefully)[^\"]*$")
_ANSWER = re.compile(r'(?:"(.*?)"|\(.*?\))(?: selected preview:.*?)?(?: (?:user )?notes: (.*?))?[,. ]*', re.S)


def split_refusal(output: str) -> tuple[str, list[str]]:
    """Split a refused call's result into the host's words and the person's, of which there may be none."""
    if not (refusal := _REFUSAL.match(output)):
        return output, []
    comment = _REMINDER.sub("", output[refusal.end() :]).partition(_ADVICE)[0]
    said = _ANSWER_SO_FAR.findall(comment) if comment.startswith(_WANTS_TO_TALK) else [comment]
    return refusal[0].rstrip(), said


def quoted_answers(call: Call, output: str) -> list[str]:
    """The answers in a result that lists `"question"="answer"`. Either may hold quotation marks."""
    output = _CLOSING.sub("", _REMINDER.sub("", output).rstrip())
    labels = [f'"{question}"=' for question in questions(call)]
    spans = sorted((at, at + len(label)) for label in labels if (at := output.find(label)) >= 0)
    answers = [output[start:end] for (_, start), (end, _) in pairwise([*spans, (len(output), 0)])]
    return ["\n".join(found.groups("")) for answer in answers if (found := _ANSWER.fullmatch(answer))]
