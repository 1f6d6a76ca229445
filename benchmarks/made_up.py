"""Made-up files for every reader. `scale` multiplies their rows, and `rng` makes them new each time."""

import numpy as np
import pandas as pd

import dustlab
from dust_engine.models.growth import Growth
from dust_engine.models.growth.example import example_files
from dust_engine.models.land_use import synthetic
from dust_engine.models.land_use.writing import as_zip


def _saved(folder, **tables):
    for name, table in tables.items():
        pd.DataFrame(table).to_csv(folder / f"{name}.csv", index=False)
    return [folder / f"{name}.csv" for name in tables]


def _written(folder, name, content):
    (folder / name).write_bytes(content)
    return [folder / name]


def _walkers(scale, rng, present=40, stay=50):
    frame, seat = np.divmod(np.arange(4000 * scale), present)
    turn, age = np.divmod(frame + seat, stay)
    ids = turn * present + seat
    starts, aims = rng.uniform(0, 50, (2, ids.max() + 1, 2))
    x, y = (starts[ids] + (aims - starts)[ids] * age[:, None] / stay).round(2).T
    return pd.DataFrame({"time": frame, "id": ids, "x": x, "y": y})


def tracks(folder, scale, rng):
    return _saved(folder, tracks=_walkers(scale, rng))


def detections(folder, scale, rng):
    return _saved(folder, detections=_walkers(scale, rng).drop(columns="id"))


def workbook(folder, scale, rng):
    _walkers(scale, rng).to_excel(folder / "tracks.xlsx", index=False)
    return [folder / "tracks.xlsx"]


def parquet(folder, scale, rng):
    return _written(folder, "tracks.parquet", _walkers(scale, rng).to_parquet())


def petrack(folder, scale, rng):
    rows = (
        _walkers(scale, rng)[["id", "time", "x", "y"]]
        .assign(z=1.7)
        .to_csv(sep=" ", header=False, index=False)
    )
    return _written(folder, "run.txt", f"# framerate: 1 fps\n# id frame x/m y/m z/m\n{rows}".encode())


def counts(folder, scale, rng):
    hours = pd.date_range("2023-01-02", periods=1000 * scale, freq="h")
    usual = 20 + 200 * np.sin(np.pi * hours.hour.to_numpy() / 24) ** 4
    cameras = {f"Camera {one}": rng.poisson(usual * rng.uniform(0.5, 2)) for one in range(8)}
    return _saved(folder, counts={"time": hours} | cameras)


def buses(folder, scale, rng):
    trip, fix = np.divmod(np.arange(60 * 10 * scale), 60)
    shares = rng.uniform(0.3, 1, (10 * scale, 60)).cumsum(axis=1)
    latitudes = 53.8 + 0.08 * (shares / shares[:, -1:]).ravel()
    positions = {"timestamp": 1_700_000_000 + 600 * trip + 30 * fix, "vehicle_id": trip}
    stops = {"stop_id": range(21), "stop_lat": np.linspace(53.8, 53.88, 21), "stop_lon": -1.55}
    return _saved(folder, positions=positions | {"latitude": latitudes, "longitude": -1.55}, stops=stops)


def forecast(folder, scale, rng):
    base = rng.integers(200, 3000, 1000 * scale)
    observed, predicted = (base * rng.lognormal(0.05, 0.1, (2, len(base)))).round()
    table = {"tract": range(len(base)), "base": base, "observed": observed, "predicted": predicted}
    return _saved(folder, forecast=table | dict(zip("xy", rng.random((2, len(base))), strict=True)))


def city(folder, scale, rng):
    """The job grows with pairs of zones."""
    made = synthetic.synthetic_city(int(rng.integers(1000)), round(5 * scale**0.25))
    return _written(folder, "city.zip", as_zip(synthetic.surveyed(made, made.nominal, 0.05, 0.02, rng)))


def _region(name, folder, scale, rng):
    truth = Growth(households=20_000 * scale, region=int(rng.integers(1000)))
    return _written(folder, name, example_files(truth, 1)[name])


def blocks(folder, scale, rng):
    return _region("example-blocks.zip", folder, scale, rng)


def zones(folder, scale, rng):
    return _region("example-zones.csv", folder, scale, rng)


def arrivals(folder, scale, rng):
    hour, shelter = np.divmod(np.arange(48 * 2 * scale), 2 * scale)
    table = {"hour": hour + 1, "shelter": shelter, "count": rng.poisson(14 / scale, len(hour))}
    return _saved(folder, arrivals=table)


def survey(folder, scale, rng):
    settings = {"model.respondents": 500 * scale, "model.fit_classes": 1, "run.seed": int(rng.integers(1000))}
    files = dustlab.analyse("calibrate", "evacuation", settings).report.files
    names = "people.csv", "options.csv", "waves.csv"
    return [path for name in names for path in _written(folder, name, files[name])]
