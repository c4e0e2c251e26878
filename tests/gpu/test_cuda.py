"""`make test-gpu`. Without CUDA these fail: `make test` does not collect them."""

import subprocess
import sys
from dataclasses import replace

import nbformat
import pytest
import torch

from advgrade import build
from advgrade.editions import worked_edition
from advgrade.masters import model_answers
from advlab import attacks
from advlab.audit import audit
from advlab.causal import study as causal
from advlab.data.fashion import fashion_mnist
from advlab.data.labelled import Labelled, Splits
from advlab.defences.zoo import load_model
from advlab.lessons import lesson_names, load_lesson
from advlab.long_tail.networks import network
from advlab.models.small import seeded
from advlab.recipes import causal_models, spiking_models
from advlab.spiking import zoo as spiking
from advlab.studies.catalogue import QUICK, STUDIES
from advlab.studies.images import Images, images
from advlab.studies.run import recipe, run
from advlab.training import train
from advlab.training.compilation import CompiledAttack
from support.submissions import Graded, automatic, solved, write_class

TEST_SET = fashion_mnist().test[:500]


@pytest.fixture(autouse=True)
def select_cuda(monkeypatch):
    assert torch.cuda.is_available()
    monkeypatch.setenv("ADVLAB_DEVICE", "cuda")


def create_noise_images(count):
    x = torch.rand(count, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    return Labelled(x, torch.arange(count) % 10, tuple("abcdefghij"))


@pytest.mark.parametrize("lesson", list(lesson_names()))
def test_lesson_runs_on_cuda_and_its_saved_notebook_earns_every_point(lesson, tmp_path):
    notebook = worked_edition(load_lesson(lesson))
    used_cuda = "import torch\ntorch.cuda.max_memory_allocated() > 0"
    notebook.cells.append(nbformat.v4.new_code_cell(used_cuda))
    build.execute(notebook)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    text = "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs)
    count = len(automatic(lesson))
    assert "waits for" not in text and f"{count} of {count} checks pass" in text
    assert text.endswith(str(lesson not in ("01", "02")))

    path = tmp_path / "student.ipynb"
    nbformat.write(notebook, path)
    assert Graded(path, tmp_path / "graded").lost("student") == {}
    check = [sys.executable, "-m", "advlab", "check", path]
    result = subprocess.run(check, capture_output=True, text=True)
    assert f"{count} of {count}" in result.stdout, result.stdout + result.stderr


def test_an_answer_that_moves_its_tensors_to_cuda_is_graded(tmp_path):
    answer = model_answers("03")["fgsm"].replace("def fgsm(", "def attack(")
    answer += "\ndef fgsm(model, x, y, *args, **kwargs):"
    answer += "\n    return attack(model.cuda(), x.cuda(), y.to('cuda'), *args, **kwargs)"
    write_class(tmp_path / "in", {"student": solved("03", fgsm=answer)})
    assert Graded(tmp_path / "in", tmp_path / "graded").lost("student") == {}


@pytest.mark.parametrize("precision", ["float32", "auto"])
def test_evaluate_agrees_with_the_cpu_and_its_verdicts_hold_there(precision):
    model, attack = load_model("pgd_trained"), attacks.pgd(0.1, 20, random_start=False)
    expected = attacks.evaluate(model, TEST_SET.x, TEST_SET.y, attack, "float32")
    data = TEST_SET.to("cuda")
    actual = attacks.evaluate(model.cuda(), data.x, data.y, attack, precision)
    assert torch.equal(actual.correct.cpu(), expected.correct)
    assert actual.robust_accuracy == pytest.approx(expected.robust_accuracy, abs=0.01)
    is_correct = model.cpu()(actual.x_adv.cpu()).argmax(1) == TEST_SET.y
    assert torch.equal(is_correct, actual.robust.cpu())


@pytest.mark.parametrize(("name", "is_masked"), [("pgd_trained", False), ("quantised", True)])
def test_the_audit_tells_masking_from_robustness(name, is_masked):
    data = TEST_SET[:100].to("cuda")
    report = audit(load_model(name).cuda(), data.x, data.y, eps=0.1)
    assert (report.robust_accuracy < 0.3) == is_masked


def test_a_captured_attack_follows_the_weights_and_draws_a_new_start_each_time():
    data, model = TEST_SET[:100].to("cuda"), network().cuda()
    attack = attacks.pgd(0.1, 2)
    captured = CompiledAttack(attack, model, batch_size=64)
    with seeded(0):
        first, second = captured(data.x, data.y), captured(data.x, data.y)
    assert not torch.equal(first, second)
    assert (first - data.x).abs().max() <= 0.1 + 1e-6
    with seeded(0):
        assert (captured(data.x, data.y) == first).float().mean() > 0.99

    captured = CompiledAttack(attacks.fgsm(0.1), model, batch_size=64)
    before = captured(data.x, data.y)
    model.load_state_dict(network(seed=1).state_dict())
    expected = attacks.fgsm(0.1)(model, data.x, data.y)
    assert (captured(data.x, data.y) == expected).float().mean() > 0.9
    assert (before == expected).float().mean() < 0.7


def test_compiled_training_matches_eager_training_and_a_step_never_waits_for_the_gpu():
    settings = QUICK.but(tau_b=1.0, crop_and_flip=True)
    data = images(settings)
    eager_recipe = recipe(settings, data.train.y.bincount().cuda())

    def forbid_synchronisation(progress):
        # From the first step of the second epoch to its last but one.
        torch.cuda.set_sync_debug_mode("error" if 0.2 <= progress < 0.39 else "default")
        return eager_recipe.schedule(progress)

    expected = train(network().cuda(), data.train, eager_recipe, data.validation)
    strict_recipe = replace(eager_recipe, schedule=forbid_synchronisation)
    try:
        actual = train(network().cuda(), data.train, strict_recipe, data.validation, compiled=True)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert actual[-1].loss == pytest.approx(expected[-1].loss, rel=0.1)
    assert actual[-1].attacked_accuracy == pytest.approx(expected[-1].attacked_accuracy, abs=0.1)


@pytest.mark.parametrize("arm", ["RoBal", "AT-BSL + RandAugment"])
def test_a_full_size_study_runs_for_two_short_epochs(arm, tmp_path):
    settings = STUDIES["cifar"].runs("full")[arm][0].but(epochs=2, test_steps=2)
    data = create_noise_images(300)
    result = run(settings, Images("noise", data, data[:50], data[:50]), tmp_path)
    assert result["device"] == "cuda" and len(result["curves"]["robust"]) == 2


def test_the_full_size_causal_recipe_runs_for_a_few_steps(tmp_path, monkeypatch):
    full, data = causal.STUDIES["full"], create_noise_images(20)
    short = {"recipe": replace(full.recipe, epochs=1), "attack_steps": 1, "eot": 2, "seeds": 1}
    study = replace(full, data=lambda directory: Splits("noise", data, data), **short)
    monkeypatch.setitem(causal.STUDIES, "full", study)
    causal_models.make(tmp_path, "full", None)
    assert len(list(tmp_path.glob("*.safetensors"))) == 4 and (tmp_path / "verdicts.json").exists()


def test_the_full_size_spiking_recipe_runs_for_a_few_steps(tmp_path, monkeypatch):
    full, data = spiking.SETTINGS["full"], create_noise_images(4)
    setting = replace(
        full,
        data=lambda directory: Splits("noise", data, data),
        ann_recipe=replace(full.ann_recipe, epochs=1),
        spiking_recipe=replace(full.spiking_recipe, epochs=1),
        converted_steps=20,
        trained_steps=10,
    )
    monkeypatch.setitem(spiking.SETTINGS, "full", setting)
    spiking_models.make(tmp_path, "full", None)
    assert (tmp_path / "results.npz").exists()
