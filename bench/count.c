/* Fits each trace of traces.h on an MPS2 board, and prints a line: the ticks and the stack of the fit, its
 * success and passes, the ticks of begin and of the dearest step, and the values. See export.py. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LM_REAL
#include "lm.h"
static const lm_options options = {SIGMA, TOLERANCE, CAP};
static lm_outcome outcome;
#define COUNT LM_P
#define FIT(y, start) (lm_fit(X, y, POINTS, start, &options, &outcome) == LM_CONVERGED)
#define PASSES outcome.passes
#else
#include "ours.h"
typedef ours_real real;
static ours_outcome outcome;
static ours_state state;
#define COUNT OURS_PARAMETERS
#define FIT(y, start) (ours_fit(X, y, POINTS, start, &outcome) == OURS_CONVERGED)
#define PASSES outcome.evaluations
#endif
#include "traces.h"

static volatile uint32_t *const timer = (volatile uint32_t *)0x40000000; /* control, value, reload */
#define TICKS(call) (timer[1] = UINT32_MAX, call, UINT32_MAX - timer[1])
enum { PAINTED = 8192, PAINT = 0x5A5A5A5A };

int main(void)
{
    timer[2] = UINT32_MAX;
    timer[0] = 1;
    for (int k = 0; k < TRACES; k++) {
        const real *y = Y + k * POINTS, *start = GUESSED ? NULL : STARTS + k * COUNT;
        unsigned long ticks, first = 0, dearest = 0;
        volatile uint32_t *top;
        int ok, depth;
        __asm__ volatile("mov %0, sp" : "=r"(top));
        for (depth = PAINTED; depth; depth--) top[-depth] = PAINT;
        ticks = TICKS(ok = FIT(y, start));
        for (depth = PAINTED; top[-depth] == PAINT; depth--) continue;
#ifndef LM_REAL
        first = TICKS(ours_begin(&state, X, y, POINTS, start));
        for (int going = 1; going;) {
            unsigned long step = TICKS(going = ours_step(&state, X, y));
            dearest = step > dearest ? step : dearest;
        }
#endif
        printf("%lu %d %d %d %lu %lu", ticks, 4 * depth, ok, PASSES, first, dearest);
        for (int j = 0; j < COUNT; j++) printf(" %.17g", (double)outcome.values[j]);
        printf("\n");
    }
    return 0;
}

void _start(void);
static void stop(void) { _Exit(1); }
static void reset(void)
{
    *(volatile uint32_t *)0xE000ED88 |= 0xF00000; /* the FPU */
    __asm__ volatile("dsb; isb");
    _start();
}
__attribute__((section(".vectors"), used)) static void *const vectors[] = {(void *)0x20400000, reset, stop, stop};
