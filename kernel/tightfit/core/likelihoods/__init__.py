"""Kinds of noise. Each gives the solver up to four functions, under the names of `plugs`.

`terms(state, settings, f, y, weight, sums)` adds a block of points to the cost and the size, and gives their
weights w and forces w (y − f). Points that are left out come with f = y = weight = 0.

`prime(state, count, guessed)` sets `state.noise` before the first sweep.

`rescale(state, settings)` is asked at each new point, and gives True if it has changed the cost.

`review(state, settings)` is asked at the optimum. It gives ARRIVE if it has changed the cost, REVIEW to see
one more sweep there, and DONE when it is content.
"""
