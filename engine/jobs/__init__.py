"""Long work in its own process, with its progress kept in the workspace."""

from engine.jobs.job import Job, active_jobs, recent_jobs, start_job
from engine.jobs.uploads import discard_uploads, name_uploads, save_upload, waiting_uploads

__all__ = [
    "Job",
    "active_jobs",
    "discard_uploads",
    "name_uploads",
    "recent_jobs",
    "save_upload",
    "start_job",
    "waiting_uploads",
]
