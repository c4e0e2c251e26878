"""Ways of getting a certificate wrong."""

from advlab.checks.exercise import Mistake

# The linear radius

RUNNER_UP_ONLY = Mistake(
    "runner-up-only",
    "You look only at the class with the second-largest logit. A class further behind can catch "
    "up sooner, if its weights differ more: find every rival's radius, and take the smallest.",
)
NORMS_NOT_DIFFERENCE = Mistake(
    "norm-not-of-difference",
    "You take norms of the rows themselves. One change moves both logits, so what counts is the "
    "norm of their difference, ‖w_y − w_k‖₁.",
)
WRONG_DUAL_NORM = Mistake(
    "wrong-norm", "An L∞ budget moves a lead by ε times the L1 norm of its weights. Use that norm."
)
FURTHEST_RIVAL = Mistake(
    "furthest-rival", "You take the largest of the rivals' radii. The attacker picks the smallest."
)
OWN_CLASS_AS_RIVAL = Mistake(
    "own-class-as-rival",
    "The true class seems to be among its own rivals, and it can never beat itself. Leave it out "
    "before you compare: its lead is 0, and its radius 0/0.",
)
NEGATIVE_RADIUS = Mistake(
    "negative-radius", "A misclassified point gets a negative radius. The task asks for 0."
)
PREDICTED_LABEL = Mistake(
    "predicted-label",
    "You use the model's prediction in place of the true label, so a confident error counts as "
    "safe. Use `y`.",
)
NO_BIAS = Mistake("no-bias", "The bias is missing from the layer's output.")

# Intervals

SWAPPED = Mistake("bounds-swapped", "The lower and the upper bound have changed places.")
ENDS_TO_ENDS = Mistake(
    "ends-to-ends",
    "You send the lower end and the upper end through the weights as they are. Where a weight is "
    "negative, the lowest output comes from the highest input: the radius needs |W|.",
)
BIAS_IN_RADIUS = Mistake(
    "bias-in-radius", "The bias moves the box and does not widen it. Add it to the centre only."
)
WIDTH_AS_RADIUS = Mistake(
    "width-as-radius", "Your box is too wide. The radius is half of `upper - lower`."
)
CENTRE_AND_RADIUS = Mistake(
    "centre-and-radius", "You return the centre and the radius. The task asks for the two ends."
)
RELU_SKIPPED = Mistake("relu-skipped", "The ReLU layers have no effect. Apply them to both ends.")
RELU_ON_CENTRE = Mistake(
    "relu-on-centre",
    "You apply ReLU to the centre and keep the radius. ReLU is not affine: apply it to the two "
    "ends, and find the new centre and radius from those.",
)
CONVOLUTION_ENDS = Mistake(
    "convolution-ends-to-ends",
    "The two ends go through a convolution as if it were a ReLU. It is an affine layer with "
    "weights of both signs, so it needs the centre, the radius and |W|.",
)

# The certificate and its loss

BEST_CASE = Mistake(
    "best-case",
    "This is the best case for the model. The attacker wants the true class at its lower bound, "
    "and the rivals at their upper bounds.",
)
ONE_END_ONLY = Mistake(
    "one-end-only",
    "Every logit comes from the same end of its interval. The true class needs its lower bound, "
    "and the rivals their upper bounds.",
)
LABELS_MIXED = Mistake(
    "labels-mixed",
    "Each row treats every label in the batch as its own. `z[:, y]` takes whole columns; "
    "`z[torch.arange(len(y)), y]` takes one entry from each row.",
)
BOX_NOT_CLIPPED = Mistake(
    "box-not-clipped",
    "Your box reaches outside [0, 1], where there are no images. That is safe but needlessly "
    "loose: clip both ends before the first layer.",
)
BUDGET_UNUSED = Mistake(
    "budget-unused", "This is the result on the clean images. The box around them plays no part."
)
ALL_CERTIFIED = Mistake(
    "all-certified",
    "Every correctly classified image is certified. Do you use the box at all? And is the true "
    "class at its lower bound and each rival at its upper bound, not the other way round?",
)
TWO_CORNERS = Mistake(
    "two-corners",
    "You run the model on the darkest and the brightest image. Those are two points of the box, "
    "and prove nothing about the rest. Use `interval_bounds`.",
)
NOT_BOOLEAN = Mistake(
    "not-boolean", "The task asks for one Boolean for each image: end with a comparison."
)
TIE_CERTIFIED = Mistake(
    "tie-certified",
    "A tie is certified. The true class must be strictly ahead, and `argmax` hides ties: it "
    "returns the first of the equal entries.",
)
NO_RAMP = Mistake(
    "no-ramp", "The box has its full size from the start. Scale `eps` by the ramp first."
)
WRONG_RAMP = Mistake(
    "wrong-ramp", "The budget must reach `eps` when `progress` is 0.5, and then stay there."
)
WRONG_MIX = Mistake(
    "wrong-mix", "The loss is half of the clean cross-entropy plus half of the worst-case one."
)

# Smoothing

PLAIN_SHARE = Mistake(
    "plain-share",
    "You use k/n itself, which is too high about half of the time. A certificate needs the lower "
    "confidence bound.",
)
TWO_SIDED = Mistake(
    "two-sided",
    "This is the lower end of a two-sided interval, which spends half of α on an upper end that "
    "nobody needs. Use all of α on the lower side.",
)
WRONG_TAIL = Mistake(
    "wrong-tail", "Your bound lies above k/n. Take the quantile at α, not at 1 − α."
)
NORMAL_APPROXIMATION = Mistake(
    "normal-approximation",
    "This is the normal approximation, which claims certainty when k = n. Use the exact bound.",
)
BETA_PARAMETERS = Mistake(
    "beta-parameters",
    "A count is off by one. The tail is P(K ≥ k), and its Beta has the parameters k and n − k + 1.",
)
NAN_WITHOUT_VOTES = Mistake(
    "nan-without-votes", "With k = 0 the Beta distribution is undefined. Return 0 in that case."
)
NOT_A_BATCH = Mistake(
    "not-a-batch", "`model` takes a tensor of shape (B, C, H, W), and `x` is one image, (C, H, W)."
)
SAMPLE_REUSED = Mistake(
    "sample-reused",
    "The same noisy copies choose the class and estimate its probability. Choose from `n_select` "
    "copies, and count on `n_estimate` others.",
)
SAMPLE_SIZE = Mistake(
    "sample-size", "The model must see exactly `n_select + n_estimate` noisy copies."
)
NOISE_REPEATED = Mistake(
    "noise-repeated",
    "Some copies are identical, so their votes are not independent. Draw new noise for every "
    "copy, and do not set a seed inside the function.",
)
NOISE_CLIPPED = Mistake(
    "noise-clipped",
    "You clip the noisy copies. That smooths another model, `model(clip(·))`, than the one that "
    "you were given.",
)
WRONG_NOISE = Mistake(
    "wrong-noise",
    "The copies are not `x` plus Gaussian noise of standard deviation `sigma`, independent for "
    "every value. `torch.randn` is Gaussian and `torch.rand` is not; multiply by σ, not σ².",
)
WRONG_CLASS = Mistake(
    "wrong-class",
    "The class is not the one with the most votes among the noisy copies. The prediction on the "
    "clean image, and the mean of the logits, can both differ from it.",
)
WRONG_TRIALS = Mistake(
    "wrong-trials", "The bound must rest on the `n_estimate` copies of the second sample alone."
)
SIGMA_MISSING = Mistake("sigma-missing", "Φ⁻¹(p) counts standard deviations: multiply it by σ.")
CDF_NOT_INVERSE = Mistake(
    "cdf-not-inverse", "You use Φ. The radius needs its inverse, `stats.norm.ppf`."
)
NO_ABSTENTION = Mistake(
    "no-abstention",
    "When the lower bound is not above ½, nothing is proved, even if most votes agree. Return "
    "`(-1, 0.0)` then.",
)
NEEDLESS_ABSTENTION = Mistake(
    "needless-abstention", "You abstain although the chosen class's lower bound is above ½."
)
ABSENT_CLASS = Mistake(
    "absent-class",
    "The selected class may get no vote in the second sample, and your table of counts then has "
    "no entry for it. Count the votes that equal that class, or give `bincount` a `minlength`.",
)
