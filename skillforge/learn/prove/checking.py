"""What `check` says of the files under `tests/`."""

from collections.abc import Iterator

from skillforge.learn.prove.cases import read_cases
from skillforge.library import layout
from skillforge.library.reading import Problem
from skillforge.library.revision import Revision
from skillforge.library.skill_tests import tests_in


def problems(revision: Revision) -> Iterator[Problem]:
    """Name each test that would never be run."""
    for name in revision.tree.children(layout.TESTS):
        if name == layout.MEMORY_TESTS or revision.has(name):
            for path, fault in read_cases(revision, name)[1]:
                yield Problem(name, f"{path} is malformed: {fault}")
        else:
            for path in sorted(tests_in(revision.tree, name)):
                yield Problem(
                    name, f"there is no such skill, so {layout.tests_path(name)}/{path} is never run"
                )
