"""A seeded WAX-like economy for the demo, tests and scale benchmarks."""

from engine.simulate.economy import Simulation, simulate

__all__ = ["Simulation", "simulate"]
