"""A new transport link, or a change of zoning, against the same years without it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from dust_engine.analysis import Progress
from dust_engine.errors import InputError
from dust_engine.models.growth.covariates import flattened
from dust_engine.models.growth.dynamics import GrowthDynamics
from dust_engine.models.growth.estimation import Estimates, behaviour_of
from dust_engine.models.growth.made_up import DECAY, USUAL_HOUSEHOLDS
from dust_engine.models.growth.outlook import check_work
from dust_engine.models.growth.region import ACCESS, Region
from dust_engine.models.growth.simulation import Simulator
from dust_engine.models.growth.tables import read_records
from dust_engine.randomness import generator, stream_key
from dust_engine.what_if import Futures, Outcome, Proposal

BATCH = 2_000_000  # distances held at once
# Who moves where soon differs between the two futures by chance alone. So a draw is the mean of several
# runs, as many as fit in this many household-years.
USUAL_WORK, MOST_REPEATS = 400_000_000, 10


class GrowthPlanner:
    def __init__(self, model: GrowthDynamics, files: Sequence[Path], seed: int) -> None:
        self.model, self.seed, self.notes = model, seed, []
        if files:
            records = read_records(files)
            region, (self.behaviour, found) = records.region, behaviour_of(records, model.price_only)
            self.notes = found.warnings + found.notes + records.notes
        else:
            region, self.behaviour, found = model.city, model.behaviour, Estimates()
        self.region, self._found = region, found
        self.names, self.places, self.degrees = list(region.tracts), region.tract_places, region.degrees
        self._access = next((name for name in region.covariates if name.casefold() in ACCESS), "")
        self.levers = ("travel", "link", "jobs", "floorspace") if self._access else ("floorspace",)

    @property
    def example(self) -> dict[str, Any]:
        return {"travel": 0.6, "zones": "west"} if self._access else {"floorspace": 1.5, "zones": "west"}

    def futures(self, proposal: Proposal, draws: int, progress: Progress) -> Futures:
        region, model = self.region, self.model
        notes: list[str] = []
        work = 2 * draws * proposal.years * max(region.stock.households.sum(), USUAL_HOUSEHOLDS)
        repeats = int(np.clip(USUAL_WORK // work, 1, MOST_REPEATS))
        check_work(region, 2 * draws * repeats, proposal.years, model.growth)
        regions = region, self._changed(proposal, notes)
        found, homeless = np.zeros((3, 2, draws, len(region.tracts))), np.zeros(2)
        for draw in range(draws):
            progress(draw, draws, "Running both futures")
            rng = generator(self.seed, "what if", draw)
            appeal = model.appeal_spread * rng.standard_normal(len(region.tracts))
            behaviour = self.behaviour.changed(region, self._found.drawn(rng) | model.typed_coefficients)
            both = [Simulator(one, behaviour, model.growth, model.vacancy) for one in regions]
            for repeat, side in np.ndindex(repeats, 2):
                key = stream_key(self.seed, "what if", draw, repeat)
                *_, (stock, unplaced) = both[side].years(proposal.years, key, appeal)
                prices = np.exp(stock.log_price) / np.bincount(region.tract_of)[region.tract_of]
                measures = np.array([stock.households.sum(axis=0), stock.dwellings, prices])
                found[:, side, draw] += region.by_tract(measures) / repeats
                homeless[side] += unplaced / (draws * repeats)
        if homeless.any():
            notes.append(
                f"Zoning leaves {homeless[0]:,.0f} households with no dwelling in the baseline, and "
                f"{homeless[1]:,.0f} with the change."
            )
        labels = ("households", "dwellings", "price")
        outcomes = [
            Outcome(name, pair[0], pair[1], name != "price") for name, pair in zip(labels, found, strict=True)
        ]
        notes.append(
            f"Both futures are of {region.year + proposal.years}, and have the same regional total to house."
        )
        varied = "the estimates, " * bool(self._found.covariances) + "each tract's hidden appeal and chance"
        return Futures(outcomes, varied + f" in a mean of {repeats} runs" * (repeats > 1), notes + self.notes)

    def _changed(self, proposal: Proposal, notes: list[str]) -> Region:
        region, inside = self.region, proposal.zones[self.region.tract_of]
        zoned = np.maximum(np.rint(region.capacity * proposal.floorspace), region.stock.dwellings)
        changed = replace(region, capacity=np.where(inside, zoned, region.capacity).astype(np.int64))
        if proposal.floorspace < 1:
            notes.append("Nothing is demolished, so zoning never falls below what stands.")
        if not proposal.link and proposal.travel == proposal.jobs == 1:
            return changed
        for name, why in self._found.unidentified.items():
            if name.startswith("location") and name.endswith(f": {self._access}"):
                raise InputError(
                    f"The data cannot identify '{name}', so a change of access has no answer: {why}."
                )
        access = region.covariates[self._access]
        before, after = log_access(region, proposal)
        slope, fit = np.polyfit(before, access, 1)[0], np.corrcoef(before, access)[0, 1]
        if not fit > 0.3:
            raise InputError(
                f"The column {self._access} does not rise with nearness to jobs or households "
                f"(r = {fit:.2f}), "
                "so the effect of travel on it is unknown. Add a jobs column to the blocks."
            )
        if region.jobs is None:
            notes.append(
                f"The change in {self._access} follows nearness to {_destinations(region)[0]} "
                f"(r = {fit:.2f})."
            )
        return replace(
            changed, covariates=region.covariates | {self._access: access + slope * (after - before)}
        )


def log_access(region: Region, proposal: Proposal) -> np.ndarray:
    """[(before, after), block] the log of destinations, discounted by the time to their tract."""
    places = flattened(region.places, region.degrees)
    centres = flattened(region.tract_places, region.degrees, like=region.places)
    decay = max(DECAY * np.ptp(places, axis=0).max(), 1e-9)
    jobs, stops = region.by_tract(_destinations(region)[1]), centres[list(proposal.link)]
    new_jobs, found = np.where(proposal.zones, proposal.jobs, 1) * jobs, np.empty((2, len(places)))
    along = np.append(0, np.linalg.norm(np.diff(stops, axis=0), axis=1).cumsum())[: len(stops)]
    rides, walks = proposal.link_time * np.abs(along - along[:, None]), cdist(stops, centres)
    onward = [(ride[:, None] + walks).min(axis=0) for ride in rides]
    for part in np.array_split(np.arange(len(places)), len(places) * len(centres) // BATCH + 1):
        times = cdist(places[part], centres)
        found[0, part] = np.exp(times / -decay) @ jobs
        for stop, rest in zip(stops, onward, strict=True):
            np.minimum(times, np.linalg.norm(places[part] - stop, axis=1)[:, None] + rest, out=times)
        times[proposal.zones[region.tract_of[part], None] | proposal.zones] *= proposal.travel
        found[1, part] = np.exp(times / -decay) @ new_jobs
    return np.log(np.maximum(found, 1e-9 * found.max()))


def _destinations(region: Region) -> tuple[str, np.ndarray]:
    named = (
        values for name, values in region.covariates.items() if name.casefold() in ("jobs", "employment")
    )
    jobs = next(named, region.jobs)
    return ("households", region.stock.households.sum(axis=0)) if jobs is None else ("jobs", jobs.clip(0))
