import os
import shutil
from pathlib import Path

from autosci.engine.files import remove_folder


def test_a_link_in_place_of_a_folder_leaves_its_target_as_it_is(tmp_path):
    inner = tmp_path / "mine" / "data"
    inner.mkdir(parents=True)
    inner.chmod(0o555)
    (tmp_path / "workspace").symlink_to(tmp_path / "mine")

    remove_folder(tmp_path / "workspace")

    assert inner.stat().st_mode & 0o777 == 0o555


def test_a_folder_that_is_read_only_itself_is_removed(tmp_path, monkeypatch):
    folder = tmp_path / "data"
    (folder / "inner").mkdir(parents=True)
    (folder / "inner" / "file").touch()
    for place in (folder / "inner", folder):
        place.chmod(0o555)
    remove = shutil.rmtree

    def heeding_modes(path, **options):  # which root does not
        if all(Path(parent).stat().st_mode & 0o200 for parent, _, _ in os.walk(path)):
            remove(path, **options)

    monkeypatch.setattr(shutil, "rmtree", heeding_modes)

    remove_folder(folder)

    assert not folder.exists()
