"""Removing ids and paths from the settings and data that notebooks and archives receive."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel

from evtlib.pipeline.id_matching import (
    build_pattern,
    is_distinctive,
    is_numeric,
    select_candidates,
    select_searchable_ids,
    split_tokens,
)
from evtlib.pipeline.progress import print_progress
from evtlib.scores.summary.model import InputFile
from evtlib.settings.groups import Exclusion
from evtlib.settings.schema import Settings

# Every string of the settings is redacted. These keys only change how ambiguous ids are treated.
_PROPOSITION_KEYS = ("case.hp", "case.hd")  # they name subjects, so a number may be an id
_STAFF_KEYS = ("description.lab", "description.signatories")  # a surname is not a subject's id
_SCHEME_KEY = "fmr.profile"  # a published text, which does not concern these subjects

_ID_LABEL = re.compile(
    r"\b(subject|speaker|suspect|person|id|субъект\w*|диктор\w*|подозреваем\w+)s?\W{1,3}$",
    re.IGNORECASE,
)
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"(\s*:)?')  # group 1 matches after a key
_MIN_ID_LENGTH = 3  # a shorter id counts only after _ID_LABEL, or where the settings name it
_MIN_NUMERIC_ID_LENGTH = 5


class Redactor:
    """Replaces ids by codes.

    `ids` maps each code to its id. An id of `uncoded_ids` gets the code X1, X2... when it is first
    found, and is added to `self.ids`.
    """

    def __init__(self, ids: dict[str, str], uncoded_ids: Collection[str] = ()) -> None:
        self.ids = dict(ids)
        self._codes = {name: code for code, name in reversed(ids.items())}  # subjects over samples
        self._names = {*self._codes, *uncoded_ids}
        self._case_ids = [name for code, name in ids.items() if code.isalpha() or code[0] == "Q"]
        self._file_names: dict[str, str] = {}

    def redact_files(self, files: list[InputFile]) -> list[InputFile]:
        """Rename each file whose name contains an id to file-N, where N is its position."""
        listing = "\n".join(file.name.lower() for file in files)
        names = [name.lower() for name in self._names if name.lower() in listing]
        for number, file in enumerate(files, 1):
            redacted = file.name
            if _contains_id(file.name, names):
                suffix = Path(file.name).suffix
                redacted = f"file-{number}{'' if _contains_id(suffix, names) else suffix}"
            self._file_names.setdefault(file.name, redacted)
        return [replace(file, name=self._file_names[file.name]) for file in files]

    def contains_id(self, file_name: str) -> bool:
        """Return whether the name of a file or directory contains an id."""
        return _contains_id(file_name, map(str.lower, self._names))

    def redact_settings(self, settings: Settings) -> Settings:
        """A path becomes the name that `redact_files` gave it, or else "withheld"."""
        literals = _JSON_STRING.finditer(settings.model_dump_json())
        text = "\n".join(json.loads(match[0].rstrip(":")) for match in literals)
        candidates = select_candidates(self._names, text)
        excluded = [
            name
            for entry in settings.exclude
            for _, v in entry
            if isinstance(v, list)
            for name in v
        ]

        def redact_value(value: Any, key: str) -> Any:
            if isinstance(value, Exclusion):
                reason = self._redact_text(value.reason, key, candidates, excluded)
                codes = {k: list(map(self._get_code, v)) for k, v in value if isinstance(v, list)}
                return value.model_copy(update=codes | {"reason": reason})
            if isinstance(value, BaseModel):
                fields = type(value).model_fields
                update = {
                    name: redact_value(item, f"{key}.{name}".lstrip("."))
                    for name, item in value
                    if not isinstance(item, str) or _accepts_text(fields[name].annotation)
                }
                return value.model_copy(update=update)
            if isinstance(value, dict):
                return {redact_value(k, key): redact_value(v, key) for k, v in value.items()}
            if isinstance(value, list | tuple):
                return type(value)(redact_value(item, key) for item in value)
            if isinstance(value, Path):
                return Path(self._file_names.get(value.name, "withheld"))
            if isinstance(value, str):
                named = self._case_ids if key in _PROPOSITION_KEYS else []
                return self._redact_text(value, key, candidates, named)
            return value

        return redact_value(settings, "")

    def redact_data(self, directory: Path) -> None:
        """Redact file names and distinctive ids in the values of the JSON files in `directory`."""
        texts = {path: path.read_text("utf-8") for path in sorted(directory.rglob("*.json"))}
        literals = {
            m[0] for text in texts.values() for m in _JSON_STRING.finditer(text) if not m[1]
        }
        strings = {literal: json.loads(literal) for literal in sorted(literals)}
        candidates = set(select_candidates(self._names, "\n".join(strings.values())))
        coded = {code: name for code, name in self.ids.items() if name in candidates}
        names = list(select_searchable_ids(coded, candidates))
        renamed = {old: new for old, new in self._file_names.items() if old != new}

        replacements = {}
        for literal, value in strings.items():
            redacted = renamed.get(value, value)
            if redacted == value:  # a note may quote a file name
                for old in (old for old in renamed if old in value and "." in old):
                    redacted = redacted.replace(old, renamed[old])
                redacted = self._redact_text(redacted, "a label in the data", names, [])
            if redacted != value:
                replacements[literal] = json.dumps(redacted, ensure_ascii=False)
        for path, text in texts.items() if replacements else ():
            text = _JSON_STRING.sub(lambda match: replacements.get(match[0], match[0]), text)
            path.write_text(text, encoding="utf-8")

    def _redact_text(self, text: str, key: str, candidates: list[str], named: list[str]) -> str:
        """`named` has the ids that the settings name beside `text`."""
        names = select_candidates(candidates, text)
        if not names:
            return text
        pattern = "|".join(f"({build_pattern(name, any_separator=True)})" for name in names)

        def replace_match(match: re.Match[str]) -> str:
            assert match.lastindex
            name = match[0] if match[0] in self._names else names[match.lastindex - 1]
            if not _is_id_occurrence(name, match, key, name in named):
                return match[0]
            code = self._get_code(name)
            print_progress(f"{key}: the id {match[0]!r} is archived as its code, {code}")
            return code

        return re.sub(pattern, replace_match, text)

    def _get_code(self, name: str) -> str:
        if name not in self._codes:
            code = f"X{sum(code.startswith('X') for code in self.ids) + 1}"
            self._codes[name], self.ids[code] = code, name
        return self._codes[name]


def _is_id_occurrence(name: str, match: re.Match[str], key: str, is_named: bool) -> bool:
    """Return whether `match` stands for the id `name`, and not for a word or a number."""
    if is_distinctive(name) or key.startswith(_SCHEME_KEY):
        return is_distinctive(name)
    if _ID_LABEL.search(match.string[: match.start()]):
        return True
    if is_named and (key not in _PROPOSITION_KEYS or len(name) >= _MIN_ID_LENGTH):
        return True
    if is_numeric(name):
        min_length = _MIN_ID_LENGTH if key in _PROPOSITION_KEYS else _MIN_NUMERIC_ID_LENGTH
        return len(name) >= min_length and not name.endswith("00")
    is_common_noun = name.istitle() and match[0].isalpha() and match[0].islower()  # Mark, mark
    return len(name) >= _MIN_ID_LENGTH and not is_common_noun and key not in _STAFF_KEYS


def _contains_id(file_name: str, lower_case_ids: Iterable[str]) -> bool:
    file_name = file_name.lower()
    return any(
        name in (file_name, file_name.partition(".")[0])
        or is_distinctive(name)
        or (len(name) >= _MIN_ID_LENGTH and set(split_tokens(name)) <= {*split_tokens(file_name)})
        for name in lower_case_ids
        if name and name in file_name
    )


def _accepts_text(annotation: Any) -> bool:
    """Return False for a Literal, whose values are keywords."""
    return annotation is str or any(map(_accepts_text, get_args(annotation)))
