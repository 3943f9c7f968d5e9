/* Fibres by swapcontext(). The sanitizers are told of each switch. */
#include "dist/comm/fibre.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

/* This header declares the two functions below as well, so it comes before their stand-ins. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#else
#define __tsan_create_fiber(flags) NULL
#define __tsan_destroy_fiber(fibre) ((void)0)
#define __tsan_get_current_fiber() NULL
#define __tsan_switch_to_fiber(fibre, flags) ((void)0)
#endif

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#else
#define __sanitizer_start_switch_fiber(saved, stack, size) ((void)(saved))
#define __sanitizer_finish_switch_fiber(saved, stack, size) ((void)0)
#endif

enum {
    STACK_BYTES = 4 << 20, /* of address space; a GPU's driver may compile on it */
    GUARD_BYTES = 256 << 10,
};

struct Fibre {
    ucontext_t context;
    const void *stack;
    size_t stack_size;
    void *thread_checker;
    void (*run)(void);
};

static Fibre own_stack, *current;

static void switch_to(Fibre *from, Fibre *to)
{
    void *saved = NULL;

    __sanitizer_start_switch_fiber(&saved, to->stack, to->stack_size);
    __tsan_switch_to_fiber(to->thread_checker, 0);
    swapcontext(&from->context, &to->context);
    __sanitizer_finish_switch_fiber(saved, NULL, NULL);
}

static void begin(void)
{
    __sanitizer_finish_switch_fiber(NULL, &own_stack.stack, &own_stack.stack_size);
    current->run();
}

static void set_stack(Fibre *fibre, char *stack)
{
    getcontext(&fibre->context);
    fibre->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&fibre->context, begin, 0);
}

Fibre *fibre_create(void (*run)(void))
{
    char *memory = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

    if (memory == MAP_FAILED)
        return NULL;

    Fibre *fibre = mprotect(memory + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) ? NULL : malloc(sizeof *fibre);
    if (!fibre) {
        munmap(memory, GUARD_BYTES + STACK_BYTES);
        return NULL;
    }
    *fibre = (Fibre){
        .stack = memory + GUARD_BYTES, .stack_size = STACK_BYTES, .thread_checker = __tsan_create_fiber(0), .run = run};
    own_stack.thread_checker = __tsan_get_current_fiber();
    set_stack(fibre, memory + GUARD_BYTES);
    return fibre;
}

void fibre_destroy(Fibre *fibre)
{
    if (!fibre)
        return;
    __tsan_destroy_fiber(fibre->thread_checker);
    munmap((char *)fibre->stack - GUARD_BYTES, GUARD_BYTES + STACK_BYTES);
    free(fibre);
}

void fibre_enter(Fibre *fibre)
{
    switch_to(&own_stack, current = fibre);
}

void fibre_leave(void)
{
    switch_to(current, &own_stack);
}
