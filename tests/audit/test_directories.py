"""Class directories are read as their author meant them, and `--out` replaces only a report."""

import sys
from pathlib import Path

import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

from advlab.audit import Refused, audit
from advlab.audit.class_order import match_class_order
from advlab.audit.sources import load_examples
from advlab.cli import app

NUMBERS = [str(index) for index in range(12)]
MODEL_SOURCE = """import torch
def classify(x):
    return -(x.mean((1, 2, 3))[:, None] * 255 - 20 * torch.arange(12)).abs()
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("model.py").write_text(MODEL_SOURCE)


def classify(x):
    return -(x.mean((1, 2, 3))[:, None] * 255 - 20 * torch.arange(12)).abs()


def write_class(name, label, image_count=2):
    """Class k has the grey level 20 k."""
    Path("images", name).mkdir(parents=True)
    for index in range(image_count):
        Image.new("L", (2, 2), 20 * label).save(Path("images", name, f"{index}.png"))


def run_command(*arguments):
    command = ["audit", "model.py:classify", "images", "--side", "2", "--eps", "0.5", *arguments]
    return CliRunner().invoke(app, command)


@pytest.mark.parametrize(
    ("labels", "has_note"),
    [
        ({name: int(name) for name in NUMBERS}, False),
        ({f"class_{index}": index for index in range(12)}, False),
        ({f"{index}_{chr(122 - index)}": index for index in range(12)}, False),
        ({str(index + 1): index for index in range(12)}, False),
        ({"0": 0, "3": 3, "11": 11}, False),
        ({name: index for index, name in enumerate(sorted(NUMBERS))}, True),
        ({name: index for index, name in enumerate("aBcDeFgHiJkL")}, True),
        ({name: index for index, name in enumerate("BDFHJLacegik")}, False),
    ],
    ids=["numbers", "suffix", "prefix", "from_1", "subset", "image_folder", "any_case", "by_case"],
)
def test_every_label_is_the_models_class(labels, has_note):
    for name, label in labels.items():
        write_class(name, label)
    x, y, names = load_examples("images", 500, 2, False)
    y, names, notes = match_class_order(classify, x, y, names, None)
    assert torch.equal(y, classify(x).argmax(1))
    assert {name: names.index(name) for name in labels} == labels
    assert bool(notes) == has_note


def test_the_command_names_the_order_that_it_chose():
    for label, name in enumerate(sorted(NUMBERS)):
        write_class(name, label)
    output = run_command().output
    assert "Clean accuracy: 100" in output and "ImageFolder" in output


def test_a_limit_below_the_class_count_samples_from_all_classes():
    for label in range(100):
        write_class(f"n{label:03}", 0, image_count=1)
    _, y, names = load_examples("images", 50, 2, False)
    assert (len(names), len(y.unique())) == (100, 50)
    assert 15 <= (y >= 50).sum() <= 35


@pytest.mark.parametrize(
    ("limit", "expected"), [(500, [30, 2, 9]), (20, [9, 2, 9]), (6, [2, 2, 2])]
)
def test_small_classes_leave_their_quota_to_the_others(limit, expected):
    for name, image_count in {"a": 30, "b": 2, "c": 9}.items():
        write_class(name, 0, image_count)
    assert load_examples("images", limit, 2, False)[1].bincount().tolist() == expected


def test_nested_images_count_and_system_directories_do_not():
    for name in ("cat/day", "cat/night.png", "dog", "dog/@eaDir", "__pycache__"):
        write_class(name, 0)
    Path("images/cat/day/parent").symlink_to("..")
    _, y, names = load_examples("images", 500, 2, False)
    assert (names, y.bincount().tolist()) == (("cat", "dog"), [4, 2])


def test_splits_are_not_taken_for_classes():
    for name in ("train/cat", "train/dog", "test/cat", "test/dog"):
        write_class(name, 0)
    with pytest.raises(Refused, match="test is a split"):
        load_examples("images", 500, 2, False)


def test_out_replaces_a_report_and_nothing_else():
    write_class("0", 0)
    Path("index.html").write_text("<h1>My page</h1>")
    result = run_command("--out", "index.html")
    assert result.exit_code == 1 and "is not an audit report" in result.output
    report = audit(classify, torch.zeros(1, 1, 2, 2), [0], 0.5, title="earlier")
    with pytest.raises(FileExistsError):
        report.save("index.html")
    assert Path("index.html").read_text() == "<h1>My page</h1>"

    report.save("audit.html")
    assert run_command().exit_code == 0
    assert "Audit of model.py:classify" in Path("audit.html").read_text()
