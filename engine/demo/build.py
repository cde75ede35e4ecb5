"""Making the demo workspace, once."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from engine.home import demo_folder
from engine.jobs import start_job
from engine.progress import Progress, silent, within
from engine.store import Workspace

if TYPE_CHECKING:
    from engine.ranking import Settings

ACCOUNTS = 6000
TRANSFERS = 80_000


def demo_workspace(progress: Progress = silent) -> Workspace:
    """The user's demo, built if need be. Its maps are left to a job, so that the ranking shows sooner."""
    workspace = Workspace.create(demo_folder())
    if not workspace.manifest.runs:
        build_demo(workspace.root, progress=progress)
        start_job(workspace, "maps", run_id=workspace.manifest.runs[-1])
    return workspace


def build_demo(
    folder: Path,
    accounts: int = ACCOUNTS,
    transfers: int = TRANSFERS,
    settings: "Settings | None" = None,
    progress: Progress = silent,
) -> Workspace:
    """Simulate, ingest and train, without maps. It resumes an interrupted build and deletes nothing."""
    from engine.ingest import ingest
    from engine.ranking import train
    from engine.simulate import simulate

    workspace = Workspace.create(folder)
    if not workspace.info()["transfers"]:
        with TemporaryDirectory() as files:
            simulate(Path(files), accounts, transfers, progress=within(progress, 0, 0.05))
            ingest(workspace, [files], progress=within(progress, 0.05, 0.1))
    train(workspace, settings, maps=False, progress=within(progress, 0.1, 1))
    return workspace
