"""Notice a request that keeps coming back."""

from collections import defaultdict
from itertools import islice

CONVERSATIONS = 3
REMEMBERED = 5000
_SIMILAR = 0.5  # shared terms over all terms
_CANDIDATES = 200  # for each term, the latest first


class Requests:
    """The latest requests that succeeded with no skill, by turn."""

    def __init__(self) -> None:
        self._requests: dict[str, tuple[str, frozenset[str]]] = {}
        self._by_term: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def add(self, turn: str, conversation: str, terms: frozenset[str]) -> None:
        self.forget(turn)
        self._requests[turn] = (conversation, terms)
        for term in terms:
            self._by_term[term][turn] = None
        if len(self._requests) > REMEMBERED:
            self.forget(next(iter(self._requests)))

    def forget(self, turn: str) -> None:
        for term in self._requests.pop(turn, ("", ()))[1]:
            del self._by_term[term][turn]
            if not self._by_term[term]:
                del self._by_term[term]

    def is_repeated(self, conversation: str, terms: frozenset[str]) -> bool:
        seen = {conversation}
        # A similar request has at least half of these terms, so it has one of the rarer half.
        rarest = sorted(terms, key=lambda term: (len(self._by_term.get(term, ())), term))
        for term in rarest[: len(terms) // 2 + 1]:
            for turn in islice(reversed(self._by_term.get(term, {})), _CANDIDATES):
                where, theirs = self._requests[turn]
                if where not in seen and len(terms & theirs) >= _SIMILAR * len(terms | theirs):
                    seen.add(where)
                    if len(seen) >= CONVERSATIONS:
                        return True
        return False
