"""An audit in plain words, for the terminal and the page."""

import textwrap
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .findings import Audit, Repair, Sensitivity

VERDICTS = {"leak": "Leak", "none-found": "No leak found", "inconclusive": "Inconclusive"}
LISTED_CLASSES = 6


def amount(bits: float) -> str:
    return f"{bits:.3f}" if abs(bits) >= 0.0095 or not bits else f"{bits:.4f}"


def subject(found: "Audit") -> str:
    """What was audited: the secret, and the layer if there are several."""
    return f"{found.secret!r:.60}" + (f" in {found.layer:.60}" if found.layer else "")


def interval(found: "Audit") -> str:
    return f"{amount(found.leak_bits_low)} to {amount(found.leak_bits_high)}"


def facts(found: "Audit") -> dict[str, str]:
    """The main figures under their headings."""
    lines = {"Repair": _repair(found.repair)} if found.repair else {}
    if found.accuracy is not None:
        bits = f"{amount(found.leak_bits)} of the secret's {found.entropy_bits:.3f} bits"
        lines["Leak"] = f"{bits} (95% interval {interval(found)})"
        if found.given_bits is not None:
            names = ", ".join(map(repr, found.given))
            lines["Given"] = f"the leak is what the rows add to the {amount(found.given_bits)} bit told by {names}"
        guess = "the given columns alone get" if found.given else "always guessing the largest class gets"
        lines["AUC"] = f"{found.auc:.3f} ({'with the given columns' if found.given else 'chance is 0.5'})"
        lines["Accuracy"] = f"{found.accuracy:.1%} ({guess} {found.majority_accuracy:.1%})"
        lines["p-value"] = f"{found.p_value:.4f} (corrected for everything that was tried)"
    if found.baseline:
        lines["Baseline"] = _comparison(found, found.baseline)
    return lines | {"Rows": _rows(found)}


def _repair(repair: "Repair") -> str:
    changes = [f"numbers moved by {repair.distortion:.1%} of their variance"] * bool(repair.distortion)
    changes += [f"{repair.categories_changed:.1%} of the categories changed"] * bool(repair.categories_changed)
    return f"this is the audit of {repair.path}, which omits the secret; {' and '.join(changes) or 'nothing changed'}"


def _rows(found: "Audit") -> str:
    parts = [f"{found.rows_audited:,} audited, in {len(found.classes):,} classes"]
    if 0 < found.groups < found.rows_audited:
        parts[0] += f" and {found.groups:,} groups"
    if found.test_rows:
        parts.append(f"{found.test_rows:,} tested" + (f" in {found.folds} folds" if found.folds > 1 else ""))
    if found.rows_without_secret:
        parts.append(f"{found.rows_without_secret:,} left out for having no secret")
    if found.rows_in_rare_classes:
        names = ", ".join(f"{name!r:.30}" for name in list(found.rare_classes)[:5])
        more = ", ..." if len(found.rare_classes) > 5 else ""
        parts.append(f"{found.rows_in_rare_classes:,} left out in classes too rare to test ({names}{more})")
    return "; ".join(parts)


def _comparison(found: "Audit", before: "Audit") -> str:
    if before.verdict == "inconclusive":
        return f"the original's audit was inconclusive. {before.reason}"
    if before.verdict == "none-found":
        return f"no leak was shown in the original either (p = {before.p_value:.3f})"
    text = f"the original leaks {amount(before.leak_bits)} bit (AUC {before.auc:.3f})"
    if found.verdict == "leak" and before.leak_bits > 0.01:
        text += f", and {found.leak_bits / before.leak_bits:.0%} as much is still readable"
    return text


def _carriers(found: "Audit") -> dict[str, str]:
    """Where a leak lies."""
    lines = {}
    if found.verdict == "leak" or found.columns:
        named = ", ".join(f"{each.name!r:.40} ({each.share:.0%})" for each in found.columns)
        lines["Columns"] = named or "no single one stands out"
    if found.phrases:
        lines["Phrases"] = ", ".join(
            f"{each.text!r:.40} ({each.share:.0%} {each.points_to!r:.30})" for each in found.phrases
        )
    if found.verdict == "leak" and len(found.by_class) > 2:
        ranked = sorted(found.by_class, key=lambda each: -(each.auc or 0))
        listed = [f"{each.name!r:.30} (AUC {each.auc:.2f})" for each in ranked[:LISTED_CLASSES] if each.auc]
        lines["Classes"] = ", ".join(listed + ["..."] * (len(ranked) > LISTED_CLASSES))
    if found.verdict == "leak" and (linear := found.probes[0]).name != found.probe:
        lines["Linear"] = f"a linear probe alone reads {amount(max(0, linear.bits))} bit (AUC {linear.auc:.3f})"
    return lines


def planted(code: "Sensitivity") -> str:
    if code.caught_bits is None:
        return "could not be planted" if code.missed_bits is None else f"missed even at {amount(code.missed_bits)} bit"
    missed = "" if code.missed_bits is None else f", missed at {amount(code.missed_bits)}"
    return f"caught at {amount(code.caught_bits)} bit{missed}"


def notes(found: "Audit") -> list[str]:
    """The notes of an audit, and those about its other secrets."""
    every = [*found.notes]
    for part in found.parts:
        if part.layer == found.layer and part.secret != found.secret:
            own = [note for note in part.notes if note not in found.notes]
            every += [f"{subject(part)}: {note}" for note in [part.reason] * (part.verdict == "inconclusive") + own]
    return every


def summary(found: "Audit") -> str:
    lines = [_wrapped("", f"{VERDICTS[found.verdict]}: {subject(found)}. {found.reason}"), ""]
    lines += [_wrapped(f"  {name:<10}", text) for name, text in (facts(found) | _carriers(found)).items()]
    if found.parts:
        width = max(len(subject(part)) for part in found.parts) + 2
        lines += ["", "The figures above are for the worst of these:"]
        lines += [
            f"  {subject(part):<{width}}{VERDICTS[part.verdict]:<15}{part.leak_bits:.3f} bit ({interval(part)}), "
            f"AUC {part.auc:.3f}"
            for part in found.parts
        ]
    if found.sensitivity:
        lines += ["", "Codes planted in these rows, to show how weak a leak would have been caught:"]
        lines += [f"  {code.code:<32}{planted(code)}" for code in found.sensitivity]
    if every := notes(found):
        lines += ["", *(_wrapped("Note: ", note) for note in every)]
    return "\n".join(lines)


def _wrapped(head: str, text: str) -> str:
    return textwrap.fill(text, 110, initial_indent=head, subsequent_indent=" " * len(head), break_on_hyphens=False)
