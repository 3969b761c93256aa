import numpy as np
import pytest

from evtlib import InputError
from evtlib.scores.summary.model import ACROSS, Summary
from evtlib.settings.groups import Exclusion, GroupSettings


@pytest.fixture
def frame(kit):
    return kit.shuffle_rows(kit.simulate_pairs(samples=False))


@pytest.fixture(params=["small", "streamed"])
def summarise(request, kit):
    limits = getattr(kit, request.param)
    return lambda frame, *settings: kit.summarise(frame, *settings, pieces=4, limits=limits)[0]


def assert_group_equals(group, rows):
    nonmated = rows[rows.ref_subject != rows.probe_subject].score.sort_values(ascending=False)
    assert (group.mated.total, group.nonmated.total) == (len(rows) - len(nonmated), len(nonmated))
    assert group.nonmated.hard >= min(50, len(nonmated))
    assert np.array_equal(group.nonmated.tail().top, nonmated[: group.nonmated.hard])
    assert group.nonmated.subject_totals.sum() == 2 * len(nonmated)


def test_strata_by_columns_are_their_combinations(frame, summarise):
    frame["site"], frame["lens"] = frame.index % 2, np.where(frame.index % 3, "wide", "<b>")
    frame.loc[:9, "site"] = 10
    summary = summarise(frame, GroupSettings(strata=["site", "lens"]))
    assert len(summary.strata) == 6
    for (site, lens), rows in frame.groupby(["site", "lens"]):
        assert_group_equals(summary.strata[f"site = {site}, lens = {lens}"], rows)
    assert_group_equals(summary.used, frame)


def write_attributes(tmp_path, subjects=40, more=""):
    lines = [f"Name {n};person{n};{'fm'[n % 2]}\n" for n in range(subjects)]
    (tmp_path / "people.csv").write_text("name;subject;sex\n" + "".join(lines) + more)
    return GroupSettings(strata=["sex"], attributes=tmp_path / "people.csv")


def test_a_comparison_is_in_a_group_when_both_subjects_are(frame, summarise, tmp_path):
    summary = summarise(frame, write_attributes(tmp_path))
    ref, probe = (frame[side].str[6:].astype(int) % 2 for side in ("ref_subject", "probe_subject"))
    assert_group_equals(summary.strata["sex = f"], frame[ref + probe == 0])
    assert_group_equals(summary.strata["sex = m"], frame[ref + probe == 2])
    assert_group_equals(summary.strata[ACROSS], frame[ref != probe])


def test_faults_in_the_table_of_attributes_are_named(frame, summarise, tmp_path):
    with pytest.raises(InputError, match="'person39' is not in the table"):
        summarise(frame, write_attributes(tmp_path, 39))
    with pytest.raises(InputError, match="'person0' has two values of 'sex'"):
        summarise(frame, write_attributes(tmp_path, more="Again;person0;m\n"))


def test_visits_are_coded_in_their_natural_order(frame, summarise):
    frame["session"] = np.array(["day 10", "day 2", "day 1"])[frame.index % 3]
    frame["score"] += 20 * (frame.session == "day 10")
    summary = summarise(frame, GroupSettings(visit="session"))
    kept, nonmated = summary.used.nonmated, frame.query("ref_subject != probe_subject")
    assert summary.visits == ["day 1", "day 2", "day 10"]
    assert list(kept.visit_totals) == [np.sum(nonmated.session == v) for v in summary.visits]
    assert set(kept.tail().visit) == {2}
    assert np.allclose(kept.rows.groupby("visit").weight.sum(), kept.visit_totals, rtol=0.02)
    assert np.allclose(
        kept.rows.eval("score * weight").groupby(kept.rows.visit).sum() / kept.visit_totals,
        [0, 0, 20],
        atol=0.3,
    )


def test_only_columns_with_usual_names_and_few_values_are_conditions(frame, summarise, kit):
    frame["Gender"], frame["operator"] = np.where(frame.index % 2, "f", "m"), "Secret Name"
    frame["quality"] = np.where(frame.index > 12_000, frame.index, 0).astype(str)
    frame["sensor"] = "the same"
    summary = summarise(frame)
    assert summary.conditions == ["Gender"]
    assert set(summary.used.nonmated.rows.condition) == {"Gender = f", "Gender = m"}
    assert not any(b"Secret" in data for data in kit.get_saved_files(summary).values())
    assert summarise(frame, GroupSettings(conditions=["sensor"])).conditions == ["sensor"]
    assert "condition" not in summarise(frame, GroupSettings(conditions=[])).used.mated.rows


def test_exclusions_leave_a_summary_with_and_without(frame, summarise, kit):
    exclude = [
        Exclusion(subjects=["person5"], reason="wrong label"),
        Exclusion(subjects=["person9", "person2"], reason="twins"),
    ]
    summary = summarise(frame, GroupSettings(), exclude)
    sides = frame[["ref_subject", "probe_subject"]]
    out = (sides == "person5").any(axis=1) | sides.apply(set, axis=1).eq({"person2", "person9"})
    assert_group_equals(summary.used, frame[~out])
    assert_group_equals(summary.with_excluded, frame)
    assert kit.get_dropped(summary.reading) == {
        ("excluded", True): 6,
        ("excluded", False): 624 + 16,
    }
    assert (summary.reading.rows_read, summary.reading.subjects) == (len(frame), 39)


def test_an_exclusion_does_not_renumber_the_subjects(frame, kit):
    codes = kit.summarise(frame)[1]
    exclude = [Exclusion(subjects=codes.subjects[:2], reason="twins")]
    assert kit.summarise(frame, GroupSettings(), exclude)[1] == codes


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            (GroupSettings(), [Exclusion(subjects=["S1"], reason="twin")]),
            "'S1', which has no score",
        ),
        ((GroupSettings(strata=["sit"]),), "'sit', which is not there.*site"),
        ((GroupSettings(strata=["site"]),), "more than 50 groups"),
        ((GroupSettings(conditions=["site"]),), "more than 50 conditions"),
    ],
)
def test_bad_settings_are_named(frame, summarise, settings, message):
    with pytest.raises(InputError, match=message):
        summarise(frame.assign(site=(frame.index % 60).astype(str)), *settings)


def test_an_exclusion_needs_subject_ids(frame, summarise):
    with pytest.raises(InputError, match="needs subject ids"):
        summarise(frame[["score"]], GroupSettings(), [Exclusion(subjects=["a"], reason="twin")])


def get_subject_numbers(frame):
    return (frame[side].str[6:].astype(int) for side in ("ref_subject", "probe_subject"))


def test_attribute_tables_and_columns_may_be_typed_carelessly(frame, summarise, kit, tmp_path):
    expected = summarise(frame, write_attributes(tmp_path))
    lines = [f"{'fmFm'[n % 4] if n < 9 else 'fm'[n % 2]} ,person{n}\n" for n in range(40)]
    (tmp_path / "typed.csv").write_text("Test crew, 2026\n\nSEX,Subject ID\n" + "".join(lines))
    actual = summarise(frame, GroupSettings(strata=["sex"], attributes=tmp_path / "typed.csv"))
    assert kit.diff_summaries(expected, actual) == []
    frame["Site"] = np.array(["north", "NORTH", "south"])[frame.index % 3]
    strata = summarise(frame, GroupSettings(strata=["site"])).strata
    assert list(strata) == ["site = north", "site = south"]
    assert_group_equals(strata["site = north"], frame[frame.Site != "south"])


def test_each_factor_has_its_groups_and_the_totals_between_them(frame, kit, tmp_path):
    lines = [f"person{n},{'fm'[n % 2]},{20 + 30 * (n % 3)}\n" for n in range(40)]
    (tmp_path / "people.csv").write_text("subject,sex,age\n" + "".join(lines))
    frame["site"] = frame.index % 2
    groups = GroupSettings(
        strata=["sex", "age"], factors=["site"], attributes=tmp_path / "people.csv"
    )
    summary, codes = kit.summarise(frame, groups, pieces=3, limits=kit.streamed)
    summary.save(tmp_path / "summary")
    factors = Summary.load(tmp_path / "summary").factors
    assert list(factors) == ["sex", "age", "site", "sex, age"]
    ref, probe = get_subject_numbers(frame)
    assert_group_equals(factors["age"].groups["50"], frame[(ref % 3 == 1) & (probe % 3 == 1)])
    assert_group_equals(factors["site"].groups["1"], frame[frame.site == 1])
    assert_group_equals(factors["sex, age"].groups["f, 20"], frame[ref % 6 + probe % 6 == 0])
    assert factors["site"].pair_totals is None
    numbers = np.array([int(name[6:]) for name in codes.subjects])
    assert np.array_equal(factors["age"].subject_groups, numbers % 3)
    sizes = np.array([14, 13, 13])
    expected = 16 * (np.outer(sizes, sizes) - np.diag(sizes * (sizes + 1) // 2))
    assert np.array_equal(factors["age"].pair_totals, expected)
    pairs = (np.argsort(numbers)[side[ref != probe]] for side in (ref, probe))
    assert np.array_equal(factors["age"].count_pairs(*pairs), expected)


@pytest.mark.parametrize("setting", ["person", "person_pattern"])
def test_instances_are_clustered_by_person_and_stay_nonmated(frame, kit, tmp_path, setting):
    ref, probe = get_subject_numbers(frame)
    for side, numbers in (("ref_subject", ref), ("probe_subject", probe)):
        frame[side] = [f"p{n // 2}_finger{n % 2}" for n in numbers]
    lines = [f"p{n // 2}_finger{n % 2},p{n // 2},{'fm'[n // 2 % 2]}\n" for n in range(40)]
    (tmp_path / "fingers.csv").write_text("finger,subject,sex\n" + "".join(lines))
    keys = {"person": "subject"} if setting == "person" else {"person_pattern": "^(p[0-9]+)_"}
    keys |= {"attributes": tmp_path / "fingers.csv", "factors": ["sex"]}
    summary, codes = kit.summarise(frame, GroupSettings(**keys), limits=kit.streamed)
    reading = summary.reading
    assert (reading.subjects, reading.instances, reading.mated) == (20, 40, 240)
    assert sorted(codes.subjects) == sorted(f"p{n}" for n in range(20))
    assert np.array_equal(summary.used.mated.subject_totals, np.full(20, 12))
    assert summary.factors["sex"].groups["f"].mated.total == 120
    dropped, _ = kit.summarise(frame, GroupSettings(**keys, same_person="drop"))
    assert kit.get_dropped(dropped.reading) == {("same_person", False): 20 * 16}
    with pytest.raises(InputError, match="finds no person in 'p"):
        kit.summarise(frame, GroupSettings(person_pattern="^q"))


def test_an_exclusion_may_name_a_sample_or_a_pair_of_samples(kit):
    frame = kit.simulate_pairs()
    exclude = [
        Exclusion(samples=["image7"], reason="blurred"),
        Exclusion(samples=["image90", "image20"], reason="copy"),
    ]
    summary, codes = kit.summarise(frame, GroupSettings(), exclude, pieces=3, limits=kit.streamed)
    assert kit.get_dropped(summary.reading) == {("excluded", True): 3, ("excluded", False): 157}
    assert summary.reading.samples == 159
    assert {"image7", "image20", "image90"} <= set(codes.samples)


def test_a_sample_name_that_subjects_share_needs_its_subject(kit):
    frame = kit.simulate_pairs()
    for side in ("ref_sample", "probe_sample"):
        frame[side] = (frame[side].str[5:].astype(int) % 4).astype(str)
    with pytest.raises(InputError, match="several subjects have a sample"):
        kit.summarise(frame, GroupSettings(), [Exclusion(samples=["2"], reason="blurred")])
    exclude = [Exclusion(samples=["2"], subjects=["person5"], reason="blurred")]
    reading = kit.summarise(frame, GroupSettings(), exclude)[0].reading
    assert kit.get_dropped(reading) == {("excluded", True): 3, ("excluded", False): 156}
