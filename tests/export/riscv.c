/* The start of a program for 32-bit RISC-V, under QEMU's emulation of Linux. */
int main(void);
void _start(void);

void _start(void)
{
    register int status __asm__("a0") = main();
    __asm__ volatile("li a7, 93; ecall" : : "r"(status)); /* exit */
}
