"""Selecting a case's rows by their ids and columns, and replacing the ids by codes."""

import re
import unicodedata

import numpy as np
import pandas as pd

from evtlib.core.errors import InputError
from evtlib.lr.case.anchoring import Anchor
from evtlib.lr.trials import SAMPLE_COLUMNS, SUBJECT_COLUMNS
from evtlib.scores.titles import find_column, normalise_text
from evtlib.settings.case import CaseSettings

ID_COLUMNS = (*SUBJECT_COLUMNS, *SAMPLE_COLUMNS)

_EXTENSION = re.compile(r"(?<=.)\.(?=\d*[a-z])[a-z\d]{1,5}$")
_TOKEN = re.compile(r"\d+|[^\W\d_]+")


def list_spellings(name: str) -> set[tuple[str, ...]]:
    """Return the keys by which two names of one sample are recognised: they share a key.

    The keys ignore case, Unicode form, directories, extensions, separators and leading zeros.
    """
    path = unicodedata.normalize("NFKC", name).strip().casefold().replace("\\", "/")
    forms = [path, path.rstrip("/").rpartition("/")[2]]
    while (stem := _EXTENSION.sub("", forms[-1])) != forms[-1]:
        forms.append(stem)
    return {tuple(t.lstrip("0") for t in _TOKEN.findall(form)) or (form,) for form in forms}


def drop_questioned_rows(rows: pd.DataFrame, case: CaseSettings, files: str) -> pd.DataFrame:
    """Drop the non-mated rows that involve a questioned sample. A mated one is an InputError."""
    names = {key: name for name in case.questioned_ids.values() for key in list_spellings(name)}
    # A questioned sample may be listed as a subject of its own, but a number may be anyone's id.
    subject_keys = {key for key in names if any(map(str.isalpha, "".join(key)))}
    involved = np.zeros(len(rows), dtype=bool)
    for column in (name for name in ID_COLUMNS if name in rows):
        keys = names.keys() if column in SAMPLE_COLUMNS else subject_keys
        matches = [text for text in rows[column].cat.categories if list_spellings(text) & keys]
        involved |= rows[column].isin(matches).to_numpy()
    if len(invalid := rows[involved & rows["mated"]]):
        first = invalid.iloc[0]
        ids = [first[column] for column in ID_COLUMNS if column in rows]
        name = next(names[key] for text in ids[::-1] for key in list_spellings(text) & {*names})
        pair = " and ".join(repr(first[side]) for side in SAMPLE_COLUMNS if side in rows)
        raise InputError(
            f"{files}: {len(invalid)} mated score(s) involve the questioned sample {name!r} (the "
            f"first: {pair}). Its source is unknown in this case, so it cannot give a mated "
            "training score: remove those rows. If that is another sample with a similar name, "
            "give case.questioned a name of its own."
        )
    return rows[~involved]


def select_condition(rows: pd.DataFrame, condition: str, files: str) -> pd.DataFrame:
    """Return the rows that meet every term of `condition`, such as "sex = f, channel = phone"."""
    titles = [title for title in rows if title not in ("score", "mated", *ID_COLUMNS)]
    for term in condition.split(","):
        name, _, value = map(str.strip, term.partition("="))
        if not (title := find_column(name, titles)) or not value:
            raise InputError(
                f"case.condition: expected COLUMN = VALUE, found {term.strip()!r}. The columns of "
                f"{files} to choose from are: {', '.join(titles) or 'none'}."
            )
        values = list(rows[title].dropna().unique())
        matches = [text for text in values if normalise_text(text) == normalise_text(value)]
        if not matches:
            raise InputError(
                f"case.condition: no score in {files} meets {condition!r}. The values of {title} "
                f"include: {', '.join(sorted(values)[:10])}."
            )
        rows = rows[rows[title].isin(matches)]
    return rows


def encode_ids(rows: pd.DataFrame, case: CaseSettings, files: str) -> tuple[pd.DataFrame, Anchor]:
    """Replace ids by integer codes, assigned in score order so that they do not reveal the ids."""
    ids = [name for name in ID_COLUMNS if name in rows]
    for name in ids:  # so that ties are broken alike whatever the order of the file
        rows = rows.assign(
            **{name: rows[name].cat.set_categories(sorted(rows[name].cat.categories))}
        )
    rows = rows.sort_values(["score", "mated", *ids])
    encoded = rows[["score", "mated"]].reset_index(drop=True)
    subject_codes, subjects = pd.factorize(_concatenate_columns(rows, list(SUBJECT_COLUMNS)))
    encoded[list(SUBJECT_COLUMNS)] = subject_codes.reshape(2, -1).T
    suspect = _find_suspect(list(subjects), case, files)

    sides = [name for name in SAMPLE_COLUMNS if name in rows]
    names = _concatenate_columns(rows, sides)
    owners = subject_codes[-len(names) :]
    sample_codes = pd.factorize(owners * len(names.categories) + names.codes)[0]
    encoded[sides] = sample_codes.reshape(len(sides), -1).T
    if case.reference is None or "ref_sample" not in rows or suspect < 0:
        return encoded, Anchor(suspect)
    reference_codes = sample_codes[(names == case.reference) & (owners == suspect)]
    if len(reference_codes):
        return encoded, Anchor(suspect, int(reference_codes[0]))
    if case.scheme == "unanchored":
        return encoded, Anchor(suspect)
    raise InputError(f"case.reference: {files} has no sample {case.reference!r} of the suspect")


def _find_suspect(subjects: list[str], case: CaseSettings, files: str) -> int:
    """Return the suspect's index, or -1 if an unanchored case's files do not have the suspect."""
    if case.suspect in subjects:
        return subjects.index(case.suspect)
    keys = list_spellings(case.suspect) if case.suspect else set()
    similar = [name for name in subjects if list_spellings(name) & keys]
    if case.scheme == "unanchored" and not similar:
        return -1
    hint = f". Did you mean {min(similar)!r}?" if similar else ""
    raise InputError(f"case.suspect: {files} has no usable score of {case.suspect!r}{hint}")


def _concatenate_columns(rows: pd.DataFrame, columns: list[str]) -> pd.Categorical:
    return pd.api.types.union_categoricals([rows[name] for name in columns])
