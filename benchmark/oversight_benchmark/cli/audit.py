import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.errors import Mistake
from .common import AsJson, crashes_as_outages

app = typer.Typer()


def _option(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning)


def _only(option: str, values: list[Any] | None) -> Any:
    """The value of an option that says what is tested. Of two, the last would otherwise win without a word."""
    if values and len(values) > 1:
        raise Mistake(f"{option} can be given only once")
    return values[0] if values else None


def _import_lightgbm_alone() -> None:
    """LightGBM imports these libraries if it can, for wrappers that no probe uses. That takes a third of a small audit.

    Only the command does this, since a Python caller may want those wrappers afterwards.
    """
    hidden = [name for name in ("sklearn", "pandas", "dask") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import lightgbm  # noqa: F401
    finally:
        for name in hidden:
            del sys.modules[name]


@app.command()
@crashes_as_outages()
def audit(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A table (CSV, xlsx, Parquet, JSON Lines, ...) or a file of arrays.")
    ],
    secret: Annotated[
        list[str] | None, _option("COLUMN", "What should be unreadable. Repeatable.  [default in NPZ: s]")
    ] = None,
    labels: Annotated[list[Path] | None, _option("FILE", "The secrets, if FILE holds only rows.")] = None,
    on: Annotated[list[str] | None, _option("COLUMN", "The key that matches rows to labels. Repeatable.")] = None,
    group: Annotated[
        list[str] | None, _option("COLUMN", "Marks rows that belong together, such as one person's.")
    ] = None,
    independent: Annotated[
        bool, typer.Option("--independent", help="Similar or neighbouring rows are unrelated records.")
    ] = False,
    given: Annotated[
        list[str] | None, _option("COLUMN", "What may be known anyway. Only a leak beyond it counts. Repeatable.")
    ] = None,
    drop: Annotated[list[str] | None, _option("COLUMN", "Leave a column out. Repeatable.")] = None,
    test: Annotated[list[Path] | None, _option("FILE", "Test on these rows, and only learn from the others.")] = None,
    test_labels: Annotated[Path | None, _option("FILE", "The secrets of the test rows, if they are apart.")] = None,
    time: Annotated[list[str] | None, _option("COLUMN", "Learn from earlier rows, and test on later ones.")] = None,
    bins: Annotated[int | None, _option("N", "Cut a numeric secret into N bins, or 0 for a class per value.")] = None,
    skip_blank: Annotated[
        bool, typer.Option("--skip-blank", help='A blank secret means "unknown", and never "no".')
    ] = False,
    sheet: Annotated[str | None, _option("NAME", "The sheet of a workbook to read.")] = None,
    layers: Annotated[
        bool, typer.Option("--layers", help="Audit each array, or each slice of one array, as a model's layer.")
    ] = False,
    pool: Annotated[str | None, _option("HOW", "Pool each row's tokens: mean, last, first or max.")] = None,
    embed: Annotated[str | None, _option("MODEL", "Also read text through this Hugging Face model.")] = None,
    baseline: Annotated[list[Path] | None, _option("ORIGINAL", "The data before censoring.")] = None,
    repair: Annotated[Path | None, _option("FILE", "Write a censored copy here, and audit that.")] = None,
    budget: Annotated[
        float | None, _option("SECONDS", "Search for about this long, not a fixed number of steps.")
    ] = None,
    fail_above: Annotated[float | None, _option("BITS", "Let a leak of up to this size pass.")] = None,
    report: Annotated[Path | None, _option("FILE", "Write an HTML report.")] = None,
    seed: Annotated[int, _option("N", "One seed gives one result.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Test whether a secret can still be read from your own data.

    The exit code is 0 if nothing was found, 1 for a leak, 2 for bad input, 3 for a crash, and 4 if inconclusive.
    """
    from .. import audits
    from ..tables import check_not_an_input

    if fail_above is not None and not fail_above >= 0:
        raise Mistake(f"--fail-above must be 0 or more bits, not {fail_above}")
    check_not_an_input(report, "the report", file, test_labels, *labels or (), *baseline or (), *test or ())
    if report and repair and report.resolve() == repair.resolve():
        raise Mistake("the report and the censored copy need different files")
    _import_lightgbm_alone()
    found = audits.audit(
        file,
        secret,
        labels=_only("--labels", labels),
        on=on or (),
        group=_only("--group", group),
        independent=independent,
        given=given,
        drop=drop or (),
        test=_only("--test", test),
        test_labels=test_labels,
        time=_only("--time", time),
        bins=bins,
        skip_blank=skip_blank,
        sheet=sheet,
        layers=layers,
        pool=pool,
        embed=embed,
        baseline=_only("--baseline", baseline),
        repair=repair,
        budget=budget,
        seed=seed,
    )
    print(found.model_dump_json(indent=2) if as_json else found)
    if report:
        found.write_report(report)
        print(f"Report: {report}", file=sys.stderr if as_json else sys.stdout)
    raise typer.Exit(found.exit_code(fail_above))
