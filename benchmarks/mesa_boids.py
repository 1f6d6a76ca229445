"""Mesa's own flocking example with 1,000 boids and no pause between steps. `page.py --mesa` serves it."""

from mesa.examples.basic.boid_flockers.app import boid_draw
from mesa.examples.basic.boid_flockers.model import BoidFlockers, BoidsScenario
from mesa.visualization import SolaraViz, SpaceRenderer

BOIDS = 1000

model = BoidFlockers(scenario=BoidsScenario(population_size=BOIDS))
renderer = SpaceRenderer(model, backend="matplotlib").setup_agents(boid_draw).render()
page = SolaraViz(model, renderer, model_params={"population_size": BOIDS}, play_interval=1)
