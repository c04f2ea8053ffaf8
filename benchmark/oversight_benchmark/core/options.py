"""Checks and describes options. Players and the benchmark word their errors alike, so the code is the services'."""

from oversight_services.common.options import Option, changed_options, configure, explain, options_of, summary, unknown

__all__ = ["Option", "changed_options", "configure", "explain", "options_of", "summary", "unknown"]
