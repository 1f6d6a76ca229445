"""The length and seed of a run, and how large one may be."""

from dust_engine.errors import InputError
from dust_engine.settings import Settings, integer

MOST_TICKS = 16_000_000  # float32 counts every tick up to here
MOST_AGENT_MEMBERS = 30_000_000


class RunSettings(Settings):
    ticks = integer(600, 0, MOST_TICKS, "Length of the run. 0 is the length of the file.", "ticks")
    seed = integer(1, 0, 2**31 - 1, "Another seed gives another truth, noise and ensemble.", label="Seed")
    burn_in = integer(0, 0, MOST_TICKS, "Ticks at the start that the run's scores leave out.", "ticks")
    threads = integer(0, 0, 256, "Threads for the model; 0 uses every core. Results do not depend on it.")


def check_size(slots: int, members: int) -> None:
    if slots * members > MOST_AGENT_MEMBERS:
        raise InputError(
            f"Room for {slots:,} agents in each of {members:,} members is past the limit of "
            f"{MOST_AGENT_MEMBERS:,} in all. Lower filter.members or model.agents."
        )
