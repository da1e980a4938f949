import subprocess
import sys

from support.repositories import write_files

AS_AN_ORDINARY_USER = """
import os, pathlib
from autosci.engine.project.workspaces.hidden import find_hidden
from autosci.store.records import Metric, Settings

settings = Settings(run="a", edit=["a"], hidden=["**/labels.csv"], metric=Metric(name="m", direction="minimize"))
if os.getuid() == 0:
    os.setuid(65534)
print(*find_hidden(pathlib.Path(), settings))
"""


def test_a_folder_that_cannot_be_entered_does_not_stop_the_search_for_hidden_files(tmp_path):
    project = write_files(tmp_path / "project", {"data/labels.csv": "1", "docker/a": ""})
    for folder, mode in ((".", 0o755), ("data", 0o755), ("docker", 0o000)):
        (project / folder).chmod(mode)
    done = subprocess.run([sys.executable, "-c", AS_AN_ORDINARY_USER], cwd=project, capture_output=True, text=True)
    (project / "docker").chmod(0o755)
    assert done.stdout == "data/labels.csv\n", done.stderr
