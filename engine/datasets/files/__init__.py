"""The files of a data folder: finding them, telling their formats by name, and unpacking them."""
