"""Right and wrong answers to lesson 09. Most wrong ones are a right one with a single edit."""

from answer_bank.l06_certificates import edited

COUNTS = """
def long_tail_counts(head, ratio, classes):
    return [int(head * ratio ** (i / (classes - 1)) + 1e-9) for i in range(classes)]
"""
COUNTS_BY_NUMPY = """
def long_tail_counts(head, ratio, classes):
    return np.floor(np.geomspace(head, head * ratio, classes) + 1e-9).astype(int)
"""
POSITIONS = """
def long_tail_positions(y, counts):
    kept = [torch.where(y == i)[0][:n] for i, n in enumerate(counts)]
    return torch.cat(kept).sort().values
"""
POSITIONS_BY_QUOTA = """
def long_tail_positions(y, counts):
    left, kept = counts.clone(), []
    for position, label in enumerate(y):
        if left[label] > 0:
            left[label] -= 1
            kept.append(position)
    return torch.tensor(kept)
"""
POSITIONS_BY_RANK = """
def long_tail_positions(y, counts):
    hot = F.one_hot(y)
    return ((hot.cumsum(0) * hot).sum(1) <= counts[y]).nonzero().flatten()
"""
BY_CLASS = """
def robust_by_class(model, x, y, attack):
    logits = model(attack(model, x, y))
    right = logits.argmax(1) == y
    return torch.stack([right[y == k].float().mean() for k in range(logits.shape[1])])
"""
BY_CLASS_ONE_AT_A_TIME = """
def robust_by_class(model, x, y, attack):
    shares = [float("nan")] * model(x).size(1)
    for k in y.unique().tolist():
        attacked = attack(model, x[y == k], y[y == k])
        with torch.no_grad():
            shares[k] = (model(attacked).argmax(1) == k).sum().item() / len(attacked)
    return torch.tensor(shares)
"""
BALANCED = """
def balanced_softmax(logits, y, counts, tau_b):
    return F.cross_entropy(logits + tau_b * counts.log(), y)
"""
BALANCED_BY_PRIOR = """
def balanced_softmax(logits, y, counts, tau_b):
    odds = (counts / counts.sum()) ** tau_b * logits.exp()
    return -(odds[range(len(y)), y] / odds.sum(1)).log().mean()
"""
COSINES = """
def cosine_head(features, weight, gamma):
    lengths = weight.norm(dim=1) + gamma
    return features @ weight.T / lengths / features.norm(dim=1, keepdim=True)
"""
COSINES_BY_LIBRARY = """
def cosine_head(features, weight, gamma):
    length = weight.square().sum(1).sqrt()
    return F.cosine_similarity(features[:, None], weight[None], dim=2) * length / (length + gamma)
"""
MARGINS = """
def class_margins(counts, s, m0, tau_m):
    return m0 + tau_m / s * torch.log(counts / counts.min())
"""
MARGINS_BY_LOOP = """
def class_margins(counts, s, m0, tau_m):
    logs = [np.log(n) for n in counts.tolist()]
    return torch.tensor([m0 + tau_m * (each - min(logs)) / s for each in logs])
"""
MARGIN_LOSS = """
def cosine_margin_loss(cosines, y, counts, s, m0, tau_b, tau_m):
    own = class_margins(counts, s, m0, tau_m) * F.one_hot(y, len(counts))
    return F.cross_entropy(s * (cosines - own) + tau_b * counts.log(), y)
"""
MARGIN_LOSS_BY_INDEX = """
def cosine_margin_loss(cosines, y, counts, s, m0, tau_b, tau_m):
    z = s * cosines
    z[torch.arange(len(y)), y] -= s * m0 + tau_m * (counts[y] / counts.min()).log()
    return balanced_softmax(z, y, counts, tau_b)
"""
KL = """
def kl_term(clean, attacked):
    return F.kl_div(attacked.log_softmax(1), clean.softmax(1), reduction="batchmean")
"""
KL_BY_ENTROPIES = """
def kl_term(clean, attacked):
    p = clean.softmax(1)
    return F.cross_entropy(attacked, p) - F.cross_entropy(clean, p)
"""
RATES = """
def learning_rates(start, epochs, first, second, compound):
    rates = [start]
    for epoch in range(1, epochs + 1):
        factor = 0.01 if epoch >= second else 0.1 if epoch >= first else 1
        rates.append(factor * (rates[-1] if compound else start))
    return rates[1:]
"""
RATES_BY_POWERS = """
def learning_rates(start, epochs, first, second, compound):
    epoch = torch.arange(epochs) + 1
    powers = (epoch >= first).float() + (epoch >= second).float()
    return (start * 10 ** -(powers.cumsum(0) if compound else powers)).tolist()
"""
MIXUP = """
def mixup(x, y, classes, alpha):
    lam = torch.distributions.Beta(alpha, alpha).sample((len(x), 1))
    hot, big = F.one_hot(y, classes), lam[:, :, None, None]
    return big * x + (1 - big) * x.roll(1, 0), lam * hot + (1 - lam) * hot.roll(1, 0)
"""
MIXUP_BY_NUMPY = """
def mixup(x, y, classes, alpha):
    images, shares = x.clone(), torch.zeros(len(x), classes)
    for i in reversed(range(len(x))):
        lam = np.random.beta(alpha, alpha)
        images[i] = torch.lerp(x[i - 1], x[i], lam)
        shares[i, y[i]] += lam
        shares[i, y[i - 1]] += 1 - lam
    return [images, shares]
"""
MIXUP_BY_GAMMAS = """
def mixup(x, y, classes, alpha):
    draws = np.random.default_rng().gamma(alpha, size=(2, len(x)))
    lam = torch.tensor(draws[0] / draws.sum(0)).float()
    mixer = lam.diag() + (1 - lam).diag().roll(-1, 1)
    return torch.einsum("nm,mchw->nchw", mixer, x), mixer @ torch.eye(classes)[y]
"""
RAND_AUGMENT = """
def rand_augment(x, pool, n):
    images = []
    for image in x:
        for k in torch.randint(len(pool), (n,)):
            image = pool[k](image)
        images.append(image)
    return torch.stack(images)
"""
RAND_AUGMENT_BY_ROUNDS = """
import random

def rand_augment(x, pool, n):
    for _ in range(n):
        x = torch.stack([random.choice(pool)(image) for image in x])
    return x
"""

RIGHT = {
    "long_tail_counts": [COUNTS, COUNTS_BY_NUMPY],
    "long_tail_positions": [POSITIONS, POSITIONS_BY_QUOTA, POSITIONS_BY_RANK],
    "robust_by_class": [BY_CLASS, BY_CLASS_ONE_AT_A_TIME],
    "balanced_softmax": [BALANCED, BALANCED_BY_PRIOR],
    "cosine_head": [COSINES, COSINES_BY_LIBRARY],
    "class_margins": [MARGINS, MARGINS_BY_LOOP],
    "cosine_margin_loss": [MARGIN_LOSS, MARGIN_LOSS_BY_INDEX],
    "kl_term": [KL, KL_BY_ENTROPIES],
    "learning_rates": [RATES, RATES_BY_POWERS],
    "mixup": [MIXUP, MIXUP_BY_NUMPY, MIXUP_BY_GAMMAS],
    "rand_augment": [RAND_AUGMENT, RAND_AUGMENT_BY_ROUNDS],
}
WRONG = {
    "long_tail_counts": edited(
        COUNTS,
        ("exponent-short", "(classes - 1)", "classes"),
        ("classes-from-one", "range(classes)", "range(1, classes + 1)"),
        ("not-rounded-down", "int(", "round("),
        ("not-rounded-down", "int(", "("),
        ("linear-decay", "ratio ** (i / (classes - 1))", "(1 + (ratio - 1) * i / (classes - 1))"),
        ("just-short", " + 1e-9", ""),
    ),
    "long_tail_positions": [
        *edited(
            POSITIONS,
            ("not-in-order", ".sort().values", ""),
            ("not-the-first", "[:n]", "[-n:]"),
            ("wrong-quota", "[:n]", "[: n + 1]"),
            ("absent-class", "enumerate(counts)", "zip(np.unique(y), counts)"),
        ),
        *edited(POSITIONS_BY_RANK, ("not-positions", ".nonzero().flatten()", "")),
        *edited(POSITIONS_BY_QUOTA, ("input-overwritten", ".clone()", "")),
    ],
    "robust_by_class": edited(
        BY_CLASS,
        ("never-attacked", "attack(model, x, y)", "x"),
        ("grouped-by-prediction", "right[y == k]", "right[logits.argmax(1) == k]"),
        ("divided-by-all", "right[y == k]", "(right & (y == k))"),
        (
            "also-clean",
            "logits.argmax(1) == y",
            "(logits.argmax(1) == y) & (model(x).argmax(1) == y)",
        ),
        ("absent-class", "logits.shape[1]", "y.max() + 1"),
        ("absent-class", ".mean()", ".mean().nan_to_num()"),
        ("attack-without-gradients", "def ", "@torch.no_grad()\ndef "),
    ),
    "balanced_softmax": edited(
        BALANCED,
        ("prior-subtracted", "+ tau_b", "- tau_b"),
        ("tau-ignored", "tau_b * ", ""),
        ("no-logarithm", ".log()", ""),
        ("no-prior", "counts.log()", "counts[y, None].log()"),
        ("reweighted", " + tau_b * counts.log(), y", ", y, weight=1 / counts"),
        ("summed-over-batch", "(), y)", "(), y, reduction='sum')"),
        ("gradient-cut", "logits +", "logits.detach() +"),
        ("input-overwritten", "logits + tau_b * counts.log()", "logits.add_(tau_b * counts.log())"),
    ),
    "cosine_head": edited(
        COSINES,
        ("features-not-normalised", " / features.norm(dim=1, keepdim=True)", ""),
        ("weights-not-normalised", " / lengths", ""),
        ("gamma-misplaced", " + gamma", ""),
        ("wrong-axis", "weight.norm(dim=1)", "weight.norm()"),
        ("gradient-cut", "weight.norm", "weight.detach().norm"),
    ),
    "class_margins": edited(
        MARGINS,
        ("not-divided-by-s", " / s", ""),
        ("wrong-reference-class", "counts.min()", "counts.max()"),
        ("wrong-reference-class", "counts.min()", "counts[-1]"),
        ("tail-gets-more", "counts / counts.min()", "counts.max() / counts"),
        ("no-base-margin", "m0 + ", ""),
    ),
    "cosine_margin_loss": edited(
        MARGIN_LOSS,
        ("margin-added", "- own", "+ own"),
        ("margin-on-every-class", " * F.one_hot(y, len(counts))", ""),
        ("margin-after-scale", "(cosines - own)", "cosines - own"),
        ("prior-scaled", "+ tau_b", "+ s * tau_b"),
        ("no-scale", "s * (", "("),
        ("no-prior", " + tau_b * counts.log()", ""),
    ),
    "kl_term": [
        *edited(
            KL,
            ("kl-reversed", "(clean, attacked)", "(attacked, clean)"),
            ("mean-over-classes", "batchmean", "mean"),
            ("summed-over-batch", "batchmean", "sum"),
            ("gradient-cut", "clean.softmax(1)", "clean.softmax(1).detach()"),
            ("logarithm-of-zero", "log_softmax(1)", "softmax(1).log()"),
        ),
        *edited(KL_BY_ENTROPIES, ("cross-entropy-only", " - F.cross_entropy(clean, p)", "")),
    ],
    "learning_rates": edited(
        RATES,
        ("drops-an-epoch-late", "range(1, epochs + 1)", "range(epochs)"),
        ("drops-an-epoch-late", ">=", ">"),
        ("wrong-base", "rates[-1] if compound else start", "start"),
        ("wrong-base", "rates[-1] if compound else start", "rates[-1]"),
        ("second-drop", "0.01 if", "0.1 if"),
    ),
    "mixup": [
        *edited(
            MIXUP,
            ("one-draw-for-the-batch", "(len(x), 1)", "(1, 1)"),
            ("not-beta", "Beta(alpha, alpha)", "Uniform(0.0, 1.0)"),
            ("not-beta", "Beta(alpha, alpha)", "Beta(alpha, 1.0)"),
            ("wrong-partner", "roll(1, 0)", "roll(-1, 0)"),
            ("wrong-partner", "x.roll(1, 0)", "x.roll(1)"),
            ("labels-not-mixed", "lam * hot + (1 - lam) * hot.roll(1, 0)", "hot"),
            ("labels-not-mixed", "lam * hot + (1 - lam) *", "(1 - lam) * hot + lam *"),
        ),
        *edited(MIXUP_BY_NUMPY, ("labels-not-mixed", "+= 1 - lam", "= 1 - lam")),
    ],
    "rand_augment": [
        *edited(
            RAND_AUGMENT,
            (
                "without-replacement",
                "torch.randint(len(pool), (n,))",
                "torch.randperm(len(pool))[:n]",
            ),
            ("uneven-draws", "(n,))", "(1,)).repeat(n)"),
            ("uneven-draws", "len(pool)", "len(pool) - 1"),
            ("not-a-tensor", "torch.stack(images)", "images"),
            ("wrong-chain", "(n,)", "(1,)"),
            ("wrong-chain", "image = pool", "pool"),
        ),
        *edited(
            RAND_AUGMENT_BY_ROUNDS,
            (
                "one-draw-for-the-batch",
                "torch.stack([random.choice(pool)(image) for image in x])",
                "random.choice(pool)(x)",
            ),
        ),
    ],
}
