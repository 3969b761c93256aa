"""The codes that stand for subjects and samples wherever an id must not appear."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Codes:
    """The id of each code. It is for the laboratory, and is never archived."""

    subjects: list[str]
    samples: list[str]  # of a large set, only those whose code can appear in the summary
    instances: list[str] = field(default_factory=list)  # in order of appearance


def format_code(code: int, prefix: str = "S") -> str:
    """Return S0, S1... for subjects, or with `prefix` R0, R1... for samples."""
    return f"{prefix}{code}"
