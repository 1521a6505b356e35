"""Each case is the base, ours, theirs, and the results of choosing ours and theirs. " / " parts lines."""

import pytest

from skillforge.core.files import File
from skillforge.merge import Prefer, merge_folders

SHOWN = "``` / <<<<<<< ours / left / ======= / right / >>>>>>> theirs / ```"
STEPS = "1. Open the form. / 2. Fax a copy. / 3. Wait 30 seconds. / 4. Sign it."
TABLE = "| Step | Wait | Form | / |---|---|---| / "


def number_and(base, theirs):
    """We change 30 to 60. They change it to 35, and make one more edit, which stays whoever wins."""
    return base, base.replace("30", "60"), theirs, theirs.replace("35", "60"), theirs


def replaced(template, base, ours, theirs):
    return [template.format(side) for side in (base, ours, theirs, ours, theirs)]


CASES = {
    "markers shown in a block": replaced("Wait {} seconds. /  / " + SHOWN, 30, 60, 35),
    "markers shown in the disputed block": replaced(SHOWN.replace("left", "wait {}"), 30, 60, 35),
    "markers shown as prose": replaced("<<<<<<< ours / Wait {}. / ======= / b / >>>>>>> theirs", 30, 60, 35),
    "underlined heading": replaced(
        "{} /  / Text.", "Timing / ------", "Waiting / =======", "Delays / ------"
    ),
    "sentence deleted": number_and("Wait 30 seconds. Sign it. Fax a copy.", "Wait 35 seconds. Sign it."),
    "next sentence deleted": number_and("Set it to 30. Fax a copy. Sign it.", "Set it to 35. Sign it."),
    "first sentence deleted": number_and("Fax a copy. Wait 30 seconds.", "Wait 35 seconds."),
    "sentence added": number_and("Wait 30 seconds.", "Wait 35 seconds. Then sign it."),
    "same sentence": number_and("Wait 30 seconds for the blue form.", "Wait 35 seconds for the red form."),
    "wrapped": number_and("Wait 30 seconds and / then sign. Fax it.", "Wait 35 seconds and / then sign."),
    "quotation": number_and("> Wait 30 seconds. / > Fax a copy. / > Sign.", "> Wait 35 seconds. / > Sign."),
    "chinese": number_and("等待30秒。传真副本。签名。", "等待35秒。签名。"),
    "bullet": number_and("- Wait 30 seconds. Fax a copy. / - Sign.", "- Wait 35 seconds. / - Sign."),
    "step deleted": number_and(STEPS, "1. Open the form. / 2. Wait 35 seconds. / 3. Sign it."),
    "step added": number_and("1. Wait 30 seconds. / 2. Sign.", "1. Open. / 2. Wait 35 seconds. / 3. Sign."),
    "cell": number_and(TABLE + "| a | 30 | blue |", TABLE + "| a | 35 | red |"),
    "column": number_and("|A|B| / |-|-| / |a|30|", "|A|B|C| / |-|-|-| / |a|35|x|"),
    "code line deleted": number_and("``` / sleep 30 / fax / sign / ```", "``` / sleep 35 / sign / ```"),
    "code line edited": number_and("``` / sleep 30 / use blue / ```", "``` / sleep 35 / use red / ```"),
    "code line added": number_and("``` / sleep 30 / ```", "``` / sleep 35 / sign / ```"),
    "description": number_and(
        '--- / description: "Waits 30 seconds. Faxes: a copy." / ---',
        '--- / description: "Waits 35 seconds." / ---',
    ),
    "nested key": number_and(
        "--- / metadata: /   wait: 30 /   form: blue / ---",
        "--- / metadata: /   wait: 35 /   form: red / ---",
    ),
    "list in frontmatter": number_and(
        "--- / tags: / - wait 30 / - fax / - sign / ---", "--- / tags: / - wait 35 / - sign / ---"
    ),
    "disputed step deleted with its neighbour": (
        STEPS,
        STEPS.replace("30", "60"),
        "1. Open the form. / 2. Sign it.",
        "1. Open the form. / 2. Wait 60 seconds. / 3. Sign it.",
        "1. Open the form. / 2. Sign it.",
    ),
    "disputed sentence deleted with its neighbour": (
        "Open it. Fax a copy. Wait 30 seconds. Sign it.",
        "Open it. Fax a copy. Wait 60 seconds. Sign it.",
        "Open it. Sign it.",
        "Open it. Wait 60 seconds. Sign it.",
        "Open it. Sign it.",
    ),
    "section deleted": (
        "## A /  / One. /  / ## B /  / Fax it. /  / Then: /  / - Wait 30 seconds. / - Sign.",
        "## A /  / One. /  / ## B /  / Fax it. /  / Then: /  / - Wait 60 seconds. / - Sign.",
        "## A /  / One.",
        "## A /  / One. /  / ## B /  / Then: /  / - Wait 60 seconds.",
        "## A /  / One.",
    ),
    "table deleted": (
        f"Intro. /  / {TABLE}| b | 5 | red | / | a | 30 | blue | /  / End.",
        f"Intro. /  / {TABLE}| b | 5 | red | / | a | 60 | blue | /  / End.",
        "Intro. /  / End.",
        f"Intro. /  / {TABLE}| a | 60 | blue | /  / End.",
        "Intro. /  / End.",
    ),
    "lesson beside a deleted bullet": (
        "- Open it. / - Wait 30 seconds.",
        "- Open it. / - Wait 60 seconds. / - Use ink.",
        "- Open it.",
        "- Open it. / - Wait 60 seconds. / - Use ink.",
        "- Open it. / - Use ink.",
    ),
    "rival additions": (
        "- Open it.",
        "- Open it. / - **Wait**: 60 seconds. / - Use ink.",
        "- Open it. / - **Wait**: 35 seconds. / - Sign.",
        "- Open it. / - Sign. / - **Wait**: 60 seconds. / - Use ink.",
        "- Open it. / - **Wait**: 35 seconds. / - Sign. / - Use ink.",
    ),
    "both replace a paragraph": replaced(
        "# A /  / {}", "Do it.", "Ask first. /  / Then wait.", "Run. /  / Read."
    ),
    "a unit goes with its number": replaced("Wait {}.", "30 seconds", "60 seconds", "2 minutes"),
    "negation": replaced("{}.", "Do run it on Friday", "Never run it on Friday", "Do run it on Monday"),
    "a moved sentence stands once": replaced(
        "{}",
        "Wait 30 seconds. Open the form. Sign it.",
        "Wait 60 seconds. Open the form. Sign it.",
        "Open the form. Sign it. Wait 35 seconds.",
    ),
    "a new sentence that happens to have the words cut from the disputed one": (
        "Open the form. Wait 30 seconds at the desk for the blue ink.",
        "Open the form. Wait 60 seconds at the desk for the blue ink.",
        "Never let a guest ask for blue ink in this room. Open the form. Wait 35 seconds at the desk.",
        "Never let a guest ask for blue ink in this room. Open the form. Wait 60 seconds at the desk.",
        "Never let a guest ask for blue ink in this room. Open the form. Wait 35 seconds at the desk.",
    ),
    "a line that both added stands once": replaced(
        "``` / {} / ```", "run a", "set -e /   run b", "  set -e / run c"
    ),
    "a deleted sentence does not come back in a split paragraph": replaced(
        "{}",
        "Open the blue form and fill in every field of it. Fax a copy to them.",
        "Open the blue form and fill in every field of it.",
        "Open the blue form and fill in every field of it. /  / Fax a copy to them.",
    ),
    "a bullet moved to two places": replaced(
        "Wait {0[3]}. /  / ## A /  / - One. / {0[0]} / ## B /  / - Six. / {0[1]} / ## C /  / - Far.{0[2]}",
        ("- Fax the blue form. / ", "", "", 30),
        ("", "- Fax the blue form. / ", "", 60),
        ("", "", " / - Fax the blue form.", 35),
    ),
    "nested code apart from the disputed line": number_and(
        "``` / sleep 30 / ```", "``` / if ok; then /   sign / fi /  / sleep 35 / ```"
    ),
    "a new line of code that repeats the disputed one's words": (
        "``` / wait 30 for the blue form to come / b / c / ```",
        "``` / wait 60 for the blue form to come / b / c / ```",
        "``` / b / c / log that we got the blue form to come / ```",
        "``` / wait 60 for the blue form to come / b / c / log that we got the blue form to come / ```",
        "``` / b / c / log that we got the blue form to come / ```",
    ),
    "a line of code that they moved and edited": replaced(
        "``` / {} / ```", "sleep 30 / b / c", "sleep 60 / b / c", "b / c / sleep 35"
    ),
    "a kept heading does not part a list": (
        "# T /  / ## Look 30 /  / Look for the blue form in the top drawer. /  / ## End /  / Stop.",
        "# T /  / ## Look 60 /  / Look for the blue form in the top drawer. /  / ## End /  / Stop.",
        "# T /  / 1. Sit. / 2. Look for the blue form in the top drawer. / 3. Sign. /  / ## End /  / Stop.",
        "# T /  / ## Look 60 /  / 1. Sit. / 2. Look for the blue form in the top drawer. / 3. Sign. /  / "
        "## End /  / Stop.",
        "# T /  / 1. Sit. / 2. Look for the blue form in the top drawer. / 3. Sign. /  / ## End /  / Stop.",
    ),
    "code keeps its guard": replaced(
        "``` / start / {}```", "if ok; then /   rm a / fi / ", "if ok; then /   rm b / fi / ", ""
    ),
}


def text(lines):
    return lines.replace(" / ", "\n") + "\n"


def chosen(sides, prefer, path="SKILL.md"):
    result = merge_folders(*({path: File.of(side)} for side in sides), prefer=prefer)
    assert list(result.conflicts) == [path]
    return result.files[path].text


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_choice_settles_only_what_is_in_dispute(case):
    base, ours, theirs, for_ours, for_theirs = map(text, case)
    assert chosen((base, ours, theirs), Prefer.OURS) == for_ours
    assert chosen((base, ours, theirs), Prefer.THEIRS) == for_theirs
    assert sorted(chosen((base, theirs, ours), Prefer.THEIRS).split("\n")) == sorted(for_ours.split("\n"))


@pytest.mark.parametrize(
    "save", [lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.removesuffix("\n")]
)
def test_a_choice_keeps_the_way_that_the_file_is_saved(save):
    for name in ("underlined heading", "step deleted", "description", "code line deleted"):
        *sides, expected, _ = (save(text(side)) for side in CASES[name])
        assert chosen(sides, Prefer.OURS) == expected


@pytest.mark.parametrize(
    ("path", "case"),
    [
        ("run.sh", ("sleep 30 / fax / sign", "sleep 60 / fax / sign", "sleep 35 / sign", "sleep 60 / sign")),
        ("a.json", ('{ / "a": 1 / }', '{ / "a": 2 / }', '{ / "a": 1, / "b": 3 / }', '{ / "a": 2 / }')),
    ],
)
def test_other_files_are_settled_by_lines_that_stand_alone(path, case):
    *sides, expected = map(text, case)
    assert chosen(sides, Prefer.OURS, path) == expected


@pytest.mark.parametrize(
    "case",
    [
        ("- Port 30. / - Old.", "- Port 60. / - Old.", "- Port 35.", "- Port 60. / - Port 35."),
        ("- A. / - Port 30. / - Old.", "- A. / - Port 60. / - Old.", "- A.", "- A. / - Port 60."),
        ("Port 30.", "Port 60.", "Port 35.", "Port 60. /  / Port 35."),
        ("a: 1 / b: 30", "a: 1 / b: 60", "a: 1 / b: 35", "a: 1 / b: 60 / b: 35"),
        (
            "1. Port 30. / 2. B.",
            "1. Port 60. / 2. B.",
            "1. Port 35. / 2. B.",
            "1. Port 60. / 2. Port 35. / 3. B.",
        ),
        ("``` / a 30 / ```", "``` / a 60 / ```", "``` / a 35 / ```", "``` / a 60 / a 35 / ```"),
        ("Timing / ---", "Waiting / =======", "Delays / ---", "Waiting / ======= /  / Delays / ---"),
    ],
)
def test_keeping_both_keeps_each_wording_and_nothing_that_was_deleted(case):
    *sides, expected = map(text, case)
    assert chosen(sides, Prefer.BOTH, "MEMORY.md") == expected


@pytest.mark.parametrize("prefer", [Prefer.OURS, Prefer.BOTH])
def test_a_block_that_they_turned_into_prose_is_kept_whole(prefer):
    """They reuse its words, which once led to a choice by lines that kept only its opening fence."""
    block = "``` / Wait {} seconds, then sign the blue form in ink. /  / Which one? / ```"
    rest = " /  / ## Steps /  / 1. Sit. / 2. Run: /    ```sh /    ls /    ``` / 3. Stand."
    base, ours = (text("## Ask /  / " + block.format(number) + rest) for number in (30, 60))
    theirs = text("## Ask /  / Always sign the blue form in ink, and ask this: /  / Be patient." + rest)
    merged = chosen((base, ours, theirs), prefer)
    assert text(block.format(60)) in merged and merged.count("```") == 4 and merged.endswith(text(rest))


def test_a_choice_within_a_block_keeps_its_fences_a_pair():
    base = "```` / a 30 / b / c / z / ````"
    ours, theirs = base.replace("30", "60"), "```md / new /   a 35 / b / c / z / ```"
    for prefer in Prefer:
        merged = chosen(map(text, (base, ours, theirs)), prefer)
        fences = [line.rstrip("md") for line in merged.split() if line.startswith("`")]
        assert fences[::2] == fences[1::2]


def test_a_choice_by_lines_never_drops_a_rule_that_they_added_nearby():
    base = "- Wait 30 seconds, then sign the blue form in ink."
    theirs = "Lock every door. /  / ``` / pen --new # as we sign the blue form in ink / open desk: / ```"
    merged = chosen(map(text, (base, base.replace("30", "60"), theirs)), Prefer.OURS)
    assert "Wait 60" in merged and "Lock every door." in merged
