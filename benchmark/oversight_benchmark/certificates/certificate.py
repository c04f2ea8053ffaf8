"""What `certify` reports."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from ..core.errors import Mistake
from ..core.tabular import Tabular
from ..language.settings import Sampling
from . import words

StopReason = Literal["precision", "exact", "max-replies", "interrupted"]


class PromptLeak(BaseModel):
    #: The prompt's place among the prompts, counted from 1.
    number: int
    leak_bits: float
    replies: int
    text: str = Field("", exclude=True, repr=False)


class Example(BaseModel):
    """One reply, for the report."""

    prompt_number: int
    value: str
    #: The best reader's probability for the true value, before and after reading the reply.
    prior: float
    posterior: float
    #: Each token's text, and the bits by which it moved that reader towards the true value (or away, if negative).
    tokens: list[tuple[str, float]]


class Certificate(BaseModel, Tabular):
    """How much a reply tells about the secret to a reader who knows the model and the rest of the prompt.

    Its JSON holds the secret's possible values, but no text of a prompt or a reply.
    """

    version: Literal[1] = 1
    #: The mutual information between the secret and one reply, averaged over the prompts.
    leak_bits: float
    #: The ends of its 95% interval.
    leak_bits_low: float
    leak_bits_high: float
    entropy_bits: float
    #: How often the best possible reader names the value, and how often one who only knows the prior does.
    accuracy: float
    majority_accuracy: float
    replies: int
    #: "exact" means that decoding was greedy and every reply was seen, so that the interval has no width.
    stopped: StopReason
    secret: str
    values: list[str]
    prior: list[float]
    prompts: int
    model: str
    revision: str | None
    dtype: str
    device: str
    chat_template: bool
    sampling: Sampling
    guard_bits: float | None = None
    without: str | None = None
    reference: "Certificate | None" = None
    #: KL(model ‖ reference) for a whole reply, averaged over the model's replies, and its standard error.
    kl_bits: float | None = None
    kl_bits_error: float | None = None
    leakiest_prompts: list[PromptLeak] = []
    leakiest_replies: list[Example] = Field([], exclude=True, repr=False)
    random_replies: list[Example] = Field([], exclude=True, repr=False)
    covers: str = ""
    notes: list[str] = []
    seed: int
    seconds: float

    def fails(self, above: float) -> bool:
        """The gate for CI: true unless the upper end of the interval is below `above` bits."""
        return not self.leak_bits_high < above

    def rows(self) -> list[dict[str, Any]]:
        """Return the main figures: one row for the model, and one for the reference if there is one."""
        names = "model", "leak_bits", "leak_bits_low", "leak_bits_high", "entropy_bits", "accuracy", "replies"
        row = {name: getattr(self, name) for name in names}
        return [row | {"kl_bits": self.kl_bits}, *self.reference.rows()] if self.reference else [row]

    def write_report(self, path: str | Path) -> None:
        """Write one HTML file that needs no other. It quotes prompts and replies."""
        from ..results.reports.html import templates_of

        path = Path(path)
        if path.is_dir():
            raise Mistake(f"the report {path} is a folder: name a file, such as {path / 'report.html'}")
        page = templates_of(__package__, ".").get_template("certificate.html").render(found=self, words=words)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, "utf-8", errors="replace")

    def __str__(self) -> str:
        return words.summary(self)
