"""What the verifier is shown: a lesson, the exchange behind it, later words, and the text that it joins."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from textwrap import indent
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import one_line, printable
from skillforge.learn.memory import all_entries
from skillforge.learn.reflect.candidate import Candidate
from skillforge.learn.reflect.dialogue import (
    GAP,
    Detail,
    clip,
    exchanges,
    render_step,
    render_turn,
    whereabouts,
)
from skillforge.learn.reflect.evidence import Evidence
from skillforge.learn.reflect.plan import Lesson
from skillforge.learn.reflect.words import terms
from skillforge.learn.reflect.writing import instruction_file
from skillforge.learn.scope import in_force, skill_reaches, worded
from skillforge.library import layout
from skillforge.library.memos import MEMOS
from skillforge.skill.header import read_header
from skillforge.skill.layout import body_of
from skillforge.text.markdown import without_marker
from skillforge.text.sameness import is_same
from skillforge.transcripts.turn import Turn

Count = Callable[[str], int]

_ENOUGH = 6000  # tokens; each part has a share of this, or of the model's room if that is less
_OF_WORDS = (Detail(1500, 400, 6), Detail(800, 150, 4), Detail(300, 60, 2))
_OF_STEPS = (Detail(1500, 400, 30, 2), Detail(800, 200, 12, 1), *_OF_WORDS[1:])
_NEXT_MESSAGES = 3
_FROM_ELSEWHERE = 6  # later messages of other conversations
_SHARED_TERMS = 2  # that make a line of another place worth showing
_NO_TRANSCRIPT = (
    "There is no transcript. The agent recorded this lesson itself. Take its account of what the person "
    "said, or of what worked, as true.\n"
)
_KINDS = {
    "facts": "A note for the agent's memory",
    "competence": "A note on what the agent tends to get wrong",
    "strategies": "A note on an approach that worked",
    "rule": "A rule for the skill",
    "rewording": "A change to the skill",
    "skill": "A new skill,",
    "instructions": "A rule for the project's instruction file",
}


class _Line(NamedTuple):
    heading: str
    text: str
    rank: float  # the highest get in first


def dossier(candidate: Candidate, hints: Sequence[str], room: int, count: Count) -> str:
    statement = f"# Lesson\n{_statement(candidate)}"
    statement += f"\n# Hints\n{''.join(f'- {hint} ' for hint in hints)}\n" if hints else ""
    room = min(room - count(statement), _ENOUGH)
    if candidate.account:
        exchange = f"{_NO_TRANSCRIPT}AGENT: {one_line(candidate.account, 1000)}\n"
        later = ""
    else:
        exchange = _exchange(candidate, candidate.evidence, room * 2 // 5, count)
        later = _best(_later(candidate, candidate.evidence), room // 5, count)
    parts = {
        "Known": _best(_known(candidate), room * 3 // 10, count),
        "Declined": _best(_declined(candidate), room // 15, count),
        "Conversation": exchange,
        "Said later": later,
    }
    return "".join(f"# {title}\n{text}\n" for title, text in parts.items() if text) + statement


def line_it_can_replace(candidate: Candidate, quoted: str) -> str:
    """Return a line that the verifier quoted, as the library has it, if the lesson could take its place."""
    lesson, words = candidate.lesson, without_marker(one_line(quoted))
    if lesson.old or not words or lesson.kind not in ("rule", *MEMOS):
        return ""
    lines = [
        entry.text
        for entry in all_entries(candidate.revision.tree)
        if entry.holds_in(candidate.project) and (entry.skill or entry.kind) == lesson.target
    ]
    if lesson.kind == "rule" and lesson.is_global:
        lines = [without_marker(line.strip()) for line in body_of(candidate.skill_text).splitlines()]
    found = [line for line in lines if is_same(line, words)]
    return found[0] if len(found) == 1 else ""


def _statement(candidate: Candidate) -> str:
    lesson, project = candidate.lesson, candidate.project
    owner = layout.project_of(candidate.revision.tree, lesson.skill) if candidate.skill_text else ""
    is_local = lesson.kind == "instructions" or owner or not lesson.is_global
    scope = f"only in the project {one_line(project.name)}" if project and is_local else "in every project"
    section = f' under "{lesson.section}"' if lesson.section else ""
    lines = [f"{_KINDS[lesson.kind]} {lesson.skill}".strip() + f"{section}. It will hold {scope}:"]
    lines.append(_quoted(lesson.wording or "(nothing)"))
    lines += ["It replaces:", _quoted(lesson.old)] * bool(lesson.old)
    lines += [f"It carries the script {path}." for path in lesson.scripts]
    lines += [f"Its evidence: {one_line(lesson.evidence, 400)}"] * bool(lesson.evidence)
    return "\n".join([*lines, ""])


def _quoted(text: str) -> str:
    """Indent someone else's text, so that none of its lines can pass for a heading or for the user's."""
    return indent(printable("\n".join(text.strip().splitlines())), "    ")


def _exchange(candidate: Candidate, evidence: Evidence, budget: int, count: Count) -> str:
    """Show the turn with the evidence, and the work before it: for a procedure, as much of that as fits."""
    turn, is_procedure = evidence.turn, candidate.lesson.kind == "skill"
    details = _OF_STEPS if is_procedure else _OF_STEPS[1:] if evidence.call else _OF_WORDS
    quoted = [] if evidence.call else [evidence.message]
    for detail in details:
        text = render_turn(
            turn, detail, whole=quoted if detail is not details[-1] else (), focus=evidence.call
        )
        if count(text) <= budget * 2 // 3:
            break
    known, earliest = {one.id: one for one in (*candidate.around, *candidate.turns)}, turn
    for _ in range(5 if is_procedure else 1):
        if (earlier := known.get(earliest.previous)) is None:
            break
        fitting = (render_turn(earlier, one) for one in (details if is_procedure else _OF_WORDS))
        if not (shown := next((one for one in fitting if count(one + text) <= budget), "")):
            break
        text, earliest = shown + text, earlier
    first = earliest
    for _ in known:  # bounded, since a damaged log could lead in a circle
        first = known.get(first.previous, first)
    # How a conversation opens often says how far its instructions go.
    opening = f"USER: {clip(first.prompt, 300)}\n" if first is not earliest and first.prompt else ""
    has_gap = earliest.previous and not (opening and earliest.previous == first.id)
    return f"({whereabouts(turn)})\n{opening}{GAP * bool(has_gap)}{text}"


def _later(candidate: Candidate, evidence: Evidence) -> Iterator[_Line]:
    """List what the person typed afterwards: the rest of the conversation, and what bears on it elsewhere."""
    ids = [turn.id for turn in candidate.around]
    after = candidate.around[ids.index(evidence.turn.id) + 1 :] if evidence.turn.id in ids else []
    known = {turn.id: turn for turn in candidate.around}
    same = [turn for turn in after if turn.conversation == evidence.turn.conversation]
    for number, turn in enumerate(same):
        for text, rank in _messages(candidate, turn, known.get(turn.previous)):
            yield _Line("In this conversation", text, rank + (100 if number < _NEXT_MESSAGES else 1))
    elsewhere = [
        (turn, text, rank)
        for turn in after
        if turn.conversation != evidence.turn.conversation
        for text, rank in _messages(candidate, turn, None)
    ]
    best = sorted(elsewhere, key=lambda message: -message[2])[:_FROM_ELSEWHERE]
    for turn, text, rank in sorted(best, key=lambda message: ids.index(message[0].id)):
        yield _Line(f"In another conversation ({whereabouts(turn)})", text, rank)


def _messages(candidate: Candidate, turn: Turn, before: Turn | None) -> Iterator[tuple[str, float]]:
    """Yield each message of a turn, ranked by how likely it is to take the lesson back."""
    for answered, words in exchanges(turn, before):
        if words.strip():
            rank = _shared(candidate, words) + 2 * (turn.id in candidate.teaching or turn.correction)
            step = f"  {render_step(answered, 100).splitlines()[0]}\n" if answered and rank > 1 else ""
            yield f"{step}USER: {clip(words, 500 if rank > 1 else 160)}", rank


def _known(candidate: Candidate) -> Iterator[_Line]:
    """List the text that the lesson joins, and the lines elsewhere that may say the same."""
    lesson, revision = candidate.lesson, candidate.revision
    for earlier in candidate.kept:
        if (shared := _shared(candidate, f"{earlier.wording} {earlier.evidence}")) >= _SHARED_TERMS:
            yield _Line("Just learned", _quoted(_placed(earlier)), 100 + shared)
    everyones = all_entries(revision.tree)
    ours = set(in_force(everyones, candidate.project))
    for entry in everyones:
        shared = _shared(candidate, f"{entry.text} {entry.block}")
        place = f"Rules for {entry.skill}" if entry.skill else "Memory"
        text = _quoted(
            one_line(f"{entry.heading and f'{entry.heading}: '}{worded(entry)} {entry.block}", 600)
        )
        if entry in ours:
            yield _Line(f"{place}, for this project" if entry.project else place, text, shared + 1)
        elif (
            entry.project
            and lesson.is_global
            and (is_same(entry.text, lesson.old) or shared >= _SHARED_TERMS)
        ):
            yield _Line(f"{place}, for another project alone", text, shared + 1)
    yield from _lines_of(candidate, f"The skill {lesson.skill}", candidate.skill_text, 0)
    if lesson.kind == "instructions":
        yield from _lines_of(candidate, "The instruction file", _instructions(candidate), 0)
    used = [] if candidate.account else candidate.evidence.turn.skills
    for name in (name for name in revision.names() if skill_reaches(revision.tree, name, candidate.project)):
        if lesson.kind == "skill":
            line = f"{name}: {one_line(read_header(revision.text(name)).text('description'), 250)}"
            yield _Line("Other skills", _quoted(line), _shared(candidate, line))
        elif name != lesson.skill:
            least = _SHARED_TERMS if name in used else max(3, len(terms(lesson.text)) // 2)
            yield from _lines_of(candidate, f"From the skill {name}", revision.text(name), least)


def _lines_of(candidate: Candidate, heading: str, text: str, least: int) -> Iterator[_Line]:
    """Yield the lines that share at least so many terms with the lesson. Headings say how far lines hold."""
    if least and _shared(candidate, text) < least:
        return
    for line in filter(str.strip, text.splitlines()):
        if (shared := _shared(candidate, line)) >= least and line != "---":
            yield _Line(heading, _quoted(line[:600]), shared + 1.5 * line.startswith(("#", "description")))


def _instructions(candidate: Candidate) -> str:
    with suppress(SkillforgeError, OSError):  # there may be no project, or no file yet
        host = "" if candidate.account else candidate.evidence.turn.host
        return instruction_file(candidate.folder, host).read_text("utf-8-sig", "replace")
    return ""


def _declined(candidate: Candidate) -> Iterator[_Line]:
    for one in candidate.declined:
        created = (f"The skill {name}: {text}" for name, text in one.skills.items())
        if words := one_line(" ".join([one.added, *created]), 400):
            yield _Line(one.how.capitalize(), _quoted(words), _shared(candidate, words))


def _placed(lesson: Lesson) -> str:
    return f"{lesson.skill}: {lesson.summary}" if lesson.skill else lesson.summary


def _shared(candidate: Candidate, text: str) -> int:
    return len(candidate.terms & terms(text))


def _best(lines: Iterable[_Line], budget: int, count: Count) -> str:
    """Write out the lines that rank highest and fit the budget, in their own order, under their headings."""
    listed, kept, headings = list(lines), set(), set[str]()
    for place in sorted(range(len(listed)), key=lambda place: -listed[place].rank):
        line = listed[place]
        cost = count(line.text) + 1 + (0 if line.heading in headings else count(line.heading) + 3)
        if cost <= budget:
            kept.add(place)
            headings.add(line.heading)
            budget -= cost
    order = list(dict.fromkeys(line.heading for line in listed))
    chosen = sorted((listed[place] for place in sorted(kept)), key=lambda line: order.index(line.heading))
    parts = [
        "\n".join([f"## {heading}", *(line.text for line in group), ""])
        for heading, group in groupby(chosen, lambda line: line.heading)
    ]
    return "".join(parts) + "(lines left out)\n" * (0 < len(kept) < len(listed))
