"""Other programs' files: tables, fields and simulator summaries."""

from stratauq.formats.fields import read_field
from stratauq.formats.files import checked_file, read_text, refuse_overwriting, write_files
from stratauq.formats.numerals import MARKERS, MISSING, as_numbers, decimal_marks, readings
from stratauq.formats.quoting import table_text
from stratauq.formats.run_table import (
    CHOSEN,
    DESIGN,
    ERROR,
    FAILED,
    FOLDER,
    OK,
    PROXY_ONLY,
    SAMPLE,
    STATUS,
    SUGGESTED,
)
from stratauq.formats.sheets import require_size
from stratauq.formats.summaries import read_summary, write_summary
from stratauq.formats.summary_files import is_summary
from stratauq.formats.tables import read_table
from stratauq.formats.vectors import between_steps, is_rate, is_total

__all__ = [
    "CHOSEN",
    "DESIGN",
    "ERROR",
    "FAILED",
    "FOLDER",
    "MARKERS",
    "MISSING",
    "OK",
    "PROXY_ONLY",
    "SAMPLE",
    "STATUS",
    "SUGGESTED",
    "as_numbers",
    "between_steps",
    "checked_file",
    "decimal_marks",
    "is_rate",
    "is_summary",
    "is_total",
    "read_field",
    "read_summary",
    "read_table",
    "read_text",
    "readings",
    "refuse_overwriting",
    "require_size",
    "table_text",
    "write_files",
    "write_summary",
]
