"""The one exception that users are meant to read."""


class SelfReportError(Exception):
    """Something the user can put right. The message is one line that names the cause and the remedy."""
