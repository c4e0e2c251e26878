"""Right and wrong answers to lesson 07. Most wrong ones are a right one with a single edit."""

from answer_bank.l06_certificates import edited

CODE = """
def rate_code(x, steps):
    return (torch.rand(steps, *x.shape) < x).float()
"""
CODE_BY_STEP = """
def rate_code(x, steps):
    return torch.stack([torch.bernoulli(x) for _ in range(steps)])
"""
CODE_IN_NUMPY = """
def rate_code(x, steps):
    draws = np.random.random((*x.shape, steps))
    return torch.tensor(draws >= 1 - x.numpy()[..., None], dtype=x.dtype).movedim(-1, 0)
"""
LIF = """
def lif(currents, threshold, decay):
    v, s, out = 0.0, 0.0, []
    for current in currents:
        v = decay * v + current - threshold * s
        s = (v > threshold).float()
        out.append(s)
    return torch.stack(out)
"""
LIF_IN_PLACE = """
def lif(currents, threshold, decay):
    v, out = currents.clone(), torch.zeros_like(currents)
    for t in range(len(v)):
        if t:
            v[t] += decay * v[t - 1] - threshold * out[t - 1]
        out[t] = v[t] > threshold
    return out
"""
BALANCE = """
def balance_thresholds(stages, spikes):
    found = []
    for stage in stages[:-1]:
        currents = torch.stack([stage(step) for step in spikes])
        found.append(currents.max().item())
        spikes = lif(currents, found[-1], 1)
    return found
"""
BALANCE_BY_RECURSION = """
@torch.no_grad()
def balance_thresholds(stages, spikes):
    if len(stages) == 1:
        return ()
    currents = torch.vmap(stages[0])(spikes)
    peak = float(currents.amax())
    return (peak, *balance_thresholds(stages[1:], lif(currents, peak, 1.0)))
"""
LOW_PASS = """
def low_pass(spikes, tau):
    T = len(spikes)
    return sum(spikes[t - 1] * math.exp(-(T - t) / tau) for t in range(1, T + 1)) / T
"""
LOW_PASS_BY_FILTER = """
def low_pass(spikes, tau):
    total = torch.zeros_like(spikes[0])
    for step in spikes:
        total = total * np.exp(-1 / tau) + step
    return total / len(spikes)
"""
SLOPE = """
def activation_slope(spikes, tau, threshold):
    a, rate = low_pass(spikes, tau), spikes.mean(0)
    return torch.where((rate > 0) & (rate < 1), (1 - a / tau) / threshold, 0)
"""
SLOPE_BY_RANGE = """
def activation_slope(spikes, tau, threshold):
    varies = spikes.amax(0) - spikes.amin(0)
    return varies / threshold - varies * low_pass(spikes, tau) / (tau * threshold)
"""
RFGSM = """
def rfgsm(model, x, y, eps, alpha):
    start = (x + alpha * torch.randn_like(x).sign()).clamp(0, 1).requires_grad_()
    (g,) = torch.autograd.grad(F.cross_entropy(model(start), y), start)
    return (start + (eps - alpha) * g.sign()).clamp(0, 1).detach()
"""
RFGSM_BY_COINS = """
def rfgsm(model, x, y, eps, alpha):
    coins = torch.tensor(np.random.choice([-1.0, 1.0], x.shape[::-1]).T, dtype=x.dtype)
    start = torch.clip(x - alpha * coins, 0, 1)
    delta = torch.zeros_like(x, requires_grad=True)
    F.cross_entropy(model(start + delta), y, reduction="sum").backward()
    return torch.clip(start + (eps - alpha) * delta.grad.sign(), 0, 1)
"""
LEAST = """
def least_likely_attack(model, x, eps, step_size, steps):
    target, z = model(x).argmin(1), x
    for _ in range(steps):
        z = z.detach().requires_grad_()
        (g,) = torch.autograd.grad(F.cross_entropy(model(z), target), z)
        z = (z - step_size * g.sign()).clamp(x - eps, x + eps).clamp(0, 1)
    return z
"""
LEAST_BY_OFFSET = """
def least_likely_attack(model, x, eps, step_size, steps):
    target, delta = model(x).softmax(1).min(1, keepdim=True).indices, torch.zeros_like(x)
    for _ in range(steps):
        delta.requires_grad_()
        model(x + delta).log_softmax(1).gather(1, target).sum().backward()
        delta = (delta.detach() + step_size * delta.grad.sign()).clamp(-eps, eps).clamp(-x, 1 - x)
    return x + delta
"""
TWIN = """
def relu_twin(stages):
    layers = []
    for stage in stages:
        layers += [copy.deepcopy(stage), nn.ReLU()]
    return nn.Sequential(*layers[:-1])
"""
TWIN_AS_CLASS = """
class Twin(nn.Module):
    def __init__(self, stages):
        super().__init__()
        self.stages = copy.deepcopy(stages)

    def forward(self, x):
        for stage in self.stages[:-1]:
            x = stage(x).relu()
        return self.stages[-1](x)

def relu_twin(stages):
    return Twin(stages)
"""
ATTACK = """
def twin_attack(twin, to_rates, x, y, eps, step_size, steps):
    z = x
    for _ in range(steps):
        r = to_rates(z).requires_grad_()
        (g,) = torch.autograd.grad(F.cross_entropy(twin(r), y), r)
        z = (z + step_size * g.sign()).clamp(x - eps, x + eps).clamp(0, 1)
    return z
"""
ATTACK_BY_BPDA = """
def twin_attack(twin, to_rates, x, y, eps, step_size, steps):
    low, high, z = (x - eps).clamp(min=0), (x + eps).clamp(max=1), x.clone()
    for _ in range(steps):
        z.requires_grad_()
        F.cross_entropy(twin(z + (to_rates(z) - z).detach()), y).backward()
        z = torch.minimum(torch.maximum(z.detach() + step_size * z.grad.sign(), low), high)
    return z
"""
SPIKE = """
def surrogate_spike(v, threshold, sharpness):
    u = v / threshold - 1
    smooth = u / (1 + sharpness * u.abs())
    return smooth + ((v > threshold).float() - smooth).detach()
"""
SPIKE_AS_FUNCTION = """
def surrogate_spike(v, threshold, sharpness):
    class Spike(torch.autograd.Function):
        @staticmethod
        def forward(ctx, v):
            ctx.save_for_backward(v)
            return (v > threshold).float()

        @staticmethod
        def backward(ctx, upstream):
            (v,) = ctx.saved_tensors
            return upstream * threshold / (threshold + sharpness * (v - threshold).abs()) ** 2

    return Spike.apply(v)
"""
THROUGH = """
def gradient_through_time(run, x, y, steps, draws):
    total = 0
    for _ in range(draws):
        s = rate_code(x, steps).requires_grad_()
        (g,) = torch.autograd.grad(F.cross_entropy(run(s), y, reduction="sum"), s)
        total = total + g.sum(0)
    return total / draws
"""
THROUGH_BY_BPDA = """
def gradient_through_time(run, x, y, steps, draws):
    spikes = torch.bernoulli(x[..., None, None].expand(*x.shape, draws, steps))
    x = x.clone().requires_grad_()
    trains = x + (spikes.movedim((-2, -1), (0, 1)) - x).detach()
    losses = [F.cross_entropy(run(train), y) for train in trains]
    (len(x) * torch.stack(losses).mean()).backward()
    return x.grad
"""

RIGHT = {
    "rate_code": [CODE, CODE_BY_STEP, CODE_IN_NUMPY],
    "lif": [LIF, LIF_IN_PLACE],
    "balance_thresholds": [BALANCE, BALANCE_BY_RECURSION],
    "low_pass": [LOW_PASS, LOW_PASS_BY_FILTER],
    "activation_slope": [SLOPE, SLOPE_BY_RANGE],
    "rfgsm": [RFGSM, RFGSM_BY_COINS],
    "least_likely_attack": [LEAST, LEAST_BY_OFFSET],
    "relu_twin": [TWIN, TWIN_AS_CLASS],
    "twin_attack": [ATTACK, ATTACK_BY_BPDA],
    "surrogate_spike": [SPIKE, SPIKE_AS_FUNCTION],
    "gradient_through_time": [THROUGH, THROUGH_BY_BPDA],
}

DRAW = "torch.rand(steps, *x.shape)"
WRONG = {
    "rate_code": edited(
        CODE,
        ("wrong-rate", "< x", "> x"),
        ("wrong-rate", "< x", "< x**2"),
        ("wrong-rate", "torch.rand(", "torch.randn("),
        ("not-floats", ".float()", ""),
        ("time-not-first", ".float()", ".float().movedim(0, 1)"),
        ("not-binary", f"({DRAW} < x).float()", "torch.poisson(x.expand(steps, *x.shape))"),
        ("same-every-step", DRAW, "torch.rand_like(x).expand(steps, *x.shape)"),
        ("not-independent", DRAW, "torch.rand(steps, *x.shape[1:])[:, None]"),
        ("not-independent", DRAW, "torch.rand(steps, *[1] * x.ndim)"),
        ("not-fresh", "    return", "    torch.manual_seed(1)\n    return"),
    ),
    "lif": edited(
        LIF,
        ("no-reset", " - threshold * s", ""),
        ("reset-to-zero", "v + current - threshold * s", "v * (1 - s) + current"),
        ("reset-leaks", "v + current - threshold * s", "(v - threshold * s) + current"),
        ("no-leak", "decay * v", "v"),
        ("input-leaks", "v + current", "(v + current)"),
        ("fires-at-threshold", "v > threshold", "v >= threshold"),
        ("not-binary", "append(s)", "append(v)"),
        ("not-floats", ".float()", ""),
    ),
    "balance_thresholds": edited(
        BALANCE,
        ("threshold-count", "stages[:-1]", "stages"),
        ("rates-not-steps", "currents.max()", "currents.mean(0).max()"),
        ("largest-magnitude", "currents.max()", "currents.abs().max()"),
        ("relu-between", "lif(currents, found[-1], 1)", "currents.relu()"),
        ("old-threshold", "found[-1]", "1.0"),
        ("neurons-forget", "found[-1], 1)", "found[-1], 0)"),
    ),
    "low_pass": edited(
        LOW_PASS,
        ("time-reversed", "(T - t)", "(t - 1)"),
        ("age-off-by-one", "(T - t)", "(T - t + 1)"),
        ("not-divided", ")) / T", "))"),
        ("no-fading", " * math.exp(-(T - t) / tau)", ""),
    ),
    "activation_slope": edited(
        SLOPE,
        ("silent-has-slope", "rate > 0", "rate >= 0"),
        ("saturated-has-slope", "rate < 1", "rate <= 1"),
        ("leak-sign", "1 - a", "1 + a"),
        ("not-over-threshold", "/ threshold", "* threshold"),
    ),
    "rfgsm": edited(
        RFGSM,
        ("random-step", "randn_like(x).sign()", "randn_like(x)"),
        ("random-step", "randn_like", "rand_like"),
        ("not-independent", "randn_like(x)", "randn_like(x[0])"),
        ("not-fresh", "    start =", "    torch.manual_seed(1)\n    start ="),
        ("gradient-at-clean", "model(start), y), start", "model(x.requires_grad_()), y), x"),
        ("budget-overspent", "(eps - alpha)", "eps"),
        ("random-step-lost", "(start + (", "(x + ("),
        ("wrong-sign", "(start + (", "(start - ("),
        ("no-clip", ".clamp(0, 1).detach()", ""),
        ("no-clip", ".clamp(0, 1).requires", ".requires"),
    ),
    "least_likely_attack": edited(
        LEAST,
        ("wrong-sign", "z - step_size", "z + step_size"),
        ("not-least-likely", "argmin(1)", "topk(2).indices[:, 1]"),
        ("not-one-label-each", "argmin(1)", "argmin(0)"),
        ("not-one-label-each", "argmin(1)", "argmin()"),
        ("moving-target", "model(z), target", "model(z), model(z).argmin(1)"),
        ("no-projection", ".clamp(x - eps, x + eps)", ""),
        ("no-clip", ".clamp(0, 1)", ""),
        ("step-size-ignored", "step_size * g", "eps * g"),
    ),
    "relu_twin": edited(
        TWIN,
        ("relu-on-logits", "layers[:-1]", "layers"),
        ("no-relu", "nn.ReLU()", "nn.Identity()"),
        ("shared-weights", "copy.deepcopy(stage)", "stage"),
        ("not-a-module", "nn.Sequential(*layers[:-1])", "layers[:-1]"),
        (
            "gradient-cut",
            "nn.ReLU()",
            'type("Cut", (nn.Module,), {"forward": lambda _, z: z.data.relu()})()',
        ),
    ),
    "twin_attack": edited(
        ATTACK,
        ("not-rate-coded", "to_rates(z)", "z.detach()"),
        ("steps-from-rates", "(z + step_size", "(r.detach() + step_size"),
        ("projects-around-rates", "x - eps, x + eps", "r - eps, r + eps"),
        ("stale-gradient", "to_rates(z)", "to_rates(x)"),
        ("wrong-sign", "z + step_size", "z - step_size"),
        ("no-projection", ".clamp(x - eps, x + eps)", ""),
        ("no-clip", ".clamp(0, 1)", ""),
    ),
    "surrogate_spike": [
        *edited(
            SPIKE,
            ("smooth-forward", "smooth + ((v > threshold).float() - smooth).detach()", "smooth"),
            ("no-surrogate", ".detach()", ""),
            ("straight-through", "u / (1 + sharpness * u.abs())", "v"),
            ("not-over-threshold", "smooth = u /", "smooth = threshold * u /"),
            ("fires-at-threshold", "v > threshold", "v >= threshold"),
        ),
        *edited(SPIKE_AS_FUNCTION, ("upstream-ignored", "upstream * ", "")),
    ],
    "gradient_through_time": edited(
        THROUGH,
        ("draw-count", "range(draws)", "range(1)"),
        ("one-draw", "total + g", "g"),
        ("one-step", "g.sum(0)", "g[-1]"),
        ("wrong-scale", "g.sum(0)", "g.mean(0)"),
        ("wrong-scale", ', reduction="sum"', ""),
        ("not-fresh", "        s =", "        torch.manual_seed(1)\n        s ="),
        ("not-binary", "rate_code(x, steps)", "x.expand(steps, *x.shape).clone()"),
    ),
}
