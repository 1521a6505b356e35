"""Why a tool call failed: the world's fault (transient), the machine's (setup), or the work's own (real)."""

import re

from skillforge.observe.calls import steps
from skillforge.observe.turn import Call, ErrorClass, Outcome

_DENIED = re.compile(
    r"\W*(?:tool_use_error>|error: )?(?:the user (?:doesn't want to|rejected|has specified a rule|denied)"
    r"|user (?:rejected|denied|declined|cancell?ed|did not allow)"
    r"|permission (?:to use .* has been|for this .* was) denied|permission denied by (?:the )?user"
    r"|claude requested permissions|(?:this )?command requires approval"
    r"|.{0,40}\b(?:blocked|denied|stopped|rejected) by (?:\w+ ){0,2}(?:hook|user|policy)|pretooluse:\S+ hook"
    r"|tool execution (?:was )?(?:blocked|denied))"
)
_INTERRUPTED = re.compile(
    r"(?:^|\n)\W*(?:request interrupted by user.*|(?:command|operation|tool execution) (?:was )?aborted"
    r"|(?:aborted|interrupted|cancell?ed) by (?:the )?user.*|aborted|keyboardinterrupt|operation cancell?ed.*"
    r"|skipped due to queued user message)\W*$"
)
_MISUSED = re.compile(
    r"invalid|validation|required|param|not found|not exist|enoent|timed out|timeout|failed"
)
_SEARCH = re.compile(r"(?:git )?(?:[ef]?grep|rg|pgrep)\b")
_SIGINT, _NOT_FOUND = 130, 127

_STATUS = r"(?:408|425|429|50[234]|52[0-49])"
_TRANSIENT = re.compile(
    # A number is a status only beside a word that says so.
    rf"(?:https?(?:/[\d.]+)?|status|code|error|returned|responded|response|received|got|http\w+)"
    rf"(?:[ _]?(?:code|status|with|error))*\W{{1,4}}e?{_STATUS}(?![\w/-]|[.,:]\d| (?:rows|bytes|items|lines))"
    rf"|\b{_STATUS} (?:server|client) error|\bhttp\W+(?:error )?500\b|internal server error"
    r"|too many (?:requests|connections|clients|concurrent)|service (?:is )?(?:currently )?unavailable"
    r"|bad gateway|gateway time-?out"
    r"|rate[ _-]?limit(?:ed|error|exceeded|[ _](?:error|exceeded|reached|hit)|\b)|throttl(?:ed|ing)"
    r"|rate exceeded|slow ?down|request ?limit ?exceeded|throughput ?exceeded|resource_exhausted"
    r"|overloaded(?:_error)?\b(?! (?:function|method|operator))|(?:at|over|insufficient|out of) capacity"
    r"|(?:server|service|system|model|backend) is (?:too |currently )?busy|high (?:demand|load|traffic)"
    r"|temporar(?:y|ily) (?:\w+ )?(?:failure|unavailable|error|unable|down|problem|disabled|blocked|deferred)"
    r"|(?:try|retry|come back|try again)\w* (?:\w+ ){0,3}(?:later|shortly|in (?:a (?:few|mo|min|while)|\d))"
    r"|retry[ -]after|please retry|transient|(?:under|down for|scheduled|undergoing) maintenance"
    r"|\be(?:connreset|connrefused|connaborted|timedout|sockettimedout|ai_again|netunreach|hostunreach"
    r"|notfound)\b|connection ?(?:was |has been |unexpectedly )?(?:reset|refused|aborted|closed|lost|broken"
    r"|dropped|error|terminated|failed|failure)|(?:lost|closed the|dropped the) connection|closed connection"
    r"|forcibly closed"
    r"|(?:could ?n[o']t|failed to|unable to|can(?:no|')t) (?:connect to|establish|reach\b|resolve host)"
    r"|name resolution|name or service not known|no such host|getaddrinfo|servfail|no route to host"
    r"|(?:network|host) (?:is )?(?:unreachable|down|error|failure|changed)|socket hang ?up"
    r"|hung up unexpectedly"
    r"|(?:connection|connect|read|request|operation|handshake|i/o|socket|gateway|network|lock wait|upstream"
    r"|dial|idle|pool)[ _]?(?:has |was )?(?:timed[ _]?out|time-?out(?:error|exception)?\b)"
    r"|timed? ?out (?:while )?(?:connecting|awaiting|reading|waiting for (?:a |the )?(?:conn|resp|server"
    r"|lock))|deadline[ _]?exceeded|client\.timeout|early eof|rpc failed|incomplete ?read"
    r"|remote ?disconnected|(?:server|peer|stream) (?:has )?(?:disconnected|gone away)"
    r"|empty reply from server|eof occurred in violation|transfer closed|(?:recv|send) failure"
    r"|ssl_error_syscall|unexpected (?:disconnect|eof while reading)|no healthy upstream"
    r"|upstream connect error|max retries exceeded|fetch failed|code ?[=:] ?unavailable|\bunavailable:"
    r"|statuscode\.unavailable|err_(?:connection|network|internet|timed|name_not)"
    r"|database (?:is locked|system is (?:starting|shutting|in recovery))|deadlock (?:detected|found)"
    r"|could not (?:get|acquire|obtain) (?:\w+ )?lock|could not serialize access"
    r"|leader (?:changed|not available)"
)
_SETUP = re.compile(
    r"command not found|: not found$|is not recognized as (?:an internal|the name)"
    r"|executable (?:file )?not found|(?:is|are|isn't|not) (?:not )?installed"
    r"|not (?:found )?(?:in|on) (?:your |the )?\W?path\b|spawn \S+ enoent|env: \S+ no such file"
    r"|bad interpreter|error while loading shared libraries|cannot open shared object"
    r"|executable doesn't exist|docker daemon|externally-managed-environment|no space left on device"
    r"|(?:api[ _-]?key|credentials?|access key|(?:auth|access|api|security|session) token|\w_(?:token"
    r"|key))\b.{0,40}(?:missing|not (?:set|found|valid|provided|configured)|invalid|expired|required"
    r"|must be set|revoked)|(?:missing|no|invalid|incorrect|expired|bad"
    r"|unable to locate)[ _](?:[\w-]+ )?(?:api[ _-]?key|credentials)|token (?:has |is )?expired|expiredtoken"
    r"|environment variable.{0,40}(?:not set|missing|required)|missing.{0,20} environment variable"
    r"|keyerror: '\w+_(?:key|token|secret)'|not (?:logged in|authenticated)|unauthori[sz]ed|unauthenticated"
    r"|authentication (?:failed|required|error)|authenticationerror|auth login|permission denied \(publickey"
    r"|could not read username|please tell me who you are|(?:http|status|error|code)\W{1,4}40[12]\b"
)
# Waiting cures a rate limit but not an empty account, though both answer 429.
_OUT_OF_CREDIT = re.compile(
    r"insufficient[ _](?:quota|credit|funds|balance)|credit balance|billing|payment required|docker daemon"
    r"|exceeded your (?:current |monthly )?quota"
    r"|quota (?:has been )?(?:exceeded|exhausted)(?!.*per (?:min|sec))"
)
# A verdict on the work itself, whatever words it quotes.
_VERDICT = re.compile(
    r"assert(?:ion)?(?:error| failed|\b)|^\W*(?:--- )?fail(?:ed)?:? +(?:\S+::|test|\S+\.(?:test|spec)\.|\()"
    r"|\b[1-9]\d* (?:tests? )?(?:failed|failing)\b|\bexpected\b.*\b(?:got|received|but|to (?:be|equal))\b"
    r"|^\W*(?:expected|received):"
    r"|\b(?:syntax|type|name|attribute|reference|index|indentation|zerodivision)error\b"
    r"|\berror(?: ts\d+|\[e\d+\])|:\d+:\d+:? +(?:error|[a-z]\d{3})|unrecognized (?:argument|option)"
    r"|unknown (?:flag|option)|syntax error|string to replace not found|failed to find expected lines"
)
_ERROR_LINE = re.compile(r"(?:[\w.]*(?:error|exception)|fatal|panic)\b ?[:\[]")
_CODE_OR_PATH = re.compile(r"\btest_\w+|(?<![\w/.-])[\w/.-]+\.(?:py|[jt]sx?|go|rs|rb|java|md|ya?ml|json)\b")
_ASIDE = re.compile(r"\W*(?:npm )?(?:warn|info\b|debug\b|note:|hint:|at \S|file \"|raise |\d+ ?\|)")
_PLAINLY_REAL = re.compile(r"no such file|not found|does not exist|permission denied|invalid|conflict")
_TAIL_CHARACTERS, _TAIL_LINES = 3000, 12
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def judge(call: Call, ran: bool = True) -> Outcome:
    """The outcome of a call that its host, or its exit code, reports as failed."""
    head, tail = call.output[:300].lower(), call.output[-200:].lower()
    if call.exit_code is None and _DENIED.match(head):
        return "denied"
    if call.exit_code == _SIGINT or (not (call.exit_code or 0) > 0 and _INTERRUPTED.search(tail)):
        return "unfinished"
    if not ran and not _MISUSED.search(head):
        return "denied"  # a hook's refusal, in the hook's own words
    if call.exit_code == 1 and not tail.strip() and _SEARCH.match("".join(steps(call.command)[-1:])):
        return "ok"  # "no match" is an answer
    return "setup" if call.exit_code == _NOT_FOUND else classify(call.output)


def classify(output: str) -> ErrorClass:
    """Judge the error that ended the command: the last line that names a cause decides."""
    text = _COLOUR.sub("", output[-_TAIL_CHARACTERS:]).lower()
    lines = [line for line in map(str.strip, text.splitlines()) if line and not _ASIDE.match(line)]
    for line in reversed(lines[-_TAIL_LINES:] or [text]):
        if _VERDICT.search(line):
            return "real"
        line = _CODE_OR_PATH.sub("file", line)
        if _OUT_OF_CREDIT.search(line):
            return "setup"
        if _TRANSIENT.search(line):
            return "transient"
        if _SETUP.search(line):
            return "setup"
        # A wrapper's "error: command failed" leaves the cause to an earlier line.
        wrapper = re.search(r"fail|exit|unable|could not|abort", line)
        if _PLAINLY_REAL.search(line) or (_ERROR_LINE.match(line) and not wrapper):
            return "real"
    return "real"
