import random

import pytest

from skillforge.observe.regression import Rate, chance_of_rise, worst_step


def history(generator, shares, uses=15):
    return [Rate(sum(generator.random() < share for _ in range(uses)), uses) for share in shares]


def test_fishers_tea_tasting():
    assert chance_of_rise(Rate(0, 4), Rate(4, 4)) == pytest.approx(1 / 70)
    assert chance_of_rise(Rate(1, 4), Rate(3, 4)) == pytest.approx(17 / 70)


def test_noise_seldom_blames_a_commit():
    generator = random.Random(1)
    steady = ({name: history(generator, [0.2] * 8) for name in "ab"} for _ in range(300))
    assert sum(worst_step(series) is not None for series in steady) <= 15


def test_a_real_step_is_usually_placed_on_its_commit():
    generator = random.Random(2)
    steps = [worst_step({"a": history(generator, [0.1] * 3 + [0.6] * 3)}) for _ in range(200)]
    assert sum(step is not None and step.version == 3 for step in steps) >= 170
