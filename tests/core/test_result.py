from dataclasses import dataclass

import numpy as np

from evtlib.core.result import Floats, Result, build_frame


@dataclass(frozen=True)
class Interval(Result):
    lower: float
    upper: float | None


@dataclass(frozen=True)
class Example(Result):
    label: str
    rate: Interval
    curve: Floats


EXAMPLE = Example("<script>$x$</script>", Interval(0.5, None), np.append(np.arange(99.0), np.nan))


def test_json_round_trip_keeps_nan_in_arrays():
    restored = Example.from_json(EXAMPLE.to_json())
    assert "NaN" not in EXAMPLE.to_json()
    assert restored.rate == EXAMPLE.rate
    np.testing.assert_array_equal(restored.curve, EXAMPLE.curve)


def test_html_is_truncated_and_escaped():
    html = EXAMPLE._repr_html_()
    assert "&lt;script&gt;$x$" in html
    assert "mathjax_ignore" in html
    assert "… (100 values)" in html


def test_frame_flattens_nested_fields():
    frame = build_frame([EXAMPLE, EXAMPLE])
    assert list(frame) == ["label", "rate_lower", "rate_upper", "curve"]
    assert frame["rate_lower"].tolist() == [0.5, 0.5]
