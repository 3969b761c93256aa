"""Checking a detached `ssh-keygen -Y` signature of an archive's tag manifest."""

import shutil
import subprocess
from pathlib import Path

from evtlib.core.bagit import TAG_MANIFEST
from evtlib.core.errors import InputError, RunError

NAMESPACE = "evtlib"

_SSH_HEADER = b"-----BEGIN SSH SIGNATURE-----"


def is_ssh_signature(path: Path) -> bool:
    """Return whether `path` is in OpenSSH's signature format. GnuPG also uses the suffix .sig."""
    with path.open("rb") as file:
        return file.read(len(_SSH_HEADER)) == _SSH_HEADER


def verify_ssh_signature(signature: Path, allowed_signers: Path) -> str:
    """Return the principal in `allowed_signers` who signed the tag manifest beside `signature`."""
    if not allowed_signers.is_file():
        raise InputError(f"{allowed_signers}: no such file")
    if allowed_signers.resolve().is_relative_to(signature.parent.resolve()):
        raise InputError(f"{allowed_signers}: the allowed signers must not come from the archive")
    if not shutil.which("ssh-keygen"):
        raise RunError(f"{signature.name} was not checked: ssh-keygen (OpenSSH) is not installed")
    manifest = signature.with_name(TAG_MANIFEST).read_bytes()

    def run_ssh_keygen(*arguments: str) -> tuple[bool, list[str]]:
        command = ["ssh-keygen", "-Y", *arguments, "-s", str(signature), "-f", str(allowed_signers)]
        process = subprocess.run(command, input=manifest, capture_output=True)
        output = process.stderr if process.returncode else process.stdout
        return process.returncode == 0, output.decode(errors="replace").strip().splitlines()

    succeeded, output = run_ssh_keygen("find-principals")
    if not succeeded:
        raise RunError(
            f"{signature.name} is not by a signer in {allowed_signers} "
            f"(ssh-keygen: {'; '.join(output)})"
        )
    for principal in list(output):
        succeeded, output = run_ssh_keygen("verify", "-I", principal, "-n", NAMESPACE)
        if succeeded:
            return principal
    raise RunError(
        f"{signature.name} is not a valid signature of this archive in the namespace "
        f"{NAMESPACE} (ssh-keygen: {'; '.join(output)})"
    )
