"""The service's errors. Each has the HTTP status that reports it."""

import contextlib
from collections.abc import Iterator


class ServiceError(Exception):
    """Base of every error that is shown to a user. Its text names the cause."""

    status = 500

    def __init__(self, reason: str, row: int | None = None) -> None:
        super().__init__(reason if row is None else f"row {row}: {reason}")
        self.reason = reason
        self.row = row


class BadRequestError(ServiceError):
    """A remote write is malformed. Its specification asks for this status."""

    status = 400


class UnauthorizedError(ServiceError):
    """The API key is missing or wrong."""

    status = 401


class ForbiddenError(ServiceError):
    """The caller may not do this."""

    status = 403


class NotFoundError(ServiceError):
    """There is no such thing."""

    status = 404


class ConflictError(ServiceError):
    """The request is at odds with what is stored."""

    status = 409


class ExpiredError(ServiceError):
    """A cursor points at something that is no longer kept."""

    status = 410


class StaleError(ServiceError):
    """The settings have changed since the version that the caller saw."""

    status = 412


class TooLargeError(ServiceError):
    """The request is past a stated limit."""

    status = 413


class UnsupportedError(ServiceError):
    """The body's type or encoding is not one that the route takes."""

    status = 415


class InvalidError(ServiceError):
    """The input is malformed."""

    status = 422


class EmptyError(InvalidError):
    """A file has no rows of data."""


class UnavailableError(ServiceError):
    """The store is down or full, or the service is overloaded. A retry may work."""

    status = 503


class StartupError(ServiceError):
    """The service cannot start as it is set up."""


@contextlib.contextmanager
def as_invalid(kind: type[Exception]) -> Iterator[None]:
    """Report this kind of error as the user's mistake, in its own words."""
    try:
        yield
    except kind as error:
        raise InvalidError(str(error)) from None
