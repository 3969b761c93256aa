"""From score files, in any layout, to record batches of comparisons."""

from evtlib.scores.layouts.files import list_input_files, read_text_table
from evtlib.scores.layouts.source import open_objects, open_source, options_for

__all__ = ["list_input_files", "open_objects", "open_source", "options_for", "read_text_table"]
