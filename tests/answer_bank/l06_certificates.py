"""Right and wrong answers to lesson 06. Most wrong ones are a right one with a single edit."""


def edited(source, *edits):
    """(mistake, old, new) -> (mistake, the source with `old` replaced by `new`)."""
    assert all(old in source for _, old, _ in edits)
    return [(mistake, source.replace(old, new)) for mistake, old, new in edits]


RADIUS = """
def linear_radius(weight, bias, x, y):
    radii = []
    for point, label in zip(x, y.tolist()):
        z = weight @ point + bias
        rivals = [k for k in range(len(z)) if k != label]
        each = [(z[label] - z[k]) / (weight[label] - weight[k]).abs().sum() for k in rivals]
        radii.append(max(0.0, float(min(each))))
    return torch.tensor(radii)
"""
RADIUS_BY_TABLE = """
def linear_radius(weight, bias, x, y):
    rows, offsets = weight[y, None] - weight, bias[y, None] - bias
    radii = (torch.einsum("nkd,nd->nk", rows, x) + offsets) / rows.norm(p=1, dim=2)
    return radii.nan_to_num(nan=float("inf")).min(1).values.relu()
"""
AFFINE = """
def affine_bounds(weight, bias, lower, upper):
    c = (lower + upper) / 2 @ weight.T + bias
    r = (upper - lower) / 2 @ weight.abs().T
    return c - r, c + r
"""
AFFINE_BY_SIGN = """
def affine_bounds(weight, bias, lower, upper):
    plus, minus = weight.clamp(min=0).T, weight.clamp(max=0).T
    return [lower @ plus + upper @ minus + bias, upper @ plus + lower @ minus + bias]
"""
AFFINE_BY_PRODUCTS = """
def affine_bounds(weight, bias, lower, upper):
    a, b = lower[:, None] * weight, upper[:, None] * weight
    return torch.minimum(a, b).sum(2) + bias, torch.maximum(a, b).sum(2) + bias
"""
NETWORK = """
def interval_bounds(model, lower, upper):
    for layer in model:
        c, r = (lower + upper) / 2, (upper - lower) / 2
        if isinstance(layer, nn.Linear):
            lower, upper = affine_bounds(layer.weight, layer.bias, lower, upper)
        elif isinstance(layer, nn.Conv2d):
            r = F.conv2d(r, layer.weight.abs(), None, layer.stride, layer.padding)
            lower, upper = layer(c) - r, layer(c) + r
        elif isinstance(layer, nn.ReLU):
            lower, upper = lower.relu(), upper.relu()
        else:
            lower, upper = layer(lower), layer(upper)
    return lower, upper
"""
NETWORK_BY_RECURSION = """
def interval_bounds(model, lower, upper):
    if len(model) == 0:
        return lower, upper
    layer = model[0]
    if not hasattr(layer, "weight"):
        return interval_bounds(model[1:], layer(lower), layer(upper))
    negative = {"weight": layer.weight.clamp(max=0), "bias": 0 * layer.bias}
    shift = torch.func.functional_call(layer, negative, upper - lower)
    return interval_bounds(model[1:], layer(lower) + shift, layer(upper) - shift)
"""
LOGITS = """
def worst_case_logits(lower, upper, y):
    z, rows = upper.clone(), torch.arange(len(y))
    z[rows, y] = lower[rows, y]
    return z
"""
LOGITS_BY_ARITHMETIC = """
def worst_case_logits(lower, upper, y):
    return upper - torch.eye(lower.shape[1])[y] * (upper - lower)
"""
CERTIFIED = """
def certified(model, x, y, eps):
    low, high = interval_bounds(model, (x - eps).clamp(0, 1), (x + eps).clamp(0, 1))
    own = low.gather(1, y[:, None])[:, 0]
    rival = high.scatter(1, y[:, None], -torch.inf).amax(1)
    return own > rival
"""
CERTIFIED_BY_TOP_TWO = """
@torch.no_grad()
def certified(model, x, y, eps):
    ends = interval_bounds(model, (x - eps).clamp(min=0), (x + eps).clamp(max=1))
    top = worst_case_logits(*ends, y).topk(2)
    return (top.indices[:, 0] == y) & (top.values[:, 0] > top.values[:, 1])
"""
LOSS = """
def ibp_loss(model, x, y, eps, progress):
    e = eps * min(1, 2 * progress)
    low, high = interval_bounds(model, (x - e).clamp(0, 1), (x + e).clamp(0, 1))
    z = worst_case_logits(low, high, y)
    return 0.5 * F.cross_entropy(model(x), y) + 0.5 * F.cross_entropy(z, y)
"""
LOSS_IN_ONE_BATCH = """
def ibp_loss(model, x, y, eps, progress):
    e = float(np.interp(progress, [0, 0.5], [0, eps]))
    z = worst_case_logits(*interval_bounds(model, (x - e).clip(0, 1), (x + e).clip(0, 1)), y)
    return F.nll_loss(torch.cat([model(x), z]).log_softmax(1), y.repeat(2))
"""
BOUND = """
def lower_confidence_bound(k, n, alpha):
    if k == 0:
        return 0
    return stats.beta.ppf(alpha, k, n - k + 1)
"""
BOUND_BY_TEST = """
def lower_confidence_bound(k, n, alpha):
    return stats.binomtest(k, n, alternative="greater").proportion_ci(1 - alpha).low
"""
BOUND_BY_BISECTION = """
def lower_confidence_bound(k, n, alpha):
    low, high = 0, 1
    while high - low > 1e-6:
        p = (low + high) / 2
        low, high = (p, high) if stats.binom.sf(k - 1, n, p) < alpha else (low, p)
    return low
"""
SMOOTHED = """
def certify_smoothed(model, x, sigma, n_select, n_estimate, alpha):
    def sample(n):
        return model(x + sigma * torch.randn(n, *x.shape))
    first, second = sample(n_select), sample(n_estimate)
    guess = first.argmax(1).mode().values
    k = (second.argmax(1) == guess).sum().item()
    p = lower_confidence_bound(k, n_estimate, alpha)
    if p <= 0.5:
        return -1, 0.0
    return guess, sigma * stats.norm.ppf(p)
"""
SMOOTHED_ONE_BY_ONE = """
def certify_smoothed(model, x, sigma, n_select, n_estimate, alpha):
    classes, rng = model(x[None]).shape[1], np.random.default_rng()
    def counts(n):
        tally = np.zeros(classes, dtype=int)
        for _ in range(n):
            noise = torch.tensor(rng.normal(0, sigma, x.shape), dtype=x.dtype)
            tally[int(model((x + noise)[None]).argmax())] += 1
        return tally
    estimate = counts(n_estimate)
    guess = counts(n_select).argmax()
    p = lower_confidence_bound(estimate[guess], n_estimate, alpha)
    return (guess, sigma * torch.special.ndtri(torch.tensor(p))) if p > 0.5 else (-1, 0)
"""
SMOOTHED_IN_ONE_BATCH = SMOOTHED.replace(
    "sample(n_select), sample(n_estimate)",
    "sample(n_select + n_estimate)[torch.randperm(n_select + n_estimate)].split([n_select, n_estimate])",
)

RIGHT = {
    "linear_radius": [RADIUS, RADIUS_BY_TABLE],
    "affine_bounds": [AFFINE, AFFINE_BY_SIGN, AFFINE_BY_PRODUCTS],
    "interval_bounds": [NETWORK, NETWORK_BY_RECURSION],
    "worst_case_logits": [LOGITS, LOGITS_BY_ARITHMETIC],
    "certified": [CERTIFIED, CERTIFIED_BY_TOP_TWO],
    "ibp_loss": [LOSS, LOSS_IN_ONE_BATCH],
    "lower_confidence_bound": [BOUND, BOUND_BY_TEST, BOUND_BY_BISECTION],
    "certify_smoothed": [SMOOTHED, SMOOTHED_ONE_BY_ONE, SMOOTHED_IN_ONE_BATCH],
}

WRONG = {
    "linear_radius": [
        *edited(
            RADIUS,
            ("runner-up-only", "in rivals]", "in [max(rivals, key=lambda k: z[k])]]"),
            ("wrong-norm", ".abs().sum()", ".norm()"),
            ("norm-not-of-difference", "(weight[label] - weight[k])", "weight[label]"),
            ("furthest-rival", "min(each)", "max(each)"),
            ("negative-radius", "max(0.0, float(min(each)))", "float(min(each))"),
            ("predicted-label", "        rivals =", "        label = z.argmax()\n        rivals ="),
            ("no-bias", " + bias", ""),
        ),
        *edited(RADIUS_BY_TABLE, ("own-class-as-rival", '.nan_to_num(nan=float("inf"))', "")),
    ],
    "affine_bounds": edited(
        AFFINE,
        ("ends-to-ends", ".abs()", ""),
        ("bias-in-radius", "abs().T", "abs().T + bias"),
        ("width-as-radius", "(upper - lower) / 2", "(upper - lower)"),
        ("no-bias", " + bias", ""),
        ("centre-and-radius", "c - r, c + r", "c, r"),
        ("bounds-swapped", "c - r, c + r", "c + r, c - r"),
        ("not-a-pair", "c - r, c + r", "c - r"),
        ("gradient-cut", "weight.", "weight.detach()."),
        ("gradient-cut", "weight.abs()", "weight.data.abs()"),
        ("gradient-cut", "+ bias", "+ bias.data"),
        ("gradient-cut", "(upper - lower)", "(upper - lower).detach()"),
    ),
    "interval_bounds": edited(
        NETWORK,
        ("relu-skipped", "lower.relu(), upper.relu()", "lower, upper"),
        ("relu-on-centre", "lower.relu(), upper.relu()", "c.relu() - r, c.relu() + r"),
        ("ends-to-ends", "isinstance(layer, nn.Linear)", "False"),
        ("convolution-ends-to-ends", ".abs()", ""),
        ("bias-in-radius", "None", "layer.bias"),
        ("weights-changed", "weight.abs()", "weight.data.abs_()"),
        ("gradient-cut", "def ", "@torch.no_grad()\ndef "),
        ("gradient-cut", "weight.abs()", "weight.data.abs()"),
        ("gradient-cut", "layer.weight, layer.bias", "layer.weight, layer.bias.data"),
        ("gradient-cut", "lower.relu(),", "lower.detach().relu(),"),
    ),
    "worst_case_logits": edited(
        LOGITS,
        ("best-case", "(lower, upper, y)", "(upper, lower, y)"),
        ("one-end-only", "upper.clone()", "lower.clone()"),
        ("labels-mixed", "[rows, y]", "[:, y]"),
        ("input-overwritten", ".clone()", ""),
        ("gradient-cut", "return z", "return z.detach()"),
        ("gradient-cut", "upper.clone()", "upper.clone().detach()"),
        ("gradient-cut", "lower[rows, y]", "lower.data[rows, y]"),
    ),
    "certified": edited(
        CERTIFIED,
        ("box-not-clipped", ".clamp(0, 1)", ""),
        ("all-certified", "low, high =", "high, low ="),
        ("one-end-only", "high.scatter", "low.scatter"),
        ("own-class-as-rival", ".scatter(1, y[:, None], -torch.inf)", ""),
        ("all-certified", "    own =", "    low = high = model(x)\n    own ="),
        (
            "two-corners",
            "    own =",
            "    low, high = model((x - eps).relu()), model((x + eps).clamp(max=1))\n    own =",
        ),
        ("predicted-label", "    own =", "    y = model(x).argmax(1)\n    own ="),
        ("not-boolean", "own > rival", "own - rival"),
        ("tie-certified", "own > rival", "own >= rival"),
    ),
    "ibp_loss": edited(
        LOSS,
        ("no-ramp", " * min(1, 2 * progress)", ""),
        ("wrong-ramp", "min(1, 2 * progress)", "progress"),
        ("wrong-ramp", "min(1, 2 * progress)", "2 * progress"),
        ("wrong-mix", "0.5 * ", ""),
        ("box-not-clipped", ".clamp(0, 1)", ""),
        ("best-case", "(low, high, y)", "(high, low, y)"),
        ("summed-over-batch", "F.cross_entropy(", "len(x) * F.cross_entropy("),
        ("gradient-cut", "(z, y)", "(z.detach(), y)"),
    ),
    "lower_confidence_bound": edited(
        BOUND,
        ("plain-share", "stats.beta.ppf(alpha, k, n - k + 1)", "k / n"),
        ("two-sided", "ppf(alpha", "ppf(alpha / 2"),
        ("wrong-tail", "ppf(alpha", "ppf(1 - alpha"),
        ("beta-parameters", "n - k + 1", "n - k"),
        ("beta-parameters", "alpha, k,", "alpha, k + 1,"),
        (
            "normal-approximation",
            "beta.ppf(alpha, k, n - k + 1)",
            "norm.ppf(alpha, k / n, (k * (n - k) / n**3) ** 0.5)",
        ),
        ("nan-without-votes", "k == 0", "False"),
    ),
    "certify_smoothed": edited(
        SMOOTHED,
        ("sample-reused", "first, second = sample(n_select), ", "first = second = "),
        ("sample-reused", "guess = first", "guess = second"),
        ("sample-size", "sample(n_estimate)", "sample(n_select)"),
        (
            "noise-repeated",
            "        return model(",
            "        torch.manual_seed(0)\n        return model(",
        ),
        (
            "noise-clipped",
            "model(x + sigma * torch.randn(n, *x.shape))",
            "model((x + sigma * torch.randn(n, *x.shape)).clamp(0, 1))",
        ),
        ("wrong-noise", "randn", "rand"),
        ("wrong-noise", "x + sigma", "x + sigma**2"),
        ("wrong-noise", "randn(n, *x.shape)", "randn(n, 1, 1, 1)"),
        ("not-a-batch", "randn(n, *x.shape)", "randn_like(x)"),
        ("wrong-class", "first.argmax(1).mode().values", "model(x[None]).argmax()"),
        ("plain-share", "lower_confidence_bound(k, n_estimate, alpha)", "k / n_estimate"),
        ("two-sided", "k, n_estimate, alpha", "k, n_estimate, alpha / 2"),
        ("wrong-trials", "k, n_estimate,", "k + n_select, n_estimate + n_select,"),
        ("sigma-missing", "sigma * stats", "stats"),
        ("cdf-not-inverse", "ppf", "cdf"),
        ("no-abstention", "p <= 0.5", "k / n_estimate <= 0.5"),
        ("absent-class", "(second.argmax(1) == guess).sum()", "second.argmax(1).bincount()[guess]"),
    ),
}
