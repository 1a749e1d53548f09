/* Tellers post transfers to a ledger while an auditor checks it. The program uses little CPU time
 * and still takes long. `dwell run -a threading ./bank` says why. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <time.h>

enum {
    ACCOUNTS = 1000,
    TELLERS = 2,
    TRANSFERS = 1500,
    SIGNATURE_ROUNDS = 100000,
    ARCHIVE_MS = 30,
    AUDIT_PAUSE_MS = 8,
};

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t balances[ACCOUNTS];
static atomic_bool books_are_off;

static void pause_ms(long ms)
{
    nanosleep(&(struct timespec){.tv_nsec = ms * 1000000}, NULL);
}

static uint64_t sign_order(uint64_t order)
{
    for (int round = 0; round < SIGNATURE_ROUNDS; round++)
        order = (order ^ order >> 29) * 0xbf58476d1ce4e5b9 + 1;
    return order;
}

static void transfer(unsigned from, unsigned to, int64_t amount)
{
    pthread_mutex_lock(&ledger_lock);
    balances[from] -= amount;
    balances[to] += amount;
    pthread_mutex_unlock(&ledger_lock);
}

static void *teller(void *first_order)
{
    prctl(PR_SET_NAME, "teller");
    uint64_t order = *(uint64_t *)first_order;
    for (int i = 0; i < TRANSFERS; i++) {
        order = sign_order(order);
        transfer(order % ACCOUNTS, (order >> 20) % ACCOUNTS, (int64_t)(order >> 56));
    }
    return NULL;
}

static int64_t audit(void)
{
    int64_t total = 0;
    pthread_mutex_lock(&ledger_lock);
    for (int account = 0; account < ACCOUNTS; account++)
        total += balances[account];
    /* The fault: the archive's answer, for which this stands, is awaited with the ledger locked. */
    pause_ms(ARCHIVE_MS);
    pthread_mutex_unlock(&ledger_lock);
    return total;
}

static void *auditor(void *unused)
{
    prctl(PR_SET_NAME, "auditor");
    while (audit() == 0)
        pause_ms(AUDIT_PAUSE_MS);
    books_are_off = true;
    return unused;
}

int main(void)
{
    uint64_t first_orders[TELLERS];
    pthread_t auditing, tellers[TELLERS];
    pthread_create(&auditing, NULL, auditor, NULL);
    pthread_detach(auditing);
    for (int i = 0; i < TELLERS; i++) {
        first_orders[i] = (uint64_t)i;
        pthread_create(&tellers[i], NULL, teller, &first_orders[i]);
    }
    for (int i = 0; i < TELLERS; i++)
        pthread_join(tellers[i], NULL);
    printf("%d transfers; the books %s\n", TELLERS * TRANSFERS,
           books_are_off ? "do not balance" : "balance");
    return books_are_off;
}
