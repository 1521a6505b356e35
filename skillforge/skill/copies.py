"""Mark a copy of a Markdown file with its digest, to tell whether somebody has edited it."""

import hashlib


def marked(data: bytes, label: str) -> bytes:
    return data + f"\n<!-- {label} {hashlib.sha256(data).hexdigest()[:16]} -->\n".encode()


def is_unedited(data: bytes, label: str) -> bool:
    return data == marked(data.rpartition(b"\n<!-- ")[0], label)
