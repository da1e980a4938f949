"""The store's errors. Their messages are written for the user."""


class StoreError(Exception):
    """The store cannot be opened or written."""


class DiskFull(StoreError):
    """The same write can succeed once there is room."""
