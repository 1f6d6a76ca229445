"""JuPedSim's side of `crowd.py`, in its own environment: a rate for each line of standard input."""

import math
import sys
import time

import jupedsim
import numpy as np

FLOOR_EACH = 20  # m²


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


if __name__ == "__main__":
    crowd = jupedsim_crowd(int(sys.argv[1]))
    for _ in sys.stdin:
        print(jupedsim_rate(crowd), flush=True)
