"""DustLab from Python: `run` a scenario, `show` it live, `analyse` it, and write or `add_model` your own."""

from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.model import Model
from dust_engine.plugins import add_model
from dust_engine.scenario import Scenario
from dust_engine.settings import choice, flag, integer, number
from dust_engine.simple import SimpleModel
from dust_engine.state import Field, Schema, State
from dustlab.analyses import Findings, analyse
from dustlab.live import LiveView, show
from dustlab.runs import Result, check, run

__all__ = [
    "Experiment", "Field", "Findings", "InputError", "LiveView", "Model", "Result", "Scenario", "Schema",
    "SimpleModel", "State", "add_model", "analyse", "check", "choice", "flag", "integer", "number", "run",
    "show",
]  # fmt: skip
