import dataclasses
import inspect
import pkgutil
import re
import runpy
from importlib import import_module

import pytest

import skillforge
from skillforge.core import limits
from tests.support.manual import DOCS, REFERENCE

GENERATED = runpy.run_path(str(DOCS / "generate.py"))["PAGES"]
METHODS, RESULTS = (DOCS / "python.md").read_text().split("## Methods of `Library`")[1].split("## Results")
INTERNAL = {"transcripts_sent"}  # it serves only the command `init`, and is not promised


@pytest.mark.parametrize("page", GENERATED)
def test_a_generated_page_is_current(page):
    assert (REFERENCE / page).read_text("utf-8") == GENERATED[page](), "Run `python docs/generate.py`."


def parameters(method):
    """As the page writes them: no types, double quotes, and … for a default that is a function."""
    _, *rest = inspect.signature(method).parameters.values()
    plain = inspect.Signature([one.replace(annotation=one.empty) for one in rest])
    return re.sub(r"<function .*? at 0x\w+>", "…", str(plain)).replace("'", '"')


def test_the_api_page_has_every_public_method_with_its_parameters():
    methods = inspect.getmembers(skillforge.Library, inspect.isfunction)
    public = {name: parameters(method) for name, method in methods if name[0] != "_" and name not in INTERNAL}

    assert dict(re.findall(r"`(\w+)(\(.*?\))`", METHODS)) == public


def test_results_have_the_fields_that_the_api_page_promises():
    names = [found.name for found in pkgutil.walk_packages(skillforge.__path__, "skillforge.")]
    modules = [import_module(name) for name in names if name.split(".")[1] not in ("__main__", "mcp", "web")]
    classes = {kind for module in modules for _, kind in inspect.getmembers(module, inspect.isclass)}
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*)", RESULTS, re.MULTILINE))

    assert set(re.findall(r"\| `\[?([A-Z]\w+)\]?` \|", METHODS)) - rows.keys() == {"None", "Path"}
    for name, row in rows.items():
        kinds = [kind for kind in classes if kind.__name__ == name and dataclasses.is_dataclass(kind)]
        promised = set(re.findall(r"`(\w+)`", row))
        assert any(promised <= {field.name for field in dataclasses.fields(kind)} for kind in kinds), name


def test_the_limits_page_states_every_limit():
    page = (REFERENCE / "limits.md").read_text()
    for name, value in vars(limits).items():
        if name.isupper() and name != "MEGABYTE":
            stated = f"{value // limits.MEGABYTE:,} MB" if name.endswith("_BYTES") else f"{value:,} "
            assert f" {stated}" in page, name
