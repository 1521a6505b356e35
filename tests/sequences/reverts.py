"""What the model expects once a commit is reverted, by the library or by plain git."""

from tests.sequences.model import EITHER, version


def record_revert(run, commit, is_plain=False):
    """What the commit added is undone, what it took away is back, and nothing else has changed."""
    machine, before, after = run.machine, run.view, run.machine.view()
    old, new = (machine.skills_at(one) for one in (commit.parent_ids[0], commit.id))
    shipped = [machine.skills_at(machine.merged_at(one)) for one in (commit.parent_ids[0], commit.id)]
    record_bundles(run, commit, after, is_plain)
    for subject in shipped[1].keys() - shipped[0].keys() - new.keys() - after.skills.keys():
        run.set(("present", subject), EITHER)  # it waited for its name, and reverting that declines it
    for subject in after.merged.keys() - after.skills.keys() if "This reverts" in commit.message else ():
        if after.is_held(subject) and after.subject_of(after.merged[subject].name):
            run.set(("present", subject), EITHER)  # a redo lets it wait for its name again
    for subject in old.keys() | new.keys() | before.skills.keys() | after.skills.keys():
        run.set(("touched", subject), True)
        until = version(after, subject) if subject in after.merged or subject.startswith("s") else ()
        if is_plain:
            allow_for_git(run, subject, commit, old.get(subject) if subject not in new else None)
        if subject in old and subject in new:
            record_words(run, subject, old[subject], new[subject], after, until)
        if subject in new and subject not in old and subject not in after.skills:
            for word in new[subject].words if is_plain else ():  # git took these away with the file
                run.set(("word", subject, word), EITHER)
            run.set(("present", subject), False, () if commit.message.startswith("Restore") else until)
        elif subject in after.skills.keys() - before.skills.keys():
            assert (subject in old and subject not in new) or subject not in before.merged, (
                f"the revert brought back {subject}"
            )
            run.bring_back(subject)
        elif subject in before.skills and before.bundles <= after.bundles:
            was_touched = any(one.get(subject) != other.get(subject) for one, other in ((old, new), shipped))
            is_same = subject in after.skills and after.skills[subject].words == before.skills[subject].words
            assert was_touched or is_same, f"the revert changed {subject}, which the commit did not"
    return after


def record_bundles(run, commit, after, is_plain):
    machine = run.machine
    for name in run.view.bundles ^ after.bundles:
        run.set(("bundle", name), True) if name in after.bundles else run.drop_bundle(name)
    if not is_plain and len(commit.parents) > 1:
        had, has = (machine.bundles_at(machine.merged_at(one)) for one in (commit.parent_ids[0], commit.id))
        assert had - has <= after.bundles, "the bundle did not come back"


def allow_for_git(run, subject, commit, deleted):
    """Git works on files alone. `deleted` is the skill's text before the commit, if that deleted it."""
    ours = run.view.skills.get(subject)
    words = [fact for fact in run.model.facts(run.machine, "word") if fact[1] == subject]
    if deleted and ours:  # git joins the old text to the present one
        run.set(("resolved", subject), True)
        for name in deleted.fields.keys() | ours.fields.keys():
            run.set(("edit reverted", subject, name), True)
    for fact in words:
        waited_in_the_merge = ours and len(commit.parents) > 1 and fact[2] not in ours.words
        if deleted or (waited_in_the_merge and run.model.value(run.machine, fact)):
            run.set(fact, EITHER)


def record_words(run, subject, old, new, after, until):
    if subject in after.skills and old != new:
        run.set(("present", subject), True)
    for name in old.fields.keys() | new.fields.keys():
        values = old.fields.get(name, ""), new.fields.get(name, "")
        if values[0] != values[1] and any(value.startswith("h") for value in values):
            run.set(("edit reverted", subject, name), True)
    if subject not in after.skills:
        return
    for word in new.words - old.words:
        if word[0] in "lh":
            run.set(("word", subject, word), False)
            # To revert a `resolve` puts the word back in its dispute, so the next one may redo it.
            run.set(("waits again", subject, word), run.machine.has_in_dispute(word))
        elif subject in after.merged and word in after.merged[subject].words:
            run.set(("word", subject, word), False, until)
    for word in old.words - new.words:
        run.set(("word", subject, word), True if word[0] in "lh" else EITHER)
