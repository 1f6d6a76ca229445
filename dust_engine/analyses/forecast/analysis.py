"""The settings of a forecast, and which kind the tables call for."""

import tempfile
from pathlib import Path

from dust_engine.analysis import Analysis, Inputs, Progress, quietly
from dust_engine.errors import InputError
from dust_engine.report import Report
from dust_engine.settings import choice, integer, number, text
lazy from dust_engine.analyses.forecast.zone_report import zone_report
lazy from dust_engine.models.growth import Growth
lazy from dust_engine.models.growth.block_report import block_report
lazy from dust_engine.models.growth.estimation import behaviour_of
lazy from dust_engine.models.growth.example import example_files
lazy from dust_engine.models.growth.tables import holds_blocks, read_records

ZONE_SETTINGS = ("base_year", "variable", "covariates", "zone", "carry_over")


class GrowthForecast(Analysis):
    page = "plan"
    files_help = (
        "Zone totals at two dates or more (zone, x, y, area, pop2000, pop2010, covariates…), or block tables "
        "(blocks, households, controls, moves, projects)."
    )

    until = integer(
        0, 0, 9999, "The year to forecast. 0 takes the last that can be scored, or else looks further ahead.",
        label="Forecast year",
    )  # fmt: skip
    total = number(
        0, 0, 1e12, "The region's total in that year. 0 takes it from the tables, or continues its growth.",
        label="Regional total",
    )  # fmt: skip
    example = choice("zones", ("zones", "blocks"), "With no file, which simulated tables to work on.")
    base_year = integer(0, 0, 9999, "Zones: the last year to learn from. 0 takes the latest.", advanced=True)
    variable = text("", "Zones: what to forecast, such as pop for pop2000 and pop2010.", advanced=True)
    covariates = text("", "Zones: the columns to use, with commas, or none. Empty uses all.", advanced=True)
    zone = text("", "Zones: the column that names them, if it is not found.", advanced=True)
    carry_over = number(
        0.5, 0, 1, "Zones: the share of one period's pattern of growth that is taken to last into the next.",
        advanced=True,
    )  # fmt: skip
    price_only = text("cost", "Blocks: covariates that affect prices but no one's choice.", advanced=True)
    runs = integer(30, 2, 500, "Blocks: runs to average.", advanced=True)
    seed = integer(1, 0, 2**31 - 1, "Another seed gives other runs, and another example.", advanced=True)

    def run(self, inputs: Inputs, progress: Progress = quietly) -> Report:
        model = Growth(price_only=self.price_only)
        if not inputs.files:
            files = example_files(model, self.seed)
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, next(name for name in files if self.example in name))
                path.write_bytes(files[path.name])
                report = self.run(Inputs(files=[path]), progress)
            report.sentence = f"With no file, this is a simulated region. {report.sentence}"
            report.files |= files
            return report
        if not holds_blocks(inputs.files):
            return zone_report(self, inputs.files, progress)
        for name in ZONE_SETTINGS:
            if getattr(self, name) != self.declared()[name].default:
                raise InputError(f"{name.replace('_', '-')} is for zone totals, and these are block tables.")
        records = read_records(inputs.files)
        fitted = behaviour_of(records, self.price_only, progress)
        return block_report(records, *fitted, model, self.seed, progress, self.until, self.total, self.runs)
