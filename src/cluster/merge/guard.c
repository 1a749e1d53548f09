#include "cluster/merge/guard.h"

#include <signal.h>
#include <unistd.h>

#include "store/format.h"

static const int signals[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
static bool is_taken[G_N_ELEMENTS(signals)];
static char *draft_path, *journal_path;

static void remove_draft_and_die(int number)
{
    unlink(draft_path);
    unlink(journal_path);
    signal(number, SIG_DFL);
    raise(number);
}

void guard_begin(const char *draft)
{
    draft_path = g_strdup(draft);
    journal_path = g_strconcat(draft, STORE_JOURNAL_SUFFIX, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct sigaction present;
        is_taken[i] = sigaction(signals[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL;
        if (is_taken[i])
            signal(signals[i], signals[i] == SIGXFSZ ? SIG_IGN : remove_draft_and_die);
    }
}

void guard_end(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        if (is_taken[i])
            signal(signals[i], SIG_DFL);
        is_taken[i] = false;
    }
    g_clear_pointer(&draft_path, g_free);
    g_clear_pointer(&journal_path, g_free);
}
