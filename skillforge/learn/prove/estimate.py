"""What a run of tests will spend, said before it starts."""

from dataclasses import dataclass

from skillforge.learn.prove.cases import Case
from skillforge.learn.prove.guidance import Guidance
from skillforge.learn.prove.trials import Trials

# Guesses at what no count can know beforehand, in tokens.
_ANSWER = 400
_JUDGING = 300  # its instructions and schema
_MARK = 40


@dataclass
class Estimate:
    runner: str
    tokens_left: int  # of today's budget
    tests: int = 0
    cached: int = 0  # tests that need no call
    calls: int = 0  # if no trial is repeated
    tokens: int = 0
    most_calls: int = 0  # if every one is
    most_tokens: int = 0

    @classmethod
    def of(cls, trials: Trials) -> "Estimate":
        spent = trials.budget.spending()
        return cls(trials.runner.name, max(0, spent.token_cap - spent.tokens))

    def add_comparison(self, trials: Trials, case: Case, before: Guidance, after: Guidance) -> None:
        self.tests += 1
        if trials.is_settled(case, before, after):
            self.cached += 1
            return
        for guidance in [after] if before == after else [before, after]:
            missing = [
                one for one in range(2 * trials.majority - 1) if not trials.cached(case, guidance, one)
            ]
            self.add_trials(trials, case, guidance, int(0 in missing), len(missing))

    def add_load_check(self, tokens: int, most_calls: int) -> None:
        self.calls += bool(most_calls)
        self.tokens += bool(most_calls) * tokens
        self.most_calls += most_calls
        self.most_tokens += most_calls * tokens

    def add_trials(self, trials: Trials, case: Case, guidance: Guidance, least: int, most: int) -> None:
        calls, tokens = 1, trials.runner.tokens(guidance, case) + _ANSWER
        if case.expect:
            if not trials.judge:
                return  # it will not be run
            question = trials.judge.count_tokens("\n".join((case.prompt, *case.expect)))
            calls, tokens = 2, tokens + _JUDGING + question + _ANSWER + _MARK * len(case.expect)
        self.calls += least * calls
        self.tokens += least * tokens
        self.most_calls += most * calls
        self.most_tokens += most * tokens
