/* What work on the host gets: a task's memory, and cores. */
#include "dist/host/threads.h"
#include "tests/dist/check.h"

#include <sched.h>

static Charge rival;

static void take_what_is_free(void)
{
    MUST(charge_grow(&rival, charge_room(&rival), &check_error));
}

/* The rival comes in at each of the task's pauses, as another thread might. */
static void a_growing_block_keeps_its_charge(Group *group)
{
    Account budget = {.name = "the budget", .limit = 1000};
    Task task = {.charge = {.budget = &budget}};
    void *block = task_resize(&task, task_resize(&task, task_alloc(&task, 300, 1), 900, 1), 600, 1);

    (void)group;
    CHECK(block && account_used(&budget) == 600, "600 bytes are charged as %zu", account_used(&budget));
    rival = (Charge){.budget = &budget};
    task.pause = &(Pause){.due = 1e-9, .give_way = take_what_is_free};
    CHECK(!task_resize(&task, block, 700, 1) && task.err.status == STATUS_NO_MEMORY, "it grew in a full budget");
    CHECK(rival.bytes == 400 && account_peak(&budget) == 1000, "the peak is %zu", account_peak(&budget));
    task_clear(&task);
    CHECK(account_used(&budget) == 400, "%zu bytes are left", account_used(&budget));
}

static void cores_follow_the_affinity(Group *group)
{
    cpu_set_t all, one;

    (void)group;
    sched_getaffinity(0, sizeof all, &all);
    CHECK(usable_cores() >= 1 && usable_cores() <= CPU_COUNT(&all), "%d cores", usable_cores());
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    CHECK(usable_cores() == 1, "%d cores when bound to one", usable_cores());
    sched_setaffinity(0, sizeof all, &all);
}

const TestCase test_cases[] = {CASE(a_growing_block_keeps_its_charge), CASE(cores_follow_the_affinity), {0}};
