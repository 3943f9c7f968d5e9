/* Mistakes in the use of the C API, and what a client does when its daemon is absent, silent or keyed. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/service/api_test.h"

void test_misuse(void)
{
    struct {
        sparsed_update_options known;
        int64_t newer;
    } future = {.known.size = sizeof future};
    double values[4] = {2, -1, -1, 2};
    sparsed_matrix a = make_chain(2, 0), stale = {{a.handle.instance + 1, a.handle.id}};
    sparsed_pattern pattern = {0, 2,    2, sparsed_i32((int32_t[]){0, 1}, 2), sparsed_i32((int32_t[]){0, 2}, 2),
                               0, NULL, 0};

    CHECK(sparsed_ping(NULL) == SPARSED_NO_MEMORY
          && sparsed_solve(NULL, a, sparsed_none(), sparsed_none_out(), NULL, NULL) == SPARSED_NO_MEMORY);
    REFUSED(sparsed_matrix_shift(client, stale, sparsed_real(1)), SPARSED_STALE, "stale");
    REFUSED(sparsed_matrix_shift(client, (sparsed_matrix){0}, sparsed_real(1)), SPARSED_NOT_FOUND, "empty");
    REFUSED(sparsed_multiply(client, a, sparsed_f64(NULL, 2), sparsed_f64_out(values, 2)), SPARSED_INVALID,
            "null pointer");
    REFUSED(sparsed_multiply(client, a, sparsed_f64(values, -2), sparsed_f64_out(values, 2)), SPARSED_INVALID, "-2");
    REFUSED(sparsed_multiply(client, a, sparsed_f64(values, 2), sparsed_none_out()), SPARSED_INVALID, "y has 0");
    REFUSED(sparsed_matrix_from_coo(client, NULL, sparsed_f64(values, 2), &a), SPARSED_INVALID, "pattern");
    REFUSED(sparsed_matrix_from_coo(client, &pattern, sparsed_f64(values, 3), &a), SPARSED_INVALID,
            "2 row indices for 3");
    REFUSED(sparsed_matrix_from_coo(client, &pattern, sparsed_f64(values, 2), &a), SPARSED_INVALID, "column");
    REFUSED(sparsed_matrix_from_csr(client, &pattern, sparsed_f64(values, 2), &a), SPARSED_INVALID, "offset");
    REFUSED(sparsed_name(client, a.handle, "caf\xe9"), SPARSED_INVALID, "UTF-8");
    pattern.col_indices = pattern.row_indices;
    pattern.fingerprint = 7;
    OK(sparsed_matrix_from_coo(client, &pattern, sparsed_f64(values, 2), &stale));
    REFUSED(sparsed_matrix_update(client, stale, sparsed_f64(values, 2), &(sparsed_update_options){.fingerprint = 8}),
            SPARSED_INVALID, "another order");
    OK(sparsed_matrix_update(client, stale, sparsed_f64(values, 2), &(sparsed_update_options){.fingerprint = 7}));
    OK(sparsed_matrix_update(client, a, sparsed_f64(values, 4), &future.known));
    future.newer = 1;
    REFUSED(sparsed_matrix_update(client, a, sparsed_f64(values, 4), &future.known), SPARSED_UNSUPPORTED, "option");
}

/* The private daemon is this process's only child. */
static pid_t daemon_pid(void)
{
    char path[64], text[32] = "";

    snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());

    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    CHECK(fgets(text, sizeof text, file) != NULL);
    fclose(file);
    return (pid_t)strtol(text, NULL, 10);
}

static void check_silent_daemon(void)
{
    sparsed_client *impatient = sparsed_client_new();
    pid_t pid = daemon_pid();

    OK(sparsed_connect(impatient, sparsed_endpoint(client), &(sparsed_connect_options){.timeout = 0.5}));
    if (pid > 0) {
        kill(pid, SIGSTOP);
        CHECK(waitpid(pid, NULL, WUNTRACED) == pid); /* until then, its network thread may still answer */
        CHECK(sparsed_ping(impatient) == SPARSED_UNREACHABLE && strstr(sparsed_error(impatient), "has not answered"));
        kill(pid, SIGCONT);
    }
    OK(sparsed_ping(impatient));
    sparsed_client_free(impatient);
    if (pid > 0) {
        kill(pid, SIGKILL);
        REFUSED(sparsed_ping(client), SPARSED_UNREACHABLE, "daemon");
    }
}

static void check_invitation(void)
{
    const sparsed_connect_options options = {.key_file = "guest.key"};
    sparsed_client *guest = sparsed_client_new();
    char key[SPARSED_KEY_SIZE];
    const char *json;

    OK(sparsed_key_new(client, "guest.key", key));
    REFUSED(sparsed_key_new(client, "guest.key", key), SPARSED_IO, "exists");
    OK(sparsed_invitation_write(client, "invitation"));
    CHECK(sparsed_connect(guest, "invitation", &options) == SPARSED_DENIED);
    OK(sparsed_key_admit(client, key, "guest", false));
    OK(sparsed_connect(guest, "invitation", &options));
    OK(sparsed_daemon_status(guest, &json));
    CHECK(strstr(json, "\"tenant\": \"guest\"") && sparsed_daemon_shutdown(guest) == SPARSED_DENIED);
    sparsed_client_free(guest);
}

void test_private_daemons(void)
{
    static const char *const flags[] = {"--lease", "1", "--listen", "tcp://127.0.0.1:*", NULL};
    sparsed_info info;

    REFUSED(sparsed_ping(client), SPARSED_UNREACHABLE, "not connected");
    REFUSED(sparsed_connect(client, "ipc://nobody", NULL), SPARSED_UNREACHABLE, "no daemon");
    REFUSED(sparsed_connect(client, "nothing.json", NULL), SPARSED_UNREACHABLE, "nothing.json");
    REFUSED(sparsed_connect(client, NULL, NULL), SPARSED_INVALID, "SPARSED_ENDPOINT");
    REFUSED(sparsed_start(client, &(sparsed_start_options){.backend = "abacus"}), SPARSED_INVALID, "abacus");
    REFUSED(sparsed_start(client, &(sparsed_start_options){.program = "./absent"}), SPARSED_UNREACHABLE, "absent");

    OK(sparsed_start(client, &(sparsed_start_options){.arguments = flags}));

    sparsed_matrix a = make_chain(5, 0);
    usleep(1500000); /* longer than the lease, which the client's thread must renew */
    OK(sparsed_describe(client, a.handle, &info));
    check_invitation();
    check_silent_daemon();

    OK(sparsed_start(client, &(sparsed_start_options){.ranks = 2}));
    REFUSED(sparsed_describe(client, a.handle, &info), SPARSED_STALE, "stale");
    OK(sparsed_describe(client, make_chain(50, 0).handle, &info));
    CHECK(info.ranks_used == 2);
}
