"""An audit in plain words, for the terminal and the page."""

import textwrap
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .findings import Audit, Sensitivity

VERDICTS = {"leak": "Leak", "none-found": "No leak found", "inconclusive": "Inconclusive"}


def amount(bits: float) -> str:
    return f"{bits:.3f}" if abs(bits) >= 0.0095 or not bits else f"{bits:.4f}"


def measures(found: "Audit") -> dict[str, str]:
    if found.accuracy is None or found.majority_accuracy is None:
        return {}
    return {
        "Leak": f"{amount(found.leak_bits)} of the secret's {found.entropy_bits:.3f} bits "
        f"(at least {amount(found.leak_bits_low)}, with 95% confidence)",
        "AUC": f"{found.auc:.3f} (chance is 0.5)",
        "Accuracy": f"{found.accuracy:.1%} (always guessing the largest class gets {found.majority_accuracy:.1%})",
        "p-value": f"{found.p_value:.4f} (corrected for trying many probes)",
    }


def rows(found: "Audit") -> str:
    parts = [f"{found.rows:,} audited, in {len(found.classes):,} classes"]
    if found.test_rows:
        grouped = f" from {found.groups:,} groups in all" if found.groups < found.rows else ""
        parts.append(f"{found.test_rows:,} held back for the test{grouped}")
    if found.rows_without_secret:
        parts.append(f"{found.rows_without_secret:,} left out for having no secret")
    if found.rows_in_rare_classes:
        names = ", ".join(f"{name!r:.30}" for name in list(found.rare_classes)[:5])
        more = ", ..." if len(found.rare_classes) > 5 else ""
        parts.append(f"{found.rows_in_rare_classes:,} left out in classes too rare to test ({names}{more})")
    return "; ".join(parts)


def columns(found: "Audit") -> str:
    return ", ".join(f"{each.name!r:.40} ({each.share:.0%})" for each in found.columns) or "no single one stands out"


def planted(code: "Sensitivity") -> str:
    if code.caught_bits is None:
        return "could not be planted" if code.missed_bits is None else f"missed even at {amount(code.missed_bits)} bit"
    missed = "" if code.missed_bits is None else f", missed at {amount(code.missed_bits)}"
    return f"caught at {amount(code.caught_bits)} bit{missed}"


def comparison(found: "Audit") -> str:
    before = found.baseline
    assert before
    if before.verdict != "leak":
        return f"no leak was shown in the original either (p = {before.p_value:.3f})"
    text = f"the original leaks {amount(before.leak_bits)} bit (AUC {before.auc:.3f})"
    if found.verdict == "leak" and before.leak_bits > 0.01:
        text += f", and {found.leak_bits / before.leak_bits:.0%} as much is still readable"
    return text


def summary(found: "Audit") -> str:
    facts = measures(found)
    if found.verdict == "leak":
        facts["Columns"] = columns(found)
        linear = found.probes[0]
        if linear.name != found.probe:
            facts["Linear"] = f"a linear probe alone reads {amount(max(0, linear.bits))} bit (AUC {linear.auc:.3f})"
    if found.baseline:
        facts["Baseline"] = comparison(found)
    facts["Rows"] = rows(found)
    lines = [f"{VERDICTS[found.verdict]}: {found.secret!r}. {found.reason}", ""]
    lines += [_wrapped(f"  {name:<10}", text) for name, text in facts.items()]
    if found.sensitivity:
        lines += ["", "Codes planted in these rows, to show how weak a leak would have been caught:"]
        lines += [f"  {code.code:<32}{planted(code)}" for code in found.sensitivity]
    if found.notes:
        lines += ["", *(_wrapped("Note: ", note) for note in found.notes)]
    return "\n".join(lines)


def _wrapped(head: str, text: str) -> str:
    return textwrap.fill(text, 110, initial_indent=head, subsequent_indent=" " * len(head))
