"""One reader for each host's transcript format."""

from skillforge.observe.readers.base import Reader
from skillforge.observe.readers.claude import ClaudeReader
from skillforge.observe.readers.codex import CodexReader
from skillforge.observe.readers.gemini import GeminiReader
from skillforge.observe.readers.neutral import NeutralReader
from skillforge.observe.readers.pi import PiReader

# The formats that are kept as JSON, by host.
READERS: dict[str, type[Reader]] = {
    reader.host: reader for reader in (ClaudeReader, CodexReader, GeminiReader, PiReader, NeutralReader)
}
