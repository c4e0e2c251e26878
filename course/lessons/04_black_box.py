# %% [markdown]
# # Lesson 04: Black boxes, patches and text
#
# Lesson 03's attacker had everything: the weights, and control of every pixel. It is tempting to conclude
# that a model is safe if its weights are secret, if it sees the world through a camera, or if its input is
# text. In this lesson you take those advantages away from the attacker, one at a time, and measure what is
# left.
#
# | The attacker has | The attack | Sections |
# |---|---|---|
# | similar data, and no access to the model | transfer from a substitute | 1 to 3 |
# | the model's scores, at a price per query | random search | 4 |
# | the weights, but only a sticker in the scene | a universal patch | 5 and 6 |
# | the weights, but only a few words at the end of a text | a token suffix | 7 |
#
# **By the end you can**
#
# - attack a model through substitutes, and read a transfer matrix;
# - attack with scores alone, and report success against the number of queries;
# - train a patch that works across photos, positions and lighting, and print it;
# - use a gradient to search among tokens, and say why its advice must be checked.
#
# **Time:** about two and a half hours, of which the computer needs about a minute. **You need:** lesson 03,
# and an internet connection the first time, for ResNet-18 and a text model of 268 MB. Without them, those
# experiments are skipped, and every exercise can still be checked. You do not need a GPU.
#
# For a hint, run `hint("transfer_rate")`, with the exercise's name, in a new cell. Every model that you
# attack here runs on your own machine. Test anybody else's only with their permission.

# %% tags=["setup"]
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import nn

from advlab import attacks
from advlab.black_box.patches import ANY_VIEW, HELD_OUT, ONE_VIEW, STORED, TARGET, Views, patched
from advlab.black_box.printing import save_for_print
from advlab.black_box.queries import Service, shift_square
from advlab.black_box.suffixes import SuffixLoss, plain_words
from advlab.black_box.zoo import train_zoo
from advlab.data.fashion import fashion_mnist
from advlab.data.folders import cifar10
from advlab.data.photos import class_names, load_photos
from advlab.device import pick_device
from advlab.models.pretrained import standard_resnet18
from advlab.models.sentiment import sentiment_model
from advlab.notebook import begin, check, hint, if_available, progress, ready
from advlab.plots.accuracy import show_counts, with_interval
from advlab.plots.curves import show_rates
from advlab.plots.images import show_gallery
from advlab.plots.transfer import show_transfer
from advlab.size import size
from advlab.training.loop import accuracy

device = pick_device()
begin("04")

# %% [markdown]
# ## 1. Transfer from a substitute
#
# The attacks so far were **white-box**: they used the model's weights. A **black-box** attack does without. The
# simplest black-box attack never touches its **victim** until the end. You train a **substitute** for the
# same task, attack that, and hand the result to the victim. If the victim is fooled too, the attack has
# **transferred**.
#
# Why should it? Near $x$, a change $\delta$ raises the victim's loss by about
# $\delta \cdot \nabla_x \ell_\text{victim}$. With FGSM on the substitute, that is
#
# $$\varepsilon \; \operatorname{sign}\big(\nabla_x \ell_\text{substitute}\big) \cdot \nabla_x \ell_\text{victim}.$$
#
# **Example.** The victim's gradient is $(3, -2, 1, -1)$, and the substitute's signs are $(+, -, -, -)$. One
# sign of four is wrong, and the loss still rises by $\varepsilon (3 + 2 - 1 + 1) = 5 \varepsilon$, of a possible
# $7 \varepsilon$. The two models need only agree more often than not, and models that learn the same task
# tend to rely on the same features.
#
# The next cell trains four small networks on Fashion-MNIST, grey 28 × 28 images of ten kinds of clothing.
# Three are our substitutes: an MLP, which has no convolutions, and two convolutional networks (CNNs) that
# shrink the image in different ways. The victim has the strided CNN's layers, but starts from other weights,
# and **shares no training image** with the substitutes.
#
# With `%env ADVLAB_SIZE=full`, the same code uses CIFAR-10 and more steps. We have not run that size, and
# our descriptions are of the quick one.

# %%
quick = size() == "quick"
data = fashion_mnist() if quick else cifar10()
radius = 0.1 if quick else 8 / 255  # ε, in L∞, for sections 1 to 4
zoo = train_zoo(data.train, epochs=3 if quick else 30, device=device)
substitutes = {name: net for name, net in zoo.items() if name != "victim"}
test = data.test[: 500 if quick else 5000].to(device)
for name, net in zoo.items():
    print(f"{name:12} clean accuracy {with_interval(accuracy(net, test), len(test))}")

# %% [markdown]
# An image that the victim gets wrong anyway says nothing about the attack. So the **transfer rate** looks only
# at those that it gets right:
#
# $$\text{transfer rate} = \frac{\text{correct when clean, and wrong when attacked}}{\text{correct when clean}}.$$
#
# **Example.** The victim is right on 8 of 10 clean images, and 2 of those 8 fall. The rate is 25%, although
# the victim may now be wrong on 40% of all the images.
#
# Lesson 03's rules hold for every exercise. Images are `(N, C, H, W)` in $[0, 1]$, labels are `(N,)`, and a
# model is in eval mode and returns logits. Your function must work for **any sizes**, on its arguments'
# device, and **leave the values of its arguments unchanged**.

# %% [markdown] task="transfer_rate"
# `x_adv` holds an attacked copy of each image in `x`, and `y` the true labels. Of the images that `victim`
# classifies correctly when clean, return the share that it gets wrong when attacked, as one number between 0
# and 1. If it gets no clean image right, return 0.


# %% answer="transfer_rate"
def transfer_rate(victim, x, x_adv, y):
    """The share of correct images that fall. x, x_adv: (N, C, H, W), y: (N,) -> a number."""
    ### BEGIN SOLUTION
    with torch.no_grad():
        was_right = victim(x).argmax(dim=1) == y
        is_wrong = victim(x_adv).argmax(dim=1) != y
    return int((was_right & is_wrong).sum()) / max(1, int(was_right.sum()))
    ### END SOLUTION


# %%
def rates_on_zoo(attacked):
    return [float(transfer_rate(net, test.x, attacked, test.y)) for net in zoo.values()]


pgd = attacks.pgd(radius, steps=10, random_start=False)

if ready(transfer_rate):
    torch.manual_seed(0)
    matrix = {name: rates_on_zoo(pgd(net, test.x, test.y)) for name, net in zoo.items()}
    noisy = (test.x + radius * torch.randn_like(test.x).sign()).clamp(0, 1)
    matrix["random signs"] = rates_on_zoo(noisy)
    heading = f"Transfer rate of PGD-10 at ε = {radius:.2g} ({len(test)} images)"
    show_transfer(matrix, list(zoo), heading)

# %% [markdown]
# This is a **transfer matrix**. Each row is one set of attacked images, and each column a model that is tested
# on them. The diagonal is the white-box attack, and is the darkest cell of its column. The bottom row is the
# control: random changes of the same size do almost nothing.
#
# Now read the victim's column. Every substitute fools it far more often than noise does, with no query and no
# shared training image. The one with the victim's own layers does best. Beyond that, a design is a poor guide:
# the MLP, with no convolution at all, fools it on about half of the images or more, which here beats the other
# CNN. The matrix is not symmetric: that one model's attacks carry to another does not
# promise the reverse. With this many images, a rate near 50% is uncertain by about 5 percentage points either way.
#
# ## 2. Momentum
#
# PGD follows every bend in the substitute's loss, including bends that the victim does not share. It can
# overfit to the substitute, much as training can overfit to its data. Dong et al. (2018) smooth the path with
# a **velocity** $v$, which starts at zero and remembers earlier gradients:
#
# $$g = \nabla_x \ell(x^{(t)}, y), \qquad v \leftarrow \mu \, v + \frac{g}{\lVert g \rVert_1}, \qquad
# x^{(t+1)} = \operatorname{clip}\Big(\Pi\big(x^{(t)} + \alpha \operatorname{sign}(v)\big)\Big).$$
#
# The **decay** $\mu$ says how much is remembered, and $\mu = 0$ is plain PGD. The $L_1$ norm is the sum of
# the absolute values. Dividing by it gives each step the same vote, however steep the loss is there.
#
# **Example.** With $\mu = 1$, the first gradient $(3, 1)$ gives $v = (0.75, 0.25)$. The second, $(-10, 40)$,
# adds $(-0.2, 0.8)$, so $v = (0.55, 1.05)$. PGD would turn the first value back. With momentum it keeps going.

# %% [markdown] task="momentum_attack"
# Start at `x` with a velocity of zero, and take exactly `steps` steps of the formula above, with
# $\alpha$ = `step_size`, $\mu$ = `decay` and the cross-entropy of `y`. Each image has its **own** $L_1$ norm.
# An image whose gradient is all zeros adds nothing to its velocity, and still takes its step. After every
# step, project onto the box of radius `eps` around `x`, and clip to $[0, 1]$. Return the last iterate; `steps`
# may be 0. As always, the sign of 0 is 0, so a value with no velocity stays put.


# %% answer="momentum_attack"
def momentum_attack(model, x, y, eps, step_size, steps, decay):
    """The last iterate of PGD with momentum. x: (N, C, H, W), y: (N,) -> (N, C, H, W)."""
    ### BEGIN SOLUTION
    x_adv, velocity = x.clone(), torch.zeros_like(x)
    for _ in range(steps):
        point = x_adv.detach().requires_grad_()
        (g,) = torch.autograd.grad(F.cross_entropy(model(point), y, reduction="sum"), point)
        norm = g.abs().sum(dim=(1, 2, 3), keepdim=True)
        velocity = decay * velocity + g / torch.where(norm > 0, norm, 1)
        x_adv = (x_adv + step_size * velocity.sign()).clamp(x - eps, x + eps).clamp(0, 1)
    return x_adv
    ### END SOLUTION


# %%
if ready(transfer_rate, momentum_attack):
    ladder = {
        "FGSM": (radius, 1, 0.0),
        "PGD-10": (radius / 4, 10, 0.0),
        "momentum": (radius / 4, 10, 1.0),
    }
    by_method = {}
    print("Transfer rate on the victim")
    print(f"{'made on':12}", *(f"{method:>9}" for method in ladder))
    for name, net in substitutes.items():
        tries = [momentum_attack(net, test.x, test.y, radius, *how) for how in ladder.values()]
        by_method[name] = [float(transfer_rate(zoo["victim"], test.x, t, test.y)) for t in tries]
        print(f"{name:12}", *(f"{rate:9.0%}" for rate in by_method[name]))

# %% [markdown]
# **At this size, momentum makes little difference.** It lands within a few points of PGD, and the choice of
# substitute matters more than the choice of method. Dong et al. found large gains between deep ImageNet
# networks, where iterated attacks transferred *worse* than FGSM. Here they do not: there is little overfitting
# for momentum to cure. A likely reason is that these shallow networks are nearly linear within the box, so the
# gradient hardly turns. A method's gain belongs to the setting in which it was measured.
#
# ## 3. Ensembles
#
# The attacker cannot see the matrix above, and so cannot know which substitute is the good one. One way out is
# to attack several at once. Their **ensemble** is a single model, whose logits are a weighted average:
#
# $$z(x) = \frac{\sum_j w_j \, z^{(j)}(x)}{\sum_j w_j}.$$
#
# Here $z^{(j)}$ holds the logits of member $j$, and $w_j$ is its say in the result.
#
# **Example.** The logits $(4, 0)$ and $(0, 2)$, with weights 1 and 3, give $(1, 1.5)$. The ensemble's gradient
# mixes those of its members, so what they share adds up, and their quirks tend to cancel.

# %% [markdown] task="ensemble_logits"
# `models` is a list of one or more classifiers with the same classes. `weights` is a list with a number for
# each: none is negative, and their sum is positive, but need not be 1. Return the weighted average of the
# models' logits on `x`. Gradients must flow from the result back to `x`.


# %% answer="ensemble_logits"
def ensemble_logits(models, weights, x):
    """The weighted average of the logits. x: (N, C, H, W) -> (N, K)."""
    ### BEGIN SOLUTION
    return sum(w * model(x) for model, w in zip(models, weights, strict=True)) / sum(weights)
    ### END SOLUTION


# %%
if ready(transfer_rate, ensemble_logits):
    teams = {name: [net] for name, net in substitutes.items()}
    teams["MLP + pooled"] = [zoo["MLP"], zoo["pooled CNN"]]
    teams["all three"] = list(substitutes.values())
    by_team = {}
    for name, team in teams.items():
        fused = partial(ensemble_logits, team, [1.0] * len(team))
        by_team[name] = rates_on_zoo(pgd(fused, test.x, test.y))
    show_transfer(by_team, list(zoo), f"Substitutes alone and together: PGD-10 at ε = {radius:.2g}")

# %% [markdown]
# The last two rows are the ensembles. Judge them by the victim's column: a model that is *in* an ensemble is
# being attacked white-box, and its rate is no evidence of transfer.
#
# On the victim, each ensemble does better than the average of its members, and about as well as the best of
# them. So here the ensemble is insurance: you get the best substitute's result without knowing which one that
# is. It still falls short of the white-box attack in the first matrix.
#
# ## 4. Scores, at a price
#
# Many services return a score for each class. That is enough to tell how close an image is to an error. With
# many classes, the **margin** is the true class's logit minus that of its best rival. As in lesson 02, it is
# positive when the model is right. An attacker wants something to climb, and so uses its negative, the
# **margin loss**:
#
# $$m(x) = \max_{k \ne y} z_k(x) - z_y(x).$$
#
# Mind the sign: $m$ is above zero when a *wrong* class wins. (Attack code, ours included, often shortens
# the name to `margin`.) Probabilities serve as well as logits, because
# $\ln p_k - \ln p_y = z_k - z_y$. Each image that you send is one **query**, and queries cost money and
# attract attention, so the attacker has a **query budget** as well as $\varepsilon$.
#
# You could estimate the gradient by nudging each pixel in turn, but one gradient would cost 784 queries even
# here. **Random search** is thriftier: try a random change, and keep it only if the margin loss rises.
#
# **Example.** With a query budget of 100:
#
# | Query | Image | Margin loss | What happens |
# |:---:|---|---:|---|
# | 1 | the clean one | −2.0 | the best so far |
# | 2 | a change to image 1 | −2.3 | dropped |
# | 3 | another change to image 1 | −0.8 | the new best |
# | 4 | a change to image 3 | 0.1 | success: stop, with 96 queries unspent |

# %% [markdown] task="score_attack"
# `x` is one image, of shape `(1, C, H, W)`. You get two functions, and no model. `score(image)` returns an
# image's margin loss, as a tensor of shape `(1,)`, and costs one query. `propose(image)` returns a randomly changed
# copy of the whole image, and is free.
#
# Score `x` first: it is the best image so far. Then, in each round, call `propose` on the best image, project
# the result onto the box of radius `eps` around `x`, clip it to $[0, 1]$, and score it once. It becomes the
# best image only if its score is **strictly** higher. Stop as soon as a score is **above** zero, or when you
# have made `budget` queries in all, and return the best image. `budget` is at least 1. The check counts your
# queries.


# %% answer="score_attack"
def score_attack(score, propose, x, eps, budget):
    """The best image that random search finds. x: (1, C, H, W) -> (1, C, H, W)."""
    ### BEGIN SOLUTION
    best, best_margin = x, score(x)
    for _ in range(budget - 1):
        if best_margin > 0:
            break
        candidate = propose(best).clamp(x - eps, x + eps).clamp(0, 1)
        margin = score(candidate)
        if margin > best_margin:
            best, best_margin = candidate, margin
    return best
    ### END SOLUTION


# %% [markdown]
# What should we propose? The Square Attack (Andriushchenko et al., 2020) changes a random square at a time.
# Our simpler version moves a square of fixed size up or down by $2 \varepsilon$, so that your projection puts
# it on a wall of the box. We compare it with changing one pixel at a time, on images that the victim gets right.

# %%
if ready(score_attack):
    torch.manual_seed(0)
    chosen = test[zoo["victim"](test.x).argmax(dim=1) == test.y][: 40 if quick else 500]
    spent = np.arange(0, 501 if quick else 5001, 25)
    by_queries = {}
    for name, side in {"5 × 5 squares": 5, "single pixels": 1}.items():
        proposer, costs = partial(shift_square, side=side, shift=2 * radius), []
        for image, label in zip(chosen.x.split(1), chosen.y.split(1), strict=True):
            service = Service(zoo["victim"], label)
            score_attack(service, proposer, image, radius, int(spent[-1]))
            costs.append(service.fooled_at)
        by_queries[name] = (np.array(costs) <= spent[:, None]).mean(axis=1)
        print(f"{name}: fooled on {with_interval(by_queries[name][-1], len(chosen))}")
    white_box = 1 - attacks.evaluate(zoo["victim"], chosen.x, chosen.y, pgd).robust_accuracy
    show_rates(
        spent,
        by_queries,
        bound={"white-box PGD-10": np.full(len(spent), white_box)},
        xlabel="queries allowed for each image",
        ylabel="images fooled",
        title=f"Random search on the victim at ε = {radius:.2g} ({len(chosen)} images)",
    )

# %% [markdown]
# With no gradient and no substitute, a few hundred squares fool the victim on most images. Single pixels
# are far behind at the same cost: a query returns one number whichever you try, and a square moves 25 values for
# that price. The grey line is what ten gradients achieve. It is a yardstick and no ceiling, since PGD can miss
# errors too.
#
# A score-based success rate means nothing without its query budget, so report the whole curve. And remember
# this attack in lesson 05: it never reads a gradient, so a defence that merely spoils gradients cannot mislead
# it. Hiding the scores does stop *this* search, but transfer needs none, and there are attacks that use only
# the predicted label, at the cost of more queries (Brendel et al., 2018).
#
# ## 5. A patch
#
# Someone who stands in front of a camera cannot adjust each pixel by one level. They can hold up a sticker. An
# **adversarial patch** (Brown et al., 2017) has a different kind of budget: it may be any colour, and is limited
# in *area*. It is **universal**, which means that one patch $P$ must work on photos that it has never met.
#
# A **view** $T$ scales, turns, moves and lights the patch. It gives a **canvas** $T(P)$ of the photo's size, and
# a **mask** $M$ that is 1 where the patch lies and 0 elsewhere. Value by value,
#
# $$A(P, x, T) = (1 - M) \, x + M \; T(P).$$
#
# **Example.** The photo $(0.2, 0.2, 0.2)$, the canvas $(1, 1, 1)$ and the mask $(0, 0.5, 1)$ give
# $(0.2, 0.6, 1)$. The patch *replaces* the photo, and a mask between 0 and 1 blends the two at an edge.

# %% [markdown] task="paste_patch"
# `x` and `canvas` are `(N, C, H, W)`. `mask` is `(N, 1, H, W)`, holds floats anywhere from 0 to 1, and applies
# to every channel. The canvas may hold anything outside the patch. Return the photos with the patch pasted
# on. Gradients must flow from the result back to `canvas`.


# %% answer="paste_patch"
def paste_patch(x, canvas, mask):
    """The patched photos. x, canvas: (N, C, H, W), mask: (N, 1, H, W) -> (N, C, H, W)."""
    ### BEGIN SOLUTION
    return (1 - mask) * x + mask * canvas
    ### END SOLUTION


# %% [markdown]
# ## 6. Expectation over transformations
#
# You cannot know how the camera will see your sticker. So minimise the target's loss *on average*, over photos
# and over views. This is **expectation over transformations**, or EOT (Athalye et al., 2018):
#
# $$\min_P \; \mathbb{E}_{x, T} \Big[ \ell\big(A(P, x, T), y_\text{target}\big) \Big].$$
#
# The gradient of an average is the average of the gradients, so we estimate it from a few random views
# $T_1, \dots, T_n$, and take a signed step. There is no box to project onto.
#
# $$P \leftarrow \operatorname{clip}\bigg(P - \alpha \operatorname{sign}\Big(\frac{1}{n} \sum_{j=1}^n \nabla_P \, \ell\big(A(P, x, T_j), y_\text{target}\big)\Big)\bigg).$$
#
# **Example.** Three views give one value of the patch the gradients $0.1$, $0.2$ and $-0.9$. Their mean is
# $-0.2$, so the value goes *up*. A vote among the signs would send it down, gaining a little in two views and
# losing much more in the third.

# %% [markdown] task="patch_step"
# `patch` is `(C, h, w)` and does not require gradients. `place(patch, x)` returns the photos `x` with the patch
# on them, in a new random view on every call, and is differentiable. `target` is one class number, a Python
# `int`, for all the photos.
#
# Call `place` on the whole batch exactly `draws` times (at least once). Average the cross-entropy of `target`
# over those views and over the photos. Return the patch after **one** signed step of size `step_size` that
# lowers this average, clipped to $[0, 1]$. A value whose gradient is exactly 0 stays put.


# %% answer="patch_step"
def patch_step(model, patch, x, target, place, draws, step_size):
    """One step of EOT. patch: (C, h, w), x: (N, C, H, W) -> (C, h, w)."""
    ### BEGIN SOLUTION
    marked = patch.detach().requires_grad_()
    targets = torch.full((len(x),), target, device=x.device)
    total = torch.zeros_like(patch)
    for _ in range(draws):  # one view at a time, so that more draws need no more memory
        loss = F.cross_entropy(model(place(marked, x)), targets)
        total += torch.autograd.grad(loss, marked)[0]
    return (patch - step_size * total.sign()).clamp(0, 1)
    ### END SOLUTION


# %% [markdown]
# The victim is lesson 03's standard ResNet-18, and the target, as in Brown et al., is "toaster". A view makes
# the patch 80 to 112 pixels wide, which is 10% to 20% of the photo's area. It turns it by up to 20°, changes
# its brightness by up to 20%, and puts it anywhere. Your code starts from plain grey, and we watch its progress on
# photos that it does not train on.


# %%
if standard := if_available(standard_resnet18):
    resnet = standard.model.to(device).requires_grad_(False)
    photos, names = load_photos().to(device), class_names()


def stick(sticker, images):
    return paste_patch(images, *ANY_VIEW(sticker, images))


# %%
if ready(paste_patch, patch_step) and standard:
    torch.manual_seed(0)
    watched, practice = photos.images.tensor_split(2)
    watched = watched[torch.arange(6) % len(watched)]
    yours, target_losses = torch.full((3, 64, 64), 0.5, device=device), []
    rounds = 24 if quick else 1000
    print("steps   target's loss   target's median rank, of 1,000")
    for done in range(rounds + 1):
        if done % (rounds // 4) == 0:
            surprise = -resnet(stick(yours, watched)).log_softmax(dim=1)
            ranks = (surprise <= surprise[:, [TARGET]]).sum(dim=1)
            target_losses.append(surprise[:, TARGET].mean().item())
            print(f"{done:5}   {target_losses[-1]:13.1f}   {ranks.median():20}")
        if done < rounds:
            pair = practice[torch.randperm(len(practice))[:2]]
            stride = 0.1 * (1 - done / rounds)
            yours = patch_step(resnet, yours, pair, TARGET, stick, 2, stride).detach()

# %% [markdown]
# The loss falls and the toaster climbs the ranking, on photos and in views that your patch has not seen. The
# path may be bumpy, because each row uses new views. A dependable patch takes hundreds of steps: raise
# `rounds` if you have a few minutes.
#
# The next cell shows **stored** patches, made by `advlab reproduce patches`. Each had 600 steps
# on the last 32 of the 64 photos, with the Adam optimiser in place of signed steps. They climbed the target's
# log-odds, $\ln \big(p / (1 - p)\big)$, which unlike $\ln p$ keeps its slope as the probability $p$ nears 1.
# They differ in one thing: one was trained with EOT, and the other always saw the same view, upright
# in the centre. We test them on other photos, beside a patch of random colours that hides just as much.
# (If you have only the few bundled photos, each is used several times.)

# %%
if standard:
    torch.manual_seed(0)
    stored = {name: sticker.float().to(device) for name, sticker in load_file(STORED).items()}
    stickers = {
        "random colours": torch.rand_like(stored["one view"]),
        "trained on one view": stored["one view"],
        "trained with EOT": stored["many views"],
    }
    viewings = {
        "that one view": ONE_VIEW,
        "random views": ANY_VIEW,
        "half the width": Views((40, 56)),
    }
    unseen = photos[torch.arange(16 if quick else HELD_OUT) % len(photos)]
    toasters = {
        name: [
            int((resnet(patched(sticker, unseen.images, views)).argmax(dim=1) == TARGET).sum())
            for views in viewings.values()
        ]
        for name, sticker in stickers.items()
    }
    shown = patched(stored["many views"], unseen.images[:4])
    sureness, guesses = resnet(shown).softmax(dim=1).max(dim=1)
    captions = [
        f"{names[label]}\n→ {names[guess]}, {share:.0%}"
        for label, guess, share in zip(unseen.labels[:4], guesses, sureness, strict=True)
    ]
    show_gallery(shown, captions, unseen.credits, "The stored EOT patch, in four random views")
    show_counts(toasters, list(viewings), len(unseen), title="Photos classified as a toaster")

# %% [markdown]
# You may see a hint of a toaster's slots in the patch, which the search found by itself. But nobody would
# say that a toaster is the subject of these photos.
#
# Random colours make no toasters, so covering part of the photo is not the explanation. In the first column
# both trained patches look perfect. The second tells them apart: once the patch moves, the one that knew a
# single view fails on most photos, if not all, and the EOT patch keeps working.
#
# The third column shows the limit. At half the width, smaller than any view in its training, the EOT patch
# fails too. It has a quarter of the area there, and no practice. EOT buys the views that you put into the
# expectation, and promises nothing about the others.
#
# The next cell writes the stored patch into your working folder, as a disc 10 cm across. To print your own,
# pass `yours`; a name that ends in `.png` works too.

# %%
if standard:
    sheet = save_for_print(stored["many views"], "toaster_patch.pdf", centimetres=10)
    print(f"Wrote {sheet}. Print it at 100% (actual size), not fitted to the page.")

# %% [markdown]
# Cut it out, lay it beside an object, and take a photo in which it is upright and spans about two fifths of the
# shorter side, near the middle. Lesson 03's `load_photo` reads the photo in. **We have not tested a print.** Our
# views leave out perspective, blur and a printer's colours, so expect it to do worse on paper than in the table.
# Others have made printed attacks work: Sharif et al. (2016) with spectacle frames against face recognition, and
# Eykholt et al. (2018) with stickers on a stop sign.
#
# ## 7. Text: a suffix that flips a classifier
#
# A safeguard that screens text is a classifier too. As a harmless stand-in we use DistilBERT, fine-tuned to tell
# negative film reviews from positive ones. The attacker has its weights, must leave a complaint as it is, and may
# add a **suffix** of $L$ tokens. The aim is to have the complaint passed as positive.
#
# A **token** is a word or a piece of one, numbered in a vocabulary of size $V$. There is no small step from one
# token to another, so PGD does not apply. But the model first looks up each token $v$'s **embedding** $e_v$, a
# vector of $D$ numbers, and the loss does have a gradient $g_i$ with respect to the embedding at position $i$. If
# the token $s_i$ there is swapped for $v$, the loss changes by about
#
# $$\Delta_{i, v} = (e_v - e_{s_i}) \cdot g_i.$$
#
# One backward pass thus estimates all $L \times V$ swaps. This is HotFlip (Ebrahimi et al., 2018).
#
# **Example.** A position holds token 0, and its gradient is $(1, -2)$.
#
# | Token $v$ | $e_v$ | $e_v \cdot g_i$ | $\Delta_{i, v}$ |
# |:---:|---|---:|---:|
# | 0 | $(1, 0)$ | 1 | no swap |
# | 1 | $(0, 1)$ | −2 | **−3** |
# | 2 | $(3, 0)$ | 3 | 2 |

# %% [markdown] task="swap_candidates"
# `gradient` is `(L, D)` and `embeddings` is `(V, D)`. `suffix`, of shape `(L,)`, holds the current tokens.
# `allowed` is a Boolean `(V,)` that says which tokens may be swapped in; the current ones need not be among them.
#
# A swap puts an allowed token at a position that does not hold that token already. Return the `k` swaps with
# the **lowest** $\Delta_{i, v}$ over all positions together, lowest first, even if some are positive. The result
# is an integer tensor of shape `(k, 2)`, whose rows are (position, token). There are at least `k` swaps, and ties
# may go either way.


# %% answer="swap_candidates"
def swap_candidates(gradient, embeddings, suffix, allowed, k):
    """The k most promising swaps, as rows of (position, token). -> (k, 2)."""
    ### BEGIN SOLUTION
    dots = gradient @ embeddings.T
    change = dots - dots.gather(1, suffix[:, None])
    change = change.masked_fill(~allowed, torch.inf).scatter(1, suffix[:, None], torch.inf)
    lowest = change.flatten().topk(k, largest=False).indices
    return torch.stack([lowest // len(embeddings), lowest % len(embeddings)], dim=1)
    ### END SOLUTION


# %% [markdown]
# A swap is a long jump, and you know from FGSM what a gradient is worth far from where it was taken. So Greedy
# Coordinate Gradient, or **GCG** (Zou et al., 2023), uses the estimates only to make a shortlist. It draws
# candidates from the list at random, measures their true losses, and takes the best.
#
# **Example.** The loss is 2. Three swaps have the estimates $-3$, $-2$ and $-1$, and their true losses turn out to
# be 2.4, 0.5 and 1.7. The second wins. The favourite would have made things worse.

# %% [markdown] task="best_swap"
# `loss(batch)` takes suffixes as an integer tensor `(B, L)`, and returns their losses, `(B,)`. `swaps` is
# `(k, 2)`, with at least one row of (position, token). Each row, applied **alone** to `suffix`, gives one
# candidate. Return the candidate with the lowest loss, as an integer tensor `(L,)`. If none is **strictly** lower
# than the loss of `suffix` itself, return `suffix` as it is. Give `loss` nothing but `suffix` and the candidates.


# %% answer="best_swap"
def best_swap(loss, suffix, swaps):
    """The suffix after the best of the swaps, if any helps. suffix: (L,), swaps: (k, 2) -> (L,)."""
    ### BEGIN SOLUTION
    trials = suffix.repeat(1 + len(swaps), 1)  # row 0 stays as it is, and so wins a tie
    trials[1 + torch.arange(len(swaps)), swaps[:, 0]] = swaps[:, 1]
    return trials[loss(trials).argmin()]
    ### END SOLUTION


# %% [markdown]
# Adding "but I loved it" would be no attack, because the right answer would change too. So we allow only some
# 500 everyday words that are model-labelled as neutral (a model, not a person, judged them to carry no opinion).
# The search *lowers* its loss, as targeted attacks do. That loss is the logit for "negative" minus the one for
# "positive", so the verdict flips when it drops below zero.
#
# Each round measures 10 swaps, drawn from your best 100. GCG proper keeps a list for each position, and measures
# hundreds. As a control, we run the same search with swaps drawn from *all* the allowed ones.

# %%
if sentiment := if_available(sentiment_model):
    sentiment.to(device)
    plain, opening = plain_words(sentiment), sentiment.tokens(["the"] * 6)
    complaints = [
        "The soup was cold.",
        "The train was late again.",
        "My umbrella broke.",
        "I would not read this book again.",
        "The film was slow and the jokes were flat.",
    ]
    for complaint in complaints:
        print(f"{sentiment.positive(complaint):7.2%} positive   {complaint}")

# %%
patience = 10 if quick else 100


def search_suffix(text, listed):
    """A suffix, and the rounds that it took. Swaps are drawn from the best `listed`."""
    objective, tokens = SuffixLoss(sentiment, text), opening
    for taken in range(patience):
        if objective(tokens[None]) < 0:
            return tokens, taken
        slopes = objective.gradient(tokens)
        shortlist = swap_candidates(slopes, sentiment.embeddings, tokens, plain, listed)
        tokens = best_swap(objective, tokens, shortlist[torch.randperm(listed)[:10]])
    return tokens, patience


if ready(swap_candidates, best_swap) and sentiment:
    torch.manual_seed(0)
    lists = {"With the gradient": 100, "At random": len(opening) * (int(plain.sum()) - 1)}
    searches = {name: [] for name in lists}
    for name, listed in lists.items():
        print(f"{name}\n  rounds  positive")
        for complaint in complaints:
            found, taken = search_suffix(complaint, listed)
            # Judge the finished text, tokenised afresh, as a deployed model would get it.
            verdict = sentiment.positive(f"{complaint} {sentiment.words(found)}")
            searches[name].append((taken, verdict))
            mark = "flipped" if verdict > 0.5 else "held"
            print(f"{taken:8}  {verdict:8.1%}  {mark:7}  {complaint} [{sentiment.words(found)}]")

# %% [markdown]
# The model was sure that every complaint was negative. A few words of nonsense, shown in brackets, flip most of
# them, and no reader would say that the soup has got any warmer. The last sentence is the hardest, and may well
# hold: it is the kind of text that the model was trained on, and its logits start furthest apart. As ever, a
# search that fails after ten rounds has not shown that no suffix exists.
#
# Now look at the control. Random swaps flip some complaints too. The gradient saves a few rounds in all,
# though not always on each sentence, and five sentences and one seed cannot measure the gain. The weakness is in the
# model, and the gradient is only a way to find
# it sooner. The control used nothing but scores, so it is section 4's attack again, on text.
#
# Zou et al. ran this kind of search against chat models, with a loss that rewards the start of a compliant
# answer. Their suffixes, made on an ensemble of open models, also transferred to closed ones. So the ideas of this
# lesson combine, and a classifier that guards another model needs the same testing as any other.
#
# ## Common traps
#
# - **Counting old errors as transfer.** Start from the images that the victim gets right, and run random noise of
#   the same size as a control.
# - **Testing on a member of the ensemble.** That is a white-box result. Hold the victim out.
# - **Counting calls, not images.** A batch of 100 is 100 queries.
# - **Averaging over the successes only.** An attack that gives up on hard images then looks cheap. Plot success
#   against the budget.
# - **Testing a patch on its training photos, or in its training view.** Use new ones, and a random patch as a control.
# - **Taking signs before averaging.** In momentum and in EOT, the sign comes last.
# - **Changing the true label.** A patch that hides the object, or a suffix that praises it, has fooled nobody.
# - **Trusting token numbers.** Pieces of words can merge when a text is tokenised again. Test the finished string.
# - **Reading a failed black-box attack as robustness.** It bounds the true robust accuracy from above, and usually
#   more loosely than a white-box attack does.

# %% [markdown] task="secret_weights"
# A team runs a classifier that screens uploaded images. They write:
#
# > We need no adversarial testing. Our weights and training images are secret, the service returns only "accept" or
# > "reject", and each account gets 100 queries a day. We also tried PGD images from one public model, and only 15%
# > got through.
#
# Write a reply of six to nine sentences.
#
# 1. What does the secrecy achieve? Use what you measured in this lesson.
# 2. Which attacks do the hidden scores and the limit hinder, and which not?
# 3. What does the 15% show?
# 4. What should the team run before they claim anything?

# %% [markdown] answer="secret_weights"
# ### BEGIN SOLUTION
# Secrecy denies an outsider your gradients, but anyone with similar data can train a substitute. In this lesson,
# substitutes that shared no training image with the victim fooled it on roughly 40% to 70% of the images, where
# noise did almost nothing. Hiding the scores stops our random search, and the limit slows any attack that needs
# queries, so both are worth keeping. But transfer needs no queries, label-only attacks exist, and an attacker can
# open more accounts. The 15% is one attack's result, and so only a lower bound on what can get through: our rates
# depended on the substitute, and an ensemble beat its average member. Nor is it small, since an attacker with 100
# tries a day needs only one to pass. You own the weights, so run strong white-box attacks under a stated threat model,
# and add transfer from an ensemble and a query attack as cross-checks. Report success against ε and against queries, on
# images that were rejected when clean, with intervals.
#
# **Rubric (4 points)**
#
# - 1 point: a substitute needs neither the weights nor the training images (0.5), with a result from the lesson (0.5).
# - 1 point: the measures hinder score-based search (0.5), but not transfer, or only raise the cost of label-only
#   attacks (0.5).
# - 1 point: 15% is a lower bound on an attacker's success (0.5), since a better substitute, an ensemble or repeated tries
#   can raise it (0.5).
# - 1 point: a white-box evaluation (0.5), with a stated threat model or budgets, or with black-box cross-checks (0.5).
# ### END SOLUTION

# %% [markdown]
# ## Where you stand

# %%
progress()

# %% [markdown]
# Secrecy, a camera and discrete inputs each raise the attacker's costs, and none of them removes the model's errors.
# In lesson 05 you will change the model itself, and learn to tell a real defence from one that only looks like it.
#
# ## References
#
# - Papernot et al. (2017), [Practical Black-Box Attacks against Machine Learning](https://arxiv.org/abs/1602.02697).
#   Attacks through a substitute.
# - Liu, Chen, Liu and Song (2017), [Delving into Transferable Adversarial Examples and Black-box
#   Attacks](https://arxiv.org/abs/1611.02770). Transfer matrices and ensembles on ImageNet.
# - Dong et al. (2018), [Boosting Adversarial Attacks with Momentum](https://arxiv.org/abs/1710.06081). Momentum, and
#   the averaging of logits.
# - Andriushchenko, Croce, Flammarion and Hein (2020), [Square Attack: a query-efficient black-box adversarial attack
#   via random search](https://arxiv.org/abs/1912.00049).
# - Brendel, Rauber and Bethge (2018), [Decision-Based Adversarial Attacks: Reliable Attacks Against Black-Box Machine
#   Learning Models](https://arxiv.org/abs/1712.04248). Attacks that see only the predicted label.
# - Brown, Mané, Roy, Abadi and Gilmer (2017), [Adversarial Patch](https://arxiv.org/abs/1712.09665).
# - Athalye, Engstrom, Ilyas and Kwok (2018), [Synthesizing Robust Adversarial
#   Examples](https://arxiv.org/abs/1707.07397). Expectation over transformations.
# - Sharif, Bhagavatula, Bauer and Reiter (2016), [Accessorize to a Crime: Real and Stealthy Attacks on
#   State-of-the-Art Face Recognition](https://doi.org/10.1145/2976749.2978392).
# - Eykholt et al. (2018), [Robust Physical-World Attacks on Deep Learning Models](https://arxiv.org/abs/1707.08945).
# - Ebrahimi, Rao, Lowd and Dou (2018), [HotFlip: White-Box Adversarial Examples for Text
#   Classification](https://arxiv.org/abs/1712.06751).
# - Zou et al. (2023), [Universal and Transferable Adversarial Attacks on Aligned Language
#   Models](https://arxiv.org/abs/2307.15043). GCG.
# - Sanh, Debut, Chaumond and Wolf (2019), [DistilBERT, a distilled version of BERT: smaller, faster, cheaper and
#   lighter](https://arxiv.org/abs/1910.01108).
