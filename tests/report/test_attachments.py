import pytest
from PIL import Image

from evtlib import InputError
from evtlib.pipeline.attachments import LOGO_FILE, copy_logo, resolve_profile
from evtlib.settings.schema import Settings
from evtlib.settings.toml_file import apply_overrides, load_settings

FMR_LIMIT = 'title = "x"\nlimits = [{ rate = "fmr", limit = 1e-3 }]\n'


def load_profile_settings(directory, text, header=""):
    (directory / "own.toml").write_text(text)
    path = directory / "evaluation.toml"
    path.write_text(f'{header}\nscores.file = "s.csv"\nfmr.profile = "own.toml"')
    return resolve_profile(load_settings(path))


@pytest.mark.parametrize(
    ("name", "group_fmr"),
    [("nist-800-63a", None), ("NIST-800-63B", 1e-4), ("common-criteria", None)],
)
def test_shipped_profile_is_stored_as_its_content(name, group_fmr):
    settings = apply_overrides(None, {"scores.file": "s.csv", "fmr.profile": name})
    stored = Settings.model_validate_json(settings.model_dump_json())
    assert stored.fmr.profile == settings.fmr.profile
    assert (stored.fmr.strictest_fmr, stored.fmr.group_fmr) == (1e-4, group_fmr)


def test_own_profile_is_not_needed_once_resolved(tmp_path):
    text = load_profile_settings(tmp_path, FMR_LIMIT).model_dump_json()
    (tmp_path / "own.toml").unlink()
    assert Settings.model_validate_json(text).fmr.strictest_fmr == 1e-3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FMR_LIMIT.replace("1e-3", "5"), r"own.toml: limits.1: .*0.05 for 5%"),
        (FMR_LIMIT.replace("limit =", "limt ="), "limits.1.limt"),
        (FMR_LIMIT.replace("fmr", "fnmr"), "needs a mandatory limit"),
        (FMR_LIMIT + "min_confidence = 0.99", "at least 0.98"),
        (FMR_LIMIT + "[", "not valid TOML"),
        ("#" * 70_000, "at most 64,000 bytes"),
    ],
    ids=range(6),
)
def test_invalid_profile_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_profile_settings(tmp_path, text)


def test_two_sided_confidence_meets_a_one_sided_minimum(tmp_path):
    text = FMR_LIMIT + "min_confidence = 0.8"
    assert load_profile_settings(tmp_path, text, "confidence = 0.6").confidence == 0.6


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"fmr.profile": "nist"}, "common-criteria, nist-800-63a"),
        ({"fmr.required_fnmr": 0.1}, "needs the required FMR"),
        ({"fmr.profile": {"title": "x", "limits": [{"rate": "fmr", "limit": 5}]}}, "0.05 for 5%"),
        ({"description.system_version": 2.10}, "system_version"),
    ],
)
def test_invalid_setting_is_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        apply_overrides(None, {"scores.file": "s.csv"} | overrides)


@pytest.mark.parametrize(("mode", "name"), [("RGBA", "a.png"), ("CMYK", "a.jpg")])
def test_logo_becomes_a_small_rgb_image_on_white(tmp_path, mode, name):
    Image.new(mode, (3000, 600)).save(tmp_path / name)
    copy_logo(tmp_path / name, tmp_path)
    with Image.open(tmp_path / LOGO_FILE) as logo:
        assert (logo.mode, logo.size, logo.getpixel((0, 0))) == ("RGB", (1200, 240), (255,) * 3)


def test_unusable_logo_is_refused(tmp_path):
    (tmp_path / "text.png").write_text("<svg/>")
    Image.new("1", (6000, 6000)).save(tmp_path / "large.png")
    for name, message in {"text": "PNG or JPEG", "large": "pixels", "none": "No such"}.items():
        with pytest.raises(InputError, match=message):
            copy_logo(tmp_path / f"{name}.png", tmp_path)
