"""A person's files, in either format, as a checked region."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from dust_engine.data.archives import Unpacker
from dust_engine.models.land_use.assembly import checked
from dust_engine.models.land_use.city import Region
from dust_engine.models.land_use.tables import read_own_tables
from dust_engine.models.land_use.tranus import is_tranus, read_tranus


def read_region(files: Sequence[Path]) -> Region:
    with tempfile.TemporaryDirectory() as scratch:
        unpacker = Unpacker(Path(scratch), "Give only the tables.")
        inside = [path for given in files for path in unpacker.expanded(Path(given))]
        return checked(read_tranus(inside) if is_tranus(inside) else read_own_tables(files))
