/* A synthetic program for x86-64 of some 300 instructions, with no loader and no C library. */
    .globl _start
    .type _start, @function
_start:
    mov $100, %ecx
1:  add %rcx, %rbx
    dec %ecx
    jg 1b
    push %rbx
    mov $1, %eax /* write(1, %rsp, 8) */
    mov $1, %edi
    mov %rsp, %rsi
    mov $8, %edx
    syscall
    mov $60, %eax /* exit(0) */
    xor %edi, %edi
    syscall
    .size _start, . - _start
