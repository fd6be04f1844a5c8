"""`switchpoint worker`."""

from service.cli.flags import DEFAULT, Installation


def worker(*, slots: int | None = None, where: Installation = DEFAULT) -> None:
    """Run jobs for a service, beside the worker that `serve` has of its own.

    Parameters
    ----------
    slots
        Fits to run at once: 2 by default.
    """
    from service import server

    server.work(where.settings(job_slots=slots))
