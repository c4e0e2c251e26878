from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from advlab import attacks
from advlab.data.fashion import fashion_mnist
from advlab.long_tail.networks import network
from advlab.models.small import cnn, mlp, seeded
from advlab.training import Recipe, accuracy, adversarial_loss, plain_loss, train
from advlab.training.batches import BatchLoader
from advlab.training.compilation import CompiledAttack
from advlab.training.shifts import crop_and_flip

DATA = fashion_mnist()
FEW = DATA.train[:256]
ADVERSARIAL = Recipe(epochs=3, batch_size=64, attack=attacks.pgd(0.1, 2), loss=adversarial_loss(1))


def same_weights(a, b):
    return all(map(torch.equal, a.parameters(), b.parameters()))


def test_adversarial_training_trades_clean_accuracy_for_robust():
    plain, robust = mlp(), mlp()
    training, validation = DATA.train[:5000].split(0.1)
    history = train(plain, training, Recipe(), validation)
    attacked = train(robust, training, Recipe(attack=attacks.pgd(0.1, 3)), validation)
    assert history[-1].loss < history[0].loss
    assert history[-1].accuracy == accuracy(plain, validation) > 0.78
    assert history[-1].accuracy > attacked[-1].accuracy > attacked[-1].attacked_accuracy
    test, pgd = DATA.test[:500], attacks.pgd(0.1, 10)
    scores = [attacks.evaluate(m, test.x, test.y, pgd).robust_accuracy for m in (plain, robust)]
    assert scores[1] > scores[0] + 0.15


def test_one_step_is_one_step_of_the_plain_formula():
    ours, theirs = cnn(), cnn()
    train(ours, FEW, Recipe(1, 256, 0.1, optimizer=torch.optim.SGD, schedule=lambda progress: 0.5))
    F.cross_entropy(theirs(FEW.x), FEW.y).backward()
    torch.optim.SGD(theirs.parameters(), 0.05).step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_the_seed_decides_everything_and_the_callers_generator_is_untouched():
    models = [mlp(), mlp(), mlp()]
    state = torch.get_rng_state()
    for model, seed in zip(models, (0, 0, 1), strict=True):
        train(model, FEW, replace(ADVERSARIAL, seed=seed))
    assert same_weights(*models[:2])
    assert not same_weights(*models[1:])
    assert torch.equal(state, torch.get_rng_state())


def test_augmentation_comes_before_the_attack_which_runs_in_eval_mode():
    seen = []

    def attack(model, x, y):
        seen.append(model.training)
        return x + 0.25

    def loss(model, batch):
        seen.append(
            (model.training, batch.x.max().item(), batch.x_adv.max().item(), batch.progress)
        )
        return plain_loss(model, batch)

    train(mlp(), FEW, Recipe(1, 128, loss=loss, attack=attack, augment=lambda x, y: (0 * x, y)))
    assert seen == [False, (True, 0, 0.25, 0), False, (True, 0, 0.25, 0.5)]


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path):
    steps = []

    def schedule(progress):
        steps.append(progress)
        if len(steps) == 7:
            raise KeyboardInterrupt
        return 1

    recipe, calm, resumed = replace(ADVERSARIAL, schedule=schedule), mlp(), mlp(seed=9)
    with pytest.raises(KeyboardInterrupt):
        train(mlp(), FEW, recipe, checkpoint=tmp_path / "run.pt")
    assert len(train(resumed, FEW, recipe, checkpoint=tmp_path / "run.pt")) == 3
    assert len(steps) == 7 + 8
    train(calm, FEW, recipe)
    assert same_weights(calm, resumed)
    for other in ({"loss": adversarial_loss(2)}, {"attack": attacks.pgd(0.2, 2)}):
        with pytest.raises(ValueError, match="another recipe"):
            train(mlp(), FEW, replace(recipe, **other), checkpoint=tmp_path / "run.pt")


@pytest.mark.parametrize("padding", ["constant", "reflect"])
def test_crop_and_flip_gives_every_shift_and_mirror_image_and_nothing_else(padding):
    image = torch.arange(1.0, 2 * 6 * 7 + 1).view(1, 2, 6, 7)
    padded = F.pad(image, (4, 4, 4, 4), mode=padding)[0]
    crops = torch.stack([padded[:, i : i + 6, j : j + 7] for i in range(9) for j in range(9)])
    with seeded(0):
        actual, _ = crop_and_flip(image.expand(3000, -1, -1, -1), None, padding)
    assert torch.equal(actual.unique(dim=0), torch.cat([crops, crops.flip(3)]).unique(dim=0))


def test_compiled_training_takes_the_same_steps_as_eager_training():
    recipe = Recipe(2, 100, attack=attacks.pgd(0.1, 2, random_start=False))
    eager, compiled = network(), network()
    expected = train(eager, FEW, recipe, FEW[:30])
    with torch.compiler.set_stance("force_eager"):  # tests/gpu runs the compiler itself
        actual = train(compiled, FEW, recipe, FEW[:30], compiled=True)
    assert [e.loss for e in actual] == pytest.approx([e.loss for e in expected], rel=0.03)


def test_a_compiled_attack_follows_the_weights_and_leaves_the_model_in_train_mode():
    model, attack = network().train(), attacks.fgsm(0.1)
    compiled = CompiledAttack(attack, model, batch_size=16)
    model.load_state_dict(network(seed=1).state_dict())
    with torch.compiler.set_stance("force_eager"):
        actual = compiled(FEW.x[:20], FEW.y[:20])
    assert (actual == attack(model, FEW.x[:20], FEW.y[:20])).float().mean() > 0.9
    assert model.training and model.body[1].num_batches_tracked == 0


@pytest.mark.slow
def test_loader_workers_give_each_image_once_and_the_same_batches_after_a_restart():
    def load_epoch(loader, seed):
        with seeded(seed):
            return [torch.cat(part) for part in zip(*loader, strict=True)]

    recipe = Recipe(batch_size=100, augment=crop_and_flip)
    loader = BatchLoader(FEW, recipe, worker_count=2)
    first, second = load_epoch(loader, 0), load_epoch(loader, 1)
    assert torch.equal(first[1].bincount(), FEW.y.bincount())
    assert not torch.equal(first[1], second[1])
    assert all(map(torch.equal, second, load_epoch(BatchLoader(FEW, recipe, worker_count=1), 1)))
