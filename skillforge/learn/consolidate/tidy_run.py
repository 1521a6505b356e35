"""What consolidation and curation share: a run's model, its report, and how its changes are committed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

from skillforge.core.errors import BusyError, SkillforgeError
from skillforge.core.locks import alone
from skillforge.core.text import count
from skillforge.learn.consolidate.outcome import Whereabouts
from skillforge.learn.consolidate.tidy_model import TidyModel
from skillforge.learn.consolidate.verifying import NOT_NEEDED, Verdict
from skillforge.learn.runs import check_learning_is_on, new_run_id, program_for
from skillforge.library.context import Context
from skillforge.library.diffs import FileDiff
from skillforge.library.proposals import submit
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction


@dataclass(frozen=True)
class TidyChange:
    """One commit, or one proposal. After a dry run it has neither id."""

    subject: str
    waits: bool  # for a person's approval
    commit: str | None = None
    proposal: str | None = None
    removed: list[Whereabouts] = field(default_factory=list)
    diffs: list[FileDiff] = field(default_factory=list)


@dataclass
class Tidied:
    """What a tidying run did."""

    run: str
    changes: list[TidyChange] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)  # what the model suggested, and the checks stopped
    left_alone: list[str] = field(default_factory=list)
    tokens_before: int = 0  # estimated, in all that the run looked at
    tokens_after: int = 0
    model_calls: int = 0
    model_error: str = ""  # it stopped the work that needs a model, and nothing else
    undo: str | None = None

    def __str__(self) -> str:
        waiting = sum(change.waits for change in self.changes)
        parts = [count(len(self.changes) - waiting, "change"), count(waiting, "proposal")]
        tokens = f"about {self.tokens_before:,} tokens before and {self.tokens_after:,} after"
        return f"{', '.join(parts)}; {tokens}" + (f"; undo with `{self.undo}`" if self.undo else "")

    def line_for_schedule(self) -> str:
        """Sum up the run for the cycle. A model's failure is raised, so that the pass is tried again."""
        if self.model_error:
            raise SkillforgeError(f"{self.model_error} Without it: {self}.")
        return str(self)


@dataclass(frozen=True)
class TidyRun:
    context: Context
    op: str
    dry_run: bool
    model: TidyModel
    report: Tidied

    def message(
        self,
        subject: str,
        why: str,
        op: str = "",
        verdict: Verdict = NOT_NEEDED,
        skills: tuple[str, ...] = (),
    ) -> Message:
        model = self.model.name if self.model.calls else ""
        trailers = {"Run": self.report.run, "Model": model, "Verified": verdict.word}
        return Message(subject, op or self.op, skills, why, actor="curator", trailers=trailers)

    def remember(self, questions: Iterable[object]) -> None:
        """Note what the model has considered, unless this is a dry run."""
        if not self.dry_run:
            self.model.remember(questions)

    def make(
        self,
        subject: str,
        build: Callable[[Transaction], object],
        diffs: list[FileDiff],
        review: bool = False,
        removed: Sequence[Whereabouts] = (),
    ) -> bool:
        """Commit or propose one change, and say whether it is, or would be, in force."""
        review = review or self.context.settings.autonomy == "review"

        def build_head(transaction: Transaction) -> str:
            build(transaction)
            return transaction.head

        try:
            proposal = submit(self.context, build, self.dry_run, review=True).proposal if review else None
            commit = None if review else self.context.write(build_head, self.dry_run)
        except BusyError:
            raise
        except SkillforgeError as error:
            self.report.left_alone.append(f"{subject}: {error.message}")
            return False
        if self.dry_run:
            commit = proposal = None
        self.report.changes.append(TidyChange(subject, review, commit, proposal, list(removed), diffs))
        return not review


@contextmanager
def tidy_run(context: Context, op: str, dry_run: bool) -> Iterator[TidyRun]:
    """Hold the lock for one run, and complete its report. A model's failure is raised if nothing changed."""
    check_learning_is_on(context)
    model, report = TidyModel(context), Tidied(new_run_id(context))
    busy = f"Another process is running `{op}` for the agent {context.agent}."
    with nullcontext() if dry_run else alone(context.home, f"{context.agent}.{op}", busy):
        yield TidyRun(context, op, dry_run, model, report)
    if model.failure:
        if not report.changes:
            raise model.failure
        report.model_error = model.failure.message
    report.model_calls = model.calls
    if any(change.commit for change in report.changes):
        report.undo = f"{program_for(context.agent)} revert --run {report.run}"
