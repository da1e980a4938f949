"""A change to the editable files: checked, shown, compared and merged."""
