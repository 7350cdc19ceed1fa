"""Gauss-Newton with a trust region. It sees the sums of a sweep, and says where the next one goes.

It is a state machine, so that a caller can spread a fit over time, or evaluate the model in Python. Each
function does one phase of `layout` and gives the next; `driver.iterate` joins them.
"""
