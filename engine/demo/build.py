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
    from engine.simulate import Simulation

ACCOUNTS = 6000
TRANSFERS = 80_000
# More than on a real chain, so that each time step of the charts and maps has some.
FRAUD_SHARE = 0.035


def demo_workspace(progress: Progress = silent) -> Workspace:
    """The user's demo, built if need be. A job draws its maps while the first pages are read."""
    workspace = Workspace.create(demo_folder())
    if not workspace.manifest.runs:
        build_demo(workspace.root, progress=progress, with_story=True)
        start_job(workspace, "maps", run_id=workspace.manifest.runs[-1])
    return workspace


def build_demo(
    folder: Path,
    accounts: int = ACCOUNTS,
    transfers: int = TRANSFERS,
    settings: "Settings | None" = None,
    progress: Progress = silent,
    with_story: bool = False,
) -> Workspace:
    """Simulate, ingest and train. It resumes an interrupted build and deletes nothing."""
    from engine.demo.worked_case import add_theft, work_the_case
    from engine.ingest import ingest
    from engine.ranking import train
    from engine.simulate import simulate

    workspace = Workspace.create(folder)
    if not workspace.info()["transfers"]:
        with TemporaryDirectory() as files:
            more = {"fraud_share": FRAUD_SHARE} if with_story else {}
            simulation = simulate(Path(files), accounts, transfers, 0, within(progress, 0, 0.05), **more)
            story = add_theft(simulation) if with_story else None
            _collect_in_part(workspace, simulation)
            ingest(workspace, [files], progress=within(progress, 0.05, 0.1))
            if story:
                work_the_case(workspace, story, Path(files))
    train(workspace, settings, progress=within(progress, 0.1, 1))
    return workspace


def _collect_in_part(workspace: Workspace, simulation: "Simulation") -> None:
    """As in real work, leave out the histories of the services and of half the strangers that fraud paid.

    Those accounts then show only in the others' transfers, which makes the strangers leads.
    """
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv
    import pyarrow.parquet as pq

    from engine.demo.story import RING

    transfers, labels = pq.read_table(simulation.transfers), pyarrow.csv.read_csv(simulation.labels)
    services = pyarrow.csv.read_csv(simulation.tags)["account"].to_pylist()
    fraud = labels.filter(pc.field("label") == 1)["account"]
    paid = transfers.filter(pc.field("sender").isin(fraud))["receiver"].to_pylist()
    strangers = sorted(set(paid).difference(labels["account"].to_pylist(), services, RING))
    left_out = pa.array(services + strangers[::2])
    transfers = transfers.filter(~(pc.field("sender").isin(left_out) & pc.field("receiver").isin(left_out)))
    pq.write_table(transfers, simulation.transfers)

    accounts = pa.chunked_array([*transfers["sender"].chunks, *transfers["receiver"].chunks]).unique()
    partial = pc.is_in(accounts, left_out)
    note = pc.if_else(partial, "The demo leaves it out, as real collecting would.", None)
    coverage = pa.table({"account": accounts, "complete": pc.invert(partial), "note": note})
    with workspace.change() as change:
        change.put_table("coverage", coverage)
