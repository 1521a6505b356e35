"""What a command line does, near enough: which programs it runs, and whether it reads or writes files."""

_READERS = frozenset(("cat", "head", "tail", "nl", "sed", "bat", "less", "more", "Get-Content"))
_LOOKERS = _READERS | {"ls", "grep", "rg", "find", "wc", "pwd", "which", "tree", "stat", "echo", "printf"}
_EDITORS = frozenset(("patch", "apply_patch", "edit", "insert", "create"))
_WRITERS = _EDITORS | {"mv", "cp", "rm", "mkdir", "touch", "tee", "ln", "chmod"}
_GIT_WRITERS = frozenset(("add", "mv", "rm", "apply", "checkout", "restore", "stash", "reset", "commit"))
_WRITING_CODE = (".write(", ".write_text(", ".writelines(", "writeFile")
_PREPARATIONS = frozenset(("cd", "export", "source", ".", "set", "sleep", "conda"))
_LAUNCHERS = frozenset(("sudo", "env", "time", "timeout", "do", "then"))
_SEPARATORS = str.maketrans(";&()", "\n\n\n\n")
_LONGEST = 4000


class Command:
    def __init__(self, line: str) -> None:
        pipelines = _unquoted(line[:_LONGEST]).replace("2>&1", "").replace("||", ";").translate(_SEPARATORS)
        stages = [[_words(stage) for stage in one.split("|")] for one in pipelines.split("\n")]
        every = [words for pipeline in stages for words in pipeline if words]
        # Later stages of a pipeline only filter what the first one gives.
        work = [first for first, *_ in stages if first and first[0] not in _PREPARATIONS]
        main = next((words for words in work if words[0] not in _LOOKERS), work[-1] if work else [""])
        self.program = main[0]
        self.main = " ".join(main)
        self.waits = any(words[0] in ("sleep", "wait") for words in every)
        self.commits = any(words[0] == "git" and "commit" in words for words in every)
        self.targets = [target for words in every for target in _targets(words)]
        self.writes = bool(self.targets) or any(map(_writes, every)) or any(c in line for c in _WRITING_CODE)
        self.looks = self.program in _LOOKERS and not self.writes
        reads = self.looks and all(words[0] in _READERS for words in work)
        operands = [
            word for word in main[1:] if not (word[0] in "-+>" or word.isdigit() or word == "/dev/null")
        ]
        self.file_read = operands[-1] if reads and operands else ""


def _unquoted(line: str) -> str:
    """Without here-documents, and with each quotation made one plain word."""
    kept, closing = [], ""
    for row in line.replace("\\\n", " ").split("\n"):
        if closing:
            closing = "" if row.strip() == closing else closing
            continue
        kept.append(row)
        if marker := row.partition("<<")[2].split():
            closing = marker[0].strip("-'\"\\")
    rest, plain = "\n".join(kept), []
    while quotes := [found for mark in "'\"" if (found := rest.find(mark)) >= 0]:
        before, mark, rest = rest.partition(rest[min(quotes)])
        quoted, _, rest = rest.replace("\\" + mark, "").partition(mark)
        plain += [before, "".join(char if char.isalnum() or char in "./-" else "_" for char in quoted)]
    return "".join(plain) + rest


def _words(stage: str) -> list[str]:
    """From the program's name on."""
    words = stage.replace(">", " > ").replace(">  >", ">").split()
    for index, word in enumerate(words):
        if not (word in _LAUNCHERS or "=" in word or word[0].isdigit()):
            return [word.rpartition("/")[2], *words[index + 1 :]]
    return []


def _targets(words: list[str]) -> list[str]:
    following = [words[index + 1] for index, word in enumerate(words[:-1]) if word == ">"]
    return [target for target in following if not target.startswith("/dev/")]


def _writes(words: list[str]) -> bool:
    program, *rest = words
    if program in ("sed", "perl"):
        return any(word.startswith(("-i", "-pi", "--in-place")) for word in rest)
    return program in _WRITERS or (program == "git" and not _GIT_WRITERS.isdisjoint(rest[:3]))
