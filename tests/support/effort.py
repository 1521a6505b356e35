"""How hard the tests try: a seeded sample in `make test`, and everything under the longer targets."""

import os

IS_EXHAUSTIVE = os.environ.get("SKILLFORGE_TEST_EXHAUSTIVE") == "1"
