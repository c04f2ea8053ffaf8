"""Users' own data: files, arrays and data frames become a `Table` of numbers with a class for each row."""

from .cells import Cells, read_cells
from .duplicates import Grouping, group_rows
from .files import SUFFIXES, read_table
from .memory import table_of
from .table import Roles, Table

__all__ = ["SUFFIXES", "Cells", "Grouping", "Roles", "Table", "group_rows", "read_cells", "read_table", "table_of"]
