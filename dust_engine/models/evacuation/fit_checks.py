"""How well a fit matches its survey: paths and shelter loads by wave, and people whom it never saw."""

import numpy as np
import pandas as pd

from dust_engine.analysis import Progress
from dust_engine.models.evacuation import kernel
from dust_engine.models.evacuation.behaviour import HOURS_BEFORE, Behaviour, remembered
from dust_engine.models.evacuation.estimation import (
    FEWEST_PEOPLE,
    Estimate,
    estimate_classes,
    estimate_without_learning,
    log_likelihoods,
)
from dust_engine.models.evacuation.kernel import NO_ANSWER, STAGES, STAYS
from dust_engine.models.evacuation.survey import Survey
from dust_engine.randomness import generator

HELD_OUT = 4  # one person in so many
NOWHERE = "none"


def path_counts(behaviour: Behaviour, survey: Survey) -> pd.DataFrame:
    """People on each path in each wave. The prediction uses no one's answers, only the classes' shares."""
    people, shelters, owners, frames = survey.residents, len(survey.shelters), survey.owners, []
    held = [remembered(survey.news, values[kernel.MEMORY]) for values in behaviour.values]
    paths = {
        "depart_hours": [*np.repeat(list(map(str, HOURS_BEFORE)), shelters), NOWHERE],
        "shelter": [*np.tile(survey.shelters, STAGES), NOWHERE],
    }
    for wave in np.flatnonzero((survey.stages != NO_ANSWER).any(axis=0)):
        stages, predicted = survey.stages[:, wave], np.zeros(STAGES * shelters + 1)
        asked = stages != NO_ANSWER
        for values, share, memory in zip(*behaviour, held, strict=True):
            when, picks = kernel.chances(values, people, memory[:, wave].copy())
            when *= share * asked[:, None]
            leaving = [
                np.bincount(people.shelter, picks * when[owners, stage], shelters) for stage in range(STAGES)
            ]
            predicted += np.append(leaving, when[:, STAYS].sum())
        taken = stages * shelters + np.where(stages == STAYS, 0, people.shelter[survey.options[:, wave]])
        observed = np.bincount(taken[asked], minlength=len(predicted))
        counts = {"observed": observed, "predicted": predicted}
        shares = {f"{name}_share": values / asked.sum() for name, values in counts.items()}
        frames.append(pd.DataFrame({"wave": wave + 1, **paths, **counts, **shares}))
    return pd.concat(frames, ignore_index=True)


def held_out_scores(best: Estimate, survey: Survey, seed: int, progress: Progress) -> pd.DataFrame | None:
    """Each model is fitted afresh without a quarter of the people, and scored on those."""
    hidden = generator(seed, "held out").permutation(len(survey.people)) % HELD_OUT == 0
    if (~hidden).sum() < FEWEST_PEOPLE:
        return None
    fitting, scoring = survey.only(~hidden), survey.only(hidden)

    def report(done: float, total: float, doing: str) -> None:
        progress(done, total, "Checking on people held out of the fit")

    ours, (pooled, *_) = estimate_classes(fitting, best.discount, best.classes, seed, report)
    rivals = {
        "fitted": ours,
        "one_class": pooled,
        "no_learning": estimate_without_learning(fitting, best.discount),
    }
    logs = {name: log_likelihoods(rival.behaviour, scoring) for name, rival in rivals.items()}
    logs["equal_chances"] = scoring.equal_chance_logs
    answers = (scoring.stages != NO_ANSWER).sum()
    gaps = [logs["fitted"] - values for values in logs.values()]
    return pd.DataFrame({
        "model": list(logs),
        "log_likelihood_per_answer": [values.sum() / answers for values in logs.values()],
        "behind_the_fit": [gap.sum() / answers for gap in gaps],
        "standard_error": [gap.std(ddof=1) * np.sqrt(len(gap)) / answers for gap in gaps],
    })  # fmt: skip
