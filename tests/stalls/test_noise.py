import pytest

from skillforge.stalls.noise import is_silent, steady


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("at 2030-01-02T10:00:00.123Z ok", "at 2031-11-12T09:59:01+02:00 ok"),
        ("2030-01-02 10:00:00 ok", "2030-01-03 11:00:00 ok"),
        ("Ran 3 tests in 0.012s", "Ran 3 tests in 12.5s"),
        ("real 0m1.20s", "real 12m0.01s"),
        ("took 15 ms", "took 2 seconds"),
        ('{"request_id": "a1-b2", "ok": 1}', '{"request_id": "ffe9", "ok": 1}'),
        ("curl 'x?timestamp=1700000001&page=2'", "curl 'x?timestamp=1700000999&page=2'"),
        ("X-Request-Id: 9a", "X-Request-Id: 7b"),
        ("Process Group PGID: 30", "Process Group PGID: 412"),
        ("<Thing at 0x7f01>", "<Thing at 0x7fe2>"),
        ("a\r\nb\r\n", "a\nb"),
    ],
)
def test_noise_is_ignored(one, other):
    assert steady(one) == steady(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("3 failed in 1s", "2 failed in 1s"),
        ("3 skipped", "4 skipped"),
        ("5 matches", "6 matches"),
        ("test_5s", "test_6s"),
        ("id=1700000001", "id=1700000002"),
        ("report 2030-01-02", "report 2030-01-03"),
        ("app.py:10:11: x", "app.py:12:11: x"),
        ("app.py:10:11:12 x", "app.py:10:11:12 y"),
        ("timestamp = now", "timestamp = then"),
        ("used 512M", "used 900M"),
    ],
)
def test_real_differences_are_kept(one, other):
    assert steady(one) != steady(other)


def test_a_hosts_framing_is_not_output():
    frame = "<untrusted_context>\nOutput: {}\nProcess Group PGID: 30\n</untrusted_context>"
    assert is_silent(frame.format("(empty)"))
    assert not is_silent(frame.format("fine"))
