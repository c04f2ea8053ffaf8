"""Options, databases and metrics, which the benchmark uses too."""
