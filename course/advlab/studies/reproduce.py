"""`advlab reproduce`: from names to tasks, and from finished runs to a results file per study."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from advlab.data import Unavailable
from advlab.data.listing import class_folders, find_images, image_files
from advlab.data.settings import path_setting
from advlab.paths import DATA
from advlab.studies.catalogue import STUDIES
from advlab.studies.files import write_json
from advlab.studies.jobs import Failed, Where, complete
from advlab.studies.provenance import compute_code_digest, compute_data_digest
from advlab.studies.remakes import REMAKES, Making
from advlab.studies.results import results_file
from advlab.studies.tasks import Run

MAX_PHOTOS = 15_000  # about 4 GB as the recipe holds them


@dataclass(frozen=True)
class Request:
    """The command's options."""

    out: Path
    size: str = "quick"
    data: Path | None = None
    seeds: int | None = None
    where: Where = field(default_factory=Where)


def listing() -> str:
    return "\n".join(
        [
            "Lesson 09's studies:",
            *(f"  {name:15} {study.summary}" for name, study in STUDIES.items()),
            "The other lessons' stored files:",
            *(f"  {name:15} {remake.summary}" for name, remake in REMAKES.items()),
            "",
            "cifar, and everything at --size full, downloads CIFAR-10 unless --data names a folder",
            "with train/<class>/ and test/<class>/. robust-resnet needs a folder of photos.",
        ]
    )


def reproduce(names: Sequence[str], request: Request) -> None:
    """Finish each in turn, after checking that all can start. Raises `Failed`."""
    out = request.out.expanduser().resolve()
    if out.is_relative_to(DATA.resolve()):
        raise Failed(f"--out cannot be inside {DATA}, which holds the bundled files.")
    try:
        directories = {name: _data_folder(name, request) for name in names}
        for name, data in directories.items():
            print(f"{name}: ", end="", flush=True)
            output_path = (_study if name in STUDIES else _remake)(name, request, out, data)
            print(f"Wrote {output_path}", flush=True)
    except KeyboardInterrupt:
        raise Failed("Stopped. The same command goes on from here.") from None


def _study(name: str, request: Request, out: Path, data: Path | None) -> Path:
    data_digest = _digest_images(name, request, data)
    plan = {
        arm: [Run(settings, out, data, data_digest) for settings in runs]
        for arm, runs in STUDIES[name].runs(request.size, request.seeds).items()
    }
    complete([run for runs in plan.values() for run in runs], out / "logs", request.where)
    arms = {arm: [json.loads(r.record.read_bytes()) for r in runs] for arm, runs in plan.items()}
    file = results_file(out, name, request.size)
    write_json(file, {"study": name, "size": request.size, "arms": arms})
    return file


def _remake(name: str, request: Request, out: Path, data: Path | None) -> Path:
    directory, module = out / f"{name}-{request.size}", REMAKES[name].module
    digests = [compute_code_digest(f"advlab.recipes.{module}"), _digest_images(name, request, data)]
    # A recipe keeps the files that it finds, whichever code and images they came from.
    provenance = out / "runs" / f"{directory.name}.provenance"
    is_current = provenance.exists() and json.loads(provenance.read_bytes()) == digests
    if directory.exists() and not is_current:
        backups = (out / f"{directory.name}.outdated-{number}" for number in itertools.count(1))
        backup = directory.rename(next(path for path in backups if not path.exists()))
        print(f"Other code or images made {directory}. It is now {backup.name}.", flush=True)
    write_json(provenance, digests)
    complete([Making(module, directory, request.size, data)], out / "logs", request.where)
    return directory


def _digest_images(name: str, request: Request, data: Path | None) -> str:
    """Of the images that will be read, alone: a thumbnail cache or --out may lie among them."""
    if not data:
        return ""
    if _data_kind(name, request) == "photos":
        return compute_data_digest(data, image_files(data))
    classes = class_folders(data / "test") + class_folders(data / "train")
    return compute_data_digest(data, [file for folder in classes for file in find_images(folder)])


def _data_kind(name: str, request: Request) -> str:
    if name in STUDIES:
        settings = next(iter(STUDIES[name].runs(request.size).values()))[0]
        return "cifar10" if settings.data == "cifar10" else ""
    if name not in REMAKES:
        raise Failed(f"There is no study {name!r}. Choose from {', '.join([*STUDIES, *REMAKES])}.")
    if request.size not in REMAKES[name].data:
        raise Failed(f"{name} has only one size. Leave --size out.")
    if request.seeds:
        raise Failed(f"{name} has fixed seeds. Leave --seeds out.")
    return REMAKES[name].data[request.size]


def _data_folder(name: str, request: Request) -> Path | None:
    kind, data = _data_kind(name, request), request.data and request.data.expanduser()
    if not kind and data:
        raise Failed(f"At size {request.size}, {name} uses the course's images. Leave --data out.")
    if data and not data.is_dir():
        raise Failed(f"There is no folder at {data.absolute()}. If it is an archive, unpack it.")
    if kind == "photos":
        count = len(image_files(data)) if data else 0
        if not count:
            raise Failed(f"{name} needs --data: a folder with photos directly in it.")
        if count > MAX_PHOTOS:
            raise Failed(f"{data} has {count:,} photos, and the limit is {MAX_PHOTOS:,}.")
    if kind == "cifar10":
        data = data or path_setting("ADVLAB_CIFAR10")
        if not data:
            _download_cifar10()
        elif not all((data / part).is_dir() for part in ("train", "test")):
            raise Failed(f"{data} needs train/<class>/ and test/<class>/ folders of images.")
    return data.resolve() if data else None


def _download_cifar10() -> None:
    """Once and here: workers would race for it, and a cluster's nodes are often offline."""
    from advlab.data.folders import cifar10

    try:
        cifar10()
    except Unavailable as error:
        raise Failed(f"{error} --data does the same.") from None
