"""The check of launches tells named arguments from those given by position."""

import pytest

from lint import launches


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("RUN(work, scatter, f(a, b), .to = g(x, y),\n .from = {p, 0});", []),
        ("/* RUN(work, step, n, x) */ #define RUN(work, name, elements, ...)", []),
        ("RUN(work, scatter, n, to);", ["1"]),
        ("/* a\n b */ RUN_TYPED(work, type, step, n, .to = x, .5);", ["2"]),
        ("RUN_COLUMNS(d, t, s, n, k, NULL, y);\nREDUCE(g, t, s, n, k, r, x);", ["1", "2"]),
        ("REDUCE_TO_HOST(g, t, s, n, k, host, x, .y = y);", ["1"]),
    ],
)
def test_positional_arguments_are_found(text, lines):
    assert [fault.split(":")[1] for fault in launches.faults("a.c", text)] == lines
