/* usage: detours NAME. Calls that do not simply start once and then return. */
#include <dlfcn.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile long count;
static jmp_buf landing;
static ucontext_t contexts[3];

KEEP void start_with_loop(void) {
    do
        count++;
    while (count % 5);
}

KEEP void jump_out(void) {
    longjmp(landing, 1);
}

KEEP void pass_through(void) {
    jump_out();
    count++;
}

KEEP int land(void) {
    if (!setjmp(landing))
        pass_through();
    return 7;
}

KEEP void yield(int task) {
    swapcontext(&contexts[task], &contexts[!task]);
    count++;
}

static void run_task(int task) {
    yield(task);
    yield(task);
}

static void take_turns(void) {
    static char stacks[2][1 << 16];
    for (int task = 0; task < 2; task++) {
        getcontext(&contexts[task]);
        contexts[task].uc_stack = (stack_t){.ss_sp = stacks[task], .ss_size = sizeof *stacks};
        contexts[task].uc_link = &contexts[task + 1];
        makecontext(&contexts[task], (void (*)(void))run_task, 1, task);
    }
    swapcontext(&contexts[2], &contexts[0]);
}

KEEP double halve(int number, const char *why) {
    count += *why;
    return number / 2.0;
}

KEEP const char *name_of(int number) {
    return number < 0 ? "negative" : "other";
}

static void load_and_call(void) {
    void *library = dlopen("libm.so.6", RTLD_NOW);
    double (*root)(double) = NULL;
    *(void **)&root = dlsym(library, "cbrt");
    count += (long)root(8);
    dlclose(library);
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    for (int i = 0; i < 3; i++) {
        if (!strcmp(name, "loop") || !strcmp(name, "exec"))
            start_with_loop();
        else if (!strcmp(name, "ifunc"))
            count += (long)strspn(name + i, argv[0]);
        else if (!strcmp(name, "longjmp"))
            count += land();
        else if (!strcmp(name, "plugin"))
            load_and_call();
    }
    if (!strcmp(name, "tasks"))
        take_turns();
    if (!strcmp(name, "values") && halve(argc, name) > 0)
        puts(name_of(-argc));
    if (!strcmp(name, "exec"))
        execvp(argv[2], argv + 2);
    return 0;
}
