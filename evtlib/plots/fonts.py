"""The fallback font of the plots and the PDF: Matplotlib's DejaVu Sans."""

from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.ft2font import FT2Font

FONT_DIRECTORY = Path(matplotlib.get_data_path()) / "fonts" / "ttf"


@cache
def _load_charset() -> frozenset[str]:
    characters = map(chr, FT2Font(str(FONT_DIRECTORY / "DejaVuSans.ttf")).get_charmap())
    return frozenset(filter(str.isprintable, characters)) | {"\n", "\N{NO-BREAK SPACE}"}


def replace_missing_glyphs(text: str) -> str:
    """Replace each character that the font lacks by its code point, as PDF/A requires."""
    normalised = text.replace("\r\n", "\n").replace("\t", " ")
    return "".join(c if c in _load_charset() else f"[U+{ord(c):04X}]" for c in normalised)
