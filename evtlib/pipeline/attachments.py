"""The files other than scores that the settings name: a profile and a logo.

Both are copied into the workspace, so that a rerun needs no file outside the archive.
"""

import warnings
from pathlib import Path

from evtlib.core.errors import InputError
from evtlib.settings.profile import load_profile
from evtlib.settings.schema import Settings

LOGO_FILE = "logo.png"  # in the workspace's data directory
MAX_LOGO_BYTES = 5_000_000
MAX_LOGO_PIXELS = 25_000_000
_LOGO_SIZE = (1200, 480)  # 600 dpi at its printed size


def resolve_profile(settings: Settings) -> Settings:
    """Return `settings` with the profile's content in place of its path."""
    profile = settings.fmr.profile
    if isinstance(profile, Path):
        profile = load_profile(profile)
    if profile is None:
        return settings
    if profile.min_confidence and (1 + settings.confidence) / 2 < profile.min_confidence - 1e-9:
        raise InputError(
            f"confidence = {settings.confidence:g} is too low for the profile {profile.title!r}: "
            f"its one-sided level of {profile.min_confidence:g} needs a two-sided confidence of "
            f"at least {2 * profile.min_confidence - 1:g}"
        )
    fmr = settings.fmr.model_copy(update={"profile": profile})
    return settings.model_copy(update={"fmr": fmr})


def copy_logo(path: Path, data_directory: Path) -> None:
    """Save the image at `path` as an RGB PNG on white, without metadata, which PDF/A accepts."""
    from PIL import Image, ImageOps

    try:
        if path.stat().st_size > MAX_LOGO_BYTES:
            raise InputError(f"{path}: a logo may have at most {MAX_LOGO_BYTES:,} bytes")
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path, formats=["PNG", "JPEG"]) as image,
        ):
            if image.width * image.height > MAX_LOGO_PIXELS:
                raise Image.DecompressionBombError
            logo = ImageOps.exif_transpose(image).convert("RGBA")
    except Image.DecompressionBombError:
        raise InputError(f"{path}: a logo may have at most {MAX_LOGO_PIXELS:,} pixels") from None
    except (OSError, SyntaxError) as error:  # Pillow raises SyntaxError for a damaged PNG
        cause = getattr(error, "strerror", None) or "it is not a valid PNG or JPEG image"
        raise InputError(f"{path}: cannot read description.logo: {cause}") from None
    logo.thumbnail(_LOGO_SIZE)
    flattened = Image.new("RGB", logo.size, "white")
    flattened.paste(logo, mask=logo)
    data_directory.mkdir(parents=True, exist_ok=True)
    flattened.save(data_directory / LOGO_FILE)
