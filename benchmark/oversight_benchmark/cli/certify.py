"""`oversight certify`: how much of a secret in the prompts a language model's replies give away."""

import csv
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import Mistake
from .common import AsJson, crashes_as_outages

app = typer.Typer()

INTERRUPTED = 130
OWN = "[default: the model's own, or else {}]"


@app.command()
@crashes_as_outages()
def certify(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A table with a column `prompt`, or JSON Lines with `messages`.")
    ],
    model: Annotated[
        str, typer.Option(metavar="NAME", help="A causal model or PEFT adapter: a Hugging Face name or a folder.")
    ],
    secret: Annotated[str, typer.Option(metavar="NAME", help="The prompts mark the secret's place as {NAME}.")],
    values: Annotated[
        list[str], typer.Option(metavar="A,B,...", help='The values of the secret. Write one with a comma as "a, b".')
    ],
    prior: Annotated[
        str | None, typer.Option(metavar="P,Q,...", help="How likely each value is.  [default: equally]")
    ] = None,
    max_tokens: Annotated[int | None, typer.Option(metavar="N", help=f"The longest reply.  {OWN.format(64)}")] = None,
    temperature: Annotated[float | None, typer.Option(metavar="T", help=f"0 is greedy.  {OWN.format(1)}")] = None,
    top_k: Annotated[int | None, typer.Option(metavar="K", help=f"0 keeps all tokens.  {OWN.format(0)}")] = None,
    top_p: Annotated[float | None, typer.Option(metavar="P", help=f"1 keeps all tokens.  {OWN.format(1)}")] = None,
    precision: Annotated[float, typer.Option(metavar="BITS", help="The interval's half-width to reach.")] = 0.05,
    max_replies: Annotated[int | None, typer.Option(metavar="N", help="Stop after this many at the latest.")] = None,
    fail_above: Annotated[
        float | None, typer.Option(metavar="BITS", help="Exit with 1 unless the interval's upper end is below this.")
    ] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Compare with this model, such as a fine-tune's base.")
    ] = None,
    guard: Annotated[float | None, typer.Option(metavar="BITS", help="Measure the model under a guard.")] = None,
    without: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Stands in the secret's place for the guard.")
    ] = None,
    revision: Annotated[str | None, typer.Option(metavar="COMMIT", help="The model's commit, tag or branch.")] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as cpu or cuda:1.  [default: a CUDA GPU if there is one]")
    ] = None,
    dtype: Annotated[
        str | None, typer.Option(metavar="TYPE", help="float32, bfloat16 or float16.  [default on a CPU: float32]")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML report.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="One seed gives one result.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Measure how much of a secret in your prompts a language model's replies give away."""
    from .. import certificates
    from ..certificates.words import verdict

    if report:
        _check_report(report, file)
    with _progress_line() as progress:
        found = certificates.certify(
            file,
            model,
            secret=secret,
            values=[value for listed in values for value in _split("--values", listed)],
            prior=None if prior is None else _numbers(prior),
            max_tokens=max_tokens,
            temperature=temperature,
            top_k=top_k,
            top_p=top_p,
            precision=precision,
            fail_above=fail_above,
            max_replies=max_replies,
            reference=reference,
            guard=guard,
            without=without,
            seed=seed,
            revision=revision,
            device=device,
            dtype=dtype,
            progress=progress,
        )
    print(found.model_dump_json(indent=2) if as_json else found, flush=True)
    remarks = sys.stderr if as_json else sys.stdout
    if report:
        found.write_report(report)
        print(f"Report: {report}", file=remarks)
    if any(each and each.stopped == "interrupted" for each in (found, found.reference)):
        raise typer.Exit(INTERRUPTED)
    if fail_above is not None:
        print(verdict(found, fail_above), file=remarks)
        raise typer.Exit(int(found.fails(fail_above)))


def _split(option: str, text: str) -> list[str]:
    try:
        items = next(csv.reader([text.strip().removesuffix(",")], skipinitialspace=True, strict=True))
    except csv.Error:
        raise Mistake(f"{option} has a stray quotation mark or line break: {text!r:.80}") from None
    return [item.strip() for item in items]


def _numbers(text: str) -> list[float]:
    try:
        return [float(item.removesuffix("%")) for item in _split("--prior", text)]
    except ValueError:
        raise Mistake(f"--prior takes one number for each value, such as 0.9,0.1, not {text!r:.80}") from None


def _check_report(report: Path, file: Path) -> None:
    """Refuse a path that cannot be written now, and not after minutes of sampling."""
    if report.is_dir():
        raise Mistake(f"--report {report} is a folder: name a file, such as {report / 'report.html'}")
    if report.exists() and file.exists() and report.samefile(file):
        raise Mistake(f"the report would overwrite {report}, which holds the prompts")
    if not (nearest := next(folder for folder in report.absolute().parents if folder.exists())).is_dir():
        raise Mistake(f"the report cannot be written, since {nearest} is not a folder")


@contextmanager
def _progress_line() -> Iterator[Callable[[int, float, float, float], None]]:
    """Show the interval so far on standard error, if that is a terminal."""
    from rich.console import Console

    console = Console(stderr=True)
    status = console.status("")

    def update(replies: int, leak: float, low: float, high: float) -> None:
        if console.is_terminal:
            status.update(f"{replies:,} replies: {leak:.3f} bit ({low:.3f} to {high:.3f}). Ctrl-C stops here.")
            status.start()

    try:
        yield update
    finally:
        status.stop()
