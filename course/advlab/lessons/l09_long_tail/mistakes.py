"""Ways of getting a long tail, or a remedy for it, wrong."""

from advlab.checks.exercise import Mistake

# The split

DIVIDED_BY_CLASSES = Mistake(
    "exponent-short",
    "The exponent never reaches 1, so the last class is too large. Divide i by K − 1, not by K.",
)
COUNTED_FROM_ONE = Mistake(
    "classes-from-one", "Class 0 must keep all `head` images: i runs from 0 to K − 1."
)
NOT_FLOORED = Mistake("not-rounded-down", "Round each count down, to a whole number.")
STRAIGHT_LINE = Mistake(
    "linear-decay",
    "Your counts fall by the same number from class to class. They should fall by the same factor.",
)
JUST_SHORT = Mistake(
    "just-short",
    "A product that should be whole came out just below it, and lost an image. Compute with "
    "Python's floats, and add 1e-9 before you round down.",
)
NOT_POSITIONS = Mistake(
    "not-positions",
    "Return the positions of the kept images as integers, such as [0, 1, 4]: not a mask, and not "
    "floats. `mask.nonzero()[:, 0]` turns a mask into positions.",
)
WRONG_QUOTA = Mistake("wrong-quota", "Class i must keep exactly `counts[i]` images.")
COUNTS_MISALIGNED = Mistake(
    "absent-class",
    "`counts[i]` belongs to class i, also when some class has no image in `y`. Take the classes "
    "from the indices of `counts`, not from the labels that occur.",
)
NOT_THE_FIRST = Mistake(
    "not-the-first", "The number of images is right, but they are not each class's first ones."
)
GROUPED_BY_CLASS = Mistake(
    "not-in-order", "These are the right images, in another order. Sort their positions."
)

# Accuracy by class

NEVER_ATTACKED = Mistake("never-attacked", "This is the clean accuracy. Judge the attacked images.")
GROUPED_BY_PREDICTION = Mistake(
    "grouped-by-prediction",
    "You divide by how often a class is predicted. Divide by how many images truly belong to it.",
)
DIVIDED_BY_ALL = Mistake(
    "divided-by-all", "You divide by the number of all images. Each class has its own total."
)
CLEAN_ERRORS_DROPPED = Mistake(
    "also-clean",
    "You also require the clean image to be right. As in lesson 03, judge only the attacked one.",
)
ABSENT_CLASS = Mistake(
    "absent-class",
    "There must be an entry for each of the model's K classes, and NaN for a class with no image. "
    "Read K from the logits: the labels may not reach it.",
)

# Balanced softmax and the margin

PRIOR_SUBTRACTED = Mistake(
    "prior-subtracted",
    "You subtract τ_b·ln n, which makes the rare classes easier still. In training it is added.",
)
NO_PRIOR = Mistake("no-prior", "The term τ_b·ln n is missing: the counts must reach the logits.")
NO_LOGARITHM = Mistake(
    "no-logarithm", "The counts enter through their natural logarithm, `counts.log()`."
)
TAU_IGNORED = Mistake("tau-ignored", "`tau_b` must multiply ln n, and nothing else.")
REWEIGHTED = Mistake(
    "reweighted",
    "You weight each image's loss by its class. That is another method: here the logits shift.",
)
MARGIN_UNSCALED = Mistake("not-divided-by-s", "The logarithm's factor is τ_m / s, not τ_m alone.")
WRONG_REFERENCE = Mistake(
    "wrong-reference-class",
    "Compare each count with the smallest one, wherever it stands: the rarest class gets just m₀.",
)
TAIL_FAVOURED = Mistake(
    "tail-gets-more", "Your rare classes get the larger margins. In RoBal the common ones do."
)
NO_BASE_MARGIN = Mistake("no-base-margin", "m₀ is added to every margin, as it is.")
MARGIN_ADDED = Mistake(
    "margin-added",
    "You add the margin, which makes the task easier. It is a handicap: subtract it.",
)
MARGIN_EVERYWHERE = Mistake(
    "margin-on-every-class",
    "Only the true class's cosine loses its margin. The rivals keep theirs.",
)
MARGIN_AFTER_SCALE = Mistake(
    "margin-after-scale",
    "The margin is in units of cosines: subtract it first, then multiply by s.",
)
PRIOR_SCALED = Mistake("prior-scaled", "s multiplies the cosines and the margin, but not τ_b·ln n.")
NO_SCALE = Mistake("no-scale", "Cosines are too close together to be logits. Multiply by s.")

# The cosine head

FEATURES_NOT_NORMALISED = Mistake(
    "features-not-normalised", "The result grows with the features. Divide each row by its ‖f‖."
)
WEIGHTS_NOT_NORMALISED = Mistake(
    "weights-not-normalised", "The result grows with the weights. Divide each row by ‖w_i‖ + γ."
)
GAMMA_MISPLACED = Mistake(
    "gamma-misplaced", "γ is added to the length of each row of weights, and to nothing else."
)
WRONG_AXIS = Mistake(
    "wrong-axis", "Each row has its own length: take the norms with `dim=1, keepdim=True`."
)

# The KL term

KL_REVERSED = Mistake(
    "kl-reversed",
    "The clean distribution must weight the sum. Note that `F.kl_div(a, b)` is KL(b ‖ a).",
)
MEAN_OVER_CLASSES = Mistake(
    "mean-over-classes",
    'You average over the classes too. Sum over them, and average over images: "batchmean".',
)
CROSS_ENTROPY_ONLY = Mistake(
    "cross-entropy-only",
    "This is −Σ p·ln q, which is not 0 even when p = q. The term Σ p·ln p is missing.",
)
LOGARITHM_OF_ZERO = Mistake(
    "logarithm-of-zero",
    "A tiny probability rounds to 0, and its logarithm is lost. Use `log_softmax`, not "
    "`softmax(...).log()`, and add no constant.",
)

# Schedules

DROPS_LATE = Mistake(
    "drops-an-epoch-late", "Epochs count from 1, and epoch `first` itself has the lower rate."
)
DROPS_EARLY = Mistake("drops-an-epoch-early", "Epochs count from 1: entry 0 is epoch 1's rate.")
WRONG_BASE = Mistake(
    "wrong-base",
    "The factor multiplies the previous epoch's rate if `compound` is true, and else `start`.",
)
SECOND_DROP = Mistake(
    "second-drop", "From epoch `second` on, the factor is 0.01. Test for the later drop first."
)

# Augmentation

LABELS_NOT_MIXED = Mistake(
    "labels-not-mixed",
    "Each label must be mixed like its image: λ for its own class and 1 − λ for its partner's, "
    "with the same λ. If both are of one class, the two shares add up.",
)
WRONG_PARTNER = Mistake(
    "wrong-partner",
    "Each image must be λ times itself plus 1 − λ times the image before it, with one λ in [0, 1] "
    "for all its pixels. `x.roll(1, dims=0)` lines up the partners.",
)
ONE_DRAW = Mistake(
    "one-draw-for-the-batch", "All images share one random draw. Draw anew for each image."
)
NOT_BETA = Mistake("not-beta", "Your weights λ do not follow Beta(alpha, alpha).")
WRONG_CHAIN = Mistake(
    "wrong-chain",
    "Each image must go through exactly `n` operations, each applied to the result of the last, "
    "and keep its place in the batch.",
)
NO_REPEATS = Mistake(
    "without-replacement",
    "No image gets the same operation twice. Each draw must be from the whole pool.",
)
UNEVEN_DRAWS = Mistake(
    "uneven-draws",
    "Some sequences of operations come up far too often, or never. Every draw is independent, and "
    "uniform over the whole pool, its last operation included.",
)
