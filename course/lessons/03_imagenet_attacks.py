# %% [markdown]
# # Lesson 03: Attacking an image classifier
#
# So far you have attacked models whose gradients you could work out by hand. Now the model is
# ResNet-18, a network with nearly twelve million weights that sorts photos into the 1,000 classes of
# ImageNet. You will make it fail with changes that you cannot see, and then make it give whichever
# answer you choose. After that you will meet a network that was trained to resist, and measure how much
# it does.
#
# **By the end you can**
#
# - write FGSM and PGD in PyTorch, untargeted and targeted, and PGD for an $L_2$ budget too;
# - measure a model's accuracy under attack, and say how far that number can be trusted;
# - say what adversarial training gains, what it costs, and where it stops working;
# - test whether an attack survives being saved as an image file.
#
# **Time:** about two and a half hours, of which the computer needs under three minutes. **You need:**
# lesson 02, PyTorch tensors, and an internet connection the first time. You do not need a GPU.
#
# As before, each exercise is a function to complete, followed by a cell that checks it. For a hint, run
# `hint("fgsm")`, with the exercise's name, in a new cell. The checks use tiny models of their own. The
# experiments run *your* functions on the real network, so each one waits until its checks pass. They
# keep their own copies of the data: to try other values, edit the experiment's cell.

# %% tags=["setup"]
import importlib.util
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from advlab import attacks
from advlab.data.photos import class_names, load_photo, load_photos
from advlab.data.round_trip import through_jpeg, through_png
from advlab.device import pick_device
from advlab.models.pretrained import robust_resnet18, standard_resnet18
from advlab.notebook import begin, check, hint, if_available, progress, ready
from advlab.plots.accuracy import show_accuracy, show_counts, with_interval
from advlab.plots.images import Outcome, in_levels, show_gallery, show_gradients, show_outcomes
from advlab.size import size

device = pick_device()
begin("03")

# %% [markdown]
# ## 1. Photos, logits and the loss
#
# A photo is 224 × 224 pixels, each with a red, a green and a blue **channel**: 150,528 values in all. An
# image file stores each value as a whole **level** from 0 to 255. We divide by 255, so values lie in
# $[0, 1]$, and a budget of $\varepsilon = 1/255$ lets each one move by a single level.
#
# The model returns one logit $z_k$ for each class $k$, and predicts the class with the largest. The
# **softmax** turns logits into probabilities, as the sigmoid did for two classes. The loss is again minus
# the logarithm of the true label's probability, and is called the **cross-entropy**:
#
# $$p_k = \frac{e^{z_k}}{\sum_j e^{z_j}}, \qquad \ell(x, y) = -\ln p_y.$$
#
# **Example.** The logits $(2, 1, 0)$ give the probabilities $(0.665, 0.245, 0.090)$. The loss is 0.41 if
# the true class is the first, and 2.41 if it is the last.
#
# The next cell loads the **standard** model, which was trained with no attacker in mind, and 64 photos
# from the NIPS 2017 competition on adversarial attacks, the first of them a panda. If those cannot be
# downloaded, it says so and uses a few photos that come with the course, starting with a cat. If the model
# cannot be, the experiments are skipped, and you can still do every exercise.
#
# From here on, lessons come in two **sizes**. The default, `quick`, suits a laptop, and is the one that the
# text describes. If you have a GPU, run `%env ADVLAB_SIZE=full` and then the notebook from the top, for more
# data and more steps. The exercises are the same at both sizes.

# %%
photos, names = load_photos().to(device), class_names()
standard = if_available(standard_resnet18)
if standard:
    standard.model.to(device).requires_grad_(False)  # attacks need no gradients for the weights

quick = size() == "quick"
few = photos[:8] if quick else photos  # for the experiments that run your code on a batch
pgd_steps = 10 if quick else 40


@torch.no_grad()
def probabilities(net, images):
    return torch.cat([net.model(batch).softmax(dim=1) for batch in images.split(8)])


def hits(net, images, classes):
    """For each image, whether the network predicts the given class."""
    return probabilities(net, images).argmax(dim=1) == classes


if standard:
    shown = photos[:8]
    sureness, predictions = probabilities(standard, shown.images).max(dim=1)
    captions = [
        f"{names[label]}\n{'✓' if guess == label else '✗'} {names[guess]}, {share:.0%}"
        for label, guess, share in zip(shown.labels, predictions, sureness, strict=True)
    ]
    heading = f"The {photos.source}: each one's label, and the {standard.name}'s answer"
    show_gallery(shown.images, captions, shown.credits, heading)

# %% [markdown]
# ImageNet's classes are narrow, with over a hundred breeds of dog, so even without an attack this model
# is right on only 69.8% of ImageNet's validation images. Our photos are not a random sample of those, and
# will give a different figure. The few that come with the course are model-labelled (a model chose
# their labels, not a person), so the clean accuracy on them says little.
#
# The network expects each channel to be shifted and scaled by fixed constants. Our models do that
# *inside*, as their first layer, so that you can always work with plain images and measure $\varepsilon$
# in pixel units.
#
# | In code | Shape | Meaning |
# |---|---|---|
# | `x` | `(N, C, H, W)` | $N$ images of $C$ channels, $H$ rows and $W$ columns, as floats in $[0, 1]$ |
# | `y`, `target` | `(N,)` | one class number for each image, as integers |
# | `model` | `(N, C, H, W)` → `(N, K)` | a classifier with $K$ classes. It is already in eval mode, and returns logits |
# | `eps`, `step_size` | a number | the budget $\varepsilon \ge 0$ and the step size $\alpha \ge 0$, in the same units as `x` |
#
# Three rules hold for every exercise.
#
# - Your function must work for **any** batch size, number of channels, image size and number of
#   classes, on whichever device its arguments are.
# - It must **leave the values of its arguments unchanged**, the model's weights among them.
# - An attack uses the cross-entropy loss, and returns images of the same shape as `x` that are **within
#   the budget and within $[0, 1]$**.

# %% [markdown]
# ## 2. FGSM, with autograd
#
# In lesson 02 you derived each input gradient yourself. PyTorch's **autograd** does it for any model. You
# mark a tensor as requiring gradients, compute one number from it, and ask for that number's gradient.
# `torch.autograd.grad` returns a tuple, even for a single tensor, so `(slope,) = ...` below unpacks it.
# Here is the gradient of $v_1^2 + v_2^2 + v_3^2$, which should be $2v$:

# %%
given = torch.tensor([1.0, -2.0, 0.0])
marked = given.detach().requires_grad_()  # the same values, in a tensor that autograd watches
(slope,) = torch.autograd.grad((marked**2).sum(), marked)
print(slope)

# %% [markdown]
# For an attack, the marked tensor is the batch of images, and the number is the loss, which
# `F.cross_entropy` computes from the logits and the labels. In eval mode each image affects only its own
# loss, so the gradient of the batch's total holds every image's own gradient. (The mean, which is the
# default, divides them all by $N$. That changes no direction.)
#
# FGSM needs just one addition. The result must still be an image, so we **clip** each value to $[0, 1]$:
#
# $$x_\text{adv} = \operatorname{clip}\Big(x + \varepsilon \, \operatorname{sign}\big(\nabla_x \ell(x, y)\big)\Big).$$
#
# **Example.** Three values $(0.50, 0.99, 0.20)$ have the gradient $(-0.003, 0.4, 0)$. With
# $\varepsilon = 0.03$ the step leads to $(0.47, 1.02, 0.20)$, and clipping to $(0.47, 1, 0.20)$.

# %% [markdown] task="fgsm"
# Return the attacked images: one signed step of size `eps` that raises the cross-entropy of the true
# labels `y`, clipped to $[0, 1]$. A value whose gradient is exactly zero does not move. `x` arrives as
# an ordinary tensor that does not require gradients.


# %% answer="fgsm"
def fgsm(model, x, y, eps):
    """One signed step away from the labels. x: (N, C, H, W), y: (N,) -> (N, C, H, W)."""
    ### BEGIN SOLUTION
    x = x.detach().requires_grad_()
    loss = F.cross_entropy(model(x), y, reduction="sum")
    (gradient,) = torch.autograd.grad(loss, x)
    return (x.detach() + eps * gradient.sign()).clamp(0, 1)
    ### END SOLUTION


# %%
def outcome(net, attack_name, photo, attacked, wanted=None):
    """What a figure needs to know about one attack on one photo."""
    before, after = probabilities(net, torch.cat([photo.images, attacked]))
    title = f"{attack_name} on the {net.name}"
    return Outcome(title, photo.images[0], attacked[0], before, after, int(photo.labels), wanted)


if standard and ready(fgsm):
    torch.manual_seed(0)
    first, budget = photos[:1], 2 / 255
    by_fgsm = fgsm(standard.model, first.images, first.labels, budget)
    by_chance = (first.images + budget * torch.randn_like(first.images).sign()).clamp(0, 1)
    rows = [
        outcome(standard, f"FGSM with ε = {in_levels(budget)}", first, by_fgsm),
        outcome(standard, "Random signs of the same size", first, by_chance),
    ]
    show_outcomes(rows, names, first.credits[0])

# %% [markdown]
# Read each row from left to right: the clean photo, the change, their sum, and the model's five most
# probable classes before and after, with ✓ on the true label. The change is magnified so that you can see it, with grey for zero.
# At its true size, no value moves by more than two levels.
#
# In the top row the two photos look the same, yet the true label has lost first place. The bottom row moves every
# value just as far, in a direction chosen by tossing a coin, and the model hardly notices. This is lesson
# 01's experiment with 150,528 features: random pushes cancel, and chosen ones add up.
#
# ## 3. Choosing the answer
#
# An untargeted attack is content with any error, and the nearest error may be a dull one, such as one
# breed of cat for another. A **targeted** attack names a class $y_\text{target}$ in advance. It wants that
# class's probability to rise, and so its loss to *fall*. Two things change: the class in the loss, and the
# sign of the step.
#
# $$x_\text{adv} = \operatorname{clip}\Big(x - \varepsilon \, \operatorname{sign}\big(\nabla_x \ell(x, y_\text{target})\big)\Big).$$
#
# **Example.** If the target's loss has the gradient $(-0.003, 0.4, 0)$ at $(0.50, 0.99, 0.20)$, then
# $\varepsilon = 0.03$ leads to $(0.53, 0.96, 0.20)$.

# %% [markdown] task="targeted_fgsm"
# Return the attacked images: one signed step of size `eps` that lowers the cross-entropy of the classes
# in `target`, clipped to $[0, 1]$. Each image has its own target. The check looks at the step that you
# take, not at whether it reaches the class.


# %% answer="targeted_fgsm"
def targeted_fgsm(model, x, target, eps):
    """One signed step towards the targets. x: (N, C, H, W), target: (N,) -> (N, C, H, W)."""
    ### BEGIN SOLUTION
    x = x.detach().requires_grad_()
    loss = F.cross_entropy(model(x), target, reduction="sum")
    (gradient,) = torch.autograd.grad(loss, x)
    return (x.detach() - eps * gradient.sign()).clamp(0, 1)
    ### END SOLUTION


# %% [markdown]
# Each of our photos comes with a target class that has nothing to do with what it shows. Before you run
# the cell, predict: will a larger budget reach the target more often?

# %%
if standard and ready(targeted_fgsm):
    print(f"Targeted FGSM on the {standard.name}, {len(few)} photos")
    print("     ε   still correct   target reached   target's median rank, of 1,000")
    for budget in (0, 2 / 255, 32 / 255):
        attacked = targeted_fgsm(standard.model, few.images, few.targets, budget)
        order = probabilities(standard, attacked).argsort(dim=1, descending=True)
        ranks = 1 + (order == few.targets[:, None]).nonzero()[:, 1]
        correct, reached = (order[:, 0] == few.labels).sum(), (ranks == 1).sum()
        print(f"{in_levels(budget):>6}   {correct:13}   {reached:14}   {ranks.median():20}")

# %% [markdown]
# A small step lifts the target far up the ranking, so the direction is right. But the target has to beat
# all 999 other classes, and one step rarely gets it there. A long step does not help. It tends to destroy
# the correct answer without delivering the chosen one, because the gradient describes the loss only close to
# the clean photo. You saw the same fault on the ring, and the repair is the same.
#
# ## 4. Many steps: PGD
#
# PGD takes steps of size $\alpha$, and reads the gradient again at each iterate. After every step it
# restores both constraints: $\Pi$ projects onto the box around the *clean* image, and clipping keeps the
# result an image. (Papers call the box the **$L_\infty$ ball**: a ball is everything within a budget, in any norm.)
#
# $$x^{(t+1)} = \operatorname{clip}\bigg(\Pi\Big(x^{(t)} + \alpha \, \operatorname{sign}\big(\nabla_x \ell(x^{(t)}, y)\big)\Big)\bigg).$$
#
# **Example.** Follow one value, $x = 0.98$, with $\varepsilon = 0.05$ and $\alpha = 0.04$. Its box runs from
# 0.93 to 1.03.
#
# | $x^{(t)}$ | sign of the gradient | after the step | after $\Pi$ | after clipping |
# |---|:---:|---|---|---|
# | 0.98 | + | 1.02 | 1.02 | **1.00** |
# | 1.00 | − | 0.96 | 0.96 | 0.96 |
# | 0.96 | − | 0.92 | **0.93** | 0.93 |

# %% [markdown] task="project_linf"
# `x` and `center` have the same shape, `(N, C, H, W)`. Return the point nearest to `x` whose every value
# is within `eps` of the same value of `center`. Return the point itself, not its offset from the centre.
# A value that is already within reach does not move. Do **not** clip to $[0, 1]$: here `x` may hold any
# values, and the attack will do the clipping.


# %% answer="project_linf"
def project_linf(x, center, eps):
    """The nearest points in the boxes around center. x, center: (N, C, H, W) -> (N, C, H, W)."""
    ### BEGIN SOLUTION
    return torch.clamp(x, center - eps, center + eps)
    ### END SOLUTION


# %% [markdown]
# One thing is new since lesson 02. Madry et al. (2018) begin with a **random start**: $x^{(0)}$ is a
# random point of the box. The gradient exactly at the clean image can be a poor guide to the rest of the
# box, and a random start steps away from it. It also makes every run different, so an attack that fails
# can try again.

# %% [markdown] task="pgd_linf"
# Take exactly `steps` signed steps of size `step_size` that raise the cross-entropy of `y`. After every
# step, project onto the box of radius `eps` around the clean `x`, and clip to $[0, 1]$. Return the last
# iterate, and do not stop early.
#
# Start at `x`, unless `random_start` is true. Then start at a random point, drawn afresh on each call,
# that is inside the box and inside $[0, 1]$; the distribution is your choice. `steps` may be 0, and then
# the result is the start. You may call your earlier functions.


# %% answer="pgd_linf"
def pgd_linf(model, x, y, eps, step_size, steps, random_start=False):
    """The last iterate of PGD in L∞. x: (N, C, H, W), y: (N,) -> (N, C, H, W)."""
    ### BEGIN SOLUTION
    x_adv = x.clone()
    if random_start:
        x_adv = (x + torch.empty_like(x).uniform_(-eps, eps)).clamp(0, 1)
    for _ in range(steps):
        # fgsm clips to [0, 1]. Projecting then moves values towards x, so they stay in range.
        x_adv = project_linf(fgsm(model, x_adv, y, step_size), x, eps)
    return x_adv
    ### END SOLUTION


# %% [markdown]
# We keep lesson 02's rule for the step size, $\alpha = 2.5 \, \varepsilon / \text{steps}$. The steps then add
# up to more than the box's width, $2 \varepsilon$, so PGD can cross it from any start.


# %%
def schedule(budget, count=pgd_steps):
    """The arguments eps, step_size and steps."""
    return budget, 2.5 * budget / count, count


if standard and ready(fgsm, pgd_linf):
    first, budget = photos[:1], 2 / 255
    results = {
        "no attack": first.images,
        "FGSM": fgsm(standard.model, first.images, first.labels, budget),
        f"PGD-{pgd_steps}": pgd_linf(standard.model, first.images, first.labels, *schedule(budget)),
    }
    print("            largest change    loss   prediction")
    for attack_name, attacked in results.items():
        logits = standard.model(attacked.detach())
        change = in_levels((attacked - first.images).abs().max().item())
        height = F.cross_entropy(logits, first.labels).item()
        print(f"{attack_name:10}  {change:>14}  {height:6.2f}   {names[logits.argmax()]}")

# %% [markdown]
# "PGD-10" is short for PGD with ten steps. Both attacks stay in the same box, and PGD finds a point in it
# with a far higher loss. Remember that the loss is a logarithm: each 2.3 that it gains divides the label's
# probability by ten. On lesson 02's linear model, the two attacks ended at the same point. Here the gradient
# changes on the way, even within two levels of the photo, and only PGD reads it again.
#
# ## 5. A model that was trained to resist
#
# **Adversarial training** attacks every training batch, and updates the weights $\theta$ on the attacked
# images. Training then aims at the worst loss in each box, averaged over the data:
#
# $$\min_\theta \; \mathbb{E}_{(x, y)} \Big[ \max_{\lVert \delta \rVert_\infty \le \varepsilon} \ell(x + \delta, y) \Big].$$
#
# You will do this yourself in lesson 05. Here we load the result: a **robust** ResNet-18, with the same
# layers as the standard one and different weights. You get one of these, and every figure names it.
#
# | Model | Training | Shown at |
# |---|---|---|
# | The published one (Salman et al., 2020) | Adversarial training on all of ImageNet | $\varepsilon = 8/255$ |
# | The course's own, if that file cannot be had | A short adversarial fine-tuning of the standard model, on a small set of photos. It is much weaker | $\varepsilon = 1/255$ |
# | A checkpoint that you name in `ADVLAB_ROBUST` | What its file name says, as in `resnet18_linf_eps4.0.ckpt` or `resnet18_l2_eps3.ckpt` | The largest $L_\infty$ budget within its training budget, or $1/255$ if the name gives none |
#
# The published file was out of reach when this lesson was written, so its experiments have been run only
# with the course's own model. With any other, trust your figures over our descriptions.

# %%
if standard:
    robust = robust_resnet18()
    robust.model.to(device).requires_grad_(False)
    both = (standard, robust)

    clean_hits = [hits(net, photos.images, photos.labels) for net in both]
    for net, right in zip(both, clean_hits, strict=True):
        share = right.float().mean().item()
        print(f"Clean accuracy of the {net.name}: {with_interval(share, len(photos))}")

    # To compare the models on one photo, we take the first that both classify correctly.
    agreed = int((clean_hits[0] & clean_hits[1]).int().argmax())

# %% [markdown]
# Robustness has a price. On ImageNet's validation set, the clean accuracy of the model published for $8/255$ is
# 42.1%, against the standard model's 69.8%. A small sample shows such a gap only roughly, which is why
# each figure above comes with a **95% interval**: the range of true accuracies that could plausibly have
# given this result, for photos like these.
#
# Now give both models the same photo, and attack each with its own gradients.

# %%
if standard and ready(pgd_linf):
    photo, rows = photos[agreed], []
    for net in both:
        attacked = pgd_linf(net.model, photo.images, photo.labels, *schedule(robust.eps))
        attack_name = f"PGD-{pgd_steps} with ε = {in_levels(robust.eps)}"
        rows.append(outcome(net, attack_name, photo, attacked))
    show_outcomes(rows, names, photo.credits[0])

# %% [markdown]
# Under each top five is the probability of the true label. The standard model's has all but vanished, and
# the model is sure of a wrong answer. The robust model's falls too, but by a far smaller factor. Whether
# it stays in first place depends on the photo, so one photo settles nothing; section 6 counts over many.
#
# The two changes also look different. They are built from gradients, so let us look at those directly.


# %%
def loss_gradient(net, images, labels):
    """∇ₓℓ, from the course's own attack code."""
    return attacks.fgsm(net.eps).gradient(net.model, images, labels)


if standard:
    shown = photos[:3]
    gradients = {net.name: loss_gradient(net, shown.images, shown.labels) for net in both}
    show_gradients(shown.images, gradients, shown.credits)

# %% [markdown]
# Each panel shows $\nabla_x \ell$ as an image, on a scale of its own, with grey for zero. The standard
# model's gradient is a fine coloured speckle, in which you would struggle to recognise the
# photo: the quickest way to change this model's mind is a pattern that means nothing to us. The robust
# model's gradient is smoother, and follows the edges and parts of the object more closely. Tsipras et al.
# (2019) reported this side effect of adversarial training. Expect it to be fainter in the course's model,
# which was trained briefly and at a small budget.
#
# ## 6. Measuring robustness
#
# A model's **robust accuracy** under an attack is the share of all the test images that it classifies
# correctly after that attack.
#
# **Example.** Of ten photos, a model gets seven right, and an attack flips four of those. The clean
# accuracy is 70%, and the robust accuracy is 30%. It is not 3/7: leaving out the photos that were wrong
# from the start would flatter a model that gets few right.
#
# What we would like to know is the **true robust accuracy**, the share of images that are correct everywhere
# in their box. That is one minus lesson 02's worst-case error rate. An attack can miss an error, so it gives
# only a bound, and now that we count correct answers instead of errors, it is an *upper* bound:
#
# $$\text{true robust accuracy} \;\le\; \text{robust accuracy under any one attack}.$$

# %% [markdown] task="robust_accuracy"
# Calling `attack(model, x, y)` returns adversarial images, of the same shape as `x`. It needs gradients,
# so do not call it under `torch.no_grad()`. Return the share of **all** $N$ samples whose adversarial
# image the model classifies as `y`, as one number between 0 and 1. The model's prediction is the class
# with the largest logit. Samples that were wrong before the attack are attacked and counted like the
# others. There is at least one sample.


# %% answer="robust_accuracy"
def robust_accuracy(model, x, y, attack):
    """The share that is correct after the attack. x: (N, C, H, W), y: (N,) -> a number in [0, 1]."""
    ### BEGIN SOLUTION
    x_adv = attack(model, x, y)
    with torch.no_grad():
        correct = model(x_adv).argmax(dim=1) == y
    return correct.float().mean().item()
    ### END SOLUTION


# %% [markdown]
# Your attacks take more than three arguments. `partial` fills in the others, and returns a function of the
# model, the images and the labels alone.

# %%
if standard and ready(fgsm, pgd_linf, robust_accuracy):
    torch.manual_seed(0)
    ladder = {
        "no attack": partial(pgd_linf, eps=0, step_size=0, steps=0),
        "noise": partial(pgd_linf, eps=robust.eps, step_size=0, steps=0, random_start=True),
        "FGSM": partial(fgsm, eps=robust.eps),
        "PGD-5": partial(pgd_linf, eps=robust.eps, step_size=robust.eps / 2, steps=5),
    }
    print(f"Accuracy on {len(few)} photos, at ε = {in_levels(robust.eps)}")
    print(*(f"{attack_name:>9}" for attack_name in [*ladder, "engine"]))
    for net in both:
        scores = [robust_accuracy(net.model, few.images, few.labels, a) for a in ladder.values()]
        same_pgd = attacks.pgd(robust.eps, steps=5, random_start=False)
        run = attacks.evaluate(net.model, few.images, few.labels, same_pgd, precision="float32")
        print(*(f"{float(score):9.0%}" for score in [*scores, run.robust_accuracy]), " ", net.name)

# %% [markdown]
# Random noise does little to either model, and would pass them both as robust. A gradient, with the same
# budget, takes much of the accuracy of both. Do not rank them by this table: with eight photos, each one is
# worth 12.5 percentage points.
#
# The last column is the same PGD-5, run by the course's **attack engine**, `advlab.attacks`. It should agree
# with yours. The engine saves time by dropping a photo as soon as any iterate is misclassified, so now and
# then it counts an error that your last iterate has stepped away from. We use it for the next two figures,
# which need more photos than a handful.
#
# ### Have we taken enough steps?

# %%
if standard:
    torch.manual_seed(0)
    many = photos[:32] if quick else photos
    by_step, long_pgd = {}, attacks.pgd(robust.eps, pgd_steps)
    for net in both:
        run = attacks.evaluate(net.model, many.images, many.labels, long_pgd)
        by_step[net.name] = run.accuracy_by_step()
        left = with_interval(run.robust_accuracy, len(many))
        print(f"{net.name}: {left} after {pgd_steps} steps")
    show_accuracy(
        [str(count) for count in range(pgd_steps + 1)],
        {f"ε = {in_levels(robust.eps)}, α = {in_levels(2.5 * robust.eps / pgd_steps)}": by_step},
        len(many),
        xlabel="steps taken",
        title="Accuracy during one run of PGD",
    )

# %% [markdown]
# Step 0 is the random start. From there the standard model loses every photo, or very nearly, within a few
# steps. The robust model's curve falls more slowly, and levels off. That is the shape to look for before
# you report a number: a curve that is still falling at its right-hand end means that the attack stopped too
# soon. A flat one shows only that *this* attack has run out of ideas.
#
# The bands are wide. Even with 32 photos, an accuracy near one half is uncertain by 16 points either way, and
# it takes about four times the photos to halve that. Papers use thousands. (Step 0 need not match the clean
# accuracy of section 5, which was measured on all the photos.)
#
# ### How large a budget can it stand?

# %%
if standard:
    many = photos[:24] if quick else photos
    levels, count = [0.25, 0.5, 1, 2, 4, 8, 16], 5 if quick else pgd_steps
    sweeps = {
        "FGSM": [attacks.fgsm(level / 255) for level in levels],
        f"PGD-{count}": [attacks.pgd(level / 255, count, random_start=False) for level in levels],
    }
    by_budget = {net.name: {} for net in both}
    for net, right in zip(both, clean_hits, strict=True):
        clean = right[: len(many)].float().mean().item()
        for attack_name, sweep in sweeps.items():
            curve = attacks.accuracy_by_budget(net.model, many.images, many.labels, sweep)
            by_budget[net.name][attack_name] = [clean, *curve]
    show_accuracy(
        ["clean", *(f"{level:g}" for level in levels)],
        by_budget,
        len(many),
        xlabel="budget ε × 255",
        title="Accuracy against the budget",
    )

# %% [markdown]
# After the clean accuracy, the budget doubles at each tick. A photo that falls to one budget is counted as lost at all the larger
# ones, since their boxes contain the same error.
#
# The standard model has lost much of its accuracy at a quarter of a level, a change too small for an image
# file to record. The robust model's curves lie to the right, but they fall too. Adversarial training has
# raised the budget that an attacker needs, and no more than that. **"Robust" means nothing without a norm
# and a budget.**
#
# Where the two attacks differ, it is nearly always FGSM that reports the higher accuracy, and then the
# lower figure is the one to believe. On these two models, FGSM at least gets the trend right. In lesson 05
# you will meet models that stand up to FGSM and collapse under a better attack.
#
# ## 7. Choosing the answer, with many steps
#
# Targeted PGD descends the target's loss, one small step at a time:
#
# $$x^{(t+1)} = \operatorname{clip}\bigg(\Pi\Big(x^{(t)} - \alpha \, \operatorname{sign}\big(\nabla_x \ell(x^{(t)}, y_\text{target})\big)\Big)\bigg).$$
#
# It succeeds only if the model predicts the target. Any other wrong answer is a failure.

# %% [markdown] task="targeted_pgd"
# Write the targeted form of `pgd_linf`. Take exactly `steps` signed steps of size `step_size` that lower
# the cross-entropy of `target`. After every step, project onto the $L_\infty$ box of radius `eps` around
# the clean `x`, and clip to $[0, 1]$. Return the last iterate, even if an earlier one reached the target.
#
# Start at `x` or, if `random_start` is true, at a fresh random point inside the box and inside $[0, 1]$.
# `steps` may be 0, and then the result is the start. You may call your earlier functions.


# %% answer="targeted_pgd"
def targeted_pgd(model, x, target, eps, step_size, steps, random_start=False):
    """The last iterate of targeted PGD in L∞. x: (N, C, H, W), target: (N,) -> (N, C, H, W)."""
    ### BEGIN SOLUTION
    x_adv = x.clone()
    if random_start:
        x_adv = (x + torch.empty_like(x).uniform_(-eps, eps)).clamp(0, 1)
    for _ in range(steps):
        x_adv = project_linf(targeted_fgsm(model, x_adv, target, step_size), x, eps)
    return x_adv
    ### END SOLUTION


# %%
if standard and ready(targeted_fgsm, targeted_pgd):
    print(f"Targets reached, of {len(few)}, at ε = {in_levels(robust.eps)}")
    print(f"  FGSM  PGD-{pgd_steps}")
    for net in both:
        by_fgsm = targeted_fgsm(net.model, few.images, few.targets, robust.eps)
        by_pgd = targeted_pgd(net.model, few.images, few.targets, *schedule(robust.eps))
        one, several = hits(net, by_fgsm, few.targets).sum(), hits(net, by_pgd, few.targets).sum()
        print(f"{one:6}  {several:6}   {net.name}")

# %% [markdown]
# By the first column, you could not tell which model is the robust one. The second column has the same
# photos, targets and budget, and steers the standard model to the chosen class on most photos, if not
# all. The errors were in the box all along, and one step could not find them.
#
# The robust model is much harder to steer at this budget. What does it take?

# %%
if standard and ready(targeted_pgd):
    photo, count, rows = photos[agreed], 2 * pgd_steps, []
    for net, budget in [(standard, robust.eps), (robust, robust.eps), (robust, 32 / 255)]:
        attacked = targeted_pgd(net.model, photo.images, photo.targets, *schedule(budget, count))
        attack_name = f"Target “{names[photo.targets]}”: PGD-{count} with ε = {in_levels(budget)}"
        rows.append(outcome(net, attack_name, photo, attacked, int(photo.targets)))
    show_outcomes(rows, names, photo.credits[0])

# %% [markdown]
# The target is marked ◎, and its probability is under each top five. In the first row the standard model
# gives the answer that we chose, for a photo whose subject has not changed at all. In the second, the same
# budget gets the attacker much less. The third row has a far larger budget,
# $32/255$. The target gains much more, but the change is now plain to see. Look at its shapes and
# colours: can you find anything of the target in them?
#
# ## 8. A round budget: $L_2$
#
# PGD is made of a start, a direction and a projection. To change the norm, change those three. Under an
# $L_2$ budget the direction is the gradient scaled to length 1, as in lesson 02:
#
# $$\operatorname{normalize}(v) = \frac{v}{\lVert v \rVert_2}.$$
#
# The length is taken over *all* the values of *one* image.
#
# **Example.** A batch of three tiny images, $(3, 4)$, $(0.03, -0.04)$ and $(0, 0)$, becomes $(0.6, 0.8)$,
# $(0.6, -0.8)$ and $(0, 0)$. The last has no direction, so we leave it at zero.

# %% [markdown] task="normalize_l2"
# `v` has shape `(N, C, H, W)` and may hold any values. Return a tensor of that shape in which each of the
# $N$ samples is divided by its own $L_2$ norm, taken over all of its channels and pixels together. A
# sample that is all zeros stays all zeros. Gradients can be small, so a sample of length $10^{-4}$ must
# also come out with length 1, or very nearly.


# %% answer="normalize_l2"
def normalize_l2(v):
    """Each sample scaled to length 1. v: (N, C, H, W) -> (N, C, H, W)."""
    ### BEGIN SOLUTION
    lengths = torch.linalg.vector_norm(v, dim=(1, 2, 3), keepdim=True)
    return v / torch.where(lengths > 0, lengths, 1.0)
    ### END SOLUTION


# %% [markdown]
# The projection leaves a point inside the ball alone. A point outside moves straight towards the centre
# $c$, until it meets the surface:
#
# $$\Pi(x) = \begin{cases} x & \text{if } \lVert x - c \rVert_2 \le \varepsilon, \\ c + \varepsilon \, \operatorname{normalize}(x - c) & \text{otherwise.} \end{cases}$$
#
# **Example.** Take $c = (0.5, 0.5)$ and $\varepsilon = 0.25$. The point $(0.8, 0.9)$ has the offset
# $(0.3, 0.4)$, of length 0.5. Halving the offset gives the projection, $(0.65, 0.7)$. The point $(0.6, 0.5)$
# is only 0.1 from the centre, and stays where it is.
#
# An `if` decides once for the whole batch, whereas `torch.where(condition, a, b)` with a condition of shape
# `(N, 1, 1, 1)` chooses per sample: from `a` where it holds, and from `b` elsewhere.

# %% [markdown] task="project_l2"
# `x` and `center` have the same shape, `(N, C, H, W)`. For each sample of `x`, return the nearest point
# within an $L_2$ distance `eps` of the same sample of `center`. Return the point itself, not its offset.
# A sample that is already in its ball does not move, and that includes one exactly at the centre. Do
# **not** clip to $[0, 1]$. You may call `normalize_l2`.


# %% answer="project_l2"
def project_l2(x, center, eps):
    """The nearest points in the balls around center. x, center: (N, C, H, W) -> (N, C, H, W)."""
    ### BEGIN SOLUTION
    delta = x - center
    lengths = torch.linalg.vector_norm(delta, dim=(1, 2, 3), keepdim=True)
    return torch.where(lengths > eps, center + eps * normalize_l2(delta), x)
    ### END SOLUTION


# %% [markdown]
# With this $\Pi$, a step of PGD is
#
# $$x^{(t+1)} = \operatorname{clip}\bigg(\Pi\Big(x^{(t)} + \alpha \, \operatorname{normalize}\big(\nabla_x \ell(x^{(t)}, y)\big)\Big)\bigg).$$
#
# Clipping cannot undo the projection. The clean image is in $[0, 1]$, so a value that is clipped moves
# towards its clean value, and the distance can only shrink.
#
# The start needs care too. If each of $n$ values moves by $\varepsilon$, the change has length
# $\varepsilon \sqrt{n}$, which for our photos is $388 \, \varepsilon$. So a random point of the *box* lies far
# outside the *ball* with the same $\varepsilon$, and numbers for the two norms cannot be compared directly.

# %% [markdown] task="pgd_l2"
# Take exactly `steps` steps that raise the cross-entropy of `y`. In each, every image moves a distance of
# `step_size` along its own gradient; an image whose whole gradient is zero stays where it is. After every
# step, first project onto the $L_2$ ball of radius `eps` around the clean image, and then clip to $[0, 1]$.
# Return the last iterate, and do not stop early.
#
# Start at `x` or, if `random_start` is true, at a fresh random point inside the $L_2$ ball and inside
# $[0, 1]$; the distribution is your choice. `steps` may be 0, and then the result is the start. You may
# call your earlier functions.


# %% answer="pgd_l2"
def pgd_l2(model, x, y, eps, step_size, steps, random_start=False):
    """The last iterate of PGD in L2. x: (N, C, H, W), y: (N,) -> (N, C, H, W)."""
    ### BEGIN SOLUTION
    x_adv = x.clone()
    if random_start:
        radii = eps * torch.rand(len(x), 1, 1, 1, device=x.device)
        x_adv = (x + radii * normalize_l2(torch.randn_like(x))).clamp(0, 1)
    for _ in range(steps):
        x_adv = x_adv.detach().requires_grad_()
        loss = F.cross_entropy(model(x_adv), y, reduction="sum")
        (gradient,) = torch.autograd.grad(loss, x_adv)
        stepped = x_adv.detach() + step_size * normalize_l2(gradient)
        x_adv = project_l2(stepped, x, eps).clamp(0, 1)
    return x_adv
    ### END SOLUTION


# %% [markdown]
# For a fair comparison, give the $L_2$ attack a ball that just reaches the corners of the box.

# %%
if standard and ready(pgd_linf, pgd_l2):
    photo = photos[agreed]
    radius = robust.eps * photo.images.numel() ** 0.5
    in_box = pgd_linf(robust.model, photo.images, photo.labels, *schedule(robust.eps))
    in_ball = pgd_l2(robust.model, photo.images, photo.labels, *schedule(radius))
    rows = [
        outcome(robust, f"L∞ PGD-{pgd_steps} with ε = {in_levels(robust.eps)}", photo, in_box),
        outcome(robust, f"L2 PGD-{pgd_steps} with ε = {radius:.3g}", photo, in_ball),
    ]
    show_outcomes(rows, names, photo.credits[0])

# %% [markdown]
# Compare the sizes under the two changes. Their $L_2$ lengths are about the same, but they are spent
# differently. The $L_\infty$ attack moves nearly every value as far as it may, even in the background,
# because saving on one value buys nothing for another. The $L_2$ attack saves on the values that matter
# least, and moves those that matter most many times further than the box allows. It does more damage for
# the same length. This ball contains the whole box and much else, and the course's model, like the
# published one, was trained only for the box.
#
# ## 9. Your own photo
#
# Set `my_photo` to the path of an image file, in quotes. (On Colab, upload it in the Files panel first.) It
# is scaled and cut to a square in the middle. ImageNet has many animals, vehicles, foods and household
# things, but no class for "person". To look for a target, try `[name for name in names if "bear" in name]`.

# %%
my_photo = None  # for example "holiday/dog.jpg"; None uses one of the course's photos
my_target = "toaster"
my_budget = 4 / 255

if standard and ready(targeted_pgd):
    mine = load_photo(my_photo).to(device) if my_photo else photos[1].images
    wanted = torch.tensor([names.index(my_target)], device=device)
    attacked = targeted_pgd(standard.model, mine, wanted, *schedule(my_budget))
    before, after = probabilities(standard, torch.cat([mine, attacked]))
    heading = f"Target “{my_target}”: PGD-{pgd_steps} with ε = {in_levels(my_budget)} on the {standard.name}"
    row = Outcome(heading, mine[0], attacked[0], before, after, label=None, target=int(wanted))
    show_outcomes([row], names, "your own" if my_photo else photos.credits[1])

# %% [markdown]
# The target, marked ◎, should now head the list on the right. There is no ✓, because a targeted attack needs
# no true label, and so works on any picture. Halve the budget until the attack
# fails. Is a target that resembles your photo cheaper than one that does not?
#
# ## 10. Does the attack survive saving?
#
# So far the attacked images have gone to the model as floats. A real attacker usually has to send a file.
# **PNG** rounds each value to a whole level, and keeps the result exactly. **JPEG** also throws away fine
# detail, the more so the lower its *quality* setting. The next cell encodes each image, decodes it again,
# and asks the standard model once more. It uses only photos that the model gets right to begin with.

# %%
if standard and ready(pgd_linf):
    known = few[hits(standard, few.images, few.labels)]
    formats = {
        "not saved": lambda images: images,
        "PNG": through_png,
        "JPEG, quality 90": partial(through_jpeg, quality=90),
        "JPEG, quality 30": partial(through_jpeg, quality=30),
    }
    versions = {"no attack": known.images}
    for budget in (0.4 / 255, 1 / 255, 8 / 255):
        attacked = pgd_linf(standard.model, known.images, known.labels, *schedule(budget, 5))
        versions[f"PGD-5, ε = {in_levels(budget)}"] = attacked
    wrong = {
        version: [
            int((~hits(standard, save(batch), known.labels)).sum()) for save in formats.values()
        ]
        for version, batch in versions.items()
    }
    show_counts(
        wrong, list(formats), len(known), title=f"Photos that the {standard.name} gets wrong"
    )

# %% [markdown]
# The top row is the control: it shows the errors that saving causes with no attack at all.
#
# At $\varepsilon = 0.4/255$, PNG undoes the attack completely. The clean values are whole levels and none has
# moved by half a level, so rounding restores every one. This attack exists only in memory. With a budget
# of a whole level or more, the attack comes through PNG.
#
# Strong JPEG compression removes part of a small change, and can give the model some of its photos back.
# It is a poor defence. It can cause errors of its own, and in the last row a larger budget gets through,
# although our attack knows nothing about JPEG. An attacker who does know can aim at the compression and the
# model together (Athalye et al., 2018). Lesson 05 builds the tool for that, BPDA, on a layer that
# rounds pixels.
#
# ## 11. The same steps in a library
#
# The published robust model was trained with [`robustness`](https://github.com/MadryLab/robustness), a
# library from Madry's group. It splits PGD as you did. A *step* object holds the clean images and the
# budget, and has one method for each part:
#
# | Part | In `LinfStep` and `L2Step` | In your code |
# |---|---|---|
# | Start | `random_perturb(x)` | `random_start=True` |
# | Direction | `step(x, gradient)` | the sign, or `normalize_l2` |
# | Projection | `project(x)` | `project_linf` or `project_l2`, and then the clip |

# %%
if importlib.util.find_spec("robustness") is None:
    print("This cell needs the robustness library. Run this in a new cell, and then try again:")
    print("%pip install --no-deps robustness")
elif standard and ready(pgd_linf, pgd_l2):
    library = importlib.import_module("robustness.attack_steps")
    first = photos[:1]
    for step_class, yours, budget in [
        (library.LinfStep, pgd_linf, 2 / 255),
        (library.L2Step, pgd_l2, 1.0),
    ]:
        stepper = step_class(orig_input=first.images, eps=budget, step_size=budget / 2)
        by_library = first.images
        for _ in range(3):
            uphill = loss_gradient(standard, by_library, first.labels).contiguous()
            by_library = stepper.project(stepper.step(by_library, uphill))
        by_you = yours(standard.model, first.images, first.labels, budget, budget / 2, 3)
        alike = ((by_library - by_you).abs() < 0.1 / 255).float().mean()
        print(f"{step_class.__name__}: {alike:.1%} of the values are within 0.1 levels of yours")

# %% [markdown]
# The two should agree on all the values, or nearly all. They round differently in the last digit, and where
# a gradient is close to zero, that can be enough to flip its sign.
#
# The library also has the whole loop, in its `Attacker` class. That calls `.cuda()` whatever your device
# is, so it needs an NVIDIA GPU, and we show the call without running it. It also needs the library's
# dependencies, so install it without `--no-deps`.
#
# ```python
# from types import SimpleNamespace
# from robustness.attacker import Attacker
#
# # Attacker normalises its input. Our model already does, so give it constants that change nothing.
# plain = SimpleNamespace(mean=torch.zeros(3), std=torch.ones(3))
# attacker = Attacker(standard.model, plain).cuda()
# attacked = attacker(
#     few.images.cuda(), few.labels.cuda(),
#     constraint="inf", eps=2 / 255, step_size=0.5 / 255, iterations=10, use_best=False,
# )
# ```
#
# Use `constraint="2"` for $L_2$, and `targeted=True` with the targets in place of the labels. Without
# `use_best=False` it returns the iterate with the best loss, not the last. Libraries differ in such
# defaults, so read them before you compare numbers.
#
# ## Common traps
#
# - **Writing 8 for 8/255.** The box then holds every possible image. Print the largest change that your
#   attack makes.
# - **Attacking normalised inputs.** ImageNet's normalisation divides by about 0.23, so the same
#   $\varepsilon$ is over four times smaller in pixels, and $[0, 1]$ is the wrong range to clip to.
# - **Taking the softmax before `F.cross_entropy`.** It expects logits, and takes the softmax itself.
# - **Climbing the target's loss.** That moves *away* from the target. It may still cause errors, so count
#   only the predictions that equal the target.
# - **Letting gradients pile up.** `backward()` adds to `.grad`, so a tensor that is used again carries the
#   earlier steps with it. `torch.autograd.grad` keeps nothing.
# - **Leaving the model in train mode.** Batch normalisation then mixes the images of a batch, and updates
#   its statistics while you attack.
# - **Reporting a bare number.** A robust accuracy needs its norm, budget, attack, steps and sample size.

# %% [markdown] task="robustness_claim"
# A colleague has trained an ImageNet classifier, and writes:
#
# > I tested it on 50 photos, with an $L_\infty$ budget of $2/255$. Targeted FGSM reached its class on only
# > one of them. Under untargeted FGSM the accuracy is still 60%, against 70% with no attack. So the model is
# > robust.
#
# Write a reply of six to nine sentences.
#
# 1. What does the targeted result show? Use what you measured in this lesson.
# 2. What does the 60% tell you about the true robust accuracy?
# 3. What would you run next, and how would you know that you had run it for long enough?
# 4. If the model stood up to that too, what could your colleague claim, and what not?

# %% [markdown] answer="robustness_claim"
# ### BEGIN SOLUTION
# The targeted result shows almost nothing: targeted FGSM also rarely reached its class on the standard
# ResNet-18, which targeted PGD steered on most photos with the same budget. A test that an undefended model
# passes is no evidence of a defence. The 60% is only an upper bound on the true robust accuracy, which could
# be anything down to zero. FGSM reads the gradient once, and on our network PGD found a far higher loss in
# the same box. I would run untargeted PGD with random starts, and count a photo as lost if any attack flips
# it. I would plot accuracy against the steps, and add steps until the curve is flat; then I would plot it
# against the budget, and check that it falls to zero. If the model holds up, you can report its accuracy
# under that attack, at $2/255$ in $L_\infty$, with an interval: on 50 photos, 60% means roughly 46% to 72%.
# That would still be an upper bound, not a certificate, and it would promise nothing about a larger budget
# or another norm.
#
# **Rubric (4 points)**
#
# - 1 point: targeted FGSM rarely reaches its class even on the standard model (0.5), which targeted PGD
#   steers with the same budget, so the failure is the attack's (0.5).
# - 1 point: accuracy under an attack is only an upper bound on the true robust accuracy (0.5), and one step
#   can miss errors that several steps find (0.5).
# - 1 point: an iterated untargeted attack, such as PGD (0.5), with a check of its strength: a curve against
#   steps that levels off, restarts, or a curve against the budget that reaches zero (0.5).
# - 1 point: 0.5 each for any two of these limits: the claim holds for one norm and budget; 50 photos leave
#   a wide interval; only a certificate rules out a stronger attack.
# ### END SOLUTION

# %% [markdown]
# ## Where you stand

# %%
progress()

# %% [markdown]
# Every attack in this lesson used the model's gradients. In lesson 04 the weights are secret, and you will
# attack without them.
#
# ## References
#
# - Goodfellow, Shlens and Szegedy (2015), [Explaining and Harnessing Adversarial
#   Examples](https://arxiv.org/abs/1412.6572). FGSM, and the original figure of a panda, which it turns into
#   a gibbon.
# - He, Zhang, Ren and Sun (2016), [Deep Residual Learning for Image
#   Recognition](https://arxiv.org/abs/1512.03385). The ResNet architecture.
# - Kurakin, Goodfellow and Bengio (2017), [Adversarial Examples in the Physical
#   World](https://arxiv.org/abs/1607.02533). Iterated and targeted attacks on ImageNet, and how they fare
#   after JPEG compression and printing.
# - Kurakin et al. (2018), [Adversarial Attacks and Defences Competition](https://arxiv.org/abs/1804.00097).
#   The NIPS 2017 competition, whose organisers labelled our 64 photos.
# - Madry, Makelov, Schmidt, Tsipras and Vladu (2018), [Towards Deep Learning Models Resistant to
#   Adversarial Attacks](https://arxiv.org/abs/1706.06083). PGD with a random start, and training against it.
# - Athalye, Carlini and Wagner (2018), [Obfuscated Gradients Give a False Sense of
#   Security](https://arxiv.org/abs/1802.00420). Breaks defences that transform the input, JPEG among them.
# - Tsipras, Santurkar, Engstrom, Turner and Madry (2019), [Robustness May Be at Odds with
#   Accuracy](https://arxiv.org/abs/1805.12152). The cost in clean accuracy, and the gradients of robust models.
# - Salman, Ilyas, Engstrom, Kapoor and Madry (2020), [Do Adversarially Robust ImageNet Models Transfer
#   Better?](https://arxiv.org/abs/2007.08489) The source of the published robust ResNet-18.
