"""index.html: the list of the archives in an output directory."""

import json
from contextlib import suppress
from dataclasses import replace
from html import escape
from pathlib import Path
from urllib.parse import quote

from evtlib.archive.run_record import extract_outcome, read_record
from evtlib.core.bagit import compute_bag_digest
from evtlib.core.files import replace_text

# Marks a page as generated, and so as safe to replace.
_PREAMBLE = '<!DOCTYPE html>\n<meta charset="utf-8">\n<meta name="generator" content="evtlib">\n'
_HEAD = """<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Reports</title>
<style>
body { font: 15px/1.4 system-ui, sans-serif; max-width: 56rem; margin: 1.5rem auto;
  padding: 0 1rem; overflow-wrap: anywhere }
article { padding: .7rem 0; border-top: 1px solid #ddd }
h2 { margin: 0; font-size: 1.05rem }
p { margin: .25rem 0 }
a { margin-left: .5rem; font-weight: normal }
small { color: #505050 }
strong { padding: .1rem .4rem; white-space: nowrap; color: #a63d00; background: #fdf1ea }
strong.pass { color: #00694d; background: #ecf8f4 }
</style>
<h1>Reports</h1>
"""


def write_index(output_directory: Path) -> None:
    """Write index.html, unless a page that evtlib did not generate has that name."""
    path = output_directory / "index.html"
    if path.exists() and not path.read_bytes().startswith(_PREAMBLE.encode()):
        return
    indexed = None
    # Repeat if a concurrent run has added an archive.
    while (archives := _list_archives(output_directory)) != indexed:
        entries = []
        for archive in archives:
            with suppress(OSError, ValueError, KeyError, TypeError):  # `verify` reports damage
                entries.append(_render_entry(archive))
        replace_text(path, f"{_PREAMBLE}{_HEAD}{''.join(entries)}")
        indexed = archives


def _list_archives(output_directory: Path) -> list[Path]:
    archives = [path.parent for path in output_directory.glob("[!.]*/[!.]*/bagit.txt")]
    return sorted(archives, key=lambda archive: archive.name, reverse=True)


def _render_entry(archive: Path) -> str:
    record = read_record(archive)
    if record.headline_text is None:
        results = json.loads((archive / "data" / "results.json").read_bytes())
        record = replace(record, **extract_outcome(results))
    labels = [str(record.verdict["result"])] if record.verdict else []
    if not record.accepted:
        labels.append("no claim")
    badges = "".join(
        f'<strong class="{"pass" if label == "PASS" else "fail"}">{escape(label)}</strong> '
        for label in labels
    )
    details = [f"{record.made[:19].replace('T', ' ')} UTC", record.job, record.language]
    link = quote(f"{archive.parent.name}/{archive.name}/data/report", errors="surrogateescape")
    return f"""<article>
<h2>{escape(archive.parent.name)}
<a href="{link}.html">HTML</a> <a href="{link}.pdf">PDF</a></h2>
<p>{badges}{escape(record.headline_text or "")}</p>
<p>{escape(" · ".join(filter(None, details)))}</p>
<p><small>Digest <code>{compute_bag_digest(archive)}</code></small></p>
</article>
"""
