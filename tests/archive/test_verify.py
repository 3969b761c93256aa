"""`evtlib verify`: checksums, the digest and signatures."""

import os
import shutil
import subprocess

import bagit as reference_bagit
import pytest

from evtlib.cli import main
from evtlib.core import bagit
from evtlib.core.files import copy_directory

needs_ssh_keygen = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")


@pytest.fixture
def archive(tmp_path):
    data = tmp_path / "original" / "data"
    data.mkdir(parents=True)
    for name in ("results.json", "report.html", "report.pdf"):
        (data / name).write_text(name)
    bagit.write_bag(data.parent, "2026-01-01")
    copy_directory(data.parent, tmp_path / "archive")
    return tmp_path / "archive"


@pytest.fixture
def run_verify(archive, capsys):
    def run(*options):
        status = main(["verify", str(archive), *map(str, options)])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def sign_archive(archive, tmp_path):
    """Return a function that signs with a new key and returns a list that allows that key."""

    def sign(name, namespace="evtlib"):
        key, signers = tmp_path / name, tmp_path / f"{name}.signers"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        signature = subprocess.check_output(
            ["ssh-keygen", "-q", "-Y", "sign", "-f", key, "-n", namespace],
            input=(archive / bagit.TAG_MANIFEST).read_bytes(),
        )
        (archive / f"{bagit.TAG_MANIFEST}.{name}.sig").write_bytes(signature)
        signers.write_text(f"{name}@lab.example {key.with_suffix('.pub').read_text()}")
        return signers

    return sign


def test_every_changed_missing_and_added_file_is_named(archive, run_verify):
    assert run_verify()[0] == 0
    (archive / "data" / "results.json").write_text("{}")
    (archive / "bag-info.txt").write_text("")
    (archive / "data" / "report.pdf").unlink()
    (archive / "data" / ".extra").touch()
    (archive / "data" / f"{bagit.TAG_MANIFEST}.sig").touch()
    (archive / f"{bagit.TAG_MANIFEST}.sig").symlink_to("bagit.txt")
    (archive / "note.txt").touch()
    (archive / "data" / "report.html").rename(archive.parent / "report.html")
    (archive / "data" / "report.html").symlink_to(archive.parent / "report.html")
    os.mkfifo(archive / "data" / "pipe")
    status, output = run_verify()
    assert status == 1
    assert sorted(output.splitlines()[:-1]) == [
        "added: data/.extra",
        "added: data/pipe",
        "added: data/tagmanifest-sha256.txt.sig",
        "added: note.txt",
        "added: tagmanifest-sha256.txt.sig",
        "changed: bag-info.txt",
        "changed: data/report.html",
        "changed: data/results.json",
        "missing: data/report.pdf",
    ]


@pytest.mark.parametrize("name", [bagit.MANIFEST, bagit.TAG_MANIFEST, "bagit.txt"])
@pytest.mark.parametrize("content", [None, b"", b"\xff\x00 invalid"])
def test_missing_or_damaged_tag_file_is_named(archive, run_verify, name, content):
    (archive / name).unlink()
    if content is not None:
        (archive / name).write_bytes(content)
    status, output = run_verify()
    assert status == 1
    assert f": {name}\n" in output


def test_digest_detects_edit_with_rewritten_manifests(archive, run_verify, rewrite_manifests):
    digest = bagit.compute_bag_digest(archive)
    assert run_verify("--digest", digest)[0] == 0
    (archive / "data" / "report.pdf").write_text("edited")
    rewrite_manifests(archive)
    assert run_verify()[0] == 0
    assert run_verify("--digest", digest)[0] == 1


@needs_ssh_keygen
def test_signature_is_checked_only_with_signers(archive, run_verify, sign_archive):
    signers = sign_archive("analyst")
    reference_bagit.Bag(str(archive)).validate()
    status, output = run_verify()
    assert (status, "present but NOT checked" in output) == (0, True)
    status, output = run_verify("--signers", signers)
    assert (status, "valid, by analyst@lab.example" in output) == (0, True)


@needs_ssh_keygen
def test_signature_of_edited_archive_is_rejected(
    archive, run_verify, sign_archive, rewrite_manifests
):
    signers = sign_archive("analyst")
    signature = next(archive.glob("*.sig"))
    signature.rename(archive.parent / signature.name)
    (archive / "data" / "report.pdf").write_text("edited")
    rewrite_manifests(archive)
    (archive.parent / signature.name).rename(signature)
    status, output = run_verify("--signers", signers)
    assert (status, "not a valid signature" in output) == (1, True)


@needs_ssh_keygen
def test_every_signer_must_be_allowed(run_verify, sign_archive):
    signers, other_signers = sign_archive("analyst"), sign_archive("reviewer")
    status, output = run_verify("--signers", signers)
    assert (status, "reviewer.sig is not by a signer" in output) == (1, True)
    signers.write_text(signers.read_text() + other_signers.read_text())
    status, output = run_verify("--signers", signers)
    assert (status, output.count("valid, by")) == (0, 2)


@needs_ssh_keygen
def test_signature_for_another_namespace_is_rejected(run_verify, sign_archive):
    assert run_verify("--signers", sign_archive("analyst", namespace="git"))[0] == 1


def test_other_signature_format_does_not_satisfy_signers(archive, run_verify, tmp_path):
    (archive / f"{bagit.TAG_MANIFEST}.asc").write_text("-----BEGIN PGP SIGNATURE-----")
    status, output = run_verify()
    assert (status, "present but NOT checked" in output) == (0, True)
    (tmp_path / "signers").touch()
    status, output = run_verify("--signers", tmp_path / "signers")
    assert (status, "no ssh-keygen signature" in output) == (1, True)
