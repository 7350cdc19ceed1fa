/* Fits as many times as its argument says, on heap arrays of exactly the right sizes. */
#include <math.h>
#include <stdlib.h>

#include "peak.h"

int main(int argc, char **argv)
{
    size_t i, count = 61;
    int k, failed = argc != 2;
    double *x = malloc(count * sizeof *x), *y = malloc(count * sizeof *y);
    peak_state *state = malloc(sizeof *state);
    peak_outcome *outcome = malloc(sizeof *outcome);
    for (k = 0; k < atoi(argv[1]); k++) {
        for (i = 0; i < count; i++) {
            x[i] = (double)i / 6 - 5;
            y[i] = 3 * exp(-x[i] * x[i] / (k + 1)) + 0.05 * sin((double)(i * i));
        }
        failed |= peak_fit(x, y, count, NULL, outcome) != PEAK_CONVERGED;
        peak_begin(state, x, y, count, outcome->values);
        while (peak_step(state, x, y)) continue;
        failed |= peak_result(state, outcome) != PEAK_CONVERGED;
        failed |= !(fabs(outcome->values[PEAK_P_amplitude] - 3) < 5 * outcome->errors[PEAK_P_amplitude]);
        y[count - 1] = NAN;
        failed |= peak_fit(x, y, count, NULL, outcome) != PEAK_INVALID_DATA || outcome->culprit != 60;
    }
    free(x), free(y), free(state), free(outcome);
    return failed;
}
