"""Hidden probes for lesson 09: the public judges, on other sizes and settings."""

from advlab.checks.exercise import probe
from advlab.lessons.l09_long_tail.augmenting import judge_mixup, judge_rand_augment
from advlab.lessons.l09_long_tail.losses import (
    judge_balanced,
    judge_confident_kl,
    judge_cosines,
    judge_kl,
    judge_margin_loss,
    judge_margins,
)
from advlab.lessons.l09_long_tail.schedules import judge_rates
from advlab.lessons.l09_long_tail.split import judge_by_class, judge_counts, judge_positions

_UNSORTED = (31, 700, 2, 155, 12)

PROBES = {
    "long_tail_counts": (
        probe(judge_counts, "Many classes.", head=731, ratio=0.037, classes=23),
        probe(judge_counts, "Two classes.", 0.25, head=57, ratio=0.4, classes=2),
        probe(judge_counts, "A ratio of 1.", 0.25, head=12, ratio=1.0, classes=5),
        probe(judge_counts, "Classes left empty.", 0.25, head=7, ratio=0.01, classes=4),
        probe(judge_counts, "A whole product.", 0.25, head=200, ratio=0.57, classes=6),
    ),
    "long_tail_positions": (
        probe(judge_positions, "More classes.", sizes=(9, 14, 8, 11, 7), counts=(4, 9, 2, 6, 3)),
        probe(judge_positions, "All of a class, or none.", 0.25, sizes=(3, 4, 5), counts=(3, 0, 2)),
        probe(judge_positions, "A single image is kept.", 0.25, sizes=(1, 3), counts=(1, 0)),
        probe(
            judge_positions, "Absent classes.", 0.25, sizes=(0, 4, 0, 3, 0), counts=(0, 2, 0, 3, 0)
        ),
    ),
    "robust_by_class": (
        probe(judge_by_class, "More classes, of other sizes.", sizes=(9, 23, 4, 15, 11, 1, 6)),
        probe(judge_by_class, "One image, and classes with none.", 0.25, sizes=(0, 1, 0)),
    ),
    "balanced_softmax": (
        probe(judge_balanced, "Counts in no order.", n=9, counts=_UNSORTED, tau_b=0.7),
        probe(
            judge_balanced, "Equal counts, a square batch.", 0.25, n=3, counts=(8,) * 3, tau_b=2.5
        ),
        probe(judge_balanced, "One image, and tau_b = 0.", 0.25, n=1, counts=(50, 1), tau_b=0.0),
    ),
    "cosine_head": (
        probe(judge_cosines, "Other sizes.", n=7, width=3, classes=5, gamma=0.6),
        probe(judge_cosines, "Equal sizes.", 0.5, n=4, width=4, classes=4, gamma=1 / 32),
        probe(judge_cosines, "One image, and gamma = 0.", 0.25, n=1, width=6, classes=2, gamma=0.0),
    ),
    "class_margins": (
        probe(judge_margins, "Other settings.", counts=(900, 70, 11, 6), s=7.0, m0=0.35, tau_m=1.7),
        probe(
            judge_margins, "Counts in no order.", 0.5, counts=_UNSORTED, s=0.5, m0=0.0, tau_m=0.2
        ),
        probe(judge_margins, "Equal counts.", 0.25, counts=(5, 5), s=16.0, m0=0.3, tau_m=0.4),
    ),
    "cosine_margin_loss": (
        probe(
            judge_margin_loss, "Other sizes.", n=9, counts=_UNSORTED, settings=(7, 0.35, 0.6, 1.7)
        ),
        probe(
            judge_margin_loss,
            "As many images as classes.",
            0.5,
            n=4,
            counts=(60, 25, 7, 4),
            settings=(2.5, 0.15, 1.2, 0.8),
        ),
        probe(
            judge_margin_loss, "One image.", 0.25, n=1, counts=(4, 9), settings=(0.5, 0.3, 0, 0.4)
        ),
    ),
    "kl_term": (
        probe(judge_kl, "Other sizes.", n=7, classes=5),
        probe(judge_kl, "One image, and two classes.", 0.25, n=1, classes=2),
        probe(judge_confident_kl, "Logits in the hundreds.", 0.25, gap=450.0),
    ),
    "learning_rates": (
        probe(judge_rates, "Other epochs.", start=0.03, epochs=19, first=7, second=14),
        probe(judge_rates, "A drop in epoch 1.", 0.25, start=2.0, epochs=4, first=1, second=2),
        probe(judge_rates, "No second drop in time.", 0.25, start=0.2, epochs=5, first=5, second=9),
    ),
    "mixup": (
        probe(judge_mixup, "Other sizes.", shape=(9, 3, 2, 5), classes=7, alpha=0.8),
        probe(judge_mixup, "Equal sizes.", 0.5, shape=(3, 3, 3, 3), classes=3, alpha=1.5),
        probe(
            judge_mixup, "Two images of one class.", 0.25, shape=(2, 1, 2, 3), classes=2, alpha=2.0
        ),
        probe(judge_mixup, "A large batch.", 0.5, shape=(400, 1, 2, 1), classes=5, alpha=6.0),
    ),
    "rand_augment": (
        probe(judge_rand_augment, "A large batch.", shape=(160, 1, 2, 1), size=5, n=1),
        probe(judge_rand_augment, "A longer chain.", shape=(4, 3, 2, 5), size=3, n=4),
        probe(judge_rand_augment, "A pool of one.", 0.25, shape=(1, 1, 3, 2), size=1, n=2),
        probe(judge_rand_augment, "No operation at all.", 0.25, shape=(3, 2, 1, 2), size=3, n=0),
    ),
}
