"""Scripted verifiers of rewrites."""

import json


def judging(verdict, reason="As scripted."):
    """A reply that gives every rewrite the same verdict."""

    def reply(request):
        rewrites = json.loads(request.user[request.user.index("\n") :])
        return {
            "verdicts": [
                {"rewrite": one["rewrite"], "reason": reason, "verdict": verdict} for one in rewrites
            ]
        }

    return reply
