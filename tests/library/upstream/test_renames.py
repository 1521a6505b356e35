from tests.support.library import git, skill_text

RULE = "Always date the notes."
VAT = "# Value added tax\n\nLook up the country's rate, and apply it to each net line.\n\nRound only once.\n"


def results(ran):
    return {skill["name"]: skill["result"] for skill in ran.json["agents"][0]["skills"]}


def test_a_rename_is_followed_through_history_and_a_dropped_skill_is_paired_with_nothing(forge, upstream):
    forge("add", f"file://{upstream}")  # a remote, of which only the tip is fetched at first
    forge.teach("notes", RULE)
    forge.teach("review", "Never approve on a Friday.")
    git(upstream.path, "checkout", "-qb", "topic")
    upstream.rename("notes", "vat")
    upstream.commit({"skills/vat/SKILL.md": skill_text("vat", VAT)})
    git(upstream.path, "checkout", "-q", "main")
    payroll = skill_text("payroll", "Pay everyone before the month ends.\n", "Run the monthly payroll.")
    upstream.commit({"skills/review": None, "skills/payroll/SKILL.md": payroll})
    git(upstream.path, "merge", "-q", "topic")
    ran = forge("update", "--json")
    assert results(ran) == {"payroll": "added", "review": "kept", "vat": "renamed"}
    assert not any(skill["successors"] for skill in ran.json["agents"][0]["skills"])
    assert RULE in forge.text("vat")
    assert "Round only once." in forge.text("vat")

    forge("revert", "HEAD")
    assert sorted(forge.skills()) == ["notes", "review"]
    assert RULE in forge.text("notes")


def test_one_skill_is_updated_alone_and_the_rest_later(stocked, upstream):
    stocked.teach("notes", RULE)
    upstream.edit("review", "step 5", "stage five")
    upstream.rename("notes", "minutes")
    upstream.commit({"skills/payroll/SKILL.md": skill_text("payroll", "Pay everyone.\n")})
    assert results(stocked("update", "notes", "--json")) == {"minutes": "renamed"}
    assert RULE in stocked.text("minutes")
    assert results(stocked("update", "minutes", "--json")) == {}
    assert results(stocked("update", "--json")) == {"payroll": "added", "review": "taken"}
    upstream.commit({"skills/review": None, "skills/payroll": None})
    assert results(stocked("update", "review", "--json")) == {"review": "removed"}

    assert "one bundle" in stocked.refuses("update", "minutes", "--ref", "main")
    assert "minutes" in stocked.refuses("update", "minuets")
    stocked("new", "mine", "--description", "Mine.")
    assert "skillforge attach mine" in stocked.refuses("update", "mine")


def test_the_report_leads_with_a_summary_and_names_a_link_that_a_rename_broke(stocked, upstream):
    stocked.teach("review", "First read [the notes](../notes/SKILL.md).", "--section", "Steps")
    upstream.rename("notes", "minutes")
    upstream.edit("review", "8 of review.\n", "8 of review.\n9. Sign it.\n")
    upstream.commit({f"skills/new{n}/SKILL.md": skill_text(f"new{n}", f"Topic {n}.\n") for n in range(30)})
    assert "renumbered the steps" in stocked("update", "--dry-run", "--verbose").out
    summary, link, *rest = stocked("update").out.splitlines()
    assert summary.endswith(": 30 added, 1 merged, 1 renamed")
    assert link == "  dead link: review/SKILL.md links to ../notes/, and notes is now minutes"
    assert len(rest) == 5
    assert "minutes (was notes)" in rest[3]


def test_a_logo_that_every_skill_has_makes_no_rename(forge, upstream):
    logo = "<svg>" + " ".join(f"M{n} L{n + 1}" for n in range(500)) + "</svg>"
    upstream.commit({"skills/notes/logo.svg": logo})
    forge("add", upstream)
    forge.teach("notes", RULE)
    upstream.commit(
        {"skills/notes": None, "skills/vat/SKILL.md": skill_text("vat", VAT), "skills/vat/logo.svg": logo}
    )
    assert results(forge("update", "--json")) == {"notes": "kept", "vat": "added"}
