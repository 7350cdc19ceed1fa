"""A fit for C programs and firmware: an object file, its header and a self-test."""
