"""`evtlib rerun` on edited copies of released archives, with the stages replaced by a stub."""

import json
import warnings
import zipfile

import pytest
from pypdf import PdfWriter
from pypdf.annotations import FreeText

from evtlib.archive import releases
from evtlib.cli import main
from evtlib.core.files import copy_directory


@pytest.fixture
def archive(extract_archive):
    return extract_archive("0.1.1", "case")


@pytest.fixture
def stage_calls():
    return []


@pytest.fixture
def run_rerun(archive, tmp_path, monkeypatch, capsys, rewrite_manifests, stage_calls):
    """The stub writes the unedited outputs. The installed code adds `log10_lr_shift` to the LR."""
    copy_directory(archive / "data", tmp_path / "original")

    def run(*options, log10_lr_shift=0):
        def copy_outputs(stages, workspace, source, *options):
            is_archived = "evtlib/evidence/kernel_main.py" in source.files
            stage_calls.append("archived" if is_archived else "installed")
            directory = workspace.get_stage_directory(stages[-1].name)
            copy_directory(tmp_path / "original", directory)
            if not is_archived:
                results = json.loads((directory / "results.json").read_bytes())
                results["finding"]["log10_lr"] += log10_lr_shift
                (directory / "results.json").write_text(json.dumps(results))

        monkeypatch.setattr("evtlib.archive.rerun.run_stages", copy_outputs)
        rewrite_manifests(archive)
        status = main(["rerun", str(archive), *options])
        output, errors = capsys.readouterr()
        return status, output + (errors if status else "")

    return run


def replace_in_file(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


def test_released_source_runs_and_both_headlines_are_printed(run_rerun, stage_calls):
    status, output = run_rerun(log10_lr_shift=1)
    assert (status, stage_calls) == (0, ["archived", "installed"])
    assert output.startswith("Ran: source.zip, which is the unedited source of evtlib 0.1.1\n")
    assert output.endswith("  archived:  LR 41\n  installed: LR 410\nReproduced.\n")


@pytest.mark.parametrize(
    "member",
    [
        "evtlib/__init__.py",  # a second member of that name
        "evtlib/__pycache__/errors.cpython-311.pyc",
        "sitecustomize.py",
        "evtlib/.hidden",
        "../outside.py",
    ],
)
def test_source_with_extra_member_is_not_run(archive, run_rerun, stage_calls, member):
    path = archive / "data" / "source.zip"
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(path, "a") as source:
        source.writestr(member, "# edited")
    _, output = run_rerun()
    assert stage_calls == ["installed"]
    assert "matches no release" in output


@pytest.mark.parametrize("name", ["../input/notebook", "01_audit"])
def test_stage_that_is_not_in_the_source_is_refused(archive, run_rerun, stage_calls, name):
    replace_in_file(archive / "data" / "run.json", '"name": "forensic_case"', f'"name": "{name}"')
    status, output = run_rerun()
    assert (status, stage_calls) == (1, [])
    assert "but source.zip has ['forensic_case']" in output


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.55", "0.56"),
        ("<h1", "<p>Approved</p><h1"),
        ("<table", "<table hidden"),
        ("</style>", ".verdict { display: none }</style>"),
    ],
)
def test_edited_html_fails_in_another_environment(archive, run_rerun, old, new):
    replace_in_file(archive / "data" / "run.json", '"numpy": "', '"numpy": "0.')
    replace_in_file(archive / "data" / "report.html", old, new)
    status, output = run_rerun()
    assert (status, 'report.html: was "' in output) == (1, True)


@pytest.mark.parametrize("edit", ["remove_page", "annotate", "truncate"])
def test_edited_pdf_fails_in_another_environment(archive, run_rerun, edit):
    path = archive / "data" / "report.pdf"
    writer = PdfWriter(clone_from=path)
    if edit == "remove_page":
        writer.remove_page(0)
    elif edit == "annotate":
        writer.add_annotation(0, FreeText(text="LR = 1000", rect=(50, 600, 500, 700)))
    writer.write(path)
    if edit == "truncate":
        path.write_bytes(path.read_bytes()[:100])
    status, output = run_rerun()
    assert (status, "\n  report.pdf: " in output) == (1, True)


@pytest.mark.parametrize("is_same_environment", [True, False])
def test_changed_figure_fails_or_is_listed_as_not_compared(
    archive, run_rerun, monkeypatch, is_same_environment
):
    environment = json.loads((archive / "data" / "run.json").read_bytes())["environment"]
    if is_same_environment:
        monkeypatch.setattr("evtlib.archive.rerun.get_environment", lambda: environment)
    replace_in_file(archive / "data" / "report.html", "base64,", "base64,AAAA")
    status, output = run_rerun()
    assert status == is_same_environment
    assert ("Not compared: the figures and layout of report.html" in output) != is_same_environment


def test_edited_outcome_in_run_record_fails(archive, run_rerun):
    edit = '"verdict": {"result": "PASS"}, "job"'
    replace_in_file(archive / "data" / "run.json", '"job"', edit)
    status, output = run_rerun()
    assert (status, "run.json verdict: was" in output) == (1, True)


def test_newer_format_is_refused(archive, run_rerun):
    (archive / "data" / "run.json").write_text('{"format": 999}')
    status, output = run_rerun()
    assert (status, "Install a newer evtlib" in output) == (2, True)


@pytest.mark.parametrize("name", ["results.json", "settings.json", "source.zip"])
def test_malformed_file_is_named(archive, run_rerun, name):
    (archive / "data" / name).write_text("neither JSON nor a zip file")
    status, output = run_rerun()
    assert (status, f"{name} is damaged" in output) == (1, True)


def test_recording_a_release_keeps_published_digests(tmp_path, monkeypatch):
    published = {"0.1.1": {"plan": "0" * 64}}
    monkeypatch.setattr(releases, "RELEASES_FILE", tmp_path / "releases.json")
    releases.RELEASES_FILE.write_text(json.dumps(published))
    monkeypatch.setattr(releases, "__version__", "0.1.1")
    with pytest.raises(SystemExit, match="Raise the version"):
        releases.record_release()
    monkeypatch.setattr(releases, "__version__", "9.0.0")
    releases.record_release()
    assert releases.read_releases() == published | {"9.0.0": releases.compute_installed_digests()}
