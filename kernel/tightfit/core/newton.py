"""The Gauss-Newton step, B Δp = b, over the parameters that are free to move."""

from ..jit.kernels import kernel, outlined
from .bounds import on_a_wall, pressed
from .factors import factorise_independent, solve
from .layout import Settings, State


@kernel
def solve_newton(s: State, settings: Settings) -> None:
    s.newton.held, s.newton.dependent, s.newton.tangled = s.level.idle, 0, 0
    if s.factors.orthogonal or (s.walled & ~s.fixed and on_a_wall(s, settings)):
        solve_active_set(s, settings, 0)
    else:
        s.newton.distance = solve(s, s.newton.step)


@outlined
def solve_active_set(s: State, settings: Settings, held: int) -> None:
    """Also hold each parameter that is idle, or that the gradient or the step presses against its bound."""
    more = s.level.idle | pressed(s, settings, s.here.gradient)
    while True:
        held |= more
        factorise_independent(s, held)
        s.newton.distance, s.newton.held = solve(s, s.newton.step), held
        s.newton.dependent, s.newton.tangled = s.factors.omitted & ~held, s.factors.tangled
        more = pressed(s, settings, s.newton.step) & ~held
        if not more:
            return
