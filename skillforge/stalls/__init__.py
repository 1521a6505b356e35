"""Notice when an agent is busy but getting nowhere, by rules alone.

The hook runs this in a new process after every tool call. Importing `re`, `typing`, `dataclasses`, `json`
or `hashlib` costs more than all the work, so only `standalone` may use them.
"""
