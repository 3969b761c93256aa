"""The layouts that are recognised by the positions or the exact names of their columns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PositionalSpec:
    """A layout without a header. The first specification that a table's columns fit is used."""

    name: str  # a key of the wording's [layout] table
    roles: str  # of each column: "_" has none, and "ref" and "probe" are subjects or samples
    needs_equal_subjects: bool = False  # in the first rows


_BOB_4 = "ref_subject probe_subject probe_sample score"
_BOB_5 = "ref_subject ref_sample probe_subject probe_sample score"

POSITIONAL_SPECS = (
    PositionalSpec("bob_4", _BOB_4, needs_equal_subjects=True),
    PositionalSpec("bob_5", _BOB_5, needs_equal_subjects=True),
    PositionalSpec("table", "label score"),  # bob.measure
    PositionalSpec("table", "ref probe label"),  # Kaldi's trials; IJB-B and IJB-C
    PositionalSpec("table", "label ref probe"),  # VoxSRC's trials
    PositionalSpec("table", "_ label score"),  # ASVspoof 2019
    PositionalSpec("table", "ref probe score"),  # Kaldi's scores
    PositionalSpec("table", "score ref probe"),  # VoxSRC's scores
    PositionalSpec("table", "ref probe label score"),
    PositionalSpec("table", "ref probe score label"),  # ESPnet
    PositionalSpec("table", "label ref probe score"),
    PositionalSpec("table", "ref probe _ label score"),  # ASVspoof 2019 with ids
    PositionalSpec("bob_4", _BOB_4),
    PositionalSpec("bob_5", _BOB_5),
)

# Roles by normalised column name, which the names give only together. All that fit apply.
HEADER_SPECS = (
    # ASVspoof 5. A system that has no separate ASV score fills that column with "-".
    {"spk": "ref", "filename": "probe", "asvscore": "score"},
    {"spk": "ref", "filename": "probe", "sasvscore": "score"},
    {"spk": "ref", "filename": "probe", "asvlabel": "label"},
    # NIST SRE: the audio and audio-visual tracks, and then the visual track.
    {"modelid": "ref", "segmentid": "probe"},
    {"imageid": "ref", "segmentid": "probe"},
)
