"""Messages typed while Claude Code is working, of which some versions log nothing but their queueing."""

import re

# The harness queues its notifications, in tags, and a slash command never reaches the model as typed.
_NOT_A_MESSAGE = re.compile(r"<\w+-[\w-]+[ >]|/[\w:-]+(?:\s|$)")


class Queue:
    """A message leaves the queue as the next prompt, into the turn under way, or back to the editor."""

    def __init__(self) -> None:
        self._waiting: list[str] = []
        self._delivered: list[str] = []

    def __bool__(self) -> bool:
        return bool(self._waiting or self._delivered)

    def feed(self, operation: object, text: str, reason: object) -> None:
        if operation == "enqueue" and text and not _NOT_A_MESSAGE.match(text):
            self._waiting.append(text)
        elif operation in ("remove", "popAll"):
            # Older versions do not say which message left, and deliver all that wait at once.
            left = [message for message in self._waiting if text in ("", message) or operation == "popAll"]
            self._waiting = [message for message in self._waiting if message not in left]
            if operation == "remove" and reason in (None, "absorbed_mid_turn"):
                self._delivered += left

    def discard(self, text: str) -> None:
        """Forget the messages in a text that has a line of its own in the log. Several may be joined."""
        lines = f"\n{text}\n"
        self._waiting = [message for message in self._waiting if f"\n{message}\n" not in lines]
        self._delivered = [message for message in self._delivered if f"\n{message}\n" not in lines]

    def prompted(self, text: str) -> None:
        """Take a prompt off the queue. One that never waited shows that the queue was lost, as by an exit."""
        waiting = self._waiting
        self.discard(text)
        if self._waiting == waiting:
            self._waiting = []

    def take_delivered(self) -> list[str]:
        delivered, self._delivered = self._delivered, []
        return delivered
