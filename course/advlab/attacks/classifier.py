"""The caller's model, validated once and adapted for the attacks of `evaluate` and `audit`."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import torch
from torch import Tensor, nn

from advlab.attacks import determinism, validation
from advlab.attacks.errors import Refused
from advlab.attacks.isolation import GuardedModel, IsolatedModel, Model
from advlab.attacks.precision import use_full_precision
from advlab.attacks.tuning import Precision, tune

GradientHook = Callable[[Tensor], Tensor | None]

_SAMPLE_SIZE = 4


@dataclass(frozen=True)
class LogitModel(GuardedModel):
    """Maps images to finite logits (N, K), or raises `Refused`.

    `gradient_hook` sees each gradient with respect to the images. If `is_detached`, that gradient
    is zero. `fallback` takes over any batch on which `model` fails.
    """

    model: Model
    dtype: torch.dtype
    returns_probabilities: bool = False
    is_detached: bool = False
    gradient_hook: GradientHook | None = None
    fallback: Model | None = None

    def __call__(self, x: Tensor) -> Tensor:
        try:
            scores = self.compute_scores(x.detach() if self.is_detached else x)
            validation.check_finite_scores(scores)
        except Refused:
            if self.fallback is None:
                raise
            return self.fallback(x)
        if self.returns_probabilities:  # cross-entropy would apply softmax a second time
            scores = scores.clamp_min(torch.finfo(scores.dtype).tiny).log()
        return scores.detach() + 0 * x.sum() if self.is_detached else scores

    def compute_scores(self, x: Tensor) -> Tensor:
        """The model's own (N, K) output, which may not be finite."""
        x = x.to(self.dtype, copy=True)
        if x.requires_grad and self.gradient_hook:
            x.register_hook(self.gradient_hook)
        try:
            output = self.model(x)
        except (Refused, torch.OutOfMemoryError):
            raise
        except Exception as error:
            raise Refused(
                f"The model fails on images of shape {tuple(x.shape)} on {x.device}. Are the size "
                f"and the number of channels those that it expects? {type(error).__name__}: {error}"
            ) from error
        scores = validation.extract_scores(output, len(x))
        # A copy, since the model may reuse its output tensor.
        return scores.to(x.device, torch.promote_types(scores.dtype, torch.float32), copy=True)


@dataclass(frozen=True)
class Classifier:
    """`original` is the caller's own model, and gives every verdict. `optimized` computes the same
    function faster, and only guides the attacks. `gradient_error` says why autograd cannot reach
    the images, and is empty if it can."""

    original: LogitModel
    optimized: LogitModel
    clean_scores: Tensor
    batch_size: int
    is_random: bool
    gradient_error: str

    @torch.no_grad()
    def predict_classes(self, x: Tensor) -> Tensor:
        return replace(self.original, returns_probabilities=False)(x).argmax(1)


def get_first_weight(model: Model) -> Tensor | None:
    """The tensor that tells a module's device and floating-point type."""
    weights = chain(model.parameters(), model.buffers()) if isinstance(model, nn.Module) else ()
    return next((each for each in weights if each.dtype in (torch.float32, torch.float64)), None)


@contextlib.contextmanager
def open_classifier(
    model: Model,
    x: Tensor,
    y: Tensor,
    batch_size: int,
    precision: Precision,
    gradient_hook: GradientHook,
) -> Iterator[Classifier]:
    """Validate `model` on x and y. Inside the block it runs in eval mode and in true float32."""
    validation.check_model(model)
    if batch_size < 1:
        raise Refused(f"The batch size must be at least 1, not {batch_size}.")
    with (
        torch.inference_mode(False),
        use_full_precision(x.device),
        IsolatedModel(model) as isolated,
    ):
        yield _build_classifier(isolated, x, y, batch_size, precision, gradient_hook)


@torch.no_grad()
def _build_classifier(
    isolated: IsolatedModel,
    x: Tensor,
    y: Tensor,
    batch_size: int,
    precision: Precision,
    gradient_hook: GradientHook,
) -> Classifier:
    weight = get_first_weight(isolated.model)
    model = LogitModel(isolated, x.dtype if weight is None else weight.dtype)
    # Spread over x, which may be sorted by class.
    sample = x[:: max(1, len(x) // _SAMPLE_SIZE)][: min(_SAMPLE_SIZE, batch_size)]
    model(sample)
    isolated.resets_state = isolated.has_changed_state()

    generator_states = determinism.get_generator_states(isolated, x.device)
    clean_scores = torch.cat([model(batch) for batch in x.split(batch_size)])
    has_drawn = generator_states != determinism.get_generator_states(isolated, x.device)
    validation.check_label_range(y, clean_scores)
    gradient_error, last_operation = _probe_gradient(model, sample[:2])
    validation.check_head(clean_scores, last_operation)
    model = replace(model, returns_probabilities=validation.are_probabilities(clean_scores))

    expected = model(sample)
    repeat_count = determinism.choose_repeat_count(isolated, sample, has_drawn)
    is_random = any(not determinism.is_close(model(sample), expected) for _ in range(repeat_count))
    if has_drawn and not is_random:  # the draws may affect only images outside the sample
        scores = torch.cat([model.compute_scores(batch) for batch in x.split(batch_size)])
        is_random = not determinism.is_close(scores, clean_scores)
    if not is_random and len(sample) > 1:
        scores = model.compute_scores(sample)
        determinism.check_batch_independence(model.compute_scores, sample, scores)

    original = replace(model, is_detached=bool(gradient_error), gradient_hook=gradient_hook)
    optimized = original
    if not (is_random or gradient_error or isolated.resets_state):
        tuned = tune(isolated.model, sample[:2], precision, lambda each: replace(model, model=each))
        if tuned.fast is not isolated.model:
            optimized = replace(original, model=tuned.fast, fallback=original)
    return Classifier(original, optimized, clean_scores, batch_size, is_random, gradient_error)


@torch.enable_grad()
def _probe_gradient(model: LogitModel, sample: Tensor) -> tuple[str, str]:
    """Autograd's error message, if any, and the name of the model's last arithmetic operation."""
    point = sample.clone().requires_grad_()
    try:
        logits = model(point)
        torch.autograd.grad(logits.sum(), point)
    except (RuntimeError, Refused) as error:
        return str(error.__cause__ or error).split(". ")[0], ""
    node = logits.grad_fn
    while node and node.name().startswith(("ToCopy", "Clone", "View", "Squeeze", "Unsqueeze")):
        node = node.next_functions[0][0]
    return "", node.name() if node else ""
