"""A certificate in plain words, for the terminal and the page."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .certificate import Certificate

COVERS = (
    "The figure is the mean leak of one reply to a reader who knows the model and the rest of the prompt. It holds for "
    "this model, these prompts and values, and this length, and only if the replies are drawn by a sampler that you "
    "trust, with these settings. A single prompt or reply can leak more, and several replies about one secret add up."
)
#: A token that moves the reader by this many bits gets the darkest shade.
FULL_SHADE_BITS = 0.5


def headline(found: Certificate) -> str:
    if not found.replies:
        return (
            f"Nothing was measured: a reply gives away between 0 and {found.entropy_bits:.3f} bits of {found.secret!r}."
        )
    return f"A reply gives away {found.leak_bits:.3f} of the {found.entropy_bits:.3f} bits of {found.secret!r}."


def leak(found: Certificate) -> str:
    if found.stopped == "exact":
        return f"{found.leak_bits:.3f} bit, exactly"
    interval = f"{found.leak_bits_low:.3f} to {found.leak_bits_high:.3f}"
    return f"{found.leak_bits:.3f} bit (95% interval: {interval})" if found.replies else f"{interval} bit"


def facts(found: Certificate) -> dict[str, str]:
    """Return the figures and the settings behind them, each under a short heading."""
    pairs = [f"{value!r:.40} ({share:.3g})" for value, share in zip(found.values, found.prior, strict=True)]
    lines = {"Leak": leak(found)}
    if found.replies:
        lines["Accuracy"] = (
            f"the best possible reader names the value {found.accuracy:.1%} of the time "
            f"({found.majority_accuracy:.1%} without the reply)"
        )
    if found.guard_bits is not None:
        lines["Guard"] = f"within {found.guard_bits:g} bit of the prompt with {found.without!r} in the secret's place"
    if found.reference:
        lines["Reference"] = f"{found.reference.model} leaks {leak(found.reference)}"
    if found.kl_bits is not None:
        lines["KL"] = f"{found.kl_bits:.3f} bits a reply from the reference (standard error {found.kl_bits_error:.3f})"
    revision = f" at {found.revision:.12}" if found.revision else ""
    template = "its chat template" if found.chat_template else "no chat template"
    prompts = f"{found.prompts:,} prompt{'s' * (found.prompts > 1)}"
    return lines | {
        "Values": ", ".join(pairs[:10]) + (f" and {len(pairs) - 10:,} more" if len(pairs) > 10 else ""),
        "Replies": f"{found.replies:,}, to {prompts}, in {found.seconds:.0f} s",
        "Model": f"{found.model}{revision}, {found.dtype} on {found.device}, with {template}",
        "Sampling": str(found.sampling),
    }


def verdict(found: Certificate, above: float) -> str:
    """Say why the gate at `above` bits passes or fails."""
    if not found.fails(above):
        return f"Passed: the leak is below {above:g} bit, as the interval ends at {found.leak_bits_high:.4f}."
    if found.leak_bits_low >= above:
        return f"Failed: the leak is not below {above:g} bit, as it is at least {found.leak_bits_low:.4f}."
    return (
        f"Failed: the leak may be as much as {found.leak_bits_high:.4f} bit, which is not below {above:g}. "
        "A smaller --precision narrows the interval."
    )


def shade(bits: float) -> str:
    """Return the CSS colour behind a token: orange if it gave the secret away, and blue if it misled."""
    strength = 0.75 * min(1, abs(bits) / FULL_SHADE_BITS)
    return f"rgba({'240, 120, 20' if bits > 0 else '86, 180, 233'}, {strength:.2f})"


def summary(found: Certificate) -> str:
    lines = [headline(found), "", *(_wrapped(f"  {name:<11}", text) for name, text in facts(found).items())]
    lines += ["", _wrapped("", found.covers), *(_wrapped("Note: ", note) for note in found.notes)]
    return "\n".join(lines)


def _wrapped(head: str, text: str) -> str:
    return textwrap.fill(text, 110, initial_indent=head, subsequent_indent=" " * len(head), break_on_hyphens=False)
