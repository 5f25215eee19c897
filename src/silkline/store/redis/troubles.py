"""What an error from Redis means, for a crawl's state and for a list of items alike."""

import re

from redis import exceptions

from silkline.options.messages import without_password

# A failover, a restart, a long script, too few replicas, or a disk that cannot be written.
_PASSING = {
    *("MASTERDOWN", "CLUSTERDOWN", "TRYAGAIN", "READONLY", "UNBLOCKED"),
    *("LOADING", "BUSY", "NOREPLICAS", "MISCONF"),
}
# Inside a script, Redis 7.0 has one wording, and later versions and Valkey another.
_NOT_ALLOWED = re.compile("executing the script can't|ACL failure|no permissions")


class SetUpError(exceptions.RedisError):
    """The URL does not fit the servers. Its words follow their name, as those of `mistake` do."""


def reason(error: Exception) -> str:
    """The server's own words, without the digest and line of a script."""
    if isinstance(error, exceptions.AskError | exceptions.TryAgainError):
        return "its keys are being moved to another primary"
    return re.sub(r" script: [0-9a-f]{40}.*", "", without_password(str(error))).rstrip(".")


def may_pass(error: Exception) -> bool:
    """Ask this only of an error that is no `mistake`."""
    if not isinstance(error, exceptions.ResponseError):  # there was no answer
        return True
    return error.status_code in _PASSING or isinstance(error, exceptions.AskError)  # or MOVED


def mistake(error: Exception) -> str | None:
    """What the user has to put right, if anything, worded to follow the server's name."""
    why = reason(error)
    if isinstance(error, SetUpError):
        return why
    if isinstance(error, exceptions.AuthenticationError | exceptions.AuthorizationError):
        return "refused the user name or password"
    if "CERTIFICATE_VERIFY_FAILED" in why:
        return (
            "has a certificate that cannot be verified; name its authority with ?ssl_ca_certs=FILE"
        )
    if isinstance(error, exceptions.NoPermissionError) or _NOT_ALLOWED.search(why):
        return f"does not allow this user enough: {why}; grant that with ACL SETUSER"
    if "DB index" in why or "SELECT is not allowed in cluster mode" in why:
        return f"has no such database: {why}"
    return None
