"""A command replaces and deletes only the files that it wrote."""

import pytest

from advgrade.manifest import MANIFEST_NAME, Manifest, compute_digest


def synchronize(directory, files):
    with Manifest(directory) as manifest:
        manifest.synchronize(files)
    return manifest.conflicts


def read_tree(directory):
    paths = (path for path in directory.rglob("*") if path.is_file() and path.name != MANIFEST_NAME)
    return {path.relative_to(directory).as_posix(): path.read_text() for path in paths}


def test_generated_files_are_updated_and_stale_ones_removed(tmp_path):
    synchronize(tmp_path, {"a ü.txt": "1", "old/deep/b.txt": "1"})
    assert synchronize(tmp_path, {"a ü.txt": "2"}) == []
    assert read_tree(tmp_path) == {"a ü.txt": "2"}
    assert not (tmp_path / "old").exists()


def test_added_and_edited_files_survive_every_later_run(tmp_path):
    synchronize(tmp_path, {"edited": "1", "old/edited": "1", "old/stale": "1"})
    expected = dict.fromkeys(["edited", "old/edited", "old/added", "new"], "mine")
    for name, text in expected.items():
        (tmp_path / name).write_text(text)
    for version in "23":
        assert synchronize(tmp_path, {"edited": version, "new": version}) == ["edited", "new"]
        assert read_tree(tmp_path) == expected


def test_a_link_or_a_path_of_another_type_is_a_conflict(tmp_path):
    synchronize(tmp_path, {"target": "1", "link": "1"})
    (tmp_path / "link").unlink()
    (tmp_path / "link").symlink_to("target")
    (tmp_path / "directory").mkdir()
    (tmp_path / "file").write_text("mine")
    files = {"link": "2", "directory": "2", "file/child": "2"}
    assert synchronize(tmp_path, {"target": "1"} | files) == list(files)
    assert (tmp_path / "link").is_symlink()


@pytest.mark.parametrize("is_adopted", [False, True])
def test_a_killed_run_leaves_its_files_generated(tmp_path, is_adopted):
    if is_adopted:
        (tmp_path / "a").write_text("1")
        (tmp_path / "b").write_text("1")
    else:
        synchronize(tmp_path, {"a": "1", "b": "1"})
    never_closed = Manifest(tmp_path)
    never_closed.adopt([(name, compute_digest(b"1")) for name in "ab" if is_adopted])
    never_closed.write("a", "2")
    assert synchronize(tmp_path, {"a": "3", "b": "3"}) == []
    assert read_tree(tmp_path) == {"a": "3", "b": "3"}


def test_an_entry_outside_the_directory_is_ignored(tmp_path):
    (tmp_path / "mine").write_text("1")
    (tmp_path / "output").mkdir()
    (tmp_path / "output" / MANIFEST_NAME).write_text(f"{compute_digest(b'1')} ../mine\n")
    synchronize(tmp_path / "output", {})
    assert (tmp_path / "mine").exists()
