"""The error that `evaluate`, `audit` and the attacks raise for unusable input."""


class Refused(ValueError):
    """The model, data or budget cannot give a meaningful result. The message names the cause."""
