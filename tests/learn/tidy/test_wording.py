import pytest

from skillforge.learn.tidy.wording import lost_detail, says_all


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Keep summaries under 100 words.", "Summaries should be kept under 100 words."),
        ("Never push to `main`.", "Don’t push to `main`"),
        ("Always run the tests before committing.", "Before every commit, run tests."),
        ("Never log passwords.", "Passwords must not be logged."),
    ],
)
def test_a_turn_of_phrase_says_the_same(one, other):
    assert says_all(one, [other]) and says_all(other, [one])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Use pnpm for web and npm for api.", "Use npm for web and pnpm for api."),
        ("Never push.", "Never push to main."),
        ("Do not always rebase.", "Do not rebase."),
        ("Use https.", "Use http."),
        ("Test in production.", "Test in product."),
        ("Keep it < 5 MB.", "Keep it > 5 MB."),
        ("Wait 1.5 seconds.", "Wait 15 seconds."),
        ("Pass -v to it.", "Pass -V to it."),
        ("Run `rm -r a b`.", "Run `rm -r b`."),
        ("The backup failed.", "The backup fails."),
        ("Use plan A today.", "Use plan today."),
        ("Deploy on Fridays?", "Deploy on Fridays."),
        ("~~Use yarn.~~", "Use yarn."),
        ("Run cleanup in .", "Run cleanup in .."),
        ("Use ssh.", "Use sh."),
        ("Set the filter to all.", "Set the filter to al."),
        ("Only admins may deploy.", "Admins may only deploy."),
    ],
)
def test_a_small_difference_says_something_else(one, other):
    assert not says_all(one, [one, other]) and not says_all(other, [one, other])


@pytest.mark.parametrize(
    ("wording", "fault"),
    [
        ("If CI fails, do not run `make deploy` from ops/prod or page Platform for 30 minutes.", ""),
        ("If CI fails, do not run `make deploy` from ops/prod or page Platform for 3 minutes.", "'30'"),
        ("If CI fails, do not run `make deploy` from ops/ or page Platform for 30 minutes.", "'ops/prod'"),
        ("If CI fails, do not run `make` from ops/prod or page Platform for 30 minutes.", "'`make deploy`'"),
        ("If CI fails, do not run `make deploy` from ops/prod or page us for 30 minutes.", "'Platform'"),
        ("If CI fails, run `make deploy` from ops/prod or page Platform for 30 minutes.", "a negation"),
        ("Do not run CI or `make deploy` from ops/prod or page Platform for 30 minutes.", "'if'"),
    ],
)
def test_a_lost_detail_is_named(wording, fault):
    sources = ["If CI fails, do not run `make deploy` from ops/prod.", "Do not page Platform for 30 minutes."]
    assert lost_detail(wording, sources) == (fault and f"it loses {fault}")
