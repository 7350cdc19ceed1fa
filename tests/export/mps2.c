/* The start of a bare-metal program on the MPS2 AN500 board, a Cortex-M7. */
#include <stdint.h>
#include <stdlib.h>

#define CPACR (*(volatile uint32_t *)0xE000ED88)
#define FPU_ON (UINT32_C(15) << 20)

void _start(void);

static void on_reset(void)
{
    CPACR |= FPU_ON;
    __asm__ volatile("dsb; isb");
    _start();
}

static void on_fault(void) { _Exit(99); }

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t stack_top;
    void (*handlers[3])(void);
} vectors = {0x20400000, {on_reset, on_fault, on_fault}};
