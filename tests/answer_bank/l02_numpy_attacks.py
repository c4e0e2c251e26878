"""Right and wrong answers to lesson 02."""

import textwrap

PARAMETERS = {
    "error_rate": "z, y",
    "linear_gradient": "w, b, X, y",
    "fgsm": "grad, X, y, eps",
    "certified_linf": "w, b, X, y, eps",
    "fgm_l2": "grad, X, y, eps",
    "radius_l2": "w, b, X, y",
    "ring_gradient": "radius, half_width, X, y",
    "project_linf": "X, center, eps",
    "pgd": "grad, X, y, eps, step_size, steps",
}


def define(name, body):
    return f"def {name}({PARAMETERS[name]}):\n" + textwrap.indent(textwrap.dedent(body), "    ")


def ring(result, r="np.linalg.norm(X, axis=1, keepdims=True)"):
    return f"""
        r = {r}
        slope = (-y * sigmoid(-y * ring_logit(radius, half_width, X)))[:, None]
        return {result}
    """


def l2_step(length):
    return f"""
        g = grad(X, y)
        return X + eps * g / {length}
    """


def guarded_rows(guard, step="g[i] / np.linalg.norm(g[i])"):
    return f"""
        g, A = grad(X, y), X.copy()
        for i in range(len(X)):
            if {guard}:
                A[i] += eps * {step}
        return A
    """


def loop(update, result="A", start="X", count="steps"):
    return f"""
        A = {start}
        for _ in range({count}):
            {update}
        return {result}
    """


STEP = "A = project_linf(fgsm(grad, A, y, step_size), X, eps)"

RIGHT_BODIES = {
    "error_rate": [
        "return np.mean(np.sign(z) != y)",
        "return 1 - sum(1 for a, label in zip(z, y) if a * label > 0) / len(z)",
    ],
    "linear_gradient": [
        "return np.outer(sigmoid(X @ w + b) - (y + 1) / 2, w)",
        "return [-label * w / (1 + np.exp(label * (w @ x + b))) for x, label in zip(X, y)]",
        "return np.einsum('i,j->ij', y * (sigmoid(y * (X.dot(w) + b)) - 1), w)",
    ],
    "fgsm": [
        "return np.array([x + eps * np.sign(grad(x, label)) for x, label in zip(X, y)])",
        """
        A = X.copy()
        for i in range(len(X)):
            g = grad(X=X[i : i + 1], y=y[i : i + 1])[0]
            A[i, g > 0] += eps
            A[i, g < 0] -= eps
        return A
        """,
    ],
    "certified_linf": [
        """
        worst = X - eps * np.outer(y, np.sign(w))
        return np.sign(worst @ w + b) == y
        """,
        """
        z = X @ w + b
        return (np.sign(z) == y) & (np.abs(z) / np.linalg.norm(w, 1) > eps)
        """,
    ],
    "fgm_l2": [
        l2_step("(np.sqrt((g * g).sum(1))[:, None] + 1e-8)"),
        """
        g = grad(X, y)
        n = np.linalg.norm(g, axis=1, keepdims=True)
        return np.where(n > 0, X + eps * np.divide(g, n, where=n > 0), X)
        """,
        """
        A = X.copy()
        for i in range(len(X)):
            g = grad(X[i], y[i])
            if g.any():
                A[i] += eps * g / np.sqrt(g @ g)
        return A
        """,
    ],
    "radius_l2": [
        "return np.clip(y * (X @ w + b) / np.sqrt(w @ w), 0, None)",
        """
        z = X @ w + b
        nearest = X - np.outer(z, w) / (w @ w)
        return np.linalg.norm(X - nearest, axis=1) * (np.sign(z) == y)
        """,
    ],
    "ring_gradient": [
        ring("slope * 2 * (radius - r) * X / (r + 1e-9)"),
        """
        G = np.zeros_like(X)
        for i, (x, label) in enumerate(zip(X, y)):
            r = np.sqrt(x @ x)
            if r:
                z = half_width**2 - (r - radius) ** 2
                G[i] = 2 * label * (1 - radius / r) * x / (1 + np.exp(label * z))
        return G
        """,
    ],
    "project_linf": [
        "return center + np.maximum(-eps, np.minimum(eps, X - center))",
        "return np.where(abs(X - center) <= eps, X, center + eps * np.sign(X - center))",
    ],
    "pgd": [
        loop(
            "A = np.clip(A + step_size * np.sign(grad(X + A, y)), -eps, eps)",
            result="X + A",
            start="np.zeros_like(X)",
        ),
        """
        rows = []
        for x, label in zip(X, y):
            a = x.copy()
            for _ in range(steps):
                a += step_size * np.sign(grad(a, label))
                np.clip(a, x - eps, x + eps, out=a)
            rows.append(a)
        return np.stack(rows)
        """,
    ],
}

WRONG_BODIES = {
    "error_rate": [
        ("accuracy", "return np.mean(y * z > 0)"),
        ("count-not-share", "return np.sum(y * z <= 0)"),
        ("percentage", "return 100 * np.mean(y * z <= 0)"),
        ("labels-zero-one", "return np.mean((z > 0) != y)"),
        ("label-ignored", "return np.mean(z < 0)"),
        ("boundary-as-correct", "return np.mean(y * z < 0)"),
        ("boundary-as-correct", "return np.mean(np.where(z > 0, 1, -1) != y)"),
        ("wrong-shape", "return y * z <= 0"),
        ("input-overwritten", "z *= y\nreturn np.mean(z <= 0)"),
    ],
    "linear_gradient": [
        ("negated-gradient", "return np.outer(y * sigmoid(-y * (X @ w + b)), w)"),
        ("sigmoid-of-margin", "return np.outer(-y * sigmoid(y * (X @ w + b)), w)"),
        ("no-sigmoid", "return np.outer(-y, w)"),
        ("logit-gradient", "return np.tile(w, (len(X), 1))"),
        ("labels-zero-one", "return np.outer(sigmoid(X @ w + b) - y, w)"),
        ("label-ignored", "return np.outer(-sigmoid(-(X @ w + b)), w)"),
        ("weight-gradient", "return (-y * sigmoid(-y * (X @ w + b)))[:, None] * X"),
        ("mean-loss", "return np.outer(-y * sigmoid(-y * (X @ w + b)), w) / len(X)"),
        ("bias-forgotten", "return np.outer(-y * sigmoid(-y * (X @ w)), w)"),
        ("bias-outside-margin", "return np.outer(-y * sigmoid(-y * (X @ w) + b), w)"),
        ("shapes-do-not-broadcast", "return -y * sigmoid(-y * (X @ w + b)) * w"),
        ("overflow", "e = np.exp(-y * (X @ w + b))\nreturn np.outer(-y * e / (1 + e), w)"),
    ],
    "fgsm": [
        ("no-step", "return X"),
        ("wrong-sign", "return X - eps * np.sign(grad(X, y))"),
        ("raw-gradient", "return X + eps * grad(X, y)"),
        ("offset-not-point", "return eps * np.sign(grad(X, y))"),
        ("budget-ignored", "return X + np.sign(eps * grad(X, y))"),
        ("label-twice", "return X - eps * y[:, None] * np.sign(grad(X, y))"),
        ("clipped-to-pixels", "return np.clip(X + eps * np.sign(grad(X, y)), 0, 1)"),
        ("misused-argument", "return X + eps * np.sign(grad(y, X))"),
        ("moves-without-gradient", "return X + np.where(grad(X, y) > 0, eps, -eps)"),
        ("nan-at-zero", l2_step("np.abs(g)")),
        ("row-taken-for-zero", guarded_rows("g[i].all()", "np.sign(g[i])")),
        ("row-taken-for-zero", guarded_rows("g[i].sum() != 0", "np.sign(g[i])")),
        ("function-not-called", "return X + eps * np.sign(grad)"),
        ("function-not-called", "return X + eps * grad"),
        ("input-overwritten", "X += eps * np.sign(grad(X, y))\nreturn X"),
    ],
    "certified_linf": [
        ("inverted", "return y * (X @ w + b) <= eps * np.abs(w).sum()"),
        ("errors-certified", "return np.abs(X @ w + b) > eps * np.abs(w).sum()"),
        ("label-ignored", "return X @ w + b > eps * np.abs(w).sum()"),
        ("wrong-weight-norm", "return y * (X @ w + b) > eps * np.linalg.norm(w)"),
        ("wrong-weight-norm", "return y * (X @ w + b) > eps * np.abs(w).max()"),
        ("signed-weights", "return y * (X @ w + b) > eps * w.sum()"),
        ("weights-ignored", "return y * (X @ w + b) > eps"),
        ("bias-forgotten", "return y * (X @ w) > eps * np.abs(w).sum()"),
        ("bias-forgotten", "return y * (X @ w - b) > eps * np.abs(w).sum()"),
        ("bias-outside-margin", "return y * (X @ w) + b > eps * abs(w).sum()"),
        ("shapes-do-not-broadcast", "return y * X @ w + b > eps * abs(w).sum()"),
        ("boundary-as-correct", "return y * (X @ w + b) >= eps * np.abs(w).sum()"),
    ],
    "fgm_l2": [
        ("wrong-norm", "return fgsm(grad, X, y, eps)"),
        ("raw-gradient", "return X + eps * grad(X, y)"),
        ("one-norm-for-batch", l2_step("np.linalg.norm(g)")),
        ("no-square-root", l2_step("(g**2).sum(axis=1, keepdims=True)")),
        ("norm-per-feature", l2_step("np.linalg.norm(g, axis=0)")),
        ("shapes-do-not-broadcast", l2_step("np.linalg.norm(g, axis=1)")),
        ("nan-at-zero", l2_step("np.linalg.norm(g, axis=1, keepdims=True)")),
        ("row-taken-for-zero", guarded_rows("g[i].all()")),
        ("row-taken-for-zero", guarded_rows("g[i].sum() != 0")),
        ("row-taken-for-zero", guarded_rows("g[i, 0] != 0")),
        (
            "zero-stops-batch",
            """
            g = grad(X, y)
            n = np.linalg.norm(g, axis=1, keepdims=True)
            if (n == 0).any():
                return X.copy()
            return X + eps * g / n
            """,
        ),
        (
            "zero-row-moves",
            """
            g = grad(X, y)
            n = np.linalg.norm(g, axis=1, keepdims=True)
            return X + eps * np.divide(g, n, where=n > 0)
            """,
        ),
    ],
    "radius_l2": [
        ("errors-certified", "return np.abs(X @ w + b) / np.linalg.norm(w)"),
        ("negative-radius", "return y * (X @ w + b) / np.linalg.norm(w)"),
        ("wrong-weight-norm", "return np.maximum(y * (X @ w + b), 0) / np.abs(w).sum()"),
        ("no-square-root", "return np.maximum(y * (X @ w + b), 0) / (w @ w)"),
        ("bias-forgotten", "return np.maximum(y * (X @ w), 0) / np.linalg.norm(w)"),
        ("bias-outside-margin", "return np.maximum(y * (X @ w) + b, 0) / np.linalg.norm(w)"),
        ("array-as-one-value", "return max(0, y * (X @ w + b)) / np.linalg.norm(w)"),
        ("wrong-shape", "return np.max(y * (X @ w + b), 0) / np.linalg.norm(w)"),
    ],
    "ring_gradient": [
        ("negated-gradient", ring("slope * 2 * (r - radius) * X / r")),
        ("logit-gradient", ring("-2 * (r - radius) * X / r")),
        ("no-unit-vector", ring("slope * -2 * (r - radius) * X")),
        ("factor-two", ring("slope * (radius - r) * X / r")),
        ("constant-differentiated", ring("slope * (2 * half_width - 2 * (r - radius)) * X / r")),
        ("offset-dropped", ring("slope * -2 * X / r")),
        ("offset-dropped", ring("slope * -2 * r * X / r")),
        (
            "row-taken-for-zero",
            ring("np.where(X.sum(1)[:, None] != 0, slope * -2 * (r - radius) * X / r, 0)"),
        ),
        ("no-turn", ring("slope * -2 * abs(r - radius) * X / r")),
        ("one-norm-for-batch", ring("slope * -2 * (r - radius) * X / r", r="np.linalg.norm(X)")),
        ("nan-at-zero", ring("slope * -2 * (r - radius) * X / r")),
        (
            "fixed-ring",
            "\n        radius, half_width = 2, 0.5" + ring("slope * -2 * (r - radius) * X / r"),
        ),
    ],
    "project_linf": [
        ("no-projection", "np.clip(X, center - eps, center + eps)\nreturn X"),
        ("offset-not-point", "return np.clip(X - center, -eps, eps)"),
        ("ball-at-origin", "return np.clip(X, -eps, eps)"),
        ("one-sided", "return np.minimum(X, center + eps)"),
        ("inside-pushed-out", "return center + eps * np.sign(X - center)"),
        ("center-projected", "return np.clip(center, X - eps, X + eps)"),
        ("input-overwritten", "return np.clip(X, center - eps, center + eps, out=X)"),
    ],
    "pgd": [
        ("no-step", loop(STEP, result="X")),
        ("one-step-only", loop(f"{STEP}; return A")),
        ("one-step-only", loop("A = project_linf(fgsm(grad, X, y, step_size), X, eps)")),
        ("wrong-sign", loop("A = project_linf(A - step_size * np.sign(grad(A, y)), X, eps)")),
        ("raw-gradient", loop("A = project_linf(A + step_size * grad(A, y), X, eps)")),
        ("projects-around-iterate", loop("A = project_linf(fgsm(grad, A, y, step_size), A, eps)")),
        (
            "projects-only-at-end",
            loop("A = fgsm(grad, A, y, step_size)", result="project_linf(A, X, eps)"),
        ),
        ("stale-gradient", loop("A = project_linf(A + step_size * np.sign(grad(X, y)), X, eps)")),
        (
            "restarts-each-step",
            loop("A = project_linf(X + step_size * np.sign(grad(A, y)), X, eps)"),
        ),
        ("center-projected", loop("A = project_linf(X, fgsm(grad, A, y, step_size), eps)")),
        ("step-count", loop(STEP, count="1, steps")),
        ("step-size-ignored", loop("A = project_linf(fgsm(grad, A, y, eps), X, eps)")),
        (
            "input-overwritten",
            loop("A += step_size * np.sign(grad(A, y)); A = project_linf(A, X, eps)"),
        ),
        ("wrong-value", loop(STEP, start="X + np.random.uniform(-eps, eps, X.shape)")),
    ],
}

RIGHT = {name: [define(name, body) for body in bodies] for name, bodies in RIGHT_BODIES.items()}
WRONG = {
    name: [(mistake, define(name, body)) for mistake, body in cases]
    for name, cases in WRONG_BODIES.items()
}
