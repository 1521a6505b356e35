"""The checks that a lesson is neither one that a person declined nor one that the library has."""

from functools import lru_cache

from skillforge.learn.memory import entries
from skillforge.learn.reflect.candidate import Candidate
from skillforge.learn.reflect.history import Declined, new_lines
from skillforge.learn.reflect.plan import Lesson
from skillforge.library.memos import MEMOS
from skillforge.library.skills import new_folder
from skillforge.skill.layout import body_of, main_text
from skillforge.skill.similarity import nearest_skill, same_skill
from skillforge.text.outline import limit_of, places_of
from skillforge.text.sameness import claims, is_same, resembles
from skillforge.text.words import fold, terms_of


def declined_before(candidate: Candidate) -> str | None:
    """Object to the same lesson as a declined one, wherever it would go."""
    same = (one for one in candidate.declined if _repeats(candidate.lesson, one))
    return next((f"The same lesson was {one.how} ({one.label})." for one in same), None)


def kept_elsewhere(candidate: Candidate) -> str | None:
    """Object to a lesson that its plan also puts in a better place."""
    lesson = candidate.lesson
    same = (one for one in candidate.kept if one.kind != lesson.kind and is_same(one.text, lesson.text))
    return next((f"The same lesson goes to {one.target}." for one in same if lesson.text), None)


def resembles_declined(candidate: Candidate) -> str | None:
    """Doubt what may be a declined lesson in other words."""
    alike = (one for one in candidate.declined if _resembles(candidate.lesson, one))
    # An id tells the verifier nothing, and it is shown the lesson itself.
    told = (one.how if candidate.verifier else f"{one.how} ({one.label})" for one in alike)
    return next((f"It resembles a lesson that was {how}." for how in told), None)


def resembles_a_skill(candidate: Candidate) -> str | None:
    lesson, revision = candidate.lesson, candidate.revision
    if lesson.kind != "skill":
        return None
    existing = {**candidate.other_skills, **{name: revision.text(name) for name in revision.names()}}
    near = nearest_skill(main_text(new_folder(lesson.skill, lesson.description, lesson.text)), existing)
    return f"It is a near-duplicate of {near.name}." if near and near.duplicate else None


def stands_under_a_heading(candidate: Candidate) -> str | None:
    """Doubt words that the library has already, under a heading that may limit them."""
    lesson, headings = candidate.lesson, []
    if lesson.kind == "rule":
        headings = [limits[-1] for limits in places_of(lesson.text, body_of(candidate.skill_text)) if limits]
    elif lesson.kind in MEMOS:
        known = entries(candidate.revision.tree.text(MEMOS[lesson.kind].path))
        headings = [one.heading for one in known if limit_of(one.heading) and is_same(one.text, lesson.text)]
    return f'The same words stand under "{headings[0]}".' if headings else None


def _repeats(lesson: Lesson, declined: Declined) -> bool:
    if lesson.kind == "skill":
        return bool(same_skill(lesson.text, declined.skills))
    if lesson.kind != "rewording":
        return any(is_same(lesson.text, theirs) for theirs in _statements(declined.added))
    old = "\n".join(lesson.old.strip().splitlines())
    if old and old in declined.removed:
        redone = _statements(declined.removed.replace(old, lesson.text.strip()))
        return [*map(claims, redone)] == [*map(claims, _statements(declined.added))]
    ours = set(map(claims, _new_statements(lesson)))
    return bool(ours) and ours <= set(map(claims, _statements(declined.added)))


def _resembles(lesson: Lesson, declined: Declined) -> bool:
    if lesson.kind == "skill" and declined.skills:
        near = nearest_skill(lesson.wording, declined.skills)
        return lesson.skill in declined.skills or bool(near and near.duplicate)
    if lesson.kind == "rewording" and (old := fold(lesson.old)) and old in fold(declined.removed):
        return True
    quote = fold(lesson.evidence)
    has_same_source = bool(quote and declined.quote) and (quote in declined.quote or declined.quote in quote)
    return any(
        resembles(ours, theirs)
        or fold(ours) == fold(theirs)
        or (has_same_source and not set(terms_of(ours)).isdisjoint(terms_of(theirs)))
        for ours in _new_statements(lesson)
        for theirs in _statements(declined.added)
    )


def _new_statements(lesson: Lesson) -> list[str]:
    return _statements("\n".join(new_lines(lesson.text.splitlines(), lesson.old.splitlines())))


@lru_cache(maxsize=1000)
def _statements(lines: str) -> list[str]:
    return ["\n".join(filter(None, (entry.text, entry.block))) for entry in entries(lines)]
