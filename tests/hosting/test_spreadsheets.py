import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from oversight_benchmark.core.spreadsheet import to_csv


@given(st.text('=+-@ ";,a1(', max_size=12), st.sampled_from(",;"))
def test_no_name_becomes_a_formula_whichever_separator_opens_the_file(name, separator):
    for row in csv.reader(io.StringIO(to_csv([[1, name, 0.5]])), delimiter=separator):
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)


def test_ordinary_cells_are_left_alone():
    assert to_csv([["Zoë-2", -0.5, None, "=1+1"]]) == "Zoë-2,-0.5,,'=1+1\r\n"
