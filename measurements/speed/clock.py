"""Ways to time something, and the table's rows."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

#: Nothing was tuned on the seeds from here on.
FIRST_SEED = 4000
SCALES = 1, 10
HERE = Path(__file__).resolve().parent


def seconds(call, *arguments, **keywords):
    began = time.perf_counter()
    call(*arguments, **keywords)
    return time.perf_counter() - began


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def command(*words, cwd=None, exits=0, **environment):
    """Its seconds and its output. With no `cwd`, it runs in an empty folder."""
    with scratch() as folder:
        began, environment = time.perf_counter(), os.environ | environment
        done = subprocess.run([*map(str, words)], cwd=cwd or folder, env=environment, capture_output=True, text=True)
        if done.returncode != exits:
            sys.exit(f"{' '.join(map(str, words)):.200} failed:\n{done.stdout}{done.stderr}")
        return time.perf_counter() - began, done.stdout


def statement(imports, code):
    """The seconds that it takes in a new process, once the imports are done."""
    script = f"import time; {imports}; began = time.perf_counter(); {code}; print(time.perf_counter() - began)"
    return float(command(sys.executable, "-c", f"import sys; sys.path.append({str(HERE)!r}); {script}")[1].split()[-1])


def peak_gigabytes(*words):
    """Over all its processes, with shared pages counted once. Sampling slows it, so time it separately."""
    peak = 0
    with scratch() as folder, psutil.Popen(words, cwd=folder, stdout=subprocess.DEVNULL) as top:
        while top.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_full_info().pss for each in (top, *top.children(recursive=True))))
            time.sleep(0.25)
    return peak / 1e9


def row(what, through, pairs):
    """Takes our seconds and the baseline's, or None, at each size."""
    cells = [what, through]
    for ours, baseline in pairs:
        cells += [_time(ours), _time(baseline), f"{baseline / ours:.2f}"] if baseline else [_time(ours), "", ""]
    print("|", " | ".join([*cells, *[""] * (8 - len(cells))]), "|", flush=True)


def note(text):
    print(f"  {text}", file=sys.stderr, flush=True)


def _time(seconds):
    return f"{1000 * seconds:.1f} ms" if seconds < 0.1 else f"{seconds:.{1 if seconds > 3 else 2}f} s"
