"""The demo: a simulated economy, ingested and trained in the user's own folder."""

from engine.demo.build import build_demo, demo_workspace

__all__ = ["build_demo", "demo_workspace"]
