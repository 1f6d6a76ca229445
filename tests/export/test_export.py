"""`dustlab export`"""

import csv
import io
import json
import zipfile

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageColor

from dust_app import palette
from dust_app.cli import main
from dust_app.export import player
from dust_app.export.canvas import Box, Canvas
from dust_app.export.film import Film, Shot, menu_choices
from dust_app.export.formats import write_formats
from dust_app.export.layers import Layer, paint_layer
from dust_app.export.menu import download_of
from dust_app.export.picture import frame_image
from dust_app.plots import plot
from dust_engine import catalogue
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.scenario import Change, Scenario

SHORT = {"run.ticks": 20, "run.burn_in": 0, "run.threads": 1, "filter.members": 12}


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def holds(image, colour):
    return (np.asarray(image.convert("RGB")) == ImageColor.getrgb(colour)).all(axis=2)


def test_every_format_holds_the_run_with_its_changes(tmp_path, capsys):
    scenario = Scenario.load("lorenz96", SHORT).changed({}, [Change(10, "sensor.noise", 4)])
    (file := tmp_path / "run.toml").write_text(scenario.to_toml(), encoding="utf-8")
    options = ["--frames=5", "--width=640", "--json", f"--out={tmp_path}"]
    assert main(["export", str(file), *options]) == 0
    said, experiment = json.loads(capsys.readouterr().out), Experiment(scenario)
    errors = [moment.score("error.observations") for moment in experiment]
    assert said["error"] == experiment.summary()["error"]

    (table,) = tmp_path.glob("plots/*error-over-time.csv")
    plotted = [float(row["y"]) for row in rows_of(table) if row["series"] == "error.observations"]
    assert plotted == pytest.approx(errors, rel=1e-6) and plotted[9] < 2 < plotted[10]
    with Image.open(tmp_path / "run.gif") as gif:
        assert (gif.n_frames, gif.size) == (said["frames"], (640, 360)) == (5, (640, 360))
        gif.seek(4)
        last = np.asarray(gif.convert("RGB"), int)
    _, *frames = imageio_ffmpeg.read_frames(str(tmp_path / "run.mp4"))
    first, final = (np.frombuffer(frames[index], np.uint8).reshape(last.shape) for index in (0, -1))
    assert len(frames) == 5 and np.abs(final - last).mean() < min(4, np.abs(first - last).mean())
    assert str(tmp_path) not in (tmp_path / "run.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("preset", [*catalogue.entries("model"), "station-high-street"])
def test_every_model_is_drawn(preset):
    film = Film(Shot(Scenario.load(preset, SHORT), frames=1, width=1120))
    (frame,) = film
    board = frame_image(film, frame).crop((0, 110, 1120, 600))
    assert holds(board, palette.FILTER).any() and holds(board, palette.CARD).mean() > 0.2


def test_the_pages_plots_keep_the_visitors_choices():
    shot = Shot(Scenario.load("bus", SHORT), width=320, choices={"stop": "2"})
    assert menu_choices(Film(shot).layout)["stop"] == "2"
    _, content = download_of(shot, "plots")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = archive.namelist()
        assert [name.replace(".csv", ".png") for name in names[::2]] == names[1::2]
        assert "chosen stop,4.0" in archive.read(names[0]).decode()


def test_layers_land_where_their_data_says():
    figure, canvas = plot(), Canvas(100, 100, 1, "#ffffff")
    cells = np.array([[255, 255], [0, 0]], np.uint8)  # the first row is the lowest
    figure.image([cells], 0, 0, 40, 100, palette=["#ffffff", "#ff0000"])
    figure.multi_polygons(
        [[[[50, 90, 90, 50], [60, 80, 80, 60]]]], [[[[0, 0, 40, 40], [10, 10, 30, 30]]]], color="#0000ff"
    )
    figure.scatter([70], [80], size=10, color="#00ff00")
    figure.wedge(0, 0, 1, 0, 1)
    *known, _ = map(Layer, figure.renderers)
    scales = (lambda x: np.asarray(x, float), lambda y: 100 - np.asarray(y, float), Box(0, 0, 100, 100))
    for layer in known:
        paint_layer(canvas, layer, *scales)
    seen = [canvas.image().getpixel(place) for place in ((20, 90), (20, 10), (55, 80), (70, 80), (70, 20))]
    assert seen == [(255, 0, 0), (255,) * 3, (0, 0, 255), (255,) * 3, (0, 255, 0)]
    figure.renderers[-1].data_source.data = {"unused": [0]}
    with pytest.raises(InputError, match="Wedge"):
        paint_layer(canvas, Layer(figure.renderers[-1]), *scales)


def test_names_from_a_file_stay_text_and_dates_stay_dates(tmp_path):
    names = ["=1+1 $\\frac$", "</script><b>Bridge"]
    lines = [f"2024-01-01 {hour:02}:00,{name},{50 + hour}" for hour in range(12) for name in names]
    (file := tmp_path / "counts.csv").write_text("\n".join(["time,site,count", *lines]), encoding="utf-8")
    write_formats(
        Shot(Scenario.load(None, {"filter.members": 12}, [file]), frames=2), ["html", "plots"], tmp_path
    )
    rows = [row for path in tmp_path.glob("plots/*.csv") for row in rows_of(path)]
    assert {row["name"] for row in rows if row["series"] == "places"} == {f"'{names[0]}", names[1]}
    assert "2024-01-01 11:00:00" in {row["x"] for row in rows if row["series"] == "error.forecast"}
    assert "<b>Bridge" not in (tmp_path / "run.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--format=avi"], "Choose from"),
        (["--frames=0"], "--frames"),
        (["--start=9999"], "--start"),
        (["--beside=nonsense"], "nonsense"),
        (["--frames=2000", "--width=3840"], "GIF 3,840 pixels wide"),
        (["--format=html"], "frames of this run would fit"),
    ],
)
def test_a_refusal_leaves_earlier_files_alone(tmp_path, capsys, monkeypatch, options, cause):
    monkeypatch.setattr(player, "MOST_BYTES", 1000)
    (earlier := tmp_path / "run.html").write_text("earlier")
    assert main(["export", "linear", f"--out={tmp_path}", *options]) == 2
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [earlier] and earlier.read_text() == "earlier"
