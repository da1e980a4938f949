"""What a model is told when its edit cannot be used."""

FORMAT = """\
path/to/file
<<<<<<< SEARCH
lines copied exactly from the file
=======
the lines that take their place
>>>>>>> REPLACE"""


class EditError(Exception):
    """Nothing was applied. The message is written to be sent back to the model."""
