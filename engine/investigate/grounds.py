"""An account's explanation, from a run that may be damaged or made by another version."""

from engine.errors import LedgerhoundError
from engine.ranking import Explanation, explain
from engine.store import Workspace, WorkspaceLike


def explain_account(workspace: WorkspaceLike, account: str) -> Explanation | None:
    """None if no run has scored the account."""
    workspace = Workspace.open(workspace)
    run = workspace.latest_run()
    if run is None:
        return None
    try:
        return explain(workspace, account, run)
    except (EOFError, LookupError, ValueError) as error:
        raise LedgerhoundError(
            f"The files in {run.folder} are damaged, or were made by another version. Train again."
        ) from error
