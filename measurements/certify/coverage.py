"""How often the interval covers the true leak of a model whose replies can all be listed.

PYTHONPATH=tests python measurements/certify/coverage.py
"""

from itertools import product

from certify.toys import intervals, toy_model, true_leak
from oversight_benchmark.certificates import estimation

RUNS = 200

estimation.ROWS["cpu"] = 768  # the toy model spends its time on each batch, and hardly any on each row
print("| Top-k | End token | Prior | True leak | Covered |\n" + "|---" * 5 + "|")
for top_k, end_token, prior in product((0, 3), (None, 0), ((1 / 3, 1 / 3, 1 / 3), (0.7, 0.2, 0.1))):
    model = toy_model(seed=7, eos_token_id=end_token)
    truth, _ = true_leak(model, prior, top_k=top_k)
    _, low, high = intervals(model, prior, top_k, precision=0.1, runs=RUNS).T
    cells = top_k or "off", "no" if end_token is None else "yes", "equal" if len(set(prior)) == 1 else "unequal"
    print("| {} | {} | {} |".format(*cells), f"{truth:.3f} | {((low <= truth) & (truth <= high)).sum()} of {RUNS} |")
