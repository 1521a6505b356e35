"""Set-up that is built once, and copied for each test."""

import shutil
from copy import deepcopy


class Copies:
    """Fresh copies of what `build(place)` made. All take that place, since libraries name their sources."""

    def __init__(self, folder, build):
        self._place, self._saved = folder / "world", folder / "saved"
        self._made = build(self._place)
        shutil.copytree(self._place, self._saved, symlinks=True)

    def fresh(self):
        shutil.rmtree(self._place)
        shutil.copytree(self._saved, self._place, symlinks=True)
        return deepcopy(self._made)
