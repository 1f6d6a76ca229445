"""Assess a forecast: score any model's forecast by tract, beside no change and proportional growth."""

from dust_engine.analysis import Analysis, Inputs, Progress, quietly
from dust_engine.assessment.forecast import example
from dust_engine.assessment.reading import read_forecast
from dust_engine.assessment.reporting import assess
from dust_engine.errors import InputError
from dust_engine.report import Report
from dust_engine.report_text import table_csv
from dust_engine.settings import integer, text

COLUMNS = ("tract", "base", "observed", "predicted")


class Assess(Analysis):
    page = "assess"
    files_help = (
        "A table of tract, base, observed and predicted, and optionally run, and x and y or lon and lat."
    )

    tract = text("", "Heading of the tracts' ids, if it is not tract.", label="Tract column")
    base = text("", "Heading of the counts at the start, if it is not base.", label="Base column")
    observed = text("", "Heading of the counts at the end, if it is not observed.", label="Observed column")
    predicted = text("", "Heading of the forecast, if it is not predicted.", label="Predicted column")
    base_year = integer(0, 0, 9999, "The year of the base counts. 0 is not stated.")
    trained_to = integer(0, 0, 9999, "The last year of data that the model was fitted to. 0 is not stated.")

    def run(self, inputs: Inputs, progress: Progress = quietly) -> Report:
        if self.trained_to and not self.base_year:
            raise InputError("To check the training years against the assessed ones, give the base year too.")
        progress(0, 2, "Reading")
        if inputs.files:
            forecast, notes = read_forecast(inputs.files, {key: getattr(self, key) for key in COLUMNS})
        else:
            forecast, notes = example(), ["No table was given. example.csv holds this made-up one, to copy."]
        progress(1, 2, "Scoring")
        report = assess(forecast)
        report.notes += notes
        if self.trained_to > self.base_year:
            report.figures["verdict"] = "overlap"
            report.sentence = (
                f"This is no test of a forecast: its training years, to {self.trained_to}, overlap the years "
                f"assessed, from {self.base_year}. {report.sentence}"
            )
        if not inputs.files:
            report.sentence = f"A made-up example. {report.sentence}"
            report.files["example.csv"] = table_csv(forecast.as_table())
        return report
