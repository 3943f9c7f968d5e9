/* Times the direct solver's analysis, phase by phase.
 *
 *     analysis_bench [-t THREADS] [-r REPEATS] [-l ENTRY_LIMIT] [-c] [-u] FILE...
 *
 * A file holds int32 values: the rows, the starts and the columns. It may go on with a byte for each row that says
 * whether it is weak, and a float magnitude for each entry. -c makes fronts for a CPU. -u says that the pattern is
 * known to be symmetric. */
#include "dist/direct/analysis/analysis.h"
#include "dist/host/threads.h"

#include <err.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void *read_array(Task *task, FILE *file, size_t count, size_t size)
{
    void *array = task_alloc(task, count, size);

    return array && fread(array, size, count, file) == count ? array : NULL;
}

static void read_pattern(Task *task, const char *path, AnalysisInput *input)
{
    FILE *file = fopen(path, "rb");

    if (!file)
        err(1, "%s", path);
    if (fread(&input->rows, sizeof input->rows, 1, file) != 1 || input->rows < 0
        || !(input->start = read_array(task, file, input->rows + 1UL, sizeof(int32_t)))
        || !(input->column = read_array(task, file, input->start[input->rows], sizeof(int32_t))))
        errx(1, "%s holds no whole pattern", path);
    input->weak = read_array(task, file, input->rows, sizeof(bool));
    if (input->weak && !(input->magnitude = read_array(task, file, input->start[input->rows], sizeof(float))))
        errx(1, "%s has weak rows but no magnitudes", path);
    fclose(file);
}

static double seconds_of(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void print_tree(Task *task, const FrontTree *tree, const AnalysisReport *report)
{
    int32_t *depth = task_alloc(task, tree->fronts, sizeof *depth), levels = 0;

    for (int32_t f = tree->fronts - 1; depth && f >= 0; f--) {
        depth[f] = tree->parent[f] < 0 ? 1 : depth[tree->parent[f]] + 1;
        levels = depth[f] > levels ? depth[f] : levels;
    }
    fprintf(stderr, " L %.2f M, %.2f Gflop, %d fronts, %d levels\n", 1e-6 * (double)report->entries,
            1e-9 * report->flops, tree->fronts, levels);
}

static void time_analysis(const char *path, const AnalysisInput *input)
{
    static const char *const phases[ANALYSIS_PHASES] = {"symmetrise", "merge",  "renumber",
                                                        "dissect",    "fronts", "borders"};
    Task task = {0};
    FrontTree tree;
    AnalysisReport report;
    double wall = seconds_of(CLOCK_MONOTONIC), cpu = seconds_of(CLOCK_PROCESS_CPUTIME_ID);
    bool ok = analyse_pattern(&task, input, &tree, &report);

    fprintf(stderr, "%s: %d rows, %d threads, %.3f s, cpu %.3f s (ms:", path, input->rows, input->threads,
            seconds_of(CLOCK_MONOTONIC) - wall, seconds_of(CLOCK_PROCESS_CPUTIME_ID) - cpu);
    for (int phase = 0; phase < ANALYSIS_PHASES; phase++)
        fprintf(stderr, " %s %.0f", phases[phase], 1e3 * report.seconds[phase]);
    fputs(")", stderr);
    if (ok)
        print_tree(&task, &tree, &report);
    else
        fprintf(stderr, " %s\n", task.err.message);
    task_clear(&task);
}

int main(int count, char **arguments)
{
    AnalysisInput input = {.for_gpu = true, .threads = usable_cores()};
    long repeats = 1;

    for (int option; (option = getopt(count, arguments, "t:r:l:cu")) != -1;)
        if (option == 't')
            input.threads = (int)strtol(optarg, NULL, 10);
        else if (option == 'r')
            repeats = strtol(optarg, NULL, 10);
        else if (option == 'l')
            input.entry_limit = (int64_t)strtod(optarg, NULL);
        else if (option == 'c')
            input.for_gpu = false;
        else if (option == 'u')
            input.symmetric = true;
        else
            return 2;
    for (int k = optind; k < count; k++) {
        Task files = {0};

        read_pattern(&files, arguments[k], &input);
        for (long repeat = 0; repeat < repeats; repeat++)
            time_analysis(arguments[k], &input);
        task_clear(&files);
    }
    return 0;
}
