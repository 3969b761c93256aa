"""evtlib verify"""

from argparse import ArgumentParser, Namespace

from evtlib.archive.signature import is_ssh_signature, verify_ssh_signature
from evtlib.cli.exit_status import ExitStatus
from evtlib.cli.options import parse_path
from evtlib.core.bagit import compute_bag_digest, verify_bag
from evtlib.core.errors import RunError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("archive", type=parse_path, metavar="ARCHIVE")
    add("--digest", help="the digest that was filed when the report was made")
    add("--signers", type=parse_path, metavar="FILE", help="ssh-keygen's list of allowed signers")


def run_command(args: Namespace) -> int:
    check = verify_bag(args.archive)
    if check.errors:
        print(*check.errors, sep="\n")
        raise RunError(f"{args.archive} has changed since it was archived")
    digest = compute_bag_digest(args.archive)
    print(f"All {check.file_count} files match their checksums.\nDigest: {digest}")
    if args.digest is not None and args.digest.strip().lower() != digest:
        raise RunError(f"{args.archive} is not the archive whose digest was filed")

    ssh_signatures = [name for name in check.signatures if is_ssh_signature(args.archive / name)]
    for name in check.signatures:
        if name not in ssh_signatures:
            print(f"Signature {name}: present but NOT checked. Use the tool that made it.")
        elif args.signers is None:
            print(f"Signature {name}: present but NOT checked. Add --signers FILE to check it.")
        else:
            principal = verify_ssh_signature(args.archive / name, args.signers)
            print(f"Signature {name}: valid, by {principal}")
    if args.signers is not None and not ssh_signatures:
        raise RunError(f"{args.archive} has no ssh-keygen signature to check against --signers")
    return ExitStatus.SUCCESS
