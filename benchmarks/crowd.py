"""The station's kernel inside real runs, beside JuPedSim's collision-free speed model.

python benchmarks/crowd.py     # needs the `benchmark` extra
"""

import math
import time

import jupedsim
import numpy as np

from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario

ROUNDS = 3
FLOOR_EACH = 20  # m²
RUNS = [
    ("station-paper", {"filter.members": 1000}),
    ("station-1000", {}),
    ("station-10k", {"run.ticks": 200}),
    ("station-100k", {"run.ticks": 40, "filter.name": "none", "filter.members": 1}),
]


def jupedsim_crowd(people: int) -> jupedsim.Simulation:
    """People on a jittered grid in a square hall, bound for two exits that none reaches while timed."""
    columns, spacing = math.ceil(people**0.5), FLOOR_EACH**0.5
    side = columns * spacing
    simulation = jupedsim.Simulation(
        model=jupedsim.CollisionFreeSpeedModel(),
        geometry=[(0, 0), (side + 80, 0), (side + 80, side), (0, side)],
    )
    routes = []
    for y in (side / 3, 2 * side / 3):
        stage = simulation.add_exit_stage(
            [(side + 79, y), (side + 80, y), (side + 80, y + 2), (side + 79, y + 2)]
        )
        routes.append(
            {"stage_id": stage, "journey_id": simulation.add_journey(jupedsim.JourneyDescription([stage]))}
        )
    rng = np.random.default_rng(1)
    for person in range(people):
        place = (np.array(divmod(person, columns)) + rng.uniform(0.2, 0.8, 2)) * spacing
        walker = {"position": tuple(place), "desired_speed": rng.uniform(0.8, 1.8), **routes[person % 2]}
        simulation.add_agent(jupedsim.CollisionFreeSpeedModelAgentParameters(**walker))
    return simulation


def jupedsim_rate(simulation: jupedsim.Simulation) -> float:
    people = simulation.agent_count()
    iterations = min(max(400_000 // people, 3), 1000)
    started = time.process_time()
    simulation.iterate(iterations)
    seconds = time.process_time() - started
    assert simulation.agent_count() == people
    return people * iterations / seconds


def compare_rates() -> None:
    print("| Run | Members | DustLab | JuPedSim | Ratio | `coverage90` |\n|---|---|---|---|---|---|")
    for preset, settings in RUNS:
        scenario = Scenario.load(preset, {"run.threads": 1, **settings})
        peer, ours, theirs = jupedsim_crowd(scenario.model.agents), [], []
        for _ in range(ROUNDS):
            summary = Experiment(scenario).run()
            ours.append(summary["agent_steps"] / summary["seconds"]["step"])
            theirs.append(jupedsim_rate(peer))
        rates = f"{max(ours) / 1e6:.0f} | {max(theirs) / 1e6:.2f} | {max(ours) / max(theirs):.0f}×"
        coverage = f"{summary['coverage90']:.0%}" if scenario.filter.assimilates else "no filter"
        print(f"| `{preset}` | {scenario.filter.members:,} | {rates} | {coverage} |", flush=True)
    print(f"\nMillion active agent-steps per CPU second, the best of {ROUNDS} alternating rounds.\n")


def compare_threads() -> None:
    """Wall time of the filtered ensemble's own steps, from each reading to the next."""
    print("| Run | Two threads against one | Identical |\n|---|---|---|")
    for preset, settings in RUNS[:2]:
        experiment = Experiment(Scenario.load(preset, settings))
        interval, seconds, identical = experiment.scenario.sensors["sensor"].interval, {1: 0.0, 2: 0.0}, True
        for moment in experiment:
            ends = {}
            for threads in seconds:
                times = []
                for _ in range(ROUNDS):
                    ends[threads] = state = moment.ensemble.copy()
                    started = time.perf_counter()
                    experiment.model.step(state, moment.time + interval, threads)
                    times.append(time.perf_counter() - started)
                seconds[threads] += min(times)
            identical &= np.array_equal(ends[1].agents, ends[2].agents)
        print(f"| `{preset}` | {seconds[1] / seconds[2]:.2f}× | {'yes' if identical else 'NO'} |")


if __name__ == "__main__":
    compare_rates()
    compare_threads()
