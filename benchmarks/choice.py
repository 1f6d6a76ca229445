"""The choice estimators on Swissmetro, beside the published results and xlogit.

Usage: python benchmarks/choice.py [swissmetro.dat]
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from dust_engine.choice.latent import Mixture, logit_class
from dust_engine.choice.logit import Choices, fit_logit

USUAL_FILE = Path(__file__).resolve().parents[2] / "shared" / "data" / "choice" / "swissmetro.dat"


def swissmetro(path):
    """Features, choices, availability and people, over train, Swissmetro and car."""
    rows = pd.read_csv(path, sep="\t").query("PURPOSE in (1, 3) and CHOICE != 0")
    cost = rows[["TRAIN_CO", "SM_CO", "CAR_CO"]].to_numpy() / 100
    cost[rows.GA == 1, :2] = 0
    available = rows[["TRAIN_AV", "SM_AV", "CAR_AV"]].to_numpy() == 1
    available[rows.SP == 0, ::2] = False
    time_taken = rows[["TRAIN_TT", "SM_TT", "CAR_TT"]].to_numpy() / 100
    features = {"ASC_TRAIN": [1, 0, 0], "ASC_CAR": [0, 0, 1], "B_COST": cost, "B_TIME": time_taken}
    return features, rows.CHOICE.to_numpy() - 1, available, rows.ID.to_numpy()


def three_classes(features, chosen, available, people):
    choices = Choices(features, chosen, available=available)
    uses = ["ASC_TRAIN", "ASC_CAR", "B_COST"], list(features), {"B_COST": -10_000.0}
    return Mixture([logit_class(choices, people, one) for one in uses]).fit()


def city(choices=15_000, blocks=400, seed=0):
    """Households choosing among blocks, with sizes as offsets and two features that differ by household."""
    rng = np.random.default_rng(seed)
    features = {f"block {number}": rng.standard_normal(blocks) for number in range(4)}
    features |= {f"pair {number}": rng.standard_normal((choices, blocks)) for number in range(2)}
    offsets = np.log(rng.integers(1, 200, blocks))
    utility = offsets + sum(0.5 * values for values in features.values())
    return features, (utility + rng.gumbel(size=utility.shape)).argmax(axis=1), offsets


def by_xlogit(features, chosen, available=True, offsets=None):
    """Its long table is made here, outside the timing."""
    from xlogit import MultinomialLogit

    shape = (len(chosen), np.shape(next(iter(features.values())))[-1])
    long = np.column_stack([np.broadcast_to(values, shape).ravel() for values in features.values()])
    ids, alternatives = np.indices(shape).reshape(2, -1)
    options = {"avail": np.broadcast_to(available, shape).ravel().astype(int), "verbose": 0}
    if offsets is not None:
        options["addit"] = np.broadcast_to(offsets, shape).ravel()
    picked = (alternatives == chosen[ids]).astype(int)

    def fit():
        model = MultinomialLogit()
        model.fit(long, picked, list(features), alternatives, ids, **options)
        return model

    return fit


def timed(work):
    started = time.process_time()
    return work(), time.process_time() - started


def race(title, features, chosen, repeats, **options):
    theirs = by_xlogit(features, chosen, **options)
    runs = [
        (*timed(lambda: fit_logit(Choices(features, chosen, **options))), *timed(theirs))
        for _ in range(repeats)
    ]
    fit, _, model, _ = runs[0]
    ours, peer = (np.median([run[column] for run in runs]) for column in (1, 3))
    print(
        f"| {title} | {fit.log_likelihood:.3f} | {model.loglikelihood:.3f} | {1e3 * ours:,.1f} | "
        f"{1e3 * peer:,.1f} | {peer / ours:.1f} | {np.abs(fit.values - model.coeff_).max():.0e} |"
    )


def main():
    threadpool_limits(1)
    features, chosen, available, people = swissmetro(sys.argv[1] if sys.argv[1:] else USUAL_FILE)
    print("| Logit | Log likelihood | xlogit's | CPU ms | xlogit's | Times faster | Coefficients differ by |")
    print("|---|---|---|---|---|---|---|")
    race("Swissmetro (published −5331.252)", features, chosen, 21, available=available)
    blocks, picks, offsets = city()
    race("15,000 choices among 400, 6 features", blocks, picks, 1, offsets=offsets)
    fit, seconds = timed(lambda: three_classes(features, chosen, available, people))
    print(f"\nThree latent classes (published −4474.48): {fit.log_likelihood:.4f} in {seconds:.2f} CPU s")
    print(fit.table().round(4).to_string(index=False))


if __name__ == "__main__":
    main()
