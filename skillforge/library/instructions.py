"""Automatic additions to the files outside skills: instructions and memory."""

from collections.abc import Sequence

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.core.redact import new_secrets
from skillforge.core.text import one_line
from skillforge.skill.edit import add_rule, has_rule
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction


def add_instructions(
    transaction: Transaction, path: str, text: str, rules: Sequence[str], message: Message
) -> str:
    """Commit new rules to an instruction file. `text` is the real file's, since a dry run has no mirror."""
    name, new = path.rpartition("/")[2], text
    rules = [one_line(rule) for rule in rules if any(char.isalnum() for char in rule)]
    for rule in rules:
        if not has_rule(new, rule):
            new = add_rule(new, rule)
    if new == text:
        raise SkillforgeError(f"{name} already says that." if rules else "The rule is empty.")
    if secrets := new_secrets(text, new):
        raise SkillforgeError(f"{name} would hold a secret ({secrets[0].kind}).")
    return transaction.commit({path: File.of(new)}, message)


def start_file(transaction: Transaction, path: str, actor: str) -> None:
    why = "The file comes first, so that `git revert` can take out any entry alone."
    transaction.commit({path: File(b"")}, Message(f"Start {path}", "create", why=why, actor=actor))
