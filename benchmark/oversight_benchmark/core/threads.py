"""Matches run side by side, one to a core. One thread each also makes results the same on any number of cores."""

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",  # or glibc keeps a heap for each of gRPC's threads
}
