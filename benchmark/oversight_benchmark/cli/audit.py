import sys
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import Mistake
from .common import AsJson

app = typer.Typer()


@app.command()
def audit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV, Parquet, xlsx, NPZ, .npy or safetensors.")],
    secret: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that should be unreadable.  [default in NPZ: s]")
    ] = None,
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="The secrets, if FILE holds only rows.")] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Marks rows that belong together, such as one person's.")
    ] = None,
    independent: Annotated[
        bool, typer.Option("--independent", help="Equal and similar rows are different records, not copies.")
    ] = False,
    drop: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out. Repeatable.")] = None,
    bins: Annotated[
        int | None, typer.Option(metavar="N", help="Cut a numeric secret into N bins, or 0 for a class per value.")
    ] = None,
    baseline: Annotated[Path | None, typer.Option(metavar="ORIGINAL", help="The data before censoring.")] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Search for about this long, not a fixed number of steps.")
    ] = None,
    fail_above: Annotated[
        float | None, typer.Option(metavar="BITS", help="Exit with 1 only for a leak larger than this.")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML report.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="One seed gives one result.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Test whether a secret can still be read from your own data. Exits with 1 if it can."""
    from .. import audits

    if fail_above is not None and not fail_above >= 0:
        raise Mistake(f"--fail-above must be 0 or more bits, not {fail_above}")
    if (
        report
        and report.exists()
        and any(each and each.exists() and report.samefile(each) for each in (file, labels, baseline))
    ):
        raise Mistake(f"the report would overwrite {report}, which is being audited")
    found = audits.audit(
        file,
        secret,
        group=group,
        independent=independent,
        drop=drop or (),
        labels=labels,
        baseline=baseline,
        bins=bins,
        budget=budget,
        seed=seed,
    )
    print(found.model_dump_json(indent=2) if as_json else found)
    if report:
        found.write_report(report)
        print(f"Report: {report}", file=sys.stderr if as_json else sys.stdout)
    if found.fails(fail_above):
        raise typer.Exit(1)
