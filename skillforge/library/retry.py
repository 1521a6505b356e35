"""Try one held skill again, and leave the others, and any update that waits on `vendor`, as they are."""

from dataclasses import replace

from skillforge.library.records import fork_path
from skillforge.library.shelf import Shelf
from skillforge.library.update import Policy, merge_vendor
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction


def retry_hold(transaction: Transaction, name: str, policy: Policy, message: Message) -> str | None:
    """The skill's name once merged, or None if it stays held."""
    shelf, trial = Shelf.of(transaction), transaction.side_line()
    # An update retries every hold, so on a side line the others are hidden from it.
    trial.commit({fork_path(other): None for other in shelf.holds() if other != name}, message)
    hidden = trial.tree
    outcomes = merge_vendor(trial, policy, shelf.merged.commit)
    if not outcomes or name in Shelf.of(trial).holds():
        return None
    (outcome,) = outcomes
    why = "\n".join(
        [f"It was held because {message.why}.", *(f"- review {place}" for place in outcome.review)]
    )
    changes = {path: trial.tree.entry(path) for path in hidden.changed_paths(trial.tree)}
    transaction.commit(changes, replace(message, why=why, skills=(outcome.name,)))
    return outcome.name
