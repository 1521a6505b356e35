"""Valid JSON of the wrong shape."""

import copy

WRONG = (
    *(None, True, -1, 1.5, 10**30, float("inf")),
    *("", " ", "\x00", "\ud800", "caf\u00e9\ud800", "/\ud800", "../x"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"),
    *([], [None], [[]], [{}], ["x"], {}, {"type": []}, {"text": 1}),
)
ABSENT = object()


def places(value, path=()):
    """The path to each value inside this one."""
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in inner:
        yield (*path, key)
        yield from places(child, (*path, key))


def damages(value):
    """Each way to spoil one value inside this one."""
    return [(path, wrong) for path in places(value) for wrong in (*WRONG, ABSENT)]


def damaged(value, path, wrong):
    parent = whole = copy.deepcopy(value)
    for key in path[:-1]:
        parent = parent[key]
    if wrong is ABSENT:
        del parent[path[-1]]
    else:
        parent[path[-1]] = wrong
    return whole
