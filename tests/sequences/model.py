"""What should be true on each machine, worked out from what people did and without the library's code.

A fact, such as "this lesson is taught", is set by events. A machine knows some events, and a sync passes them
on. The latest ones decide. Where two machines decided differently at once, either result is right.
"""

from collections import defaultdict
from dataclasses import dataclass

EITHER = None


@dataclass(frozen=True, eq=False)
class Event:
    value: bool | None
    past: frozenset
    while_upstream_has: object = ()  # a decline lasts only until upstream changes the skill


def version(view, subject):
    text = view.merged.get(subject)
    return text and (text.name, text.own_name, text.fields)


class Model:
    def __init__(self):
        self.events = defaultdict(list)  # by fact
        self.known = defaultdict(set)  # by machine, and for the remote
        self.names = defaultdict(set)  # every subject that has had a name, in any case

    def set(self, machine, fact, value, while_upstream_has=()):
        event = Event(value, frozenset(self.known[machine]), while_upstream_has)
        self.events[fact].append(event)
        self.known[machine].add(event)

    def sync(self, machine):
        self.known[machine] |= self.known["remote"]
        self.known["remote"] |= self.known[machine]

    def latest(self, machine, fact):
        known = [event for event in self.events.get(fact, ()) if event in self.known[machine]]
        return [event for event in known if not any(event in later.past for later in known)]

    def value(self, machine, fact, default=EITHER):
        values = {event.value for event in self.latest(machine, fact)} or {default}
        return values.pop() if len(values) == 1 else EITHER

    def facts(self, machine, kind):
        return [fact for fact in list(self.events) if fact[0] == kind and self.latest(machine, fact)]

    def check(self, machine, view):
        for side in (view.skills, view.merged):
            for subject, text in side.items():
                self.names[text.name.casefold()].add(subject)
        for subject in view.skills.keys() - view.merged.keys():
            if not self.latest(machine, ("kept", subject)):  # it is this machine's own from now on
                self.set(machine, ("kept", subject), True)
                if self.value(machine, ("present", subject), True):
                    self.set(machine, ("present", subject), True)
        self._end_declines(machine, view)
        self._check_presence(machine, view)
        self._check_words(machine, view)
        for fact in self.facts(machine, "present"):
            if fact[1] in view.skills and {event.value for event in self.latest(machine, fact)} >= {
                True,
                False,
            }:
                self.set(machine, fact, True)  # it stayed, which is news to a machine that also removed it
        for subject in view.merged.keys() & view.skills.keys():
            if not view.is_held(subject):
                self._check_up_to_date(machine, view, subject)
        for subject in view.skills:
            is_contested = any(len(subjects) > 1 and subject in subjects for subjects in self.names.values())
            if view.is_held(subject) and not is_contested:
                assert self.value(machine, ("touched", subject)), f"{subject} is held for no reason"

    def _end_declines(self, machine, view):
        for fact in (*self.facts(machine, "present"), *self.facts(machine, "word")):
            if any(
                event.while_upstream_has not in ((), version(view, fact[1]))
                for event in self.latest(machine, fact)
            ):
                self.set(machine, fact, EITHER)

    def _check_presence(self, machine, view):
        for fact in self.facts(machine, "bundle"):
            expected = self.value(machine, fact)
            assert expected in (EITHER, fact[1] in view.bundles), f"the bundle {fact[1]} should be {expected}"
        for subject in {*view.merged, *view.skills, *(fact[1] for fact in self.facts(machine, "present"))}:
            expected = self.value(machine, ("present", subject), True)
            if expected is False:
                assert subject not in view.skills, f"{subject} was removed, and is back"
            elif expected and subject in view.merged:
                assert subject in view.skills or view.is_held(subject), f"upstream's {subject} never arrived"
            elif expected and subject.startswith("own"):
                assert subject in view.skills or self._waits_by_name(view, subject), f"{subject} is lost"

    def _waits_by_name(self, view, subject):
        return any(subject in self.names[name.casefold()] for name in view.held)

    def _check_words(self, machine, view):
        for fact in self.facts(machine, "word"):
            _, subject, word = fact
            expected, text = self.value(machine, fact), view.skills.get(subject)
            for other, theirs in view.skills.items():
                assert other == subject or word not in theirs.words, (
                    f"{word} strayed from {subject} to {other}"
                )
            if text is None:
                is_explained = self._was_removed_with(machine, fact) or self._waits_by_name(view, subject)
                assert not expected or is_explained, f"{word} is lost with {subject}"
            elif expected is False:
                assert word not in text.words, f"{word} was undone, and is back in {subject}"
            elif expected and word not in text.words:
                # A value that lost to another machine's waits for `resolve`.
                assert word.startswith("h") and view.is_held(subject), f"{word} is lost from {subject}"

    def _was_removed_with(self, machine, fact):
        """Whether a person who had the lesson removed its skill."""
        removals = [event for event in self.events["present", fact[1]] if event in self.known[machine]]
        is_removed = self.value(machine, ("present", fact[1])) is not True
        taught = self.events[fact][0]
        return is_removed and any(not event.value and taught in event.past for event in removals)

    def _check_up_to_date(self, machine, view, subject):
        ours, theirs = view.skills[subject], view.merged[subject]
        assert ours.name == theirs.name, f"{subject} is called {ours.name}, and upstream's is {theirs.name}"
        assert view.states[ours.name] != "own", f"{subject} no longer follows upstream"
        for name in ours.fields.keys() | theirs.fields.keys():
            value = ours.fields.get(name, "")
            # To keep an edit against upstream, and also to revert it, leaves the value from before both.
            is_overruled = all(
                self.value(machine, fact)
                for fact in (("resolved", subject), ("edit reverted", subject, name))
            )
            assert value == theirs.fields.get(name, "") or value.startswith("h") or is_overruled, (
                f"{subject} is not held, and has {value or None} for upstream's {theirs.fields.get(name)}"
            )
