# %% [markdown]
# # Lesson 09: Long tails
#
# Every data set in this course has had equally many images of each class. Collected data rarely does: a few
# classes are common, and many are rare. An attacker is free to pick a rare one. In this lesson you watch
# adversarial training neglect the rare classes, and repair most of the damage with one line. Then you follow a
# paper, Yue et al. (2024), as it takes apart a more elaborate defence, and you check each of its claims against
# our own measurements.
#
# **By the end you can**
#
# - make a long-tailed training set, and measure robustness class by class;
# - derive balanced softmax, and train with it;
# - build RoBal's cosine head, margin and KL term, and say what each one buys and costs;
# - recognise a result that comes from a weak attack, or from a learning-rate schedule;
# - augment each image with its own random draw, and judge a claim from three seeds.
#
# **Time:** about three hours, of which the computer needs under a minute. **You need:** PGD from lesson 03, and
# adversarial training, gradient masking and the margin loss from lesson 05. You need no GPU and no download.
#
# For a hint, run `hint("balanced_softmax")`, with the exercise's name, in a new cell. The experiments run
# *your* functions, so each one waits until its checks pass. The longer studies show **stored** results, and
# say so.

# %% tags=["setup"]
from dataclasses import replace
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torchvision.transforms.v2 import functional as TF

from advlab import attacks
from advlab.data.fashion import fashion_mnist
from advlab.data.folders import cifar10
from advlab.device import pick_device
from advlab.intervals import mean_interval
from advlab.long_tail.augment import Augment
from advlab.long_tail.names import AUGMENTATIONS, OPERATIONS
from advlab.long_tail.networks import network
from advlab.notebook import begin, check, hint, progress, ready
from advlab.plots.long_tail import show_by_class, show_epochs, show_image_rows, show_seeds
from advlab.plots.tables import show_table
from advlab.size import size
from advlab.studies.catalogue import FULL, QUICK
from advlab.studies.results import load
from advlab.studies.run import recipe
from advlab.training import train

device = pick_device()
begin("09")

# %% [markdown]
# Lesson 05's conventions hold: `x` is an `(N, C, H, W)` batch in $[0, 1]$, and `y` holds its `(N,)` labels, from 0
# to $K - 1$. New here is `counts`, a tensor of $K$ integers: the number $n_i$ of training images in each class,
# which need not be sorted. Your functions must work for **any sizes**, on their arguments' device, and **leave
# their arguments unchanged**. You may call your earlier functions.
#
# ## 1. A long tail
#
# The usual benchmark starts from a balanced set, and throws images away. Class 0 keeps $n_0$ of them, and each
# further class is smaller by the same factor, down to a share $\rho$ for the last:
#
# $$n_i = \lfloor n_0 \, \rho^{\,i / (K - 1)} \rfloor, \qquad i = 0, \dots, K - 1.$$
#
# The common classes are the **head**, and the rare ones the **tail**. The test set stays balanced, because a rare
# class matters no less when it does turn up.
#
# **Example.** With $n_0 = 100$, $\rho = 0.1$ and three classes, the counts are 100, 31 and 10. The papers'
# **CIFAR-10-LT** has $n_0 = 5000$, $\rho = 0.02$ and ten classes.

# %% [markdown] task="long_tail_counts"
# Return the list of the $n_i$, as integers, for $n_0$ = `head`, $\rho$ = `ratio` in $(0, 1]$, and $K$ = `classes` $\ge 2$.
# In floating point `100 * 0.29` is just below 29, so add `1e-9` before you round down.


# %% answer="long_tail_counts"
def long_tail_counts(head, ratio, classes):
    """The number of images of each class, from the head to the tail."""
    ### BEGIN SOLUTION
    return [int(head * ratio ** (i / (classes - 1)) + 1e-9) for i in range(classes)]
    ### END SOLUTION


# %% [markdown] task="long_tail_positions"
# `y` holds the labels of a whole data set. Keep the **first** `counts[i]` images of each class $i$, and return their
# positions in `y` as one tensor of integers, in increasing order. Every class has enough images. A count may be 0,
# but not all of them. For `y = [1, 0, 1, 0, 0]` and `counts = [2, 1]`, the result is `[0, 1, 3]`.


# %% answer="long_tail_positions"
def long_tail_positions(y, counts):
    """Where the kept images are. y: (N,), counts: (K,) -> (counts.sum(),)."""
    ### BEGIN SOLUTION
    kept = [(y == label).nonzero()[:count, 0] for label, count in enumerate(counts)]
    return torch.cat(kept).sort().values
    ### END SOLUTION


# %% [markdown]
# We give Fashion-MNIST the same tail, from a smaller head. (With `ADVLAB_SIZE=full` the experiments use CIFAR-10-LT,
# a ResNet-18 and 100 epochs. That needs a GPU and a download. We have not run it, and the text describes the default
# size.)

# %%
source, settings = (fashion_mnist(), QUICK) if size() == "quick" else (cifar10(), FULL)
test = source.test.to(device)
per_class = len(test) // len(test.classes)

if ready(long_tail_counts, long_tail_positions):
    papers_sizes = [int(count) for count in long_tail_counts(5000, 0.02, 10)]
    print(f"CIFAR-10-LT: {papers_sizes}, {sum(papers_sizes):,} in all")
    sizes = torch.tensor([int(n) for n in long_tail_counts(settings.head, settings.ratio, 10)])
    tailed = source.train[long_tail_positions(source.train.y, sizes)]
    print(f"Ours:        {tailed.y.bincount().tolist()}, {len(tailed):,} in all")
    print(f"The last three classes have {sizes[-3:].sum() / sizes.sum():.1%} of the images.")

# %% [markdown]
# From now on, "head" means the first three classes and "tail" the last three. The tail is 30% of the test set and
# under 4% of the training set. A network that ignored it would hardly notice in its training loss.
#
# ## 2. Robustness, class by class
#
# One average can hide a class that is never right. So we measure, for each class $k$,
#
# $$a_k = \frac{\text{images of class } k \text{ that are right under attack}}{\text{images of class } k}.$$
#
# **Example.** Of 90 images of one class 81 survive, and of 10 of another, 1. That is 82% of the images, but
# $a = (0.9, 0.1)$, whose mean is 50%. On a balanced test set the two averages agree.

# %% [markdown] task="robust_by_class"
# Return a tensor of the $a_k$, one for each of the model's $K$ logits. A class with no image in `y` gets NaN. As in
# lesson 03, `model` is in eval mode, `attack(model, x, y)` returns adversarial images and needs gradients, and an
# image counts if the largest logit of its *attacked* version is at its label, whatever happened before the attack.


# %% answer="robust_by_class"
def robust_by_class(model, x, y, attack):
    """Each class's accuracy under attack. x: (N, C, H, W), y: (N,) -> (K,)."""
    ### BEGIN SOLUTION
    logits = model(attack(model, x, y))
    right, classes = logits.argmax(dim=1) == y, logits.shape[1]
    return y[right].bincount(minlength=classes) / y.bincount(minlength=classes)
    ### END SOLUTION


# %% [markdown]
# ## 3. Balanced softmax
#
# Cross-entropy teaches a network the probability of each class *in the training set*. By Bayes' rule that is
# proportional to $p(x \mid i) \, n_i$: how well the image fits class $i$, times how common the class is. So the logits
# learn to include $\ln n_i$. On a balanced test set that is a bias, and under attack it is worse: the tail starts
# with a lead that is smaller by $\ln (n_0 / n_i)$, and a small lead is what an attacker looks for.
#
# **Balanced softmax** (Ren et al., 2020), whose loss is called **BSL**, supplies that term from outside, so that the network
# need not learn it:
#
# $$\mathcal{L}_\text{BSL} = \operatorname{CE}\big(z + \tau_b \ln n, \; y\big)
# = -\ln \frac{n_y^{\tau_b} \, e^{z_y}}{\sum_i n_i^{\tau_b} \, e^{z_i}}.$$
#
# Bayes' rule asks for $\tau_b = 1$, and a larger value favours the tail further. The term is in the **training loss
# only**. The attack and the prediction use the plain logits $z$, and the labels stay as they are. With equal counts,
# every logit moves by the same amount, and we are back at cross-entropy.
#
# **Example.** Take $n = (90, 10)$, $\tau_b = 1$ and $z = (0, 0)$. Cross-entropy is 0.69 for either label. Balanced
# softmax sees the probabilities $(0.9, 0.1)$, so an image of the head costs 0.11 and one of the tail 2.30. To get
# down to 0.69, the tail's logit must lead by $\ln 9 = 2.2$. At test time it keeps that lead.

# %% [markdown] task="balanced_softmax"
# Return the batch's mean $\mathcal{L}_\text{BSL}$, as a scalar tensor through which gradients reach `logits`. From here
# on, every count is at least 1.


# %% answer="balanced_softmax"
def balanced_softmax(logits, y, counts, tau_b):
    """CE(z + τ_b·ln n, y). logits: (N, K), y: (N,), counts: (K,) -> a scalar tensor."""
    ### BEGIN SOLUTION
    return F.cross_entropy(logits + tau_b * counts.log(), y)
    ### END SOLUTION


# %% [markdown]
# Now train two networks from the same initial weights, on attacked images alone. **AT** is plain adversarial
# training, which is your loss with $\tau_b = 0$. **AT-BSL** has $\tau_b = 1$. The network has three convolutions, and
# the budget is $\varepsilon = 0.1$, with two steps of PGD in training and ten in the test.


# %%
def untrained():
    return network(settings.network, shape=test.x.shape[1:])


def trained(net, loss):
    train(net.to(device), tailed, replace(recipe(settings, sizes.tolist()), loss=loss))
    return net.requires_grad_(False)


def balanced(net, batch, strength):
    return balanced_softmax(net(batch.x_adv), batch.y, sizes.to(device), strength)


def no_attack(net, images, labels):
    return images


def pgd_on(loss):
    return attacks.pgd(settings.eps, settings.test_steps, settings.eps / 4, loss=loss)


def by_class(net, adversary):
    torch.manual_seed(0)
    parts = (test[start : start + 1000] for start in range(0, len(test), 1000))  # each is balanced
    shares = [robust_by_class(net, part.x, part.y, adversary) for part in parts]
    return np.mean([torch.as_tensor(each).tolist() for each in shares], axis=0)


def report(panels, title):
    show_by_class(test.classes, sizes, panels, title=title, n=per_class)
    for panel, curves in panels.items():
        for name, a in curves.items():
            parts = f"all {a.mean():.0%}, head {a[:3].mean():.0%}, tail {a[-3:].mean():.0%}"
            print(f"{panel + ', ' + name:>32}: {parts}")


if ready(long_tail_counts, long_tail_positions, robust_by_class, balanced_softmax):
    pair = {
        name: trained(untrained(), partial(balanced, strength=strength))
        for name, strength in [("AT", 0), ("AT-BSL", 1)]
    }
    live = {
        panel: {name: by_class(net, adversary) for name, net in pair.items()}
        for panel, adversary in [("clean", no_attack), ("under PGD", pgd_on(attacks.cross_entropy))]
    }
    report(live, "Adversarial training with your loss")

# %% [markdown]
# Under attack, AT keeps about four fifths of the head, and far less of the tail. With your loss **the tail
# recovers**, by twenty points or more. The head pays for it, but loses less than the tail gains, and the average rises by
# several points. It rises on clean images too.
#
# The curves are far from smooth, because rarity is only half of the story. What hurts is being rare *beside a common class that
# looks alike*. The coat loses to the pullover. The sandal is the head among the shoes, and so it falls when the other two
# recover. The shirt resembles three larger classes, and neither network can defend it.
#
# ## 4. RoBal's other three parts
#
# Balanced softmax is one of the four parts of **RoBal** (Wu et al., 2021), an earlier defence for long tails. Here are
# the other three.
#
# ### A cosine head
#
# A network's last layer is also called its **head**, which has nothing to do with the head classes. It turns an image's
# **features** $f$ (lesson 08's $h$) into logits, $z_i = \lVert w_i \rVert \, \lVert f \rVert \cos \varphi_i + b_i$,
# where $\varphi_i$ is the angle between $w_i$ and $f$. Common classes tend to grow longer rows $w_i$, and so win even at a
# worse angle. A **cosine head** drops the bias and divides the lengths out:
#
# $$c_i = \frac{w_i \cdot f}{\big(\lVert w_i \rVert + \gamma\big) \, \lVert f \rVert}.$$
#
# The norms are $L_2$. The small $\gamma$, which is $1/32$ in RoBal, lets a very short row still count for less.
#
# **Example.** Let $f = (3, 4)$, with $w_0 = (10, 0)$ for a common class and $w_1 = (0, 1)$ for a rare one. The dot products are
# 30 and 4, so the common class wins. With $\gamma = 0$ the cosines are 0.6 and 0.8, and the rare one wins.

# %% [markdown] task="cosine_head"
# Each row of `features` is one image's $f$, and each row of `weight` is one class's $w_i$. No row is zero, and
# `gamma` $\ge 0$. Return the $c_i$ of every image. Gradients must flow to both tensors, through their lengths too.


# %% answer="cosine_head"
def cosine_head(features, weight, gamma):
    """Unscaled cosines. features: (N, D), weight: (K, D) -> (N, K)."""
    ### BEGIN SOLUTION
    directions = features / features.norm(dim=1, keepdim=True)
    return directions @ (weight / (weight.norm(dim=1, keepdim=True) + gamma)).T
    ### END SOLUTION


# %% [markdown]
# ### A class-aware margin
#
# Balanced softmax lets a common class off lightly: in the example of section 3, a tie cost it only 0.11. RoBal asks for some
# of that back. In training, the true class's cosine is lowered by a **margin**, which is larger for a *common* class:
#
# $$m_i = m_0 + \frac{\tau_m}{s} \ln \frac{n_i}{n_\text{min}}.$$
#
# (This margin is a handicap in training, and not the margin loss that an attack climbs.) Cosines lie between −1 and 1,
# too close together for a softmax, so the loss multiplies them by a **scale** $s$. They then go into balanced softmax:
#
# $$z_i = s \, \big(c_i - m_y \cdot \mathbf{1}[i = y]\big), \qquad \mathcal{L}_\text{margin} = \operatorname{CE}\big(z + \tau_b \ln n, \; y\big).$$
#
# **Example.** RoBal uses $s = 10$, $m_0 = 0.1$, $\tau_m = 0.3$ and $\tau_b = 1.5$. For $n = (90, 10)$ the margins are 0.166
# and 0.1. A tail image with $c = (0.6, 0.8)$ gets $z = (6, 7)$, and the counts then give the head $1.5 \ln 9 = 3.3$ more. The
# image is classified correctly, and its loss is still 2.39.

# %% [markdown] task="class_margins"
# Return a tensor with the margin $m_i$ of each class. Here $n_\text{min}$ is the smallest count, and `s` is positive.


# %% answer="class_margins"
def class_margins(counts, s, m0, tau_m):
    """Each class's margin. counts: (K,) -> (K,)."""
    ### BEGIN SOLUTION
    return m0 + tau_m / s * (counts / counts.min()).log()
    ### END SOLUTION


# %% [markdown] task="cosine_margin_loss"
# Return the batch's mean $\mathcal{L}_\text{margin}$, as a scalar tensor through which gradients reach `cosines`.


# %% answer="cosine_margin_loss"
def cosine_margin_loss(cosines, y, counts, s, m0, tau_b, tau_m):
    """cosines: (N, K), y: (N,), counts: (K,) -> a scalar tensor."""
    ### BEGIN SOLUTION
    handicap = class_margins(counts, s, m0, tau_m) * F.one_hot(y, len(counts))
    return balanced_softmax(s * (cosines - handicap), y, counts, tau_b)
    ### END SOLUTION


# %% [markdown]
# ### A KL term
#
# The last part comes from TRADES (Zhang et al., 2019). It asks the network to answer *alike* on an image and on its
# attacked version, whatever the label. With $p$ the softmax of the clean outputs and $q$ that of the attacked ones, the
# **Kullback-Leibler divergence** is
#
# $$\operatorname{KL}(p \,\Vert\, q) = \sum_i p_i \, (\ln p_i - \ln q_i).$$
#
# It is 0 if $p = q$, and positive otherwise. RoBal takes it on the unscaled cosines, with $\beta = 6$:
#
# $$\mathcal{L}_\text{RoBal} = \mathcal{L}_\text{margin}\big(c(x_\text{adv}), y\big)
# + \beta \, \operatorname{KL}\big(\operatorname{softmax} c(x) \,\Vert\, \operatorname{softmax} c(x_\text{adv})\big).$$
#
# **Example.** For $p = (0.9, 0.1)$ and $q = (0.5, 0.5)$ it is $0.9 \ln 1.8 + 0.1 \ln 0.2 = 0.37$. The other way round it
# is 0.51: the order matters.

# %% [markdown] task="kl_term"
# `clean` and `attacked` are outputs **before** the softmax. Return $\operatorname{KL}(p \,\Vert\, q)$, averaged over the
# images, as a scalar tensor through which gradients reach **both**. The value must stay right for outputs in the
# hundreds, where a probability rounds to 0.


# %% answer="kl_term"
def kl_term(clean, attacked):
    """KL(softmax(clean) ‖ softmax(attacked)). Both are (N, K) -> a scalar tensor."""
    ### BEGIN SOLUTION
    log_p, log_q = clean.log_softmax(dim=1), attacked.log_softmax(dim=1)
    return (log_p.exp() * (log_p - log_q)).sum(dim=1).mean()
    ### END SOLUTION


# %% [markdown]
# Put your four parts together, and train RoBal. As in its authors' code, the network returns the bare cosines, and $s$
# is in the loss only. We attack it twice: with PGD on the cross-entropy, and with PGD on lesson 05's margin loss, which
# the papers call **CW** after Carlini and Wagner.


# %%
class YourHead(nn.Module):
    def __init__(self, linear):
        super().__init__()
        self.weight = linear.weight

    def forward(self, features):
        with torch.autocast(features.device.type, enabled=False):  # close cosines need float32
            return cosine_head(features.float(), self.weight, 1 / 32)


def robal_loss(net, batch):
    outputs = net(batch.x_adv)
    fit = cosine_margin_loss(outputs, batch.y, sizes.to(device), 10.0, 0.1, 1.5, 0.3)
    return fit + 6 * kl_term(net(batch.x), outputs)


earlier = long_tail_counts, long_tail_positions, robust_by_class, balanced_softmax
if ready(*earlier, cosine_head, class_margins, cosine_margin_loss, kl_term):
    robal = untrained()
    robal.head = YourHead(robal.head)
    trained(robal, robal_loss)
    rivals = {"AT-BSL": pair["AT-BSL"], "RoBal": robal}
    duel = {
        name: {
            "under PGD": by_class(net, pgd_on(attacks.cross_entropy)),
            "under CW": by_class(net, pgd_on(attacks.margin)),
        }
        for name, net in rivals.items()
    }
    report(duel, "One budget, two attacks")

# %% [markdown]
# Under PGD, RoBal is ahead of AT-BSL by a few points. But look at the gap between the two attacks. For AT-BSL there is hardly
# one, and RoBal loses a few points more to CW. Which of its parts does what? And is any of this more than the luck of one run?
#
# ## 5. Which parts matter?
#
# An **ablation** adds the parts one at a time. Yue et al. did so, and concluded that balanced softmax does nearly all the work:
# AT-BSL is about as good as RoBal, in less time and memory.
#
# From here on we show **stored results**, from the course's own versions of the functions that you wrote. Each method was
# trained as above, with three seeds. We kept the epoch that was most robust on separate validation images, and attacked it on the
# test images. To make the results anew, run the command in a table's caption in a terminal, and set `ADVLAB_RESULTS` to the folder
# that it writes.
#
# A number such as 53 ± 3 is the mean over the seeds, with its 95% interval. Three seeds say little about the spread, so by
# Student's $t$ that interval reaches 4.3 standard errors, not the usual 2. **Worst case** counts the images that survive all three
# attacks of the next section. As we go, `claim` notes each claim of the paper beside our measurement, for a table at the end.

# %%
claims = {}


def claim(text, measure, differences, bar=0):
    """The claim is that the differences, one for each seed, are above `bar` points."""
    claims[text] = measure, *mean_interval(100 * differences), bar


def points(shares, sign=""):
    mean, reach = mean_interval(100 * shares)
    return f"{mean:{sign}.1f} ± {reach:.1f}"


def show_classes(study, panels, title):
    run = study.first_run
    show_by_class(run["classes"], run["counts"], panels, title=f"{title}, stored results")


def cost(arm, what):
    return arm.values(what) / ablation["AT"].values(what)


ablation = load("ablation")
show_table(
    ["Method", "Clean, %", "PGD, %", "Worst case, %", "Its tail, %", "Training time", "Memory"],
    {
        name: [
            *(points(arm.overall(measure)) for measure in ("clean", "pgd", "worst")),
            points(arm.tail("worst")),
            *(f"{cost(arm, what).mean():.1f} × AT's" for what in ("cpu_seconds", "peak_bytes")),
        ]
        for name, arm in ablation.arms.items()
    },
    title=ablation.caption,
)
halves = {
    "the weight of ln n": ("AT", "AT-BSL", "+ τ_b = 1.5"),
    "RoBal's other parts": ("+ cosine head", "+ margin", "RoBal"),
}
show_classes(
    ablation,
    {half: {n: ablation[n].per_class("worst") for n in names} for half, names in halves.items()},
    "Worst case over three attacks",
)

at, bsl, cosine, whole = (ablation[n] for n in ("AT", "AT-BSL", "+ cosine head", "RoBal"))
claim("BSL raises robust accuracy", "AT-BSL − AT", bsl.overall("worst") - at.overall("worst"))
claim("BSL raises it on the tail", "AT-BSL − AT, tail", bsl.tail("worst") - at.tail("worst"))
for word, measure in [("accurate", "clean"), ("robust", "worst")]:
    behind = bsl.overall(measure) - whole.overall(measure)
    claim(f"AT-BSL is about as {word} as RoBal", "AT-BSL − RoBal", behind, bar=-2)
for word, what in [("time", "cpu_seconds"), ("memory", "peak_bytes")]:
    claim(f"AT-BSL saves {word}", "% of RoBal's saved", 1 - cost(bsl, what) / cost(whole, what))
without = cosine.overall("worst") - whole.overall("worst")
claim("The margin and the KL term add little", "Without − with them", without, bar=-2)

# %% [markdown]
# Each row adds one thing to the row above, and the last adds the KL term. (Time is processor time on a shared machine, so take it
# roughly. Memory counts the tensors that one training step must hold.)
#
# - **Balanced softmax is the largest single step,** about eight points in the worst case and nearly forty on the tail, at almost
#   no cost. The tail's gain varies widely with the seed, from under 30 points to over 50, so your own run may have shown less.
# - **RoBal's $\tau_b = 1.5$ goes too far** for a linear head. The tail gains nine points more, and the pullover all but vanishes.
# - **The cosine head and the margin win that back, and more.** The margin does what it was made for: on the right, it lifts the
#   T-shirt and the pullover, at the coat's expense. It adds about four points, where the paper found no clear gain.
# - **The KL term buys nothing that we can measure.** It needs a second pass, on the clean images, and brings the memory to
#   twice AT's.
#
# So the paper's conclusion holds only in part at our size. AT-BSL gets most of RoBal's gain for about half its cost. But RoBal is
# about three points ahead on average: level with one seed, and well ahead with two. Three seeds cannot settle that.
#
# ## 6. The cosine head's false robustness
#
# Why did CW do better against RoBal? The gradient of the cross-entropy weights each rival $k$ by its probability $p_k$:
#
# $$\nabla_x \operatorname{CE} = \sum_{k \ne y} p_k \, \nabla_x (z_k - z_y).$$
#
# The softmax of bare cosines is nearly flat. So PGD spreads its budget over all nine rivals, when it needs only the closest one. In
# lesson 05 huge logits masked the gradient, and here small ones blur it. The cure is the same: climb the margin, or **scale** the
# logits to a useful size before the cross-entropy. Neither changes a single prediction. (Yue et al. blame the
# gradient's small *size*. But PGD takes only its sign, so size alone does no harm until it rounds to zero.)
#
# **Example.** The true class has a cosine of 0.6, one rival has 0.5, and the other eight have 0. The close rival gets 17% of the
# rivals' weight. Multiply the cosines by 10, and it gets 95%.

# %%
heads = load("cosine")
stronger = {"pgd": "PGD", "scaled": "PGD on 10 × logits", "cw": "CW"}


def overstated(arm):
    return arm.overall("pgd") - arm.overall("worst")


show_table(
    ["Model", *(f"{name}, %" for name in stronger.values()), "Worst case, %", "PGD overstates by"],
    {
        name: [*(points(arm.overall(m)) for m in [*stronger, "worst"]), points(overstated(arm))]
        for name, arm in heads.arms.items()
    },
    title=heads.caption,
)
show_classes(
    heads,
    {
        head: {name: heads[head].per_class(measure) for measure, name in stronger.items()}
        for head in ("linear head", "cosine head")
    },
    "Three attacks on two heads",
)

flat, angular = heads["linear head"], heads["cosine head"]
claim(
    "The cosine head looks better under PGD", "Cosine − linear", angular.overall() - flat.overall()
)
illusion = overstated(angular) - overstated(flat)
claim("PGD overstates its robustness", "Overstatement, cosine − linear", illusion)
deficit = flat.overall("worst") - angular.overall("worst")
claim("It is worse under strong attacks", "Linear − cosine", deficit)

# %% [markdown]
# Against the linear head the three attacks agree, to within about a point. Against the cosine head, PGD overstates the robust
# accuracy by about five points, and most for the sandal and the shirt, which have close rivals. Judged by PGD, the cosine head gains
# seven points over the linear one. About half of that is the attack's failure.
#
# In the paper the cosine head ends up *behind* the linear one under strong attacks. We do not see that: on average it keeps a lead of
# three points over the linear head with the same $\tau_b$, which only brings it level with AT-BSL.
#
# ## 7. Robust overfitting, and the schedule that hid it
#
# In long adversarial training, robust accuracy on unseen images often peaks just after the learning rate first drops, and
# then *falls* while the training loss goes on improving. This is **robust overfitting** (Rice et al., 2020). With few
# images it should be worse, yet RoBal showed none.
#
# Yue et al. found the reason in its code. RoBal's paper starts at a rate of 0.1, and divides it by 10 at epochs 60 and 75
# of 80. So each epoch $e$ has a factor:
#
# $$g_e = \begin{cases} 1 & e < 60, \\ 0.1 & 60 \le e < 75, \\ 0.01 & 75 \le e. \end{cases}
# \qquad \text{Described: } \eta_e = g_e \, \eta_0. \qquad \text{Released: } \eta_e = g_e \, \eta_{e - 1}.$$
#
# The released code applies the factor to the *current* rate, in every epoch, so the drops compound.
#
# **Example.** Start at $\eta_0 = 1$, with drops at epochs 2 and 4. The described rates are 1, 0.1, 0.1, 0.01. The released
# ones are 1, 0.1, 0.01, 0.0001.

# %% [markdown] task="learning_rates"
# Return the list of the rates $\eta_1, \dots, \eta_\text{epochs}$, with $\eta_0$ = `start`. **Epochs count from 1.** The factor is 0.1
# from epoch `first` on, and 0.01 from epoch `second` on, where 1 ≤ `first` < `second`. Training may end before a drop. Give
# the released schedule if `compound` is true, and else the described one.


# %% answer="learning_rates"
def learning_rates(start, epochs, first, second, compound):
    """The learning rate of each epoch, as a list of `epochs` numbers."""
    ### BEGIN SOLUTION
    rates, rate = [], start
    for epoch in range(1, epochs + 1):
        factor = 0.01 if epoch >= second else 0.1 if epoch >= first else 1
        rate = factor * (rate if compound else start)
        rates.append(rate)
    return rates
    ### END SOLUTION


# %%
if ready(learning_rates):
    schedules = {
        "described": learning_rates(0.1, 80, 60, 75, False),
        "released": learning_rates(0.1, 80, 60, 75, True),
    }
    for name, rates in schedules.items():
        said = (f"epoch {epoch}: {rates[epoch - 1]:.0e}" for epoch in (59, 60, 63, 75, 80))
        print(f"{name:>9}   {'   '.join(said)}")

# %% [markdown]
# Three epochs after the first drop, the released rate is a thousandth of the described one. It ends at $10^{-28}$, far too small to
# change a float32 weight. A network that has stopped learning cannot overfit. When Yue et al. ran the described schedule, robust
# overfitting appeared. We ran both for the full 80 epochs, on a smaller training set to make that affordable.

# %%
long_runs = load("overfitting")
plotted = {
    "learning rate": "rate",
    "training loss": "loss",
    "validation accuracy, attacked": "robust",
}
show_epochs(
    {
        axis: {name: arm.curve(curve) for name, arm in long_runs.arms.items()}
        for axis, curve in plotted.items()
    },
    title="RoBal under two schedules, stored results (shaded: range of the seeds)",
    first=41,
    logarithmic=["learning rate"],
)


def fall(arm):
    return arm.overall("worst", "best") - arm.overall("worst", "last")


show_table(
    ["Schedule", "Worst case at the best epoch, %", "At the last epoch, %", "Fall"],
    {
        name: [*(points(arm.overall("worst", e)) for e in ("best", "last")), points(fall(arm), "+")]
        for name, arm in long_runs.arms.items()
    },
    title=long_runs.caption,
)
show_classes(
    long_runs,
    {
        f"{name} schedule": {f"{e} epoch": arm.per_class("worst", e) for e in ("best", "last")}
        for name, arm in long_runs.arms.items()
    },
    "Worst case over three attacks",
)

described, released = long_runs["described"], long_runs["released"]
stalled = released.curve("loss")[:, -1] / described.curve("loss")[:, -1] - 1
claim("RoBal's released schedule stops the learning", "% more training loss at the end", stalled)
claim("The described one overfits", "Best − last epoch", fall(described))
claim("The released one hides that", "Fall, described − released", fall(described) - fall(released))

# %% [markdown]
# The curves show the second half of training. The two runs are the same until epoch 60. After it, the described schedule
# keeps lowering the training loss, and the released one stalls. (Its curves still jitter, because the batches, the attack's
# start and the batch norms' statistics keep changing.) The validation curve lies about ten points above the table, because
# it uses other images and the training's attack of just two steps.
#
# But **we see no robust overfitting under either schedule.** The last epoch is as good as the chosen one, at the head and at the
# tail. So we confirm the bug, and not the effect that it hid. That does not refute the paper: its network has millions of weights
# with which to memorise attacked images, and ours has about 34,000.
#
# ## 8. Augmentation
#
# The usual cure for overfitting is more data, and **augmentation** makes some up: each time an image is used, it is
# changed at random. The attack comes afterwards, around the changed image. You will write one augmentation of each of two
# families.
#
# ### Mixing two images
#
# **MixUp** blends an image with a partner, and their labels in the same proportion:
#
# $$\tilde x = \lambda \, x + (1 - \lambda) \, x', \qquad \tilde y = \lambda \, e_y + (1 - \lambda) \, e_{y'}, \qquad
# \lambda \sim \operatorname{Beta}(\alpha, \alpha).$$
#
# Here $e_y$ is a row of zeros with a 1 at $y$, and `F.cross_entropy` accepts such rows of shares in place of labels. With
# $\alpha = 1$, $\lambda$ is uniform on $[0, 1]$. A smaller $\alpha$ keeps it near the ends. NumPy and `torch.distributions`
# can both draw from a **Beta distribution**. (In this section $\alpha$ is no step size, and $\lambda$ no weight of a loss.)
#
# **Example.** With $\lambda = 0.7$, pixels of 1 and 0.5 give 0.85. If the labels are 2 and 0, of three classes, then
# $\tilde y = (0.3, 0, 0.7)$.

# %% [markdown] task="mixup"
# The batch has at least two images and is already shuffled, so each image's partner is **the one before it**, and the first
# image's is the last. Draw an independent $\lambda$ **for each image**, with any generator you like. Return the pair of tensors
# $(\tilde x, \tilde y)$, where $\tilde y$ has `classes` columns.


# %% answer="mixup"
def mixup(x, y, classes, alpha):
    """Mixed images and labels. x: (N, C, H, W), y: (N,) -> (N, C, H, W) and (N, classes)."""
    ### BEGIN SOLUTION
    lam = torch.distributions.Beta(alpha, alpha).sample((len(x), 1)).to(x)
    rows = F.one_hot(y, classes).to(x)
    images = torch.lerp(x.roll(1, dims=0), x, lam[:, :, None, None])
    return images, torch.lerp(rows.roll(1, dims=0), rows, lam)
    ### END SOLUTION


# %% [markdown]
# ### Drawing from a pool of operations
#
# **RandAugment** keeps a **pool** of simple operations, such as a rotation or a change of contrast. Each image goes through
# $n$ of them, drawn at random. A pool of $P$ operations gives $P^n$ sequences.
#
# **Example.** The usual pool has 14 operations, and $n = 2$, so there are 196 sequences. A batch of 64 images gets about 55
# different ones, *if each image has its own draw*. Call one of torchvision's transforms on the whole batch, and it gets one.

# %% [markdown] task="rand_augment"
# `pool` is a list of functions, each from one image `(C, H, W)` to a new one of the same shape. **For each image**, draw `n` $\ge 0$
# of them, uniformly, independently and with replacement, and apply them one after the other. Return the batch of results, in
# the order of `x`. Use any generator you like.


# %% answer="rand_augment"
def rand_augment(x, pool, n):
    """Each image after its own n operations. x: (N, C, H, W) -> (N, C, H, W)."""
    ### BEGIN SOLUTION
    images = []
    for image in x:
        for choice in torch.randint(len(pool), (n,)):
            image = pool[choice](image)
        images.append(image)
    return torch.stack(images)
    ### END SOLUTION


# %%
few = source.train[:8]
small_pool = [
    partial(TF.rotate, angle=20),
    partial(TF.affine, angle=0, translate=[5, 0], scale=1, shear=[0, 0]),
    partial(TF.adjust_brightness, brightness_factor=0.5),
    partial(TF.solarize, threshold=0.7),
]
if ready(mixup, rand_augment):
    torch.manual_seed(0)
    gallery = {
        "original": few.x,
        "your MixUp": mixup(few.x, few.y, 10, 1.0)[0],
        "your RandAugment": rand_augment(few.x, small_pool, 2),
    }
    gallery |= {name: Augment(name)(few.x, few.y)[0] for name in AUGMENTATIONS}
    show_image_rows(gallery, title="Your two augmentations, and torchvision's seven")

# %% [markdown]
# Along each row, every image has its own draw. The last seven rows are the augmentations that the paper compares.
#
# | Augmentation | What it does to an image |
# |---|---|
# | MixUp | Blends it with another |
# | Cutout | Blanks a square |
# | CutMix | Pastes in a rectangle from another, and mixes the labels by area |
# | AugMix | Blends it with several chains of operations on itself |
# | AutoAugment | Applies a pair of operations from a list that was found by search, for CIFAR-10 |
# | RandAugment | Applies two operations from the pool, at a fixed strength |
# | TrivialAugment | Applies one operation, at a random strength |
#
# On balanced data, earlier work had found that augmentation alone does little for robustness. Yue et al. report that under a long
# tail **all seven** raise it. Here is AT-BSL with each.

# %%
augmented = load("augmentations")
plain = augmented["none"]
show_seeds(
    {
        "clean accuracy": {name: arm.overall("clean") for name, arm in augmented.arms.items()},
        "under PGD": {name: arm.overall() for name, arm in augmented.arms.items()},
        "the tail under PGD": {name: arm.tail() for name, arm in augmented.arms.items()},
    },
    title="AT-BSL with each augmentation, stored results",
)
gains = {name: augmented[name].overall() - plain.overall() for name in AUGMENTATIONS}
show_table(
    ["Augmentation", "Gain under PGD, points", "Training time"],
    {
        name: [points(gain, "+"), f"{cost(augmented[name], 'cpu_seconds').mean():.1f} × AT's"]
        for name, gain in gains.items()
    },
    title=augmented.caption,
)
families = {"mixing and masking": AUGMENTATIONS[:3], "pools of operations": AUGMENTATIONS[3:]}
show_classes(
    augmented,
    {
        family: {name: augmented[name].per_class() for name in ("none", *names)}
        for family, names in families.items()
    },
    "Accuracy under PGD",
)

claim(
    "Augmentation raises robust accuracy",
    "Mean of seven − none, PGD",
    np.mean([*gains.values()], 0),
)
lead = augmented["RandAugment"].overall() - whole.overall()
claim("AT-BSL with RandAugment beats RoBal", "The difference under PGD", lead)

# %% [markdown]
# **At our size the claim fails.** AugMix, which barely alters these images, makes no difference. The other six lower the robust accuracy with every seed, and
# the clean accuracy too. MixUp does the most harm, and most of all to the tail.
#
# A likely reason is that augmentation cures overfitting, and these runs have none to cure. They last five epochs, not a hundred, and
# without augmentation the last epoch is the best. Harder images only slow such a network down. Also, Fashion-MNIST's clothes are all
# centred and upright, so a shifted or rotated one is unlike any test image. We have not tested either explanation.
#
# ## 9. Is it the diversity?
#
# The paper explains its gain by the **diversity** of the training images, and tests that with RandAugment's pool, in three ways.
#
# 1. With a pool of **one** operation there is little diversity. Only Contrast helped, and Solarize, AutoContrast and Equalize did harm.
# 2. With random pools of **2 to 14** operations, robust accuracy rose with the size.
# 3. Starting from the **other 11**, adding those three harmful operations back *helped*, one after the other.
#
# Those three change an image's greys. **Solarize** inverts the pixels above a threshold, **AutoContrast** stretches the range to
# run from black to white, and **Equalize** spreads the greys evenly over it.

# %%
pools = load("pool")
print(pools.caption)
singles = {name: pools[f"only {name}"].overall() for name in OPERATIONS[1:]}
by_size = {f"{n} operations": pools[f"{n} operations"].overall() for n in range(2, 15)}
harmful = OPERATIONS[-3:]
added_back = {name: pools[name].overall() for name in ["pool of 11", *(f"+ {h}" for h in harmful)]}
baseline = {"no augmentation": pools["none"].overall()}
show_seeds({"under PGD": baseline | singles}, title="1. One operation alone")
show_seeds({"under PGD": baseline | by_size}, title="2. Random pools, drawn anew for each seed")
show_seeds({"under PGD": added_back}, title="3. Adding three operations back, cumulatively")
compared = ("none", "only Equalize", "pool of 11", "14 operations")
show_classes(pools, {"under PGD": {n: pools[n].per_class() for n in compared}}, "Four pools")

typical = np.median([*singles.values()], axis=0)
claim(
    "One operation alone adds little", "None − the median, PGD", plain.overall() - typical, bar=-2
)
for name in harmful:
    claim(f"{name} alone does harm", "None − it, PGD", plain.overall() - singles[name])
slope, _ = np.polyfit(range(2, 15), [*by_size.values()], deg=1)
claim("Larger pools are better", "Fitted rise from 2 to 14, PGD", 12 * slope)
restored = added_back["+ Equalize"] - added_back["pool of 11"]
claim("Adding the three back helps", "Pool of 14 − of 11, PGD", restored)

# %% [markdown]
# Start with Color, in the first figure. It does nothing to a grey image, so its row shows how far mere chance moves a result: by a
# few points. No single operation helps by more than that, not even Contrast. Solarize and Equalize do great harm, as in the paper,
# and one run with Solarize learnt nothing at all. AutoContrast does none.
#
# The second figure has no steady rise. It dips at six or seven operations and then partly recovers, and no size beats training
# without augmentation. Each seed's pool grows by one operation at a time, so neighbouring rows share their luck. In the third figure,
# the three operations bring no gain. The last shows where Equalize does its harm: the whole tail falls, and the sandal takes
# over the shoes again. Since augmentation gave us no gain, these runs cannot say what would explain one.

# %% [markdown]
# ## 10. CIFAR-10-LT, beside the papers
#
# Fashion-MNIST is not the papers' data. So we also trained four of the methods on CIFAR-10-LT itself, at their budget of
# $8/255$, and at a size that takes about an hour on two processor cores. The first table says how far that is
# from the published runs. Our copy of CIFAR-10 had been re-encoded as JPEG, so its pixels differ a little from theirs too.
#
# There is one seed. Here ± is the 95% interval from sampling the test images, and leaves out the luck of training. The
# published figures come from RoBal's paper, and from [a third party's
# rerun](https://github.com/SZU-AdvTech-2024/208-Revisiting-Adversarial-Training-under-Long-Tailed-Distributions/blob/2e3a2ab908f73952b0d8d8d3eddfd96f25851a51/README1.md)
# of AT-BSL's code, which reports one run of each. We could not check Yue et al.'s own tables. Their
# [abstract](https://arxiv.org/abs/2403.10073) puts AT-BSL with augmentation 6.66 points above RoBal under AutoAttack.

# %%
cifar = load("cifar")
ours, tested = cifar.first_run["settings"], np.array(cifar.first_run["test_counts"])
show_table(
    ["Source", "Network", "Epochs", "PGD steps in training", "Strongest attack"],
    {
        "Ours": [
            ours["network"].replace("resnet", "ResNet-"),
            str(ours["epochs"]),
            str(ours["steps"]),
            f"Worst case of three, {ours['test_steps']} steps each",
        ],
        "RoBal's paper": ["WideResNet-34-10", "80", "5", "AutoAttack"],
        "AT-BSL's recipe": ["ResNet-18", "100", "10", "AutoAttack"],
    },
    title="The difference in size. Our worst case is a weaker test than AutoAttack.",
)


def sampled(name, measure, classes=slice(None), epoch="best"):
    """An accuracy in points, and the reach of its 95% interval over the test images."""
    shares = cifar[name].per_class(measure, epoch).mean(axis=0)[classes]
    variance = (shares * (1 - shares) / tested[classes]).sum() / len(shares) ** 2
    return 100 * shares.mean(), 196 * np.sqrt(variance)


published = {
    "AT": "62.33 / 29.30 / 28.15 (RoBal's paper)",
    "RoBal": "74.51 / 33.87 / 32.04 (its paper's RoBal-R)",
    "AT-BSL": "68.17 / 36.93 / 33.04 (rerun)",
    "AT-BSL + RandAugment": "69.76 / 38.09 / 33.76 (rerun)",
}
rarest, unbroken = slice(-3, None), "{:.1f}\xa0±\xa0{:.1f}"
columns = [("clean",), ("pgd",), ("worst",), ("worst", rarest), ("worst", slice(None), "last")]
show_table(
    [
        "Method",
        "Clean, %",
        "PGD, %",
        "Worst case, %",
        "Its tail, %",
        "Its last epoch, %",
        "Published: clean / PGD / AutoAttack",
    ],
    {
        name: [*(unbroken.format(*sampled(name, *each)) for each in columns), figures]
        for name, figures in published.items()
    },
    title=cifar.caption,
)
cifar_panels = {
    panel: {name: arm.per_class(measure) for name, arm in cifar.arms.items()}
    for panel, measure in [("clean", "clean"), ("worst case", "worst")]
}
show_by_class(
    cifar.first_run["classes"],
    cifar.first_run["counts"],
    cifar_panels,
    title="CIFAR-10-LT from JPEG copies, stored results",
    n=int(tested.min()),
)

for text, better, worse, among, bar in [
    ("BSL raises robust accuracy", "AT-BSL", "AT", slice(None), 0),
    ("BSL raises it on the tail", "AT-BSL", "AT", rarest, 0),
    ("AT-BSL is about as robust as RoBal", "AT-BSL", "RoBal", slice(None), -2),
    ("RandAugment raises robust accuracy", "AT-BSL + RandAugment", "AT-BSL", slice(None), 0),
    ("AT-BSL with RandAugment beats RoBal", "AT-BSL + RandAugment", "RoBal", slice(None), 0),
]:
    (high, low), reaches = np.transpose([sampled(name, "worst", among) for name in (better, worse)])
    measure = f"{better} − {worse}, one seed"
    claims[f"CIFAR-10-LT: {text}"] = measure, high - low, np.hypot(*reaches), bar

# %% [markdown]
# Start with AT: under attack it gets no image of the two rarest classes right, and few of the third. Balanced softmax lifts the
# three to nearly a quarter, and pays with the commonest classes, so the overall gain is only about three points. Clean accuracy
# gains far more. Under attack, cats and deer do badly with every method: a class can be hard without being rare.
#
# RoBal looks best under PGD, and loses that lead in the worst case: the cosine head flatters the weak attack here too. Overall,
# RoBal and AT-BSL then cannot be told apart. RandAugment brings no gain overall, and costs about two points of clean accuracy.
#
# Our clean accuracies are 13 to 24 points below the published ones. Our network has 0.3 million weights, against ResNet-18's 11
# million, and it does not overfit: the last epoch's worst case is always within a point of the chosen one's. That leaves augmentation
# nothing to cure. So this run supports the claims about balanced softmax, and says little about augmentation.

# %% [markdown]
# ## The paper's claims, at our size
#
# Each claim says that some difference is above a bar. The bar is 0, except that we read "about as good" and "adds little" as
# "less than 2 points behind". A claim **held** if our whole 95% interval is above its bar, and **failed** if the whole interval is below. Otherwise our
# runs leave it **undecided**. Robust accuracy is the worst case over the three attacks, unless the row says PGD.


# %%
def verdict(mean, reach, bar):
    return "**held**" if mean - reach > bar else "**failed**" if mean + reach < bar else "undecided"


rows = {
    text: [measure, f"{mean:+z.1f} ± {reach:.1f}", f"above {bar}", verdict(mean, reach, bar)]
    for text, (measure, mean, reach, bar) in claims.items()
}
for text, reason in [
    ("Augmentation lessens robust overfitting", "Our runs have none to lessen"),
    ("The findings carry over to other networks", "One network for each data set"),
]:
    rows[text] = [reason, "", "", "not tested"]
show_table(
    ["Claim of Yue et al.", "We measured", "Result, points", "Claimed", "At our size"],
    rows,
    title="Computed from the stored results, on Fashion-MNIST unless the row says otherwise.",
)

# %% [markdown]
# On Fashion-MNIST, the claims about balanced softmax's gain, its low cost and the weak attack hold. Whether it matches RoBal
# stays undecided. Overfitting does not appear, and augmentation does harm. On CIFAR-10-LT, balanced softmax gains again and
# does match RoBal, and augmentation stays undecided. Those rows rest on one seed, so their intervals are too narrow. All these are
# findings about small networks, and the paper's claims are about another size.
#
# Many rows are undecided, which is what three seeds buy. Even Solarize's harm is, although every seed shows it, because its
# size varies so much. Mind two more limits. All the seeds share one training set and one test set, so the intervals leave
# out the luck of those. And among so many intervals, one may well miss by chance. The bar for "One operation alone adds
# little" was set after we had seen the results, and with a bar of 0 that row is undecided, so give it little weight.
#
# ## Common traps
#
# - **Reporting one average,** or testing on a set with the same tail. Both hide the classes that fail.
# - **Leaving $\tau_b \ln n$ in the logits** for the attack or the prediction. That puts the bias back.
# - **Trusting PGD on the cross-entropy with a new kind of head.** The size of the logits changes the attack, even where it
#   changes no prediction.
# - **Reading a schedule in the paper and not in the log.** Print the learning rate of every epoch.
# - **Picking the best epoch on the test images.** The best of many noisy numbers is too high. Use validation images.
# - **Drawing one augmentation for a whole batch.** It runs without an error, and most of the diversity is gone.
# - **Believing a difference from one seed,** or reading "not shown" as "shown to be absent".

# %% [markdown] task="review_the_claim"
# You are reviewing a defence for a classifier of road signs, some of which are a hundred times rarer than others.
#
# > We add a cosine head, a new margin and balanced softmax to adversarial training. On a test set with the same class
# > frequencies as the training set, accuracy under cross-entropy PGD rises from 51% to 53% (one run each). The test curve is
# > perfectly flat after the first drop of the learning rate, so our method also cures robust overfitting.
#
# Reply in six to ten sentences. Give four separate reasons for doubt, and for each, the measurement that you would ask for.

# %% [markdown] answer="review_the_claim"
# ### BEGIN SOLUTION
# The test set is as long-tailed as the training set, so the rare signs could all fail and hardly move the 53%. I would ask for
# robust accuracy class by class, or on a balanced test set. A cosine head gives small logits, whose softmax is nearly flat, and
# that can weaken PGD on the cross-entropy without making the model any safer. I would ask for the worst case, image by image,
# over attacks that include the margin loss and scaled logits. Three parts were added at once and run once, so the two points
# may be luck, or the work of balanced softmax alone. I would ask for an ablation with AT-BSL as its baseline, over several seeds,
# with the spread and the cost. A perfectly flat curve is also what we see when the learning rate has collapsed and nothing is
# being learnt. I would ask for the logged rate and training loss of each epoch, and for the best and the last epoch under a
# standard schedule, with the best one chosen on validation images.
#
# **Rubric (4 points)**
#
# - 1 point: a long-tailed test set hides the rare classes (0.5); asks for per-class or balanced accuracy (0.5).
# - 1 point: cross-entropy PGD can be weak against a cosine head (0.5); asks for CW, scaled logits or AutoAttack (0.5).
# - 1 point: the gain may be noise, or due to one part alone (0.5); asks for seeds, or for an ablation against AT-BSL (0.5).
# - 1 point: a flat curve may mean that training has stopped (0.5); asks for the logged learning rate, or for a run under a
#   standard schedule (0.5).
# ### END SOLUTION

# %% [markdown]
# ## Where you stand

# %%
progress()

# %% [markdown]
# This is the end of the course. You began with one weight vector and a pencil, and you can now attack a model, defend it,
# certify it, and test what others claim for theirs. The questions stay the same each time: robust to what, for which inputs,
# against how strong an attack, and how sure are we?
#
# ## References
#
# - Yue et al. (2024), [Revisiting Adversarial Training under Long-Tailed
#   Distributions](https://openaccess.thecvf.com/content/CVPR2024/html/Yue_Revisiting_Adversarial_Training_Under_Long-Tailed_Distributions_CVPR_2024_paper.html).
#   AT-BSL, the schedule, and the studies of augmentation.
# - Wu, Liu, Huang, Wang and Lin (2021), [Adversarial Robustness under Long-Tailed
#   Distribution](https://arxiv.org/abs/2104.02703). RoBal. It also adjusts the logits after training, which we leave out.
# - Ren et al. (2020), [Balanced Meta-Softmax for Long-Tailed Visual Recognition](https://arxiv.org/abs/2007.10740).
#   Balanced softmax.
# - Zhang et al. (2019), [Theoretically Principled Trade-off between Robustness and
#   Accuracy](https://arxiv.org/abs/1901.08573). TRADES.
# - Rice et al. (2020), [Overfitting in Adversarially Robust Deep Learning](https://arxiv.org/abs/2002.11569). Robust
#   overfitting, and picking the best epoch.
# - The augmentations: [MixUp](https://arxiv.org/abs/1710.09412), [Cutout](https://arxiv.org/abs/1708.04552),
#   [CutMix](https://arxiv.org/abs/1905.04899), [AugMix](https://arxiv.org/abs/1912.02781),
#   [AutoAugment](https://arxiv.org/abs/1805.09501), [RandAugment](https://arxiv.org/abs/1909.13719) and
#   [TrivialAugment](https://arxiv.org/abs/2103.10158).
# - Xiao, Rasul and Vollgraf (2017), [Fashion-MNIST](https://arxiv.org/abs/1708.07747). The images.
