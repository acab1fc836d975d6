"""Nothing that a release offered goes away. Lines are only ever added to surface.txt."""

from promises.surface import RECORDED, surface


def test_the_public_surface_is_the_recorded_one(tmp_path):
    recorded, today = set(RECORDED.read_text().splitlines()), surface(tmp_path)
    assert not sorted(recorded - today), "Programs rely on these."
    assert not sorted(today - recorded), "If these are to be public, run surface.py."
