/* TRY fits one curve in one call and in steps, and prints a line: the stack that each way used, the
 * number of steps, and the bytes of both outcomes. The state moves to new memory before every call. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { PAINTED = 1 << 16, PAINT = 0xA5 };

#if defined __x86_64__
#define STACK_POINTER(into) __asm__ volatile("mov %%rsp, %0" : "=r"(into))
#else
#define STACK_POINTER(into) __asm__ volatile("mov %0, sp" : "=r"(into))
#endif

/* Runs a statement, and raises `most` to the depth at which it left a mark on the stack. */
#define MEASURE(most, statement) do { \
    volatile unsigned char *top; \
    long depth; \
    STACK_POINTER(top); \
    for (depth = PAINTED; depth > 0; depth--) top[-depth] = PAINT; \
    statement; \
    for (depth = PAINTED; depth > most && top[-depth] == PAINT; depth--) continue; \
    most = depth; \
} while (0)

static void dump(const void *bytes, size_t size)
{
    size_t k;
    putchar(' ');
    for (k = 0; k < size; k++) printf("%02x", ((const unsigned char *)bytes)[k]);
}

#define TRY(name, x, y, count, start) do { \
    static name##_outcome whole, stepped; \
    static name##_state states[2]; \
    long fit_stack = 0, step_stack = 0, steps = 0; \
    int status, going = 1, at = 0; \
    memset(&whole, 0xFF, sizeof whole); \
    memset(states, 0xFF, sizeof states); \
    MEASURE(fit_stack, status = name##_fit(x, y, count, start, &whole)); \
    MEASURE(step_stack, name##_begin(&states[at], x, y, count, start)); \
    while (going) { \
        states[!at] = states[at]; \
        memset(&states[at], 0xFF, sizeof states[at]); \
        at = !at; \
        name##_result(&states[at], &stepped); \
        MEASURE(step_stack, going = name##_step(&states[at], x, y)); \
        if (going && stepped.status != 0) status = -1; \
        steps++; \
    } \
    name##_result(&states[at], &stepped); \
    MEASURE(step_stack, name##_result(&states[at], &stepped)); \
    printf("%d %ld %ld %ld", status, fit_stack, step_stack, steps); \
    dump(&whole, sizeof whole); \
    dump(&stepped, sizeof stepped); \
    putchar('\n'); \
} while (0)
