"""Assignment of roles to columns by their names, or by their positions in a known layout."""

from evtlib.scores.layouts import vocabulary
from evtlib.scores.layouts.columns import Column
from evtlib.scores.layouts.elimination import infer_ids, infer_label, infer_score, is_label_column
from evtlib.scores.layouts.roles import FAILURE_ROLES, Purpose, Roles
from evtlib.scores.layouts.specs import HEADER_SPECS, POSITIONAL_SPECS, PositionalSpec
from evtlib.scores.layouts.table import Table
from evtlib.scores.layouts.vocabulary import SIDES, has_word
from evtlib.settings.scores import ScoreOptions


def assign_roles(table: Table, options: ScoreOptions, purpose: Purpose) -> Roles:
    roles = Roles(table, options, purpose)
    if roles.has_names:
        _assign_by_header_specs(roles)
        _assign_by_names(roles)
    if options.layout == "histogram" and roles.is_open("weight"):
        counts = [c for c in roles.columns[1:] if c.is_count and c not in roles.values()]
        if counts:
            roles["weight"] = counts[-1]
        if counts and len(roles.columns) == 2:
            roles.setdefault("score", roles.columns[0])
    if not roles.has_names:
        _assign_by_position(roles)
    if roles.is_open("label") and purpose in ("scores", "key"):
        infer_label(roles)
    if "score" not in roles and purpose != "key":
        infer_score(roles)
    infer_ids(roles)
    _complete_pairs(roles)
    return roles


def _assign_by_header_specs(roles: Roles) -> None:
    by_name = {vocabulary.normalize_name(column.name): column for column in roles.columns}
    for spec in HEADER_SPECS:
        if set(spec) <= set(by_name):
            for name, role in spec.items():
                column = by_name[name]
                is_valid = role != "score" or (column.is_numeric and roles.purpose != "key")
                if is_valid and roles.is_open(role) and column not in roles.values():
                    roles[role] = column


def _assign_by_names(roles: Roles) -> None:
    named: dict[str, list[Column]] = {}
    for column in roles.columns:
        role = column.role
        is_list = len(roles.columns) == 1 and column.is_numeric and not column.is_boolean
        if role == "label" and (column.has_fractions or is_list):  # scores, named by their class
            role = None
        elif column.name.lower() == "target" and len(column.values) > 9:  # "query, target"
            role = "ref"
        elif role in FAILURE_ROLES and not _can_mark_failures(column):
            role = None
        elif role in (None, "weak_label") and _has_status_values(column):
            role = "status"
        if role is None or role in ("score", "weak_label", "index", "matcher", "rank"):
            continue
        if roles.is_open(role) and column not in roles.values():
            named.setdefault(role, []).append(column)
    for role, columns in named.items():
        if role in FAILURE_ROLES:  # each of several columns may mark a failure
            if role != "success" or roles.declared.get("status") != "":
                roles.update({role + "+" * index: c for index, c in enumerate(columns)})
            continue
        if role == "label":
            columns = list({column.labels: column for column in reversed(columns)}.values())[::-1]
        elif role.startswith(SIDES):
            columns = list({c.cells: c for c in columns if any(c.cells)}.values())
            if not role.endswith("_subject"):  # the most specific of several sample ids
                columns = sorted(columns, key=lambda c: len("".join(c.values)))[-1:]
        if len(columns) > 1 and role not in ("channel", "attack"):
            raise roles.build_choice_error(role, columns)
        if columns:
            roles[role] = columns[0]


def _has_status_values(column: Column) -> bool:
    if has_word(column.name, "remark") and any(
        vocabulary.parse_failure(value, "status") or "noface" in vocabulary.normalize_name(value)
        for value in column.values | column.scanned_values
    ):
        return True
    states = vocabulary.VALUES["success"] | vocabulary.VALUES["failure"]
    is_status = all(vocabulary.normalize_name(value) in states for value in column.values)
    return is_status and not has_word(column.name, "condition", "not_score", "decision")


def _can_mark_failures(column: Column) -> bool:
    """A "status" may also hold classes or the matcher's decisions, and an "error" a residual."""
    words = {vocabulary.normalize_name(value) for value in column.values}
    has_decisions = bool(words & vocabulary.VALUES["decision"])
    has_failures = bool(words & vocabulary.VALUES["failure"])
    return has_failures or not (column.has_fractions or column.has_class_words or has_decisions)


def _assign_by_position(roles: Roles) -> None:
    columns = sorted([*roles.list_free_columns(), *roles.values()], key=lambda c: c.index)
    for spec in POSITIONAL_SPECS:
        if len(names := spec.roles.split()) == len(columns):
            assigned = {role: c for role, c in zip(names, columns, strict=True) if role != "_"}
            if _fits_spec(roles, spec, assigned, columns):
                roles.layout = spec.name
                roles.infer(**{role: c for role, c in assigned.items() if role not in roles})
                return


def _fits_spec(
    roles: Roles, spec: PositionalSpec, assigned: dict[str, Column], columns: list[Column]
) -> bool:
    if any(assigned.get(role) != roles.get(role) for role in roles.declared):
        return False
    if ("score" in assigned) == (roles.purpose == "key"):
        return False
    if "ref_subject" in assigned and roles.purpose == "keyed":
        return False
    if spec.needs_equal_subjects:
        ref, probe = assigned["ref_subject"], assigned["probe_subject"]
        if not any(map(str.__eq__, ref.cells, probe.cells)) or ref.is_boolean or probe.is_boolean:
            return False
    for role, column in assigned.items():
        if role in roles:
            continue
        is_label = is_label_column(column, roles.options)
        if role == "label":
            is_valid = is_label and roles.purpose in ("scores", "key")
        elif role == "score":
            others = [other for other in columns if other != column]
            is_last = column == columns[-1] or not any(other.is_numeric for other in others)
            is_valid = column.is_numeric and not is_label and (column.has_fractions or is_last)
            is_valid = is_valid and not any(other.has_fractions for other in others)
        else:
            is_placeholder = role.endswith("_sample") and len(column.values) == 1
            is_valid = not (column.has_fractions or column.has_class_words)
            is_valid = is_valid and not (is_label and not is_placeholder)
        if not is_valid:
            return False
    return True


def _complete_pairs(roles: Roles) -> None:
    """Leave subjects, and ids of unknown kind, on both sides or on neither."""
    if not roles.has_pair("_subject"):
        for side in SIDES:
            if column := roles.pop(f"{side}_subject", None):
                roles.setdefault(side, column)
    if roles.has_pair("_subject") or not roles.has_pair(""):
        for side, other in (SIDES, SIDES[::-1]):
            column = roles.pop(side, None)
            if column and (roles.has_pair("_subject") or f"{other}_sample" in roles):
                roles.setdefault(f"{side}_sample", column)
    for side in reversed(SIDES):
        sample, subject = roles.get(f"{side}_sample"), roles.get(f"{side}_subject")
        if sample and f"{side}_sample" not in roles.declared:
            is_lone = side == "ref" and "probe_sample" not in roles and not roles.has_pair("")
            if is_lone or (subject and _is_placeholder(sample, subject)):
                del roles[f"{side}_sample"]
    if "channel" in roles and "channel" not in roles.declared:
        sides = {value.lower() for value in roles["channel"].values}  # NIST's two sides of a call
        if not (roles.has_pair("") and sides <= {"a", "b"}):
            del roles["channel"]


def _is_placeholder(sample: Column, subject: Column) -> bool:
    """Return whether a sample id identifies no more than its subject does."""
    is_constant = len(sample.values) == 1 < len(subject.values) and len(sample.scanned_values) == 1
    is_blank = {value.lower() for value in sample.values} <= vocabulary.LITERALS["placeholder"]
    return is_constant or is_blank or sample.cells == subject.cells
