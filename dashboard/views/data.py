"""Bring data: workspaces, files and training."""

from dashboard.components.messages import page_header

page_header("Bring data")
