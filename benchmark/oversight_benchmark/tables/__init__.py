"""Reads users' own data.

A file, an array or a data frame is first read as `Columns`. `Roles` say what each column is for, which makes a
`Dataset`. That is encoded as a `Table` of numbers, with a class for each row. `read_cells` stops before all this, and
gives a file's cells as they were written.
"""

from .activations import split_layers, without_tokens
from .arguments import as_names, sort_arguments
from .cells import Cells, read_cells
from .columns import Columns
from .datasets import Dataset, Roles
from .duplicates import Grouping, group_rows, join_groups
from .features import TextColumn
from .files import SUFFIXES, read_columns
from .loading import check_dropped, load_dataset, path_of, read_table, table_of
from .secrets import Secret, identify
from .sources import blaming
from .table import Given, Table, as_amounts
from .writing import check_not_an_input, check_writable, write_columns

__all__ = [
    "SUFFIXES",
    "Cells",
    "Columns",
    "Dataset",
    "Given",
    "Grouping",
    "Roles",
    "Secret",
    "Table",
    "TextColumn",
    "as_amounts",
    "as_names",
    "blaming",
    "check_dropped",
    "check_not_an_input",
    "check_writable",
    "group_rows",
    "identify",
    "join_groups",
    "load_dataset",
    "path_of",
    "read_cells",
    "read_columns",
    "read_table",
    "sort_arguments",
    "split_layers",
    "table_of",
    "without_tokens",
    "write_columns",
]
